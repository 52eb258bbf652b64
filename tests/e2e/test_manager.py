"""A practice manager signs in on the local cloud, and needs no engineer."""

import tomllib
from datetime import datetime, timedelta
from io import BytesIO
from zoneinfo import ZoneInfo

from openpyxl import Workbook
from playwright.sync_api import expect

from tests.e2e.test_front_desk import sign_in
from tests.support.browser import browser_page, needs_chromium, photograph, press

pytestmark = needs_chromium

TODAY = datetime.now(ZoneInfo("America/Denver")).date()
SNOW_DAY = TODAY + timedelta(40)


def export():
    book, file = Workbook(), BytesIO()
    book.active.append(["Appt #", "Chart", "Day", "Slot", "Site", "Cell", "Speaks", "Code"])
    for n, (site, phone) in enumerate(
        [("foothills", "303-555-0171"), ("foothills", ""), ("X", "")]
    ):
        book.active.append([f"M-{n}", f"0070{n}", f"{SNOW_DAY}", "9:00 AM", site, phone, "", "OK"])
    book.save(file)
    return {
        "name": "visits.xlsx",
        "mimeType": "application/octet-stream",
        "buffer": file.getvalue(),
    }


def test_editing_uploading_closing_and_inviting(example):
    with browser_page() as page:
        phones, main = page.context.browser.new_page(), page.get_by_role("main")
        phones.goto(example.env["DUEBELL_CONSOLE_URL"])
        phones.get_by_role("link", name="Phones").click()

        def go_to(name):
            page.get_by_role("navigation").get_by_role("link", name=name).click()

        sign_in(page, example, "manager")
        page.get_by_label("Site", exact=True).select_option("foothills")
        press(page.get_by_role("banner"), "Change site")
        page.wait_for_url("**site=foothills")

        go_to("Texts and sites")
        page.get_by_role("link", name="SMS, English of visit").click()
        box = page.get_by_label("Message")
        box.fill(box.input_value().replace("your visit is", "we\u2019ll see you"))
        press(main, "Preview")
        expect(main).to_contain_text("in 1 segment")
        photograph(page, "staff-edit")
        press(main, "Save")
        expect(main).to_contain_text("Saved.")
        visit = {"kind": "appointment", "id": "M-9", "recipient": "00709", "location": "foothills"}
        example.take([visit | {"start": f"{TODAY + timedelta(1)}T17:00", "phone": "303-555-0179"}])
        expect(phones.get_by_role("region", name="(303) 555-0179")).to_contain_text("we'll see you")
        printed = tomllib.loads(example.run("edits").stdout)
        assert "we\u2019ll see you" in printed["templates"]["visit"]["sms"]
        press(main, "Go back to this")  # Other tests share this stack.
        press(main, "Save")
        expect(main).to_contain_text("Saved.")
        assert example.ask("edits")["paths"] == []

        go_to("Schedule")
        page.get_by_label("A fresh export").set_input_files(export())
        press(main, "Preview")
        expect(main).to_contain_text("Row 4 (appointment M-2)")
        press(main, "Import")
        expect(main).to_contain_text("Imported.")
        assert example.state("M-0") == "booked"

        go_to("Close a day")
        page.get_by_label("Day").fill(f"{SNOW_DAY}")
        press(main, "Preview")
        expect(main).to_contain_text("2 visits cancelled, 1 message and 1 call to make")
        photograph(page, "staff-close")
        main.get_by_role("button", name="Close Foothills Clinic").click()
        told = phones.get_by_role("region", name="(303) 555-0171")
        expect(told).to_contain_text("Foothills Clinic is closed on")
        press(main, "Reopen", confirm=True)
        expect(told).to_contain_text("your visit is now")

        go_to("Staff")
        page.get_by_label("Email").fill("new@example.com")
        page.get_by_role("form", name="Invite").get_by_label("Foothills Clinic").check()
        press(main, "Invite")
        expect(main).to_contain_text("has been emailed an invitation")
        member = page.get_by_role("article", name="new@example.com")
        member.get_by_text("Change or remove").click()
        press(member, "Remove", confirm=True)
        expect(main).to_contain_text("is removed")

        go_to("Report")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download CSV").click()
        assert download.value.path().read_text("utf-8-sig").startswith("month,location,visits")
