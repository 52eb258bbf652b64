"""The records that users hand in."""

from datetime import datetime
from itertools import chain
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from duebell.config.model import Config
from duebell.config.validation import FieldError
from duebell.domain.recurrence import Recurrence
from duebell.intake.fields import (
    AnyCase,
    ConfiguredChannel,
    Data,
    Email,
    Language,
    LocationKey,
    Moment,
    Phone,
    PlanName,
    PushToken,
    Reference,
    StatusWord,
    WallTime,
    Zone,
)


class InputRecord(BaseModel):
    """Validate with the Config as context."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    id: Reference

    @property
    def person(self) -> str:
        """The reference of whom it is about, if it says."""
        return getattr(self, "recipient", "")

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, record: Any) -> Any:
        """Keys in any case. A null clears a contact detail, and is otherwise an absent field."""
        if not isinstance(record, dict):
            raise ValueError("must be a JSON object")
        tidy = {key.strip().lower(): value for key, value in record.items()}
        if len(tidy) < len(record):
            raise ValueError("has the same key twice")
        return {key: value for key, value in tidy.items() if value is not None or key in DETAILS}


class ReminderRecord(InputRecord):
    kind: Annotated[Literal["reminder"], AnyCase] = "reminder"
    recipient: Reference
    channel: ConfiguredChannel
    template: Reference
    send_at: Moment | None = None
    expires_at: Moment | None = None
    data: Data = {}


class _Contact(InputRecord):
    phone: Phone = ""
    email: Email = ""
    push_token: PushToken = ""
    language: Language = ""

    @property
    def contact(self) -> dict[str, str]:
        """The details that were given, blank ones too."""
        return {name: getattr(self, name) for name in CONTACT if name in self.model_fields_set}


class RecipientRecord(_Contact):
    kind: Annotated[Literal["recipient"], AnyCase] = "recipient"
    timezone: Zone = ""

    @property
    def person(self) -> str:
        return self.id

    @property
    def contact(self) -> dict[str, str]:
        zone = {"timezone": self.timezone} if "timezone" in self.model_fields_set else {}
        return super().contact | zone


class SourceRecord(InputRecord):
    kind: Annotated[Literal["appointment", "series"], AnyCase]
    status: StatusWord = ""
    updated_at: Moment | None = None


class _Booking(SourceRecord):
    recipient: Reference
    start: WallTime
    timezone: Zone = ""
    data: Data = {}

    def zone(self, config: Config) -> ZoneInfo:
        location = config.locations.get(getattr(self, "location", ""))
        return ZoneInfo(self.timezone or (location and location.timezone) or config.timezone)

    def start_in(self, config: Config) -> datetime:
        return self.start.replace(tzinfo=self.start.tzinfo or self.zone(config))


class AppointmentRecord(_Booking, _Contact):
    kind: Annotated[Literal["appointment"], AnyCase] = "appointment"
    location: LocationKey = ""
    plan: Annotated[PlanName, Field(validate_default=True)] = "default"


class SeriesRecord(_Booking):
    kind: Annotated[Literal["series"], AnyCase] = "series"
    channel: ConfiguredChannel
    template: Reference
    rrule: Annotated[str, Field(max_length=500)]

    @field_validator("rrule")
    @classmethod
    def _fires(cls, rule: str, info: ValidationInfo) -> str:
        if (start := info.data.get("start")) and isinstance(info.context, Config):
            zone = ZoneInfo(info.data.get("timezone") or info.context.timezone)
            wall = start.astimezone(zone) if start.tzinfo else start
            Recurrence(rule, wall.replace(tzinfo=None), zone).check()
        return rule


class Cancellation(SourceRecord):
    """Nothing else in its row matters, so no bad cell can keep a cancelled visit alive."""

    model_config = ConfigDict(extra="ignore")

    vanished: bool = False  # nobody said so; a snapshot lacked it


class PartialRecord(SourceRecord):
    """What could be read of a rejected row. It may mean that the visit is off or has moved."""

    model_config = ConfigDict(extra="ignore")

    status_known: bool
    patient: Reference | None = Field(None, alias="recipient")
    start: WallTime | None = None
    timezone: Zone = ""

    @classmethod
    def about(cls, record: "AppointmentRecord | SeriesRecord", config: Config) -> Self:
        return cls.model_construct(
            id=record.id,
            kind=record.kind,
            updated_at=record.updated_at,
            status_known=True,
            patient=record.recipient,
            start=record.start_in(config),
        )

    def start_in(self, usual_zone: str) -> float | None:
        zone = ZoneInfo(self.timezone or usual_zone)
        start = self.start
        return start.replace(tzinfo=start.tzinfo or zone).timestamp() if start else None


class _Kind(InputRecord):
    model_config = ConfigDict(extra="ignore")

    id: Any = None
    kind: Annotated[Literal["reminder", "recipient", "appointment", "series"], AnyCase] = "reminder"
    status: StatusWord = ""


MODELS: dict[str, type[InputRecord]] = {
    "reminder": ReminderRecord,
    "recipient": RecipientRecord,
    "appointment": AppointmentRecord,
    "series": SeriesRecord,
}


# Every list of fields elsewhere comes from these, and so from the models.
FIELDS = {
    kind: tuple(name for name in model.model_fields if name not in ("kind", "data"))
    for kind, model in MODELS.items()
}
CONTACT = tuple(name for name in _Contact.model_fields if name != "id")
DETAILS = set(FIELDS["recipient"]) - {"id"}
# A table may also call the id by its kind, and give a start in two parts.
COLUMNS = {"kind", "appointment", "date", "time", *chain(*FIELDS.values())}


def parse_record(raw: object, config: Config) -> InputRecord:
    what = _Kind.model_validate(raw, context=config)
    model = MODELS[what.kind]
    cancels = issubclass(model, SourceRecord) and what.status == "cancelled"
    return (Cancellation if cancels else model).model_validate(raw, context=config)


def readable_part(raw: object, problems: list[FieldError], config: Config) -> PartialRecord | None:
    """None unless the rejected record is an appointment or a series with a readable id."""
    if not isinstance(raw, dict):
        return None
    fields = {key.strip().lower(): value for key, value in raw.items()}
    known = not any(problem.field == "status" for problem in problems)
    while True:
        try:
            return PartialRecord.model_validate(fields | {"status_known": known}, context=config)
        except ValidationError as error:
            faulty = {detail["loc"][0] for detail in error.errors()}
            if faulty & {"id", "kind"}:
                return None
            fields = {key: value for key, value in fields.items() if key not in faulty}
