"""A month's bills from AWS and from the providers, worked out from one simulated day."""

from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import dataclass

from duebell import table
from duebell.api.hooks import hook_routes
from duebell.config.model import Config
from duebell.domain.alarms import PERIOD_S
from duebell.domain.channels import Channel
from duebell.domain.record import DAY_S
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.source import Appointment
from duebell_tools.simulator.receptionists import receptionists_for, start_shifts
from duebell_tools.simulator.store import MemoryStore
from duebell_tools.simulator.stream import Stream
from duebell_tools.simulator.usage import (
    GB_SECOND,
    INVOCATION,
    LOG_BYTE,
    SCHEDULED_RUN,
    SNS_PUBLISH,
    SQS_REQUEST,
    Usage,
)
from duebell_tools.simulator.workday import DAYS_AHEAD, MOVED_SHARE, Workday, export

MAX_SIMULATED = 3000  # visits a day; beyond that, what grows with them is scaled

_DAYS, _HOURS = 30, 24
_STACK_ALARMS, _CHANNEL_ALARMS, _SANDBOX_ALARMS = 12, 13, 10
_AGE_DAYS = 365  # of the deployment, for what it has stored
# List prices in USD, as in `usage`. These are for a month.
_DASHBOARD, _ALARM, _METRIC, _SECRET = 3.00, 0.10, 0.30, 0.40
_ACTIVE_USER = 0.015
_KEY = 2.00  # one dollar, and one more for each of its first two yearly rotations
_TABLE_BYTE, _BACKUP_BYTE, _KEPT_LOG_BYTE = 0.25e-9, 0.20e-9, 0.03e-9
_POLLING = 5 * 3 * 60 * _HOURS * _DAYS * 0.40e-6  # five pollers of a queue, which wait 20 s each
# An estimate: in each period, a function asks for three data keys and reads one secret.
_KEY_REQUEST = 0.03e-4
_KEY_PERIOD, _SECRET_PERIOD = 3 * _KEY_REQUEST, 0.05e-4
_STORED_OVERHEAD_BYTES = 100  # of an item, and of an index's entry
_LOGS_SHRINK_TO = 0.15  # they are kept compressed
# These are AWS's always-free allowances for a month, at those prices. An account has them once.
_FREE = {
    "Dashboard": 3 * _DASHBOARD,
    "Alarms": 10 * _ALARM,
    "Metrics": 10 * _METRIC,
    "Lambda": 400_000 * GB_SECOND,
    "Lambda/requests": 1e6 * INVOCATION,
    "DynamoDB storage": 25e9 * _TABLE_BYTE,
    "SQS": 1e6 * SQS_REQUEST,
    "SNS": 1e6 * SNS_PUBLISH,
    "Schedules": 14e6 * SCHEDULED_RUN,
    "Logs": 5e9 * LOG_BYTE,
    "Cognito": 10_000 * _ACTIVE_USER,
    "KMS/requests": 20_000 * _KEY_REQUEST,
}
# This is the group benchmark's bill, less `standing_bill`, by its messages. A test checks it.
USD_A_MESSAGE = 0.0001


@dataclass(frozen=True)
class Bill:
    visits_a_day: int
    a_day: dict[str, int]  # messages by channel, and replies
    parts: dict[str, float]  # AWS's dollars a month. "Lambda/requests" is a part of "Lambda".
    providers: dict[Channel, float]  # their dollars a month, by channel

    @property
    def lines(self) -> dict[str, float]:
        """The dearest is first."""
        lines: dict[str, float] = defaultdict(float)
        for name, dollars in self.parts.items():
            lines[name.partition("/")[0]] += dollars
        return dict(sorted(lines.items(), key=lambda line: -line[1]))

    @property
    def total(self) -> float:
        return sum(self.parts.values())

    @property
    def total_after_free_tier(self) -> float:
        return sum(max(0, dollars - _FREE.get(name, 0)) for name, dollars in self.parts.items())


@dataclass(frozen=True)
class _Day:
    usage: Usage
    happened: Counter[str]
    billed_units: Counter[Channel]
    staff: int
    stored_bytes: float  # after a year of such days
    indexed_bytes: float


def monthly_bill(config: Config, visits_a_day: int) -> Bill:
    simulated = min(visits_a_day, MAX_SIMULATED)
    day = _live(config, simulated)
    lines, scale = _lines(config, day), visits_a_day / simulated if simulated else 1
    if scale > 1:
        idle = _lines(config, _live(config, 0))
        # Every hour is busy already.
        grows = lines.keys() - {"Metrics", "KMS/requests", "Secrets Manager"}
        lines |= {name: idle[name] + scale * (lines[name] - idle[name]) for name in grows}
    a_day = {name: round(scale * count) for name, count in day.happened.items()}
    providers = {c: _DAYS * scale * n * config.price_of(c) for c, n in day.billed_units.items()}
    return Bill(visits_a_day, a_day, lines, providers)


def standing_bill(config: Config) -> Bill:
    """What AWS charges whether or not anything runs. It needs no simulation."""
    return Bill(0, {}, _lines(config, _Day(Usage(), Counter(), Counter(), 0, 0, 0)), {})


def alarm_count(config: Config) -> int:
    """Without a synth, which would need Node. A test holds this against the real stack."""
    count = _STACK_ALARMS + sum(map(bool, (config.import_.expect_every, config.hl7.max_silence_s)))
    count += 2 * config.events.is_on + 4 * bool(config.events.url)
    for channel in config.channels.values():
        count += _SANDBOX_ALARMS if channel.provider == "sandbox" else _CHANNEL_ALARMS
        count += any(each.vendor.reports_by for each in channel.providers)
        count += channel.reports_carrier_caps + channel.lists_replies
    count += "sms" in config.channels  # for unread replies
    has_hooks = config.feed_secrets or any(hook_routes(*each) for each in config.channels.items())
    has_events = any(p.vendor.aws_service for c in config.channels.values() for p in c.providers)
    return count + 2 * bool(has_hooks) + 2 * has_events


def _live(config: Config, visits_a_day: int) -> _Day:
    """The table is filled the day before, so that what is measured is like any other day."""
    with Workday(config) as day:
        if visits_a_day:
            day.fill(export(config, visits_a_day, DAYS_AHEAD - 1))
        day.kernel.sleep(4 * PERIOD_S)  # For a while after a deploy, every gauge is sent.
        began_at, before = day.now, {(type(each), each.id) for each in day.store.dump()}
        vars(day.usage).update(vars(Usage()))
        day.happened.clear()
        day.billed_units.clear()
        if config.events.is_on:
            day.store.on_write = Stream(day).add
        if visits_a_day:
            day.take(export(config, visits_a_day, DAYS_AHEAD, moved_share=MOVED_SHARE))
            start_shifts(day, visits_a_day)
        day.kernel.sleep(began_at + DAY_S - day.now)
        staff = receptionists_for(visits_a_day)
        stored = _stored(config, day.store, before)
        return _Day(deepcopy(day.usage), day.happened, day.billed_units, staff, *stored)


def _stored(
    config: Config, store: MemoryStore, before: set[tuple[type, str]]
) -> tuple[float, float]:
    """Each kind grows by a day's new records, at the size that they end with, until they expire."""
    records = store.dump()
    new = Counter(type(each) for each in records if (type(each), each.id) not in before)
    items = indexes = 0.0
    for kind, count in new.items():
        every = [each for each in records if type(each) is kind]
        finished = [each for each in every if each.purge_at and getattr(each, "notices", True)]
        sample = (finished if kind in (Reminder, Appointment) and finished else every)[-500:]
        expires = table.KINDS[kind.KIND].keep_days
        days = min(_AGE_DAYS, table.keep_until(kind, config, 0) / DAY_S) if expires else _AGE_DAYS
        copies = count * days / len(sample)
        items += copies * sum(
            store.size_bytes(kind, each.id) + _STORED_OVERHEAD_BYTES for each in sample
        )
        indexes += copies * sum(
            len(partition + key + each.id) + _STORED_OVERHEAD_BYTES
            for each in sample
            for partition, key in table.index_keys(each).values()
        )
    return items, indexes


def _lines(config: Config, day: _Day) -> dict[str, float]:
    usage, providers = day.usage, [p for each in config.channels.values() for p in each.providers]
    lines = {name: _DAYS * dollars for name, dollars in usage.dollars().items()}
    lines["Lambda/requests"] = _DAYS * usage.invocations * INVOCATION
    lines["Lambda"] -= lines["Lambda/requests"]
    logs_days = min(_AGE_DAYS, config.retention.logs_days)
    lines["Logs"] += usage.log_bytes * logs_days * _LOGS_SHRINK_TO * _KEPT_LOG_BYTE
    lines["SQS"] += _POLLING * (len(config.channels) + bool(config.events.url))
    named = {config.staff.secret, config.events.secret, *config.feed_secrets.values()}
    secrets = 1 + len(named.union(each.secret for each in providers) - {None})
    periods, stored_bytes = _DAYS * len(usage.key_periods), day.stored_bytes + day.indexed_bytes
    hours = {(channel, name, hour % _HOURS) for channel, name, hour in usage.metric_hours}
    return lines | {
        "DynamoDB storage": stored_bytes * _TABLE_BYTE,
        "DynamoDB backups": day.stored_bytes * _BACKUP_BYTE,
        "Dashboard": _DASHBOARD,
        "Cognito": 0 if config.staff.issuer else day.staff * _ACTIVE_USER,
        "Alarms": alarm_count(config) * _ALARM,
        "Metrics": len(hours) / _HOURS * _METRIC,
        "KMS": _KEY,
        "KMS/requests": periods * _KEY_PERIOD,
        "Secrets Manager": secrets * _SECRET + periods * _SECRET_PERIOD,
    }
