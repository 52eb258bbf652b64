"""Patients, phones and visits that belong to more than one site, or to none."""

from dataclasses import replace

import pytest

from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE
from tests.support.receptionist import Receptionist
from tests.support.talk import replies, responses, text


@pytest.fixture
def kim(office):
    return Receptionist(office, "west", email="kim@clinic.example")


def test_a_patient_of_two_sites_shows_each_only_its_own_visit(office, sam, kim):
    office.book(id="here")
    office.book("03-03 09:00", id="there", location="west")
    assert ("here" in sam.find("p").text, "there" in sam.find("p").text) == (True, False)
    assert "appointment here" not in kim.find("p").text
    assert "03-03" not in sam.find("p").follow("Conversation").text


def test_a_shared_phone_shows_each_site_only_its_own_patient(office, sam, kim):
    office.book(name="Ann Lee")
    office.book("03-02 15:00", id="b", recipient="q", name="Bob Lee", location="west")
    reply = text(office, "C")
    for page in (sam.open("/replies"), sam.find(PHONE), sam.open("/replies").follow("Text back")):
        assert ("Ann Lee" in page.text, "Bob" in page.html) == (True, False)
    assert "another site" in kim.open("/replies").text
    assert sam.open("/replies", {"id": reply["id"], "about": "b"}).status == 409
    sam.open("/replies", {"id": reply["id"], "about_all": "true"})
    assert responses(office, "a", "b") == ["confirmed", None]
    office.wait(2)
    assert "Every reply has been handled" in sam.open("/replies").text
    assert "confirmed" not in replies(office)[0]["note"].lower()
    theirs = kim.open("/replies").card("Bob Lee")
    assert ("Confirmed" in theirs.text, theirs.buttons) == (False, ["This one", "Done"])
    theirs.press("This one")
    assert (responses(office, "a", "b"), replies(office, open=True)) == (["confirmed"] * 2, [])


def test_a_reply_that_two_sites_share_is_open_until_both_have_handled_it(office, sam, kim):
    office.book(name="Ann Lee")
    office.book("03-02 15:00", id="b", recipient="q", name="Bob Lee", location="west")
    reply = text(office, "Bob has chest pain and is in a care home now")
    assert sam.open("/replies", {"id": reply["id"], "about": "a"}).status == 409
    assert "stays open for another site" in sam.open("/replies").press("Done").text
    office.wait(2)
    assert ["sounds urgent" in each.open("/").text for each in (sam, kim)] == [False, True]
    assert "until another site has read" in sam.open("/calls").follow("Read what they wrote.").text
    assert "no longer held" in kim.open("/replies").press("Done").text


@pytest.mark.parametrize("plan", ["secret", "default"])
def test_the_answer_to_a_desks_text_comes_back_to_that_desk(office, sam, kim, plan):
    office.book("03-01 07:00", id="over", location="west", plan=plan)
    office.book()
    kim.find("p").follow("Conversation").press("Send", text="Your results are in")
    office.wait(30)
    text(office, "is it positive?")
    assert "positive" in kim.open("/replies").text
    assert ("positive" in sam.open("/replies").text) is (plan == "default")


def test_words_that_may_be_about_a_relatives_confidential_visit_stay_at_its_site(office, sam, kim):
    office.book(id="hush", recipient="teen", location="west", plan="secret")
    office.book("03-02 15:00", recipient="mum")
    text(office, "about my pregnancy test")
    text(office, "C")
    assert "pregnancy" in kim.open("/replies").text
    assert "pregnancy" not in sam.open("/replies").html + sam.find("mum").html
    assert sam.open("/replies").card("Somebody at this phone").buttons[0] == "This one"


def test_a_text_belongs_to_the_patients_site_and_keeps_its_quiet_hours(office):
    office.book("03-04 11:30", location="west")
    office.wait(22.2 * HOUR)  # It is 08:13 in the east, and 06:13 in the west.
    manager = Receptionist(office, role="manager")
    manager.find("p", "east").follow("Conversation").press("Send", text="Come at 9")
    assert office.texts(HOUR) == []
    west = Receptionist(office, "west", email="kim@clinic.example")
    assert "Come at 9" in west.find("p").follow("Conversation").text


@pytest.mark.parametrize("plan", ["secret", "default"])
def test_the_work_of_a_site_that_has_left_the_config_is_everybodys(office, sam, plan):
    office.book("03-01 07:00", id="over", recipient="old", location="west", phone="")
    office.book(location="west", plan=plan)
    text(office, "we have moved away")
    office.config = replace(office.config, locations={"east": office.config.locations["east"]})
    shown = ["appointment a" in sam.open("/calls").text, "moved away" in sam.open("/replies").text]
    assert (shown, "over" in sam.find("old").text) == ([plan == "default"] * 2, False)
    everywhere = Receptionist(office, email="all@clinic.example")
    assert "appointment a" in everywhere.open("/calls").text
    assert (sam if plan == "default" else everywhere).open("/replies").press("Done").status == 200


def test_a_reply_about_no_visit_stays_at_the_patients_site(office, sam, kim):
    office.book("06-02 11:30", name="Ann Lee")
    text(office, "where do I park?")
    assert ("park" in sam.open("/replies").text, "park" in kim.open("/replies").text) == (
        True,
        False,
    )


def test_what_has_no_site_is_every_sites(office, sam, kim):
    office.book(location="", phone="")
    text(office, "who is this?", NEW_PHONE)
    for user in (sam, kim):
        assert "appointment a" in user.open("/calls").text
        assert "who is this?" in user.open("/replies").text


def test_a_confidential_visit_shows_only_to_somebody_who_is_working_at_its_site(office):
    office.book(id="ordinary")
    office.book("03-02 15:00", id="hush", location="west", plan="secret")
    text(office, "about my test results")
    everywhere = Receptionist(office, role="manager")
    for site, is_shown in (("east", False), ("west", True)):
        patient = everywhere.find("p", site)
        pages = (patient, patient.follow("Conversation"), everywhere.open(f"/replies?site={site}"))
        assert ["test results" in page.text for page in pages] == [is_shown] * 3
        assert ("hush" in patient.html, "15:00" in pages[1].html) == (is_shown, is_shown)
        assert ("appointment hush" in everywhere.find("hush", site).text) is is_shown
    assert everywhere.open("/calls?site=east", {"appointment": "hush"}).status == 404


def test_what_the_desk_texts_about_a_confidential_visit_stays_at_its_site(office):
    office.book(id="ordinary")
    office.book("03-02 15:00", id="hush", location="west", plan="secret")
    everywhere = Receptionist(office, role="manager")
    everywhere.find("p", "west").follow("Conversation").press("Send", text="Results are in")
    office.wait(5)
    seen = [everywhere.find("p", site).follow("Conversation").text for site in ("east", "west")]
    assert ["Results are in" in each for each in seen] == [False, True]


def test_the_former_patient_of_a_visit_stays_with_the_site_that_they_were_told(office, sam, kim):
    office.book(name="Ann Lee")
    office.book(recipient="q", name="Bob Roe", phone=NEW_PHONE, location="west")
    calls = sam.open("/calls")
    assert ("Ann Lee" in calls.text, "Bob" in calls.html) == (True, False)
    assert "Ann" not in kim.open("/calls").html + kim.find("a").html + kim.find("p").html
    done = calls.press("Told")
    assert (done.status, "Bob" in done.html, office.calls()) == (200, False, {})


def test_a_visit_that_moves_takes_its_reply_along(office, sam, kim):
    office.book()
    office.call("pause", channel="sms")
    office.book(location="west")
    text(office, "running late")
    assert "running late" in kim.open("/replies").text
    assert "appointment a" in kim.open("/calls").text
    assert "appointment a" not in sam.open("/calls").text


@pytest.mark.parametrize(("plan", "is_shown"), [("secret", False), ("default", True)])
def test_a_confidential_row_with_a_misspelt_site_is_for_those_with_every_site(
    office, sam, plan, is_shown
):
    office.send_file(
        f"id,recipient,start,location,plan,Patient\na,p,2027-03-02 11:30,wset,{plan},Ann Lee\n"
    )
    assert ["Ann Lee" in page.text for page in (sam.open("/calls"), sam.find("p"))] == [
        is_shown
    ] * 2
    assert "Ann Lee" in Receptionist(office, email="all@clinic.example").open("/calls").text


def test_a_confidential_visit_long_ago_does_not_take_a_reply_from_their_present_site(office):
    office.book(id="hush", location="west", plan="secret")
    kim = Receptionist(office, "west", email="kim@clinic.example")
    kim.find("p").follow("Conversation").press("Send", text="Your results are in")
    office.wait(40 * DAY)
    for id, start in (("far", "07-01 11:30"), ("near", "04-20 11:30")):
        office.book(start, id=id)
        text(office, f"I have chest pain, {id}")
        assert f"pain, {id}" in Receptionist(office, "east").open("/replies").text


def test_a_former_patients_reply_does_not_follow_the_visit_to_another_site(office, sam, kim):
    office.book(name="Ann Lee")
    office.book(recipient="q", phone=NEW_PHONE, location="west")
    text(office, "my rash is worse")
    assert ["rash" in each.open("/replies").text for each in (sam, kim)] == [True, False]


def test_a_reply_that_a_desk_may_not_see_is_not_counted_there(office, sam):
    office.book(location="", plan="secret")
    text(office, "I have chest pain")
    everywhere = Receptionist(office, email="all@clinic.example")
    assert ["sounds urgent" in each.open("/").text for each in (sam, everywhere)] == [False, True]
    assert len(replies(office, location="east")) == 1


def test_a_text_about_a_confidential_visit_long_ago_and_its_answer_stay_at_its_site(office):
    office.book(id="hush", location="west", plan="secret")
    office.wait(40 * DAY)
    office.book("07-01 11:30")
    manager = Receptionist(office, role="manager")
    manager.find("p", "west").follow("Conversation").press("Send", text="Your results are in")
    office.wait(30)
    text(office, "are the results positive?")
    seen = [manager.find("p", site).follow("Conversation").text for site in ("east", "west")]
    assert [each.count("results") for each in seen] == [0, 2]


def test_a_cancelled_visit_elsewhere_does_not_take_a_reply_away(office):
    office.book()
    office.wait(40 * DAY)
    office.book("07-01 11:30", id="off", location="west", status="cancelled")
    text(office, "I have chest pain")
    assert "chest pain" in Receptionist(office, "east").open("/replies").text


def test_a_shared_r_that_one_site_has_filed_is_on_its_call_list_and_stays_open(office, sam, kim):
    office.book()
    office.book("03-02 15:00", id="b", recipient="q", location="west")
    text(office, "R")
    assert "on the call list. It is still open." in sam.open("/replies").press("This one").text
    assert (office.calls(), "Nothing" in replies(office)[0]["note"]) == ({"a": "rebook"}, False)


def test_words_about_a_cancelled_confidential_visit_stay_at_its_site(office, sam, kim):
    office.book("07-01 11:30")
    for status in ("booked", "cancelled"):
        office.book("03-20 11:30", id="hush", location="west", plan="secret", status=status)
    text(office, "I need to rebook my test")
    assert ["my test" in each.open("/replies").text for each in (sam, kim)] == [False, True]
