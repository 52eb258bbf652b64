import json
import re

import pytest
from typer.testing import CliRunner

from duebell_tools.cli.command import app

CONFIG = """
name = "t"
region = "us-east-1"
timezone = "America/Chicago"
[channels.sms]
provider = "sandbox"
[channels.push]
provider = "sandbox"
[locations.north]
name = "North Clinic"
timezone = "America/Denver"
[templates.visit]
sms = "{{ location }}, {{ start_time }}, room {{ room }}"
[plans.default]
steps = [{ before = "3h", channels = ["push", "sms"], template = "visit" }]
[import.columns]
appointment = "Appt #"
"""


@pytest.fixture
def preview(tmp_path):
    def run(text, *words):
        (tmp_path / "duebell.toml").write_text(CONFIG)
        options = "--config", str(tmp_path / "duebell.toml"), "--now", "2027-03-01T09:00", "--json"
        done = CliRunner().invoke(app, ["preview", "-", *options, *words], input=text)
        return done, [json.loads(line) for line in done.stdout.splitlines()]

    return run


def test_an_export_shows_address_text_and_segments_and_its_bad_row(preview):
    done, (line,) = preview(
        "Appt #,recipient,date,time,location,phone,Room\n"
        "007,p-1,3/3/2027,2:30 PM,North Clinic,(202) 555-0143,4\n"
        "a b,p-2,3/3/2027,3:00 PM,north,(202) 555-0177,4\n"
    )
    assert line.pop("id").startswith("007.")
    assert line == {
        "appointment": "007",
        "recipient": "p-1",
        "channel": "sms",
        "template": "visit",
        "send_at": "2027-03-03T18:30:00Z",
        "expires_at": "2027-03-03T21:30:00Z",
        "to": "+12025550143",
        "text": "North Clinic, 2:30 PM, room 4",
        "segments": 1,
    }
    assert (done.exit_code, done.stderr.partition(" must")[0]) == (1, "-: row 3: Appt #:")


@pytest.mark.parametrize(("words", "count"), [([], 31), (["--until", "2027-03-04T00:00"], 3)])
def test_an_endless_series_is_shown_up_to_a_point(preview, words, count):
    series = {"kind": "series", "id": "s", "recipient": "p", "channel": "push", "template": "dose"}
    series |= {"start": "2027-03-01T12:00", "rrule": "FREQ=DAILY"}
    assert len(preview(json.dumps(series), *words)[1]) == count


def test_for_people_it_gives_columns_local_times_totals_and_each_cause_once(tmp_path):
    (config := tmp_path / "duebell.toml").write_text(CONFIG)
    rows = ["Appt #,recipient,start,location,phone,Room,Payer"]
    rows += [
        "1,p-1,2027-03-03 14:30,north,202-555-0143,salão 4 in the annex behind the large car park,A"
    ]
    rows += [
        "2,p-2,2027-03-03 14:30,north,,4,A",
        *(f"x{n},q{n},2027-03-03 14:30,south,,4,A" for n in range(300)),
    ]
    words = ["preview", "-", "--config", str(config), "--now", "2027-03-01T09:00"]
    done = CliRunner().invoke(app, words, input="\n".join(rows))
    assert re.search(r"Appt # +appointment", done.stdout)
    for said in (
        "Left out: Payer.",
        "Wed 2027-03-03 11:30 MST",
        "NO ADDRESS",
        "302 rows, 300 rejected",
    ):
        assert said in done.stdout
    assert (
        "2 segments each, because a segment holds only 70 characters once the text has ã"
        in done.stdout
    )
    line, warning = done.stderr.splitlines()
    assert warning.startswith("warning: templates.visit.sms: add a phone number")
    assert line.startswith("-: rows 4, 5, 6 and 297 more: location: ")
    assert line.endswith("(appointments x0, x1, x2 and 297 more)")
