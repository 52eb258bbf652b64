"""Stores what a request says of patients. An absent detail is kept, and a blank one is cleared."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from duebell.domain.channels import PHONE, REPLY_CHANNEL, TRAITS
from duebell.domain.copying import replace
from duebell.domain.patients import details
from duebell.domain.patients.contacts import adult_from, coming_of_age
from duebell.domain.patients.details import (
    NAMES,
    REFUSALS,
    YES,
    with_choices,
    with_mentions,
    with_statements,
)
from duebell.domain.patients.name_keys import name_key_of
from duebell.domain.patients.recipient import GUARDIAN, RankedAddress, Recipient
from duebell.domain.record import day_of
from duebell.domain.schedule.source import Appointment
from duebell.domain.statements import Newest, Span, Statement, with_message_id
from duebell.formats.records.models import (
    Cancellation,
    Contact,
    RecipientRecord,
    may_be_followed_up,
    stored_names,
)
from duebell.intake.batch import Batch, Entry, RecordOutcome
from duebell.intake.patients.choices import choices_in_record, mentions_in_record
from duebell.intake.patients.holders import Mention, register_holders
from duebell.intake.planning.reconcile import replan_visit
from duebell.intake.writing import update_all
from duebell.ports import update
from duebell.privacy.consent import address_key
from duebell.privacy.former_holders import note_former_holder
from duebell.privacy.name_search import file_other_surnames
from duebell.queries import owned_by
from duebell.table import keep_until

_MAX_PHONES = 10
_FACTS = (
    *("addresses", "guardian", "choices", "mentioned", "adult_from"),
    *("language", "timezone", "names", "dial_only", "no_consent", "wants_calls", "deceased"),
)


class Said(NamedTuple):
    statement: Statement
    message_id: str = ""
    choices: Sequence[RankedAddress] = ()  # the addresses that came with a guardian, or in a list
    mentioned: Sequence[RankedAddress] = ()  # Only their keys are stored.


def said_in(batch: Batch, entries: Iterable[Entry[Contact]]) -> dict[str, list[Said]]:
    """By the key of the chart that they name. A file's rows make one statement together."""
    unwanted = set(NAMES) - set(stored_names(batch.deps.config))
    together: dict[str, dict[tuple[Span, str], dict[str, str]]] = defaultdict(dict)
    chosen: dict[str, list[RankedAddress]] = defaultdict(list)
    mentioned: dict[str, list[RankedAddress]] = defaultdict(list)
    in_order = sorted(entries, key=lambda each: each.spans.own.earliest)
    # A patient's rows count together, from the newest of those that give their details.
    current = (each for each in in_order if not _is_history(batch, each.record))
    export_spans = {each.record.person: each.spans.rest for each in current}
    for entry in in_order:
        record, key = entry.record, batch.key_of(entry.record.person)
        is_row = not isinstance(record, RecipientRecord)
        values = {k: v for k, v in _values_in(batch, record).items() if k not in unwanted}
        is_history = batch.dating.is_export and _is_history(batch, record)
        values = only_refusals(values) if is_history else values
        choices = () if is_history else choices_in_record(batch.deps, record) or ()
        chosen[key] += (each for each in choices if each.address.value)
        mentioned[key] += mentions_in_record(batch.deps, record)
        if is_row and not (values or choices or record.mentioned):
            continue
        span = entry.spans.own
        if is_row and batch.dating.is_export:
            span = export_spans.get(record.person, entry.spans.rest)
        so_far = together[key].setdefault((span, entry.notes.message_id), {})
        for name, value in values.items():
            if name in record.columns and _is_earlier_choice(
                so_far.get(name), chosen[key], record.columns[name]
            ):
                continue
            # One visit's row does not undo the number, or the refusal, on another's.
            if value or not (is_row and name in so_far):
                so_far[name] = value
    return {
        key: [
            Said(Statement(span, values), id, chosen[key], mentioned[key])
            for (span, id), values in own.items()
        ]
        for key, own in together.items()
    }


def only_refusals(values: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in values.items() if name in REFUSALS and value}


def store_patients(batch: Batch, said: Mapping[str, Sequence[Said]]) -> dict[str, RecordOutcome]:
    """Returns what came of each chart, by its key."""
    before = {key: batch.charts[key] for key in said}
    batch.new_patients |= {key for key, chart in before.items() if not chart.etag}
    register_holders(batch, {key: _addresses_in(own) for key, own in said.items()})
    update_charts(batch, before, lambda key, chart: _with_said(batch, chart, said[key]))
    return {key: _outcome(before[key], batch.charts[key], said[key]) for key in said}


def update_charts(
    batch: Batch, keys: Iterable[str], change: Callable[[str, Recipient], Recipient]
) -> None:
    """Every change to how a patient is reached goes through here."""
    deps, before = batch.deps, {key: batch.charts[key] for key in keys}

    def changed(key: str, old: Recipient) -> Recipient:
        if old.erased or ((new := change(key, old)) == old and old.etag):
            return old
        if old.etag and all(getattr(old, name) == getattr(new, name) for name in _FACTS):
            return new
        had, has = old.phone, new.phone
        if had and had != has:
            note_former_holder(deps, had.key, key)
        phones = [each.address.key for each in new.choices if each.channel == REPLY_CHANNEL]
        phones += [has.key] if has else []
        return replace(
            new,
            phones=tuple(dict.fromkeys([*new.phones, *phones]))[-_MAX_PHONES:],
            readdressed=old.readdressed or (bool(old.etag) and _may_be_reached_anew(old, new)),
            next_check_at=keep_until(Recipient, deps.config, batch.now),
        )

    batch.charts |= update_all(deps, before, changed)
    file_other_surnames(deps, (batch.charts[key] for key in before))
    for key, old in before.items():
        new = batch.charts[key]
        if not new.erased and (new.readdressed or _may_be_reached_anew(old, new)):
            batch.readdressed.add(key)


def stated(batch: Batch, chart: Recipient, statements: Iterable[Statement]) -> Recipient:
    new = with_statements(chart, statements, partial(address_key, batch.deps))
    if new.names == chart.names and (new.name_key or not new.names):
        return new
    return replace(new, name_key=name_key_of(new.names, batch.deps.keyed_hash))


def replan_for_new_address(batch: Batch, key: str) -> None:
    """After the batch's own visits, so that no time is repeated that they are about to change."""
    deps, person = batch.deps, batch.charts[key]
    for visit in owned_by(deps.store, Appointment, key, leaving_out=batch.planned_afresh):
        due_soon = replan_visit(deps, visit, batch.replanner_for(visit), readdressed=True)
        batch.due_soon |= due_soon or set()

    def finish(current: Recipient) -> Recipient:
        is_done = current.readdressed and current.addresses == person.addresses
        return replace(current, readdressed=False) if is_done else current

    update(deps.store, person, finish)


def _is_earlier_choice(value: str | None, chosen: Iterable[RankedAddress], rank: int) -> bool:
    """Whether another row had the address in an earlier column, which then stays the patient's."""
    return any(each.address.value == value and each.rank < rank for each in chosen)


def _is_history(batch: Batch, record: Contact) -> bool:
    """An export may go years back, and nothing needs the details of those patients."""
    config, now = batch.deps.config, batch.now
    if not isinstance(record, Cancellation) or may_be_followed_up(config, record, now):
        return False
    return 0 < record.start_at(config) < now


def _values_in(batch: Batch, record: Contact) -> dict[str, str]:
    values = record.details
    today = day_of(batch.now, batch.deps.config.zone)
    if record.dial_only:
        values[details.DIAL_ONLY] = record.dial_only
    if record.birth_date:
        values[details.ADULT_FROM] = adult_from(record.birth_date, today)
    if isinstance(record, RecipientRecord):  # A guardian on a visit's row is that visit's alone.
        is_adult = record.birth_date and coming_of_age(record.birth_date) <= today
        given = record.model_fields_set.intersection(details.GUARDIANS.values())
        values |= {name: "" if is_adult else getattr(record, name) for name in sorted(given)}
    for field, names in details.REFUSED_BY.items():
        if (consents := values.pop(field, None)) is not None:
            values |= dict.fromkeys(names, "" if consents else YES)
    if (chosen := values.pop("reminder_channel", None)) is not None:
        values |= {name: "" if c in chosen else YES for c, name in details.NOT_CHOSEN.items()}
    if record.may_be_deceased or "deceased" in record.model_fields_set:
        values[details.MAY_BE_DECEASED] = YES if record.may_be_deceased else ""
    if values.pop("deceased", None):  # only staff can undo a death
        values[details.DECEASED] = YES
    return values


def _with_said(batch: Batch, chart: Recipient, said: Sequence[Said]) -> Recipient:
    ids, statements = chart.message_ids, []
    for statement, message_id, *_ in said:
        if message_id not in chart.message_ids:
            statements.append(statement)
            ids = with_message_id(ids, message_id)
    chart = stated(batch, chart, statements)
    chart = with_choices(chart, (choice for each in said for choice in each.choices))
    mentioned = (address for each in said for address in each.mentioned)
    marked = [(each.address.key, details.is_guardians_rank(chart, each.rank)) for each in mentioned]
    chart = with_mentions(chart, marked)
    return chart if ids is chart.message_ids else replace(chart, message_ids=ids)


def _addresses_in(said: Iterable[Said]) -> Iterator[Mention]:
    for statement, _, choices, mentioned in said:
        for channel, name in details.ADDRESSES.items():
            yield Mention(channel, statement.values.get(name, ""), is_indexed=name == PHONE.field)
        for channel, name in details.GUARDIANS.items():
            yield Mention(channel, statement.values.get(name, ""), is_indexed=False)
        yield from (
            Mention(each.channel, each.address.value, is_indexed=False)
            for each in (*choices, *mentioned)
        )


def _outcome(before: Recipient, after: Recipient, said: Sequence[Said]) -> RecordOutcome:
    if after.erased:
        return "stale"
    if not before.etag:
        return "created"
    if any(getattr(before, name) != getattr(after, name) for name in _FACTS):
        return "updated"
    standing = Newest(after.statements).values
    news = (each.statement.values for each in said if each.message_id not in before.message_ids)
    is_overruled = any(standing.get(k) != v for values in news for k, v in values.items())
    return "stale" if is_overruled else "unchanged"


def _may_be_reached_anew(before: Recipient, after: Recipient) -> bool:
    gained = after.addresses.keys() - before.addresses.keys()
    kept = (c for c in after.addresses.keys() - gained if not TRAITS[c].address.is_token)
    changed = any(after.addresses[channel] != before.addresses[channel] for channel in kept)
    has_other_guardian = after.guardian != before.guardian or (
        after.adult_from != before.adult_from and any(c.rank == GUARDIAN for c in after.choices)
    )
    gained |= after.names.keys() - before.names.keys()  # A template may have been lacking one.
    is_alive_after_all = before.deceased and not after.deceased
    has_other_zone = after.timezone != before.timezone
    return bool(gained or changed or has_other_guardian or has_other_zone or is_alive_after_all)
