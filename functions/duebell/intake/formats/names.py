"""What exports call each of our fields."""

import re
import unicodedata

from duebell.intake.records import COLUMNS


def name_key(header: str) -> str:
    """The same for "First Name", "first_name" and "firstName"."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", header).casefold())


def _each(prefixes: str, suffixes: str) -> set[str]:
    """Every prefix with every suffix; a dash is for none."""
    return {name_key(start + end) for start in prefixes.split() for end in suffixes.split()}


_VISIT = "appointment appt apt visit booking encounter"
_NUMBER = "id no nr num number ref reference"
_WHOSE = "- patient pt recipient contact primary"

# Best first. Two columns that are equally good for one field are refused, not chosen between.
_SYNONYMS: dict[str, tuple[set[str], ...]] = {
    "id": ({"id"}, _each("reminder", f"- {_NUMBER}")),
    "appointment": (_each("appointment", "- id"), _each(_VISIT, _NUMBER) | {"appt", "apt"}),
    "recipient": (
        {"recipient"},
        _each("recipient patient pt pat client", _NUMBER)
        | _each("- patient", "mrn medicalrecordnumber")
        | _each("chart", f"- {_NUMBER}"),
        {"patient"},
    ),
    "start": (
        {"start"},
        _each(f"- {_VISIT}", "start starts startat startsat startdatetime datetime dateandtime"),
    ),
    "date": ({"date"}, _each(f"{_VISIT} start", "date"), {"dateofservice", "servicedate", "dos"}),
    "time": ({"time"}, _each(f"- {_VISIT}", "time starttime")),
    "timezone": ({"timezone"}, {"tz"} | _each(_VISIT, "timezone")),
    "location": (
        {"location"},
        _each(_VISIT, "location") | _each("location clinic site facility office", "- name id code"),
    ),
    "plan": ({"plan"}, {"reminderplan"}),
    "status": ({"status"}, _each(_VISIT, "status state")),
    "updated_at": (
        {"updatedat"},
        _each("- last date", "updated updatedat update modified modifiedat changed")
        | _each("updated modified lastupdated lastmodified", "on date"),
    ),
    # A mobile number takes texts, which the other may not.
    "phone": (
        _each(_WHOSE, "mobile mobilephone mobilenumber mobileno cell cellphone cellnumber"),
        {"phone"},
        _each(_WHOSE, "phone phonenumber phoneno telephone tel"),
    ),
    "email": ({"email"}, _each(_WHOSE, "email emailaddress")),
    "push_token": ({"pushtoken"}, {"devicetoken", "fcmtoken"}),
    "language": ({"language"}, _each(f"{_WHOSE} preferred", "language lang locale")),
    "template": ({"template"}, {"templateid", "templatename"}),
    "send_at": ({"sendat"}, {"send", "sendon", "sendtime", "senddate", "senddatetime", "dueat"}),
    "expires_at": ({"expiresat"}, {"expires", "expireat", "expiry", "expiration", "deadline"}),
}
USUAL_NAMES = {name: _SYNONYMS.get(name, ({name_key(name)},)) for name in sorted(COLUMNS)}
