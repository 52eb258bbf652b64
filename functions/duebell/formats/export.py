"""A file's rows as a whole: how new they are, which count, and in what chunks they are sent."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, TypeVar

from duebell.config.model import Config
from duebell.domain.batching import batched
from duebell.domain.limits import MAX_RECORDS
from duebell.domain.record import DAY_S, utc
from duebell.domain.schedule.exports import Version
from duebell.domain.schedule.source import SOURCE_KINDS
from duebell.formats.duplicates import judge
from duebell.formats.records.fields import REFERENCE_PATTERN
from duebell.formats.records.notes import NO_NOTES, FileNotes, Rejection
from duebell.formats.rows import Row

T = TypeVar("T")

_MAX_CHUNK_BYTES = 4_000_000  # Lambda takes 6 MB
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Chunk(NamedTuple):
    rows: list[Row]
    notes: FileNotes


class Export:
    def __init__(
        self, rows: Iterable[Row], config: Config, now: float, as_of: float | None
    ) -> None:
        """Without `as_of`, the latest `updated_at` in the file tells it from an older one."""
        self._config, self._as_of, self._latest_at = config, as_of or now, now + DAY_S
        self._epoch = lru_cache(maxsize=20_000)(self._parse_time)
        read = list(rows)
        self.rows = [self._with_whole_time(row) for row in read if not row.is_skipped]
        self.skipped = len(read) - len(self.rows)
        self.is_feed = any(row.notes.message_id for row in read)  # changes, not a whole schedule
        # Visits that are over, or nearly, drop out of the next file, which must not look older.
        tomorrow = f"{datetime.fromtimestamp(now + DAY_S, config.zone):%F}"
        staying = (row for row in self.rows if text_in(row, "start")[:10] > tomorrow)
        changes = (self._epoch(text_in(row, "updated_at")) for row in staying)
        self.version = Version(self._as_of, as_of or max(changes, default=0))
        self._superseded: set[int] = set()
        self._people = dict(enumerate(map(_person_of, self.rows)))
        by_id = _groups(map(_source_key, self.rows))
        self._ids = {id for kind, id in filter(None, by_id) if kind == "appointment"}
        for key, group in by_id.items():
            if key and self.rows[group[0]].notes.is_patch:  # all count, so they must go together
                whose = next(filter(None, (self._people[index] for index in group)), "")
                self._people |= dict.fromkeys(group, whose)
            elif key and len(group) > 1:
                self._settle(group)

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
        if chunk:
            yield self._chunk(chunk)

    def _chunk(self, indexes: list[int]) -> Chunk:
        indexes.sort()
        rows = [self.rows[index] for index in indexes]
        notes = FileNotes(
            self.version,
            unreadable=[
                Rejection(n, row.field, row.fault) for n, row in enumerate(rows) if row.fault
            ],
            superseded=[n for n, index in enumerate(indexes) if index in self._superseded],
            maybe_ids=[id for row in rows for id in row.maybe_ids if id not in self._ids],
            rows={n: row.notes for n, row in enumerate(rows) if row.notes is not NO_NOTES},
        )
        return Chunk(rows, notes)

    def _settle(self, group: list[int]) -> None:
        winner, contradiction = judge([self.rows[index] for index in group], self._config)
        for n, index in enumerate(group):
            if contradiction:
                self.rows[index] = replace(self.rows[index], fault=contradiction, field="")
            if n != winner:
                self._superseded.add(index)

    def _with_whole_time(self, row: Row) -> Row:
        """A change that has only a date may have been made at any time of that day."""
        if not isinstance(row.record, dict) or not _DATE.fullmatch(
            day := text_in(row, "updated_at")
        ):
            return row
        if not (end_at := self._epoch(f"{day}T23:59:59")) or end_at - DAY_S > self._as_of:
            return row
        return replace(row, record=row.record | {"updated_at": utc(min(end_at, self._as_of))})

    def _parse_time(self, text: str) -> float:
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            at = moment.replace(tzinfo=moment.tzinfo or self._config.zone).timestamp()
            return at if 0 < at <= self._latest_at else 0
        return 0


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
