"""Judges a model clinic's week by what its patients got, and by what operations answered."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import chain, combinations, groupby, takewhile

import msgspec

from duebell.domain.providers.provider import DeliveryStatus
from duebell.domain.record import utc
from duebell_tools.simulator.clinic.booking_checks import check_bookings, may_be_rebooking
from duebell_tools.simulator.clinic.call_checks import check_calls
from duebell_tools.simulator.clinic.follow_up_checks import check_follow_ups
from duebell_tools.simulator.clinic.lines import Heard
from duebell_tools.simulator.clinic.messages import (
    AMPLE_S,
    crashes_in,
    read_follow_ups,
    read_messages,
)
from duebell_tools.simulator.clinic.model import DAYS, DOSE_HOUR, ModelClinic
from duebell_tools.simulator.clinic.reply_checks import check_replies
from duebell_tools.simulator.clinic.report_checks import check_report
from duebell_tools.simulator.clinic.settings import PREP_HOUR
from duebell_tools.simulator.clinic.told_or_listed import check_told_or_listed
from duebell_tools.simulator.clinic.truth import CANARY, ZONES, TimeAndSite, Visit
from duebell_tools.simulator.clinic.wanted import (
    has_excuse,
    is_quiet,
    is_surely_on,
    may_be_so,
    may_get,
    open_phone_of,
    span_of,
)
from duebell_tools.simulator.provider import ProviderCall


def check_clinic(clinic: ModelClinic) -> Iterator[str]:
    heard, others = read_messages(clinic)
    follow_ups = read_follow_ups(clinic)
    told = sorted((*heard, *clinic.desk.calls), key=lambda each: each.call.arrived_at)
    yield from _once(clinic, told)
    yield from _merged(clinic, heard)
    yield from _true_and_wanted(clinic, heard)
    yield from _corrections_were_needed(clinic, told)
    yield from _reminded(clinic, heard)
    yield from _doses(clinic, others["dose"])
    yield from _within_limits(
        clinic, [*(each.call for each in heard + follow_ups), *others["answer"]]
    )
    yield from _schedule_agrees(clinic)
    yield from _dull(clinic)
    yield from check_told_or_listed(clinic, told)
    yield from _tries_are_counted(clinic)
    yield from check_replies(clinic, heard, others["answer"])
    yield from check_report(clinic, heard)
    yield from check_calls(clinic, told)
    yield from check_bookings(clinic, told)
    yield from check_follow_ups(clinic, follow_ups)


def _tries_are_counted(clinic: ModelClinic) -> Iterator[str]:
    """A line shows how many calls have missed its patient since one last reached them."""
    desk = clinic.desk
    for read, line in ((r, x) for r in desk.rounds for lines in r.lists.values() for x in lines):
        about = line.appointment, line.recipient[2:]
        own = [x.outcome for x in desk.outcomes if x[:2] == about and x.at <= read.began_at]
        missed = list(takewhile(("left-message", "no-answer").__contains__, reversed(own)))
        # A visit that was erased, or has outlived its retention, begins anew.
        may_be_new = clinic.erased or clinic.settings.retention_days < DAYS
        is_right = line.tries == len(missed) or (may_be_new and line.tries < len(missed))
        if not is_right and line.appointment not in desk.lost_track_of:
            yield f"accounted for: {line.appointment} shows {line.tries} tries of {len(missed)}"


def _once(clinic: ModelClinic, heard: list[Heard]) -> Iterator[str]:
    """A message may be repeated only after another has said otherwise, or to another address."""
    most = Counter(early=len(set(chain(*clinic.early_steps))) - 1)
    for id, number in sorted({(each.visit, each.patient) for each in heard}):
        own = (each for each in heard if (each.visit, each.patient) == (id, number))
        phones = {each.value for each in clinic.knowledge.phones[number].all if each.value}
        may_lack_phone = not all(each.value for each in clinic.knowledge.phones[number].all)
        for _, run in groupby(own, lambda each: each.says):
            arrived = [x for x in run if x.template != "call" and clinic.receipts.arrived(x.call)]
            for template, times in Counter(each.template for each in arrived).items():
                channels = {x.call.message.channel for x in arrived if x.template == template}
                addresses = max(1, len(phones)) + (may_lack_phone and len(channels) > 1)
                is_news = template == "early" and may_be_rebooking(clinic, arrived[-1])
                if times > most[template] + addresses + crashes_in(clinic, id) + is_news:
                    yield f"once: {template} for {id} arrived {times} times"


def _merged(clinic: ModelClinic, heard: list[Heard]) -> Iterator[str]:
    """Two steps of a visit never come together, nor do two texts for a family's day."""
    steps = [
        x for x in heard if x.template in ("early", "soon") and x.call.message.channel == "sms"
    ]
    for first, second in combinations([x for x in steps if x.call.delivered], 2):
        one, other = first.call, second.call
        apart_s = other.left_at - one.left_at
        if one is other or one.message.to != other.message.to or apart_s > 2400:
            continue
        is_for_several = "early" in clinic.settings.for_several
        if (first.visit, first.patient, first.slot) == (second.visit, second.patient, second.slot):
            has_answered = clinic.may_have_answered(first.visit, "confirm", "rebook")
            is_excused = is_for_several or (clinic.settings.spares_confirmed and has_answered)
            # News of a rebooking has the words of "early". It replaces a step only if it arrives,
            # and never one of the last hour.
            has_failed = clinic.receipts.status_of(one) is DeliveryStatus.UNDELIVERED
            is_last_hour = other.left_at >= second.slot.start_at - 55 * 60
            is_excused |= (has_failed or is_last_hour) and may_be_rebooking(clinic, first)
            if (first.template, second.template) == ("early", "soon") and not is_excused:
                yield f"once: {first.visit} got two steps within 40 minutes"
        elif (
            is_for_several
            and not clinic.settings.calls_first  # Each may turn to a text at its own moment.
            and apart_s <= 600
            and first.template == second.template == "soon"
            and first.slot == second.slot
            # A text for both that the carrier refused is rightly sent again.
            and (
                clinic.receipts.arrived(one)
                or not any(x.call is one and x.visit == second.visit for x in steps)
            )
            and not any(crashes_in(clinic, x.visit) for x in (first, second))  # it had to wait
            and not _was_reopened(clinic, second, one.left_at)
        ):
            span = one.left_at - 24 * 3600, other.left_at
            subjects = (clinic.knowledge.visits[x.visit] for x in (first, second))
            phones = (clinic.knowledge.phones[x.patient] for x in (first, second))
            if all(x.certain(*span) for x in subjects) and all(x.certain(*span) for x in phones):
                yield f"once: {first.visit} and {second.visit} got a text each"


def _was_reopened(clinic: ModelClinic, step: Heard, since: float) -> bool:
    """A step that a confirmation spared goes by itself, if a reply then takes that back."""
    is_spared = clinic.settings.spares_confirmed and clinic.may_have_answered(step.visit, "confirm")
    phone, until = step.call.message.to, step.call.left_at
    replies = (each for each in clinic.replying.written if each.text.phone == phone)
    return is_spared and any(x.sent_at <= until and since - 60 <= x.heard_at for x in replies)


def _true_and_wanted(clinic: ModelClinic, heard: list[Heard]) -> Iterator[str]:
    for each in heard:
        call, message, slot = each.call, each.call.message, each.slot
        what = f"never stale: {each.template} for {each.visit} at {slot.wall}"
        span = span_of(call)
        if not may_be_so(clinic, each, *span):
            yield f"{what} went when that was not so"
        elif not may_get(clinic, each.patient, message, *span):
            yield f"{what} went to an address that must not get it"
        if max(call.left_at - clinic.skew_s, message.deliver_by) > slot.start_at:
            yield f"{what} could arrive after the visit"
        is_night = is_quiet(slot, call.left_at - 2) and is_quiet(slot, call.left_at + 2)
        if message.channel != "email" and is_night:
            yield f"{what} went in quiet hours"
        if not _is_its_time(clinic, each):
            yield f"{what} went at the wrong time"


def _is_its_time(clinic: ModelClinic, heard: Heard) -> bool:
    slot, at = heard.slot, heard.call.left_at
    said = (s.value for s in clinic.knowledge.visits[heard.visit].all if s.sent_at <= at)
    sites = {each.slot.site for each in said if each and each.slot.start_at == slot.start_at}
    if heard.template == "prep":
        due = datetime.combine(slot.wall.date() - timedelta(1), time(PREP_HOUR), ZONES[slot.site])
        leeway_s = clinic.skew_s + (2 * 3600 if len(sites) > 1 else 1)  # by the other site's clock
        return -leeway_s <= at - due.timestamp() <= 7 * 3600 + leeway_s
    if heard.template == "early" and may_be_rebooking(clinic, heard):
        return True
    slots = (TimeAndSite(slot.start_at, site) for site in sites)
    goes_the_night_before = any(is_quiet(each, slot.start_at - 3 * 3600) for each in slots)
    earliest_h = {"soon": 3 + 13 * goes_the_night_before, "early": 2 * 24 + 1}
    is_with_others = heard.template in clinic.settings.for_several
    lead_s = 3600 * (earliest_h.get(heard.template, math.inf) + 24 * is_with_others)
    return at + clinic.skew_s >= slot.start_at - lead_s


def _corrections_were_needed(clinic: ModelClinic, heard: list[Heard]) -> Iterator[str]:
    for n, each in enumerate(heard):
        if each.template in ("moved", "cancelled") and not _is_unsure(clinic, each.visit):
            earlier = (x for x in heard[:n] if (x.visit, x.patient) == (each.visit, each.patient))
            is_news = each.template == "moved" and may_be_rebooking(clinic, each)
            if all(x.says == each.says for x in earlier) and not is_news:
                yield f"never stale: {each.template} for {each.visit} corrected nothing"


def _is_unsure(clinic: ModelClinic, visit: str) -> bool:
    """Of what duebell thinks that they were told."""
    return bool(crashes_in(clinic, visit)) or visit in clinic.desk.lost_track_of


def _reminded(clinic: ModelClinic, heard: list[Heard]) -> Iterator[str]:
    """Each step that duebell knew of in good time was handed to a provider."""
    early_steps, *edits = clinic.early_steps
    for visit in clinic.visits.values():
        slot, start_at = visit.slot, visit.slot.start_at
        own = [x for x in heard if x.visit == visit.id and x.says and x.slot.start_at == start_at]
        tried = Counter(each.template for each in own)
        merged = tried["moved"] + tried["prep"] + tried["booked"]  # into a message within the hour
        soon_h = 3 + 13 * is_quiet(slot, start_at - 3 * 3600)
        # An early step that quiet hours kept back may go with the next, which is then merged.
        soon_at = start_at - 3600 * soon_h
        tried["soon"] += any(
            x.template == "early"
            and abs(x.call.left_at - soon_at) < 3600
            and is_quiet(slot, x.call.left_at - 3600)
            for x in own
        )
        owed = {"soon": (soon_at, 1)}
        if clinic.settings.spares_confirmed and clinic.may_have_answered(visit.id, "confirm"):
            del owed["soon"]
        if not (edits or _has_waited_to_call(clinic, visit)):
            owed["early"] = (start_at - 3600 * (24 * int(early_steps[0][0]) + 1), len(early_steps))
        for template, (due_at, count) in owed.items():
            if (
                start_at < clinic.ended_at
                and tried[template] + merged < count
                and _was_owed(clinic, visit, due_at - AMPLE_S)
            ):
                yield f"accounted for: {visit.id} at {slot.wall} got no {template} reminder"


def _has_waited_to_call(clinic: ModelClinic, visit: Visit) -> bool:
    """A step that waits for the next day's call may be overtaken by the next step."""
    events = (e for each in clinic.reminders_of(f"appointment/{visit.id}") for e in each.history)
    return clinic.settings.calls_first and any("call-limit" in each.reason for each in events)


def _was_owed(clinic: ModelClinic, visit: Visit, since: float) -> bool:
    span, has_email = (since, visit.slot.start_at), bool(clinic.patients[visit.patient].email)
    return (
        is_surely_on(clinic, visit, *span)
        and bool(open_phone_of(clinic, visit.patient, *span))
        and not has_excuse(clinic, f"appointment/{visit.id}", *span, has_email=has_email)
    )


def _doses(clinic: ModelClinic, calls: list[ProviderCall]) -> Iterator[str]:
    first = datetime.fromtimestamp(clinic.began_at, ZONES["east"]).replace(hour=DOSE_HOUR)
    due = [first + timedelta(days) for days in range(DAYS if clinic.dose_phone else 0)]
    for wall in due:
        own = [call for call in calls if call.message.content.text == f"dose {wall.isoformat()}"]
        at, calls = wall.timestamp(), [call for call in calls if call not in own]
        if sum(map(clinic.receipts.arrived, own)) > 1:
            yield f"once: the dose of {wall} arrived twice"
        if any(
            c.message.to != clinic.dose_phone or not -2 < c.left_at - at < 6 * 3600 + 2 for c in own
        ):
            yield f"never stale: the dose of {wall} went to somebody else, or at another time"
        if not own and not has_excuse(clinic, "series/s", at, at + 6 * 3600):
            yield f"accounted for: the dose of {wall} never went"
    yield from (f"never stale: nobody asked for {call.message.content.text}" for call in calls)


def _within_limits(clinic: ModelClinic, calls: list[ProviderCall]) -> Iterator[str]:
    """A reminder counts on the day of its first call that was taken."""
    sms, firsts = clinic.cloud.config.channels["sms"], dict[tuple[str, str], float]()
    for call in (call for call in calls if call.message.channel == "sms" and call.delivered):
        # What waits for midnight goes by a clock that may be ahead.
        firsts.setdefault((call.id, call.message.to), call.left_at + clinic.skew_s)
    days = [
        (datetime.fromtimestamp(at, ZONES["east"]).date(), to) for (_, to), at in firsts.items()
    ]
    if max(Counter(days).values(), default=0) > sms.address_daily_limit:
        yield "polite: a phone got more than its daily limit"
    if max(Counter(day for day, _ in days).values(), default=0) > (sms.daily_limit or math.inf):
        yield "polite: the channel sent more than its daily limit"


def _schedule_agrees(clinic: ModelClinic) -> Iterator[str]:
    knowledge, now = clinic.knowledge, clinic.ended_at
    for id in clinic.visits:
        visit = knowledge.visits[id].certain(now - AMPLE_S, now + 60)
        holders = {each.value.patient for each in knowledge.visits[id].all if each.value}
        if not visit or visit.slot.start_at < now or holders & clinic.erased:
            continue
        stops = (
            knowledge.stops["visit", id].all
            + knowledge.stops["closed", visit.slot.site_and_day].all
        )
        is_on = visit.status == "booked" and not stops
        shown, said = clinic.shown.get(id), None
        if shown and shown.state == "booked" and (shown.start or "") >= utc(now):
            said = shown.start, shown.location
        if said != ((utc(visit.slot.start_at), visit.slot.site) if is_on else None):
            yield f"accounted for: {id} is {visit.status} at {visit.slot.wall}, but shown otherwise"


def _dull(clinic: ModelClinic) -> Iterator[str]:
    yield from (f"dull: {text}" for text in clinic.public_text if CANARY in text or "+1202" in text)
    stored = msgspec.json.encode(clinic.cloud.store.dump()).decode()
    for number in sorted(clinic.erased):
        if re.search(rf'"[pq]-{number}"|{CANARY}{number}@', stored):
            yield f"dull: patient {number} was erased, and is still in the table"
