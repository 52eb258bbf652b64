"""What wakes an operator. Each alarm says what happened and what to do first.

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
from duebell_stacks.channel import Channel
from duebell_stacks.function import Function
from duebell_stacks.key import Key, log_group_name

PERIOD_MIN = 5  # ticks can be two minutes apart, so a shorter period would have gaps
BACKLOG_AGE_MIN = 15
DEAD_AGE_MIN = 60
FAILED_PER_PERIOD = 5  # a bad address now and then is no incident
THROTTLED_PER_MIN = 5  # low, because a 429 closes the gate and few calls follow it
UNDELIVERED_SHARE = 0.25  # over an hour, so that a few dead numbers are outweighed


class Alarms(Construct):
    def __init__(self, scope: Construct, id: str, *, config: Config, key: Key) -> None:
        super().__init__(scope, id)
        self._config = config
        self._period = Duration.minutes(PERIOD_MIN)
        self.topic = sns.Topic(self, "Topic", master_key=key.kms, enforce_ssl=True)
        # The TLS rule replaces the topic's default policy, which is what lets alarms publish.
        self.topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[self.topic.topic_arn],
                conditions={"StringEquals": {"aws:SourceAccount": Stack.of(self).account}},
            )
        )

    def watch_channel(self, channel: Channel) -> None:
        name = channel.name
        self._alarm(
            f"{name}-dlq-depth",
            f"Some {name} reminders used up their attempts. Once the provider is well, "
            f"run `duebell redrive {name}`.",
            channel.dlq.metric_approximate_number_of_messages_visible(period=self._period),
        )
        self._gauge_alarm(
            f"{name}-dlq-age",
            f"A dead {name} reminder has waited {DEAD_AGE_MIN} minutes, and will expire unsent. "
            f"Run `duebell redrive {name} --dry-run` to see what can still go.",
            # SQS's own figure skips messages that were received three times or more.
            self._ours(Metric.DEAD_AGE, name, "Maximum"),
            threshold=DEAD_AGE_MIN * 60,
        )
        self._gauge_alarm(
            f"{name}-backlog-age",
            f"The {name} backlog is {BACKLOG_AGE_MIN} minutes late or more. Run `duebell status` "
            "to see whether the channel is paused, refused or too slow for its load.",
            self._ours(Metric.BACKLOG_AGE, name, "Maximum"),
            threshold=BACKLOG_AGE_MIN * 60,
        )
        self._gauge_alarm(
            f"{name}-unknown",
            f"Some {name} reminders may or may not have been sent. Run `duebell ledger --state "
            "unknown`, look each up at the provider, and settle it with `duebell resolve`.",
            self._ours(Metric.UNKNOWN, name, "Maximum"),
        )
        self._alarm(
            f"{name}-throttled",
            f"The {name} provider keeps answering 429, {THROTTLED_PER_MIN} times a minute or more. "
            "Compare its quota with `rate` in duebell.toml.",
            self._ours(Metric.THROTTLED, name, "Sum"),
            threshold=THROTTLED_PER_MIN * PERIOD_MIN,
            periods=2,
        )
        self._alarm(
            f"{name}-account",
            f"The {name} provider refuses the account itself, so the channel has stopped. "
            "Check the channel's secret, then the account's standing at the provider.",
            self._ours(Metric.ACCOUNT_PROBLEMS, name, "Sum"),
        )
        self._alarm(
            f"{name}-failed",
            f"The {name} provider is rejecting reminders, and those are not tried again. Run "
            f"`duebell ledger --state failed`; if it rejects all, `duebell pause {name}`.",
            self._ours(Metric.FAILED, name, "Sum"),
            threshold=FAILED_PER_PERIOD,
        )
        self._alarm(
            f"{name}-expired",
            f"Some {name} reminders reached their deadline unsent, so those patients were not "
            "told. `duebell ledger --state expired` lists them.",
            self._ours(Metric.EXPIRED, name, "Sum"),
        )
        self._alarm(
            f"{name}-faults",
            f"The {name} sender could not handle a message, and carried on with the rest. "
            f"Read its log, {log_group_name(self._config, channel.sender.job)}.",
            self._ours(Metric.ERRORS, name, "Sum"),
        )
        self._alarm(
            f"{name}-scheduler-silent",
            f"The scheduler has not served {name} for {2 * PERIOD_MIN} minutes, so due reminders "
            "are not going out. Check that its schedule is enabled, then read its log.",
            self._ours(Metric.TICKS, name, "Sum"),
            comparison=ComparisonOperator.LESS_THAN_THRESHOLD,
            periods=2,
            missing=TreatMissingData.BREACHING,
        )

    def watch_receipts(self, channel: Channel) -> None:
        name = channel.name
        self._alarm(
            f"{name}-undelivered",
            f"{UNDELIVERED_SHARE:.0%} or more of the last hour's {name} receipts say undelivered. "
            "Run `duebell ledger --state undelivered`: one code throughout points at the sender's "
            "registration or reputation, and not at the addresses.",
            self._ours(Metric.UNDELIVERED, name, "Average").with_(period=Duration.hours(1)),
            threshold=UNDELIVERED_SHARE,
        )

    def watch_imports(self) -> None:
        self._alarm(
            "import-rejected",
            "An unattended import rejected rows, so those patients may get no reminder. Read the "
            "latest files under reports/ in the drop bucket, or the FHIR sender's log.",
            self._ours(Metric.REJECTED_ROWS, None, "Sum"),
        )
        self._alarm(
            "import-refused",
            "A file in the drop bucket could not be imported, or its snapshot was refused. "
            "The latest files under reports/ there say why.",
            self._ours(Metric.REFUSED_FILES, None, "Sum"),
        )
        if every := self._config.import_.expect_every:
            days, seconds = parse_duration(every)
            self._alarm(
                "import-silent",
                f"No good export has reached the drop bucket for {every}, so reminders follow an "
                "old schedule. Check the job that uploads it, then reports/ in the bucket.",
                # An age, because an alarm can look back for missing data only so far.
                self._ours(Metric.EXPORT_AGE, None, "Minimum"),
                threshold=days * DAY_S + seconds,
                periods=2,
                missing=TreatMissingData.BREACHING,  # nothing is watching the bucket
            )

    def watch_errors(self, function: Function) -> None:
        self._alarm(
            f"{function.job}-errors",
            f"The {function.job} function crashed or timed out. "
            f"Read its log, {log_group_name(self._config, function.job)}.",
            function.metric_errors(period=self._period),
        )

    def watch_recursion(self, function: Function) -> None:
        self._alarm(
            f"{function.job}-recursion",
            f"Lambda took a chain of invocations for a loop, and stopped {function.job}. "
            "Look for anything that feeds a queue or a function from its own output.",
            function.metric("RecursiveInvocationsDropped", statistic="Sum", period=self._period),
        )

    def _gauge_alarm(
        self, name: str, description: str, metric: cloudwatch.Metric, *, threshold: int = 1
    ) -> None:
        """Each tick reports a gauge, zero too. A silent scheduler must not give the all-clear."""
        self._alarm(name, description, metric, threshold=threshold, missing=TreatMissingData.IGNORE)

    def _alarm(
        self,
        name: str,
        description: str,
        metric: cloudwatch.Metric,
        *,
        threshold: float = 1,
        comparison: ComparisonOperator = ComparisonOperator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
        periods: int = 1,
        missing: TreatMissingData = TreatMissingData.NOT_BREACHING,
    ) -> None:
        alarm = cloudwatch.Alarm(
            self,
            name,
            alarm_name=f"{self._config.stack_name}-{name}",
            alarm_description=description,
            metric=metric,
            comparison_operator=comparison,
            threshold=threshold,
            evaluation_periods=periods,
            treat_missing_data=missing,
        )
        alarm.add_alarm_action(actions.SnsAction(self.topic))

    def _ours(self, metric: Metric, channel: str | None, statistic: str) -> cloudwatch.Metric:
        of_channel = {"channel": channel} if channel else {}
        return cloudwatch.Metric(
            namespace=NAMESPACE,
            metric_name=metric.value,
            dimensions_map={"service": self._config.stack_name, **of_channel},
            statistic=statistic,
            period=self._period,
        )
