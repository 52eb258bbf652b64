from duebell.domain.limits import QUEUE_HOLDS_S
from duebell_tools.simulator.quota import Quota
from tests.support.builders import retry_after
from tests.support.clinic import numbered


def test_reminders_arrive_on_the_second_and_never_early(clinic):
    clinic.take([clinic.record(f"r-{s}", due_in=s) for s in range(5, 400, 7)])
    clinic.wait(410)
    lateness = [call.arrived_at - clinic.reminder(call.id).send_at for call in clinic.sms.calls]
    assert len(lateness) == 57
    assert 0 <= min(lateness) <= max(lateness) < 0.5


def test_a_reminder_months_ahead_waits_in_the_table(clinic):
    clinic.add("r", due_in=90 * 86_400)
    clinic.wait(600)
    assert (clinic.state("r"), len(clinic.queues["sms"])) == ("scheduled", 0)


def test_a_backlog_stays_in_the_table_and_goes_by_deadline(open_clinic):
    clinic = open_clinic(rate=2)
    clinic.add(*numbered(900), due_in=-120)
    clinic.wait(100)
    assert len(clinic.queues["sms"]) <= 2 * QUEUE_HOLDS_S
    clinic.add(*numbered(20, "urgent"), life=200)
    clinic.wait(600)
    assert clinic.states() == {"sent": 920}


def test_a_coming_burst_does_not_keep_out_what_is_due_now(open_clinic):
    clinic = open_clinic(rate=1)
    clinic.add(*numbered(400), due_in=55, life=600)
    clinic.wait(5)
    clinic.add("now")
    clinic.wait(5)
    assert clinic.state("now") == "sent"


def test_a_congested_channel_does_not_delay_another(clinic):
    clinic.answer(then=retry_after(600))
    clinic.add(*numbered(2000))
    clinic.add("mail", channel="email")
    clinic.wait(5)
    assert clinic.state("mail") == "sent"


def test_overlapping_and_repeated_ticks_send_once(clinic):
    clinic.add(*numbered(30))
    for _ in range(3):
        clinic.wake("scheduler")
    clinic.wait(3600)
    assert sorted(call.id for call in clinic.sms.calls) == sorted(numbered(30))


def test_after_twenty_minutes_down_what_is_still_wanted_goes(clinic):
    clinic.add("wanted", due_in=300)
    clinic.add("stale", due_in=300, life=600)
    clinic.faults.tick_missed = 1
    clinic.wait(1200)
    clinic.faults.stop()
    clinic.wait(120)
    assert (clinic.state("wanted"), clinic.state("stale")) == ("sent", "expired")


def test_a_reminder_found_312_days_late_is_expired(clinic):
    clinic.add("r", due_in=-312 * 86_400)
    clinic.wait(120)
    assert (clinic.state("r"), clinic.sms.calls) == ("expired", [])


def test_a_lost_message_is_replaced(clinic):
    clinic.faults.message_lost = 1
    clinic.add("r")
    clinic.wait(5)
    clinic.faults.stop()
    clinic.wait(400)
    assert [event.reason for event in clinic.reminder("r").history][2] == "message-lost"
    assert clinic.sms.deliveries == {"r": 1}


def test_1352_at_once_on_an_account_of_14_a_second_all_go(open_clinic):
    clinic = open_clinic(rate=14, quota=Quota(rate=14))
    clinic.add(*numbered(1352))
    clinic.wait(110)
    assert clinic.states() == {"sent": 1352}
    assert len(clinic.sms.calls) == 1352


def test_more_than_the_senders_can_take_never_reaches_the_dlq(open_clinic):
    clinic = open_clinic(rate=1000, concurrency=2, quota=Quota(rate=1000, latency_s=4))
    clinic.add(*numbered(300))
    clinic.wait(1200)
    assert (clinic.states(), len(clinic.dlqs["sms"])) == ({"sent": 300}, 0)


def test_a_paused_channel_does_no_work_per_waiting_reminder(open_clinic):
    def calls_in_an_hour(count):
        clinic = open_clinic()
        clinic.call("pause", channel="sms")
        clinic.add(*numbered(count))
        clinic.wait(60)
        before = clinic.usage.store_calls
        clinic.wait(3600)
        return clinic.usage.store_calls - before

    assert calls_in_an_hour(3000) < 1.05 * calls_in_an_hour(3)


def test_what_a_removed_channel_left_behind_expires(clinic):
    clinic.add("r", channel="email", due_in=600, life=60)
    del clinic.config.channels["email"]
    clinic.wait(800)
    assert clinic.state("r") == "expired"


def test_a_slow_queue_keeps_its_order_when_messages_are_thought_lost(open_clinic):
    clinic = open_clinic(rate=5, concurrency=2, quota=Quota(rate=100, latency_s=2))
    clinic.take([clinic.record(f"r-{n}", life=250 + 1.15 * n) for n in range(1200)])
    clinic.wait(2000)
    assert clinic.states() == {"sent": 1200}


def test_only_the_schedule_gives_a_heartbeat_and_an_expiry_is_counted(clinic):
    clinic.call("pause", channel="sms")
    clinic.add("r", life=30)
    clinic.wait(300)
    assert (clinic.metrics["Ticks"], clinic.metrics["Expired"]) in [(4, 1), (5, 1)]
