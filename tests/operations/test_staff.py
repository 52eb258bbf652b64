from dataclasses import replace

import pytest
from botocore.stub import Stubber

from duebell.aws.accounts import CognitoAccounts
from duebell.config.model import Config, Location
from duebell.domain.staff import StaffMember, Viewer
from duebell.operation import BadRequest, Forbidden, Refusal
from duebell.operations.dispatcher import Dispatcher
from duebell.operations.staff import AddStaff, ListStaff, RemoveStaff, StaffLine
from duebell.ports import NotReady
from duebell_tools.simulator.offline import StillRuntime, offline
from duebell_tools.simulator.store import MemoryStore

ANA = "ana@example.com"
SITES = {"north": Location(name="North Clinic"), "south": Location()}
ADD = AddStaff(email=ANA, role="desk")


class FakeAccounts:
    def __init__(self):
        self.states, self.emailed, self.failing = {}, [], ()

    def invite(self, email):
        if "invite" in self.failing:
            raise NotReady("LimitExceededException")
        if self.states.setdefault(email, "invited") == "invited":
            self.emailed.append(email)
        return self.states[email] == "invited"

    def delete(self, email):
        if "delete" in self.failing:
            raise NotReady("InternalErrorException")
        self.states.pop(email, None)


@pytest.fixture
def accounts():
    return FakeAccounts()


@pytest.fixture
def call(accounts):
    config = Config(name="t", region="us-east-1", channels={}, locations=SITES)
    deps = offline(config, StillRuntime(1_800_000_000), MemoryStore())
    return Dispatcher(replace(deps, accounts=accounts), "act", "operator")


def sign_in(call):
    call.deps.accounts.states[ANA] = "in use"
    [member] = call.deps.store.all(StaffMember)
    call.deps.store.put(replace(member, subject="ana-1"))


def test_adding_invites_and_adding_again_sets_the_role_and_sites(call, accounts):
    added = call(AddStaff(email=" Ana@Example.com", role="desk", locations=("north clinic",)))
    assert (added.is_new, added.was_emailed) == (True, True)
    assert call(ListStaff()).staff == [StaffLine(ANA, "desk", ["north"], False, can_change=True)]
    sign_in(call)
    changed = call(AddStaff(email=ANA, role="manager"))
    assert (changed.is_new, changed.was_emailed, accounts.emailed) == (False, False, [ANA])
    assert call(ListStaff()).staff == [StaffLine(ANA, "manager", [], True, can_change=True)]


def test_an_unused_invitation_is_sent_again(call, accounts):
    assert [call(ADD).was_emailed, call(ADD).was_emailed] == [True, True]


def test_a_lost_authenticator_goes_with_the_account(call, accounts):
    call(ADD)
    sign_in(call)
    assert call(RemoveStaff(email=ANA.upper())).was_member
    assert (call(ListStaff()).staff, accounts.states) == ([], {})
    assert call(ADD).was_emailed


def test_an_account_that_was_deleted_in_cognito_is_made_and_pinned_anew(call, accounts):
    call(ADD)
    sign_in(call)
    accounts.states.clear()
    assert not call(ADD).member.has_signed_in


def test_an_invitation_that_failed_goes_when_the_command_is_repeated(call, accounts):
    accounts.failing = ("invite",)
    with pytest.raises(Refusal, match="Cognito gave LimitExceededException"):
        call(ADD)
    accounts.failing = ()
    assert call(ADD).was_emailed


@pytest.mark.parametrize(("then", "left"), [(RemoveStaff(email=ANA), {}), (ADD, {ANA: "invited"})])
def test_a_removal_that_stopped_halfway_locks_out_and_leaves_no_old_account(
    call, accounts, then, left
):
    call(ADD)
    sign_in(call)
    accounts.failing = ("delete",)
    with pytest.raises(Refusal, match="they are locked out"):
        call(RemoveStaff(email=ANA))
    assert call(ListStaff()).staff == []
    accounts.failing = ()
    call(then)
    assert accounts.states == left


def test_with_the_clinics_own_provider_nobody_is_emailed(call):
    call = replace(call, deps=replace(call.deps, accounts=None))
    assert not call(ADD).was_emailed
    assert [call(RemoveStaff(email=ANA)).was_member for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"email": "ana"}, "email: must be one email address"),
        ({"role": "owner"}, "role: must be 'desk' or 'manager'"),
        ({"locations": ["west"]}, "must be one of north, south"),
        ({"locations": [" "]}, "must not be blank"),
    ],
)
def test_a_mistake_adds_nobody(call, accounts, fields, message):
    with pytest.raises(BadRequest, match=message):
        call.run(AddStaff, ADD.fields() | fields)
    assert (call(ListStaff()).staff, accounts.emailed) == ([], [])


def test_the_audit_log_says_who_gave_what_to_whom(call):
    call(AddStaff(email=ANA, role="desk", locations=("north",)))
    call(RemoveStaff(email=ANA))
    whom = {"by": "operator", "staff": ANA}
    assert [about for _, about in call.deps.runtime.logged] == [
        whom | {"operation": "staff-add", "role": "desk", "locations": ("north",)},
        whom | {"operation": "staff-remove"},
    ]


def test_in_the_app_only_a_manager_lists_and_changes_staff(call):
    for name, sites in {"all": (), "north": ("north",), "south": ("south",)}.items():
        call(AddStaff(email=f"{name}@example.com", role="desk", locations=sites))
    north = {"email": ANA, "sites": ("north",), "site": "north"}
    manager, desk = (
        replace(call, deps=replace(call.deps, viewer=Viewer(role=role, **north)))
        for role in ("manager", "desk")
    )
    assert [line.locations for line in manager(ListStaff()).staff] == [[], ["north"]]
    for who, operation in ((desk, ListStaff()), (desk, ADD), (desk, RemoveStaff(email=ANA))):
        with pytest.raises(Forbidden):
            who(operation)


@pytest.mark.slow
def test_cognito_is_asked_for_an_invitation_until_a_password_is_chosen(aws):
    cognito = aws("cognito-idp")
    pool = cognito.create_user_pool(PoolName="t", UsernameAttributes=["email"])["UserPool"]["Id"]
    accounts = CognitoAccounts(pool, cognito)
    assert [accounts.invite(ANA), accounts.invite(ANA)] == [True, True]
    [user] = cognito.list_users(UserPoolId=pool)["Users"]
    assert {"Name": "email_verified", "Value": "true"} in user["Attributes"]
    cognito.admin_set_user_password(
        UserPoolId=pool, Username=ANA, Password="Chosen-by-Ana-1", Permanent=True
    )
    assert not accounts.invite(ANA)
    accounts.delete(ANA)
    accounts.delete(ANA)
    assert cognito.list_users(UserPoolId=pool)["Users"] == []
    with Stubber(cognito) as stub:
        stub.add_client_error("admin_get_user", "TooManyRequestsException", f"Not now, {ANA}")
        with pytest.raises(NotReady, match=r"^TooManyRequestsException$"):
            accounts.invite(ANA)
