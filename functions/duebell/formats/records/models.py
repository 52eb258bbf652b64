"""The records that users hand in."""

from collections.abc import Collection
from itertools import chain
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator
from pydantic.json_schema import SkipJsonSchema

from duebell.config.model import Config
from duebell.content.templates import template_variables
from duebell.domain.patients.details import NAMES, NO_CONSENT
from duebell.domain.schedule.recurrence import Recurrence
from duebell.domain.schedule.source import ATTENDANCE
from duebell.formats.records import fields
from duebell.formats.records.fields import (
    AnyCase,
    ConfiguredChannel,
    Data,
    Derived,
    LocationKey,
    Moment,
    Reference,
)


class InputRecord(BaseModel):
    """Validate with the Config as context."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    id: Reference

    @property
    def person(self) -> str:
        """The reference of whom it is about, if it says."""
        return getattr(self, "recipient", None) or ""


class ReminderRecord(InputRecord):
    kind: Annotated[Literal["reminder"], AnyCase] = "reminder"
    recipient: Reference
    channel: ConfiguredChannel
    template: Reference
    send_at: Moment | None = None
    expires_at: Moment | None = None
    data: Data = {}


class Contact(InputRecord):
    """A record that may say how to reach its patient."""

    updated_at: Moment | None = None
    phone: fields.Phone = ""
    email: fields.Email = ""
    push_token: fields.PushToken = ""
    language: fields.Language = ""
    name: fields.Name = ""
    first_name: fields.Name = ""
    last_name: fields.Name = ""
    sms_consent: fields.Consents = None
    email_consent: fields.Consents = None
    voice_consent: fields.Consents = None
    # A table's opt-out columns fill these. Unlike a consent, a yes only lifts its own no.
    may_call: SkipJsonSchema[fields.Consents] = None
    may_contact: SkipJsonSchema[fields.Consents] = None
    reminder_channel: fields.ChosenChannels = None
    deceased: fields.Deceased = None
    guardian_phone: fields.Phone = ""
    guardian_email: fields.Email = ""
    birth_date: fields.BirthDate = None
    # If a phone or an email came as a list of several, this has the position, from 1, of the one
    # that is used. If none is usable, it has the length of the list.
    columns: SkipJsonSchema[Annotated[dict[str, int], Derived]] = {}
    # With a confidential plan, this has every address that was mentioned, whether or not it is
    # used. Each comes after its field and its position.
    mentioned: SkipJsonSchema[Annotated[tuple[tuple[str, int, str], ...], Derived]] = ()
    # The phone had an extension, so it counts as blank. The desk can still dial this.
    dial_only: SkipJsonSchema[Annotated[str, Derived]] = ""
    # The field `deceased` could not be read, and so may tell of a death.
    may_be_deceased: SkipJsonSchema[Annotated[bool, Derived]] = False

    @property
    def details(self) -> dict[str, Any]:
        """The patient's own that were given, blank ones too."""
        names = (*_OWN, "timezone") if isinstance(self, RecipientRecord) else _OWN
        given = {name: getattr(self, name) for name in names if name in self.model_fields_set}
        return {name: value for name, value in given.items() if value is not None}


class RecipientRecord(Contact):
    kind: Annotated[Literal["recipient"], AnyCase] = "recipient"
    timezone: fields.Zone = ""
    merged_into: Reference | Literal[""] | None = None

    @property
    def person(self) -> str:
        return self.id


class SourceRecord(InputRecord):
    kind: Annotated[Literal["appointment", "series"], AnyCase]
    recipient: Reference | None = None
    start: fields.WallTime | None = None
    timezone: fields.Zone = ""
    status: fields.StatusWord = ""
    is_confirmed: SkipJsonSchema[Annotated[bool, Derived]] = False  # by its status word
    updated_at: Moment | None = None

    def zone(self, config: Config) -> ZoneInfo:
        location = getattr(self, "location", "")
        return ZoneInfo(self.timezone) if self.timezone else config.zone_of(location)

    def start_at(self, config: Config) -> float:
        """0 if it has none."""
        start = self.start
        return start.replace(tzinfo=start.tzinfo or self.zone(config)).timestamp() if start else 0


class AppointmentRecord(Contact, SourceRecord):
    kind: Annotated[Literal["appointment"], AnyCase] = "appointment"
    recipient: Reference
    start: fields.WallTime
    location: LocationKey = ""
    plan: fields.PlanName = ""  # as the record gives it; `Config.plan_for` has the last word
    type: Annotated[fields.Name, Field(validate_default=True)] = ""
    clinician: fields.Name = ""
    data: Data = {}

    @field_validator("type")
    @classmethod
    def _has_a_plan(cls, visit_type: str, info: ValidationInfo) -> str:
        config = info.context
        assert isinstance(config, Config)
        if not config.plan_for(
            visit_type, info.data.get("location", ""), info.data.get("plan", "")
        ):
            raise ValueError(fields.type_fault(visit_type, config))
        return visit_type


class PatchRecord(Contact, SourceRecord):
    """Only what has changed about an appointment. A null in `data` deletes that variable."""

    kind: Annotated[Literal["appointment"], AnyCase] = "appointment"
    location: LocationKey = ""
    type: fields.Name = ""
    clinician: fields.Name = ""
    plan: fields.PlanName = ""
    data: Data = {}


class SeriesRecord(SourceRecord):
    kind: Annotated[Literal["series"], AnyCase] = "series"
    recipient: Reference
    start: fields.WallTime
    channel: ConfiguredChannel
    template: Reference
    rrule: Annotated[str, Field(max_length=500)]
    data: Data = {}

    @field_validator("rrule")
    @classmethod
    def _fires(cls, rule: str, info: ValidationInfo) -> str:
        if (start := info.data.get("start")) and isinstance(info.context, Config):
            zone = ZoneInfo(info.data.get("timezone") or info.context.timezone)
            wall = start.astimezone(zone) if start.tzinfo else start
            Recurrence(rule, wall.replace(tzinfo=None), zone).check()
        return rule


class PartialRecord(Contact, SourceRecord):
    """What could be read of a rejected appointment or series. It may be off, or have moved."""

    model_config = ConfigDict(extra="ignore")

    id: Reference = ""
    location: LocationKey = ""
    type: fields.Name = ""
    plan: fields.PlanName = ""
    channel: str = ""
    template: str = ""
    rrule: str = ""
    unreadable: frozenset[str] = frozenset()  # fields; "" stands for the row as a whole


class Cancellation(PartialRecord):
    """It is off, or over. No bad cell in the rest of its row can keep it alive."""


MODELS: dict[str, type[InputRecord]] = {
    "reminder": ReminderRecord,
    "recipient": RecipientRecord,
    "appointment": AppointmentRecord,
    "series": SeriesRecord,
}

# Every list of fields elsewhere comes from these, and so from the models.
_DERIVED = ("columns", "mentioned", "dial_only", "may_be_deceased", "is_confirmed")
_NOT_COLUMNS = ("kind", "data", *_DERIVED)
FIELDS = {
    kind: tuple(name for name in model.model_fields if name not in _NOT_COLUMNS)
    for kind, model in MODELS.items()
}
CONTACT = tuple(
    name for name in Contact.model_fields if name not in ("id", "updated_at", *_NOT_COLUMNS)
)
GUARDIAN_FIELDS = ("guardian_phone", "guardian_email")
# Each of these may be a list, of which the first usable counts.
ADDRESS_FIELDS = ("phone", "email", *GUARDIAN_FIELDS)
_OWN = tuple(name for name in CONTACT if name not in (*GUARDIAN_FIELDS, "birth_date"))
# A table may also call the id by its kind, give a start in parts, and say things by a flag.
VISIT_FLAGS = ("cancelled", "deleted")
CONSENTS = {channel: f"{channel}_consent" for channel in NO_CONSENT}
# Each of these columns answers for these fields.
OPT_OUT_FLAGS = {
    "sms_opt_out": ("sms_consent",),
    "email_opt_out": ("email_consent",),
    "voice_opt_out": ("may_call",),
    "opt_out": ("may_contact",),
}
CLOCK_PARTS = ("hour", "minute", "am_pm")
FLAG_FIELDS = (*VISIT_FLAGS, *OPT_OUT_FLAGS, "deceased")  # A yes in any of several columns counts.
COLUMNS = {"kind", "appointment", "date", "time", *CLOCK_PARTS, *VISIT_FLAGS, *OPT_OUT_FLAGS}
COLUMNS |= set(chain(*FIELDS.values()))


def may_be_followed_up(config: Config, record: SourceRecord, now: float) -> bool:
    is_recent = now - config.follows_up_for_s < record.start_at(config) <= now
    return record.status in ATTENDANCE and is_recent


def stored_names(config: Config) -> Collection[str]:
    """A patient's name is stored only if duebell.toml asks for it."""
    return NAMES if asked_for(config) & set(NAMES) else ()


def asked_for(config: Config) -> set[str]:
    """The fields and variables that duebell.toml maps, or uses in a template."""
    return config.import_.columns.keys() | config.hl7.fields.keys() | template_variables(config)
