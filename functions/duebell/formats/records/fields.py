"""The fields that users hand in, checked. No message here quotes a value: it may be personal."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime
from typing import Annotated, NoReturn

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    PlainValidator,
    ValidationInfo,
)

from duebell.config.model import Config, plain
from duebell.domain.channels import Channel
from duebell.domain.patients import addresses
from duebell.domain.patients.locales import language_of, zone_name
from duebell.domain.record import epoch
from duebell.formats.records.date_cells import is_empty_birth_date
from duebell.formats.records.words import (
    UNKNOWN_STATUS,
    channels_of,
    consent_of,
    deceased_of,
    is_unsaid,
    status_of,
    value_of,
)

MAX_DATA_BYTES = 4096
REFERENCE_PATTERN = r"^[A-Za-z0-9._:-]{1,128}$"

_MAX_CELL_CHARACTERS = 300  # Only so much of a cell is searched for addresses.


def reference(value: object) -> str:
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


def _birth_date(value: object) -> date | None:
    text = "" if value is None else str(value).strip()
    if is_unsaid(text) or is_empty_birth_date(text):
        return None
    with suppress(ValueError):
        if 1900 <= (day := datetime.fromisoformat(text).date()).year < 2200:
            return day
    raise ValueError("must be a date of birth, such as 2015-03-01; without it no guardian is used")


def _not_given(_: object) -> NoReturn:
    raise ValueError("is not a known key")


def _month(text: str) -> str:
    if not re.fullmatch(r"2[01]\d\d-(0[1-9]|1[0-2])", text, re.ASCII):
        raise ValueError("must be a year and a month, such as 2027-03")
    return text


def _code(text: str) -> str:
    """It goes into the audit log, so a phone number or an email that is pasted in must not fit."""
    if not text or not re.fullmatch(r"[A-Za-z_-]{0,94}[0-9]{0,6}", text):
        raise ValueError("must be a code as the ledger shows it, such as twilio-21408")
    return text


def _location(text: str, config: Config) -> str:
    """Its key in duebell.toml. With none listed there, any name will do."""
    if key := config.location_key(text):
        return key
    if config.locations:
        known = ", ".join(config.locations)
        raise ValueError(f"must be one of {known}; add it under [locations], or to one's aliases")
    if not re.fullmatch(r"[ -}]{1,128}", text := " ".join(text.split())):
        raise ValueError("must be 1 to 128 ASCII characters, or be listed under [locations]")
    return text


def plan_named(text: str, config: Config) -> str:
    plans = {plain(name): name for name in config.plans}
    if name := plans.get(plain(text)):
        return name
    known = ", ".join(config.plans) or "it has none"
    cause = f"must be one of the [plans] in duebell.toml: {known}"
    if text != "default":
        cause += "; if the column means something else, list it under [import] ignore"
    raise ValueError(cause)


def type_fault(visit_type: str, config: Config) -> str:
    """Why this type chooses no plan."""
    if plans := sorted(config.plans_of_type(visit_type)):
        return f"fits {' and '.join(plans)} under [import.plans]; list it in full under one of them"
    if not visit_type:
        return 'is blank; to allow that, add "" to a list under [import.plans]'
    return 'is in no list under [import.plans]; add it to one, or write default = ["*"] there'


def _name(text: str, config: Config) -> str:
    if len(text) > 200:
        raise ValueError("must be 200 characters at most")
    return " ".join(text.split())


def _status(text: str, config: Config) -> str:
    if status := status_of(text, config.import_.statuses):
        return status
    raise ValueError(UNKNOWN_STATUS)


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
Reference = Annotated[str, PlainValidator(reference, json_schema_input_type=_ReferenceText)]
Moment = Annotated[float, PlainValidator(_moment, json_schema_input_type=_TimeText)]
IsoTime = Annotated[str, PlainValidator(_iso_time, json_schema_input_type=_TimeText)]
Day = Annotated[str, AfterValidator(_day)]
BirthDate = Annotated[date | None, PlainValidator(_birth_date, json_schema_input_type=date | None)]
Derived = BeforeValidator(_not_given)  # marks what duebell works out, and nobody may hand in
ResultCode = Annotated[str, AfterValidator(_code)]
Month = Annotated[str, AfterValidator(_month)]
ConfiguredChannel = Annotated[Channel, AnyCase, AfterValidator(_configured)]


def _phone(text: str, config: Config) -> str:
    return addresses.phone(text, config.country)


def _phone_with_extension(text: str, config: Config) -> str:
    return addresses.phone_with_extension(text[:_MAX_CELL_CHARACTERS], config.country)


def _email(text: str, _: Config) -> str:
    return addresses.email(text)


def _tidied(value: object, tidy: Callable[[str, Config], str], config: Config) -> str:
    if value is not None and type(value) not in (str, int, float):
        raise ValueError("must be text")
    text = "" if value is None else str(value).strip()
    return text and tidy(value_of(text), config)


def _first_usable(values: list[object], tidy: Callable[[str, Config], str], config: Config) -> int:
    """Its position from 1, or that of the last if none is usable."""
    for position, each in enumerate(values, start=1):
        with suppress(ValueError):
            if _tidied(each, tidy, config):
                return position
    return len(values)


def positions_in(given: Mapping[str, object], config: Config) -> dict[str, int]:
    """For each address that came as a list of several, how far down the list duebell had to go."""
    return {
        name: _first_usable(values, tidy, config)
        for name, tidy in (("phone", _phone), ("email", _email))
        if isinstance(values := given.get(name), list) and len(values) > 1
    }


def addresses_in(cells: object, name: str, config: Config) -> Iterator[tuple[int, str]]:
    """Every address in a field or its list, with its position from 1. One cell may hold two."""
    for position, cell in enumerate(cells if isinstance(cells, list) else [cells], start=1):
        text = str(cell or "").strip()[:_MAX_CELL_CHARACTERS]
        is_phone = name.endswith("phone")
        found = addresses.phones_in(text, config.country) if is_phone else addresses.emails_in(text)
        yield from ((position, each) for each in found)


def dial_only_in(cells: object, config: Config) -> str:
    """The first number with an extension in a field or its list, or nothing."""
    for cell in cells if isinstance(cells, list) else [cells]:
        with suppress(ValueError):
            if found := _tidied(cell, _phone_with_extension, config):
                return found
    return ""


def _detail(tidy: Callable[[str, Config], str], *, or_list: bool = False) -> PlainValidator:
    """Text for which a blank or a null means that there is none. Of a list, the first usable."""

    def validate(value: object, info: ValidationInfo) -> str:
        config = _config(info)
        if or_list and isinstance(value, list) and value:
            for each in value:
                with suppress(ValueError):
                    if usable := _tidied(each, tidy, config):
                        return usable
            value = next(filter(None, value), "")  # Its fault is the one to report.
        return _tidied(value, tidy, config)

    return PlainValidator(validate, json_schema_input_type=str | None)


def _flag(read: Callable[[str], bool | None]) -> PlainValidator:
    return PlainValidator(
        lambda value: read(value_of(str(value).strip())), json_schema_input_type=bool
    )


Phone = Annotated[str, _detail(_phone, or_list=True)]
Email = Annotated[str, _detail(_email, or_list=True)]
PushToken = Annotated[str, _detail(lambda text, _: addresses.push_token(text))]
Language = Annotated[str, _detail(lambda text, _: language_of(text))]
Zone = Annotated[str, _detail(lambda text, _: zone_name(text))]
Data = Annotated[dict[str, JsonValue], AfterValidator(_small)]

WallTime = Annotated[datetime, PlainValidator(_wall_time, json_schema_input_type=_TimeText)]
LocationKey = Annotated[str, _detail(_location)]
PlanName = Annotated[str, _detail(plan_named)]
Name = Annotated[str, _detail(_name)]
Consents = Annotated[bool | None, _flag(consent_of)]
Deceased = Annotated[bool | None, _flag(deceased_of)]
ChosenChannels = Annotated[
    tuple[str, ...] | None,
    PlainValidator(
        lambda value: channels_of(value_of(str(value).strip())), json_schema_input_type=str
    ),
]
StatusWord = Annotated[str, _detail(_status)]  # a SourceStatus, or blank
