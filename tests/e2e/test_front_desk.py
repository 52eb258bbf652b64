"""A morning's call list, worked in a browser."""

import json
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.support.browser import browser_page, needs_chromium, photograph, press
from tests.support.deployment import eventually

pytestmark = needs_chromium

DAY = f"{datetime.now(ZoneInfo('America/Chicago')) + timedelta(1):%F}"


def visit(n, time, **fields):
    who = {
        "id": f"V-{n}",
        "recipient": f"0050{n}",
        "name": f"Patient {n}",
        "phone": f"312-555-018{n}",
    }
    return {"kind": "appointment", "start": f"{DAY}T{time}", "location": "lakeside"} | who | fields


def test_a_morning_at_the_front_desk(example):
    def reasons():
        lines = example.lines("not-reached", "--day", DAY)
        return {x["appointment"]: x["reason"] for x in lines if x["appointment"].startswith("V-")}

    example.take([{"kind": "recipient", "id": "00503", "phone": "312-555-0183"}])
    example.ask("opt-out", "00503")
    visits = [
        visit(1, "09:00"),
        visit(2, "09:30", phone=""),
        visit(3, "10:15"),
        visit(4, "11:00", status="Bumped"),
        visit(5, "13:00", location="foothills", phone=""),
    ]
    assert example.run("import", "-", stdin=json.dumps(visits)).returncode == 1
    expected = {"V-2": "no-address", "V-3": "opted-out", "V-4": "row-rejected", "V-5": "no-address"}
    eventually(lambda: reasons() == expected)

    with browser_page() as page:
        page.goto(example.env["DUEBELL_CONSOLE_URL"])
        page.get_by_role("link", name="Front desk").click()
        calls = page.get_by_role("region", name="Call list")
        told = page.get_by_role("region", name="Was this patient told?")
        calls.get_by_label("Day").fill(DAY)
        press(calls, "Show")
        opted_out = calls.get_by_role("listitem").filter(has_text="Patient 3")
        expect(opted_out).to_contain_text("They have asked for no texts.")
        expect(opted_out.get_by_role("link")).to_have_text("(312) 555-0183")

        # A patient rings, and is looked up by the number on the display.
        box = told.get_by_label("Phone, chart number or appointment")
        box.fill("312 555 0181")
        page.keyboard.press("Enter")
        expect(told).to_contain_text("Told. The text of")
        expect(box).to_be_focused()
        photograph(page, "front-desk")

        calls.get_by_label("Site").select_option("lakeside")
        press(calls, "Show")
        expect(calls).not_to_contain_text("Patient 5")
        expect(calls.get_by_role("button", name="Show")).to_be_focused()
        page.set_viewport_size({"width": 375, "height": 700})
        for region in (page.locator("html"), calls, told):
            assert region.evaluate("each => each.scrollWidth <= each.clientWidth")
        photograph(page, "front-desk-phone")

        # The desk finds a number, mends the row and moves a visit. Each gets a text.
        example.take([visit(1, "15:00"), visit(2, "09:30"), visit(4, "11:00")])
        eventually(lambda: set(reasons()) == {"V-3", "V-5"})
        press(calls, "Show")
        expect(calls.get_by_role("listitem").filter(has_text="Patient")).to_have_count(1)
        press(told, "Look up")
        expect(told).to_contain_text("3:00 PM at Lakeside Clinic")
