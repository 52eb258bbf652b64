"""One deployment is taken down every path with canaries, then searched, examined and redeployed."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from duebell.aws.store import DynamoStore
from duebell.domain.metrics import NAMESPACE
from duebell.domain.reminders.reminder import Reminder
from duebell.providers.ses import to_tag
from duebell_tools.local import isolated
from tests.e2e.test_real_providers import http, new_sid, post_signed, texts_to, whole_table
from tests.support.deployment import deployed, eventually, webhook_channel
from tests.support.hl7 import pid, siu
from tests.support.server import Answer, Server

PHONE, EMAIL = "+12025550177", "canary@example.com"
CANARIES = ("canary", "2025550177")  # every text, address and secret below holds one
QUOTE = {"message": f"could not text {PHONE}: canary-text"}
VISIT = {"recipient": "p", "template": "visit", "data": {"room": "canary-text"}}
TOML = """
[import]
expect_every = "26h"
[fhir]
secret = "duebell/fhir"
[hl7]
secret = "duebell/fhir"
[events]
bus = "default"
[templates.visit]
sms = "Room {{ room }}."
email = { subject = "Room {{ room }}", text = "Room {{ room }}." }
[channels.email]
provider = "ses"
from = "reminders@example.com"
concurrency = 2
[channels.sms]
provider = "twilio"
url = "URL"
secret = "duebell/twilio"
from = "+12025550100"
rate = 5
concurrency = 2
attempts = 1
"""


@pytest.fixture(scope="module")
def provider():
    with Server() as server:
        yield server


@pytest.fixture(scope="module")
def stack(tmp_path_factory, provider):
    toml = TOML.replace("URL", provider.url)
    toml += webhook_channel("push", provider.url, concurrency=2, rate=2)
    with deployed(tmp_path_factory.mktemp("stack"), toml) as deployment:
        _collect_events(deployment)
        for walk in (_sends, _answers, _intake):
            walk(deployment, provider)
        yield deployment


def _collect_events(stack):
    """In a queue, which is searched with the others."""
    sqs, events = stack.client("sqs"), stack.client("events")
    url = sqs.create_queue(QueueName="events")["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]["QueueArn"]
    allow = {"Effect": "Allow", "Principal": {"Service": "events.amazonaws.com"}}
    policy = {"Statement": [allow | {"Action": "sqs:SendMessage", "Resource": arn}]}
    sqs.set_queue_attributes(QueueUrl=url, Attributes={"Policy": json.dumps(policy)})
    events.put_rule(Name="all", EventPattern='{"source": ["duebell"]}')
    events.put_targets(Rule="all", Targets=[{"Id": "queue", "Arn": arn}])


def _remind(stack, id, channel, ends):
    stack.take([{"id": id, "channel": channel, **VISIT}])
    eventually(lambda: stack.state(id) == ends, limit_s=90)


def _sends(stack, provider):
    secrets = stack.client("secretsmanager")
    account = {"account_sid": "AC1", "auth_token": "canary-token"}
    secrets.create_secret(Name="duebell/twilio", SecretString=json.dumps(account))
    stack.take([{"kind": "recipient", "id": "p", "phone": PHONE, "email": EMAIL}])
    _remind(stack, "mail", "email", "sent")
    _remind(stack, "push", "push", "sent")
    provider.requests.clear()
    for ends, answer in {
        "sent": Answer(201, body={"sid": new_sid(), **QUOTE}),
        "failed": Answer(400, body={"code": 21617, **QUOTE}),
        "unknown": Answer(500, body=QUOTE),
        "dead": Answer(429, {"Retry-After": "1"}, QUOTE),
    }.items():
        provider.respond = lambda _, answer=answer: answer
        _remind(stack, ends, "sms", ends)


def _answers(stack, provider):
    receipt = {"MessageStatus": "undelivered", "To": PHONE, "ErrorMessage": QUOTE["message"]}
    callback = texts_to(provider, PHONE)[0]["StatusCallback"]
    assert post_signed(callback, receipt, "canary-guess").status_code == 403
    assert post_signed(callback, receipt, "canary-token").status_code == 204
    reply = {"From": PHONE, "Body": "canary-reply", "SmsStatus": "received"}
    assert post_signed(f"{stack.env['DUEBELL_HOOKS_URL']}/twilio", reply, "canary-token").ok
    assert stack.run("told", "--phone", PHONE).returncode == 0
    [line] = stack.invoke("replies", open=True)["replies"]
    stack.invoke("handle", id=line["id"])  # Until then, it holds the phone's texts.

    stack.client("sns").publish(TopicArn=_output(stack, "EventsTopic"), Message=_bounce(stack))
    eventually(lambda: stack.state("mail") == "undelivered", limit_s=60)

    # The provider turns the credential down, and its replacement is malformed.
    secrets = stack.client("secretsmanager")
    provider.respond = lambda _: Answer(401, body={"code": 20003, **QUOTE})
    secrets.put_secret_value(SecretId="duebell/twilio", SecretString="{canary-secret")
    stack.take([{"id": "held", "channel": "sms", **VISIT}])
    eventually(lambda: stack.status("sms")["problem"], limit_s=60)


def _alarms(stack):
    pages = stack.client("cloudwatch").get_paginator("describe_alarms").paginate()
    return pages.build_full_result()["MetricAlarms"]


def _bounce(stack):
    """The emulator's SES reports nothing, so this speaks for it."""
    store = DynamoStore(stack.client("dynamodb"), _output(stack, "Table"))
    tags = {"id": [to_tag("mail")], "claim": [to_tag(store.get(Reminder, "mail").claim)]}
    bounce = {"bounceType": "Permanent", "bouncedRecipients": [{"emailAddress": EMAIL}]}
    mail = {"destination": [EMAIL], "tags": tags}
    return json.dumps({"eventType": "Bounce", "mail": mail, "bounce": bounce})


def _intake(stack, _provider):
    bad = {"kind": "recipient", "id": "q", "phone": "canary-phone", "email": PHONE}
    assert "warning" in stack.run("import", "-", stdin=json.dumps(bad)).stderr
    api = stack.env["DUEBELL_API_URL"]
    assert not http.put(f"{api}/recipients/q", json={"phone": "canary-phone"}).ok
    assert not http.put(f"{api}/recipients/{EMAIL}", data="{canary").ok
    assert not http.get(f"{api}/ledger", params={"recipient": EMAIL}).ok
    stack.client("secretsmanager").create_secret(Name="duebell/fhir", SecretString="canary-fhir")
    for secret in ("canary-guess", "canary-fhir"):
        visit = {"resourceType": "Appointment", "id": "a", "start": "canary-time"}
        headers = {"Authorization": f"Bearer {secret}"}
        outcome = http.post(f"{api}/hooks/fhir", json=visit, headers=headers)
        assert {each["severity"] for each in outcome.json()["issue"]} & {"error", "warning"}
        assert "canary" not in outcome.text
        message = siu("S12", "canary-time", who=pid("q", "canary-phone", f15="canary-language"))
        assert "MSA|AA" not in http.post(f"{api}/hooks/hl7", message, headers=headers).text

    s3, bucket = stack.client("s3"), stack.env["DUEBELL_DROP_BUCKET"]
    s3.put_object(Bucket=bucket, Key="in/canary.jsonl", Body=json.dumps(bad))
    s3.put_object(Bucket=bucket, Key="in/canary.xlsx", Body=b"PK\x03\x04canary")
    eventually(lambda: s3.list_objects_v2(Bucket=bucket, Prefix="reports/")["KeyCount"] == 2)
    stack.client("lambda").invoke(FunctionName="duebell-test-scheduler", Payload="{}")


def _output(stack, key):
    [described] = stack.client("cloudformation").describe_stacks()["Stacks"]
    return next(each["OutputValue"] for each in described["Outputs"] if each["OutputKey"] == key)


def _log_lines(stack):
    logs = stack.client("logs")
    for group in logs.describe_log_groups()["logGroups"]:
        pages = logs.get_paginator("filter_log_events").paginate(logGroupName=group["logGroupName"])
        for message in pages.search("events[].message"):
            yield from message.splitlines()


def _leaks(lines):
    return [line for line in lines if any(canary in line.lower() for canary in CANARIES)]


def test_no_canary_is_in_a_queue_a_log_a_metric_or_an_alarm(stack):
    sqs, messages = stack.client("sqs"), []
    for url in sqs.list_queues()["QueueUrls"]:
        peek = {"VisibilityTimeout": 0, "MaxNumberOfMessages": 10, "MessageAttributeNames": ["All"]}
        messages += map(str, sqs.receive_message(QueueUrl=url, **peek).get("Messages", []))
    assert any("detail-type" in each for each in messages)
    logged = list(_log_lines(stack))  # metrics are lines in these
    emulator = Path(stack.env["CDK_APP"]).with_name("the-emulator.log").read_text().splitlines()
    # Standing in for SES, it is the provider, and logs what it sends and reports.
    emulator = [line for line in emulator if not re.search(r"SESv2 SendEmail|SNS publish to", line)]
    alarms = list(map(str, _alarms(stack)))
    for place in (messages, logged, emulator, alarms):
        assert place
        assert _leaks(place) == []


def test_what_is_emitted_is_what_alarms_and_graphs_read(stack):
    cloudwatch, read, emitted = stack.client("cloudwatch"), set(), set()
    for alarm in _alarms(stack):
        dimensions = frozenset((each["Name"], each["Value"]) for each in alarm["Dimensions"])
        read.add((alarm["Namespace"], alarm["MetricName"], dimensions))
    dashboard = json.loads(cloudwatch.get_dashboard(DashboardName="duebell-test")["DashboardBody"])
    for widget in dashboard["widgets"]:
        for namespace, name, *pairs, _options in widget["properties"].get("metrics", []):
            read.add((namespace, name, frozenset(zip(pairs[::2], pairs[1::2], strict=True))))
    for line in (json.loads(line) for line in _log_lines(stack) if line.startswith('{"_aws"')):
        [about] = line["_aws"]["CloudWatchMetrics"]
        [names] = about["Dimensions"]
        dimensions = frozenset((name, line[name]) for name in names)
        emitted |= {(about["Namespace"], metric["Name"], dimensions) for metric in about["Metrics"]}
    assert emitted <= read
    # A count is sent only when there is something to count, beside `Sent`.
    counts = {"Throttled", "AccountProblems", "Errors", "Failed", "Expired", "Capped"}
    counts |= {"CarrierCapped"}
    assert {name for namespace, name, _ in read - emitted if namespace == NAMESPACE} <= counts
    beside_sent = {dimensions for _, name, dimensions in emitted if name == "Sent"}
    assert {d for space, name, d in read if space == NAMESPACE and name in counts} == beside_sent


def test_doctor_names_what_is_wrong_and_no_secret(stack):
    done = stack.run("doctor", "--json")
    verdicts = {(each["name"], each["verdict"]) for each in json.loads(done.stdout)["checks"]}
    assert verdicts >= {("stack", "ok"), ("fhir secret", "ok"), ("push health", "ok")}
    assert verdicts >= {("alarms", "failed"), ("sms secret", "failed"), ("sms health", "failed")}
    assert (done.returncode, _leaks([done.stdout, done.stderr])) == (1, [])


def test_erasure_leaves_no_canary_in_the_table(stack):
    assert _leaks([whole_table(stack)])
    stack.ask("erase", "p")
    assert _leaks([whole_table(stack)]) == []


def test_a_deploy_in_the_middle_of_a_burst_loses_and_repeats_nothing(stack, provider):
    provider.requests.clear()
    provider.respond = lambda _: Answer()
    # Unlike Lambda, the emulator kills running functions at a deploy. Have their batches back soon.
    sqs = stack.client("sqs")
    [queue] = [url for url in sqs.list_queues()["QueueUrls"] if "PushQueue" in url]
    sqs.set_queue_attributes(QueueUrl=queue, Attributes={"VisibilityTimeout": "15"})
    ids = [f"burst-{n}" for n in range(200)]
    about = {"channel": "push", "template": "visit"}
    edit = {"template": "visit", "seen": stack.invoke("edit", template="visit")["seen"]}
    assert (
        stack.client("lambda")
        .invoke(
            FunctionName="duebell-test-act",
            Payload=json.dumps({"operation": "save-edit", "values": {"text": "New words"}} | edit),
        )["Payload"]
        .read()
        == b"true"
    )
    stack.take({"id": id, "recipient": id, **about} for id in ids)
    eventually(lambda: provider.requests)

    stack.config.write_text(stack.config.read_text().replace("rate = 2\n", "rate = 20\n"))
    folder = Path(stack.env["CDK_APP"]).parent  # where the CDK command is installed already
    command = [folder / "node_modules/.bin/cdk", "deploy"]
    project = stack.config.parent
    (project / "cdk.json").write_text('{"app": "false"}')  # which the variables must overrule
    env = isolated(stack.env | {"HOME": str(folder)})
    done = subprocess.run(command, cwd=project, env=env, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert len(provider.requests) < len(ids), "the burst was over before the deploy"
    assert stack.ask("status")["channels"]["push"]["ceiling"] == 20
    assert 'sms = "New words"' in stack.run("edits").stdout

    def ended():
        states = {reminder["id"]: reminder["state"] for reminder in stack.lines("ledger")}
        return set(states.values()) <= {"sent", "unknown"} and states

    states, calls = eventually(ended, limit_s=300), Counter(r.key for r in provider.requests)
    sent = {id for id in ids if states[id] == "sent"}
    assert set(calls.values()) == {1}
    assert sent <= calls.keys()
    assert len(ids) - len(sent) <= 2  # a sender killed in a call leaves one alarmed `unknown`
