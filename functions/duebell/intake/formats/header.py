"""Finds a table's header, and which column holds which field."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from duebell.config.model import Config
from duebell.content.templates import template_variables
from duebell.intake.formats.names import USUAL_NAMES, name_key
from duebell.intake.formats.rows import MAX_TITLE_ROWS, FileError, RawRow, check_columns
from duebell.intake.records import COLUMNS, FIELDS

_BUILT_IN = {"start", "start_date", "start_time", "location", "unsubscribe_url"}
_WHEN = {"start", "date", "time"}


class NoHeader(FileError):
    def __init__(self, found: Iterable[str]) -> None:
        names = sorted(found)
        self.found = len(names)
        super().__init__(
            "is not JSON in UTF-8, and has no header with appointment, recipient and start (or date"
            " and time), or with id, recipient, channel and template"
            + (f": it has only {', '.join(names)}" if names else "")
            + ". Give other headers under [import.columns]"
        )


@dataclass(frozen=True)
class Header:
    number: int
    cells: list[str]
    kind: str | None  # none: each row says
    fields: dict[str, int]
    data: dict[str, int]

    @property
    def width(self) -> int:
        return len(self.cells)


def find_header(lines: Iterable[RawRow], config: Config) -> Header:
    nearest: dict[str, list[int]] = {}
    filled = (line for line in lines if any(map(str.strip, line.cells)))
    for line in islice(filled, MAX_TITLE_ROWS + 1):
        keys = [name_key(cell) for cell in line.cells]
        found = _candidates(keys, config)
        if kind := _kind(set(found)):
            check_columns(max(index for index, key in enumerate(keys, start=1) if key))
            return _header(line, keys, found, kind, config)
        nearest = max(nearest, found, key=len)
    raise NoHeader(nearest)


def _candidates(keys: list[str], config: Config) -> dict[str, list[int]]:
    given = {field: name_key(header) for field, header in config.import_.columns.items()}
    free = ["" if key in given.values() else key for key in keys]
    found = {}
    for field, choices in USUAL_NAMES.items():
        ranked = [[index for index, key in enumerate(keys) if key == given.get(field)]]
        ranked += [[index for index, key in enumerate(free) if key in names] for names in choices]
        if best := next(filter(None, ranked), None):
            found[field] = best
    return found


def _kind(fields: set[str]) -> str | None:
    is_reminder = {"id", "recipient", "channel", "template"} <= fields
    if {"kind", "id"} <= fields and (is_reminder or "appointment" not in fields):
        return "mixed"
    if is_reminder:
        return "reminder"
    if "recipient" in fields and fields & {"appointment", "id"} and fields & _WHEN:
        return "appointment"
    return None


def _header(
    line: RawRow, keys: list[str], found: dict[str, list[int]], kind: str, config: Config
) -> Header:
    if kind == "appointment":
        _check_configured(keys, found, config)
        found["id"] = found.get("appointment") or found["id"]
    if kind == "reminder":
        _check_reminder_times(set(found))
    allowed = (
        {*FIELDS[kind], *(_WHEN if "start" in FIELDS[kind] else ())} if kind in FIELDS else COLUMNS
    )
    fields = {name: _only(name, indexes) for name, indexes in found.items() if name in allowed}
    data = {}
    for name in sorted(template_variables(config) - _BUILT_IN):
        spellings = (name_key(name), name_key(f"data.{name}"))
        if indexes := [index for index, key in enumerate(keys) if key and key in spellings]:
            data[name] = _only(name, indexes)
    return Header(line.number, line.cells, kind if kind in FIELDS else None, fields, data)


def _only(name: str, indexes: list[int]) -> int:
    if len(indexes) > 1:
        raise FileError(
            f"has {name} twice, in columns {indexes[0] + 1} and {indexes[1] + 1};"
            " remove one, or give the right header under [import.columns]"
        )
    return indexes[0]


def _check_configured(keys: list[str], found: dict[str, list[int]], config: Config) -> None:
    """If the export lost one of these, cancelled visits would be booked, or times move zone."""
    given = config.import_.columns
    if any(name_key(header) in keys for header in given.values()):
        for field in ("status", "timezone", "location"):
            if field in given and field not in found:
                raise FileError(f"lacks the column that [import.columns] gives for {field}")


def _check_reminder_times(fields: set[str]) -> None:
    """Passing over these columns would send at the wrong time."""
    if "timezone" in fields:
        raise FileError("has a time zone column, which reminders lack; put offsets in send_at")
    if fields & _WHEN and "send_at" not in fields:
        raise FileError("has a date or a time but no send_at, so its reminders would go at once")
