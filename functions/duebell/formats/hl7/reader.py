"""Turns HL7 v2 scheduling and patient messages into records."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from duebell.config.model import Config, plain
from duebell.config.validation import FieldError
from duebell.formats.hl7.fields import PATHS, Fields, sent_at, start_of
from duebell.formats.hl7.message import NULL, OWN_APPLICATION, Message
from duebell.formats.hl7.patient import (
    contact_of,
    full_name,
    identifier_of,
    retired_id_of,
)
from duebell.formats.records.models import GUARDIAN_FIELDS
from duebell.formats.records.notes import RowNotes
from duebell.formats.records.words import says_confirmed, status_of
from duebell.formats.rows import Row, within_size
from duebell.formats.tables.shape import CUT_SHORT
from duebell.formats.visits import best_type, visit_id

_BOOKINGS = ("SIU^S12", "SIU^S13")
_CHANGE = "SIU^S14"  # of anything, so without a status it leaves a cancelled visit cancelled
_ENDS = dict.fromkeys(("SIU^S15", "SIU^S16", "SIU^S17"), "cancelled") | {"SIU^S26": "no-show"}
_DETAILS = ("ADT^A04", "ADT^A08", "ADT^A28", "ADT^A31")
_MERGES = ("ADT^A34", "ADT^A40", "ADT^A47")

# HL7's own words. "Pending" is left out: some senders mean booked by it, and some not yet agreed.
_STATUSES = {"overbook": "booked", "started": "arrived", "complete": "arrived"}
_STATUSES |= dict.fromkeys(("waitlist", "blocked", "dc", "discontinued"), "cancelled")
_NOT_TYPES = ("normal", "tentative", "complete")  # what the standard itself puts in SCH-8
_NEEDED = ("recipient", "start")
_RESOURCES = ("AIS", "AIG", "AIL", "AIP")
_READ = {"MSH", *(path[:3] for paths in PATHS.values() for path in paths)}
_TWO_STARTS = (
    "differs from {}, which is not used; if that one is right, give it as start under [hl7.fields]"
)


def hl7_rows(messages: Iterable[Message], config: Config, now: float) -> Iterator[Row]:
    """A row's number is the line on which its message begins."""
    ids: dict[str, str] = {}  # what each external id has stood for in these messages
    for message in messages:
        for row in _rows(message, config, sent_at(message, config, now)):
            notes, record = replace(row.notes, message_id=message.id), row.record
            if isinstance(record, dict) and notes.named_externally:
                if known := ids.get(notes.named_externally["id"]):
                    record["id"], notes = known, replace(notes, external_id="")
                elif notes.external_id:
                    ids[notes.external_id] = record["id"]
            yield within_size(replace(row, notes=notes))


def is_about_scheduling(message: Message) -> bool:
    return _event_of(message).startswith("SIU^") and is_production(message) and not _is_own(message)


def _is_own(message: Message) -> bool:
    """An engine may route duebell's own message back. That is not the record system's word."""
    # MSH-3 alone is not enough, since an engine may put the name of its route there.
    return message.text("MSH-3") == message.text("SCH-20") == OWN_APPLICATION


def _event_of(message: Message) -> str:
    return f"{message.text('MSH-9.1')}^{message.text('MSH-9.2') or message.text('EVN-1')}".upper()


def is_production(message: Message) -> bool:
    return message.text("MSH-11").upper() == "P"


def _rows(message: Message, config: Config, updated_at: str) -> Iterator[Row]:
    event, number = _event_of(message), message.line
    has_visit = any(segment[0] == "SCH" for segment in message.segments)
    if not is_production(message):
        yield Row(number, fault="is not marked as production: its MSH-11 must be P")
    elif _is_own(message):
        yield Row(number, is_skipped=True)
    elif event in (*_BOOKINGS, _CHANGE, *_ENDS):
        for part in _without_removed_resources(message).for_each_patient():
            yield _VisitReader(Fields(part, config), event).read(updated_at)
    elif event in (*_DETAILS, *_MERGES):
        for part in message.for_each_patient():
            yield from _patient_rows(Fields(part, config), event in _MERGES, updated_at)
    elif event.endswith("^") or (has_visit and event.startswith("ADT")):
        yield Row(number, fault="must name its event in MSH-9, such as SIU^S12 for a booking")
    else:
        yield Row(number, is_skipped=True)


def _without_removed_resources(message: Message) -> Message:
    """A change may list the old room or clinician too, with the action code D."""
    kept = (s for s in message.segments if s[0] not in _RESOURCES or s.field(2).strip() != "D")
    return replace(message, segments=tuple(kept))


def _damage(fields: Fields) -> str | None:
    """What follows a break is lost, and may be a status, or the end of a chart number."""
    message, names = fields.message, (*PATHS, *fields.config.hl7.fields)
    if message.broken or message.run_on:
        read = _READ | {path[:3] for name in names for path in fields.paths(name)}
        if name := next((name for name in message.broken if name in read), None):
            return f"has a line that is no segment, after {name}; a segment must be one line"
        # If the message has no such segment, then what looks like one may not be text after all.
        lacking = read - {segment[0] for segment in message.segments[1:]}
        if name := next((name for name in message.run_on if name in lacking), None):
            return f"has {name} after a line feed; end all of a message's segments in the same way"
    last = message.segments[-1]
    is_bare_id = last[0] == "MRG" and not last[2:] and not message.text("MRG-1.5")
    is_cut = (last[0] == "PID" and not last[4:]) or (is_bare_id and message.text("PID-3.5"))
    return CUT_SHORT if is_cut and not message.ends_line else None


def _patient_rows(fields: Fields, is_merge: bool, updated_at: str) -> Iterator[Row]:
    number, columns = fields.message.line, fields.found_at
    try:
        if not (survivor := identifier_of(fields)):
            raise ValueError("is required")
    except ValueError as fault:
        yield Row(number, None, str(fault), "recipient", columns)
        return
    record = {"kind": "recipient", "id": survivor.part(1), "updated_at": updated_at}
    columns |= {"id": columns["recipient"], "updated_at": "MSH-7"}
    broken = _damage(fields)
    yield Row(number, record | contact_of(fields), broken, columns=columns)
    if is_merge and not broken:
        try:
            merge = {"id": retired_id_of(fields, survivor), "merged_into": survivor.part(1)}
            yield Row(number, record | merge, columns=columns | {"id": columns["merged_from"]})
        except ValueError as fault:
            yield Row(number, None, str(fault), "merged_from", columns)


class _VisitReader:
    """A message is a patch: what it leaves out stays as it is."""

    def __init__(self, fields: Fields, event: str) -> None:
        self._fields, self._event, self._config = fields, event, fields.config
        self._record: dict[str, Any] = {"kind": "appointment"}
        self._notes = RowNotes(is_patch=True, is_booking=event == "SIU^S12")

    def read(self, updated_at: str) -> Row:
        fields, faults = self._fields, {}
        readers = {
            "status": self._status,
            "recipient": self._recipient,
            "start": self._start,
            "location": self._location,
            "type": self._type,
            "clinician": self._clinician,
            "data": self._data,
            "id": self._id,  # last, since [import] key may put the patient into it
        }
        for name, read in readers.items():
            try:
                if (value := read()) is not None:
                    self._record[name] = value
            except ValueError as fault:
                faults[name] = str(fault)
        if broken := _damage(fields):
            faults = {"status": broken}
            fields.found_at["status"] = ""
            self._record.pop("recipient", None)
        details = contact_of(fields) if "recipient" in self._record else {}
        if "recipient" in self._record:  # A visit goes only to a guardian whom it names itself.
            details = dict.fromkeys(filter(fields.paths, GUARDIAN_FIELDS), "") | details
        known = {*self._record, *details, *faults}
        columns = {"id": fields.found_at["appointment"], "updated_at": "MSH-7"}
        columns |= {
            name: path for name, path in fields.found_at.items() if name in known or name in _NEEDED
        }
        field = "id" if "id" in faults else next(iter(faults), "")
        record = self._record | details | {"updated_at": updated_at}
        return Row(
            fields.message.line, record, faults.get(field), field, columns, notes=self._notes
        )

    def _id(self) -> str:
        fields, message = self._fields, self._fields.message
        id, occurrence = fields.text("appointment"), message.text("SCH-3")
        if not id:
            raise ValueError("is required")
        if "start" in self._config.import_.key:
            raise ValueError("cannot follow a move, because [import] key has start in it")

        def whole(own: str) -> str:
            named = self._record | {"id": f"{own}.{occurrence}" if occurrence else own}
            return visit_id(self._config, named)

        # Booked as "R|S", a visit has the id S, and a later "R|" must find it. Booked as "R|", it
        # has the id R, and a later "R|S" must find it. So each form looks up the other's name.
        requesters, schedulers = message.text("SCH-1"), message.text("SCH-2")
        if occurrence or (requesters or id, schedulers or id) != (id, id):
            self._notes = replace(self._notes, hl7_ids=(requesters, schedulers, occurrence))
        if "appointment" not in self._config.hl7.fields and requesters not in ("", schedulers):
            paired, alone = (f"SCH-1 {how}/{whole(requesters)}" for how in ("with SCH-2", "alone"))
            own, other = (paired, alone) if schedulers else (alone, paired)
            is_remembered = schedulers or self._event in _BOOKINGS
            self._notes = replace(
                self._notes,
                external_id=own if is_remembered else "",
                named_externally={"id": other},
            )
        return whole(id)

    def _status(self) -> str | None:
        if self._event in _ENDS:
            return _ENDS[self._event]
        given = [
            [w for w in each[:2] if w not in ("", NULL)] for each in self._fields.values("status")
        ]
        statuses = {self._status_of(words) for words in given if words}
        if not statuses:
            return "booked" if self._event in _BOOKINGS else None
        # One service may be called off, or not yet confirmed.
        own = self._config.import_.statuses
        return min(sorted(statuses), key=lambda s: (s != "booked", not says_confirmed(s, own)))

    def _status_of(self, words: list[str]) -> str:
        """A word that confirms is passed on, and so is one that is not known, to be rejected."""
        own = self._config.import_.statuses
        for word in words:
            if status := status_of(word, own) or _STATUSES.get(plain(word)):
                return word if says_confirmed(word, own) else status
        return words[0]

    def _recipient(self) -> str | None:
        message = self._fields.message
        if message.patients > 1 and "recipient" not in self._config.import_.key:
            self._fields.found_at["recipient"] = "PID"
            raise ValueError(
                "is there for several patients. If one id covers a group, write"
                ' key = ["appointment", "recipient"] under [import]'
            )
        return identifier.part(1) if (identifier := identifier_of(self._fields)) else None

    def _start(self) -> str | None:
        given = [(path, v.part(1)) for path, v in self._fields.everywhere("start") if v.part(1)]
        if not given:
            if self._event == "SIU^S13":
                raise ValueError("is required in a message that moves a visit")
            return None
        self._fields.found_at["start"], start = given[0][0], start_of(given[0][1])
        for path, text in given[1:]:
            with suppress(ValueError):  # a room or a clinician may rightly have a time of its own
                if path[:3] not in _RESOURCES and start_of(text)[:16] != start[:16]:
                    warning = FieldError("start", _TWO_STARTS.format(path))
                    self._notes = replace(self._notes, warning=warning)
        return start

    def _location(self) -> str | None:
        """Senders differ in which part is the site, so the first that names one counts."""
        given = [(path, v.part(1)) for path, v in self._fields.everywhere("location")]
        given = [(path, name) for path, name in given if name not in ("", NULL)]
        if not given:
            return None
        known = [each for each in given if self._config.location_key(each[1])]
        facilities = [each for each in given if each[0].endswith(".4")]
        self._fields.found_at["location"], name = (known or facilities or given)[0]
        return name

    def _type(self) -> str | None:
        given = (each for _, each in self._fields.everywhere("type"))
        kinds = (each for each in given if plain(each.part(1)) not in (*_NOT_TYPES, NULL))
        return best_type(self._config, [w for each in kinds for w in (each.part(2), each.part(1))])

    def _clinician(self) -> str | None:
        if not (person := next(iter(self._fields.values("clinician")), None)):
            return None
        return full_name(person.part(3), person.part(2)) or person.part(1).replace(NULL, "")

    def _data(self) -> dict[str, str | None] | None:
        """Templates' own variables. A null deletes one."""
        texts = {n: self._fields.text(n) for n in self._config.hl7.fields if n not in PATHS}
        return {name: text or None for name, text in texts.items() if text is not None} or None
