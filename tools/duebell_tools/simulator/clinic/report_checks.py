"""The report must agree with the clinic's own count.

Where the clinic cannot know what duebell had been told in time, a visit may count either way. So
each figure has a least and a most, which are equal when nothing is in doubt.
"""

from collections import Counter
from collections.abc import Iterator

from duebell.domain.providers.provider import DeliveryStatus, Outcome
from duebell.domain.record import DAY_S
from duebell_tools.simulator.clinic.booking_checks import may_be_news_of_booking
from duebell_tools.simulator.clinic.lines import Heard
from duebell_tools.simulator.clinic.messages import AMPLE_S, crashes_in, may_be_disputed
from duebell_tools.simulator.clinic.model import ModelClinic
from duebell_tools.simulator.clinic.reply_checks import plain_answer
from duebell_tools.simulator.clinic.truth import ZONES, TimeAndSite, Visit

_FIGURES = ("visits", "reached", "confirmed", "listed", "arrived", "no_shows")

Range = tuple[object, object]  # whether it must count, and whether it may


def check_report(clinic: ModelClinic, heard: list[Heard]) -> Iterator[str]:
    least, most = own_count(clinic, heard)
    shown: Counter[tuple[str, str]] = Counter()
    for line in clinic.report:
        shown.update({(line.location, name): getattr(line, name) for name in _FIGURES})
        shown.update(
            {("", "opt_outs"): line.opt_outs, ("", "segments"): sum(line.segments.values())}
        )
    for key in sorted(shown.keys() | least.keys()):
        if not least[key] <= shown[key] <= most[key]:
            own = f"{least[key]} to {most[key]}"
            yield f"accounted for: the report has {shown[key]} {key}, and the clinic {own}"


def own_count(
    clinic: ModelClinic, heard: list[Heard]
) -> tuple[Counter[tuple[str, str]], Counter[tuple[str, str]]]:
    """The least and the most, by site and figure."""
    least, most = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    figures = [(site, name) for site in (*ZONES, "") for name in _FIGURES]
    for visit in clinic.visits.values():
        forgotten = _forgotten_slots(clinic, visit)
        if (ranges := _ranges(clinic, heard, visit)) is None:
            most.update(figures * (1 + len({each.start_at for each in forgotten})))
            continue
        most.update((each.site, name) for each in forgotten for name in _FIGURES)
        for name, (must, may) in ranges.items():
            least[visit.slot.site, name] += bool(must)
            most[visit.slot.site, name] += bool(may)
    for call in clinic.cloud.vendors["sms"].calls:
        if call.result.outcome in (Outcome.ACCEPTED, Outcome.UNKNOWN):
            is_counted = not call.caller.harmed and call.answered_at < clinic.ended_at
            least["", "segments"] += call.message.units * is_counted
            most["", "segments"] += call.message.units
    most["", "segments"] += sum(each.units for each in clinic.cloud.vendors["sms"].never_arrived)
    stops = [each.all for (kind, _), each in clinic.knowledge.stops.items() if kind == "phone"]
    least["", "opt_outs"] = sum(
        any(s.confirmed_at < clinic.ended_at for s in each) for each in stops
    )
    stops += [each.all for (kind, _), each in clinic.knowledge.stops.items() if kind == "calls"]
    most["", "opt_outs"] = sum(map(bool, stops)) + clinic.desk_opt_outs
    return least, most


def _forgotten_slots(clinic: ModelClinic, visit: Visit) -> set[TimeAndSite]:
    """Once retention has deleted a visit, its id at another time is a new one to duebell."""
    said = [(s.sent_at, s.value.slot) for s in clinic.knowledge.visits[visit.id].all if s.value]
    kept_s = clinic.settings.retention_days * DAY_S
    return {
        old
        for _, old in said
        if any(new.start_at != old.start_at and at > old.start_at + kept_s for at, new in said)
    }


def _ranges(clinic: ModelClinic, heard: list[Heard], visit: Visit) -> dict[str, Range] | None:
    """None if even its site is in doubt."""
    knowledge, slot, end = clinic.knowledge, visit.slot, clinic.ended_at
    statements = knowledge.visits[visit.id]
    holders = {each.value.patient for each in statements.all if each.value}
    erased_at = min((clinic.erased_at[n] for n in holders & clinic.erased), default=end)
    frozen_at = min(slot.start_at, erased_at)
    stops = ("visit", visit.id), ("closed", slot.site_and_day)
    if statements.certain(frozen_at - AMPLE_S, end + AMPLE_S) != visit or (
        holders & clinic.erased and holders != {visit.patient}
    ):
        return None
    if visit.status != "booked":
        # duebell may never have heard of a deleted visit's last move.
        starts = [each.value.slot.start_at for each in statements.all if each.value]
        return {} if visit.status == "cancelled" or min(*starts, erased_at) >= end else None
    if any(knowledge.may_stop(each, end) for each in stops):
        return None

    lines = [x for x in (*heard, *clinic.desk.calls) if x.visit == visit.id]
    was_called = visit.id in clinic.desk.lost_track_of or any(x.template == "call" for x in lines)
    may_be_reached = was_called or crashes_in(clinic, visit.id) or any(map(_may_have_gone, lines))
    phone = knowledge.phones[visit.patient].certain(clinic.began_at + AMPLE_S, end + AMPLE_S)
    is_reached = (
        phone
        and not (knowledge.may_stop(("wrong", phone), end) or crashes_in(clinic, visit.id))
        and not clinic.erased - {visit.patient}
        and all((x.says, x.patient) == (slot, visit.patient) for x in lines)
        and any(
            _has_receipt(clinic, x, frozen_at - 60) and not may_be_news_of_booking(clinic, x)
            for x in lines
        )
    )
    intents = {each.intent for each in clinic.replying.written if each.is_about(visit.id)}
    intents |= {each.intent for each in clinic.phones.presses if each.is_about(visit.id)}
    answer = plain_answer(clinic, heard, visit.id, frozen_at + AMPLE_S)
    is_confirmed = answer and answer.intent == "confirm" and answer.heard_at < frozen_at - 60
    has_other_cause = clinic.settings.has_prep or "rebook" in intents or was_called
    has_other_cause |= any(each.visit == visit.id for each in clinic.desk.outcomes)
    has_other_cause |= clinic.replying.may_be_held(phone, 0, end)
    has_other_cause |= clinic.patients[visit.patient].is_dead
    has_other_cause |= may_be_disputed(clinic, visit.id, frozen_at - AMPLE_S, end + AMPLE_S)
    standing = statements.standing(min(end, erased_at), end + AMPLE_S, "status")
    is_known = all(each and each.value and each.value.attendance for each in standing)
    return {
        "visits": (True, True),
        "reached": (is_reached, may_be_reached),
        "confirmed": (is_confirmed, "confirm" in intents or was_called),
        "listed": (
            not may_be_reached and frozen_at < erased_at - AMPLE_S,
            not is_reached or has_other_cause,
        ),
        "arrived": (is_known and visit.attendance == "arrived", visit.attendance == "arrived"),
        "no_shows": (is_known and visit.attendance == "no-show", visit.attendance == "no-show"),
    }


def _may_have_gone(line: Heard) -> bool:
    return line.call.result.outcome in (Outcome.ACCEPTED, Outcome.UNKNOWN)


def _has_receipt(clinic: ModelClinic, line: Heard, by: float) -> bool:
    is_delivered = clinic.receipts.status_of(line.call) is DeliveryStatus.DELIVERED
    return is_delivered and clinic.receipts.heard_at.get(line.call.message.claim, by) < by
