"""The headers and cells by which an export says that a patient should not be reminded."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from duebell.formats.records.models import OPT_OUT_FLAGS, VISIT_FLAGS
from duebell.formats.records.words import cancelled_of, deceased_of, opt_out_of
from duebell.formats.tables.names import words_of

A_REASON = "(a reason)"  # stands for any text under a header such as "Cancel Reason"

_MESSAGES = r"\w*sms|\w*te?xt(s|ing|able)?|remind\w*|notif\w*"
_CONTACT = re.compile(
    r"sms|te?xt|remind|notif|contact|e ?mail|messag|msg|\bcomms?\b|communic|disturb|tcpa|auto"
    r"|cell|mobile|phone|electronic|digital|outreach|confirm|alert|appt|appointment"
)
# A header with these words is about other visits, or about what has been sent already.
_ABOUT_THE_PAST = re.compile(
    r"\b(count|num|number of|fee|policy|history|prior|previous|prev|last|rate|risk|sent|delivered"
    r"|replied)s?\b"
)
_OTHER_SUBJECT = re.compile(
    r"\b(treat\w*|surg\w*|procedure|research|photo|market\w*|newsletter|portal|insur\w*"
    r"|coverage|card|referral|statement|bill\w*|invoice|receipt|balance|charge|claim|hie"
    r"|payment|recall|survey|promo\w*|campaign|result|lab|rx|birthday|fundrais\w*|spouse)s?\b"
    r"|^(?!.*(sms|te?xt|e ?mail)).*\b(hipaa|\w*voice|call|form|auth\w*)s?\b"
)
_CALLS = re.compile(r"^(?!.*(sms|te?xt|e ?mail|messag|msg)).*\b(voice|(auto|robo)?call(s|ing)?)\b")
_NO_CALLS = re.compile(r"\b(do not|don t|dont|no) ((auto|automated|robo) ?)?calls?\b(?! no show)")
_OURS, _AND = r"(?:remind|appt|appointment)\w*", r" ?(?:[/&]|\band\b|\bor\b) ?"
_REMINDERS_TOO = re.compile(rf"(?i){_OURS}{_AND}|{_AND}{_OURS}")  # as in "Appt/Recall Opt Out"
_OTHER_REMINDERS = re.compile(
    r"\b(recall|bill\w*|statement|payment|balance|birthday|rx|lab|voice) remind\w*"
    r"|\bremind\w* calls?$"
)
_FORBIDS = r"opt\w* ?out|do ?not|don ?t|unsub\w*|dnc|dnt"
_PERMITS = r"consent\w*|cnsnt|opt\w* ?in|permission|ok ?to|allow\w*"
# This finds what a header forbids or permits, where it says so, as in "Do Not Merge".
_OBJECT = re.compile(
    r"\b(?:do ?not|don ?t|ok ?to|allows?|(?:consent|permission|opt\w* ?(?:in|out)) (?:to|of|for))"
    r" (?!(?:send )?(?:send|all|any\w*|ind\w*|fla?g|yn)\b$)\w"
)
# Words in a header, whether a yes or a no is then the stop, and the field that would read it.
_HEADERS = [
    (re.compile(rf"\b(?:{words})\b"), stops_on, field)
    for words, stops_on, field in (
        (r"canc|cancel\w*|cxl?|no ?show|resched\w*|bumped|broken", True, "cancelled"),
        (r"del|delet\w*|void\w*|removed|inactive|archiv\w*", True, "deleted"),
        (r"deceased|dead|died|death|dod|expired", True, "deceased"),
        (rf"({_FORBIDS})\w*|no contact", True, "opt_out"),
        (
            rf"^(?=.*\b({_MESSAGES})\b).*\b(no(?= )|not|dissent|exclu\w*|block\w*|suppress\w*"
            r"|declin\w*|refus\w*|stop)",
            True,
            "opt_out",
        ),
        (rf"{_PERMITS}|{_MESSAGES}", False, "sms_consent"),
        (r"active", False, "status"),
    )
]
_CELLS = [
    (re.compile(words), field)
    for words, field in (
        (
            r"\b(do not|don t|dont|no) (text|sms|contact|e ?mail|reminder)s?\b(?! on file)"
            r"|^opt(ed)? out$",
            "opt_out",
        ),
        (
            r"^(\w+ ){0,2}(deceased|died|passed away)( \w+){0,3}$|^(dead|(patient )?expired)$",
            "deceased",
        ),
        (r"^(\w+ )?(cancell?ed|deleted)( \w+){0,3}$", "status"),
        (
            r"^(late )?(cancel|cancellation|canc|cxl?|void|voided|no ?show|rescheduled|bumped)$",
            "status",
        ),
    )
]
_MENTIONS_DEATH = re.compile(r"(?i)\b(deceased|dead|died|death|passed away)\b")
_FLAGS: dict[str, Callable[[str], bool | None]] = {
    "deceased": deceased_of,
    **dict.fromkeys(VISIT_FLAGS, cancelled_of),
    **dict.fromkeys(OPT_OUT_FLAGS, opt_out_of),
}


class StopHeader(NamedTuple):
    stops_on: bool  # This says whether a yes or a no stops the reminders.
    field: str


def is_beside_the_point(title: str) -> bool:
    """Only a header that names another subject is passed over, since a wrong guess sends a text."""
    words = words_of(title)
    has_other_object = _OBJECT.search(words) and not _CONTACT.search(words)
    is_ours = "remind" in _OTHER_REMINDERS.sub("", words) or _REMINDERS_TOO.search(title)
    has_other_subject = _OTHER_SUBJECT.search(words) and not is_ours
    return bool(_ABOUT_THE_PAST.search(words) or has_other_subject or has_other_object)


def is_about_calls(title: str) -> bool:
    words = words_of(title)
    has_other_subject = _OTHER_SUBJECT.search(re.sub(r"voice|call|hipaa", "", words))
    is_ours = _CALLS.search(words) and not (has_other_subject or _ABOUT_THE_PAST.search(words))
    return bool(is_ours and stop_in_header(title))


def refuses_calls(text: str) -> bool:
    return bool(_NO_CALLS.search(words_of(text.lower())))


@lru_cache(maxsize=1000)
def stop_in_header(title: str) -> StopHeader | None:
    words = words_of(title)
    return next((StopHeader(on, field) for each, on, field in _HEADERS if each.search(words)), None)


def stop_in_cell(text: str) -> str | None:
    """If the cell says that reminders should stop, returns the field that would read it."""
    words = words_of(text.lower())
    return next((field for each, field in _CELLS if each.search(words)), None)


def as_flag(field: str, title: str, text: str) -> str:
    """Under a general header, such as "Alerts", a flag is set only by words that say so."""
    if field not in _FLAGS:
        return text
    try:
        _FLAGS[field](text)
        return text
    except ValueError:
        header = stop_in_header(title)
    if text.startswith("#"):  # a spreadsheet's error
        return text
    if header and header.stops_on:
        return A_REASON if field in VISIT_FLAGS and re.search("(?i)reason|by|code", title) else text
    if field in OPT_OUT_FLAGS:
        is_out = stop_in_cell(text) == "opt_out" or (
            field == "voice_opt_out" and refuses_calls(text)
        )
        return "yes" if is_out else "no"
    # "Spouse deceased" is no yes, but is too close to one to pass over.
    return text if field in VISIT_FLAGS or _MENTIONS_DEATH.search(text) else "no"
