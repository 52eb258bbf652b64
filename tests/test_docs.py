"""The manual's samples work. Those that need a deployment are run in e2e/test_manual.py."""

import json
import re
import shlex
import tomllib
from textwrap import dedent

import pytest
import typer
from typer.testing import CliRunner

from duebell.config_file.loading import load_config
from duebell_tools.cli.command import app
from tests.support.docs import PAGES, ROOT, blocks

COMMANDS = typer.main.get_command(app).commands
SAMPLES = [(page.name, dedent(text)) for page in PAGES for text in blocks(page, "toml")]


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def completed(sample):
    """A sample, with whatever a whole file needs and it leaves out."""
    given = tomllib.loads(sample)
    head = {"name": 'name = "t"\n', "region": 'region = "us-east-1"\n'}
    text = "".join(line for key, line in head.items() if key not in given) + sample
    for name in {"email", "sms", "push"} - set(given.get("channels", ())):
        text += f'\n[channels.{name}]\nprovider = "sandbox"\n'
    for name in set(given.get("import", {}).get("plans", ())) - set(given.get("plans", ())):
        text += f"\n[plans.{name}]\nsteps = []\n"
    return text if "locations" in given else text + "\n[locations.north]\n"


@pytest.mark.parametrize("sample", [s for _, s in SAMPLES], ids=[name for name, _ in SAMPLES])
def test_a_config_sample_is_accepted(tmp_path, sample):
    (tmp_path / "duebell.toml").write_text(completed(sample))
    assert load_config(tmp_path / "duebell.toml").channels.keys() >= {"email", "sms", "push"}


def test_the_sample_records_are_taken():
    records = "".join(blocks(ROOT / "docs/schedule.md", "json"))
    words = ["preview", "-", "--now", "2027-02-28T00:00", "--config", str(ROOT / "duebell.toml")]
    done = CliRunner().invoke(app, [*words, "--json"], input=records)
    assert (done.exit_code, len(done.stdout.splitlines())) == (0, 1 + 2 + 30)


def test_the_sample_hl7_message_books_its_visit():
    words = ["preview", "-", "--json", "--config", str(ROOT / "examples/clinic/duebell.toml")]
    done = CliRunner().invoke(app, words, input="".join(blocks(ROOT / "docs/hl7.md", "hl7")))
    first = json.loads(done.stdout.splitlines()[0])
    assert (first["appointment"], first["to"]) == ("A-2001", "+13125550143")
    assert "Lakeside Clinic: your visit is Wed, Mar 4 at 2:30 PM" in first["text"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_option_and_link_exists(page):
    text = page.read_text()
    mentions = re.findall(r"`duebell ([a-z][^`]*)`", text)
    mentions += re.findall(r"\bduebell ([a-z][^#\n|]*)", "".join(blocks(page, "sh")))
    for mention in mentions:
        name = mention.split()[0]
        known = {o for param in COMMANDS[name].params for o in (*param.opts, *param.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", mention)) <= known | {"--help"}, mention
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors_in(linked), f"{target}#{anchor}"


def test_every_command_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in COMMANDS if not re.search(rf"`(duebell )?{name}\b", manual)] == []


def test_the_readmes_simulation_draws_a_chart_with_refusals(tmp_path):
    (line,) = [b for b in blocks(ROOT / "README.md", "sh") if b.startswith("duebell simulate")]
    words = shlex.split(line.replace("drain.svg", str(tmp_path / "drain.svg")))[1:]
    assert CliRunner().invoke(app, [*words, "--config", str(ROOT / "duebell.toml")]).exit_code == 0
    assert (tmp_path / "drain.svg").read_text().count("<circle") > 3
