"""A family gets one text however slow the table is, and wherever its rows stand in the file."""

from dataclasses import replace
from io import BytesIO

import pytest

from duebell.domain.limits import MAX_RECORDS
from duebell.domain.reminders.reminder import Reminder, State
from duebell.formats.export import Export
from duebell.formats.read import read_rows
from duebell.intake.files.importer import Importer
from duebell.sending.pacing import Pacing
from tests.support.office import HOUR, NEW_PHONE, PHONE, plan_with

PLANS = """
[templates.family]
sms = "{% for v in visits %}{{ v.first_name }};{% endfor %}"
[plans.plain]
steps = [{ before = "1d", channels = ["sms"], template = "visit" }]
[plans.private]
confidential = true
steps = [{ before = "1d", channels = ["sms"], template = "visit" }]
"""
OVERDUE, IN_FIVE_MINUTES = "2027-03-02T09:00", "2027-03-02T10:05"  # when the step is due
PHONES = [f"+120255501{n}" for n in range(10, 30)]


def row(name, phone, start=OVERDUE, plan="default"):
    return f"{name}{phone[1:]},{name}{phone[1:]},{name},{phone},{start},east,{plan}"


def file_of(*rows):
    return "\n".join(["id,recipient,first_name,phone,start,location,plan", *rows])


def heard(office, after_s):
    """Each text as its phone and the names in it."""
    texts = (each.split(" ", 1) for each in office.texts(after_s))
    return sorted((phone, sorted(text.split(";")[:-1])) for phone, text in texts)


def import_first_chunk(office, first_rows, last_rows):
    """Returns the rest of the import, which goes on when it is iterated."""
    others = (row("Far", f"+1303555{n + 1000}", "2027-04-02T09:00") for n in range(MAX_RECORDS))
    text = file_of(*first_rows, *others, *last_rows)
    rows = read_rows(BytesIO(text.encode()), office.config, office.now)
    export = Export(rows, office.config, office.now, None)
    chunks = Importer(call=office.dispatch, export=export, on_problem=pytest.fail).import_rows()
    next(chunks)
    return chunks


@pytest.fixture
def office(open_office):
    return open_office(PLANS, plan=plan_with('1d, channels = ["sms"], template = "family"'))


@pytest.mark.parametrize("start", [OVERDUE, IN_FIVE_MINUTES])
@pytest.mark.parametrize("names", [["Al", "Bo"], ["Al", "Bo", "Cy", "Di", "Ed"]])
def test_a_slow_table_splits_no_family(office, names, start):
    office.faults.slow = 0.3
    office.send_file(file_of(*(row(name, phone, start) for name in names for phone in PHONES)))
    assert heard(office, HOUR) == [(phone, names) for phone in PHONES]


def test_relatives_in_different_chunks_get_one_text_as_soon_as_the_file_is_in(office):
    als, bos = ([row(name, phone) for phone in PHONES] for name in ("Al", "Bo"))
    rest = import_first_chunk(office, als, bos)
    assert office.texts(150) == []  # The scheduler has had two ticks.
    list(rest)
    assert heard(office, 10) == [(phone, ["Al", "Bo"]) for phone in PHONES]


def test_the_last_chunk_releases_what_earlier_ones_left_waiting(office):
    rest = import_first_chunk(office, [row("Al", PHONE)], [])
    office.wait(10)
    list(rest)
    assert heard(office, 5) == [(PHONE, ["Al"])]


def test_a_confidential_visit_waits_for_the_rest_of_its_file(office):
    rest = import_first_chunk(office, [row("Al", PHONE, plan="private")], [])
    assert office.texts(150) == []
    list(rest)
    assert office.texts(5) == [f"{PHONE} 03-02 09:00"]


def test_a_plain_text_and_a_booking_from_elsewhere_do_not_wait_for_a_file(office):
    import_first_chunk(office, [row("Al", PHONE, plan="plain")], [])
    office.send_file(file_of(row("Bo", NEW_PHONE)))
    assert sorted(office.texts(5)) == [f"{PHONE} 03-02 09:00", f"{NEW_PHONE} Bo;"]


def test_what_an_abandoned_import_stored_still_goes(office):
    import_first_chunk(office, [row("Al", PHONE)], [row("Bo", PHONE)])
    assert heard(office, 600) == [(PHONE, ["Al"])]


def test_a_visit_that_is_cancelled_during_a_long_wait_for_another_slot_is_left_out(
    office, monkeypatch
):
    def stall_after_claim(old, new):
        if isinstance(new, Reminder) and new.state is State.SENDING and not renewals:
            office.faults.stalled_until = office.now + 1

    def renew_slowly(pacing, *args):
        renewals.append(office.call("cancel", id=f"Bo{PHONE[1:]}"))
        office.wait(6)
        return renew(pacing, *args)

    renew, renewals = Pacing.renew, []
    monkeypatch.setattr(Pacing, "renew", renew_slowly)
    sms = replace(office.config.channels["sms"], concurrency=1)
    office.config = replace(office.config, channels=office.config.channels | {"sms": sms})
    office.store.on_write = stall_after_claim
    office.send_file(file_of(row("Al", PHONE), row("Bo", PHONE)))
    assert (heard(office, HOUR), len(renewals)) == ([(PHONE, ["Al"])], 1)
