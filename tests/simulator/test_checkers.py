"""The checkers bite: each planted fault is noticed, and each check notices some planted fault."""

import pytest

from duebell_tools.simulator import clinic, family_practice, storm
from tests.simulator.planted import before_and_after, calls, replies  # noqa: F401  They add faults.
from tests.simulator.planted.checks import checks_in
from tests.simulator.planted.clinic import CLINIC
from tests.simulator.planted.family_practice import PRACTICE
from tests.simulator.planted.storm import STORM

pytestmark = pytest.mark.slow

SIMULATIONS = {
    "storm": (storm, STORM),
    "clinic": (clinic, CLINIC),
    "practice": (family_practice, PRACTICE),
}


@pytest.mark.parametrize(
    ("planted", "fault"),
    [
        pytest.param(planted, fault, id=f"{name}-{fault.name}")
        for name, (_, planted) in SIMULATIONS.items()
        for fault in planted.all
    ],
)
def test_a_planted_fault_is_noticed(planted, fault):
    assert planted.tripped_by(fault), f"no seed says {fault.breach!r}"


@pytest.mark.parametrize("name", SIMULATIONS)
def test_every_check_has_a_planted_fault(name):
    package, planted = SIMULATIONS[name]
    checks = list(checks_in(package))
    tripped = set().union(*map(planted.tripped_by, planted.all))
    assert checks
    assert [
        f"{file}:{lines.start}"
        for file, lines in checks
        if not any((file, line) in tripped for line in lines)
    ] == []
