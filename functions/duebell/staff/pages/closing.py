"""The page on which a manager closes a day, and reopens it."""

from datetime import date, datetime
from typing import Any

from duebell.desk.wording import counted
from duebell.operation import Refusal
from duebell.operations.closures import Close, ListClosures, Reopen
from duebell.staff.request import Request, View

_FIELDS = ("day", "clinician", "template", "ignore_quiet_hours")


def form(request: Request) -> View:
    return _page(request)


def close(request: Request) -> View:
    """Without `confirm`, it is a preview."""
    asked, is_preview = request.given(*_FIELDS), not request.given("confirm")
    try:
        closed = request.call.run(Close, {**asked, "location": request.site, "dry_run": is_preview})
    except Refusal as refusal:
        return _page(request, asked=asked).refused(refusal)
    day = datetime.fromisoformat(asked["day"]).date()
    return _page(request, asked=asked, closed=closed, day=day, is_preview=is_preview)


def reopen(request: Request) -> View:
    try:
        done = request.call.run(
            Reopen, request.given("day", "clinician") | {"location": request.site}
        )
    except Refusal as refusal:
        return _page(request).refused(refusal)
    back = f"Reopened, with {counted(done.reinstated, 'visit')} back on."
    return _page(
        request,
        result=f"{back} Those who were told otherwise get a message, or go on that day's Calls.",
    )


def _page(request: Request, **shown: Any) -> View:
    lines = request.call(ListClosures(location=request.site))
    closures = [(date.fromisoformat(each.day), each.clinician) for each in lines]
    return View("close", {"closures": closures, "asked": {}, "closed": None, **shown})
