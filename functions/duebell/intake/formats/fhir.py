"""Turns FHIR R4 Appointments and Patients into records."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from duebell.config.model import Config
from duebell.intake.formats import fhir_shapes as fhir
from duebell.intake.formats.fhir_contact import contact_of
from duebell.intake.formats.fhir_directory import Directory, Target, entries_of, identity
from duebell.intake.formats.json_value import is_fhir
from duebell.intake.formats.rows import Row, check_rows, within_size

# Not yet agreed, already under way, or off: none of these wants a reminder.
_NO_REMINDER = {"proposed", "pending", "waitlist"}
_NO_REMINDER |= {"arrived", "checked-in", "fulfilled"}
_NO_REMINDER |= {"cancelled", "noshow", "entered-in-error"}
_OTHER_TYPE = re.compile(r"([A-Z][a-z]+)+")


class _Attendee(NamedTuple):
    target: Target
    coming: bool
    contact: dict[str, str]  # from a contained Patient, which has no row of its own


def fhir_rows(
    resource: object, config: Config, now: float, known: Directory | None = None
) -> Iterator[Row]:
    """`known` has the patients and locations from elsewhere in the same file."""
    try:
        if not (isinstance(resource, dict) and is_fhir(resource)):
            raise msgspec.ValidationError("it has no resourceType")
        entries = list(entries_of(resource))
    except (msgspec.ValidationError, RecursionError) as error:
        yield Row(1, fault=f"is not FHIR R4 ({error})")
        return
    check_rows(len(entries))
    directory = known or Directory(config, now)
    if len(entries) > 1:
        directory.learn(resource)  # again, so that its own urn:uuid names win over other bundles'
    for number, entry in enumerate(entries, start=1):
        try:
            row = _row(number, entry, directory, config)
        except msgspec.ValidationError as error:  # it gives types and a path, never a value
            row = Row(number, fault=f"is not FHIR R4 ({error})")
        if row:
            yield within_size(row)


def _row(number: int, entry: fhir.Entry, directory: Directory, config: Config) -> Row | None:
    if entry.request and entry.request.method == "DELETE":
        return _deletion(number, entry.request.url, config)
    match entry.resource.get("resourceType"):
        case "Appointment":
            appointment = msgspec.convert(entry.resource, fhir.Appointment)
            return _appointment(number, appointment, directory, config)
        case "Patient":
            record = {"kind": "recipient"} | contact_of(
                msgspec.convert(entry.resource, fhir.Patient), directory.today
            )
            if (target := directory.describe(entry.resource, entry.full_url)) and target.key:
                return Row(number, record | {"id": target.key})
            return Row(number, record, _needs_id(config.fhir.patient_system, "patient"), "id")
        case other if entry.resource and not _OTHER_TYPE.fullmatch(str(other or "")):
            return Row(number, fault="is not FHIR R4 (its resourceType is missing or misspelt)")
    return None


def _deletion(number: int, url: str, config: Config) -> Row | None:
    if not re.match(r"Appointment[/?]", url):
        return None
    record = {"kind": "appointment", "status": "cancelled"}
    if not config.fhir.appointment_system and (found := re.match(r"Appointment/([^/?]+)", url)):
        return Row(number, record | {"id": found[1]})
    return Row(
        number, record, "is deleted, but which it is cannot be told; send it cancelled", "id"
    )


def _appointment(number: int, visit: fhir.Appointment, directory: Directory, config: Config) -> Row:
    id_ = identity(visit, config.fhir.appointment_system)
    attendees = list(_attendees(visit, id_, directory, config))
    patients = [each for each in attendees if each.target.type == "Patient"]
    recipients = {each.target.key for each in patients}
    places = (each.target.key for each in attendees if each.target.type == "Location")
    off = visit.status in _NO_REMINDER or (patients and not any(each.coming for each in patients))
    fields = {
        "kind": "appointment",
        "id": id_,
        "recipient": min(recipients) if len(recipients) == 1 else "",
        "start": visit.start,
        "location": next(filter(None, places), ""),
        "status": "cancelled" if off else visit.status,
        "updated_at": visit.meta.last_updated if visit.meta else "",
    }
    record = {name: value for name, value in fields.items() if value}
    if "recipient" in record:
        record |= patients[0].contact

    if not id_:
        return Row(number, record, _needs_id(config.fhir.appointment_system, "appointment"), "id")
    if len(recipients) > 1:
        return Row(number, record, "must be one patient, but there are several", "recipient")
    if not off and visit.status != "booked":
        record.pop("status", None)
        return Row(number, record, "must be a FHIR appointment status, such as booked", "status")
    if not off and not patients:
        return Row(number, record, "is missing: no participant is a Patient", "recipient")
    if not off and "recipient" not in record:
        cause = _needs_id(config.fhir.patient_system, "patient")
        return Row(number, record, f"{cause}, in the reference or a Patient beside it", "recipient")
    return Row(number, record)


def _attendees(
    visit: fhir.Appointment, id_: str, directory: Directory, config: Config
) -> Iterator[_Attendee]:
    contained = {f"#{each.get('id')}": each for each in visit.contained}
    for participant in visit.participant:
        if not (actor := participant.actor):
            continue
        # "information-only" means that the meeting is about them, and they are not in it.
        coming = participant.status != "declined" and participant.required != "information-only"
        inner = contained.get(actor.reference, {})
        if inner.get("resourceType") == "Patient":
            patient = msgspec.convert(inner, fhir.Patient)
            # Its id means something only inside this appointment: every one may be "p1".
            key = identity(fhir.Resource("", patient.identifier), config.fhir.patient_system)
            if not (key or config.fhir.patient_system):
                key = f"{id_}.{patient.id}"
            yield _Attendee(Target("Patient", key), coming, contact_of(patient, directory.today))
        else:
            yield _Attendee(directory.describe(inner) or directory.follow(actor), coming, {})


def _needs_id(system: str | None, whose: str) -> str:
    return f"needs one identifier in [fhir] {whose}_system" if system else "needs an id"
