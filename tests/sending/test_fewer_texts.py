"""One message for a family's day, no two within the hour, and steps that keep their time."""

import json
from dataclasses import replace
from datetime import datetime

import pytest
from typer.testing import CliRunner

from duebell.domain.providers.provider import Outcome, SendResult
from duebell_tools.cli.command import app
from tests.support.builders import LOST, THROTTLED
from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE, TOML, plan_with

FAMILY = """
[templates.family]
sms = "{% for v in visits %}{{ v.first_name }} {{ v.start.strftime('%H:%M') }}; {% endfor %}"
[templates.family.email]
subject = "Visits"
text = "{{ visits | length }}"
[templates.prep]
sms = "prep"
"""
PREP = '1d, at = "17:00", channels = ["sms"], template = "prep", catch_up = false'
SIBLINGS = {"Al": "09:00", "Bo": "09:00", "Cy": "14:30"}


def visits(**changes):
    return [
        {"kind": "appointment", "id": name, "recipient": name, "first_name": name, "phone": PHONE}
        | {"start": f"2027-03-03T{time}"}
        | changes.get(name, {})
        for name, time in SIBLINGS.items()
    ]


def times(office):
    calls = office.sms.calls
    return [f"{datetime.fromtimestamp(c.left_at, office.config.zone):%d %H:%M}" for c in calls]


@pytest.fixture
def family(open_office):
    office = open_office(FAMILY, plan=plan_with('1d, template = "family"'))
    office.send_receipts()
    return office


def test_siblings_get_one_text_and_each_reminder_its_own_outcome(family):
    family.take(visits())
    assert family.texts(2 * DAY) == [f"{PHONE} Al 09:00; Bo 09:00; Cy 14:30; "]
    assert (family.states(), family.calls(day="2027-03-03")) == ({"delivered": 3}, {})


def test_senders_that_race_for_siblings_send_each_family_one_text(open_office):
    office = open_office(FAMILY, plan=plan_with('1w, template = "family"'))
    office.take(
        [
            each
            | {name: f"{each[name]}-{n}" for name in ("id", "recipient")}
            | {"phone": f"+120255501{n}"}
            for n in range(10, 50)
            for each in visits()
        ]
    )
    assert (len(office.texts(600)), office.states()) == (40, {"sent": 120})


@pytest.mark.parametrize("gone", SIBLINGS)
def test_a_cancel_drops_just_its_line(family, gone):
    family.take(visits())
    family.call("cancel", id=gone)
    lines = "".join(f"{name} {time}; " for name, time in SIBLINGS.items() if name != gone)
    assert family.texts(2 * DAY) == [f"{PHONE} {lines}"]


@pytest.mark.parametrize(
    "change", [{"phone": NEW_PHONE}, {"start": "2027-03-04T09:00"}, {"sms_consent": False}]
)
def test_another_phone_another_day_or_a_refusal_stays_out_of_it(family, change):
    family.take(visits(Bo=change))
    assert f"{PHONE} Al 09:00; Cy 14:30; " in family.texts(3 * DAY)


def test_those_who_share_only_an_email_get_one_too(family):
    family.take([each | {"phone": "", "email": "a@example.com"} for each in visits()])
    assert family.texts(2 * DAY) == ["a@example.com 3"]


@pytest.mark.parametrize(
    ("result", "calls", "states"),
    [
        (THROTTLED, 2, {"delivered": 3}),
        (LOST, 1, {"unknown": 3}),
        (SendResult(Outcome.REJECTED, "no"), 1, {"failed": 3}),
    ],
)
def test_what_becomes_of_the_message_becomes_of_each_reminder(family, result, calls, states):
    if result is LOST:
        family.sms.on_call = lambda call: None
    family.answer(result)
    family.take(visits())
    assert (len(family.texts(2 * DAY)), family.states()) == (calls, states)


def test_a_preview_shows_the_one_message_and_no_step_that_will_be_merged(tmp_path):
    plan = plan_with('2d, template = "family"', '3h, template = "family"')
    (path := tmp_path / "duebell.toml").write_text(TOML + plan + FAMILY)
    words = ["preview", "-", "--config", str(path), "--now", "2027-03-03T11:28", "--json"]
    later = visits(Al={"start": "2027-03-03T14:30"}, Bo={"start": "2027-03-03T14:30"})
    lines = CliRunner().invoke(app, words, input=json.dumps(later)).stdout.splitlines()
    assert [json.loads(line).get("text") for line in lines] == [
        "Al 14:30; Bo 14:30; Cy 14:30; ",
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("steps", "start", "sent"),
    [
        (["1d", "3h"], "03-01 13:02", ["01 10:02"]),
        (["1d", "3h"], "03-01 14:30", ["01 10:00", "01 11:30"]),
        (["30m", "15m"], "03-01 13:00", ["01 12:30", "01 12:45"]),
        (["15m"], "03-02 08:10", ["02 08:00"]),
        (['15m, quiet_hours = "ignore"'], "03-02 08:10", ["02 07:55"]),
        (['1d, at = "17:00"'], "03-03 08:10", ["02 17:00"]),
        (['0d, at = "09:00"', '1d, at = "09:00"'], "03-03 15:00", ["02 09:00", "03 09:00"]),
        (["8h, catch_up = false"], "03-03 10:00", ["02 20:00"]),
    ],
)
def test_when_texts_go(open_office, steps, start, sent):
    office = open_office(plan=plan_with(*steps))
    office.book(start)
    office.wait(3 * DAY)
    assert times(office) == sent


def test_a_resume_just_before_the_next_step_sends_only_that(open_office):
    office = open_office(plan=plan_with("1d", "3h"))
    office.call("pause", channel="sms")
    office.book("03-01 15:00")
    office.wait(2 * HOUR - 270)
    office.call("resume", channel="sms")
    office.wait(DAY)
    assert times(office) == ["01 12:00"]


def test_a_step_is_not_merged_into_one_that_cannot_go_its_way(open_office):
    office = open_office(plan=plan_with('1d, channels = ["sms"]', '3h, channels = ["email"]'))
    office.book("03-01 13:02")
    assert len(office.texts(HOUR)) == 1


@pytest.mark.parametrize("late", ["booking", "resume"])
def test_a_step_that_must_not_be_late_is_missed_and_listed(open_office, late):
    office = open_office(FAMILY, plan=plan_with(PREP, "3h"))
    office.send_receipts()
    if late == "resume":
        office.book("03-02 14:00")
        office.call("pause", channel="sms")
    office.wait(22 * HOUR)
    office.book("03-02 14:00")
    office.call("resume", channel="sms")
    assert office.texts(4 * HOUR) == [f"{PHONE} 03-02 14:00"]
    (line,) = office.call("not-reached", day="2027-03-02")["appointments"]
    assert (line["reason"], '"prep"' in line["why"]) == ("missed-step", True)


@pytest.mark.parametrize(
    ("start", "calls"), [("03-02 15:00", {}), ("03-01 20:00", {"a": "missed-step"})]
)
def test_such_a_step_still_holds_after_a_move_within_the_day(open_office, start, calls):
    office = open_office(FAMILY, plan=plan_with(PREP, "2d"))
    office.send_receipts()
    office.book("03-02 14:00")
    office.wait(8 * HOUR)
    office.book(start)
    assert office.calls(day=f"2027-{start[:5]}") == calls


@pytest.mark.parametrize("limit", ["address_daily_limit", "daily_limit"])
def test_a_series_leaves_the_daily_limit_to_visits(open_office, limit):
    office = open_office(plan=plan_with("3h"))
    sms = replace(office.config.channels["sms"], **{limit: 3})
    office.config = replace(office.config, channels=office.config.channels | {"sms": sms})
    series = {"kind": "series", "id": "s", "recipient": "p", "channel": "sms", "template": "visit"}
    office.book("03-01 19:00")
    office.take([series | {"start": "2027-03-01T11:00", "rrule": "FREQ=HOURLY;COUNT=3"}])
    assert office.texts(7 * HOUR)[3:] == [f"{PHONE} 03-01 19:00"]


def test_a_language_whose_text_has_no_visits_gets_one_for_each(open_office):
    spanish = '[templates.family.es]\nsms = "cita {{ first_name }}"\n'
    office = open_office(FAMILY + spanish, plan=plan_with('1d, template = "family"'))
    office.take([each | {"language": "es"} for each in visits()])
    assert sorted(office.texts(2 * DAY)) == [f"{PHONE} cita {name}" for name in SIBLINGS]


def test_a_corrected_phone_gets_the_siblings_whose_reminder_went_early_too(family):
    family.take(visits())
    family.wait(DAY)
    family.take([each | {"phone": NEW_PHONE} for each in visits()])
    assert family.texts(300)[1:] == [f"{NEW_PHONE} Al 09:00; Bo 09:00; Cy 14:30; "]


def test_a_step_with_the_time_is_not_merged_into_one_without(open_office):
    office = open_office(FAMILY, plan=plan_with("2d", PREP))
    office.wait(7 * HOUR - 120)
    office.book()
    assert office.texts(HOUR) == [f"{PHONE} 03-02 11:30", f"{PHONE} prep"]


@pytest.mark.parametrize(
    ("name", "usual", "other"), [("location", "east", "west"), ("clinician", "Kim", "Lee")]
)
def test_what_a_text_says_once_must_be_true_of_every_visit_in_it(open_office, name, usual, other):
    text = '[templates.day]\nsms = "{{ ? }}:{% for v in visits %} {{ v.first_name }}{% endfor %}"'
    text = text.replace("?", name)
    office = open_office(text, plan=plan_with('1d, template = "day", channels = ["sms"]'))
    office.take(visits(Al={name: usual}, Bo={name: usual}, Cy={name: other}))
    assert office.texts(2 * DAY) == [f"{PHONE} {usual}: Al Bo", f"{PHONE} {other}: Cy"]


@pytest.mark.parametrize("private", ["Al", "Cy"])
@pytest.mark.parametrize("is_closed", [False, True])
def test_a_confidential_visit_shares_no_text(open_office, private, is_closed):
    plan = plan_with('1d, template = "family"')
    confidential = plan.replace("[plans.default]", "[plans.private]\nconfidential = true")
    office = open_office(FAMILY, plan=f"{plan}\n{confidential}")
    one_patient = {"recipient": "p", "first_name": "Al"}
    office.take([each | one_patient for each in visits(**{private: {"plan": "private"}})])
    if is_closed:
        office.call("close", day="2027-03-03", template="family")
    texts = {
        "Al": ["Al 09:00; ", "Al 09:00; Al 14:30; "],
        "Cy": ["Al 09:00; Al 09:00; ", "Al 14:30; "],
    }
    assert sorted(office.texts(2 * DAY)) == [f"{PHONE} {each}" for each in texts[private]]
