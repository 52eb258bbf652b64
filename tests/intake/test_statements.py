"""Files, feeds and the API change the same visits, and one rule says which of them is true."""

import json
from itertools import permutations

import pytest

from duebell.api.app import api_app
from duebell.domain.schedule.source import Appointment
from duebell.intake.files.snapshot import SnapshotRefused
from tests.api.front import ask
from tests.support.hl7 import cancellation, message, pid, siu
from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE, plan_with

HEAD = "appointment,recipient,start,location,phone,status"
VISIT = {"recipient": "p", "start": "2027-03-04T14:30", "location": "east"}
THURSDAY, FRIDAY = "2027-03-04T19:30:00Z", "2027-03-05T14:00:00Z"
OTHERS = [f"o{n},o{n},2027-03-{4 + n % 2:02} {8 + n // 2:02}:00,east,,Booked" for n in range(20)]


def row(start="03-04 14:30", status="Booked", phone=PHONE, who="p"):
    return f"a,{who},2027-{start},east,{phone},{status}"


def export(*rows, updated_at=None):
    more = ("", "") if updated_at is None else (",updated_at", f",{updated_at}")
    return f"{HEAD}{more[0]}\n" + "".join(f"{each}{more[1]}\n" for each in rows)


def http(office, method, path="/appointments/a", body=None):
    office.wait(2)
    return office.run_to_end("act", lambda deps, _: ask(api_app(deps), method, path, body))


def shown(office):
    visit = office.shown("a")
    return visit["state"], visit["start"]


def reason(office, day="2027-03-04"):
    return office.calls(day=day).get("a")


@pytest.mark.parametrize("position", [0, 10, 20])
@pytest.mark.parametrize("start", ["03-04 07:00", "03-04 14:30", "03-05 19:00"])
def test_a_visit_that_just_leaves_the_export_is_not_reminded_and_is_listed(office, start, position):
    office.send_file(export(*OTHERS[:position], row(start), *OTHERS[position:]), snapshot="auto")
    office.wait(20 * HOUR)
    assert office.send_file(export(*OTHERS), snapshot="auto").snapshot.cancelled == 1
    assert reason(office, f"2027-{start[:5]}") == "left-export"
    assert office.texts(5 * DAY) == []


@pytest.mark.parametrize("updated_at", [None, "2027-02-01 09:00"])
@pytest.mark.parametrize(
    "changes",
    [OTHERS[:1], OTHERS[::3], [f"new-{each}" for each in OTHERS] + OTHERS[:1]],
    ids=["one row", "a third", "new bookings"],
)
def test_a_file_of_changes_cancels_and_lists_nothing(office, changes, updated_at):
    office.send_file(export(row(), *OTHERS, updated_at="2027-02-20 09:00"), snapshot="auto")
    office.wait(DAY)
    office.send_file(export(*changes, updated_at=updated_at), snapshot="auto")
    assert not [visit.id for visit in office.store.all(Appointment) if visit.doubt]


def test_a_snapshot_that_is_refused_for_lacking_too_much_still_lists_what_it_lacks(office):
    office.send_file(export(row(), *OTHERS[:7]), snapshot=True)
    with pytest.raises(SnapshotRefused, match="on the call list"):
        office.send_file(export(*OTHERS[:7]), snapshot=True)
    assert (shown(office)[0], reason(office)) == ("booked", "sources-disagree")


@pytest.mark.parametrize(("day", "listed_as"), [("04", "sources-disagree"), ("20", "not-yet")])
def test_an_older_move_leaves_a_visit_listed_if_the_file_that_lacked_it_covers_that_too(
    office, day, listed_as
):
    office.send_file(export(row("03-04 09:00"), *OTHERS[:7]), as_of="2027-03-01T06:00")
    with pytest.raises(SnapshotRefused, match="on the call list"):
        office.send_file(export(*OTHERS[:7]), as_of="2027-03-01T09:00", snapshot=True)
    moved = VISIT | {"start": f"2027-03-{day}T14:30", "updated_at": "2027-03-01T08:00"}
    http(office, "PUT", body=moved)
    office.wait(2)
    assert reason(office, f"2027-03-{day}") == listed_as


@pytest.mark.parametrize("elsewhere", [("west", "03-04"), ("east", "03-05")])
def test_another_sites_or_days_file_does_not_hide_that_a_visit_was_lacking(office, elsewhere):
    def others(site, day):
        return [f"{site}{day}-{n},o{n},2027-{day} {10 + n}:00,{site},,Booked" for n in range(7)]

    here = ("east", "03-04")
    office.send_file(export(row(), *others(*here)), as_of="2027-03-01T06:00")
    office.send_file(export(*others(*elsewhere)), as_of="2027-03-01T06:00")
    for lacking, (site, day), moved_at in ((here, elsewhere, 7), (elsewhere, here, 8)):
        with pytest.raises(SnapshotRefused, match="on the call list"):
            office.send_file(export(*others(*lacking)), as_of="2027-03-01T09:00", snapshot=True)
        moved = {"location": site, "start": f"2027-{day}T14:30"}
        http(office, "PUT", body=VISIT | moved | {"updated_at": f"2027-03-01T0{moved_at}:00"})
        office.wait(2)
    assert reason(office) == "sources-disagree"


def test_a_visit_that_is_still_held_when_its_site_becomes_known_is_closed_with_its_day(open_office):
    office = open_office('[templates.snow]\nsms = "closed"\n')
    office.call("close", location="east", day="2027-03-04", template="snow")
    office.send_file(export(row().replace("east", "Annex")), as_of="2027-03-01T08:00")
    for made_at in ("07:00", "09:00"):
        office.send_file(export(row()), as_of=f"2027-03-01T{made_at}")
    assert office.texts(4 * DAY) == [f"{PHONE} closed"]


def test_a_file_that_lacks_too_much_to_be_whole_lists_what_it_lacks(office):
    office.send_file(export(row(), *OTHERS), snapshot="auto")
    result = office.send_file(export(*OTHERS[5:]), snapshot="auto").snapshot
    assert (result.cancelled, "lacks 6 of the 21" in result.warning) == (0, True)
    assert (shown(office)[0], reason(office)) == ("booked", "sources-disagree")
    office.send_file(export(row(), *OTHERS), snapshot="auto")
    assert reason(office) == "not-yet"


def test_a_row_that_has_shifted_holds_its_visit_and_the_rest_is_still_a_snapshot(office):
    office.send_file(export(row(), *OTHERS), snapshot="auto")
    result = office.send_file(export(row(who="Doe, Jo"), *OTHERS[1:]), snapshot="auto")
    assert (result.snapshot.cancelled, shown(office)[0]) == (1, "held")


def test_an_older_file_does_not_take_off_the_list_what_a_newer_one_lacked(office):
    older = export(row(), *OTHERS, updated_at="2027-02-20 09:00")
    office.send_file(older, snapshot="auto")
    office.send_file(export(*OTHERS[5:], updated_at="2027-02-28 09:00"), snapshot="auto")
    office.send_file(older, snapshot="auto")
    assert reason(office) == "sources-disagree"


@pytest.mark.parametrize("step", [1, -1])
def test_a_partial_file_does_not_hide_what_a_whole_one_lacked(office, step):
    whole = export(*OTHERS, updated_at="2027-02-25 09:00")
    partial = export(*OTHERS[5:], updated_at="2027-02-28 09:00")
    for file in [export(row(), *OTHERS, updated_at="2027-02-20 09:00"), *[whole, partial][::step]]:
        office.send_file(file, snapshot="auto")
    assert (reason(office), office.texts(3 * DAY)) == ("left-export", [])


def test_a_late_move_from_a_past_time_is_stopped_by_the_newer_snapshot_that_lacked_it(office):
    office.send_file(export(row("02-26 09:00"), *OTHERS, updated_at="2027-02-20"), snapshot="auto")
    office.send_file(export(*OTHERS, updated_at="2027-02-28 09:00"), snapshot="auto")
    http(office, "PUT", body=VISIT | {"updated_at": "2027-02-25T09:00"})
    assert (reason(office), office.texts(3 * DAY)) == ("left-export", [])


def test_a_sites_first_file_says_nothing_against_another_clinicians(office):
    office.send_file(export(*OTHERS, updated_at="2027-02-28 09:00"), snapshot="auto")
    office.send_file(export(row(), updated_at="2027-02-01 09:00"), snapshot="auto")
    assert (shown(office)[0], reason(office)) == ("booked", "not-yet")


def test_an_export_with_dates_does_not_undo_a_phone_that_was_put_after_it(office):
    file = export(row(), updated_at="2027-02-27 09:00")
    office.send_file(file)
    http(office, "PUT", "/recipients/p", {"phone": NEW_PHONE})
    office.send_file(file)
    assert reason(office) == "sources-disagree"
    assert office.texts(3 * DAY) == [f"{NEW_PHONE} 03-04 14:30"]


@pytest.mark.parametrize("rows", [[row(status="Cancelled")], []], ids=["cancelled", "left out"])
def test_a_put_after_a_delete_outlasts_the_export_between_them(office, rows):
    office.send_file(export(row(), *OTHERS), snapshot="auto")
    http(office, "DELETE")
    http(office, "PUT", body=VISIT)
    office.send_file(export(*rows, *OTHERS), snapshot="auto")
    assert (shown(office), reason(office)) == (("booked", THURSDAY), "sources-disagree")
    assert office.texts(3 * DAY) == [f"{PHONE} 03-04 14:30"]


def test_a_merge_does_not_let_an_older_export_undo_a_cancellation(office):
    office.send_file(export(row()))
    office.send_file(cancellation())
    office.send_file(message("ADT^A40", pid("q^^^MAIN^MR"), "MRG|p^^^MAIN^MR"))
    office.send_file(export(row()))
    assert (shown(office)[0], office.texts(3 * DAY)) == ("cancelled", [])


@pytest.mark.parametrize("order", [1, -1])
def test_changes_that_the_api_replays_after_an_undated_file_count(office, order):
    office.send_file(export(row("03-05 09:00")))
    moved = VISIT | {"start": "2027-03-05T09:00", "updated_at": "2027-02-28T17:00"}
    for each in [moved, moved | {"status": "cancelled", "updated_at": "2027-03-01T03:00"}][::order]:
        http(office, "PUT", body=each)
    assert (shown(office)[0], office.texts(4 * DAY)) == ("cancelled", [])


def test_a_move_that_was_held_up_does_not_undo_a_later_cancellation(office):
    office.send_file(siu("S12", "202703041430", at="202702260900"))
    office.send_file(cancellation(at="202703010900"))
    office.send_file(export(row("03-05 09:00")))
    office.send_file(siu("S13", "202703050900", at="202702281700"))
    assert (shown(office)[0], office.texts(4 * DAY)) == ("cancelled", [])


def test_a_lost_rebooking_is_listed_on_its_day_until_a_later_file_settles_it(office):
    office.send_file(siu("S12", "202703041430", at="202702260900") + cancellation())
    office.send_file(export(row("03-05 09:00")))
    [line] = office.call("not-reached", day="2027-03-05")["appointments"]
    assert line["reason"] == "sources-disagree"
    assert "may be booked for Fri, Mar 5, 9:00 AM" in line["why"]
    office.wait(DAY)
    office.send_file(export(row("03-05 09:00")))
    assert (shown(office), reason(office, "2027-03-05")) == (("booked", FRIDAY), "not-yet")


def test_once_the_desk_has_looked_into_a_dispute_the_visit_stands_by_its_messages(office):
    office.send_file(siu("S12", "202703041430", who=pid(phones="")))
    office.send_file(export(row(status="Cancelled", phone="")))
    assert office.call("called", appointment="a")["reason"] == "no-address"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "how", [{"updated_at": "2027-03-01 09:30"}, {"as_of": "2027-03-01T09:30"}], ids=str
)
def test_a_snapshot_that_is_provably_newer_stops_a_visit_that_a_feed_booked(office, how, order):
    file = export(*OTHERS, updated_at=how.get("updated_at"))
    steps = [
        lambda: office.send_file(siu("S12", "202703041430", at="202703010900")),
        lambda: office.send_file(file, as_of=how.get("as_of"), snapshot=True),
    ]
    for step in steps[::order]:
        step()
    assert (reason(office), office.texts(3 * DAY)) == ("left-export", [])


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize(
    ("last", "texts"),
    [({"start": "2027-03-04T16:00"}, [f"{PHONE} 03-04 16:00"]), ({"status": "cancelled"}, [])],
)
def test_dated_calls_count_as_if_they_had_come_in_order(office, order, last, texts):
    calls = [("PUT", VISIT | {"phone": PHONE}), ("PATCH", {"start": "2027-03-04T09:00"})]
    calls.append(("PATCH", last))
    for n in order:
        method, body = calls[n]
        http(office, method, body=body | {"updated_at": f"2027-03-01T09:0{n}"})
    assert office.texts(3 * DAY) == texts


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_partial_messages_give_the_same_visit_in_any_order(office, order):
    story = [
        siu("S12", "202703041430", at="202703010900"),
        siu("S13", "202703050900", who="", site="", at="202703010910"),
        siu("S14", "", who="", site="west", at="202703010920"),
    ]
    assert not [p for n in order for p in office.send_file(story[n]).problems if p.rejected]
    visit = office.shown("a")
    found = visit["state"], visit["recipient"], visit["location"], visit["start"]
    assert found == ("booked", "p", "west", "2027-03-05T16:00:00Z")
    assert office.texts(4 * DAY) == [f"{PHONE} 03-05 09:00"]


def test_a_booking_without_a_patient_is_rejected_and_listed(office):
    [problem] = office.send_file(siu("S12", "202703041430", who="")).problems
    assert (problem.rejected, problem.cause, reason(office)) == (True, "is required", "no-patient")


@pytest.mark.parametrize("how", ["in order", "swapped", "in one file"])
@pytest.mark.parametrize(("cancelled_at", "state"), [("0910", "held"), ("0850", "booked")])
def test_a_cancellation_that_matches_nothing_holds_the_visit_in_its_slot(
    office, how, cancelled_at, state
):
    booking = siu("S12", at="202703010900").replace("a|a", "a|")
    other = siu("S15", at=f"20270301{cancelled_at}").replace("a|a", "|s")
    story = {"in order": [booking, other], "swapped": [other, booking]}
    for each in story.get(how, [booking + other]):
        office.send_file(each)
    assert (shown(office)[0], len(office.texts(3 * HOUR))) == (state, state == "booked")


def test_a_record_with_an_old_date_costs_no_more_reads_after_many_imports(office):
    def reads():
        office.wait(120)
        before = office.usage.read_units
        office.take([{"kind": "appointment", "id": "a", "updated_at": "2020-01-01T09:00"} | VISIT])
        return office.usage.read_units - before

    reads()
    at_first = reads()
    for n in range(20):
        office.send_file(export(*OTHERS[n:]))
    assert reads() <= at_first + 2


def test_an_unreadable_row_that_a_feed_overlaps_is_listed(office):
    office.send_file(siu("S12", "202703041430"))
    office.send_file(export(row(status="Bumped")))
    assert (shown(office)[0], reason(office)) == ("booked", "sources-disagree")


def test_a_row_with_no_readable_day_that_a_feed_overlaps_is_listed_on_every_day(office):
    office.send_file(siu("S12", "202703041430"))
    office.send_file(export(row(who="Doe, Jo"), *OTHERS))
    assert {reason(office, f"2027-03-0{day}") for day in (2, 4, 5)} == {"sources-disagree"}
    office.wait(DAY)
    office.send_file(export(row(status="Cancelled"), *OTHERS))
    assert reason(office) is None


def test_a_shorter_export_age_lets_a_file_overrule_a_feed_sooner(open_office):
    office = open_office('[import]\nexport_age = "5h"')
    office.send_file(siu("S12", "202703041430", at="202703010400"))
    office.send_file(export(row("03-05 09:00")))
    assert shown(office) == ("booked", FRIDAY)


LINK = '[templates.link]\nsms = "{{ link }}"\n[hl7.fields]\nlink = "ZLK-1"'
LINK_PLAN = plan_with('1d, channels = ["sms"], template = "link"')


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_one_patients_data_never_goes_to_the_next_in_any_order(open_office, order):
    office = open_office(LINK, LINK_PLAN)
    story = [
        siu("S12", "202703041430", at="202703010900"),
        siu("S14", "", who="", more=["ZLK|of-p"], at="202703010910"),
        siu("S14", "", who=pid("q", NEW_PHONE), at="202703010920"),
    ]
    for n in order:
        office.send_file(story[n])
    assert (office.texts(3 * DAY), office.calls(day="2027-03-04")) == ([], {"a": "missing-detail"})
    assert "of-p" not in repr([each.statements for each in office.store.all(Appointment)])


def test_a_booking_for_today_is_not_hidden_by_the_older_file_that_lacked_it(office):
    """Today's rows do not date a file, but each still shows that its own visit was there."""
    others = [f"{each},2027-02-20 09:00" for each in OTHERS]
    head, early = (
        f"{HEAD},updated_at",
        f"{row('03-04 07:00').replace('a,', 'b,', 1)},2027-02-28 09:00",
    )
    office.send_file("\n".join([head, early, *others, ""]), snapshot=True)
    office.wait(3 * DAY)
    office.send_file("\n".join([head, early, f"{row()},2027-03-01 09:00", *others, ""]))
    assert shown(office) == ("booked", THURSDAY)
    assert reason(office) not in ("left-export", "sources-disagree")


def test_an_unreadable_row_holds_its_visit_although_its_file_then_looks_older(office):
    head, others = f"{HEAD},updated_at", [f"{each},2027-02-20 09:00" for each in OTHERS]
    office.send_file("\n".join([head, f"{row()},2027-02-28 09:00", *others, ""]))
    office.wait(DAY)
    office.send_file("\n".join([head, f"{row('soon')},2027-03-02 09:00", *others, ""]))
    assert reason(office) == "row-rejected"


@pytest.mark.parametrize(
    ("statuses", "state"),
    [(("Bumped", "Cancelled"), "cancelled"), (("Cancelled", "Bumped"), "held")],
)
def test_of_an_unreadable_row_and_an_old_cancellation_the_later_export_counts(
    office, statuses, state
):
    office.send_file(export(row(), updated_at="2027-02-20 09:00"))
    for day, status in enumerate(statuses, 1):
        file = export(row(status=status), updated_at="2027-02-25 09:00")
        office.send_file(f"{file}{OTHERS[1]},2027-03-0{day} 02:00\n")
        office.wait(DAY)
    assert shown(office)[0] == state


def test_a_cancellation_that_only_may_be_newer_leaves_an_unreadable_row_listed(office):
    office.send_file(export(row(), updated_at="2027-02-20 09:00"))
    office.send_file(export(row(status="Bumped")), as_of="2027-03-01 09:00")
    office.send_file(export(row(status="Cancelled")))
    assert reason(office) == "row-rejected"


def with_link(link, **fields):
    return f"{HEAD},link\n{row(**fields)},{link}\n"


def test_a_patch_for_one_patient_does_not_outlast_the_export_that_brings_the_next(open_office):
    office = open_office(LINK, LINK_PLAN)
    office.send_file(with_link("first"))
    http(office, "PATCH", body={"data": {"link": "of-p"}})
    office.send_file(with_link("of-q", who="q", phone=NEW_PHONE))
    assert office.texts(3 * DAY) == [f"{NEW_PHONE} of-q"]


def test_another_detail_in_a_file_that_may_be_newer_is_listed(open_office):
    office = open_office(LINK, LINK_PLAN)
    http(office, "PUT", body=VISIT | {"phone": PHONE, "data": {"link": "old"}})
    assert office.send_file(with_link("old")).counts == {"unchanged": 1}
    assert reason(office) == "not-yet"
    assert office.send_file(with_link("new")).counts == {"stale": 1, "warnings": 1}
    assert reason(office) == "sources-disagree"


def test_a_row_of_today_counts_although_its_file_looks_older_than_the_last(office):
    def file(*rows):
        return f"{HEAD},updated_at\n" + "".join(f"{each}\n" for each in rows)

    others = [f"{each},2027-02-01 09:00" for each in OTHERS]
    changed_last = "z,z,2027-03-02 11:00,east,,Booked,2027-03-01 09:00"
    office.send_file(file(changed_last, *others), snapshot=True)
    office.wait(DAY - HOUR)
    today = f"{row('03-02 16:00')},2027-03-02 08:00"
    office.send_file(file(changed_last, today, *others), snapshot="auto")
    assert office.texts(HOUR) == [f"{PHONE} 03-02 16:00"]


def test_a_file_of_new_bookings_is_no_snapshot_the_second_time_either(office):
    office.send_file(export(row(), OTHERS[0]), snapshot="auto")
    for _ in range(2):
        office.send_file(export(*OTHERS[1:]), snapshot="auto")
    assert not [visit.id for visit in office.store.all(Appointment) if visit.doubt]


@pytest.mark.parametrize("change", [{"status": "cancelled"}, {"rrule": "FREQ=WEEKLY"}])
def test_a_series_that_a_file_cannot_overrule_is_rejected(office, change):
    series = {"kind": "series", "id": "s", "recipient": "p", "channel": "sms", "template": "visit"}
    series |= {"start": "2027-03-02T09:00", "rrule": "FREQ=DAILY"}
    office.take([series])
    [problem] = office.send_file(json.dumps(series | change)).problems
    assert (problem.rejected, "--as-of" in problem.cause) == (True, True)


def test_as_of_also_dates_a_row_that_has_its_own_date(office):
    http(office, "PUT", body=VISIT)
    file = export(row("03-05 09:00"), updated_at="2027-02-27 09:00")
    assert office.send_file(file).counts["stale"] == 1
    office.send_file(file, as_of="2027-03-01T10:00:10")
    assert shown(office) == ("booked", FRIDAY)


def test_a_row_with_only_a_date_overrules_a_message_of_that_day_once_the_day_is_over(office):
    office.send_file(siu("S12", "202703041430", at="202703010900"))
    file = export(row(status="Cancelled"), updated_at="2027-03-01")
    office.send_file(file)
    assert (shown(office)[0], reason(office)) == ("booked", "sources-disagree")
    office.wait(DAY)
    office.send_file(f"{file}{OTHERS[0]},2027-03-02\n")
    assert (shown(office)[0], reason(office)) == ("cancelled", None)


def test_a_cancellation_wins_a_tie_whatever_else_its_file_has(office):
    for status in ("Cancelled", "Booked"):
        file = export(row(status=status), updated_at="2027-02-27 09:00")
        office.send_file(f"{file}{OTHERS[0]},2027-02-28 09:00\n")
    assert (shown(office)[0], reason(office)) == ("cancelled", "sources-disagree")


def test_a_patch_stores_nothing_for_an_erased_patients_visit(office):
    http(office, "PUT", body=VISIT)
    office.wait(2)
    office.call("erase", recipient="p")
    patch = {"type": "oncology", "updated_at": "2027-03-01T10:30"}
    assert (http(office, "PATCH", body=patch).status, office.store.all(Appointment)) == (409, [])


def test_a_message_says_why_its_visit_is_still_held_and_a_booking_lifts_any_hold(office):
    office.send_file(siu("S12", "202703041430", site="", at="202703010900"))
    office.send_file(siu("S14", "", site="annex", at="202703010910"))
    [problem] = office.send_file(siu("S13", "202703050900", site="", at="202703010920")).problems
    assert (problem.column, problem.rejected, shown(office)[0]) == ("location", False, "held")
    office.send_file(siu("S12", "202703050900", site="", at="202703010930"))
    assert shown(office) == ("booked", FRIDAY)


def test_the_site_in_a_cancellation_says_nothing_of_a_rebooking(office):
    story = [siu("S12", site=""), siu("S15", site="west"), siu("S13", "202703050900", site="")]
    office.send_file("".join(story))
    assert shown(office) == ("booked", FRIDAY)


def test_a_patch_that_is_refused_is_not_taken_and_a_put_drops_old_variables(office):
    http(office, "PUT", body=VISIT)
    replies = [http(office, "PATCH", body={"data": {name: "x" * 3000}}) for name in "abc"]
    assert ([each.status for each in replies], shown(office)[0]) == ([200, 422, 422], "booked")
    http(office, "PUT", body=VISIT)
    assert "xxx" not in repr([each.statements for each in office.store.all(Appointment)])


@pytest.mark.parametrize(("status", "state"), [("Booked", "booked"), ("Cancelled", "cancelled")])
def test_a_move_that_may_be_older_than_a_delete_is_listed_until_the_next_export(
    office, status, state
):
    office.send_file(export(row()))
    http(office, "DELETE")
    office.send_file(export(row("03-05 09:00")))
    assert (shown(office)[0], reason(office, "2027-03-05")) == ("cancelled", "sources-disagree")
    office.wait(DAY)
    office.send_file(export(row("03-05 09:00", status)))
    assert shown(office)[0] == state
    assert reason(office, "2027-03-05") != "sources-disagree"


@pytest.mark.parametrize("by_file", [True, False])
def test_a_date_in_the_future_does_not_outrank_the_changes_that_follow(office, by_file):
    if by_file:
        [problem] = office.send_file(export(row(), updated_at="2027-03-01 15:00")).problems
        assert (problem.column, problem.rejected) == ("updated_at", False)
    else:
        http(office, "PUT", body=VISIT | {"updated_at": "2027-03-01T15:00"})
    office.wait(120)
    office.send_file(cancellation(at="202703011002"))
    assert shown(office)[0] == "cancelled"


def test_a_move_that_lacks_what_its_booking_will_bring_is_not_rejected(open_office):
    office = open_office(LINK, LINK_PLAN)
    [problem] = office.send_file(siu("S13", "202703050900", at="202703010910")).problems
    assert not problem.rejected
    office.send_file(siu("S12", more=["ZLK|of-p"], at="202703010900"))
    assert shown(office) == ("booked", FRIDAY)


def test_a_retry_from_a_sender_whose_clock_is_ahead_is_listed(office):
    booking = VISIT | {"updated_at": "2027-03-01T11:00"}
    http(office, "PUT", body=booking)
    http(office, "PATCH", body={"status": "cancelled", "updated_at": "2027-03-01T11:01"})
    assert shown(office)[0] == "cancelled"
    http(office, "PUT", body=booking)
    office.wait(2)
    assert reason(office) == "sources-disagree"


def test_a_slots_new_patient_keeps_what_a_patch_gave_them(open_office):
    office = open_office(LINK, LINK_PLAN)
    for who in "qp":
        office.send_file(with_link(f"first-of-{who}", who=who))
    http(office, "PATCH", body={"data": {"link": "new"}})
    office.send_file(with_link("first-of-p"))
    http(office, "PATCH", body={"phone": NEW_PHONE})
    assert office.texts(3 * DAY) == [f"{NEW_PHONE} new"]


def test_a_visit_that_is_moved_on_the_day_of_its_delete_is_on_again_by_dates_alone(office):
    office.send_file(export(row(), updated_at="2027-02-20"))
    http(office, "DELETE")
    file = export(row("03-05 09:00"), updated_at="2027-03-01")
    office.send_file(file)
    assert reason(office, "2027-03-05") == "sources-disagree"
    office.wait(DAY)
    office.send_file(f"{file}{OTHERS[0]},2027-03-02\n")
    assert shown(office) == ("booked", FRIDAY)


def test_a_change_to_a_detail_does_not_settle_a_disputed_delete(office):
    office.send_file(export(row()))
    http(office, "DELETE")
    office.send_file(export(row("03-05 09:00")))
    office.wait(120)
    office.send_file(siu("S14", "", who="", site="", more=["AIP|1||1^Roe"], at="202703011002"))
    assert (shown(office)[0], reason(office, "2027-03-05")) == ("cancelled", "sources-disagree")


def test_a_mended_row_that_leaves_its_visit_held_says_what_to_do(office):
    office.send_file(
        export(row(status="Bumped"), updated_at="2027-02-20 09:00")
        + f"{OTHERS[0]},2027-02-28 09:00\n"
    )
    mended = export(row(), updated_at="2027-02-20 09:00")
    [problem] = office.send_file(mended).problems
    assert "--as-of" in problem.cause
    office.send_file(mended, as_of="2027-03-01T10:00")
    assert shown(office) == ("booked", THURSDAY)


@pytest.mark.parametrize("clinician", ["Dr Roe", ""])
def test_a_clinician_whom_the_export_spells_otherwise_lists_nothing(open_office, clinician):
    office = open_office('[templates.who]\nsms = "{{ clinician }}"')
    office.send_file(siu("S12", "202703041430", more=["AIP|1||1^Roe^Al"]))
    office.send_file(f"{HEAD},clinician\n{row()},{clinician}\n")
    assert reason(office) == "not-yet"


def test_a_file_that_is_visibly_cut_short_lists_nothing(office):
    office.send_file(export(*OTHERS, row()), snapshot="auto")
    with pytest.raises(SnapshotRefused, match="cut short"):
        office.send_file(export(*OTHERS[:15])[:-20], snapshot="auto")
    assert reason(office) == "not-yet"


def test_a_closure_does_not_hide_a_source_that_has_the_same_moment_at_another_site(open_office):
    office = open_office('[templates.snow]\nsms = "closed"')
    office.send_file(siu("S12", "202703041430"))
    office.send_file(export(row("03-04 12:30").replace("east", "west")))
    office.wait(5)
    office.call("close", location="east", day="2027-03-04", template="snow")
    assert reason(office) == "sources-disagree"


def test_a_booking_that_has_only_the_date_of_a_closure_is_closed(open_office):
    office = open_office('[templates.closed]\nsms = "closed"')
    office.call("close", location="east", day="2027-03-04", template="closed")
    office.wait(12 * HOUR)
    office.send_file(export(row(), updated_at="2027-03-01"))
    assert office.texts(3 * DAY) == [f"{PHONE} closed"]


def test_a_move_that_has_only_the_date_of_a_cancel_by_staff_is_listed(office):
    office.send_file(export(row(), updated_at="2027-02-20"))
    office.call("cancel", id="a")
    office.send_file(export(row("03-05 09:00"), updated_at="2027-03-01"))
    assert (shown(office)[0], reason(office, "2027-03-05")) == ("cancelled", "sources-disagree")


def test_a_booking_dated_in_the_future_can_be_cancelled_at_once(office):
    http(office, "PUT", body=VISIT | {"updated_at": "2027-03-01T11:00"})
    assert http(office, "PATCH", body={"status": "cancelled"}).body["state"] == "cancelled"


@pytest.mark.parametrize("order", [1, -1])
def test_a_patch_that_overtakes_its_patients_booking_is_still_theirs(open_office, order):
    office = open_office(LINK, LINK_PLAN)

    def call(method, at, link, **more):
        return method, more | {"data": {"link": link}, "updated_at": f"2027-03-01T{at}"}

    first = call("PUT", "08:00", "of-q", **VISIT | {"recipient": "q"})
    later = [call("PUT", "09:00", "old", **VISIT, phone=PHONE), call("PATCH", "09:30", "new")]
    for method, body in [first, *later[::order]]:
        http(office, method, body=body)
    assert office.texts(3 * DAY) == [f"{PHONE} new"]


def test_a_variable_that_only_the_overlapping_file_has_is_listed(open_office):
    office = open_office(LINK.replace("{{ link }}", "{{ link | default('') }}."), LINK_PLAN)
    http(office, "PUT", body=VISIT | {"phone": PHONE})
    office.send_file(with_link("of-p"))
    assert reason(office) == "sources-disagree"


def test_staff_can_lift_a_refusal_that_was_dated_in_the_future(office):
    refusal = {"phone": PHONE, "sms_consent": False, "updated_at": "2027-03-01T15:00"}
    http(office, "PUT", "/recipients/p", refusal)
    assert office.call("opt-in", recipient="p")["blocked"] == {}


def dispute_a_cancel(office):
    office.send_file(export(row(), updated_at="2027-02-20"))
    office.call("cancel", id="a")
    office.send_file(moved := export(row("03-04 16:00"), updated_at="2027-03-01"))
    return moved


def test_a_second_cancel_by_staff_replaces_one_that_is_disputed(office):
    moved = dispute_a_cancel(office)
    office.call("cancel", id="a")
    office.wait(DAY)
    office.send_file(f"{moved}{OTHERS[1]},2027-03-02\n")
    assert office.texts(3 * DAY) == []


def test_closing_and_reopening_leaves_a_disputed_cancel_listed_and_silent(open_office):
    office = open_office('[templates.closed]\nsms = "closed"')
    dispute_a_cancel(office)
    office.call("close", location="east", day="2027-03-04", template="closed")
    office.wait(600)
    office.call("reopen", location="east", day="2027-03-04")
    assert (reason(office), office.texts(3 * DAY)) == ("sources-disagree", [])


@pytest.mark.parametrize("is_disputed_first", [True, False])
def test_a_visit_that_outlives_its_cancel_on_a_closed_day_is_closed(open_office, is_disputed_first):
    office = open_office('[templates.closed]\nsms = "closed"')
    office.send_file(export(row(), updated_at="2027-02-20"))
    office.call("cancel", id="a")
    moved = export(row("03-04 16:00"), updated_at="2027-03-01")
    if is_disputed_first:
        office.send_file(moved)
    office.call("close", location="east", day="2027-03-04", template="closed")
    office.wait(DAY)
    office.send_file(f"{moved}{OTHERS[1]},2027-03-02\n")
    assert office.texts(3 * DAY) == [f"{PHONE} closed"]


def test_a_row_that_is_only_touched_after_a_closure_was_not_booked_on_purpose(open_office):
    office = open_office('[templates.closed]\nsms = "closed"')
    dispute_a_cancel(office)
    office.call("close", location="east", day="2027-03-04", template="closed")
    office.wait(DAY)
    office.send_file(export(row("03-04 16:00"), updated_at="2027-03-02 09:00"))
    assert office.texts(3 * DAY) == [f"{PHONE} closed"]


def test_a_visit_booked_on_purpose_after_a_closure_is_on_once_it_outlives_its_cancel(open_office):
    office = open_office('[templates.closed]\nsms = "closed"')
    office.call("close", location="east", day="2027-03-04", template="closed")
    office.wait(DAY)
    office.send_file(export(row(), updated_at="2027-03-02"))
    office.call("cancel", id="a")
    office.send_file(moved := export(row("03-04 16:00"), updated_at="2027-03-02"))
    office.wait(DAY)
    office.send_file(f"{moved}{OTHERS[1]},2027-03-03\n")
    assert office.texts(2 * DAY) == [f"{PHONE} 03-04 16:00"]


def test_a_new_detail_lets_no_closure_replace_a_delete_that_is_disputed(open_office):
    office = open_office('[templates.closed]\nsms = "closed"')
    office.send_file(export(row(), updated_at="2027-02-20"))
    http(office, "DELETE")
    office.send_file(export(row("03-04 16:00"), updated_at="2027-03-01"))
    office.call("close", location="east", day="2027-03-04", template="closed")
    office.send_file(f"{HEAD},updated_at,clinician\n{row('03-04 16:00')},2027-03-01,Dr X\n")
    office.wait(600)
    office.call("reopen", location="east", day="2027-03-04")
    assert office.texts(3 * DAY) == []


def test_a_patch_dated_in_the_future_does_not_pass_to_the_next_patient(open_office):
    office = open_office(LINK.replace("{{ link }}", "{{ link | default('none') }}"), LINK_PLAN)
    http(office, "PUT", body=VISIT | {"recipient": "q"})
    http(office, "PATCH", body={"data": {"link": "of-q"}, "updated_at": "2027-03-01T15:00"})
    http(office, "PATCH", body={"recipient": "p", "phone": PHONE})
    assert office.texts(3 * DAY) == [f"{PHONE} none"]


def test_a_refusal_after_an_opt_in_counts_whatever_was_dated_in_the_future(office):
    http(office, "PUT", body=VISIT | {"sms_consent": False})
    http(office, "PUT", "/recipients/p", {"phone": PHONE, "updated_at": "2027-03-01T15:00"})
    office.call("opt-in", recipient="p")
    office.send_file(f"{HEAD},sms_consent\n{row()},no\n")
    assert office.texts(3 * DAY) == []
