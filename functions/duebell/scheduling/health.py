"""How a channel is doing, for the alarms and for `status`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice

from duebell import table
from duebell.domain.alarms import PERIOD_S
from duebell.domain.bookkeeping import GaugeWindow
from duebell.domain.channels import TRAITS, Channel
from duebell.domain.metrics import Metric
from duebell.domain.providers.pacer import Pacer, active_of
from duebell.domain.reminders.reminder import Reminder, WorkList
from duebell.domain.replies.working_day import a_working_day_before
from duebell.ports import Conflict, Dependencies
from duebell.queries import current_rate, keys_by_time, read_pacers, read_records
from duebell.scheduling.backlog import Backlog, postponed
from duebell.scheduling.recovery import is_being_looked_up

_HEALTHY_BELOW = {Metric.BACKLOG_AGE: PERIOD_S}  # any burst is a little late
_ALL_CLEAR_S = 2 * PERIOD_S
_MAX_COUNTED = 10_000  # counting stops here
_RECENT_S = 2 * 3600  # longer than any provider's lookups take


@dataclass(frozen=True)
class ChannelHealth:
    oldest_age_s: int
    dlq_oldest_age_s: int
    unknown: int
    being_looked_up: int  # These are counted in `unknown` too.
    postponed: int  # their time has come, and they wait for a later one
    overdue_replies: int  # These have been open for a working day.
    rate: float  # This is the learned rate of the provider that takes the reminders now.
    ceiling: float


def health(deps: Dependencies, channel: Channel, pacers: Sequence[Pacer]) -> ChannelHealth:
    now, settings, active = deps.runtime.now(), deps.config.channels[channel], active_of(pacers)
    waiting, dead = (Backlog(deps.store, channel, w, now) for w in (WorkList.OPEN, WorkList.DEAD))
    put_off = postponed(deps.store, channel)
    refused_since = min((each.refused_since for each in put_off if each.refused_since), default=now)
    unknown, being_looked_up = count_unknown(deps, channel, now)
    ceiling = settings.providers[active].rate
    return ChannelHealth(
        oldest_age_s=max(waiting.oldest_age_s(now), int(now - refused_since)),
        dlq_oldest_age_s=dead.oldest_age_s(now),
        unknown=unknown,
        being_looked_up=being_looked_up,
        postponed=sum(each.due_at > now for each in put_off),
        overdue_replies=_overdue_replies(deps, now) if TRAITS[channel].has_replies else 0,
        rate=round(current_rate(deps.store, pacers[active], ceiling), 2),
        ceiling=ceiling,
    )


def count_unknown(deps: Dependencies, channel: Channel, at: float) -> tuple[int, int]:
    """Counts those that were unknown by that time, and those of them that were being looked up."""
    listed = islice(Backlog(deps.store, channel, WorkList.UNKNOWN, at), _MAX_COUNTED)
    entries = [each for each in listed if each.due_at < at]
    can_ask = any(each.has_lookup for each in deps.config.channels[channel].providers)
    recent = (each.id for each in entries if can_ask and at - each.due_at < _RECENT_S)
    reminders = read_records(deps.store, Reminder, recent)
    return len(entries), sum(is_being_looked_up(deps.config, each, at) for each in reminders)


def _overdue_replies(deps: Dependencies, now: float) -> int:
    came_by = a_working_day_before(now, deps.config.zone)
    keys = keys_by_time(deps.store, "calendar", table.OPEN_REPLIES, 0, came_by, None)
    return len(list(islice(keys, _MAX_COUNTED)))


def report_health(deps: Dependencies, channel: Channel) -> None:
    pacers = read_pacers(deps.store, channel, deps.config.channels[channel])
    found = health(deps, channel, pacers)
    gauges: dict[Metric, float] = {
        Metric.BACKLOG_AGE: found.oldest_age_s,
        Metric.DEAD_AGE: found.dlq_oldest_age_s,
        Metric.UNKNOWN: found.unknown - found.being_looked_up,
        Metric.TROUBLE: int(_failing_s(pacers, deps.runtime.now())),
    }
    if TRAITS[channel].has_replies:
        gauges[Metric.OVERDUE_REPLIES] = found.overdue_replies
    pace = {Metric.RATE: found.rate, Metric.CEILING: found.ceiling}
    is_unhealthy = any(value >= _HEALTHY_BELOW.get(name, 1) for name, value in gauges.items())
    with _should_emit_gauges(deps, channel, is_unhealthy=is_unhealthy) as is_wanted:
        if is_wanted or found.rate < found.ceiling:
            deps.runtime.emit(channel, (gauges if is_wanted else {}) | pace)


def _failing_s(pacers: Sequence[Pacer], now: float) -> float:
    """Behind a backup, a silent provider is seldom tried, so no call shows that it still fails."""
    first, trouble = pacers[0], pacers[0].health.trouble
    if not (trouble and first.gate.probing):
        return 0
    is_untried = first.health.is_silent and active_of(pacers) > 0
    return trouble.failing_s + is_untried * (now - trouble.last_at)


@contextmanager
def _should_emit_gauges(
    deps: Dependencies, channel: Channel, *, is_unhealthy: bool
) -> Iterator[bool]:
    """Whether to send the gauges. They are billed for each hour in which they are sent.

    An alarm keeps its state until it gets a new value. So a window keeps the gauges going after
    trouble and after a deploy, and is cleared only once a tick has sent them.
    """
    now = deps.runtime.now()
    window = deps.store.get(GaugeWindow, channel) or GaugeWindow(id=channel)
    if (is_unhealthy or not window.etag) and window.until < now + _ALL_CLEAR_S:
        with suppress(Conflict):
            window = deps.store.put(replace(window, until=now + _ALL_CLEAR_S + PERIOD_S))
    yield is_unhealthy or window.until > 0
    if not is_unhealthy and 0 < window.until < now:
        with suppress(Conflict):
            deps.store.put(replace(window, until=0))
