"""A visit whose plan is in doubt is held, and nothing undoes a confidential plan."""

import pytest

from tests.support.hl7 import siu

SETTINGS = """
[plans.private]
confidential = true
steps = []
[locations.annex]
plan = "private"
[import.columns]
type = "Visit Type"
[import.plans]
private = ["BH *"]
default = ["Checkup"]
"""
FILE = (
    "appointment,recipient,start,phone,Visit Type,location,plan,status\n"
    "a,p,2027-03-02 11:30,202-555-0143,{},{},{},{}\n"
)


def row(visit_type, site="east", plan="", status="booked"):
    return FILE.format(visit_type, site, plan, status)


def retyped(visit_type):
    change = siu("S14", "", site="", who="", more=[f"AIS|1||{visit_type}"], at="202703011005")
    return change.replace("|m-1|", f"|{visit_type}|")


@pytest.mark.parametrize("was_booked", [False, True])
@pytest.mark.parametrize("visit_type", ["BH-Intake", ""])
def test_a_type_in_no_list_is_rejected_and_listed(open_office, visit_type, was_booked):
    office = open_office(SETTINGS)
    if was_booked:
        office.send_file(row("Checkup"))
    done = office.send_file(row(visit_type))
    assert (done.counts, "Visit Type" in str(done.problems)) == ({"rejected": 1}, True)
    assert (office.texts(after=7200), office.calls()) == ([], {"a": "row-rejected"})
    office.send_file(row("Checkup"))
    assert len(office.texts(after=600)) == 1


def test_a_row_with_such_a_type_still_cancels(open_office):
    office = open_office(SETTINGS)
    office.send_file(row("Checkup"))
    assert office.send_file(row("New", status="cancelled")).counts == {"updated": 1}
    assert (office.texts(after=7200), office.calls()) == ([], {})


def test_a_feed_that_changes_the_type_to_one_in_no_list_holds_the_visit(open_office):
    office = open_office(SETTINGS)
    office.send_file(row("Checkup"))
    office.wait(600)
    assert "in no list" in str(office.send_file(retyped("New")).problems)
    assert (office.texts(after=7200), office.calls()) == ([], {"a": "row-rejected"})


@pytest.mark.parametrize(("visit_type", "site"), [("Checkup", "annex"), ("BH Intake", "east")])
def test_a_rows_plan_does_not_undo_a_confidential_one(open_office, visit_type, site):
    office = open_office(SETTINGS)
    assert office.send_file(row(visit_type, site, "default")).counts == {"created": 1}
    assert office.texts(after=7200) == []
