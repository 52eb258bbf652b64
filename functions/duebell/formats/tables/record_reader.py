"""Turns one row's cells into a record."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

from duebell.config.model import Config
from duebell.formats.records.fields import REFERENCE_PATTERN
from duebell.formats.records.models import CONTACT, FIELDS, OPT_OUT_FLAGS, VISIT_FLAGS
from duebell.formats.records.words import (
    consent_of,
    deceased_of,
    flag_of,
    is_date,
    is_unsaid,
    opt_out_of,
    status_of,
    value_of,
)
from duebell.formats.tables.cells import reference_of, tidy
from duebell.formats.tables.header import WHEN, Header
from duebell.formats.tables.stop_words import A_REASON, as_flag
from duebell.formats.tables.times import TIME_COLUMNS, Times
from duebell.formats.visits import visit_id

Cells = dict[str, list[str]]  # by field
Step = Callable[[Cells, dict[str, Any]], None]  # adds to a record

_MAX_STRAY_SEPARATORS = 8
_DESCRIBED = (*CONTACT, "clinician")  # passed on as they are, since a bad one rejects no row


@dataclass(frozen=True)
class RecordReader:
    header: Header
    times: Times
    config: Config

    def read(self, line: list[str]) -> tuple[dict[str, Any], dict[str, str]]:
        """All that can be read, and the causes by field for what cannot."""
        cells = self._cells(line)
        kind = self.header.kind or cells.get("kind", [""])[0].lower() or "reminder"
        record: dict[str, Any] = {} if kind == "reminder" else {"kind": kind}
        faults: dict[str, str] = {}
        names = FIELDS.get(kind, ("id",))
        steps: list[tuple[str, Step]] = [(name, partial(self._read_field, name)) for name in names]
        if "status" in names:
            steps.append(("status", self._read_visit_flags))
        if "sms_consent" in names:
            steps.append(("sms_consent", _read_opt_outs))
        if kind == "appointment":
            steps.append(("id", self._read_key))
        for name, step in steps:
            try:
                step(cells, record)
            except ValueError as fault:
                faults.setdefault(name, str(fault))
        if kind != "recipient":
            record["data"] = {}
            for name, index in self.header.data.items():
                try:
                    if index < len(line) and (text := value_of(tidy(line[index]))):
                        record["data"][name] = text
                except ValueError as fault:
                    faults[name] = str(fault)
        return record, faults

    def read_misshapen(self, line: list[str]) -> tuple[dict[str, Any] | None, list[str]]:
        """What is certain of a row whose cells have shifted, and the ids that it may have.

        Nothing shows where a stray separator stood, so every place is tried. Such a row is good
        only for holding what it may be about.
        """
        has_id_first = self.header.fields.get("id") == [0]
        if self.header.kind != "appointment":
            return self.read(line[:1])[0] if has_id_first and line else None, []
        extra = min(_MAX_STRAY_SEPARATORS, max(0, len(line) - self.header.width))
        wanted = ("id", "recipient", *WHEN)
        places = {1, *(n + 1 for name in wanted for n in self.header.fields.get(name, ()))}
        shifts = product(sorted(places), range(extra + 1))
        readings = [self.read(line[:at] + line[at + count :])[0] for at, count in shifts]
        named = [r for r in readings if re.fullmatch(REFERENCE_PATTERN, r.get("id", ""))]
        # A name or a phone number can look like an id, and must be neither stored nor reported.
        likely = [r for r in readings if "start" in r]
        likely = [r for r in likely if r in named and re.search(r"\d", r["id"])] or likely
        likely = likely or (named[:1] if has_id_first else [])
        known: dict[str, Any] = {
            name: likely[0][name]
            for name in ("kind", "id", "recipient", "start")
            if likely and name in likely[0] and all(r.get(name) == likely[0][name] for r in likely)
        }
        ids = list(dict.fromkeys(r["id"] for r in named))
        return known if known.get("id") in ids else None, ids

    def shifts_that_show(self, sample: list[list[str]]) -> list[int]:
        """How far a start may slip into columns that hold no times, as the sound rows show."""
        sound = [line for line in sample if self.shift_of(line, [0]) == 0]
        shifts = range(1, _MAX_STRAY_SEPARATORS + 1) if sound else ()
        return [by for by in shifts if not any(self.shift_of(line, [by]) for line in sound)]

    def shift_of(self, line: list[str], shifts: list[int]) -> int | None:
        """A row that has shifted and also lost its last cells is no wider than the rest."""
        return next((by for by in shifts if "start" in self.read(line[by:])[0]), None)

    def already_stops(self, line: list[str], field: str) -> bool:
        """Whether the columns that are read keep from this row what `field` would."""
        record, faults = self.read(line)
        status = status_of(record.get("status", "booked"), self.config.import_.statuses)
        with suppress(ValueError):
            if deceased_of(record.get("deceased", "")):
                return True
            if field.endswith(("consent", "opt_out")):
                channel = "email" if field.startswith("email") else "sms"
                if consent_of(str(record.get(f"{channel}_consent", ""))) is False:
                    return True
        # A death or a refusal outlasts the visit, so it matters on a cancelled row too.
        return field in ("status", *VISIT_FLAGS) and (status != "booked" or "status" in faults)

    def _cells(self, line: list[str]) -> Cells:
        cells = {
            name: [
                as_flag(name, self.header.cells[n], tidy(line[n])) for n in each if n < len(line)
            ]
            for name, each in self.header.fields.items()
        }
        return {name: texts for name, texts in cells.items() if texts}

    def _read_field(self, name: str, cells: Cells, record: dict[str, Any]) -> None:
        if name in TIME_COLUMNS:
            parts = {
                part: cells[part][0] for part in TIME_COLUMNS[name] if any(cells.get(part, ()))
            }
            record |= {name: self.times.combine(parts)} if parts else {}
        elif name in cells and name in _DESCRIBED:
            first, *others = [text for text in cells[name] if text] or [""]
            record[name] = [first, *others] if others else first
        elif name in cells and (text := cells[name][0]):
            is_reference = name in ("id", "recipient", "merged_into")
            record[name] = reference_of(text) if is_reference else value_of(text)

    def _read_visit_flags(self, cells: Cells, record: dict[str, Any]) -> None:
        status = status_of(record.get("status", ""), self.config.import_.statuses)
        for name in VISIT_FLAGS:
            for text in cells.get(name, ()):
                try:
                    is_off = status_of(text, {}) == "cancelled" or text == A_REASON or flag_of(text)
                except ValueError:
                    raise ValueError(f"is in doubt: the {name} column must be yes or no") from None
                # The date of a cancellation, or its reason, can outlive a rebooking.
                is_a_trace = name == "cancelled" and (is_date(text) or text == A_REASON)
                if is_off and is_a_trace and status == "booked":
                    raise ValueError("says booked, but the row tells of a cancellation")
                if is_off:
                    record["status"] = "cancelled"

    def _read_key(self, cells: Cells, record: dict[str, Any]) -> None:
        if self.config.import_.key != ("appointment",):
            record["id"] = visit_id(self.config, record | {"id": record.pop("id", "")})


def _read_opt_outs(cells: Cells, record: dict[str, Any]) -> None:
    for name, channels in OPT_OUT_FLAGS.items():
        for text, channel in product(cells.get(name, ()), channels):
            consent = f"{channel}_consent"
            try:
                is_out = opt_out_of(text)
                is_unticked = not (is_out or consent in cells or (text and is_unsaid(text)))
                answer = "no" if is_out else record.get(consent) or "yes" * is_unticked
            except ValueError:
                answer = text  # which counts as a no, with a warning
            record[consent] = answer
