"""What real providers add to the template: ways in, and the right to send."""

import json
from dataclasses import replace

import pytest

from duebell.config.model import ChannelConfig, Config, ProviderConfig
from duebell.domain.metrics import Metric
from tests.stacks.synthesized import Synthesized, listed

TWILIO = ChannelConfig(provider="twilio", secret="duebell/twilio", from_="+12025550100", rate=30)
SES = ChannelConfig(provider="ses", from_="North Clinic <reminders@example.com>")
AWS_SMS = ChannelConfig(provider="aws-sms", from_="pool-1a2b")
FCM = ChannelConfig(provider="fcm", secret="duebell/fcm")
WEBHOOK = ChannelConfig(provider="webhook", url="https://provider.example.com/send")
SANDBOX = ChannelConfig(provider="sandbox")

LINKS = {
    f"{verb} /hooks/{path}"
    for verb in ("GET", "POST")
    for path in ("unsubscribe/{token}", "confirm/{id}/{claim}")
}
THIS_ACCOUNT = {"StringEquals": {"aws:SourceAccount": {"Ref": "AWS::AccountId"}}}


@pytest.fixture(scope="module")
def synthesize(tmp_path_factory):
    def synthesize(**channels):
        config = Config(name="test", region="eu-west-1", channels=channels)
        return Synthesized(config, tmp_path_factory.mktemp("stack"))

    return synthesize


@pytest.fixture(scope="module")
def mixed(synthesize):
    return synthesize(email=SES, sms=TWILIO, push=FCM)


@pytest.fixture(scope="module")
def all_aws(synthesize):
    return synthesize(email=SES, sms=AWS_SMS)


def routes(stack):
    return set(stack.routes("hooks"))


def ending(arn):
    return arn if isinstance(arn, str) else arn["Fn::Join"][1][-1]


def test_cfn_lint_and_cdk_find_nothing(mixed, all_aws):
    mixed.check_lint()
    all_aws.check_lint()


@pytest.mark.parametrize(
    "channels", [{"email": WEBHOOK, "sms": AWS_SMS, "push": FCM}, {"sms": SANDBOX}]
)
def test_only_the_staff_app_is_public_unless_a_provider_needs_more(synthesize, channels):
    stack = synthesize(**channels)
    routes = stack.all("ApiGatewayV2::Route").values()
    public = [stack.follow(r["ApiId"]) for r in routes if r["AuthorizationType"] != "AWS_IAM"]
    assert [api["Name"] for api in public] == [stack.config.function_name("staff")]
    assert not [word for word in ("Lambda::Url", "Hooks") if word in json.dumps(stack.template)]


def test_only_the_needed_routes_exist(synthesize, mixed, all_aws):
    twilio_only = synthesize(sms=TWILIO)
    assert routes(twilio_only) == {"POST /hooks/twilio"}
    assert routes(all_aws) == LINKS
    assert routes(mixed) == {"POST /hooks/twilio", *LINKS}
    assert "EventsTopic" not in twilio_only.template["Outputs"]


def test_the_endpoint_is_throttled_yet_keeps_up_with_receipts(mixed, all_aws):
    for stack, rate in ((mixed, 4 * TWILIO.rate), (all_aws, 20)):
        limits = stack.stage("hooks")["DefaultRouteSettings"]
        assert limits == {"ThrottlingRateLimit": rate, "ThrottlingBurstLimit": 2 * rate}


def test_the_access_log_holds_nothing_that_a_caller_wrote(mixed):
    settings = mixed.stage("hooks")["AccessLogSettings"]
    harmless = ("requestId", "requestTime", "routeKey", "status", "responseLatency")
    assert set(json.loads(settings["Format"]).values()) == {f"$context.{n}" for n in harmless}
    assert mixed.follow(settings["DestinationArn"])["KmsKeyId"]
    assert "/aws/vendedlogs/duebell-test-*" in json.dumps(mixed.one("KMS::Key")["KeyPolicy"])


def test_who_learns_the_endpoint(mixed, all_aws):
    assert mixed.jobs_with("DUEBELL_HOOKS_URL") == {"hooks", "send-sms", "send-email"}
    assert all_aws.jobs_with("DUEBELL_HOOKS_URL") == {"hooks", "send-email"}
    url = mixed.function("hooks")["Environment"]["Variables"]["DUEBELL_HOOKS_URL"]
    assert url == mixed.template["Outputs"]["HooksUrl"]["Value"]
    assert ending(url) == "/hooks"


def test_who_may_read_the_hash_key(mixed):
    [key] = mixed.all("SecretsManager::Secret")
    readers = {j for j in mixed.jobs_with("DUEBELL_TABLE") if key in json.dumps(mixed.grants(j))}
    for_people = {"read", "desk", "desk-act", "act", "staff"}
    for_providers = {"hooks", "events", "fetch-replies"}
    assert readers == for_people | for_providers | {"upkeep", "api-read", "api-act", "drop"}
    assert mixed.jobs_with("DUEBELL_HASH_KEY") == readers


@pytest.mark.parametrize(("job", "secrets"), [("hooks", [TWILIO.secret]), ("events", [])])
def test_what_outsiders_reach_has_few_rights(mixed, job, secrets):
    grants = mixed.grants(job)
    assert {action for action, _ in grants} == {
        *("dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:PutItem", "dynamodb:Query"),
        *("secretsmanager:GetSecretValue", "lambda:InvokeFunction", "kms:Decrypt"),
        *("logs:CreateLogStream", "logs:PutLogEvents", "kms:DescribeKey", "kms:GenerateDataKey"),
    }
    assert "*" not in json.dumps(grants)
    assert [ending(r) for a, r in grants if a == "dynamodb:Query"] == ["/index/owner"]
    callees = [mixed.follow(r) for a, r in grants if a == "lambda:InvokeFunction"]
    assert callees == [mixed.function("scheduler")]
    named = [ending(r) for a, r in grants if a.startswith("secretsmanager") and "Fn::Join" in r]
    assert named == [f":secret:{name}-??????" for name in secrets]


def test_only_our_providers_in_this_account_may_publish_events(mixed, all_aws):
    for stack, services in ((mixed, ["ses"]), (all_aws, ["ses", "sms-voice"])):
        topic = stack.template["Outputs"]["EventsTopic"]["Value"]
        assert stack.follow(topic)["KmsMasterKeyId"]
        policy = stack.one("SNS::TopicPolicy", Topics=[topic])["PolicyDocument"]["Statement"]
        expected = [({"Service": f"{name}.amazonaws.com"}, THIS_ACCOUNT) for name in services]
        allowed = [(s["Principal"], s["Condition"]) for s in policy if s["Effect"] == "Allow"]
        assert allowed == expected
        key = stack.one("KMS::Key")["KeyPolicy"]["Statement"]
        assert [(s["Principal"], s["Condition"]) for s in key[-len(services) :]] == expected


def test_no_queue_holds_an_event(all_aws):
    subscription = all_aws.one("SNS::Subscription")
    assert all_aws.follow(subscription["Endpoint"]) == all_aws.function("events")
    assert "RedrivePolicy" not in subscription
    assert "DeadLetterConfig" not in all_aws.function("events")
    assert len(all_aws.all("SQS::Queue")) == 2 * len(all_aws.config.channels)


def test_configuration_sets_report_to_the_topic_once_it_admits_them(all_aws):
    topic = all_aws.template["Outputs"]["EventsTopic"]["Value"]
    email = all_aws.one("SES::ConfigurationSet", Name="duebell-test")
    assert email["DeliveryOptions"] == {"TlsPolicy": "REQUIRE", "MaxDeliverySeconds": 3600}
    destination = all_aws.one("SES::ConfigurationSetEventDestination")["EventDestination"]
    assert destination["SnsDestination"] == {"TopicARN": topic}
    assert not {"open", "click"} & set(destination["MatchingEventTypes"])
    sms = all_aws.one("SMSVOICE::ConfigurationSet", ConfigurationSetName="duebell-test")
    assert [d["SnsDestination"] for d in sms["EventDestinations"]] == [{"TopicArn": topic}]

    for kind in ("SES::ConfigurationSetEventDestination", "SMSVOICE::ConfigurationSet"):
        [id] = all_aws.all(kind)
        [policy] = all_aws.resources[id]["DependsOn"]
        assert all_aws.resources[policy]["Properties"]["Topics"] == [topic]


def test_email_goes_only_from_our_address(mixed):
    [grant] = [s for s in mixed.statements("send-email") if "ses:SendEmail" in listed(s["Action"])]
    assert grant["Condition"] == {"StringEquals": {"ses:FromAddress": ["reminders@example.com"]}}
    assert ":configuration-set/duebell-test" in map(ending, grant["Resource"])


@pytest.mark.parametrize(
    ("origin", "resource"),
    [
        ("+12025550100", ":phone-number/*"),
        ("phone-1a2b", ":phone-number/phone-1a2b"),
        ("pool-1a2b", ":pool/pool-1a2b"),
        ("CLINIC", ":sender-id/CLINIC/*"),
        ("arn:aws:sms-voice:eu-west-1:111122223333:pool/pool-1a2b",) * 2,
    ],
)
def test_a_text_goes_only_through_our_origin(synthesize, origin, resource):
    grants = synthesize(sms=ChannelConfig(provider="aws-sms", from_=origin)).grants("send-sms")
    resources = {ending(r) for a, r in grants if a.startswith("sms-voice:")}
    assert resources == {resource, ":configuration-set/duebell-test", ":protect-configuration/*"}


def test_receipts_are_watched(mixed):
    alarms = mixed.alarms()
    rates = {
        a["AlarmName"]: a["Statistic"] for a in alarms if a["MetricName"] == Metric.UNDELIVERED
    }
    assert rates == {f"duebell-test-can-wait-{c}-undelivered": "Average" for c in ("email", "sms")}


def test_a_backup_gets_what_it_would_get_as_the_first_provider(synthesize):
    twilio = ProviderConfig(provider="twilio", secret="duebell/spare", from_="+12025550199")
    ses = ProviderConfig(provider="ses", from_="spare@example.com")
    stack = synthesize(sms=replace(AWS_SMS, backup=twilio), email=replace(WEBHOOK, backup=ses))
    stack.check_lint()
    assert routes(stack) == {"POST /hooks/twilio", *LINKS}
    for job in ("send-sms", "hooks"):
        assert "duebell/spare" in json.dumps(stack.grants(job))
    assert "sms-voice:SendTextMessage" in dict(stack.grants("send-sms"))
    assert "ses:SendEmail" in dict(stack.grants("send-email"))
    names = {alarm["AlarmName"] for alarm in stack.all("CloudWatch::Alarm").values()}
    assert "duebell-test-can-wait-sms-provider-down" in names
