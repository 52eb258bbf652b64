"""The alarms. `alarm_texts` has what each says, and `domain.alarms` when a channel's ring.

Each watches a single metric. Metric math would cost no less, and the local cloud cannot deploy it.
"""

from collections.abc import Sequence

from aws_cdk import Duration, Stack
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from aws_cdk.aws_cloudwatch import ComparisonOperator, TreatMissingData
from constructs import Construct

from duebell.config.model import Config, seconds_in
from duebell.domain.alarms import CHANNEL_ALARMS, PERIOD_S
from duebell.domain.channels import TRAITS
from duebell.domain.metrics import NAMESPACE, Metric
from duebell_stacks import alarm_texts
from duebell_stacks.alarm_texts import AlarmText
from duebell_stacks.api import Api
from duebell_stacks.channel import Channel
from duebell_stacks.function import Function
from duebell_stacks.hooks import Hooks
from duebell_stacks.key import Key, log_group_name
from duebell_stacks.provider_events import ProviderEvents

UNDELIVERED_SHARE = 0.25  # over an hour, so that a few dead numbers are outweighed
PUBLISH_LATE_S = 15 * 60
_NOT_FOR_A_SANDBOX = ("account", "provider-down", "throttled")  # it refuses only in a drill


class Alarms(Construct):
    def __init__(
        self, scope: Construct, id: str, *, config: Config, key: Key, topic: sns.ITopic | None
    ) -> None:
        super().__init__(scope, id)
        self._config = config
        self._period = Duration.seconds(PERIOD_S)
        self.topic = topic or self._own_topic(key)

    def watch_channel(self, channel: Channel) -> None:
        name, sender, settings = channel.name, channel.sender, channel.settings
        depth = channel.dlq.metric_approximate_number_of_messages_visible(period=self._period)
        self._alarm(alarm_texts.DLQ_DEPTH, depth, name)
        for key, rule in CHANNEL_ALARMS.items():
            if settings.provider == "sandbox" and key in _NOT_FOR_A_SANDBOX:
                continue
            if key == "unread-replies" and not TRAITS[name].has_replies:
                continue
            text = alarm_texts.OF_A_CHANNEL[key]
            if key == "provider-down" and settings.backup:
                text = alarm_texts.ON_BACKUP
            is_gauge = rule.kind == "gauge"
            metric = self._ours(rule.metric, "Maximum" if is_gauge else "Sum", name)
            missing = TreatMissingData.IGNORE if is_gauge else TreatMissingData.NOT_BREACHING
            self._alarm(text, metric, name, [sender], rule.least, rule.periods, missing=missing)
        if any(each.vendor.reports_by for each in settings.providers):
            share = self._ours(Metric.UNDELIVERED, "Average", name).with_(period=Duration.hours(1))
            self._alarm(alarm_texts.UNDELIVERED, share, name, threshold=UNDELIVERED_SHARE)
        self.watch_crashes(alarm_texts.SENDER_CRASH, sender)
        # An event source that runs at its reservation can be throttled for a moment.
        self._watch_throttles(sender, periods=2)

    def watch_scheduler(self, scheduler: Function) -> None:
        # It runs each minute in the unreserved pool, so it speaks for all that share that.
        self._watch_throttles(scheduler, periods=1)
        self._alarm(
            alarm_texts.SCHEDULER_SILENT,
            self._ours(Metric.TICKS, "Sum"),
            functions=[scheduler],
            comparison=ComparisonOperator.LESS_THAN_THRESHOLD,
            periods=2,
            missing=TreatMissingData.BREACHING,
        )

    def watch_imports(self) -> None:
        self._alarm(alarm_texts.IMPORT_REJECTED, self._ours(Metric.REJECTED_ROWS, "Sum"))
        self._alarm(alarm_texts.IMPORT_REFUSED, self._ours(Metric.REFUSED_FILES, "Sum"))
        if every := self._config.import_.expect_every:
            self._alarm(
                alarm_texts.IMPORT_SILENT,
                # An age, because an alarm can look back for missing data only so far.
                self._ours(Metric.EXPORT_AGE, "Minimum"),
                threshold=seconds_in(every),
                periods=2,
                missing=TreatMissingData.BREACHING,  # nothing is watching the bucket
            )
        if silence_s := self._config.hl7.max_silence_s:
            silence = self._ours(Metric.FEED_SILENCE, "Minimum")
            missing = TreatMissingData.BREACHING
            self._alarm(alarm_texts.HL7_SILENT, silence, "", (), silence_s, 2, missing=missing)

    def watch_publisher(self, publisher: Function) -> None:
        """A change that keeps failing holds up those behind it, so this covers errors too."""
        age = publisher.metric("IteratorAge", statistic="Maximum", period=self._period)
        self._alarm(alarm_texts.PUBLISH_BEHIND, age, "", [publisher], 1000 * PUBLISH_LATE_S)

    def watch_crashes(self, text: AlarmText, *functions: Function) -> None:
        for function in functions:
            self._alarm(text, function.metric_errors(period=self._period), functions=[function])

    def watch_dropped_events(self, text: AlarmText, *functions: Function) -> None:
        """For asynchronous calls. Unlike `Errors`, it counts those that throttling ages out."""
        for function in functions:
            dropped = function.metric("AsyncEventsDropped", statistic="Sum", period=self._period)
            self._alarm(text, dropped, functions=[function])

    def watch_api(self, api: Api) -> None:
        errors = api.http.metric_server_error(period=self._period)
        self._alarm(alarm_texts.API_ERRORS, errors, functions=[api.act, api.read])

    def watch_hooks(self, hooks: Hooks) -> None:
        errors = hooks.http.metric_server_error(period=self._period)
        self._alarm(alarm_texts.HOOKS_ERRORS, errors, functions=hooks.functions)
        self._alarm(alarm_texts.HOOKS_THROTTLED, hooks.throttled.with_(period=self._period))

    def watch_events(self, events: ProviderEvents) -> None:
        failed = events.topic.metric_number_of_notifications_failed(period=self._period)
        self._alarm(alarm_texts.EVENTS_FAILED, failed)
        self.watch_dropped_events(alarm_texts.INTAKE_DROPPED, events.function)

    def _watch_throttles(self, function: Function, *, periods: int) -> None:
        throttles = function.metric_throttles(period=self._period)
        self._alarm(alarm_texts.NO_CONCURRENCY, throttles, functions=[function], periods=periods)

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
        text: AlarmText,
        metric: cloudwatch.Metric,
        channel: str = "",
        functions: Sequence[Function] = (),
        threshold: float = 1,
        periods: int = 1,
        *,
        comparison: ComparisonOperator = ComparisonOperator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
        missing: TreatMissingData = TreatMissingData.NOT_BREACHING,
    ) -> None:
        stack, jobs = self._config.stack_name, [function.job for function in functions]
        logs = [log_group_name(self._config, job) for job in jobs]
        words = {"channel": channel, "job": " or ".join(jobs), "log": " or ".join(logs)}
        name = text.name.format_map(words)
        description = (
            f"{text.happened}\n\nPatients: {text.patients}\n\n"
            f"First: open the CloudWatch dashboard {stack}, then {text.step}"
        )
        alarm = cloudwatch.Alarm(
            self,
            name,
            # The name is all that an email's subject shows, and all that a pager can route on.
            alarm_name=f"{stack}-{text.urgency}-{name}",
            alarm_description=description.format_map(words),
            metric=metric,
            comparison_operator=comparison,
            threshold=threshold,
            evaluation_periods=periods,
            treat_missing_data=missing,
        )
        alarm.add_alarm_action(actions.SnsAction(self.topic))
        if text.urgency == "urgent":  # whoever was woken hears when it is over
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
