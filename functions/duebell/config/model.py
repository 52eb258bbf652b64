"""What duebell.toml says. `loading` checks it at synth; the functions then trust it."""

import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import ClassVar, Literal
from zoneinfo import ZoneInfo

from duebell.config.visit_types import best_entries
from duebell.domain.channels import QUICKEST_FIRST, TRAITS, Channel
from duebell.domain.limits import (
    ADMIT_CPU_S,
    CALLS_A_SENDER,
    FUNCTIONS,
    MAX_SENDERS,
    SEND_CPU_S,
    FunctionSpec,
    memory_mb_for,
)
from duebell.domain.providers.provider import Content
from duebell.domain.providers.vendors import VENDORS, Vendor
from duebell.domain.record import DAY_S
from duebell.domain.reminders.notices import Notice
from duebell.domain.reminders.plans import FOLLOW_UP_LIFE_S, Step, parse_duration
from duebell.domain.reminders.quiet_hours import QuietHours
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.replies.reply_words import CONFIRM, REBOOK
from duebell.domain.schedule.source import SourceStatus

ListedStatus = Literal[SourceStatus, "confirmed"]  # A confirmed visit is a booked one.

BUNDLED_AS = "duebell.json"  # the checked config, at the root of the Lambda bundle
CLOSED = "closed"  # This begins the name of a template for closing a day.

# For pydantic: it lets `from_` be written as `from`.
KEYWORD_ALIASES = {"alias_generator": lambda name: name.rstrip("_")}


def plain(name: str) -> str:
    """The same whatever its letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def loose(name: str) -> str:
    """As `plain`, and also whatever its accents and punctuation, except within a number."""
    letters = unicodedata.normalize("NFKD", plain(name))
    return re.sub(r"((?<=\d)\W+(?=\d)|(?<= )-(?=\d))|\W", lambda x: "-" if x[1] else "", letters)


def seconds_in(duration: str) -> int:
    days, seconds = parse_duration(duration)
    return days * DAY_S + seconds


@dataclass(frozen=True, kw_only=True)
class ProviderConfig:
    __pydantic_config__: ClassVar = KEYWORD_ALIASES

    provider: str  # a key of VENDORS
    url: str | None = None
    lookup_url: str | None = None
    secret: str | None = None
    from_: str | None = None
    messaging_service_sid: str | None = None
    rate: float = 10
    concurrency: int | None = None
    idempotent: bool = False

    @property
    def vendor(self) -> Vendor:
        return VENDORS[self.provider]

    @property
    def needs_text(self) -> bool:
        return self.vendor.needs_text

    @property
    def has_lookup(self) -> bool:
        return bool(self.lookup_url or self.vendor.lists_messages_in_s)

    def can_look_up(self, call: Notice) -> bool:
        """Not if the config has changed since, and the call went elsewhere."""
        return self.has_lookup and call.provider == self.provider


@dataclass(frozen=True, kw_only=True)
class ChannelConfig(ProviderConfig):
    attempts: int = 5
    daily_limit: int | None = None
    address_daily_limit: int = 24
    address_weekly_limit: int | None = None  # for calls
    auto_redrive: int = 0  # how many times one reminder may be redriven automatically
    backup: ProviderConfig | None = None
    price: float | None = None  # in US dollars, for estimates
    keep_accents: bool = False  # even where that costs a segment
    prompts: dict[str, dict[str, str]] = field(default_factory=dict)  # a call's, by language

    @property
    def providers(self) -> "tuple[ChannelConfig, ...]":
        """The channel as it is, and as it would be with its backup in the first one's place."""
        if not self.backup:
            return (self,)
        swapped = replace(self, **vars(self.backup))
        return self, replace(swapped, concurrency=self.senders, backup=None)

    @property
    def senders(self) -> int:
        """A sender makes one call at a time, so this bounds the requests in flight."""
        needed = min(MAX_SENDERS, math.ceil(self.rate / CALLS_A_SENDER))
        own = self.concurrency or max(2, min(16, math.ceil(self.rate)), needed)
        return min(own, (self.backup and self.backup.concurrency) or own)

    @property
    def lists_replies(self) -> bool:
        return any(each.vendor.lists_replies for each in self.providers)

    @property
    def reports_carrier_caps(self) -> bool:
        return any(each.vendor.reports_carrier_caps for each in self.providers)

    def provider_of(self, reminder: Reminder) -> "ChannelConfig":
        """The one that had its last call. If that has been taken out, one that is never asked."""
        if reminder.was_with_backup and not self.backup:
            return ChannelConfig(provider="sandbox")
        return self.providers[reminder.was_with_backup]


@dataclass(frozen=True, kw_only=True)
class Location:
    name: str | None = None
    aliases: tuple[str, ...] = ()  # what else exports call it
    timezone: str | None = None
    address: str | None = None
    phone: str | None = None
    details: dict[str, str] = field(default_factory=dict)  # more for templates
    plan: str | None = None  # This is the plan of every visit at the site.


@dataclass(frozen=True, kw_only=True)
class Plan:
    steps: tuple[Step, ...]
    on_booked: str | None = None  # This template tells of a new visit.
    # Templates, for a patient who was told something that is no longer true:
    on_moved: str | None = None
    on_cancelled: str | None = None
    confidential: bool = False  # Its messages go only to an address that is the patient's alone.

    @property
    def templates(self) -> set[str]:
        return {*(step.template for step in self.steps), *self.on_change.values()}

    @property
    def on_change(self) -> dict[str, str]:
        """The templates that are no step's, by their key."""
        named = {key: getattr(self, key) for key in ("on_booked", "on_moved", "on_cancelled")}
        return {key: template for key, template in named.items() if template is not None}

    @cached_property
    def steps_before(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if not step.after)

    @cached_property
    def follow_ups(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.after)


@dataclass(frozen=True, kw_only=True)
class ImportConfig:
    # Our name, and the export's header. For an address, several: the first usable one counts.
    columns: dict[str, str | tuple[str, ...]] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()  # headers
    encoding: str = "utf-8"  # CSV and HL7 files without a byte-order mark are read in this.
    key: tuple[Literal["appointment", "recipient", "start"], ...] = ("appointment",)
    statuses: dict[ListedStatus, tuple[str, ...]] = field(default_factory=dict)
    plans: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the types that get each
    snapshot: bool | Literal["auto"] = "auto"  # whether a file is the whole schedule
    export_age: str = "24h"  # how old a file without dates may be when it arrives
    # For files put in the drop bucket:
    expect_every: str | None = None  # a duration; a longer silence raises an alarm

    def headers_of(self, name: str) -> tuple[str, ...]:
        given = self.columns.get(name, ())
        return (given,) if isinstance(given, str) else given


@dataclass(frozen=True, kw_only=True)
class FhirConfig:
    # The identifier systems whose values are our references. By default, resources' own ids are.
    patient_system: str | None = None
    appointment_system: str | None = None
    secret: str | None = None  # with it, there is a webhook, for callers that show it as a bearer


@dataclass(frozen=True, kw_only=True)
class Hl7Config:
    secret: str | None = None  # as for FHIR
    patient_identifier: str | None = None  # the type or the authority of the chart number
    # Our name, and where this feed has it, such as "SCH-1". Of several, the first that it fills.
    fields: dict[str, str | tuple[str, ...]] = field(default_factory=dict)
    # A longer silence within opening hours raises an alarm.
    expect_every: str | None = None
    opening_hours: str = "Mon-Fri 08:00-17:00"
    holidays: tuple[date, ...] = ()

    @property
    def max_silence_s(self) -> int | None:
        """None if no feed is expected."""
        every = self.expect_every or ("2h" if self.secret else None)
        return seconds_in(every) if every else None


@dataclass(frozen=True, kw_only=True)
class EventsConfig:
    bus: str | None = None  # This is an EventBridge bus, by its name or its ARN.
    url: str | None = None  # Each event is also, or only, posted here.
    secret: str | None = None
    format: Literal["json", "hl7"] = "json"

    @property
    def is_on(self) -> bool:
        return bool(self.bus or self.url)


@dataclass(frozen=True, kw_only=True)
class RepliesConfig:
    confirm: tuple[str, ...] = CONFIRM
    rebook: tuple[str, ...] = REBOOK
    answers: dict[Literal["confirm", "rebook", "other"], str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class StaffConfig:
    # Without an OpenID Connect provider of the clinic's own, the stack makes a Cognito pool.
    issuer: str | None = None
    secret: str | None = None  # It holds the client's id and secret at that provider.
    idle: str = "15m"

    @property
    def idle_s(self) -> int:
        return seconds_in(self.idle)


@dataclass(frozen=True, kw_only=True)
class Live:
    """Who is really sent to. None means everybody."""

    allow: tuple[str, ...] | None = None  # phones, emails and recipients' references
    locations: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Retention:
    ledger_days: int = 400  # after a reminder's deadline
    recipients_days: int = 400  # after their last reminder
    replies_days: int = 90
    logs_days: int = 400  # the audit trail is in them
    dlq_days: int = 14
    backups_days: int = 35


@dataclass(frozen=True, kw_only=True)
class Vpc:
    """Where senders run, to reach a private provider."""

    subnets: tuple[str, ...]
    security_groups: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Config:
    __pydantic_config__: ClassVar = KEYWORD_ALIASES

    name: str
    region: str
    timezone: str = "UTC"
    country: str = "US"
    language: str = "en"  # of the default templates
    quiet_hours: str = "21:00-08:00"
    reserve_concurrency: bool = True
    channels: dict[Channel, ChannelConfig]
    # By name, language ("" for the default) and channel.
    templates: dict[str, dict[str, dict[str, Content]]] = field(default_factory=dict)
    locations: dict[str, Location] = field(default_factory=dict)
    plans: dict[str, Plan] = field(default_factory=dict)
    import_: ImportConfig = field(default_factory=ImportConfig)
    fhir: FhirConfig = field(default_factory=FhirConfig)
    hl7: Hl7Config = field(default_factory=Hl7Config)
    events: EventsConfig = field(default_factory=EventsConfig)
    replies: RepliesConfig = field(default_factory=RepliesConfig)
    staff: StaffConfig = field(default_factory=StaffConfig)
    live: Live = field(default_factory=Live)
    retention: Retention = field(default_factory=Retention)
    vpc: Vpc | None = None

    @property
    def deployed(self) -> "Config":
        """Without managers' edits. Exports are read by this, so an edit changes no import."""
        return self

    @property
    def with_deployed_texts(self) -> "Config":
        """A message goes in these words if a manager's cannot be written for it."""
        return self

    @property
    def stack_name(self) -> str:
        return f"duebell-{self.name}"

    @property
    def feed_secrets(self) -> dict[str, str]:
        """By the feed, for each that has a webhook."""
        named = {"fhir": self.fhir.secret, "hl7": self.hl7.secret}
        return {feed: secret for feed, secret in named.items() if secret is not None}

    def function_name(self, job: str) -> str:
        """Fixed names let the command line work with no right but to invoke."""
        return f"{self.stack_name}-{job}"

    def size_of(self, job: str) -> FunctionSpec:
        """Memory buys CPU, so a sender and the scheduler get what their rates need."""
        least = FUNCTIONS.get(job) or FUNCTIONS[job.partition("-")[0]]
        cpu_s_a_second = 0.0
        for name, channel in self.channels.items():
            rate = max(each.rate for each in channel.providers)
            if job == "scheduler":
                cpu_s_a_second += ADMIT_CPU_S * rate
            elif job == f"send-{name}":
                cpu_s_a_second = SEND_CPU_S * rate / channel.senders
        return least._replace(memory_mb=max(least.memory_mb, memory_mb_for(cpu_s_a_second)))

    def location_key(self, name: str) -> str | None:
        """A name may differ in its accents and punctuation, if that fits only one site."""
        return self.location_keys.get(plain(name)) or self._loose_location_keys.get(loose(name))

    def price_of(self, channel: Channel) -> float:
        """In US dollars, of one SMS segment, or of one message on another channel."""
        price = self.channels[channel].price if channel in self.channels else None
        return TRAITS[channel].price_usd if price is None else price

    def has_gone_live(self, location: str) -> bool:
        """Whether `[live]` holds back no patient of the site."""
        sites = self.live.locations
        return self.live.allow is None and (sites is None or location in sites)

    def is_live_at(self, location: str) -> bool:
        """Whether every patient of the site can really be sent to."""
        return self.has_gone_live(location) and self.sandboxed != self.channels.keys()

    def zone_of(self, location: str) -> ZoneInfo:
        return ZoneInfo(self.locations.get(location, Location()).timezone or self.timezone)

    def plan_named(self, name: str) -> Plan:
        """An empty one, if it has been taken out since the visit was booked."""
        return self.plans.get(name, Plan(steps=()))

    def plan_for(self, visit_type: str, location: str, chosen: str = "") -> str:
        """The record's `chosen` plan, or the site's, or the type's, but a confidential one first.

        It is empty if the type matters, and `[import.plans]` gives it no single plan.
        """
        of_type = self.plans_of_type(visit_type)
        by_type = min(of_type) if len(of_type) == 1 else ""
        site = self.locations.get(location)
        plans = [name for name in (chosen, site and site.plan, by_type) if name]
        if confidential := [name for name in plans if name in self.confidential_plans]:
            return confidential[0]
        is_settled = by_type or (chosen and not visit_type) or not self._has_confidential_types
        return plans[0] if plans and is_settled else ""

    def plans_of_type(self, visit_type: str) -> set[str]:
        """It is empty if no list has the type, and has several if their entries fit equally."""
        if not self.import_.plans:
            return {"default"}
        if not visit_type and self._has_confidential_types and "" not in self.plans_by_type:
            return set()  # A record that has lost its type must not pass for an ordinary visit.
        entries = best_entries(self.plans_by_type, plain(visit_type))
        return {self.plans_by_type[entry] for entry in entries}

    def may_be_confidential(self, template: str) -> bool:
        """Whether a confidential visit can get it. A closure's goes to every visit of its day."""
        plans = (self.plans[name] for name in self.confidential_plans)
        return any(template in {*plan.templates, *self.closure_templates} for plan in plans)

    def writes_its_own(self, channel: str) -> bool:
        """A webhook is told which template to send, and has the wording itself."""
        channels = self.channels.items()
        return any(name == channel and each.provider == "webhook" for name, each in channels)

    def correction_channels(self, plan: Plan, template: str) -> tuple[Channel, ...]:
        """The quickest first, of those that the plan uses and the template has a text for."""
        texts = self.templates.get(template, {}).get("", {})
        ours = [channel for channel in QUICKEST_FIRST if channel in self.channels]
        used = [channel for channel in ours if any(channel in s.channels for s in plan.steps)]
        written = [channel for channel in ours if channel in texts]
        if not written and any(self.channels[channel].needs_text for channel in used):
            return ()
        usable = [c for c in used if c in written or not self.channels[c].needs_text]
        return tuple(usable or written)

    @cached_property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @cached_property
    def sandboxed(self) -> frozenset[str]:
        return frozenset(name for name, each in self.channels.items() if each.provider == "sandbox")

    @cached_property
    def location_keys(self) -> dict[str, str]:
        """By every `plain` spelling: its key, its name and its aliases."""
        places = self.deployed.locations.items()
        named = {plain(n): key for key, each in places for n in (each.name or key, *each.aliases)}
        return named | {plain(key): key for key in self.locations}

    @cached_property
    def _loose_location_keys(self) -> dict[str, str]:
        pairs = {(loose(name), key) for name, key in self.location_keys.items()}
        sites = Counter(name for name, _ in pairs)
        return {name: key for name, key in pairs if name and sites[name] == 1}

    @cached_property
    def step_templates(self) -> dict[str, frozenset[str]]:
        """By plan."""
        plans = self.plans.items()
        return {name: frozenset(s.template for s in plan.steps_before) for name, plan in plans}

    @cached_property
    def follows_up_for_s(self) -> float:
        """After this long, no visit gets a follow-up any more. It is 0 if none ever does."""
        leads = [step.lead for plan in self.plans.values() for step in plan.follow_ups]
        return max((days * DAY_S + s + FOLLOW_UP_LIFE_S for days, s in leads), default=0)

    @cached_property
    def plan_templates(self) -> frozenset[str]:
        return frozenset(name for plan in self.plans.values() for name in plan.templates)

    @cached_property
    def closure_templates(self) -> list[str]:
        """Those whose name begins with "closed", or else all that nothing in the config uses."""
        used = {*self.plan_templates, *self.replies.answers.values()}
        spare = sorted(self.templates.keys() - used)
        return [name for name in spare if name.startswith(CLOSED)] or spare

    @cached_property
    def plans_by_type(self) -> dict[str, str]:
        return {plain(each): plan for plan, types in self.import_.plans.items() for each in types}

    @cached_property
    def confidential_plans(self) -> frozenset[str]:
        return frozenset(name for name, plan in self.plans.items() if plan.confidential)

    @cached_property
    def _has_confidential_types(self) -> bool:
        return not self.confidential_plans.isdisjoint(self.plans_by_type.values())

    @cached_property
    def quiet(self) -> QuietHours | None:
        return QuietHours.parse(self.quiet_hours)
