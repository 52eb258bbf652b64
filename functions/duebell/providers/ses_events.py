"""What SES says became of an email."""

from collections.abc import Iterator

from msgspec import Struct, field

from duebell.domain.feedback import Block, Fate, Feedback, Receipt
from duebell.providers.ses_tags import from_tag
from duebell.providers.untrusted import is_reference, safe_code

_FATES = {
    "Send": Fate.ACCEPTED,
    "DeliveryDelay": Fate.ACCEPTED,
    "Delivery": Fate.DELIVERED,
    "Complaint": Fate.DELIVERED,
    "Bounce": Fate.UNDELIVERED,
    "Reject": Fate.UNDELIVERED,
    "Rendering Failure": Fate.UNDELIVERED,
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


class _Bounce(Struct, rename="camel", frozen=True):
    bounce_type: str = ""
    bounce_sub_type: str = ""
    bounced_recipients: tuple[_Recipient, ...] = ()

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

    def feedback(self) -> Iterator[Feedback]:
        id, claim = self.mail.tag("id"), self.mail.tag("claim")
        if (fate := self._fate()) and is_reference(id) and is_reference(claim):
            name = self.event_type.replace(" ", "")
            code = safe_code(f"ses-{name}", self.bounce.bounce_type) or f"ses-{name}"
            yield Receipt(id, claim, fate, code)
        if self.event_type == "Bounce" and self.bounce.bounce_type == "Permanent":
            yield from self._blocks("bounce", self.bounce.bounced_recipients)
        if self.event_type == "Complaint" and self.complaint.complaint_feedback_type != "not-spam":
            yield from self._blocks("complaint", self.complaint.complained_recipients)

    def _fate(self) -> Fate | None:
        if self.event_type == "Bounce" and self.bounce.may_be_auto_reply:
            return Fate.ACCEPTED
        if self.complaint.complaint_sub_type:
            return Fate.UNDELIVERED
        return _FATES.get(self.event_type)

    def _blocks(self, reason: str, reported: tuple[_Recipient, ...]) -> Iterator[Block]:
        # The address that we wrote to, since a report may name one that it forwards to.
        addresses = self.mail.destination or [recipient.email_address for recipient in reported]
        return (Block("email", address, reason) for address in addresses if "@" in address)
