"""Picks how to reach a FHIR Patient."""

import math

from duebell.intake.formats.fhir_shapes import ContactPoint, Patient


def contact_of(patient: Patient, today: str) -> dict[str, str]:
    """Only what it has, so that a sparse resource clears nothing."""
    if patient.deceased:
        return {"phone": "", "email": "", "push_token": ""}
    details = {
        "phone": _best(patient, today, "phone", "sms"),
        "email": _best(patient, today, "email"),
        "language": _language(patient),
    }
    return {name: value for name, value in details.items() if value}


def _best(patient: Patient, today: str, *systems: str) -> str:
    points = [
        point for point in patient.telecom if point.system in systems and _is_current(point, today)
    ]
    return min(points, key=_preference).value if points else ""


def _preference(point: ContactPoint) -> tuple[bool, float]:
    takes_texts = point.system == "sms" or (point.system, point.use) == ("phone", "mobile")
    return not takes_texts, point.rank or math.inf


def _is_current(point: ContactPoint, today: str) -> bool:
    # Compared as text, because a period may give just a year or a month.
    start, end = (point.period.start[:10], point.period.end[:10]) if point.period else ("", "")
    return bool(point.value) and point.use != "old" and start <= today and today[: len(end)] <= end


def _language(patient: Patient) -> str:
    for spoken in sorted(patient.communication, key=lambda spoken: not spoken.preferred):
        for coding in spoken.language.coding if spoken.language else ():
            if coding.code and (coding.system == "urn:ietf:bcp:47" or "639" in coding.system):
                return coding.code
    return ""
