import json
from dataclasses import fields, replace
from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError
from typer.testing import CliRunner

from duebell.config.model import ChannelConfig, Config, EventsConfig, Live, Location
from duebell.config_file.loading import digest, load_config
from duebell.operations.event_queues import EventBacklog, EventDepths
from duebell.operations.status import ChannelStatus, StatusView, TroubleView
from duebell_tools.cli.command import app
from duebell_tools.deployment import CommandError
from duebell_tools.doctor import Doctor
from tests.support.deployment import HEAD, webhook_channel
from tests.support.docs import ROOT
from tests.support.receiver import SECRET

CONFIG = Config(
    name="test",
    region="us-east-1",
    channels={
        "email": ChannelConfig(provider="ses", rate=5),
        "sms": ChannelConfig(provider="aws-sms", from_="+12025550100"),
        "push": ChannelConfig(provider="webhook", secret="duebell/push"),
    },
)
WELL = ChannelStatus(*[0] * len(fields(ChannelStatus)))
REFUSED = TroubleView("account", "http-401", "2027-03-01T15:00:00Z", is_intermittent=False)


def stack(config_digest):
    outputs = {"ConfigDigest": config_digest, "AlarmTopic": "arn:topic", "EventsTopic": "arn:in"}
    listed = [{"OutputKey": key, "OutputValue": value} for key, value in outputs.items()]
    return {"Stacks": [{"StackStatus": "UPDATE_COMPLETE", "Outputs": listed}]}


def ses(rate=14, production=True):
    quota = {"MaxSendRate": rate, "Max24HourSend": 50_000}
    return {"SendingEnabled": True, "ProductionAccessEnabled": production, "SendQuota": quota}


def tier(value):
    return {"AccountAttributes": [{"Name": "ACCOUNT_TIER", "Value": value}]}


def subscribed(*arns):
    return {"Subscriptions": [{"SubscriptionArn": arn} for arn in arns]}


def number(topic="arn:in"):
    known = {"PhoneNumber": "+12025550100", "PhoneNumberId": "phone-1", "IsoCountryCode": "US"}
    two_way = {"TwoWayEnabled": True, "TwoWayChannelArn": topic}
    return {"PhoneNumbers": [known | two_way | {"NumberType": "TEN_DLC"}]}


def quota(unreserved):
    return {"AccountLimit": {"UnreservedConcurrentExecutions": unreserved}}


def account(config=CONFIG, **changed):
    """A reply given as a string is an error code."""
    replies = {
        "describe_stacks": stack(digest(config)),
        "list_subscriptions_by_topic": subscribed("arn:subscription"),
        "get_account_settings": quota(1000),
        "get_function_concurrency": {},
        "get_secret_value": {"SecretString": "token\n"},
        "get_account": ses(),
        "describe_account_attributes": tier("PRODUCTION"),
        "describe_phone_numbers": number(),
        "describe_keywords": {"Keywords": [{"Keyword": "START", "KeywordAction": "OPT_IN"}]},
    } | changed

    def method(name):
        def reply(**_):
            if isinstance(replies[name], str):
                raise ClientError({"Error": {"Code": replies[name]}}, name)
            return replies[name]

        return reply

    aws = SimpleNamespace(**{name: method(name) for name in replies})
    aws.get_paginator = lambda name: SimpleNamespace(paginate=lambda **_: [method(name)()])
    aws.meta = SimpleNamespace(region_name=config.region)
    return aws


def troubles(config=CONFIG, status=None, depths=None, **changed):
    aws = account(config, **changed)
    channels = dict.fromkeys(config.channels, WELL) | {"sms": replace(WELL, **status or {})}

    def call(operation):
        return depths if isinstance(operation, EventBacklog) else StatusView(channels)

    checks = Doctor(config, lambda _: aws, call).examine()
    return [(check.name, check.verdict) for check in checks if check.verdict != "ok"]


def test_a_sound_deployment_passes():
    assert troubles() == []


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("stack", {"describe_stacks": stack("another")}),
        ("alarms", {"list_subscriptions_by_topic": subscribed()}),
        ("alarms", {"list_subscriptions_by_topic": subscribed("PendingConfirmation")}),
        ("concurrency", {"get_account_settings": quota(50)}),
        ("push secret", {"get_secret_value": "ResourceNotFoundException"}),
        ("push secret", {"get_secret_value": {"SecretString": "two words"}}),
        ("push secret", {"get_secret_value": {"SecretBinary": b"token"}}),
        ("email account", {"get_account": ses(rate=1)}),
        ("email account", {"get_account": ses(production=False)}),
        ("sms account", {"describe_account_attributes": tier("SANDBOX")}),
        ("sms replies", {"describe_phone_numbers": number("arn:another")}),
        ("sms replies", {"describe_keywords": {"Keywords": []}}),
        ("sms health", {"status": {"paused": True}}),
        ("sms health", {"status": {"trouble": REFUSED}}),
        ("sms health", {"status": {"last_tick_age_s": 900}}),
    ],
)
def test_one_fault_fails_one_check(name, change):
    assert troubles(**change) == [(name, "failed")]


@pytest.mark.parametrize(
    ("secret", "is_sound"),
    [
        ({"SecretString": '{"account_sid": "AC1", "auth_token": "t"}'}, True),
        ({"SecretString": "token"}, False),
        ("ResourceNotFoundException", False),
    ],
)
def test_calls_need_twilios_secret(secret, is_sound):
    voice = ChannelConfig(provider="twilio-voice", secret="duebell/calls", from_="+12025550100")
    found = troubles(replace(CONFIG, channels={"voice": voice}), get_secret_value=secret)
    assert found == ([] if is_sound else [("voice secret", "failed")])


def test_events_need_a_bus_that_exists():
    config = replace(CONFIG, events=EventsConfig(bus="ours"))
    assert troubles(config, describe_event_bus={}) == []
    missing = troubles(config, describe_event_bus="ResourceNotFoundException")
    assert missing == [("events", "failed")]


@pytest.mark.parametrize(
    ("secret", "waiting", "dead", "expected"),
    [
        (SECRET, 0, 0, []),
        ("token", 0, 0, [("events secret", "failed")]),
        (SECRET, 2, 0, [("events url", "note")]),
        (SECRET, 2, 1, [("events url", "failed")]),
    ],
)
def test_posts_need_a_key_and_a_receiver_that_takes_them(secret, waiting, dead, expected):
    config = replace(CONFIG, events=EventsConfig(url="https://example.com", secret="s"))
    stored, depths = {"SecretString": secret}, EventDepths(waiting, dead)
    assert troubles(config, depths=depths, get_secret_value=stored) == expected


def test_a_missing_stack_fails():
    assert ("stack", "failed") in troubles(describe_stacks="ValidationError")


@pytest.mark.parametrize(
    ("options", "change", "exit_code", "failed"),
    [
        (["--before-deploy"], {}, 0, []),
        (["--before-deploy"], {"get_account_settings": quota(10)}, 1, ["concurrency"]),
        (["--before-deploy"], {"get_secret_value": "ResourceNotFoundException"}, 1, ["sms secret"]),
        (["--before-deploy"], {"get_account_settings": "AccessDeniedException"}, 1, []),
        ([], {}, 1, ["stack", "sms health"]),
    ],
)
def test_an_account_is_checked_before_there_is_a_stack(
    tmp_path, monkeypatch, options, change, exit_code, failed
):
    def not_deployed(_):
        raise CommandError("not deployed")

    aws = account(describe_stacks="ValidationError", **change)
    monkeypatch.setattr("boto3.client", lambda *_, **__: aws)
    monkeypatch.setattr("duebell_tools.cli.command.Deployment", lambda _: not_deployed)
    toml = HEAD + webhook_channel("sms", "https://example.com/send", secret="duebell/sms")
    (config := tmp_path / "duebell.toml").write_text(toml)
    done = CliRunner().invoke(app, ["doctor", "--config", str(config), "--json", *options])
    verdicts = {each["name"]: each["verdict"] for each in json.loads(done.stdout)["checks"]}
    assert verdicts.keys() >= {"concurrency", "sms secret"}
    assert [name for name, verdict in verdicts.items() if verdict == "failed"] == failed
    assert done.exit_code == exit_code


def test_a_missing_right_is_no_failure():
    denied = troubles(get_secret_value="AccessDeniedException")
    assert denied == [("push secret", "could not check")]


def test_a_vendors_sandbox_will_do_for_an_allow_list():
    config = replace(CONFIG, live=Live(allow=("p-17",)))
    assert ("email account", "note") in troubles(config, get_account=ses(production=False))


def test_the_starters_placeholder_fails_only_where_a_patient_would_read_it():
    starter = load_config(ROOT / "duebell.toml")
    assert not [name for name, _ in troubles(starter) if name.endswith("templates")]
    in_both_languages = [("email templates", "failed")] * 8 + [("sms templates", "failed")] * 10
    assert troubles(replace(CONFIG, templates=starter.templates)) == in_both_languages
    example = load_config(ROOT / "examples/clinic/duebell.toml")
    assert troubles(replace(CONFIG, templates=example.templates)) == []
    drafted = {"north": Location(phone="202-555-0100")}
    assert troubles(replace(CONFIG, templates=example.templates, locations=drafted)) == [
        ("email templates", "failed"),
        ("sms templates", "failed"),
    ]
