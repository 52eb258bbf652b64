"""A text counts only for what it printed."""

import pytest

from tests.support import talk
from tests.support.hl7 import siu
from tests.support.office import DAY, HOUR, PHONE

TIME = "{{ start_day }} {{ start_time }}"
SITES = """
[locations.north]
name = "North Clinic"
phone = "202-555-0101"
address = "1 Elm St"
[locations.south]
name = "South Clinic"
phone = "202-555-0102"
address = "2 Oak St"
"""


def step(before, template, more=""):
    return f'{{ before = "{before}", channels = ["sms"], template = "{template}"{more} }}'


@pytest.fixture
def open_with(open_office):
    """Its templates are `texts`. Each plan is a list of steps."""

    def opened(texts, more="", **plans):
        toml = "".join(f"[templates.{name}]\nsms = '''{text}'''\n" for name, text in texts.items())
        plans = plans or {"default": [step("2d", "a"), step("3h", "a")]}
        tables = (f"[plans.{n}]\n{more}\nsteps = [{', '.join(s)}]\n" for n, s in plans.items())
        office = open_office(SITES + toml, plan="".join(tables))
        office.send_receipts()
        return office

    return opened


def words(office, after=0):
    return [text.removeprefix(f"{PHONE} ") for text in office.texts(after)]


def why(office, id="a"):
    return office.call("told", appointment=id)["visits"][0]["answer"]


def it_said(office):
    lines = office.call("told", appointment="a")["reminders"]
    return [
        line["words"].partition(" It said ")[2] for line in lines if line["state"] == "delivered"
    ]


@pytest.mark.parametrize(
    "text",
    [
        TIME,
        TIME + " call {{ location.phone[:7] }}",
        TIME + "{% if location.name == 'Annex' %} at {{ location }}{% endif %}",
    ],
)
def test_a_new_site_that_no_text_can_name_is_listed_and_nothing_is_repeated(open_with, text):
    office = open_with({"a": text})
    office.book("03-02 13:00", location="north")
    office.book("03-02 13:00", location="south")
    assert (len(words(office, HOUR)), office.calls()) == (1, {"a": "outdated"})
    assert why(office).startswith("The site has changed, and they have not been told.")
    assert it_said(office) == ["Tue, Mar 2, 1:00 PM."]
    assert office.calls(location="north") == office.calls(location="south") == {"a": "outdated"}

    # The last step goes as planned, and tells them no more than the first did.
    assert (len(words(office, DAY)), office.calls(day="2027-03-02")) == (2, {"a": "outdated"})
    office.call("called", appointment="a")
    assert office.calls(day="2027-03-02") == {}


@pytest.mark.parametrize(
    ("site", "told"),
    [("{{ location|upper }}", "SOUTH CLINIC"), ("{{ location.address }}", "2 Oak St")],
)
def test_a_new_site_is_told_by_a_text_that_names_it(open_with, site, told):
    office = open_with({"a": f"{TIME} {site}"})
    office.book(location="north")
    office.book(location="south")
    assert (words(office)[1:], office.calls()) == ([f"Tue, Mar 2 11:30 AM {told}"], {})
    assert it_said(office)[-1] == "Tue, Mar 2, 11:30 AM at South Clinic."


def test_a_correction_that_does_not_say_what_changed_gives_way_to_a_step_that_does(open_with):
    office = open_with({"a": TIME + " {{ location }}", "m": f"now {TIME}"}, 'on_moved = "m"')
    office.book(location="north")
    office.book(location="south")
    assert (words(office)[1:], office.calls()) == (["Tue, Mar 2 11:30 AM South Clinic"], {})


def test_only_the_text_in_their_own_language_counts(open_with):
    office = open_with({"a": TIME + " {{ location }}", "a.es": "cita {{ start_time }}"})
    office.book(location="north", language="es")
    office.book(location="south", language="es")
    assert (len(words(office, HOUR)), office.calls()) == (1, {"a": "outdated"})


def test_a_new_time_and_site_are_not_told_by_a_text_with_only_the_time(open_with):
    office = open_with({"a": TIME})
    office.book(location="north")
    office.book("03-03 09:00", location="south")
    assert words(office)[1:] == ["Wed, Mar 3 9:00 AM"]
    assert (office.calls(day="2027-03-02"), office.calls(day="2027-03-03")) == (
        {},
        {"a": "outdated"},
    )


@pytest.mark.parametrize("text", ["{{ start_day }}", "{{ start.strftime('%A') }}"])
def test_a_new_time_is_not_told_by_a_text_with_only_the_day(open_with, text):
    office = open_with({"a": text})
    office.book(location="north")
    office.book("03-02 15:00", location="north")
    assert (len(words(office, HOUR)), office.calls()) == (1, {"a": "outdated"})
    assert it_said(office) == ["Tue, Mar 2."]


@pytest.mark.parametrize(
    ("pattern", "said"),
    [("%B, %H:%M", "11:30 AM."), ("%A %p", "Tue, Mar 2."), ("%d, about %H", "Tue, Mar 2.")],
)
def test_a_part_of_a_day_or_a_time_is_not_that(open_with, pattern, said):
    office = open_with({"a": f'{{{{ start.strftime("{pattern}") }}}}'})
    office.book()
    assert it_said(office) == [said]


def test_a_weekday_does_not_tell_of_a_move_to_next_week(open_with):
    office = open_with({"a": TIME, "m": '{{ start.strftime("%A %H:%M") }}'}, 'on_moved = "m"')
    office.book()
    office.book("03-09 10:00")
    assert office.calls() == {"a": "outdated"}


def test_a_site_on_another_clock_needs_the_time_told_again(open_with):
    office = open_with({"a": TIME, "m": "now at {{ location }}"}, 'on_moved = "m"')
    office.book("03-04 11:30")
    office.wait(DAY + 2 * HOUR)
    office.book("03-04 11:30", location="west")
    assert words(office)[1:] == ["now at west"]
    assert office.calls(day="2027-03-04") == {"a": "outdated"}


def test_a_correction_is_not_repeated_to_put_an_earlier_text_right(open_with):
    office = open_with({"a": "{{ start_time }}", "m": f"now {TIME}"}, 'on_moved = "m"')
    office.book("03-02 12:30", location="west")
    office.book("03-03 12:30", location="west")
    office.book("03-03 12:30", location="east")
    assert words(office, 600).count("now Wed, Mar 3 12:30 PM") == 1


def test_nor_is_a_step_when_an_address_changes_that_the_visit_does_not_use(open_with):
    office = open_with({"a": TIME})
    office.book("03-02 15:30", location="west", phone="", guardian_phone=PHONE)
    office.book("03-02 15:30", location="east", phone="", guardian_phone=PHONE)
    office.book("03-02 15:30", location="east", phone="+12025550152", guardian_phone=PHONE)
    assert len(words(office, 600)) == 1


def test_nor_after_a_call_that_told_them_the_truth(open_with):
    office = open_with({"a": "{{ start_time }}"})
    office.book()
    office.call("pause", channel="sms")
    office.book("03-02 11:30", location="west")
    office.call("called", appointment="a")
    office.call("resume", channel="sms")
    assert words(office, 600) == ["11:30 AM"]


def test_a_catch_up_does_not_repeat_the_last_words(open_with):
    office = open_with({"a": "{{ start_time }}"})
    office.book()
    office.book("03-03 09:00")
    office.book("03-02 09:00")
    assert words(office) == ["11:30 AM", "9:00 AM"]


def test_a_move_before_the_first_text_has_to_be_in_that_text(open_with):
    office = open_with({"a": TIME})
    office.book("03-05 11:30", location="north")
    office.book("03-05 11:30", location="south")
    office.book("03-05 14:00", id="b", recipient="q", location="north")
    office.book("03-05 15:00", id="b", recipient="q", location="north")
    assert len(words(office, 3 * DAY)) == 2
    assert office.calls(day="2027-03-05") == {"a": "outdated"}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{{ visits|length }} visits from " + TIME, "Tue, Mar 2."),
        (
            "{% for v in visits %}{{ v.start_day }} {{ v.location }}{% endfor %}",
            "Tue, Mar 2 at North Clinic.",
        ),
        ('{% for v in visits %}{{ v.start.strftime("%B %H:%M") }}{% endfor %}', "11:30 AM."),
    ],
)
def test_a_familys_text_tells_of_each_visit_only_what_it_prints(open_with, text, said):
    office = open_with({"a": text})
    visit = {"kind": "appointment", "location": "north", "phone": PHONE}
    office.take(
        [
            visit | {"id": "b", "recipient": "q", "start": "2027-03-02 09:00"},
            visit | {"id": "a", "recipient": "p", "start": "2027-03-02 11:30"},
        ]
    )
    assert (len(words(office, 120)), it_said(office)) == (1, [said])


VIDEO = {"v": f"join by video {TIME}", "a": f"come in {TIME}"}


@pytest.mark.parametrize("before", ["2d", "30h"])
@pytest.mark.parametrize(
    ("was", "now", "told"), [("video", "default", "come in"), ("default", "video", "join by video")]
)
def test_another_kind_of_visit_is_told_in_its_own_words(open_with, before, was, now, told):
    office = open_with(VIDEO, video=[step("2d", "v")], default=[step(before, "a")])
    office.book(plan=was)
    office.book(plan=now)
    assert (words(office, HOUR)[1:], office.calls()) == ([f"{told} Tue, Mar 2 11:30 AM"], {})
    office.book(plan=was)
    assert (len(words(office, HOUR)), office.calls()) == (3, {})
    assert words(office)[2] == words(office)[0]


def test_another_kind_of_visit_is_listed_until_a_text_can_say_so(open_with):
    office = open_with(VIDEO, default=[step("2d", "a")], video=[step("2d", "a"), step("1h", "v")])
    office.book()
    office.book(plan="video")
    assert (len(words(office, HOUR)), office.calls()) == (1, {"a": "outdated"})
    assert why(office).startswith("The kind of visit has changed, and they have not been told.")
    assert (len(words(office, DAY)), office.calls(day="2027-03-02")) == (2, {})


def test_a_change_of_kind_before_the_first_text_has_to_be_in_a_text_too(open_with):
    office = open_with(VIDEO, default=[step("2d", "a")], video=[step("2d", "a"), step("1h", "v")])
    office.book("03-05 11:30", plan="video")
    office.book("03-05 11:30", plan="default")
    assert (len(words(office, 3 * DAY)), office.calls(day="2027-03-05")) == (1, {"a": "outdated"})


def test_a_step_of_the_old_plan_that_was_held_up_never_goes(open_with):
    office = open_with(VIDEO, video=[step("2d", "v")], default=[step("2d", "a")])
    office.call("pause", channel="sms")
    office.book(plan="video")
    office.book(plan="default")
    office.call("resume", channel="sms")
    assert (words(office, HOUR), office.calls()) == (["come in Tue, Mar 2 11:30 AM"], {})


def test_a_plan_that_only_sends_at_other_times_is_no_other_kind(open_with):
    office = open_with(VIDEO, default=[step("2d", "a")], early=[step("3d", "a")])
    office.book()
    office.book(plan="early")
    assert (len(words(office, HOUR)), office.calls()) == (1, {})


def test_a_change_that_leaves_the_words_as_they_were_sends_nothing(open_with):
    office = open_with({"a": TIME + "{% if type == 'Video' %} by video{% endif %}"})
    office.book(type="Checkup")
    office.book(type="Cleaning")
    assert len(words(office, HOUR)) == 1
    office.book(type="Video")
    assert (words(office, HOUR)[1:], office.calls()) == (["Tue, Mar 2 11:30 AM by video"], {})


@pytest.mark.parametrize(
    ("zone", "time"),
    [("America/Los_Angeles", "11:30 AM EST"), ("America/Toronto", "11:30 AM"), ("", "11:30 AM")],
)
def test_the_time_names_its_zone_for_a_patient_on_another_clock(open_with, zone, time):
    office = open_with({"a": "{{ start_time }}"})
    office.take([{"kind": "recipient", "id": "p", "timezone": zone}])
    office.book()
    assert words(office, 2 * HOUR) == [time]


# A detail that is missing

LINK = {"a": TIME, "link": "join {{ video_url }}"}
WITH_LINK = [step("2d", "a"), step("15m", "link")]
HEADER = "Appt ID,MRN,Start,Site,Mobile,video_url\n"
ROW = f"a,p,2027-03-02 11:30,north,{PHONE},"


def test_a_missing_detail_stops_only_the_step_that_needs_it(open_with):
    office = open_with(LINK, default=WITH_LINK)
    result = office.send_file(f"{HEADER}{ROW}\n")
    assert result.counts == {"created": 1, "warnings": 1}
    assert "link needs video_url" in str(result.problems)
    assert (words(office, HOUR), office.calls()) == (
        ["Tue, Mar 2 11:30 AM"],
        {"a": "missing-detail"},
    )
    assert 'The "link" message cannot go, because the visit has no video_url.' in why(office)

    office.send_file(f"{HEADER}{ROW}example.com/1\n")
    assert office.calls() == {}
    assert words(office, DAY + HOUR)[1:] == ["join example.com/1"]


def test_a_step_whose_detail_comes_after_its_time_goes_then(open_with):
    office = open_with(LINK, default=WITH_LINK)
    office.book()
    office.wait(DAY + 78 * 60)
    assert (len(words(office)), office.calls(day="2027-03-02")) == (1, {"a": "missing-detail"})
    office.book(data={"video_url": "example.com/1"})
    assert (words(office)[1:], office.calls(day="2027-03-02")) == (["join example.com/1"], {})


@pytest.mark.parametrize("hours", [49.5, 51])
def test_a_detail_that_comes_too_late_leaves_the_visit_listed(open_with, hours):
    office = open_with(LINK, default=[step("2d", "a"), step("1d", "link"), step("3h", "a")])
    office.book("03-03 15:00")
    office.wait(hours * HOUR)
    office.book("03-03 15:00", data={"video_url": "example.com/1"})
    assert "join example.com/1" not in words(office, HOUR)
    assert office.calls(day="2027-03-03") == {"a": "missed-step"}


def test_a_step_goes_once_the_patient_has_the_name_that_it_needs(open_with):
    texts = {"a": TIME, "b": "{{ first_name }}, do not eat"}
    office = open_with(texts, default=[step("2d", "a"), step("1d", "b")])
    office.book("03-03 12:00")
    office.wait(DAY + 3 * HOUR)
    office.take([{"kind": "recipient", "id": "p", "first_name": "Al"}])
    assert (words(office, HOUR)[1:], office.calls(day="2027-03-03")) == (["Al, do not eat"], {})


def test_a_call_settles_a_missing_detail(open_with):
    office = open_with(LINK, default=WITH_LINK)
    office.book()
    assert office.call("called", appointment="a")["reason"] is None


def test_a_visit_that_can_get_no_step_is_a_rejected_row_and_the_desk_is_told_why(open_with):
    office = open_with(LINK, default=[step("2d", "link")])
    assert office.send_file(f"{HEADER}{ROW}\n").counts == {"rejected": 1}
    assert (words(office, HOUR), office.calls()) == ([], {"a": "missing-detail"})
    assert "has no video_url" in why(office)


def test_a_detail_with_a_default_is_not_missing(open_with):
    office = open_with({"a": TIME + " {{ room | default('') }}"})
    office.book()
    assert (len(words(office)), office.calls()) == (1, {})


# A visit that the record system calls confirmed

SPARING = [step("2d", "a"), step("3h", "a", ', unless = "confirmed"')]


@pytest.mark.parametrize(
    ("statuses", "texts"),
    [
        (["Confirmed"], 1),
        (["Booked", "Confirmed"], 1),
        (["Confirmed", "Booked"], 2),
        (["Booked"], 2),
    ],
)
def test_the_record_systems_confirmation_spares_a_step(open_with, statuses, texts):
    office = open_with({"a": TIME}, default=SPARING)
    for status in statuses:
        office.book(status=status)
    assert office.shown("a")["response"] == ("confirmed" if texts == 1 else None)
    assert why(office).startswith("Confirmed in the record system." if texts == 1 else "Told.")
    assert len(words(office, DAY + HOUR)) == texts


def test_a_confirmed_that_is_left_over_from_before_a_move_does_not_count(open_with):
    office = open_with({"a": TIME}, default=SPARING)
    office.book(status="Confirmed", phone="")
    assert office.calls() == {}
    office.book("03-02 15:00", status="Confirmed", phone="")
    assert (office.shown("a")["response"], office.calls()) == (None, {"a": "no-address"})


def test_nor_does_it_after_a_feed_has_moved_the_visit_and_called_it_booked(open_with):
    office = open_with({"a": TIME}, default=SPARING)
    export = f"Appt ID,MRN,Start,Site,Cell,Status\na,p,2027-03-{{}} 11:30,east,{PHONE},Confirmed\n"
    office.send_file(export.format("09"))
    office.wait(HOUR)
    office.send_file(siu("S13", "202703051130", at="202703011059"))
    office.wait(DAY + HOUR)
    office.send_file(export.format("05"))
    assert office.shown("a")["response"] is None


def test_it_does_not_outlast_a_cancellation(open_with):
    office = open_with({"a": TIME}, default=SPARING)
    for status in ("Confirmed", "Cancelled"):
        office.book("03-05 11:30", status=status)
    office.wait(HOUR)
    office.send_file(siu("S12", "202703051130", at="202703011100"))
    assert (office.shown("a")["state"], office.shown("a")["response"]) == ("booked", None)


def test_it_does_not_erase_a_request_to_rebook(open_with):
    office = open_with({"a": TIME})
    office.book()
    talk.text(office, "R")
    office.book(status="Confirmed")
    assert office.calls() == {"a": "rebook"}


def test_another_kind_of_visit_has_to_be_confirmed_afresh(open_with):
    office = open_with(VIDEO, video=[step("2d", "v")], default=SPARING)
    office.book(plan="video")
    talk.text(office, "C")
    office.book(plan="default")
    assert office.shown("a")["response"] is None


def test_a_new_plan_in_the_config_is_no_change_to_the_visit(open_office):
    templates = f'[templates.a]\nsms = "{TIME}"\n[templates.b]\nsms = "soon"\n'
    plans = f"[plans.default]\nsteps = [{step('2d', 'a')}, {step('3h', 'b')}]\n"
    plans += f"[plans.short]\nsteps = [{step('2d', 'a')}]\n"
    office = open_office(templates, plan=plans)
    office.send_receipts()
    office.book("03-09 11:30", type="Flu shot")
    office.configure(templates + '[import.plans]\nshort = ["Flu *"]\ndefault = ["*"]\n', plan=plans)
    office.book("03-09 11:30", type="Flu shot")
    assert (len(words(office, 7 * DAY)), office.calls(day="2027-03-09")) == (1, {})


def test_same_words_go_again_after_a_call_gave_another_kind(open_with):
    office = open_with(VIDEO, default=[step("2d", "a")], video=[step("1h", "v")])
    office.book()
    office.book(plan="video")
    assert office.calls() == {"a": "outdated"}
    office.call("called", appointment="a")  # "It is by video now."
    office.book(plan="default")
    assert (words(office, HOUR), office.calls()) == (["come in Tue, Mar 2 11:30 AM"] * 2, {})
