import pytest

from duebell_tools.simulator.clinic.model import ModelClinic
from duebell_tools.simulator.family_practice.model import FamilyPractice
from duebell_tools.simulator.promises import broken_promises
from duebell_tools.simulator.storm.model import Storm

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(100))
def test_a_seed_breaks_no_promise(seed):
    assert broken_promises(seed) == []


@pytest.mark.parametrize("simulation", [Storm, ModelClinic, FamilyPractice])
def test_a_seed_replays_exactly(simulation):
    def story(seed):
        run = simulation(seed)
        run.live()
        calls = [(c.id, c.arrived_at) for v in run.cloud.vendors.values() for c in v.calls]
        return calls, run.cloud.usage

    assert story(7) == story(7) != story(8)
