"""Says when a record was true. Nothing after this needs to know how the record came."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple, Self

from duebell.config.model import Config, seconds_in
from duebell.domain.record import DAY_S
from duebell.domain.statements import Span

MAX_AHEAD_S = DAY_S  # by which a sender's clock, or its time zone, may be wrong

_BETWEEN_MESSAGES_S = 1e-6  # keeps messages that arrive together in their order


class Spans(NamedTuple):
    own: Span  # of the visit, or the patient, that the record is about
    rest: Span  # of its file or its call as a whole, and so of its patient's details

    @property
    def presence(self) -> Span:
        """When its visit was in the export, which cannot be before the row last changed."""
        earliest = max(self.rest.earliest, min(self.own.earliest, self.rest.latest))
        return self.rest._replace(earliest=earliest)


@dataclass(frozen=True)
class Dating:
    """When the records of one file, or of one call, were true."""

    span: Span
    # A file shows that none of its rows changed again before this. A call shows nothing like it.
    unchanged_until: float | None = None

    @classmethod
    def of_call(cls, arrived_at: float, as_of: float | None = None) -> Self:
        return cls(Span.at(as_of or arrived_at, arrived_at), as_of)

    @classmethod
    def of_file(
        cls, config: Config, changes: Iterable[str], arrived_at: float, as_of: float | None
    ) -> Self:
        """`changes` has the `updated_at` of its rows. It was exported after the newest of them."""
        if as_of:
            return cls.of_call(arrived_at, as_of)
        periods = (_period(text, config) for text in set(changes))
        dated = [each for each in periods if each and 0 < each[0] <= arrived_at + MAX_AHEAD_S]
        oldest_at = arrived_at - seconds_in(config.import_.export_age)
        begins_at, ends_at = max(dated, default=(oldest_at, oldest_at))
        span = Span(min(begins_at, arrived_at), arrived_at, arrived_at)
        return cls(span, min(ends_at, arrived_at))

    @property
    def is_file(self) -> bool:
        return self.unchanged_until is not None

    def taken_at(self, at: float) -> Self:
        return replace(self, span=self.span._replace(arrived_at=at))

    def spans_of(self, updated_at: float | None, *, is_message: bool, position: int = 0) -> Spans:
        arrived_at = self.span.arrived_at
        if is_message or self.unchanged_until is None:
            arrived_at += position * _BETWEEN_MESSAGES_S
            span = Span.at(updated_at or self.span.latest, arrived_at)
            return Spans(span, span)
        if not updated_at:
            return Spans(self.span, self.span)
        return Spans(Span(updated_at, max(updated_at, self.unchanged_until), arrived_at), self.span)


def _period(text: str, config: Config) -> tuple[float, float] | None:
    """A change that has only a date may have been made at any time of that day."""
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        at = moment.replace(tzinfo=moment.tzinfo or config.zone).timestamp()
        return at, at + (DAY_S if len(text) == len("2027-03-01") else 0)
    return None
