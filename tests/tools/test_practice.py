import json
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from typer.testing import CliRunner

from duebell_tools.cli import files
from duebell_tools.cli.command import app

EXPORT = """Appt #,MRN,Name,Date,Time,Clinic,Status,Cell,Email,Visit Type
A-71,0042,Doe,3/4/2037,8:00 AM,Hill,Cancelled,312-555-0110,doe@example.com,EGD
A-72,0043,Roe,3/4/2037,9:30 AM,Main St,Scheduled,312-555-0111,roe@example.com,EGD
A-73,0044,Poe,3/25/2037,2:00 PM,Hill,Scheduled,312-555-0112,poe@example.com,New
"""
NO_IDS = "Client ID,Date,Start Time,Mobile\nc1,1/12/2037,9:00am,312-555-0110\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def practise(monkeypatch):
    def run(file, now="2037-01-05T12:00"):
        at = datetime.fromisoformat(now).replace(tzinfo=ZoneInfo("America/Chicago")).timestamp()
        monkeypatch.setattr(files, "time", SimpleNamespace(time=lambda: at))
        assert CliRunner().invoke(app, ["init", "--from", file]).exit_code == 0
        return CliRunner().invoke(app, ["practice", file])

    return run


@pytest.mark.parametrize("file", ["export.csv", "export.xlsx"])
def test_only_the_sites_and_times_of_day_of_booked_visits_are_kept(practise, file):
    Path("export.csv").write_text(EXPORT)
    book = openpyxl.Workbook()
    for line in EXPORT.splitlines():
        book.active.append(line.split(","))
    book.save("export.xlsx")
    same = {"kind": "appointment", "timezone": "America/Chicago", "plan": "default"}
    main = same | {"start": "2037-01-06T09:30", "location": "main-st"}
    hill = same | {"start": "2037-01-06T14:00", "location": "hill"}
    assert [json.loads(line) for line in practise(file).stdout.splitlines()] == [
        main | {"id": "visit-1", "recipient": "patient-1", "phone": "+12025550141"},
        hill | {"id": "visit-2", "recipient": "patient-2", "phone": "+12025550142"},
        main | {"id": "visit-3", "recipient": "patient-3"},
    ]


@pytest.mark.parametrize("export", [EXPORT, NO_IDS], ids=["ids", "no-ids"])
@pytest.mark.parametrize("now", ["2037-01-05T00:00", "2037-01-05T23:59", "2040-06-01T05:30"])
def test_the_texts_are_due_at_once_at_any_hour_whatever_the_exports_dates(practise, export, now):
    Path("export.csv").write_text(export)
    visits = practise("export.csv", now).stdout
    config = Path("duebell.toml")
    config.write_text(config.read_text().replace('"21:00-08:00"', '"off"'))
    words = ["preview", "-", "--now", now, "--until", now, "--json"]
    lines = map(json.loads, CliRunner().invoke(app, words, input=visits).stdout.splitlines())
    assert {line["appointment"]: line.get("to") for line in lines} == {
        "visit-1": "+12025550141",
        "visit-2": "+12025550142",
        "visit-3": None,
    }


def test_it_says_why_it_has_nothing_to_print(practise):
    Path("export.csv").write_text(EXPORT.replace("Scheduled", "Cancelled"))
    done = practise("export.csv")
    assert (done.exit_code, done.stdout) == (1, "")
    assert "no booked visit" in str(done.exception)
    assert "No such file" in str(CliRunner().invoke(app, ["practice", "other.csv"]).exception)
