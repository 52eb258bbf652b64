"""An `unknown` is settled by asking the provider."""

import pytest

from duebell.domain.metrics import Metric
from duebell.domain.providers.provider import DeliveryStatus, NotTaken, Receipt
from duebell.domain.record import utc
from tests.console.screen import Screen
from tests.support.builders import ACCEPTED, LOST
from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE, plan_with


def answers_truly(clinic):
    """Returns the list of the times at which it is asked."""
    asked = []

    def lookup(question):
        asked.append(clinic.now)
        taken = Receipt(question.id, question.claim, DeliveryStatus.ACCEPTED, "lookup")
        return taken if clinic.sms.deliveries[question.id] else NotTaken()

    clinic.sms.lookup = lookup
    return asked


def loses(clinic, *, delivers, times=1):
    script = iter([(LOST, delivers)] * times)
    clinic.sms.behaviour = lambda _: next(script, (ACCEPTED, True))


@pytest.fixture
def clinic(open_clinic):
    """One reminder has gone, by which a lookup can show that it works."""
    clinic = open_clinic(lookup_url="https://sms.example.com/{id}")
    clinic.add("known")
    clinic.wait(10)
    clinic.sms.calls.clear()
    return clinic


@pytest.mark.parametrize("delivers", [True, False])
def test_it_arrives_once_and_wakes_nobody(clinic, delivers):
    asked = answers_truly(clinic)
    loses(clinic, delivers=delivers)
    clinic.add("r")
    clinic.wait(240)
    assert (clinic.state("r"), clinic.sms.deliveries["r"], len(asked)) == (
        "sent",
        1,
        1 if delivers else 2,
    )
    assert clinic.metrics[Metric.UNKNOWN] == 0


def test_a_lookup_that_finds_nothing_at_all_is_not_believed_until_it_is_mended(clinic):
    clinic.sms.lookup = lambda question: NotTaken()
    loses(clinic, delivers=True)
    clinic.add("r")
    clinic.wait(HOUR)
    assert (clinic.state("r"), clinic.sms.deliveries["r"]) == ("unknown", 1)
    assert "check lookup_url" in Screen(clinic, "read", widget="channel", channel="sms").text
    answers_truly(clinic)
    clinic.wait(HOUR)
    assert (clinic.state("r"), clinic.sms.deliveries["r"]) == ("sent", 1)


def test_not_found_is_not_believed_until_some_message_is_known_to_have_gone(open_clinic):
    clinic = open_clinic(lookup_url="https://sms.example.com/{id}")
    answers_truly(clinic)
    loses(clinic, delivers=False)
    clinic.add("r")
    clinic.wait(600)
    assert clinic.state("r") == "unknown"
    clinic.add("next")
    clinic.wait(600)
    assert clinic.states() == {"sent": 2}


def test_a_request_that_is_held_up_is_not_sent_twice(clinic):
    answers_truly(clinic)
    delays = iter([100])
    clinic.sms.delay_s = lambda: next(delays, 0)
    clinic.add("r")
    clinic.wait(600)
    assert (clinic.state("r"), clinic.sms.deliveries["r"]) == ("sent", 1)


def test_without_a_clear_answer_it_stays_unknown_and_raises_the_alarm(clinic):
    asked = []
    clinic.sms.lookup = asked.append
    loses(clinic, delivers=False)
    clinic.add("r")
    clinic.wait(HOUR)
    assert (clinic.state("r"), len(clinic.sms.calls)) == ("unknown", 1)
    assert 5 < len(asked) < 20
    assert clinic.metrics[Metric.UNKNOWN]


@pytest.mark.parametrize(
    ("life", "cancels", "state"), [(60, False, "expired"), (DAY, True, "cancelled")]
)
def test_one_that_is_no_longer_wanted_is_settled_and_not_sent(clinic, life, cancels, state):
    answers_truly(clinic)
    loses(clinic, delivers=False)
    clinic.add("r", life=life)
    clinic.wait(10)
    if cancels:
        clinic.call("cancel", id="r")
    clinic.wait(600)
    assert (clinic.state("r"), len(clinic.sms.calls)) == (state, 1)


def test_one_that_is_lost_every_time_ends_in_the_dlq(clinic):
    answers_truly(clinic)
    loses(clinic, delivers=False, times=99)
    clinic.add("r")
    clinic.wait(HOUR)
    assert (clinic.state("r"), len(clinic.sms.calls), clinic.status()["dlq_depth"]) == (
        "dead",
        5,
        1,
    )


def test_resolving_all_says_that_there_are_more_when_it_left_some_to_a_lookup(clinic, monkeypatch):
    monkeypatch.setattr("duebell.operations.unknowns._MAX_RESOLVED", 2)
    clinic.sms.lookup = lambda question: None
    loses(clinic, delivers=False, times=3)
    clinic.add("old")
    clinic.wait(HOUR)
    clinic.add("new", "newer")
    clinic.wait(10)
    order = {"channel": "sms", "as": "sent", "before": utc(clinic.now)}
    done = clinic.call("resolve-all", **order)
    assert (done["resolved"], done["more"]) == (1, True)


def test_without_a_lookup_url_nobody_is_asked(open_clinic):
    clinic = open_clinic()
    asked = answers_truly(clinic)
    loses(clinic, delivers=False)
    clinic.add("r")
    clinic.wait(HOUR)
    assert (clinic.state("r"), asked) == ("unknown", [])


@pytest.mark.parametrize("delivers", [True, False])
def test_a_familys_text_is_settled_for_all_of_them(open_office, delivers):
    family = '[templates.family]\nsms = "{{ visits | length }}"\n'
    office = open_office(family, plan_with('2d, template = "family", channels = ["sms"]'))
    visit = {"kind": "appointment", "start": "2027-03-02T11:30", "phone": NEW_PHONE}
    office.take([visit | {"id": id, "recipient": "known"} for id in "xyz"])
    office.wait(90)
    answers_truly(office)
    loses(office, delivers=delivers)
    visit |= {"phone": PHONE}
    office.take([visit | {"id": id, "recipient": id} for id in "ab"])
    office.wait(600)
    assert office.states() == {"sent": 5}
    assert [c.message.content.text for c in office.sms.calls if c.delivered] == ["3", "2"]


def test_a_step_that_was_not_taken_stays_unsent_if_a_copy_has_gone_meanwhile(open_office):
    office = open_office(plan=plan_with('2d, channels = ["sms"]'))
    office.sms.behaviour = lambda message: (LOST, False)
    office.book()
    office.answer()
    office.book(phone="+12025550188")
    office.wait(2 * HOUR)
    answers_truly(office)
    office.wait(2 * HOUR)
    assert office.sms.deliveries.total() == 1
