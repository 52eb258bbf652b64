from dataclasses import replace

import pytest

from duebell.operations.drill import DrillOutcome
from duebell_tools.drill import audit

GOOD = {f"j{n}": DrillOutcome("sent", was_dead=n == 1, deliveries=1) for n in range(100)}
GOOD["j0"] = DrillOutcome("expired", was_dead=True, deliveries=0)


def test_books_that_agree_pass():
    assert audit(GOOD, {"j0"}, slices=1).passed


@pytest.mark.parametrize(
    ("id", "change"),
    [
        ("j5", {"deliveries": 2}),
        ("j5", {"deliveries": 0}),
        ("j5", {"state": "dead"}),
        ("j0", {"deliveries": 1}),
        ("j0", {"was_dead": False}),
        ("j1", {"was_dead": False}),
    ],
)
def test_any_disagreement_fails(id, change):
    assert not audit(GOOD | {id: replace(GOOD[id], **change)}, {"j0"}, slices=1).passed
