"""What may be used to find out whether a provider is back.

A probe that is refused costs nothing, since its reminder goes again. One that gets no answer leaves
a patient's reminder `unknown`. So a silent provider gets a harmless check where it has a lookup,
and a reminder only rarely.
"""

import zlib
from dataclasses import replace
from typing import Literal

from duebell.domain.providers.health import Checked
from duebell.domain.providers.pacer import Pacer, close_gate
from duebell.domain.providers.slots import Slot
from duebell.domain.reminders.reminder import Reminder

Probe = Literal["reminder", "check"]

_ONE_IN = 100  # While a backup works, this share of the reminders probes a silent provider.
_REMINDER_EVERY = 20  # After so many failed checks, it may be the lookup alone that is broken.
_MAX_CHECK_WAIT_S = 60.0


def choose_probe(
    pacer: Pacer, reminder: Reminder, *, can_check: bool, has_alternative: bool
) -> Probe | None:
    """`has_alternative` says that another provider could take this reminder now."""
    health = pacer.health
    may_be_used = reminder.is_untried or not has_alternative
    if not health.is_silent or health.checked == "recovered":
        return "reminder" if may_be_used or not pacer.is_down else None
    if has_alternative:
        # A check that has never failed proves nothing, since sends may take another path.
        is_its_turn = health.checked != "failed" and zlib.crc32(reminder.id.encode()) % _ONE_IN == 0
        if may_be_used and is_its_turn:
            return "reminder"
        return "check" if can_check else None
    is_due = pacer.gate.closings_in_row % _REMINDER_EVERY == 0
    return "reminder" if not can_check or health.checked == "passed" or is_due else "check"


def after_check(pacer: Pacer, slot: Slot, now: float, *, has_answered: bool) -> Pacer:
    """Only a send opens the gate. A check decides whether one is worth trying."""
    health = pacer.health
    if slot.epoch != pacer.gate.epoch or not (health.is_silent and health.trouble):
        return pacer
    if has_answered:
        return with_checked(pacer, "passed" if health.checked in ("", "passed") else "recovered")
    closed = close_gate(pacer, now, pacer.gate.backoff_s(1, _MAX_CHECK_WAIT_S), slot)
    health = closed.health.troubled("no-answer", health.trouble.code, now, was_closed=True)
    return with_checked(replace(closed, health=health), "failed")


def with_checked(pacer: Pacer, checked: Checked) -> Pacer:
    if checked == pacer.health.checked:
        return pacer
    return replace(pacer, health=replace(pacer.health, checked=checked))
