"""A file's rows as a whole: how new they are, which count, and in what chunks they are sent."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple, TypeVar

from duebell.config.model import Config
from duebell.domain.batching import batched
from duebell.domain.limits import MAX_RECORDS
from duebell.domain.schedule.source import SOURCE_KINDS
from duebell.formats.dating import DATE, Dating
from duebell.formats.duplicates import judge
from duebell.formats.records.fields import REFERENCE_PATTERN
from duebell.formats.records.notes import NO_NOTES, FileNotes, Rejection
from duebell.formats.rows import Row

T = TypeVar("T")

_MAX_CHUNK_BYTES = 4_000_000  # Lambda takes 6 MB


class Chunk(NamedTuple):
    rows: list[Row]
    notes: FileNotes


class Export:
    def __init__(
        self, rows: Iterable[Row], config: Config, now: float, as_of: float | None
    ) -> None:
        self._config = config
        read = list(rows)
        taken = [row for row in read if not row.is_skipped]
        self.skipped = len(read) - len(taken)
        self.ends_line = not read or read[-1].ends_line  # The last row may be a skipped one.
        self.is_feed = any(row.notes.message_id for row in read)  # changes, not a whole schedule
        # Visits that are over drop out of the next file, which must not look older for that.
        today = f"{datetime.fromtimestamp(now, config.zone):%F}"
        coming = [row for row in taken if text_in(row, "start")[:10] > today]
        changes = (text_in(row, "updated_at") for row in coming or taken)
        self.dating = (
            Dating.of_call(now) if self.is_feed else Dating.of_file(config, changes, now, as_of)
        )
        self.rows = list(map(_with_time_of_day, taken))
        self._superseded: set[int] = set()
        self._people = dict(enumerate(map(_person_of, self.rows)))
        by_id = _groups(map(_source_key, self.rows))
        self._ids = {id for kind, id in filter(None, by_id) if kind == "appointment"}
        emptied = (id for row in read if row.is_skipped for id in row.maybe_ids)
        self._emptied = [id for id in emptied if id not in self._ids]
        for key, group in by_id.items():
            if key and self.rows[group[0]].notes.is_patch:  # all count, so they must go together
                whose = next(filter(None, (self._people[index] for index in group)), "")
                self._people |= dict.fromkeys(group, whose)
            elif key and len(group) > 1:
                self._settle(group)

    def columns(self) -> list[tuple[str, str]]:
        """Each header, with our name for it. One that is left out has none."""
        row = next(filter(appointment_of, self.rows), None) or next(iter(self.rows), None)
        if not (row and row.columns):
            return []
        kind = text_in(row, "kind")
        names = {"id": kind if kind in ("appointment", "recipient") else "id"}
        read = row.columns.items()
        whole = (
            (h, names.get(name, name)) for name, h in read if name != "start" or " and " not in h
        )
        return [*whole, *((header, "") for header in row.unused_columns)]

    def chunks(self) -> Iterator[Chunk]:
        """All of a patient's rows go together, so that they are weighed against each other."""
        chunk: list[int] = []
        size = 0
        for group in _groups(self._people.values()).values():
            for part in batched(group, MAX_RECORDS):
                part_size = sum(len(json.dumps(self.rows[n].record)) for n in part)
                if chunk and (
                    len(chunk) + len(part) > MAX_RECORDS or size + part_size > _MAX_CHUNK_BYTES
                ):
                    yield self._chunk(chunk)
                    chunk, size = [], 0
                chunk += part
                size += part_size
        if chunk or (self._emptied and not self.rows):
            yield self._chunk(chunk)

    def _chunk(self, indexes: list[int]) -> Chunk:
        indexes.sort()
        rows = [self.rows[index] for index in indexes]
        # Emptied slots belong to no patient, so they are dealt out evenly among the rows.
        emptied = [id for index in indexes for id in self._emptied[index :: len(self.rows)]]
        notes = FileNotes(
            self.dating,
            unreadable=[
                Rejection(n, row.field, row.fault) for n, row in enumerate(rows) if row.fault
            ],
            superseded=[n for n, index in enumerate(indexes) if index in self._superseded],
            maybe_ids=[id for row in rows for id in row.maybe_ids if id not in self._ids],
            emptied_ids=emptied if self.rows else self._emptied,
            rows={n: row.notes for n, row in enumerate(rows) if row.notes is not NO_NOTES},
            file_rows=len(self.rows),
        )
        return Chunk(rows, notes)

    def _settle(self, group: list[int]) -> None:
        winner, contradiction = judge([self.rows[index] for index in group], self._config)
        for n, index in enumerate(group):
            if contradiction:
                self.rows[index] = replace(self.rows[index], fault=contradiction, field="")
            if n != winner:
                self._superseded.add(index)


def _with_time_of_day(row: Row) -> Row:
    """A record needs a time of day. `Dating` knows that such a file has only dates."""
    if isinstance(row.record, dict) and DATE.fullmatch(day := text_in(row, "updated_at")):
        return replace(row, record=row.record | {"updated_at": f"{day}T00:00"})
    return row


def text_in(row: Row, name: str) -> str:
    """A field of the record before it is checked, under its key in any case."""
    if not isinstance(record := row.record, dict):
        return ""
    value = record.get(name)
    if value is None and not row.columns:
        value = next((each for key, each in record.items() if key.strip().lower() == name), None)
    return str(value).strip() if type(value) in (str, int) else ""


def appointment_of(row: Row) -> str:
    """Its id, if that is safe to show."""
    kind, id = _source_key(row) or ("", "")
    return id if kind == "appointment" else ""


def _source_key(row: Row) -> tuple[str, str] | None:
    kind, id = text_in(row, "kind").lower(), text_in(row, "id")
    return (kind, id) if kind in SOURCE_KINDS and re.fullmatch(REFERENCE_PATTERN, id) else None


def _person_of(row: Row) -> str:
    return text_in(row, "id" if text_in(row, "kind").lower() == "recipient" else "recipient")


def _groups(keys: Iterable[T]) -> dict[T, list[int]]:
    groups: dict[T, list[int]] = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return groups
