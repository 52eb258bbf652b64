"""When each alarm rings and clears. `troubles` has what it says.

Each watches a single metric. Metric math would cost no less, and the local cloud cannot deploy it.
"""

from aws_cdk import Duration, Stack
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from aws_cdk.aws_cloudwatch import ComparisonOperator, TreatMissingData
from constructs import Construct

from duebell.config import Config
from duebell.domain.metrics import NAMESPACE, Metric
from duebell.domain.plans import parse_duration
from duebell.domain.record import DAY_S
from duebell_stacks import troubles
from duebell_stacks.channel import Channel
from duebell_stacks.function import Function
from duebell_stacks.key import Key, log_group_name
from duebell_stacks.troubles import Trouble

PERIOD_MIN = 5  # ticks can be two minutes apart, so a shorter period would have gaps
BACKLOG_AGE_S = 15 * 60
DEAD_AGE_S = 60 * 60
FAILED_PER_PERIOD = 5  # a bad address now and then is no incident
THROTTLED_PER_PERIOD = 5 * PERIOD_MIN  # low, because a 429 closes the gate and few calls follow it
UNDELIVERED_SHARE = 0.25  # over an hour, so that a few dead numbers are outweighed

_GIVE_RECEIPTS = ("twilio", "ses", "aws-sms")


class Alarms(Construct):
    def __init__(
        self, scope: Construct, id: str, *, config: Config, key: Key, topic: sns.ITopic | None
    ) -> None:
        super().__init__(scope, id)
        self._config = config
        self._period = Duration.minutes(PERIOD_MIN)
        self.topic = topic or self._own_topic(key)

    def watch_channel(self, channel: Channel) -> None:
        name, job, provider = channel.name, channel.sender.job, channel.settings.provider

        def count(trouble: Trouble, metric: Metric, least: int = 1, periods: int = 1) -> None:
            self._alarm(trouble, self._ours(metric, "Sum", name), name, job, least, periods)

        def gauge(trouble: Trouble, metric: Metric, least: int = 1) -> None:
            """Each tick reports it, zero too. A silent scheduler must not give the all-clear."""
            highest = self._ours(metric, "Maximum", name)
            self._alarm(trouble, highest, name, job, least, missing=TreatMissingData.IGNORE)

        depth = channel.dlq.metric_approximate_number_of_messages_visible(period=self._period)
        self._alarm(troubles.DLQ_DEPTH, depth, name)
        # SQS's own age skips messages that were received three times or more.
        gauge(troubles.DLQ_AGE, Metric.DEAD_AGE, DEAD_AGE_S)
        gauge(troubles.BACKLOG_AGE, Metric.BACKLOG_AGE, BACKLOG_AGE_S)
        gauge(troubles.UNKNOWN, Metric.UNKNOWN)
        count(troubles.THROTTLED, Metric.THROTTLED, THROTTLED_PER_PERIOD, periods=2)
        count(troubles.FAILED, Metric.FAILED, FAILED_PER_PERIOD)
        count(troubles.CAPPED, Metric.CAPPED)
        count(troubles.EXPIRED, Metric.EXPIRED)
        count(troubles.FAULTS, Metric.ERRORS)
        if provider != "sandbox":
            count(troubles.ACCOUNT, Metric.ACCOUNT_PROBLEMS)
        if provider in _GIVE_RECEIPTS:
            share = self._ours(Metric.UNDELIVERED, "Average", name).with_(period=Duration.hours(1))
            self._alarm(troubles.UNDELIVERED, share, name, threshold=UNDELIVERED_SHARE)

    def watch_heartbeat(self, scheduler: Function) -> None:
        self._alarm(
            troubles.SCHEDULER_SILENT,
            self._ours(Metric.TICKS, "Sum"),
            job=scheduler.job,
            comparison=ComparisonOperator.LESS_THAN_THRESHOLD,
            periods=2,
            missing=TreatMissingData.BREACHING,
        )

    def watch_imports(self) -> None:
        self._alarm(troubles.IMPORT_REJECTED, self._ours(Metric.REJECTED_ROWS, "Sum"))
        self._alarm(troubles.IMPORT_REFUSED, self._ours(Metric.REFUSED_FILES, "Sum"))
        if every := self._config.import_.expect_every:
            days, seconds = parse_duration(every)
            self._alarm(
                troubles.IMPORT_SILENT,
                # An age, because an alarm can look back for missing data only so far.
                self._ours(Metric.EXPORT_AGE, "Minimum"),
                threshold=days * DAY_S + seconds,
                periods=2,
                missing=TreatMissingData.BREACHING,  # nothing is watching the bucket
            )

    def watch_crashes(self, trouble: Trouble, *functions: Function) -> None:
        for function in functions:
            self._alarm(trouble, function.metric_errors(period=self._period), job=function.job)

    def _own_topic(self, key: Key) -> sns.ITopic:
        topic = sns.Topic(self, "Topic", master_key=key.kms, enforce_ssl=True)
        # The TLS rule replaces the topic's default policy, which is what lets alarms publish.
        topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[topic.topic_arn],
                conditions={"StringEquals": {"aws:SourceAccount": Stack.of(self).account}},
            )
        )
        return topic

    def _alarm(
        self,
        trouble: Trouble,
        metric: cloudwatch.Metric,
        channel: str = "",
        job: str = "",
        threshold: float = 1,
        periods: int = 1,
        *,
        comparison: ComparisonOperator = ComparisonOperator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
        missing: TreatMissingData = TreatMissingData.NOT_BREACHING,
    ) -> None:
        stack = self._config.stack_name
        words = {"channel": channel, "job": job, "log": log_group_name(self._config, job)}
        name = trouble.name.format_map(words)
        description = (
            f"{trouble.happened}\n\nPatients: {trouble.patients}\n\n"
            f"First: open the CloudWatch dashboard {stack}, then {trouble.step}"
        )
        alarm = cloudwatch.Alarm(
            self,
            name,
            # The name is all that an email's subject shows, and all that a pager can route on.
            alarm_name=f"{stack}-{trouble.urgency}-{name}",
            alarm_description=description.format_map(words),
            metric=metric,
            comparison_operator=comparison,
            threshold=threshold,
            evaluation_periods=periods,
            treat_missing_data=missing,
        )
        alarm.add_alarm_action(actions.SnsAction(self.topic))
        if trouble.urgency == "urgent":  # whoever was woken hears when it is over
            alarm.add_ok_action(actions.SnsAction(self.topic))

    def _ours(self, metric: Metric, statistic: str, channel: str = "") -> cloudwatch.Metric:
        of_channel = {"channel": channel} if channel else {}
        return cloudwatch.Metric(
            namespace=NAMESPACE,
            metric_name=metric.value,
            dimensions_map={"service": self._config.stack_name, **of_channel},
            statistic=statistic,
            period=self._period,
        )
