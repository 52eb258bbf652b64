"""The widgets, through DOMPurify in Chromium. AWS does not say which sanitiser its console has."""

import re
from importlib import resources

import pytest

from duebell.console.request import FIELD_PREFIX
from duebell.console.widgets import WIDGETS
from tests.console.screen import Screen, invoke
from tests.support.browser import browser_page, needs_chromium, npm_package
from tests.support.builders import LOST, REJECTED, THROTTLED
from tests.support.clinic import numbered

pytestmark = [needs_chromium, pytest.mark.slow]

DOMPURIFY = "dompurify@3.4.18"
# Its defaults, and what the console documents for buttons.
CLEAN = """html => DOMPurify.sanitize(html, {
  ADD_TAGS: ["cwdb-action"],
  ADD_ATTR: ["endpoint", "confirmation"],
  ADD_URI_SAFE_ATTR: ["endpoint", "confirmation"],
})"""
# Every element, attribute and word. DOMPurify trims and reorders attributes, which does no harm.
OUTLINE = """html => {
  document.body.innerHTML = html;
  return [document.body.textContent.trim(), ...[...document.body.querySelectorAll("*")].map(
    (each) => [each.localName, Object.fromEntries(
      [...each.attributes].map(({ name, value }) => [name, value.trim()]))])];
}"""
TEMPLATES = "".join(
    each.read_text() for each in resources.files("duebell.console").joinpath("templates").iterdir()
)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = npm_package(tmp_path_factory, DOMPURIFY)
    with browser_page() as page:
        page.add_script_tag(path=folder / "dist/purify.js")
        yield page


def on_call_screens(clinic):
    clinic.answer(LOST, LOST, LOST, THROTTLED)
    for id in ("lost-0", "lost-1", "unwanted", "dead"):
        clinic.add(id)
        clinic.wait(10)
    clinic.call("cancel", id="unwanted")
    yield Screen(clinic, "read", widget="unknowns")
    clinic.answer(REJECTED, then=LOST)
    clinic.add(*numbered(6))
    clinic.wait(10)
    yield (card := Screen(clinic, "read", widget="channel", channel="sms"))
    yield card.press("Pause")
    yield card.press("Start redrive")
    yield Screen(clinic, "read", widget="channel")  # a refusal


def test_nothing_is_taken_out_of_any_widget(page, open_clinic):
    screens = list(on_call_screens(open_clinic(attempts=1)))
    for screen in screens:
        cleaned = page.evaluate(CLEAN, screen.html)
        assert page.evaluate(OUTLINE, cleaned) == page.evaluate(OUTLINE, screen.html)

    # A new widget, button or field fails here until a screen above shows it.
    assert {b["event"]["widget"] for each in screens for b in each.buttons.values()} == set(WIDGETS)
    labels = set(re.findall(r'(?:control|look)\("([^"%]+)"', TEMPLATES))
    labels |= {"Send again"}  # which is put together
    assert labels - {label for each in screens for label in each.buttons} == set()
    names = {a.get("name") for s in screens for tag, a in s.tags if tag in ("input", "select")}
    assert names == set(re.findall(r' name="([^"]+)"', TEMPLATES))
    assert all(name.startswith(FIELD_PREFIX) for name in names)


def test_a_name_typed_into_the_sanitised_form_reaches_the_audit_log(page, clinic):
    audit = []
    clinic.on_log = lambda event, about: event == "audit" and audit.append(about["by"])
    card = Screen(clinic, "read", widget="channel", channel="sms")
    page.evaluate(OUTLINE, page.evaluate(CLEAN, card.html))
    page.get_by_label("Your name").fill("Sam")
    form = page.evaluate("Object.fromEntries(new FormData(document.forms[0]))")
    invoke(
        clinic, "act", card.buttons["Pause"]["event"] | {"widgetContext": {"forms": {"all": form}}}
    )
    assert audit == ["console, self-declared: Sam"]
