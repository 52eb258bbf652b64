"""Merges two charts of one patient. Which chart is merged into which is one more stated field."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from duebell.domain.channels import CHANNELS, Channel
from duebell.domain.patients.consent import NO_CALLS, OPT_OUTS, WRONG_NUMBER, Consent
from duebell.domain.patients.details import (
    INHERITED,
    MERGED_INTO,
    details_in,
    refusals_of,
    with_choices,
    with_mentions,
)
from duebell.domain.patients.recipient import Recipient
from duebell.domain.schedule.changes import follow_merge
from duebell.domain.schedule.source import SOURCE_KINDS, Appointment
from duebell.domain.statements import Newest, Span, Statement, with_message_id, without
from duebell.formats.records.models import RecipientRecord, SourceRecord
from duebell.intake.batch import Batch, Entry
from duebell.intake.patients.upserts import Said, only_refusals, stated, update_charts
from duebell.intake.planning.reconcile import change_source
from duebell.privacy.erasure import mark_erased
from duebell.queries import owned_by


def merge_charts(batch: Batch, entry: Entry[RecipientRecord]) -> bool:
    """Returns whether that changed anything. An empty `merged_into` undoes a merge."""
    record, span = entry.record, entry.spans.own
    key, into = batch.key_of(record.id), record.merged_into and batch.key_of(record.merged_into)
    chart = batch.charts[key]
    message_id = entry.notes.message_id and f"merge/{entry.notes.message_id}"
    if chart.erased or into == key:
        return False
    statement = Statement(span, {MERGED_INTO: into or ""})
    if message_id not in chart.message_ids and _is_newest(chart, statement):
        if into and batch.person_with(into).id == key:  # the two were merged the other way
            if not _is_newest(batch.charts[into], statement):
                return False
            _change_back(batch, into, key, span)
        _set_survivor(batch, key, statement, message_id)
    _move_visits(batch, key)  # for a resend too, whose first try may have died here
    after = batch.charts[key]
    return (after.merged_into, after.erased) != (chart.merged_into, chart.erased)


def pass_to_survivors(batch: Batch, said: Mapping[str, Sequence[Said]]) -> None:
    """A row that still names a retired chart can stop messages, or fill a gap, but no more."""
    for key, own in said.items():
        if (retired := batch.charts[key]).merged_into:
            merged = Newest(retired.statements).of(MERGED_INTO).span
            statements = [Statement(s.span, only_refusals(s.values)) for s, *_ in own]
            statements.append(_inheritance(retired, merged._replace(arrived_at=batch.now)))
            survivor = batch.person_with(key).id
            _update(batch, survivor, partial(_with_what_was_said, batch, retired, statements))


def pass_on_refusals(batch: Batch, former: Recipient, key: str) -> None:
    """For a patient who has a new chart number, and may or may not own the old chart."""
    _update(batch, key, partial(_with_refusals_of, batch, former, Span.at(batch.now, batch.now)))


def id_before_merges(batch: Batch, record: SourceRecord) -> str:
    """Where `[import] key` puts the patient into a visit's id, a merge must not make it new."""
    store = batch.deps.store
    has_patient = record.kind == "appointment" and "recipient" in batch.deps.config.import_.key
    if not (has_patient and (keys := batch.person(record.person).merged_from)):
        return record.id
    retired = (each.reference for each in store.get_many(Recipient, keys).values())
    own = re.compile(rf"(?<![^:]){re.escape(record.person)}(?![^:])")
    stored = store.get_many(Appointment, [own.sub(each, record.id) for each in retired])
    return min(stored, default=record.id)


def _is_newest(chart: Recipient, statement: Statement) -> bool:
    return Newest(chart.statements).is_after(statement, MERGED_INTO)


def _update(batch: Batch, key: str, change: Callable[[Recipient], Recipient]) -> None:
    update_charts(batch, [key], lambda _, chart: change(chart))


def _change_back(batch: Batch, key: str, later_key: str, span: Span) -> None:
    """A chart number is changed back, so all that was said under the other one is about it."""
    said = without(batch.charts[later_key].statements, lambda _, field: field == MERGED_INTO)
    _update(batch, key, partial(stated, batch, statements=said))
    _set_survivor(batch, key, Statement(span, {MERGED_INTO: ""}), "")


def _set_survivor(batch: Batch, key: str, statement: Statement, message_id: str) -> None:
    """The survivor first gets all that stopped messages, since senders follow a merge at once."""
    retired, former, into = batch.charts[key], batch.person_with(key), statement.values[MERGED_INTO]
    survivor = batch.person_with(into) if into else None
    if survivor and survivor.erased:
        batch.charts |= {each.id: each for each in mark_erased(batch.deps, retired)}
        return
    survivor_key = survivor.id if survivor else ""
    if former.id not in (key, survivor_key):
        _update(batch, former.id, partial(_without, batch, retired))
    if survivor and key not in survivor.merged_from:
        addresses = (each.key for each in retired.addresses.values())
        consents = batch.deps.store.get_many(Consent, addresses)
        own_wishes = {*OPT_OUTS, NO_CALLS} - {WRONG_NUMBER}  # that one was a stranger's
        refused = [
            channel
            for channel in CHANNELS
            if (address := retired.address_on(channel)) and address.key in consents
            if consents[address.key].for_person(retired, channel).blocked_by in own_wishes
        ]
        _update(batch, survivor_key, partial(_with_chart, batch, retired, refused, statement.span))

    def point(chart: Recipient) -> Recipient:
        ids = with_message_id(chart.message_ids, message_id)
        return replace(stated(batch, chart, [statement]), merged_into=survivor_key, message_ids=ids)

    _update(batch, key, point)


def _move_visits(batch: Batch, key: str) -> None:
    deps, survivor = batch.deps, batch.person_with(key)
    if survivor.id == key or survivor.erased:
        return
    move = partial(follow_merge, survivor=survivor)
    for kind in SOURCE_KINDS.values():
        for source in owned_by(deps.store, kind, key):
            batch.due_soon |= change_source(deps, source, move, survivor.timezone).due_soon


def _inheritance(retired: Recipient, span: Span) -> Statement:
    details = details_in(Newest(retired.statements))
    return Statement(span, {INHERITED.format(name): value for name, value in details.items()})


def _with_what_was_said(
    batch: Batch, retired: Recipient, statements: Sequence[Statement], survivor: Recipient
) -> Recipient:
    """The retired chart's visits are now the survivor's, so it needs the addresses they chose."""
    survivor = with_choices(stated(batch, survivor, statements), retired.choices)
    return with_mentions(survivor, retired.mentioned.items())


def _with_chart(
    batch: Batch, retired: Recipient, refused: list[Channel], span: Span, survivor: Recipient
) -> Recipient:
    """`refused` has the channels on which the owner of the retired chart's address said no."""
    survivor = _with_what_was_said(batch, retired, [_inheritance(retired, span)], survivor)
    stopped = [each for each in refused if retired.address_on(each) != survivor.address_on(each)]
    retired = replace(retired, opted_out=(*retired.opted_out, *stopped))
    return replace(
        _with_refusals_of(batch, retired, span, survivor),
        merged_from=tuple(dict.fromkeys((*survivor.merged_from, retired.id, *retired.merged_from))),
        phones=tuple(dict.fromkeys((*retired.phones, *survivor.phones))),
    )


def _with_refusals_of(batch: Batch, other: Recipient, span: Span, chart: Recipient) -> Recipient:
    return replace(
        stated(batch, chart, [Statement(span, refusals_of(other))]),
        opted_out=tuple(sorted({*chart.opted_out, *other.opted_out})),
        opted_out_at=other.opted_out_at | chart.opted_out_at,
    )


def _without(batch: Batch, retired: Recipient, survivor: Recipient) -> Recipient:
    """Undoes a merge. What stopped messages stays, for staff to lift."""
    gone = {retired.id, *retired.merged_from}
    inherited = _inheritance(retired, Span.at(0, 0)).values
    survivor = replace(
        survivor,
        merged_from=tuple(key for key in survivor.merged_from if key not in gone),
        statements=without(survivor.statements, lambda _, field: field in inherited),
    )
    return stated(batch, survivor, [])
