"""What a change to an appointment or a series does to the orders and answers about it.

As with a reminder's transitions, each function is pure, and returns the very source that it was
given if it does not apply. None of them plans: `intake.planning` does that for whatever changed.
"""

from duebell.domain.copying import replace
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import DAY_S, day_of
from duebell.domain.reminders.notices import RECORD_SYSTEM, Quote
from duebell.domain.schedule.closures import Closures
from duebell.domain.schedule.responses import respond
from duebell.domain.schedule.source import Appointment, Override, Response, Source
from duebell.domain.statements import Newest, Span


def follow_schedule(old: Source, new: Source, changed: Span) -> Source:
    """The record system has made `new` of `old`, at some time in `changed`."""
    if old.recipient != new.recipient:
        new = replace(new, first_recipient="")
    if (order := new.override) and _outlives(old, new, order, changed.latest):
        # The move may have come before the order, above all in an export that predates a DELETE.
        is_unsure = order.by_api or (changed.earliest <= order.at and not order.template)
        new = replace(new, override=replace(order, is_disputed=True) if is_unsure else None)
    if isinstance(old, Appointment) and isinstance(new, Appointment):
        return _follow_confirmation(old, _follow_move(old, new), changed)
    return new


def settle_override(source: Source) -> Source:
    """A disputed cancellation ends once the visit is on by a statement that is certainly later."""
    order = source.override
    if not (order and order.is_disputed and source.status == "booked") or source.doubt:
        return source
    is_later = Newest(source.statements).of("status").span.earliest > order.at
    return replace(source, override=None) if is_later else source


def close_if_covered(old: Source, new: Source, closures: Closures, booked_at: float) -> Source:
    """A visit that turns up on a closed day is closed, unless it was booked there on purpose."""
    if not (isinstance(old, Appointment) and isinstance(new, Appointment)):
        return new
    # As `close` does, this takes a held visit too, once a record has given its time and patient.
    closure = closures.covering(new) if new.status == "booked" and new.plan else None
    if not closure or new.has_left_export or booked_at > closure.override.at:
        return new
    is_back = old.override and old.override.is_disputed and not new.override
    was_on = old.status == "booked" and old.plan and not (old.has_left_export or is_back)
    was_there = was_on and closure.covers(old) and old.has_slot_of(new)
    return new if was_there else set_override(new, closure.override)


def set_override(source: Source, override: Override | None) -> Source:
    """The first order stands, unless it is the API's, or is given again, or told another way."""
    old = source.override
    if old and override:
        how = {(each.template, each.ignores_quiet_hours) for each in (old, override)}
        is_retold = old.template and override.template and len(how) > 1
        # A closure waits behind a disputed cancellation by staff, which reopening must not undo.
        is_repeated = old.is_disputed and not override.template
        if not (is_retold or is_repeated or (old.by_api and not override.by_api)):
            return source
    return source if old == override else replace(source, override=override)


def follow_merge(source: Source, survivor: Recipient) -> Source:
    """Its patient's chart has been merged into another, which changes none of its reminders."""
    if source.recipient_key not in survivor.merged_from:
        return source
    whose = source.first_recipient or source.recipient
    return replace(
        source, recipient=survivor.reference, recipient_key=survivor.id, first_recipient=whose
    )


def _follow_move(old: Appointment, new: Appointment) -> Appointment:
    """Somebody has to tell the patient what has changed, and an answer was about the old slot."""
    has_moved, has_other_plan = _has_moved(old, new), _was_given_another_plan(old, new)
    if has_moved or has_other_plan:
        first = old.booked_as or (_slot_of(old)._replace(plan=old.plan) if old.plan else None)
        new = replace(new, booked_as=first if old.recipient == new.recipient else None)
    is_void = has_moved or (has_other_plan and new.response and new.response.answer == "confirmed")
    return replace(new, response=None, disowned=None) if is_void else new


def _was_given_another_plan(old: Appointment, new: Appointment) -> bool:
    """By its record. An edit of duebell.toml changes nothing that the patient agreed to."""
    if old.plan == new.plan:
        return False
    was, now = (Newest(each.statements).values.get("plan", "") for each in (old, new))
    return (old.type, was) != (new.type, now)


def _follow_confirmation(old: Appointment, new: Appointment, changed: Span) -> Appointment:
    """Only a change of status counts, since a Confirmed may be left over from before a move."""
    said = new.response
    # The status may only echo a C that came before their R, or that has been withdrawn.
    awaits_call = said and said.answer == "rebook" and not said.is_followed_up
    is_withdrawn = not said and (new.disowned or new.reopened_at) and old.has_slot_of(new)
    may_be_echo = awaits_call or (is_withdrawn and changed.earliest < new.write_back_at + DAY_S)
    if new.is_confirmed and not (old.is_confirmed or may_be_echo):
        confirmation = Response("confirmed", changed.earliest, RECORD_SYSTEM)
        new = replace(new, booked_as=None)  # They have agreed to the visit as it now stands.
        return new if said and said.answer == "confirmed" else respond(new, confirmation)
    has_ended = not new.is_confirmed or old.status == "cancelled"
    is_taken_back = said and said.by == RECORD_SYSTEM and has_ended
    return replace(new, response=None) if is_taken_back and new.status == "booked" else new


def _outlives(old: Source, new: Source, order: Override, changed_at: float) -> bool:
    """Whether the visit has been moved, rebooked or handed over since staff called it off."""
    # A closure is about a day, so a visit leaves it even by a move that was made before.
    if order.template and new.status == "cancelled":  # The move may arrive after the cancellation.
        return _has_left_its_day(old, new)
    if new.status != "booked" or not (order.template or changed_at > order.at):
        return False
    known = (name for name in old.SLOT if getattr(old, name))  # a rejected row leaves gaps
    has_moved = any(getattr(old, name) != getattr(new, name) for name in known)
    clinician = new.clinician if isinstance(new, Appointment) else ""  # blank: not known
    is_handed_over = bool(clinician) and not order.covers_clinician(clinician)
    return old.status != "booked" or has_moved or is_handed_over


def _has_left_its_day(old: Source, new: Source) -> bool:
    if not (isinstance(old, Appointment) and isinstance(new, Appointment)):
        return False
    was, is_now = ((each.location, day_of(each.start_at, each.zone)) for each in (old, new))
    return was != is_now


def _has_moved(old: Appointment, new: Appointment) -> bool:
    # Patients go by the wall clock, so a new zone can be a move too.
    return not old.has_slot_of(new) or bool(_slot_of(old).untrue_facts(_slot_of(new)))


def _slot_of(visit: Appointment) -> Quote:
    return Quote(visit.start_at, visit.timezone, visit.location)
