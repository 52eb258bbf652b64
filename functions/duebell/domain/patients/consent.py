"""Why nothing may go to an address. Lifting one reason leaves the others."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from duebell.domain.channels import REPLY_CHANNEL, TRAITS
from duebell.domain.copying import replace
from duebell.domain.limits import LEASE_S
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import Maintained

WRONG_NUMBER = "wrong-number"
BY_TEXT = (WRONG_NUMBER, "stop")  # what the phone's owner asked for, and may take back
OPT_OUTS = (*BY_TEXT, "opted-out", "unsubscribed", "complaint")  # unlike a bounce, a person's wish
LANDLINE, NO_CALLS = "landline", "no-calls"  # One stops only texts, and the other only calls.
UNREAD_REPLY = "unread-reply"  # why a reminder waits while its phone is held

_MAX_PER_REASON = 5
_MAX_HOLDERS = 100
_MAX_UNREAD = 200  # A flood of texts must not make the item too big to take a STOP.


class Block(NamedTuple):
    reason: str
    at: float  # 0 if that is not known
    reply: str = ""  # the patient's text that asked for it
    person: str = ""  # the key of the patient whom staff opted out


@dataclass(frozen=True, kw_only=True)
class Consent(Maintained):
    """Its id is an address's keyed hash, so it covers all who share it and outlives an erasure."""

    KIND = "consent"

    blocks: tuple[Block, ...] = ()  # oldest first
    no_calls: Block | None = None  # This is apart, so that nothing about texts can lift it.
    # The keys of patients who were opted in after the latest block, while it stays for the others.
    exempt: tuple[str, ...] = ()
    # The keys of recipients who have had the address. The index finds only their main one.
    holders: tuple[str, ...] = ()
    # When each reply came that was not understood and is not yet handled, by the reply's id.
    unread: dict[str, float] = field(default_factory=dict)

    @property
    def is_held(self) -> bool:
        """Whether reminders wait for somebody to read a reply. That is no opt-out."""
        return bool(self.unread)

    @property
    def blocked_by(self) -> str:
        """The most telling reason; empty if there is none."""
        reasons = [block.reason for block in self.blocks]
        return next((each for each in (*OPT_OUTS, *reasons) if each in reasons), "")

    def for_person(self, person: Recipient, channel: str = REPLY_CHANNEL) -> Self:
        """As it applies to one of those who share the address. It is never stored."""
        is_exempt = any(key in self.exempt for key in person.chart_keys)
        own = replace(self, blocks=()) if is_exempt else self
        if not TRAITS[channel].is_spoken:
            return own
        shared = (each for each in own.blocks if each.reason != LANDLINE)
        return replace(own, blocks=(*shared, *filter(None, [self.no_calls])))

    def with_block(self, new: Block) -> Self:
        if new.reason == NO_CALLS:
            return self if self.no_calls else replace(self, no_calls=new)
        alike = [block for block in self.blocks if block.reason == new.reason]
        if any((block.reply, block.person) == (new.reply, new.person) for block in alike):
            return replace(self, exempt=()) if self.exempt else self
        surplus = alike[1:-_MAX_PER_REASON]  # the first stays, for its date
        kept = (each for each in self.blocks if each not in surplus)
        return replace(self, blocks=(*kept, new), exempt=())

    def as_before(self, block: Block, exempt: tuple[str, ...]) -> Self:
        """Takes a block back, with the opt-ins that it ended, unless a newer block has come."""
        rest = self.without(lambda each: each == block)
        is_latest = block in self.blocks[-1:] and rest.blocks
        return (
            replace(rest, exempt=tuple(dict.fromkeys((*exempt, *rest.exempt))))
            if is_latest
            else rest
        )

    def with_opt_in(self, person: Recipient, others: Iterable[Recipient]) -> Self:
        """Nobody knows whose a STOP was, so it stays for the others who have the address."""
        own = person.chart_keys
        rest = self.without(lambda block: block.reason not in OPT_OUTS or block.person in own)
        if not any(rest.for_person(each).blocks for each in others):
            return self.without(lambda _: True)
        return rest if person.id in rest.exempt else replace(rest, exempt=(*rest.exempt, person.id))

    def with_unread(self, reply: str, at: float) -> Self:
        if reply in self.unread:
            return self
        newest = sorted(self.unread.items(), key=lambda each: each[1])[1 - _MAX_UNREAD :]
        return self._holding(dict(newest) | {reply: at}, at)

    def without_unread(self, reply: str, now: float) -> Self:
        others = {id: at for id, at in self.unread.items() if id != reply}
        return self._holding(others, now) if reply in self.unread else self

    def _holding(self, unread: dict[str, float], now: float) -> Self:
        """Upkeep looks once every function that was running at this moment has ended."""
        next_check_at = max(now + LEASE_S, self.next_check_at or 0)
        return replace(self, unread=unread, next_check_at=next_check_at)

    def with_holders(self, keys: Iterable[str]) -> Self:
        holders = tuple(dict.fromkeys((*self.holders, *keys)))[-_MAX_HOLDERS:]
        return self if self.etag and holders == self.holders else replace(self, holders=holders)

    def without(self, is_lifted: Callable[[Block], object]) -> Self:
        kept = tuple(block for block in self.blocks if not is_lifted(block))
        exempt = self.exempt if kept else ()
        return self if kept == self.blocks else replace(self, blocks=kept, exempt=exempt)
