"""Judges what duebell made of patients' replies, by what they meant."""

import math
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

import msgspec

from duebell.domain.providers.provider import DeliveryStatus
from duebell.domain.record import utc
from duebell_tools.simulator.clinic.desk import DeskRound
from duebell_tools.simulator.clinic.lines import Heard
from duebell_tools.simulator.clinic.messages import AMPLE_S, crashes_in, read_follow_ups
from duebell_tools.simulator.clinic.model import ModelClinic
from duebell_tools.simulator.clinic.patients import Written
from duebell_tools.simulator.clinic.truth import ZONES
from duebell_tools.simulator.provider import ProviderCall

_INTENTS = {"confirmed": "confirm", "rebook": "rebook"}
_MAX_ANSWERS_A_DAY = 3
_CLAIM_S = 36  # a send starts when it is claimed, and its call follows within this time
_APART_S = 2 * 3600  # Nobody would say that texts this far apart came together.


def check_replies(
    clinic: ModelClinic, heard: list[Heard], answers: list[ProviderCall]
) -> Iterator[str]:
    everything = heard + read_follow_ups(clinic)
    for desk in clinic.desk.rounds:
        yield from _nothing_is_guessed(clinic, heard, desk)
        yield from _plain_answers_count(clinic, heard, desk)
        yield from _worklist_is_whole(clinic, desk)
        yield from _unread_replies_hold(clinic, everything, desk)
        yield from _taken_back_is_not_confirmed(clinic, desk)
    yield from _hints_are_obeyed(clinic, everything)
    yield from _confirmed_are_spared(clinic, heard)
    yield from _answers(clinic, answers)
    stored = msgspec.json.encode(clinic.cloud.store.dump()).decode()
    for each in clinic.replying.written:
        erased_at = clinic.erased_at.get(each.about[0].patient, 0)
        if each.intent == "words" and each.heard_at < erased_at and each.text.id in stored:
            yield f"dull: the writer of {each.text.id} was erased, and their words were not"


def plain_answer(clinic: ModelClinic, heard: list[Heard], id: str, until: float) -> Written | None:
    """The last C or R about a visit, if all were plain: one text, one phone, and no change."""
    knowledge = clinic.knowledge
    answers = [
        each
        for each in clinic.replying.written
        if each.intent in ("confirm", "rebook") and each.is_about(id) and each.sent_at <= until
    ]
    if not answers or id in clinic.desk.lost_track_of:
        return None
    last, phone = answers[-1], answers[-1].text.phone
    line = next(each for each in last.about if each.visit == id)
    holders = {n for n, each in knowledge.phones.items() if phone in (s.value for s in each.all)}
    visits = {
        v
        for v, each in knowledge.visits.items()
        for s in each.all
        if s.value and s.value.patient in holders
    }
    others = [each for each in heard if each.call.message.to == phone and each.visit != id]
    others += [each for each in read_follow_ups(clinic) if each.call.message.to == phone]
    is_alone = not others or _confirms_the_latest(clinic, last, line, others)
    is_alone &= not any(crashes_in(clinic, each) for each in visits - {id})
    visit = knowledge.visits[id].certain(line.call.left_at, until)
    stops: list[tuple[str, object]] = [("patient", number) for number in holders]
    stops += [("visit", id), ("closed", line.slot.site_and_day), ("wrong", phone)]
    is_unchanged = (
        visit
        and (visit.status, visit.patient, visit.slot) == ("booked", line.patient, line.slot)
        and knowledge.phones[line.patient].certain(line.call.left_at, until) == phone
        and not any(knowledge.may_stop(each, until) for each in stops)
        and all(x.says == line.slot and x.patient == line.patient for x in heard if x.visit == id)
    )
    is_settled = last.heard_at < until - AMPLE_S and all(
        each.intent == last.intent or each.heard_at < last.sent_at - 2 for each in answers
    )
    was_called = any(each.visit == id for each in clinic.desk.calls)
    was_called |= any(each.is_about(id) for each in clinic.phones.presses)
    # Any phone that was texted about the visit may mean it, even one that the patient has left.
    texts = [each.call for each in heard if each.visit == id]
    may_be_taken_back = last.intent == "confirm" and any(
        each.intent != "confirm" and each.sent_at <= until and each.heard_at > last.sent_at - 2
        for each in clinic.replying.written
        if each.text.phone == phone
        or each.is_about(id)
        or any(x.message.to == each.text.phone and x.left_at <= each.heard_at for x in texts)
    )
    is_plain = is_alone and is_unchanged and is_settled
    return last if is_plain and not (was_called or may_be_taken_back) else None


def _confirms_the_latest(
    clinic: ModelClinic, answer: Written, line: Heard, others: list[Heard]
) -> bool:
    """The phone's other texts were the same patient's, and came well before or only afterwards."""
    call, receipts = line.call, clinic.receipts
    has_receipt = (
        receipts.status_of(call) is DeliveryStatus.DELIVERED
        and receipts.heard_at.get(call.message.claim, answer.sent_at) < answer.sent_at
    )
    stands_apart = all(
        each.patient == line.patient
        and not call.left_at - _APART_S < each.call.left_at < answer.heard_at + 60
        for each in others
    )
    return answer.intent == "confirm" and has_receipt and stands_apart


def _texted_between(heard: list[Heard], written: Written, until: float) -> bool:
    calls = (each.call for each in heard if each.call.message.to == written.text.phone)
    return any(written.heard_at + _CLAIM_S < call.left_at < until for call in calls)


def _hints_are_obeyed(clinic: ModelClinic, heard: list[Heard]) -> Iterator[str]:
    """Texts are held until the desk has read the reply, and the desk then stops them."""
    for each in clinic.replying.written:
        if each.intent == "hint" and _texted_between(heard, each, math.inf):
            yield f"never stale: {each.text.id} opted out in its own words, and was texted again"


def _unread_replies_hold(clinic: ModelClinic, heard: list[Heard], desk: DeskRound) -> Iterator[str]:
    for reply in (each for each in desk.replies if each.holds_texts):
        original = clinic.desk.original_of(reply)
        if original and _texted_between(heard, original, desk.began_at):
            yield f"never stale: {original.text.id} was unread, and its phone was texted"


def _taken_back_is_not_confirmed(clinic: ModelClinic, desk: DeskRound) -> Iterator[str]:
    written = clinic.replying.written
    for each in (
        x for x in written if x.intent == "take-back" and x.heard_at < desk.began_at - AMPLE_S
    ):
        line, since = each.about[0], each.sent_at - 2
        shown = desk.responses.get(line.visit)
        may_be_confirmed_again = (
            any(
                x.intent == "confirm" and x.is_about(line.visit) and x.heard_at > since
                for x in written
            )
            or any(
                x.visit == line.visit and x.call.arrived_at > since for x in clinic.desk.confirmed
            )
            or any(
                x.intent == "confirm" and x.is_about(line.visit) and x.heard_at > since
                for x in clinic.phones.presses
            )
            or line.visit in clinic.desk.lost_track_of
        )
        is_ignored = clinic.knowledge.may_stop(("wrong", each.text.phone), each.heard_at)
        is_confirmed = shown and (shown.response, shown.recipient[2:]) == (
            "confirmed",
            str(line.patient),
        )
        is_in_time = shown and (shown.start or "") > utc(each.heard_at + 2)
        if is_confirmed and is_in_time and not (may_be_confirmed_again or is_ignored):
            yield f"never guess: {each.text.id} took back {line.visit}, which is still confirmed"


def _nothing_is_guessed(clinic: ModelClinic, heard: list[Heard], desk: DeskRound) -> Iterator[str]:
    listed = {line.appointment for lines in desk.lists.values() for line in lines}
    for id, shown in desk.responses.items():
        meant = [
            # A text that crossed their reply is on the same screen as the one that they meant.
            other
            for each in clinic.replying.written
            if each.intent == _INTENTS[shown.response or ""] and each.sent_at <= desk.ended_at
            for line in each.about
            for other in heard
            if (other.visit, other.patient) == (line.visit, line.patient) == (id, other.patient)
            and other.call.message.to == each.text.phone
            and line.call.arrived_at <= other.call.arrived_at <= each.heard_at + 60
            and (clinic.receipts.arrived(other.call) or id in listed or not _is_ahead(line, desk))
        ]
        meant += [
            x for x in clinic.desk.confirmed if x.visit == id and shown.response == "confirmed"
        ]
        presses = (x for x in clinic.phones.presses if x.intent == _INTENTS[shown.response or ""])
        meant += [x for each in presses for x in each.about if x.visit == id]
        said = {(utc(x.slot.start_at), x.slot.site, str(x.patient)) for x in meant}
        is_unproven = id in clinic.desk.lost_track_of or (crashes_in(clinic, id) and meant)
        if (shown.start, shown.location, shown.recipient[2:]) not in said and not is_unproven:
            yield f"never guess: {id} is {shown.response} for {shown.start}, which nobody meant"
    for reply in desk.replies:
        original = clinic.desk.original_of(reply)
        if original and reply.recipient[2:] not in ("", str(original.about[0].patient)):
            yield f"never guess: {original.text.id} is filed under {reply.recipient}"


def _is_ahead(line: Heard, desk: DeskRound) -> bool:
    return line.slot.start_at > desk.ended_at


def _plain_answers_count(clinic: ModelClinic, heard: list[Heard], desk: DeskRound) -> Iterator[str]:
    reasons = {(line.appointment, line.reason) for lines in desk.lists.values() for line in lines}
    for id in clinic.visits:
        answer = plain_answer(clinic, heard, id, desk.ended_at)
        if answer and answer.heard_at < desk.began_at and _is_ahead(answer.about[0], desk):
            response = desk.responses[id].response if id in desk.responses else None
            if _INTENTS.get(response or "") != answer.intent:
                yield f"accounted for: {answer.text.id} answered {id}, whose response is {response}"
            # A line has one reason, and a dispute or an unread reply has to be settled first.
            is_listed = reasons & {
                (id, why) for why in ("rebook", "sources-disagree", "unread-reply")
            }
            if answer.intent == "rebook" and not is_listed:
                yield f"told or listed: {id} wants another time, and is not listed for it"


def _worklist_is_whole(clinic: ModelClinic, desk: DeskRound) -> Iterator[str]:
    for each in (each for each in clinic.replying.written if each.intent == "words"):
        shown = [reply for reply in desk.replies if reply.text == each.text.text]
        if len(shown) > 1:
            yield f"once: {each.text.id} is shown {len(shown)} times"
        if each.heard_at > desk.began_at - AMPLE_S:
            continue
        if not shown and not any(at < desk.ended_at for at in clinic.erased_at.values()):
            yield f"accounted for: {each.text.id} is not shown to the desk"
        if any(
            not (reply.open or reply.id in clinic.desk.handled) or reply.effect for reply in shown
        ):
            yield f"accounted for: {each.text.id} was not left to the desk"


def _confirmed_are_spared(clinic: ModelClinic, heard: list[Heard]) -> Iterator[str]:
    for each in heard if clinic.settings.spares_confirmed else ():
        if each.template == "soon":
            answer = plain_answer(clinic, heard, each.visit, each.call.left_at)
            if answer and answer.intent == "confirm":
                yield f"never stale: {each.visit} was confirmed, and got its last step all the same"


def _answers(clinic: ModelClinic, answers: list[ProviderCall]) -> Iterator[str]:
    taken = [call for call in answers if call.delivered and not call.late_refusal]
    left_to_the_desk = ("words", "confirm", "hint", "take-back")
    intents = {"thanks": ("confirm",), "soon": ("rebook",), "unread": left_to_the_desk}
    for name, due in intents.items():
        sent = sum(call.message.content.text == f"answer {name}" for call in taken)
        if sent > sum(each.intent in due for each in clinic.replying.written):
            yield f"once: {sent} automatic answers said {name}"
    for call in answers:
        if clinic.knowledge.must_stop(("phone", call.message.to), call.left_at - 36):
            yield "never stale: an automatic answer went to a phone that must not get it"
    # One may be written before midnight, and go after it.
    walls = ((datetime.fromtimestamp(c.left_at, ZONES["east"]), c.message.to) for c in taken)
    days = Counter((wall.date(), to) for wall, to in walls if wall.hour)
    if max(days.values(), default=0) > _MAX_ANSWERS_A_DAY:
        yield "polite: a phone got too many automatic answers"
