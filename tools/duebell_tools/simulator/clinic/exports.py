"""The record system's nightly CSV files, with all that goes wrong with them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import product
from random import Random
from typing import Any, NamedTuple

from duebell.domain.record import DAY_S, utc
from duebell_tools.simulator.clinic.fronts import Fronts
from duebell_tools.simulator.clinic.settings import Settings
from duebell_tools.simulator.clinic.statements import Dating, Statement, Statements
from duebell_tools.simulator.clinic.truth import ZONES, Knowledge, Patient, TimeAndSite, Visit
from duebell_tools.simulator.cloud import Cloud

_COLUMNS = ["Appt #", "MRN", "Ref", "Start", "Site", "Mobile", "Email", "SMS Consent", "Deceased"]
_COLUMNS += ["Last Modified", "Appt Status"]
_BAD_CELLS = [
    *(("Start", text) for text in ("#N/A", "soon", "")),
    *(("Appt Status", text) for text in ("#REF!", "Bumped")),
    *(("Site", "Annex"), ("Last Modified", "??"), ("Ref", "a,b"), ("MRN", ""), ("Mobile", "none")),
]


@dataclass(frozen=True)
class NightlyFile:
    made_at: float
    text: str
    visits: list[Visit]  # every one, with those that it leaves out as deleted
    patients: dict[int, Patient]
    doubts: list[Statements[Any]]  # the subjects of its bad cells
    bad_cells: dict[str, str]  # their columns, by the row's id
    lost: set[str]  # ids of the rows that a cut took away

    def rows_with_bad(self, *columns: str) -> set[str]:
        return {id for id, column in self.bad_cells.items() if column in columns}


class FirstImport(NamedTuple):
    visits: set[str]  # Its rows showed these as booked, and could be read.
    ended_at: float


class Exports:
    def __init__(
        self, cloud: Cloud, random: Random, knowledge: Knowledge, fronts: Fronts, settings: Settings
    ) -> None:
        self._cloud, self._random, self._knowledge = cloud, random, knowledge
        self._fronts, self._settings = fronts, settings
        self._has_updated_at, self._has_as_of = random.random() < 0.5, random.random() < 0.3
        self._is_busy = random.random() < 0.6  # Some other visit changes every minute.
        # Only with so many other visits can one deletion be less than a tenth of the file.
        is_large = not settings.forces_snapshots and random.random() < 0.4
        self._other_days = (-30, *range(300, 305 if is_large else 301))
        self._began_at, self._has_imported = cloud.now, False
        self.first_import: FirstImport | None = None
        self._bad_share = random.choice([0, 0, 0.05, 0.2])

    @property
    def shows_order(self) -> bool:
        """Else nothing could tell a late file from a new one, so none comes a day late."""
        return self._has_as_of or (self._has_updated_at and self._is_busy)

    def make(self, visits: list[Visit], patients: list[Patient], now: float) -> NightlyFile:
        random, knowledge = self._random, self._knowledge
        columns = [name for name in _COLUMNS if self._has_updated_at or name != "Last Modified"]
        listed = [visit for visit in visits if visit.status != "deleted"]
        header = ",".join(columns).replace("Ref", self._settings.reference_field.title())
        lines = [header, *(_line(row, columns) for row in self._other_rows(now))]
        ends, doubts, bad_cells = {}, list[Statements[Any]](), {}
        for visit in random.sample(listed, len(listed)):
            row = _row(visit, patients[visit.patient])
            if random.random() < self._bad_share:
                column, cell = random.choice(_BAD_CELLS)
                row[column] = cell
                doubts.append(knowledge.phones[visit.patient])
                doubts += [knowledge.visits[visit.id]] * (column != "Mobile")
                bad_cells[visit.id] = column
            lines.append(_line(row, columns))
            ends[visit.id] = sum(len(line) + 1 for line in lines)
        text = "".join(f"{line}\n" for line in lines)
        if ends and random.random() < 0.15:
            first_end = min(ends.values())
            text = text[
                : random.choice(
                    [random.randint(first_end, len(text)), random.choice([*ends.values()])]
                )
            ]
        lost = {id for id, end in ends.items() if end > len(text)}
        # A cut inside a row shows, and then only that row is in doubt. One between rows may not.
        shows = {len(text), len(text) + 1}.isdisjoint(ends.values())
        doubts += [knowledge.visits[id] for id in ends if id in lost][: 1 if shows else None]
        people = {visit.patient: replace(patients[visit.patient]) for visit in listed}
        return NightlyFile(now, text, visits, people, doubts, bad_cells, lost)

    def deliver(self, file: NightlyFile, ids: Iterable[str]) -> None:
        """`ids` has every visit, including those that were booked after the file was made."""
        cloud, knowledge, dating = self._cloud, self._knowledge, self._dating(file)
        rows = [v for v in file.visits if v.status != "deleted" and v.id not in file.lost]
        lacked = [id for id in ids if id not in {visit.id for visit in rows}]
        lacked_share = self._most_lacked_share(
            [v for v in rows if v.id not in file.bad_cells], lacked
        )
        for doubted in file.doubts:
            doubted.cast_doubt(cloud.now, dating)
        for id in lacked:
            knowledge.visits[id].lacked_by.append(Statement(None, dating, cloud.now))
        said = [each for visit in rows for each in self._say_row(file, visit, dating)]
        deleted = [visit for visit in file.visits if visit.status == "deleted"]
        missed = {visit.id for visit in deleted if self._can_be_missed(visit)}
        deletions = {v.id: knowledge.visits[v.id].say(v, cloud.now, dating) for v in deleted}
        for visit in (each for each in file.visits if each.id in file.lost):
            self._say_row(file, visit, dating)  # What is left of it may still be read.
        as_of = file.made_at if self._has_as_of else None
        importer = self._fronts.import_rows(file.text.encode(), as_of)
        self._confirm(said)
        readable = {v.id for v in rows if v.status == "booked" and v.id not in file.bad_cells}
        self.first_import = self.first_import or FirstImport(readable, cloud.now)
        cloud.kernel.sleep(cloud.faults.index_lag_s + 1)
        # Staff force a whole file, because in a small clinic two deletions are a lot.
        is_forced = self._settings.forces_snapshots and not file.lost
        is_taken = self._fronts.end_import(importer, self._settings.forces_snapshots, is_forced)
        if is_taken and not file.lost and (is_forced or lacked_share < 1 / 2):
            for each in deletions.values():
                each.is_hint = not is_forced and lacked_share > 1 / 10
            self._confirm([deletions[id] for id in missed])
        self._has_imported = True

    def _can_be_missed(self, visit: Visit) -> bool:
        """Absence speaks only of coming visits, and a site's first file only of known ones."""
        now = self._cloud.now
        known = [v for v in self._knowledge.visits[visit.id].possible(now, now) if v]
        if known:
            return any(each.slot.start_at > now for each in known)
        return self._has_imported or self._settings.forces_snapshots

    def _dating(self, file: NightlyFile) -> Dating:
        now = self._cloud.now
        earliest, latest = now - DAY_S, now
        if self._has_as_of:
            earliest = latest = file.made_at
        elif self._has_updated_at:
            unread = file.lost | file.rows_with_bad("Ref", "Start", "Last Modified")
            read = (visit for visit in file.visits if visit.id not in unread)
            today = datetime.fromtimestamp(now, ZONES["east"]).date()
            coming = (v for v in read if v.status != "deleted" and v.slot.wall.date() > today)
            earliest = max([self._others_changed_at(file.made_at), *(v.updated_at for v in coming)])
        return Dating(file.made_at, earliest, latest, file_earliest=earliest)

    def _most_lacked_share(self, rows: list[Visit], lacked: list[str]) -> float:
        """Of the coming visits that duebell expects. A visit in doubt counts against the file."""
        now, known = self._cloud.now, self._knowledge.visits

        def is_coming(visit: Visit | None) -> bool:
            return bool(visit and visit.status == "booked" and visit.slot.start_at > now)

        missing = sum(any(map(is_coming, known[id].possible(now, now + 600))) for id in lacked)
        kept = (v for v in rows if not self._knowledge.may_stop(("patient", v.patient), now + 600))
        present = sum(is_coming(known[v.id].certain(now, now)) and is_coming(v) for v in kept)
        present += len(ZONES) * (len(self._other_days) - 1) * self._has_imported
        return missing / max(1, missing + present)

    def _say_row(self, file: NightlyFile, visit: Visit, dating: Dating) -> list[Statement[Any]]:
        """Returns the statements that duebell must take from it."""
        knowledge, now, number = self._knowledge, self._cloud.now, visit.patient
        own = dating
        if self._has_updated_at and visit.id not in file.rows_with_bad("Ref", "Last Modified"):
            # The file shows that it did not change again for so long.
            latest = max(visit.updated_at, dating.earliest)
            own = dating._replace(earliest=visit.updated_at, latest=latest)
        is_known = any(each.confirmed_at < now for each in knowledge.visits[visit.id].all)
        statement = knowledge.visits[visit.id].say(visit, now, own)
        details = knowledge.say_details(number, file.patients[number], now, dating)
        if visit.id in file.rows_with_bad("Ref") and not is_known:
            return []  # No cell of it can be trusted as an id, so it can only raise an alarm.
        names_nobody = visit.id in file.rows_with_bad("Ref", "MRN", "Last Modified")
        is_plain = visit.status == "booked" and not (visit.attendance or names_nobody)
        return [statement, *details] if is_plain else [statement]

    def _confirm(self, statements: list[Statement[Any]]) -> None:
        for statement in statements:
            statement.confirmed_at = self._cloud.now

    def _other_rows(self, now: float) -> Iterator[dict[str, str]]:
        """The rest of the clinic's visits, which are long past or far ahead."""
        for n, (site, days) in enumerate(product(ZONES, self._other_days)):
            slot = TimeAndSite(int(self._began_at) + days * DAY_S, site)
            visit = Visit(f"other-{n}", -1, slot, updated_at=self._others_changed_at(now))
            yield _row(visit, Patient("other", "", ""))

    def _others_changed_at(self, now: float) -> float:
        return now if self._is_busy else self._began_at - 7 * DAY_S


def _row(visit: Visit, patient: Patient) -> dict[str, str]:
    start = f"{visit.slot.wall:%m/%d/%Y %I:%M %p}"
    cells = [visit.id, patient.reference, visit.reference, start, visit.slot.site.title()]
    cells += [
        *patient.details.values(),
        utc(visit.updated_at),
        (visit.attendance or visit.status).title(),
    ]
    return dict(zip(_COLUMNS, cells, strict=True))


def _line(row: dict[str, str], columns: list[str]) -> str:
    return ",".join(row[name] for name in columns)  # unquoted, as such systems write it
