"""An ordinary day of a clinic: the nightly export, reminders, receipts, and replies."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import partial
from io import BytesIO
from random import Random

import msgspec

from duebell.config.model import ChannelConfig, Config, Live
from duebell.content.templates import template_variables
from duebell.content.variables import BUILT_IN
from duebell.domain.channels import Channel
from duebell.domain.limits import DROP_EVERY_S
from duebell.domain.providers.calls import CONFIRM_KEY, NO_ANSWER, CallTurn, Listener
from duebell.domain.providers.provider import (
    DeliveryStatus,
    InboundText,
    OutboundMessage,
    ProviderEvent,
    Receipt,
)
from duebell.domain.record import DAY_S, utc
from duebell.domain.reminders.reminder import ANSWER_PREFIX
from duebell.formats.export import Export
from duebell.formats.read import read_rows
from duebell.formats.records.models import AppointmentRecord
from duebell.intake.files.drop import Drop, Report
from duebell.intake.files.importer import Importer, RowProblem
from duebell.intake.operations import Import
from duebell.intake.upserts import ImportResult
from duebell.operation import Operation
from duebell.operations.dispatcher import Dispatcher
from duebell.ports import REPORTS, Dependencies, T
from duebell_tools.simulator import cpu
from duebell_tools.simulator.automated_calls import ask, receipt_for, report_end
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.invocation import Invocation
from duebell_tools.simulator.provider import FakeProvider, ProviderCall
from duebell_tools.simulator.quota import Quota

DAYS_AHEAD = 14  # in each export
MOVED_SHARE = 0.02  # of its rows, each night
NEW_PATIENT_SHARE = 0.2
UNDELIVERED_SHARE = 0.03
REPLY_SHARE = 0.25  # of texts, so about half of those who get two
MACHINE_SHARE, UNANSWERED_SHARE = 0.5, 0.1  # of automated calls
ACCESS_LOG_BYTES = 200

_TODAY = date(2027, 3, 2)
_OPENS_AT, _SLOTS, _SLOT = time(8), 36, timedelta(minutes=15)
_PROVIDER_S, _S3_S = 0.2, 0.03
_RING_S, _SPEECH_S = 15, 15


class ExportRefused(Exception):
    """Its text says why the made-up export does not suit the config."""


def export(config: Config, visits_a_day: int, days: int, *, moved_share: float = 0) -> bytes:
    """JSON Lines, which need no column names from the config. A patient keeps their details."""
    sites = list(config.locations) or [""]
    names = template_variables(config) - BUILT_IN
    own = names & AppointmentRecord.model_fields.keys()
    details = dict.fromkeys(own, "Sample Text") | {
        "data": dict.fromkeys(names - own, "Sample Text")
    }
    who, moves = Random(0), Random(1)

    def rows() -> Iterator[dict[str, object]]:
        for n in range(visits_a_day * days):
            day, earlier = n // visits_a_day, n - n % visits_a_day
            patient = n
            if who.random() >= NEW_PATIENT_SHARE and day == DAYS_AHEAD - 1:
                patient = who.randrange(earlier)  # as in a table that has had time to fill
            start = datetime.combine(_TODAY + timedelta(day), _OPENS_AT) + n % _SLOTS * _SLOT
            start += _SLOT * (moves.random() < moved_share)
            visit = {"kind": "appointment", "id": f"A{n:08}", "recipient": f"P{patient:08}"}
            visit |= {"start": start.isoformat(), "location": sites[n // _SLOTS % len(sites)]}
            phone = f"+1{201 + patient // 10_000 % 9}{555 + patient // 90_000}{patient % 10_000:04}"
            yield visit | details | {"phone": phone, "email": f"p{patient}@example.com"}

    return "".join(f"{json.dumps(row)}\n" for row in rows()).encode()


class Workday(Cloud):
    """It begins at one in the morning, with nothing imported."""

    def __init__(self, config: Config) -> None:
        channels = {name: _unlimited(each) for name, each in config.channels.items()}
        vendors = {name: FakeProvider(Quota(rate=1e6, latency_s=_PROVIDER_S)) for name in channels}
        start_at = datetime.combine(_TODAY, time(1), config.zone).timestamp()
        live = replace(config, channels=channels, live=Live())
        super().__init__(live, vendors, start_at=start_at)
        self._dice = Random(2)
        self.happened: Counter[str] = Counter()
        self.billed_units: Counter[Channel] = Counter()  # segments or messages, in and out
        self.drop_cpu_s = 0.0
        for name, vendor in vendors.items():
            vendor.on_call = partial(self._follow, name)
        self.kernel.spawn(self._watch_the_bucket)
        self.kernel.spawn(self.fetch_replies_on_schedule)

    def fill(self, content: bytes) -> None:
        """As if earlier days had been lived through: the steps whose time has passed do not go."""
        rows = read_rows(BytesIO(content), self.config, self.now)
        whole = Export(rows, self.config, self.now, as_of=None)
        importer = Importer(call=self.insist, export=whole, on_problem=_refuse, catch_up=False)
        for _ in importer.import_rows():
            pass

    def take(self, content: bytes) -> float:
        """Through the drop bucket. Returns how many seconds that took."""
        upload = self.bucket.upload("in/export.jsonl", content, self.now)
        self.kernel.spawn(self._drop)
        self.run_until(lambda: self.bucket.read(REPORTS, upload), DAY_S)
        report = msgspec.json.decode(self.bucket.read(REPORTS, upload) or b"", type=Report)
        if report.refusal:
            raise ExportRefused(report.refusal)
        return self.now - upload.at

    def _watch_the_bucket(self) -> None:
        while True:
            self.kernel.sleep(DROP_EVERY_S)
            self.usage.scheduled_runs += 1
            self.kernel.spawn(self._drop)

    def _drop(self) -> None:
        def run(deps: Dependencies, invocation: Invocation) -> None:
            bucket = invocation.remote(self.bucket, _S3_S, lambda: None)
            Drop(deps, bucket, partial(_Charging, deps, invocation), invocation.ends_at).run()
            self.drop_cpu_s += invocation.processor.used_s

        self.invoke("drop", run)

    def _follow(self, channel: Channel, call: ProviderCall) -> None:
        """A provider reports that a message has left, and then whether it arrived."""
        self.happened[channel] += 1
        self.billed_units[channel] += call.message.units
        if not (way := self.config.channels[channel].vendor.reports_by):
            return
        message, dice = call.message, self._dice
        if self.config.channels[channel].vendor.reports_calls:
            self.kernel.spawn(partial(self._pick_up, message), self.now + _RING_S)
            return
        arrives = dice.random() >= UNDELIVERED_SHARE
        last = DeliveryStatus.DELIVERED if arrives else DeliveryStatus.UNDELIVERED
        for in_s, status in ((1, DeliveryStatus.ACCEPTED), (4, last)):
            self._report(way, Receipt(message.id, message.claim, status, "simulated"), in_s)
        is_answer = message.id.startswith(ANSWER_PREFIX)
        if channel == "sms" and arrives and not is_answer and dice.random() < REPLY_SHARE:
            self.happened["replies"] += 1
            self.billed_units[channel] += 1
            word = next(iter(self.config.replies.confirm), "Thanks")
            text = InboundText(f"{message.claim}{utc(self.now)}", message.to, word)
            self._report(way, text, after_s := 30 + dice.expovariate(1 / 900))
            self.vendors[channel].received.append(replace(text, at=self.now + after_s))

    def _pick_up(self, message: OutboundMessage) -> None:
        """A person or a machine hears the call out, and some people confirm. Or nobody answers."""
        dice = self._dice
        listener: Listener = "machine" if dice.random() < MACHINE_SHARE else "person"
        failure = NO_ANSWER * (dice.random() < UNANSWERED_SHARE)
        key = CONFIRM_KEY * (listener == "person" and dice.random() < 2 * REPLY_SHARE)
        turn = CallTurn(message.id, message.claim, "answered", listener, phone=message.to)
        while not failure:
            self._count_request()
            if not ((script := ask(self, turn)) and script.next_stage):
                break
            self.kernel.sleep(_SPEECH_S)
            pressed, key = (key, "") if script.next_stage in ("menu", "private") else ("", key)
            turn = replace(turn, stage=script.next_stage, listener=script.listener, key=pressed)
        self._count_request()
        report_end(self, receipt_for(message, failure))

    def _count_request(self) -> None:
        self.usage.api_requests += 1
        self.usage.log_bytes += ACCESS_LOG_BYTES

    def _report(self, way: str, event: ProviderEvent, in_s: float) -> None:
        if way == "hook":
            self._count_request()
        else:
            self.usage.sns_publishes += 1
        job = "hooks" if way == "hook" else "events"
        self.kernel.spawn(partial(self.tell, event, job), self.now + in_s)


@dataclass(frozen=True)
class _Charging:
    """A dispatcher that charges an import's own work. Its calls are charged as they are made."""

    deps: Dependencies
    invocation: Invocation
    by: str

    def __call__(self, operation: Operation[T], /) -> T:
        if isinstance(operation, Import):
            self.invocation.compute(cpu.ROW_S * len(operation.records))
        result: T = Dispatcher(self.deps, "act", self.by)(operation)
        if isinstance(result, ImportResult):
            self.invocation.compute(cpu.PLANNING_S * (result.created + result.updated))
        return result


def _unlimited(channel: ChannelConfig) -> ChannelConfig:
    """A daily limit still costs its writes."""
    return replace(channel, backup=None, daily_limit=channel.daily_limit and 10**9)


def _refuse(problem: RowProblem) -> None:
    if problem.rejected:
        raise ExportRefused(f"{problem.column}: {problem.cause}")
