"""Hands each change to duebell in a file or an API call, and keeps what it has said."""

from collections.abc import Iterable
from dataclasses import replace
from random import Random
from typing import Any

from duebell.domain.record import utc
from duebell_tools.simulator.clinic.fronts import Fronts
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.family_practice.truth import Contact, Person, Records, Visit

_CLOCKS_S = 3  # between two inputs, so that their order shows on any clock


class RecordSystem:
    def __init__(self, cloud: Cloud, random: Random, *, lists_phones: bool) -> None:
        self._cloud, self._random, self._lists_phones = cloud, random, lists_phones
        self.refusals: list[str] = []
        self.fronts = Fronts(cloud, self.refusals.append)
        self.history = [Records()]

    @property
    def visits(self) -> dict[str, Visit]:
        return self.history[-1].visits

    def send_visit(self, visit: Visit) -> None:
        """The API has no list of phones, so a practice that maps one names guardians in files."""
        before, way = self.visits.get(visit.id), self._random.random()
        has_same_people = before and _people_in(before) == _people_in(visit)
        if way < 0.2:
            self._send_whole_file(visit)
        elif way < 0.4 and before and before != visit and has_same_people:
            self._patch(before, visit)
        elif way < 0.6 and not self._lists_phones:
            self._call("PUT", visit, _details(visit) | _people(visit))
        else:
            self.send_file([visit])

    def send_file(self, visits: Iterable[Visit], *, is_whole: bool = False) -> None:
        visits, began_at = list(visits), self._cloud.now
        rows = [_row(visit) for visit in self._random.sample(visits, len(visits))]
        text = "".join(",".join(cells) + "\n" for cells in [rows[0], *map(dict.values, rows)])
        importer = self.fronts.import_rows(text.encode(), began_at)
        if is_whole:
            self.fronts.end_import(importer, is_snapshot=True, force=False)
        self._note(began_at, visits, [visit.patient for visit in visits])

    def send_patient(self, patient: Person) -> None:
        began_at = self._cloud.now
        record = patient.contact._asdict() | {"updated_at": utc(began_at)}
        record |= {"timezone": patient.zone.key} if patient.zone else {}
        self.fronts.call_api("PUT", f"/recipients/{patient.id}", record)
        self._note(began_at, [], [patient])

    def _send_whole_file(self, changed: Visit) -> None:
        """Every row has its patient's latest contact details."""
        contacts = self.history[-1].contacts | {changed.patient.id: changed.patient.contact}
        rows = (
            replace(visit, patient=replace(visit.patient, contact=contacts[visit.patient.id]))
            for visit in (self.visits | {changed.id: changed}).values()
        )
        self.send_file(rows, is_whole=True)

    def _patch(self, before: Visit, visit: Visit) -> None:
        old = _details(before)
        changes = {name: value for name, value in _details(visit).items() if value != old[name]}
        self._call("PATCH", visit, changes)

    def _call(self, method: str, visit: Visit, record: dict[str, Any]) -> None:
        began_at = self._cloud.now
        record = record | {"updated_at": utc(began_at)}
        self.fronts.call_api(method, f"/appointments/{visit.id}", record)
        self._note(began_at, [visit], [visit.patient] * (method == "PUT"))

    def _note(self, began_at: float, visits: list[Visit], patients: list[Person]) -> None:
        last = self.history[-1]
        visits = [replace(visit, was_confidential=visit.is_confidential) for visit in visits]
        named = {(v.patient.id, v.guardian) for v in visits if v.guardian and v.is_a_minors}
        self.history.append(
            Records(
                began_at,
                self._cloud.now,
                last.visits | {visit.id: visit for visit in visits},
                last.contacts | {patient.id: patient.contact for patient in patients},
                last.guardians | named,
            )
        )
        self._cloud.kernel.sleep(_CLOCKS_S)


def _people_in(visit: Visit) -> tuple[Person, Person | None]:
    return visit.patient, visit.guardian


def _details(visit: Visit) -> dict[str, Any]:
    return {
        "start": f"{visit.wall:%Y-%m-%dT%H:%M}",
        "location": visit.site.lower(),
        "type": visit.type,
        "status": visit.status.lower(),
        "data": {"ref": visit.id} | ({"video_url": visit.video_url} if visit.video_url else {}),
    }


def _people(visit: Visit) -> dict[str, str]:
    patient, guardian = visit.patient, visit.guardian.contact if visit.guardian else Contact()
    return patient.contact._asdict() | {
        "recipient": patient.id,
        "language": patient.language,
        "birth_date": f"{patient.born}",
        "guardian_phone": guardian.phone,
        "guardian_email": guardian.email,
    }


def _row(visit: Visit) -> dict[str, str]:
    patient, guardian = visit.patient, visit.guardian.contact if visit.guardian else Contact()
    return {
        "Appt ID": visit.id,
        "MRN": patient.id,
        "Start": f"{visit.wall:%m/%d/%Y %I:%M %p}",
        "Site": visit.site,
        "Type": visit.type,
        "Appt Status": visit.status,
        "Cell": patient.contact.phone,
        "Email": patient.contact.email,
        "Language": patient.language,
        "DOB": f"{patient.born:%m/%d/%Y}",
        "Parent Phone": guardian.phone,
        "Parent Email": guardian.email,
        "Ref": visit.id,
        "Video URL": visit.video_url,
    }
