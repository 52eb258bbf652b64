"""All that differs between channels. Other code asks a channel's row, and not for its name."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

Channel = Literal["email", "sms", "push", "voice"]
CHANNELS: tuple[Channel, ...] = get_args(Channel)


class AddressKind(NamedTuple):
    field: str  # This names it in a patient's record.
    noun: str
    channel: Channel  # It is stored under this channel, even where another uses it too.
    guardian_field: str = ""
    ignores_case: bool = False
    # A device's token means nothing to its owner, and changes while the device stays the same.
    is_token: bool = False


PHONE = AddressKind("phone", "mobile number", "sms", "guardian_phone")
MAILBOX = AddressKind("email", "email address", "email", "guardian_email", ignores_case=True)
DEVICE = AddressKind("push_token", "app", "push", is_token=True)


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
    is_spoken: bool = False  # A phone rings, and whoever answers hears the message.
    max_bytes: int | None = None
    defaults: Mapping[str, int] = {}  # These stand for keys that its table in duebell.toml lacks.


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
    "voice": Traits(
        title="Voice",
        noun="automated call",
        address=PHONE,
        parts={"text": "text"},
        colours=("#2a9d8f", "#a5dcd5"),
        price_usd=0.0215,  # for a minute, with the detection of answering machines
        consent_field="no_voice",
        is_refused_by_receipt=True,
        is_spoken=True,
        max_bytes=1000,  # That takes about a minute to say.
        # US law limits recorded calls to a home line so.
        defaults={"address_daily_limit": 1, "address_weekly_limit": 3},
    ),
}
TRAITS: Mapping[str, Traits] = {str(name): row for name, row in _ROWS.items()}
QUICKEST_FIRST = tuple(_ROWS)
# Patients text back on this channel, and the desk rings the number that it uses.
REPLY_CHANNEL = next(name for name, row in _ROWS.items() if row.has_replies)
CALL_CHANNEL = next(name for name, row in _ROWS.items() if row.is_spoken)
# A patient's record has an address for each of these. A call goes to the phone that texts go to.
ADDRESS_KINDS = {str(row.address.channel): row.address for row in _ROWS.values()}
