"""One seed's storm: random channels and quotas, random orders, and random faults."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random
from typing import Any

from duebell.config.model import ChannelConfig, Config, ProviderConfig
from duebell.domain.bookkeeping import ReplyCursor
from duebell.domain.channels import CHANNELS, REPLY_CHANNEL
from duebell.domain.providers.pacer import Pacer, pacer_id
from duebell.domain.providers.provider import Content, OutboundMessage, Outcome, SendResult
from duebell.domain.record import Maintained, utc
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.replies.reply import PatientReply
from duebell.intake.operations import Import
from duebell.operation import Operation, Refusal, pages
from duebell.operations.channels import Pause, Probe, Resume, StartRedrive
from duebell.operations.misses import Acknowledge
from duebell.operations.reminders import Cancel, Ledger
from duebell.operations.repairs import ResendFailed
from duebell.operations.replies import HandleReply, Replies
from duebell.operations.status import Status
from duebell.operations.unknowns import Resolve, ResolveAll
from duebell.scheduling.recovery import is_being_looked_up, next_lookup_at
from duebell_tools.simulator.cloud import Cloud, NoAnswer
from duebell_tools.simulator.faults import Faults
from duebell_tools.simulator.provider import ACCEPTED, FakeProvider, ProviderCall
from duebell_tools.simulator.quota import Quota, Shape
from duebell_tools.simulator.receipts import Receipts
from duebell_tools.simulator.storm.alarms import Alarms
from duebell_tools.simulator.storm.on_call import OnCall
from duebell_tools.simulator.storm.people import CANARY, PATIENTS, Patients, details_of
from duebell_tools.simulator.troubles import MIDNIGHT_PACIFIC, Troubles

TROUBLE_S = 300
SETTLING_S = 3 * 3600
AMPLE_LIFE_S = 24 * 3600  # a reminder with this long has no excuse for expiring

_START_AT = MIDNIGHT_PACIFIC - 2 * TROUBLE_S  # Those that a carrier has capped need not wait long.
_LONGEST_OUTAGE_S = 1800
_SILENCE_S = 16 * 60  # The runbook promises that both heartbeats' alarms ring within this time.
_TEMPLATES = {"visit": {"": {str(c): Content("{{ name }} " * 30, "Visit") for c in CHANNELS}}}


@dataclass
class Orders:
    """What people were told, and what they ordered."""

    records: dict[str, dict[str, Any]] = field(default_factory=dict)
    accepted: set[str] = field(default_factory=set)
    cancel_asked: set[str] = field(default_factory=set)
    cancelled_at: dict[str, float] = field(default_factory=dict)  # when it was confirmed
    resends: Counter[str] = field(default_factory=Counter)
    vouched_for: set[str] = field(default_factory=set)  # resolved as sent
    pauses: list[tuple[str, float, float]] = field(default_factory=list)  # channel, from, until
    public_text: list[str] = field(default_factory=list)  # messages, logs and errors


class Storm:
    def __init__(self, seed: int, outage: str = "") -> None:
        """With `outage`, a channel's first provider begins with a long one of that kind."""
        self._random = random = Random(seed)
        channels = {
            name: _channel(random) for name in random.sample(CHANNELS, random.randint(1, 2))
        }
        vendors = {name: _vendor(random, channel) for name, channel in channels.items()}
        backups = {name: _vendor(random, c.backup) for name, c in channels.items() if c.backup}
        config = Config(
            name="storm",
            region="us-east-1",
            quiet_hours="off",
            channels=channels,
            templates=_TEMPLATES,
        )
        faults = Faults.draw(random)
        self.cloud = cloud = Cloud(
            config, vendors, backups=backups, seed=seed, faults=faults, start_at=_START_AT
        )
        self.orders, self.patients = Orders(), Patients(cloud, random)
        self.receipts = Receipts(cloud, random, missing_share=0.3)
        self.skew_s = cloud.faults.clock_skew_s
        self.settled = False
        self.calls: dict[FakeProvider, list[ProviderCall]] = {}  # Those of the storm itself.
        self._misbehaviour = random.choice([0, 0.1, 0.3, 0.7])
        self.is_steady = not self._misbehaviour  # between outages, providers take every call
        self.troubles: dict[FakeProvider, Troubles] = {}
        for name, channel in channels.items():
            for vendor, settings in zip(cloud.vendors_of(name), channel.providers, strict=True):
                vendor.behaviour = self._provider_reply
                self.troubles[vendor] = Troubles(cloud, random, vendor, settings, name)
                if settings.needs_text:
                    vendor.on_call = self.receipts.send
        if outage:
            first = self.troubles[next(iter(vendors.values()))]
            first.break_down(_LONGEST_OUTAGE_S, outage)
        for is_backup in (False, True):  # The deployment has been running for a while.
            id = pacer_id(REPLY_CHANNEL, is_backup=is_backup)
            cloud.store.put(ReplyCursor(id=id, since=cloud.now - 60))
        self.on_call, self.alarms = OnCall(cloud, random), Alarms(cloud)
        cloud.watch_public_text(self.orders.public_text.append)

    def live(self) -> None:
        with self.cloud as cloud:
            cloud.kernel.spawn(cloud.fetch_replies_on_schedule)
            random, began_at = self._random, cloud.now
            tasks = [self._import] * random.randint(1, 4)
            others = [self._import_again, self._cancel, self._pause, self._redrive, self._resolve]
            others += [self.patients.opt_out, self.patients.text_back, self.patients.erase]
            others += [self._break_down, self._resend_failed]
            weights = [2, 8, 2, 4, 6, 1, 2, 1, 3, 1]
            tasks += random.choices(others, weights, k=random.randint(0, 24))
            for task in tasks:
                cloud.kernel.spawn(task, began_at + TROUBLE_S * random.random() ** 2)
            cloud.kernel.spawn(partial(self.on_call.watch, began_at + _LONGEST_OUTAGE_S))
            cloud.kernel.sleep(TROUBLE_S + 100)
            index_lag_s = cloud.faults.index_lag_s
            cloud.faults.stop()
            self._misbehaviour = 0
            for each in self.troubles.values():
                each.stop()
            self.settled = cloud.run_until(self._tidy_up, SETTLING_S, step_s=60)
            self._import_again()  # tonight's import must bring nothing back
            self.settled &= cloud.run_until(self._tidy_up, SETTLING_S, step_s=60)
            cloud.kernel.sleep(index_lag_s)
            ledger = pages(cloud.insist, lambda after: Ledger(after=after))
            self.ledger = {each.id: each for page in ledger for each in page.reminders}
            self.health = cloud.insist(Status()).channels
            self.calls = {vendor: list(vendor.calls) for vendor in self.troubles}
            self._recover()
            self._fall_silent()

    def _recover(self) -> None:
        """The operator settles what is left, and a few more reminders go through."""
        cloud, self.receipts.is_flawless, self.receipts.missing_share = self.cloud, True, 0
        self.looks_at_the_end = self.on_call.look()
        person = {"kind": "recipient", "id": "p-9"} | details_of("p-9")
        for channel in cloud.config.channels:
            cloud.insist(ResolveAll(channel=channel, as_="sent", before=utc(cloud.now + 1)))
            self._ask(Probe(channel=channel))
            last = {"recipient": "p-9", "channel": channel, "template": "visit"}
            data = {"name": "x"}
            times = (utc(cloud.now + 320 * n) for n in range(2))
            records = [last | {"id": f"{channel}{at}", "send_at": at, "data": data} for at in times]
            cloud.insist(Import(records=[person, *records]))
        cloud.run_until(self._tidy_up, SETTLING_S, step_s=60)
        cloud.kernel.sleep(max(600, MIDNIGHT_PACIFIC + 120 - cloud.now))
        for channel in cloud.config.channels:
            cloud.insist(Acknowledge(channel=channel))
        replies = pages(cloud.insist, lambda after: Replies(after=after))
        self.replies = [each for page in replies for each in page.replies]
        self.last_looks, self.ended_at = self.on_call.look(), cloud.now

    def _fall_silent(self) -> None:
        """Somebody disables the schedules, and the publisher's mapping."""
        self.cloud.faults.tick_missed, self.alarms.is_mapping_enabled = 1, False
        self.cloud.kernel.sleep(_SILENCE_S)

    def _break_down(self) -> None:
        troubles = self._random.choice(list(self.troubles.values()))
        troubles.break_down(self._random.choice([5, 100, 100, 400, _LONGEST_OUTAGE_S]))

    def _resend_failed(self) -> None:
        self._ask(ResendFailed(code=self._random.choice(["simulated", "unheard-of"])))

    def _provider_reply(self, _: OutboundMessage) -> tuple[SendResult, bool]:
        random = self._random
        if random.random() >= self._misbehaviour:
            return ACCEPTED, True
        outcome = random.choice([kind for kind in Outcome if kind is not Outcome.ACCEPTED])
        passing = outcome in (Outcome.THROTTLED, Outcome.UNAVAILABLE)
        retry_after_s = random.choice([None, None, 0, 1, 2.5, 20, 150]) if passing else None
        delivered = outcome is Outcome.UNKNOWN and random.random() < 0.5
        return SendResult(outcome, "simulated", retry_after_s), delivered

    def _import(self) -> None:
        random, records = self._random, self.orders.records
        due_at = self.cloud.now + random.choice([-30, 0, 0, 10, 150])
        new = [
            {
                "id": f"r-{len(records) + n}",
                "recipient": random.choice(PATIENTS),
                "channel": random.choice(list(self.cloud.config.channels)),
                "template": "visit",
                "send_at": utc(at := due_at + random.choice([0, 0, 40 * random.random()])),
                "expires_at": utc(
                    at + random.choice([2, 3, 4, 20, 100, AMPLE_LIFE_S, AMPLE_LIFE_S, AMPLE_LIFE_S])
                ),
                "data": {"name": f"{CANARY}{len(records) + n}"},
            }
            for n in range(random.randint(1, 15))
        ]
        records |= {str(record["id"]): record for record in new}
        self._import_records(new)

    def _import_again(self) -> None:
        self._import_records(list(self.orders.records.values()))

    def _import_records(self, records: list[Any]) -> None:
        if self._ask(Import(records=[*self.patients.records(), *records])):
            self.orders.accepted |= {record["id"] for record in records}

    def _cancel(self) -> None:
        """Lies in wait for a reminder on the move, which is where the races are."""
        for _ in range(self._random.choice([1, 200])):
            if id := self._pick(self._random.choice([State.QUEUED, State.SENDING, State.DEAD])):
                break
            self.cloud.kernel.sleep(0.1)
        if id := id or self._pick(State.SCHEDULED):
            self.orders.cancel_asked.add(id)
            if self._ask(Cancel(id=id)):
                self.orders.cancelled_at.setdefault(id, self.cloud.now)

    def _pause(self) -> None:
        channel = self._random.choice(list(self.cloud.config.channels))
        if any(name == channel for name, _, _ in self.orders.pauses):
            return
        self.orders.pauses.append((channel, 0, 0))
        confirmed, paused_at = self._ask(Pause(channel=channel)), self.cloud.now
        self.cloud.kernel.sleep(90 * self._random.random())
        if confirmed:
            self.orders.pauses.append((channel, paused_at, self.cloud.now))
        while not self._ask(Resume(channel=channel)):
            self.cloud.kernel.sleep(5)

    def _redrive(self) -> None:
        channel = self._random.choice(list(self.cloud.config.channels))
        self._ask(StartRedrive(channel=channel, slice=self._random.randint(1, 10)))

    def _resolve(self) -> None:
        if id := self._pick(State.UNKNOWN):
            if self._random.random() < 0.5:
                self.orders.resends[id] += 1
                self._ask(Resolve(id=id, as_="resend"))
            else:
                self.orders.vouched_for.add(id)
                self._ask(Resolve(id=id, as_="sent"))

    def _read_reply(self, id: str) -> None:
        """The front desk may see the patient's words, so its answer is no public text."""
        with suppress(NoAnswer, Refusal):
            self.cloud.dispatch(HandleReply(id=id))

    def _tidy_up(self) -> bool:
        """As staff would, redrive what is dead, and read replies. Returns whether all rests."""
        cloud = self.cloud
        today = cloud.now + SETTLING_S
        due = (r for r in cloud.store.all(Reminder) if r.work_list and r.send_at < today)
        unfinished = [r for r in due if r.state != State.UNKNOWN or self._may_be_settled(r, today)]
        for channel in sorted({r.channel for r in unfinished if r.state is State.DEAD}):
            cloud.kernel.spawn(partial(self._ask, StartRedrive(channel=channel)))
        for reply in (each for each in cloud.store.all(PatientReply) if each.is_holding):
            cloud.kernel.spawn(partial(self._read_reply, reply.id))
        tasks = [
            r
            for r in cloud.store.dump()
            if isinstance(r, Maintained)
            and not isinstance(r, Reminder)
            and (r.next_check_at or today) < today
        ]
        queued = any((*cloud.queues.values(), *cloud.dlqs.values()))
        is_down = any(each.outage_at(cloud.now) for each in self.troubles.values())
        is_resending = any(each.health.to_resend for each in cloud.store.all(Pacer))
        is_waiting = self.receipts.under_way
        return not (unfinished or tasks or queued or is_waiting or is_down or is_resending)

    def _may_be_settled(self, reminder: Reminder, by: float) -> bool:
        config, vendors = self.cloud.config, self.cloud.vendors_of(reminder.channel)
        is_patient = self.can_be_believed(vendors[-1 if reminder.was_with_backup else 0])
        is_asked = is_patient or is_being_looked_up(config, reminder, self.cloud.now)
        return is_asked and next_lookup_at(config, reminder) < by

    def can_be_believed(self, vendor: FakeProvider) -> bool:
        """Whether its lookup can surely find a message that duebell knows to have gone."""
        calls = self.calls.get(vendor, vendor.calls)
        taken = [each for each in calls if each.result.outcome is Outcome.ACCEPTED]
        is_known = any(not (each.caller.harmed or each.is_late) for each in taken)
        is_erased = any(each.message.recipient in self.patients.erasure_asked for each in taken)
        return is_known and not (is_erased or self.troubles[vendor].is_blind)

    def _pick(self, state: State) -> str | None:
        ids = [r.id for r in self.cloud.store.all(Reminder) if r.state is state]
        return self._random.choice(ids) if ids else None

    def _ask(self, operation: Operation[Any]) -> bool:
        """Whether it was confirmed. If not, it may still have happened."""
        try:
            result = self.cloud.dispatch(operation)
        except (NoAnswer, Refusal) as error:
            self.orders.public_text.append(str(error))
            return False
        self.orders.public_text.append(str(result))
        return True


def _channel(random: Random) -> ChannelConfig:
    return replace(
        ChannelConfig(**vars(_provider(random))),
        concurrency=random.choice([2, 3, 8, 16]),
        auto_redrive=random.choice([0, 0, 2]),
        attempts=random.choice([1, 2, 5]),
        backup=_provider(random) if random.random() < 0.4 else None,
    )


def _provider(random: Random) -> ProviderConfig:
    webhook = random.random() < 0.5  # else any provider that needs a text, and sends receipts
    return ProviderConfig(
        provider="webhook" if webhook else random.choice(["twilio", "aws-sms"]),
        lookup_url="https://example.com/{id}" if webhook and random.random() < 0.6 else None,
        rate=random.choice([0.2, 1, 5, 40, 1000]),
        idempotent=webhook and random.random() < 0.5,
    )


def _vendor(random: Random, settings: ProviderConfig) -> FakeProvider:
    return FakeProvider(_quota(random, settings.rate), deduplicates=settings.idempotent)


def _quota(random: Random, ceiling: float) -> Quota:
    return Quota(
        rate=ceiling * random.choice([0.3, 1, 5]),
        shape=random.choice(list(Shape)),
        retry_after=random.random() < 0.7,
        penalty_s=random.choice([0, 0, 0, 10]),
        latency_s=random.choice([0.02, 0.1, 1, 6]),
    )
