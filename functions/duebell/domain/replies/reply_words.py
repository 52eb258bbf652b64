"""What a patient's text means. Whatever is not plainly understood is "doubtful"."""

import re
from collections.abc import Iterable

from duebell.domain.replies.opt_outs import opt_out_in
from duebell.domain.replies.ordinary import topics_of
from duebell.domain.replies.reply import Meaning
from duebell.domain.replies.spelling import has_unknown_symbol, words_in

CONFIRM = (
    *("C", "1", "Y", "yes", "yep", "yup", "yeah", "confirm", "confirmed", "confirming"),
    *("I confirm", "I'll be there", "I will be there", "we'll be there", "we will be there"),
    *("sí", "confirmo", "confirmar", "confirmado", "confirmada", "ahí estaré", "allí estaré"),
)
REBOOK = (
    *("R", "2", "rebook", "reschedule", "resched", "need to reschedule", "I need to reschedule"),
    *("reprogramar", "reagendar", "cambiar", "necesito reprogramar"),
)

# Twilio's and AWS's together: whichever vendor carries the text, the patient means the same.
STOP_KEYWORDS = {"stop", "stopall", "unsubscribe", "optout", "revoke", "arret", "td"}
# These count too, but may be about the visit.
_PERHAPS_STOP = {"cancel", "end", "quit", "remove"}
_START = {"start", "unstop", "comenzar", "reanudar"}  # never a yes, which may be about anything
KEYWORDS = STOP_KEYWORDS | _PERHAPS_STOP | _START | {"help", "info"}

_GREETINGS = "hi|hello|hola|ok|okay|please|por favor"
_THANKS = (
    "please|thanks|thank you|thank u|thx|ty|ok|okay|see you then|por favor|gracias|muchas gracias"
)
_MAX_ANSWER_CHARACTERS = 100


def as_keyword(text: str) -> str:
    return words_in(text).replace(" ", "")


def meaning_of(text: str, confirm: Iterable[str], rebook: Iterable[str]) -> Meaning:
    keyword = as_keyword(text)
    if keyword in STOP_KEYWORDS | _PERHAPS_STOP:
        return "stop"
    if has_unknown_symbol(text):
        return opt_out_in(text) or "doubtful"
    if keyword in _START and not re.search("[?¿]", text):
        return "start"
    if _says_only(text, confirm):
        return "confirm"
    if _says_only(text, rebook):
        return "rebook"
    return "other" if topics_of(text) is not None else opt_out_in(text) or "doubtful"


def _says_only(text: str, answers: Iterable[str]) -> bool:
    """As in "Hi, yes, confirmed, thank you". A question is no answer, and "2/2" is a date."""
    words = words_in(text)
    if re.search(r"[?¿]|\d\D+\d", text) or len(words) > _MAX_ANSWER_CHARACTERS:
        return False
    answer = "|".join(sorted({re.escape(words_in(each)) for each in answers}))
    pattern = f"(?:(?:{_GREETINGS}) )?(?:(?:{answer}) ){{1,3}}(?:(?:{_THANKS}) ){{0,2}}"
    return bool(answer and re.fullmatch(pattern, f"{words} "))


def may_take_back_confirmation(text: str) -> bool:
    """False only for a reply that plainly leaves an earlier confirmation standing."""
    topics = topics_of(text)
    if topics is None:
        return meaning_of(text, CONFIRM, ()) != "confirm"
    if topics & {"NO", "CANCEL", "REBOOK", "EXCUSE", "HEALTH", "ASIDE", "MILD"}:
        return True
    return bool(topics) and ("PRACTICAL" if "QUESTION" in topics else "COMING") not in topics
