import csv

import pytest

from duebell.operation import pages
from duebell.operations.report import Report, report_lines
from duebell_tools.restore import restore_missing
from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE
from tests.support.receptionist import Receptionist
from tests.support.talk import text


def report(office, month="2027-03", by_site=False):
    office.wait(2)
    found = pages(office.dispatch, lambda after: Report(month=month, after=after))
    lines = [vars(line) for line in report_lines(month, found, by_site=by_site)]
    return lines if by_site else lines[0]


def figures(line, *names):
    return [line[name] for name in names or ("visits", "reached", "confirmed", "listed")]


@pytest.fixture
def office(office):
    """One confirms, one opts out, two have no phone, and one is cancelled."""
    office.send_receipts()
    office.book()
    office.book(id="b", recipient="q", phone=NEW_PHONE, location="west")
    for id in "cde":
        office.book(id=id, recipient=id, phone="")
    office.book(id="e", recipient="e", status="cancelled")
    office.wait(DAY / 4)
    text(office, "C")
    text(office, "stop texting me", NEW_PHONE)
    return office


def attend(office, **statuses):
    office.take([{"kind": "appointment", "id": id, "status": to} for id, to in statuses.items()])


def test_it_is_the_same_before_and_after_the_visits(office):
    before = report(office)
    assert figures(before) == [4, 2, 1, 2]
    assert figures(before, "opt_outs", "segments", "no_show_rate_reached") == [
        1,
        {"twilio": 2},
        None,
    ]
    office.wait(DAY)
    assert report(office) == before
    assert report(office, "2027-04")["visits"] == 0


def test_no_shows_are_compared_and_sites_kept_apart(office):
    office.wait(DAY)
    attend(office, a="arrived", b="no-show", c="no-show", d="no-show")
    names = "no_show_rate_reached", "no_show_rate_not_reached", "arrived", "no_shows"
    assert figures(report(office), *names) == [0.5, 1, 1, 3]
    names = "location", "visits", "opt_outs", "segments"
    assert [figures(line, *names) for line in report(office, by_site=True)] == [
        ["east", 3, 0, {"twilio": 1}],
        ["west", 1, 1, {"twilio": 1}],
    ]


@pytest.mark.parametrize("after_s", [0, DAY, 500 * DAY])
def test_it_survives_erasure_and_retention(office, after_s):
    before = report(office)
    office.wait(min(after_s, DAY))
    office.kernel.now += after_s
    office.store.expire(lambda: 0)
    for recipient in "pqc":
        office.call("erase", recipient=recipient)
    assert report(office) == before


def test_late_news_corrects_it(office):
    office.wait(DAY)
    attend(office, a="no-show", b="no-show", c="cancelled")
    office.wait(2)
    attend(office, a="arrived")
    office.book("04-05 09:00", id="b", recipient="q")  # the no-show stays one
    office.book("04-05 09:00", id="d", recipient="d")  # it had been moved all along
    assert figures(report(office), "visits", "arrived", "no_shows", "confirmed") == [2, 1, 1, 1]
    assert report(office, "2027-04")["visits"] == 2


def test_a_move_that_arrives_after_its_no_show_makes_no_second_visit(office):
    office.wait(2 * DAY)
    attend(office, a="no-show")
    office.book("03-02 15:00")
    attend(office, a="no-show")
    assert figures(report(office), "visits", "no_shows") == [4, 1]


def test_a_visit_first_seen_when_it_is_over_counts_in_its_sites_month(office):
    office.wait(32 * DAY)
    office.book("03-31 23:30", id="w", recipient="w", location="west", status="arrived")
    assert figures(report(office)) == [5, 2, 1, 2]


def test_a_call_counts_as_listed_and_reached_and_an_undone_opt_out_does_not_count(office):
    office.call("called", appointment="c", outcome="confirmed")
    office.call("handle", id=office.call("replies")["replies"][-1]["id"], texts="allow")
    office.call("import-opt-outs", rows=[{"phone": PHONE}])
    office.wait(DAY)
    assert (figures(report(office)), report(office)["opt_outs"]) == ([4, 3, 2, 2], 0)


def test_it_scans_nothing_and_reads_no_visit_that_is_over(office, monkeypatch):
    office.wait(DAY)
    kinds, get_many = set(), office.store.get_many
    monkeypatch.setattr(office.store, "scan", None)

    def spy(kind, ids):
        ids = list(ids)
        kinds.update(kind.KIND for _ in ids)
        return get_many(kind, ids)

    monkeypatch.setattr(office.store, "get_many", spy)
    assert (report(office)["visits"], kinds) == (4, {"segment-count"})


def test_many_coming_visits_take_several_pages(office):
    visits = [
        {
            "kind": "appointment",
            "id": f"v{n}",
            "recipient": "x",
            "start": f"2027-03-{10 + n % 20}T09:00",
        }
        for n in range(1500)
    ]
    office.take(visits)
    assert report(office)["visits"] == 1504
    assert office.call("report", month="2027-03")["after"]


def test_a_time_of_arrival_is_no_move(office):
    office.wait(DAY)
    office.book("03-02 11:42", status="arrived")
    assert figures(report(office), "visits", "reached", "confirmed", "arrived") == [4, 2, 1, 1]


@pytest.mark.parametrize("texts", [["no more texts", "STOP"], ["STOP", "START", "no more texts"]])
def test_an_undo_takes_back_only_its_own_opt_out(office, texts):
    for words in texts:
        if (reply := text(office, words))["can_undo"]:
            office.call("handle", id=reply["id"], texts="allow")
    assert figures(report(office), "opt_outs") == [2]


def test_a_replay_after_retention_leaves_the_report_alone(open_office):
    office = open_office("[retention]\nledger_days = 1\nrecipients_days = 1\n")
    office.send_receipts()
    booking = {"updated_at": "2027-03-01T14:00:00Z"}
    office.book(**booking)
    office.wait(DAY + 3 * HOUR)
    attend(office, a="no-show")
    names = "visits", "reached", "listed", "no_shows"
    assert figures(report(office), *names) == [1, 1, 0, 1]
    office.wait(4 * DAY)
    office.store.expire(lambda: 0)
    assert figures(report(office), *names) == [1, 1, 0, 1]
    office.book(**booking)
    office.wait(HOUR)
    assert figures(report(office), *names) == [1, 1, 0, 1]


def test_nor_does_a_change_after_retention_to_a_visit_that_is_still_stored(open_office):
    office = open_office("[retention]\nledger_days = 1\n")
    office.send_receipts()
    office.book()
    office.wait(DAY + 3 * HOUR)
    attend(office, a="no-show")
    office.wait(DAY - HOUR)
    office.book()
    office.wait(HOUR)
    assert figures(report(office), "visits", "no_shows") == [1, 1]


def page(office, *sites, url="/report"):
    office.wait(5 * 60)
    return Receptionist(office, *sites, role="manager", email=f"{sites}@clinic.example").open(url)


def test_the_past_days_of_a_first_export_are_not_counted_as_missed(open_office):
    office = open_office()
    for id, status in zip("abcd", ["arrived", "arrived", "no-show", "booked"], strict=True):
        office.book("03-01 08:00", id=id, recipient=id, status=status)
    office.book("03-01 12:00", id="e", recipient="e", phone="")
    office.wait(DAY)
    attend(office, d="arrived", e="no-show")
    names = "visits", "listed", "no_shows", "before_go_live", "no_show_rate_before_go_live"
    assert figures(report(office), *names) == [1, 1, 1, 4, 0.25]
    assert "leave out 4 visits from before reminders were switched on" in page(office).text


def test_nor_are_those_that_an_old_system_reminded_but_a_later_walk_in_is(open_office):
    office = open_office()
    rows = "".join(f"v{n},p{n},2027-03-02 0{n}:00,east,{PHONE}\n" for n in (7, 8, 9))
    office.send_file(f"appointment,recipient,start,location,phone\n{rows}", catch_up=False)
    office.wait(4 * DAY)
    office.book("03-05 08:00", status="arrived")
    assert figures(report(office), "visits", "listed", "before_go_live") == [1, 0, 3]


def test_an_undone_opt_out_of_a_child_is_forgotten_too(open_office):
    office = open_office()
    office.book(phone="", guardian_phone=PHONE)
    for allowed in (False, True):
        office.call("set-consent", recipient="p", channel="sms", allowed=allowed)
        assert report(office)["opt_outs"] == (not allowed)


@pytest.mark.parametrize("live", ['locations = ["west"]', f'allow = ["{NEW_PHONE}"]'])
def test_nor_is_a_visit_for_which_reminders_were_off(open_office, live):
    office = open_office(f"[live]\n{live}\n")
    office.send_receipts()
    office.book()
    office.book(id="b", recipient="q", phone=NEW_PHONE, location="west")
    office.book(id="c", recipient="r", phone="")
    office.wait(2 * DAY)
    office.configure()
    attend(office, a="no-show")
    assert figures(report(office), "visits", "reached", "before_go_live") == [1, 1, 2]


@pytest.mark.parametrize(("after_s", "left"), [(60, 0), (2 * DAY, 1)])
def test_the_desks_opt_out_has_its_site_and_is_forgotten_if_undone_at_once(office, after_s, left):
    def at_east():
        lines = {line["location"]: line["opt_outs"] for line in report(office, by_site=True)}
        assert "" not in lines
        return lines["east"]

    office.call("set-consent", recipient="p", channel="sms", allowed=False)
    office.call("set-consent", recipient="p", channel="email", allowed=True)
    assert at_east() == 1
    office.wait(after_s)
    office.call("set-consent", recipient="p", channel="sms", allowed=True)
    assert at_east() == left


@pytest.mark.parametrize(("clinician", "left"), [("", 0), ("dr. ames", 1)])
def test_a_closure_takes_an_erased_patients_visit_out(open_office, clinician, left):
    office = open_office()
    for id, name in (("a", "Dr Ames"), ("b", "Dr Ames"), ("c", "Dr Best")):
        office.book("03-05 20:00", id=id, recipient=id, clinician=name)
    office.book("03-06 09:00", id="d", recipient="d", clinician="Dr Ames")
    for id in "bcd":
        office.call("erase", recipient=id)
    office.wait(2)
    closure = {"day": "2027-03-05", "location": "east", "clinician": clinician}
    office.call("close", template="visit", dry_run=True, **closure)
    assert report(office)["visits"] == 4
    office.call("close", template="visit", **closure)
    assert report(office)["visits"] == 1 + left
    assert "0 Visits" in page(office).text  # The page has no coming visit.
    office.call("reopen", **closure)
    assert report(office)["visits"] == 4
    office.wait(6 * DAY)
    assert "4 Visits" in page(office).text


def test_a_clinician_whose_only_visit_was_erased_can_be_closed(open_office):
    office = open_office()
    office.book("03-05 09:00", clinician="Dr Ames")
    office.call("erase", recipient="p")
    office.wait(2)
    closure = {"day": "2027-03-05", "location": "east", "template": "visit"}
    assert "check the spelling" in office.call("close", clinician="Dr Amos", **closure)["error"]
    assert report(office)["visits"] == 1
    assert office.call("close", clinician="Dr Ames", **closure)["cancelled"] == 0
    assert report(office)["visits"] == 0


def test_the_page_has_each_site_and_a_trend_from_stored_totals(office, monkeypatch):
    office.wait(DAY)
    attend(office, a="arrived", b="no-show", c="no-show")
    office.book("04-05 09:00", id="f")
    office.wait(35 * DAY)
    kinds, keys = set(), office.store.keys
    monkeypatch.setattr(office.store, "keys", lambda *a: kinds.add(a[1].split("/")[0]) or keys(*a))
    assert page(office).rows()[-2:] == [
        ["April 2027", "1", "100.0%", "0.0%", "0", "0", "0", "n/a", "0", "$0.01"],
        ["March 2027", "4", "50.0%", "25.0%", "2", "1", "2", "66.7%", "1", "$0.02"],
    ]
    assert "counts" not in kinds
    assert page(office, "west", url="/report?month=2027-03").rows()[1:3] == [
        ["west", "1", "100.0%", "0.0%", "0", "0", "1", "100.0%", "1", "$0.01"],
        ["Month", *page(office).rows()[0][1:]],
    ]
    assert page(office, "west", url="/report?only=east").status == 403
    rows = list(csv.DictReader(page(office, url="/report.csv").html[1:].splitlines()))
    assert [(x["month"], x["location"], x["arrived"], x["no_shows"]) for x in rows] == [
        ("2027-03", "east", "1", "1"),
        ("2027-03", "west", "0", "1"),
        ("2027-04", "east", "0", "0"),
    ]


def test_totals_are_added_up_afresh_after_a_restore(office, open_office):
    office.wait(DAY)
    new = open_office(start_at=office.now)
    restore_missing(office.store, new.store, lambda: new.now)
    assert page(new).rows() == page(office).rows()
    assert "4 Visits" in page(new).text
