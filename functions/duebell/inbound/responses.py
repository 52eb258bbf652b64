"""Records a patient's answer, by text, link or key, on the visits that it is about."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from duebell import table
from duebell.domain.channels import REPLY_CHANNEL, TRAITS
from duebell.domain.patients.consent import WRONG_NUMBER, Consent
from duebell.domain.providers.provider import DeliveryStatus, Receipt
from duebell.domain.reminders import transitions
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.replies.reply import Candidate, PatientReply
from duebell.domain.schedule.responses import disown, may_answer, reclaim, reopen, respond
from duebell.domain.schedule.source import Answer, Appointment, Response
from duebell.domain.schedule.write_backs import dated
from duebell.inbound.candidates import visits_in_question
from duebell.ports import Deleted, Dependencies, update
from duebell.queries import read_recipient
from duebell.waking import wake_scheduler


def answer_of(reply: PatientReply) -> Answer:
    return "confirmed" if reply.meaning == "confirm" else "rebook"


def record_reply(deps: Dependencies, reply: PatientReply) -> bool:
    """Returns whether the reply now stands for every visit in the text that it answers."""
    if _is_from_a_stranger(deps, reply):
        return False
    taken = [
        _record(
            deps,
            c,
            Response(answer_of(reply), reply.at, REPLY_CHANNEL, c.texted_at, reply.phone_key),
        )
        for c in reply.candidates
    ]
    return bool(taken) and all(taken)


def reopen_visits(deps: Dependencies, reply: PatientReply) -> bool:
    """Takes back the confirmation of each coming visit that the reply may be about.

    A reminder too many costs less than an empty chair. Returns whether any that the desk is
    shown had been confirmed.
    """
    if _is_from_a_stranger(deps, reply):
        return False
    people = {each.visit: each.recipient_key for each in visits_in_question(deps, reply)}
    has_reopened = False
    for visit in deps.store.get_many(Appointment, people).values():
        person = read_recipient(deps.store, people[visit.id])
        if visit.start_at > reply.at and visit.recipient_key in person.chart_keys:
            with suppress(Deleted):
                reopened = change_response(deps, visit, partial(reopen, at=reply.at))
                is_shown = any(each.visit == visit.id for each in reply.candidates)
                has_reopened |= is_shown and bool(visit.response and not reopened.response)
                unskip_steps(deps, reopened)
    return has_reopened


def confirm_by_link(deps: Dependencies, reminder_id: str, claim: str) -> bool | None:
    """Confirms an email's visits, and returns whether all were. None means an unknown link.

    The link holds the claim, which nobody can guess.
    """
    first = deps.store.get(Reminder, reminder_id)
    notices = first.notices if first else ()
    emails = [each for each in notices if each.claim == claim and TRAITS[each.channel].has_links]
    if not (first and emails):
        return None
    now, companions = deps.runtime.now(), deps.store.get_many(Reminder, emails[0].companions)
    # Somebody followed the link, so the email arrived.
    receipt = Receipt(first.id, claim, DeliveryStatus.DELIVERED, "link")
    for each in (first, *companions.values()):
        if any(n.claim == claim and not n.has_arrived for n in each.notices):
            with suppress(Deleted):
                update(deps.store, each, lambda r: transitions.apply_receipt(r, now, receipt))
    return answer_message(deps, [first, *companions.values()], claim, "confirmed")


def answer_message(
    deps: Dependencies, reminders: Iterable[Reminder], claim: str, answer: Answer
) -> bool:
    """Returns whether the answer now stands for every visit that the message said is on."""
    now = deps.runtime.now()
    taken = [
        _record(
            deps,
            Candidate(r.recipient_key, r.recipient, visit=table.id_in(r.source), quote=n.quote),
            Response(answer, now, n.channel, n.at, n.address_key),
        )
        for r in reminders
        for n in r.notices
        if n.claim == claim and not (n.quote and n.quote.is_cancelled)
    ]
    return bool(taken) and all(taken)


def set_wrong_number(deps: Dependencies, reply: PatientReply, *, is_wrong: bool) -> None:
    ids = (each.visit for each in visits_in_question(deps, reply))
    visits = deps.store.get_many(Appointment, ids).values()
    set_disowned(deps, visits, reply.phone_key, is_wrong=is_wrong)


def set_disowned(
    deps: Dependencies, visits: Iterable[Appointment], phone_key: str, *, is_wrong: bool
) -> None:
    """What a stranger answered does not count, and what the patient answered does."""
    change = partial(disown if is_wrong else reclaim, address_key=phone_key)
    for visit in visits:
        with suppress(Deleted):
            change_response(deps, visit, change)


def change_response(
    deps: Dependencies, visit: Appointment, change: Callable[[Appointment], Appointment]
) -> Appointment:
    return update(deps.store, visit, lambda old: dated(old, change(old), deps.runtime.now()))


def _is_from_a_stranger(deps: Dependencies, reply: PatientReply) -> bool:
    consent = deps.store.get(Consent, reply.phone_key)
    if not (consent and consent.blocked_by == WRONG_NUMBER):
        return False
    people = (read_recipient(deps.store, each.recipient_key) for each in reply.candidates)
    return all(consent.for_person(each).blocks for each in people)


def unskip_steps(deps: Dependencies, visit: Appointment) -> None:
    """The sender judges each afresh, and so drops one that a later step has overtaken."""
    unskip = partial(transitions.unskip, now=deps.runtime.now())
    ids = (step.id for step in visit.steps if step.unless_confirmed)
    for reminder in deps.store.get_many(Reminder, ids).values():
        if update(deps.store, reminder, unskip) is not reminder:
            wake_scheduler(deps, [reminder.channel])


def _record(deps: Dependencies, about: Candidate, response: Response) -> bool:
    quote = about.quote
    if not (quote and quote.start_at > response.at):
        return False
    person = read_recipient(deps.store, about.recipient_key)

    def is_as_told(visit: Appointment) -> bool:
        return may_answer(visit, quote, person.chart_keys)

    with suppress(Deleted):
        if visit := deps.store.get(Appointment, about.visit):
            now = change_response(
                deps, visit, lambda v: respond(v, response) if is_as_told(v) else v
            )
            return is_as_told(now) and bool(now.response and now.response.answer == response.answer)
    return False
