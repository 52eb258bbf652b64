"""The records that users hand in, checked. No message here quotes a value: it may be personal."""

import json
import re
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    JsonValue,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from duebell import addresses
from duebell.config import Channel, Config
from duebell.locales import language_tag, zone_name

MOST_DATA_BYTES = 4096


def _reference(value: object) -> str:
    text = str(value).strip() if type(value) in (str, int) else ""
    if not re.fullmatch(r"[A-Za-z0-9._:-]{1,128}", text):
        raise ValueError("must be 1 to 128 of A-Z a-z 0-9 . _ : -")
    return text


def _moment(value: object, info: ValidationInfo) -> float:
    try:
        text = value.strip().upper() if isinstance(value, str) else ""
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("must be an ISO 8601 time, such as 2027-03-01T09:00:00-06:00") from None
    if not re.search(r"\d[T ]\d\d:?\d\d", text):
        raise ValueError("needs a time of day, such as 09:30, as well as a date")
    if not 2000 <= moment.year < 2200:
        raise ValueError("must be in the years 2000 to 2199")
    return moment.replace(tzinfo=moment.tzinfo or _config(info).zone).timestamp()


def _configured(channel: Channel, info: ValidationInfo) -> Channel:
    if channel not in _config(info).channels:
        raise ValueError(f"the deployed duebell.toml has no [channels.{channel}]")
    return channel


def _config(info: ValidationInfo) -> Config:
    assert isinstance(info.context, Config)
    return info.context


def _small(data: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if len(data_as_text(data)) > MOST_DATA_BYTES:
        raise ValueError(f"must be {MOST_DATA_BYTES} bytes of JSON at most")
    return data


def data_as_text(data: dict[str, JsonValue]) -> str:
    """One spelling for the same data, so that a repeated record is seen to be the same."""
    return json.dumps(data, sort_keys=True, separators=(",", ":"))


def _if_text(tidy: Callable[[str], str]) -> BeforeValidator:
    return BeforeValidator(lambda value: tidy(value) if isinstance(value, str) else value)


AnyCase = _if_text(lambda text: text.strip().lower())
Reference = Annotated[str, PlainValidator(_reference, json_schema_input_type=str)]
Moment = Annotated[float, PlainValidator(_moment, json_schema_input_type=str)]
ConfiguredChannel = Annotated[Channel, AnyCase, AfterValidator(_configured)]


def _detail(tidy: Callable[[str, Config], str]) -> PlainValidator:
    """A contact detail, for which a blank or a null means that there is none."""

    def validate(value: object, info: ValidationInfo) -> str:
        if value is not None and type(value) not in (str, int, float):
            raise ValueError("must be text")
        text = "" if value is None else str(value).strip()
        return text and tidy(text, _config(info))

    return PlainValidator(validate, json_schema_input_type=str | None)


Phone = Annotated[str, _detail(lambda text, config: addresses.phone(text, config.country))]
Email = Annotated[str, _detail(lambda text, _: addresses.email(text))]
PushToken = Annotated[str, _detail(lambda text, _: addresses.push_token(text))]
Language = Annotated[str, _detail(lambda text, _: language_tag(text))]
Zone = Annotated[str, _detail(lambda text, _: zone_name(text))]
Data = Annotated[dict[str, JsonValue], AfterValidator(_small)]

_DETAILS = {"phone", "email", "push_token", "language", "timezone"}


class InputRecord(BaseModel):
    """Validate with the Config as context."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    id: Reference

    @property
    def person(self) -> str:
        return getattr(self, "recipient", self.id)

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, record: Any) -> Any:
        """Keys in any case. A null clears a contact detail, and is otherwise an absent field."""
        if not isinstance(record, dict):
            raise ValueError("must be a JSON object")
        tidy = {key.strip().lower(): value for key, value in record.items()}
        if len(tidy) < len(record):
            raise ValueError("has the same key twice")
        return {key: value for key, value in tidy.items() if value is not None or key in _DETAILS}


class ReminderRecord(InputRecord):
    kind: Annotated[Literal["reminder"], AnyCase] = "reminder"
    recipient: Reference
    channel: ConfiguredChannel
    template: Reference
    send_at: Moment | None = None
    expires_at: Moment | None = None
    data: Data = {}


class RecipientRecord(InputRecord):
    kind: Annotated[Literal["recipient"], AnyCase] = "recipient"
    phone: Phone = ""
    email: Email = ""
    push_token: PushToken = ""
    language: Language = ""
    timezone: Zone = ""

    @property
    def contact(self) -> dict[str, str]:
        """The details that were given, blank ones too."""
        return {name: getattr(self, name) for name in _DETAILS & self.model_fields_set}


_MODELS: dict[str, type[InputRecord]] = {"reminder": ReminderRecord, "recipient": RecipientRecord}


class _Kind(InputRecord):
    model_config = ConfigDict(extra="ignore")

    id: Any = None
    kind: Annotated[Literal["reminder", "recipient"], AnyCase] = "reminder"


def parse_record(raw: object, config: Config) -> InputRecord:
    return _MODELS[_Kind.model_validate(raw).kind].model_validate(raw, context=config)
