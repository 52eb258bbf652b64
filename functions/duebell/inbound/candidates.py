"""Works out who may have written from a phone, and which text they may be answering.

A vendor says neither. So this lists every possibility, and never picks the likelier of two people.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from duebell import table
from duebell.config.confidential import is_confidential
from duebell.domain.channels import REPLY_CHANNEL
from duebell.domain.patients.recipient import Address, Recipient
from duebell.domain.record import DAY_S
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.replies.reply import Candidate, FormerHolders, PatientReply
from duebell.domain.replies.staff_text import StaffText
from duebell.domain.schedule.responses import may_answer
from duebell.domain.schedule.source import Appointment
from duebell.domain.staff import EVERYBODY
from duebell.ports import Dependencies
from duebell.privacy.audiences import audience_of, audience_told, audiences_since
from duebell.privacy.confidential import hidden_from
from duebell.privacy.former_holders import people_among
from duebell.queries import MAX_HOLDERS, holders_of, owned_by, reminders_of

# For how long after a visit, or after a text about none, a reply may still be about it.
_ANSWER_S = 12 * 3600
_WORDS_S = 30 * DAY_S
_REPEAT_S = 60  # People send the same answer twice within this time.
_CLOCKS_S = 2  # Two functions' clocks may differ by this much.
_TOGETHER_S = 3600  # Texts that come within this time may well be read together.
_CONVERSATION_S = 7 * DAY_S  # For this long, a patient may be answering a text from the desk.
_MAX_CANDIDATES = 20


class _Found(NamedTuple):
    shown: list[Candidate]
    hidden: list[Candidate]  # These are confidential, and a relative may have written.
    has_more: bool


def with_candidates(deps: Dependencies, reply: PatientReply) -> PatientReply:
    shown, hidden, has_more = _find(deps, reply)
    ours = _staff_texts_in_question(deps, reply, shown)
    others = {to for each in ours for to in each.shown_to}
    others |= {to for each in hidden for to in each.shown_to}
    reply = replace(
        reply,
        may_answer_staff=reply.is_answer and bool(ours),
        other_audiences=tuple(sorted(others)),
    )
    return reply.about(tuple(shown[-_MAX_CANDIDATES:]), has_more=has_more)


def visits_in_question(deps: Dependencies, reply: PatientReply) -> list[Candidate]:
    """Its candidates that name a visit, and the confidential ones that it never shows or stores."""
    hidden = _find(deps, reply).hidden if reply.has_more_candidates else []
    return [each for each in (*reply.candidates, *hidden) if each.visit]


def _find(deps: Dependencies, reply: PatientReply) -> _Found:
    store = deps.store
    former = store.get(FormerHolders, reply.phone_key) or FormerHolders(id=reply.phone_key)
    holders = holders_of(store, reply.phone_key)
    people = people_among(deps, holders, former)
    found = deps.runtime.gather(lambda person: list(_texts_to(deps, person, reply)), people)
    texts = sorted((text for own in found for text in own), key=lambda each: each.texted_at)

    candidates = _answerable(deps, reply, texts) if reply.is_answer else []
    since = reply.at - (_ANSWER_S if candidates else _WORDS_S)
    if not candidates:
        candidates = _recent(texts, reply.at)
        candidates = [*_untexted(deps, reply, people, candidates), *candidates]
    visits = store.get_many(Appointment, (each.visit for each in candidates if each.visit))
    hidden_ids = hidden_from(deps, reply.phone_key, holders, visits.values())
    hidden = [each for each in candidates if each.visit in hidden_ids]
    shown = [each for each in candidates if each.visit not in hidden_ids]
    if hidden and not shown:  # The desk must still see who may have written.
        shown = [Candidate(each.id, each.reference) for each in people if _has_phone(each, reply)]
    was_erased = any(until > since for until in former.holders.values())
    is_cut = len(holders) == MAX_HOLDERS or len(shown) > _MAX_CANDIDATES
    # A C that may be to a hidden text must not confirm a relative's visit.
    has_more = was_erased or is_cut or bool(hidden) or reply.has_more_candidates

    def placed(it: Candidate) -> Candidate:
        person = next(each for each in people if each.id == it.recipient_key)
        return _with_audiences(deps, it, person, visits.get(it.visit))

    return _Found(list(map(placed, shown)), list(map(placed, hidden)), has_more)


def _staff_texts_in_question(
    deps: Dependencies, reply: PatientReply, texts: list[Candidate]
) -> list[StaffText]:
    """A C or an R answers the desk only if its text was the last, or came with the last."""
    since = reply.at - _CONVERSATION_S
    if reply.is_answer:
        since = max([since, *(each.texted_at - _TOGETHER_S for each in texts)])
    ours = owned_by(deps.store, StaffText, reply.phone_key)
    return [each for each in ours if since < each.at < reply.at + _CLOCKS_S]


def _with_audiences(
    deps: Dependencies, it: Candidate, person: Recipient, visit: Appointment | None
) -> Candidate:
    """A visit that has moved concerns both sites, and one that was given away only the old one."""
    since = deps.runtime.now() - _WORDS_S
    if not visit:
        return it._replace(audiences=audiences_since(deps, person, since))
    now, quote = audience_of(deps.config, visit), it.quote
    was = audience_told(deps.config, quote) if quote and quote.location else EVERYBODY
    if visit.recipient_key not in person.chart_keys:
        return it._replace(
            audiences=audiences_since(deps, person, since) if was == EVERYBODY else (was,)
        )
    both = {now, now._replace(site=was.site or now.site)} - {EVERYBODY}
    return it._replace(audiences=tuple(sorted(both)))


def _has_phone(person: Recipient, reply: PatientReply) -> bool:
    return reply.phone_key in person.address_keys


def _untexted(
    deps: Dependencies, reply: PatientReply, people: list[Recipient], texted: list[Candidate]
) -> Iterator[Candidate]:
    """Those who have this phone, and may write without having had a text about a coming visit."""
    is_anybodys = not texted or any(each.has_left for each in texted)
    for person in (each for each in people if _has_phone(each, reply)):
        own = [each for each in texted if each.recipient_key == person.id]
        if any(each.quote and each.quote.start_at > reply.at - _ANSWER_S for each in own):
            continue
        is_guardian = person.is_guardians(Address(reply.phone, reply.phone_key))
        near = [
            Candidate(person.id, person.reference, visit=visit.id, quote=visit.quote.only(()))
            for visit in owned_by(deps.store, Appointment, person.id)
            if visit.state == "booked" and -_ANSWER_S < visit.start_at - reply.at < _WORDS_S
            if not (reply.is_answer or _was_tried(deps, visit))
            if not (is_guardian and is_confidential(deps.config, visit))
        ]
        yield from near or [Candidate(person.id, person.reference)] * (is_anybodys and not own)


def _was_tried(deps: Dependencies, visit: Appointment) -> bool:
    """Whether the visit has had a text. If that failed, the reply is not about this visit."""
    reminders = deps.store.get_many(Reminder, visit.reminder_ids).values()
    return any(notice.channel == REPLY_CHANNEL for each in reminders for notice in each.notices)


def _texts_to(deps: Dependencies, person: Recipient, reply: PatientReply) -> Iterator[Candidate]:
    """Yields each visit's last text that reached this phone, and any later ones that may have."""
    texts = [
        (notice, reminder)
        for reminder in reminders_of(deps.store, person)
        for notice in reminder.notices
        if notice.channel == REPLY_CHANNEL and notice.may_have_arrived and not reminder.is_answer
        if notice.at < reply.at + _CLOCKS_S
        if notice.was_sent_to(reply.phone, reply.phone_key)
    ]
    covered: set[str] = set()
    for notice, reminder in sorted(texts, key=lambda each: each[0].at, reverse=True):
        if (visit := table.id_in(reminder.source) if reminder.is_about_a_visit else "") in covered:
            continue
        covered |= {visit} if notice.has_arrived else set()
        yield Candidate(
            recipient_key=person.id,
            recipient=person.reference,
            reminder=reminder.id,
            claim=notice.claim,
            texted_at=notice.at,
            has_arrived=notice.has_arrived,
            visit=visit,
            quote=notice.quote,
            has_left=not _has_phone(person, reply),
        )


def _matters_until(text: Candidate) -> float:
    return max(text.quote.start_at if text.quote else 0, text.texted_at)


def _recent(texts: list[Candidate], now: float) -> list[Candidate]:
    """Every coming visit, and the latest text to anybody else who has had one lately."""
    latest = {(each.recipient_key, each.visit): each for each in texts}.values()
    current = [each for each in latest if _matters_until(each) > now - _ANSWER_S]
    others = {each.recipient_key: each for each in texts if _matters_until(each) > now - _WORDS_S}
    covered = {each.recipient_key for each in current}
    return [*(each for key, each in others.items() if key not in covered), *current]


def _answerable(deps: Dependencies, reply: PatientReply, texts: list[Candidate]) -> list[Candidate]:
    """Returns the texts that still ask for an answer, or all if the last may never have come."""
    current = [each for each in texts if _matters_until(each) > reply.at - _ANSWER_S]
    # A text that cancels one visit and gives another asks only about the second.
    with_one_on = {x.claim for x in current if x.quote and not x.quote.is_cancelled}
    current = [
        x for x in current if not (x.claim in with_one_on and x.quote and x.quote.is_cancelled)
    ]
    subjects: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for each in current:
        subjects[each.claim].add((each.recipient_key, each.visit))
    # Texts about the very same visits are no choice: the latest stands for them all.
    claims = {*{frozenset(about): claim for claim, about in subjects.items()}.values()}
    # An earlier text that arrived and said something else stays, since the latest may be lost.
    said = {each.subject for each in current if each.claim in claims}
    claims |= {each.claim for each in current if each.has_arrived and each.subject not in said}
    current = [each for each in current if each.claim in claims]
    if not (current and current[-1].has_arrived):
        return current
    visits = deps.store.get_many(Appointment, (each.visit for each in current if each.visit))

    last_at = current[-1].texted_at

    def still_asks(text: Candidate) -> bool:
        quote, visit = text.quote, visits.get(text.visit)
        if not quote or quote.is_cancelled:  # as in "Did you take it?", or "Shall we rebook?"
            return text.texted_at > reply.at - _ANSWER_S or reply.meaning == "rebook"
        if quote.start_at < reply.at:  # A follow-up may offer another time.
            return text.texted_at > quote.start_at and reply.meaning == "rebook"
        if not (visit and may_answer(visit, quote, [text.recipient_key]) and visit.response):
            return True
        # A text that was confirmed before the last one came asks for no second confirmation.
        said = visit.response
        is_repeat = (said.answer, reply.meaning) == ("confirmed", "confirm")
        was_answered = said.message_at == text.texted_at and said.at < last_at - _REPEAT_S
        return not (is_repeat and was_answered)

    asking = [each for each in current if each.claim == current[-1].claim or still_asks(each)]
    latest = [each for each in asking if each.claim == current[-1].claim]
    # A second C cannot be to the text that the first one confirmed, if another still asks.
    answers = [visits[each.visit].response for each in latest if each.visit in visits]
    is_done = all(r and r.answer == "confirmed" and r.at < reply.at - _REPEAT_S for r in answers)
    return latest if _confirms_the_latest(reply, latest, asking) and not is_done else asking


def _confirms_the_latest(
    reply: PatientReply, latest: list[Candidate], asking: list[Candidate]
) -> bool:
    """One patient's C is to their latest text, if that is about a visit and came by itself."""
    is_one_patient = len({each.recipient_key for each in asking}) == 1
    is_ahead = all(
        each.quote and not each.quote.is_cancelled and each.quote.start_at > reply.at
        for each in latest
    )
    earlier = (each for each in asking if each not in latest)
    came_alone = all(each.texted_at < latest[-1].texted_at - _TOGETHER_S for each in earlier)
    return reply.meaning == "confirm" and is_one_patient and is_ahead and came_alone
