"""The checks bite: with one guard taken out of the source, or one fault put in, a seed fails."""

import inspect
import json
import os
import re
import textwrap
from pathlib import Path

import pytest

from duebell.console import findings
from duebell.content import variables
from duebell.desk import standings
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers import pacer, trouble
from duebell.domain.reminders import plans, transitions
from duebell.domain.reminders.notices import Notice, Quote
from duebell.domain.reminders.queue_message import QueueMessage
from duebell.domain.replies.reply import PatientReply
from duebell.domain.replies.reply_words import meaning_of
from duebell.domain.schedule import changes as schedule
from duebell.domain.schedule import standing
from duebell.domain.schedule.history import VisitHistory
from duebell.domain.schedule.source import Appointment
from duebell.domain.schedule.standing import standing_of
from duebell.inbound import answers, candidates, receipts, replies
from duebell.intake import recipients
from duebell.intake.planning import planner
from duebell.intake.planning.listings import write_listings
from duebell.intake.sources import SourceUpserts
from duebell.reporting.visits import count_of
from duebell.scheduling.recovery import queue_lookups
from duebell.sending import eligibility, message
from duebell.sending.attempt import Attempts
from duebell.sending.caps import check_caps
from duebell.sending.companions import find_companions
from duebell.sending.eligibility import check_eligibility
from duebell.sending.failover import Failover
from duebell.sending.lookup import look_up
from duebell.sending.overlap import Overlap
from duebell.sending.pacing import Pacing
from duebell.sending.redrive import _Redriver
from duebell_tools.simulator.faults import Faults
from duebell_tools.simulator.promises import broken_in_clinic, broken_in_storm
from duebell_tools.simulator.store import MemoryStore

pytestmark = pytest.mark.slow

# Seeds that failed when they were last looked for. They only save the search: after a change to
# the code or the simulation, renew them with DUEBELL_RECORD_SEEDS=1 and no parallel workers.
KNOWN_SEEDS = Path(__file__).with_name("known_seeds.json")
SEEDS = range(1500)
SIXTH = "told or listed"

# Each: the function, its text, what replaces that, and the promise that must then break.
IN_A_STORM = {
    "the write's condition": (
        MemoryStore._check_unchanged,
        "record.etag != (current and current.etag)",
        "False",
        "once",
    ),
    "the claim's owner": (Attempts._claim_one, " and task.reminder.claim == claim", "", "once"),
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
        "self._revive_from_index(room, run)",
        "[]",
        "accounted for",
    ),
    "consent": (check_eligibility, "and consent.blocked_by", "and False", "never stale"),
    "an erased person stays out": (
        recipients._upserted,
        "if person.erased",
        "if False",
        "dull",
    ),
    "receipts only advance": (
        transitions.apply_receipt,
        "if news else",
        "if True else",
        "accounted for",
    ),
    "the sweep": (_Redriver.run, "self._sweep()", "None", "accounted for"),
    "the gate": (pacer.close_gate, "now + wait_s + GATE_MARGIN_S", "now", "polite"),
    "void slots": (Pacing.still_allows, "slot.is_good(self._pacer, now)", "True", "polite"),
    "slots go stale": (Pacing.still_allows, "now < slot.at + _MAX_SLOT_AGE_S", "True", "polite"),
    "the wait for a slot": (Pacing.wait_for_slot, "taken.at - runtime.now()", "0", "polite"),
    "messages hold references": (QueueMessage.about.__func__, "r.template", "r.data", "dull"),
    # A provider's trouble.
    "a failed lookup settles nothing": (
        look_up,
        "if not found:",
        "if not (found := found or NotTaken()):",
        "once",
    ),
    "unknowns are looked up": (queue_lookups, "if not any(", "if any(", "accounted for"),
    "the backup takes over": (
        Failover.attempt,
        "len(self.all) == 1 or",
        "True or",
        "accounted for",
    ),
    "a receipt can blame the sender": (
        transitions.apply_receipt,
        "if blames_sender and",
        "if False and",
        "accounted for",
    ),
    "the dashboard shows trouble": (
        findings._stoppages,
        "yield from _troubles(config, status)",
        "pass",
        "accounted for",
    ),
    "trouble ends": (trouble._recovered, "trouble=None, ", "", "accounted for"),
}

IN_A_CLINIC = {
    "every SMS goes to one stranger": (
        message._draft,
        "to=address.value",
        "to='+12025559999' if channel == 'sms' else address.value",
        "never stale",
    ),
    "nothing is ever sent": (
        transitions.needs_message,
        "return (lost",
        "return False and (lost",
        "accounted for",
    ),
    "appointments plan no reminders": (
        planner.with_fresh_steps,
        "in timings",
        "in ()",
        "accounted for",
    ),
    "every step is planned twice": (
        planner.with_plan,
        "ids = {",
        "planned += tuple(replace(p, id=p.id + 'x') for p in planned if p.id[-1] != 'x'); ids = {",
        "once",
    ),
    "deadlines fall after the visit": (
        plans.Timetable._timing,
        "= min(self.start_at, max(",
        "= 7200 + min(self.start_at, max(",
        "never stale",
    ),
    "texts quote the wrong time": (
        variables._variables_of,
        "source.timezone",
        "config.timezone",
        "never stale",
    ),
    "the sender asks the appointment": (
        check_eligibility,
        "source and not planned",
        "False",
        "never stale",
    ),
    "the later update wins": (
        schedule.is_outdated,
        "return version.at < source.updated_at",
        "return False",
        "never stale",
    ),
    "a visit moved back is revived": (
        transitions.replan,
        "reminder.state is State.CANCELLED",
        "False",
        "accounted for",
    ),
    "a cancel outlasts the export": (
        schedule.book,
        "hold=None,",
        "hold=None, override=None,",
        "never stale",
    ),
    "an unreadable row holds its visit": (schedule.hold, "if is_news", "if False", "never stale"),
    "a snapshot stops what it lacks": (
        schedule.mark_missing,
        "if newer or",
        "if True or",
        "never stale",
    ),
    "the newest phone wins": (
        recipients._is_outdated,
        "return older or",
        "return False and",
        "never stale",
    ),
    "a death stops everything": (
        Recipient.refuses,
        "self.erased or self.deceased",
        "self.erased",
        "never stale",
    ),
    "quiet hours": (
        eligibility._deliver_by,
        "if quiet.cover(now, zone)",
        "if False",
        "never stale",
    ),
    # Nobody who may not know the truth is left off the call list,
    "an outdated text counts as told": (Quote.untrue_facts, "wrong & self.stated", "set()", SIXTH),
    "a former patient is forgotten": (standings.read_standings, "latest.values()", "()", SIXTH),
    "a text to an old phone counts as told": (
        VisitHistory.went_to_them,
        "return notice.address_key ==",
        "return True or",
        SIXTH,
    ),
    "a text counts without a receipt": (
        Notice.has_arrived.fget,
        "not self.needs_receipt",
        "True",
        SIXTH,
    ),
    "a rejected row is not listed": (
        standing._by_messages,
        "if visit.hold and _may_have_changed(visit)",
        "if False",
        SIXTH,
    ),
    "the old day's list lacks a moved visit": (
        write_listings,
        "if each.notices]",
        "if False]",
        SIXTH,
    ),
    "a missed step is not listed": (
        standing._by_messages,
        '"missed-step" if found.missed_step else None',
        "None",
        SIXTH,
    ),
    # and nobody who knows it is on the list.
    "a corrected patient stays listed": (
        standing._by_messages,
        "if found.proof:",
        "if found.proof and not visit.earlier:",
        SIXTH,
    ),
    "a sibling gets no receipt": (receipts._apply_receipt, "notice.companions", "()", SIXTH),
    "a text is promised after a STOP": (
        standings._obstacle,
        "consent.blocked_by if consent",
        "'' if consent",
        SIXTH,
    ),
    "everybody is told of a move": (
        VisitHistory.is_owed,
        "return self.would_correct(facts)",
        "return True",
        "never stale",
    ),
    "a visit that left the export is called cancelled": (
        Appointment.is_called_off.fget,
        "self.override or",
        "self.override or self.vanished_at or",
        "never stale",
    ),
    "a closure outlasts the export": (
        SourceUpserts._booked,
        "if closure and",
        "if False and",
        "never stale",
    ),
    "the reason is wrong": (
        standing._trouble,
        "outcomes.get(last.outcome,",
        "{}.get(0, 'expired' or",
        SIXTH,
    ),
    "steps are never merged": (Overlap._next_step_is_near, "return can_go", "return False", "once"),
    "each sibling gets a text": (find_companions, "[:MAX_COMPANIONS]", "[:0]", "once"),
    "daily limits": (check_caps, "reminder.drill or", "True or", "polite"),
    # Replies,
    "whoever was texted last wrote it": (
        candidates.with_candidates,
        "-_MAX_CANDIDATES:",
        "-1:",
        "never guess",
    ),
    "an import undoes a confirmation": (
        schedule.book,
        "hold=None,",
        "hold=None, **({'response': None} if isinstance(source, Appointment) else {}),",
        "accounted for",
    ),
    "a yes lifts a block": (
        replies._read,
        'meaning="stop" if is_vendors_stop',
        'meaning="start" if text.keyword == "START"',
        "accounted for",
    ),
    "only bare keywords stop texts": (meaning_of, 'opt_out_in(text) or "', '"', "never stale"),
    "an R is not listed": (standing_of, "if is_waiting and is_on", "if False", SIXTH),
    "a confirmed visit gets every step": (
        VisitHistory.is_spared,
        "step.unless_confirmed",
        "False",
        "never stale",
    ),
    "an erased writer's words stay": (PatientReply.without, 'text="", ', "", "dull"),
    "a repeated callback is a new reply": (
        replies.apply_reply,
        "text.id)",
        "text.id + str(deps.runtime.now()))",
        "once",
    ),
    "answers have no cap": (answers.send_answer, "MAX_ANSWERS_A_DAY", "99", "polite"),
    # and the report.
    "everybody counts as reached": (count_of, ": standing.proof,", ": True,", "accounted for"),
    "a no-show counts as arrived": (count_of, "visit.status: ", '"arrived": ', "accounted for"),
}
GUARDS = {name: (broken_in_storm, *guard) for name, guard in IN_A_STORM.items()}
GUARDS |= {name: (broken_in_clinic, *guard) for name, guard in IN_A_CLINIC.items()}

# These matter within a moment, which a mix of all faults is slow to hit.
ONLY = {
    "slots go stale": {"stall": 0.02},
    "the deadline, after the claim": {"slow": 0.3},
    "the sender asks the appointment": {"crash": 0.05, "tick_missed": 0.5},
}
# And these only in a situation that most seeds lack.
SITUATIONS = {
    "the backup takes over": {"outage": "account"},
    "a receipt can blame the sender": {"outage": "unregistered"},
    "the dashboard shows trouble": {"outage": "rejecting"},
    "the sender asks the appointment": {"often": ["last_minute"]},
    "an unreadable row holds its visit": {"often": ["move", "cancel"]},
    "the later update wins": {"often": ["move"]},
    "the newest phone wins": {"often": ["new_phone"]},
    "a text to an old phone counts as told": {"often": ["new_phone", "book"]},
    "a closure outlasts the export": {"often": ["close", "book", "move"]},
    "steps are never merged": {"often": ["book"]},
    "a yes lifts a block": {"often": ["write_back"]},
    "answers have no cap": {"often": ["write_back", "book"]},
    "an R is not listed": {"often": ["write_back"]},
    "a confirmed visit gets every step": {"often": ["write_back"]},
}


@pytest.mark.parametrize("guard", GUARDS)
def test_a_seed_fails_without(guard, monkeypatch):
    simulate, function, text, replacement, promise = GUARDS[guard]
    source = re.sub(r"^@\w+\n", "", textwrap.dedent(inspect.getsource(function)))
    assert text in source
    scope, known = {}, json.loads(KNOWN_SEEDS.read_text())
    exec(source.replace(text, replacement), function.__globals__, scope)

    def breaks(seed):
        faults = Faults(**ONLY[guard]) if guard in ONLY else None
        breaches = simulate(seed, faults, **SITUATIONS.get(guard, {}))
        return any(f": {promise}: " in breach for breach in breaches)

    with monkeypatch.context() as patched:
        patched.setattr(function, "__code__", scope[function.__name__].__code__)
        seed = next(filter(breaks, [known.get(guard, 0), *SEEDS]), None)
    assert seed is not None
    assert not breaks(seed)  # so it is the change that broke it
    if os.environ.get("DUEBELL_RECORD_SEEDS"):
        known = {name: known.get(name, 0) for name in GUARDS} | {guard: seed}
        KNOWN_SEEDS.write_text(json.dumps(known, indent=2) + "\n")
