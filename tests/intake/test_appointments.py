from dataclasses import replace
from datetime import datetime
from io import BytesIO

import pytest

from duebell.config.model import ChannelConfig, Location, Plan
from duebell.domain.providers.provider import Content, DeliveryStatus, Receipt
from duebell.domain.record import utc
from duebell.domain.reminders.plans import Step
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.source import Appointment
from duebell.formats.export import Export
from duebell.formats.read import read_rows
from duebell.formats.rows import Row
from duebell.intake.files.importer import Importer
from duebell.intake.files.snapshot import SnapshotRefused, apply_snapshot
from tests.support.builders import LOST

HOUR, DAY = 3600, 86_400
TUESDAY, FRIDAY = "2027-03-02T14:30", "2027-03-05T14:30"  # it is Monday, 10:00


def steps(*befores, channels=("sms",)):
    return Plan(steps=tuple(Step(before=b, channels=channels, template="visit") for b in befores))


@pytest.fixture
def clinic(open_clinic):
    text = Content("{{ start_date }}, {{ start_time }}", "Visit")
    return open_clinic(
        for_days=True,
        config={
            "channels": {
                "sms": ChannelConfig(provider="twilio"),
                "email": ChannelConfig(provider="ses"),
            },
            "templates": {"visit": {"": {"sms": text, "email": text}, "es": {"sms": text}}},
            "plans": {
                "default": steps("24h", "3h"),
                "both": steps("28h", channels=("sms", "email")),
            },
            "locations": {
                "west": Location(name="West", timezone="America/Denver"),
                "east": Location(),
            },
        },
    )


def visit(start=TUESDAY, **more):
    who = {"kind": "appointment", "id": "a", "recipient": "p", "phone": "202-555-0143"}
    return who | {"start": start} | more


def take(clinic, *records, **options):
    clinic.wait(1)
    taken = clinic.call("import", records=list(records), **options)
    return {name: count for name, count in taken.items() if count and isinstance(count, int)}


def texts(clinic):
    return [call.message.content.text for call in clinic.sms.calls]


def pending(clinic):
    return sorted(utc(r.send_at) for r in clinic.store.all(Reminder) if r.work_list)


def test_a_visit_is_told_of_in_its_own_zone_and_the_patients_language(clinic):
    take(clinic, visit("2027-03-01T19:30Z"))
    take(clinic, visit("2027-03-01T19:30Z", id="b", recipient="q", location="WEST", language="es"))
    clinic.wait(10)
    assert texts(clinic) == [
        "Monday, March 1, 2027, 2:30 PM",
        "lunes, 1 de marzo de 2027, 12:30 p.m.",
    ]


def test_booked_too_late_it_gets_the_latest_missed_step_once(clinic):
    late = visit("2027-03-01T12:00")
    assert take(clinic, late) == {"created": 1}
    clinic.wait(600)
    assert take(clinic, late) == {"unchanged": 1}
    assert take(clinic, late | {"data": {"room": "2"}}) == {"updated": 1}
    assert take(clinic, late | {"id": "b"}, catch_up=False) == {"created": 1}
    clinic.wait(2 * HOUR)
    assert len(texts(clinic)) == 1


def test_after_a_move_nothing_about_tuesday_goes(clinic):
    take(clinic, visit())
    assert take(clinic, visit(FRIDAY)) == {"updated": 1}
    assert pending(clinic) == ["2027-03-04T19:30:00Z", "2027-03-05T16:30:00Z"]
    clinic.wait(2 * DAY)
    assert texts(clinic) == []


def test_moved_back_the_unsent_step_is_revived_and_the_sent_one_not_repeated(clinic):
    take(clinic, visit())
    clinic.wait(5 * HOUR)
    take(clinic, visit(FRIDAY))
    take(clinic, visit())
    assert pending(clinic) == ["2027-03-02T16:30:00Z"]
    assert len(texts(clinic)) == 1


def test_a_reminder_that_an_operator_cancelled_is_not_revived(clinic):
    take(clinic, visit())
    for reminder in clinic.call("show", id="a")["reminders"]:
        clinic.call("cancel", id=reminder["id"])
    take(clinic, visit(FRIDAY))
    take(clinic, visit())
    assert pending(clinic) == []


def test_yesterdays_export_does_not_undo_todays_cancellation(clinic):
    take(clinic, {"kind": "appointment", "id": "a", "status": "Canceled", "phone": "??"})
    assert take(clinic, visit(), as_of="2027-02-28T20:00") == {"stale": 1}
    assert take(clinic, visit(updated_at="2027-02-28T20:00")) == {"stale": 1}
    assert pending(clinic) == []


def test_cancel_takes_an_appointment(clinic):
    take(clinic, visit())
    assert clinic.call("cancel", id="a")["state"] == "cancelled"
    assert clinic.states() == {"cancelled": 2}


@pytest.mark.parametrize(
    ("change", "left"),
    [({"status": "Bumped"}, 0), ({"start": FRIDAY, "plan": "12"}, 0), ({"plan": "12"}, 2)],
)
def test_a_rejected_row_that_may_mean_not_then_holds_the_reminders(clinic, change, left):
    take(clinic, visit())
    assert take(clinic, visit() | change) == {"rejected": 1}
    assert len(pending(clinic)) == left
    take(clinic, visit())
    assert len(pending(clinic)) == 2


def test_new_visits_are_taken_one_by_one_when_their_transaction_is_cancelled(clinic):
    clinic.store.put_all = lambda records: None
    assert take(clinic, visit(), visit(id="b", recipient="q", email="q@example.com")) == {
        "created": 2
    }
    assert len(pending(clinic)) == 4


def test_an_erasure_in_the_middle_of_an_import_costs_no_other_row(clinic):
    take(clinic, visit(), visit(id="b", recipient="q"))
    clinic.wait(5)
    put = clinic.store.put

    def erase_first(record):
        if isinstance(record, Appointment) and record.recipient == "q":
            clinic.store.put = put
            assert "error" not in clinic.call("erase", recipient="q")
        return put(record)

    clinic.store.put = erase_first
    result = clinic.call("import", records=[visit(FRIDAY, id="b", recipient="q"), visit(FRIDAY)])
    assert (result["stale"], result["updated"] + result["unchanged"]) == (1, 1)
    assert len(pending(clinic)) == 2


def test_upkeep_finishes_what_a_dying_import_left(clinic):
    take(clinic, visit(FRIDAY, status="cancelled"))  # a new one would be written in one go
    put = clinic.store.put

    def die_at_the_first_reminder(record):
        clinic.faults.crash = float(isinstance(record, Appointment))
        return put(record)

    clinic.store.put = die_at_the_first_reminder
    assert clinic.call("import", records=[visit()]) is None
    clinic.store.put = put
    clinic.faults.stop()
    assert pending(clinic) == []
    clinic.wait(160)
    assert len(pending(clinic)) == 2


def test_the_same_export_again_touches_no_reminder_and_a_dry_run_writes_nothing(clinic):
    take(clinic, visit(), visit(id="c"))
    reminders = clinic.store.all(Reminder)
    assert take(clinic, visit(), visit(id="c")) == {"unchanged": 2}
    assert clinic.store.all(Reminder) == reminders
    before = clinic.store.dump()
    assert take(clinic, visit(FRIDAY), visit(id="b"), dry_run=True) == {"updated": 1, "created": 1}
    assert [r for r in clinic.store.dump() if r not in before and r.KIND != "turn"] == []


def test_a_new_phone_alone_is_an_update(clinic):
    take(clinic, visit())
    assert take(clinic, visit(phone="202-555-0177")) == {"updated": 1}


@pytest.mark.parametrize(("news", "emails"), [("no address", 1), ("undelivered", 1), ("lost", 0)])
def test_the_next_channel_follows_what_certainly_did_not_arrive(clinic, news, emails):
    clinic.answer(*[LOST] * (news == "lost"))
    phone = "" if news == "no address" else "202-555-0143"
    take(clinic, visit(plan="both", phone=phone, email="p@example.com"))
    clinic.wait(HOUR)
    if news == "undelivered":
        message = clinic.sms.calls[0].message
        for status in (
            DeliveryStatus.UNDELIVERED,
            DeliveryStatus.ACCEPTED,
            DeliveryStatus.UNDELIVERED,
        ):
            clinic.tell(Receipt(message.id, message.claim, status, "code"))
    clinic.wait(HOUR)
    assert len(clinic.vendors["email"].calls) == emails


@pytest.mark.parametrize(
    ("befores", "times"),
    [
        (("24h", "2h"), ["2027-03-02T17:30:00Z"]),
        (("20h", "3h"), ["2027-03-02T16:30:00Z"]),  # the edited step has gone, and stays gone
        (("24h", "5h", "3h"), ["2027-03-02T14:30:00Z", "2027-03-02T16:30:00Z"]),
        (("24h",), []),
    ],
)
def test_replanning_repeats_nothing(clinic, befores, times):
    take(clinic, visit())
    clinic.wait(5 * HOUR)
    clinic.config = replace(clinic.config, plans={"default": steps(*befores)})
    clinic.call("replan")
    assert (pending(clinic), len(texts(clinic))) == (times, 1)
    assert clinic.call("replan")["replanned"] == 0


def snapshot(clinic, rows, **options):
    clinic.wait(1)
    rows = [row if isinstance(row, Row) else Row(1, row) for row in rows]
    export = Export(rows, clinic.config, clinic.now, as_of=clinic.now)
    importer = Importer(call=clinic.dispatch, export=export, on_problem=lambda _: None)
    list(importer.import_rows())
    return apply_snapshot(importer, **options).cancelled


EXPORT = [visit(f"2027-03-{10 + n}T10:00", id=f"a-{n}", location="east") for n in range(20)]


def test_a_snapshot_cancels_only_within_its_span_and_locations(clinic):
    take(
        clinic, *EXPORT, visit("2027-03-15T10:00", location="west"), visit(id="b", location="east")
    )
    rejected = EXPORT[7] | {"plan": "12"}
    assert snapshot(clinic, [*EXPORT[:5], EXPORT[6], rejected, *EXPORT[8:]]) == 1
    assert [a.id for a in clinic.store.all(Appointment) if a.state != "booked"] == ["a-5"]


def test_a_snapshot_that_looks_cut_short_is_refused(clinic):
    take(clinic, *EXPORT)
    with pytest.raises(SnapshotRefused, match="3 of the 20"):
        snapshot(clinic, [EXPORT[0], *EXPORT[4:]])
    for unreadable in (EXPORT[1] | {"id": "a 1"}, Row(2, fault="garbled")):
        with pytest.raises(SnapshotRefused, match="no readable id"):
            snapshot(clinic, [EXPORT[0], unreadable, *EXPORT[2:]], force=True)
    assert snapshot(clinic, [EXPORT[0], *EXPORT[4:]], force=True) == 3


def test_an_endless_series_is_planned_a_little_ahead_and_each_goes_once(clinic):
    series = {"kind": "series", "id": "s", "recipient": "p", "channel": "sms", "template": "visit"}
    series |= {"start": "2026-01-01T22:00", "rrule": "FREQ=DAILY"}
    take(clinic, {"kind": "recipient", "id": "p", "phone": "202-555-0143"}, series)
    assert len(pending(clinic)) == 3
    clinic.wait(2 * DAY)
    assert take(clinic, series) == {"unchanged": 1}
    clinic.wait(3 * DAY)
    first_at = datetime.fromisoformat("2027-03-01T22:00-05:00").timestamp()
    assert [int(c.arrived_at) for c in clinic.sms.calls] == [first_at + n * DAY for n in range(5)]
    clinic.call("cancel", id="s")
    assert pending(clinic) == []


def test_erasure_takes_appointments_and_tonights_export_brings_none_back(clinic):
    take(clinic, visit())
    clinic.wait(1)
    assert clinic.call("erase", recipient="p")["deleted"] == {"appointment": 1, "reminder": 2}
    assert take(clinic, visit()) == {"stale": 1}
    assert not clinic.store.all(Appointment)


def test_what_a_snapshot_cancelled_comes_back_with_the_next_export_that_has_it(clinic):
    export = [row | {"updated_at": "2027-02-01T10:00"} for row in EXPORT]
    take(clinic, *export)
    assert snapshot(clinic, [export[0], *export[2:]]) == 1
    assert take(clinic, export[1], as_of="2027-03-01T09:00") == {"stale": 1}
    assert take(clinic, export[1], as_of=utc(clinic.now + 1)) == {"updated": 1}


def test_a_replan_keeps_a_catch_up_that_waits_for_morning(clinic):
    clinic.wait(12 * HOUR)
    take(clinic, visit())
    assert clinic.call("replan")["replanned"] == 0
    assert pending(clinic) == ["2027-03-02T13:00:00Z", "2027-03-02T16:30:00Z"]


def test_an_edited_step_that_has_gone_is_not_repeated_after_a_hold(clinic):
    take(clinic, visit())
    clinic.config = replace(clinic.config, plans={"default": steps("26h")})
    clinic.call("replan")
    clinic.wait(3 * HOUR)
    take(clinic, visit(status="?"))
    take(clinic, visit())
    clinic.wait(60)
    assert len(texts(clinic)) == 1


def test_an_old_export_or_a_later_rows_blank_does_not_undo_a_phone(clinic):
    rows = [
        visit(),
        *(visit(id=f"x-{n}", recipient="q") for n in range(500)),
        visit(id="b", phone=""),
    ]
    snapshot(clinic, rows)
    take(clinic, visit(id="c", phone="202-555-0177"), as_of="2027-02-28T10:00")
    assert clinic.call("recipient", recipient="p")["addresses"] == {"sms": "•••0143"}


def test_an_address_or_a_zone_that_comes_after_the_booking_still_counts(clinic):
    take(clinic, visit("2027-03-01T14:00", phone=""))
    take(clinic, visit("2027-03-02T12:00", phone="", id="b", recipient="q"), catch_up=False)
    clinic.wait(10)
    take(clinic, {"kind": "recipient", "id": "p", "phone": "202-555-0143"})
    take(clinic, {"kind": "recipient", "id": "q", "timezone": "America/Los_Angeles"})
    clinic.wait(10)
    assert len(texts(clinic)) == 1
    assert pending(clinic)[-1] == "2027-03-02T04:00:00Z"  # 20:00 there, the evening before


@pytest.mark.parametrize(
    ("paused", "edit"),
    [(True, {"rrule": "FREQ=DAILY;COUNT=9"}), (False, {"timezone": "America/Chicago"})],
)
def test_editing_a_series_neither_loses_nor_repeats_todays_dose(clinic, paused, edit):
    series = {"kind": "series", "id": "s", "recipient": "p", "channel": "sms", "template": "visit"}
    series |= {"start": "2027-03-01T10:01", "rrule": "FREQ=DAILY;COUNT=5"}
    clinic.call("pause" if paused else "resume", channel="sms")
    take(clinic, {"kind": "recipient", "id": "p", "phone": "202-555-0143"}, series)
    clinic.wait(900)
    take(clinic, series | edit)
    clinic.call("resume", channel="sms")
    clinic.wait(2 * HOUR)
    assert len(texts(clinic)) == 1


def test_a_slot_keeps_its_story_when_its_last_holder_is_erased(clinic):
    take(clinic, visit(updated_at="2027-03-01T08:00"))
    take(clinic, visit(recipient="q", updated_at="2027-03-01T09:00"))
    clinic.wait(1)
    clinic.call("erase", recipient="q")
    take(clinic, visit(recipient="q", updated_at="2027-03-01T09:30"))
    assert take(clinic, visit(updated_at="2027-03-01T09:15")) == {"stale": 1}
    assert take(clinic, visit(updated_at="2027-03-01T09:45")) == {"updated": 1}
    assert len(pending(clinic)) == 2


@pytest.mark.parametrize("order", [("booked", "cancelled"), ("cancelled", "booked")])
def test_a_cancellation_wins_a_tie(clinic, order):
    for status in order:
        take(clinic, visit(status=status, updated_at="2027-03-01T09:00"))
    assert (clinic.call("show", id="a")["state"], pending(clinic)) == ("cancelled", [])


def test_a_fallback_after_a_receipt_does_not_wait_for_the_next_tick(clinic):
    take(clinic, visit(plan="both", email="p@example.com"))
    clinic.wait(HOUR)
    clinic.kernel.close()  # and with it the schedule
    sent = clinic.sms.calls[0].message
    clinic.tell(Receipt(sent.id, sent.claim, DeliveryStatus.UNDELIVERED, "code"))
    clinic.wait(10)
    assert len(clinic.vendors["email"].calls) == 1


def test_an_unreadable_status_holds_the_visit_and_a_table_can_end_a_series(clinic):
    head = "kind,id,recipient,start,phone,status,channel,template,rrule\n"
    rows = f"appointment,a,p,{TUESDAY},A,B,,,\nseries,s,p,{TUESDAY},,C,sms,visit,FREQ=DAILY\n"
    for cells in (("", "", ""), ("#N/A", "#N/A", "cancelled")):
        text = head + rows.replace("A,B", ",".join(cells[:2])).replace(",C,", f",{cells[2]},")
        snapshot(clinic, read_rows(BytesIO(text.encode()), clinic.config, clinic.now))
    assert [clinic.call("show", id=id)["state"] for id in "as"] == ["held", "cancelled"]
