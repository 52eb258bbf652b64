"""Operations on recipients."""

from dataclasses import dataclass
from typing import Annotated, Self

from duebell import table
from duebell.domain.addresses import CHANNELS, Channel, masked
from duebell.domain.recipient import Consent, PatientReply, Recipient
from duebell.domain.record import END_OF_TIME, epoch, utc
from duebell.intake.fields import AnyCase, IsoTime, Reference
from duebell.operations.base import After, NotFound, Operation, Refusal
from duebell.ports import Dependencies
from duebell.privacy.consent import find_recipient, set_opted_out
from duebell.privacy.erasure import erase
from duebell.queries import first_page, keys_by_time, read_records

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
    def of(cls, deps: Dependencies, person: Recipient) -> Self:
        consents = deps.store.get_many(Consent, (a.key for a in person.addresses.values()))
        blocked = {
            channel: consents[address.key].blocked_by
            for channel, address in person.addresses.items()
            if address.key in consents and consents[address.key].blocked_by
        }
        return cls(
            person.reference,
            blocked | {c: person.refuses(c) for c in CHANNELS if person.refuses(c)},
        )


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
    found: bool  # whether anything was held under that reference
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


class ShowRecipient(Operation[RecipientView], name="recipient", role="desk"):
    recipient: Reference

    def run(self, deps: Dependencies) -> RecipientView:
        person = find_recipient(deps, self.recipient)
        if person.erased or not person.etag:
            raise NotFound(f"there is no recipient {self.recipient}")
        shown = {channel: masked(channel, a.value) for channel, a in person.addresses.items()}
        blocked = ConsentView.of(deps, person).blocked
        return RecipientView(self.recipient, shown, person.language, person.timezone, blocked)


class OptOut(Operation[ConsentView], name="opt-out", role="act"):
    recipient: Reference
    channel: Annotated[Channel, AnyCase] | None = None

    def run(self, deps: Dependencies) -> ConsentView:
        return _set_consent(deps, self.recipient, self.channel, out=True)


class OptIn(Operation[ConsentView], name="opt-in", role="act"):
    recipient: Reference
    channel: Annotated[Channel, AnyCase] | None = None

    def run(self, deps: Dependencies) -> ConsentView:
        return _set_consent(deps, self.recipient, self.channel, out=False)


class Erase(Operation[ErasureView], name="erase", role="act"):
    recipient: Reference

    def run(self, deps: Dependencies) -> ErasureView:
        person = find_recipient(deps, self.recipient)
        deleted = erase(deps, person)
        found = bool(deleted or (person.etag and not person.erased))
        return ErasureView(self.recipient, found, dict(deleted))


class Replies(Operation[RepliesPage], name="replies", role="desk"):
    """Oldest first."""

    since: IsoTime | None = None
    after: After = None

    def run(self, deps: Dependencies) -> RepliesPage:
        since_at = epoch(self.since) if self.since else 0
        found = keys_by_time(deps.store, "work", table.REPLIES, since_at, END_OF_TIME, self.after)
        keys, after = first_page(found, _REPLIES_PAGE)
        views = [
            ReplyView(utc(r.at), r.recipient, r.reminder, r.phone, r.text, r.effect)
            for r in read_records(deps.store, PatientReply, keys)
        ]
        return RepliesPage(views, after)


def _set_consent(
    deps: Dependencies, recipient: str, channel: Channel | None, *, out: bool
) -> ConsentView:
    person = find_recipient(deps, recipient)
    if person.erased:
        raise Refusal(f"{recipient} was erased, and is sent nothing")
    set_opted_out(deps, person, [channel] if channel else CHANNELS, out)
    return ConsentView.of(deps, find_recipient(deps, recipient))
