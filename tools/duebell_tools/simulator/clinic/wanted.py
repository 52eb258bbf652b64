"""What duebell may have said, to whom, and what it must have, by all that it had been told."""

from datetime import datetime

from duebell.domain.providers.provider import OutboundMessage
from duebell_tools.simulator.clinic.lines import Heard, is_about
from duebell_tools.simulator.clinic.model import ModelClinic
from duebell_tools.simulator.clinic.settings import QUIET_HOURS
from duebell_tools.simulator.clinic.truth import ZONES, TimeAndSite, Visit
from duebell_tools.simulator.provider import ProviderCall

_CLAIM_S = 36  # a send starts when it is claimed, and its call follows within this time


def span_of(call: ProviderCall) -> tuple[float, float]:
    """The sender's last checks were made within this span."""
    return call.left_at - (_CLAIM_S if call.caller.harmed else 1), call.left_at


def may_be_so(clinic: ModelClinic, heard: Heard, since: float, until: float) -> bool:
    return (_may_be_on if heard.says else _may_be_off)(clinic, heard, since, until)


def is_surely_on(clinic: ModelClinic, visit: Visit, since: float, until: float) -> bool:
    knowledge, stops = clinic.knowledge, (("visit", visit.id), ("closed", visit.slot.site_and_day))
    return (
        visit.status == "booked"
        and knowledge.visits[visit.id].certain(since, until) == visit
        and not any(knowledge.may_stop(each, until) for each in stops)
    )


def open_phone_of(
    clinic: ModelClinic, number: int, since: float, until: float, *, by_call: bool = False
) -> str | None:
    """The patient's phone, if duebell must have known it and nothing may have stopped its use."""
    knowledge = clinic.knowledge
    phone = knowledge.phones[number].certain(since, until)
    stops: list[tuple[str, object]] = [("patient", number), ("texts", number), ("phone", phone)]
    stops += [("calls", phone)] * by_call
    is_closed = any(knowledge.may_stop(each, until) for each in stops)
    is_closed |= phone == clinic.landline and not by_call
    return None if is_closed or clinic.replying.may_be_held(phone, since, until) else phone


def _may_be_on(clinic: ModelClinic, heard: Heard, since: float, until: float) -> bool:
    knowledge, said = clinic.knowledge, Visit(heard.visit, heard.patient, heard.slot)
    stops = ("visit", heard.visit), ("closed", heard.slot.site_and_day)
    is_stopped = any(knowledge.must_stop(each, since) for each in stops)
    return said in knowledge.visits[heard.visit].possible(since, until) and not is_stopped


def _may_be_off(clinic: ModelClinic, heard: Heard, since: float, until: float) -> bool:
    """A visit that has merely left the export must never be called cancelled."""
    knowledge, statements = clinic.knowledge, clinic.knowledge.visits[heard.visit]
    if heard.template == "closed":
        return knowledge.may_stop(("closed", heard.slot.site_and_day), until)
    ever = [each.value for each in statements.all if each.value and each.sent_at <= until]
    was_cancelled = any(v.status == "cancelled" or v.patient in clinic.erased for v in ever)
    is_on = all(
        v and v.status == "booked" and v.patient not in clinic.erased
        for v in statements.possible(since, until)
    )
    return knowledge.may_stop(("visit", heard.visit), until) or (was_cancelled and not is_on)


def may_get(
    clinic: ModelClinic, number: int, message: OutboundMessage, since: float, until: float
) -> bool:
    knowledge = clinic.knowledge
    if message.channel == "email":
        is_theirs, stops = message.to == clinic.patients[number].email, list[tuple[str, object]]()
    else:
        is_theirs = message.to in knowledge.phones[number].possible(since, until)
        stops = [("texts", number), ("phone", message.to)]
        stops += [("calls", message.to)] * (message.channel == "voice")
    return is_theirs and not any(
        knowledge.must_stop(s, since) for s in (("patient", number), *stops)
    )


def has_excuse(
    clinic: ModelClinic, source: str, since: float, until: float, *, has_email: bool = False
) -> bool:
    """One that the clinic brought on itself, or that raises an alarm."""
    outages = [
        each for each in clinic.troubles.outages if not has_email or each.kind == "no-answer"
    ]
    sms = clinic.cloud.config.channels["sms"]
    has_limit = sms.daily_limit or sms.address_daily_limit < 24
    is_limited = has_limit and clinic.cloud.vendors["sms"].calls
    events = [event for each in clinic.reminders_of(source) for event in each.history]
    lost = (m for vendor in clinic.cloud.vendors.values() for m in vendor.never_arrived)
    own_lost = (each for each in lost if is_about(each, source.partition("/")[2]))
    return (
        any(start < until and since < end for start, end in clinic.pauses)
        or any(each.since < until and since < each.until for each in outages)
        or bool(clinic.cloud.store.leases_ended[source])
        or any(since < each.deliver_by <= until + 2 for each in own_lost)
        or bool(is_limited and any("daily-limit" in event.reason for event in events))
    )


def is_quiet(slot: TimeAndSite, at: float) -> bool:
    begins, ends = QUIET_HOURS
    return not ends <= datetime.fromtimestamp(at, ZONES[slot.site]).hour < begins
