"""The words with which a patient stops texts, and starts them again."""

import re

# Twilio's and AWS's together: whichever vendor carries the text, the patient means the same.
_STOP = {"STOP", "STOPALL", "UNSUBSCRIBE", "OPTOUT", "REVOKE", "ARRET", "ARRÊT", "TD"}
_START = {"START", "UNSTOP"}
# These count too, but may be about the appointment, so the front desk must see them.
_PERHAPS_STOP = {"CANCEL", "END", "QUIT", "REMOVE"}


def keyword_in(text: str) -> str:
    """STOP, START, YES, or nothing."""
    word = _bare(text)
    if word in _STOP | _PERHAPS_STOP:
        return "STOP"
    return "START" if word in _START else "YES" if word == "YES" else ""


def says_nothing_else(text: str) -> bool:
    return _bare(text) in _STOP | _START


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text).upper()
