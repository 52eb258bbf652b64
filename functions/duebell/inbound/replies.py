"""Takes in what patients text back: stores it, obeys it, and leaves the rest to the front desk."""

from contextlib import suppress
from dataclasses import replace

from duebell.domain.channels import REPLY_CHANNEL
from duebell.domain.patients.consent import BY_TEXT, WRONG_NUMBER, Block, Consent
from duebell.domain.patients.recipient import Tombstone
from duebell.domain.providers.provider import InboundText
from duebell.domain.replies.reply import Effect, PatientReply
from duebell.domain.replies.reply_words import (
    KEYWORDS,
    STOP_KEYWORDS,
    as_keyword,
    may_take_back_confirmation,
    meaning_of,
)
from duebell.inbound.answers import send_answer
from duebell.inbound.candidates import with_candidates
from duebell.inbound.holds import add_hold
from duebell.inbound.responses import answer_of, record_reply, reopen_visits, set_wrong_number
from duebell.ports import Conflict, Deleted, Dependencies, update
from duebell.privacy.consent import add_block, address_key, lift_blocks
from duebell.queries import read_recipient
from duebell.reporting.opt_outs import count_address_opt_out
from duebell.table import keep_until

_MAX_CHARACTERS = 1600
_UNFINISHED_AFTER_S = 30  # Upkeep finishes a reply that is still unfinished after this long.


def apply_reply(deps: Dependencies, text: InboundText) -> None:
    """A repeated callback finds the stored reply, and at most finishes it."""
    id = f"r{deps.keyed_hash('reply', text.id)}"  # typed in commands, so never with a leading "-"
    reply = deps.store.get(PatientReply, id)
    if not (reply and reply.phone):  # A blank gives way to the reply that it stood for.
        if deps.store.get(Tombstone, deps.keyed_hash(PatientReply.KIND, id)):
            return
        reply = replace(_read(deps, id, text), etag=reply.etag if reply else None)
        # An opt-out or a hold is stored first, so that no later failure can lose it.
        if reply.meaning in BY_TEXT:
            add_block(deps.store, reply.phone_key, Block(reply.meaning, reply.at, id))
        elif reply.is_holding:
            add_hold(deps, reply)
        try:
            reply = deps.store.put(reply)
        except Conflict as conflict:
            reply = conflict.current
    if reply.next_check_at is not None:
        finish_reply(deps, reply)


def finish_reply(deps: Dependencies, reply: PatientReply) -> None:
    def locate(stored: PatientReply) -> PatientReply:
        is_located = stored.candidates or stored.next_check_at is None
        return stored if is_located else with_candidates(deps, stored)

    def finish(stored: PatientReply) -> PatientReply:
        finished = replace(
            stored, effect=effect, is_open=is_open, has_reopened=has_reopened, next_check_at=None
        )
        return stored if stored.next_check_at is None else finished

    with suppress(Deleted):
        # The candidates are stored, so that a repeated callback has the same effect.
        reply = update(deps.store, reply, locate)
        effect, is_open = _take_effect(deps, reply)
        has_reopened = is_open and _may_take_back(reply, effect) and reopen_visits(deps, reply)
        send_answer(deps, reply, effect)
        update(deps.store, reply, finish)


def still_blocked_by(deps: Dependencies, reply: PatientReply, consent: Consent) -> str:
    """What keeps texts from the phone, or from somebody who may have written from it."""
    people = (read_recipient(deps.store, each.recipient_key) for each in reply.candidates)
    return consent.blocked_by or next(
        filter(None, (each.refuses(REPLY_CHANNEL) for each in people)), ""
    )


def _read(deps: Dependencies, id: str, text: InboundText) -> PatientReply:
    config, now = deps.config, deps.runtime.now()
    words = text.text.strip()[:_MAX_CHARACTERS]
    phone_key = address_key(deps, REPLY_CHANNEL, text.phone)
    meaning = meaning_of(words, config.replies.confirm, config.replies.rebook)
    # A vendor's STOP counts in any words. Its START does not: it takes a mere "yes" for one.
    is_vendors_stop = text.keyword == "STOP" and meaning not in BY_TEXT
    is_holding = meaning == "doubtful" and not is_vendors_stop
    return PatientReply(
        id=id,
        at=text.at or now,
        recipient_key=phone_key,
        phone=text.phone,
        phone_key=phone_key,
        text=words or "(no text)",
        meaning="stop" if is_vendors_stop else meaning,
        is_keyword=bool(text.keyword) or as_keyword(words) in KEYWORDS,
        next_check_at=now + _UNFINISHED_AFTER_S,
        is_holding=is_holding,
        was_fetched=text.at is not None,
        purge_at=None if is_holding else keep_until(PatientReply, config, now),
    )


def _may_take_back(reply: PatientReply, effect: Effect) -> bool:
    """Whether it may undo a C. Even an opt-out can, such as "cancel", and an unplaced R."""
    if reply.meaning == "rebook":
        return not effect
    is_in_words = reply.meaning in ("doubtful", "other", "stop")
    return is_in_words and may_take_back_confirmation(reply.text)


def _take_effect(deps: Dependencies, reply: PatientReply) -> tuple[Effect, bool]:
    """Returns the effect, and whether the front desk has to look. It is safe to repeat."""
    if reply.meaning in BY_TEXT:
        if reply.meaning == WRONG_NUMBER:
            set_wrong_number(deps, reply, is_wrong=True)
        count_address_opt_out(deps, reply.phone_key, reply.at, reply.site)
        # One that was fetched late may have overtaken the patient's START.
        return "opted-out", reply.was_fetched or as_keyword(reply.text) not in STOP_KEYWORDS
    if reply.meaning == "start":
        before = deps.store.get(Consent, reply.phone_key) or Consent(id=reply.phone_key)
        after = lift_blocks(
            deps.store, reply.phone_key, lambda b: b.reason in BY_TEXT and b.at <= reply.at
        )
        is_blocked = still_blocked_by(deps, reply, after)
        return ("", True) if is_blocked else ("opted-in", before.blocked_by == WRONG_NUMBER)
    if reply.is_answer and not reply.is_ambiguous and record_reply(deps, reply):
        return answer_of(reply), reply.meaning == "rebook"
    return "", True
