"""The words in which exports say that a visit is on or off, and yes or no."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from duebell.config.model import ListedStatus
from duebell.domain.schedule.source import SourceStatus

SPREADSHEET_ERROR = "is a spreadsheet's error or an uncalculated formula, not a value"
NOT_CALCULATED = "#CALC!"

_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|CALC!|#+)")
_STATUSES: dict[ListedStatus, tuple[str, ...]] = {
    "booked": ("booked", "scheduled", "unconfirmed", "active"),
    "confirmed": ("confirmed",),
    # "Rescheduled" is left out: some systems put it on the old slot, and some on the new.
    "cancelled": ("cancelled", "canceled", "deleted", "entered in error"),
    "arrived": ("arrived", "checked in", "checked out", "completed", "fulfilled"),
    "no-show": ("no show", "dna"),
}
_YES = {"yes", "y", "true", "t", "1", "1.0", "x", "on", "si", "sí", "checked", "✓"}
_NO = {"no", "n", "false", "f", "0", "0.0", "off", "unchecked"}
_UNSAID = {"", "unknown", "u", "unk", "n/a", "na", "notasked", "notrecorded"}
_CONSENTS = {"ok", "optin", "optedin", "consented", "granted", "given", "allowed", "signed"}
_DECLINES = re.compile(
    r"opt(ed)?out|declined|refused|denied|revoked|withdrawn|stop|unsubscribed"
    r"|(donot|dont|no)(text|sms|email|contact)s?"
)
_DIED = re.compile(r"(patient|pt)?(deceased|dead|died|expired|passedaway)")
_LIVES = {"alive", "living", "active", "inactive"}
_NO_DATE = ("0000", "0001-", "1900-01-01", "1/1/1900", "01/01/1900")  # as databases write it
_DATE = re.compile(r"\d{1,4}[-/. ]?\w{1,9}[-/. ]?\d{2}")


def status_of(word: str, own_words: Mapping[ListedStatus, Iterable[str]]) -> SourceStatus | None:
    status = _listed_under(word, own_words)
    return "booked" if status == "confirmed" else status


def says_confirmed(word: str, own_words: Mapping[ListedStatus, Iterable[str]]) -> bool:
    return _listed_under(word, own_words) == "confirmed"


def _listed_under(
    word: str, own_words: Mapping[ListedStatus, Iterable[str]]
) -> ListedStatus | None:
    for words_by_status in (own_words, _STATUSES):
        for status, words in words_by_status.items():
            if _bare(word) in map(_bare, words):
                return status
    return None


def flag_of(text: str) -> bool | None:
    """None if it says nothing. A date, as under "Cancelled On", is a yes."""
    if is_unsaid(text) or text.startswith(_NO_DATE):
        return None
    if (word := _bare(text)) in _YES or is_date(text):
        return True
    if word in _NO:
        return False
    raise ValueError("must be yes or no")


def is_unsaid(text: str) -> bool:
    return _bare(text) in _UNSAID


def is_empty_date(text: str) -> bool:
    return text.startswith(_NO_DATE)


def is_date(text: str) -> bool:
    return bool(_DATE.match(text))


def consent_of(text: str) -> bool | None:
    if _DECLINES.fullmatch(word := _bare(text)):
        return False
    return word in _CONSENTS or flag_of(text)


def opt_out_of(text: str) -> bool:
    """Under a header such as "Do Not Text", a blank is an unticked box."""
    if (word := _bare(text)) in _CONSENTS - {"ok"}:
        return False
    return bool(_DECLINES.fullmatch(word) or flag_of(text))


def deceased_of(text: str) -> bool | None:
    return False if (word := _bare(text)) in _LIVES else bool(_DIED.match(word)) or flag_of(text)


def value_of(text: str) -> str:
    if _ERROR.fullmatch(text):
        raise ValueError(SPREADSHEET_ERROR)
    return text


@lru_cache(maxsize=1000)
def _bare(word: str) -> str:
    return re.sub(r"[\s_'-]", "", word).casefold()
