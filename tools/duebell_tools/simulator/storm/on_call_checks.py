"""Judges the dashboard and the alarms by the providers' own logs, and by the runbook."""

from collections.abc import Iterator

from duebell.domain.alarms import CHANNEL_ALARMS
from duebell.domain.channels import Channel
from duebell.domain.providers.provider import Outcome
from duebell.domain.reminders.reminder import State
from duebell_tools.simulator.provider import ProviderCall
from duebell_tools.simulator.storm.model import Storm
from duebell_tools.simulator.storm.trouble_checks import MANY, calls_and_outages, was_heard
from duebell_tools.simulator.troubles import (
    OF_ONE_CARRIER,
)

_ALARM_S = 900
_MISSED = (State.EXPIRED, State.FAILED, State.UNDELIVERED)


def check_on_call(storm: Storm) -> Iterator[str]:
    for channel in storm.cloud.config.channels:
        yield from _never_well_while_missing(storm, channel)
        yield from _well_again(storm, channel)
        yield from _counts_clear_on_time(storm, channel)
    yield from _no_miss_is_hidden(storm)
    yield from _silence_rings_on_time(storm)


def _never_well_while_missing(storm: Storm, channel: Channel) -> Iterator[str]:
    calls = calls_and_outages(storm, channel)
    for look in (each for each in storm.on_call.looks if each.channel == channel):
        run: list[ProviderCall] = []  # since a call last met a provider that was well
        for call, outage in (each for each in calls if each[0].arrived_at < look.ended_at):
            is_taken = call.result.outcome is Outcome.ACCEPTED and not call.late_refusal
            is_spared = outage and outage.kind in OF_ONE_CARRIER and not call.late_refusal
            is_spared = is_spared or (outage and outage.kind == "carrier-cap")
            run = [*run, call] if outage and not (is_taken or is_spared) else []
        heard = [call for call in run if was_heard(storm, call, look.began_at)]
        is_plain = len(heard) >= MANY and len({call.message.recipient for call in heard}) >= 3
        is_pending = any(call.late_refusal and call not in heard for call in run)
        if is_plain and look.is_well and not is_pending:
            yield f"accounted for: {channel} is called well after {len(heard)} refusals"
        is_long = is_plain and heard[-1].arrived_at - heard[MANY - 1].arrived_at > _ALARM_S
        if is_long and not storm.alarms.ringing(channel, look.ended_at):
            yield f"accounted for: no alarm rings, although {channel} has long refused everything"


def _well_again(storm: Storm, channel: str) -> Iterator[str]:
    """All is settled, and a last reminder has gone through."""
    if not next(each for each in storm.last_looks if each.channel == channel).is_well:
        yield f"accounted for: {channel} is not called well, although it is"
    if ringing := storm.alarms.ringing(channel, storm.ended_at):
        yield f"accounted for: {sorted(ringing)} still ring for {channel}"


def _counts_clear_on_time(storm: Storm, channel: Channel) -> Iterator[str]:
    """The runbook says that an alarm clears after five minutes without a repeat."""
    for name, rule in CHANNEL_ALARMS.items():
        last_at = storm.alarms.last_point_at(channel, rule.metric, storm.ended_at)
        is_counted = last_at and rule.kind == "count"
        if is_counted and name in storm.alarms.ringing(channel, last_at + 301):
            yield f"accounted for: {name} rings for more than five minutes after its last cause"


def _no_miss_is_hidden(storm: Storm) -> Iterator[str]:
    """Nobody has acknowledged anything by then."""
    shown = sum(look.missed for look in storm.looks_at_the_end)
    missed = sum(each.state in _MISSED for each in storm.ledger.values())
    if shown < missed:
        yield f"accounted for: the cards show {shown} of {missed} missed reminders"


def _silence_rings_on_time(storm: Storm) -> Iterator[str]:
    """These are the runbook's times, with a minute for what was running when the silence began."""
    if ringing := storm.alarms.ringing(None, storm.ended_at):
        yield f"accounted for: {sorted(ringing)} ring, although all is running"
    for name, minutes in (("scheduler-silent", 10), ("publish-silent", 15)):
        if name not in storm.alarms.ringing(None, storm.ended_at + 60 * (minutes + 1)):
            yield f"accounted for: {name} does not ring after {minutes} minutes"
