"""Judges automated calls by what happened at the patients' ends of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, datetime
from itertools import pairwise

from duebell_tools.simulator.clinic.desk import DeskRound
from duebell_tools.simulator.clinic.lines import Heard, all_lines_in, lines_in
from duebell_tools.simulator.clinic.messages import AMPLE_S, crashes_in
from duebell_tools.simulator.clinic.model import ModelClinic
from duebell_tools.simulator.clinic.phones import KeyPress, Ring
from duebell_tools.simulator.clinic.settings import CALLS_AT_ONCE
from duebell_tools.simulator.clinic.truth import ZONES, Visit
from duebell_tools.simulator.clinic.wanted import (
    has_excuse,
    is_quiet,
    is_surely_on,
    may_be_so,
    may_get,
    open_phone_of,
)

_RESPONSES = {"confirm": "confirmed", "rebook": "rebook"}
_MOST_A_WEEK = 3  # The clinic's days all fall within one week.
_LATER_S = 600  # A call that comes sooner after the last is no later try.
_SECOND_TRY_S = 2 * 3600


def check_calls(clinic: ModelClinic, told: list[Heard]) -> Iterator[str]:
    rings = [each for each in clinic.phones.rings.values() if each.has_rung]
    yield from _at_once(list(clinic.phones.rings.values()))
    yield from _not_too_often(rings)
    yield from _two_tries_at_most(rings)
    for ring in rings:
        yield from _rings_in_time(ring)
        yield from _speaks_the_truth(clinic, ring)
        yield from _is_tried_again(clinic, ring, told)
    for desk in clinic.desk.rounds:
        yield from _keys_count(clinic, desk, told)
    if clinic.settings.has_calls and clinic.landline:
        yield from _landline_is_called(clinic)


def _at_once(rings: list[Ring]) -> Iterator[str]:
    for ring in rings:
        at = ring.call.arrived_at
        if sum(each.call.arrived_at <= at < each.ended_at for each in rings) > CALLS_AT_ONCE:
            yield "polite: too many calls were in progress"


def _not_too_often(rings: list[Ring]) -> Iterator[str]:
    days, weeks = defaultdict[tuple[str, date], set[str]](set), defaultdict[str, set[str]](set)
    for ring in rings:
        day, message = datetime.fromtimestamp(ring.rang_at, ZONES["east"]).date(), ring.call.message
        days[message.to, day].add(message.id)
        weeks[message.to].add(message.id)
    if any(len(each) > 1 for each in days.values()):
        yield "polite: a number was rung for two reminders in a day"
    if any(len(each) > _MOST_A_WEEK for each in weeks.values()):
        yield "polite: a number was rung for too many reminders in a week"


def _two_tries_at_most(rings: list[Ring]) -> Iterator[str]:
    for id, times in Counter(each.call.id for each in rings).items():
        if times > 2:
            yield f"once: {id} rang {times} times"
        for first, second in pairwise(each for each in rings if each.call.id == id):
            if first.speeches or second.rang_at < first.ended_at + _LATER_S:
                yield f"once: {id} rang again after it was heard, or at once"


def _rings_in_time(ring: Ring) -> Iterator[str]:
    for line in all_lines_in(ring.call):
        if is_quiet(line.slot, ring.rang_at + 2) or is_quiet(line.slot, ring.rang_until):
            yield f"never stale: the call about {line.visit} rang in quiet hours"
        deadline = line.slot.start_at if not line.is_follow_up else ring.call.message.deliver_by
        if ring.rang_until > min(deadline, ring.call.message.deliver_by):
            yield f"never stale: the call about {line.visit} rang after its deadline"


def _speaks_the_truth(clinic: ModelClinic, ring: Ring) -> Iterator[str]:
    """Much may have changed between the placing of a call and its answer."""
    for speech in ring.speeches:
        span = speech.asked_at, speech.at
        for line in all_lines_in(ring.saying(speech)):
            if not (line.is_follow_up or may_be_so(clinic, line, *span)):
                yield f"never stale: {line.template} for {line.visit} was spoken, and was not so"
            elif not may_get(clinic, line.patient, ring.call.message, *span):
                yield f"never stale: {line.visit} was spoken to a phone that must not hear it"


def _is_tried_again(clinic: ModelClinic, ring: Ring, told: list[Heard]) -> Iterator[str]:
    """If it was a step's first call, nothing else has happened, and there is plenty of time."""
    call, lines, until = ring.call, list(lines_in(ring.call)), ring.reported_at + _SECOND_TRY_S
    is_in_time = until + AMPLE_S < min(call.message.deliver_by, clinic.ended_at)
    if not (ring.failure and is_in_time and len(lines) == 1):
        return
    (line,), since = lines, call.left_at - AMPLE_S
    others = [
        each.call
        for each in told
        if each.visit == line.visit
        and each.call.left_at < until
        and each.call.message.claim != call.message.claim
    ]
    is_first = not any(each.message.channel == "voice" for each in others)
    is_alone = is_first and not any(each.left_at > call.left_at - 3600 for each in others)
    # A text that follows at once is no second try, and does not excuse the lack of one.
    is_skipped = is_first and any(x.id == call.id and x.left_at > call.left_at for x in others)
    if (
        (is_alone or is_skipped)
        and line.template in ("early", "soon")
        and len(clinic.early_steps) == 1
        and not clinic.may_have_answered(line.visit, "confirm")
        and not (crashes_in(clinic, line.visit) or clinic.cloud.vendors["voice"].never_arrived)
        and is_surely_on(clinic, Visit(line.visit, line.patient, line.slot), since, until)
        and open_phone_of(clinic, line.patient, since, until, by_call=True) == call.message.to
    ):
        yield f"accounted for: nobody answered for {line.visit}, and it was not tried again"


def _keys_count(clinic: ModelClinic, desk: DeskRound, told: list[Heard]) -> Iterator[str]:
    reasons = {(line.appointment, line.reason) for lines in desk.lists.values() for line in lines}
    presses = (each for each in clinic.phones.presses if each.at <= desk.ended_at)
    for id, (press, line) in {x.visit: (p, x) for p in presses for x in p.about}.items():
        if press.heard_at < desk.began_at and _is_last_word(clinic, press, line, desk, told):
            response = desk.responses[id].response if id in desk.responses else None
            if response != _RESPONSES[press.intent]:
                yield f"accounted for: a key answered {id}, whose response is {response}"
            is_listed = reasons & {(id, "rebook"), (id, "sources-disagree")}
            if press.intent == "rebook" and not is_listed:
                yield f"told or listed: {id} pressed 2, and is not listed for it"


def _is_last_word(
    clinic: ModelClinic, press: KeyPress, line: Heard, desk: DeskRound, told: list[Heard]
) -> bool:
    """Nothing has changed since, and nobody has said anything else that may be about the visit."""
    knowledge, span = clinic.knowledge, (line.call.left_at, desk.ended_at)
    phones = {each.value for each in knowledge.phones[line.patient].all}
    phones |= {each.call.message.to for each in told if each.visit == line.visit}
    texts = (each for each in clinic.replying.written if each.sent_at <= desk.ended_at)
    rivals = (x for x in clinic.phones.presses if x is not press and x.is_about(line.visit))
    return (
        line.slot.start_at > desk.ended_at + 2
        and is_surely_on(clinic, Visit(line.visit, line.patient, line.slot), *span)
        and knowledge.phones[line.patient].certain(*span) == line.call.message.to
        and not knowledge.may_stop(("patient", line.patient), desk.ended_at)
        and not any(each.text.phone in phones for each in texts)
        and not any(abs(each.at - press.at) < AMPLE_S for each in rivals)
        and not any(each.visit == line.visit for each in clinic.desk.outcomes)
        and line.visit not in clinic.desk.lost_track_of
    )


def _landline_is_called(clinic: ModelClinic) -> Iterator[str]:
    """The limits may give its calls to another visit, so any call to it will do."""
    voice = clinic.cloud.vendors["voice"]
    has_crashed = voice.never_arrived or any(clinic.cloud.store.leases_ended.values())
    if has_crashed or any(each.message.to == clinic.landline for each in voice.calls):
        return
    for visit in clinic.visits.values():
        span = visit.slot.start_at - 17 * 3600, visit.slot.start_at  # The last step is within it.
        if (
            span[1] < clinic.ended_at
            and is_surely_on(clinic, visit, *span)
            and open_phone_of(clinic, visit.patient, *span, by_call=True) == clinic.landline
            and not has_excuse(clinic, f"appointment/{visit.id}", *span)
            and not clinic.may_have_answered(visit.id, "confirm")
            and not _was_emailed(clinic, visit)
        ):
            yield f"accounted for: {visit.id} has a landline, which was never called"


def _was_emailed(clinic: ModelClinic, visit: Visit) -> bool:
    """A correction tries email before a call, and may take the place of a step."""
    lines = (line for call in clinic.cloud.vendors["email"].calls for line in lines_in(call))
    return any(x.visit == visit.id and x.template in ("moved", "booked") for x in lines)
