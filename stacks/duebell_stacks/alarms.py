"""The alarms. `alarm_texts` has what each says, and `domain.alarms` when a channel's ring."""

from collections.abc import Sequence

from aws_cdk import Duration, Stack
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from aws_cdk.aws_cloudwatch import ComparisonOperator, TreatMissingData
from constructs import Construct

from duebell.config.model import Config, seconds_in
from duebell.domain.alarms import (
    CHANNEL_ALARMS,
    PERIOD_S,
    PUBLISHER_SILENT,
    SCHEDULER_SILENT,
    AlarmRule,
)
from duebell.domain.channels import TRAITS
from duebell.domain.metrics import NAMESPACE, Metric
from duebell_stacks import alarm_texts
from duebell_stacks.alarm_texts import AlarmText
from duebell_stacks.api import Api
from duebell_stacks.channel import Channel
from duebell_stacks.function import Function
from duebell_stacks.hooks import Hooks
from duebell_stacks.key import Key, log_group_name
from duebell_stacks.poster import Poster
from duebell_stacks.provider_events import ProviderEvents
from duebell_stacks.staff import Staff

UNDELIVERED_SHARE = 0.25  # over an hour, so that a few dead numbers are outweighed
PUBLISH_LATE_S = 15 * 60
POST_LATE_S = 3600
_NOT_FOR_A_SANDBOX = ("account", "provider-down", "throttled")  # it refuses only in a drill
_AT_LEAST = ComparisonOperator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD
_BY_KIND = {
    "count": (_AT_LEAST, TreatMissingData.NOT_BREACHING),
    "gauge": (_AT_LEAST, TreatMissingData.IGNORE),
    "heartbeat": (ComparisonOperator.LESS_THAN_THRESHOLD, TreatMissingData.BREACHING),
}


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
        # SQS sends its own zeros, but late, and a gap must not pass for an empty queue.
        self._alarm(alarm_texts.DLQ_DEPTH, depth, name, fills_gaps=False)
        for key, rule in CHANNEL_ALARMS.items():
            if settings.provider == "sandbox" and key in _NOT_FOR_A_SANDBOX:
                continue
            if key == "unread-replies" and not TRAITS[name].has_replies:
                continue
            if key == "carrier-cap" and not settings.reports_carrier_caps:
                continue
            text = alarm_texts.OF_A_CHANNEL[key]
            if key == "provider-down" and settings.backup:
                text = alarm_texts.ON_BACKUP
            metric = self._ours(rule.metric, "Maximum" if rule.kind == "gauge" else "Sum", name)
            self._by_rule(text, rule, metric, name, sender)
        if any(each.vendor.reports_by for each in settings.providers):
            share = self._ours(Metric.UNDELIVERED, "Average", name).with_(period=Duration.hours(1))
            self._alarm(alarm_texts.UNDELIVERED, share, name, threshold=UNDELIVERED_SHARE)
        self.watch_crashes(alarm_texts.SENDER_CRASH, sender)
        # An event source that runs at its reservation can be throttled for a moment.
        self._watch_throttles(sender, periods=2)

    def watch_scheduler(self, scheduler: Function) -> None:
        # It runs each minute in the unreserved pool, so it speaks for all that share that.
        self._watch_throttles(scheduler, periods=1)
        ticks = self._ours(SCHEDULER_SILENT.metric, "Sum")
        self._by_rule(alarm_texts.SCHEDULER_SILENT, SCHEDULER_SILENT, ticks, "", scheduler)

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
                fills_gaps=False,
            )
        if silence_s := self._config.hl7.max_silence_s:
            silence = self._ours(Metric.FEED_SILENCE, "Minimum")
            self._alarm(
                alarm_texts.HL7_SILENT,
                silence,
                threshold=silence_s,
                periods=2,
                missing=TreatMissingData.BREACHING,
                fills_gaps=False,
            )

    def watch_publisher(self, publisher: Function) -> None:
        """A change that keeps failing holds up those behind it, so this covers errors too."""
        age = publisher.metric("IteratorAge", statistic="Maximum", period=self._period)
        self._alarm(alarm_texts.PUBLISH_BEHIND, age, "", [publisher], 1000 * PUBLISH_LATE_S)
        # Without a batch there is no age, so that alarm cannot see a mapping that is disabled.
        runs = publisher.metric(PUBLISHER_SILENT.metric, statistic="Sum", period=self._period)
        self._by_rule(alarm_texts.PUBLISH_SILENT, PUBLISHER_SILENT, runs, "", publisher)

    def watch_poster(self, poster: Poster) -> None:
        queue, period, post = poster.queue, self._period, [poster.function]
        depth = poster.dlq.metric_approximate_number_of_messages_visible(period=period)
        self._alarm(alarm_texts.POST_DLQ_DEPTH, depth, "", post, fills_gaps=False)
        # An event is hidden while it waits for a retry, be that after a refusal or a crash.
        hidden = queue.metric_approximate_number_of_messages_not_visible(
            period=period, statistic="Minimum"
        )
        periods = POST_LATE_S // PERIOD_S
        self._alarm(alarm_texts.POST_FAILING, hidden, "", post, periods=periods)
        # SQS's age skips messages that were received three times, so this sees the untried ones.
        age = queue.metric_approximate_age_of_oldest_message(period=period)
        self._alarm(alarm_texts.POST_BEHIND, age, "", post, POST_LATE_S)
        self.watch_crashes(alarm_texts.POSTER_CRASH, poster.function)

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

    def watch_staff(self, staff: Staff) -> None:
        errors = staff.http.metric_server_error(period=self._period)
        self._alarm(alarm_texts.STAFF_ERRORS, errors, functions=[staff.function])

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

    def _by_rule(
        self,
        text: AlarmText,
        rule: AlarmRule,
        metric: cloudwatch.Metric,
        channel: str,
        function: Function,
    ) -> None:
        comparison, missing = _BY_KIND[rule.kind]
        self._alarm(
            text,
            metric,
            channel,
            [function],
            rule.least,
            rule.periods,
            comparison=comparison,
            missing=missing,
            fills_gaps=rule.fills_gaps,
        )

    def _alarm(
        self,
        text: AlarmText,
        metric: cloudwatch.Metric,
        channel: str = "",
        functions: Sequence[Function] = (),
        threshold: float = 1,
        periods: int = 1,
        *,
        comparison: ComparisonOperator = _AT_LEAST,
        missing: TreatMissingData = TreatMissingData.NOT_BREACHING,
        fills_gaps: bool = True,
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
            metric=_with_zeros(metric) if fills_gaps else metric,
            comparison_operator=comparison,
            threshold=threshold,
            evaluation_periods=periods,
            treat_missing_data=missing,
        )
        alarm.add_alarm_action(actions.SnsAction(self.topic))
        if text.urgency == "urgent":  # whoever was woken hears when it is over
            alarm.add_ok_action(actions.SnsAction(self.topic))

    def _ours(self, metric: str, statistic: str, channel: str = "") -> cloudwatch.Metric:
        of_channel = {"channel": channel} if channel else {}
        return cloudwatch.Metric(
            namespace=NAMESPACE,
            metric_name=str(metric),
            dimensions_map={"service": self._config.stack_name, **of_channel},
            statistic=statistic,
            period=self._period,
        )


def _with_zeros(metric: cloudwatch.Metric) -> cloudwatch.MathExpression:
    """An expression is billed by its metrics, so this costs what the metric alone would."""
    return cloudwatch.MathExpression(
        expression="FILL(m, 0)",
        using_metrics={"m": metric},
        label=metric.metric_name,
        period=metric.period,
    )
