"""Judges the backup, the probes, the lookups and a carrier's cap by the providers' own logs."""

from collections.abc import Iterator

from duebell.domain.alarms import CHANNEL_ALARMS
from duebell.domain.channels import Channel
from duebell.domain.providers.provider import Outcome
from duebell.domain.record import epoch
from duebell.domain.reminders.reminder import State
from duebell_tools.simulator.provider import ProviderCall
from duebell_tools.simulator.storm.model import Storm
from duebell_tools.simulator.storm.people import details_of
from duebell_tools.simulator.troubles import (
    MIDNIGHT_PACIFIC,
    OUTAGES,
    REFUSED_LATER,
    Outage,
)

_NEWS_S = 30  # for a result to be written, or a receipt to be taken in
MANY, _FEW = 8, 2
_ACCOUNT = CHANNEL_ALARMS["account"].metric
_TAKEOVER_S = 600  # two minutes, and a lost message or missed ticks
_CODES = (*REFUSED_LATER, OUTAGES["sender"].code)


def check_troubles(storm: Storm) -> Iterator[str]:
    for channel in storm.cloud.config.channels:
        yield from _nothing_is_lost(storm, channel)
        yield from _backup_takes_over(storm, channel)
        yield from _few_are_spent_on_probes(storm, channel)
        yield from _a_cap_stops_only_its_carrier(storm, channel)
    yield from _lost_stops_are_fetched(storm)


def calls_and_outages(storm: Storm, channel: Channel) -> list[tuple[ProviderCall, Outage | None]]:
    found = (
        (call, storm.troubles[vendor].outage_at(call.arrived_at))
        for vendor in storm.cloud.vendors_of(channel)
        for call in vendor.calls
    )
    return sorted(found, key=lambda each: each[0].arrived_at)


def was_heard(storm: Storm, call: ProviderCall, by: float) -> bool:
    if call.result.outcome is Outcome.ACCEPTED:
        return storm.receipts.heard_at.get(call.message.claim, by) < by
    return not (call.caller.harmed or call.is_late) and call.answered_at < by - _NEWS_S


def _nothing_is_lost(storm: Storm, channel: Channel) -> Iterator[str]:
    can_ask = all(each.has_lookup for each in storm.cloud.config.channels[channel].providers)
    can_ask &= all(map(storm.can_be_believed, storm.cloud.vendors_of(channel)))
    outages = [o for v in storm.cloud.vendors_of(channel) for o in storm.troubles[v].outages]
    for id, reminder in (each for each in storm.ledger.items() if each[1].channel == channel):
        if can_ask and reminder.state is State.UNKNOWN:
            yield f"accounted for: {id} is unknown, although its provider could be asked"
        # After a second outage, or one refusal among successes, it may take the blame.
        is_excused = len(outages) != 1 or not storm.is_steady or id in storm.orders.cancel_asked
        is_lost = reminder.state in (State.FAILED, State.UNDELIVERED) and reminder.reason in _CODES
        if is_lost and not is_excused and epoch(reminder.expires_at) > storm.ended_at:
            yield f"accounted for: {id} was lost to its provider's trouble"


def _backup_takes_over(storm: Storm, channel: Channel) -> Iterator[str]:
    """Of those that the first provider has refused, none waits long for a backup that is well."""
    first, *backups = storm.cloud.vendors_of(channel)
    if not backups or storm.troubles[backups[0]].outages or not storm.is_steady:
        return
    moved = {call.id for call in storm.calls[backups[0]]}
    refused_at: dict[str, float] = {}
    for call in (each for each in storm.calls[first] if each.id not in moved):
        if call.result in (OUTAGES[kind] for kind in ("account", "sender", "unreachable")):
            waited_s = call.arrived_at - refused_at.setdefault(call.id, call.arrived_at)
            if waited_s > _TAKEOVER_S and not _may_have_gone(storm, call.id):
                yield f"accounted for: {call.id} waited, although there is a backup"


def _few_are_spent_on_probes(storm: Storm, channel: Channel) -> Iterator[str]:
    """Once it is plain that the first provider is silent, a backup that is well gets the rest."""
    first, *backups = storm.cloud.vendors_of(channel)
    if not backups or storm.cloud.config.channels[channel].idempotent:
        return
    if any(c.result.outcome is not Outcome.ACCEPTED or c.is_late for c in storm.calls[backups[0]]):
        return
    lost: list[ProviderCall] = []
    spent: list[ProviderCall] = []
    for call in storm.calls[first]:
        if sum(was_heard(storm, each, call.left_at) for each in lost) >= MANY:
            spent.append(call)
        lost = [*lost, call] if call.result == OUTAGES["no-answer"] else []
    if len(spent) > _FEW:
        yield f"accounted for: {len(spent)} reminders were spent on a provider that is silent"


def _a_cap_stops_only_its_carrier(storm: Storm, channel: Channel) -> Iterator[str]:
    calls = [call for call, _ in calls_and_outages(storm, channel)]
    capped = [call for call in calls if call.late_refusal == ("carrier-cap", Outcome.CARRIER_CAP)]
    for call in (each for each in capped if each.id not in storm.orders.resends):
        heard_at = storm.receipts.heard_at.get(call.message.claim, MIDNIGHT_PACIFIC)
        if any(c.id == call.id and heard_at < c.left_at < MIDNIGHT_PACIFIC for c in calls):
            yield f"polite: {call.id} was tried again before its carrier's cap had ended"
    is_only_trouble = all(
        call.result.outcome is Outcome.ACCEPTED and (call in capped or not call.late_refusal)
        for call in calls
    )
    if capped and is_only_trouble and storm.alarms.last_point_at(channel, _ACCOUNT, storm.ended_at):
        yield f"accounted for: a carrier's cap was taken for an outage of {channel}"


def _lost_stops_are_fetched(storm: Storm) -> Iterator[str]:
    """An erasure may have taken the reply along."""
    erased = {details_of(name)["phone"] for name in storm.patients.erasure_asked}
    obeyed = {each.phone for each in storm.replies if each.effect == "opted-out"}
    if lost := storm.patients.stops_astray - erased - obeyed:
        yield f"never stale: {len(lost)} STOPs that the provider could not hand over were lost"


def _may_have_gone(storm: Storm, id: str) -> bool:
    """For all that duebell knew."""
    calls = (call for own in storm.calls.values() for call in own if call.id == id)
    was_lost = any(
        c.result.outcome is Outcome.UNKNOWN or c.is_late or c.caller.harmed for c in calls
    )
    logged = (text for text in storm.orders.public_text if f"'{id}'" in text)
    return was_lost or any(text.startswith(("lapsed", "step-failed")) for text in logged)
