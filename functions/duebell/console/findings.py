"""Turns a channel's status into plain words: what is the matter, and what to do next."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from duebell.config.model import Config
from duebell.console.html import counted, day_and_exact_time, duration
from duebell.operations.status import ChannelStatus, ProviderStatus

_SILENT_S = 300  # ticks can be two minutes apart
_LATE_S = 300  # sooner than the alarm, so that whoever is looking hears first
_LEVELS = ("bad", "warn", "note", "good")
_STATUS_PAGE = "If this goes on, look at its status page."
_TROUBLES = {
    "throttled": ("asked us to wait", _STATUS_PAGE),
    "unreachable": ("cannot be reached", f"{_STATUS_PAGE} Check the url and the network too."),
    "no-answer": ("does not answer", f"Those calls may or may not have gone. {_STATUS_PAGE}"),
    "account": ("refuses the account", "Check the secret, the sender and the account's standing."),
    "rejecting": ("rejects one reminder after another", "Look that code up in its documentation."),
}


@dataclass(frozen=True)
class Finding:
    level: Literal["bad", "warn", "note", "good"]
    what: str
    advice: str


def findings(config: Config, status: ChannelStatus, *, redriving: bool) -> list[Finding]:
    """The gravest first. Never empty."""
    found = [
        *_stoppages(config, status),
        *_unsent(config, status, redriving),
        *_unread(status),
        *_not_live(config, status),
    ]
    found.sort(key=lambda finding: _LEVELS.index(finding.level))
    well = Finding("good", "All is well", "Reminders go out on time. Nothing to do.")
    return [*(found or [well]), *_idle_backup(config, status)]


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
            f"The scheduler has been silent for {duration(tick_age_s)}",
            "Due reminders are not going out. Check that its schedule is enabled in EventBridge, "
            f"then read the log of {config.function_name('scheduler')}.",
        )
    yield from _troubles(config, status)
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
        yield _late(status)


def _late(status: ChannelStatus) -> Finding:
    what = f"Reminders are {duration(status.oldest_age_s)} late"
    if status.paused or (status.trouble and not status.on_backup):
        return Finding("warn", what, "The most urgent go first once sending restarts.")
    if status.backlog == status.postponed:
        return Finding("warn", what, "They were refused earlier, and wait for their next try.")
    return Finding(
        "bad",
        what,
        "The most urgent go first. At the ceiling, raise the channel's rate; "
        "below it, ask the provider for more.",
    )


def _troubles(config: Config, status: ChannelStatus) -> Iterator[Finding]:
    """Each stands until a send succeeds."""
    if not (trouble := status.trouble):
        return
    what, advice = _TROUBLES[trouble.kind]
    since, last = _first_and_last_failure(config, status)
    if status.paused:
        next_step = "Nothing is tried while the channel is paused."
    elif status.backlog or status.on_backup:
        next_step = "It is tried again as reminders fall due, and restarts by itself."
    else:
        next_step = "Nothing has been tried since, because nothing is due, so it may be well again."
    is_one_lost_reply = trouble.kind == "no-answer" and status.last_refused_at == trouble.since
    is_mild = status.on_backup or trouble.kind == "throttled" or is_one_lost_reply
    yield Finding(
        "warn" if is_mild else "bad",
        f"The provider {what} ({status.last_refusal})",
        f"Calls have failed since {since}. This answer came at {last}. {next_step} {advice}",
    )
    if not (backup := status.backup):
        return
    if status.on_backup and not backup.trouble:
        yield Finding(
            "warn",
            f"The backup, {backup.provider}, has taken over",
            "It hands back by itself once the first provider takes a message.",
        )
    elif backup.trouble:
        what, advice = _TROUBLES[backup.trouble.kind]
        since, last = _first_and_last_failure(config, backup)
        yield Finding(
            "bad",
            f"The backup, {backup.provider}, {what} ({backup.last_refusal})",
            f"Calls have failed since {since}. This answer came at {last}. {advice}",
        )


def _idle_backup(config: Config, status: ChannelStatus) -> Iterator[Finding]:
    if status.backup and status.backup.trouble and not status.trouble:
        _, advice = _TROUBLES[status.backup.trouble.kind]
        yield Finding(
            "note",
            f"The backup was failing when it was last needed ({status.backup.last_refusal})",
            f"That was at {_first_and_last_failure(config, status.backup)[1]}. {advice}",
        )


def _first_and_last_failure(config: Config, status: ProviderStatus) -> tuple[str, str]:
    assert status.trouble
    zone, since = config.zone, status.trouble.since
    last = status.last_refused_at or since
    return day_and_exact_time(since, zone), day_and_exact_time(last, zone)


def _unsent(config: Config, status: ChannelStatus, redriving: bool) -> Iterator[Finding]:
    if status.last_expired_at:
        yield Finding(
            "warn",
            f"{counted(status.expired, 'reminder')} expired unsent",
            f"The last was at {day_and_exact_time(status.last_expired_at, config.zone)}, and "
            "nothing has been sent since. Have the front desk work its call list.",
        )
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
            "The provider is being asked. Nothing to do yet."
            if status.being_looked_up == unknown
            else "Look in the provider's own log, then settle below.",
        )


def _unread(status: ChannelStatus) -> Iterator[Finding]:
    if count := status.overdue_replies:
        yield Finding(
            "warn",
            f"{counted(count, 'text')} from patients went unread for a working day",
            "A reply that was not understood holds that phone's reminders until it is handled. "
            "Have the front desk work through its replies.",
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
