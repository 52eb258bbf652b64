"""Notices that the HL7 feed has gone quiet while the clinic is open."""

from dataclasses import replace

from duebell.domain.metrics import Metric
from duebell.domain.schedule.feeds import FeedState
from duebell.domain.schedule.opening_hours import OpeningHours
from duebell.ports import Dependencies, update

_WRITE_EVERY_S = 60


def note_feed_heard(deps: Dependencies, at: float) -> None:
    def heard(state: FeedState) -> FeedState:
        is_news = not state.etag or at > state.heard_at + _WRITE_EVERY_S
        return replace(state, heard_at=at) if is_news else state

    update(deps.store, deps.store.get(FeedState, FeedState.id) or FeedState(heard_at=at), heard)


def report_feed_silence(deps: Dependencies) -> None:
    """Nights do not count, and nor do they clear the alarm."""
    config, now = deps.config, deps.runtime.now()
    if not config.hl7.max_silence_s:
        return
    if not (state := deps.store.get(FeedState, FeedState.id)):
        note_feed_heard(deps, now)
    hours = OpeningHours.parse(config.hl7.opening_hours)
    since = state.heard_at if state else now
    silent_s = hours.seconds_between(since, now, config.zone, config.hl7.holidays)
    deps.runtime.emit(None, {Metric.FEED_SILENCE: int(silent_s)})
