"""What the front desk is shown."""

from collections import Counter
from datetime import date
from itertools import groupby
from typing import Any, NamedTuple

from duebell.console.request import WidgetInput
from duebell.desk.reply_lines import ReplyLine
from duebell.desk.wording import MESSAGES
from duebell.domain.record import day_of
from duebell.operation import pages
from duebell.operations.call_list import CallLine, NotReached
from duebell.operations.lookup import Told
from duebell.operations.replies import RECENT_DAYS, Worklist

_PAGE_ROWS = 100


class CallGroup(NamedTuple):
    location: str
    day: date
    total: int  # on every page
    lines: list[CallLine]


def told(given: WidgetInput) -> dict[str, Any]:
    search = given.request.field("value")
    found = given.call.run(Told, {"search": search}) if search else None
    return {"found": found, "messages": {name: MESSAGES[name] for name in given.config.channels}}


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
    request, site = given.request, given.request.field("site")
    after = request.after if request.choice == site else None
    page = given.call(Worklist(location=site, after=after))

    def heading(reply: ReplyLine) -> str:
        no_site = "Site unknown" if given.config.locations else "To handle"
        return (reply.location or no_site) if reply.open else "Nothing more to do"

    return {
        "page": page,
        "groups": [(name, list(lines)) for name, lines in groupby(page.replies, heading)],
        "numbers": (page.first + 1, page.first + len(page.replies), page.open + page.others),
        "next_page": {"after": page.after, "choice": site} if page.after else None,
        "days": RECENT_DAYS,
    }
