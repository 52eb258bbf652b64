"""The checkers bite: each planted fault is noticed, and each check notices some planted fault."""

import pytest

from duebell_tools.simulator import storm
from tests.simulator.planted.checks import check_behind, checks_in
from tests.simulator.planted.storm import STORM

pytestmark = pytest.mark.slow

SIMULATIONS = {"storm": (storm, STORM)}


@pytest.mark.parametrize(
    ("planted", "fault"),
    [
        pytest.param(planted, fault, id=f"{name}-{fault.name}")
        for name, (_, planted) in SIMULATIONS.items()
        for fault in planted.all
    ],
)
def test_a_planted_fault_is_noticed(planted, fault):
    assert planted.first_noticed(fault), f"no seed says {fault.breach!r}"


@pytest.mark.parametrize("name", SIMULATIONS)
def test_every_check_has_a_planted_fault(name):
    package, planted = SIMULATIONS[name]
    checks = list(checks_in(package))
    breaches = (breach for fault in planted.all for breach in planted.first_noticed(fault))
    assert sorted({check_behind(breach, checks) for breach in breaches}) == sorted(checks)
