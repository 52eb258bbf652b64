"""Each recipe's own config, sample and commands do what it says, at a simulated office."""

import json
import re
import shlex
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from typer.testing import CliRunner

from duebell_tools.cli import files
from duebell_tools.cli.command import Cli, app
from tests.support.docs import ROOT
from tests.support.office import DAY, HOUR, Office
from tests.support.talk import responses, text

PAGE = (ROOT / "docs/recipes.md").read_text()
RECIPES = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", PAGE, re.DOTALL | re.MULTILINE))
STARTER = (ROOT / "tools/duebell_tools/starter.toml").read_text()
ZONE = ZoneInfo("America/New_York")  # the office's
FIRST, SECOND, THIRD = "+13125550143", "+13125550144", "+13125550145"
HEADER = "Appt #,Chart,Date,Time,Cell,Site\n"


class Recipe:
    """Added to the starter's texts and plan, in the working folder."""

    def __init__(self, title, now):
        self._words = RECIPES[title]
        (config,) = self.blocks("toml")
        base = STARTER[STARTER.index("[templates.") :]
        if "[plans.default]" in config:
            base = base.partition("[plans.default]")[0]
        start_at = datetime.fromisoformat(f"2037-{now}").replace(tzinfo=ZONE).timestamp()
        self.office = Office(Path(), config, base, start_at=start_at)
        self.office.send_receipts()

    def blocks(self, language):
        return re.findall(rf"^```{language}\n(.*?)^```", self._words, re.DOTALL | re.MULTILINE)

    @property
    def quoted_text(self):
        return " ".join(re.findall(r"^> (.*)", self._words, re.MULTILINE))

    def run(self, script):
        """What its last line printed."""
        for line in script.splitlines():
            done = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
            assert (done.exit_code, done.stderr) == (0, "")
        return done.stdout

    def preview(self):
        """Each message that the sample gets: its time at the office, its address and text."""
        Path("export.csv").write_text(*self.blocks("csv"))
        (command,) = re.findall(r"`(duebell preview .*?)`", PAGE)
        lines = map(json.loads, self.run(f"{command} --json").splitlines())
        messages = [line for line in lines if "goes_with" not in line]
        assert {line["segments"] for line in messages} == {1}
        return [(_local(line["send_at"]), line["to"], line["text"]) for line in messages]


def _local(moment):
    return f"{datetime.fromisoformat(moment).astimezone(ZONE):%m-%d %H:%M}"


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """The commands reach the office instead of a deployment, and go by its clock."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def start(title, now="03-02T10:00"):
            recipe = Recipe(title, now)
            office = stack.enter_context(recipe.office)
            monkeypatch.setattr(Cli, "call", property(lambda _: office.dispatch))
            monkeypatch.setattr(files, "time", SimpleNamespace(time=lambda: office.now))
            return recipe, office

        yield start


def test_a_snow_day(follow):
    recipe, office = follow("A snow day", now="03-03T22:00")
    export = HEADER + (
        f"A-1,1,3/4/2037,1:00 PM,{FIRST},north\nA-2,2,3/4/2037,2:00 PM,{FIRST},north\n"
        "A-3,3,3/4/2037,3:00 PM,,north\n"
    )
    office.send_file(export)
    close, who_is_left = recipe.blocks("sh")
    recipe.run(close)
    assert office.texts(after=300) == [f"{FIRST} {recipe.quoted_text}"]
    assert re.findall(r"A-\d", recipe.run(who_is_left)) == ["A-3"]
    office.send_file(export)
    assert len(office.texts(after=DAY)) == 1


def test_procedure_prep(follow):
    recipe, _ = follow("Procedure prep")
    messages = recipe.preview()
    prep = [(at, to) for at, to, words in messages if "prep sheet" in words]
    assert prep == [("03-05 10:00", FIRST), ("03-11 17:00", FIRST)]
    assert [at for at, to, _ in messages if to == SECOND] == ["03-10 11:00", "03-12 08:00"]


def test_a_procedure_that_is_booked_too_late_for_its_prep_is_on_the_call_list(follow):
    recipe, office = follow("Procedure prep", now="03-11T17:30")
    office.send_file(*recipe.blocks("csv"))
    assert not [each for each in office.texts(after=HOUR) if "tonight" in each]
    assert office.calls() == {"A-1": "missed-step"}


def test_children_and_guardians(follow):
    recipe, office = follow("Children and guardians", now="03-10T08:30")
    assert [(at, to) for at, to, _ in recipe.preview()] == [
        ("03-10 09:00", FIRST),
        ("03-10 14:00", THIRD),
        ("03-11 16:00", SECOND),
    ]
    office.send_file(*recipe.blocks("csv"))
    assert office.texts(after=2 * HOUR) == [f"{FIRST} {recipe.quoted_text}"]
    text(office, "C", FIRST)
    assert responses(office, "A-1", "A-2") == ["confirmed", "confirmed"]


def test_telehealth_links(follow):
    recipe, office = follow("Telehealth links")
    messages = recipe.preview()
    assert ("03-12 07:15", FIRST, recipe.quoted_text) in messages
    assert [at for at, to, _ in messages if to == FIRST] == ["03-11 12:00", "03-12 07:15"]
    without_link = re.sub(r"https:.*", "", *recipe.blocks("csv"))
    assert office.send_file(without_link).counts == {"created": 2, "warnings": 1}


def test_several_sites(follow):
    recipe, office = follow("Several sites")
    north, foothills = recipe.preview()
    assert north[:2] == ("03-10 12:00", FIRST)
    assert re.fullmatch("Maple North: .* 11:00 AM.* 312-555-0101", north[2])
    assert foothills == ("03-10 13:00", "+13035550144", recipe.quoted_text)
    unknown_site = recipe.blocks("csv")[0].replace("FTHLS", "ANNEX")
    assert office.send_file(unknown_site).counts == {"created": 1, "rejected": 1}


def test_moving_from_another_vendor(follow):
    recipe, office = follow("Moving from another vendor")
    Path("opt-outs.csv").write_text(*recipe.blocks("csv"))
    Path("export.csv").write_text(
        f"{HEADER}A-1,1,3/3/2037,2:00 PM,{FIRST},north\nA-2,2,3/3/2037,2:00 PM,{SECOND},north\n"
        f"A-3,3,3/3/2037,2:00 PM,{THIRD},south\n"
    )
    recipe.run(*recipe.blocks("sh"))
    assert office.texts(after=HOUR) == []
    assert office.calls() == {"A-1": "not-yet", "A-2": "opted-out", "A-3": "not-live"}
    assert [each.split()[0] for each in office.texts(after=DAY + HOUR)] == [FIRST]
