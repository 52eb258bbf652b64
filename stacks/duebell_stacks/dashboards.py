"""The console: the dashboard for the person on call."""

from collections.abc import Sequence

from aws_cdk import Duration
from aws_cdk import aws_cloudwatch as cloudwatch
from constructs import Construct

from duebell.config.model import Config
from duebell.domain.channels import TRAITS
from duebell.domain.metrics import NAMESPACE, Metric
from duebell_stacks.channel import Channel
from duebell_stacks.function import Function
from duebell_stacks.operations import Operations

_COLUMNS = 24
_MOST_ACROSS = 3
_PERIOD = Duration.minutes(1)


class Dashboards(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        config: Config,
        channels: Sequence[Channel],
        operations: Operations,
        alarms: Construct,
    ) -> None:
        super().__init__(scope, id)
        self._config, self._channels = config, channels
        # Four channels go in two rows, since a quarter of the page is too narrow for the buttons.
        across = len(channels) if len(channels) <= _MOST_ACROSS else 2
        read, width = operations.read, _COLUMNS // across
        # A refresh would add to this list while somebody checks it against the provider's log.
        title = "May or may not have been sent"
        unknowns = _custom(read, title, _COLUMNS, 7, refreshes=False, widget="unknowns")
        self.on_call = cloudwatch.Dashboard(
            self,
            "OnCall",
            dashboard_name=config.stack_name,
            default_interval=Duration.hours(3),
            widgets=[
                [
                    _custom(read, TRAITS[c.name].title, width, 11, widget="channel", channel=c.name)
                    for c in channels
                ],
                [unknowns],
                self._flow_graphs(),
                self._delay_graphs(),
                [_ringing(alarms)],
            ],
        )

    def _flow_graphs(self) -> list[cloudwatch.IWidget]:
        ceilings = [
            line.with_(label=f"{c.name} ceiling", color=TRAITS[c.name].colours[1])
            for c, line in zip(self._channels, self._lines(Metric.CEILING, "Maximum"), strict=True)
        ]
        rates = self._lines(Metric.RATE, "Minimum")
        return [
            _graph("Sent", self._lines(Metric.SENT, "Sum")),
            _graph("Refused for now (429)", self._lines(Metric.THROTTLED, "Sum")),
            _graph("Refused for good", self._lines(Metric.FAILED, "Sum")),
            _graph("Learned rate against ceiling", [*ceilings, *rates]),
        ]

    def _delay_graphs(self) -> list[cloudwatch.IWidget]:
        depths = [
            c.dlq.metric_approximate_number_of_messages_visible(
                period=_PERIOD, label=c.name, color=TRAITS[c.name].colours[0]
            )
            for c in self._channels
        ]
        return [
            _graph("Worst lateness, seconds", self._lines(Metric.LATENESS, "Maximum")),
            _graph("Backlog age, seconds", self._lines(Metric.BACKLOG_AGE, "Maximum")),
            _graph("Dead letters", depths),
            _graph("Oldest dead letter, seconds", self._lines(Metric.DEAD_AGE, "Maximum")),
        ]

    def _lines(self, metric: Metric, statistic: str) -> list[cloudwatch.Metric]:
        return [
            cloudwatch.Metric(
                namespace=NAMESPACE,
                metric_name=metric.value,
                dimensions_map={"service": self._config.stack_name, "channel": channel.name},
                statistic=statistic,
                period=_PERIOD,
                label=channel.name,
                color=TRAITS[channel.name].colours[0],
            )
            for channel in self._channels
        ]


def _custom(
    function: Function,
    title: str,
    width: int,
    height: int,
    *,
    refreshes: bool = True,
    **params: str,
) -> cloudwatch.IWidget:
    return cloudwatch.CustomWidget(
        function_arn=function.function_arn,
        title=title,
        width=width,
        height=height,
        params=params,
        update_on_refresh=refreshes,
        update_on_resize=False,
        update_on_time_range_change=False,
    )


def _graph(title: str, lines: Sequence[cloudwatch.Metric]) -> cloudwatch.IWidget:
    axis = cloudwatch.YAxisProps(min=0, show_units=False)
    return cloudwatch.GraphWidget(title=title, left=lines, left_y_axis=axis, width=6, height=5)


def _ringing(scope: Construct) -> cloudwatch.IWidget:
    return cloudwatch.AlarmStatusWidget(
        title="Alarms that are ringing",
        alarms=[each for each in scope.node.find_all() if isinstance(each, cloudwatch.Alarm)],
        states=[cloudwatch.AlarmState.ALARM],
        width=_COLUMNS,
        height=3,
    )
