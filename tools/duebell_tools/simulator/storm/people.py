"""The patients of a storm: their details, their STOPs and their erasures."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from random import Random

from duebell.domain.providers.provider import InboundText
from duebell.operation import Refusal
from duebell.operations.people import Erase, OptOut
from duebell_tools.simulator.cloud import Cloud, NoAnswer
from duebell_tools.simulator.provider import FakeProvider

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
    stops_astray: set[str] = field(default_factory=set)  # These phones' STOPs never reached us.

    def records(self) -> list[dict[str, object]]:
        return [{"kind": "recipient", "id": name, **details_of(name)} for name in PATIENTS]

    def opt_out(self) -> None:
        patient = self.random.choice(PATIENTS)
        with suppress(NoAnswer, Refusal):
            self.cloud.dispatch(OptOut(recipient=patient))
            self.silenced_at.setdefault((patient, None), self.cloud.now)

    def text_back(self) -> None:
        phone = details_of(self.random.choice(PATIENTS))["phone"]
        words = self.random.choice(["Stop", f"{CANARY} cannot come"])
        cloud, text = self.cloud, InboundText(f"in-{self.cloud.now}", phone, words)
        if lister := self._lister():
            lister.received.append(replace(text, at=cloud.now))
        # The provider gives up after a few seconds of trying.
        is_heard = not (lister and self.random.random() < 0.5) and cloud.tell(text)
        if lister and not is_heard and words == "Stop":
            self.stops_astray.add(phone)
        if is_heard and words == "Stop":
            for patient in (name for name in PATIENTS if details_of(name)["phone"] == phone):
                self.silenced_at.setdefault((patient, "sms"), cloud.now)

    def _lister(self) -> FakeProvider | None:
        """The provider whose list shows a reply, if there is one."""
        if not (sms := self.cloud.config.channels.get("sms")):
            return None
        pairs = zip(self.cloud.vendors_of("sms"), sms.providers, strict=True)
        return next((vendor for vendor, settings in pairs if settings.vendor.lists_replies), None)

    def erase(self) -> None:
        self.erasure_asked.add(patient := self.random.choice(PATIENTS))
        with suppress(NoAnswer, Refusal):
            self.cloud.dispatch(Erase(recipient=patient))
            self.erased.add(patient)
            self.silenced_at.setdefault((patient, None), self.cloud.now)
