"""The patients of a bad day: their details, their STOPs, their erasures, and their receipts."""

from dataclasses import dataclass, field
from functools import partial
from random import Random

from duebell.domain.provider import DeliveryStatus, InboundText, ProviderEvent, Receipt
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.provider import ProviderCall

CANARY = "canary"  # in everything that stands for a patient's details
PATIENTS = [f"p-{n}" for n in range(8)]


def details_of(patient: str) -> dict[str, str]:
    """Each two share a phone."""
    number = int(patient.removeprefix("p-"))
    return {
        "phone": f"+1202555014{number // 2}",
        "email": f"{CANARY}-{patient}@example.com",
        "push_token": f"{CANARY}-{patient}",
    }


@dataclass
class Patients:
    cloud: Cloud
    random: Random
    # Nothing may be claimed for this patient on this channel (or on any), from then on.
    silenced_at: dict[tuple[str, str | None], float] = field(default_factory=dict)
    erasure_asked: set[str] = field(default_factory=set)
    erased: set[str] = field(default_factory=set)
    statuses: dict[str, DeliveryStatus] = field(default_factory=dict)  # the last word, by claim
    receipts_under_way: int = 0

    def records(self) -> list[dict[str, object]]:
        return [{"kind": "recipient", "id": name, **details_of(name)} for name in PATIENTS]

    def opt_out(self) -> None:
        patient = self.random.choice(PATIENTS)
        if _confirmed(self.cloud.call("opt-out", recipient=patient)):
            self.silenced_at.setdefault((patient, None), self.cloud.now)

    def text_back(self) -> None:
        phone = details_of(self.random.choice(PATIENTS))["phone"]
        words = self.random.choice(["Stop", f"{CANARY} cannot come"])
        if self.cloud.tell(InboundText(f"in-{self.cloud.now}", phone, words)) and words == "Stop":
            for patient in (name for name in PATIENTS if details_of(name)["phone"] == phone):
                self.silenced_at.setdefault((patient, "sms"), self.cloud.now)

    def erase(self) -> None:
        self.erasure_asked.add(patient := self.random.choice(PATIENTS))
        if _confirmed(self.cloud.call("erase", recipient=patient)):
            self.erased.add(patient)
            self.silenced_at.setdefault((patient, None), self.cloud.now)

    def send_receipts(self, call: ProviderCall) -> None:
        """Early, late, twice, out of order, or never."""
        random = self.random
        if not call.delivered or random.random() < 0.3:
            return
        status = random.choice(
            [DeliveryStatus.DELIVERED, DeliveryStatus.DELIVERED, DeliveryStatus.UNDELIVERED]
        )
        self.statuses[call.message.claim] = status
        for each in (
            status,
            *random.choices([DeliveryStatus.ACCEPTED, status], k=random.randint(0, 2)),
        ):
            self.receipts_under_way += 1
            at = self.cloud.now + random.choice([0.01, 1, 100]) * random.random()
            receipt = Receipt(call.id, call.message.claim, each, "simulated")
            self.cloud.kernel.spawn(partial(self._until_taken, receipt), at)

    def status_of(self, call: ProviderCall) -> DeliveryStatus | None:
        return self.statuses.get(call.message.claim)

    def _until_taken(self, news: ProviderEvent) -> None:
        while not self.cloud.tell(news):
            self.cloud.kernel.sleep(5)
        self.receipts_under_way -= 1


def _confirmed(result: dict[str, object] | None) -> bool:
    return result is not None and "error" not in result
