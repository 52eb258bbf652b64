"""Commands about channels."""

import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated

import typer

from duebell.operation import pages
from duebell.operations.channels import (
    Pause,
    PreviewRedrive,
    Probe,
    RedriveProgress,
    RedriveView,
    Resume,
    StartRedrive,
    StopRedrive,
)
from duebell.operations.misses import Acknowledge
from duebell.operations.repairs import ResendFailed
from duebell.operations.status import ChannelStatus, Status
from duebell.sending.redrive import DEFAULT_SLICE
from duebell_tools.cli.command import ChannelArgument, Cli, DryRun, command
from duebell_tools.cli.terminal import err, print_table
from duebell_tools.deployment import CommandError


@command
def status(cli: Cli) -> None:
    """Show each channel's health."""
    result = cli.call(Status())
    if cli.json:
        return cli.show(result)
    rows = [
        [
            name,
            channel.provider,
            "; ".join([_condition(channel), *_remarks(channel)]),
            f"{channel.rate:g} of {channel.ceiling:g}/s",
            _with_age(channel.backlog, channel.oldest_age_s),
            _with_age(channel.dead, channel.dlq_oldest_age_s),
            channel.unknown,
        ]
        for name, channel in result.channels.items()
    ]
    return print_table(["channel", "provider", "state", "rate", "backlog", "dead", "unknown"], rows)


@command
def pause(cli: Cli, channel: ChannelArgument) -> None:
    """Stop a channel's sends. Reminders wait, up to their deadlines."""
    result = cli.call(Pause(channel=channel))
    cli.show(result, f"{result.channel} is paused")


@command
def resume(cli: Cli, channel: ChannelArgument) -> None:
    """Restart a paused channel."""
    result = cli.call(Resume(channel=channel))
    cli.show(result, f"{result.channel} is sending")


@command
def probe(cli: Cli, channel: ChannelArgument) -> None:
    """Have one reminder try a provider that stopped answering."""
    result = cli.call(Probe(channel=channel))
    cli.show(result, f"The next reminder from {result.not_before} on will try the provider")


@command
def acknowledge(cli: Cli, channel: ChannelArgument) -> None:
    """Take a channel's missed reminders off the on-call dashboard."""
    result = cli.call(Acknowledge(channel=channel))
    cli.show(result, f"{result.acknowledged:,} acknowledged; the call list has not changed")


@command
def redrive(
    cli: Cli,
    channel: ChannelArgument,
    slice: Annotated[int, typer.Option(help="Messages at a time.")] = DEFAULT_SLICE,
    dry_run: DryRun = False,
    wait: Annotated[bool, typer.Option("--wait", help="Follow it to its end.")] = False,
    stop: Annotated[bool, typer.Option("--stop", help="Stop the one that is running.")] = False,
) -> None:
    """Give what is in a channel's DLQ, and still wanted, fresh attempts."""
    if stop:
        run = cli.call(StopRedrive(channel=channel))
    else:
        start = PreviewRedrive if dry_run else StartRedrive
        run = cli.call(start(channel=channel, slice=slice))
    with err.status(_describe(run)) as progress:
        while wait and run.state == "running":
            time.sleep(1)
            run = cli.call(RedriveProgress(channel=channel))
            progress.update(_describe(run))
    cli.show(run, _describe(run))
    if run.state == "stopped":
        raise CommandError("the redrive stopped, because a reminder in its last slice died again")


@command
def resend_failed(
    cli: Cli,
    code: Annotated[str, typer.Option(help="As `ledger --state failed` shows it.")],
    dry_run: DryRun = False,
) -> None:
    """Send again what a provider refused with this code, if it is still wanted."""
    found = list(
        pages(cli.call, lambda after: ResendFailed(code=code, dry_run=dry_run, after=after))
    )
    counts = {
        name: sum(getattr(page, name) for page in found)
        for name in ("resent", "not_resent", "blocked")
    }
    resent, left, blocked = counts.values()
    words = f"{resent:,} {'would' if dry_run else 'will'} be sent again"
    if left:
        words += f"; {left:,} cannot, being past the deadline or no longer wanted"
    if blocked:
        words += f"; {blocked:,} cannot until the address is unblocked (see lift-blocks)"
    if not any(counts.values()):
        codes = ", ".join(sorted({each for page in found for each in page.other_codes}))
        words = "No reminder ended with that code" + f". There are: {codes}" * bool(codes)
    cli.show(counts, words)


def _describe(run: RedriveView) -> str:
    if run.state == "dry-run":
        return f"Would redrive {run.redriven} and discard {run.discarded}, in {run.slices} slices"
    words = f"{run.redriven} redriven, {run.discarded} discarded, {run.slices} slices"
    if run.unreadable:
        words += f"; {run.unreadable} unreadable messages were set aside"
    if run.waiting_for:
        words += f"; waiting for {run.waiting_for}"
    return f"Redrive {run.state}: {words}"


def _condition(channel: ChannelStatus) -> str:
    if channel.paused:
        return "paused"
    if trouble := channel.trouble:
        words = f"failing since {trouble.since}, now {trouble.kind} ({channel.last_refusal})"
        words += f", closed until {channel.gate_closed_until}" * bool(channel.gate_closed_until)
        if (backup := channel.backup) and backup.trouble:
            return f"{words}; backup: {backup.trouble.kind} ({backup.last_refusal})"
        return words + "; on its backup" * channel.on_backup
    return "daily limit reached" if channel.daily_limit_reached else "sending"


def _remarks(channel: ChannelStatus) -> Iterator[str]:
    counts = {"expired": channel.expired, "failed": channel.failed}
    if missed := ", ".join(f"{count:,} {how}" for how, count in counts.items() if count):
        yield f"{missed} in the last day"
    if channel.carrier_capped_until:
        yield "a carrier's daily cap is reached"
    if channel.unknown and channel.is_lookup_blind:
        yield "its lookup finds nothing"


def _with_age(count: int, age_s: int) -> str:
    return f"{count:,} (oldest {timedelta(seconds=age_s)})" if count and age_s else f"{count:,}"
