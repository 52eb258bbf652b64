"""The duebell.toml of one seed's clinic."""

from dataclasses import dataclass, replace
from random import Random
from typing import Any, Literal, Self

from duebell.config.model import (
    ChannelConfig,
    Config,
    Hl7Config,
    Location,
    Plan,
    RepliesConfig,
    Retention,
)
from duebell.domain.channels import Channel
from duebell.domain.providers.provider import Content
from duebell.domain.reminders.plans import Step
from duebell_tools.simulator.clinic.lines import FOLLOW_UPS
from duebell_tools.simulator.clinic.truth import CANARY, ZONES

QUIET_HOURS = (21, 8)
PREP_HOUR = 17  # on the day before
EARLY_STEPS = (("2d",), ("1d",), ("2d", "1d"))  # there is always one at 3h as well
MISSED_AFTER_H = 2
THANKS_HOUR = 9  # on the day after
CALLS_AT_ONCE = 2

FeedKind = Literal["hl7", "fhir", "api", "undated-api"]

_FEEDS: tuple[tuple[FeedKind, ...], ...] = (
    *((), ("hl7",), ("hl7",), ("fhir",), ("api",), ("undated-api",)),
    *(("hl7", "fhir", "api"), ("hl7", "undated-api")),
)
_CHANNELS: tuple[Channel, ...] = ("sms", "email")
_WITH_CALLS: tuple[tuple[Channel, ...], ...] = (
    ("sms", "voice", "email"),
    ("voice", "sms", "email"),
)
_DETAILS = "{{ location }} {{ start.strftime('%Y-%m-%dT%H:%M') }} " + CANARY


@dataclass(frozen=True)
class Settings:
    early_steps: tuple[str, ...]
    has_on_moved: bool
    has_on_cancelled: bool
    has_prep: bool  # a step that is never caught up
    for_several: tuple[str, ...]  # the templates that use `visits`
    limits: dict[str, Any]
    retention_days: int
    spares_confirmed: bool  # the last step
    has_answers: bool
    feeds: tuple[FeedKind, ...]  # how changes are sent between the nightly files
    forces_snapshots: bool  # or else duebell judges for itself whether a file is whole
    channels: tuple[Channel, ...]  # of every step, in the order in which they are tried
    has_on_booked: bool
    has_follow_ups: bool

    @classmethod
    def draw(cls, random: Random) -> Self:
        has_more_news = random.random() < 0.5
        return cls(
            early_steps=random.choice(EARLY_STEPS),
            has_on_moved=random.random() < 0.5,
            has_on_cancelled=random.random() < 0.5,
            has_prep=random.random() < 0.25,
            for_several=random.choice([("closed",), ("closed", "early", "soon", "moved")]),
            limits=random.choice([{}, {}, {}, {"daily_limit": 4}, {"address_daily_limit": 2}]),
            retention_days=random.choice([1, 400]),
            spares_confirmed=random.random() < 0.5,
            has_answers=random.random() < 0.5,
            feeds=random.choice(_FEEDS),
            forces_snapshots=random.random() < 0.5,
            channels=random.choice([_CHANNELS, _CHANNELS, *_WITH_CALLS]),
            has_on_booked=has_more_news and random.random() < 0.75,
            has_follow_ups=has_more_news,
        )

    @property
    def has_calls(self) -> bool:
        return "voice" in self.channels

    @property
    def calls_first(self) -> bool:
        return self.channels[0] == "voice"

    @property
    def reference_field(self) -> str:
        """Where a record carries `Visit.reference`.

        A FHIR resource has no template data, and neither has a visit that is over.
        """
        has_data = set(self.feeds) <= {"undated-api"} and not self.has_follow_ups
        return "ref" if has_data else "type"

    @property
    def config(self) -> Config:
        names: tuple[str, ...] = ("early", "soon", "prep", "moved", "cancelled", "closed", "booked")
        names += tuple(FOLLOW_UPS) if self.has_follow_ups else ()
        texts = {name: self._text(name) for name in names} | {
            "dose": "dose {{ start.isoformat() }}"
        }
        texts |= {f"answer-{name}": f"answer {name}" for name in ("thanks", "soon", "unread")}
        answers = RepliesConfig(
            answers={"confirm": "answer-thanks", "rebook": "answer-soon", "other": "answer-unread"}
        )
        sms = ChannelConfig(provider="twilio", rate=5, concurrency=2, auto_redrive=3)
        voice = replace(sms, provider="twilio-voice", concurrency=CALLS_AT_ONCE)
        channels: dict[Channel, ChannelConfig] = {
            "sms": replace(sms, **self.limits),
            "email": replace(sms, provider="ses"),
            "voice": replace(voice, address_daily_limit=1, address_weekly_limit=3),
        }
        return Config(
            name="clinic",
            region="us-east-1",
            timezone=ZONES["east"].key,
            channels={name: each for name, each in channels.items() if name in self.channels},
            templates={
                name: {"": dict.fromkeys(self.channels, Content(text, "Visit"))}
                for name, text in texts.items()
            },
            locations={site: Location(timezone=zone.key) for site, zone in ZONES.items()},
            hl7=Hl7Config(fields={"sms_consent": "ZPD-3"}),
            plans={"default": self._plan()},
            replies=answers if self.has_answers else RepliesConfig(),
            retention=Retention(
                ledger_days=self.retention_days, recipients_days=self.retention_days
            ),
        )

    def _text(self, name: str) -> str:
        line = f"{name} {{{{ {self.reference_field} }}}} {_DETAILS}"
        if name not in self.for_several:
            return line
        return "{% for visit in visits %}" + line.replace("{{ ", "{{ visit.") + "\n{% endfor %}"

    def _plan(self) -> Plan:
        steps = [
            Step(before=each, channels=self.channels, template="early") for each in self.early_steps
        ]
        last = Step(before="3h", channels=self.channels, template="soon")
        steps.append(replace(last, unless="confirmed") if self.spares_confirmed else last)
        if self.has_prep:
            at = f"{PREP_HOUR}:00"
            steps.append(
                Step(before="1d", at=at, channels=self.channels, template="prep", catch_up=False)
            )
        if self.has_follow_ups:
            after = Step(after=f"{MISSED_AFTER_H}h", channels=self.channels, template="missed")
            thanks = replace(after, after="1d", at=f"{THANKS_HOUR:02}:00", template="thanks")
            steps += [replace(after, when="no-show"), replace(thanks, when="arrived")]
        return Plan(
            steps=tuple(steps),
            on_booked="booked" if self.has_on_booked else None,
            on_moved="moved" if self.has_on_moved else None,
            on_cancelled="cancelled" if self.has_on_cancelled else None,
        )
