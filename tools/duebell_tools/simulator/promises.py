"""One seed runs three simulations, and checks duebell's promises against each."""

from collections.abc import Callable, Sequence

from duebell_tools.simulator.clinic.checks import check_clinic
from duebell_tools.simulator.clinic.model import ModelClinic
from duebell_tools.simulator.family_practice.checks import check_family_practice
from duebell_tools.simulator.family_practice.model import FamilyPractice
from duebell_tools.simulator.faults import Faults
from duebell_tools.simulator.storm.checks import check_storm
from duebell_tools.simulator.storm.model import Storm


def broken_in_storm(seed: int) -> list[str]:
    storm = Storm(seed)
    storm.live()
    return [f"seed {seed}, storm: {breach}" for breach in check_storm(storm)]


def broken_in_clinic(
    seed: int, faults: Faults | None = None, often: Sequence[str] = ()
) -> list[str]:
    clinic = ModelClinic(seed, faults, often)
    clinic.live()
    return [f"seed {seed}, clinic: {breach}" for breach in check_clinic(clinic)]


def broken_in_family_practice(seed: int) -> list[str]:
    practice = FamilyPractice(seed)
    practice.live()
    return [f"seed {seed}, family practice: {breach}" for breach in check_family_practice(practice)]


SIMULATIONS: dict[str, Callable[[int], list[str]]] = {
    "storm": broken_in_storm,
    "clinic": broken_in_clinic,
    "family-practice": broken_in_family_practice,
}


def broken_promises(seed: int) -> list[str]:
    return [breach for broken_in in SIMULATIONS.values() for breach in broken_in(seed)]
