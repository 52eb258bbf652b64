"""Picks how to reach a FHIR Patient."""

import math
import re
from contextlib import suppress

from duebell.domain.patients.locales import language_of
from duebell.formats.fhir.shapes import Concept, ContactPoint, Patient, Person
from duebell.formats.records.words import deceased_of, is_unsaid

_PHONE_EXTENSION = "http://hl7.org/fhir/StructureDefinition/contactpoint-extension"


def contact_of(patient: Patient, today: str) -> dict[str, object]:
    """Only what it speaks of, so that a sparse resource clears nothing."""
    details: dict[str, object] = {}
    for name, systems in (("phone", ("phone", "sms")), ("email", ("email",))):
        if points := [point for point in patient.telecom if point.system in systems]:
            current = sorted((p for p in points if _is_current(p, today)), key=_preference)
            first, *others = [_address(point) for point in current] or [""]
            details[name] = [first, *others] if others else first
    stated = {"language": _language(patient), "deceased": _death(patient)}
    return details | {name: value for name, value in (stated | names_of(patient)).items() if value}


def names_of(person: Person) -> dict[str, str]:
    """By the name that they go by."""
    current = (each for each in person.name if each.use not in ("old", "maiden", "anonymous"))
    best = min(
        current, key=lambda each: (each.use != "usual", each.use != "official"), default=None
    )
    if best is None:
        return {}
    first = next(filter(None, best.given), "")
    whole = f"{first} {best.family}".strip() if first or not best.text else best.text
    return {"name": whole, "first_name": first, "last_name": best.family}


def _address(point: ContactPoint) -> str:
    """A phone's extension may be given apart. The number without it is a switchboard's."""
    given = (each.value_string.strip() for each in point.extension if each.url == _PHONE_EXTENSION)
    digits = re.sub(r"\D", "", next(given, ""))
    is_apart = digits and not re.search(rf"(?i)(?:[xtn]|#)\W*{digits}$", point.value)
    return f"{point.value} x{digits}" if is_apart else point.value


def _death(patient: Patient) -> object:
    try:
        return patient.deceased_boolean or deceased_of(patient.deceased_date_time)
    except ValueError:
        return patient.deceased_date_time  # Intake says that it is unreadable.


def _preference(point: ContactPoint) -> tuple[bool, bool, float]:
    """Others may read what goes to a work number or address, so that comes last."""
    takes_texts = point.system == "sms" or (point.system, point.use) == ("phone", "mobile")
    return point.use == "work", not takes_texts, point.rank or math.inf


def _is_current(point: ContactPoint, today: str) -> bool:
    # Compared as text, because a period may give just a year or a month.
    start, end = (point.period.start[:10], point.period.end[:10]) if point.period else ("", "")
    return bool(point.value) and point.use != "old" and start <= today and today[: len(end)] <= end


def _language(patient: Patient) -> str:
    spoken = sorted(patient.communication, key=lambda each: not each.preferred)
    words = [word for each in spoken if each.language for word in _words_for(each.language)]
    for word in words:
        with suppress(ValueError):
            return language_of(word)
    return words[0] if words else ""  # Intake says that it is unreadable.


def _words_for(language: Concept) -> list[str]:
    """A local code comes last, since it may look like another language's standard one."""
    codings = language.coding
    standard = (c.code for c in codings if c.system == "urn:ietf:bcp:47" or "639" in c.system)
    words = (*standard, *(c.display for c in codings), language.text, *(c.code for c in codings))
    return [word.strip() for word in words if not is_unsaid(word)]
