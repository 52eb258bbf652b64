"""Every log group: encrypted, and kept as long as `[retention]` says."""

from aws_cdk import RemovalPolicy
from aws_cdk import aws_logs as logs
from aws_cdk.aws_logs import RetentionDays
from constructs import Construct

from duebell.config.model import Config
from duebell_stacks.key import Key

# CloudWatch takes no other numbers of days. RetentionDays lists their names in the same order.
_DAYS = (1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731)
_DAYS_IN_YEARS = (1096, 1827, 2192, 2557, 2922, 3288, 3653)
PERIODS = dict(zip(_DAYS + _DAYS_IN_YEARS, RetentionDays, strict=False))


def log_group(scope: Construct, id: str, *, name: str, config: Config, key: Key) -> logs.LogGroup:
    # Rounded up, because the audit record must last at least as long as was asked.
    days = min(days for days in PERIODS if days >= config.retention.logs_days)
    return logs.LogGroup(
        scope,
        id,
        log_group_name=name,
        encryption_key=key.kms,
        retention=PERIODS[days],
        removal_policy=RemovalPolicy.DESTROY,  # a retained name would block deploying anew
    )
