"""Commands about reminders."""

import re
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from duebell.domain.reminders.reminder import State
from duebell.formats.json.value import parse_body
from duebell.operation import pages
from duebell.operations.reminders import (
    Cancel,
    Ledger,
    RecordKind,
    Reinstate,
    ReminderView,
    Schedule,
    Show,
    SourceView,
)
from duebell.operations.unknowns import Resolve, Verdict
from duebell_tools.cli.command import Cli, command
from duebell_tools.cli.terminal import coloured, err, harmless, out, print_table

_TIME = "ISO 8601; without an offset, in the config's timezone."

KindOption = Annotated[
    RecordKind | None,
    typer.Option(
        parser=str, metavar="TEXT", help="reminder, appointment or series, if several have this id."
    ),
]


@command
def schedule(
    cli: Cli,
    id: Annotated[str, typer.Option(help="Yours to choose; also the idempotency key.")],
    recipient: Annotated[str, typer.Option(help="A reference, not an address.")],
    channel: Annotated[str, typer.Option(help="email, sms, push or voice.")],
    template: Annotated[str, typer.Option()],
    at: Annotated[str | None, typer.Option(help=f"Default: now. {_TIME}")] = None,
    expires: Annotated[str | None, typer.Option(help="Default: six hours later.")] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(help="For the template: NAME=VALUE, or a JSON object. May be repeated."),
    ] = None,
) -> None:
    """Schedule one reminder."""
    what = {"id": id, "recipient": recipient, "channel": channel, "template": template}
    when = {"send_at": at, "expires_at": expires}
    _show(cli, cli.call(Schedule(reminder={**what, **when, "data": _variables(data or [])})))


@command
def show(cli: Cli, id: str, kind: KindOption = None) -> None:
    """Show a reminder and its history, or an appointment or series and its reminders."""
    _show(cli, cli.call(Show(id=id, kind=kind)))


@command
def cancel(cli: Cli, id: str, kind: KindOption = None) -> None:
    """Cancel a reminder, an appointment or a series. Fails for a reminder that may have gone."""
    _show(cli, cli.call(Cancel(id=id, kind=kind)))


@command
def reinstate(cli: Cli, id: str, kind: KindOption = None) -> None:
    """Undo `cancel` for an appointment or a series."""
    _show(cli, cli.call(Reinstate(id=id, kind=kind)))


@command
def resolve(
    cli: Cli,
    id: str,
    verdict: Annotated[Verdict, typer.Option("--as", help="resend risks a second delivery.")],
) -> None:
    """Settle a reminder that may or may not have been sent."""
    _show(cli, cli.call(Resolve(id=id, as_=verdict)))


@command
def ledger(
    cli: Cli,
    recipient: Annotated[str | None, typer.Option()] = None,
    state: Annotated[
        State | None,
        typer.Option(parser=str, metavar="TEXT", help="Such as sent, dead or unknown."),
    ] = None,
) -> None:
    """List reminders and their outcomes."""
    ledger = pages(cli.call, lambda key: Ledger(recipient=recipient, state=state, after=key))
    found: Iterable[ReminderView] = (reminder for page in ledger for reminder in page.reminders)
    if not cli.json:
        with err.status("Reading the ledger"):
            found = sorted(found, key=lambda r: (r.send_at, r.id))
    cli.show_rows(found, _cells)


def _variables(options: list[str]) -> dict[str, Any]:
    variables: dict[str, Any] = {}
    for option in options:
        if found := re.fullmatch(r"(\w+)=(.*)", option, re.DOTALL):
            variables[found[1]] = found[2]
        elif isinstance(given := parse_body(option.encode(errors="replace")).record, dict):
            variables |= given
        else:
            cause = 'must be like room=4, or a JSON object such as {"room": "4"}'
            raise typer.BadParameter(cause, param_hint="--data")
    return variables


def _cells(r: ReminderView) -> dict[str, object]:
    what = {"id": r.id, "recipient": r.recipient, "channel": r.channel, "send_at": r.send_at}
    return {**what, "state": coloured(r.state), "reason": r.reason}


def _show(cli: Cli, view: ReminderView | SourceView) -> None:
    if cli.json:
        return cli.show(view)
    out.print(f"{view.id} is", coloured(view.state))
    if isinstance(view, SourceView):
        about = (
            f"{view.kind} of {view.recipient}, starting {view.start}" if view.start else view.kind
        )
        about += {"confirmed": ", confirmed", "rebook": ", wants another time"}.get(
            view.response or "", ""
        )
        out.print(about + f" ({view.reason})" * (view.reason not in ("", view.state)))
        out.print(harmless(f"{view.standing.why}\n" if view.standing else ""), soft_wrap=True)
        return cli.show_rows(view.reminders, _cells)
    out.print(f"{view.template} to {view.recipient} by {view.channel}")
    out.print(f"due {view.send_at}, expires {view.expires_at}, attempts spent {view.attempts}\n")
    events = [[event.at, coloured(event.state), event.reason] for event in view.history]
    return print_table(["at", "state", "reason"], events)
