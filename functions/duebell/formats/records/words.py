"""The words in which exports say that a visit is on or off, and yes or no."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from duebell.config.model import ListedStatus
from duebell.domain.channels import CHANNELS
from duebell.domain.schedule.source import SourceStatus
from duebell.formats.records.date_cells import is_date, year_in
from duebell.formats.records.vendors import KNOWN

SPREADSHEET_ERROR = "is a spreadsheet's error or an uncalculated formula, not a value"
UNKNOWN_STATUS = (
    "is not known; list it under [import.statuses] as booked, confirmed, cancelled, "
    "arrived or no-show"
)
NOT_CALCULATED = "#CALC!"
UNREADABLE = "(unreadable)"  # A reader passes this on for a cell that intake should warn of.

_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|CALC!|#+)")
# As in "f - Filled", "PEN : Pending", "x Canceled" or "2 (Checked In)".
_CODE_AND_LABEL = re.compile(
    r"(\S{1,3}|[A-Z\d/_]{4,12})(?: [-\u2013=] | ?: ?| \(|(?<=^.) )([^()]+)\)?"
)
_NOT = r"no\b(?! pref(?:erence)?s?\b)|not\b|never|do ?n[o']?t"
_NEGATION = re.compile(rf"(?i)\b({_NOT}|off\b|opt(ed)?.?out|stop|declined?|refused?)")
# A comma ends no refusal, as in "Do not call, text or email", but one may begin after it.
_CLAUSE_END = re.compile(rf"(?i)[;()]| - |[,/] ?(?={_NOT}|\w+ only$)")
_ANSWERED_NO = re.compile(r"(?i)((?:[^,;(]|\([^()]*\)){1,60}?) ?[-:] (no|off)\b(?! \w)")
_YES = {"yes", "y", "true", "t", "1", "1.0", "x", "on", "si", "sí", "checked", "✓"}
_NO = {"no", "n", "false", "f", "0", "0.0", "off", "unchecked"}
_UNSAID = {"", "unknown", "u", "unk", "n/a", "na", "notasked", "notrecorded"}
_CONSENTS = {"ok", "optin", "optedin", "consented", "granted", "given", "allowed", "signed"}
_DECLINES = re.compile(
    r"opt(ed)?out|declined|refused|denied|revoked|withdrawn|stop|unsubscribed"
    r"|(donot|dont|no)(text|sms|email|contact)s?"
)
_DIED = re.compile(r"(patient|pt)?(deceased|dead|died|expired|passedaway)")
_LIVES = {"alive", "living", "active", "inactive", "notdeceased", "none", "nan"}
_WHO = "(patient|pt|clinic|office|provider|doctor|staff)"
_CANCELLED = re.compile(
    rf"({_WHO}|late|appt|appointment|visit)?"
    rf"(cancel(l?ed|lation)?|canc|cxl?|deleted|void(ed)?|noshow|rescheduled|bumped)(by{_WHO})?"
)
_MAX_WORDS = 12


def status_of(word: str, own_words: Mapping[ListedStatus, Iterable[str]]) -> SourceStatus | None:
    status = _listed_under(word, own_words)
    return "booked" if status == "confirmed" else status


def says_confirmed(word: str, own_words: Mapping[ListedStatus, Iterable[str]]) -> bool:
    return _listed_under(word, own_words) == "confirmed"


def code_and_label(word: str) -> tuple[str, ...]:
    """Empty if the status is not written in that way."""
    found = _CODE_AND_LABEL.fullmatch(word)
    return found.groups() if found else ()


def is_empty_slot(word: str) -> bool:
    known = set(map(_bare, KNOWN.slots["empty"]))
    return any(_bare(each) in known for each in (word, *code_and_label(word)[1:]))


def _listed_under(
    word: str, own_words: Mapping[ListedStatus, Iterable[str]]
) -> ListedStatus | None:
    """A code and its label count if what is known of the two agrees."""
    if status := _looked_up(word, own_words) or _looked_up(word, KNOWN.statuses):
        return status
    if not (parts := code_and_label(word)):
        return None
    code, label = parts
    own = _looked_up(code, own_words)
    is_off = _bare(code) in ("x", "no", "not", "un") or _CANCELLED.fullmatch(_bare(code))
    by_code = own or _looked_up(code, KNOWN.statuses) or ("cancelled" if is_off else None)
    by_label = _looked_up(label, own_words) or _looked_up(label, KNOWN.statuses)
    are_on = {each in ("booked", "confirmed") for each in (by_code, by_label) if each}
    is_a_code = by_code or len(code) <= 8  # A longer one is a word, which may say anything.
    return (own or by_label) if is_a_code and len(are_on) == 1 else None


def _looked_up(
    word: str, words_by_status: Mapping[ListedStatus, Iterable[str]]
) -> ListedStatus | None:
    found = (
        status for status, words in words_by_status.items() if _bare(word) in map(_bare, words)
    )
    return next(found, None)


def channels_of(text: str) -> tuple[str, ...]:
    """Those on which a patient wants reminders. A blank leaves all of them open."""
    by_word = {_bare(word): name for name, words in KNOWN.channels.items() for word in words}
    wanted, unwanted = set[str | None](), set[str]()
    for clause in _clauses_in("all" if is_unsaid(text) else text):
        if _NEGATION.search(clause) and _bare(clause) not in by_word:
            # A refusal is about every channel, unless it names some and nothing else.
            rest = re.sub(r"(?i)\b(and|or)\b|(?<=text) messages?", " ", _NEGATION.sub(" ", clause))
            words = re.findall(r"\w[\w-]*", rest)
            unwanted |= {by_word.get(_bare(each), "all") for each in words} or {"all"}
        else:
            items = re.split(r"(?i)[,&/+]| and | or ", clause)
            wanted |= {by_word.get(_bare(each)) for each in items if each.strip()}
    if None in wanted and not unwanted:
        raise ValueError("must be text, email, call or none, or several of those")
    chosen = (each for each in CHANNELS if each in wanted or "all" in wanted or not wanted)
    return tuple(each for each in chosen if unwanted.isdisjoint((each, "all")))


def _clauses_in(choice: str) -> Iterable[str]:
    """Codes such as NO_TEXT become words, and "Text - No" becomes the one clause "no Text"."""
    text = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", choice)
    text = _ANSWERED_NO.sub(lambda m: f";no {re.sub('[-()]', '', m[1])};", text)
    return (each for each in _CLAUSE_END.split(text) if each.strip(" ,/."))


def flag_of(text: str) -> bool | None:
    """None if it says nothing. A date, as under "Cancelled On", is a yes."""
    if is_unsaid(text):
        return None
    if (word := _bare(text)) in _YES | _NO:
        return word in _YES
    if year_in(text) is None:
        raise ValueError("must be yes, no or a date, and nothing more")
    return is_date(text) or None


def is_unsaid(text: str) -> bool:
    return _bare(text) in _UNSAID


def has_date(text: str) -> bool:
    return is_date(text) or _word_in(text) != _bare(text)


def consent_of(text: str) -> bool | None:
    if _DECLINES.fullmatch(word := _word_in(text)):
        return False
    return word in _CONSENTS or flag_of(text)


def opt_out_of(text: str) -> bool:
    """Under a header such as "Do Not Text", a blank is an unticked box."""
    if _bare(text) in _CONSENTS - {"ok"}:
        return False
    return bool(_DECLINES.fullmatch(_word_in(text)) or flag_of(text))


def cancelled_of(text: str) -> bool:
    is_said = status_of(text, {}) == "cancelled" or _CANCELLED.fullmatch(_word_in(text))
    return bool(is_said or flag_of(text))


def deceased_of(text: str) -> bool | None:
    if _bare(text) in _LIVES:
        return False
    return bool(_DIED.fullmatch(_word_in(text))) or flag_of(text)


def value_of(text: str) -> str:
    if _ERROR.fullmatch(text):
        raise ValueError(SPREADSHEET_ERROR)
    return text


@lru_cache(maxsize=1000)
def _word_in(text: str) -> str:
    """What is left of a cell such as "Revoked on 3/1/2026" without its date."""
    parts = re.sub(r"[()]|: |\s(-|on)\s", " ", text).split()
    if year_in(text) is None and len(parts) <= _MAX_WORDS:
        for count in range(len(parts) - 1, 0, -1):  # the longest date first
            for day, rest in ((parts[:count], parts[count:]), (parts[-count:], parts[:-count])):
                if year_in(" ".join(day)) is not None:
                    return _bare("".join(rest))
    return _bare(text)


@lru_cache(maxsize=1000)
def _bare(word: str) -> str:
    return re.sub(r"[\s_'-]", "", word).casefold()
