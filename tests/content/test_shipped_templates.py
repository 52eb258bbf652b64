"""The texts that a clinic starts from: `init`'s, the example's and the manual's."""

import json
import re
from datetime import UTC, datetime
from itertools import product

import pytest
from typer.testing import CliRunner

from duebell.config_file.loading import load_config
from duebell.content.sms import beyond_gsm, segments
from duebell.content.templates import render, template_for, variables_of
from duebell.content.variables import Subject, variables_for
from duebell.domain.patients.recipient import Recipient
from duebell.domain.schedule.source import Appointment
from duebell_tools.cli.command import app
from duebell_tools.draft.starter import naming_the_site
from tests.support.docs import ROOT, blocks

NAME = "Riverside Family Medicine"  # 25 characters


def sample(page):
    (text,) = [each for each in blocks(ROOT / "docs" / page, "toml") if "[templates." in each]
    return f'name = "t"\nregion = "us-east-1"\nchannels.sms.provider = "sandbox"\n{text}'


SHIPPED = {
    "starter": (ROOT / "tools/duebell_tools/starter.toml").read_text(),
    "example": (ROOT / "examples/clinic/duebell.toml").read_text(),
    "configuration.md": sample("configuration.md"),
    "plans.md": sample("plans.md"),
}


@pytest.fixture(params=SHIPPED)
def shipped(request):
    return SHIPPED[request.param]


@pytest.mark.parametrize("language", ["en", "es", "es-mx", "es-pr"])  # the last has "a. m."
def test_each_text_is_one_segment_on_every_weekday_of_every_month(shipped, language, tmp_path):
    named = re.sub("Example Clinic|Lakeside Clinic|Maple Dental", NAME, shipped)
    (path := tmp_path / "duebell.toml").write_text(named)
    config = load_config(path)
    visit = Appointment(id="a", timezone="UTC", location="lakeside")
    family = [Recipient(id=name, names={"first_name": name}) for name in ("Al", "Bo")]
    for name, month, day in product(config.templates, range(1, 13), range(20, 27)):
        at = datetime(2027, month, day, 10, 30, tzinfo=UTC).timestamp()
        spoken, template = template_for(config, name, "sms", language)
        variables = variables_for(config, [Subject(visit, at, each) for each in family], spoken)
        text = render(template, "sms", variables).text
        assert (spoken, beyond_gsm(text), segments(text)) == (language, [], 1), text
        assert all(part in text for part in (NAME, "555-01", "STOP")), text
        assert ".." not in text
        if name not in ("moved", "closed", "called-off", *config.replies.answers.values()):
            assert re.search(r"\bC (to confirm|para confirmar), R\b", text)


@pytest.mark.parametrize("source", ["starter", "example"])
@pytest.mark.parametrize("language", ["en", "es"])
def test_each_call_begins_with_the_clinic_and_gives_its_number(source, language, tmp_path):
    (path := tmp_path / "duebell.toml").write_text(SHIPPED[source])
    config = load_config(path)
    visit = Subject(Appointment(id="a", timezone="UTC", location="lakeside"), 0, Recipient(id="p"))
    for name in config.templates.keys() - config.replies.answers.values():
        spoken, template = template_for(config, name, "voice", language)
        text = render(template, "voice", variables_for(config, [visit], spoken)).text
        assert spoken == language
        assert re.match(r"(Example|Lakeside) Clinic .*555-01\d\d\.$", text), text


@pytest.mark.parametrize("fit", [str, naming_the_site])
def test_the_starters_comments_work_when_they_are_turned_on(fit, tmp_path):
    text = re.sub(r"(?m)^( *)# (?=[\[{]|[\w.]+ = )", r"\1", fit(SHIPPED["starter"]))
    text = text.replace('["sms", "email"]', '["sms", "voice", "email"]')
    site = '[locations.north]\nname = "North"\nphone = "202-555-0101"\n'
    (path := tmp_path / "duebell.toml").write_text(text + site)
    config = load_config(path)
    plan = config.plans["default"]
    assert "voice" in config.channels
    assert (plan.on_booked, plan.steps[-1].template) == ("appointment", "missed")
    about_visits = text[text.index("[templates.appointment]") : text.index("[replies]")]
    assert bool(re.search("Example Clinic|555-0100", about_visits)) is (fit is str)


def test_each_email_has_both_links(shipped, tmp_path):
    (path := tmp_path / "duebell.toml").write_text(shipped)
    for name, languages in load_config(path).templates.items():
        links = {"unsubscribe_url", *["confirm_url"] * (name not in ("called-off", "closed"))}
        for email in (each["email"] for each in languages.values() if "email" in each):
            assert links <= variables_of(email)


def test_preview_warns_of_none(shipped, tmp_path):
    (path := tmp_path / "duebell.toml").write_text(shipped)
    names = list(load_config(path).templates)
    plan = '[plans.{0}]\nsteps = [{{ before = "3h", channels = ["sms"], template = "{0}" }}]\n'
    path.write_text(shipped + "".join(map(plan.format, names)))
    visit = {"kind": "appointment", "start": "2027-09-04T14:30", "location": "lakeside"}
    rows = [
        visit
        | {"id": f"a{n}", "recipient": f"p{n}", "phone": f"202-555-011{n}", "first_name": "Al"}
        | {"plan": name, "language": language}
        for n, (name, language) in enumerate(product(names, ["en", "es"]))
    ]
    words = ["preview", "-", "--config", str(path), "--now", "2027-09-01T09:00", "--json"]
    done = CliRunner().invoke(app, words, input=json.dumps(rows))
    assert (done.exit_code, done.stderr) == (0, "")
    assert [json.loads(line)["segments"] for line in done.stdout.splitlines()] == [1] * len(rows)
