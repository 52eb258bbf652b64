"""Draws a drain: sent, refused and the learned rate over time."""

import math
from collections.abc import Sequence
from statistics import mean

from rich.text import Text

from duebell.domain.batching import batched
from duebell_tools.simulator.burst import Second

_SENT, _RATE, _ALLOWED, _REFUSED, _INK = "#7fb8e6", "#1f5fa8", "#57606a", "#d1342f", "#24292f"


def _squeezed(timeline: Sequence[Second], most: int) -> tuple[list[tuple[float, ...]], int]:
    """At most `most` columns of per-second means, and the seconds in each."""
    span_s = max(1, math.ceil(len(timeline) / most))
    return [tuple(map(mean, zip(*part, strict=True))) for part in batched(timeline, span_s)], span_s


def _top(columns: Sequence[tuple[float, ...]]) -> float:
    return max(
        [1e-3, *(max(sent, rate, min(limit, 1.3 * rate)) for sent, _, rate, limit in columns)]
    )


def as_text(timeline: Sequence[Second], width: int, height: int = 10) -> Text:
    columns, span_s = _squeezed(timeline, max(10, width - 10))
    top, chart = _top(columns), Text(no_wrap=True)
    for row in reversed(range(height)):
        chart.append(f"{top * (row + 1) / height:7.4g} │" if row % 3 == 0 else "        │", "dim")
        for sent, _, rate, _ in columns:
            eighths = max(0, min(8, round((sent / top * height - row) * 8)))
            if math.ceil(rate / top * height - 1e-9) == row + 1:
                chart.append("•", "bold yellow" + (" on blue" if eighths >= 4 else ""))
            else:
                chart.append(" ▁▂▃▄▅▆▇█"[eighths], "blue")
        chart.append("\n")
    chart.append("   429s │", "dim")
    chart.append("".join("x" if refused else " " for _, refused, _, _ in columns), "bold red")
    end = f"{len(columns) * span_s} s"
    chart.append(f"\n         0{end:>{max(len(end) + 1, len(columns) - 1)}}\n         ", "dim")
    return chart + Text.assemble(
        ("█", "blue"), " sent a second  ", ("•", "yellow"), " learned rate"
    )


def as_svg(timeline: Sequence[Second]) -> str:
    left, right, high, low = 48, 740, 44, 232
    columns, span_s = _squeezed(timeline, 240)
    top, step = _top(columns) * 1.08, (right - left) / max(1, len(columns))

    def y(value: float) -> float:
        return round(low - min(value, top) / top * (low - high), 1)

    def steps(series: int) -> str:
        return " ".join(
            f"{left + (n + side) * step:.1f},{y(column[series])}"
            for n, column in enumerate(columns)
            for side in (0, 1)
        )

    def label(x: float, at_y: float, text: str, anchor: str = "start", ink: str = _INK) -> str:
        return f'<text x="{x:.1f}" y="{at_y}" text-anchor="{anchor}" fill="{ink}">{text}</text>'

    parts = ['<rect width="760" height="280" rx="6" fill="#fff"/>']
    for value in _ticks(top):
        parts.append(f'<path d="M{left} {y(value)}H{right}" stroke="#e6e8eb"/>')
        parts.append(label(left - 8, y(value) + 4, f"{value:g}", "end"))
    for second in _ticks(len(columns) * span_s):
        parts.append(label(left + second / span_s * step, low + 34, f"{second:g} s", "middle"))
    parts += [
        f'<polygon points="{left},{low} {steps(0)} {right},{low}" fill="{_SENT}" opacity=".6"/>',
        f'<polyline points="{steps(3)}" fill="none" stroke="{_ALLOWED}" stroke-dasharray="4 3"/>',
        f'<polyline points="{steps(2)}" fill="none" stroke="{_RATE}" stroke-width="2"/>',
        *(
            f'<circle cx="{left + (n + 0.5) * step:.1f}" cy="{low + 11}" r="3" fill="{_REFUSED}"/>'
            for n, column in enumerate(columns)
            if column[1]
        ),
        label(left, 24, "■ sent a second", ink="#4a90c9"),
        label(left + 125, 24, "— learned rate", ink=_RATE),
        label(left + 245, 24, "- - the provider's real limit", ink=_ALLOWED),
        label(left + 435, 24, "● refused (429)", ink=_REFUSED),
    ]
    frame = 'viewBox="0 0 760 280" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])


def _ticks(top: float) -> list[float]:
    """Round values from 0 to `top`."""
    power = 10 ** math.floor(math.log10(max(top, 1e-3) / 6))
    step = next(power * n for n in (1, 2, 5, 10) if top / (power * n) <= 6)
    return [step * n for n in range(int(top / step) + 1)]
