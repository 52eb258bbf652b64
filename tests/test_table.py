import pkgutil
import re
from dataclasses import fields
from importlib import import_module

import pytest

import duebell
from duebell.domain.record import Record
from duebell.table import KINDS, OnErase
from tests.support.docs import ROOT


def stored_classes(parent=Record):
    for child in parent.__subclasses__():
        yield from [child] * ("KIND" in vars(child))
        yield from stored_classes(child)


def test_no_kind_is_left_out_of_the_table():
    for module in pkgutil.walk_packages(duebell.__path__, "duebell."):
        import_module(module.name)
    assert {kind.record for kind in KINDS.values()} == set(stored_classes())


@pytest.mark.parametrize("kind", KINDS.values(), ids=list(KINDS))
def test_what_names_a_patient_is_found_erased_restored_and_expires(kind):
    names = {"recipient", "recipient_key", "recipient_keys", "reference"}
    names_a_patient = bool(names & {f.name for f in fields(kind.record)})
    assert (kind.on_erase is not OnErase.KEEP) == names_a_patient
    assert not names_a_patient or (kind.index_keys and kind.on_restore and kind.keep_days)


def test_the_manual_lists_every_kind_with_what_erase_and_restore_do():
    rows = re.findall(
        r"^\| `([a-z-]+)/.*\| (\w+) \| (\w+) \|$", (ROOT / "docs/table.md").read_text(), re.M
    )
    assert rows == [
        (name, kind.on_erase, "copy" if kind.on_restore else "skip") for name, kind in KINDS.items()
    ]
