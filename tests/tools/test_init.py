import json
from importlib import metadata
from itertools import product
from pathlib import Path

import pytest
from typer.testing import CliRunner

from duebell.config_file.loading import load_config
from duebell.content.templates import variables_of
from duebell_tools.cli.command import app

ROOT = Path(__file__).parents[2]


def test_init_writes_what_this_checkout_deploys_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(app, ["init"]).exit_code == 0
    for name in ("duebell.toml", "app.py"):
        assert Path(name).read_text() == (ROOT / name).read_text()
    assert json.loads(Path("cdk.json").read_text())["app"].endswith(" app.py")
    Path("duebell.toml").write_text("mine")
    assert "already here" in str(CliRunner().invoke(app, ["init"]).exception)
    assert Path("duebell.toml").read_text() == "mine"


def test_the_version_is_in_the_changelog():
    version = metadata.version("duebell")
    assert CliRunner().invoke(app, ["--version"]).stdout == f"duebell {version}\n"
    assert f"## {version}" in (ROOT / "CHANGELOG.md").read_text()


EXPORT = """Schedule report
Ref;Acct;Who;Born;On;At;Dept;Code;Visit Type;Tel 1;Plan;No Txt Msgs Opt Out
71;0042;Doe, Jo;1/2/1980;3/4/2037;9:00 AM;Hill "Endo";SCH;EGD;312-555-0110;Acme PPO;N
72;0043;Roe, Al;5/6/1975;3/4/2037;9:30 AM;Main St;CXL;New;312-555-0111;Acme PPO;N
73;0044;Poe, Ed;7/8/1990;3/5/2037;2:00 PM;Main St;SCH;New;312-555-0112;Acme HMO;Y
"""


def test_init_drafts_settings_that_read_the_export_and_name_no_patient(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("export.csv").write_text(EXPORT)
    assert CliRunner().invoke(app, ["init", "--from", "export.csv"]).exit_code == 0
    settings = Path("duebell.toml").read_text()
    assert 'date = "On"  # a guess' in settings
    assert not [word for word in ("Doe", "0042", "555-0110") if word in settings]
    done = CliRunner().invoke(app, ["preview", "export.csv", "--json"])
    told = {
        (r["recipient"], r["to"]) for r in map(json.loads, done.stdout.splitlines()) if "to" in r
    }
    assert (done.exit_code, told) == (0, {("0042", "+13125550110")})


@pytest.mark.parametrize(
    ("export", "right", "wrong"),
    [
        (
            "PAT_ENC_CSN_ID,PAT_MRN_ID,APPT_DTTM,APPT_STATUS_C,CANCEL_REASON_C\n"
            "9001,E11,2037-01-12 09:00,1,\n9002,E12,2037-01-12 10:00,3,4\n",
            ['appointment = "PAT_ENC_CSN_ID"', 'recipient = "PAT_MRN_ID"', "APPT_STATUS_C"],
            ["type =", "\nbooked ="],
        ),
        (
            "Client ID,Date,Start Time,End Time,NHS Number,Name,Notes,Phone 1 Type\n"
            "c1,1/12/2037,9:00am,9:50am,943 476 5919,Schon,pt cancelled last time,Home\n",
            ['key = ["recipient", "start"]'],
            ["End Time", "NHS", "Schon", "last time", "Phone 1 Type"],
        ),
        (
            "Appt ID,MRN,Start,Status\nA1,1,1/12/2037 9:00 AM,Schedule Conflict - Bumped\n",
            ["are rejected until"],
            ["\nbooked ="],
        ),
    ],
)
def test_init_makes_no_guess_that_a_header_speaks_against(
    tmp_path, monkeypatch, export, right, wrong
):
    monkeypatch.chdir(tmp_path)
    Path("export.csv").write_text(export)
    assert CliRunner().invoke(app, ["init", "--from", "export.csv"]).exit_code == 0
    settings = Path("duebell.toml").read_text()
    assert [text for text in (*right, *wrong) if text in settings] == right


def test_init_is_told_the_encoding_and_writes_it_down(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("export.csv").write_text(EXPORT.replace("Main St", "Peñasco"), "cp1252")
    init = ["init", "--from", "export.csv"]
    assert "--encoding windows-1252" in str(CliRunner().invoke(app, init).exception)
    assert CliRunner().invoke(app, [*init, "--encoding", "ansi"]).exit_code == 2
    assert CliRunner().invoke(app, [*init, "--encoding", "windows-1252"]).exit_code == 0
    config = load_config(Path("duebell.toml"))
    assert config.import_.encoding == "windows-1252"
    assert "Peñasco" in [site.name for site in config.locations.values()]


def test_init_finds_a_short_status_header_and_prefers_a_site_in_mixed_case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [("Lake Shore", "Waitlist"), ("LAKE SHORE", "Pt Canc"), ("lake shore", "Resched")]
    lines = (f"7{n},004{n},3/4/2037 9:00,{site},{word}" for n, (site, word) in enumerate(rows))
    Path("export.csv").write_text("\n".join(["Appt #,MRN,Start,Site,Appt St", *lines]))
    assert CliRunner().invoke(app, ["init", "--from", "export.csv"]).exit_code == 0
    settings = Path("duebell.toml").read_text()
    wanted = 'status = "Appt St"', 'name = "Lake Shore"', '"Pt Canc", "Resched", "Waitlist"'
    assert [each for each in wanted if each not in settings] == []


FAMILIES = """Appt #,MRN,Start,Site,Visit Type,Guarantor DOB,Pt Born,Guarantor Acct,{0}
A1,1,3/4/2037 9:00,Hill,New,1/2/1980,1/2/2026,3125550190,312-555-0110,mum@example.com
A2,2,3/4/2037 9:30,Lake,Checkup,1/2/1950,5/6/1975,3125550191,312-555-0111,dad@example.com
"""


@pytest.mark.parametrize(
    ("phone", "email"),
    [
        ("Guarantor Phone", "Guarantor Email"),
        ("GUAR_HOME_PH", "GUAR_EMAIL"),
        ("ParentCell", "Parent E-mail"),
        ("Resp Party Tel", "Legal Guardian Mail"),
    ],
)
def test_init_drafts_a_guardian_with_the_patients_birth_date(tmp_path, monkeypatch, phone, email):
    monkeypatch.chdir(tmp_path)
    Path("export.csv").write_text(FAMILIES.format(f"{phone},{email}"))
    assert CliRunner().invoke(app, ["init", "--from", "export.csv"]).exit_code == 0
    columns = load_config(Path("duebell.toml")).import_.columns
    names = ("phone", "email", "guardian_phone", "guardian_email", "birth_date")
    assert [columns.get(name) for name in names] == [None, None, phone, email, "Pt Born"]


@pytest.mark.parametrize(
    ("title", "born", "is_drafted"),
    [
        ("Guarantor Employer Phone", "DOB", False),
        ("Next of Kin Phone", "DOB", False),
        ("Parent Location Phone", "DOB", False),
        ("Guarantor Phone", "Created", False),
        ("Parent Phone", "Created", True),
    ],
)
def test_init_drafts_no_guardian_who_could_get_an_adults_texts(
    tmp_path, monkeypatch, title, born, is_drafted
):
    monkeypatch.chdir(tmp_path)
    row = "A1,1,1/12/2037 9:00 AM,312-555-0110,312-555-0199,1/2/2025"
    Path("export.csv").write_text(f"Appt ID,MRN,Start,Cell,{title},{born}\n{row}\n")
    assert CliRunner().invoke(app, ["init", "--from", "export.csv"]).exit_code == 0
    assert ("guardian_phone" in load_config(Path("duebell.toml")).import_.columns) == is_drafted


def test_with_several_sites_every_text_of_the_plan_names_its_site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("export.csv").write_text(FAMILIES.format("Cell,Email"))
    assert CliRunner().invoke(app, ["init", "--from", "export.csv"]).exit_code == 0
    config = load_config(Path("duebell.toml"))
    templates = [config.templates[name] for name in config.plans["default"].templates]
    texts = [text for each in templates for language in each.values() for text in language.values()]
    assert ["location" in variables_of(text) for text in texts] == [True] * 18
    assert "birth_date" not in config.import_.columns
    assert not config.import_.plans  # With one plan, a new type needs no rejecting.
    done = CliRunner().invoke(app, ["preview", "export.csv", "--json"])
    told = {(r["recipient"], r["text"][:5]) for r in map(json.loads, done.stdout.splitlines())}
    assert (told, done.stderr) == ({("1", "Hill:"), ("2", "Lake:")}, "")


def test_sites_with_a_curly_apostrophe_or_accents_are_named_in_one_segment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sites = {"St. Mary\u2019s East": "St. Mary's East", "Clínica del Río": "Clinica del Rio"}
    rows = [
        f"a{n},p{n},2037-09-26 10:30,{site},312-555-011{n},{language}"
        for n, (site, language) in enumerate(product(sites, ("en", "es")))
    ]
    header = "appointment,recipient,start,location,phone,language"
    Path("export.csv").write_text("\n".join([header, *rows]))
    assert CliRunner().invoke(app, ["init", "--from", "export.csv"]).exit_code == 0
    assert list(load_config(Path("duebell.toml")).locations) == ["clinica-del-rio", "st-marys-east"]
    done = CliRunner().invoke(app, ["preview", "export.csv", "--json"])
    texts = [json.loads(line) for line in done.stdout.splitlines()]
    assert {(x["text"].partition(":")[0], x["segments"]) for x in texts} == {
        (name, 1) for name in sites.values()
    }
    assert (len(texts), done.stderr) == (8, "")
    assert "up to $0.10 at the" in CliRunner().invoke(app, ["preview", "export.csv"]).stdout


def test_preview_warns_of_a_plans_text_that_does_not_name_one_of_several_sites(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("export.csv").write_text(FAMILIES.format("Cell,Email"))
    assert CliRunner().invoke(app, ["init", "--from", "export.csv"]).exit_code == 0
    settings = Path("duebell.toml").read_text()
    Path("duebell.toml").write_text(settings.replace("en {{ location }} es", "es"))
    assert CliRunner().invoke(app, ["preview", "export.csv"]).stderr == (
        "warning: templates.appointment.es.email: add {{ location }},"
        " since you have several sites\n"
    )
