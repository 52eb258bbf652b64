"""The tutorial's own commands and edits, from its sample to a confirmed visit in the staff app."""

import re
import shlex
import subprocess
import tomllib
from contextlib import contextmanager
from textwrap import dedent
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from duebell_tools.local import isolated
from duebell_tools.local.loopback import Request, call
from tests.support.browser import browser_page, needs_chromium
from tests.support.deployment import DUEBELL, eventually
from tests.support.docs import ROOT, blocks

PAGE = ROOT / "docs/tutorial.md"


class Terminal:
    """Each block runs after `opening`, the lines that gave this terminal its folder and PATH."""

    def __init__(self, home, opening):
        self._home, self._opening = home, opening

    def command(self, script):
        # HOME itself stays, because npm's cache is there.
        script = f"{self._opening}\n{script}".replace("~/", f"{shlex.quote(str(self._home))}/")
        return ["bash", "-eo", "pipefail", "-c", script]

    def run(self, script):
        done = subprocess.run(
            self.command(script), env=isolated({}), text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    @contextmanager
    def running(self, line, ready):
        command = self.command(f"exec {line}")
        with subprocess.Popen(command, env=isolated({}), stdout=subprocess.DEVNULL) as process:
            try:
                eventually(
                    lambda: process.poll() is not None or (ready.exists() and ready.read_text())
                )
                assert process.poll() is None
                yield dict(line.split("=", 1) for line in ready.read_text().splitlines())
            finally:
                process.terminate()


def edit(path, pattern, new):
    text, count = re.subn(pattern, new, path.read_text(), flags=re.MULTILINE)
    assert count, pattern
    path.write_text(text)


def phones_tab(env, path, **form):
    """What the tab's own script asks for."""
    url = urlsplit(env["DUEBELL_CONSOLE_URL"])
    headers = {"content-type": "application/x-www-form-urlencoded"}
    target, body = f"{url.path}phones/{path}", urlencode(form).encode()
    answer = call(url.port, Request("POST" if form else "GET", target, headers, body))
    assert answer.status == 200
    return answer.body.decode()


def undated(text):
    return re.sub(r"\w{3}, \w{3} \d+", "DAY", text)


@pytest.fixture(scope="module")
def answered(tmp_path_factory):
    """The local cloud's variables and the second terminal, once the patient has replied C."""
    tmp_path = tmp_path_factory.mktemp("tutorial")
    install, sample, init, preview, practise, local, take = blocks(PAGE, "sh")
    guesses, zone, quiet_hours, twilio = map(dedent, blocks(PAGE, "toml"))
    previewed, taken = blocks(PAGE, "text")
    config, copy = tmp_path / "clinic/duebell.toml", tmp_path / "clinic/practice/duebell.toml"

    (tmp_path / "duebell").mkdir()
    (tmp_path / "duebell/.venv").symlink_to(DUEBELL.parents[1])  # in place of `make install`
    Terminal(tmp_path, "").run(install.replace("make install\n", ""))
    activate = ". ~/duebell/.venv/bin/activate"
    first = Terminal(tmp_path, f"{activate}; cd ~/clinic")
    first.run(sample + init)
    assert set(guesses.splitlines()) <= set(config.read_text().splitlines())

    edit(config, r"^timezone = .*\n", zone)
    replacements = re.findall(r"Replace every `(.*?)` .* such as `(.*?)`", PAGE.read_text())
    for old, new in replacements:
        edit(config, old, new)
    assert set(previewed.splitlines()[-3:-1]) <= set(first.run(preview).splitlines())

    first.run(practise)
    edit(copy, r"^quiet_hours = .*\n", quiet_hours)
    edit(copy, r"^\[channels.sms\]\n(.+\n){3}(?=\n)", twilio)
    channels = tomllib.loads(config.read_text())["channels"]
    assert {each["provider"] for each in channels.values()} == {"sandbox"}

    first = Terminal(tmp_path, f"{activate}; cd ~/clinic/practice")
    with first.running(local, copy.with_name("duebell.env")) as env:
        opening, _, import_ = take.strip().rpartition("\n")
        second = Terminal(tmp_path, opening)
        assert second.run(import_) == taken

        text = " ".join(re.findall(r"^> (.*)", PAGE.read_text(), re.MULTILINE))
        eventually(lambda: undated(text) in undated(phones_tab(env, "conversations")))
        for each in ("visit-1", "visit-2"):
            eventually(lambda each=each: "Told." in second.run(f"duebell told {each}"))

        phones_tab(env, "reply", number="(202) 555-0141", body="C")
        yield env, second


def test_the_reply_confirms_the_visit(answered):
    _, second = answered
    eventually(lambda: "Confirmed by text" in second.run("duebell told visit-1"))


@needs_chromium
def test_the_staff_app_shows_what_the_page_says(answered):
    env, second = answered
    eventually(lambda: "Confirmed by text" in second.run("duebell told visit-1"))
    text = PAGE.read_text()
    email, password = re.search(r"sign in as `(.*?)` with the password `(.*?)`", text).groups()
    states = dict(re.findall(r"^- `(patient-\d)` .*?\*\*(.*?)\*\*", text, re.MULTILINE))
    assert states == {"patient-1": "Confirmed", "patient-2": "Told", "patient-3": "Needs a call"}
    with browser_page() as page:
        page.goto(env["DUEBELL_STAFF_URL"])
        page.fill("[name=username]", email)
        page.fill("[name=password]", password)
        page.get_by_role("button", name="Sign in").click()
        for patient, state in states.items():
            expect(page.get_by_role("row").filter(has_text=patient)).to_contain_text(state)
