import pytest

from duebell.domain.reminders.misses import miss_of
from duebell.domain.reminders.notices import Notice
from duebell.domain.reminders.reminder import Event, State
from tests.support.builders import NOW, reminder

BOUNCE = Notice("c", NOW, "email", "ses", outcome="undelivered", code="bounce")


@pytest.mark.parametrize(
    ("reasons", "state", "notices", "miss"),
    [
        (["sms:template", "bounce"], "undelivered", (BOUNCE,), ("sms", "failed", "template")),
        (
            ["sms:no-address", "bounce"],
            "undelivered",
            (BOUNCE,),
            ("email", "unreachable", "bounce"),
        ),
        (["sms:quiet-hours", "stop"], "suppressed", (), ("sms", "failed", "quiet-hours")),
        (["sms:template", "revived", "stop"], "suppressed", (), None),
    ],
)
def test_what_duebell_withheld_outweighs_a_fallback_that_came_to_nothing(
    reasons, state, notices, miss
):
    history = tuple(Event(NOW, State.SCHEDULED, reason) for reason in reasons)
    ended = reminder(channel="email", state=State(state), notices=notices, history=history)
    assert miss_of(ended) == miss
