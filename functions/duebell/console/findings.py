"""Turns a channel's status into plain words: what is the matter, and what to do next."""

from collections.abc import Iterator

from duebell.config.model import Config
from duebell.console.finding import Finding
from duebell.console.html import day_and_exact_time, duration
from duebell.console.provider_findings import ProviderFindings
from duebell.desk.wording import counted
from duebell.domain.channels import Channel
from duebell.domain.reminders.reminder import ADDRESS_CAP, QUIET_HOURS, UNWRITABLE
from duebell.operations.status import ChannelStatus

_SILENT_S = 300  # Ticks can be two minutes apart.
_LATE_S = 300  # This is sooner than the alarm, so that whoever is looking hears first.
_LEVELS = ("bad", "warn", "note", "good")
_RESEND = "If a provider was wrong, the resend-failed command sends them again."
_REMEDIES = {
    ADDRESS_CAP: "If one address really needs so many, raise address_daily_limit.",
    UNWRITABLE: "The template could not be written, so check its variables.",
    QUIET_HOURS: "Quiet hours lasted beyond the deadline.",
}


def findings(
    config: Config, channel: Channel, status: ChannelStatus, now: float, *, redriving: bool
) -> list[Finding]:
    """The gravest first, and then what needs nobody. Never empty."""
    providers = ProviderFindings(config, channel, status, now)
    found = [
        *_stoppages(config, status, providers),
        *_missed(config, status),
        *_unsent(status, providers, redriving),
        *_unread(status),
        *_not_live(config, status),
    ]
    found.sort(key=lambda finding: _LEVELS.index(finding.level))
    well = Finding("good", "All is well", "Reminders go out on time. Nothing to do.")
    return [*(found or [well]), *_unreachable(status), *providers.notes()]


def _stoppages(
    config: Config, status: ChannelStatus, providers: ProviderFindings
) -> Iterator[Finding]:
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
    yield from providers.troubles()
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


def _missed(config: Config, status: ChannelStatus) -> Iterator[Finding]:
    """Each stands for a day, or until somebody acknowledges it."""
    advice = "Have the front desk work its call list, then acknowledge."
    if status.last_expired_at:
        yield Finding(
            "warn",
            f"{counted(status.expired, 'reminder')} expired unsent",
            f"The last was at {day_and_exact_time(status.last_expired_at, config.zone)}. {advice}",
        )
    if status.last_failed_at:
        last = day_and_exact_time(status.last_failed_at, config.zone)
        remedies = dict.fromkeys(_REMEDIES.get(code, _RESEND) for code in status.failed_codes)
        yield Finding(
            "warn",
            f"{counted(status.failed, 'reminder')} failed ({', '.join(status.failed_codes)})",
            f"The last was at {last}. {' '.join(remedies)} {advice}",
        )


def _unreachable(status: ChannelStatus) -> Iterator[Finding]:
    if count := status.unreachable:
        yield Finding(
            "note",
            f"{counted(count, 'reminder')} had no address, or did not arrive",
            "A few are usual in a day. The call list has each visit whose patient is not yet told.",
        )


def _unsent(
    status: ChannelStatus, providers: ProviderFindings, redriving: bool
) -> Iterator[Finding]:
    if status.dead:
        yield Finding(
            "warn" if redriving else "bad",
            f"{counted(status.dead, 'reminder')} could not be sent",
            "A redrive is taking out those that were dead when it was ordered."
            if redriving
            else "They wait in the dead-letter queue. Once the provider is well, redrive them.",
        )
    elif status.dlq_depth:
        yield Finding(
            "note",
            f"The dead-letter queue holds {counted(status.dlq_depth, 'message')}",
            "No dead reminder is still wanted, so it should empty by itself within minutes.",
        )
    if unknown := status.unknown:
        advice = providers.lookup_advice()
        if status.being_looked_up < unknown:
            advice += (
                " Look in the provider's own log, then refresh the list below and settle them."
            )
        advice = advice.strip() or "The provider is being asked. Nothing to do yet."
        yield Finding("warn", f"{counted(unknown, 'reminder')} may or may not have gone", advice)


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
