"""Turns a channel's status into plain words: what is the matter, and what to do next."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from duebell.config.model import Config
from duebell.console.html import clock, counted, span
from duebell.operations.channels import ChannelStatus

_SILENT_S = 300  # ticks can be two minutes apart
_LATE_S = 300  # sooner than the alarm, so that whoever is looking hears first
_LEVELS = ("bad", "warn", "note", "good")


@dataclass(frozen=True)
class Finding:
    level: Literal["bad", "warn", "note", "good"]
    what: str
    advice: str


def findings(config: Config, status: ChannelStatus, *, redriving: bool) -> list[Finding]:
    """The gravest first. Never empty."""
    found = [
        *_stoppages(config, status),
        *_leftovers(status, redriving),
        *_not_live(config, status),
    ]
    found.sort(key=lambda finding: _LEVELS.index(finding.level))
    return found or [Finding("good", "All is well", "Reminders go out on time. Nothing to do.")]


def _stoppages(config: Config, status: ChannelStatus) -> Iterator[Finding]:
    tick_age_s = status.last_tick_age_s
    if tick_age_s is None:
        yield Finding(
            "warn",
            "The scheduler has not run yet",
            "It starts within two minutes of a deploy. After that, check its schedule.",
        )
    elif tick_age_s >= _SILENT_S:
        yield Finding(
            "bad",
            f"The scheduler has been silent for {span(tick_age_s)}",
            "Due reminders are not going out. Check that its schedule is enabled in EventBridge, "
            f"then read the log of {config.function_name('scheduler')}.",
        )
    if status.problem:
        yield Finding(
            "bad",
            f"The provider refuses the account ({status.problem})",
            "Nothing goes out. Check the channel's secret, then the account's standing at the "
            "provider. Sending restarts by itself.",
        )
    elif status.gate_closed_until:
        yield Finding(
            "warn",
            "The provider asked us to wait",
            f"Sending restarts by itself at {clock(status.gate_closed_until, config.zone)}. "
            "If this goes on, look at the provider's status page.",
        )
    if status.daily_limit_reached:
        yield Finding(
            "bad",
            "Today's limit is reached",
            "The rest wait for midnight, or expire. If today's volume is right, raise daily_limit "
            "in duebell.toml; it applies to what falls due from then on.",
        )
    if status.paused:
        yield Finding(
            "warn", "Paused", "Nothing goes out, and deadlines still pass. Resume when it is safe."
        )
    if status.oldest_age_s >= _LATE_S:
        held = status.paused or status.problem or status.gate_closed_until
        yield Finding(
            "warn" if held else "bad",
            f"Reminders are {span(status.oldest_age_s)} late",
            "The most urgent go first once sending restarts."
            if held
            else "The most urgent go first. At the ceiling, raise the channel's rate; "
            "below it, ask the provider for more.",
        )


def _leftovers(status: ChannelStatus, redriving: bool) -> Iterator[Finding]:
    if depth := status.dlq_depth:
        yield Finding(
            "warn" if redriving else "bad",
            f"{counted(depth, 'reminder')} could not be sent",
            "A redrive is taking them out of the dead-letter queue."
            if redriving
            else "They wait in the dead-letter queue. Once the provider is well, redrive them.",
        )
    if unknown := status.unknown:
        yield Finding(
            "warn",
            f"{counted(unknown, 'reminder')} may or may not have gone",
            "Look in the provider's own log, then settle below.",
        )


def _not_live(config: Config, status: ChannelStatus) -> Iterator[Finding]:
    if status.provider == "sandbox":
        yield Finding(
            "note",
            "Sandbox: no patient is reached",
            "Sends are only rehearsed. To go live, name a provider in duebell.toml.",
        )
    elif config.live.allow is not None or config.live.locations is not None:
        yield Finding(
            "note",
            "Live for some patients only",
            "The [live] section of duebell.toml says who is really sent to.",
        )
