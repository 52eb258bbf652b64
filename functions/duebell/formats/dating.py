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

_FAST_CLOCK_S = 10  # A sender's clock may be this far ahead, and still be believed.
_BETWEEN_MESSAGES_S = 1e-6  # This keeps messages that arrive together in their order.


class Spans(NamedTuple):
    own: Span  # of the visit, or the patient, that the record is about
    rest: Span  # of what else it shows: that its visit is in the export, and its patient's details
    changed: Span | None = None  # what its `updated_at` can mean
    is_exact: bool = False  # `own` begins at the very moment of the change


@dataclass(frozen=True)
class Dating:
    """When the records of one file, or of one call, were true."""

    span: Span
    # An export was made as a whole: at a time that somebody gave, or else after its newest change.
    by: Literal["call", "as-of", "changes"] = "call"
    has_only_dates: bool = False  # its `updated_at` has no time of day

    @classmethod
    def of_call(cls, arrived_at: float, as_of: float | None = None) -> Self:
        return cls(Span.at(as_of or arrived_at, arrived_at), "as-of" if as_of else "call")

    @classmethod
    def of_file(
        cls, config: Config, changes: Iterable[str], arrived_at: float, as_of: float | None
    ) -> Self:
        """`changes` has the `updated_at` of its rows."""
        times = ((_epoch(text, config), text) for text in set(changes))
        dated = [(at, text) for at, text in times if 0 < at <= arrived_at + _FAST_CLOCK_S]
        oldest_at = arrived_at - seconds_in(config.import_.export_age)
        newest_at, text = max(dated, default=(oldest_at, ""))
        span = Span(as_of or min(newest_at, arrived_at), as_of or arrived_at, arrived_at)
        return cls(span, "as-of" if as_of else "changes", bool(DATE.fullmatch(text)))

    @property
    def is_export(self) -> bool:
        return self.by != "call"

    def taken_at(self, at: float) -> Self:
        return replace(self, span=self.span._replace(arrived_at=at))

    def spans_of(self, updated_at: float | None, *, is_message: bool, position: int = 0) -> Spans:
        if is_message or not self.is_export:
            return self._of_message(updated_at, position, is_exact=not is_message)
        if not updated_at:
            return Spans(self.span, self.span)
        earliest, latest, arrived_at = self.span
        # A change that has only a date may have been made at any time of that day.
        vague_s = DAY_S if self.has_only_dates else 0
        changed = Span(min(updated_at, latest), min(updated_at + vague_s, latest), arrived_at)
        if self.by == "as-of" or updated_at > latest + _FAST_CLOCK_S:
            return Spans(self.span, self.span, changed)
        # The row was true from its own change until the export, which followed the newest change.
        newest_at = max(earliest, updated_at)
        until = max(newest_at, min(newest_at + vague_s, latest))
        own = Span(min(updated_at + vague_s, newest_at), until, arrived_at)
        rest = Span(min(newest_at, latest), latest, arrived_at)
        return Spans(own, rest, changed, is_exact=not vague_s)

    def _of_message(self, updated_at: float | None, position: int, *, is_exact: bool) -> Spans:
        """A date in the future must not outrank what really comes later, but may still be right."""
        at, now = updated_at or self.span.latest, self.span.arrived_at
        earliest = at if at <= now + _FAST_CLOCK_S else now
        span = Span(earliest, at, now + position * _BETWEEN_MESSAGES_S)
        return Spans(span, span, span if updated_at else None, is_exact and bool(updated_at))


def _epoch(text: str, config: Config) -> float:
    """0 if it cannot be read."""
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or config.zone).timestamp()
    return 0
