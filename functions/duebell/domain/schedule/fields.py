"""The fields of a statement about a visit or a series, beyond those of its record."""

from datetime import datetime

from duebell.domain.record import END_OF_TIME
from duebell.domain.statements import Span

# A rejected record states each of its fields under this name, so the last good value stays known.
REJECTED = "rejected.{}"
UNREADABLE, AWAITED = "?", "awaited"  # its values there; the second for a patient who is to come
READ = "read"  # a whole record was read, which settles all that was rejected before it

# Whose slot a cancellation says it is. That moves nothing, but shows which booking it may mean.
CANCELLED = "cancelled.{}"

# The status of an exactly dated record that says the visit is off, kept for a tie with a booking.
ENDED = "ended"

PRESENT = "present"  # the record system had the visit
# A file lacked the visit at this time and site, but may not have been whole. Such a file is not
# kept among the snapshots, so the value says what it covered, for a move that arrives after it.
MAYBE_ABSENT = "maybe-absent.{}"

NAMED = "named.{}"  # the visit was given to the patient with this key, if only for a time
MEANT_FOR = "meant_for"  # whose visit it was, in a statement that does not give it to anybody
VARIABLE = "data.{}"  # one variable of the template data, as JSON
CONTACTS = "contacts"  # the addresses that the record chose, by their keys
CONFIDENTIAL = "confidential"  # names such a plan that the visit has had, and is never blank
# One comes with each status that is booked, and is blank unless that says Confirmed. Patches have a
# field of their own, because a feed may say Booked of a visit that the export calls Confirmed.
CONFIRMED, CONFIRMED_BY_PATCH = CONFIRMATIONS = ("confirmed", "confirmed.patch")
ATTENDED = "attended"  # the time, zone and site in a row that says the patient came, or did not
# The site in such a row, which may be blank. It is UNREADABLE if its patient, time or site was.
OUTCOME_SITE = "outcome_site"

# Data belongs to a patient, a zone to a site and a plan to a type, so a statement keeps these.
CONTEXT = ("recipient", MEANT_FOR, "location", "type")


def absent(location: str, start_at: float) -> str:
    """A whole file lacked it. That says nothing if it had already moved out of those days."""
    return f"absent.{_slot(location, start_at)}"


def maybe_absent(location: str, start_at: float) -> str:
    return MAYBE_ABSENT.format(_slot(location, start_at))


def start_text(local: datetime) -> str:
    """On the wall clock, unless a clock change makes that ambiguous."""
    return (local if local.fold else local.replace(tzinfo=None)).isoformat()


def _slot(location: str, start_at: float) -> str:
    return f"{int(start_at)}/{location}"


def as_never_booked(outcome: Span) -> Span:
    """Dates the booking that an outcome implies: before any real one, and in its own order."""
    at = outcome.latest / END_OF_TIME
    return Span(at, at, at)


def is_never_booked(start: Span) -> bool:
    return 0 < start.latest < 1
