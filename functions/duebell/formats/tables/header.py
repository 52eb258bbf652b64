"""Finds a table's header, and which column holds which field."""

import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from itertools import chain, islice

from duebell.config.model import Config
from duebell.content.templates import template_variables
from duebell.content.variables import BUILT_IN
from duebell.domain.patients.details import NAMES
from duebell.formats.records.models import (
    ADDRESS_FIELDS,
    CLOCK_PARTS,
    COLUMNS,
    CONSENTS,
    CONTACT,
    FIELDS,
    FLAG_FIELDS,
    GUARDIAN_FIELDS,
    OPT_OUT_FLAGS,
    VISIT_FLAGS,
    stored_names,
)
from duebell.formats.records.vendors import name_key
from duebell.formats.rows import MAX_TITLE_ROWS, FileError, RawRow, check_columns
from duebell.formats.tables.names import USUAL_NAMES, words_of
from duebell.formats.visits import stores_type

WHEN = {"start", "date", "time"}
NEEDS_CHARTS = (
    "duebell needs a number for each patient, since two people can share a name. Add the chart"
    ' number to your export, and write recipient = "ITS HEADER" under [import.columns]'
)

_FLAGS = (*VISIT_FLAGS, *OPT_OUT_FLAGS)
_OF_A_PATIENT = {*CONTACT, *OPT_OUT_FLAGS, "merged_into"} - {*NAMES, "language", "birth_date"}
_NOT_A_VISITS = {*FIELDS["reminder"], *FIELDS["series"]} - set(FIELDS["appointment"])
_HARMLESS_TWICE = (*NAMES, "clinician")
_ABOUT_A_VISIT = re.compile(r"(?<!last )(?<!next )\b(appt|appointment|visit|slot|booking|start)")
_SAYS_NO = re.compile(r"\b(do ?not|don ?t|no|opt(ed)? ?out|declined?|refused?|stop|dnc)\b")


class NoHeader(FileError):
    def __init__(self, found: Iterable[str], config: Config | None = None) -> None:
        names = sorted(found)
        self.found = len(names)
        lost = sorted(config.import_.columns.keys() - set(names)) if config else []
        encoding = config.import_.encoding if config else "utf-8"
        lacks_only_charts = (
            "recipient" not in names and WHEN & {*names} and {*NAMES, "phone"} & {*names}
        )
        if lacks_only_charts and not lost:
            super().__init__(f"has no column of chart numbers; {NEEDS_CHARTS}")
            return
        super().__init__(
            "is not JSON in UTF-8, and has no header with appointment, recipient and start (or date"
            " and time); with recipient and phone or email;"
            " or with id, recipient, channel and template"
            + (f": it has only {', '.join(names)}" if names else "")
            + ". Give other headers under [import.columns]"
            + (f"; it lacks those given there for {', '.join(lost)}" if lost else "")
            + (f". It was read as {encoding}, by [import] encoding" if encoding != "utf-8" else "")
        )


@dataclass(frozen=True)
class Header:
    number: int
    cells: list[str]
    kind: str | None  # This is None if each row gives its own kind.
    fields: dict[str, list[int]]  # An address or a flag may have several columns.
    data: dict[str, int]
    ignored: frozenset[int] = frozenset()
    # These columns tell patients apart. They are looked at even if they are not read.
    personal: dict[str, int] = field(default_factory=dict)

    @property
    def width(self) -> int:
        return len(self.cells)

    @property
    def unused(self) -> list[int]:
        used = {*chain(*self.fields.values()), *self.data.values()}
        return [index for index in range(self.width) if index not in used]


HeaderFinder = Callable[[Iterable[RawRow]], Header]  # raises NoHeader


def find_header(lines: Iterable[RawRow], config: Config) -> Header:
    nearest: dict[str, list[list[int]]] = {}
    ignored = {name_key(header) for header in config.import_.ignore}
    filled = (line for line in lines if any(map(str.strip, line.cells)))
    for line in islice(filled, MAX_TITLE_ROWS + 1):
        keys = ["" if (key := name_key(cell)) in ignored else key for cell in line.cells]
        usual = candidates(keys, config)
        found = _without_unasked_guardians(usual, line.cells, config)
        if kind := _kind(set(found), line.cells, config):
            check_columns(max(index for index, key in enumerate(keys, start=1) if key))
            skipped = frozenset(n for n, cell in enumerate(line.cells) if name_key(cell) in ignored)
            fields = _fields(line.cells, keys, found, kind, config)
            shape = kind if kind in FIELDS else None
            data = _data(keys, config)
            return Header(line.number, line.cells, shape, fields, data, skipped, personal_in(usual))
        nearest = max(nearest, found, key=len)
    raise NoHeader(nearest, config)


def candidates(keys: list[str], config: Config) -> dict[str, list[list[int]]]:
    """For each field, the columns that could hold it, in groups of equally good ones."""
    given = {name: config.import_.headers_of(name) for name in config.import_.columns}
    taken = {name_key(header) for headers in given.values() for header in headers}
    free = ["" if key in taken else key for key in keys]
    found = {}
    for name, choices in USUAL_NAMES.items():
        mapped = [_indexes(keys, {name_key(header)}) for header in given.get(name, ())]
        if ranked := [*filter(None, mapped)] or [
            *filter(None, (_indexes(free, c) for c in choices))
        ]:
            found[name] = ranked
    if "name" in found and found["name"][0] == found.get("recipient", [[]])[0]:
        del found["name"]  # A column called "Patient" can be only one of the two.
    has_other_clock = found.keys() & {"start", "time"} and "hour" not in given
    if has_other_clock or not found.keys() >= {"hour", "minute"}:
        found = {name: each for name, each in found.items() if name not in ("hour", "minute")}
    return found


def personal_in(found: dict[str, list[list[int]]]) -> dict[str, int]:
    return {name: found[name][0][0] for name in (*NAMES, "birth_date") if name in found}


def _without_unasked_guardians(
    found: dict[str, list[list[int]]], cells: list[str], config: Config
) -> dict[str, list[list[int]]]:
    """Texting a guardian is the clinic's choice, so a header that is only like ours is not enough.

    A birth date says no more than whether the guardian still counts.
    """
    kept = dict(found)
    for name in found.keys() & set(GUARDIAN_FIELDS):
        given = {*map(name_key, config.import_.headers_of(name))}
        titles = [cells[index].strip() for index in found[name][0]]
        if name not in titles and given.isdisjoint(map(name_key, titles)):
            del kept[name]
    if kept.keys().isdisjoint(GUARDIAN_FIELDS):
        kept.pop("birth_date", None)
    return kept


def _indexes(keys: list[str], wanted: Container[str]) -> list[int]:
    return [index for index, key in enumerate(keys) if key and key in wanted]


def _kind(fields: set[str], cells: list[str], config: Config) -> str | None:
    is_reminder = {"id", "recipient", "channel", "template"} <= fields
    has_id = fields & {"appointment", "id"} or "appointment" not in config.import_.key
    if {"kind", "id"} <= fields and (is_reminder or "appointment" not in fields):
        return "mixed"
    if is_reminder:
        return "reminder"
    if "recipient" in fields and has_id and fields & WHEN:
        return "appointment"
    # A schedule whose times were not found must not pass for a list of patients.
    is_schedule = fields & {*WHEN, "appointment", "channel", "template"} or any(
        _ABOUT_A_VISIT.search(words_of(cell)) for cell in cells
    )
    is_list = len(fields & {"id", "recipient"}) == 1 and fields & _OF_A_PATIENT
    return "recipient" if is_list and not is_schedule else None


def _fields(
    cells: list[str], keys: list[str], found: dict[str, list[list[int]]], kind: str, config: Config
) -> dict[str, list[int]]:
    allowed = set(FIELDS.get(kind, COLUMNS - {"appointment"})) - _unwanted(config)
    if kind == "appointment":
        _check_configured(keys, found, config)
        found |= {"id": found["appointment"]} if "appointment" in found else {}
        allowed |= {*WHEN, *CLOCK_PARTS, *_FLAGS}
    elif kind == "recipient":
        found |= {"id": found["recipient"]} if "recipient" in found else {}
        allowed |= set(OPT_OUT_FLAGS)
    elif kind == "reminder":
        _check_reminder_times(set(found))
    fields = {}
    for name, (best, *others) in found.items():
        if name not in allowed:
            continue
        fields[name] = (
            [*chain(best, *others)] if name in FLAG_FIELDS else [_only(name, best, cells)]
        )
        if name in ADDRESS_FIELDS:
            fields[name] = [*dict.fromkeys([*fields[name], *(group[0] for group in others)])]
    for channel in CONSENTS:
        for index in fields.get(f"{channel}_consent", ()):
            if _SAYS_NO.search(words_of(cells[index])):
                raise FileError(
                    f'has "{cells[index]}" for {channel}_consent, but a yes there seems to mean no;'
                    f' under [import.columns], write {channel}_opt_out = "{cells[index]}" instead'
                )
    return fields


def _unwanted(config: Config) -> set[str]:
    """Returns the fields that are left unread for privacy, unless duebell.toml asks for them."""
    return {*NAMES, *["type"] * (not stores_type(config))} - set(stored_names(config))


def _data(keys: list[str], config: Config) -> dict[str, int]:
    data = {}
    for name in sorted(template_variables(config) - BUILT_IN):
        headers = config.import_.headers_of(name) or (name, f"data.{name}")
        if indexes := _indexes(keys, set(map(name_key, headers))):
            data[name] = _only(name, indexes, keys)
    return data


def _only(name: str, indexes: list[int], cells: list[str]) -> int:
    if len(indexes) > 1 and name not in _HARMLESS_TWICE:
        first, second = (f'{index + 1} ("{cells[index].strip()}")' for index in indexes[:2])
        raise FileError(
            f"has {name} twice, in columns {first} and {second};"
            f' remove one, or write {name} = "THE RIGHT HEADER" under [import.columns]'
        )
    return indexes[0]


def _check_configured(keys: list[str], found: Container[str], config: Config) -> None:
    """An export that has lost a column would book cancelled visits, or text those who said no."""
    for name in config.import_.columns:
        for header in config.import_.headers_of(name):
            if name_key(header) not in keys and name not in _NOT_A_VISITS:
                raise FileError(
                    f'lacks the column "{header}", which [import.columns] gives for {name};'
                    " if the export has renamed it, write its new header there"
                )
    if config.import_.plans and "type" not in found:
        raise FileError(
            'has no column of visit types, which [import.plans] needs; write type = "ITS HEADER"'
            " under [import.columns]"
        )


def _check_reminder_times(fields: set[str]) -> None:
    """Passing over these columns would send at the wrong time."""
    if "timezone" in fields:
        raise FileError("has a time zone column, which reminders lack; put offsets in send_at")
    if fields & WHEN and "send_at" not in fields:
        raise FileError("has a date or a time but no send_at, so its reminders would go at once")
