"""The quick `replace` against the standard one."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import pytest

from duebell.aws.items import from_item, to_item
from duebell.domain.copying import replace
from duebell.domain.reminders.reminder import Reminder
from tests.support.builders import reminder


@dataclass(frozen=True)
class Cached:
    n: int

    @cached_property
    def double(self):
        return 2 * self.n


@dataclass
class Rounded:
    n: float

    def __post_init__(self):
        self.n = round(self.n)


@dataclass(slots=True)
class Slotted:
    n: int


@pytest.mark.parametrize("original", [reminder(), from_item(Reminder, to_item(reminder()))])
def test_a_copy_has_the_changes_and_the_original_does_not(original):
    assert replace(original, attempts=3) == dataclasses.replace(original, attempts=3)
    assert original == reminder()


def test_a_wrong_name_is_refused():
    with pytest.raises(TypeError):
        replace(reminder(), atempts=3)


def test_a_class_that_does_more_than_hold_its_fields_is_built_anew():
    assert (cached := Cached(1)).double == 2
    assert replace(cached, n=2).double == 4
    assert replace(Rounded(1), n=2.2).n == 2
    assert replace(Slotted(1), n=2) == Slotted(2)
