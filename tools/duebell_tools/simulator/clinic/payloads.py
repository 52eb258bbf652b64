"""How the record system writes a change: as an HL7 message, a FHIR resource or an API body."""

from collections.abc import Mapping, Set
from datetime import UTC, datetime

from duebell.domain.record import utc
from duebell_tools.simulator.clinic.truth import Patient, Visit


def hl7_visit(event: str, visit: Visit, patient: Patient, omits: Set[str]) -> str:
    sch = {2: visit.id}
    if "patient" not in omits:
        sch[8] = visit.reference
    if "time" not in omits:
        sch[11] = f"^^^{visit.slot.wall:%Y%m%d%H%M}"  # on the site's clock
    if "status" not in omits:
        sch[25] = visit.status.title()
    segments = [_header(f"SIU^{event}", visit.updated_at), _segment("SCH", sch)]
    if "patient" not in omits:
        segments += _patient_segments(patient)
    if "site" not in omits:
        segments += ["RGS|1", _segment("AIL", {1: "1", 3: f"Room4^^^{visit.slot.site}"})]
    return "\r".join(segments)


def hl7_patient(patient: Patient) -> str:
    return "\r".join([_header("ADT^A08", patient.updated_at), *_patient_segments(patient)])


def fhir_visit(visit: Visit, patient: Patient) -> dict[str, object]:
    actors = f"Patient/{patient.reference}", f"Location/{visit.slot.site}"
    return {
        "resourceType": "Appointment",
        "id": visit.id,
        "meta": {"lastUpdated": utc(visit.updated_at)},
        "status": visit.status,
        "start": visit.slot.wall.isoformat(),
        "appointmentType": {"text": visit.reference},
        "participant": [{"actor": {"reference": each}, "status": "accepted"} for each in actors],
    }


def fhir_patient(patient: Patient) -> dict[str, object]:
    points = {"phone": patient.phone, "email": patient.email}
    return {
        "resourceType": "Patient",
        "id": patient.reference,
        "meta": {"lastUpdated": utc(patient.updated_at)},
        "telecom": [{"system": name, "value": value} for name, value in points.items() if value],
        "deceasedBoolean": patient.is_dead,
    }


def fhir_bundle(*resources: object) -> dict[str, object]:
    entries = [{"resource": each} for each in resources]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries}


def api_visit(
    visit: Visit, patient: Patient, reference_field: str, omits: Set[str]
) -> dict[str, object]:
    whose: dict[str, object] = {"recipient": patient.reference, **api_patient(patient)}
    if reference_field == "type":
        whose["type"] = visit.reference
    else:
        whose["data"] = {reference_field: visit.reference}
    parts: dict[str, Mapping[str, object]] = {
        "patient": whose,
        "time": {"start": f"{visit.slot.wall:%Y-%m-%dT%H:%M}"},
        "site": {"location": visit.slot.site},
        "status": {"status": visit.status},
    }
    given = (part for field, part in parts.items() if field not in omits)
    return {name: value for part in given for name, value in part.items()}


def api_patient(patient: Patient) -> dict[str, object]:
    """It never gives consent, because a replayed call without a date would give it anew."""
    return {name: value for name, value in patient.details.items() if value not in ("", "Yes")}


def _header(event: str, at: float) -> str:
    sent = f"{datetime.fromtimestamp(at, UTC):%Y%m%d%H%M%S%z}"
    return f"MSH|^~\\&|EHR|MAIN|DUEBELL|AWS|{sent}||{event}|{int(at)}|P|2.5.1"


def _patient_segments(patient: Patient) -> list[str]:
    addresses = [f"^PRN^CP^^1^{patient.phone[2:5]}^{patient.phone[5:]}"]
    addresses += [f"^NET^Internet^{patient.email}"] if patient.email else []
    pid = {1: "1", 3: f"{patient.reference}^^^MAIN^MR", 13: "~".join(addresses)}
    pid[30] = "Y" if patient.is_dead else "N"
    return [_segment("PID", pid), _segment("ZPD", {3: patient.details["sms_consent"]})]


def _segment(name: str, fields: Mapping[int, str]) -> str:
    return "|".join([name, *(fields.get(n, "") for n in range(1, max(fields) + 1))])
