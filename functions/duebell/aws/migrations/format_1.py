"""Brings an item of format 1 up to format 3."""

from typing import Any

from duebell.domain.patients.consent import Block, Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import Record
from duebell.domain.reminders.notices import DAY, TIME, Notice, NoticeOutcome, Quote
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.source import Appointment, Source

Fields = dict[str, Any]

_RENAMED = {
    "stamp": "etag",
    "look_at": "next_check_at",
    "owner": "recipient_key",
    "wanted": "planned",
    "unwanted": "to_withdraw",
}

_NOTICE_OUTCOMES: dict[str, NoticeOutcome] = {
    "sending": "unknown",
    "unknown": "unknown",
    "sent": "sent",
    "delivered": "delivered",
    "undelivered": "undelivered",
}


def from_format_1(kind: type[Record], fields: Fields) -> Fields:
    fields = {_RENAMED.get(name, name): value for name, value in fields.items()}
    if kind is Recipient and fields["as_of"]:
        details = ("phone", "email", "push_token", "language", "timezone")
        fields["versions"] = dict.fromkeys(details, (fields["as_of"], 0))
    if issubclass(kind, Source):  # its one `status` stood for three facts
        fields["version"] = version = (fields["updated_at"], 0)
        if fields["status"] == "held":
            fields |= {"status": "booked", "hold": {"version": version}}
        elif fields["vanished_at"]:
            fields["status"] = "booked"
    if kind is Appointment:
        fields |= {"knows_earlier": False, "site_in_format_1": fields["location"]}
    if kind is Consent:  # It had one reason, and no date.
        fields["blocks"] = [Block(reason, 0) for reason in filter(None, [fields["blocked_by"]])]
    has_had_call = fields.get("sent_to") or fields.get("maybe_sent")
    if kind is Reminder and (has_had_call or fields["state"] in _NOTICE_OUTCOMES):
        fields["notices"] = [_notice_of(fields)]
    return fields


def _notice_of(reminder: Fields) -> Notice:
    """It kept only a masked address, and that only where duebell wrote the text."""
    state, (at, _, code) = reminder["state"], reminder["history"][-1]
    to = reminder.get("sent_to", "")
    is_rehearsal, is_visit = code == "sandbox", reminder["source"].startswith("appointment/")
    return Notice(
        claim=reminder["claim"],
        at=at,
        channel=reminder["channel"],
        provider="sandbox" if is_rehearsal else "",
        needs_receipt=is_rehearsal or bool(to) or state != "sent",
        to=to,
        quote=Quote(reminder["quoted_at"], facts=((DAY, 0), (TIME, 0))) if is_visit else None,
        outcome=_NOTICE_OUTCOMES.get(state, "unknown" if reminder["maybe_sent"] else "failed"),
        code=code,
    )
