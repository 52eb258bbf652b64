"""Every way in which the local stack differs from the one that goes to AWS."""

from aws_cdk import Stack, Token
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_secretsmanager as secretsmanager
from aws_cdk import aws_ses as ses
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs

from duebell.config.model import Config
from duebell.config_file.loading import digest
from duebell_stacks.aws_senders import SmsSending, from_addresses
from duebell_stacks.channel import Channel
from duebell_stacks.stack import DuebellStack
from duebell_stacks.staff import Staff
from duebell_tools.local.cdk import Urls
from duebell_tools.local.twilio_wire import SECRET


def apply_emulator_overrides(
    stack: DuebellStack, urls: Urls, *, written: Config, stand_in_secrets: list[str]
) -> None:
    """`written` is the config as the file has it."""
    for construct in stack.node.find_all():
        if isinstance(construct, sqs.Queue | s3.Bucket):
            # The emulator speaks plain HTTP, yet enforces a TLS-only policy.
            construct.node.try_remove_child("Policy")
        elif isinstance(construct, sns.CfnTopicPolicy):
            _allow_plain_http(stack, construct)
        elif isinstance(construct, SmsSending):
            construct.node.try_remove_child("Set")  # the emulator has no AWS SMS
        elif isinstance(construct, lambda_.CfnFunction):
            construct.vpc_config = None  # those subnets are not the emulator's
        elif isinstance(construct, cloudwatch.CfnAlarm) and construct.metrics:
            _drop_metric_math(stack, construct)
        elif isinstance(construct, iam.Policy):
            _allow_batches(stack, construct.document)
    if stack.duebell.hooks:
        stack.duebell.hooks.announce(f"{urls.forwarder}/hooks")
    _sign_in_locally(stack.duebell.staff, urls)
    stack.config_digest.value = digest(written)  # `doctor` compares it with the file's.
    for channel in stack.duebell.channels:
        if channel.providers_on("ses"):
            _let_send_email(channel)
    for name in stand_in_secrets:  # Its id holds its name, so that a later deploy keeps it.
        secretsmanager.CfnSecret(stack, f"StandIn {name}", name=name, secret_string=SECRET)


def _sign_in_locally(staff: Staff, urls: Urls) -> None:
    staff.announce(urls.staff)
    if users := staff.users:
        users.node.try_remove_child("Branding")  # The emulator has no such resource.
        # The emulator's tokens name a real AWS host as their issuer, which must never be called.
        discovery = f"{urls.emulator}/{users.pool.user_pool_id}/.well-known/openid-configuration"
        staff.function.add_environment("DUEBELL_STAFF_DISCOVERY_URL", discovery)


def _allow_plain_http(stack: Stack, policy: sns.CfnTopicPolicy) -> None:
    """As for a queue, but a topic's policy also says who may publish."""
    document = stack.resolve(policy.policy_document)
    allowed = [statement for statement in document["Statement"] if statement["Effect"] == "Allow"]
    policy.policy_document = document | {"Statement": allowed}


def _drop_metric_math(stack: Stack, alarm: cloudwatch.CfnAlarm) -> None:
    """The emulator cannot deploy an expression, so the alarm watches the metric that it fills."""
    [stat] = (each["metricStat"] for each in stack.resolve(alarm.metrics) if "metricStat" in each)
    metric, alarm.metrics = stat["metric"], None
    alarm.namespace, alarm.metric_name = metric["namespace"], metric["metricName"]
    alarm.statistic, alarm.period = stat["stat"], stat["period"]
    dimensions = metric.get("dimensions", ())
    alarm.add_property_override(
        "Dimensions", [{"Name": d["name"], "Value": d["value"]} for d in dimensions]
    )


def _let_send_email(channel: Channel) -> None:
    for n, address in enumerate(from_addresses(channel)):
        ses.CfnEmailIdentity(channel, f"Identity{n}", email_identity=address)  # verified
    # The emulator checks a send against no resource at all, so no narrower grant matches.
    iam.Grant.add_to_principal(
        grantee=channel.sender, actions=["ses:SendEmail"], resource_arns=["*"]
    )


def _allow_batches(stack: Stack, document: iam.PolicyDocument) -> None:
    """On AWS the right to send or update covers batches. The emulator has actions of its own."""
    for statement in stack.resolve(document)["Statement"]:
        if "dynamodb:PartiQLUpdate" in _listed(statement["Action"]):  # It checks no resource.
            document.add_statements(
                iam.PolicyStatement(actions=["dynamodb:BatchExecuteStatement"], resources=["*"])
            )
        if "sqs:SendMessage" in _listed(statement["Action"]):
            arns = [Token.as_string(queue) for queue in _listed(statement["Resource"])]
            document.add_statements(
                iam.PolicyStatement(actions=["sqs:SendMessageBatch"], resources=arns)
            )


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
