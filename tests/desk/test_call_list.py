"""The call list, as a receptionist needs it."""

from dataclasses import replace

import pytest

from duebell.config.model import ChannelConfig, Live
from duebell.domain.providers.provider import InboundText, Outcome, SendResult
from tests.support.builders import LOST
from tests.support.office import DAY, HOUR, PHONE, plan_with
from tests.support.receptionist import Receptionist

PLAN = plan_with('2d, channels = ["email", "sms"]', '3h, channels = ["sms"]')
NAMES = '[import.columns]\nname = "Patient"\n'


@pytest.fixture
def office(open_office):
    return open_office(NAMES, plan=PLAN)


LAST_WEEK = "2027-02-22T09:00"


def only_line(office, **asked):
    (line,) = office.call("not-reached", **asked)["appointments"]
    return line


def use(office, provider, channel="sms"):
    channels = {"sms": office.config.channels["sms"], channel: ChannelConfig(provider=provider)}
    office.config = replace(office.config, channels=office.config.channels | channels)


def test_a_line_has_the_whole_number_and_the_name(office):
    office.book(name="Jo Doe")
    line = only_line(office)
    assert (line["phone"], line["name"], line["start"]) == (PHONE, "Jo Doe", "2027-03-02 11:30 EST")
    assert "Jo Doe (202) 555-0143" in Receptionist(office).find("a").card("Chart p").text


TROUBLES = {
    "landline": lambda o: o.answer(SendResult(Outcome.BAD_ADDRESS, "x", is_landline=True)),
    "landline, by a receipt": lambda o: o.send_receipts({PHONE: "landline"}),
    "no such number": lambda o: o.answer(SendResult(Outcome.BAD_ADDRESS, "x")),
    "STOP": lambda o: o.tell(InboundText("1", PHONE, "STOP")),
    "site": lambda o: setattr(o, "config", replace(o.config, live=Live(locations=("west",)))),
    "sandbox": lambda o: use(o, "sandbox"),
}


@pytest.mark.parametrize(
    ("trouble", "reason", "words"),
    [
        ("landline", "landline", "is a landline"),
        ("landline, by a receipt", "landline", "is a landline"),
        ("no such number", "failed", "does not exist"),
        ("STOP", "opted-out", "asked by text to stop"),
        ("site", "not-live", "not switched on for this site"),
        ("sandbox", "not-live", "rehearsed"),
    ],
)
def test_it_gives_the_real_reason_and_promises_no_text_that_cannot_go(
    office, trouble, reason, words
):
    TROUBLES[trouble](office)
    office.book()
    office.wait(120)
    line, tried = only_line(office), len(office.sms.calls)
    assert (line["reason"], words in line["why"], "is due" in line["why"]) == (reason, True, False)
    assert len(office.texts(DAY)) == tried + (trouble == "sandbox")


def test_what_may_yet_work_is_promised_unless_sending_is_paused(office):
    office.send_receipts({PHONE: "twilio-30003"})
    office.book()
    office.wait(120)
    assert only_line(office)["reason"] == "undelivered"
    assert only_line(office)["why"].endswith("did not arrive. A text is due Tue, Mar 2, 8:30 AM.")
    office.call("pause", channel="sms")
    assert only_line(office)["why"].endswith("No text goes while sending is paused.")


@pytest.mark.parametrize(
    ("channel", "provider", "calls", "told"),
    [
        ("sms", "twilio", {"a": "unknown"}, "sent, no receipt"),
        ("email", "ses", {"a": "unknown"}, "sent, no receipt"),
        ("sms", "fcm", {"a": "unknown"}, "sent, no receipt"),  # which only stores it
        ("sms", "webhook", {}, "yes"),
        ("sms", "sandbox", {"a": "not-live"}, "no, only a rehearsal"),
    ],
)
def test_only_a_receipt_means_told_where_there_are_any(open_office, channel, provider, calls, told):
    office = open_office(plan=plan_with(f'2d, channels = ["{channel}"]'))
    use(office, provider, channel)
    office.book(email="p@example.com")
    (line,) = office.call("told", recipient="p")["reminders"]
    assert (office.calls(), line["told"]) == (calls, told)


def test_the_other_reasons(open_office):
    office = open_office(plan=plan_with("1d"))
    office.answer(LOST, SendResult(Outcome.REJECTED, "x"))
    for id, fields in {
        "lost": {},
        "refused": {},
        "none": {"phone": ""},
        "dead": {"deceased": True},
    }.items():
        office.book("03-02 09:00", id=id, recipient=id, **fields)
    office.book("03-02 17:00", id="later")
    reasons = {"lost": "unknown", "refused": "failed", "none": "no-address", "dead": "deceased"}
    assert office.calls() == reasons | {"later": "not-yet"}
    lines = office.call("not-reached")["appointments"]
    assert [line["phone"] for line in lines if line["reason"] == "deceased"] == [""]
    office.call("pause", channel="sms")
    office.wait(2 * DAY)
    assert office.calls(day="2027-03-02")["later"] == "expired"


@pytest.mark.parametrize(
    "row",
    [
        f"a,p,2027-03-02 11:30,annex,Booked,{PHONE},Jo",
        f"a,p,2027-03-02 11:30,east,Bumped,{PHONE},Jo",
        f"a,p,soon,east,Booked,{PHONE},Jo",
    ],
)
@pytest.mark.parametrize("before", [None, "03-02 11:30", "03-20 11:30"])
def test_a_patient_whose_row_was_rejected_is_listed(office, row, before):
    office.send_receipts()
    office.book(before, updated_at=LAST_WEEK) if before else office.take(
        [{"kind": "recipient", "id": "p", "phone": PHONE}]
    )
    office.send_file(f"Appt ID,MRN,Start,Location,Status,Cell,Patient\n{row}\n")
    line = only_line(office, location="east")
    assert (line["reason"], line["phone"]) == ("row-rejected", PHONE)


@pytest.mark.parametrize("before", ["03-02 11:30", "03-20 11:30"])
def test_an_unreadable_row_that_a_call_overlaps_is_listed_on_its_own_day(office, before):
    office.book(before)
    office.send_file(
        "Appt ID,MRN,Start,Location,Status,Patient\na,p,2027-03-02 11:30,east,Bumped,Jo\n"
    )
    assert only_line(office)["reason"] == "sources-disagree"


@pytest.mark.parametrize("before", ["03-02 11:30", "03-20 11:30"])
def test_a_stored_visit_whose_row_has_shifted_is_listed(office, before):
    office.send_receipts()
    office.book(before, updated_at=LAST_WEEK)
    row = f"a,p,2027-03-02 11:30,east,Booked,{PHONE},Doe, Jo"
    office.send_file(f"Appt ID,MRN,Start,Location,Status,Cell,Patient\n{row}\n")
    line = only_line(office, location="east")
    assert (line["reason"], line["phone"]) == ("row-rejected", PHONE)


def test_an_unreadable_row_does_not_take_a_dead_patients_visit_off_the_list(office):
    office.book(deceased=True)
    office.send_file("Appt ID,MRN,Start,Status,Patient\na,q,2027-03-02 11:30,Bumped,Jo\n")
    assert only_line(office)["reason"] == "deceased"


def test_each_site_has_its_own_tomorrow(office):
    for site in ("east", "west"):
        for day in (2, 3):
            office.book(f"03-0{day} 15:00", id=f"{site}-{day}", location=site)
    office.wait(14.5 * HOUR)  # 00:36 on Tuesday in the east, and still Monday in the west
    assert sorted(office.calls()) == ["east-3", "west-2"]
    assert office.call("not-reached", location="west")["date"] == "2027-03-02"


def test_a_site_reads_only_its_own_visits(open_office):
    def cost(elsewhere):
        office = open_office(plan=plan_with("3h"))
        visit = {"kind": "appointment", "start": "2027-03-02T15:00", "location": "west"}
        office.take([visit | {"id": f"w-{n}", "recipient": f"w-{n}"} for n in range(elsewhere)])
        office.book()
        office.faults.tick_missed = 1
        office.wait(120)
        before = office.usage.read_units
        assert list(office.calls(location="east")) == ["a"]
        return office.usage.read_units - before

    assert cost(100) < cost(0) + 5


def test_a_visit_that_changed_only_its_site_is_on_both_lists(office):
    office.send_receipts()
    office.book()
    office.wait(120)  # The text follows the email that has no address.
    office.call("pause", channel="sms")
    office.book(location="west")
    assert office.calls(location="east") == office.calls(location="west") == {"a": "outdated"}


def test_an_open_channel_is_not_blamed_on_a_missing_fallback(open_office):
    office = open_office(plan=plan_with("2d"))
    office.tell(InboundText("1", PHONE, "STOP"))
    office.book()
    office.wait(120)
    office.tell(InboundText("2", PHONE, "START"))
    line = only_line(office)
    assert (line["reason"], line["why"]) == (
        "opted-out",
        "They had opted out when their reminder was due.",
    )


def test_the_phone_of_a_rejected_row_is_kept_while_it_is_listed(open_office):
    office = open_office("[retention]\nrecipients_days = 1\n")
    office.send_file(f"appointment,recipient,start,location,phone\na,p,soon,east,{PHONE}\n")
    office.wait(3 * DAY)
    assert [line["phone"] for line in office.call("not-reached")["appointments"]] == [PHONE]


def test_a_text_that_could_not_be_written_is_not_blamed_on_the_quiet_hours_it_waited_out(
    open_office,
):
    snow = '[templates.snow]\nsms = "Closed"\nemail = { subject = "Snow", text = "No" }\n'
    office = open_office(snow, plan=plan_with("3h"))
    office.book("03-03 15:00")
    office.wait(12 * HOUR)
    office.call("close", location="east", day="2027-03-03", template="snow")
    office.wait(HOUR)
    office.configure(snow.replace("Closed", "Closed, {{ room }}"), plan=plan_with("3h"))
    office.wait(11 * HOUR)
    line = only_line(office)
    assert (line["reason"], "could not be written" in line["why"]) == ("failed", True)
