"""Judges the messages that tell of a new visit, alone or with the one that was cancelled for it."""

from collections import Counter
from collections.abc import Iterator

from duebell.domain.record import DAY_S
from duebell_tools.simulator.clinic.lines import Heard
from duebell_tools.simulator.clinic.messages import AMPLE_S, crashes_in
from duebell_tools.simulator.clinic.model import ModelClinic
from duebell_tools.simulator.clinic.truth import Visit
from duebell_tools.simulator.clinic.wanted import has_excuse, is_surely_on, open_phone_of


def check_bookings(clinic: ModelClinic, told: list[Heard]) -> Iterator[str]:
    booked = [each for each in told if each.template == "booked"]
    arrived = (each for each in booked if clinic.receipts.arrived(each.call))
    for (id, _, _), times in Counter(
        (x.visit, x.patient, x.call.message.to) for x in arrived
    ).items():
        if times > 1 and not _may_be_forgotten(clinic, id):
            yield f"once: the booking of {id} was told {times} times"
    for line in booked:
        if _came_with_the_first_import(clinic, line) and not _may_be_forgotten(clinic, line.visit):
            yield f"never stale: {line.visit} came with the first import, and was announced"
    for old, new in clinic.rebookings:
        news = next((x for x in told if x.visit == old and x.template == "cancelled"), None)
        if news and _must_go_with(clinic, news, new):
            said = (x for x in told if (x.visit, x.patient) == (new.id, new.patient))
            if not any(each.call.left_at <= news.call.left_at for each in said):
                yield f"accounted for: {old} was called off without a word of {new.id}"


def may_be_news_of_booking(clinic: ModelClinic, line: Heard) -> bool:
    """Such news tells them only until a reminder has been tried, and the desk then goes by that."""
    may_stand_in = line.template in ("moved", "early") and may_be_rebooking(clinic, line)
    return line.template == "booked" or may_stand_in


def may_be_rebooking(clinic: ModelClinic, line: Heard) -> bool:
    """Another of the patient's visits had been cancelled, so this one may be told at once."""
    return bool(_cancelled_before(clinic, line))


def _cancelled_before(clinic: ModelClinic, line: Heard) -> list[str]:
    knowledge, at, found = clinic.knowledge, line.call.left_at, []
    for id, statements in knowledge.visits.items() if clinic.settings.has_on_cancelled else ():
        said = [each.value for each in statements.all if each.value and each.sent_at <= at]
        is_off = any(each.status == "cancelled" or each.patient in clinic.erased for each in said)
        is_off |= knowledge.may_stop(("visit", id), at)
        if id != line.visit and is_off and any(each.patient == line.patient for each in said):
            found.append(id)
    return found


def _came_with_the_first_import(clinic: ModelClinic, line: Heard) -> bool:
    """Unless a feed had brought a visit even sooner, whose rebooking this one may be."""
    first, known = clinic.first_import, clinic.knowledge.visits
    if not first or line.visit not in first.visits:
        return False
    ids = line.visit, *_cancelled_before(clinic, line)
    return not any(
        each.sent_at <= first.ended_at and each.dating.file_earliest is None
        for id in ids
        for each in known[id].all
    )


def _may_be_forgotten(clinic: ModelClinic, id: str) -> bool:
    """Once retention or an erasure has deleted a visit, its id is a new one to duebell."""
    said = [(s.sent_at, s.value) for s in clinic.knowledge.visits[id].all if s.value]
    kept_until = min(v.slot.start_at for _, v in said) + clinic.settings.retention_days * DAY_S
    is_back = any(kept_until < at < visit.slot.start_at for at, visit in said)
    return is_back or any(visit.patient in clinic.erased for _, visit in said)


def _must_go_with(clinic: ModelClinic, news: Heard, new: Visit) -> bool:
    """duebell had the new visit in good time, after the old one, and has a text to tell it in."""
    known, settings, at = clinic.knowledge.visits, clinic.settings, news.call.left_at
    old, own = known[news.visit].all, known[new.id].all
    if not own:
        return False
    since = own[0].sent_at
    cancelled_at = min(
        (x.sent_at for x in old if x.value and x.value.status != "booked"), default=0
    )
    has_text = settings.has_on_booked or settings.has_on_moved
    has_text |= all("2d" in each for each in clinic.early_steps)
    before = known[news.visit].certain(
        min(since, cancelled_at) - AMPLE_S, min(since, cancelled_at) - 1
    )
    return (
        has_text
        and news.call.message.channel == "sms"
        and not _has_rival(clinic, news, new)
        and before == Visit(news.visit, new.patient, news.slot)
        and news.slot.site == new.slot.site  # Otherwise their quiet hours differ.
        and news.slot.start_at != new.slot.start_at > at + AMPLE_S
        and at - DAY_S < min(since, cancelled_at)
        and all(each.value == new for each in own if each.sent_at <= at)
        and is_surely_on(clinic, new, at - AMPLE_S, at)
        and open_phone_of(clinic, new.patient, since, at) == news.call.message.to
        and not has_excuse(clinic, f"appointment/{new.id}", since, at + DAY_S)
        and not (crashes_in(clinic, news.visit) or new.id in clinic.desk.lost_track_of)
    )


def _has_rival(clinic: ModelClinic, news: Heard, new: Visit) -> bool:
    """With a sooner visit of theirs, nothing shows which one replaces the cancelled one."""
    others = (x for id, x in clinic.knowledge.visits.items() if id not in (news.visit, new.id))
    said = (each.value for statements in others for each in statements.all if each.value)
    since = news.call.left_at - DAY_S
    return any(
        x.patient == new.patient and since < x.slot.start_at <= new.slot.start_at for x in said
    )
