"""HL7 messages change the same visits that files book, in whatever order they come."""

from datetime import datetime
from itertools import permutations
from random import Random
from zoneinfo import ZoneInfo

import pytest

from duebell.domain.schedule.opening_hours import OpeningHours
from duebell.intake.external_ids import ExternalIds
from duebell.intake.files.snapshot import SnapshotRefused
from tests.support.hl7 import cancellation, message, pid, siu
from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE, plan_with
from tests.support.talk import text

ROOM = '[templates.room]\nsms = "{{ location }} {{ room }} {{ start_time }}"'
ROOM_PLAN = plan_with('1d, channels = ["sms"], template = "room"')
HEADER = "appointment,recipient,start,location,phone,status,room\n"
TUESDAY, FRIDAY = "2027-03-02T16:30:00Z", "2027-03-05T14:00:00Z"
OLD_NUMBER, NEW_NUMBER = (message("ADT^A08", pid(phones=each)) for each in (PHONE, NEW_PHONE))
NEW_AT_0915 = message("ADT^A08", pid(phones=NEW_PHONE), at="202703010915")


def nightly(start="2027-03-02 11:30", status="", site="east", id="a"):
    return f"{HEADER}{id},p,{start},{site},{PHONE},{status},4\n"


def visit(office, id="a"):
    shown = office.shown(id)
    return shown["state"], shown["start"]


def test_a_booking_is_reminded_and_a_bare_cancellation_stops_that(office):
    office.send_file(siu("S12") + siu("S12", "202703021200", id="b"))
    assert office.send_file(cancellation()).counts == {"updated": 1}
    assert office.texts(after=3 * HOUR) == [f"{PHONE} 03-02 12:00"]


def test_a_move_keeps_what_it_leaves_out(open_office):
    office = open_office(ROOM, ROOM_PLAN)
    office.send_file(nightly(site="west"))
    assert office.send_file(siu("S13", "202703020900", site="", who="")).counts == {"updated": 1}
    assert visit(office) == ("booked", "2027-03-02T16:00:00Z")  # on Denver's clock
    assert office.texts(after=2 * HOUR) == [f"{PHONE} west 4 9:00 AM"]


def test_changes_of_one_minute_count_in_their_order_and_a_resend_does_not(office):
    booking, states = siu("S12"), []
    for each in (booking, cancellation(), booking, siu("S12", control="m-3"), cancellation()):
        office.send_file(each)
        states.append(visit(office)[0])
    assert states == ["booked", "cancelled", "cancelled", "booked", "booked"]


def test_a_change_without_a_status_does_not_rebook(office):
    for each in (siu("S12"), cancellation(), siu("S14")):
        office.send_file(each)
    assert visit(office)[0] == "cancelled"


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("as_one_file", [True, False])
def test_the_latest_message_wins_in_any_order(office, order, as_one_file):
    story = [
        siu("S12", at="202703010900"),
        cancellation(at="202703010910"),
        siu("S13", "202703050900", at="202703010920"),
    ]
    messages = [story[n] for n in order]
    for each in ["".join(messages)] if as_one_file else messages:
        office.send_file(each)
    assert visit(office) == ("booked", FRIDAY)


@pytest.mark.parametrize("seed", range(25))
def test_any_story_ends_as_the_record_system_has_it(office, seed):
    """Its messages share minutes, come in files of any size, and some come again."""
    random, messages, truth = Random(seed), [], {}
    for n in range(12):
        id, hour = random.choice("ab"), random.randint(10, 15)
        header = {"id": id, "control": f"m-{n}", "at": f"2027030109{n // 4:02}"}
        if id in truth and random.random() < 0.35:
            messages.append(cancellation(**header))
            truth[id] = None
        else:
            left_out = {"site": "", "who": ""} if truth.get(id) and random.random() < 0.5 else {}
            messages.append(siu("S13", f"20270305{hour}00", **header, **left_out))
            truth[id] = f"2027-03-05T{hour + 5}:00:00Z"
    sent = 0
    while sent < len(messages):
        first, sent = random.randint(0, sent), sent + random.randint(1, 4)
        assert not office.send_file("".join(messages[first:sent])).problems
        office.send_file(random.choice(messages[:sent]))
    found = {id: visit(office, id) for id in truth}
    assert {
        id: start if state == "booked" else None for id, (state, start) in found.items()
    } == truth


def test_a_message_counts_although_a_file_without_dates_has_just_come(office):
    office.send_file(nightly())
    office.send_file(cancellation(at="202703010800"))
    assert visit(office)[0] == "cancelled"


def test_an_old_log_does_not_undo_a_later_file(office):
    office.send_file(nightly())
    assert office.send_file(siu("S12", "202703050900", at="202702200800")).counts == {"stale": 1}


@pytest.mark.parametrize(
    ("change", "expected"),
    [(cancellation(), ("cancelled", TUESDAY)), (siu("S13", "202703050900"), ("booked", FRIDAY))],
)
def test_a_file_that_was_made_before_a_message_does_not_undo_it(office, change, expected):
    office.send_file(nightly())
    office.send_file(change)
    assert office.send_file(nightly()).counts == {"stale": 1, "warnings": 1}
    assert (visit(office), office.calls()) == (expected, {"a": "sources-disagree"})
    office.wait(DAY)  # by now, the file knows better
    office.send_file(nightly())
    assert visit(office) == ("booked", TUESDAY)


def test_nor_a_cancellation_of_a_visit_that_it_is_the_first_to_bring(office):
    office.send_file(cancellation())
    office.send_file(nightly())
    assert office.texts(after=3 * HOUR) == []


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (nightly(status="cancelled"), ("cancelled", TUESDAY)),
        (nightly("2027-03-05 09:00"), ("booked", FRIDAY)),
    ],
)
def test_a_file_that_says_something_new_is_listed_until_one_is_certainly_newer(
    office, file, expected
):
    office.send_file(siu("S12"))
    office.send_file(file)
    assert (visit(office), office.calls()) == (("booked", TUESDAY), {"a": "sources-disagree"})
    office.send_file(file, as_of="2027-03-01T10:00:05")
    assert "sources-disagree" not in office.calls().values()
    assert visit(office) == expected


def test_such_a_file_does_not_bring_back_an_old_number(office):
    office.send_file(nightly())
    office.send_file(NEW_NUMBER)
    assert "--as-of" in office.send_file(nightly()).problems[0].cause
    assert office.texts(after=3 * HOUR) == [f"{NEW_PHONE} 03-02 11:30"]


def test_a_snapshot_spares_what_the_feed_has_just_booked_and_messages_are_no_snapshot(office):
    office.send_file(siu("S12", "202703021200", id="new"))
    others = (nightly("2027-03-02 15:00", id=f"b{n}").removeprefix(HEADER) for n in range(10))
    file = nightly() + "".join(others)
    assert office.send_file(file, snapshot=True).snapshot == (0, None, None)
    assert office.calls()["new"] == "sources-disagree"
    with pytest.raises(SnapshotRefused, match="changes"):
        office.send_file(siu("S12", id="c"), snapshot=True)


@pytest.mark.parametrize("as_one_file", [True, False])
def test_an_unreadable_move_holds_the_visit_until_a_message_says_where_it_is(office, as_one_file):
    story = [siu("S12"), siu("S13", "20270305"), siu("S14", "", status="Booked")]
    for each in ["".join(story)] if as_one_file else story:
        office.send_file(each)
    assert visit(office)[0] == "held"
    office.send_file(siu("S13", "202703050900"))
    assert visit(office) == ("booked", FRIDAY)


@pytest.mark.parametrize("as_one_file", [True, False])
@pytest.mark.parametrize("ids", [("r|s", "r|"), ("r|", "r|s"), ("r|s", "|s")])
def test_a_cancellation_finds_its_visit_by_either_id(office, as_one_file, ids):
    story = [
        x.replace("a|a", own) for x, own in zip((siu("S12"), cancellation()), ids, strict=True)
    ]
    for each in ["".join(story)] if as_one_file else story:
        assert not office.send_file(each).problems
    assert office.texts(after=3 * HOUR) == []


def test_a_cancellation_under_another_id_than_the_files_holds_that_visit(office):
    office.send_file(nightly())
    office.send_file(siu("S15", id="other"))
    assert (office.calls(), office.texts(after=3 * HOUR)) == ({"a": "row-rejected"}, [])


def test_a_merge_carries_visits_and_opt_outs_over(office):
    office.send_file(siu("S12"))
    office.call("opt-out", recipient="p")
    office.send_file(message("ADT^A40", pid("q^^^MAIN^MR", NEW_PHONE), "MRG|p^^^MAIN^MR"))
    assert (office.shown("a")["recipient"], office.calls()) == ("q", {"a": "opted-out"})


def test_only_opening_hours_count_as_silence():
    hours, zone = OpeningHours.parse("Mon-Fri 8:00-17:00, sat 09:00-12:00"), ZoneInfo("UTC")
    friday, monday = (datetime(2027, 3, day, 16, tzinfo=zone) for day in (5, 8))
    span = friday.timestamp(), monday.timestamp(), zone
    assert hours.seconds_between(*span, ()) == (1 + 3 + 8) * HOUR
    assert hours.seconds_between(*span, [monday.date()]) == (1 + 3) * HOUR


@pytest.mark.parametrize("text", ["weekdays", "Mon 17:00-08:00", "Mon-Fri 08:00-25:00", ""])
def test_opening_hours_that_make_no_sense(text):
    with pytest.raises(ValueError, match="must"):
        OpeningHours.parse(text)


def test_a_new_patient_gets_nothing_of_the_former_ones(open_office):
    office = open_office(ROOM, ROOM_PLAN)
    office.send_file(nightly())
    office.send_file(siu("S14", who=pid("q", NEW_PHONE)))
    assert office.texts(after=3 * HOUR) == []
    assert "has no room" in office.call("not-reached")["appointments"][0]["why"]


@pytest.mark.parametrize(
    ("late", "expected"),
    [
        (cancellation(at="202703010910"), ("cancelled", TUESDAY)),
        (siu("S13", "202703050900", at="202703010910"), ("booked", FRIDAY)),
    ],
)
def test_a_late_message_counts_where_no_later_one_has_spoken(office, late, expected):
    clinician = siu("S14", "", site="", who="", more=["AIP|1||1^Roe"], at="202703010911")
    for each in (siu("S12", at="202703010900"), clinician, late):
        office.send_file(each)
    assert visit(office) == expected


def test_a_resent_booking_is_not_carried_in_by_a_later_message(office):
    for each in (siu("S12"), cancellation(), siu("S12") + siu("S14", "", at="202703011000")):
        office.send_file(each)
    assert visit(office)[0] == "cancelled"


def test_an_older_file_does_not_lift_a_hold_or_a_refusal_or_undo_a_new_plan(open_office):
    more = '[hl7.fields]\nsms_consent = "ZPD-1"\n[import.plans]\ndefault = ["*"]\nnone = ["COLO"]\n'
    office = open_office(f"{more}[plans.none]\nsteps = []")
    file = "appointment,recipient,start,location,phone,sms_consent,type\n"
    file += "".join(f"{id},{id},2027-03-02 11:30,east,{PHONE},Y,New\n" for id in "abc")
    office.send_file(file)
    office.send_file(
        siu("S13", site="elsewhere", who="")
        + message("ADT^A08", pid("b"), "ZPD|N")
        + siu("S14", id="c", who="", more=["AIS|1||COLO"])
    )
    office.send_file(file)
    assert office.texts(after=3 * HOUR) == []


@pytest.mark.parametrize(
    "story",
    [
        [
            siu("S12", at="202703010900") + siu("S12", "202703090900", id="b", who=pid("q", "")),
            NEW_AT_0915,
        ],
        [
            NEW_AT_0915,
            siu("S12", at="202703010900") + siu("S12", "202703090900", id="b", who=pid("q", "")),
        ],
        [siu("S12"), OLD_NUMBER, NEW_NUMBER, OLD_NUMBER, siu("S12")],
        [
            siu("S12"),
            message("ADT^A47", pid("q^^^MAIN^MR"), "MRG|p^^^MAIN^MR"),
            message("ADT^A47", pid(), "MRG|q^^^MAIN^MR"),
            NEW_NUMBER,
        ],
    ],
    ids=["a file, then the number", "the number, then a file", "resends", "a chart changed back"],
)
def test_the_newest_number_is_the_one_that_is_texted(office, story):
    for each in story:
        office.send_file(each)
    assert office.texts(after=3 * HOUR) == [f"{NEW_PHONE} 03-02 11:30"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"status": "cancelled"}, []),
        ({"start": "2027-03-02T12:00"}, [f"{PHONE} 03-02 12:00"]),
        ({"phone": NEW_PHONE}, [f"{NEW_PHONE} 03-02 11:30"]),
    ],
)
def test_an_older_file_does_not_undo_a_put(office, change, expected):
    office.send_file(nightly())
    record = {"kind": "appointment", "id": "a", "recipient": "p", "location": "east"}
    office.wait(2)
    office.call("import", records=[record | {"start": "2027-03-02T11:30"} | change], direct=True)
    office.wait(2)
    office.send_file(nightly())
    assert office.texts(after=3 * HOUR) == expected


@pytest.mark.parametrize(("phone", "after_start"), [(NEW_PHONE, {"a": "opted-out"}), (PHONE, {})])
def test_a_stop_follows_a_merge_into_a_chart_that_is_new(office, phone, after_start):
    office.send_file(siu("S12"))
    text(office, "STOP")
    office.send_file(message("ADT^A40", pid("q^^^MAIN^MR", phone), "MRG|p^^^MAIN^MR"))
    assert office.calls() == {"a": "opted-out"}
    office.wait(2)
    text(office, "START")
    assert {id: why for id, why in office.calls().items() if why != "not-yet"} == after_start


def at(minute):
    return {"at": f"2027030109{minute:02}"}


def with_ids(sent, ids):
    return sent.replace("a|a", ids)


def send(office, *files):
    for each in files:
        office.send_file(each)


@pytest.mark.parametrize("as_one_file", [True, False])
def test_one_request_can_lead_to_a_second_visit(office, as_one_file):
    story = [
        with_ids(siu("S12", "202703050900", **at(0)), "r|s1"),
        with_ids(cancellation(**at(5)), "r|"),
        with_ids(siu("S12", **at(10)), "r|s2"),
    ]
    send(office, *(["".join(story)] if as_one_file else story))
    assert (visit(office, "s1")[0], visit(office, "s2")) == ("cancelled", ("booked", TUESDAY))


def test_a_resend_finishes_what_a_crash_left(office, monkeypatch):
    def crash(*_):
        monkeypatch.undo()
        raise ConnectionError

    monkeypatch.setattr(ExternalIds, "save", crash)
    booking = with_ids(siu("S12", **at(0)), "r|s")
    with pytest.raises(ConnectionError):
        office.send_file(booking)
    send(office, booking, with_ids(cancellation(**at(5)), "r|"))
    assert office.texts(after=3 * HOUR) == []


@pytest.mark.parametrize(
    "story",
    [
        [siu("S12"), cancellation(), nightly().replace("room", "plan").replace(",4", ",long")],
        [nightly("2027-03-05 09:00"), siu("S13", **at(0)) + cancellation(**at(30)), nightly()],
        [siu("S12", **at(0)), siu("S14", status="Bumped", **at(10)), siu("S14", **at(20))],
        [
            siu("S12", **at(0)),
            siu("S14", site="elsewhere", **at(11)),
            cancellation(**at(10)),
            siu("S14", **at(20)),
        ],
        [
            siu("S12", **at(0)),
            cancellation(**at(20)),
            siu("S13", "202703050900", **at(10)),
            siu("S14", "", status="Booked", **at(30)),
        ],
    ],
    ids=[
        "an older file with a plan",
        "a file from between two messages",
        "an unreadable status",
        "a cancellation behind a hold",
        "a move behind a cancellation",
    ],
)
def test_no_text_goes_for_a_slot_that_may_be_off(open_office, story):
    office = open_office(plan_with("1d").replace("default", "long"))
    send(office, *story)
    assert office.texts(after=3 * HOUR) == []


def test_a_new_clinician_is_named_although_the_older_file_comes_again(open_office):
    office = open_office(ROOM.replace("room }}", "clinician }}"), ROOM_PLAN)
    file = nightly().replace("room", "clinician").replace(",4", ",Old")
    send(office, file, siu("S14", more=["AIP|1||1^New"]), file)
    assert office.texts(after=3 * HOUR) == [f"{PHONE} east New 11:30 AM"]


def test_a_visit_that_a_message_rebooks_still_has_the_data_from_the_export(open_office):
    office = open_office(ROOM, ROOM_PLAN)
    send(office, nightly(), cancellation(**at(0)), siu("S12", **at(5)))
    assert visit(office) == ("booked", TUESDAY)


TO_Q = message("ADT^A47", pid("q^^^MAIN^MR", ""), "MRG|p^^^MAIN^MR", **at(10))
BACK = message("ADT^A47", pid(phones=""), "MRG|q^^^MAIN^MR", **at(20))


@pytest.mark.parametrize(
    "story",
    [
        [TO_Q, BACK, TO_Q, NEW_NUMBER],
        [BACK, TO_Q, NEW_NUMBER],
        [TO_Q + BACK, TO_Q + BACK, NEW_NUMBER],
        [TO_Q, message("ADT^A08", pid("q^^^MAIN^MR", NEW_PHONE), **at(15)), BACK],
    ],
    ids=["resent", "late", "a file twice", "a new phone in between"],
)
def test_a_chart_that_is_changed_back_ends_with_its_latest_number_and_phone(office, story):
    send(office, siu("S12", **at(0)), *story)
    assert office.shown("a")["recipient"] == "p"
    assert office.texts(after=3 * HOUR) == [f"{NEW_PHONE} 03-02 11:30"]


@pytest.mark.parametrize(
    "story",
    [
        [message("ADT^A08", pid(), **at(20)), NEW_AT_0915],
        [message("ADT^A08", pid(phones="", f14='""'))],
        [message("ADT^A08", pid(phones='""^PRN^FX'))],
    ],
    ids=["restated since", "no work number", "no fax"],
)
def test_the_mobile_stays(office, story):
    send(office, siu("S12", **at(0)), *story)
    assert office.texts(after=3 * HOUR) == [f"{PHONE} 03-02 11:30"]


def test_a_late_merge_follows_its_survivor_into_a_later_one(office):
    onwards = message("ADT^A40", pid("r^^^MAIN^MR", ""), "MRG|q^^^MAIN^MR", **at(20))
    send(office, siu("S12", **at(0)), onwards, TO_Q)
    assert office.shown("a")["recipient"] == "r"


def test_a_message_that_is_sent_again_restores_a_phone_that_retention_deleted(open_office):
    """A FHIR server sends the same Patient with each booking, for as long as it is unchanged."""
    office = open_office("[retention]\nrecipients_days = 1\n")
    office.send_file(NEW_AT_0915)
    office.call("opt-out", recipient="p", channel="email")  # so that their record is kept
    office.wait(2 * DAY)
    office.send_file(NEW_AT_0915)
    office.send_file(nightly("2027-03-04 11:30").replace("phone,", "").replace(f"{PHONE},", ""))
    assert office.texts(after=3 * HOUR) == [f"{NEW_PHONE} 03-04 11:30"]
