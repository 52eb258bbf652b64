"""What providers tell us after a send, in duebell's own words."""

from dataclasses import dataclass, field
from enum import StrEnum


class Fate(StrEnum):
    ACCEPTED = "accepted"  # the provider has it
    DELIVERED = "delivered"
    UNDELIVERED = "undelivered"


@dataclass(frozen=True)
class Receipt:
    id: str
    claim: str
    fate: Fate
    code: str  # such as "twilio-30005"; never the provider's text


@dataclass(frozen=True)
class Block:
    """The provider says that this address must not be written to again."""

    channel: str
    address: str = field(repr=False)
    reason: str  # "complaint", "bounce" or "stop"


@dataclass(frozen=True)
class InboundText:
    id: str  # the provider's, the same each time that it is delivered to us
    phone: str = field(repr=False)  # E.164
    text: str = field(repr=False)
    keyword: str = ""  # "STOP" or "START", if the provider itself took it as one


Feedback = Receipt | Block | InboundText
