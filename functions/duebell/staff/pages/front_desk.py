"""The front desk's pages: the day, calls, replies and patients."""

import secrets
from datetime import date, timedelta
from http import HTTPStatus
from typing import NamedTuple

from duebell.desk.visit_lines import VisitLine
from duebell.domain.replies.staff_text import MAX_CHARACTERS
from duebell.operation import Refusal
from duebell.operations.calls import Called, ShowVisit
from duebell.operations.conversations import ConversationView, ShowConversation, TextBack
from duebell.operations.day import CalledSince, ShowDay
from duebell.operations.lookup import Told
from duebell.operations.people import SetConsent
from duebell.operations.replies import HandleReply, ShowReply, Worklist
from duebell.staff.html import sentence
from duebell.staff.request import Request, View

_LONG_WEEKEND_DAYS = 4
_MAX_CALLS_SHOWN = 200  # of one day


class DaySheet(NamedTuple):
    day: date
    visits: list[VisitLine]
    is_closed: bool
    closed_clinicians: list[str]

    @property
    def to_call(self) -> list[VisitLine]:
        return [each for each in self.visits if each.state == "needs-a-call"]

    @property
    def calls(self) -> list[VisitLine]:
        """With those that are done. Of too many, the ones that were tried least are shown."""
        done = [each for each in self.visits if each.last_call and each.state != "needs-a-call"]
        first = [*sorted(self.to_call, key=lambda each: each.tries), *done][:_MAX_CALLS_SHOWN]
        return sorted(first, key=lambda each: (each.start_at, each.appointment))


def day(request: Request) -> View:
    sheets = _sheets(request)
    calls_to_make = len({line.key for each in sheets for line in each.to_call})
    return View("day", {"sheets": sheets, "calls_to_make": calls_to_make})


def calls(request: Request) -> View:
    """A visit that has moved can be on two days, and is one call."""
    sheets, shown = [], set[str]()
    for each in _sheets(request):
        sheets.append(each._replace(visits=[x for x in each.visits if x.key not in shown]))
        shown |= {line.key for line in each.visits}
    return View("calls", {"sheets": sheets})


def record_call(request: Request) -> View:
    visit = request.given("appointment", "recipient")
    try:
        done = request.call.run(Called, visit | request.given("outcome", "undo", "seen"))
    except Refusal as refusal:
        return View("call", {"line": request.call.run(ShowVisit, visit)}).refused(refusal)
    if not done.line:
        return View("notice", {"title": "Undone", "words": done.answer})
    return View(
        "call", {"line": done.line, "result": "Undone." if request.given("undo") else "Saved."}
    )


def replies(request: Request) -> View:
    return View("replies", {"work": request.call(Worklist(location=request.site))})


def handle_reply(request: Request) -> View:
    try:
        done = request.call.run(HandleReply, request.given("id", "about", "about_all", "texts"))
    except Refusal as refusal:
        reply = request.call.run(ShowReply, request.given("id"))
        return View("reply", {"reply": reply}).refused(refusal)
    return View("reply", {"reply": done.reply, "result": done.summary})


def conversation(request: Request) -> View:
    asked = ShowConversation(conversation=request.key, location=request.site)
    return _conversation(request.call(asked))


def text_back(request: Request) -> View:
    text, token = request.form.get("text", ""), request.form.get("token", "")
    order = TextBack(conversation=request.key, location=request.site, text=text, token=token)
    try:
        return _conversation(request.call(order))
    except Refusal as refusal:
        shown = {"draft": text, "problem": f"Not sent. {sentence(refusal)}"}
        return View("conversation", {**conversation(request).shown, **shown}, HTTPStatus.CONFLICT)


def search_form(request: Request) -> View:
    return View("patients", {"search": "", "found": None})


def search(request: Request) -> View:
    """It is a POST, so that what was typed is in no URL, log or browser history."""
    text = request.form.get("search", "")
    return View("patients", {"search": text, "found": request.call(Told(search=text))})


def patient(request: Request) -> View:
    return View("patients", {"search": "", "found": request.call(Told(patient=request.key))})


def set_consent(request: Request) -> View:
    try:
        done = request.call.run(SetConsent, request.given("recipient", "channel", "allowed"))
    except Refusal as refusal:
        return patient(request).refused(refusal)
    result = "Saved. Others at this address stay opted out." if done.still_opted_out else "Saved."
    return View("patients", {**patient(request).shown, "result": result})


def news(request: Request) -> View:
    """The counts at the top, and the lines on which a colleague has recorded a call."""
    asked = {"location": request.site, "since": request.query.get("since", "")}
    is_behind = asked["since"] != str(request.news.called_at)
    return View(
        "news", {"visits": request.call.run(CalledSince, asked).visits if is_behind else []}
    )


def _sheets(request: Request) -> list[DaySheet]:
    """The day that was asked for, or else today and the next day that has visits."""

    def sheet(day: date | str) -> DaySheet:
        view = request.call(ShowDay(day=str(day), location=request.site))
        shown = date.fromisoformat(view.day)
        return DaySheet(shown, view.visits, view.is_closed, view.closed_clinicians)

    if asked := request.query.get("day"):
        return [sheet(asked)]
    # One day is worked out while the other's reads are under way.
    days = request.today, request.today + timedelta(1)
    today, tomorrow = request.call.deps.runtime.gather(sheet, days)
    later = (sheet(request.today + timedelta(n)) for n in range(2, _LONG_WEEKEND_DAYS + 1))
    after_a_break = None if tomorrow.visits else next((each for each in later if each.visits), None)
    return [today, tomorrow, *([after_a_break] if after_a_break else [])]


def _conversation(view: ConversationView) -> View:
    form = {"token": secrets.token_urlsafe(9), "draft": "", "max_characters": MAX_CHARACTERS}
    return View("conversation", {"talk": view, **form})
