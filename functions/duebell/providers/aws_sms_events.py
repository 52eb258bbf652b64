"""What AWS End User Messaging says became of a text, and the texts that patients send back."""

from collections.abc import Iterator

from msgspec import Struct

from duebell.domain.feedback import Fate, Feedback, InboundText, Receipt
from duebell.providers.untrusted import is_phone, is_reference

_FATES = {
    "TEXT_QUEUED": Fate.ACCEPTED,
    "TEXT_PENDING": Fate.ACCEPTED,
    "TEXT_SENT": Fate.ACCEPTED,
    "TEXT_UNKNOWN": Fate.ACCEPTED,  # no news, which is not a failure
    "TEXT_SUCCESSFUL": Fate.ACCEPTED,  # the carrier has it
    "TEXT_DELIVERED": Fate.DELIVERED,
    "TEXT_BLOCKED": Fate.UNDELIVERED,
    "TEXT_CARRIER_BLOCKED": Fate.UNDELIVERED,
    "TEXT_CARRIER_UNREACHABLE": Fate.UNDELIVERED,
    "TEXT_INVALID": Fate.UNDELIVERED,
    "TEXT_INVALID_MESSAGE": Fate.UNDELIVERED,
    "TEXT_PROTECT_BLOCKED": Fate.UNDELIVERED,
    "TEXT_SPAM": Fate.UNDELIVERED,
    "TEXT_TTL_EXPIRED": Fate.UNDELIVERED,
    "TEXT_UNREACHABLE": Fate.UNDELIVERED,
}


class SmsEvent(Struct, rename="camel"):
    event_type: str
    context: dict[str, str]
    is_final: bool = False

    def feedback(self) -> Iterator[Feedback]:
        id, claim = self.context.get("id", ""), self.context.get("claim", "")
        fate = _FATES.get(self.event_type)
        if self.event_type == "TEXT_SUCCESSFUL" and self.is_final:
            fate = Fate.DELIVERED  # in some countries, carriers say no more than this
        if fate and is_reference(id) and is_reference(claim):
            yield Receipt(id, claim, fate, f"aws-sms-{self.event_type}")


class InboundSms(Struct, rename="camel"):
    inbound_message_id: str
    origination_number: str  # the patient's
    message_body: str

    def feedback(self) -> Iterator[Feedback]:
        if is_reference(self.inbound_message_id) and is_phone(self.origination_number):
            yield InboundText(self.inbound_message_id, self.origination_number, self.message_body)
