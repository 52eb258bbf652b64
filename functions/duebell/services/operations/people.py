"""Operations on recipients."""

from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Self

from pydantic import Field

from duebell.config import CHANNELS, Channel
from duebell.domain.letter import masked
from duebell.domain.recipient import Consent, PatientReply, Recipient
from duebell.domain.record import utc
from duebell.ports import World
from duebell.services.consent import find_recipient, set_opted_out
from duebell.services.erase import erase
from duebell.services.fields import AnyCase, Moment, Reference
from duebell.services.indexes import read_keys, read_records
from duebell.services.operations.base import NotFound, Operation, Refusal

_REPLIES_PAGE = 500

STILL_HELD = (
    "The table's point-in-time backups hold the deleted data for up to 35 days.",
    "Files in the drop bucket hold what was exported until they expire, after about 9 days.",
    "Providers keep their own logs of what they sent; ask them to delete those.",
    "Logs hold the ids of reminders, but no contact detail or text, until they expire.",
    "On a shared phone, replies that followed a text to somebody else stay with that person.",
    "An opt-out stays, as a keyed hash of the address.",
)


@dataclass(frozen=True)
class ConsentView:
    recipient: str
    blocked: dict[str, str]  # by channel, why

    @classmethod
    def of(cls, world: World, person: Recipient) -> Self:
        consents = world.store.get_many(Consent, (a.key for a in person.addresses.values()))
        blocked = {
            channel: consents[address.key].blocked_by
            for channel, address in person.addresses.items()
            if address.key in consents and consents[address.key].blocked_by
        }
        return cls(person.reference, blocked | dict.fromkeys(person.opted_out, "opted-out"))


@dataclass(frozen=True)
class RecipientView:
    id: str
    addresses: dict[str, str]  # by channel, masked
    language: str
    timezone: str
    blocked: dict[str, str]


@dataclass(frozen=True)
class ErasureView:
    recipient: str
    deleted: dict[str, int]
    still_held: tuple[str, ...] = STILL_HELD


@dataclass(frozen=True)
class ReplyView:
    at: str
    recipient: str
    reminder: str
    phone: str
    text: str
    effect: str


@dataclass(frozen=True)
class RepliesPage:
    replies: list[ReplyView]
    after: str | None


class ShowRecipient(Operation):
    NAME = "recipient"
    ACTS = False

    recipient: Reference

    def run(self, world: World) -> RecipientView:
        person = find_recipient(world, self.recipient)
        if person.erased or not person.stamp:
            raise NotFound(f"there is no recipient {self.recipient}")
        shown = {channel: masked(channel, a.value) for channel, a in person.addresses.items()}
        blocked = ConsentView.of(world, person).blocked
        return RecipientView(self.recipient, shown, person.language, person.timezone, blocked)


class OptOut(Operation):
    NAME = "opt-out"

    recipient: Reference
    channel: Annotated[Channel, AnyCase] | None = None

    def run(self, world: World) -> ConsentView:
        person = find_recipient(world, self.recipient)
        if person.erased:
            raise Refusal(f"{self.recipient} was erased, and is sent nothing")
        channels = [self.channel] if self.channel else CHANNELS
        set_opted_out(world, person, channels, out=self.NAME == OptOut.NAME)
        return ConsentView.of(world, find_recipient(world, self.recipient))


class OptIn(OptOut):
    NAME = "opt-in"


class Erase(Operation):
    NAME = "erase"

    recipient: Reference

    def run(self, world: World) -> ErasureView:
        return ErasureView(self.recipient, dict(erase(world, self.recipient)))


class Replies(Operation):
    """Oldest first."""

    NAME = "replies"
    ACTS = False

    since: Moment | None = None
    after: Annotated[str, Field(pattern=r"^[0-9]{10}/[\w-]+$", max_length=64)] | None = None

    def run(self, world: World) -> RepliesPage:
        start = f"{self.after} " if self.after else f"{int(self.since or 0):010d}"
        keys = list(islice(read_keys(world.store, "work", "reply", start, "~"), _REPLIES_PAGE))
        views = [
            ReplyView(utc(r.at), r.recipient, r.reminder, r.phone, r.text, r.effect)
            for r in read_records(world.store, PatientReply, keys)
        ]
        return RepliesPage(views, keys[-1] if len(keys) == _REPLIES_PAGE else None)
