"""What the clinic has told duebell on one subject, and what duebell may therefore believe.

This is no copy of duebell's merge. The clinic knows which of two inputs is really the newer, and
asks duebell to prefer it only if their dates show that too.
"""

import math
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

_DOUBT_S = 600  # An import that is being retried can take this long.

V = TypeVar("V")


class Dating(NamedTuple):
    """When an input was true, and how much of that a reader can tell."""

    true_at: float
    earliest: float
    latest: float
    slack_s: float = 0  # All three may be this much later by duebell's clock.
    file_earliest: float | None = None  # A row's own date may be older than its file's.

    @classmethod
    def exactly(cls, at: float, slack_s: float = 0) -> "Dating":
        return cls(at, at, at, slack_s)

    def is_newer(self, other: "Dating") -> bool:
        """A row that dates itself cannot prove a call wrong that came after its `latest`."""
        is_call = other.file_earliest is None
        true_at = min(self.true_at, self.latest) if is_call else self.true_at
        return true_at > other.true_at + other.slack_s

    def looks_newer(self, other: "Dating") -> bool:
        if self.file_earliest is not None and other.file_earliest is not None:
            return self.file_earliest >= other.file_earliest
        return self.earliest >= other.earliest + other.slack_s

    def surrounds(self, other: "Dating") -> bool:
        """It may be older than the other, and it may be newer."""
        own = min(self.earliest, self.file_earliest or math.inf)
        theirs = max(other.earliest + other.slack_s, other.file_earliest or 0)
        return own <= theirs and other.latest < self.latest


@dataclass
class Statement(Generic[V]):
    """Something that the clinic told duebell."""

    value: V | None  # None: it gave duebell cause for doubt, such as an unreadable row
    dating: Dating
    sent_at: float
    confirmed_at: float = math.inf  # until then, it may or may not have been taken
    omits: frozenset[str] = frozenset()  # the fields that a partial message leaves out
    is_hint: bool = False  # It calls for a line on the call list, but overrules nothing.

    def overrules(self, other: "Statement[V]") -> bool:
        own, theirs = self.dating, other.dating
        return own.is_newer(theirs) and own.looks_newer(theirs) and not self.is_hint


class Statements(Generic[V]):
    """All that the clinic has said on one subject. They may arrive in any order."""

    def __init__(self) -> None:
        self.all: list[Statement[V]] = []

    def say(self, value: V, now: float, dating: Dating | None = None) -> Statement[V]:
        self.all.append(Statement(value, dating or Dating.exactly(now), now))
        return self.all[-1]

    def cast_doubt(self, now: float, file: Dating | None = None) -> None:
        """Until something surely later is confirmed, duebell need not act on what it was told."""
        dating = Dating.exactly(now + _DOUBT_S)
        if file:
            dating = file._replace(true_at=file.latest, earliest=file.latest)
        self.all.append(Statement(None, dating, now))

    def standing(
        self, since: float, until: float, field: str = "", *, by_truth: bool = False
    ) -> list[Statement[V] | None]:
        """Those that may count at some time in this span. None stands for having none yet."""
        sent = [s for s in self.all if s.sent_at <= until and field not in s.omits]
        taken = [s for s in reversed(sent) if s.confirmed_at < since and (field or not s.omits)]
        if by_truth:
            left = [s for s in sent if not any(t.dating.is_newer(s.dating) for t in taken)]
        else:
            left = [s for s in sent if not any(t.overrules(s) for t in taken)]
        return [*left] if taken else [None, *left]

    def possible(self, since: float, until: float, *, by_truth: bool = False) -> list[V | None]:
        """What duebell may believe at some time in this span. None stands for not knowing.

        With `by_truth`, it is only the newest that has reached duebell, whatever its date seems.
        """
        return [
            each.value if each else None for each in self.standing(since, until, by_truth=by_truth)
        ]

    def certain(self, since: float, until: float) -> V | None:
        """What duebell must believe throughout this span, if there is one such thing."""
        first, *others = self.possible(since, until)
        return first if all(each == first for each in others) else None

    def may_be_disputed(self, since: float, until: float, field: str = "") -> bool:
        """Something that may be newer than what stands says otherwise, or either is a bad cell."""
        return any(
            other.value != each.value and other.dating.surrounds(each.dating)
            for each in self.standing(since, until, field)
            if each
            for other in self.all
            if other.sent_at <= until
        )
