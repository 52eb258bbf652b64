"""Was this patient told?"""

import pytest

from duebell.domain.providers.provider import InboundText
from tests.support.office import DAY, PHONE, plan_with
from tests.support.receptionist import Receptionist


@pytest.fixture
def office(open_office):
    office = open_office(plan=plan_with("2d", "3h"))
    office.send_receipts()
    office.book()
    return office


def answers(office, search="p"):
    return [visit["answer"] for visit in office.call("told", search=search)["visits"]]


@pytest.mark.parametrize(
    "ask",
    [
        *({"search": each} for each in ("p", " a ", "(202) 555-0143", "2025550143")),
        *({"recipient": "p"}, {"appointment": "a"}, {"phone": "2025550143"}),
    ],
)
def test_one_box_takes_anything_and_the_audit_log_holds_no_phone(office, ask):
    audit = []
    office.on_log = lambda event, about: event == "audit" and audit.append(str(about))
    found = office.call("told", by="desk", **ask)
    (visit,), (line, _) = found["visits"], found["reminders"]
    assert visit["answer"] == "Told. The text of Mon, Mar 1, 10:00 AM to •••0143 arrived."
    assert (line["told"], line["to"], line["about"]) == ("yes", "•••0143", "2027-03-02 11:30 EST")
    assert ("desk" in audit[-1], "'p'" in audit[-1] or "'a'" in audit[-1]) == (True, True)
    assert "0143" not in str(audit)


@pytest.mark.parametrize(
    ("search", "note"),
    [
        ("(202) 555-0199", "No patient that you may see is or was texted at this number"),
        (
            "4211",
            "and it is no whole phone number. Check for leading zeros",
        ),
        ("Jo Doe", "is set up to keep no names"),
        ("q", "is known, but has no visit"),
    ],
)
def test_it_says_what_it_did_not_find(office, search, note):
    office.take([{"kind": "recipient", "id": "q"}])
    assert note in Receptionist(office).find(search).text


def test_a_cancelled_visit_says_so_and_what_they_last_heard(office):
    office.book(status="cancelled")
    office.take([{"kind": "appointment", "id": "unseen", "status": "cancelled"}])
    assert answers(office, "a") == ["Cancelled. They were told Tue, Mar 2, 11:30 AM."]
    assert answers(office, "unseen") == ["Cancelled."]


def test_after_a_stop_nothing_is_promised(office):
    office.book("03-09 11:30", id="b")
    office.tell(InboundText("1", PHONE, "STOP"))
    found = office.call("told", appointment="b")
    assert found["visits"][0]["answer"] == "They asked by text to stop, so they get no texts."
    assert [line["told"] for line in found["reminders"]] == ["no", "no"]


def test_a_move_to_another_zone_rewrites_no_quote_and_leaves_no_green_yes(office):
    office.book("03-09 11:30", location="west")
    found = office.call("told", search="a")
    (visit,), old = found["visits"], found["reminders"][0]
    assert (old["told"], old["about"], visit["is_told"]) == (
        "outdated",
        "2027-03-02 11:30 EST",
        False,
    )
    assert "It said Tue, Mar 2, 11:30 AM." in old["words"]


def test_of_thirty_visits_the_nearest_comes_first_and_those_that_are_over_last(office):
    for day in range(31, 2, -1):
        office.book(f"03-{day:02} 11:30", id=f"day-{day}")
    assert answers(office)[0].startswith("Told.")
    office.wait(1.2 * DAY)
    ids = [visit["appointment"] for visit in office.call("told", search="p")["visits"]]
    assert ids == [*(f"day-{day}" for day in range(3, 32)), "a"]


def test_reminders_of_no_visit_are_shown_too(office):
    office.configure('[templates.note]\nsms = "Hello"\n')
    office.take([{"id": "r", "recipient": "p", "channel": "sms", "template": "note"}])
    office.wait(30)
    assert [line["told"] for line in office.call("told", search="p")["others"]] == ["yes"]


def test_the_former_patient_of_a_visit_is_listed_and_sees_only_their_own(office):
    office.book(recipient="q", phone="+12025550177")
    (line,) = office.call("not-reached")["appointments"]
    assert (line["recipient"], line["reason"], line["phone"]) == ("p", "outdated", PHONE)
    assert answers(office) == [line["why"]]
    assert line["why"].startswith("This visit is now somebody else's. They were told Tue, Mar 2")
    assert [answer[:5] for answer in answers(office, "q")] == ["Told."]


def test_a_former_patient_is_listed_when_somebody_else_came_at_an_earlier_time(office):
    office.book("03-01 09:00", recipient="q", phone="+12025550177", status="arrived")
    (line,) = office.call("not-reached")["appointments"]
    assert (line["recipient"], line["reason"]) == ("p", "outdated")


def test_a_former_patient_is_listed_although_the_chart_that_took_theirs_over_has_expired(office):
    office.take([{"kind": "recipient", "id": "p", "merged_into": "new"}])
    office.book(recipient="q", phone="+12025550177")
    (survivor,) = (r for r in office.store.dump() if getattr(r, "reference", "") == "new")
    office.store.delete(survivor)
    (line,) = office.call("not-reached")["appointments"]
    assert (line["recipient"], line["reason"]) == ("p", "outdated")
