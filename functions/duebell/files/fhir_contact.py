"""Picks how to reach a FHIR Patient."""

import math
from datetime import UTC, datetime

from duebell.files.fhir_shapes import ContactPoint, Patient


def contact_of(patient: Patient) -> dict[str, str]:
    """Only what it has, so that a sparse resource clears nothing."""
    if patient.deceased:
        return {"phone": "", "email": "", "push_token": ""}
    details = {
        "phone": _best(patient, "phone", "sms"),
        "email": _best(patient, "email"),
        "language": _language(patient),
    }
    return {name: value for name, value in details.items() if value}


def _best(patient: Patient, *systems: str) -> str:
    points = [point for point in patient.telecom if point.system in systems and _is_current(point)]
    return min(points, key=_preference).value if points else ""


def _preference(point: ContactPoint) -> tuple[bool, float]:
    takes_texts = point.system == "sms" or (point.system, point.use) == ("phone", "mobile")
    return not takes_texts, point.rank or math.inf


def _is_current(point: ContactPoint) -> bool:
    # Compared as text, because a period may give just a year or a month.
    today = datetime.now(UTC).date().isoformat()
    start, end = (point.period.start[:10], point.period.end[:10]) if point.period else ("", "")
    return bool(point.value) and point.use != "old" and start <= today and today[: len(end)] <= end


def _language(patient: Patient) -> str:
    for spoken in sorted(patient.communication, key=lambda spoken: not spoken.preferred):
        for coding in spoken.language.coding if spoken.language else ():
            if coding.code and (coding.system == "urn:ietf:bcp:47" or "639" in coding.system):
                return coding.code
    return ""
