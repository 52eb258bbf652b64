"""The duebell.toml of one seed's practice."""

from dataclasses import dataclass, replace
from random import Random
from typing import Self

from duebell.config.model import ChannelConfig, Config, ImportConfig, Location, Plan
from duebell.domain.channels import Channel
from duebell.domain.providers.provider import Content
from duebell.domain.reminders.plans import Step
from duebell_tools.simulator.family_practice.truth import CONFIDENTIAL_SITE, EAST, KINDS, SITES

CHANNELS: tuple[Channel, ...] = ("sms", "email")
STEP_MINUTES = {"early": 48 * 60, "soon": 3 * 60, "link": 15}  # before the visit

# Each fact has a label, so that the checker can read it in any language. `v.` is for a family loop.
_DAY, _TIME = " day={{ v.start_day }};", " time={{ v.start_time }};"
_SITE = " site={{ v.location }};"
_WORDINGS = (
    *[_DAY + _TIME + _SITE] * 5,
    _DAY + _TIME,
    _DAY + _SITE,
    _TIME + _SITE,
    _DAY + _TIME + " Call {{ v.location.phone }}.",
    _DAY + _TIME + "{% if v.location.name == 'West Clinic' %}" + _SITE + "{% endif %}",
    _DAY + "{% if v.start.hour < 14 %}" + _TIME + "{% endif %}" + _SITE,
    " day={{ v.start.strftime('%b %d') }};" + _SITE,
    " In {{ v.start.strftime('%B') }}, time={{ v.start.strftime('%H:%M %Z') }};",
)


@dataclass(frozen=True)
class Wording:
    english: str
    spanish: str
    names_the_kind: bool  # Each plan then has its own template, which says so in fixed words.

    @classmethod
    def draw(cls, random: Random) -> Self:
        english = random.choice(_WORDINGS)
        spanish = random.choice([english, random.choice(_WORDINGS)])
        return cls(english, spanish, names_the_kind=random.random() < 0.6)


@dataclass(frozen=True)
class Settings:
    wordings: dict[str, Wording]  # of "early", "soon" and perhaps "moved"
    has_family_texts: bool
    lists_phones: bool  # The guardian's column comes first in `phone`, and nothing is confidential.
    emails_video_visits: bool  # Otherwise a visit that changes its kind changes its channels too.

    @classmethod
    def draw(cls, random: Random) -> Self:
        names = ["early", "soon", *["moved"] * (random.random() < 0.5)]
        return cls(
            wordings={name: Wording.draw(random) for name in names},
            has_family_texts=random.random() < 0.5,
            lists_phones=random.random() < 0.3,
            emails_video_visits=random.random() < 0.5,
        )

    @property
    def sites(self) -> list[str]:
        return [site for site in SITES if site != CONFIDENTIAL_SITE or not self.lists_phones]

    @property
    def types(self) -> list[str]:
        return [each for each in KINDS if KINDS[each] != "counselling" or not self.lists_phones]

    @property
    def has_one_kind_on_site(self) -> bool:
        """Counselling then has the very steps of a checkup, and both mean "come in"."""
        return not any(self.wordings[step].names_the_kind for step in ("early", "soon"))

    def channels_of(self, kind: str) -> tuple[Channel, ...]:
        return CHANNELS if kind != "video" or self.emails_video_visits else ("sms",)

    @property
    def config(self) -> Config:
        kinds = [KINDS[each] for each in self.types]
        templates = {
            self._template_name(name, kind): self._template(name, kind)
            for name in self.wordings
            for kind in kinds
        }
        link = Content("link visit={{ ref }}; kind=video; {{ video_url }}", "Visit")
        sms = ChannelConfig(provider="twilio", rate=5, concurrency=2)
        return Config(
            name="practice",
            region="us-east-1",
            timezone=EAST.key,
            channels={"sms": sms, "email": replace(sms, provider="ses")},
            templates=templates | {"link": {"": dict.fromkeys(CHANNELS, link)}},
            locations={site.lower(): _location(site) for site in self.sites},
            plans={kind.replace("in-person", "default"): self._plan(kind) for kind in kinds},
            import_=self._imports(),
        )

    def _imports(self) -> ImportConfig:
        plans: dict[str, tuple[str, ...]] = {"default": ("Checkup",), "video": ("Video",)}
        if self.lists_phones:
            return ImportConfig(
                columns={"phone": ("Parent Phone", "Cell"), "email": ("Parent Email", "Email")},
                plans=plans,
            )
        return ImportConfig(
            columns={"guardian_phone": "Parent Phone", "guardian_email": "Parent Email"},
            plans=plans | {"counselling": ("BH *",)},
        )

    def _plan(self, kind: str) -> Plan:
        def step(name: str, template: str) -> Step:
            before = f"{STEP_MINUTES[name]}m"
            return Step(before=before, channels=self.channels_of(kind), template=template)

        names = {name: self._template_name(name, kind) for name in self.wordings}
        early = step("early", names["early"])
        soon = replace(step("soon", names["soon"]), unless="confirmed")
        return Plan(
            steps=(early, soon, step("link", "link")) if kind == "video" else (early, soon),
            on_moved=names.get("moved"),
            confidential=kind == "counselling",
        )

    def _template_name(self, name: str, kind: str) -> str:
        return f"{name}-{kind}" if self.wordings[name].names_the_kind else name

    def _template(self, name: str, kind: str) -> dict[str, dict[str, Content]]:
        wording = self.wordings[name]
        opening = name + " visit={{ v.ref }};" + f" kind={kind};" * wording.names_the_kind
        texts = {"": opening + wording.english, "es": opening + wording.spanish}
        return {
            language: dict.fromkeys(CHANNELS, Content(self._for_one_or_several(text), "Visit"))
            for language, text in texts.items()
        }

    def _for_one_or_several(self, line: str) -> str:
        if self.has_family_texts:
            return "{% for v in visits %}" + line + "\n{% endfor %}"
        return line.replace(" v.", " ")


def _location(site: str) -> Location:
    return Location(
        name=f"{site} Clinic",
        timezone=SITES[site].key,
        phone=f"202-555-010{[*SITES].index(site)}",
        plan="counselling" if site == CONFIDENTIAL_SITE else None,
    )
