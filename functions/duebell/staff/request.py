"""What a page is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from http import HTTPStatus
from typing import Any, NamedTuple

from duebell.config.model import Config
from duebell.domain.record import day_of
from duebell.operation import BadRequest, Forbidden, NotFound, Refusal
from duebell.operations.day import NewsView
from duebell.operations.dispatcher import Dispatcher
from duebell.staff.html import sentence

_LAG_S = 3
_STATUSES = {
    BadRequest: HTTPStatus.BAD_REQUEST,
    Forbidden: HTTPStatus.FORBIDDEN,
    NotFound: HTTPStatus.NOT_FOUND,
}


@dataclass(frozen=True)
class Request:
    call: Dispatcher  # It knows who has signed in, and refuses what they may not see or do.
    config: Config
    now: float
    site: str
    news: NewsView  # It was read first, so the page is at least as new.
    query: Mapping[str, str]
    form: Mapping[str, str]
    file: bytes
    key: str  # the keyed hash or the id at the end of the path, if it has one

    @property
    def today(self) -> date:
        return day_of(self.now, self.config.zone_of(self.site))

    @property
    def has_calls_until(self) -> float:
        """A page's reads may lag, so it asks for the very latest calls once more."""
        return min(self.news.called_at, self.now - _LAG_S)

    def given(self, *names: str) -> dict[str, str]:
        """Those of the form's fields that are filled in."""
        return {name: self.form[name] for name in names if self.form.get(name)}


class View(NamedTuple):
    template: str
    shown: Mapping[str, Any]
    status: HTTPStatus = HTTPStatus.OK

    def refused(self, refusal: Refusal) -> "View":
        """The same page, which now says why the request was not carried out."""
        status = _STATUSES.get(type(refusal), HTTPStatus.CONFLICT)
        return View(self.template, {**self.shown, "problem": sentence(refusal)}, status)


class Redirect(NamedTuple):
    path: str


class Download(NamedTuple):
    name: str
    csv: str


Page = Callable[[Request], View | Redirect | Download]
