"""Commands for the front desk: who was told, whom to call, and closing for a day."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Annotated

import typer

from duebell.desk.wording import counted
from duebell.domain.schedule.source import CallOutcome
from duebell.formats.csv_writer import csv_text
from duebell.operation import pages
from duebell.operations.call_list import CallLine, NotReached
from duebell.operations.calls import Called
from duebell.operations.closures import Close, Reopen
from duebell.operations.lookup import Told
from duebell_tools.cli.command import Cli, command
from duebell_tools.cli.terminal import harmless, out, print_error
from duebell_tools.deployment import CommandError

_COLUMNS = ("location", "start", "appointment", "recipient", "phone", "why", "reason", "name")

DayOption = Annotated[str, typer.Option(help="YYYY-MM-DD.")]
LocationOption = Annotated[str, typer.Option(help="Its key, name or alias.", show_default=False)]
ClinicianOption = Annotated[str, typer.Option(help="Only this one's visits.", show_default=False)]


@command
def told(
    cli: Cli,
    search: Annotated[str, typer.Argument(help="A name, phone, chart or appointment.")] = "",
    recipient: Annotated[str | None, typer.Option()] = None,
    appointment: Annotated[str | None, typer.Option()] = None,
    phone: Annotated[str, typer.Option(show_default=False)] = "",
) -> None:
    """Was this patient told?"""
    found = cli.call(Told(search=search, recipient=recipient, appointment=appointment, phone=phone))
    if found.note:
        print_error(found.note) if cli.json else out.print(found.note)
    if cli.json:
        return cli.show_rows(found.reminders, asdict)
    for person in found.people:
        about = (person.note, *(each.refusal for each in person.channels))
        who = ", ".join(
            filter(None, (person.name, person.recipient, *(x.phone for x in person.phones)))
        )
        out.print(harmless(" ".join(filter(None, (f"{who}.", *about)))), soft_wrap=True)
    for reply in found.replies:
        whose = "" if reply.recipient else ", perhaps somebody else's"
        kind = "Open reply" if reply.open else "Reply"
        out.print(harmless(f"{kind} of {reply.when}{whose}: {reply.text}"), soft_wrap=True)
    for visit in found.visits:
        who = ", ".join(filter(None, (visit.name, visit.recipient, visit.appointment)))
        out.print(harmless(f"{visit.visit} ({who}): {visit.answer}"), style="bold", soft_wrap=True)
        for words in (*(line.words for line in visit.history), *visit.calls):
            out.print(harmless(f"  {words}"), soft_wrap=True)
    for line in found.others:
        out.print(
            harmless(f"{line.id} ({line.recipient}): {line.told}. {line.words}"), soft_wrap=True
        )
    return None


@command
def not_reached(
    cli: Cli,
    day: Annotated[
        str | None, typer.Option(help="YYYY-MM-DD. Default: each site's tomorrow.")
    ] = None,
    location: LocationOption = "",
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
) -> None:
    """The call list: a day's visits whose patient may not know the truth, and why."""
    found = pages(cli.call, lambda after: NotReached(day=day, location=location, after=after))
    lines = _in_order([line for page in found for line in page.appointments])
    if csv:
        rows = ([getattr(line, name) for name in _COLUMNS] for line in lines)
        print(csv_text([_COLUMNS, *rows]), end="")
    elif cli.json:
        cli.show_rows(lines, asdict)
    else:
        _print_calls(lines)
        waiting = sum(line.reason == "not-yet" for line in lines)
        more = f" For {waiting:,} more, a reminder is still to go." if waiting else ""
        out.print(f"{counted(len(lines) - waiting, 'visit')} to call about.{more}")


@command
def called(
    cli: Cli,
    appointment: str,
    outcome: Annotated[CallOutcome | None, typer.Option(help="Default: told.")] = None,
    confirmed: Annotated[bool, typer.Option("--confirmed", help="Short for that outcome.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take the last call back.")] = False,
    recipient: Annotated[str | None, typer.Option(help="If it is no longer theirs.")] = None,
) -> None:
    """Record a call. Only "told" and "confirmed" take the visit off the call list."""
    if sum(map(bool, (outcome, confirmed, undo))) > 1:
        raise CommandError("give only one of --outcome, --confirmed and --undo")
    outcome = outcome or ("confirmed" if confirmed else "told")
    done = cli.call(
        Called(appointment=appointment, recipient=recipient, outcome=outcome, undo=undo)
    )
    tries = f" {_tries(done.line.tries)}" if done.line and done.line.tries else ""
    cli.show(done, harmless(f"{done.appointment}: {done.answer}{tries}"))


@command
def close(
    cli: Cli,
    day: DayOption,
    template: Annotated[str, typer.Option(help="What to tell the patients.")],
    location: LocationOption = "",
    clinician: ClinicianOption = "",
    ignore_quiet_hours: Annotated[
        bool, typer.Option("--ignore-quiet-hours", help="Send at once, even at night.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what it would do.")] = False,
) -> None:
    """Cancel a day's visits at a site, or one clinician's, and tell each address once."""
    done = cli.call(
        Close(
            location=location,
            day=day,
            clinician=clinician,
            template=template,
            ignore_quiet_hours=ignore_quiet_hours,
            dry_run=dry_run,
        )
    )
    verb = "would be" if dry_run else "are" if done.cancelled != 1 else "is"
    visits, messages = counted(done.cancelled, "visit"), counted(done.messages, "message")
    summary = f"{visits} {verb} cancelled, with {messages}."
    cli.show(done, harmless(summary + (f' For example: "{done.sample}"' if done.sample else "")))
    if done.calls and not cli.json:
        out.print(f"\nNo message can reach {done.unreachable:,} of them:")
        _print_calls(_in_order(done.calls))
    if done.other_clinicians and not cli.json:
        names = ", ".join(name or "(no clinician)" for name in done.other_clinicians)
        out.print(harmless(f"Visits stay booked for: {names}."), soft_wrap=True)
    if done.messages and not (cli.json or dry_run):
        out.print(
            f"\nIn a few minutes, `duebell not-reached --day {day}` shows who is left to call."
        )


@command
def reopen(
    cli: Cli, day: DayOption, location: LocationOption = "", clinician: ClinicianOption = ""
) -> None:
    """Undo `close`."""
    done = cli.call(Reopen(location=location, day=day, clinician=clinician))
    cli.show(done, f"{counted(done.reinstated, 'visit')} reinstated")


def _tries(count: int) -> str:
    return f"{counted(count, 'call')} did not reach them."


def _in_order(lines: Sequence[CallLine]) -> list[CallLine]:
    return sorted(lines, key=lambda line: (line.location, line.start, line.appointment))


def _print_calls(lines: Sequence[CallLine]) -> None:
    """Two lines each, since no table of them fits a terminal."""
    for location, group in groupby(lines, lambda line: line.location):
        out.print(harmless(location or "No site"), style="bold")
        for line in group:
            who = ", ".join(filter(None, (line.name, line.recipient, line.appointment)))
            phone = line.phone.replace(";ext=", " ext. ") or "no number"
            first = f"  {line.when or 'Time unknown'}  {phone}  {who}"
            more = (
                line.language and f"They speak {line.language}.",
                line.tries and _tries(line.tries),
            )
            why = " ".join([line.why, *(each for each in more if each)])
            out.print(harmless(f"{first}\n      {why}"), soft_wrap=True)
        out.print()
