"""The headers and cells by which an export says that a patient should not be reminded."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from duebell.formats.records.models import OPT_OUT_FLAGS, VISIT_FLAGS
from duebell.formats.records.words import cancelled_of, deceased_of, opt_out_of
from duebell.formats.tables.names import words_of

A_REASON = "(a reason)"  # stands for any text under a header such as "Cancel Reason"

_MESSAGES = r"\w*sms|txt|texts?|texting|remind\w*|notif\w*"
# A header with these words is about other visits, or not about reminders at all.
_BESIDE_THE_POINT = re.compile(
    r"\b(count|num|number of|fee|policy|history|prior|previous|prev|last|rate|risk|treat\w*|surg\w*"
    r"|procedure|hipaa(?!.*(sms|text|mail))|research|form|photo|market\w*|newsletter|portal"
    r"|insur\w*|coverage|card|auth\w*|referral|\w*voice|call|sent|delivered|replied)s?\b"
)
# Words in a header, whether a yes or a no is then the stop, and the field that would read it.
_HEADERS = [
    (re.compile(rf"\b(?:{words})\b"), stops_on, field)
    for words, stops_on, field in (
        (r"canc|cancel\w*|cxl?|no ?show|resched\w*|bumped", True, "cancelled"),
        (r"del|delet\w*|void\w*|removed|inactive", True, "deleted"),
        (r"deceased|dead|died|death|dod|expired", True, "deceased"),
        (r"opt\w* ?out|do ?not ?\w+|don ?t \w+|dnc|dnt|unsub\w*|no contact", True, "opt_out"),
        (
            rf"^(?=.*\b({_MESSAGES})\b).*\b(no(?= )|not|dissent|exclu\w*|block\w*|suppress\w*"
            r"|declin\w*|refus\w*|stop)",
            True,
            "opt_out",
        ),
        (rf"consent\w*|opt\w* ?in|permission|ok to \w+|allow\w*|{_MESSAGES}", False, "sms_consent"),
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
    return bool(_BESIDE_THE_POINT.search(words_of(title)))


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
        return "yes" if stop_in_cell(text) == "opt_out" else "no"
    # "Spouse deceased" is no yes, but is too close to one to pass over.
    return text if field in VISIT_FLAGS or _MENTIONS_DEATH.search(text) else "no"
