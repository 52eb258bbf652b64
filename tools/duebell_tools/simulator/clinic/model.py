"""One seed's clinic: its settings, its patients, and all that happens in its week."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import count
from random import Random
from typing import Any

from duebell.domain.providers.provider import InboundText, OutboundMessage, Outcome, SendResult
from duebell.domain.record import DAY_S
from duebell.intake.operations import Replan
from duebell.operation import BadRequest, NotFound, Refusal, pages
from duebell.operations.channels import Pause, Resume
from duebell.operations.closures import Close
from duebell.operations.people import Erase, OptOut
from duebell.operations.reminders import Cancel, Ledger, ReminderView
from duebell.operations.report import Report, report_lines
from duebell_tools.simulator.clinic.desk import FrontDesk
from duebell_tools.simulator.clinic.exports import Exports, FirstImport, NightlyFile
from duebell_tools.simulator.clinic.feed import Feed
from duebell_tools.simulator.clinic.fronts import Fronts
from duebell_tools.simulator.clinic.lines import Heard
from duebell_tools.simulator.clinic.patients import Patients
from duebell_tools.simulator.clinic.phones import Phones
from duebell_tools.simulator.clinic.settings import EARLY_STEPS, Settings
from duebell_tools.simulator.clinic.truth import (
    CANARY,
    ZONES,
    Knowledge,
    Patient,
    TimeAndSite,
    Visit,
)
from duebell_tools.simulator.cloud import START_AT, Cloud
from duebell_tools.simulator.faults import Faults
from duebell_tools.simulator.provider import ACCEPTED, FakeProvider, ProviderCall
from duebell_tools.simulator.quota import Quota
from duebell_tools.simulator.receipts import Receipts
from duebell_tools.simulator.troubles import Troubles

DAYS = 4
DOSE_HOUR = 22  # inside quiet hours, which a series overrules

_FIRST_DAYS = (START_AT, START_AT + 11 * DAY_S)  # the second week has a clock change
_EXPORT_TIME = time(2)
_EVENTS_S = DAYS * DAY_S - 6 * 3600  # Nothing new happens in the last hours.
_IMPORT_S = 4 * 3600  # from the making of a nightly file


class ModelClinic:
    def __init__(
        self, seed: int, faults: Faults | None = None, often: Sequence[str] = (), **settings: Any
    ) -> None:
        """`often` names events, such as "move", of which this week has many more than usual.

        `settings` take the place of those that the seed would draw.
        """
        self._random = random = Random(seed)
        self._often = [getattr(self, f"_{name}") for name in often] * 8
        self.settings = replace(Settings.draw(random), **settings)
        self.early_steps = [self.settings.early_steps]  # as they were, in turn
        vendors = {name: FakeProvider(Quota(rate=5)) for name in sorted(self.settings.channels)}
        self.cloud = cloud = Cloud(
            self.settings.config,
            vendors,
            seed=seed,
            faults=faults or Faults.draw(random),
            start_at=random.choice(_FIRST_DAYS),
            skip_idle_ticks=True,
        )
        cloud.desk_page_size = random.choice([3, cloud.desk_page_size])
        self.began_at, self.skew_s, self._clock = cloud.now, cloud.faults.clock_skew_s, 0
        self.knowledge, self.receipts = Knowledge(), Receipts(cloud, random, missing_share=0.15)
        self.public_text: list[str] = []
        self._fronts = fronts = Fronts(cloud, self.public_text.append)
        self._feed = Feed(cloud, random, self.knowledge, fronts, self.settings)
        self._exports = Exports(cloud, random, self.knowledge, fronts, self.settings)
        self._numbers = count(100)
        self.patients = [
            Patient(f"p-{n}", f"+1202555{n // 2:04}", f"{CANARY}{n}@example.com" * (n % 2))
            for n in range(8)
        ]  # each two share a phone
        for patient in self.patients:
            patient.updated_at = cloud.now - 7 * DAY_S
        self.visits: dict[str, Visit] = {}
        self.rebookings: list[tuple[str, Visit]] = []  # the old id, and the new visit
        self.pauses: list[tuple[float, float]] = []
        self.dose_phone = ""
        self.erased_at: dict[int, float] = {}
        self.desk_opt_outs = 0
        self.ledger: list[ReminderView] = []
        self.replying = Patients(cloud, random, self.knowledge, self.receipts)
        self.phones = Phones(cloud, random, self.knowledge, self.receipts)
        if self.settings.has_calls:
            vendors["voice"].lookup = self.phones.look_up
        world = cloud, random, self.knowledge, self.receipts, self.replying, self.phones
        self.desk = FrontDesk(*world, makes_calls=not self.settings.has_prep)
        self.landline = random.choice(["", "", self.patients[0].phone])
        self._closed: set[tuple[str, date]] = set()
        self._is_importing = False
        self._earlier_phones: dict[int, str] = {}
        self._earlier_slots: dict[str, TimeAndSite] = {}
        self._trouble_share = random.choice([0, 0.1, 0.3])
        cloud.watch_public_text(self.public_text.append)
        for vendor in vendors.values():
            vendor.behaviour, vendor.on_call = self._provider_result, self._on_call
        self.troubles = Troubles(cloud, random, vendors["sms"], cloud.config.channels["sms"], "sms")
        self.troubles.late_share = 0  # a text that is held up could overtake its correction

    @property
    def erased(self) -> set[int]:
        return set(self.erased_at)

    @property
    def first_import(self) -> FirstImport | None:
        return self._exports.first_import

    def may_have_answered(self, visit: str, *intents: str) -> bool:
        if any(each.intent in intents and each.is_about(visit) for each in self.phones.presses):
            return True
        by_text = any(w.intent in intents and w.is_about(visit) for w in self.replying.written)
        by_phone = any(each.visit == visit for each in self.desk.confirmed)
        return by_text or ("confirm" in intents and (by_phone or visit in self.desk.lost_track_of))

    def live(self) -> None:
        random, ends_at = self._random, self.began_at + DAYS * DAY_S
        weights: dict[Callable[[], None], int] = {
            self._book: 6,
            self._move: 8,
            self._cancel: 2,
            self._delete: 2,
            self._last_minute: 4,
            self._cross_a_reply: 3,
        }
        weights |= {self._new_phone: 3, self._withdraw_consent: 1, self._die: 1, self._merge: 1}
        weights |= {self._text_stop: 1, self._opt_out: 1, self._erase: 1, self._staff_cancel: 2}
        weights |= {self._edit_plan: 1, self._pause: 1, self._close: 1, self._break_down: 1}
        weights |= {self._feed.go_down: 1, self._change_at_night: 3, self._change_twice: 2}
        weights |= {self._rebook: 3, self._change_as_it_rings: 4 * self.settings.has_calls}
        with self.cloud as cloud:
            # With calls or follow-ups, each visit takes longer to simulate.
            has_more_to_say = self.settings.has_calls or self.settings.has_follow_ups
            for _ in range(random.randint(*(3, 8) if has_more_to_say else (4, 10))):
                self._book(by_feed=False)
            cloud.kernel.spawn(self._nightly_exports)
            cloud.kernel.spawn(self._housekeeping)
            cloud.kernel.spawn(self.desk.work)
            if random.random() < 0.3:
                cloud.kernel.spawn(self._prescribe, cloud.now + 60)
            events = random.choices([*weights], [*weights.values()], k=random.randint(0, 20))
            for event in events + self._often:
                cloud.kernel.spawn(
                    event, random.uniform(cloud.now + 600, self.began_at + _EVENTS_S)
                )
            cloud.kernel.sleep(ends_at - cloud.now)
            self.ended_at = cloud.now
            cloud.faults.stop()
            self.replying.stop_writing()
            self.desk.is_working = self.phones.presses_keys = False
            self._read_ledger()
            self.shown = self.desk.look_up(self.visits)
            cloud.kernel.sleep(240)  # for the last changes to be finished, and indexed
            found = pages(cloud.insist, lambda after: Report(month="2027-03", after=after))
            self.report = report_lines("2027-03", found, by_site=True)
            self._read_ledger()

    # What the record system does

    def _book(self, by_feed: bool = True) -> None:
        visit = Visit(f"a-{len(self.visits)}", self._random.randrange(8), self._some_slot())
        if self._random.random() < 0.3 and (siblings := self._some_visit("booked")):
            slot = replace(
                siblings.slot, start_at=siblings.slot.start_at + self._random.choice([0, 1800])
            )
            if slot.site_and_day not in self._closed:
                visit = replace(visit, patient=siblings.patient ^ 1, slot=slot)
        self._change(visit, by_feed)

    def _move(self, visit: Visit | None = None) -> None:
        if not (visit := visit or self._some_visit("booked", "cancelled")):
            return
        other_site = replace(visit.slot, site=self._random.choice([*ZONES]))
        back = self._earlier_slots.get(visit.id, other_site)
        slot = self._random.choice([self._some_slot(), other_site, back, back])
        patient = self._random.choice([visit.patient] * 9 + [self._random.randrange(8)])
        if slot.start_at > self.cloud.now and slot.site_and_day not in self._closed:
            self._earlier_slots[visit.id] = visit.slot
            self._change(Visit(visit.id, patient, slot))

    def _cancel(self, visit: Visit | None = None) -> None:
        if visit := visit or self._some_visit("booked"):
            self._change(replace(visit, status="cancelled"))

    def _rebook(self) -> None:
        """A move, as some record systems make it: under a new id, and in either order."""
        if not (old := self._some_visit("booked")):
            return
        slot = self._some_slot()
        slot = slot if slot.site == old.slot.site else self._some_slot()  # Most keep their site.
        if is_cancelled_first := self._random.random() < 0.3:
            self._cancel(old)
        self._change(new := Visit(f"a-{len(self.visits)}", old.patient, slot))
        self.rebookings.append((old.id, new))
        self.cloud.kernel.sleep(self._random.choice([0, 1200, 3600]))
        if not is_cancelled_first and self._is_coming(old := self.visits[old.id], "booked"):
            self._cancel(old)

    def _change_as_it_rings(self) -> None:
        """Between the placing of the next call and its answer."""

        def change(line: Heard) -> None:
            visit, is_late = self.visits[line.visit], self.cloud.now > self.began_at + _EVENTS_S
            if not is_late and self._is_coming(visit, "booked"):
                stop = partial(self._text_stop, line.call.message.to)
                others = (partial(x, visit) for x in (self._move, self._cancel, self._staff_cancel))
                self._random.choice([stop, *others])()

        self.phones.on_next_ring.append(change)

    def _delete(self) -> None:
        if visit := self._some_visit("booked"):
            self._change(replace(visit, status="deleted"), by_feed=False)

    def _last_minute(self) -> None:
        """Just as a reminder is about to go, which is where the races are."""
        if visit := self._some_visit("booked"):
            at = visit.slot.start_at - 3 * 3600 - 30 * self._random.random()
            self.cloud.kernel.sleep(at - self.cloud.now)
            if self.visits[visit.id] == visit and not self.knowledge.stops["visit", visit.id].all:
                self._random.choice([self._move, self._cancel])(visit)

    def _cross_a_reply(self) -> None:
        """A visit moves after its text was read, and before it is answered."""
        if self.cloud.run_until(lambda: self.replying.about_to_answer, 6 * 3600, step_s=600):
            visit = self.visits[self.replying.about_to_answer[-1].visit]
            if self._is_coming(visit, "booked"):
                self._move(visit)

    def _change_at_night(self) -> None:
        """After the nightly file is made, and before it is imported."""
        made_at = self._next_export_at()
        if made_at < self.began_at + _EVENTS_S:
            self.cloud.kernel.sleep(made_at - self.cloud.now + _IMPORT_S * self._random.random())
            changes: list[Callable[[], None]] = [self._book, self._move, self._cancel]
            self._random.choice([*changes, self._new_phone])()

    def _change_twice(self) -> None:
        """So that a feed has two messages about one visit to mix up."""
        if visit := self._some_visit("booked"):
            self._move(visit)
            self.cloud.kernel.sleep(self._random.uniform(10, 3600))
            if self._is_coming(visit := self.visits[visit.id], "booked"):
                self._random.choice([self._move, self._cancel])(visit)

    def _new_phone(self) -> None:
        """Or the one that they had before."""
        number = self._random.choice([self._random.randrange(8), *self._earlier_phones])
        patient, new = self.patients[number], f"+1202555{next(self._numbers):04}"
        phone = self._random.choice([new, self._earlier_phones.get(number, new)])
        self._earlier_phones[number], patient.phone = patient.phone, phone
        self._change_details(number)

    def _withdraw_consent(self) -> None:
        self.patients[number := self._random.randrange(8)].consents_to_texts = False
        self._change_details(number)

    def _die(self) -> None:
        self.patients[number := self._random.randrange(8)].is_dead = True
        self._change_details(number)

    def _merge(self) -> None:
        number = self._random.randrange(8)
        if (patient := self.patients[number]).reference == f"p-{number}":
            self.knowledge.phones[number].cast_doubt(self.cloud.now)
            record = {"kind": "recipient", "id": patient.reference, "merged_into": f"q-{number}"}
            self._fronts.call_api("POST", "/batch", {"records": [record]})
            if number not in self.erased:  # else a new reference would be a returning patient
                patient.reference = f"q-{number}"

    def _prescribe(self) -> None:
        patient = Patient("p-dose", "+12025550099", "")
        start = f"{datetime.fromtimestamp(self.began_at, ZONES['east']):%F}T{DOSE_HOUR}:00"
        series = {"kind": "series", "id": "s", "recipient": patient.reference, "start": start}
        series |= {"channel": "sms", "template": "dose", "rrule": "FREQ=DAILY"}
        recipient = {"kind": "recipient", "id": "p-dose", "phone": patient.phone}
        self._fronts.call_api("POST", "/batch", {"records": [recipient, series]})
        self.dose_phone = patient.phone

    def _change(self, visit: Visit, by_feed: bool = True) -> None:
        before = self.visits.get(visit.id)
        self.visits[visit.id] = visit = replace(visit, updated_at=self._next_second())
        if by_feed:
            self._feed.send_visit(visit, before, self.patients[visit.patient])

    def _change_details(self, number: int) -> None:
        self.patients[number].updated_at = self._next_second()
        self._feed.send_patient(number, self.patients[number])

    def _nightly_exports(self) -> None:
        """The first is imported at once, as the clinic goes live."""
        random, kernel, wait_s = self._random, self.cloud.kernel, 30
        while True:
            self._note_attendance()
            file = self._exports.make([*self.visits.values()], self.patients, self._next_second())
            most_late_s = [600, 600, 3600, 36 * 3600 if self._exports.shows_order else 600]
            for _ in range(random.choice([1, 1, 1, 2])):
                late_s = random.choice(most_late_s) * random.random()
                kernel.spawn(partial(self._import, file), self.cloud.now + wait_s + late_s)
            kernel.sleep(self._next_export_at() - self.cloud.now)
            wait_s = _IMPORT_S

    def _next_export_at(self) -> float:
        now = datetime.fromtimestamp(self.cloud.now + 1, ZONES["east"])
        day = now.date() + timedelta(now.time() >= _EXPORT_TIME)
        return datetime.combine(day, _EXPORT_TIME, ZONES["east"]).timestamp()

    def _note_attendance(self) -> None:
        for visit in list(self.visits.values()):
            is_over = visit.status == "booked" and visit.slot.start_at < self.cloud.now - 3600
            if is_over and not visit.attendance and self._random.random() < 0.7:
                attendance = self._random.choice(["arrived", "no-show"])
                self._change(replace(visit, attendance=attendance), by_feed=False)

    def _import(self, file: NightlyFile) -> None:
        with self._import_lock():
            self._exports.deliver(file, self.visits)

    @contextmanager
    def _import_lock(self) -> Iterator[None]:
        """One import at a time, as the drop bucket takes them."""
        while self._is_importing:
            self.cloud.kernel.sleep(10)
        self._is_importing = True
        yield
        self.cloud.kernel.sleep(self.cloud.faults.index_lag_s)
        self._is_importing = False

    # What patients and staff do

    def _write_back(self) -> None:
        """Every patient replies from now on. It happens only if `often` names it."""
        self.replying.share = 1

    def _text_stop(self, phone: str = "") -> None:
        phone = phone or self._random.choice(self.patients).phone
        with self._stopping("phone", phone):
            self.cloud.tell_until_heard(InboundText(f"in-{self.cloud.now}", phone, "STOP"))

    def _opt_out(self) -> None:
        """At the desk, so that no export repeats it. It covers whoever shares the phone."""
        number = self._random.randrange(8)
        self.desk_opt_outs += 1
        for phone in self.knowledge.phones[number].possible(self.cloud.now, math.inf):
            self.knowledge.stops["phone", phone].say(True, self.cloud.now)
        with suppress(Refusal), self._stopping("texts", number):  # if they were erased
            self.cloud.insist(OptOut(recipient=self.patients[number].reference, channel="sms"))

    def _erase(self) -> None:
        writers = [
            each.about[0].patient for each in self.replying.written if each.intent == "words"
        ]
        number = self._random.choice([self._random.randrange(8), *writers])
        self._read_ledger()
        with self._stopping("patient", number):
            self.erased_at.setdefault(number, self.cloud.now)
            self.cloud.insist(Erase(recipient=self.patients[number].reference))

    def _staff_cancel(self, visit: Visit | None = None) -> None:
        """The record system never hears of it, and goes on exporting the visit as booked."""
        now, visit = self.cloud.now, visit or self._some_visit("booked")
        if not visit or self._feed.may_undo(visit):  # That would look like a move, and book it.
            return
        said = self.knowledge.visits[visit.id]
        # A patch that overtook its booking may have been refused, and so be still to come.
        if said.certain(now, now) == visit and not said.all[0].omits:
            with suppress(NotFound), self._stopping("visit", visit.id):
                self.cloud.insist(Cancel(id=visit.id, kind="appointment"))

    def _close(self) -> None:
        """A snow day. The record system goes on exporting its visits, but books no more."""
        if len(self._closed) < 2 and (visit := self._some_visit("booked")):
            site, day = visit.slot.site_and_day
            self._closed.add((site, day))
            with self._import_lock():
                self.cloud.kernel.sleep(900)  # for API calls that are under way
                with suppress(BadRequest), self._stopping("closed", (site, day)):  # if it is over
                    self.cloud.insist(Close(location=site, day=f"{day}", template="closed"))

    def _edit_plan(self) -> None:
        self.early_steps.append(self._random.choice(EARLY_STEPS))
        self.cloud.config = replace(self.settings, early_steps=self.early_steps[-1]).config
        list(pages(self.cloud.insist, lambda after: Replan(after=after)))

    def _pause(self) -> None:
        since, pause_s = self.cloud.now, self._random.uniform(60, 5 * 3600)
        self.pauses.append((since, since + pause_s + 600))
        self.cloud.insist(Pause(channel="sms"))
        self.cloud.kernel.sleep(pause_s)
        self.cloud.insist(Resume(channel="sms"))

    def _break_down(self) -> None:
        self.troubles.break_down(self._random.uniform(60, 3 * 3600))

    def _housekeeping(self) -> None:
        while True:
            self.cloud.kernel.sleep(12 * 3600)
            self._read_ledger()
            self.cloud.store.expire(self._random.random)

    def reminders_of(self, source: str) -> list[ReminderView]:
        """As each reading of the ledger had them."""
        return [each for each in self.ledger if each.source == source]

    def _read_ledger(self) -> None:
        """Again and again, because expiry and erasure take from it."""
        ledger = pages(self.cloud.insist, lambda after: Ledger(after=after))
        self.ledger += [each for page in ledger for each in page.reminders]

    @contextmanager
    def _stopping(self, *subject: Any) -> Iterator[None]:
        statement = self.knowledge.stops[subject].say(True, self.cloud.now)
        yield
        statement.confirmed_at = self.cloud.now

    def _on_call(self, call: ProviderCall) -> None:
        (self.phones.ring if call.message.channel == "voice" else self.receipts.send)(call)
        if call.message.channel == "sms":
            self.replying.read(call)

    def _provider_result(self, message: OutboundMessage) -> tuple[SendResult, bool]:
        if (message.channel, message.to) == ("sms", self.landline):
            return SendResult(Outcome.BAD_ADDRESS, "simulated", is_landline=True), False
        if self._random.random() >= self._trouble_share:
            return ACCEPTED, True
        outcome = self._random.choice([Outcome.THROTTLED, Outcome.REJECTED, Outcome.UNKNOWN])
        delivered = outcome is Outcome.UNKNOWN and self._random.random() < 0.5
        return SendResult(outcome, "simulated"), delivered

    def _some_visit(self, *statuses: str) -> Visit | None:
        coming = [visit for visit in self.visits.values() if self._is_coming(visit, *statuses)]
        return self._random.choice(coming) if coming else None

    def _is_coming(self, visit: Visit, *statuses: str) -> bool:
        return (
            visit.status in statuses
            and visit.slot.start_at > self.cloud.now + 600
            and not self.knowledge.stops["visit", visit.id].all
        )

    def _some_slot(self) -> TimeAndSite:
        random, site = self._random, self._random.choice([*ZONES])
        day = datetime.fromtimestamp(self.cloud.now, ZONES[site]) + timedelta(
            random.choice([0, 1, 1, 2, 3])
        )
        wall = day.replace(hour=random.randint(8, 17), minute=random.choice([0, 30]), second=0)
        slot = TimeAndSite(int(wall.timestamp()), site)
        is_free = slot.start_at > self.cloud.now + 900 and slot.site_and_day not in self._closed
        return slot if is_free else self._some_slot()

    def _next_second(self) -> int:
        """The record system's clock never shows one second twice."""
        self._clock = max(self._clock + 1, int(self.cloud.now) + 1)
        return self._clock
