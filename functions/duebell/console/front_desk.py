"""What the front desk is shown."""

from typing import Any

from duebell.console.request import Scene
from duebell.domain.record import DAY_S, utc

_REPLY_DAYS = 7
_MOST_REPLIES = 200  # a function's answer has a size limit, and so has a reader
_ENOUGH_ROWS = 500


def told(scene: Scene) -> dict[str, Any]:
    way, value = scene.request.field("way"), scene.request.field("value")
    asked = value and way in ("recipient", "appointment", "phone")
    return {"found": scene.call("told", **{way: value}) if asked else None}


def not_reached(scene: Scene) -> dict[str, Any]:
    day, after = scene.request.field("day") or None, scene.request.after
    rows: list[dict[str, str]] = []
    while True:  # a page can be empty and yet not the last
        page = scene.call("not-reached", day=day, after=after)
        rows += page["appointments"]
        if not (after := page["after"]) or len(rows) >= _ENOUGH_ROWS:
            return {"day": page["date"], "rows": rows, "after": after}


def replies(scene: Scene) -> dict[str, Any]:
    since, after = utc(scene.now - _REPLY_DAYS * DAY_S), None
    found: list[dict[str, str]] = []
    while True:
        page = scene.call("replies", since=since, after=after)
        found += page["replies"]
        if not (after := page["after"]):
            latest = found[::-1][:_MOST_REPLIES]
            return {"replies": latest, "total": len(found), "days": _REPLY_DAYS}
