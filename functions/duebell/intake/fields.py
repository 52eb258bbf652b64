"""The fields that users hand in, checked. No message here quotes a value: it may be personal."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    PlainValidator,
    ValidationInfo,
)

from duebell.config.model import Config
from duebell.domain import addresses
from duebell.domain.addresses import Channel
from duebell.domain.locales import language_tag, zone_name
from duebell.domain.record import epoch

MAX_DATA_BYTES = 4096
REFERENCE_PATTERN = r"^[A-Za-z0-9._:-]{1,128}$"


def _reference(value: object) -> str:
    text = str(value).strip() if type(value) in (str, int) else ""
    if not re.fullmatch(REFERENCE_PATTERN, text):
        raise ValueError("must be 1 to 128 of A-Z a-z 0-9 . _ : -")
    return text


def _wall_time(value: object) -> datetime:
    try:
        text = value.strip().upper() if isinstance(value, str) else ""
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("must be an ISO 8601 time, such as 2027-03-01T09:00:00-06:00") from None
    if not re.search(r"\d[T ]\d\d:?\d\d", text):
        raise ValueError("needs a time of day, such as 09:30, as well as a date")
    if not 2000 <= moment.year < 2200:
        raise ValueError("must be in the years 2000 to 2199")
    return moment


def _iso_time(value: object, info: ValidationInfo) -> str:
    moment = _wall_time(value)
    return moment.replace(tzinfo=moment.tzinfo or _config(info).zone).isoformat()


def _moment(value: object, info: ValidationInfo) -> float:
    return epoch(_iso_time(value, info))


def _day(text: str) -> str:
    with suppress(ValueError):
        if 2000 <= (day := datetime.fromisoformat(text).date()).year < 2200:
            return day.isoformat()
    raise ValueError("must be a date in the years 2000 to 2199, such as 2027-03-01")


def _location(text: str, config: Config) -> str:
    """Its key in duebell.toml, given that or its name. With none listed, any name will do."""
    for key, location in config.locations.items():
        if text.casefold() in (key.casefold(), (location.name or key).casefold()):
            return key
    if config.locations:
        raise ValueError(f"must be one of {', '.join(config.locations)}")
    if not re.fullmatch(r"[ -}]{1,128}", text):
        raise ValueError("must be 1 to 128 ASCII characters, or be listed under [locations]")
    return text


def _plan(text: str, info: ValidationInfo) -> str:
    plans = {name.casefold(): name for name in _config(info).plans}
    if name := plans.get(text.strip().casefold() or "default"):
        return name
    raise ValueError(
        f"must be one of the [plans] in duebell.toml: {', '.join(plans) or 'it has none'}"
    )


def _status(text: str, config: Config) -> str:
    if status := status_of(text, config.import_.statuses):
        return status
    raise ValueError("is not known; list it under [import.statuses] as booked or cancelled")


def _configured(channel: Channel, info: ValidationInfo) -> Channel:
    if channel not in _config(info).channels:
        raise ValueError(f"the deployed duebell.toml has no [channels.{channel}]")
    return channel


def _config(info: ValidationInfo) -> Config:
    assert isinstance(info.context, Config)
    return info.context


def _small(data: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if len(data_as_text(data)) > MAX_DATA_BYTES:
        raise ValueError(f"must be {MAX_DATA_BYTES} bytes of JSON at most")
    return data


def data_as_text(data: dict[str, JsonValue]) -> str:
    """One spelling for the same data, so that a repeated record is seen to be the same."""
    return json.dumps(data, sort_keys=True, separators=(",", ":"))


def _if_text(tidy: Callable[[str], str]) -> BeforeValidator:
    return BeforeValidator(lambda value: tidy(value) if isinstance(value, str) else value)


AnyCase = _if_text(lambda text: text.strip().lower())
# How the OpenAPI document describes these.
_ReferenceText = Annotated[str, Field(pattern=REFERENCE_PATTERN)]
_TimeText = Annotated[str, Field(examples=["2027-03-01T09:00:00-06:00", "2027-03-01T09:00"])]
Reference = Annotated[str, PlainValidator(_reference, json_schema_input_type=_ReferenceText)]
Moment = Annotated[float, PlainValidator(_moment, json_schema_input_type=_TimeText)]
IsoTime = Annotated[str, PlainValidator(_iso_time, json_schema_input_type=_TimeText)]
Day = Annotated[str, AfterValidator(_day)]
ConfiguredChannel = Annotated[Channel, AnyCase, AfterValidator(_configured)]


def _detail(tidy: Callable[[str, Config], str]) -> PlainValidator:
    """Text for which a blank or a null means that there is none."""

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

WallTime = Annotated[datetime, PlainValidator(_wall_time, json_schema_input_type=_TimeText)]
LocationKey = Annotated[str, _detail(_location)]
PlanName = Annotated[str, AfterValidator(_plan)]
StatusWord = Annotated[str, _detail(_status)]  # "booked", "cancelled", or blank


Meaning = Literal["booked", "cancelled"]

_USUAL: dict[Meaning, tuple[str, ...]] = {
    "booked": ("booked", "scheduled", "confirmed", "unconfirmed", "active"),
    # "Rescheduled" is left out: some systems put it on the old slot, and some on the new.
    "cancelled": (
        *("cancelled", "canceled", "deleted", "entered in error", "no show", "dna"),
        *("arrived", "checked in", "checked out", "completed", "fulfilled"),
    ),
}


def status_of(word: str, own_words: Mapping[Meaning, Iterable[str]]) -> Meaning | None:
    for table in (own_words, _USUAL):
        for meaning, words in table.items():
            if _bare(word) in map(_bare, words):
                return meaning
    return None


def _bare(word: str) -> str:
    return re.sub(r"[\s_-]", "", word).casefold()
