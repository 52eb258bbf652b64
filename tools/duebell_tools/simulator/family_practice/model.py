"""One seed's practice, and all that happens in a day or two."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import count
from random import Random

from duebell.domain.record import DAY_S
from duebell_tools.simulator.cloud import START_AT, Cloud
from duebell_tools.simulator.family_practice.desk import Conversation, FrontDesk
from duebell_tools.simulator.family_practice.people import MOTHER, draw_guardian, draw_patients
from duebell_tools.simulator.family_practice.record_system import RecordSystem
from duebell_tools.simulator.family_practice.settings import CHANNELS, Settings
from duebell_tools.simulator.family_practice.truth import EAST, Visit
from duebell_tools.simulator.faults import Faults
from duebell_tools.simulator.provider import FakeProvider
from duebell_tools.simulator.quota import Quota
from duebell_tools.simulator.receipts import Receipts

_FIRST_DAYS = (START_AT, START_AT + 11 * DAY_S)  # the second week has a clock change
_EVENTS = 3
_PAUSES_S = (30, 1800, 4 * 3600, 22 * 3600)  # the longest wait after an event
_SETTLED_S = 900  # for duebell to finish with a change, whatever crashes


class FamilyPractice:
    def __init__(self, seed: int, faults: Faults | None = None, often: Sequence[str] = ()) -> None:
        """`often` names events, such as "move_site", that make up most of what happens."""
        self._random = random = Random(seed)
        self._often = [getattr(self, f"_{name}") for name in often] * 40
        self.settings = Settings.draw(random)
        self.cloud = cloud = Cloud(
            self.settings.config,
            {channel: FakeProvider(Quota(rate=5)) for channel in CHANNELS},
            seed=seed,
            faults=faults or Faults.draw(random),
            start_at=random.choice(_FIRST_DAYS),
            skip_idle_ticks=True,
        )
        self.receipts = Receipts(cloud, random, missing_share=0.1)
        self.receipts.is_flawless = random.random() < 0.5
        for vendor in cloud.vendors.values():
            vendor.on_call = self.receipts.send
        self.system = RecordSystem(cloud, random, lists_phones=self.settings.lists_phones)
        self.desk = FrontDesk(cloud, random)
        self.patients = {each.id: each for each in draw_patients(random, self._now().date())}
        self.confirmations: list[Conversation] = []  # which the record system took down
        self._numbers = count(150)

    def live(self) -> None:
        with self.cloud as cloud:
            for patient in self.patients.values():
                if patient.zone:
                    self.system.send_patient(patient)
            self.system.send_file([self._new_visit() for _ in range(2)])
            cloud.kernel.sleep(self._random.choice(_PAUSES_S))
            for _ in range(_EVENTS):
                self._change_something()
                self._wait(self._random.choice(_PAUSES_S))
            self._wait(DAY_S / 2)
            cloud.faults.stop()
            for id in self.system.visits:
                self.desk.look_up(id)

    def _wait(self, most_s: float) -> None:
        wait_s = most_s * self._random.uniform(0.5, 1)
        self.cloud.kernel.sleep(wait_s)
        if wait_s >= _SETTLED_S:
            self.desk.work(self.system.history[-1])

    def _change_something(self) -> None:
        events: list[Callable[[Visit], None]] = [self._move_day, self._move_time, self._move_site]
        events += [self._change_kind, self._change_guardian, self._book_relative]
        events = [*events, *events, self._new_phone, self._new_phone, self._cancel]
        events += [self._confirm, self._confirm, self._supply_video_url]
        coming = [v for v in self.system.visits.values() if v.is_coming(self.cloud.now + 3600)]
        if coming:
            visit = self._random.choice(coming)
            event = self._random.choice(events + self._often)
            event(replace(visit, patient=self.patients[visit.patient.id]))
        else:
            self.system.send_visit(self._new_visit())

    def _book_relative(self, visit: Visit) -> None:
        """On the same day, for the same patient or another."""
        self.system.send_visit(replace(self._new_visit(), wall=self._time_on(visit.wall)))

    def _move_day(self, visit: Visit) -> None:
        self._move(replace(visit, wall=datetime.combine(self._some_day(), visit.wall.time())))

    def _move_time(self, visit: Visit) -> None:
        self._move(replace(visit, wall=self._time_on(visit.wall)))

    def _move_site(self, visit: Visit) -> None:
        others = [site for site in self.settings.sites if site != visit.site]
        self._move(replace(visit, site=self._random.choice(others)))

    def _change_kind(self, visit: Visit) -> None:
        others = [each for each in self.settings.types if each != visit.type]
        self._move(replace(visit, type=self._random.choice(others)))

    def _move(self, visit: Visit) -> None:
        """Some record systems leave a visit Confirmed, though the patient was not asked again."""
        if visit.is_coming(self.cloud.now + 1800):
            status = self._random.choice([visit.status, "Booked"])
            self.system.send_visit(replace(visit, status=status))

    def _change_guardian(self, visit: Visit) -> None:
        self.system.send_visit(replace(visit, guardian=draw_guardian(self._random, visit.patient)))

    def _new_phone(self, visit: Visit) -> None:
        """A teenager may lose hers, and give her mother's number."""
        if (patient := visit.patient).id == MOTHER.id:
            return
        phones = [f"+12025550{next(self._numbers)}", *[MOTHER.contact.phone] * visit.is_a_minors]
        contact = patient.contact._replace(phone=self._random.choice(phones))
        self.patients[patient.id] = patient = replace(patient, contact=contact)
        if self._random.random() < 0.5:
            self.system.send_patient(patient)
        else:
            self.system.send_visit(replace(visit, patient=patient))

    def _supply_video_url(self, visit: Visit) -> None:
        self.system.send_visit(replace(visit, video_url=f"https://video.example/{visit.id}"))

    def _confirm(self, visit: Visit) -> None:
        if visit.status != "Confirmed":
            self.confirmations.append(Conversation(self.cloud.now, visit))
            self.system.send_visit(replace(visit, status="Confirmed"))

    def _cancel(self, visit: Visit) -> None:
        self.system.send_visit(replace(visit, status="Cancelled"))

    def _new_visit(self) -> Visit:
        random, id = self._random, f"a-{next(self._numbers)}"
        patient = random.choice([*self.patients.values()])
        return Visit(
            id,
            patient,
            draw_guardian(random, patient),
            wall=self._time_on(self._some_day()),
            site=random.choice(["North", *self.settings.sites]),
            type=random.choice(["Checkup", *self.settings.types]),
            video_url=random.choice(["", f"https://video.example/{id}"]),
        )

    def _some_day(self) -> datetime:
        return self._now() + timedelta(self._random.choice([1, 1, 1, 2, 2, 3]))

    def _time_on(self, day: datetime) -> datetime:
        return datetime.combine(day, time(self._random.randint(12, 15), 30))

    def _now(self) -> datetime:
        return datetime.fromtimestamp(self.cloud.now, EAST)
