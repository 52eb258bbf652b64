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
        lines, own = example.lines("not-reached", "--day", DAY), [f"V-{n}" for n in range(1, 6)]
        return {x["appointment"]: x["reason"] for x in lines if x["appointment"] in own}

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


def test_from_a_patients_reply_to_a_handled_item(example):
    sisters = [visit(7, "09:00"), visit(8, "16:00", phone="312-555-0187")]
    example.take([visit(6, "08:30"), *sisters])
    for n in (6, 7, 8):
        eventually(lambda n=n: "Told." in example.run("told", f"V-{n}").stdout)

    with browser_page() as page:

        def write(number, words):
            phone = page.get_by_role("region", name=number)
            phone.get_by_label("Reply").fill(words)
            press(phone, "Send")
            expect(phone.get_by_role("listitem").filter(has_text=words).last).to_contain_text(
                "received"
            )
            return phone

        page.goto(example.env["DUEBELL_CONSOLE_URL"])
        page.get_by_role("link", name="Phones").click()
        expect(write("(312) 555-0186", "Confirmo")).to_contain_text("your visit is confirmed")
        write("(312) 555-0187", "can't make it <b>sorry</b>")
        photograph(page, "phones")

        page.get_by_role("link", name="Front desk").click()
        replies = page.get_by_role("region", name="Replies")
        items = replies.get_by_role("listitem")
        expect(items.filter(has_text="Patient 6")).to_contain_text("Confirmed.")
        item = items.filter(has_text="can't make it <b>sorry</b>")
        expect(item).to_contain_text("It could be about any of these.")
        photograph(page, "replies")
        page.set_viewport_size({"width": 375, "height": 700})
        assert replies.evaluate("each => each.scrollWidth <= each.clientWidth")
        photograph(page, "replies-phone")

        press(item.locator(".row").filter(has_text="Patient 8"), "This one", confirm=True)
        expect(item).not_to_contain_text("Patient 7")
        press(item, "Done", confirm=True)
        expect(replies).to_contain_text("Marked as handled.")
        expect(item.get_by_role("button", name="Done")).to_have_count(0)

    (handled,) = (x for x in example.lines("replies") if x["phone"] == "+13125550187")
    assert (handled["open"], handled["appointment"]) == (False, "V-8")
    assert example.ask("show", "V-6")["response"] == "confirmed"
