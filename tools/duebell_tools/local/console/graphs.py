"""The emulator collects no metrics, so graphs are drawn from what would have become them."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from duebell.config.model import Config
from duebell_tools.local.console.emulated import Emulated

_FEWEST_MINUTES, _MAX_MINUTES = 3, 15
_STATISTICS: dict[str, Callable[[list[float]], float]] = {
    "Sum": sum,
    "Maximum": max,
    "Minimum": min,
}
_MAX_SAMPLES = 1000

Sample = tuple[float, float]  # when, and how much


@dataclass(frozen=True)
class Line:
    label: str
    colour: str
    points: list[tuple[int, float]]  # the minute within the window, and its value


@dataclass(frozen=True)
class Graph:
    lines: list[Line]
    top: float  # of the axis
    minutes: int


class Graphs:
    def __init__(self, config: Config, aws: Emulated) -> None:
        self._aws, self._began_at = aws, time.time()
        jobs = ["scheduler", *(f"send-{channel}" for channel in config.channels)]
        self._emitters = [config.function_name(job) for job in jobs]
        self._depths = defaultdict[str, deque[Sample]](lambda: deque(maxlen=_MAX_SAMPLES))

    def draw(self, widgets: Iterable[Mapping[str, Any]]) -> list[Graph]:
        minute = time.time() // 60
        minutes = int(min(max(minute - self._began_at // 60, _FEWEST_MINUTES), _MAX_MINUTES))
        since = (minute - minutes) * 60
        logged = [line for name in self._emitters for line in self._aws.metric_lines(name, since)]
        graphs = []
        for widget in widgets:
            lines = [
                self._line(metric, logged, since) for metric in widget["properties"]["metrics"]
            ]
            highest = max((value for line in lines for _, value in line.points), default=0)
            graphs.append(Graph(lines, _round_up(highest), minutes))
        return graphs

    def _line(self, metric: list[Any], logged: list[dict[str, Any]], since: float) -> Line:
        namespace, name, *pairs, options = metric
        dimensions = dict(zip(pairs[::2], pairs[1::2], strict=True))
        if namespace == "AWS/SQS":
            samples = self._sample_depth(dimensions["QueueName"])
        else:
            samples = [
                (line["_aws"]["Timestamp"] / 1000, value)
                for line in logged
                if dimensions.items() <= line.items()
                for value in line.get(name, ())
            ]
        by_minute = defaultdict[int, list[float]](list)
        for at, value in samples:
            by_minute[int((at - since) // 60)].append(value)
        statistic = _STATISTICS[options["stat"]]
        points = [(m, statistic(by_minute[m])) for m in sorted(by_minute) if m >= 0]
        return Line(options["label"], options["color"], points)

    def _sample_depth(self, queue: str) -> list[Sample]:
        """No log holds SQS's own figure, so it is known only while the page is open."""
        self._depths[queue].append((time.time(), self._aws.depth(queue)))
        return list(self._depths[queue])


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(max(value, 1)))
    return next(step * unit for step in (2, 4, 6, 8, 10) if step * unit >= value)
