"""What exports call each of our fields."""

import re

from duebell.formats.records.models import COLUMNS
from duebell.formats.records.vendors import name_key

_GUARDIAN = re.compile(
    r"guardian|guarantor|\b(parent|mother|father|caregiver|resp\w* ?party|next ?of ?kin)"
    r"|\b(guar|guard|gdn|grdn|gtor|gt1|mom|mum|dad|carer|nok|rp)s?\d?(\b|ph|cell|mob|tel|e?mail)"
)


def words_of(header: str) -> str:
    """The same for DoNotText, do_not_text and "Do Not Text?", with spaces between its words."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))).casefold()


def is_a_guardians(header: str) -> bool:
    """Whether the column seems to be about whoever answers for the patient."""
    return bool(_GUARDIAN.search(words_of(header)))


def _each(prefixes: str, suffixes: str) -> set[str]:
    """Every prefix with every suffix; a dash is for none."""
    return {name_key(start + end) for start in prefixes.split() for end in suffixes.split()}


_VISIT = "appointment appt apt visit booking encounter"
_NUMBER = "id no nr num number ref reference"
_STARTS = "start starts startat startsat startdatetime datetime dateandtime"
_CANCEL = "cancel cancelled canceled cancellation"
_TEXT = "sms text texts texting txt txtmsg textmsg"
_CALL = "call calls voice robocall robocalls autocall autocalls"
_ALLOWS = "consent ok optin allowed permission"
_BORN = "dob birthdate dateofbirth birthday birthdt born"
_WHOSE = "- patient pt recipient contact primary"

# Best first: a specific header beats a vague one. Two columns that are equally good for one field
# are refused, not chosen between.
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
    "start": (_each(_VISIT, _STARTS), {"start"}, _each("-", _STARTS)),
    "date": (
        _each(_VISIT, "date day"),
        {"dateofservice", "servicedate", "dos"},
        {"startdate"},
        {"date"},
    ),
    "time": (_each(_VISIT, "time starttime"), {"starttime"}, {"time"}),
    "hour": (_each(f"{_VISIT} start", "hour starthour"), {"hour"}),
    "minute": (_each(f"{_VISIT} start", "minute min startminute"), {"minute"}),
    "am_pm": (_each(f"- {_VISIT} start", "ampm"),),
    "timezone": (_each(_VISIT, "timezone"), {"timezone"}, {"tz"}),
    "location": (
        _each(_VISIT, "location"),
        {"location"},
        _each("servicelocation", "- name"),
        _each("location clinic site facility office", "- name id code"),
    ),
    "plan": ({"reminderplan"}, {"plan"}),
    "type": (_each(_VISIT, "type"), {"type"}),
    "clinician": (_each("clinician provider doctor physician practitioner", "- name"),),
    "status": (_each(_VISIT, "status state"), {"status"}),
    "cancelled": (
        _each(f"- is {_VISIT}", "cancelled canceled broken")
        | _each(f"{_CANCEL} broken", "at on date flag"),
    ),
    "deleted": (
        _each("- is", "deleted voided archived") | _each("deleted archived", "at on date flag"),
    ),
    "updated_at": (
        {"updatedat"},
        _each("- last date", "updated updatedat update modified modifiedat changed")
        | _each("updated modified lastupdated lastmodified", "on date"),
    ),
    # All of a table's phone columns are tried in turn, mobiles first, since those take texts.
    "phone": (
        _each(_WHOSE, "mobile mobilephone mobilenumber mobileno cell cellphone cellnumber")
        | _each("mobile wireless", "phone telephone tel")
        | _each("phone", "cell mobile"),
        {"phone"},
        _each(_WHOSE, "phone phonenumber phoneno telephone tel"),
        _each(_WHOSE, "homephone hometelephone phonehome hmphone"),
    ),
    "email": ({"email"}, _each(_WHOSE, "email emailaddress")),
    "push_token": ({"pushtoken"}, {"devicetoken", "fcmtoken"}),
    "language": ({"language"}, _each(f"{_WHOSE} preferred", "language lang locale")),
    "name": (
        _each("patient pt client", "name fullname"),
        {"name", "fullname"},
        {"patient", "client"},
    ),
    "first_name": (
        _each("- patient pt", "firstname givenname forename"),
        _each("- patient pt", "fname"),
    ),
    "last_name": (
        _each("- patient pt", "lastname familyname surname"),
        _each("- patient pt", "lname"),
    ),
    "sms_consent": (_each(_TEXT, _ALLOWS) | _each("okto consentto allow can", _TEXT),),
    "email_consent": (_each("email", _ALLOWS) | _each("okto consentto allow can", "email"),),
    "voice_consent": (_each(_CALL, _ALLOWS) | _each("okto consentto allow can", _CALL),),
    "voice_opt_out": (_each(_CALL, "optout optedout") | _each("donot dont no optout", _CALL),),
    "sms_opt_out": (_each(_TEXT, "optout optedout") | _each("donot dont no optout", _TEXT),),
    "email_opt_out": (_each("email", "optout optedout") | _each("donot dont optout", "email"),),
    "opt_out": ({"optout", "optedout", "donotcontact"},),
    "reminder_channel": (
        _each("reminder preferredreminder", "type method channel preference pref via"),
        _each("appointmentreminder apptreminder", "type method preference"),
    ),
    "deceased": (_each("- is patient", "deceased") | {"dateofdeath", "deathdate", "deceaseddate"},),
    "birth_date": (
        _each("patient pt", _BORN),
        _each("-", _BORN),
    ),
    "template": ({"template"}, {"templateid", "templatename"}),
    "send_at": ({"sendat"}, {"send", "sendon", "sendtime", "senddate", "senddatetime", "dueat"}),
    "expires_at": ({"expiresat"}, {"expires", "expireat", "expiry", "expiration", "deadline"}),
}
USUAL_NAMES = {name: _SYNONYMS.get(name, ({name_key(name)},)) for name in sorted(COLUMNS)}
