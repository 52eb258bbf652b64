"""An incident, worked in a browser from the dashboard alone."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import browser_page, needs_chromium, photograph, press
from tests.support.deployment import deployed, eventually, webhook_channel
from tests.support.server import Answer, Server

pytestmark = needs_chromium


@pytest.fixture(scope="module")
def provider():
    with Server() as server:
        yield server


@pytest.fixture(scope="module")
def stack(tmp_path_factory, provider):
    toml = webhook_channel("sms", provider.url, attempts=1, concurrency=2)
    toml += webhook_channel("email", provider.url, rate=5, concurrency=2)
    toml += '[channels.push]\nprovider = "sandbox"\nrate = 2\n'
    with deployed(tmp_path_factory.mktemp("console"), toml) as deployment:
        yield deployment


@pytest.fixture
def page(stack):
    with browser_page() as page:
        page.goto(stack.env["DUEBELL_CONSOLE_URL"])
        yield page


def reminders(prefix, count, channel="sms"):
    ids = [f"{prefix}-{n}" for n in range(count)]
    return [{"id": id, "recipient": f"p-{id}", "channel": channel, "template": "v"} for id in ids]


def test_an_incident_from_alarm_to_empty_dlq(stack, provider, page):
    answers = {"fine": Answer(), "lost": None, "dead": Answer(429)}
    provider.respond = lambda request: answers[request.key.partition("-")[0]]
    stack.take(reminders("fine", 12, "email") + reminders("lost", 3) + reminders("dead", 4))
    sms = page.get_by_role("region", name="SMS")
    unknowns = page.get_by_role("region", name="May or may not have been sent")
    expect(sms).to_contain_text("4 reminders could not be sent")
    expect(sms).to_contain_text("3 reminders may or may not have gone")
    stack.ask("cancel", "dead-0")  # meanwhile, a patient cancels

    page.set_viewport_size({"width": 375, "height": 700})  # a phone
    boxes = [button.bounding_box() for button in page.locator(".btn").all()]
    assert max(box["x"] + box["width"] for box in boxes if box) <= 375
    page.set_viewport_size({"width": 1360, "height": 900})

    press(sms, "Pause", confirm=False)
    assert not stack.ask("status")["channels"]["sms"]["paused"]
    sms.get_by_label("Your name").fill("Sam")
    press(sms, "Pause", confirm=True)
    expect(sms).to_contain_text("Resume when it is safe")
    assert stack.ask("status")["channels"]["sms"]["paused"]

    provider.respond = lambda _: Answer()
    press(sms, "Resume", confirm=True)
    expect(sms).to_contain_text("Resumed.")
    expect(sms).to_contain_text("would send 3 still wanted, and drop 1")
    press(unknowns, "Refresh list")
    expect(unknowns).to_contain_text("All 3 were sent")
    photograph(page, "incident")
    press(sms, "Start redrive", confirm=True)
    expect(sms).to_contain_text("The redrive has started.")

    page.set_viewport_size({"width": 1360, "height": 100})  # The top of the list scrolls away.
    press(unknowns.get_by_role("listitem").filter(has_text="lost-0"), "Send again", confirm=True)
    expect(unknowns.get_by_text("lost-0 will be sent again")).to_be_in_viewport()
    page.set_viewport_size({"width": 1360, "height": 900})
    press(unknowns, "All 2 were sent", confirm=True)
    expect(unknowns).to_contain_text("Nothing to settle")
    expect(sms).to_contain_text("The last redrive finished: 3 put back, 1 dropped.")
    expect(sms).to_contain_text("All is well")

    eventually(lambda: len(stack.lines("ledger", "--state", "sent")) == 18)
    assert stack.ask("status")["channels"]["sms"]["dlq_depth"] == 0
    ids = ("dead-0", "dead-1", "lost-0", "lost-1")
    assert [len(provider.calls_for(id)) for id in ids] == [1, 2, 2, 1]
    graphs = page.get_by_role("region").filter(has=page.locator("svg[role=img]"))
    drawn = graphs.filter(has_not_text="Refused for good").all()  # nothing was
    assert len(drawn) == 7
    for graph in drawn:  # each reads something that is really emitted
        expect(graph.locator("circle").first).to_be_attached()


def test_a_card_refreshes_while_a_name_is_being_typed(stack, page):
    push = page.get_by_role("region", name="Push")
    push.get_by_label("Your name").click()
    page.keyboard.type("Sa")
    stack.ask("pause", "push")
    expect(push).to_contain_text("Resume when it is safe")
    page.keyboard.type("m")
    expect(push.get_by_label("Your name")).to_have_value("Sam")
    stack.ask("resume", "push")
