"""Reads what is readable of one record: a bad phone costs that address, and not the visit."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from duebell.config.model import Config
from duebell.config.validation import FieldError, field_errors
from duebell.domain.patients.addresses import ROUNDED
from duebell.domain.patients.details import NAMES, REFUSED_BY
from duebell.formats.records.fields import AnyCase, addresses_in, dial_only_in, positions_in
from duebell.formats.records.models import (
    ADDRESS_FIELDS,
    GUARDIAN_FIELDS,
    MODELS,
    Cancellation,
    InputRecord,
    PartialRecord,
    PatchRecord,
    RecipientRecord,
    ReminderRecord,
    SeriesRecord,
    SourceRecord,
)
from duebell.formats.records.words import SPREADSHEET_ERROR, says_confirmed

# An unusable address may stand for a change, so the stored one is cleared. An unusable answer
# about consent counts as a no.
_CLEARED = ("phone", "email", "push_token", "language")
_OF_A_GUARDIAN = (*GUARDIAN_FIELDS, "birth_date")  # One that is unusable always counts as blank.
_PATCHED = ("location", "type", "clinician", "plan", "data")
_UTC = ("utc", "gmt", "z", "uct", "zulu", "universal", "+00:00")
_SAYS_NOTHING = (ROUNDED, SPREADSHEET_ERROR)  # the record system's own value may be fine
_WHOSE_AND_WHEN = {"recipient", "start"}
_DECIDES_A_CANCELLATION = {"", "id", "status", "updated_at"}


class Parsed(NamedTuple):
    record: InputRecord | None  # with errors, a PartialRecord at most
    errors: list[FieldError]
    warnings: list[FieldError]


class _Kind(BaseModel):
    kind: Annotated[Literal["reminder", "recipient", "appointment", "series"], AnyCase] = "reminder"


def parse_record(
    raw: object,
    config: Config,
    *,
    unreadable: FieldError | None = None,
    strict: bool = False,
    is_patch: bool = False,
) -> Parsed:
    """`unreadable` is what a file's reader had to leave out. If `strict`, warnings are errors."""
    try:
        given = _as_people_write_it(raw, is_patch)
        model = PatchRecord if is_patch else MODELS[_Kind.model_validate(given).kind]
    except ValidationError as error:
        return Parsed(None, field_errors(error), [])
    except ValueError as error:
        return Parsed(None, [unreadable or FieldError("", str(error))], [])

    given = given if model is SeriesRecord or model is ReminderRecord else _without_utc(given)
    derived = _derived(given, config)
    record, errors = _validate(model, given, config)
    warnings = [] if strict else [error for error in errors if _is_a_detail(model, error)]
    if warnings:
        phones, given = given.get("phone"), _without(given, warnings)
        record, errors = _validate(model, given, config)
        if given.get("phone") == "" and (dial_only := dial_only_in(phones, config)):
            derived["dial_only"] = dial_only
    if any(e.field == "deceased" and e.cause not in _SAYS_NOTHING for e in (*warnings, *errors)):
        derived["may_be_deceased"] = True
    faulty = {error.field for error in (*errors, unreadable) if error}
    errors = [unreadable] if unreadable else errors  # the others may only follow from it
    is_booked = getattr(record, "status", "") in ("", "booked")
    if not issubclass(model, SourceRecord) or (not errors and is_booked):
        return Parsed(None if errors else _with(record, derived), errors, warnings)

    partial = _readable(given, faulty, config)
    if partial.status not in ("", "booked") and not partial.unreadable & _DECIDES_A_CANCELLATION:
        values = vars(partial)
        gives_neither = not unreadable and given.keys().isdisjoint(_WHOSE_AND_WHEN)
        if gives_neither and partial.unreadable == _WHOSE_AND_WHEN:
            values = values | {"unreadable": frozenset()}  # It needs only its id.
        ending = Cancellation.model_construct(partial.model_fields_set, **values)
        return Parsed(_with(ending, derived), [], [])
    return Parsed(_with(partial, derived), errors, warnings)


def _derived(given: dict[str, Any], config: Config) -> dict[str, object]:
    """What the record says by the way in which it was written."""
    status = given.get("status")
    is_confirmed = isinstance(status, str) and says_confirmed(status, config.import_.statuses)
    mentioned = tuple(
        (name, *each)
        for name in ADDRESS_FIELDS
        if config.confidential_plans and given.get(name)
        for each in addresses_in(given[name], name, config)
    )
    derived = {
        "columns": positions_in(given, config),
        "mentioned": mentioned,
        "is_confirmed": is_confirmed,
    }
    return {name: value for name, value in derived.items() if value}


def _with(record: InputRecord | None, derived: dict[str, object]) -> InputRecord | None:
    return record.model_copy(update=derived) if record and derived else record


def _as_people_write_it(raw: object, is_patch: bool) -> dict[str, Any]:
    """Keys in any case. A null clears a detail that would otherwise stay, or is an absent field."""
    if not isinstance(raw, dict):
        raise ValueError("must be a JSON object")
    tidy = {key.strip().lower(): value for key, value in raw.items()}
    if len(tidy) < len(raw):
        raise ValueError("has the same key twice")
    clears = (*_CLEARED, *_OF_A_GUARDIAN, *NAMES, "timezone", *(_PATCHED if is_patch else ()))
    return {key: value for key, value in tidy.items() if value is not None or key in clears}


def _without_utc(given: dict[str, Any]) -> dict[str, Any]:
    """Nobody lives in UTC. It says how the start is written, and texts give the site's clock."""
    if str(given.get("timezone")).strip().lower().removeprefix("etc/") not in _UTC:
        return given
    rest = given | {"timezone": ""}
    with suppress(ValueError, AttributeError):
        if not datetime.fromisoformat(start := given.get("start", "").strip()).tzinfo:
            rest["start"] = f"{start}Z"
    return rest


def _validate(
    model: type[InputRecord], given: dict[str, Any], config: Config
) -> tuple[InputRecord | None, list[FieldError]]:
    try:
        return model.model_validate(given, context=config), []
    except ValidationError as error:
        return None, field_errors(error)


def _is_a_detail(model: type[InputRecord], error: FieldError) -> bool:
    name = error.field
    details = (
        *_CLEARED,
        *_OF_A_GUARDIAN,
        *REFUSED_BY,
        *NAMES,
        "deceased",
        "reminder_channel",
        "clinician",
    )
    is_own_zone = name == "timezone" and model is RecipientRecord
    return name in model.model_fields and (name in details or is_own_zone)


def _without(given: dict[str, Any], unusable: list[FieldError]) -> dict[str, Any]:
    mended = dict(given)
    for name, cause in unusable:
        del mended[name]
        if name in REFUSED_BY:
            mended[name] = False
        elif name in _OF_A_GUARDIAN or (name in _CLEARED and cause not in _SAYS_NOTHING):
            mended[name] = ""
    if any(name == "birth_date" for name, _ in unusable):  # The patient may be an adult.
        mended |= dict.fromkeys(GUARDIAN_FIELDS, "")
    return mended


def _readable(given: dict[str, Any], unreadable: set[str], config: Config) -> PartialRecord:
    while True:
        kept = {key: value for key, value in given.items() if key not in unreadable - {"kind"}}
        try:
            return PartialRecord.model_validate(kept | {"unreadable": unreadable}, context=config)
        except ValidationError as error:
            unreadable = unreadable | {str(detail["loc"][0]) for detail in error.errors()}
