"""Judges the backup, the lookups, the dashboard and the alarms by the providers' own logs."""

from collections.abc import Iterator

from duebell.domain.channels import Channel
from duebell.domain.providers.provider import Outcome
from duebell.domain.record import epoch
from duebell.domain.reminders.reminder import State
from duebell_tools.simulator.provider import ProviderCall
from duebell_tools.simulator.storm.model import Storm
from duebell_tools.simulator.troubles import OUTAGES, REFUSED_LATER, Outage

_NEWS_S = 30  # for a result to be written, or a receipt to be taken in
_MANY = 8
_ALARM_S = 900
_TAKEOVER_S = 600  # two minutes, and a lost message or missed ticks
_CODES = (*REFUSED_LATER, OUTAGES["sender"].code)


def check_troubles(storm: Storm) -> Iterator[str]:
    for channel in storm.cloud.config.channels:
        yield from _never_well_while_missing(storm, channel)
        yield from _well_again(storm, channel)
        yield from _nothing_is_lost(storm, channel)
        yield from _backup_takes_over(storm, channel)


def _calls_and_outages(storm: Storm, channel: Channel) -> list[tuple[ProviderCall, Outage | None]]:
    found = (
        (call, storm.troubles[vendor].outage_at(call.arrived_at))
        for vendor in storm.cloud.vendors_of(channel)
        for call in vendor.calls
    )
    return sorted(found, key=lambda each: each[0].arrived_at)


def _never_well_while_missing(storm: Storm, channel: Channel) -> Iterator[str]:
    calls = _calls_and_outages(storm, channel)
    for look in (each for each in storm.on_call.looks if each.channel == channel):
        run: list[ProviderCall] = []  # since a call last met a provider that was well
        for call, outage in (each for each in calls if each[0].arrived_at < look.ended_at):
            is_taken = call.result.outcome is Outcome.ACCEPTED and not call.late_refusal
            is_spared = outage and outage.kind == "one-carrier" and not call.late_refusal
            run = [*run, call] if outage and not (is_taken or is_spared) else []
        heard = [call for call in run if _was_heard(storm, call, look.began_at)]
        is_plain = len(heard) >= _MANY and len({call.message.recipient for call in heard}) >= 3
        is_pending = any(call.late_refusal and call not in heard for call in run)
        if is_plain and look.is_well and not is_pending:
            yield f"accounted for: {channel} is called well after {len(heard)} refusals"
        is_long = is_plain and heard[-1].arrived_at - heard[_MANY - 1].arrived_at > _ALARM_S
        if is_long and not storm.on_call.ringing(channel, look.ended_at):
            yield f"accounted for: no alarm rings, although {channel} has long refused everything"


def _was_heard(storm: Storm, call: ProviderCall, by: float) -> bool:
    if call.result.outcome is Outcome.ACCEPTED:
        return storm.receipts.heard_at.get(call.message.claim, by) < by
    return not (call.caller.harmed or call.is_late) and call.answered_at < by - _NEWS_S


def _well_again(storm: Storm, channel: str) -> Iterator[str]:
    """All is settled, and a last reminder has gone through."""
    if not next(each for each in storm.last_looks if each.channel == channel).is_well:
        yield f"accounted for: {channel} is not called well, although it is"
    if ringing := storm.on_call.ringing(channel, storm.ended_at):
        yield f"accounted for: {sorted(ringing)} still ring for {channel}"


def _nothing_is_lost(storm: Storm, channel: Channel) -> Iterator[str]:
    can_ask = all(each.has_lookup for each in storm.cloud.config.channels[channel].providers)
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


def _may_have_gone(storm: Storm, id: str) -> bool:
    """For all that duebell knew."""
    calls = (call for own in storm.calls.values() for call in own if call.id == id)
    was_lost = any(
        c.result.outcome is Outcome.UNKNOWN or c.is_late or c.caller.harmed for c in calls
    )
    logged = (text for text in storm.orders.public_text if f"'{id}'" in text)
    return was_lost or any(text.startswith(("lapsed", "step-failed")) for text in logged)
