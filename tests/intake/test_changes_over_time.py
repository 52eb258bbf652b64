"""A schedule as it changes from one export to the next."""

import json
from itertools import permutations, product
from random import Random

import pytest

from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.provider import InboundText
from duebell.domain.record import utc
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.source import Appointment
from duebell.intake.files.snapshot import SnapshotRefused
from tests.support.office import DAY, HOUR

HEAD = "Appt ID,MRN,Start,Location,Mobile,Status"
ANN, NEW = "+12025550143", "+12025550177"


def row(start="03-04 14:30", *, id="a", who="p", site="east", phone=ANN, status="Booked"):
    return f"{id},{who},2027-{start},{site},{phone},{status}"


def csv(*rows, head=HEAD):
    return "".join(f"{line}\n" for line in (head, *rows))


def stamped(*rows):
    return csv(*rows, head=f"{HEAD},Last Modified")


def test_a_cancel_outlasts_the_same_file_until_the_visit_is_moved(office):
    office.send_file(stamped(row() + ",2027-02-20 09:00"))
    office.call("cancel", id="a")
    office.send_file(csv(row()))
    office.send_file(stamped(row() + ",2027-03-01 10:01"))
    assert (office.shown("a")["state"], office.texts(3 * DAY)) == ("cancelled", [])
    office.send_file(csv(row("03-06 09:00")))
    assert office.texts(2 * DAY) == [f"{ANN} 03-06 09:00"]


def test_a_cancel_outlasts_a_move_that_came_before_it_but_not_a_rebooking(office):
    office.send_file(csv(row()), as_of="2027-02-27T22:00")
    office.call("cancel", id="a")
    office.send_file(csv(row("03-05 09:00")), as_of="2027-02-28T22:00")
    assert office.shown("a")["state"] == "cancelled"
    office.wait(DAY)
    for status in ("Cancelled", "Booked"):
        office.send_file(csv(row("03-05 09:00", status=status)))
    assert office.shown("a")["state"] == "booked"


def test_staff_can_undo_their_cancel(office):
    office.send_file(csv(row()))
    office.call("cancel", id="a")
    assert office.call("reinstate", id="a")["state"] == "booked"
    assert office.texts(3 * DAY) == [f"{ANN} 03-04 14:30"]


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("last", [("03-04 14:30", ANN), ("03-04 16:00", "+12025550199")])
def test_the_newest_export_wins_in_any_order_even_if_it_changed_nothing(office, order, last):
    nights = [("03-04 14:30", ANN), ("03-04 09:00", NEW), last]
    for night in order:
        start, phone = nights[night]
        office.send_file(csv(row(start, phone=phone)), as_of=f"2027-02-2{night}T22:00")
    assert office.texts(3 * DAY) == [f"{last[1]} {last[0]}"]


@pytest.mark.parametrize("order", list(permutations(range(2))))
@pytest.mark.parametrize("files", [1, 2])
def test_an_older_row_does_not_bring_back_a_time_or_a_phone(office, order, files):
    old = [row("03-04 09:00") + ",2027-02-01 09:00", row(id="b") + ",2027-02-02 09:00"]
    new = [row(phone=NEW) + ",2027-02-28 09:00"]
    parts = [[old, new][n] for n in order]
    for rows in parts if files == 2 else [parts[0] + parts[1]]:
        office.send_file(stamped(*rows))
    assert office.texts(3 * DAY) == [f"{NEW} 03-04 14:30"] * 2


def test_a_change_dated_today_does_not_outrank_a_later_one(office):
    office.send_file(stamped(row() + ",2027-03-01"))
    office.call("import", records=[{"kind": "appointment", "id": "a", "status": "cancelled"}])
    assert office.shown("a")["state"] == "cancelled"


def book(days=range(4, 24), sites=("east",), each=1):
    slots = product(days, sites, range(each))
    return [
        row(
            f"03-{d:02} {9 + n}:00 AM" if n < 3 else f"03-{d:02} {10 + n}:00",
            id=f"{s}-{d}-{n}",
            who=f"{s}{d}.{n}",
            site=s,
        )
        for d, s, n in slots
    ]


def stopped(office):
    return sorted(visit.id for visit in office.store.all(Appointment) if visit.state != "booked")


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_snapshots_give_one_result_in_any_order(office, order):
    first, *middle, last = book(range(4, 28))
    nights = [middle, middle[1:], middle[:-1]]
    for night in order:
        text = csv(first, *nights[night], last)
        office.send_file(text, as_of=f"2027-02-2{night}T22:00", snapshot=True)
    assert stopped(office) == ["east-26-0"]


@pytest.mark.parametrize("newest_is_a_snapshot", [True, False])
def test_updated_at_alone_shows_that_a_snapshot_is_older(office, newest_is_a_snapshot):
    old = [line + ",2027-02-01 09:00" for line in book()]
    office.send_file(
        stamped(*old, row("03-10 12:00") + ",2027-02-28 09:00"), snapshot=newest_is_a_snapshot
    )
    assert office.send_file(stamped(*old), snapshot=True).snapshot.cancelled == 0
    assert office.shown("a")["state"] == "booked"
    assert office.calls(day="2027-03-10")["a"] == "sources-disagree"


@pytest.mark.parametrize("lost", ["east-4-", "east-23-", "west"])
def test_a_snapshot_that_loses_a_whole_day_or_site_is_judged_against_the_last(office, lost):
    rows = book(each=2) + book([10, 11], ["west"])
    office.send_file(csv(*rows), snapshot=True)
    office.send_file(csv(*(line for line in rows if not line.startswith(lost))), snapshot=True)
    assert [id.startswith(lost) for id in stopped(office)] == [True, True]


def test_losing_a_large_site_is_refused_until_it_is_forced(office):
    office.send_file(csv(*book(sites=("east", "west"))), snapshot=True)
    with pytest.raises(SnapshotRefused, match="lacks 20 of the 40"):
        office.send_file(csv(*book()), snapshot=True)
    office.send_file(csv(*book()), snapshot=True, force=True)
    for site in ("west", "east"):  # from now on, a file for each
        office.send_file(csv(*book(sites=[site])), snapshot=True)
    assert stopped(office) == []


@pytest.mark.parametrize(
    "files", [[book(sites=[s]) for s in ("east", "west")], [book([d], each=5) for d in (4, 5, 6)]]
)
def test_a_file_for_each_site_or_day_cancels_nothing_of_the_others(office, files):
    for rows in files * 2:
        office.send_file(csv(*rows), snapshot=True)
    assert stopped(office) == []


@pytest.mark.parametrize("lead", [1, 2])
def test_a_window_that_moves_on_does_not_cancel_what_it_leaves_behind(office, lead):
    office.wait(20 * HOUR)  # 06:00
    for today in (2, 3, 4):
        office.send_file(csv(*book(range(today + lead, today + 20))), snapshot=True)
        assert stopped(office) == []
        office.wait(DAY)


@pytest.mark.parametrize(
    "where", ["in a row", "in the last cell", "before the last cell", "between rows"]
)
def test_a_snapshot_that_is_cut_cancels_nothing(office, where):
    rows = Random(1).sample(book(each=10), 200)
    office.send_file(csv(*rows), snapshot=True)
    back = {"in a row": 25, "in the last cell": 3, "before the last cell": 7, "between rows": 0}[
        where
    ]
    text = csv(*rows[:182])
    with pytest.raises(SnapshotRefused, match="cut short"):
        office.send_file(text[: len(text) - back], snapshot=True)
    assert not [visit for visit in office.store.all(Appointment) if visit.state == "cancelled"]


@pytest.mark.parametrize(("lacking", "alarms"), [(4, False), (18, True)])
def test_an_unusual_number_of_missing_visits_raises_an_alarm(office, lacking, alarms):
    rows = book(each=10)
    office.send_file(csv(*rows), snapshot=True)
    result = office.send_file(csv(*rows[:50], *rows[50 + lacking :]), snapshot=True).snapshot
    assert (result.cancelled, bool(result.alarm)) == (lacking, alarms)


@pytest.mark.parametrize(
    "bad",
    [
        stamped(row(who="Doe, Jo", status="Cancelled") + ",2027-02-28 09:00"),
        csv("Doe, Jo," + row(status="Cancelled"), head=f"Patient Name,{HEAD}"),
        csv(f"Doe, Jo,{row(status='Cancelled')},Roe, MD", head=f"Patient Name,{HEAD},Provider"),
        csv(row(status='"Cancelled" by phone')),
        csv(row(status="#N/A")),
        csv(row("03-0x 14:30")),
        csv(row(who="#N/A")),
        csv(row(id="#N/A", status="Cancelled")),
        csv(row("03-05 09:00", id="")),
        stamped(row(status="Cancelled") + ",yesterday"),
        stamped(row("03-05 09:00") + ",#REF!"),
        stamped(row(status="Cancelled") + ",2099-01-01 09:00"),
        csv(row(site="north")),
        csv(row(), row("03-11 14:30")),
        json.dumps({"resourceType": "Appointment", "id": "a", "status": "cancelled", "start": 5}),
    ],
)
def test_a_rejected_row_that_may_cancel_or_move_a_visit_holds_it(office, bad):
    office.send_file(csv(row()), as_of="2027-02-20T22:00")
    assert office.send_file(bad).counts["rejected"]
    assert office.shown("a")["state"] == "held"
    office.send_file(csv(row()), as_of="2027-02-21T22:00")  # older than the bad row
    assert office.shown("a")["state"] == "held"
    office.send_file(csv(row()))
    assert office.texts(3 * DAY) == [f"{ANN} 03-04 14:30"]


def test_a_typo_in_a_rule_holds_its_series(office):
    series = {"kind": "series", "id": "s", "recipient": "p", "channel": "sms", "template": "visit"}
    series |= {"start": "2027-03-02T09:00"}
    office.take([{"kind": "recipient", "id": "p", "phone": ANN}, series | {"rrule": "FREQ=DAILY"}])
    office.call("import", records=[series | {"rrule": "FREQ=WEEKLLY"}])
    assert (office.shown("s")["state"], office.texts(2 * DAY)) == ("held", [])


@pytest.mark.parametrize("order", list(permutations(["Cancelled", "Booked"])))
def test_a_cancelled_row_beside_a_booked_one_never_flips(office, order):
    text = csv(
        *(
            row("03-05 09:00" if status == "Booked" else "03-04 14:30", status=status)
            for status in order
        )
    )
    office.send_file(text)
    assert office.send_file(text).counts == {"unchanged": 1, "stale": 1}
    assert office.texts(4 * DAY) == [f"{ANN} 03-05 09:00"]


@pytest.mark.parametrize(
    "death",
    [
        json.dumps({"resourceType": "Patient", "id": "p", "deceasedDateTime": "2027-02-27"}),
        csv(row(id="b", status="Cancelled") + ",Y", head=f"{HEAD},Deceased"),
    ],
)
def test_a_patient_who_has_died_is_not_texted_until_staff_undo_it(office, death):
    office.send_file(death)
    office.send_file(csv(row() + ",N", row("03-09 09:00", id="c") + ",", head=f"{HEAD},Deceased"))
    office.send_file(csv(row(id="spouse", who="q")))
    assert len(office.texts(3 * DAY)) == 1
    assert office.call("recipient", recipient="p")["blocked"]["email"] == "deceased"
    office.call("opt-in", recipient="p")
    assert office.texts(5 * DAY)[1:] == [f"{ANN} 03-09 09:00"]


def merge(office, link="replaced-by"):
    ids = ("p", "q") if link == "replaced-by" else ("q", "p")
    links = [{"type": link, "other": {"reference": f"Patient/{ids[1]}"}}]
    office.send_file(json.dumps({"resourceType": "Patient", "id": ids[0], "link": links}))


@pytest.mark.parametrize("link", ["replaced-by", "replaces"])
def test_after_a_merge_visits_follow_the_survivor_and_nothing_is_repeated(office, link):
    rows = [row("03-02 09:00", id="told"), row()]
    office.send_file(csv(*rows))
    office.take([{"kind": "recipient", "id": "q", "phone": NEW}])
    office.wait(HOUR)
    merge(office, link)
    office.send_file(csv(*rows, row("03-05 09:00", id="new")))  # still under the retired record
    office.send_file(csv(row("03-02 09:00", id="told", who="q", phone=NEW)))
    assert office.shown("a")["recipient"] == "q"
    assert office.texts(4 * DAY) == [
        f"{ANN} 03-02 09:00",
        f"{NEW} 03-04 14:30",
        f"{NEW} 03-05 09:00",
    ]
    assert len(office.call("ledger", recipient="q")["reminders"]) == 3
    office.call("erase", recipient="q")
    assert ANN not in str([person.addresses for person in office.store.all(Recipient)])
    assert not office.store.all(Reminder)


@pytest.mark.parametrize("how", ["opt-out", "STOP"])
def test_after_a_merge_an_opt_out_follows_the_survivor(office, how):
    office.send_file(csv(row(), row(id="b", who="q", phone=NEW)))
    office.call("opt-out", recipient="p") if how == "opt-out" else office.tell(
        InboundText("1", ANN, how)
    )
    merge(office)
    assert office.texts(3 * DAY) == []


def plan_of(*befores):
    steps = (f'{{ before = "{each}", channels = ["sms"], template = "visit" }}' for each in befores)
    return f"[plans.default]\nsteps = [{', '.join(steps)}]\n"


@pytest.mark.parametrize("edits_after_h", [0, 30])
def test_a_step_that_returns_to_the_plan_is_a_step_of_its_own(open_office, edits_after_h):
    office = open_office(plan=plan_of("2d", "3h"))
    office.send_file(csv(row()))
    office.wait(edits_after_h * HOUR)
    for befores in (("1d", "3h"), ("2d", "1d", "3h")):
        office.configure(plan=plan_of(*befores))
        office.call("replan")
    assert len(office.texts(3.2 * DAY)) == 3


def test_a_reminder_with_no_time_waits_for_morning_and_its_life_starts_then(office):
    office.wait(16 * HOUR)  # 02:00
    record = {"id": "r", "recipient": "p", "channel": "sms", "template": "note"}
    office.configure('[templates.note]\nsms = "Hello"\n')
    office.take([{"kind": "recipient", "id": "p", "phone": ANN}, record])
    times = [office.shown("r")[name] for name in ("send_at", "expires_at")]
    assert times == ["2027-03-02T13:00:00Z", "2027-03-02T19:00:00Z"]
    assert (office.texts(6 * HOUR - 60), len(office.texts(120))) == ([], 1)
    assert office.call("import", records=[record])["unchanged"] == 1


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_reminder_that_comes_after_its_deadline_is_counted_and_alarmed(clinic, dry_run):
    taken = clinic.call("import", records=[clinic.record("r", due_in=-DAY)], dry_run=dry_run)
    assert (taken["created"], taken["expired"], clinic.metrics["Expired"]) == (0, 1, 1 - dry_run)


def test_an_erased_patient_who_books_again_is_reported_each_time_and_not_stored(office):
    office.send_file(csv(row()))
    office.call("erase", recipient="p")
    for _ in range(2):
        result = office.send_file(csv(row(), row("03-09 09:00", id="b")))
        assert result.counts == {"stale": 1, "warnings": 1, "rejected": 1}
        (problem,) = [each for each in result.problems if each.rejected]
        assert (problem.row, problem.appointment) == (3, "b")
        assert "needs a new reference" in problem.cause
    assert not office.store.all(Appointment)


def test_erasing_says_whether_anything_was_held(office):
    office.send_file(csv(row(who="004211")))
    assert [office.call("erase", recipient=who)["found"] for who in ("4211", "004211")] == [
        False,
        True,
    ]


def weekdays(first, last):
    return book([day for day in range(first, last + 1) if day % 7 not in (6, 0)], each=3)


@pytest.mark.parametrize("lead", [0, 1, 2])
def test_weekends_cost_a_moving_window_no_visit(office, lead):
    office.wait(20 * HOUR)  # 06:00
    for today in range(2, 10):
        office.send_file(csv(*weekdays(today + lead, today + 22)), snapshot=True)
        assert stopped(office) == []
        office.wait(DAY)


def test_a_monday_that_is_lost_after_a_weekend_is_noticed(office):
    office.wait(3 * DAY + 20 * HOUR)
    for today in (5, 6, 7):
        office.send_file(csv(*weekdays(today, today + 22)), snapshot=True)
        office.wait(DAY)
    office.send_file(csv(*weekdays(9, 30)), snapshot=True)
    assert stopped(office) == ["east-8-0", "east-8-1", "east-8-2"]


def test_a_lost_day_raises_an_alarm_however_small_a_share_it_is(office):
    rows = book(range(4, 30), each=10)
    office.send_file(csv(*rows), snapshot=True)
    assert "lacks 10 of the 260" in office.send_file(csv(*rows[10:]), snapshot=True).snapshot.alarm


def test_a_snapshot_with_no_rows_is_refused(office):
    with pytest.raises(SnapshotRefused, match="no rows"):
        office.send_file(csv(), snapshot=True)


def test_a_file_is_no_older_for_having_dropped_the_visits_that_are_over(office):
    seen = row("03-01 09:00", id="b", status="Completed") + ",2027-03-01 09:30"
    office.send_file(stamped(row() + ",2027-02-10 09:00", seen))
    office.send_file(stamped(row(phone=NEW) + ",2027-02-10 09:00"))
    assert office.texts(3 * DAY) == [f"{NEW} 03-04 14:30"]


@pytest.mark.parametrize(("phone", "consent", "texts"), [(ANN, "No", 0), (NEW, "Yes", 1)])
def test_in_a_file_that_only_seems_older_a_no_counts_and_the_rest_warns(
    office, phone, consent, texts
):
    head, other = f"{HEAD},Last Modified,SMS Consent", row("03-20 09:00", id="z", who="z")
    office.send_file(csv(row() + ",2027-02-10,Yes", other + ",2027-02-28,Yes", head=head))
    result = office.send_file(csv(row(phone=phone) + f",2027-02-10,{consent}", head=head))
    assert (len(result.problems), len(office.texts(3 * DAY))) == (texts, texts)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_phone_that_changes_back_does_so_in_any_order(office, order):
    for night in order:
        office.send_file(stamped(row(phone=[ANN, NEW, ANN][night]) + f",2027-02-2{night} 09:00"))
    assert office.texts(3 * DAY) == [f"{ANN} 03-04 14:30"]


def test_a_stale_row_in_a_newer_file_brings_back_no_time_and_is_listed(office):
    office.send_file(stamped(row(phone=NEW) + ",2027-02-28 09:00"))
    other = row("03-20 09:00", id="z", who="z") + ",2027-03-01 08:00"
    office.send_file(stamped(row("03-04 09:00", phone=NEW) + ",2027-02-01 09:00", other))
    assert office.calls(day="2027-03-04") == {"a": "sources-disagree"}
    assert office.texts(3 * DAY) == [f"{NEW} 03-04 14:30"]


def test_a_row_without_a_date_does_not_outrank_a_cancel_made_before_it_arrived(office):
    office.send_file(stamped(row() + ",", row("03-20 09:00", id="z") + ",2027-03-01 08:00"))
    office.send_file(stamped(row(status="Cancelled") + ",2027-03-01 09:30"))
    assert office.shown("a")["state"] == "cancelled"


@pytest.mark.parametrize(
    "newer", [[row(status="Cancelled")], [row("03-05 09:00"), row("03-06 09:00")]]
)
@pytest.mark.parametrize("old", [row(site="gone"), row("03-03 09:00")])
def test_an_old_row_hides_no_newer_one_with_its_id(office, old, newer):
    office.send_file(stamped(row() + ",2027-02-20 09:00"))
    office.send_file(stamped(old + ",2027-02-10", *(each + ",2027-02-28" for each in newer)))
    assert office.shown("a")["state"] in ("cancelled", "held")


def test_a_shift_is_seen_though_the_last_cell_is_blank(office):
    head = "Appt ID,MRN,Start,Patient Name,Next of Kin,Mobile,Notes"
    rows = f"a,p,2027-03-04 14:30,Doe, Jo,{NEW},{ANN},", f"b,q,2027-03-14 14:30,Al,{NEW},{ANN},"
    office.send_file(csv(row()), as_of="2027-02-20T22:00")
    assert office.send_file(csv(*rows, head=head)).counts == {"created": 1, "rejected": 1}
    assert (office.shown("a")["state"], office.texts(3 * DAY)) == ("held", [])


@pytest.mark.parametrize(
    ("head", "whole", "cut"),
    [("Start", "3/4/2027 7:30 PM", 4), ("Start,Status", "3/4/2027 7:30 PM,Cancelled", 10)],
)
def test_a_cut_that_leaves_a_readable_row_neither_moves_nor_rebooks(office, head, whole, cut):
    text = csv(f"b,q,{NEW},{whole}", f"a,p,{ANN},{whole}", head=f"Appt ID,MRN,Mobile,{head}")
    office.send_file(text)
    assert office.send_file(text[:-cut]).counts == {"unchanged": 1, "rejected": 1}


@pytest.mark.parametrize(
    "text",
    [
        csv("Doe, Josephine," + row(id=""), head=f"Patient Name,{HEAD}"),
        csv(
            row() + ",call her on", "202-555-0188,Josephine,,", row(id="b") + ",", head=f"{HEAD},X"
        ),
    ],
)
def test_what_slips_into_the_column_of_ids_is_neither_named_nor_stored(office, text):
    (problem,) = office.send_file(text).problems
    assert problem.appointment == ""
    assert {visit.id for visit in office.store.all(Appointment)} <= {"a", "b"}


def test_mending_a_row_undoes_no_cancel(office):
    office.send_file(csv(row(site="north")))
    office.call("cancel", id="a")
    office.send_file(csv(row()))
    assert office.texts(3 * DAY) == []


def test_a_series_can_be_reinstated_with_its_data(office):
    office.configure('[templates.dose]\nsms = "{{ pills }}"\n')
    series = {"kind": "series", "id": "s", "recipient": "p", "channel": "sms", "template": "dose"}
    series |= {"start": "2027-03-02T09:00", "rrule": "FREQ=DAILY", "data": {"pills": 2}}
    office.take([{"kind": "recipient", "id": "p", "phone": ANN}, series])
    office.call("cancel", id="s")
    office.call("reinstate", id="s")
    assert office.texts(DAY) == [f"{ANN} 2"]


def merged_into(office, survivor):
    office.send_file(csv(f"p,{survivor}", head="MRN,Merged Into"))


def test_a_survivor_with_no_phone_gets_the_retired_ones(office):
    office.send_file(csv(row()))
    merged_into(office, "q")
    assert office.texts(3 * DAY) == [f"{ANN} 03-04 14:30"]


def test_once_a_merge_is_undone_erasing_one_leaves_the_other(office):
    office.send_file(csv(row(), row(id="b", who="q", phone=NEW)))
    merged_into(office, "q")
    office.take([{"kind": "recipient", "id": "p", "merged_into": ""}])
    office.send_file(csv(row()))
    office.call("erase", recipient="q")
    assert office.texts(3 * DAY) == [f"{ANN} 03-04 14:30"]


def test_a_record_that_is_merged_into_an_erased_one_is_erased(office):
    office.send_file(csv(row()))
    office.call("erase", recipient="q")
    merged_into(office, "q")
    assert office.texts(3 * DAY) == []
    assert not office.store.all(Appointment)


def test_a_merge_repeats_nothing_where_the_patient_is_part_of_the_id(open_office):
    office = open_office('[import]\nkey = ["appointment", "recipient"]\n')
    office.send_file(csv(row()))
    merged_into(office, "q")
    office.send_file(csv(row(who="q")), snapshot=True)
    assert office.texts(3 * DAY) == [f"{ANN} 03-04 14:30"]


@pytest.mark.parametrize("status", ["Cancelled", "Bumped"])
def test_no_row_of_an_erased_patient_is_stored(office, status):
    office.call("erase", recipient="p")
    office.send_file(csv(row(status=status)))
    assert not office.store.all(Appointment)


def test_an_older_export_obeys_a_newer_call_that_changed_nothing(office):
    visit = {"kind": "appointment", "id": "a", "recipient": "p", "start": "2027-03-09T11:30"}
    cancelled = visit | {"status": "cancelled"}
    office.take([visit])
    office.wait(60)
    office.take([cancelled])
    office.wait(60)
    rebooked_at = utc(office.now)
    office.wait(60)
    office.take([cancelled])
    office.call("import", records=[visit], as_of=rebooked_at)
    assert office.call("show", id="a")["state"] == "cancelled"


def test_a_visit_that_moved_earlier_is_kept_while_its_patient_may_come_on_the_old_day(open_office):
    office = open_office("[retention]\nledger_days = 1\n")
    office.book("03-05 11:30")
    office.call("called", appointment="a")
    office.book("03-01 10:10", recipient="q", phone="")
    office.wait(3 * DAY)
    office.store.expire(lambda: 0)
    assert office.calls(day="2027-03-05") == {"a": "outdated"}
