"""A preview as a person reads it: the columns, the reminders, and the totals."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from itertools import compress
from zoneinfo import ZoneInfo

from rich.progress import Progress
from rich.text import Text

from duebell.config.model import Config
from duebell.content.sms import why_long
from duebell.desk.wording import counted
from duebell.formats.export import Export
from duebell_tools.cli.long_table import Cell, print_long_table
from duebell_tools.cli.terminal import err, harmless, out, print_table
from duebell_tools.preview import PreviewLine
from duebell_tools.simulator.bill import USD_A_MESSAGE, standing_bill

_HEADERS = ("sent", "appointment", "recipient", "channel", "to", "text", "segments")
_BLOCKS = {
    "no-address": "no address",
    "no-private-address": "no private address",
    "missing-detail": "missing detail",
    "no-consent": "no consent",
    "location-not-live": "site not live",
    "not-on-allow-list": "not live",
}


def progress_bars() -> Progress:
    """They show only on a terminal, and are gone once the work is done."""
    return Progress(console=err, transient=True, disable=not err.is_terminal, refresh_per_second=4)


def print_preview(
    config: Config,
    export: Export,
    lines: list[PreviewLine],
    counts: Mapping[str, int],
    visits: Counter[str],
) -> None:
    _print_columns(export)
    _print_lines(lines)
    kinds = ", ".join(f"{count:,} {state}" for state, count in sorted(visits.items()))
    rows = f"{counted(len(export.rows), 'row')}, {counts['rejected']:,} rejected."
    if export.skipped and export.is_feed:
        rows += f" {counted(export.skipped, 'message')} of other kinds skipped."
    elif export.skipped:
        rows += f" {counted(export.skipped, 'empty slot')} skipped."
    out.print(f"\n{rows}" + f" Appointments: {kinds}." * bool(kinds))
    going = [line for line in lines if not line.blocked]
    channels = Counter(line.channel for line in going)
    by = ", ".join(f"{count:,} by {channel}" for channel, count in sorted(channels.items()))
    parts = sum(line.segments for line in going)
    out.print(
        f"{counted(len(going), 'reminder')} would go"
        + f": {by}" * bool(by)
        + f", in {counted(parts, 'SMS segment')}" * bool(parts)
        + "."
    )
    _print_cost(config, [line for line in going if not line.goes_with])
    for why, count in Counter(line.blocked for line in lines if line.blocked).most_common():
        out.print(f"{count:,} would not go: {_BLOCKS.get(why, why)}.")
    for sentence, count in Counter(map(_why_long, (x for x in going if x.segments > 1))).items():
        out.print(f"{counted(count, 'text')} {sentence}", soft_wrap=True)


def _print_cost(config: Config, messages: list[PreviewLine]) -> None:
    if not messages:
        return
    usd = sum(max(1, each.segments) * config.price_of(each.channel) for each in messages)
    standing = standing_bill(config)
    out.print(
        f"They would cost up to ${usd:,.2f} at the providers, and about"
        f" ${len(messages) * USD_A_MESSAGE:,.2f} at AWS.\nAWS also has a standing charge of"
        f" at least ${standing.total:,.2f} a month, or"
        f" ${standing.total_after_free_tier:,.2f} after its free allowances.",
        soft_wrap=True,
    )


def _print_columns(export: Export) -> None:
    if columns := export.columns():
        print_table(["column", "read as"], [each for each in columns if each[1]])
        left_out = ", ".join(header for header, name in columns if not name) or "no column"
        out.print(harmless("" if export.is_feed else f"Left out: {left_out}.\n"), soft_wrap=True)


def _print_lines(lines: list[PreviewLine]) -> None:
    """With those columns that some line has."""
    if not (rows := [_cells(line) for line in lines]):
        out.print("Nothing to show.")
        return
    shown = [any(row[n] for row in rows) for n in range(len(_HEADERS))]
    rows = [tuple(compress(row, shown)) for row in rows]
    print_long_table(list(compress(_HEADERS, shown)), rows)


def _cells(line: PreviewLine) -> tuple[Cell, ...]:
    text = line.content.text if line.content else f"({line.template})"
    return (
        _local_time(line.send_at, line.zone),
        line.appointment,
        line.recipient,
        line.channel,
        Text(_BLOCKS.get(line.blocked, line.blocked).upper(), "red") if line.blocked else line.to,
        "(in the same message as an earlier line)" if line.goes_with else text,
        str(line.segments or ""),
    )


@lru_cache(maxsize=256)  # the lines are in order of time
def _local_time(at: float, zone: ZoneInfo) -> str:
    return f"{datetime.fromtimestamp(at, zone):%a %Y-%m-%d %H:%M %Z}"


def _why_long(line: PreviewLine) -> str:
    text = line.content.text if line.content else ""
    takes = f'of the template "{line.template}": {line.segments} segments each, because'
    return f"{takes} {why_long(text)}."
