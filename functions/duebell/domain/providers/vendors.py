"""All that the rest of duebell knows of each vendor. A new one is a module and a row here."""

from typing import Literal, NamedTuple

from duebell.domain.channels import CHANNELS, Channel


class Vendor(NamedTuple):
    adapter: str  # its class in this package, which is imported only where it is used
    channels: tuple[Channel, ...]
    required: tuple[str, ...]  # keys of its channel; "a|b" is exactly one of the two
    default_rate: float = 1  # all that a new number or account is allowed
    needs_text: bool = True  # whether duebell finds the address and writes the text
    # How receipts and replies come: to /hooks/NAME, or through the stack's events topic.
    reports_by: Literal["hook", "topic"] | None = None
    needs_receipt: bool = True  # else its acceptance has to serve as proof that a patient was told
    aws_service: str | None = None  # the stack grants the sender its use
    # If it has a list of messages to look one up in: after how long a missing one was not taken.
    lists_messages_in_s: int = 0
    lists_replies: bool = False  # A reply that could not be handed over can be fetched later.
    reports_carrier_caps: bool = False
    reports_calls: bool = False  # It asks what to say when a call is answered, and reports its end.


VENDORS = {
    "sandbox": Vendor("sandbox:Sandbox", CHANNELS, (), default_rate=10, needs_text=False),
    "webhook": Vendor(
        "webhook:Webhook",
        CHANNELS,
        ("url",),
        default_rate=10,
        needs_text=False,
        needs_receipt=False,
    ),
    "twilio": Vendor(
        "twilio:Twilio",
        ("sms",),
        ("secret", "from_|messaging_service_sid"),
        reports_by="hook",
        lists_messages_in_s=45 * 60,  # it is known to lag by 15 minutes
        lists_replies=True,
        reports_carrier_caps=True,
    ),
    "twilio-voice": Vendor(
        "twilio_voice:TwilioVoice",
        ("voice",),
        ("secret", "from_"),
        reports_by="hook",
        lists_messages_in_s=45 * 60,
        reports_calls=True,
    ),
    "aws-sms": Vendor(
        "aws_sms:AwsSms", ("sms",), ("from_",), reports_by="topic", aws_service="sms-voice"
    ),
    "ses": Vendor("ses:Ses", ("email",), ("from_",), reports_by="topic", aws_service="ses"),
    "fcm": Vendor("fcm:Fcm", ("push",), ("secret",), default_rate=10),
}


def vendor_named(name: str, channel: str) -> str:
    """A vendor with another API for this channel has another row, which users need not name."""
    return own if (own := f"{name}-{channel}") in VENDORS else name
