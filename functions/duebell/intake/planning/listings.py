"""Puts a visit on the call lists of other days and sites, where its patient may turn up."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from duebell import table
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.source import Appointment, Listing, Source
from duebell.ports import Dependencies, update
from duebell.table import keep_until


def write_listings(deps: Dependencies, visit: Appointment, reminders: Collection[Reminder]) -> None:
    """Like an index key, a listing is only a hint: the call list reads the visit itself."""
    now = deps.runtime.now()
    times = {at for at in times_told(visit, reminders) if at > now}
    sites = _sites_of(visit, reminders)
    if visit.doubt and (visit.doubt.start_at or visit.doubt.may_be_any_day):
        times.add(visit.doubt.start_at)
    if "calendar" in table.index_keys(visit):
        times.discard(visit.start_at)
        # The calendar has it under its own site only.
        times |= {visit.start_at} if sites[1:] and visit.start_at > now else set()
    elif visit.corrections:
        times.add(visit.start_at)
    for at in sorted(times):
        purge_at = keep_until(Listing, deps.config, at or max(now, visit.start_at))
        _keep(
            deps,
            Listing(
                id=f"{int(at)}:{visit.id}",
                at=at,
                visit=visit.id,
                recipient_key=visit.recipient_key,
                sites=sites if deps.config.locations and all(sites) else (),
                purge_at=purge_at,
            ),
        )


def list_before_change(deps: Dependencies, old: Source, new: Source) -> None:
    """A visit is listed before it leaves its place in the calendar, so that no crash hides it."""
    if not (isinstance(new, Appointment) and old.start_at > deps.runtime.now()):
        return
    was, will_be = (table.index_keys(each).get("calendar") for each in (old, new))
    if was and was != will_be:
        reminders = deps.store.get_many(Reminder, new.reminder_ids).values()
        # Whether a correction is needed is not known yet.
        write_listings(deps, replace(new, planned=()), reminders)


def times_told(visit: Appointment, reminders: Iterable[Reminder]) -> list[float]:
    """Every start that a message or the desk may have given for it."""
    by_message = [each.quoted_at for each in reminders if each.notices]
    return by_message + [call.quote.start_at for call in visit.calls if call.quote]


def _sites_of(visit: Appointment, reminders: Iterable[Reminder]) -> tuple[str, ...]:
    """Its own, which may be empty, and every other that it has been said to be at."""
    quotes = [notice.quote for each in reminders for notice in each.notices]
    quotes += [call.quote for call in visit.calls]
    others = {quote.location for quote in quotes if quote} | {visit.site, visit.assumed_site}
    others |= {visit.doubt.location} if visit.doubt else set()
    return tuple(sorted({visit.location} | others - {""}))


def _keep(deps: Dependencies, listing: Listing) -> None:
    def renew(stored: Listing) -> Listing:
        new = replace(listing, etag=stored.etag)
        return stored if stored.etag and new == stored else new

    update(deps.store, deps.store.get(Listing, listing.id) or listing, renew)
