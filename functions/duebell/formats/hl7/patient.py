"""Reads whom an HL7 message is about, and how to reach them."""

import re
from contextlib import suppress

from duebell.config.model import plain
from duebell.domain.patients.locales import language_of
from duebell.formats.hl7.fields import Fields
from duebell.formats.hl7.message import NULL, Value
from duebell.formats.hl7.phones import (
    EMAIL,
    EMERGENCY,
    MOBILE,
    NOT_FOR_TEXTS,
    REFUSED,
    TEXT,
    WORK,
    kinds_of,
    number_of,
    refuses_calls,
)
from duebell.formats.records.models import CONSENTS, GUARDIAN_FIELDS
from duebell.formats.records.words import deceased_of

# An identifier's parts, and the types that are a chart number. A licence or an SSN is none.
_ID, _AUTHORITY, _TYPE = 1, 4, 5
CHART_TYPES = ("mr", "mrn", "pi", "pt", "")


def identifier_of(fields: Fields) -> Value | None:
    """None if the message names no patient. Raises ValueError if it is not clear which."""
    given = [each for each in fields.values("recipient") if each.part(_ID) not in ("", NULL)]
    if not given:
        return None
    if wanted := plain(fields.config.hl7.patient_identifier or ""):
        ours = [each for each in given if wanted in (_of(each, _TYPE), _of(each, _AUTHORITY))]
        return _only(ours, "of the type or authority in [hl7] patient_identifier")
    by_type = ([each for each in given if _of(each, _TYPE) == kind] for kind in CHART_TYPES)
    hint = "chart number; name its type or authority as patient_identifier under [hl7]"
    return _only(next(filter(None, by_type), []), f"that is a {hint}")


def retired_id_of(fields: Fields, survivor: Value) -> str:
    def is_alike(retired: Value) -> bool:
        pairs = ((_of(retired, part), _of(survivor, part)) for part in (_TYPE, _AUTHORITY))
        return all(own == other or not (own and other) for own, other in pairs)

    alike = [each for each in fields.values("merged_from") if each.part(_ID) and is_alike(each)]
    return _only(alike, "of the same type and authority as the surviving one").part(_ID)


def contact_of(fields: Fields) -> dict[str, object]:
    """Only what the message speaks of."""
    details: dict[str, object] = {
        "phone": _unless_deleted(fields, "phone", _phones(fields, "phone")),
        "email": _unless_deleted(fields, "email", _emails(fields, "email")),
        "language": _unless_deleted(fields, "language", _language(fields)),
        "deceased": _death(fields),
        **{name: fields.text(name) for name in CONSENTS.values()},
    }
    if any(refuses_calls(point) for _, point in fields.everywhere("phone")):
        details["voice_consent"] = "no"
    details |= _guardian(fields)
    names = [name for name in fields.values("name") if name.part(1) != NULL]
    if name := min(names, key=lambda n: (not n.part(2), n.part(7) != "L"), default=None):
        details |= {"name": full_name(name.part(2), name.part(1))}
        details |= {"first_name": name.part(2) or None, "last_name": name.part(1) or None}
    return {name: value for name, value in details.items() if value is not None}


def full_name(given: str, family: str) -> str:
    return f"{given} {family}".strip()


def _of(identifier: Value, part: int) -> str:
    return plain(identifier.part(part))


def _only(identifiers: list[Value], which: str) -> Value:
    if len({each.part(_ID) for each in identifiers}) != 1:
        raise ValueError(f"must have exactly one identifier {which}")
    return identifiers[0]


def _guardian(fields: Fields) -> dict[str, object]:
    """A birth date says only whether the guardian still counts, so it is not read without one."""
    if not any(map(fields.paths, GUARDIAN_FIELDS)):
        return {}
    found = {
        "guardian_phone": _phones(fields, "guardian_phone"),
        "guardian_email": _emails(fields, "guardian_email"),
    }
    guardian = {name: _unless_deleted(fields, name, each) for name, each in found.items()}
    born = fields.text("birth_date")
    return guardian | {"birth_date": born and re.sub(r"(?<=^\d{8})[\d.+Z-]+$", "", born)}


def _unless_deleted(fields: Fields, name: str, found: list[str]) -> object:
    """A message that lists no email, say, may come from a feed that never does."""
    if found:
        return found if found[1:] else found[0]
    given = fields.values(name)
    if name.endswith("email"):  # it shares its field with the phones
        is_deleted = given == [(NULL,)] or any(each.part(EMAIL) == NULL for each in given)
    else:
        usable = _phone_points(fields, name) if name.endswith("phone") else given
        is_deleted = any(each.part(TEXT) == NULL for each in usable)
        is_deleted |= bool(_refused_numbers(fields, name))
    return "" if is_deleted else None


def _phone_points(fields: Fields, name: str) -> list[Value]:
    """PID-14 is for work, so only its mobiles count."""
    return [
        point
        for path, point in fields.everywhere(name)
        if not kinds_of(point) & NOT_FOR_TEXTS and "@" not in point.part(TEXT)
        if path != "PID-14" or MOBILE in kinds_of(point) or name in fields.config.hl7.fields
    ]


def _phones(fields: Fields, name: str) -> list[str]:
    """Mobiles first, and work numbers last."""
    points = _phone_points(fields, name)
    points.sort(key=lambda point: (WORK in kinds_of(point), MOBILE not in kinds_of(point)))
    refused = _refused_numbers(fields, name)
    numbers = filter(None, map(number_of, points))
    return [number for number in numbers if _local_digits(number) not in refused]


def _refused_numbers(fields: Fields, name: str) -> set[str]:
    """A remark such as "do not text" counts wherever else the message has that number."""
    points = (point for _, point in fields.everywhere(name) if REFUSED in kinds_of(point))
    return {_local_digits(number_of(point)) for point in points}


def _local_digits(number: str) -> str:
    """These are the same with or without a country code and punctuation."""
    return re.sub(r"\D", "", number)[-7:]


def _emails(fields: Fields, name: str) -> list[str]:
    points = sorted((p for _, p in fields.everywhere(name)), key=lambda p: WORK in kinds_of(p))
    usable = (point for point in points if EMERGENCY not in kinds_of(point))
    return [text for point in usable for n in (EMAIL, TEXT) if "@" in (text := point.part(n))]


def _language(fields: Fields) -> list[str]:
    """A local code may come with a name that can be read."""
    words = [
        word for each in fields.values("language") for word in each[:2] if word not in ("", NULL)
    ]
    for word in sorted(words, key=len, reverse=True):
        with suppress(ValueError):
            return [language_of(word)]
    return words[:1]


def _death(fields: Fields) -> object:
    for text in (each.part(1) for _, each in fields.everywhere("deceased")):
        try:
            if text != NULL and deceased_of(text):
                return True
        except ValueError:
            return text  # Intake says that it is unreadable.
    return None
