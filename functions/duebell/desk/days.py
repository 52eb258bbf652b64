"""Which visits belong on a day's call list. Each site has its own days."""

from datetime import date, datetime, time, timedelta
from itertools import chain
from zoneinfo import ZoneInfo

from duebell import table
from duebell.desk.site_keys import at_site
from duebell.desk.standings import VisitStanding
from duebell.domain.record import DAY_S, day_of
from duebell.domain.reminders.notices import DAY, ON_OR_OFF, SITE
from duebell.domain.schedule.source import Appointment
from duebell.ports import Dependencies
from duebell.queries import WHOLE_PAGE, first_page, keys_by_time, read_records

_CLOCK_CHANGE_S = 3600


def visits_around(
    deps: Dependencies, day: date | None, after: str | None, location: str = ""
) -> tuple[list[Appointment], str | None]:
    """A page of those that may be on `day`, or tomorrow, in any zone."""
    store, now = deps.store, deps.runtime.now()
    span = now, now + 2 * DAY_S + _CLOCK_CHANGE_S
    if day:
        noon_at = datetime.combine(day, time(12), deps.config.zone).timestamp()
        span = max(1, noon_at - DAY_S), noon_at + DAY_S
    calendar = keys_by_time(
        store,
        "calendar",
        table.CALENDAR,
        *span,
        after,
        WHOLE_PAGE if location else deps.desk_page_size,
    )
    keys, next_after = first_page(at_site(deps, calendar, location), deps.desk_page_size)
    listings = (
        keys_by_time(store, "calendar", table.LISTINGS, first_at, last_at, None)
        for first_at, last_at in ((0.0, 0.0), span)
    )
    listed = dict.fromkeys(map(table.id_in, at_site(deps, chain(*listings), location)))
    own = [key for key in keys if table.id_in(key) not in listed]  # The first page has those.
    visits = read_records(
        store, Appointment, own if after else [*listed, *own], deps.desk_page_size
    )
    return [v for v in visits if v.id in listed or _may_be_on(v, day_for(v, day, now))], next_after


def ids_on(deps: Dependencies, day: date, location: str) -> list[str]:
    """Finds the visits that may be on a site's day, by that site's clock alone and all at once."""
    zone = deps.config.zone_of(location)
    first_at, end_at = (
        datetime.combine(day + timedelta(n), time(), zone).timestamp() for n in (0, 1)
    )

    def read(query: tuple[str, float, float]) -> list[str]:
        return list(keys_by_time(deps.store, "calendar", *query, None, WHOLE_PAGE))

    span = first_at, end_at - 1
    queries = [(table.CALENDAR, *span), (table.LISTINGS, *span), (table.LISTINGS, 0.0, 0.0)]
    keys = at_site(deps, chain(*deps.runtime.gather(read, queries)), location)
    return list(dict.fromkeys(map(table.id_in, keys)))


def _may_be_on(visit: Appointment, day: date) -> bool:
    """Only a visit with a past can be on another day's list, so others' reminders go unread."""
    has_a_past = visit.earlier or visit.doubt or visit.calls
    return bool(has_a_past) or day_of(visit.start_at, visit.zone) == day


def day_for(visit: Appointment, day: date | None, now: float) -> date:
    return day or day_of(now, visit.zone) + timedelta(1)


def belongs_on(found: VisitStanding, day: date, location: str, now: float, zone: ZoneInfo) -> bool:
    """Whether the visit is on that day at that site, or may be, or its patient believes so."""
    visit = found.visit
    times, sites = {visit.start_at}, {"", visit.location}
    for notice, facts in found.standing.misleading.items():
        if (quote := notice.quote) and not quote.is_cancelled:
            times |= {quote.start_at} if facts & {ON_OR_OFF, DAY} else set()
            sites |= {quote.location} if facts & {ON_OR_OFF, SITE} else set()
    if doubt := visit.doubt:
        times.add(doubt.start_at)
        sites |= {doubt.location, visit.location or location}
    is_on_day = day in {day_of(at, zone) for at in times if at}
    if doubt and doubt.may_be_any_day:
        is_on_day |= now < visit.matters_until and day >= day_of(now, zone)
    return is_on_day and location in sites
