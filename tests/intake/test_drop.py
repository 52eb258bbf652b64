"""The drop bucket's logic, on the emulator's S3 and a table in memory."""

import json
import time
import uuid
from datetime import UTC, datetime
from functools import partial

import pytest

from duebell.aws.bucket import S3Bucket
from duebell.domain.schedule.source import Appointment
from duebell.intake.files import drop
from duebell.intake.files.drop import MAX_TRIES, WRAP_UP_S, Drop
from duebell.operations.dispatcher import Dispatcher
from tests.api.front import new_deps
from tests.support.hl7 import cancellation, siu

HEADER = "Appt #,Chart,Day,Slot,Site,Cell,Speaks,Code\n"
DAY = f"06/15/{datetime.now(UTC).year + 1}"
LIMIT_S = 600


def export(numbers):
    return HEADER + "".join(f"A-{n},p-{n},{DAY},11:00 AM,lakeside,,,OK\n" for n in numbers)


class Rig:
    def __init__(self, s3):
        self.s3, self.name, self.deps = s3, uuid.uuid4().hex, new_deps(time.time())
        self.clock = self.deps.runtime
        s3.create_bucket(Bucket=self.name)
        s3.put_bucket_versioning(Bucket=self.name, VersioningConfiguration={"Status": "Enabled"})

    @property
    def alarmed(self):
        return [values for values in self.clock.emitted if "RefusedFiles" in values]

    def export_age_s(self):
        self.tick()
        return [v["ExportAgeSeconds"] for v in self.clock.emitted if "ExportAgeSeconds" in v][-1]

    def upload(self, text, key="in/export.csv"):
        self.s3.put_object(Bucket=self.name, Key=key, Body=text.encode())

    def invocation(self):
        bucket = S3Bucket(self.name, self.s3)
        return Drop(
            self.deps, bucket, partial(Dispatcher, self.deps, "act"), self.clock.at + LIMIT_S
        )

    def tick(self):
        self.invocation().run()

    def reports(self):
        listed = self.s3.list_objects_v2(Bucket=self.name, Prefix="reports/").get("Contents", [])
        return [
            json.load(self.s3.get_object(Bucket=self.name, Key=o["Key"])["Body"]) for o in listed
        ]


@pytest.fixture
def rig(aws):
    return Rig(aws("s3"))


@pytest.fixture
def while_reading(monkeypatch):
    """Has something happen before each row is read."""

    def arrange(happen, read_rows=drop.read_rows):
        def rows(*arguments):
            for row in read_rows(*arguments):
                happen(row)
                yield row

        monkeypatch.setattr(drop, "read_rows", rows)

    return arrange


def test_a_file_is_imported_once_and_its_report_quotes_no_cell(rig):
    rig.upload("", "in/")
    rig.upload(export([1]) + f"A-2,p-2,{DAY},11:00 AM,Oncology,,,OK\n", "in/private name.csv")
    rig.tick()
    rig.tick()
    [report] = rig.reports()
    assert (report["file"], report["refusal"]) == ("in/private name.csv", None)
    assert (report["counts"]["created"], report["counts"]["rejected"]) == (1, 1)
    assert [(r["row"], r["appointment"], r["column"]) for r in report["rejected_rows"]] == [
        (3, "A-2", "Site")
    ]
    assert rig.alarmed == [{"RejectedRows": 1, "RefusedFiles": 0}]
    assert "Oncology" not in str(report)
    assert "private" not in str(rig.clock.logged)


def test_files_under_one_name_are_all_imported_in_order(rig):
    for numbers in (range(20), range(19), range(5)):
        rig.upload(export(numbers))
    rig.tick()
    cut_short, whole, one_less = sorted(
        rig.reports(), key=lambda r: r["counts"].get("cancelled", -1)
    )
    assert (whole["counts"]["created"], one_less["counts"]["cancelled"]) == (20, 1)
    assert [values["RefusedFiles"] for values in rig.alarmed] == [0, 0, 1]
    assert "lacks 14 of the 19" in cut_short["refusal"]


def test_a_long_import_is_carried_on_by_later_invocations(rig, while_reading):
    def slowly(row):
        rig.clock.at += (LIMIT_S - WRAP_UP_S + 1) * (row.number == 2)

    while_reading(slowly)
    rig.upload(export(range(1600)).replace("A-1,p-1,", "A-1,,"))
    for _ in range(MAX_TRIES + 1):  # getting on is no crash
        rig.tick()
        assert rig.reports() == []
    while_reading(lambda _: None)
    rig.tick()
    [report] = rig.reports()
    assert (report["counts"]["created"], report["counts"]["unchanged"]) == (1599, 0)
    assert (report["counts"]["cancelled"], len(report["rejected_rows"])) == (0, 1)


def test_a_repeated_event_does_not_import_in_parallel(rig, while_reading):
    while_reading(lambda _: rig.tick())
    rig.upload(export([1]))
    rig.tick()
    assert [report["counts"]["created"] for report in rig.reports()] == [1]
    assert len(rig.alarmed) == 1


def test_a_file_that_keeps_crashing_gives_way(rig, while_reading):
    def crash(row):
        if row.record["id"] == "A-13":
            raise MemoryError

    while_reading(crash)
    rig.upload(export([13]))
    rig.upload(export([1]))
    for _ in range(MAX_TRIES):
        with pytest.raises(MemoryError):
            rig.tick()
        rig.tick()  # its claim still stands
        rig.clock.at += LIMIT_S + 60
    rig.tick()
    assert rig.alarmed[0]["RefusedFiles"] == 1
    assert "crashed" in str([report["refusal"] for report in rig.reports()])
    assert [visit.id for visit in rig.deps.store.all(Appointment)] == ["A-1"]


@pytest.mark.parametrize("dead", ["", HEADER, "<h1>Sign in</h1>", export([1]).replace("OK", "?")])
def test_only_a_good_export_resets_the_age(rig, dead):
    rig.clock.at -= 1000
    assert rig.export_age_s() < 1
    rig.clock.at += 1000
    rig.upload(dead)
    rig.tick()
    assert (len(rig.reports()), round(rig.export_age_s())) == (1, 1000)
    rig.upload(export([1]))
    rig.tick()
    assert rig.export_age_s() <= 1


@pytest.mark.parametrize(("folder", "sent_at_once"), [("in/", 1), ("in/no-catch-up/", 0)])
def test_a_first_file_can_skip_the_steps_that_have_passed(rig, folder, sent_at_once):
    start = datetime.fromtimestamp(rig.clock.at + 20 * 3600, rig.deps.config.zone)
    rig.upload(f"{HEADER}A-1,p-1,{start:%m/%d/%Y,%I:%M %p},lakeside,,,OK\n", f"{folder}export.csv")
    rig.tick()
    [visit] = rig.deps.store.all(Appointment)
    assert (visit.state, sum(step.is_late for step in visit.steps)) == ("booked", sent_at_once)


def test_hl7_is_no_snapshot_and_does_not_stand_in_for_the_nightly_export(rig):
    rig.upload(export(range(3)))
    rig.tick()
    rig.clock.sleep(3600)
    age_s = rig.export_age_s()
    time.sleep(1)  # S3's times are whole seconds
    rig.upload(cancellation(id="A-1") + siu("S23"), "in/feed.hl7")
    rig.tick()
    states = [visit.state for visit in rig.deps.store.all(Appointment)]
    assert (states, rig.export_age_s()) == (
        ["booked", "cancelled", "booked"],
        pytest.approx(age_s, abs=1),
    )
    assert [each["RefusedFiles"] for each in rig.alarmed] == [0, 0]
