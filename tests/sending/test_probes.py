"""A provider that answers nothing is tried without spending patients' reminders on it."""

import pytest

from duebell.config.model import ProviderConfig
from duebell.domain.metrics import Metric
from tests.console.screen import Screen
from tests.support.builders import BAD_ACCOUNT, LOST
from tests.support.clinic import numbered

BACKUP = ProviderConfig(provider="webhook")
LOOKUP_URL = "https://sms.example.com/{id}"


def one_at_a_time(clinic, count, prefix="r"):
    for id in numbered(count, prefix):
        clinic.add(id)
        clinic.wait(120)


@pytest.fixture
def silent(open_clinic):
    """Opens a clinic whose first provider has lost five reminders in a row."""

    def open_silent(**settings):
        clinic = open_clinic(**settings)
        clinic.answer(then=LOST)
        clinic.sms.answers = lambda: False
        one_at_a_time(clinic, 5, "lost")
        return clinic

    return open_silent


@pytest.mark.parametrize("lookup_url", [None, LOOKUP_URL])
@pytest.mark.parametrize("check_is_answered", [False, True])
def test_the_backup_carries_reminders_that_come_one_at_a_time(
    silent, lookup_url, check_is_answered
):
    clinic = silent(backup=BACKUP, lookup_url=lookup_url)
    clinic.sms.answers = lambda: check_is_answered
    one_at_a_time(clinic, 9)
    assert (len(clinic.sms.calls), clinic.backup.deliveries.total()) == (5, 9)


def test_it_hands_back_once_a_check_that_had_failed_is_answered(silent):
    clinic = silent(backup=BACKUP, lookup_url=LOOKUP_URL)
    one_at_a_time(clinic, 2)
    clinic.answer()
    clinic.sms.answers = lambda: True
    one_at_a_time(clinic, 3, "later")
    assert (clinic.states(), len(clinic.backup.calls)) == ({"unknown": 5, "sent": 5}, 3)
    assert not clinic.status()["on_backup"]


def test_without_a_check_about_one_reminder_in_a_hundred_is_risked(silent):
    clinic = silent(backup=BACKUP)
    for n, id in enumerate(numbered(400)):
        clinic.add(id, due_in=30 * n)
    clinic.wait(30 * 400)
    assert 1 <= clinic.states()["unknown"] - 5 <= 8


def test_the_alarm_rings_although_nothing_tries_the_provider(silent):
    clinic, failing_s = silent(backup=BACKUP), []
    clinic.on_metrics = lambda channel, values: failing_s.append(values.get(Metric.TROUBLE, 0))
    clinic.wait(600)
    assert max(failing_s) >= 600


def test_an_operator_has_the_next_reminder_try_it(silent):
    clinic = silent(backup=BACKUP)
    clinic.answer()
    clinic.call("probe", channel="sms")
    one_at_a_time(clinic, 2)
    assert (clinic.backup.calls, clinic.status()["trouble"]) == ([], None)
    assert "tried already" in clinic.call("probe", channel="sms")["error"]


@pytest.mark.parametrize("trouble", [LOST, BAD_ACCOUNT])
def test_an_operators_resend_is_never_the_probe(silent, trouble):
    clinic = silent(backup=BACKUP)
    clinic.answer(then=trouble)
    clinic.call("probe", channel="sms")
    if trouble is BAD_ACCOUNT:
        one_at_a_time(clinic, 1)
    calls = len(clinic.sms.calls)
    clinic.call("resolve", id="lost-0", **{"as": "resend"})
    clinic.wait(120)
    assert (len(clinic.sms.calls), clinic.backup.deliveries["lost-0"]) == (calls, 1)


def test_without_a_backup_reminders_wait_while_the_checks_fail(silent):
    clinic = silent(lookup_url=LOOKUP_URL)
    clinic.add(*numbered(9))
    clinic.wait(600)
    assert (len(clinic.sms.calls), clinic.sms.checks > 5) == (5, True)
    clinic.answer()
    clinic.sms.answers = lambda: True
    clinic.wait(240)
    assert clinic.states()["sent"] == 9


def test_a_lookup_that_is_broken_by_itself_does_not_stop_the_channel_for_good(silent):
    clinic = silent(lookup_url=LOOKUP_URL)
    clinic.answer()
    clinic.add(*numbered(9))
    clinic.wait(3600)
    assert clinic.states()["sent"] == 9


def test_nor_does_it_keep_an_operators_resend_waiting_for_good(silent):
    clinic = silent(lookup_url=LOOKUP_URL)
    clinic.answer()
    clinic.call("resolve", id="lost-0", **{"as": "resend"})
    clinic.wait(3600)
    assert clinic.state("lost-0") == "sent"


def test_the_card_says_when_only_checks_are_failing(silent):
    clinic = silent(backup=BACKUP, lookup_url=LOOKUP_URL)
    one_at_a_time(clinic, 1)
    card = Screen(clinic, "read", widget="channel", channel="sms")
    assert ("check any lookup_url" in card.text, "Try it again" in card.buttons) == (True, True)


def test_with_neither_a_backup_nor_a_check_one_is_risked_every_five_minutes(silent):
    clinic = silent()
    clinic.add(*numbered(60))
    clinic.wait(600)
    before = len(clinic.sms.calls)
    clinic.wait(1800)
    assert 4 <= len(clinic.sms.calls) - before <= 6
