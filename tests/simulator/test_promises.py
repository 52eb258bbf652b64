import pytest

from duebell_tools.simulator.chaos import BadDay
from duebell_tools.simulator.promises import broken_promises

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(200))
def test_a_bad_day_breaks_no_promise(seed):
    assert broken_promises(seed) == []


def test_a_seed_replays_exactly():
    def story(seed):
        day = BadDay(seed)
        day.live()
        calls = [(c.id, c.arrived_at) for v in day.cloud.vendors.values() for c in v.calls]
        return calls, day.diary.public_text, day.cloud.usage

    assert story(7) == story(7) != story(8)
