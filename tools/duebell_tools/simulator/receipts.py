"""What becomes of the messages that a provider takes, and its receipts for them."""

from dataclasses import dataclass, field
from functools import partial
from random import Random

from duebell.domain.providers.provider import DeliveryStatus, Outcome, Receipt
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.provider import ProviderCall


@dataclass
class Receipts:
    cloud: Cloud
    random: Random
    missing_share: float
    statuses: dict[str, DeliveryStatus] = field(default_factory=dict)  # the last word, by claim
    heard_at: dict[str, float] = field(default_factory=dict)  # when duebell had that, by claim
    under_way: int = 0
    is_flawless: bool = False

    def send(self, call: ProviderCall) -> None:
        """Early, late, twice, out of order, or never."""
        random, claim = self.random, call.message.claim
        if not call.delivered or (random.random() < self.missing_share and not call.late_refusal):
            return
        status = random.choices([DeliveryStatus.DELIVERED, DeliveryStatus.UNDELIVERED], [3, 1])[0]
        code, cause = "simulated", Outcome.BAD_ADDRESS
        if call.late_refusal:
            status, (code, cause) = DeliveryStatus.UNDELIVERED, call.late_refusal
        status = DeliveryStatus.DELIVERED if self.is_flawless else status
        self.statuses[claim] = status
        for each in (
            status,
            *random.choices([DeliveryStatus.ACCEPTED, status], k=random.randint(0, 2)),
        ):
            self.under_way += 1
            at = self.cloud.now + random.choice([0.01, 1, 100]) * random.random()
            self.cloud.kernel.spawn(
                partial(self._deliver, Receipt(call.id, claim, each, code, cause=cause)), at
            )

    def status_of(self, call: ProviderCall) -> DeliveryStatus | None:
        return self.statuses.get(call.message.claim)

    def arrived(self, call: ProviderCall) -> bool:
        return call.delivered and self.status_of(call) is not DeliveryStatus.UNDELIVERED

    def _deliver(self, receipt: Receipt) -> None:
        self.cloud.tell_until_heard(receipt)
        self.under_way -= 1
        if receipt.status is not DeliveryStatus.ACCEPTED:
            self.heard_at.setdefault(receipt.claim, self.cloud.now)
