"""Turns one row's cells into a record."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from functools import cached_property, partial
from itertools import product
from typing import Any

from duebell.config.model import Config
from duebell.formats.records.date_cells import is_empty_date
from duebell.formats.records.models import CONSENTS, CONTACT, FIELDS, OPT_OUT_FLAGS, VISIT_FLAGS
from duebell.formats.records.vendors import name_key
from duebell.formats.records.words import (
    UNREADABLE,
    cancelled_of,
    consent_of,
    deceased_of,
    has_date,
    is_unsaid,
    opt_out_of,
    status_of,
    value_of,
)
from duebell.formats.tables.birth_dates import BirthDates
from duebell.formats.tables.cells import reference_of, tidy
from duebell.formats.tables.header import Header
from duebell.formats.tables.stop_words import A_REASON, as_flag
from duebell.formats.tables.times import TIME_COLUMNS, Times
from duebell.formats.visits import visit_id

Cells = dict[str, list[str]]  # by field
Step = Callable[[Cells, dict[str, Any]], None]  # adds to a record

# These fields are passed on unchecked, since a bad one rejects no row.
_DESCRIBED = (*CONTACT, "clinician")
# The letters may end a longer word, as in STARTUTC, but the words OUTCALL and MGMT name no zone.
_IN_UTC = re.compile(
    r"((?<![A-Za-z])(?i:utc|gmt)|(?<=[a-z])(UTC|GMT)|(UTC|(?<!(?<![A-Z])[MS])GMT)(?![A-Z])|Utc|Gmt)"
    r"(?![a-z]| ?[+\u2212\u2013-] ?0?[1-9]|/BST)"
)


@dataclass(frozen=True)
class RecordReader:
    header: Header
    times: Times
    birth_dates: BirthDates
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

    def already_stops(self, line: list[str], field: str) -> bool:
        """Whether the columns that are read already stop the messages that `field` would stop."""
        record, faults = self.read(line)
        status = status_of(record.get("status", "booked"), self.config.import_.statuses)
        with suppress(ValueError):
            if deceased_of(record.get("deceased", "")):
                return True
            if field.endswith(("consent", "opt_out")):
                channel = next(filter(field.startswith, CONSENTS), "sms")
                own = (CONSENTS[channel], *OPT_OUT_FLAGS[f"{channel}_opt_out"], "may_contact")
                if any(consent_of(str(record.get(each, ""))) is False for each in own):
                    return True
        # A death or a refusal outlasts the visit, so it matters on a cancelled row too.
        return field in ("status", *VISIT_FLAGS) and (status != "booked" or "status" in faults)

    @cached_property
    def _address_columns(self) -> dict[str, list[int | None]]:
        """Each keeps its place in the configured list, even if the file lacks an earlier one."""
        columns: dict[str, list[int | None]] = {}
        for name in self.header.fields.keys() & {"phone", "email"}:
            by_key = {name_key(self.header.cells[n]): n for n in self.header.fields[name]}
            listed = [by_key.get(name_key(each)) for each in self.config.import_.headers_of(name)]
            columns[name] = listed if set(listed) - {None} else [*self.header.fields[name]]
        return columns

    @cached_property
    def _columns_in_utc(self) -> set[str]:
        """Their headers say so, as "Start (UTC)" does."""
        titles = {name: self.header.cells[each[0]] for name, each in self.header.fields.items()}
        return {name for name, title in titles.items() if _IN_UTC.search(title)}

    def _cells(self, line: list[str]) -> Cells:
        cells = {
            name: [
                as_flag(name, self.header.cells[n], tidy(line[n])) for n in each if n < len(line)
            ]
            for name, each in self.header.fields.items()
        }
        for name, each in self._address_columns.items():
            if cells[name] and len(cells[name]) < len(each):
                cells[name] = ["" if n is None or n >= len(line) else tidy(line[n]) for n in each]
        return {name: texts for name, texts in cells.items() if texts}

    def _read_field(self, name: str, cells: Cells, record: dict[str, Any]) -> None:
        if name in TIME_COLUMNS:
            parts = {
                part: cells[part][0] for part in TIME_COLUMNS[name] if any(cells.get(part, ()))
            }
            if parts:
                is_utc = not self._columns_in_utc.isdisjoint(parts)
                record[name] = self.times.combine(parts, UTC if is_utc else None)
        elif name in cells and name == "birth_date":
            record[name] = self.birth_dates.in_iso(cells[name][0])
        elif name in cells and name == "deceased":
            # Some systems fill an empty date with one such as 12/31/2049.
            texts = ("" if self.birth_dates.is_future(text) else text for text in cells[name])
            record[name] = max(texts, key=_weight_as_death)
        elif name in cells and name in _DESCRIBED:
            record[name] = cells[name] if cells[name][1:] else cells[name][0]
        elif name in cells and (text := cells[name][0]):
            is_reference = name in ("id", "recipient", "merged_into")
            record[name] = reference_of(text) if is_reference else value_of(text)

    def _read_visit_flags(self, cells: Cells, record: dict[str, Any]) -> None:
        status = status_of(record.get("status", ""), self.config.import_.statuses)
        for name in VISIT_FLAGS:
            for text in cells.get(name, ()):
                try:
                    is_off = text == A_REASON or cancelled_of(text)
                except ValueError:
                    raise ValueError(f"is unclear: the {name} column must be yes or no") from None
                # The date of a cancellation, or its reason, can outlive a rebooking.
                is_a_trace = name == "cancelled" and (has_date(text) or text == A_REASON)
                if is_off and is_a_trace and status == "booked":
                    raise ValueError("says booked, but the row tells of a cancellation")
                if is_off:
                    record["status"] = "cancelled"

    def _read_key(self, cells: Cells, record: dict[str, Any]) -> None:
        if self.config.import_.key != ("appointment",):
            record["id"] = visit_id(self.config, record | {"id": record.pop("id", "")})


def _read_opt_outs(cells: Cells, record: dict[str, Any]) -> None:
    for name, consents in OPT_OUT_FLAGS.items():
        for text, consent in product(cells.get(name, ()), consents):
            try:
                is_out = opt_out_of(text)
                # A date such as 12/31/9999 may mean "never opted out", or "opted out for good".
                says_nothing = text and (is_unsaid(text) or is_empty_date(text))
                is_unticked = not (is_out or consent in cells or says_nothing)
                answer = "no" if is_out else record.get(consent) or "yes" * is_unticked
            except ValueError:
                answer = UNREADABLE  # Intake counts this as a no.
            record[consent] = answer


def _weight_as_death(text: str) -> int:
    """Of several columns, a yes counts first, and then one that cannot be read."""
    try:
        return 2 if deceased_of(text) else 0
    except ValueError:
        return 1
