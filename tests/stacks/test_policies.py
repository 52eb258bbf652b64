"""Evaluates the managed policies. They only allow, so a request passes if a statement matches."""

from fnmatch import fnmatchcase

import pytest

from duebell.api.endpoints import ENDPOINTS
from duebell.operation import OPERATIONS
from tests.console.screen import invoke
from tests.stacks.synthesized import listed, target
from tests.support.clinic import Clinic

ROLES = ("Viewer", "FrontDesk", "Operator", "Integrator")


def spelled(value):
    """An ARN, with each reference written as its logical id."""
    if isinstance(value, str):
        return value
    if "Fn::Join" in value:
        return "".join(map(spelled, value["Fn::Join"][1]))
    return target(value)


def may(stack, role, action, resource):
    policy = stack.follow(stack.template["Outputs"][f"{role}Policy"]["Value"])
    return any(
        any(fnmatchcase(action, allowed) for allowed in listed(statement["Action"]))
        and any(fnmatchcase(resource, spelled(on)) for on in listed(statement["Resource"]))
        for statement in policy["PolicyDocument"]["Statement"]
    )


def invocable(stack, role):
    return {
        function["FunctionName"].removeprefix("duebell-test-")
        for id, function in stack.all("Lambda::Function").items()
        if may(stack, role, "lambda:InvokeFunction", id)
    }


def operations_open_to(stack, role):
    """Asks the real dispatch, which turns away what belongs to another function."""
    clinic = Clinic()

    def runs(job, name):
        """Only an operation that was let in gets as far as having its fields checked."""
        return "unheard-of" in invoke(clinic, job, {"operation": name, "unheard-of": 1})["error"]

    return {name for name in OPERATIONS for job in invocable(stack, role) if runs(job, name)}


def test_a_viewer_can_neither_act_nor_look_up_a_patient(everything):
    assert invocable(everything, "Viewer") == {"read"}
    health = {"status", "unknowns", "redrive-preview", "redrive-progress", "drill-check"}
    counts = {"news", "event-backlog"}
    assert operations_open_to(everything, "Viewer") == health | counts


def test_the_front_desk_looks_up_and_finishes_its_own_work_only(everything):
    names = operations_open_to(everything, "FrontDesk")
    assert names >= {"told", "not-reached", "replies", "report"}
    acts = {name for name in names if OPERATIONS[name].ROLE not in ("read", "desk")}
    assert acts == {"handle", "called", "set-consent", "text-back"}


@pytest.mark.parametrize("job", ["read", "desk"])
def test_their_functions_could_not_write_if_they_tried(everything, job):
    verbs = {action.partition(":")[2] for action, _ in everything.grants(job)}
    writes = {verb for verb in verbs if not verb.startswith(("Get", "BatchGet", "Query", "Scan"))}
    assert writes == {
        "Decrypt",
        "DescribeKey",
        "GenerateDataKey",
        "CreateLogStream",
        "PutLogEvents",
    }


def test_an_operator_runs_every_operation(everything):
    assert operations_open_to(everything, "Operator") == set(OPERATIONS)


@pytest.mark.parametrize("what", ["PhoneNumbers", "Pools", "Keywords"])
def test_an_operator_may_read_how_a_number_takes_replies(everything, what):
    assert may(everything, "Operator", f"sms-voice:Describe{what}", "*")


@pytest.mark.parametrize("channel", ["email", "sms", "push"])
def test_an_operator_may_read_what_a_sender_has_reserved(everything, channel):
    arn = f"arn:AWS::Partition:lambda:eu-west-1:AWS::AccountId:function:duebell-test-send-{channel}"
    assert may(everything, "Operator", "lambda:GetFunctionConcurrency", arn)


def test_an_integrator_has_every_route_but_erasure(everything):
    api = target(everything.stage("api")["ApiId"])
    arn = f"arn:AWS::Partition:execute-api:eu-west-1:AWS::AccountId:{api}/$default/"
    denied = [
        e.name
        for e in ENDPOINTS
        if not may(everything, "Integrator", "execute-api:Invoke", arn + e.method + e.path)
    ]
    assert (denied, invocable(everything, "Integrator")) == (["erase"], set())


@pytest.mark.parametrize("role", ROLES)
def test_nobody_reaches_the_data_around_the_audit_record(everything, role):
    [bucket] = everything.all("S3::Bucket")
    assert not may(everything, role, "s3:GetObject", f"{bucket}/in/export.csv")
    for action in ("dynamodb:GetItem", "dynamodb:Scan", "secretsmanager:GetSecretValue"):
        assert not [id for id in everything.resources if may(everything, role, action, id)]


def test_the_desk_can_wake_the_scheduler_for_the_texts_that_it_releases(everything):
    callees = [r for a, r in everything.grants("desk-act") if a == "lambda:InvokeFunction"]
    assert [everything.follow(each) for each in callees] == [everything.function("scheduler")]
