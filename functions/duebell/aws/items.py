"""Records as DynamoDB items: ordinary attributes, readable in the console."""

from typing import Any

import msgspec

from duebell import table
from duebell.aws.attributes import from_attribute, to_attribute
from duebell.aws.migrations.format_1 import from_format_1
from duebell.aws.migrations.format_3 import RemindersOf, from_format_3, with_earlier_reminders
from duebell.domain.record import Record
from duebell.ports import R

FORMAT = 4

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


def from_item(kind: type[R], item: Item, reminders_of: RemindersOf = lambda _: ()) -> R:
    return from_fields(kind, from_attribute({"M": item}), reminders_of)


def from_fields(kind: type[R], fields: dict[str, Any], reminders_of: RemindersOf) -> R:
    if fields["format"] > FORMAT:
        raise NewerFormat(f"{fields['pk']} has format {fields['format']}; this is {FORMAT}")
    if fields["format"] == 1:
        fields = from_format_1(kind, fields)
    if fields["format"] <= 3:
        fields = with_earlier_reminders(from_format_3(kind, fields), reminders_of)
    return msgspec.convert(fields, kind)
