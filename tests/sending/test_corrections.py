"""A patient who was told something that is no longer true."""

from dataclasses import replace
from datetime import datetime

import pytest

from duebell.config.model import ChannelConfig
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.provider import InboundText
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.source import Appointment
from duebell.intake import upserts
from duebell.intake.planning import reconcile
from duebell_tools.simulator.quota import Quota
from tests.support.builders import LOST
from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE, plan_with

NEWS = """
[templates.moved]
sms = "moved {{ start.strftime('%m-%d %H:%M') }} {{ location }}"
[templates.cancelled]
sms = "cancelled {{ room | default('') }}"
[templates.room]
sms = "room {{ room }}"
"""
APPOINTMENT = {
    "kind": "appointment",
    "id": "a",
    "recipient": "p",
    "start": "2027-03-02 11:30",
    "location": "east",
}
BOTH = 'on_moved = "moved"\non_cancelled = "cancelled"'


@pytest.fixture
def open_told(open_office):
    """The patient has been told of 11:30 tomorrow."""

    def opened(more="", step="2d", **fields):
        office = open_office(NEWS, plan=plan_with(step, more=more))
        office.send_receipts()
        office.book(**fields)
        office.wait(60)
        assert (len(office.texts()), office.calls()) == (1, {})
        return office

    return opened


def said(office, after=0):
    return [text.removeprefix(f"{PHONE} ").strip() for text in office.texts(after)[1:]]


@pytest.mark.parametrize(
    ("more", "texts"),
    [
        ("", ["03-02 11:55", "03-02 11:30"]),
        (BOTH, ["moved 03-02 11:55 east", "moved 03-02 11:30 east"]),
    ],
)
def test_a_visit_that_moves_and_moves_back_is_told_each_time_and_once(open_told, more, texts):
    office = open_told(more)
    office.book("03-02 11:55")
    office.book("03-02 11:30")
    assert (said(office, 3 * HOUR), office.calls()) == (texts, {})


@pytest.mark.parametrize("more", ["", BOTH])
def test_a_move_that_is_undone_before_they_hear_of_it_tells_nothing(open_told, more):
    office = open_told(more)
    office.call("pause", channel="sms")
    office.book("03-02 11:55")
    assert office.calls() == {"a": "outdated"}
    office.book("03-02 11:30")
    office.call("resume", channel="sms")
    assert (said(office, HOUR), office.calls()) == ([], {})


@pytest.mark.parametrize(
    ("more", "texts", "calls"),
    [("", [], {"a": "outdated"}), (BOTH, ["moved 03-02 11:30 west"], {})],
)
def test_another_site_is_a_move(open_told, more, texts, calls):
    office = open_told(more)
    office.book(location="west", timezone="America/New_York")
    assert (said(office), office.calls()) == (texts, calls)


@pytest.mark.parametrize("more", ["", BOTH])
@pytest.mark.parametrize("with_the_visit", [True, False])
def test_a_corrected_phone_gets_the_reminder(open_told, more, with_the_visit):
    office = open_told(more)
    if with_the_visit:
        office.book(phone=NEW_PHONE)
    else:
        office.take([{"kind": "recipient", "id": "p", "phone": NEW_PHONE}])
    assert (said(office, 90), office.calls()) == ([f"{NEW_PHONE} 03-02 11:30"], {})


def test_a_phone_and_a_time_that_change_together_give_one_true_text(open_told):
    office = open_told()
    office.book("03-02 15:00", phone=NEW_PHONE)
    assert said(office, HOUR) == [f"{NEW_PHONE} 03-02 15:00"]


def test_a_detail_is_told_again_only_if_a_template_quotes_it(open_told):
    office = open_told(step='2d, channels = ["sms"], template = "room"', data={"room": 4, "fee": 1})
    office.book(data={"room": 4, "fee": 2}, clinician="Roe")
    office.book(data={"room": 5, "fee": 2})
    assert said(office) == ["room 5"]


def test_without_on_moved_both_days_list_it_until_a_step_tells_the_truth(open_told):
    office = open_told()
    office.book("03-05 09:00")
    assert office.calls() == office.calls(day="2027-03-05") == {"a": "outdated"}
    (line,) = office.call("not-reached")["appointments"]
    assert line["why"] == (
        "They were told Tue, Mar 2, 11:30 AM. A text is due Wed, Mar 3, 9:00 AM."
    )
    assert (said(office, 2 * DAY), office.calls(day="2027-03-05")) == (["03-05 09:00"], {})


def test_a_correction_waits_for_the_end_of_quiet_hours(open_told):
    office = open_told(BOTH)
    office.wait(12 * HOUR)
    office.book("03-05 09:00")
    assert (said(office, 9 * HOUR), said(office, HOUR)) == ([], ["moved 03-05 09:00 east"])


def test_nobody_who_was_not_told_hears_of_a_move_or_a_cancellation(open_office):
    office = open_office(NEWS, plan=plan_with("3h", more=BOTH))
    office.book()
    office.book("03-02 15:00")
    office.book(status="cancelled")
    assert (office.texts(2 * DAY), office.calls(day="2027-03-02")) == ([], {})
    assert {each.template for each in office.store.all(Reminder)} == {"visit"}


def test_somebody_who_may_have_been_told_is_corrected(open_office):
    office = open_office(NEWS, plan=plan_with("2d", more=BOTH))
    office.answer(LOST)
    office.book()
    office.book("03-09 11:30")
    assert said(office) == ["moved 03-09 11:30 east"]


@pytest.mark.parametrize("by_staff", [True, False])
def test_a_cancellation_is_told_once_and_so_is_the_rebooking(open_told, by_staff):
    office = open_told(BOTH, data={"room": 4})
    if by_staff:
        office.call("cancel", id="a")
    for _ in range(2):
        office.book(status="cancelled")
    assert (said(office), office.calls()) == (["cancelled 4"], {})
    office.book()
    assert said(office)[1:] == ["moved 03-02 11:30 east"]


@pytest.mark.parametrize(("more", "calls"), [("", {}), (BOTH, {"a": "outdated"})])
def test_a_cancellation_that_cannot_be_told_is_listed_if_the_plan_asks(open_told, more, calls):
    office = open_told(more)
    office.tell(InboundText("1", PHONE, "STOP"))
    office.book(status="cancelled")
    assert (said(office), office.calls()) == ([], calls)


@pytest.mark.parametrize("status", ["arrived", "no show"])
def test_a_visit_that_is_over_is_not_called_cancelled(open_told, status):
    office = open_told(BOTH)
    office.book(status=status)
    assert (said(office), office.calls()) == ([], {})


def test_a_visit_that_only_left_the_export_is_listed_and_not_called_cancelled(open_told):
    office = open_told(BOTH)
    rows = "".join(f"{n},q,2027-03-0{n} 10:00,east\n" for n in (1, 9))
    file = f"Appt ID,MRN,Start,Location\n{rows}"
    office.send_file(
        file,
        as_of=f"{datetime.fromtimestamp(office.now, office.config.zone):%FT%T}",
        snapshot=True,
        force=True,
    )
    assert (said(office, HOUR), office.calls()) == ([], {"a": "left-export"})


def test_a_correction_never_overtakes_the_text_that_it_corrects(open_office):
    office = open_office(NEWS, plan=plan_with("2d", more=BOTH), quota=Quota(rate=10, latency_s=8))
    office.take([{"kind": "recipient", "id": "p", "phone": PHONE}])
    for start in ("2027-03-02 11:30", "2027-03-09 11:30"):
        office.take(
            [
                {
                    "kind": "appointment",
                    "id": "a",
                    "recipient": "p",
                    "location": "east",
                    "start": start,
                }
            ]
        )
        office.wait(3)
    office.wait(120)
    first, second = office.sms.calls
    assert (first.answered_at < second.left_at, said(office)) == (True, ["moved 03-09 11:30 east"])


def test_erasure_leaves_nothing_of_a_moved_visit(open_told):
    office = open_told()
    office.book("03-05 09:00")
    office.call("erase", recipient="p")
    assert not [each for each in office.store.dump() if each.KIND in ("listing", Appointment.KIND)]


def test_a_phone_that_comes_while_a_reminder_waits_for_its_fallback_is_used(open_office):
    office = open_office(plan=plan_with("2d"))
    office.call("pause", channel="email")
    office.book(phone="", email="p@example.com")
    office.book()
    assert office.texts() == [f"{PHONE} 03-02 11:30"]


ROOM = '2d, channels = ["sms"], template = "room"'


@pytest.mark.parametrize("between", [None, {"data": {}}, {"status": "cancelled"}])
@pytest.mark.parametrize("more", ["", 'on_moved = "moved"'])
def test_a_new_room_is_told_by_a_text_that_has_it(open_told, more, between):
    office = open_told(more, ROOM, data={"room": 4})
    if between is not None:
        office.configure(
            NEWS.replace("{{ room }}", "{{ room | default(0) }}"), plan_with(ROOM, more=more)
        )
        office.take([APPOINTMENT | between])
    office.book(data={"room": 5})
    assert (said(office, 120), office.calls()) == (["room 5"], {})


def test_a_room_that_nobody_was_told_needs_no_correction(open_office):
    office = open_office(NEWS, plan=plan_with("2d", ROOM.replace("2d", "15m"), more=BOTH))
    office.send_receipts()
    for room in (4, 5):
        office.book(data={"room": room})
    assert (said(office), office.calls()) == ([], {})


def test_a_text_without_a_time_puts_no_time_right(open_office):
    office = open_office(NEWS, plan=plan_with("2d", more='on_moved = "room"'))
    office.send_receipts()
    for start in ("03-02 11:30", "03-09 11:30"):
        office.book(start, data={"room": 4})
    assert (said(office), office.calls()) == (["room 4"], {"a": "outdated"})


def test_the_day_that_they_may_still_believe_stays_listed_through_later_changes(open_told):
    office = open_told(BOTH)
    office.sms.on_call = lambda call: None
    office.book("03-09 11:30")
    office.book("03-12 11:30")
    assert office.calls() == office.calls(day="2027-03-09") == {"a": "outdated"}
    office.book(status="cancelled")
    assert office.calls() == {"a": "outdated"}


def test_who_missed_a_visit_that_moved_earlier_is_listed_on_the_day_they_expect(open_told):
    office = open_told()
    office.call("pause", channel="sms")
    office.book("03-01 10:30")
    office.wait(HOUR)
    office.book("03-01 10:30", status="no show")
    assert office.calls() == {"a": "outdated"}


def test_a_visit_that_is_rebooked_under_another_id_is_not_called_cancelled(open_told):
    office = open_told(BOTH)
    office.take([APPOINTMENT | {"status": "cancelled"}, APPOINTMENT | {"id": "b"}])
    assert (said(office, 300), office.calls()) == (["03-02 11:30"], {})


def test_who_cannot_get_on_moved_gets_the_step_again(open_told):
    office = open_told(BOTH, phone="", email="p@example.com")
    office.book("03-02 14:00", phone="")
    assert (said(office, 300), office.calls()) == (["p@example.com 03-02 14:00"], {})


def test_a_step_that_ignores_quiet_hours_waits_for_no_correction(open_office):
    office = open_office(NEWS, plan=plan_with("2d", '2h, quiet_hours = "ignore"', more=BOTH))
    office.book()
    office.wait(12 * HOUR)
    office.book("03-02 08:05")
    assert said(office, 8.2 * HOUR) == ["03-02 08:05"]


def test_a_rehearsal_needs_no_correction_once_the_channel_is_live(open_office):
    office = open_office(NEWS, plan=plan_with("2d", more=BOTH))
    live = office.config
    office.config = replace(
        live, channels=live.channels | {"sms": ChannelConfig(provider="sandbox")}
    )
    office.book()
    office.config = live
    office.book("03-09 11:30")
    assert said(office) == []


def test_a_new_phone_is_listed_if_the_import_dies_and_told_by_the_next(open_told, monkeypatch):
    def die(*_):
        raise MemoryError

    office, person = open_told(), {"kind": "recipient", "id": "p", "phone": NEW_PHONE}
    with monkeypatch.context() as patched:
        patched.setattr(upserts, "replan_for_new_address", die)
        with pytest.raises(MemoryError):
            office.take([person])
    assert (said(office, HOUR), office.calls()) == ([], {"a": "outdated"})
    office.take([person])
    assert (said(office, HOUR), office.calls()) == ([f"{NEW_PHONE} 03-02 11:30"], {})
    assert not any(each.readdressed for each in office.store.all(Recipient))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"phone": NEW_PHONE}, "outdated"),
        ({"phone": ""}, "no-address"),
        ({"phone": NEW_PHONE, "sms_consent": "no"}, "opted-out"),
    ],
)
def test_the_reason_after_a_text_failed_at_an_old_phone(open_office, change, reason):
    office = open_office(plan=plan_with("2d"))
    office.send_receipts(undelivered={PHONE: "30003"})
    office.book()
    office.call("import", records=[{"kind": "recipient", "id": "p"} | change], catch_up=False)
    assert office.calls() == {"a": reason}


@pytest.mark.parametrize(
    "change", [{"start": "2027-03-05 09:00"}, {"status": "cancelled"}, {"location": "west"}]
)
def test_a_change_is_on_the_list_of_the_day_and_site_told_though_its_import_dies(
    open_told, monkeypatch, change
):
    def die(*_):
        raise MemoryError

    office = open_told(BOTH)
    monkeypatch.setattr(reconcile, "reconcile", die)
    with pytest.raises(MemoryError):
        office.take([APPOINTMENT | change])
    office.wait(30)  # The index has caught up, but upkeep has not come.
    assert list(office.calls(day="2027-03-02", location="east")) == ["a"]
