"""What a provider asks and reports during an automated call, as Twilio does."""

from duebell.domain.providers.calls import CallTurn, Script
from duebell.domain.providers.provider import DeliveryStatus, OutboundMessage, Receipt
from duebell.inbound.receipts import apply_events
from duebell.ports import Dependencies
from duebell.sending.calls.dialogue import take_turn
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.invocation import Invocation


def ask(cloud: Cloud, turn: CallTurn) -> Script | None:
    """What to say next. None if the hook died."""
    return cloud.run_to_end("hooks", lambda deps, _: take_turn(deps, turn))


def receipt_for(message: OutboundMessage, failure: str = "") -> Receipt:
    """A call that was picked up is only reported as completed, whatever was said in it."""
    status = DeliveryStatus.UNDELIVERED if failure else DeliveryStatus.ACCEPTED
    return Receipt(message.id, message.claim, status, failure or "completed")


def report_end(cloud: Cloud, receipt: Receipt) -> bool:
    """Returns whether that was acknowledged."""

    def take(deps: Dependencies, _: Invocation) -> bool:
        apply_events(deps, [receipt])
        take_turn(deps, CallTurn(receipt.id, receipt.claim, "ended"))
        return True

    return bool(cloud.run_to_end("hooks", take))
