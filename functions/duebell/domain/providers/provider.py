"""What a provider is handed, what its call comes to, and what it reports later."""

from dataclasses import dataclass, field
from enum import StrEnum

from duebell.domain.providers.allowance import Allowance


@dataclass(frozen=True)
class Content:
    text: str
    subject: str = ""  # one line; a push's title
    html: str = ""


@dataclass(frozen=True, kw_only=True)
class OutboundMessage:
    """It exists only in a sender's memory."""

    id: str
    claim: str  # names this one call; it rides along with `id`, and comes back in receipts
    recipient: str
    channel: str
    template: str
    deliver_by: float  # the deadline, or the start of quiet hours if that is sooner
    # Empty for a provider that finds the address and writes the text itself.
    to: str = field(default="", repr=False)
    address_key: str = field(default="", repr=False)
    content: Content = field(default=Content(""), repr=False)
    unsubscribe_url: str = field(default="", repr=False)  # email only
    units: int = 1  # what it counts for against the rate, such as SMS segments


class Scope(StrEnum):
    """What a refusal is about. Only one that is about the account closes the gate."""

    MESSAGE = "message"
    ADDRESS = "address"
    CARRIER = "carrier"  # one mobile network, until its day ends
    ACCOUNT = "account"


class Outcome(StrEnum):
    ACCEPTED = "accepted"
    THROTTLED = "throttled"  # not taken: too fast
    UNAVAILABLE = "unavailable"  # not taken: down for now
    ACCOUNT_PROBLEM = "account-problem"  # not taken, nor will any be until somebody mends it
    REJECTED = "rejected"  # not taken, and this one never will be
    BAD_ADDRESS = "bad-address"  # not taken, nor will any be for this address
    OPTED_OUT = "opted-out"  # not taken: the person told the provider to stop
    CARRIER_CAP = "carrier-cap"  # not taken, nor will any be for this phone's carrier today
    UNKNOWN = "unknown"  # may have been taken

    @property
    def scope(self) -> Scope | None:
        """None unless it is a refusal."""
        return _SCOPES.get(self)


_SCOPES = {
    Outcome.REJECTED: Scope.MESSAGE,
    Outcome.BAD_ADDRESS: Scope.ADDRESS,
    Outcome.OPTED_OUT: Scope.ADDRESS,
    Outcome.CARRIER_CAP: Scope.CARRIER,
    Outcome.THROTTLED: Scope.ACCOUNT,
    Outcome.UNAVAILABLE: Scope.ACCOUNT,
    Outcome.ACCOUNT_PROBLEM: Scope.ACCOUNT,
}


@dataclass(frozen=True)
class SendResult:
    outcome: Outcome
    code: str  # such as "http-429"; never the provider's text, which tends to quote the address
    retry_after_s: float | None = None
    is_landline: bool = False
    may_be_address: bool = False  # an account problem, unless others go through
    allowance: Allowance | None = None

    @property
    def is_temporary_refusal(self) -> bool:
        return self.outcome in (Outcome.THROTTLED, Outcome.UNAVAILABLE)


class DeliveryStatus(StrEnum):
    ACCEPTED = "accepted"  # the provider has it
    DELIVERED = "delivered"
    UNDELIVERED = "undelivered"


@dataclass(frozen=True)
class Receipt:
    id: str
    claim: str
    status: DeliveryStatus
    code: str  # such as "twilio-30005"; never the provider's text
    is_landline: bool = False
    # Why it is undelivered, as the call's outcome would have put it.
    cause: Outcome = Outcome.BAD_ADDRESS


@dataclass(frozen=True)
class Lookup:
    """A question about a call whose reply was lost."""

    id: str
    claim: str
    called_at: float
    to: str = field(repr=False)  # empty if the address has changed since
    checksum: int  # of its text


@dataclass(frozen=True)
class NotTaken:
    """The provider certainly does not have it."""

    code: str = "lookup-not-taken"


@dataclass(frozen=True)
class AddressBlocked:
    """The provider says that this address must not be written to again."""

    channel: str
    address: str = field(repr=False)
    reason: str  # "complaint", "bounce" or "stop"


@dataclass(frozen=True)
class InboundText:
    id: str  # the provider's, the same each time that it is delivered to us
    phone: str = field(repr=False)  # E.164
    text: str = field(repr=False)
    keyword: str = ""  # "STOP", "START" or "HELP", if the provider itself took it as one
    at: float | None = None  # This is when it came, if it was fetched afterwards.


ProviderEvent = Receipt | AddressBlocked | InboundText
