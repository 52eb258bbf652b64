"""How one burst drains under one quota."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from duebell.config.model import Config
from duebell.domain.batching import batched
from duebell.domain.channels import Channel
from duebell.domain.limits import DEFAULT_LIFE_S, MAX_RECORDS
from duebell.domain.providers.pacer import Pacer
from duebell.domain.providers.provider import Outcome
from duebell.domain.providers.slots import SlotCounter
from duebell.domain.record import utc
from duebell.domain.reminders.reminder import Reminder, State
from duebell.intake.operations import Import
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.provider import FakeProvider
from duebell_tools.simulator.quota import Quota, shortest_drain_s
from duebell_tools.simulator.usage import Usage

_LEAD_S = 180  # from the end of the import to the time at which all falls due


class Second(NamedTuple):
    sent: int
    refused: int
    rate: float  # the pacer's
    allowed: float  # the provider's


@dataclass(frozen=True)
class Drain:
    jobs: int
    sent: int
    refused: int
    expired: int
    dead: int
    seconds: float  # from due time to the last delivery
    of_limit: float  # the shortest possible drain, over this one; 0 unless all were sent
    late_median_s: float
    late_95_s: float
    usage: Usage
    peaks: dict[str, int]
    timeline: list[Second]


def drain(
    config: Config,
    channel: Channel,
    quota: Quota,
    jobs: int,
    *,
    life_s: float = DEFAULT_LIFE_S,
    seed: int = 0,
    senders_a_second: float = 5,
) -> Drain:
    with deployed(config, channel, seed=seed, senders_a_second=senders_a_second) as cloud:
        return next_burst(cloud, quota, jobs, life_s)


def deployed(config: Config, channel: Channel, *, seed: int, senders_a_second: float) -> Cloud:
    """A deployment of that channel alone. A burst has no time of day, so it has no quiet hours."""
    settings = replace(config.channels[channel], backup=None)
    config = replace(config, channels={channel: settings}, quiet_hours="off")
    return Cloud(config, {}, seed=seed, senders_a_second=senders_a_second)


def next_burst(cloud: Cloud, quota: Quota, jobs: int, life_s: float = DEFAULT_LIFE_S) -> Drain:
    """The pacer keeps what earlier bursts have taught it, and the quota's own clock starts anew."""
    [(channel, settings)] = cloud.config.channels.items()
    vendor = FakeProvider(quota, deduplicates=settings.idempotent)
    cloud.vendors = {channel: vendor}
    due_at = int(cloud.now + _LEAD_S + jobs / 500)
    import_burst(cloud, channel, jobs, due_at, life_s)
    cloud.kernel.sleep(due_at - cloud.now)
    rates = []
    while cloud.store.unfinished(channel):
        pacer = cloud.store.peek(Pacer, channel) or Pacer(id=channel)
        counter = cloud.store.peek(SlotCounter, pacer.counter_id(0))
        rates.append(pacer.rate.at(counter.busy_s if counter else 0, settings.rate))
        cloud.kernel.sleep(1)

    late_s = sorted(call.arrived_at - due_at for call in vendor.calls if call.delivered)
    refused_s = [
        c.arrived_at - due_at for c in vendor.calls if c.result.outcome is Outcome.THROTTLED
    ]
    states = Counter(
        reminder.state for reminder in cloud.store.all(Reminder) if reminder.send_at == due_at
    )
    sent_in, refused_in = Counter(map(int, late_s)), Counter(map(int, refused_s))
    late_s = late_s or [0.0]
    shortest_s = shortest_drain_s(quota, jobs, settings.rate) if states[State.SENT] == jobs else 0
    return Drain(
        jobs=jobs,
        sent=states[State.SENT],
        refused=len(refused_s),
        expired=states[State.EXPIRED],
        dead=states[State.DEAD],
        seconds=late_s[-1],
        of_limit=min(1.0, shortest_s / max(late_s[-1], 1e-9)),
        late_median_s=late_s[len(late_s) // 2],
        late_95_s=late_s[int(0.95 * len(late_s))],
        usage=cloud.usage,
        peaks=dict(cloud.store.peaks),
        timeline=[
            Second(sent_in[n], refused_in[n], rate, quota.allowed_at(n))
            for n, rate in enumerate(rates)
        ],
    )


def import_burst(cloud: Cloud, channel: Channel, jobs: int, due_at: float, life_s: float) -> None:
    times = {"send_at": utc(due_at), "expires_at": utc(due_at + life_s)}
    first = len(cloud.store.all(Reminder))
    records = (
        {"id": f"job-{n}", "recipient": f"patient-{n}", "channel": channel, "template": "visit"}
        | times
        for n in range(first, first + jobs)
    )
    for chunk in batched(records, MAX_RECORDS):
        cloud.insist(Import(records=list(chunk)))
