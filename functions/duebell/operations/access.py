"""Decides whether somebody who is signed in may run an operation, before it runs.

It goes by the names of the request's fields. What an operation finds for itself, as a search does,
is filtered with the same rules, in `desk.visibility`.
"""

from collections.abc import Callable
from typing import Any

from duebell.desk.conversations import Conversation
from duebell.desk.standings import read_standings
from duebell.desk.visibility import is_in, sees_patient, sees_reply, sees_visit
from duebell.domain.replies.reply import PatientReply
from duebell.domain.schedule.source import Appointment
from duebell.domain.staff import Audience, Viewer
from duebell.operation import Forbidden, NotFound, Operation
from duebell.ports import Dependencies
from duebell.privacy.consent import find_recipient
from duebell.queries import read_recipient

Fields = dict[str, Any]


def check_role(viewer: Viewer, kind: type[Operation[Any]]) -> None:
    if kind.STAFF is None or viewer.role not in (kind.STAFF, "manager"):
        raise Forbidden("your role does not allow this")


def check_sites(deps: Dependencies, fields: Fields) -> None:
    """What belongs to another site gets the same answer as what does not exist."""
    if not is_in(deps, Audience(fields.get("location", ""))):
        raise Forbidden("you do not work at this site")
    if not all(check(deps, fields) for name, check in _CHECKS.items() if fields.get(name)):
        raise NotFound("this is not at your site, or no longer exists")


def _appointment(deps: Dependencies, fields: Fields) -> bool:
    if not (visit := deps.store.get(Appointment, fields["appointment"])):
        return False
    if fields.get("recipient") in (None, visit.recipient):
        return sees_visit(deps, visit)
    # For its former patient, the visit is at the site that they were told.
    key = find_recipient(deps, fields["recipient"]).id
    theirs = (each for each in read_standings(deps, [visit]) if each.history.person.id == key)
    return any(sees_visit(deps, each.visit) for each in theirs)


def _recipient(deps: Dependencies, fields: Fields) -> bool:
    is_checked_with_visit = bool(fields.get("appointment"))
    return is_checked_with_visit or sees_patient(deps, find_recipient(deps, fields["recipient"]))


def _patient(deps: Dependencies, fields: Fields) -> bool:
    person = read_recipient(deps.store, fields["patient"])
    return not person.erased and sees_patient(deps, person)


def _reply(deps: Dependencies, fields: Fields) -> bool:
    reply = deps.store.get(PatientReply, fields["id"])
    return bool(reply and sees_reply(deps, reply))


def _conversation(deps: Dependencies, fields: Fields) -> bool:
    return Conversation(deps, fields["conversation"]).is_visible


_CHECKS: dict[str, Callable[[Dependencies, Fields], bool]] = {
    "appointment": _appointment,
    "recipient": _recipient,
    "patient": _patient,
    "id": _reply,
    "conversation": _conversation,
}
