from dataclasses import replace

import pytest

from duebell.config.model import ChannelConfig, ProviderConfig
from duebell.domain.providers.provider import Content
from tests.support.builders import (
    BAD_ACCOUNT,
    LOST,
    REJECTED,
    THROTTLED,
    UNAVAILABLE,
    retry_after,
)
from tests.support.clinic import numbered
from tests.support.office import plan_with

BACKUP = ProviderConfig(provider="webhook", rate=2)


def trickle(clinic, count, prefix="r"):
    for n, id in enumerate(numbered(count, prefix)):
        clinic.add(id, due_in=5 * n)


@pytest.mark.parametrize(
    "result", [BAD_ACCOUNT, UNAVAILABLE, THROTTLED, REJECTED, retry_after(50), retry_after(200)]
)
def test_it_takes_over_within_two_minutes_and_hands_back(open_clinic, result):
    clinic = open_clinic(backup=BACKUP)
    clinic.answer(then=result)
    began_at = clinic.now
    trickle(clinic, 30)
    clinic.wait(300)
    assert clinic.backup.calls[0].arrived_at < began_at + 120
    assert (clinic.states(), clinic.status()["on_backup"]) == ({"sent": 30}, True)
    clinic.answer()
    clinic.wait(200)
    trickle(clinic, 10, "later")
    clinic.wait(120)
    assert (clinic.sms.deliveries.total(), clinic.backup.deliveries.total()) == (10, 30)
    assert (clinic.status()["trouble"], clinic.status()["on_backup"]) == (None, False)


def test_it_has_its_own_rate_and_gate(open_clinic):
    clinic = open_clinic(backup=BACKUP)
    clinic.answer(then=retry_after(1800))
    clinic.add(*numbered(41))
    clinic.wait(180)
    times = [call.arrived_at for call in clinic.backup.calls]
    assert (len(times), round(times[-1] - times[0])) == (41, 20)
    assert clinic.sms.calls[-1].arrived_at < times[0]


def test_a_passing_429_moves_nothing(open_clinic):
    clinic = open_clinic(backup=BACKUP)
    clinic.answer(retry_after(2), THROTTLED)
    clinic.add(*numbered(20))
    clinic.wait(60)
    assert (clinic.states(), clinic.backup.calls) == ({"sent": 20}, [])


@pytest.mark.parametrize("idempotent", [False, True])
def test_one_that_may_have_gone_never_moves(open_clinic, idempotent):
    clinic = open_clinic(backup=BACKUP, idempotent=idempotent)
    clinic.answer(LOST, then=BAD_ACCOUNT)
    clinic.sms._deduplicates = False
    clinic.add("lost")
    clinic.add("other", due_in=20)
    clinic.wait(900)
    assert list(clinic.backup.deliveries) == ["other"]


def test_a_provider_that_answers_nothing_gives_way(open_clinic):
    clinic = open_clinic(backup=BACKUP)
    clinic.answer(then=LOST)
    clinic.add(*numbered(60))
    clinic.wait(120)
    assert clinic.states()["sent"] == clinic.backup.deliveries.total() >= 45
    assert not clinic.backup.deliveries & clinic.sms.deliveries


def test_a_lone_reminder_goes_to_the_backup_before_it_dies(open_clinic):
    clinic = open_clinic(backup=BACKUP, attempts=1)
    clinic.answer(then=UNAVAILABLE)
    clinic.add("r")
    clinic.wait(10)
    assert clinic.state("r") == "sent"


def test_a_pause_stops_both(open_clinic):
    clinic = open_clinic(backup=BACKUP)
    clinic.answer(then=BAD_ACCOUNT)
    clinic.add(*numbered(60))
    clinic.wait(10)
    clinic.call("pause", channel="sms")
    clinic.wait(1)
    before = len(clinic.backup.calls)
    clinic.wait(300)
    assert 0 < before == len(clinic.backup.calls) < 60


def test_with_both_down_whichever_recovers_takes_them(open_clinic):
    clinic = open_clinic(backup=BACKUP)
    clinic.answer(then=BAD_ACCOUNT)
    works, clinic.backup.behaviour = clinic.backup.behaviour, lambda _: (BAD_ACCOUNT, False)
    clinic.add(*numbered(10))
    clinic.wait(900)
    assert not clinic.status()["on_backup"]
    clinic.backup.behaviour = works
    clinic.wait(600)
    assert clinic.states() == {"sent": 10}


def test_what_only_the_webhook_can_address_waits_for_it(open_clinic):
    sms = ChannelConfig(provider="webhook", backup=ProviderConfig(provider="aws-sms"))
    templates = {"visit": {"": {"sms": Content("Hello")}}}
    clinic = open_clinic(config={"channels": {"sms": sms}, "templates": templates})
    clinic.take([{"kind": "recipient", "id": "p-known", "phone": "+12025550143"}])
    clinic.answer(then=BAD_ACCOUNT)
    clinic.add("known", "unknown")
    clinic.wait(300)
    assert [(c.message.to, c.message.content.text) for c in clinic.backup.calls] == [
        ("+12025550143", "Hello")
    ]
    clinic.answer()
    clinic.wait(400)
    assert (clinic.states(), list(clinic.sms.deliveries)) == ({"sent": 2}, ["unknown"])


def test_one_that_the_backup_cannot_take_moves_on_to_its_next_channel(open_office):
    office = open_office(plan=plan_with("2d"))
    sms = ChannelConfig(provider="webhook", backup=ProviderConfig(provider="aws-sms"))
    office.config = replace(office.config, channels=office.config.channels | {"sms": sms})
    office.answer(then=BAD_ACCOUNT)
    visit = {"kind": "appointment", "id": "a", "recipient": "p", "start": "2027-03-02T11:30"}
    office.take([visit | {"email": "ana@example.com"}])
    office.wait(600 + 180)
    assert office.vendors["email"].deliveries.total() == 1


@pytest.mark.parametrize("refusal", [retry_after(60), THROTTLED])
def test_a_broken_backup_is_no_worse_than_none(open_clinic, refusal):
    clinic = open_clinic(backup=BACKUP, attempts=2)
    clinic.backup.behaviour = lambda message: (UNAVAILABLE, False)
    clinic.answer(refusal)
    clinic.add(*numbered(5))
    clinic.wait(240)
    assert clinic.states() == {"sent": 5}
