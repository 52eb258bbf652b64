"""When a visit gets another plan, nothing more goes in the old plan's words or by its channels."""

import pytest

from duebell.domain.providers.provider import DeliveryStatus, Receipt
from duebell.intake.planning import reconcile
from tests.support.builders import retry_after
from tests.support.office import DAY, HOUR, PHONE

EMAIL = "p@example.com"
TEMPLATES = "".join(
    f'[templates.{name}]\nsms = "{text}"\nemail = {{ subject = "Visit", text = "{text}" }}\n'
    for name, text in {
        "office": "come in {{ start_day }} {{ start_time }}",
        "video": "by video {{ start_day }} {{ start_time }}",
        "prep": "fast {{ start_day }} {{ start_time }}",
        "family": "{{ start_day }}{% for v in visits %} {{ v.start_time }}{% endfor %}",
    }.items()
)
ON_TIME = ", catch_up = false"


def step(before, template="office", channels=("sms",), more=""):
    return f'{{ before = "{before}", channels = {list(channels)}, template = "{template}"{more} }}'


@pytest.fixture
def open_with(open_office):
    def opened(old, new, *, receipts=True):
        plans = {"default": old, "new": new}
        tables = (f"[plans.{name}]\nsteps = [{', '.join(x)}]\n" for name, x in plans.items())
        office = open_office(TEMPLATES, plan="".join(tables))
        if receipts:
            office.send_receipts()
        return office

    return opened


def book(office, start="03-02 11:30", **fields):
    office.book(start, email=EMAIL, **fields)


def sent(office, after):
    """Each message's address and first word."""
    return [tuple(text.split()[:2]) for text in office.texts(after)]


def bounce(office):
    call = office.sms.calls[0]
    office.tell(Receipt(call.id, call.message.claim, DeliveryStatus.UNDELIVERED, "30003"))


def test_a_coming_step_does_not_keep_a_channel_that_the_new_plan_lacks(open_with):
    office = open_with([step("1d", channels=["email"])], [step("3d")])
    book(office, "03-03 11:30")
    book(office, "03-03 11:30", plan="new")
    assert set(sent(office, 2 * DAY)) == {(PHONE, "come")}


@pytest.mark.parametrize(("template", "more"), [("office", ""), ("prep", ON_TIME)])
def test_a_held_step_still_goes_if_only_its_fallbacks_differ(open_with, template, more):
    old, new = (
        [step("3d", channels=each), step("1d", template, each, more)]
        for each in (["sms"], ["sms", "email"])
    )
    office = open_with(old, new)
    book(office, "03-02 13:30")
    office.call("pause", channel="sms")
    office.wait(4 * HOUR)
    book(office, "03-02 13:30", plan="new")
    office.call("resume", channel="sms")
    assert (len(sent(office, HOUR)), office.calls()) == (2, {})


def test_a_coming_step_keeps_its_time_if_the_new_plans_has_passed(open_with):
    office = open_with([step("7d"), step("1d")], [step("7d"), step("2d")])
    book(office, "03-03 09:30")
    book(office, "03-03 09:30", plan="new")
    assert (len(sent(office, HOUR)), len(sent(office, DAY))) == (1, 2)


def test_a_step_that_was_throttled_takes_its_new_channel(open_with):
    office = open_with([step("2d")], [step("2d", channels=["email"])])
    office.answer(retry_after(600))
    book(office)
    book(office, plan="new")
    assert (sent(office, HOUR), office.calls()) == ([(PHONE, "come"), (EMAIL, "come")], {})


def test_so_does_a_series(open_office):
    office = open_office('[templates.dose]\nsms = "dose"\nemail = { subject = "S", text = "dose" }')
    series = {"kind": "series", "id": "s", "recipient": "p", "template": "dose"}
    series |= {"start": "2027-03-01T10:05", "rrule": "FREQ=DAILY;COUNT=1"}
    office.answer(retry_after(600))
    office.take([{"kind": "recipient", "id": "p", "phone": PHONE, "email": EMAIL}])
    office.take([series | {"channel": "sms"}])
    office.wait(400)
    office.take([series | {"channel": "email"}])
    assert sent(office, HOUR) == [(PHONE, "dose"), (EMAIL, "dose")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ([step("2d")], [step("2d", channels=["email"])], (EMAIL, "come")),
        ([step("2d", "video"), step("1h")], [step("2d"), step("1h", "video")], (PHONE, "come")),
        ([step("2d")], [step("3d")], (PHONE, "come")),
    ],
)
def test_a_step_that_was_held_up_goes_as_the_new_plan_has_it(open_with, old, new, message):
    office = open_with(old, new)
    office.call("pause", channel="sms")
    book(office)
    book(office, plan="new")
    office.call("resume", channel="sms")
    assert (sent(office, HOUR), office.calls()) == ([message], {})


def test_a_text_that_bounces_does_not_take_the_old_plans_fallback(open_with):
    office = open_with([step("2d", channels=["sms", "email"])], [step("2d")], receipts=False)
    book(office)
    book(office, plan="new")
    bounce(office)
    assert EMAIL not in dict(sent(office, HOUR))
    assert office.calls() == {"a": "undelivered"}
    [own] = (each for each in office.shown("a")["reminders"] if each["channel"] == "email")
    assert (own["state"], own["reason"]) == ("suppressed", "channel-changed")


@pytest.fixture
def bounced_early(open_with):
    """The step went with a relative's, hours before its time. That text bounces under `new`."""

    def opened(new):
        office = open_with([step("1d", "family", ["sms", "email"])], [new], receipts=False)
        book(office, "03-02 15:00")
        office.book("03-02 10:04", id="b", recipient="q")
        assert office.texts(200) == [f"{PHONE} Tue, Mar 2 10:04 AM 3:00 PM"]
        book(office, "03-02 15:00", plan="new")
        bounce(office)
        return office

    return opened


def test_nor_does_one_that_went_early(bounced_early):
    assert EMAIL not in dict(sent(bounced_early(step("1d")), 8 * HOUR))


def test_a_fallback_that_the_new_plan_has_too_goes_in_its_words(bounced_early):
    office = bounced_early(step("1d", channels=["sms", "email"]))
    assert (EMAIL, "come") in sent(office, 8 * HOUR)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (step("1d", "video"), step("1d"), (PHONE, "come")),
        (step("1d"), step("1d", channels=["email"]), (EMAIL, "come")),
    ],
)
def test_the_new_plan_holds_though_the_import_dies(open_with, monkeypatch, old, new, message):
    def die(*_):
        raise MemoryError

    office = open_with([old], [new])
    book(office, "03-02 10:02")
    with monkeypatch.context() as patched:
        patched.setattr(reconcile, "reconcile", die)
        with pytest.raises(MemoryError):
            book(office, "03-02 10:02", plan="new")
    assert (sent(office, HOUR), office.calls()) == ([message], {})
    assert [each["template"] for each in office.shown("a")["reminders"]] == ["office"]


def test_instructions_that_are_too_late_under_the_new_plan_need_a_call(open_with):
    office = open_with(
        [step("5d"), step("1d", "prep", more=ON_TIME)],
        [step("5d"), step("3d", "prep", ["email"], ON_TIME)],
    )
    book(office, "03-03 11:30")
    book(office, "03-03 11:30", plan="new")
    assert "fast" not in dict(sent(office, DAY + 4 * HOUR)).values()
    assert office.calls(day="2027-03-03") == {"a": "missed-step"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (step("1d", "prep", more=ON_TIME), step("3d", "prep", more=ON_TIME)),
        (step("1d"), step("3d")),
        (step("1d"), step("3h")),
    ],
)
def test_what_has_arrived_stands_if_the_new_plan_only_times_it_otherwise(open_with, old, new):
    office = open_with([old], [new])
    book(office)
    office.wait(2 * HOUR)
    book(office, plan="new")
    office.wait(HOUR)
    assert office.calls() == {}
    assert len(sent(office, DAY)) == 1


@pytest.mark.parametrize("had_gone", [True, False])
def test_instructions_go_at_the_new_plans_time_if_that_is_still_to_come(open_with, had_gone):
    office = open_with([step("1d", "prep", more=ON_TIME)], [step("20h", "prep", more=ON_TIME)])
    book(office)
    office.call("resume" if had_gone else "pause", channel="sms")
    office.wait(2 * HOUR)
    book(office, plan="new")
    office.call("resume", channel="sms")
    before = len(sent(office, 3 * HOUR))
    assert (before, len(sent(office, HOUR)) - before, office.calls()) == (int(had_gone), 1, {})
