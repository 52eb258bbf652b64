"""The model clinic's lists have several pages, so its checks notice when one goes missing."""

from dataclasses import replace

import pytest

from duebell.operations.call_list import NotReached
from duebell.operations.replies import Replies
from duebell_tools.simulator.faults import Faults
from duebell_tools.simulator.promises import broken_in_clinic

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("operation", "lines", "often", "breach"),
    [
        (NotReached, "appointments", "book", "was neither told nor listed"),
        (Replies, "replies", "write_back", "is not shown to the desk"),
    ],
)
def test_a_seed_fails_if_a_list_loses_its_last_page(operation, lines, often, breach, monkeypatch):
    run = operation.run

    def without_last_page(self, deps):
        page = run(self, deps)
        return replace(page, **{lines: []}) if self.after and not page.after else page

    def breaks(seed):
        return any(breach in each for each in broken_in_clinic(seed, Faults(), [often]))

    with monkeypatch.context() as patched:
        patched.setattr(operation, "run", without_last_page)
        seed = next(filter(breaks, range(40)), None)
    assert seed is not None
    assert not breaks(seed)
