"""All that differs between channels. Other code asks a channel's row, and not for its name."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

Channel = Literal["email", "sms", "push"]
CHANNELS: tuple[Channel, ...] = get_args(Channel)


class AddressKind(NamedTuple):
    field: str  # This names it in a patient's record.
    noun: str
    guardian_field: str = ""
    ignores_case: bool = False
    # A device's token means nothing to its owner, and changes while the device stays the same.
    is_token: bool = False


PHONE = AddressKind("phone", "mobile number", "guardian_phone")
MAILBOX = AddressKind("email", "email address", "guardian_email", ignores_case=True)
DEVICE = AddressKind("push_token", "app", is_token=True)


class Traits(NamedTuple):
    title: str
    noun: str  # This is what staff call one message.
    address: AddressKind
    # These are the parts of a template, as duebell.toml names them, each with its `Content` field.
    parts: Mapping[str, str]
    colours: tuple[str, str]  # On a graph, these are its own colour and its ceiling's.
    price_usd: float = 0  # of a segment or a message, at a typical provider in the US
    required_parts: frozenset[str] = frozenset({"text"})
    consent_field: str = ""  # A record system refuses the channel in this field.
    has_quiet_hours: bool = True
    has_segments: bool = False  # Its length, rate and price count SMS segments.
    has_links: bool = False  # Its messages can link to pages that confirm and unsubscribe.
    has_replies: bool = False
    is_refused_by_receipt: bool = False  # A message that was taken may yet have to go again.
    max_bytes: int | None = None


# The channel that reaches a patient soonest comes first.
_ROWS: dict[Channel, Traits] = {
    "sms": Traits(
        title="SMS",
        noun="text",
        address=PHONE,
        parts={"text": "text"},
        colours=("#2f7ed8", "#a3c6ee"),
        price_usd=0.0123,  # with the carriers' fees
        consent_field="no_sms",
        has_segments=True,
        has_replies=True,
        is_refused_by_receipt=True,
    ),
    "email": Traits(
        title="Email",
        noun="email",
        address=MAILBOX,
        parts={"subject": "subject", "text": "text", "html": "html"},
        colours=("#e07b1a", "#f2c599"),
        price_usd=0.0001,
        required_parts=frozenset({"subject", "text"}),
        consent_field="no_email",
        has_quiet_hours=False,
        has_links=True,
        max_bytes=200_000,
    ),
    "push": Traits(
        title="Push",
        noun="app notification",
        address=DEVICE,
        parts={"title": "subject", "text": "text"},
        colours=("#9467bd", "#cfbae1"),
        max_bytes=3500,  # FCM takes 4,096 with the token and our own fields.
    ),
}
TRAITS: Mapping[str, Traits] = {str(name): row for name, row in _ROWS.items()}
QUICKEST_FIRST = tuple(_ROWS)
# Patients text back on this channel, and the desk rings the number that it uses.
REPLY_CHANNEL = next(name for name, row in _ROWS.items() if row.has_replies)
