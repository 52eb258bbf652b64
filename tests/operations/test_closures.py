"""A snow day, and a sick doctor."""

import pytest

from duebell.domain.providers.provider import InboundText
from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE, plan_with

SNOW = {"location": "east", "day": "2027-03-02", "template": "snow"}
TEMPLATES = """
[templates.snow]
sms = "closed"
email = { subject = "Closed", text = "closed" }
[templates.own]
sms = "{{ start.strftime('%H:%M') }} is off"
[templates.odd]
sms = "{{ room }}"
"""
VISITS = {
    "al": {"clinician": "Dr. Roe"},
    "bo": {"start": "2027-03-02T15:00"},  # on the same phone
    "cy": {"phone": NEW_PHONE},
    "di": {"phone": "", "email": "di@example.com"},
    "ed": {"phone": ""},
    "west": {"location": "west", "phone": "+12025550111"},
    "later": {"start": "2027-03-03T11:30", "phone": "+12025550112"},
}


def records(*ids, **changes):
    visit = {"kind": "appointment", "start": "2027-03-02T11:30", "location": "east", "phone": PHONE}
    return [visit | {"id": id, "recipient": id} | VISITS.get(id, {}) | changes for id in ids]


@pytest.fixture
def office(open_office):
    office = open_office(TEMPLATES, plan=plan_with("3h"))
    office.send_receipts()
    office.take(records(*VISITS))
    office.wait(5)
    return office


def booked(office):
    return [id for id in VISITS if office.shown(id)["state"] == "booked"]


def test_each_address_is_told_once_and_whoever_is_not_is_listed(office):
    office.tell(InboundText("1", NEW_PHONE, "STOP"))
    done = office.call("close", **SNOW)
    assert [done[name] for name in ("cancelled", "messages", "unreachable")] == [5, 2, 2]
    assert office.call("close", **SNOW)["cancelled"] == 0
    assert sorted(office.texts(300)) == [f"{PHONE} closed", "di@example.com closed"]
    calls = {"cy": "opted-out", "ed": "no-address"}
    assert {line["appointment"]: line["reason"] for line in done["calls"]} == calls
    assert (office.calls(location="east"), booked(office)) == (calls, ["west", "later"])


def test_a_dry_run_says_the_same_and_changes_nothing(office):
    before = office.store.dump()
    trial = office.call("close", **SNOW, dry_run=True)
    assert (office.store.dump(), trial["sample"]) == (before, "closed")
    assert trial == office.call("close", **SNOW)


def test_it_outlasts_imports_until_a_visit_leaves_the_day(office):
    office.call("close", **SNOW)
    office.wait(300)
    office.take(records(*VISITS))
    office.take(records("cy", start="2027-03-02T16:00"))
    office.take(records("al", start="2027-03-04T16:00"))
    assert booked(office) == ["al", "west", "later"]
    assert len(office.texts(HOUR)) == 3


@pytest.mark.parametrize(
    ("updated_at", "text"), [(None, "closed"), ("2027-03-01T10:30", "03-02 11:30")]
)
def test_a_visit_that_is_imported_later_is_closed_unless_it_was_booked_later(
    office, updated_at, text
):
    office.call("close", **SNOW)
    office.wait(HOUR)
    office.take(records("new", phone="+12025550113", updated_at=updated_at))
    assert [each for each in office.texts(DAY) if "0113" in each] == [f"+12025550113 {text}"]


def test_one_clinicians_day_until_a_visit_is_handed_over(office):
    assert office.call("close", **SNOW, clinician="dr.  roe")["cancelled"] == 1
    office.wait(60)
    office.take(records("al", clinician="Dr. Poe"))
    assert booked(office) == list(VISITS)


def test_reopening_brings_the_visits_back_and_lists_them_until_they_know(office):
    office.call("cancel", id="ed")
    office.call("close", **SNOW)
    office.wait(300)
    assert office.call("reopen", location="east", day="2027-03-02") == {"reinstated": 4}
    assert office.calls(location="east") == dict.fromkeys(("al", "bo", "cy", "di"), "outdated")


@pytest.mark.parametrize(("ignore", "told"), [(False, 1), (True, 3)])
def test_at_night_only_an_email_goes_unless_staff_say_otherwise(office, ignore, told):
    office.wait(19 * HOUR)
    office.call("close", **SNOW, ignore_quiet_hours=ignore)
    assert len(office.texts(300)) == told


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"template": "sonw"}, "no text under"),
        ({"template": "odd"}, "needs room"),
        ({"clinician": "Dr. Row"}, "check the spelling"),
        ({"day": "2027-02-28"}, "has passed"),
        ({"location": ""}, "must be one of"),
    ],
)
def test_a_mistake_closes_nothing(office, change, cause):
    assert cause in office.call("close", **SNOW | change)["error"]
    office.take(records("new"))
    assert (booked(office), office.shown("new")["state"]) == (list(VISITS), "booked")


def test_one_message_says_all_that_the_template_says_of_each_visit(office):
    office.call("close", **SNOW | {"template": "own"})
    (text,) = [each.removeprefix(f"{PHONE} ") for each in office.texts(300) if PHONE in each]
    assert sorted(text.splitlines()) == ["11:30 is off", "15:00 is off"]


def test_closing_again_can_overrule_quiet_hours_and_tells_nobody_twice(office):
    office.wait(19 * HOUR)
    for ignore in (False, True, True):
        office.call("close", **SNOW, ignore_quiet_hours=ignore)
        office.wait(300)
    office.take(records("cy", start="2027-03-02T16:00"))
    assert sum("closed" in text for text in office.texts(4 * HOUR)) == 3


def test_a_phone_that_is_found_after_a_closure_is_told(office):
    office.call("close", **SNOW)
    office.wait(300)
    office.take(records("ed", phone="+12025550113"))
    assert (office.texts(300)[-1], office.calls(location="east")) == ("+12025550113 closed", {})


def test_a_clinicians_closure_follows_the_clinician_and_names_those_who_stay(office):
    office.take(records("cy", clinician="Dr Row"))
    assert office.call("close", **SNOW, clinician="Dr Roe")["other_clinicians"] == ["", "Dr Row"]
    office.take(records("al", clinician="") + records("cy", clinician="Dr. Roe"))
    assert not {"al", "cy"} & set(booked(office))


def test_reopening_one_clinician_opens_no_closed_site(office):
    office.call("close", **SNOW)
    refusal = office.call("reopen", location="east", day="2027-03-02", clinician="Dr. Roe")
    assert ("whole site" in refusal["error"], booked(office)) == (True, ["west", "later"])


def test_an_unreadable_row_may_have_moved_a_closed_visit_and_lists_it(office):
    office.call("close", **SNOW)
    office.wait(300)
    office.call("import", records=records("cy", location="annex"))
    assert office.calls()["cy"] == "row-rejected"


@pytest.mark.parametrize("status", ["booked", "cancelled"])
def test_a_new_phone_is_told_of_a_closure_whatever_else_its_row_changes(office, status):
    office.call("close", **SNOW)
    office.wait(300)
    office.take(records("cy", phone="+12025550113", status=status))
    assert office.texts(300)[-1] == "+12025550113 closed"


def test_a_closure_that_may_not_have_arrived_stays_listed_after_a_new_address(open_office):
    office = open_office(TEMPLATES, plan=plan_with("3h"))  # and no receipt comes
    office.take(records("cy"))
    office.wait(5)
    office.call("close", **SNOW)
    office.wait(300)
    office.take(records("cy", email="cy@example.com"))
    assert (office.texts(300), office.calls()) == ([f"{NEW_PHONE} closed"], {"cy": "unknown"})


def test_each_new_phone_is_told_of_a_closure(office):
    office.call("close", **SNOW)
    for change in ({"email": "cy@example.com"}, {"phone": "+12025550113"}):
        office.wait(300)
        office.take(records("cy", **change))
    assert office.texts(300)[-1] == "+12025550113 closed"


def test_a_held_visit_counts_among_the_messages(office):
    office.call("import", records=records("cy", location="annex"))
    assert office.call("close", **SNOW)["messages"] == len(office.texts(300)) == 3


def test_a_cancelled_visit_whose_row_is_now_unreadable_does_not_hold_up_a_closure(open_office):
    office = open_office('[templates.shut]\nsms = "Room {{ room }} is shut"\n')
    office.book(data={"room": "4"})
    office.book(status="cancelled")
    office.book(id="b", recipient="q", data={"room": "5"})
    office.send_file("Appt ID,MRN,Start,Location,Status\na,p,2027-03-02 11:30,east,Bumped\n")
    assert "error" not in office.call("close", location="east", day="2027-03-02", template="shut")
    assert office.texts(120)[-1].endswith("Room 5 is shut")


@pytest.mark.parametrize("elsewhere", [{"location": "west"}, {"start": "2027-03-03T11:30"}])
@pytest.mark.parametrize("order", [1, -1], ids=["in order", "swapped"])
def test_a_visit_that_left_a_closed_day_before_it_was_cancelled_is_not_closed(
    office, elsewhere, order
):
    office.call("close", **SNOW)
    office.wait(HOUR)
    moved = records("cy", updated_at="2027-03-01T10:20", **elsewhere)
    cancelled = records("cy", updated_at="2027-03-01T10:40", status="cancelled", **elsewhere)
    for change in (moved, cancelled)[::order]:
        office.take(change)
    assert office.shown("cy")["reason"] == "cancelled"
    assert "snow" not in [each["template"] for each in office.shown("cy")["reminders"]]
