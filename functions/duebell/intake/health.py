"""Records when each export and feed last came, and what was wrong with it."""

from dataclasses import replace

from duebell import table
from duebell.domain.metrics import Metric
from duebell.domain.schedule.feeds import EXPORT, HL7, FeedState, export_of
from duebell.domain.schedule.imports import ImportReport
from duebell.domain.schedule.opening_hours import OpeningHours
from duebell.ports import Dependencies, update

_WRITE_EVERY_S = 60


def note_heard(deps: Dependencies, feed: str, at: float) -> None:
    def heard(state: FeedState) -> FeedState:
        is_news = not state.etag or state.is_awaited or at > state.heard_at + _WRITE_EVERY_S
        return replace(state, heard_at=at, is_awaited=False) if is_news else state

    first = FeedState(id=feed, heard_at=at)
    update(deps.store, deps.store.get(FeedState, feed, consistent=False) or first, heard)


def store_report(deps: Dependencies, report: ImportReport) -> None:
    """Safe to repeat. If the report is there already, it only gains an outcome that it lacks."""
    first = replace(report, purge_at=table.keep_until(ImportReport, deps.config, report.at))
    report = update(
        deps.store, first, lambda old: replace(old, outcome=old.outcome or report.outcome)
    )
    outcome = report.outcome
    if outcome and outcome.is_a_good_export and not report.is_preview:
        sites = [export_of(each) for each in outcome.sites if each in deps.config.locations]
        deps.runtime.gather(lambda feed: note_heard(deps, feed, report.at), [EXPORT, *sites])


def feed_silence_s(deps: Dependencies, since: float) -> float:
    """Nights do not count, and nor do they clear the alarm."""
    config, hours = deps.config, OpeningHours.parse(deps.config.hl7.opening_hours)
    return hours.seconds_between(since, deps.runtime.now(), config.zone, config.hl7.holidays)


def report_feed_silence(deps: Dependencies) -> None:
    if deps.config.hl7.max_silence_s:
        first = FeedState(heard_at=deps.runtime.now(), is_awaited=True)
        state = deps.store.get(FeedState, HL7) or update(deps.store, first, replace)
        deps.runtime.emit(None, {Metric.FEED_SILENCE: int(feed_silence_s(deps, state.heard_at))})
