"""What the template must say for duebell to work on AWS, where the emulator would not notice."""

import json
import re
from dataclasses import replace

import pytest

from duebell.config.model import ChannelConfig, Config
from duebell.domain.channels import CHANNELS
from duebell.domain.limits import batch_size_for
from duebell.domain.metrics import NAMESPACE, Metric
from tests.stacks.synthesized import Synthesized, allowed_to, listed, target

URL = "https://provider.example.com/send"
CONFIG = Config(
    name="test",
    region="eu-west-1",
    channels={
        "email": ChannelConfig(provider="webhook", url=URL, secret="mail-backup", rate=0.5),
        "sms": ChannelConfig(provider="webhook", url=URL, secret="duebell/sms", concurrency=8),
        "push": ChannelConfig(provider="sandbox", rate=500),
        "voice": ChannelConfig(provider="webhook", url=URL, secret="duebell/calls"),
    },
)
TICKS = ["scheduler", "redrive", "upkeep", "drop"]
JOBS = [*TICKS, "read", "desk", "act", "api-read", "api-act", *(f"send-{c}" for c in CHANNELS)]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    return Synthesized(CONFIG, tmp_path_factory.mktemp("stack"))


def test_cfn_lint_and_cdk_find_nothing(stack):
    stack.check_lint()


def test_what_holds_state_keeps_its_logical_id(stack):
    """A new id makes CloudFormation replace the resource with an empty one."""
    kinds = ["KMS::Key", "DynamoDB::Table", "SNS::Topic", "SQS::Queue", "Logs::LogGroup"]
    kinds += ["SecretsManager::Secret", "S3::Bucket", "Cognito::UserPool"]
    assert {id for kind in kinds for id in stack.all(kind)} == {
        "DuebellKeyCDD02C65",
        "DuebellHashKeyD9220AE8",
        "DuebellStoreTableE33CDCC4",
        "DuebellAlarmsTopic83CCF787",
        "DuebellEmailDlq63D1A063",
        "DuebellEmailQueueD5B0C168",
        "DuebellSmsDlqFD5E0942",
        "DuebellSmsQueueDA315FAE",
        "DuebellPushDlq0133D59E",
        "DuebellPushQueue864DCF37",
        "DuebellEmailSenderLogs8146D43D",
        "DuebellSmsSenderLogs5D53E68B",
        "DuebellPushSenderLogs68B6CA77",
        "DuebellVoiceDlq2B1838A6",
        "DuebellVoiceQueue7B5136FB",
        "DuebellVoiceSenderLogs823FDEBD",
        "DuebellTicksSchedulerLogs1AF52099",
        "DuebellTicksRedriveLogs8B856437",
        "DuebellTicksUpkeepLogsB12EAE44",
        "DuebellOperationsReadLogs6116A81D",
        "DuebellOperationsDeskLogsE3512C7B",
        "DuebellOperationsDeskActLogs6FDA1EF3",
        "DuebellOperationsActLogs7766DC73",
        "DuebellApiAccessLogsFD308D02",
        "DuebellApiReadLogsE54C771B",
        "DuebellApiActLogs2060B123",
        "DuebellDropFunctionLogs6D5BE1AB",
        "DuebellDropBucket5B7744A7",
        "DuebellStaffFunctionLogs568AA027",
        "DuebellStaffAccessLogsA7414C7D",
        "DuebellStaffUsersPoolE1413489",
    }


def test_the_hash_key_is_never_generated_again(stack):
    """Any change to these settings replaces its value, which loses every opt-out."""
    settings = stack.one("SecretsManager::Secret")["GenerateSecretString"]
    assert settings == {"ExcludePunctuation": True, "PasswordLength": 64}


def test_the_ledger_can_be_restored(stack):
    table = stack.one("DynamoDB::Table")
    assert table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]


@pytest.mark.parametrize("channel", CHANNELS)
def test_a_sender_and_its_queues_agree(stack, channel):
    settings = CONFIG.channels[channel]
    sender, source = stack.function(f"send-{channel}"), stack.source(channel)
    queue = stack.follow(source["EventSourceArn"])
    dlq = stack.follow(queue["RedrivePolicy"]["deadLetterTargetArn"])

    assert queue["VisibilityTimeout"] >= 6 * sender["Timeout"]
    assert queue["RedrivePolicy"]["maxReceiveCount"] >= 5
    assert queue["MessageRetentionPeriod"] < dlq["MessageRetentionPeriod"] == 14 * 86400
    assert source["ScalingConfig"]["MaximumConcurrency"] == settings.senders
    assert sender["ReservedConcurrentExecutions"] >= settings.senders
    assert source["BatchSize"] == batch_size_for(settings.rate, settings.senders)
    assert source["MaximumBatchingWindowInSeconds"] == 0
    assert source["FunctionResponseTypes"] == ["ReportBatchItemFailures"]


def test_without_reserving_the_event_source_still_bounds_concurrency(tmp_path):
    config = replace(CONFIG, reserve_concurrency=False, channels={"sms": CONFIG.channels["sms"]})
    stack = Synthesized(config, tmp_path)
    assert "ReservedConcurrentExecutions" not in json.dumps(stack.template)
    assert stack.one("Lambda::EventSourceMapping")["ScalingConfig"] == {"MaximumConcurrency": 8}


@pytest.mark.parametrize("job", TICKS)
def test_a_tick_runs_on_time_and_is_retried_by_neither_layer(stack, job):
    schedules = stack.all("Scheduler::Schedule").values()
    [schedule] = [s for s in schedules if stack.follow(s["Target"]["Arn"]) == stack.function(job)]
    function = {"Ref": target(schedule["Target"]["Arn"])}
    never = {"MaximumRetryAttempts": 0, "MaximumEventAgeInSeconds": 60}

    assert schedule["ScheduleExpression"] == (
        "rate(5 minutes)" if job == "drop" else "rate(1 minute)"
    )
    assert schedule["Target"]["RetryPolicy"] == never
    assert stack.one("Lambda::EventInvokeConfig", FunctionName=function, **never)


def test_the_schedules_may_invoke_the_ticks_and_nothing_else(stack):
    schedules = stack.all("Scheduler::Schedule")
    [role] = {target(each["Target"]["RoleArn"]) for each in schedules.values()}
    [(id, policy)] = [
        p for p in stack.all("IAM::Policy").items() if p[1]["Roles"] == [{"Ref": role}]
    ]
    statements = policy["PolicyDocument"]["Statement"]
    assert {each["Action"] for each in statements} == {"lambda:InvokeFunction"}
    invoked = [stack.follow(arn) for each in statements for arn in listed(each["Resource"])]
    assert invoked == [stack.function(job) for job in TICKS]
    assert all(id in stack.resources[schedule]["DependsOn"] for schedule in schedules)
    [trust] = stack.resources[role]["Properties"]["AssumeRolePolicyDocument"]["Statement"]
    assert set(trust["Condition"]["StringEquals"]) == {"aws:SourceAccount", "aws:SourceArn"}


@pytest.mark.parametrize("job", JOBS)
def test_a_role_has_no_wildcard_and_no_managed_policy(stack, job):
    folders = r"/(in|progress|reports)/\*"  # of the drop bucket
    assert "*" not in re.sub(folders, "", json.dumps(stack.grants(job)))
    assert "ManagedPolicyArns" not in stack.follow(stack.function(job)["Role"])


def test_the_read_function_can_write_only_its_log(stack):
    assert {action for action, _ in stack.grants("read")} == {
        *("dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query"),
        *("sqs:GetQueueAttributes", "kms:Decrypt", "logs:CreateLogStream", "logs:PutLogEvents"),
        *("secretsmanager:GetSecretValue", "kms:DescribeKey", "kms:GenerateDataKey"),
    }


def test_only_those_that_erase_may_delete(stack):
    deleters = {job for job in JOBS for a, _ in stack.grants(job) if a == "dynamodb:DeleteItem"}
    assert deleters == {"act", "api-act", "upkeep"}


@pytest.mark.parametrize("channel", CHANNELS)
def test_a_sender_reaches_only_its_own_queues_and_secret(stack, channel):
    grants = stack.grants(f"send-{channel}")
    queue = stack.source(channel)["EventSourceArn"]
    dlq = stack.follow(queue)["RedrivePolicy"]["deadLetterTargetArn"]
    secret = CONFIG.channels[channel].secret

    assert {target(r) for a, r in grants if a.startswith("sqs:")} == {target(queue), target(dlq)}
    assert [r for a, r in grants if a == "sqs:SendMessage"] == [dlq]
    arn_ends = [r["Fn::Join"][1][-1] for a, r in grants if a.startswith("secretsmanager:")]
    assert arn_ends == ([f":secret:{secret}-??????"] if secret else [])


@pytest.mark.parametrize("job", JOBS)
def test_a_role_may_use_the_key_as_its_other_rights_need(stack, job):
    actions = {action for action, _ in stack.grants(job)}
    assert "kms:Decrypt" in actions
    encrypts_via = {
        statement["Condition"]["StringEquals"]["kms:ViaService"].partition(".")[0]
        for statement in stack.statements(job)
        if "kms:GenerateDataKey" in statement["Action"]
    }
    writes = {"logs:PutLogEvents", "sqs:SendMessage", "s3:PutObject"} & actions
    assert encrypts_via == {action.partition(":")[0] for action in writes}


def test_one_key_encrypts_everything_and_admits_logs_and_alarms(stack):
    keys = [stack.one("DynamoDB::Table")["SSESpecification"]["KMSMasterKeyId"]]
    keys += [queue["KmsMasterKeyId"] for queue in stack.all("SQS::Queue").values()]
    keys += [group["KmsKeyId"] for group in stack.all("Logs::LogGroup").values()]
    keys += [stack.one("SNS::Topic")["KmsMasterKeyId"]]
    keys += [stack.one("SecretsManager::Secret")["KmsKeyId"]]
    assert {target(key) for key in keys} == set(stack.all("KMS::Key"))

    policy = stack.one("KMS::Key")["KeyPolicy"]
    assert "kms:Encrypt*" in allowed_to("logs.eu-west-1.amazonaws.com", policy)
    assert allowed_to("cloudwatch.amazonaws.com", policy) == {"kms:Decrypt", "kms:GenerateDataKey*"}


def test_queues_and_the_topic_refuse_plain_http(stack):
    policies = stack.all("SQS::QueuePolicy") | stack.all("SNS::TopicPolicy")
    guarded = {
        target(statement["Resource"])
        for policy in policies.values()
        for statement in policy["PolicyDocument"]["Statement"]
        if statement["Effect"] == "Deny"
        and statement["Condition"] == {"Bool": {"aws:SecureTransport": "false"}}
    }
    assert guarded == set(stack.all("SQS::Queue") | stack.all("SNS::Topic"))


def test_every_alarm_reaches_the_topic_and_explains_itself(stack):
    [topic] = stack.all("SNS::Topic")
    for alarm in stack.alarms():
        assert alarm["AlarmActions"] == [{"Ref": topic}]
        assert alarm["AlarmDescription"]
    policy = stack.one("SNS::TopicPolicy")["PolicyDocument"]
    assert allowed_to("cloudwatch.amazonaws.com", policy) == {"sns:Publish"}


def test_every_channel_is_watched(stack):
    ours = set()
    for alarm in stack.alarms():
        by = {dimension["Name"]: dimension["Value"] for dimension in alarm["Dimensions"]}
        if alarm["Namespace"] == NAMESPACE:
            ours.add((alarm["MetricName"], by["service"], by.get("channel")))
    only_shown = {Metric.SENT, Metric.LATENESS, Metric.RATE, Metric.CEILING}
    troubles = set(Metric) - only_shown - {Metric.UNDELIVERED, Metric.CARRIER_CAPPED}  # no receipts
    of_no_channel = {Metric.TICKS, Metric.REJECTED_ROWS, Metric.REFUSED_FILES}
    troubles -= {
        *of_no_channel,
        Metric.EXPORT_AGE,
        Metric.FEED_SILENCE,
        Metric.OVERDUE_REPLIES,
    }  # no export or feed is expected
    not_of_a_sandbox = (Metric.ACCOUNT_PROBLEMS, Metric.TROUBLE, Metric.THROTTLED)
    assert ours == {
        *((m, CONFIG.stack_name, channel) for m in troubles for channel in CHANNELS),
        *((m, CONFIG.stack_name, None) for m in of_no_channel),
        (Metric.OVERDUE_REPLIES, CONFIG.stack_name, "sms"),
    } - {(m, CONFIG.stack_name, "push") for m in not_of_a_sandbox}


def test_only_the_heartbeat_takes_silence_for_trouble(stack):
    for alarm in stack.alarms():
        heartbeat = alarm["MetricName"] == Metric.TICKS
        assert (alarm["TreatMissingData"] == "breaching") == heartbeat
        assert (alarm["ComparisonOperator"] == "LessThanThreshold") == heartbeat
