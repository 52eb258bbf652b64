"""Every change to an appointment or a series, as a pure function.

As with a reminder's transitions, each returns the very source that it was given if it does not
apply. None of them plans: `intake.planner` does that for whatever has changed.
"""

from collections.abc import Iterable
from dataclasses import replace

from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import day_of
from duebell.domain.reminders.notices import Quote
from duebell.domain.schedule.exports import Version
from duebell.domain.schedule.feeds import FILE_AGE_S, FeedHistory, Messages
from duebell.domain.schedule.source import Appointment, Hold, Override, Source, SourceStatus


def is_outdated(version: Version, source: Source, *, cancels: bool) -> bool:
    """Of two with one time, a cancellation wins: a needless reminder is the worse mistake."""
    if version.at != source.updated_at:
        return version.at < source.updated_at
    if cancels or source.status != "booked":
        return not cancels
    return version.as_of < source.version.as_of


def has_had(source: Source, message_id: str) -> bool:
    return bool(source.feed and message_id in source.feed.message_ids)


def last_stated_at(source: Source, field: str = "") -> float:
    """A message from before then says nothing new about this field, or about the whole visit."""
    feed, version = source.feed or FeedHistory(), source.version
    times = [
        feed.stated_at.get(field, feed.sent_at),
        source.hold.version.changed_at if source.hold else 0,
    ]
    is_feeds_version = feed.sent_at and version.changed_at == feed.sent_at  # see `note_messages`
    if not is_feeds_version:  # a file or the API has written since
        times.append(version.changed_at or version.as_of - FILE_AGE_S)
    return max(times)


def would_undo_feed(new: Source, source: Source, now: float) -> bool:
    """Whether it says just what the visit was, before a feed changed it."""
    if not (feed := source.feed) or (source.hold and source.hold.slot_hash == new.slot_hash):
        return False
    is_only_cancelled = not source.start_at and new.status == "booked" and feed.is_recent(now)
    return is_only_cancelled or any(feed.has_just_replaced(each, now) for each in new.hashes)


def note_feed_change(old: Source, passed: Iterable[Source], new: Source, now: float) -> Source:
    """A feed has made `new` of `old`, by way of `passed`. If it is now held, none of it is sure."""
    states = [old] * bool(old.updated_at) + list(passed)
    before, after = [h for each in states for h in each.hashes], [] if new.hold else new.hashes
    return replace(new, feed=(new.feed or FeedHistory()).with_change(before, after, now))


def note_messages(source: Source, messages: Messages, version: Version) -> Source:
    times = messages.stated_at or {}
    sent_at = max([version.at, *times.values()])
    older = {field: at for field, at in times.items() if at < sent_at}
    feed = replace(source.feed or FeedHistory(), sent_at=sent_at, stated_at=older)
    return replace(
        source, version=Version(version.as_of, sent_at), feed=feed.with_messages(messages.ids)
    )


def book(source: Source, new: Source) -> Source:
    """The record system says that it is on, as in `new`."""
    booked = replace(source, status="booked", hold=None, vanished_at=0)
    known = (name for name in source.SLOT if getattr(source, name))  # a rejected row has gaps
    moved = source.status != "booked" or any(getattr(source, n) != getattr(new, n) for n in known)
    # A closure is about a day, so a visit leaves it even by a move that was made before.
    if (override := source.override) and (override.template or new.updated_at > override.at):
        clinician = new.clinician if isinstance(new, Appointment) else ""  # blank: not known
        is_handed_over = clinician and not override.covers_clinician(clinician)
        booked = replace(booked, override=None) if moved or is_handed_over else booked
    if booked == source and source.says_the_same_as(new):
        return _with_time_of(new.version, source)
    names = (*new.SLOT, *new.DETAILS, "recipient_key", "data", "version")
    whose = source.first_recipient if source.recipient == new.recipient else ""
    changes = {name: getattr(new, name) for name in names}
    return _unanswered_if_moved(booked, replace(booked, first_recipient=whose, **changes))


def _unanswered_if_moved(old: Source, new: Source) -> Source:
    if not (isinstance(old, Appointment) and isinstance(new, Appointment)):
        return new
    # Patients go by the wall clock, so a new zone can be a move too.
    was, is_now = (Quote(each.start_at, each.timezone, each.location) for each in (old, new))
    return (
        new
        if old.has_slot_of(new) and not was.untrue_facts(is_now)
        else replace(new, response=None, disowned=None)
    )


def end(source: Source, status: SourceStatus, version: Version) -> Source:
    """The record system says that it is off, or over."""
    if source.etag and source.status == status and not source.hold:
        return _with_time_of(version, source)
    return replace(source, status=status, version=version, hold=None, vanished_at=0)


def restate(source: Source, version: Version) -> Source:
    """The record system says that nothing has changed, so anything older is out of date."""
    return replace(source, version=version) if version.at > source.updated_at else source


def attend(source: Source, new: Appointment) -> Source:
    """The record system says that its patient came, or did not. The report needs the details."""
    ended = end(source, new.status, new.version)
    lacks_site = isinstance(source, Appointment) and source.location and not new.location
    if lacks_site or not new.start_at:
        return ended
    # Some exports give the time of arrival, which is no move.
    is_as_booked = (
        isinstance(source, Appointment)
        and source.start_at
        and (source.location, day_of(source.start_at, source.zone))
        == (new.location, day_of(new.start_at, source.zone))
    )
    names = [] if is_as_booked else ["start_at", "timezone", "location"]
    if new.recipient and new.recipient != source.recipient:  # so a former patient is called
        names += ["recipient", "recipient_key", "data"]
    placed = replace(ended, **{name: getattr(new, name) for name in names})
    return (
        ended
        if placed == ended
        else _unanswered_if_moved(ended, replace(placed, version=new.version))
    )


def hold(source: Source, new: Hold) -> Source:
    """Its `version` stays, because the mended row may well have the same `updated_at`."""
    is_news = source.hold is None or source.hold.version.is_before(new.version)
    return replace(source, hold=new) if is_news else source


def mark_missing(source: Source, version: Version) -> Source:
    """A snapshot lacks it."""
    newer = version.is_before(source.version) or (
        source.hold and version.is_before(source.hold.version)
    )
    if newer or source.vanished_at or source.status != "booked":
        return source
    return replace(source, vanished_at=version.as_of, hold=None)


def set_override(source: Source, override: Override | None) -> Source:
    """The first order stands, unless it was the API's, or a closure is to be told another way."""
    old = source.override
    if old and override:
        how = {(each.template, each.ignores_quiet_hours) for each in (old, override)}
        is_retold = old.template and override.template and len(how) > 1
        if not (is_retold or (old.by_api and not override.by_api)):
            return source
    return source if old == override else replace(source, override=override)


def merge(source: Source, retired_key: str, survivor: Recipient) -> Source:
    if source.recipient_key != retired_key:
        return source
    whose = source.first_recipient or source.recipient
    return replace(
        source, recipient=survivor.reference, recipient_key=survivor.id, first_recipient=whose
    )


def _with_time_of(version: Version, source: Source) -> Source:
    """An unchanged row is written only for a time of its own, or every night would cost."""
    return replace(source, version=version) if version.changed_at > source.updated_at else source
