"""What the front desk is shown."""

from collections import Counter
from datetime import date
from itertools import groupby
from typing import Any, NamedTuple

from duebell.console.request import WidgetInput
from duebell.domain.record import DAY_S, day_of, utc
from duebell.operations.base import pages
from duebell.operations.call_list import CallLine, NotReached
from duebell.operations.lookup import Told
from duebell.operations.people import Replies

_REPLY_DAYS = 7
_MAX_REPLIES = 200  # a function's answer has a size limit, and so has a reader
_PAGE_ROWS = 100


class CallGroup(NamedTuple):
    location: str
    day: date
    total: int  # on every page
    lines: list[CallLine]


def told(given: WidgetInput) -> dict[str, Any]:
    search = given.request.field("value")
    return {"found": given.call.run(Told, {"search": search}) if search else None}


def not_reached(given: WidgetInput) -> dict[str, Any]:
    """The whole day is read, so that the counts are true, and one page of it is shown."""
    request, config = given.request, given.config
    day, site = request.field("day") or None, request.field("site")
    found = list(pages(given.call, lambda after: NotReached(day=day, location=site, after=after)))
    everybody = sorted((line for page in found for line in page.appointments), key=_position)
    to_call = [line for line in everybody if line.reason != "not-yet"]
    lines = to_call if request.field("show") == "calls" else everybody
    # A page's button belongs to the list that it was drawn with, and not to a day typed since.
    choice = "|".join(map(request.field, ("day", "site", "show")))
    after = request.after if request.choice == choice else None
    first = sum(_position(line) <= after for line in lines) if after else 0
    first = first if first < len(lines) else 0
    shown = lines[first : first + _PAGE_ROWS]
    totals = Counter((line.location, line.day) for line in lines)
    groups = [
        CallGroup(location, date.fromisoformat(its_day), totals[location, its_day], list(group))
        for (location, its_day), group in groupby(shown, lambda line: (line.location, line.day))
    ]
    listed = date.fromisoformat(found[0].date)
    return {
        "groups": groups,
        "day": listed,
        "is_over": listed < day_of(given.now, config.zone_of(site)),
        "to_call": len(to_call),
        "waiting": len(everybody) - len(to_call),
        "numbers": (first + 1, first + len(shown), len(lines)),
        "next_page": {"after": _position(shown[-1]), "choice": choice}
        if lines[first + _PAGE_ROWS :]
        else None,
    }


def _position(line: CallLine) -> str:
    return "\t".join((line.location, line.day, line.start, line.appointment, line.recipient))


def replies(given: WidgetInput) -> dict[str, Any]:
    since = utc(given.now - _REPLY_DAYS * DAY_S)
    found = pages(given.call, lambda after: Replies(since=since, after=after))
    latest = [reply for page in found for reply in page.replies][::-1]
    return {"replies": latest[:_MAX_REPLIES], "total": len(latest), "days": _REPLY_DAYS}
