"""The record system: nightly CSV files and API calls, with all that goes wrong with them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import product
from random import Random
from typing import Any

from duebell.domain.record import DAY_S, utc
from duebell.formats.export import Export
from duebell.formats.read import read_rows
from duebell.intake.files.importer import Importer, RowProblem
from duebell.intake.files.snapshot import SnapshotRefused, apply_snapshot
from duebell.intake.operations import Import
from duebell_tools.simulator.clinic.truth import (
    ZONES,
    Knowledge,
    Patient,
    Statement,
    Statements,
    TimeAndSite,
    Visit,
)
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
    garbled: set[str]  # ids of the rows that say nothing of their patient
    lost: set[str]  # ids of the rows that a cut took away


class Feed:
    def __init__(self, cloud: Cloud, random: Random, knowledge: Knowledge) -> None:
        self._cloud, self._random, self._knowledge = cloud, random, knowledge
        self.has_updated_at, self.has_as_of = random.random() < 0.5, random.random() < 0.5
        self._began_at, self.problems = cloud.now, list[RowProblem]()
        self._bad_share = random.choice([0, 0, 0.05, 0.2])

    @property
    def shows_order(self) -> bool:
        """Else nothing could tell a late file from a new one, so none comes late."""
        return self.has_updated_at or self.has_as_of

    def call_api(self, visit: Visit, patient: Patient) -> None:
        cloud, at = self._cloud, visit.updated_at
        patient = replace(patient)
        cloud.kernel.sleep(self._random.choice([0, 0, 300]) * self._random.random())
        record = {"kind": "appointment", "id": visit.id, "recipient": patient.reference}
        record |= {"start": visit.slot.wall.isoformat(), "location": visit.slot.site}
        record |= {"status": visit.status, **patient.details}
        record |= {"updated_at": utc(at)} if self.has_updated_at else {}
        said = [self._knowledge.visits[visit.id].say(visit, at, cloud.now)]
        details = self._say_details(visit.patient, patient, at)
        as_of = None if self.has_updated_at else utc(at)
        cloud.insist(Import(records=[record | {"data": {"ref": visit.reference}}], as_of=as_of))
        self._confirm(said + details if visit.status == "booked" else said)

    def export(self, visits: list[Visit], patients: list[Patient], now: float) -> NightlyFile:
        random, knowledge = self._random, self._knowledge
        columns = [name for name in _COLUMNS if self.has_updated_at or name != "Last Modified"]
        listed = [visit for visit in visits if visit.status != "deleted"]
        lines = [",".join(columns), *(_line(row, columns) for row in self._other_rows(now))]
        ends, doubts, garbled = {}, list[Statements[Any]](), set()
        for visit in random.sample(listed, len(listed)):
            row = _row(visit, patients[visit.patient])
            if random.random() < self._bad_share:
                column, cell = random.choice(_BAD_CELLS)
                row[column] = cell
                doubts.append(knowledge.phones[visit.patient])
                doubts += [knowledge.visits[visit.id]] * (column != "Mobile")
                garbled |= {visit.id} if column in ("Ref", "MRN", "Last Modified") else set()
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
        return NightlyFile(now, text, visits, people, doubts, garbled, lost)

    def deliver(self, file: NightlyFile) -> None:
        cloud, knowledge = self._cloud, self._knowledge
        for doubted in file.doubts:
            doubted.cast_doubt(cloud.now)
        said: list[Statement[Any]] = []
        deletions: list[Statement[Any]] = []
        for visit in file.visits:
            statement = knowledge.visits[visit.id].say(visit, file.made_at, cloud.now)
            if visit.status == "deleted":
                deletions.append(statement)
                continue
            details = self._say_details(visit.patient, file.patients[visit.patient], file.made_at)
            if visit.id not in file.lost:
                said.append(statement)
                if (
                    visit.id not in file.garbled
                    and visit.status == "booked"
                    and not visit.attendance
                ):
                    said += details
        as_of = file.made_at if self.has_as_of else None
        rows = read_rows(BytesIO(file.text.encode()), cloud.config, cloud.now)
        export = Export(rows, cloud.config, cloud.now, as_of)
        importer = Importer(call=cloud.insist, export=export, on_problem=self.problems.append)
        list(importer.import_rows())
        self._confirm(said)
        cloud.kernel.sleep(cloud.faults.index_lag_s + 1)
        is_whole = not file.lost  # staff then force it: in a small clinic, two deletions are a lot
        with suppress(SnapshotRefused):
            apply_snapshot(importer, force=is_whole)
            self._confirm(deletions if is_whole else [])

    def _say_details(self, number: int, patient: Patient, true_at: float) -> list[Statement[Any]]:
        knowledge, now = self._knowledge, self._cloud.now
        reasons = {"patient": patient.is_dead, "texts": not patient.consents_to_texts}
        stops = [(subject, number) for subject, holds in reasons.items() if holds]
        phone = knowledge.phones[number].say(patient.phone, true_at, now)
        return [phone, *(knowledge.stops[subject].say(True, true_at, now) for subject in stops)]

    def _confirm(self, statements: list[Statement[Any]]) -> None:
        for statement in statements:
            statement.confirmed_at = self._cloud.now

    def _other_rows(self, now: float) -> Iterator[dict[str, str]]:
        """The rest of a busy clinic: visits long past and far ahead, and a change each minute."""
        for n, (site, days) in enumerate(product(ZONES, (-30, 300))):
            slot = TimeAndSite(int(self._began_at) + days * DAY_S, site)
            yield _row(Visit(f"other-{n}", -1, slot, updated_at=now), Patient("other", "", ""))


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
