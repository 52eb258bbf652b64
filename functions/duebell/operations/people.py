"""Operations on recipients."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

from duebell.desk.standings import read_standings
from duebell.domain.channels import ADDRESS_KINDS, CHANNELS, REPLY_CHANNEL, Channel
from duebell.domain.patients.addresses import masked
from duebell.domain.patients.consent import Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import DAY_S
from duebell.formats.records.fields import AnyCase, Reference
from duebell.operation import NotFound, Operation, Refusal
from duebell.ports import Dependencies
from duebell.privacy.consent import (
    NEEDS_START,
    find_recipient,
    keys_on,
    needs_start,
    opt_in,
    opt_out,
)
from duebell.privacy.erasure import erase, is_known
from duebell.queries import visits_of
from duebell.reporting.opt_outs import count_opt_out, site_of, uncount_opt_out
from duebell.reporting.visits import count_in_advance, count_visit

_A_MISTAKE_WITHIN_S = DAY_S  # The report forgets an opt-out that staff undo this soon.

STILL_HELD = (
    "The table's point-in-time backups hold the deleted data for up to 35 days.",
    "Files in the drop bucket hold what was exported until they expire, after 7 to 9 days.",
    "Providers keep their own logs of what they sent; ask them to delete those.",
    "Logs hold the ids of reminders, but no contact detail or text, until they expire.",
    "On a shared phone, replies that are filed under somebody else stay with that person.",
    "An opt-out stays, as a keyed hash of the address.",
    "The monthly report keeps their visits as counts, by time and site.",
)


@dataclass(frozen=True)
class ConsentView:
    recipient: str
    blocked: dict[str, str]  # by channel, why
    # After an opt-in, these share an address with the recipient, and stay opted out.
    still_opted_out: tuple[str, ...] = ()
    is_known: bool = True  # False if duebell has no address for them, as after a typing error

    @classmethod
    def of(cls, deps: Dependencies, person: Recipient) -> Self:
        consents = deps.store.get_many(Consent, sorted(person.address_keys))
        channels = [each for each in CHANNELS if each in (*ADDRESS_KINDS, *deps.config.channels)]
        blocked = {
            channel: reason
            for channel in channels
            for key in reversed(keys_on(person, channel))  # Their own address has the last word.
            if key in consents and (reason := consents[key].for_person(person, channel).blocked_by)
        }
        return cls(
            person.reference,
            blocked | {c: person.refuses(c) for c in channels if person.refuses(c)},
            is_known=bool(person.all_addresses),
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
    barred: bool = True  # whether imports refuse the reference from now on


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


class SetConsent(Operation[ConsentView], name="set-consent", role="desk-act", staff="desk"):
    """For the front desk. It takes one channel at a time, and so cannot undo a death."""

    recipient: Reference
    channel: Annotated[Channel, AnyCase]
    allowed: bool

    def run(self, deps: Dependencies) -> ConsentView:
        is_texts = self.allowed and self.channel == REPLY_CHANNEL
        if is_texts and needs_start(deps, find_recipient(deps, self.recipient)):
            raise Refusal(NEEDS_START)
        return _set_consent(deps, self.recipient, self.channel, out=not self.allowed)


class Erase(Operation[ErasureView], name="erase", role="act"):
    recipient: Reference
    only_if_found: bool = False  # Otherwise even a reference that holds nothing is barred for good.

    def run(self, deps: Dependencies) -> ErasureView:
        person = find_recipient(deps, self.recipient)
        if self.only_if_found and not is_known(deps.store, person):
            return ErasureView(self.recipient, found=False, deleted={}, still_held=(), barred=False)
        if not person.erased:
            _count_before_erasure(deps, person)
        deleted = erase(deps, person)
        found = bool(deleted or (person.etag and not person.erased))
        return ErasureView(self.recipient, found, dict(deleted))


def _set_consent(
    deps: Dependencies, recipient: str, channel: Channel | None, *, out: bool
) -> ConsentView:
    person, now = find_recipient(deps, recipient), deps.runtime.now()
    if person.erased:
        raise Refusal(f"{recipient} was erased, and is sent nothing")
    channels = [channel] if channel else CHANNELS
    if out:
        opt_out(deps, person, channels, now)
        address = person.address_on(channel) if channel else person.main_address
        count_opt_out(deps, address.key if address else person.id, now, site_of(deps, [person]))
        return ConsentView.of(deps, find_recipient(deps, recipient))
    refused = set(person.opted_out)
    others = tuple(opt_in(deps, person, channels))
    keys = [key for each in channels for key in keys_on(person, each)]
    consents = deps.store.get_many(Consent, keys)
    blocked = {key for key, each in consents.items() if each.blocks or each.no_calls}
    # Somebody with no address of their own was counted under their own key.
    keys += [person.id] * any(not person.address_on(each) for each in set(channels) & refused)
    for key in dict.fromkeys(key for key in keys if key not in blocked):
        uncount_opt_out(deps, key, now - _A_MISTAKE_WITHIN_S, now)
    return replace(ConsentView.of(deps, find_recipient(deps, recipient)), still_opted_out=others)


def _count_before_erasure(deps: Dependencies, person: Recipient) -> None:
    """The report keeps their visits, the coming ones as they stand now."""
    now, visits = deps.runtime.now(), list(visits_of(deps, person))
    for visit, history, _, standing, is_given_away, _ in read_standings(deps, visits):
        if not is_given_away:
            count_visit(deps, visit, history.reminders.values(), now)
        if visit.is_counted(visit.start_at) and not visit.is_counted(now):
            count_in_advance(deps, visit, standing)
