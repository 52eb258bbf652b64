"""The people who use the staff app, their sessions, and what they share at a desk."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

from duebell.domain.record import Record

StaffRole = Literal["desk", "manager"]

_MAX_RECENT_CALLS = 40


class Viewer(NamedTuple):
    """Somebody who is signed in, as far as it decides what they may see and do."""

    email: str
    role: StaffRole
    sites: tuple[str, ...]  # Empty means every site.
    site: str  # They are working here now. It is empty if the clinic has no sites.


class Audience(NamedTuple):
    """The staff of one site. What is confidential is only for those who are working there now."""

    site: str
    is_confidential: bool = False


EVERYBODY = Audience("")


def narrowest(audiences: Iterable[Audience]) -> tuple[Audience, ...]:
    """Who may read words that could be meant for any of these."""
    every = sorted(set(audiences))
    return tuple([each for each in every if each.is_confidential] or every)


@dataclass(frozen=True, kw_only=True)
class StaffMember(Record):
    """Its id is the keyed hash of the email address in lower case."""

    KIND = "staff"

    email: str = field(repr=False)
    role: StaffRole
    sites: tuple[str, ...] = ()  # Empty means every site.
    added_at: float
    invitation: str = ""  # It is new each time they are added, so no earlier session comes back.
    # The identity provider's id for them. Once it is known, no other account can use this address.
    subject: str = field(default="", repr=False)
    issuer: str = ""  # The subject means something only at this provider.


@dataclass(frozen=True, kw_only=True)
class StaffSession(Record):
    """Its id is the keyed hash of the cookie's value, so the table holds nothing that signs in."""

    KIND = "session"

    member: str
    invitation: str = ""  # This is the member's, as it was when they signed in.
    began_at: float
    used_at: float
    has_ended: bool = False


class RecentCall(NamedTuple):
    at: float
    site: str
    visit: str


@dataclass(frozen=True, kw_only=True)
class RecentCalls(Record):
    """The visits on which a call was last recorded or undone, so that open pages can catch up."""

    KIND = "recent-calls"

    id: str = "all"
    calls: tuple[RecentCall, ...] = ()

    def plus(self, call: RecentCall, purge_at: int) -> Self:
        return replace(self, calls=(*self.calls, call)[-_MAX_RECENT_CALLS:], purge_at=purge_at)
