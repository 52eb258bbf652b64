"""What the model clinic lets duebell believe. If this were too generous, no check would notice."""

from dataclasses import replace
from datetime import datetime

from duebell_tools.simulator.clinic.statements import Dating, Statements
from duebell_tools.simulator.clinic.truth import TimeAndSite, Visit, VisitStatements

LATER = 1000, 1000
NINE, ELEVEN = map(datetime.fromisoformat, ("2027-03-02T09:00", "2027-03-02T11:00"))


def undated_file(made_at, arrived_at):
    return Dating(made_at, arrived_at - 24, arrived_at, file_earliest=arrived_at - 24)


def told(*inputs):
    """Each is a value and its dating, in the order of their arrival."""
    statements = Statements()
    for at, (value, dating) in enumerate(inputs, start=500):
        statements.say(value, at, dating).confirmed_at = at
    return statements


def test_a_message_that_was_held_back_changes_nothing():
    phones = told(("new", Dating.exactly(110)), ("old", Dating.exactly(105)))
    assert phones.certain(*LATER) == "new"
    assert not phones.may_be_disputed(*LATER)


def test_a_change_between_an_export_and_its_import_stands_and_may_be_disputed():
    phones = told(("new", Dating.exactly(103)), ("old", undated_file(102, 106)))
    assert phones.certain(*LATER) == "new"
    assert phones.may_be_disputed(*LATER)


def test_the_next_file_settles_a_dispute():
    files = ("old", undated_file(102, 106)), ("new", undated_file(126, 130))
    assert not told(("new", Dating.exactly(103)), *files).may_be_disputed(*LATER)


def test_after_a_lost_message_either_may_be_used_but_only_the_file_is_true():
    phones = told(("old", Dating.exactly(90)), ("new", undated_file(102, 106)))
    assert phones.possible(*LATER) == ["old", "new"]
    assert phones.possible(*LATER, by_truth=True) == ["new"]


def test_a_partial_message_keeps_the_site_that_duebell_last_heard_of():
    booked = Visit("a", 1, TimeAndSite.at(NINE, "east"))
    moved = replace(booked, slot=TimeAndSite.at(ELEVEN, "west"))
    visits = VisitStatements()
    visits.say(booked, 1).confirmed_at = 1
    partial = visits.say(moved, 2)
    partial.confirmed_at, partial.omits = 2, frozenset({"site", "patient"})
    assert visits.certain(*LATER).slot == TimeAndSite.at(ELEVEN, "east")
