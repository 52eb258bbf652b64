"""Writes the SIU that tells a record system how a visit stands, and reads the ACK for it."""

from datetime import datetime
from zoneinfo import ZoneInfo

from duebell.config.model import Config, plain
from duebell.domain.schedule.source import Appointment
from duebell.domain.schedule.write_backs import WriteBackKind
from duebell.formats.hl7.message import OWN_APPLICATION, Separators, messages_in
from duebell.formats.hl7.patient import CHART_TYPES
from duebell.formats.rows import FileError
from duebell.formats.visits import source_id

_MARKS = Separators()
_CONTROL_ID_CHARACTERS = 20  # MSH-10 holds no more in version 2.5.1.
_ACCEPTED, _REFUSED = ("AA", "CA"), ("AE", "AR", "CE", "CR")
# These are the trigger event, the status and the reason in words. A wish to rebook has no status
# of its own, since the visit still stands, and an unknown word would hold it if it came back.
_MEANINGS = {
    "confirmed": ("S14", "Confirmed", "The patient has confirmed"),
    "wants-to-rebook": ("S14", "Booked", "The patient asks for another time"),
    "unconfirmed": ("S14", "Booked", "The visit is on and is not confirmed"),
    "closed": ("S15", "Cancelled", "The clinic is closed"),
}


def siu(
    config: Config, visit: Appointment, reason: WriteBackKind, event_id: str, now: float
) -> str:
    """It leaves out all that duebell has no news of, so that it overwrites nothing else."""
    trigger, status, words = _MEANINGS[reason]
    id, start = _field(source_id(config, visit)), _time(visit.start_at, visit.zone)
    requesters, schedulers, occurrence = map(_field, visit.hl7_ids or ("", "", ""))
    header = {
        2: "".join(_MARKS[1:]),
        3: OWN_APPLICATION,
        4: _field(config.name),
        7: _time(now, config.zone),
        9: _field("SIU", trigger, "SIU_S12"),
        10: _control_id(event_id),
        11: "P",
        12: "2.5.1",
    }
    schedule = {
        1: requesters or schedulers or id,  # Engines differ in which of the two ids they read.
        2: schedulers or requesters or id,
        3: occurrence,
        6: _field(reason, words, "L"),
        11: _field("", "", "", start),
        16: OWN_APPLICATION,
        20: OWN_APPLICATION,
        25: status,
    }
    return (
        _segment("MSH", header)
        + _segment("SCH", schedule)
        + _segment("TQ1", {1: "1", 7: start})
        + _segment("PID", {1: "1", 3: _chart(config, visit.recipient)})
        + _segment("RGS", {1: "1"})
    )


def refusal_in(reply: str, event_id: str) -> str | None:
    """The code never quotes the reply, which may name the patient."""
    if not reply.strip():  # This engine answers by its HTTP status alone.
        return None
    try:
        ack = next(messages_in(reply), None)
    except FileError:
        ack = None
    if not ack or (code := ack.text("MSA-1").upper()) not in (*_ACCEPTED, *_REFUSED):
        return "no-ack"
    if code in _REFUSED:
        return f"ack-{code}"
    return None if ack.text("MSA-2") in ("", _control_id(event_id)) else "ack-for-another"


def _control_id(event_id: str) -> str:
    return event_id[:_CONTROL_ID_CHARACTERS]


def _chart(config: Config, number: str) -> str:
    """`patient_identifier` names either the type of the chart number or its authority."""
    named = config.hl7.patient_identifier or "MR"
    authority, kind = ("", named) if plain(named) in CHART_TYPES else (named, "MR")
    return _field(number, "", "", authority, kind)


def _time(at: float, zone: ZoneInfo) -> str:
    """It is on the local clock, so it is right even for an engine that ignores the offset."""
    return f"{datetime.fromtimestamp(at, zone):%Y%m%d%H%M%S%z}"


def _field(*components: str) -> str:
    return _MARKS.component.join(map(_MARKS.escaped, components))


def _segment(name: str, fields: dict[int, str]) -> str:
    first = 2 if name == "MSH" else 1  # MSH-1 is the separator itself.
    values = (fields.get(number, "") for number in range(first, max(fields) + 1))
    return _MARKS.field.join([name, *values]) + "\r"
