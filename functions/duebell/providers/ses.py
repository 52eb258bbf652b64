"""Email through Amazon SES v2, and the events that say what became of it."""

import base64
from collections.abc import Iterator
from email.header import Header
from email.utils import formataddr
from typing import Any

from msgspec import Struct, field

from duebell.domain.patients import addresses
from duebell.domain.providers.provider import (
    AddressBlocked,
    DeliveryStatus,
    OutboundMessage,
    Outcome,
    ProviderEvent,
    Receipt,
    SendResult,
)
from duebell.ports import NotReady
from duebell.providers.boto import AwsAdapter, AwsError
from duebell.providers.untrusted import is_reference, parse, safe_code

# By error ("" for any) and words in its text. The first row that fits decides.
_OUTCOMES = (
    ("", "daily message quota exceeded", Outcome.ACCOUNT_PROBLEM),
    ("TooManyRequestsException", "", Outcome.THROTTLED),
    ("LimitExceededException", "", Outcome.THROTTLED),
    ("AccountSuspendedException", "", Outcome.ACCOUNT_PROBLEM),
    ("SendingPausedException", "", Outcome.ACCOUNT_PROBLEM),
    ("MailFromDomainNotVerifiedException", "", Outcome.ACCOUNT_PROBLEM),
    ("NotFoundException", "", Outcome.ACCOUNT_PROBLEM),  # the configuration set
    ("MessageRejected", "not verified", Outcome.ACCOUNT_PROBLEM),
    ("BadRequestException", "illegal address", Outcome.BAD_ADDRESS),
    ("BadRequestException", "invalid email address", Outcome.BAD_ADDRESS),
)


class Ses(AwsAdapter):
    SERVICE = "sesv2"

    def prepare(self) -> None:
        # SES does not say which address is illegal: a bad one of ours would block every patient's.
        try:
            self._from = formataddr(addresses.mailbox(self._settings.from_ or ""))
        except ValueError:
            raise NotReady("from-malformed") from None
        self._send_email = self.client.send_email

    def send(self, message: OutboundMessage) -> SendResult:
        request = {
            "FromEmailAddress": self._from,
            "Destination": {"ToAddresses": [message.to]},
            "Content": {"Simple": _email(message)},
            "ConfigurationSetName": self._deps.config.stack_name,
            "EmailTags": _named({"id": to_tag(message.id), "claim": to_tag(message.claim)}),
        }
        result = self._call(self._send_email, request)
        return result if isinstance(result, SendResult) else result.result("ses", _outcome(result))

    @staticmethod
    def read_event(message: str) -> list[ProviderEvent]:
        return list(event.events()) if (event := parse(SesEvent, message)) else []


def _outcome(aws_error: AwsError) -> Outcome | None:
    for error, words, outcome in _OUTCOMES:
        if error in ("", aws_error.error) and words in aws_error.text.lower():
            return outcome
    return None


def _email(message: OutboundMessage) -> dict[str, Any]:
    content = message.content
    parts = {"Text": content.text} | ({"Html": content.html} if content.html else {})
    email: dict[str, Any] = {
        "Subject": {"Data": _subject(content.subject)},
        "Body": {kind: {"Data": data, "Charset": "UTF-8"} for kind, data in parts.items()},
    }
    if message.unsubscribe_url:  # RFC 8058
        email["Headers"] = _named(
            {
                "List-Unsubscribe": f"<{message.unsubscribe_url}>",
                "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
            }
        )
    return email


def _subject(text: str) -> str:
    """SES asks for ASCII or RFC 2047. Text that looks encoded is encoded, so that it stays text."""
    if text.isascii() and text.isprintable() and "=?" not in text:
        return text
    return " ".join(Header(text, "utf-8").encode().split())


def _named(values: dict[str, str]) -> list[dict[str, str]]:
    return [{"Name": name, "Value": value} for name, value in values.items()]


_STATUSES = {
    "Send": DeliveryStatus.ACCEPTED,
    "DeliveryDelay": DeliveryStatus.ACCEPTED,
    "Delivery": DeliveryStatus.DELIVERED,
    "Complaint": DeliveryStatus.DELIVERED,
    "Bounce": DeliveryStatus.UNDELIVERED,
    "Reject": DeliveryStatus.UNDELIVERED,
    "Rendering Failure": DeliveryStatus.UNDELIVERED,
}
_VAGUE = ("General", "Undetermined")  # bounce subtypes that give no cause


class _Mail(Struct):
    destination: tuple[str, ...] = ()
    tags: dict[str, list[str]] = field(default_factory=dict)

    def tag(self, name: str) -> str:
        return from_tag("".join(self.tags.get(name, ())))


class _Recipient(Struct, rename="camel"):
    email_address: str = ""
    action: str | None = None
    status: str | None = None  # as in RFC 3463


class _Bounce(Struct, rename="camel", frozen=True):
    bounce_type: str = ""
    bounce_sub_type: str = ""
    bounced_recipients: tuple[_Recipient, ...] = ()

    @property
    def blames_address(self) -> bool:
        """Not if SES withheld it by a list of its own, or the server objects to us (5.7)."""
        is_policy = any((each.status or "").startswith("5.7") for each in self.bounced_recipients)
        is_hard = self.bounce_type == "Permanent" and self.bounce_sub_type in ("General", "NoEmail")
        return is_hard and not is_policy

    @property
    def may_be_auto_reply(self) -> bool:
        """An out-of-office reply comes as a soft bounce in which no server reports a failure."""
        vague = self.bounce_type != "Permanent" and self.bounce_sub_type in _VAGUE
        return vague and not any(r.action == "failed" for r in self.bounced_recipients)


class _Complaint(Struct, rename="camel", frozen=True):
    complaint_feedback_type: str | None = None
    complaint_sub_type: str | None = None  # set if SES withheld it, for an earlier complaint
    complained_recipients: tuple[_Recipient, ...] = ()


class SesEvent(Struct, rename="camel"):
    event_type: str
    mail: _Mail
    bounce: _Bounce = _Bounce()
    complaint: _Complaint = _Complaint()

    def events(self) -> Iterator[ProviderEvent]:
        id, claim = self.mail.tag("id"), self.mail.tag("claim")
        if (status := self._status()) and is_reference(id) and is_reference(claim):
            name = self.event_type.replace(" ", "")
            code = safe_code(f"ses-{name}", self.bounce.bounce_type) or f"ses-{name}"
            yield Receipt(id, claim, status, code)
        if self.event_type == "Bounce" and self.bounce.blames_address:
            yield from self._blocks("bounce", self.bounce.bounced_recipients)
        if self.event_type == "Complaint" and self.complaint.complaint_feedback_type != "not-spam":
            yield from self._blocks("complaint", self.complaint.complained_recipients)

    def _status(self) -> DeliveryStatus | None:
        if self.event_type == "Bounce" and self.bounce.may_be_auto_reply:
            return DeliveryStatus.ACCEPTED
        if self.complaint.complaint_sub_type:
            return DeliveryStatus.UNDELIVERED
        return _STATUSES.get(self.event_type)

    def _blocks(self, reason: str, reported: tuple[_Recipient, ...]) -> Iterator[AddressBlocked]:
        # The address that we wrote to, since a report may name one that it forwards to.
        addresses = self.mail.destination or [recipient.email_address for recipient in reported]
        return (AddressBlocked("email", address, reason) for address in addresses if "@" in address)


def to_tag(value: str) -> str:
    """An SES tag takes neither the `.` nor the `:` of our ids."""
    return base64.urlsafe_b64encode(value.encode()).decode().rstrip("=")


def from_tag(tag: str) -> str:
    """Empty if `to_tag` did not write it."""
    try:
        value = base64.urlsafe_b64decode(tag + "==").decode()
    except ValueError:
        return ""
    return value if to_tag(value) == tag else ""
