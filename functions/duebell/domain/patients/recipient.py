"""A person's contact details, and what is left of a record that was erased."""

from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from duebell.domain.channels import QUICKEST_FIRST, REPLY_CHANNEL, TRAITS
from duebell.domain.record import Maintained, Record
from duebell.domain.statements import Statements


class Address(NamedTuple):
    value: str
    key: str  # its keyed hash, which names its Consent


GUARDIAN = 0  # the rank of a guardian's address, which comes before the patient's own columns
GUARANTOR = -1  # a guardian's, mentioned with no birth date to show that the patient is a child


class RankedAddress(NamedTuple):
    address: Address
    channel: str
    rank: int


@dataclass(frozen=True, kw_only=True)
class Recipient(Maintained):
    """Its id is a keyed hash of the reference. Emptied, the same item is the tombstone."""

    KIND = "recipient"

    reference: str = ""
    statements: Statements = field(default=(), repr=False)  # all that the record system has said
    message_ids: tuple[str, ...] = ()

    # What the statements come to, as `details.with_statements` works it out.
    addresses: dict[str, Address] = field(default_factory=dict, repr=False)  # by channel
    is_address_disputed: bool = False  # a source that may be newer has another main address
    # The guardian on the patient's own record serves the visits that give no details of their own.
    guardian: dict[str, Address] = field(default_factory=dict, repr=False)  # by channel
    adult_from: str = field(default="", repr=False)  # an ISO date, if a birth date was given
    language: str = ""
    timezone: str = ""
    names: dict[str, str] = field(default_factory=dict, repr=False)  # name, first_name, last_name
    # A number with an extension, as in "+12025550143;ext=12". It is never texted, and is empty if
    # they have a phone.
    dial_only: str = field(default="", repr=False)
    no_consent: tuple[str, ...] = ()  # channels, by the record system's consents and choice
    wants_calls: bool = False  # The record system allows calls in so many words.
    deceased: bool = False

    name_key: str = ""  # The index finds them by this. `name_keys.py` makes it from `names`.

    # The addresses among which their visits have chosen, oldest first. `contacts.py` has the rule.
    choices: tuple[RankedAddress, ...] = field(default=(), repr=False)
    # With a confidential plan, these are the keys of all addresses that their records have named,
    # each with whether it was their guardian's. No relative may count one of them as private.
    # Without such a plan, only a former guardian's is kept.
    mentioned: dict[str, bool] = field(default_factory=dict)

    # These hold with no address known, and whatever address an import brings.
    opted_out: tuple[str, ...] = ()  # channels, by `opt-out`
    opted_out_at: dict[str, float] = field(default_factory=dict)  # by channel, where it is known
    erased: bool = False
    merged_into: str = ""  # the key of the record that took this one's place
    merged_from: tuple[str, ...] = ()
    phones: tuple[str, ...] = ()  # the keys of the last few, whose replies an erasure must find
    # Until an import has planned its visits for a new address. If that one dies, the next does.
    readdressed: bool = False

    @property
    def name(self) -> str:
        parts = (self.names.get(part) for part in ("first_name", "last_name"))
        return self.names.get("name") or " ".join(filter(None, parts))

    @property
    def chart_keys(self) -> tuple[str, ...]:
        """Its own key, and those of the charts that were merged into it."""
        return self.id, *self.merged_from

    @property
    def phone(self) -> Address | None:
        return self.addresses.get(REPLY_CHANNEL)

    @property
    def main_address(self) -> Address | None:
        """Those who share it are found together."""
        known = (self.addresses.get(c) for c in QUICKEST_FIRST if not TRAITS[c].address.is_token)
        return next(filter(None, known), None)

    @property
    def address_keys(self) -> set[str]:
        """The keys of every address to which a message about them may go."""
        return {each.key for each in self.all_addresses}

    @property
    def all_addresses(self) -> list[Address]:
        return [*self.addresses.values(), *(each.address for each in self.choices)]

    def address_on(self, channel: str) -> Address | None:
        return self.addresses.get(TRAITS[channel].address.channel)

    def channels_at(self, address_key: str) -> set[str]:
        own = {channel for channel, each in self.addresses.items() if each.key == address_key}
        return own | {each.channel for each in self.choices if each.address.key == address_key}

    def is_adult_on(self, day: date) -> bool:
        """False if their age is not known."""
        return "" < self.adult_from <= day.isoformat()

    def is_guardians(self, address: Address) -> bool:
        is_chosen = any(each.address == address and each.rank == GUARDIAN for each in self.choices)
        return is_chosen or self.mentioned.get(address.key, False)

    def refuses(self, channel: str) -> str:
        """Why nothing may go to this person on the channel, at any address.

        Whoever has said no to texts is not called either, unless their record asks for calls.
        """
        if self.erased or self.deceased:
            return "erased" if self.erased else "deceased"
        both = {channel, TRAITS[channel].address.channel}
        if not both.isdisjoint(self.opted_out):
            return "opted-out"
        refused = ({channel} if self.wants_calls else both).intersection(self.no_consent)
        return "no-consent" if refused else ""


@dataclass(frozen=True, kw_only=True)
class Tombstone(Record):
    """Its id is the keyed hash of a deleted record's. A reminder's id is never used again."""

    KIND = "tombstone"

    # An appointment's slot may go to somebody else, and its story then goes on from here.
    updated_at: float = 0
    revision: int = 0
    never_stored: bool = False  # it came after its patient was erased
