"""What goes wrong with a provider for a while, and what it says when it is asked about a call."""

from dataclasses import dataclass
from random import Random

from duebell.config.model import ProviderConfig
from duebell.domain.providers.provider import (
    DeliveryStatus,
    Lookup,
    NotTaken,
    OutboundMessage,
    Outcome,
    Receipt,
    SendResult,
)
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.provider import ACCEPTED, LONGEST_DELAY_S, FakeProvider

# Outages in which a call is accepted, and then a receipt refuses it for this cause.
REFUSED_LATER = {
    "unregistered": Outcome.ACCOUNT_PROBLEM,
    "one-carrier": Outcome.ACCOUNT_PROBLEM,  # for half of the phones
    "carrier-cap": Outcome.CARRIER_CAP,  # likewise, and until midnight at the latest
    "overflow": Outcome.THROTTLED,
}
# What every call gets during an outage.
OUTAGES = {
    "account": SendResult(Outcome.ACCOUNT_PROBLEM, "http-401"),
    "sender": SendResult(Outcome.ACCOUNT_PROBLEM, "bad-sender", may_be_address=True),
    "unreachable": SendResult(Outcome.UNAVAILABLE, "no-connection"),
    "throttled": SendResult(Outcome.THROTTLED, "http-429"),
    "no-answer": SendResult(Outcome.UNKNOWN, "reply-lost"),
    "rejecting": SendResult(Outcome.REJECTED, "unheard-of"),
    **dict.fromkeys(REFUSED_LATER, ACCEPTED),
}
OF_ONE_CARRIER = ("one-carrier", "carrier-cap")
MIDNIGHT_PACIFIC = 1_803_974_400.0  # 2027-03-02T08:00:00Z
_LIST_LAG_S, _LIST_IS_COMPLETE_S = 900, 2700


@dataclass(frozen=True)
class Outage:
    kind: str
    since: float
    until: float


class Troubles:
    """Wraps a provider's usual behaviour."""

    def __init__(
        self,
        cloud: Cloud,
        random: Random,
        vendor: FakeProvider,
        settings: ProviderConfig,
        channel: str,
    ) -> None:
        self._cloud, self._random, self.vendor = cloud, random, vendor
        self._usual, self._looks_up_in_list = vendor.behaviour, settings.needs_text
        self.late_share, self._failing_share = random.choice([0, 0, 0.1]), random.choice([0, 0.3])
        self._list_lag_s = random.random() * _LIST_LAG_S * self._looks_up_in_list
        self._refuses_later = settings.needs_text and channel == "sms"
        # Its lookup_url is mistyped, or its list is redacted, so it finds nothing.
        self.is_blind = random.random() < 0.15
        self._checks_mislead = random.random() < 0.3  # They are answered while sends are not.
        self.outages: list[Outage] = []
        vendor.behaviour, vendor.lookup, vendor.delay_s = self._behave, self._look_up, self._delay_s
        vendor.answers = self._answers

    def break_down(self, for_s: float, kind: str = "") -> None:
        kinds = [each for each in OUTAGES if self._refuses_later or each not in REFUSED_LATER]
        kind, now = kind if kind in kinds else self._random.choice(kinds), self._cloud.now
        until = min(now + for_s, MIDNIGHT_PACIFIC) if kind == "carrier-cap" else now + for_s
        self.outages.append(Outage(kind, now, until))

    def stop(self) -> None:
        self.late_share = self._failing_share = 0

    def outage_at(self, at: float) -> Outage | None:
        return next((each for each in self.outages if each.since <= at < each.until), None)

    def _behave(self, message: OutboundMessage) -> tuple[SendResult, bool]:
        if not (outage := self.outage_at(self._cloud.now)):
            return self._usual(message)
        if outage.kind in OF_ONE_CARRIER and message.to.endswith(tuple("02468")):
            return self._usual(message)
        if cause := REFUSED_LATER.get(outage.kind):
            self.vendor.refused_later[message.claim] = outage.kind, cause
            return ACCEPTED, True
        return OUTAGES[outage.kind], outage.kind == "no-answer" and self._random.random() < 0.5

    def _answers(self) -> bool:
        outage = self.outage_at(self._cloud.now)
        return self._checks_mislead or not (outage and outage.kind in ("no-answer", "unreachable"))

    def _delay_s(self) -> float:
        is_late = self.late_share and self._random.random() < self.late_share
        return self._random.uniform(1, LONGEST_DELAY_S) if is_late else 0

    def _look_up(self, question: Lookup) -> Receipt | NotTaken | None:
        """A webhook knows at once, and by the reminder's id. A list lags, and has each call."""
        now = self._cloud.now
        if self._random.random() < self._failing_share:
            return None
        if not self.is_blind and any(
            call.delivered
            and call.arrived_at < now - self._list_lag_s
            and (call.message.claim == question.claim or not self._looks_up_in_list)
            for call in self.vendor.calls
            if call.id == question.id
        ):
            return Receipt(question.id, question.claim, DeliveryStatus.ACCEPTED, "lookup")
        is_certain = not self._looks_up_in_list or now > question.called_at + _LIST_IS_COMPLETE_S
        return NotTaken() if is_certain else None
