from dataclasses import replace
from datetime import datetime

import pytest

from duebell.config.model import Live, Location, Plan, Retention
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.plans import Step
from duebell.domain.reminders.reminder import Reminder
from duebell.sending.pacing import Pacing
from tests.support.builders import THROTTLED, retry_after
from tests.support.clinic import numbered

DAY = 86_400
PERSON = {"kind": "recipient", "id": "p-phone", "phone": "202-555-0143"}


def test_an_allow_list_takes_addresses_and_references(open_clinic):
    clinic = open_clinic(config={"live": Live(allow=("+12025550143", "p-named"))})
    clinic.take([PERSON])
    clinic.add("phone", "named", "other")
    clinic.wait(10)
    assert set(clinic.sms.deliveries) == {"phone", "named"}
    assert clinic.reminder("other").reason == "not-on-allow-list"


def test_one_location_at_a_time(open_clinic):
    clinic = open_clinic(
        config={
            "live": Live(locations=("north",)),
            "locations": {"north": Location(), "south": Location()},
            "plans": {"default": Plan(steps=(Step(before="2d", channels=("sms",), template="t"),))},
        }
    )
    visit = {"kind": "appointment", "recipient": "p", "start": "2027-03-02T10:00"}
    clinic.take(
        [visit | {"id": f"a{place}", "location": place} for place in ("north", "south", "")]
    )
    clinic.wait(10)
    assert [id.partition(".")[0] for id in clinic.sms.deliveries] == ["anorth"]


def test_a_runaway_import_is_stopped_and_a_medication_series_is_not(clinic):
    clinic.answer(retry_after(1), retry_after(1))  # a retry does not count twice
    clinic.add(*numbered(100), recipient="p")
    series = {"kind": "series", "id": "s", "recipient": "p", "channel": "sms", "template": "dose"}
    clinic.take([series | {"start": "2027-03-01T11:00", "rrule": "FREQ=HOURLY;COUNT=3"}])
    clinic.wait(4 * 3600)
    assert clinic.states() == {"sent": 24 + 3, "suppressed": 76}


def test_past_its_daily_limit_a_channel_waits_for_tomorrow(open_clinic):
    clinic = open_clinic(daily_limit=30, config={"quiet_hours": "off"})
    clinic.add(*numbered(50), life=DAY)
    clinic.wait(60)
    assert clinic.status()["daily_limit_reached"]
    clinic.wait(DAY)
    assert not clinic.status()["daily_limit_reached"]
    midnight = datetime.fromisoformat("2027-03-02T00:00-05:00").timestamp()
    assert [call.arrived_at < midnight for call in clinic.sms.calls] == [True] * 30 + [False] * 20


@pytest.mark.parametrize(("recovers", "state", "calls"), [(True, "sent", 2), (False, "dead", 3)])
def test_an_automatic_redrive_is_bounded(open_clinic, recovers, state, calls):
    clinic = open_clinic(attempts=1, auto_redrive=2)
    clinic.answer(*[THROTTLED] * (1 if recovers else 99))
    clinic.add("r")
    clinic.wait(3600)
    assert (clinic.state("r"), len(clinic.sms.calls)) == (state, calls)
    assert bool(clinic.dlqs["sms"]) == (not recovers)


def test_a_redrive_can_be_halted(open_clinic):
    clinic = open_clinic(attempts=1, auto_redrive=2)
    clinic.answer(THROTTLED)
    clinic.add("r")
    clinic.wait(5)
    clinic.call("redrive", channel="sms")
    assert clinic.call("redrive-stop", channel="sms")["state"] == "halted"
    clinic.wait(3600)
    assert clinic.state("r") == "dead"


def test_data_is_dropped_once_it_has_served_and_the_record_is_still_known(clinic):
    record = clinic.record("r", due_in=30, data={"room": "4"})
    clinic.take([record])
    assert (clinic.reminder("r").data, clinic.reminder("r").purge_at) == ('{"room":"4"}', None)
    clinic.wait(60)
    sent = clinic.reminder("r")
    assert (sent.data, sent.purge_at) == ("{}", sent.expires_at + 400 * DAY)
    assert clinic.call("import", records=[record])["unchanged"] == 1
    assert clinic.call("import", records=[record | {"data": {"room": "5"}}])["rejected"] == 1


def test_what_the_ledger_has_forgotten_is_not_sent_again(clinic):
    records = [clinic.record("dated"), clinic.record("undated") | {"send_at": None}]
    clinic.take(records)
    clinic.wait(2 * DAY)
    clinic.config = replace(clinic.config, retention=Retention(ledger_days=1))
    for reminder in clinic.store.all(Reminder):
        clinic.store.delete(reminder)
    assert clinic.call("import", records=records)["stale"] == 2


def test_contact_details_go_once_nothing_needs_them_and_an_opt_out_stays(open_clinic):
    clinic = open_clinic(config={"retention": Retention(recipients_days=1)})
    clinic.take([PERSON | {"id": id} for id in ("idle", "out", "p-later")])
    clinic.call("opt-out", recipient="out", channel="email")
    clinic.add("later", due_in=30 * DAY)
    clinic.wait(DAY + 300)
    left = {r.reference: (bool(r.addresses), r.opted_out) for r in clinic.store.all(Recipient)}
    assert left == {"out": (False, ("email",)), "p-later": (True, ())}


def test_a_claim_that_led_to_no_call_uses_up_no_daily_limit(open_clinic, monkeypatch):
    clinic, slots_hold = open_clinic(daily_limit=1), iter([False, False])
    monkeypatch.setattr(Pacing, "still_allows", lambda *_: next(slots_hold, True))
    clinic.add("r")
    clinic.wait(30)
    assert clinic.state("r") == "sent"
