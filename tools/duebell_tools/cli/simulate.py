"""The `simulate` command."""

import math
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from duebell_tools.cli.bill import show_bill
from duebell_tools.cli.command import Cli, command
from duebell_tools.cli.terminal import err, out, print_table
from duebell_tools.deployment import CommandError
from duebell_tools.simulator import chart
from duebell_tools.simulator.burst import Drain, drain
from duebell_tools.simulator.quota import Quota, Shape

MAX_JOBS = 1_000_000


def _option(text: str, least: float, most: float) -> typer.models.OptionInfo:
    def refuse_nan(value: float | None) -> float | None:
        if value is not None and math.isnan(value):  # which passes any range
            raise typer.BadParameter("must be a number")
        return value

    option: typer.models.OptionInfo = typer.Option(
        help=text, min=least, max=most, callback=refuse_nan
    )
    return option


@command
def simulate(
    cli: Cli,
    jobs: Annotated[int, _option("Reminders that fall due at once.", 1, MAX_JOBS)] = 2000,
    channel: Annotated[str | None, typer.Option(help="Default: the config's first.")] = None,
    quota: Annotated[
        float | None, _option("What the provider allows a second. Default: `rate`.", 0.01, 1e6)
    ] = None,
    shape: Annotated[Shape, typer.Option(help="How it counts.")] = Shape.BUCKET,
    window: Annotated[float, _option("Seconds in its window or bucket.", 0.01, 3600)] = 1,
    retry_after: Annotated[bool, typer.Option(help="Whether its 429s say how long.")] = True,
    penalty: Annotated[float, _option("Seconds of lockout for going over.", 0, 3600)] = 0,
    latency: Annotated[float, _option("Seconds that it takes to answer.", 0, 8)] = 0.1,
    change: Annotated[
        list[str] | None, typer.Option(metavar="SECOND:RATE", help="Its quota changes. Repeatable.")
    ] = None,
    outage: Annotated[
        list[str] | None, typer.Option(metavar="FROM:UNTIL", help="Only 429s. Repeatable.")
    ] = None,
    expires_in: Annotated[float, _option("Seconds from due to deadline.", 1, 604_800)] = 21_600,
    seed: int = 0,
    svg: Annotated[Path | None, typer.Option(help="Also draw the chart into this file.")] = None,
    visits: Annotated[
        int | None, _option("Instead, a month's bills for so many visits a day.", 0, MAX_JOBS)
    ] = None,
) -> None:
    """See how a burst would drain under a quota, or what a month would cost. Needs no AWS."""
    if visits is not None:
        if channel or quota or penalty or change or outage or svg or seed:
            raise typer.BadParameter("takes none of a burst's options", param_hint="--visits")
        show_bill(cli, visits)
        return
    config = cli.config
    name = next((name for name in config.channels if channel in (None, name)), None)
    if name is None:
        raise CommandError(f"{cli.config_path} has no [channels.{channel}]")
    limit = Quota(
        rate=quota or config.channels[name].rate,
        shape=shape,
        window_s=window,
        retry_after=retry_after,
        penalty_s=penalty,
        latency_s=latency,
        changes=_pairs("--change", change),
        outages=_pairs("--outage", outage),
    )
    with err.status(f"Simulating {jobs:,} reminders by {name}"):
        result = drain(config, name, limit, jobs, life_s=expires_in, seed=seed)
    if cli.json:
        cli.show(_summary(result))
    else:
        _describe(result)
    if svg:
        try:
            svg.write_text(chart.as_svg(result.timeline), encoding="utf-8")
        except OSError as error:
            raise CommandError(f"{svg}: {error.strerror}") from None


def _pairs(option: str, texts: list[str] | None) -> tuple[tuple[float, float], ...]:
    try:
        pairs = sorted((float(a), float(b)) for a, b in (text.split(":") for text in texts or []))
    except ValueError:
        pairs = [(0, 0)]
    if not all(0 <= first < 1e6 and 0.01 <= second < 1e6 for first, second in pairs):
        raise typer.BadParameter("must be two positive numbers, such as 15:30", param_hint=option)
    return tuple(pairs)


def _summary(result: Drain) -> dict[str, object]:
    figures = {name: v for name, v in asdict(result).items() if isinstance(v, int | float)}
    cost = round(sum(result.usage.dollars().values()), 6)
    return {name: round(value, 3) for name, value in figures.items()} | {"aws_cost_usd": cost}


def _describe(result: Drain) -> None:
    def duration(seconds: float) -> str:
        return f"{seconds:.1f} s" if seconds < 120 else str(timedelta(seconds=round(seconds)))

    out.print(chart.as_text(result.timeline, out.width), "")
    pace = f", {result.of_limit:.0%} of the fastest possible pace" if result.of_limit else ""
    cost = sum(result.usage.dollars().values())
    rows = [
        ["drained in", duration(result.seconds) + pace],
        [
            "late by",
            f"{duration(result.late_median_s)} (median), {duration(result.late_95_s)} (95%)",
        ],
        ["refused", f"{result.refused:,} calls"],
        ["not sent", f"{result.expired:,} expired, {result.dead:,} dead-lettered"],
        ["AWS cost", f"${cost:.3f}, or ${cost / result.jobs * 1e6:.2f} a million, at list price"],
    ]
    print_table(["sent", f"{result.sent:,} of {result.jobs:,}"], rows)
