"""A patient with a landline is called, and confirms on the Phones tab."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.support.browser import browser_page, needs_chromium, photograph, press
from tests.support.deployment import eventually

pytestmark = needs_chromium

DAY = f"{datetime.now(ZoneInfo('America/Chicago')) + timedelta(1):%F}"
LANDLINE = "(312) 555-0157"
VISIT = {"kind": "appointment", "id": "L-1", "recipient": "00601", "phone": LANDLINE}


def test_a_landline_is_called_once_and_confirms(example):
    def is_listed():
        lines = example.invoke("not-reached", day=DAY)["appointments"]
        return "L-1" in [each["appointment"] for each in lines]

    with browser_page() as page:
        page.goto(f"{example.env['DUEBELL_CONSOLE_URL']}phones")
        page.get_by_label("Phone number").fill(LANDLINE)
        press(page.get_by_role("main"), "Add")
        phone = page.get_by_role("region", name=LANDLINE)
        with page.expect_response("**/delivery"):
            phone.get_by_label("Delivery").select_option("Landline")
        example.take([VISIT | {"start": f"{DAY}T15:00", "location": "lakeside"}])

        expect(phone.get_by_text("Ringing…")).to_be_visible()
        expect(phone).to_contain_text("undelivered: landline")
        assert is_listed()
        photograph(page, "call-ringing")
        press(phone, "Answer")
        expect(phone).to_contain_text("Lakeside Clinic is calling about your visit")
        expect(phone.get_by_role("log")).to_be_focused()
        expect(phone).to_contain_text("Press 1 to confirm")
        photograph(page, "call-answered")
        press(phone, "1")
        expect(phone).to_contain_text("Thank you. Your visit is confirmed.")
        expect(phone).to_contain_text("The caller hung up.")
        expect(phone.get_by_role("button", name="Hang up")).to_be_hidden()

        eventually(lambda: not is_listed())
        assert example.invoke("show", id="L-1")["response"] == "confirmed"
        expect(phone.get_by_text("Call from")).to_have_count(1)
