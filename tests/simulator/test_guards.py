"""The checks bite: with any one guard taken out of the source, some seed breaks a promise."""

import inspect
import textwrap

import pytest

from duebell.domain import pacer, transitions
from duebell.domain.queue_message import QueueMessage
from duebell.intake.reminders import ReminderInserts
from duebell.intake.sources import SourceUpserts
from duebell.sending.attempt import Attempts
from duebell.sending.eligibility import check_eligibility
from duebell.sending.pacing import Pacing
from duebell.sending.redrive import _Redriver
from duebell_tools.simulator.faults import Faults
from duebell_tools.simulator.promises import broken_promises
from duebell_tools.simulator.store import MemoryStore

pytestmark = pytest.mark.slow

SEEDS = range(1000)

# The guard: where it is, its text, what replaces it, and the promise that must then break.
GUARDS = {
    "the write's condition": (
        MemoryStore._check_unchanged,
        "record.etag != (current and current.etag)",
        "False",
        "once",
    ),
    "the claim's owner": (Attempts._claim, " or reminder.claim != claim", "", "once"),
    "unknown is not retried": (
        transitions.record_result,
        "result.outcome is Outcome.UNKNOWN",
        "False",
        "once",
    ),
    "the lease ends": (
        transitions.apply_timeouts,
        "now >= reminder.held_until",
        "False",
        "accounted for",
    ),
    "an ended lease is unknown": (
        transitions.apply_timeouts,
        "State.UNKNOWN, reminder",
        "State.SCHEDULED, reminder",
        "once",
    ),
    "may have been sent is sticky": (
        transitions._end,
        "if reminder.maybe_sent",
        "if False",
        "accounted for",
    ),
    "the redrive's intent check": (
        transitions.redrive,
        "not is_owed(reminder, token)",
        "False",
        "never stale",
    ),
    "the sender's intent check": (
        transitions.claim,
        "not reminder.awaits(token) or ",
        "",
        "never stale",
    ),
    "the deadline, after the claim": (
        Attempts._last_checks,
        "self.deps.runtime.now() < call_by",
        "True",
        "never stale",
    ),
    "lost messages are replaced": (
        transitions.needs_message,
        "now >= reminder.held_until",
        "False",
        "accounted for",
    ),
    "dead reminders without a message": (
        _Redriver._take_slice,
        "self._revive_from_index(room, run.automatic)",
        "[]",
        "accounted for",
    ),
    "consent": (check_eligibility, "and consent.blocked_by", "and False", "never stale"),
    "an erased person stays out": (
        ReminderInserts.insert,
        "batch.people[record.recipient].erased",
        "False",
        "dull",
    ),
    "receipts only advance": (
        transitions.apply_receipt,
        "if news else",
        "if True else",
        "accounted for",
    ),
    "the sender asks the appointment": (
        check_eligibility,
        "not source.has_planned(reminder.id)",
        "False",
        "never stale",
    ),
    "the later update wins": (
        SourceUpserts._outdates,
        "return updated_at < source.updated_at",
        "return False",
        "never stale",
    ),
    "a visit moved back is revived": (
        transitions.replan,
        "reminder.state is State.CANCELLED",
        "False",
        "accounted for",
    ),
    "the sweep": (_Redriver.run, "self._sweep()", "None", "accounted for"),
    "the gate": (pacer._close, "now + wait_s + GATE_MARGIN_S", "now", "polite"),
    "void slots": (Pacing.still_allows, "slot.is_good(self._pacer, now)", "True", "polite"),
    "slots go stale": (Pacing.still_allows, "now < slot.at + _MAX_SLOT_AGE_S", "True", "polite"),
    "the wait for a slot": (Pacing.wait_for_slot, "taken.at - runtime.now()", "0", "polite"),
    "messages hold references": (QueueMessage.about.__func__, "r.template", "r.data", "dull"),
}

# These matter within a fraction of a second, which a mix of all faults is slow to hit.
ONLY = {"slots go stale": {"stall": 0.02}, "the deadline, after the claim": {"slow": 0.3}}


@pytest.mark.parametrize("guard", GUARDS)
def test_a_seed_fails_without(guard, monkeypatch):
    function, text, replacement, promise = GUARDS[guard]
    source = textwrap.dedent(inspect.getsource(function)).removeprefix("@classmethod\n")
    assert text in source
    scope = {}
    exec(source.replace(text, replacement), function.__globals__, scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)
    days = (
        broken_promises(seed, Faults(**ONLY[guard]) if guard in ONLY else None) for seed in SEEDS
    )
    assert any(f": {promise}: " in breach for breaches in days for breach in breaches)
