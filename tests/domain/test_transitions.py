import re
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duebell import table
from duebell.domain.limits import LEASE_S, MESSAGE_LOST_AFTER_S
from duebell.domain.providers.provider import DeliveryStatus, Outcome, Receipt
from duebell.domain.reminders import transitions
from duebell.domain.reminders import transitions as t
from duebell.domain.reminders.notices import Notice
from duebell.domain.reminders.reminder import State
from tests.support.builders import (
    ACCEPTED,
    BAD_ACCOUNT,
    LOST,
    NOW,
    REJECTED,
    THROTTLED,
    UNAVAILABLE,
    reminder,
)

DEADLINE = NOW + 3600
REPLIES = (ACCEPTED, THROTTLED, UNAVAILABLE, BAD_ACCOUNT, REJECTED, LOST)

admit = partial(t.admit, token="m", arrives_at=NOW)
claim = partial(t.claim, token="m", claim="c", idempotent=False)
apply_timeouts = partial(t.apply_timeouts, idempotent=False)


def record_result(before, now, *, result, claim="c", **rules):
    usual = t.RetryRules(retry_at=NOW + 1, max_attempts=5, idempotent=False)
    return t.record_result(before, now, claim=claim, result=result, rules=usual._replace(**rules))


QUEUED = admit(reminder(), NOW)
SENDING = claim(QUEUED, NOW)
DEAD = record_result(SENDING, NOW, result=THROTTLED, max_attempts=1)
ABANDONED = apply_timeouts(SENDING, NOW + LEASE_S)


@pytest.mark.parametrize(
    ("result", "idempotent", "spent_before", "state", "spent"),
    [
        (ACCEPTED, False, 0, "sent", 0),
        (REJECTED, False, 0, "failed", 0),
        (THROTTLED, False, 0, "queued", 1),
        (UNAVAILABLE, False, 3, "queued", 4),
        (THROTTLED, False, 4, "dead", 5),
        (BAD_ACCOUNT, False, 4, "queued", 4),
        (LOST, False, 0, "unknown", 1),
        (LOST, True, 0, "queued", 1),
        (LOST, True, 4, "unknown", 5),
    ],
)
def test_what_each_reply_does(result, idempotent, spent_before, state, spent):
    after = record_result(
        replace(SENDING, attempts=spent_before), NOW, result=result, idempotent=idempotent
    )
    assert (after.state, after.attempts, after.reason) == (state, spent, result.code)


@pytest.mark.parametrize(
    ("before", "now", "token"),
    [
        (QUEUED, NOW, "an-older-message"),
        (QUEUED, NOW - 0.001, "m"),
        (QUEUED, DEADLINE, "m"),
        (SENDING, NOW, "m"),
        (t.cancel(QUEUED, NOW), NOW, "m"),
        (DEAD, NOW, "m"),
    ],
)
def test_no_claim(before, now, token):
    assert claim(before, now, token=token, claim="another") is before


@pytest.mark.parametrize(
    ("result", "state"), [(ACCEPTED, "sent"), (REJECTED, "failed"), (THROTTLED, "queued")]
)
def test_a_frozen_senders_late_outcome_settles_the_unknown(result, state):
    assert ABANDONED.state == "unknown"
    assert record_result(ABANDONED, NOW + 100, result=result).state == state


def test_a_late_acceptance_stops_a_resend():
    resend = t.resolve(ABANDONED, NOW + 50, resend=True)
    assert record_result(resend, NOW + 51, result=ACCEPTED).state == "sent"


def test_a_late_refusal_does_not_disturb_a_newer_claim():
    assert record_result(SENDING, NOW, claim="older", result=THROTTLED) is SENDING


@pytest.mark.parametrize(
    "end",
    [
        lambda r: t.cancel(r, NOW),
        lambda r: apply_timeouts(r, DEADLINE),
        lambda r: record_result(claim(r, NOW + 1, idempotent=True), NOW + 1, result=REJECTED),
        lambda r: claim(r, NOW + 1, idempotent=False),
    ],
)
def test_may_have_been_sent_is_sticky(end):
    assert end(record_result(SENDING, NOW, result=LOST, idempotent=True)).state == "unknown"


def test_a_cancel_during_a_call_stops_the_retry():
    assert record_result(t.cancel(SENDING, NOW), NOW, result=THROTTLED).state == "cancelled"


def test_a_retry_past_the_deadline_is_not_waited_for():
    assert record_result(SENDING, NOW, result=THROTTLED, retry_at=DEADLINE).state == "expired"


def test_a_lost_message_is_replaced_but_not_before_its_time():
    assert admit(QUEUED, NOW + MESSAGE_LOST_AFTER_S - 1, token="new") is QUEUED
    assert admit(QUEUED, NOW + MESSAGE_LOST_AFTER_S, token="new").reason == "message-lost"


@pytest.mark.parametrize(
    ("before", "now", "token", "state"),
    [
        (DEAD, NOW, "any", "scheduled"),
        (DEAD, DEADLINE, "m", "expired"),
        (QUEUED, NOW, "m", "scheduled"),
        (QUEUED, NOW, "older", "queued"),
        (ABANDONED, NOW, "m", "unknown"),
        (t.cancel(DEAD, NOW), NOW, "m", "cancelled"),
    ],
)
def test_redrive_takes_only_what_never_left_and_is_wanted(before, now, token, state):
    assert t.redrive(before, now, token=token).state == state


def test_a_resend_is_never_stale():
    assert t.resolve(t.cancel(ABANDONED, NOW + 50), NOW + 60, resend=True).state == "cancelled"
    assert t.resolve(ABANDONED, DEADLINE, resend=True).state == "expired"


def moves(idempotent):
    settled = partial(record_result, max_attempts=2, idempotent=idempotent)
    return [
        admit,
        partial(claim, idempotent=idempotent),
        partial(apply_timeouts, idempotent=idempotent),
        partial(t.release, claim="c", reason=""),
        partial(t.postpone, token="m", reason="", due_at=NOW),
        partial(t.redrive, token="m"),
        partial(t.resolve, resend=False),
        partial(t.resolve, resend=True),
        t.cancel,
        *(partial(settled, result=result) for result in REPLIES if result is not ACCEPTED),
    ]


@settings(max_examples=300)
@given(st.booleans(), st.lists(st.tuples(st.integers(0, 13), st.sampled_from([0, 1, 60, 900]))))
def test_any_life(idempotent, steps):
    now, before = NOW, QUEUED
    for n, wait_s in steps:
        now += wait_s
        move = moves(idempotent)[n]
        after = move(before, now)
        assert move(after, now) is after, "a move repeated after a lost reply changes nothing"
        assert before.work_list or after.history == before.history, "an end is final"
        assert ("work" in table.index_keys(after)) == bool(after.work_list)
        assert after.history[0] == QUEUED.history[0]
        assert after.history[-1].state == after.state
        assert len(after.history) <= t.HISTORY_LIMIT
        if after.state is State.SENDING and before.state is not State.SENDING:
            assert now < DEADLINE
            assert not before.withdrawn
        assert not (after.maybe_sent and after.state in ("failed", "expired", "cancelled"))
        before = after


def test_the_history_keeps_its_first_and_latest_events():
    busy = QUEUED
    for _ in range(20):
        busy = admit(t.postpone(busy, NOW, token="m", reason="paused", due_at=NOW), NOW)
    assert len(busy.history) == t.HISTORY_LIMIT
    assert (busy.history[0].state, busy.history[-1].state) == ("scheduled", "queued")


def test_the_diagram_shows_every_move_between_unfinished_states():
    edges, seen, frontier = set(), set(), [reminder()]
    while frontier:
        before = frontier.pop()
        for idempotent, now in product((False, True), (NOW + 1, NOW + 600, DEADLINE)):
            for move in moves(idempotent):
                after = move(before, now)
                if after.state != before.state:
                    edges.add((before.state, after.state))
                if (key := replace(after, history=(), redrives=0)) not in seen:
                    seen.add(key)
                    frontier.append(after)
    page = Path(__file__).parents[2].joinpath("docs/architecture.md").read_text()
    drawn = set(re.findall(r"(\w+) --> (\w+)", page.split("stateDiagram")[1]))
    unfinished = {"scheduled", "queued", "sending", "dead", "unknown"}
    assert {e for e in edges if e[1] in unfinished} == {e for e in drawn if e[1] in unfinished}


@pytest.mark.parametrize(
    ("revision", "state"), [(4, "scheduled"), (5, "scheduled"), (6, "cancelled")]
)
def test_an_old_withdrawal_is_ignored(revision, state):
    planned = reminder(revision=5)
    assert transitions.withdraw(planned, NOW, revision=revision, reason="moved").state == state


def test_an_acceptance_that_two_refusing_receipts_have_overtaken_is_no_news():
    waiting = reminder()
    for id in ("c", "d"):
        notice = Notice(id, NOW, "sms", "twilio", True)
        sending = claim(admit(waiting, NOW), NOW, claim=id, notice=notice)
        refusal = Receipt(
            "r", id, DeliveryStatus.UNDELIVERED, "30034", cause=Outcome.ACCOUNT_PROBLEM
        )
        waiting = t.apply_receipt(sending, NOW, refusal)
    assert record_result(waiting, NOW, result=ACCEPTED).state == "scheduled"


def test_a_frozen_sender_that_never_called_leaves_nothing_unknown():
    claimed = claim(QUEUED, NOW, notice=Notice("c", NOW, "sms", "webhook"))
    waiting = t.apply_timeouts(claimed, NOW + LEASE_S, idempotent=True)
    timed_out = t.apply_timeouts(waiting, DEADLINE, idempotent=True)
    released = t.release(timed_out, DEADLINE + 1, claim="c", reason="not-called")
    assert (timed_out.state, released.state) == (State.UNKNOWN, State.EXPIRED)


def test_a_sender_does_not_cancel_what_a_later_revision_wants():
    end = partial(t.end_unwanted, now=NOW, token="m", revision=5)
    states = [end(replace(QUEUED, revision=revision)).state for revision in (4, 5, 6)]
    assert states == [State.CANCELLED, State.CANCELLED, State.QUEUED]
