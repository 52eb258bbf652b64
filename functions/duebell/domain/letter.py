"""What a provider is handed. It exists only in a sender's memory."""

from dataclasses import dataclass, field

from duebell.domain.sms import segments


@dataclass(frozen=True)
class Content:
    text: str
    subject: str = ""  # one line; a push's title
    html: str = ""


@dataclass(frozen=True, kw_only=True)
class Letter:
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

    @property
    def units(self) -> int:
        """What it counts for against the channel's rate."""
        return segments(self.content.text) if self.channel == "sms" else 1


def masked(channel: str, address: str) -> str:
    """Enough for a patient to recognise it."""
    if channel == "email":
        name, _, domain = address.partition("@")
        return f"{name[0]}•••@{domain[0]}•••"
    return f"•••{address[-4:]}" if channel == "sms" else "the app"
