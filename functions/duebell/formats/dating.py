"""Says when a record was true. Nothing after this needs to know how the record came."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, NamedTuple, Self

from duebell.config.model import Config, seconds_in
from duebell.domain.record import DAY_S
from duebell.domain.statements import Span

DATE = re.compile(r"\d{4}-\d\d-\d\d")
MAX_AHEAD_S = 300  # by which a sender's clock may be fast; a later date cannot be true

_BETWEEN_MESSAGES_S = 1e-6  # keeps messages that arrive together in their order


class Spans(NamedTuple):
    own: Span  # of the visit, or the patient, that the record is about
    rest: Span  # of what else it shows: that its visit is in the export, and its patient's details
    is_exact: bool = False  # `own` begins at the very moment of the change


@dataclass(frozen=True)
class Dating:
    """When the records of one file, or of one call, were true."""

    span: Span
    # An export was made as a whole: at a time that somebody gave, or after its newest change, which
    # has a time of day or only a date.
    by: Literal["call", "as-of", "times", "dates"] = "call"

    @classmethod
    def of_call(cls, arrived_at: float, as_of: float | None = None) -> Self:
        return cls(Span.at(as_of or arrived_at, arrived_at), "as-of" if as_of else "call")

    @classmethod
    def of_file(
        cls, config: Config, changes: Iterable[str], arrived_at: float, as_of: float | None
    ) -> Self:
        """`changes` has the `updated_at` of its rows."""
        if as_of:
            return cls.of_call(arrived_at, as_of)
        times = ((_epoch(text, config), text) for text in set(changes))
        dated = [(at, text) for at, text in times if 0 < at <= arrived_at + MAX_AHEAD_S]
        oldest_at = arrived_at - seconds_in(config.import_.export_age)
        newest_at, text = max(dated, default=(oldest_at, ""))
        span = Span(min(newest_at, arrived_at), arrived_at, arrived_at)
        return cls(span, "dates" if DATE.fullmatch(text) else "times")

    @property
    def is_export(self) -> bool:
        return self.by != "call"

    def taken_at(self, at: float) -> Self:
        return replace(self, span=self.span._replace(arrived_at=at))

    def spans_of(self, updated_at: float | None, *, is_message: bool, position: int = 0) -> Spans:
        earliest, latest, arrived_at = self.span
        if is_message or not self.is_export:
            span = Span.at(updated_at or latest, arrived_at + position * _BETWEEN_MESSAGES_S)
            return Spans(span, span, is_exact=bool(updated_at) and not is_message)
        if not updated_at or self.by == "as-of":
            return Spans(self.span, self.span)
        # The row was true from its own change until the export, which followed the newest change.
        newest_at = max(earliest, updated_at)
        rest = Span(min(newest_at, latest), latest, arrived_at)
        if self.by == "times":
            return Spans(Span(updated_at, newest_at, arrived_at), rest, is_exact=True)
        # A change that has only a date may have been made at any time of that day.
        own = Span(min(updated_at + DAY_S, newest_at), min(newest_at + DAY_S, latest), arrived_at)
        return Spans(own, rest)


def _epoch(text: str, config: Config) -> float:
    """0 if it cannot be read."""
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or config.zone).timestamp()
    return 0
