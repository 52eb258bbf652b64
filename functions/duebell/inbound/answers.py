"""Automatic answers to patients' texts. Each is an ordinary reminder, due at once."""

import json
from contextlib import suppress
from dataclasses import replace

from duebell.content.templates import template_for, variables_in
from duebell.content.variables import Subject, variables_for
from duebell.domain.bookkeeping import AddressCount
from duebell.domain.channels import REPLY_CHANNEL
from duebell.domain.patients.consent import Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import day_of
from duebell.domain.reminders.reminder import ANSWER_PREFIX
from duebell.domain.replies.reply import THANKS_VARIABLES, Effect, PatientReply
from duebell.domain.schedule.source import Appointment, PlannedReminder
from duebell.intake.planning.planner import new_reminder
from duebell.ports import Conflict, Dependencies, update
from duebell.queries import with_edits
from duebell.table import keep_until
from duebell.waking import wake_scheduler

MAX_ANSWERS_A_DAY = 3  # to one phone, since other robots answer back
_LIFE_S = 1800


def send_answer(deps: Dependencies, reply: PatientReply, effect: Effect) -> None:
    """Safe to repeat, because the reminder is named after the reply."""
    config, now = deps.config, deps.runtime.now()
    template = _template_for(deps, reply, effect)
    if not template or now > reply.at + _LIFE_S or not (person := _holder(deps, reply)):
        return
    id = f"{ANSWER_PREFIX}{reply.id}"
    first = AddressCount(
        id=f"answers/{day_of(reply.at, config.zone)}/{reply.phone_key}",
        purge_at=keep_until(AddressCount, config, now),
    )
    if not update(deps.store, first, lambda count: count.plus(id, MAX_ANSWERS_A_DAY)).has(id):
        return
    # A time of its own overrules quiet hours: they have just written, and may need to call 911.
    planned = PlannedReminder(
        id=id,
        channels=(REPLY_CHANNEL,),
        template=template,
        send_at=reply.at,
        expires_at=reply.at + _LIFE_S,
    )
    answer = new_reminder(config, planned, person.reference, person.id, now)
    if effect == "confirmed":
        answer = replace(answer, data=json.dumps(_times_in(deps, template, reply, person)))
    with suppress(Conflict):
        deps.store.put(answer)
    wake_scheduler(deps, [REPLY_CHANNEL])


def _template_for(deps: Dependencies, reply: PatientReply, effect: Effect) -> str | None:
    """Nobody is thanked for a confirmation that confirmed nothing, or answered after a STOP."""
    answers = deps.config.replies.answers
    if reply.is_keyword or reply.meaning not in ("confirm", "rebook", "doubtful", "other"):
        return None
    if reply.meaning == "rebook":
        return answers.get("rebook")
    return answers.get("confirm" if effect == "confirmed" else "other")


def _times_in(
    deps: Dependencies, template: str, reply: PatientReply, person: Recipient
) -> dict[str, object]:
    """The template's variables for when the confirmed visit is, or the first of several."""
    deps = with_edits(deps)
    if not (names := variables_in(deps.config, template) & THANKS_VARIABLES):
        return {}
    starts = {each.visit: each.quote.start_at for each in reply.candidates if each.quote}
    visits = deps.store.get_many(Appointment, starts).values()
    subjects = [Subject(visit, starts[visit.id], person) for visit in visits]
    language, _ = template_for(deps.config, template, REPLY_CHANNEL, person.language)
    variables = variables_for(deps.config, subjects, language) if subjects else {}
    return {name: variables.get(name) for name in sorted(names)}


def _holder(deps: Dependencies, reply: PatientReply) -> Recipient | None:
    """A number that is no patient's has given no consent, and gets no answer."""
    keys = [each.recipient_key for each in reply.candidates if not each.has_left]
    people = deps.store.get_many(Recipient, keys)
    consent = deps.store.get(Consent, reply.phone_key) or Consent(id=reply.phone_key)
    latest_first = (people[key] for key in reversed(keys) if key in people)
    # If one of them may not be texted, a relative may still need the answer.
    return min(
        latest_first,
        key=lambda each: bool(each.refuses(REPLY_CHANNEL) or consent.for_person(each).blocks),
        default=None,
    )
