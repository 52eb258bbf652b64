"""Records as DynamoDB items: ordinary attributes, readable in the console."""

from typing import Any

import msgspec

from duebell import table
from duebell.aws.attributes import from_attribute, to_attribute
from duebell.domain.patients.consent import Block, Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.pacer import Pacer
from duebell.domain.record import Record
from duebell.domain.reminders.notices import Notice, NoticeOutcome, Quote
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.replies.reply import PatientReply
from duebell.domain.schedule.source import Appointment, Source
from duebell.ports import R

FORMAT = 3

_RENAMED_SINCE_1 = {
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

Item = dict[str, Any]


class NewerFormat(Exception):
    """Rewriting an item from a later release would drop what this one does not know."""


def key_of(kind: type[Record], id: str) -> Item:
    return {"pk": {"S": table.primary_key(kind, id)}}


def to_item(record: Record) -> Item:
    item: Item = to_attribute(record)["M"] | {"format": {"N": str(FORMAT)}}
    for index, (partition, sort) in table.index_keys(record).items():
        item |= {f"{index}_pk": {"S": partition}, f"{index}_sk": {"S": sort}}
    return item | key_of(type(record), record.id)


def from_item(kind: type[R], item: Item) -> R:
    fields = from_attribute({"M": item})
    if fields["format"] > FORMAT:
        raise NewerFormat(f"{fields['pk']} has format {fields['format']}; this is {FORMAT}")
    if fields["format"] == 1:
        fields = _from_format_1(kind, fields)
    if fields["format"] <= 3:
        fields = _from_format_3(kind, fields)
    return msgspec.convert(fields, kind)


def _from_format_3(kind: type[Record], fields: Item) -> Item:
    """An item of format 3 may be one of format 1 that was rewritten, and still have its gaps."""
    if kind is Reminder and "doubt" in fields:
        fields["ambiguous_refusal"] = fields.pop("doubt")
    if kind is Pacer and fields.get("problem") and not fields.get("trouble"):
        # Format 1 kept only the code of an account problem.
        at = fields["refused_at"]
        fields |= {"trouble": "account", "code": fields["problem"]}
        fields |= {"trouble_since": at, "trouble_at": at}
    if kind is PatientReply and not (fields.get("phone_key") or fields.get("recipient")):
        # Format 1 kept the phone's key only as the owner of a reply whose writer was not known.
        fields["phone_key"] = fields["recipient_key"]
    return fields


def _from_format_1(kind: type[Record], fields: Item) -> Item:
    """An item is migrated as it is read, and stored in the new format at its next write."""
    fields = {_RENAMED_SINCE_1.get(name, name): value for name, value in fields.items()}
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
        fields["notices"] = [_notice_in_format_1(fields)]
    return fields


def _notice_in_format_1(reminder: Item) -> Notice:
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
        quote=Quote(reminder["quoted_at"], facts=(("start", 0),)) if is_visit else None,
        outcome=_NOTICE_OUTCOMES.get(state, "unknown" if reminder["maybe_sent"] else "failed"),
        code=code,
    )
