"""What the front desk is shown."""

from typing import Any

from duebell.console.request import WidgetInput
from duebell.domain.record import DAY_S, utc
from duebell.operations.base import pages
from duebell.operations.desk import NotReached, Told, Unreached
from duebell.operations.people import Replies

_REPLY_DAYS = 7
_MAX_REPLIES = 200  # a function's answer has a size limit, and so has a reader
_ENOUGH_ROWS = 500


def told(given: WidgetInput) -> dict[str, Any]:
    way, value = given.request.field("way"), given.request.field("value")
    asked = value and way in ("recipient", "appointment", "phone")
    return {"found": given.call.run(Told, {way: value}) if asked else None}


def not_reached(given: WidgetInput) -> dict[str, Any]:
    day, first = given.request.field("day") or None, given.request.after
    rows: list[Unreached] = []
    for page in pages(given.call, lambda after: NotReached(day=day, after=after or first)):
        if len(rows := rows + page.appointments) >= _ENOUGH_ROWS:
            break
    return {"day": page.date, "rows": rows, "after": page.after}


def replies(given: WidgetInput) -> dict[str, Any]:
    since = utc(given.now - _REPLY_DAYS * DAY_S)
    found = pages(given.call, lambda after: Replies(since=since, after=after))
    latest = [reply for page in found for reply in page.replies][::-1]
    return {"replies": latest[:_MAX_REPLIES], "total": len(latest), "days": _REPLY_DAYS}
