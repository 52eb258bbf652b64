import json
import re
from dataclasses import replace
from unittest.mock import Mock

import pytest

from duebell.config.model import EventsConfig
from duebell_tools.doctor import Doctor
from tests.stacks.everything import THE_REST
from tests.stacks.synthesized import Synthesized, target
from tests.tools.test_doctor import account


@pytest.fixture(scope="module")
def own_provider(tmp_path_factory):
    return Synthesized(THE_REST, tmp_path_factory.mktemp("own-provider"))


def at(stack, path):
    return {"Fn::Join": ["", [stack.template["Outputs"]["StaffUrl"]["Value"], path]]}


def test_the_app_cannot_scan_and_deletes_only_staff_and_reads_no_export(everything):
    actions = {action for action, _ in everything.grants("staff")}
    assert {a for a in actions if not a.startswith(("logs:", "kms:"))} == {
        *(f"dynamodb:{verb}" for verb in ("GetItem", "BatchGetItem", "PutItem", "Query")),
        *(f"cognito-idp:Admin{verb}User" for verb in ("Create", "Delete", "Get")),
        *("lambda:InvokeFunction", "secretsmanager:GetSecretValue"),
        *("dynamodb:DeleteItem", "s3:PutObject", "s3:GetObject"),
    }
    folders = {a: r["Fn::Join"][1][-1] for a, r in everything.grants("staff") if a[:3] == "s3:"}
    assert folders == {"s3:PutObject": "/in/staff-app/*", "s3:GetObject": "/in/staff-app/preview/*"}
    (policy,) = (x for id, x in everything.all("IAM::Policy").items() if "StaffFunction" in id)
    statements = policy["PolicyDocument"]["Statement"]
    assert [
        each["Condition"] for each in statements if "dynamodb:DeleteItem" in each["Action"]
    ] == [{"ForAllValues:StringLike": {"dynamodb:LeadingKeys": ["staff/*"]}}]
    callees = [r for a, r in everything.grants("staff") if a == "lambda:InvokeFunction"]
    assert [everything.follow(each) for each in callees] == [everything.function("scheduler")]


def test_it_has_a_whole_processor_and_knows_its_own_address(everything):
    function = everything.function("staff")
    assert (function["MemorySize"], function["Timeout"]) == (1769, 29)
    url = everything.template["Outputs"]["StaffUrl"]["Value"]
    assert function["Environment"]["Variables"]["DUEBELL_STAFF_URL"] == url
    assert everything.follow(url)["Name"] == "duebell-test-staff"


def test_its_api_is_throttled_and_logs_no_path_or_query(everything):
    stage = everything.stage("staff")
    assert stage["DefaultRouteSettings"]["ThrottlingRateLimit"] == 50
    logged = set(json.loads(stage["AccessLogSettings"]["Format"]))
    assert logged == {"requestId", "requestTime", "routeKey", "status", "responseLatency"}


def test_an_account_needs_an_invitation_and_an_authenticator_app(everything):
    pool = everything.one("Cognito::UserPool")
    assert pool["AdminCreateUserConfig"]["AllowAdminCreateUserOnly"] is True
    assert (pool["MfaConfiguration"], pool["EnabledMfas"]) == ("ON", ["SOFTWARE_TOKEN_MFA"])
    assert "AWS::Cognito::UserPoolUser" not in {r["Type"] for r in everything.resources.values()}


def test_an_address_signs_in_in_any_case_and_cannot_be_changed(everything):
    pool = everything.one("Cognito::UserPool")
    assert pool["UsernameAttributes"] == ["email"]
    assert pool["UsernameConfiguration"] == {"CaseSensitive": False}
    assert pool["Schema"] == [{"Name": "email", "Mutable": False, "Required": True}]


def test_the_invitation_says_where_to_sign_in_and_with_what(everything):
    settings = everything.one("Cognito::UserPool")["AdminCreateUserConfig"]
    parts = settings["InviteMessageTemplate"]["EmailMessage"]["Fn::Join"][1]
    assert everything.template["Outputs"]["StaffUrl"]["Value"] in parts
    assert re.findall(r"{\S+?}", parts[-1]) == ["{username}", "{####}"]


def test_the_client_gets_a_code_at_the_apps_own_address_only(everything):
    client = everything.one("Cognito::UserPoolClient")
    assert (client["AllowedOAuthFlows"], client.get("GenerateSecret")) == (["code"], None)
    assert client["AllowedOAuthScopes"] == ["openid", "email"]
    assert client["CallbackURLs"] == [at(everything, "/callback")]
    assert client["LogoutURLs"] == [at(everything, "/signed-out")]


def test_the_sign_in_page_is_one_that_can_be_told_to_ask_again(everything):
    domain = everything.one("Cognito::UserPoolDomain")
    assert domain["ManagedLoginVersion"] == 2
    assert everything.one("Cognito::UserPool")["UserPoolTier"] == "ESSENTIALS"
    assert everything.one("Cognito::ManagedLoginBranding")["UseCognitoProvidedValues"] is True
    fixed, unique = domain["Domain"]["Fn::Join"][1]
    assert re.fullmatch(r"duebell-[0-9a-f]{12}-", fixed)
    assert "AWS::StackId" in json.dumps(unique)


def test_only_act_and_the_app_may_touch_an_account(everything):
    [pool] = everything.all("Cognito::UserPool")
    rights = {
        (job, action, target(resource))
        for job in everything.jobs_with("DUEBELL_TABLE")
        for action, resource in everything.grants(job)
        if action.startswith("cognito-idp:")
    }
    verbs = ("Create", "Delete", "Get")
    jobs = {"act", "staff"}
    assert rights == {(job, f"cognito-idp:Admin{v}User", pool) for v in verbs for job in jobs}
    assert everything.jobs_with("DUEBELL_USER_POOL") == jobs


def test_with_the_clinics_own_provider_there_is_no_pool_and_one_reader_of_its_secret(own_provider):
    assert "cognito" not in json.dumps(own_provider.template).lower()
    jobs = own_provider.jobs_with("DUEBELL_TABLE")
    readers = {job for job in jobs if "duebell/staff-" in json.dumps(own_provider.grants(job))}
    assert readers == {"staff"}
    own_provider.check_lint()


@pytest.mark.parametrize(
    ("secret", "verdict"),
    [('{"client_id": "duebell", "client_secret": "hunter2"}', "ok"), ("hunter2", "failed")],
)
def test_doctor_checks_the_form_of_that_secret(secret, verdict):
    aws = account(THE_REST, get_secret_value={"SecretString": secret})
    config = replace(THE_REST, channels={}, events=EventsConfig())
    checks = Doctor(config, lambda _: aws, Mock(), before_deploy=True).examine()
    [check] = [each for each in checks if each.name == "staff secret"]
    assert (check.verdict, "hunter2" in check.detail) == (verdict, False)
