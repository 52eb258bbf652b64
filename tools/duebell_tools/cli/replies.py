"""Commands for what patients wrote."""

from dataclasses import asdict
from typing import Annotated, Literal

import typer

from duebell.desk.reply_lines import ReplyLine
from duebell.operation import pages
from duebell.operations.replies import HandleReply, Replies
from duebell_tools.cli.command import Cli, command
from duebell_tools.cli.front_desk import LocationOption
from duebell_tools.cli.terminal import harmless, out


@command
def replies(
    cli: Cli,
    open: Annotated[bool, typer.Option("--open", help="Only those still to handle.")] = False,
    location: LocationOption = "",
    since: Annotated[str | None, typer.Option(help="Such as 2027-03-01T00:00.")] = None,
) -> None:
    """List what patients texted back, oldest first."""
    found = pages(cli.call, lambda at: Replies(since=since, open=open, location=location, after=at))
    lines = [reply for page in found for reply in page.replies]
    if cli.json:
        return cli.show_rows(lines, asdict)
    for line in lines:
        _print(line)
    return out.print(f"{sum(line.open for line in lines):,} to handle, of {len(lines):,}.")


@command
def handle(
    cli: Cli,
    reply: Annotated[str, typer.Argument(help="Its id, as `replies` shows it.")],
    about: Annotated[
        str | None, typer.Option(help="Only say which candidate: an appointment or a chart.")
    ] = None,
    about_all: Annotated[
        bool, typer.Option("--about-all", help="Only say that it is about every candidate.")
    ] = False,
    stop_texts: Annotated[
        bool | None,
        typer.Option("--stop-texts/--undo-opt-out", help="For its phone.", show_default=False),
    ] = None,
) -> None:
    """Mark a reply as handled. Any reminders that it held then go, unless you stop texts."""
    texts: Literal["stop", "allow"] | None = (
        None if stop_texts is None else "stop" if stop_texts else "allow"
    )
    done = cli.call(HandleReply(id=reply, about=about, about_all=about_all, texts=texts))
    cli.show(done.reply, done.summary)


def _print(line: ReplyLine) -> None:
    state = "OPEN, HOLDS TEXTS" if line.holds_texts else "OPEN" if line.open else ""
    head = "  ".join(filter(None, (line.when, line.phone, line.id, state, "URGENT" * line.urgent)))
    out.print(head, style="bold" if line.open else "", soft_wrap=True)
    said = [f"> {part}" for part in line.text.splitlines()]
    who = ((c.name, c.recipient, c.appointment, c.visit) for c in line.candidates)
    candidates = [f"- {', '.join(filter(None, each))}" for each in who]
    for text in filter(None, (*said, line.note, *(candidates or [line.recipient]))):
        out.print(harmless(f"  {text}"), soft_wrap=True)
    out.print()
