"""The pages on which a manager edits texts and sites."""

from typing import Any

from duebell.domain.record import short_hash
from duebell.operation import Refusal
from duebell.operations.edits import ListEdits, ReviewEdit, SaveEdit, ShowEdit
from duebell.staff.request import Request, View

_FIELDS = ("subject", "text", "html", "name", "phone", "address")
_NOT_SAVED = "Nothing is saved yet. Check the preview, and then press Save."
_SAVED = "Saved. Every message from now on has these words, and nothing is sent again."


def index(request: Request) -> View:
    return View("texts", {"edited": set(map(tuple, request.call(ListEdits()).paths))})


def form(request: Request) -> View:
    return _page(request, review=request.call.run(ReviewEdit, _target(request)))


def change(request: Request) -> View:
    """It saves only what has just been previewed."""
    values = {name: request.form[name] for name in _FIELDS if name in request.form}
    asked, seen = {**_target(request), "values": values}, request.form.get("seen", "")
    previewed = short_hash(repr([(name, text.split()) for name, text in values.items() if text]))
    try:
        if request.given("save") and request.form.get("previewed") == previewed:
            is_new = request.call.run(SaveEdit, {**asked, "seen": seen})
            review = request.call.run(ReviewEdit, _target(request))
            return _page(
                request, review=review, result=_SAVED if is_new else "Nothing has changed."
            )
        review = request.call.run(ReviewEdit, asked)
    except Refusal as refusal:
        return _page(request, typed=values).refused(refusal)
    return _page(
        request, review=review, typed=values, seen=seen, previewed=previewed, result=_NOT_SAVED
    )


def _target(request: Request) -> dict[str, str]:
    named = (name for name in ("template", "language", "channel") if name in request.query)
    return {name: request.query[name] for name in named} | {"location": request.site}


def _page(request: Request, **shown: Any) -> View:
    edit = request.call.run(ShowEdit, target := _target(request))
    usual = {"review": None, "typed": edit.values, "seen": edit.seen, "previewed": ""}
    return View("edit", {"edit": edit, "target": target, **usual, **shown})
