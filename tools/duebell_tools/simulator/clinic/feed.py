"""The record system's feeds, which send each change as it happens, and all that goes wrong."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any

from duebell.domain.record import utc
from duebell_tools.simulator.clinic import payloads
from duebell_tools.simulator.clinic.fronts import Fronts
from duebell_tools.simulator.clinic.settings import FeedKind, Settings
from duebell_tools.simulator.clinic.statements import Dating, Statement
from duebell_tools.simulator.clinic.truth import FIELDS, Knowledge, Patient, Visit
from duebell_tools.simulator.cloud import Cloud

_CLOCKS_S = 3  # No two clocks differ by more.
_HL7_SLACK_S = 0.999  # MSH-7 stands for any moment of its second.


@dataclass(frozen=True)
class Message:
    kind: FeedKind
    post: Callable[[], None]
    visit: Visit | None = None
    omits: frozenset[str] = frozenset()
    patient: tuple[int, Patient] | None = None  # as they were at their `updated_at`


class Feed:
    """It sends one message at a time, as an interface engine does."""

    def __init__(
        self, cloud: Cloud, random: Random, knowledge: Knowledge, fronts: Fronts, settings: Settings
    ) -> None:
        self._cloud, self._random, self._knowledge = cloud, random, knowledge
        self._fronts, self._settings = fronts, settings
        self._partial_share = random.choice([0, 0.7])
        self._trouble_share = random.choice([0, 0.2, 0.6])
        self._made: list[Message] = []
        self._outbox: deque[Message] = deque()
        self._overtaken: list[Message] = []  # Each waits for the next message to pass it.
        self._down_until, self._is_sending = 0.0, False

    def send_visit(self, visit: Visit, before: Visit | None, patient: Patient) -> None:
        if self._settings.feeds:
            kind = self._random.choice(self._settings.feeds)
            self._send(self._about_visit(kind, visit, before, replace(patient)))

    def send_patient(self, number: int, patient: Patient) -> None:
        if self._settings.feeds:
            kind = self._random.choice(self._settings.feeds)
            self._send(self._about_patient(kind, number, replace(patient)))

    def go_down(self) -> None:
        """It comes back hours later, and starts again from a few messages before it stopped."""
        self._down_until = self._cloud.now + self._random.uniform(600, 16 * 3600)
        for message in self._made[-self._random.randint(1, 3) :]:
            self._enqueue(message)

    def may_undo(self, visit: Visit) -> bool:
        """A replayed call without a date could put another version of it back."""
        undated = (each.visit for each in self._made if each.kind == "undated-api")
        return any(each and each.id == visit.id and each != visit for each in undated)

    # What a message says

    def _about_visit(
        self, kind: FeedKind, visit: Visit, before: Visit | None, patient: Patient
    ) -> Message:
        omits = self._omissions(kind, visit, before)
        if kind == "fhir":
            return self._as_fhir(visit, patient)
        if kind == "hl7":
            text = payloads.hl7_visit(_hl7_event(visit, before), visit, patient, omits)
            post = partial(self._fronts.post_hl7, text)
        else:
            body = payloads.api_visit(visit, patient, self._settings.reference_field, omits)
            body |= {"updated_at": utc(visit.updated_at)} if kind == "api" else {}
            post = self._api_call("PATCH" if omits else "PUT", "appointment", visit.id, body)
        whose = visit.patient, replace(patient, updated_at=visit.updated_at)
        return Message(kind, post, visit, omits, None if "patient" in omits else whose)

    def _omissions(self, kind: FeedKind, visit: Visit, before: Visit | None) -> frozenset[str]:
        """A partial message leaves out some of what has not changed."""
        is_partial = kind in ("hl7", "api") and self._random.random() < self._partial_share
        if not (is_partial and before and before.status == "booked"):
            return frozenset()
        if visit.status == "cancelled":
            return FIELDS - {"status"}
        is_same = {
            "patient": visit.patient == before.patient,
            "site": visit.slot.site == before.slot.site,
            "status": kind == "hl7" and _hl7_event(visit, before) == "S14",
        }
        return frozenset(f for f, same in is_same.items() if same and self._random.random() < 0.7)

    def _as_fhir(self, visit: Visit, patient: Patient) -> Message:
        """Without its Patient, it relies on duebell to have kept what it was once told of them."""
        resource = payloads.fhir_visit(visit, patient)
        if self._settings.retention_days > 1 and self._random.random() < 0.7:
            return Message("fhir", partial(self._fronts.post_fhir, resource), visit)
        bundle = payloads.fhir_bundle(resource, payloads.fhir_patient(patient))
        post = partial(self._fronts.post_fhir, bundle)
        return Message("fhir", post, visit, patient=(visit.patient, patient))

    def _about_patient(self, kind: FeedKind, number: int, patient: Patient) -> Message:
        post: Callable[[], None]
        if kind == "hl7":
            post = partial(self._fronts.post_hl7, payloads.hl7_patient(patient))
        elif kind == "fhir":
            post = partial(self._fronts.post_fhir, payloads.fhir_patient(patient))
        else:
            body = payloads.api_patient(patient)
            body |= {"updated_at": utc(patient.updated_at)} if kind == "api" else {}
            post = self._api_call("PUT", "recipient", patient.reference, body)
        return Message(kind, post, patient=(number, patient))

    def _api_call(self, method: str, kind: str, id: str, body: dict[str, object]) -> partial[None]:
        if method == "PUT" and self._random.random() < 0.25:
            batch = {"records": [body | {"kind": kind, "id": id}]}
            return partial(self._fronts.call_api, "POST", "/batch", batch)
        return partial(self._fronts.call_api, method, f"/{kind}s/{id}", body)

    # What becomes of it

    def _send(self, message: Message) -> None:
        random, fate = self._random, "sent"
        self._made.append(message)
        if random.random() < self._trouble_share:
            fate = random.choice(["lost", "held", "swapped", "repeated"])
        if fate in ("sent", "repeated"):
            self._enqueue(message)
            while self._overtaken:
                self._enqueue(self._overtaken.pop())
        if fate == "swapped":
            self._overtaken.append(message)
        if fate in ("held", "repeated"):
            at = self._cloud.now + random.uniform(60, 20 * 3600)
            self._cloud.kernel.spawn(partial(self._enqueue, message), at)

    def _enqueue(self, message: Message) -> None:
        self._outbox.append(message)
        if not self._is_sending:
            self._is_sending = True
            self._cloud.kernel.spawn(self._drain)

    def _drain(self) -> None:
        cloud = self._cloud
        while self._outbox:
            cloud.kernel.sleep(max(_CLOCKS_S, self._down_until - cloud.now))
            self._deliver(self._outbox.popleft())
        self._is_sending = False

    def _deliver(self, message: Message) -> None:
        cloud, visit = self._cloud, message.visit
        said: list[Statement[Any]] = []
        details: list[Statement[Any]] = []
        if visit and visit.status == "cancelled" and message.kind in ("hl7", "fhir"):
            self._doubt_twins(visit)
        if visit:
            dating = self._dating(message, visit.updated_at)
            said.append(self._knowledge.visits[visit.id].say(visit, cloud.now, dating))
            said[-1].omits = message.omits
        if message.patient:
            number, patient = message.patient
            if message.kind == "fhir":  # A Patient resource says nothing of consent.
                patient = replace(patient, consents_to_texts=True)
            dating = self._dating(message, patient.updated_at)
            details = self._knowledge.say_details(number, patient, cloud.now, dating)
        message.post()
        for each in said + details if message.kind == "undated-api" else ():
            each.dating = each.dating._replace(slack_s=cloud.now - each.sent_at + _CLOCKS_S)
        for each in said if visit and visit.status != "booked" else said + details:
            each.confirmed_at = cloud.now

    def _doubt_twins(self, cancelled: Visit) -> None:
        """If duebell never had its booking, it may mean another visit of that patient and time."""
        known, now = self._knowledge.visits, self._cloud.now
        own = known[cancelled.id].possible(now, now)
        if None not in own and any(each and each.status == "booked" for each in own):
            return
        said = [each.value for statements in known.values() for each in statements.all]
        twins = {
            each.id
            for each in (*said, *(message.visit for message in self._made))
            if each and each.patient == cancelled.patient
            if each.slot.start_at == cancelled.slot.start_at
        }
        for id in sorted(twins - {cancelled.id}):
            known[id].cast_doubt(now)

    def _dating(self, message: Message, changed_at: float) -> Dating:
        """A call without a date claims to be true as it arrives, and nobody can know better."""
        if message.kind == "undated-api":
            return Dating.exactly(self._cloud.now - _CLOCKS_S / 2)
        return Dating.exactly(changed_at, _HL7_SLACK_S if message.kind == "hl7" else 0)


def _hl7_event(visit: Visit, before: Visit | None) -> str:
    if visit.status == "cancelled":
        return "S15"
    if not before or before.status != "booked":
        return "S12"
    return "S13" if visit.slot.start_at != before.slot.start_at else "S14"
