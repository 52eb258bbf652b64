"""The one rule for which version of a visit or a patient is true.

Every input says that some fields had some values, at a moment between two times. For each field,
the statement that is certainly the newest stands. The one that may be the newest is kept beside it,
and if the two differ then the sources disagree. Both are maximums, so the order in which statements
are merged, and how often, makes no difference.
"""

from collections.abc import Callable, Container, Iterable
from typing import NamedTuple, Self

from duebell.domain.record import END_OF_TIME

_MAX_MESSAGE_IDS = 20


class Span(NamedTuple):
    earliest: float
    latest: float
    arrived_at: float  # only breaks a tie

    @classmethod
    def at(cls, moment: float, arrived_at: float) -> Self:
        return cls(moment, moment, arrived_at)

    def winning_ties(self) -> Self:
        """Its statement then stands in a tie, but never counts as one that may be newer."""
        return self._replace(latest=0, arrived_at=END_OF_TIME)


class Statement(NamedTuple):
    span: Span
    values: dict[str, str]


Statements = tuple[Statement, ...]

_NOTHING = Statement(Span(-1, -1, -1), {})


def newness(span: Span, *, at_best: bool = False) -> tuple[float, ...]:
    """How new it certainly is, or with `at_best` how new it may be. The greater is the newer."""
    if at_best:
        return span.latest, span.earliest, span.arrived_at
    return span.earliest, span.arrived_at


class Newest:
    """The newest statement of each field."""

    def __init__(self, statements: Iterable[Statement], *, at_best: bool = False) -> None:
        self._at_best = at_best
        self.by_field: dict[str, Statement] = {}
        ranks: dict[str, tuple[tuple[float, ...], str]] = {}
        for statement in statements:
            own = newness(statement.span, at_best=at_best)
            for field, value in statement.values.items():
                # With nothing else to go by, the values decide, so that the order cannot.
                if field not in ranks or (own, value) > ranks[field]:
                    ranks[field], self.by_field[field] = (own, value), statement
        self.values = {field: value for field, (_, value) in ranks.items()}

    def of(self, field: str) -> Statement:
        return self.by_field.get(field, _NOTHING)

    def is_after(self, statement: Statement, *fields: str) -> bool:
        """Whether it is newer than all that was said of these fields."""
        own = newness(statement.span, at_best=self._at_best)
        return all(own > newness(self.of(each).span, at_best=self._at_best) for each in fields)


def merge(stored: Statements, new: Iterable[Statement], context: Container[str] = ()) -> Statements:
    """Only what can still count. A statement keeps its `context` fields as long as any other."""
    every = [*stored, *new]
    wanted: dict[int, set[str]] = {id(each): set() for each in every}
    for newest in (Newest(every), Newest(every, at_best=True)):
        for field, statement in newest.by_field.items():
            wanted[id(statement)].add(field)
    kept = (
        Statement(each.span, {k: v for k, v in each.values.items() if k in fields or k in context})
        for each in every
        if (fields := wanted.pop(id(each), None))
    )
    return tuple(sorted(kept, key=lambda each: each.span))


def without(statements: Statements, is_forgotten: Callable[[Statement, str], bool]) -> Statements:
    """For values that must no longer be stored. `is_forgotten` takes a statement and a field."""
    kept = (
        Statement(each.span, {k: v for k, v in each.values.items() if not is_forgotten(each, k)})
        for each in statements
    )
    return tuple(each for each in kept if each.values)


def with_message_id(known: tuple[str, ...], id: str) -> tuple[str, ...]:
    """A message's time is often a whole minute, so only its id shows that it is a resend."""
    return (*known, id)[-_MAX_MESSAGE_IDS:] if id and id not in known else known
