"""Turns FHIR R4 Appointments and Patients into records."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from duebell.config.model import Config, plain
from duebell.formats.fhir import shapes as fhir
from duebell.formats.fhir.contact import contact_of
from duebell.formats.fhir.deletions import appointment_external_id, deletion
from duebell.formats.fhir.directory import (
    UNKNOWN_PLACE,
    Directory,
    Target,
    entries_of,
    identity,
)
from duebell.formats.json.value import is_fhir
from duebell.formats.records.notes import RowNotes
from duebell.formats.records.words import UNKNOWN_STATUS, status_of
from duebell.formats.rows import Row, check_rows, within_size
from duebell.formats.visits import best_type

# "proposed" and "pending" are left out: some servers mean booked by them, and some not yet agreed.
_STATUSES = dict.fromkeys(("waitlist", "entered-in-error", "cancelled"), "cancelled")
_STATUSES |= dict.fromkeys(("arrived", "checked-in", "fulfilled"), "arrived")
_STATUSES |= {"booked": "booked", "noshow": "no-show"}
ONLY_IDS = (
    "says that something has changed, but not what; have the subscription send whole resources,"
    " with the payload application/fhir+json"
)
_OTHER_TYPE = re.compile(r"([A-Z][a-z]+)+")


class _Attendee(NamedTuple):
    target: Target
    coming: bool
    contact: dict[str, object]  # from a contained Patient, which has no row of its own


def fhir_rows(
    resource: object, config: Config, now: float, known: Directory | None = None
) -> Iterator[Row]:
    """`known` has the patients and locations from elsewhere in the same file."""
    try:
        if not (isinstance(resource, dict) and is_fhir(resource)):
            raise msgspec.ValidationError("it has no resourceType")
        entries = list(entries_of(resource))
        is_bundle = resource["resourceType"] == "Bundle"
        links = msgspec.convert(resource, fhir.Bundle).link if is_bundle else ()
        has_next_page = any(link.relation == "next" for link in links)
    except (msgspec.ValidationError, RecursionError) as error:
        yield Row(1, fault=f"is not FHIR R4 ({error})")
        return
    check_rows(len(entries))
    if _is_empty_notification(entries):
        yield Row(1, fault=ONLY_IDS)
    directory = known or Directory(config, now)
    if len(entries) > 1:
        directory.learn(resource)  # again, so that its own urn:uuid names win over other bundles'
    for number, entry in enumerate(entries, start=1):
        try:
            rows = list(_rows(number, entry, directory, config))
        except msgspec.ValidationError as error:  # it gives types and a path, never a value
            rows = [Row(number, _named(entry.resource, config), f"is not FHIR R4 ({error})")]
        yield from (within_size(replace(row, cut_short=has_next_page)) for row in rows)


def _rows(number: int, entry: fhir.Entry, directory: Directory, config: Config) -> Iterator[Row]:
    resource = entry.resource
    if entry.request and entry.request.method == "DELETE":
        yield from filter(None, [deletion(number, entry.request.url, directory, config)])
        return
    if not resource:
        yield from filter(None, [_without_resource(number, entry, config)])
        return
    match resource.get("resourceType"):
        case "Appointment":
            yield _appointment(
                number, msgspec.convert(resource, fhir.Appointment), directory, config
            )
        case "Patient":
            yield from _patient(number, entry, directory, config)
        case "OperationOutcome":
            issues = msgspec.convert(resource, fhir.OperationOutcome).issue
            if any(issue.severity in ("error", "fatal") for issue in issues):
                cause = (
                    "is an OperationOutcome: the FHIR server sent an error instead of the schedule"
                )
                yield Row(number, fault=cause)
        case other if not _OTHER_TYPE.fullmatch(str(other or "")):
            yield Row(number, fault="is not FHIR R4 (its resourceType is missing or misspelt)")


def _without_resource(number: int, entry: fhir.Entry, config: Config) -> Row | None:
    """Something has changed, and nothing says what. A visit that duebell has is held."""
    url = f"{entry.full_url} {entry.request.url if entry.request else ''}"
    found = re.search(r"\b(Appointment|Patient)/([^/?\s]+)", url)
    is_ours = found and found[1] == "Appointment" and not config.fhir.appointment_system
    ids = [found[2]] if found and is_ours else []
    return Row(number, fault=ONLY_IDS, maybe_ids=ids) if found or "urn:" in url else None


def _is_empty_notification(entries: list[fhir.Entry]) -> bool:
    """Its one entry is its status, and that says it is no mere handshake or heartbeat."""
    resource = entries[0].resource if len(entries) == 1 else {}
    is_status = resource.get("resourceType") in ("Parameters", "SubscriptionStatus")
    return is_status and b'"event-notification"' in msgspec.json.encode(resource)


def _named(resource: dict[str, Any], config: Config) -> dict[str, str] | None:
    """Enough of a malformed Appointment to hold it."""
    with suppress(msgspec.ValidationError):
        id = identity(msgspec.convert(resource, fhir.Resource), config.fhir.appointment_system)
        if id and resource["resourceType"] == "Appointment":
            return {"kind": "appointment", "id": id}
    return None


def _patient(number: int, entry: fhir.Entry, directory: Directory, config: Config) -> Iterator[Row]:
    patient = msgspec.convert(entry.resource, fhir.Patient)
    dated: dict[str, object] = {"kind": "recipient"}
    if patient.meta and patient.meta.last_updated:
        dated["updated_at"] = patient.meta.last_updated
    record = dated | contact_of(patient, directory.today)
    needs_id = _needs_id(config.fhir.patient_system, "patient")
    if not (target := directory.describe(entry.resource, entry.full_url)) or not target.key:
        yield Row(number, record, needs_id, "id")
        return
    notes = RowNotes(external_id=directory.external_id(patient.id))
    yield Row(number, record | {"id": target.key}, notes=notes)
    for link in (each for each in patient.link if each.type in ("replaced-by", "replaces")):
        own, others = ("id", "merged_into")[:: 1 if link.type == "replaced-by" else -1]
        merge, other = dated | {own: target.key}, directory.follow(link.other)
        if other.key:
            yield Row(number, merge | {others: other.key})
        elif other.external_id:
            notes = RowNotes(named_externally={others: other.external_id})
            yield Row(number, merge, columns={others: "link"}, notes=notes)
        else:
            yield Row(number, merge, needs_id, others, {others: "link"})


def _appointment(number: int, visit: fhir.Appointment, directory: Directory, config: Config) -> Row:
    id_ = identity(visit, config.fhir.appointment_system)
    attendees = list(_attendees(visit, id_, directory, config))
    patients = [each for each in attendees if each.target.type == "Patient"]
    recipients = {each.target for each in patients}
    clinicians = (a.target.key for a in attendees if a.target.type == "Practitioner" and a.coming)
    concepts = filter(None, (visit.appointment_type, *visit.service_type))
    places = (each.target.key for each in attendees if each.target.type == "Location")
    status = _status(visit.status, config)
    off = bool(status) and status_of(status, config.import_.statuses) != "booked"
    if patients and not (off or any(each.coming for each in patients)):
        status, off = "cancelled", True
    fields = {
        "kind": "appointment",
        "id": id_,
        "recipient": min(recipients).key if len(recipients) == 1 else "",
        "start": visit.start,
        "location": min(filter(None, places), key=lambda key: key == UNKNOWN_PLACE, default=""),
        "type": best_type(config, (name for each in concepts for name in each.names)),
        "clinician": next(filter(None, clinicians), ""),
        "status": status,
        "updated_at": visit.meta.last_updated if visit.meta else "",
    }
    record: dict[str, object] = {name: value for name, value in fields.items() if value}
    if "recipient" in record:
        record |= patients[0].contact

    if not id_:
        return Row(number, record, _needs_id(config.fhir.appointment_system, "appointment"), "id")
    if len(recipients) > 1:
        return Row(number, record, "must be one patient, but there are several", "recipient")
    awaited = patients[0].target.external_id if patients else ""
    notes = RowNotes(
        external_id=appointment_external_id(visit.id, config),  # A deletion will give only this.
        named_externally={"recipient": awaited} if awaited else {},
    )
    if not status:
        return Row(number, record, _needs_meaning(visit.status), "status", notes=notes)
    if not off and not patients:
        return Row(number, record, "is missing: no participant is a Patient", "recipient")
    if not (off or awaited or "recipient" in record):
        cause = _needs_id(config.fhir.patient_system, "patient")
        return Row(number, record, f"{cause}, in the reference or a Patient beside it", "recipient")
    return Row(number, record, notes=notes)


def _status(word: str, config: Config) -> str:
    """Blank if it is not known. The clinic's own word is passed on, since it may also confirm."""
    own = config.import_.statuses
    if any(plain(word) in map(plain, words) for words in own.values()):
        return word.strip() or status_of("", own) or ""
    return _STATUSES.get(word, "")


def _needs_meaning(status: str) -> str:
    """Only FHIR's own words are quoted, since any other could be personal."""
    if status not in ("proposed", "pending", ""):
        return UNKNOWN_STATUS
    return (
        f"is {status or 'missing'}, so the visit is held. If such visits are booked, write"
        f' booked = ["{status}"] under [import.statuses]; if they are only requests, write'
        f' cancelled = ["{status}"]'
    )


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
