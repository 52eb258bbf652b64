"""What the statements about a patient come to."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypedDict

from duebell.domain.channels import ADDRESS_KINDS, CALL_CHANNEL, MAILBOX, PHONE, TRAITS
from duebell.domain.copying import replace
from duebell.domain.patients.contacts import ADULT
from duebell.domain.patients.recipient import GUARANTOR, GUARDIAN, Address, RankedAddress, Recipient
from duebell.domain.statements import Newest, Statement, Statements, merge, newness, without

AddressKey = Callable[[str, str], str]  # of a channel and an address

ADDRESSES = {channel: kind.field for channel, kind in ADDRESS_KINDS.items()}
NAMES = ("name", "first_name", "last_name")
GUARDIANS = {c: kind.guardian_field for c, kind in ADDRESS_KINDS.items() if kind.guardian_field}
ADULT_FROM = "adult_from"
DIAL_ONLY = "dial_only"  # It is stated with a blank phone, and any later phone takes its place.
DETAILS = (
    *(*ADDRESSES.values(), *GUARDIANS.values(), *NAMES),
    *("language", "timezone", ADULT_FROM, DIAL_ONLY),
)

# A refusal's value is YES or blank, so that it wins a tie.
YES = "yes"
NO_CONSENT = {c: traits.consent_field for c, traits in TRAITS.items() if traits.consent_field}
NOT_CHOSEN = {channel: f"{channel}_not_chosen" for channel in TRAITS}  # by `reminder_channel`
DO_NOT_CALL = "do_not_call"
# It is kept for each channel, since staff may lift it for one.
DO_NOT_CONTACT = {channel: f"{channel}_do_not_contact" for channel in NO_CONSENT}
# These are the refusals that a record's field makes, and the only ones that it can lift.
REFUSED_BY = {
    **{f"{channel}_consent": (name,) for channel, name in NO_CONSENT.items()},
    "may_call": (DO_NOT_CALL,),
    "may_contact": tuple(DO_NOT_CONTACT.values()),
}
CHANNEL_REFUSALS = (
    *NO_CONSENT.items(),
    *NOT_CHOSEN.items(),
    *DO_NOT_CONTACT.items(),
    (CALL_CHANNEL, DO_NOT_CALL),
)
DECEASED = "deceased"
MAY_BE_DECEASED = "may_be_deceased"  # Unlike a death, a later record can undo this.
DEATHS = (DECEASED, MAY_BE_DECEASED)
REFUSALS = (*(name for _, name in CHANNEL_REFUSALS), *DEATHS)

MERGED_INTO = "merged_into"
INHERITED = "inherited.{}"  # a detail of a chart that was merged into this one

_MAX_CHOICES = 12
_MAX_MENTIONED = 40


class Refusals(TypedDict):
    no_consent: tuple[str, ...]
    wants_calls: bool
    deceased: bool


def with_statements(person: Recipient, new: Iterable[Statement], key_of: AddressKey) -> Recipient:
    statements = _without_replaced_dial_only(merge(person.statements, new))
    standing, rival = Newest(statements), Newest(statements, at_best=True)
    details = details_in(standing)

    def address(channel: str, value: str) -> Address:
        known = person.addresses.get(channel)
        return known if known and known.value == value else Address(value, key_of(channel, value))

    guardian = {c: address(c, details[f]) for c, f in GUARDIANS.items() if f in details}
    if details.get(ADULT_FROM) == ADULT and not person.adult_from:
        # The first birth date shows an adult, so any "guardian" was a guarantor, often themselves.
        # It still never counts as private, because they may only just have come of age.
        former = [(c.address.key, True) for c in person.choices if c.rank == GUARDIAN]
        person = with_mentions(person, former)
        person = replace(person, choices=tuple(c for c in person.choices if c.rank != GUARDIAN))
    person = replace(person, adult_from=details.get(ADULT_FROM, ""))
    return replace(
        with_choices(person, (RankedAddress(each, c, GUARDIAN) for c, each in guardian.items())),
        statements=statements,
        guardian=guardian,
        addresses={c: address(c, details[f]) for c, f in ADDRESSES.items() if f in details},
        is_address_disputed=_main_address(details) != _main_address(details_in(rival)),
        language=details.get("language", ""),
        timezone=details.get("timezone", ""),
        names={name: details[name] for name in NAMES if name in details},
        dial_only="" if PHONE.field in details else details.get(DIAL_ONLY, ""),
        **_standing_refusals(standing, rival),
    )


def with_choices(person: Recipient, choices: Iterable[RankedAddress]) -> Recipient:
    """The oldest give way. A visit that chose one of those then has no address, and is listed."""
    new = [each for each in dict.fromkeys(choices) if each not in person.choices]
    new = [each for each in new if each.rank != GUARDIAN or person.adult_from != ADULT]
    return replace(person, choices=(*person.choices, *new)[-_MAX_CHOICES:]) if new else person


def with_mentions(person: Recipient, mentions: Iterable[tuple[str, bool]]) -> Recipient:
    """Each is an address's key, and whether it was given as their guardian's."""
    known = dict(person.mentioned)
    for key, is_guardians in mentions:
        known[key] = known.get(key) or is_guardians
    newest = dict([*known.items()][-_MAX_MENTIONED:])
    return person if newest == person.mentioned else replace(person, mentioned=newest)


def is_guardians_rank(person: Recipient, rank: int) -> bool:
    return rank == GUARDIAN or (rank == GUARANTOR and person.adult_from != ADULT)


def with_refusals(person: Recipient, statement: Statement) -> Recipient:
    """As `with_statements`, for a statement that has only refusals and so needs no address keys."""
    statements = merge(person.statements, [statement])
    refusals = _standing_refusals(Newest(statements), Newest(statements, at_best=True))
    return replace(person, statements=statements, **refusals)


def refusals_of(person: Recipient) -> dict[str, str]:
    readings = Newest(person.statements), Newest(person.statements, at_best=True)
    return {name: YES for name in REFUSALS if any(each.values.get(name) for each in readings)}


def without_details(person: Recipient) -> Recipient:
    """The messages that gave them are forgotten too, so that one which is sent again counts."""
    kept = without(person.statements, lambda _, field: field not in (*REFUSALS, MERGED_INTO))
    blank = replace(person, addresses={}, names={}, name_key="", language="", timezone="")
    blank = replace(blank, guardian={}, adult_from="", choices=(), mentioned={}, dial_only="")
    return replace(blank, statements=kept, message_ids=(), is_address_disputed=False)


def details_in(newest: Newest) -> dict[str, str]:
    """Blank ones are left out. A merged chart fills a gap, unless that was cleared afterwards."""
    details = {name: newest.values[name] for name in DETAILS if newest.values.get(name)}
    for field, value in newest.values.items():
        name = field.partition(".")[2]
        cleared_by = PHONE.field if name == DIAL_ONLY else name
        if name and name not in details and not newest.is_after(newest.of(cleared_by), field):
            details[name] = value
    return details


def _without_replaced_dial_only(statements: Statements) -> Statements:
    if not any(DIAL_ONLY in each.values for each in statements):
        return statements
    phone = newness(Newest(statements).of(PHONE.field).span)
    return without(statements, lambda each, name: name == DIAL_ONLY and newness(each.span) < phone)


def _main_address(details: Mapping[str, str]) -> str:
    return details.get(PHONE.field) or details.get(MAILBOX.field, "")


def _standing_refusals(standing: Newest, rival: Newest) -> Refusals:
    """A refusal counts for as long as it may be the last word."""
    refused = {name for name in REFUSALS if standing.values.get(name) or rival.values.get(name)}
    channels = sorted({channel for channel, name in CHANNEL_REFUSALS if name in refused})
    allowed = {name for name in REFUSALS if name in standing.values} - refused
    prefers_calls = NOT_CHOSEN[CALL_CHANNEL] in allowed and NOT_CHOSEN[PHONE.channel] in refused
    return {
        "no_consent": tuple(channels),
        "wants_calls": prefers_calls or NO_CONSENT[CALL_CHANNEL] in allowed,
        "deceased": not refused.isdisjoint(DEATHS),
    }
