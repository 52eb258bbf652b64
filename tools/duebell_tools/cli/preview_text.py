"""A preview as a person reads it: the columns, the reminders, and the totals."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime

from rich.text import Text

from duebell.console.html import counted
from duebell.content.sms import beyond_gsm
from duebell.formats.export import Export, appointment_of, text_in
from duebell.formats.rows import Row
from duebell_tools.cli.command import Cli
from duebell_tools.cli.terminal import harmless, out, print_table
from duebell_tools.preview import PreviewLine

_BLOCKS = {
    "no-address": "no address",
    "no-consent": "no consent",
    "location-not-live": "site not live",
    "not-on-allow-list": "not live",
}


def print_preview(
    cli: Cli,
    export: Export,
    lines: list[PreviewLine],
    counts: Mapping[str, int],
    visits: Counter[str],
) -> None:
    if first := next(filter(appointment_of, export.rows), None) or next(iter(export.rows), None):
        _print_columns(first, first.columns)
    cli.show_rows(lines, _cells)
    kinds = ", ".join(f"{count:,} {state}" for state, count in sorted(visits.items()))
    rows = f"{counted(len(export.rows), 'row')}, {counts['rejected']:,} rejected."
    rows += f" {counted(export.skipped, 'message')} of other kinds skipped." * bool(export.skipped)
    out.print(f"\n{rows}" + f" Appointments: {kinds}." * bool(kinds))
    going = [line for line in lines if not line.blocked]
    channels = Counter(line.reminder.channel for line in going)
    by = ", ".join(f"{count:,} by {channel}" for channel, count in sorted(channels.items()))
    parts = sum(line.segments for line in going)
    out.print(
        f"{counted(len(going), 'reminder')} would go"
        + f": {by}" * bool(by)
        + f", in {counted(parts, 'SMS segment')}" * bool(parts)
        + "."
    )
    for why, count in Counter(line.blocked for line in lines if line.blocked).most_common():
        out.print(f"{count:,} would not go: {_BLOCKS.get(why, why)}.")
    for sentence, count in Counter(map(_why_long, (x for x in going if x.segments > 1))).items():
        out.print(f"{counted(count, 'text')} {sentence}", soft_wrap=True)


def _print_columns(row: Row, columns: Mapping[str, str]) -> None:
    if not columns:
        return
    kind = text_in(row, "kind")
    names = {"id": kind if kind in ("appointment", "recipient") else "id"}
    whole = {
        name: header for name, header in columns.items() if name != "start" or " and " not in header
    }
    print_table(
        ["column", "read as"], [[header, names.get(name, name)] for name, header in whole.items()]
    )
    left_out = ", ".join(row.unused_columns) or "no column"
    out.print(harmless("" if row.notes.message_id else f"Left out: {left_out}.\n"), soft_wrap=True)


def _cells(line: PreviewLine) -> dict[str, object]:
    r = line.reminder
    text = line.content.text if line.content else f"({r.template})"
    return {
        "sent": f"{datetime.fromtimestamp(r.send_at, line.zone):%a %Y-%m-%d %H:%M %Z}",
        "appointment": line.appointment,
        "recipient": r.recipient,
        "channel": r.channel,
        "to": Text(_BLOCKS.get(line.blocked, line.blocked).upper(), "red")
        if line.blocked
        else line.to,
        "text": "(in the same message as an earlier line)" if line.goes_with else text,
        "segments": line.segments or "",
    }


def _why_long(line: PreviewLine) -> str:
    text = line.content.text if line.content else ""
    takes = f'of the template "{line.reminder.template}": {line.segments} segments each, because'
    if odd := beyond_gsm(text):
        shown = " ".join(c if c.isprintable() else f"U+{ord(c):04X}" for c in odd[:5])
        return f"{takes} a segment holds only 70 characters once the text has {shown}."
    return f"{takes} one segment holds 160 characters."
