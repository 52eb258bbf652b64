"""A booking's own message, a rebooking under a new id, and what follows a visit."""

import pytest

from duebell.config_file.loading import ConfigError
from duebell.domain.providers.provider import InboundText
from duebell.domain.record import utc
from duebell.formats.dating import Dating
from duebell.formats.records.notes import FileNotes, RowNotes
from duebell.intake.operations import Import
from duebell.intake.planning import planner, rebookings
from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE, plan_with

NEWS = """
[templates.booked]
sms = "booked {{ start_day }} {{ start_time }}"
[templates.moved]
sms = "now {{ start_day }} {{ start_time }}"
[templates.cancelled]
sms = "cancelled {{ start_day }}"
[templates.missed]
sms = "missed {{ start_day }}"
[templates.thanks]
sms = "thanks"
[templates.room]
sms = "room {{ room }}"
"""
CHANGES = 'on_moved = "moved"\non_cancelled = "cancelled"'
ON_BOOKED = 'on_booked = "booked"'
HEADER = "appointment,recipient,start,phone,status,updated_at\n"
NO_SHOW = {"kind": "appointment", "id": "a", "status": "no-show"}
AFTERWARDS = """
[plans.default]
steps = [
  { after = "2h", when = "no-show", channels = ["sms"], template = "missed" },
  { after = "1d", at = "09:00", when = "arrived", channels = ["sms"], template = "thanks" },
]
"""


def row(id, start, status="booked", updated_at="", recipient="p"):
    return f"{id},{recipient},2027-{start},{PHONE},{status},{updated_at}\n"


def said(office, after=120):
    return [text.removeprefix(f"{PHONE} ") for text in office.texts(after)]


@pytest.fixture
def loaded(open_office):
    office = open_office(NEWS, plan=plan_with("2d", more=ON_BOOKED))
    office.send_file(HEADER + row("old", "04-01 09:00"))
    return office


def test_a_new_visit_is_announced_once_and_the_first_import_never(loaded):
    for _ in range(2):
        loaded.send_file(HEADER + row("old", "04-01 09:00") + row("new", "03-10 09:00"))
        assert said(loaded) == ["booked Wed, Mar 10 9:00 AM"]
    assert said(loaded, 8 * DAY)[1:] == ["03-10 09:00"]


def test_a_whole_schedule_after_a_trial_file_is_a_first_import_too(loaded):
    loaded.send_file(HEADER + "".join(row(n, "04-02 09:00", recipient=n) for n in range(600)))
    assert said(loaded) == []


def test_a_load_through_the_api_has_an_hour_and_the_first_file_is_silent_too(open_office):
    office = open_office(NEWS, plan=plan_with("2d", more=ON_BOOKED))
    for id in "abc":
        office.book("04-01 09:00", id=id)
    assert said(office, HOUR) == []
    office.book("04-02 09:00", id="d")
    office.send_file(HEADER + row("e", "04-05 09:00"))
    assert said(office) == ["booked Fri, Apr 2 9:00 AM"]


@pytest.mark.parametrize(("updated_at", "catch_up"), [("2027-01-05 09:00", True), ("", False)])
def test_an_old_booking_is_no_news(loaded, updated_at, catch_up):
    loaded.send_file(HEADER + row("new", "03-10 09:00", updated_at=updated_at), catch_up=catch_up)
    assert said(loaded) == []


def test_a_late_booking_gets_one_message(loaded):
    loaded.send_file(HEADER + row("new", "03-02 09:00"))
    assert said(loaded, 2 * HOUR) == ["booked Tue, Mar 2 9:00 AM"]


def test_news_of_a_booking_that_arrives_after_a_failed_step_tells_the_patient(open_office):
    plan = plan_with('11h, channels = ["email"]', "3h", more=ON_BOOKED)
    office = open_office(NEWS, plan=plan)
    office.send_receipts()
    office.send_file(HEADER + row("old", "04-01 09:00"))
    office.wait(12 * HOUR)
    office.book("03-02 11:00", location="")
    assert said(office, 11 * HOUR) == ["booked Tue, Mar 2 11:00 AM"]
    assert office.calls(day="2027-03-02") == {}


def test_a_booking_that_moves_in_the_night_is_announced_as_it_stands(loaded):
    loaded.wait(12 * HOUR)
    loaded.book("03-10 09:00", location="")
    loaded.book("03-11 14:00", location="")
    assert said(loaded, 12 * HOUR) == ["booked Thu, Mar 11 2:00 PM"]


@pytest.fixture
def open_told(open_office):
    def opened(more=CHANGES):
        office = open_office(NEWS, plan=plan_with("2d", more=more))
        office.send_receipts()
        office.send_file(HEADER + row("a", "03-02 11:30") + row("far", "09-01 09:00"))
        assert said(office) == ["03-02 11:30"]
        return office

    return opened


CANCELLED, REBOOKED = row("a", "03-02 11:30", "cancelled"), row("b", "03-16 14:00")


@pytest.mark.parametrize(
    "files", [[CANCELLED + REBOOKED], [CANCELLED, REBOOKED], [REBOOKED, CANCELLED]]
)
@pytest.mark.parametrize(
    ("more", "second"),
    [
        (CHANGES, "now Tue, Mar 16 2:00 PM"),
        (f"{CHANGES}\n{ON_BOOKED}", "booked Tue, Mar 16 2:00 PM"),
        ('on_cancelled = "cancelled"', "03-16 14:00"),
    ],
)
def test_a_cancellation_and_its_rebooking_are_one_message(open_told, files, more, second):
    office = open_told(more)
    for rows in files:
        office.send_file(HEADER + rows)
    assert said(office, HOUR)[1:] == [f"cancelled Tue, Mar 2\n{second}"]
    assert (office.calls(), office.calls(day="2027-03-16")) == ({}, {})
    office.tell(InboundText("in-1", PHONE, "C"))
    office.wait(2)
    [reply] = office.call("replies")["replies"]
    assert (office.shown("b")["response"], reply["open"]) == ("confirmed", False)


def test_a_rebooking_that_comes_after_the_cancellation_went_is_told_at_once(open_told):
    office = open_told()
    office.send_file(HEADER + CANCELLED)
    assert said(office, HOUR)[1:] == ["cancelled Tue, Mar 2"]
    office.send_file(HEADER + REBOOKED)
    assert said(office)[2:] == ["now Tue, Mar 16 2:00 PM"]


def test_a_relatives_new_visit_is_no_rebooking(open_told):
    office = open_told()
    office.send_file(HEADER + CANCELLED + row("b", "03-16 14:00", recipient="q"))
    assert said(office, HOUR)[1:] == ["cancelled Tue, Mar 2"]


@pytest.fixture
def over(open_office):
    """It is noon, and the visit was at eleven."""
    office = open_office(NEWS, plan=AFTERWARDS)
    office.send_receipts()
    office.book("03-01 11:00")
    office.wait(2 * HOUR)
    return office


@pytest.mark.parametrize(
    ("status", "due_in_h", "text"), [("no-show", 1, "missed Mon, Mar 1"), ("arrived", 21, "thanks")]
)
def test_a_follow_up_goes_at_its_time_and_once(over, status, due_in_h, text):
    over.book("03-01 11:00", status=status)
    assert said(over, due_in_h * HOUR - 600) == []
    assert said(over, 600) == [text]
    over.book("03-01 11:00", status=status, clinician="Another")
    assert said(over, DAY) == [text]


def test_a_follow_up_does_not_count_as_having_told_them(over):
    over.book("03-01 11:00", status="no-show")
    over.wait(2 * HOUR)
    [visit] = over.call("told", appointment="a")["visits"]
    assert "They were never told." in visit["answer"]
    assert visit["history"][-1]["words"].startswith("After the visit: The text")


@pytest.mark.parametrize(("late_h", "count"), [(14, 1), (40, 0), (300, 0)])
def test_an_old_visit_has_none(over, late_h, count):
    over.wait(late_h * HOUR)
    over.book("03-01 11:00", status="no-show")
    assert len(said(over, DAY)) == count


@pytest.mark.parametrize(
    ("change", "count"),
    [
        ({"id": "b", "start": "03-09 09:00"}, 0),
        ({"id": "a", "start": "03-09 09:00"}, 0),
        ({"id": "b", "start": "03-09 09:00", "status": "cancelled"}, 1),
        ({"id": "b", "start": "03-09 09:00", "recipient": "q"}, 1),
    ],
)
def test_a_no_show_who_has_rebooked_gets_none(over, change, count):
    over.book("03-01 11:00", status="no-show")
    over.book(**change)
    assert len(said(over, 3 * HOUR)) == count


@pytest.mark.parametrize(
    ("first", "second", "texts"),
    [
        ("arrived", {"status": "arrived"}, ["thanks"]),
        ("arrived", {"status": "arrived", "start": "03-01 11:00"}, ["thanks"]),
        ("no-show", {"status": "no-show"}, ["missed Mon, Mar 1"]),
        ("arrived", {"status": "no-show"}, ["missed Mon, Mar 1", "thanks"]),
        (
            "arrived",
            {"status": "arrived", "location": "west", "start": "03-01 09:30"},
            ["thanks", "thanks"],
        ),
        ("arrived", {"status": "booked"}, ["thanks"]),
        ("arrived", {"status": "arrived", "recipient": "q"}, ["thanks", "thanks"]),
    ],
)
def test_a_patients_visits_on_one_day_share_a_follow_up(over, first, second, texts):
    over.book("03-01 11:00", status=first)
    over.book(**{"id": "b", "start": "03-01 11:30"} | second)
    assert said(over, DAY) == texts


def test_the_later_visit_sends_it_at_its_own_time(over):
    over.book("03-01 11:00", status="no-show")
    over.book("03-01 11:50", id="b", status="no-show")
    assert (len(said(over, 1.5 * HOUR)), len(said(over, HOUR / 2))) == (0, 1)


@pytest.mark.parametrize(
    ("later", "phones"),
    [({"plan": "other"}, [PHONE]), ({"guardian_phone": NEW_PHONE}, [PHONE, NEW_PHONE])],
)
def test_a_follow_up_never_gives_way_to_one_that_goes_elsewhere(open_office, later, phones):
    emailing = AFTERWARDS.replace("default", "other").replace('"sms"', '"email"')
    emails = NEWS.replace('sms = "', 'email = { subject = "Visit", text = "Visit" }\nsms = "')
    office = open_office(emails, plan=AFTERWARDS + emailing)
    office.book("03-01 09:00", status="no-show")
    office.book("03-01 09:30", id="b", status="no-show", **later)
    assert [text.split()[0] for text in office.texts(DAY)] == phones


def test_each_day_has_its_own_follow_up(over):
    over.book("03-01 11:00", status="arrived")
    over.book("02-28 15:00", id="b", status="arrived")
    assert said(over, DAY) == ["thanks", "thanks"]


def test_a_no_show_that_was_a_mistake_gets_the_other(over):
    for status in ("no-show", "arrived"):
        over.book("03-01 11:00", status=status)
    assert said(over, DAY) == ["thanks"]


def test_an_r_to_a_follow_up_is_left_to_the_desk(over):
    over.book("03-01 11:00", status="no-show")
    over.wait(20 * HOUR)
    over.tell(InboundText("in-1", PHONE, "R"))
    over.wait(2)
    [reply] = over.call("replies")["replies"]
    assert (reply["recipient"], reply["open"]) == ("p", True)


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ('after = "2h", template = "missed"', "when: is required with after"),
        (
            'before = "2h", when = "arrived", template = "visit"',
            "when: is only for a step with after",
        ),
        ('before = "1h", after = "2h", when = "arrived", template = "visit"', "but not both"),
        ('template = "visit"', "before: is required"),
        ('after = "soon", when = "arrived", template = "visit"', "after: must be a duration"),
        ('after = "2h", when = "arrived", template = "room"', "room uses room, but"),
    ],
)
def test_a_step_that_cannot_work_is_refused(open_office, keys, fault):
    with pytest.raises(ConfigError, match=fault):
        open_office(NEWS, plan=f'[plans.default]\nsteps = [{{ channels = ["sms"], {keys} }}]')


def test_a_first_import_that_is_mended_or_takes_two_files_is_still_the_first(open_office):
    office = open_office(NEWS, plan=plan_with("2d", more=ON_BOOKED))
    office.send_file(HEADER + row("a", "04-01 09:00") + row("b", "04-01 soon"))
    office.send_file(HEADER + row("b", "04-01 10:00"))
    for part in ("x", "y"):
        office.send_file(
            HEADER + "".join(row(f"{part}{n}", "04-02 09:00", recipient=n) for n in range(21))
        )
    assert said(office) == []


COURSE = "".join(row(f"c{day}", f"04-{day} 09:00") for day in (26, 12, 19))


def test_only_the_first_visit_of_a_course_is_announced(loaded):
    loaded.send_file(HEADER + COURSE)
    assert said(loaded) == ["booked Mon, Apr 12 9:00 AM"]


def test_a_visit_that_got_another_id_is_still_told_of_its_cancellation(open_office):
    office = open_office(NEWS, plan=plan_with("2d", more=f"{CHANGES}\n{ON_BOOKED}"))
    for statuses in ({"old": ""}, {"a": ""}, {"a": "cancelled", "b": ""}, {"b": "cancelled"}):
        rows = (
            row(id, "04-01 09:00" if id == "old" else "03-10 09:00", x)
            for id, x in statuses.items()
        )
        office.send_file(HEADER + "".join(rows))
        office.wait(HOUR)
    assert said(office)[-1] == "cancelled Wed, Mar 10"


def test_an_announcement_does_not_hide_a_reminder_that_fails(loaded):
    loaded.send_receipts()
    loaded.send_file(HEADER + row("new", "03-10 09:00"))
    loaded.wait(HOUR)
    assert loaded.calls(day="2027-03-10") == {}
    loaded.send_receipts({PHONE: "twilio-30003"})
    loaded.wait(8 * DAY)
    assert loaded.calls(day="2027-03-10") == {"new": "undelivered"}


def test_a_cancellation_names_only_the_first_visit_of_a_new_course(open_told):
    office = open_told()
    office.send_file(HEADER + CANCELLED + COURSE)
    assert said(office, HOUR)[1:] == ["cancelled Tue, Mar 2\nnow Mon, Apr 12 9:00 AM"]


@pytest.mark.parametrize(
    "entering", [row("b", "03-16 14:00", updated_at="2027-01-05 09:00"), row("b", "09-08 09:00")]
)
def test_a_visit_that_only_enters_the_export_is_no_rebooking(open_told, entering):
    office = open_told()
    office.send_file(HEADER + row("a", "03-02 11:30", "cancelled", "2027-03-01 10:02") + entering)
    assert said(office, HOUR)[1:] == ["cancelled Tue, Mar 2"]


def test_a_cancellation_by_the_api_names_a_rebooking_that_came_first(open_told):
    office = open_told()
    office.book("03-16 14:00", id="b", location="")
    office.call("cancel", id="a", by_api=True)
    assert said(office)[1:] == ["cancelled Tue, Mar 2\nnow Tue, Mar 16 2:00 PM"]


def test_they_are_one_message_though_the_import_dies_as_it_announces(open_told, monkeypatch):
    def die(*_):
        raise MemoryError

    office = open_told()
    with monkeypatch.context() as patched:
        patched.setattr(rebookings, "reconcile", die)
        patched.setattr(planner, "_UNFINISHED_AFTER_S", 600)  # Upkeep comes after the sender.
        with pytest.raises(MemoryError):
            office.send_file(HEADER + CANCELLED + REBOOKED)
    assert said(office, HOUR)[1:] == ["cancelled Tue, Mar 2\nnow Tue, Mar 16 2:00 PM"]


def test_news_of_a_rebooking_does_not_follow_the_visit_to_another_patient(open_told):
    office = open_told()
    office.send_file(HEADER + CANCELLED + REBOOKED)
    office.wait(HOUR)
    office.book("03-16 14:00", id="b", location="", recipient="q", phone=NEW_PHONE)
    assert said(office, HOUR)[2:] == []


def test_a_new_booking_that_was_made_for_the_wrong_patient_is_announced_to_the_right_one(loaded):
    loaded.send_file(HEADER + row("new", "03-10 09:00"))
    loaded.wait(HOUR)
    loaded.book("03-10 09:00", id="new", location="", recipient="q", phone=NEW_PHONE)
    assert said(loaded, HOUR)[1:] == [f"{NEW_PHONE} booked Wed, Mar 10 9:00 AM"]


def test_a_rebooking_whose_row_is_mended_is_told_then(open_told):
    office = open_told()
    office.send_file(HEADER + CANCELLED + row("b", "03-16 soon"))
    office.wait(2 * HOUR)
    office.send_file(HEADER + REBOOKED)
    assert said(office)[1:] == ["cancelled Tue, Mar 2", "now Tue, Mar 16 2:00 PM"]


def test_a_file_does_not_end_the_first_hour_of_a_load_through_the_api(open_office):
    office = open_office(NEWS, plan=plan_with("2d", more=ON_BOOKED))
    office.book("04-01 09:00", location="")
    office.send_file(HEADER + row("b", "04-05 09:00", recipient="q"))
    office.book("04-02 09:00", id="c", recipient="r", location="")
    assert said(office) == []


def test_a_rebooking_is_told_although_the_index_was_behind(open_told):
    office = open_told()
    office.faults.index_lag_s = 8
    office.random.random = lambda: 0.99  # Every write takes nearly that long to show.
    visit = {"kind": "appointment", "recipient": "p", "phone": PHONE}
    office.take([visit | {"id": "b", "start": "2027-03-16 14:00"}])
    office.take([visit | {"id": "a", "start": "2027-03-02 11:30", "status": "cancelled"}])
    assert said(office, HOUR)[1:] == ["cancelled Tue, Mar 2\nnow Tue, Mar 16 2:00 PM"]


@pytest.mark.parametrize(
    "damaged",
    [
        row("a", "03-01 11:00", "no-show", recipient=""),
        row("a", "soon", "no-show"),
        f"a,#N/A,#N/A,{PHONE},no-show,\n",
        f"a,p,,{PHONE},no-show,\n",
        row("a", "03-01 11:00", "no-show", updated_at="??"),
    ],
)
def test_a_follow_up_waits_for_a_row_that_can_be_read(open_office, damaged):
    office = open_office(NEWS, plan=AFTERWARDS)
    office.send_file(HEADER + row("a", "03-01 11:00"))
    office.wait(2 * HOUR)
    office.send_file(HEADER + damaged)
    assert said(office, 3 * HOUR) == []
    office.send_file(HEADER + row("a", "03-01 11:00", "no-show"))
    assert said(office) == ["missed Mon, Mar 1"]


def test_a_damaged_correction_withdraws_a_follow_up(open_office):
    office = open_office(NEWS, plan=AFTERWARDS)
    office.send_file(HEADER + row("a", "03-01 09:30", "no-show"))
    office.send_file(HEADER + row("a", "soon", "no-show", recipient="q"))
    assert said(office, 3 * HOUR) == []


@pytest.mark.parametrize(
    ("more", "goes"),
    [
        ({}, True),
        ({"patient": "q"}, False),
        ({"location": "east"}, True),
        ({"location": "west"}, False),
    ],
)
def test_an_outcome_needs_only_its_id_and_must_not_name_another_site(open_office, more, goes):
    office = open_office(NEWS, plan=AFTERWARDS)
    office.book("03-01 11:00")
    office.wait(2 * HOUR)
    office.take([NO_SHOW | more])
    assert said(office, 3 * HOUR) == ["missed Mon, Mar 1"] * goes


@pytest.mark.parametrize("doubtful", [{"recipient": "q", "start": "soon"}, {"location": "west"}])
def test_an_outcome_with_only_its_id_settles_no_doubt(open_office, doubtful):
    office = open_office(NEWS, plan=AFTERWARDS)
    office.book("03-01 11:00")
    for more in (doubtful, {}):
        office.wait(HOUR)
        office.take([NO_SHOW | more])
    assert said(office, 3 * HOUR) == []


@pytest.mark.parametrize("patch", [{"location": "east"}, {"start": "2027-03-01 11:00"}])
def test_nor_does_a_patch_that_leaves_the_status(open_office, patch):
    office = open_office(NEWS, plan=AFTERWARDS)
    office.book("03-01 11:00")
    office.wait(HOUR)
    office.take([NO_SHOW | {"recipient": "q", "start": "soon"}])
    office.wait(HOUR)
    record = {"kind": "appointment", "id": "a", "updated_at": utc(office.now)} | patch
    notes = FileNotes(Dating.of_call(office.now), rows={0: RowNotes(is_patch=True)})
    office.dispatch(Import(records=[record], file=notes, direct=True))
    assert said(office, 3 * HOUR) == []
    office.take([NO_SHOW])
    assert said(office, 3 * HOUR) == []


def test_a_second_no_show_under_one_id_is_about_its_own_day(open_office):
    office = open_office(NEWS, plan=AFTERWARDS)
    office.book("03-01 09:30", status="no-show")
    office.wait(3 * HOUR)
    office.book("03-03 11:00", location="west")
    office.wait(2 * DAY + HOUR)
    office.take([NO_SHOW])
    assert said(office, 3 * HOUR) == ["missed Mon, Mar 1", "missed Wed, Mar 3"]


def test_a_visit_first_seen_with_its_outcome_keeps_its_details_from_another_patient(open_office):
    office = open_office(NEWS, plan=AFTERWARDS)
    office.take([{"kind": "recipient", "id": "q", "phone": NEW_PHONE}])
    office.send_file(HEADER + row("a", "03-01 09:30", "no-show"))
    correction = {"id": "a", "recipient": "q", "start": "2027-03-01 09:30", "status": "no-show"}
    office.take([correction | {"kind": "appointment", "type": ["unreadable"]}])
    assert said(office, 3 * HOUR) == []


def test_an_outcome_for_another_patient_keeps_nothing_of_the_first(open_office):
    plan = AFTERWARDS.replace('"missed"', '"kind"')
    office = open_office(NEWS + '[templates.kind]\nsms = "missed {{ type }}"', plan=plan)
    office.take([{"kind": "recipient", "id": "q", "phone": PHONE}])
    office.book("03-01 11:00", type="Oncology")
    office.wait(2 * HOUR)
    office.book("03-01 11:00", recipient="q", type="Flu shot", status="no-show")
    assert said(office, 3 * HOUR) == []


@pytest.mark.parametrize(
    ("start", "texts"), [("03-01 08:00", ["missed Mon, Mar 1"]), ("02-20 08:00", [])]
)
def test_a_visit_that_is_first_seen_with_its_outcome_is_followed_up(open_office, start, texts):
    office = open_office(NEWS, plan=AFTERWARDS)
    office.send_file(HEADER + row("a", start, "no-show"))
    assert said(office) == texts


def test_such_a_follow_up_goes_to_the_guardian_and_is_never_confidential_by_mistake(open_office):
    private = "[plans.private]\nconfidential = true\nsteps = []\n"
    private += '[import.plans]\nprivate = ["BH"]\ndefault = ["*"]'
    office = open_office(NEWS + private, plan=AFTERWARDS)
    for id, type in (("a", "Checkup"), ("b", "BH")):
        office.book(
            "03-01 08:00",
            id=id,
            recipient=id,
            type=type,
            status="no-show",
            guardian_phone=NEW_PHONE,
        )
    assert office.texts(120) == [f"{NEW_PHONE} missed Mon, Mar 1"]


def test_a_follow_up_must_come_while_its_visit_is_kept(open_office):
    with pytest.raises(ConfigError, match=r"steps\.1\.after: must end two days before"):
        open_office(NEWS + "[retention]\nrecipients_days = 3", plan=AFTERWARDS.replace("1d", "2d"))


def test_a_corrected_outcome_overrules_the_first_and_is_followed_up_once(open_office):
    office = open_office(NEWS, plan=AFTERWARDS)
    for guardian in ("+12025550188", NEW_PHONE):
        office.book("03-01 09:00", status="no-show", guardian_phone=guardian)
    office.wait(2 * HOUR)
    office.book("03-01 09:10", status="no-show", guardian_phone=NEW_PHONE)
    assert office.texts(HOUR) == [f"{NEW_PHONE} missed Mon, Mar 1"]
