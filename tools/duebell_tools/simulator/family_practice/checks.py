"""Every check of a family practice that has lived through its days."""

from collections.abc import Iterator

from duebell_tools.simulator.family_practice.address_checks import check_addresses
from duebell_tools.simulator.family_practice.messages import read_lines
from duebell_tools.simulator.family_practice.model import FamilyPractice
from duebell_tools.simulator.family_practice.told_checks import check_told


def check_family_practice(practice: FamilyPractice) -> Iterator[str]:
    lines = read_lines(practice)
    yield from check_addresses(practice, lines)
    yield from check_told(practice, lines)
