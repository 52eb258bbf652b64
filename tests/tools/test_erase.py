"""`duebell erase` asks before it bars a reference that holds nothing."""

import pytest
from typer.testing import CliRunner

from duebell_tools.cli import app, people
from duebell_tools.cli.command import Cli
from duebell_tools.deployment import CommandError
from tests.support.office import PHONE


@pytest.fixture
def office(open_office, monkeypatch):
    office = open_office()
    office.book(recipient="0042")
    monkeypatch.setattr(Cli, "call", staticmethod(office.dispatch))
    return office


def erase(*words):
    return CliRunner().invoke(app, ["erase", *words])


def is_barred(office, reference):
    office.take([{"kind": "recipient", "id": reference, "phone": PHONE}])
    return "error" in office.call("recipient", recipient=reference)


def test_a_known_patient_is_erased_with_no_question_even_twice(office):
    assert [erase("0042").exit_code for _ in range(2)] == [0, 0]
    assert is_barred(office, "0042")


def test_with_no_terminal_it_refuses_and_says_what_to_type(office):
    error = erase("42").exception
    assert isinstance(error, CommandError)
    assert ("duebell erase 42 --yes" in str(error), is_barred(office, "42")) == (True, False)


def test_a_script_can_say_yes(office):
    assert (erase("42", "--yes").exit_code, is_barred(office, "42")) == (0, True)


@pytest.mark.parametrize(("typed", "barred"), [("y", True), ("n", False), ("", False)])
def test_at_a_terminal_it_asks(office, monkeypatch, typed, barred):
    monkeypatch.setattr(people, "_is_at_a_terminal", lambda: True)
    result = CliRunner().invoke(app, ["erase", "42"], input=f"{typed}\n")
    assert (result.exit_code == 0, is_barred(office, "42")) == (barred, barred)


def test_a_program_that_asks_for_an_erasure_is_not_asked_back(office):
    assert (office.call("erase", recipient="42")["found"], is_barred(office, "42")) == (False, True)
