"""Takes in what patients text back, and obeys a STOP or a START."""

import re
from contextlib import suppress

from duebell.domain.provider import InboundText
from duebell.domain.recipient import PatientReply, Recipient
from duebell.domain.reminder import Reminder
from duebell.ports import Conflict, Dependencies
from duebell.privacy.consent import address_key, block, unblock
from duebell.queries import owned_by
from duebell.table import keep_until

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


def apply_reply(deps: Dependencies, text: InboundText) -> None:
    id = deps.keyed_hash("reply", text.id)
    if deps.store.get(PatientReply, id):  # a repeated START must not undo a later STOP
        return
    phone_key = address_key(deps, "sms", text.phone)
    effect = _apply_keyword(deps, phone_key, text.keyword or keyword_in(text.text))
    sharers = list(owned_by(deps.store, Recipient, phone_key))
    answered = _last_text_to(deps, sharers)
    writer = next((r for r in sharers if not answered or r.id == answered.recipient_key), None)
    for_the_desk = not says_nothing_else(text.text)
    reply = PatientReply(
        id=id,
        at=deps.runtime.now(),
        recipient_key=writer.id if writer else phone_key,
        recipient=writer.reference if writer else "",
        reminder=answered.id if answered else "",
        phone=text.phone if for_the_desk else "",
        text=(text.text.strip()[:1600] or "(no text)") if for_the_desk else "",
        effect=effect,
        purge_at=keep_until(PatientReply, deps.config, deps.runtime.now()),
    )
    with suppress(Conflict):
        deps.store.put(reply)


def _apply_keyword(deps: Dependencies, phone_key: str, keyword: str) -> str:
    if keyword == "STOP":
        block(deps.store, phone_key, "stop")
        return "opted-out"
    # YES more often confirms a visit, so it undoes only what the vendor also undoes: a STOP.
    only = ["stop"] if keyword == "YES" else None
    return "opted-in" if keyword and unblock(deps.store, phone_key, only) else ""


def _last_text_to(deps: Dependencies, sharers: list[Recipient]) -> Reminder | None:
    reminders = (r for person in sharers for r in owned_by(deps.store, Reminder, person.id))
    texts = [r for r in reminders if r.channel == "sms" and r.claim]
    return max(texts, key=lambda reminder: reminder.due_at, default=None)
