"""A receptionist signs in on the local cloud, and works a morning."""

import json
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from duebell.config_file.loading import load_config
from duebell_tools.local import staff_accounts
from tests.support.browser import browser_page, needs_chromium, photograph, press
from tests.support.deployment import eventually

pytestmark = needs_chromium

DAY = f"{datetime.now(ZoneInfo('America/Chicago')) + timedelta(1):%F}"


def visit(n, time, name, **fields):
    who = {"id": f"V-{n}", "recipient": f"0050{n}", "name": name, "phone": f"312-555-018{n}"}
    return {"kind": "appointment", "start": f"{DAY}T{time}", "location": "lakeside"} | who | fields


VISITS = [
    visit(1, "09:00", "Patient One"),
    visit(2, "09:30", "Patient Two", phone="312-555-0182 x12"),
    visit(3, "10:15", "Patient Three", language="es"),
    visit(4, "11:00", "Patient Four", status="Bumped"),
    visit(5, "13:00", "Patient Five", location="foothills", phone=""),
    visit(6, "08:30", "Patient Six"),
    visit(7, "14:00", "Patient Seven"),
    visit(8, "16:00", "Patient Eight", phone="312-555-0187"),
]


def sign_in(page, example, role="desk"):
    accounts = staff_accounts(load_config(example.config))
    (account,) = (each for each in accounts if each.role == role)
    page.goto(f"{example.env['DUEBELL_STAFF_URL']}/?day={DAY}")
    page.fill("[name=username]", account.email)
    page.fill("[name=password]", account.password)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("banner")).to_contain_text(account.email)
    return account.email


def test_a_morning_at_the_front_desk(example):
    def reasons():
        lines = example.invoke("not-reached", day=DAY)["appointments"]
        return {x["appointment"]: x["reason"] for x in lines if x["recipient"].startswith("0050")}

    example.take([{"kind": "recipient", "id": "00503", "phone": "312-555-0183"}])
    example.ask("opt-out", "00503")
    assert example.run("import", "-", stdin=json.dumps(VISITS)).returncode == 1
    listed = {"V-2": "no-address", "V-3": "opted-out", "V-4": "row-rejected", "V-5": "no-address"}
    eventually(lambda: reasons() == listed)

    with browser_page() as page:
        phones = page.context.browser.new_page()
        phones.goto(example.env["DUEBELL_CONSOLE_URL"])
        phones.get_by_role("link", name="Phones").click()

        def write(number, words):
            phone = phones.get_by_role("region", name=number)
            phone.get_by_label("Reply").fill(words)
            press(phone, "Send")
            sent = phone.get_by_role("listitem").filter(has_text=words).last
            expect(sent).to_contain_text("received")
            return phone

        def card(words):
            return page.get_by_role("article").filter(has_text=words)

        expect(write("(312) 555-0186", "Confirmo")).to_contain_text("your visit is confirmed")
        sisters = write("(312) 555-0187", "Sorry, I can't make it")
        photograph(phones, "phones")

        # The day.
        email = sign_in(page, example)
        expect(page.get_by_role("row").filter(has_text="Patient Six")).to_contain_text("Confirmed")
        expect(page.get_by_role("row").filter(has_text="Patient One")).to_contain_text("Told")
        expect(page.get_by_role("main")).not_to_contain_text("Patient Five")
        photograph(page, "staff-day")

        # The calls.
        page.get_by_role("link", name="Calls to make").click()
        expect(card("Patient Two")).to_contain_text("(312) 555-0182 ext. 12")
        press(card("Patient Two"), "Told")
        press(card("Patient Two"), "Undo")
        expect(card("Patient Two")).to_contain_text("Undone.")
        press(card("Patient Two"), "No answer")
        expect(card("Patient Two")).to_contain_text("1 try. No answer:")
        expect(card("Patient Three")).to_contain_text("Spanish")
        press(card("Patient Three"), "Confirmed")
        expect(card("Patient Three")).to_contain_text(f"by {email}.")
        photograph(page, "staff-calls")
        assert set(reasons()) == {"V-2", "V-4", "V-5"}

        # A reply, and a text back.
        page.get_by_role("navigation").get_by_role("link", name="Replies").click()
        reply = card("Sorry, I can't make it")
        expect(reply).to_contain_text("It could be about any of these.")
        press(reply.get_by_role("listitem").filter(has_text="Patient Eight"), "This one")
        expect(reply).not_to_contain_text("Patient Seven")
        reply.get_by_role("link", name="Text back").click()
        page.get_by_label("Your text").fill("No problem. We will ring you about a new time.")
        press(page.get_by_role("main"), "Send")
        expect(sisters).to_contain_text("We will ring you about a new time.")
        press(reply, "Done")
        expect(reply).to_contain_text("Marked as handled.")
        expect(page.locator(".by-staff")).to_contain_text("Arrived.")
        photograph(page, "staff-conversation")

        # Patients ring, and are looked up.
        page.get_by_role("link", name="Find a patient").click()
        for words, answer in (
            ("312 555 0181", "Told. The text of"),
            ("SIX, patient", "Confirmed by text"),
            ("v-5", "There is no such chart or appointment that you may see"),
        ):
            page.get_by_label("Name, phone, chart or appointment").fill(words)
            page.keyboard.press("Enter")
            expect(page.get_by_role("main")).to_contain_text(answer)

        press(page.get_by_role("banner"), "Sign out")
        page.wait_for_url("**/signed-out")
        page.goto(example.env["DUEBELL_STAFF_URL"])
        expect(page.locator("[name=password]")).to_be_visible()

    (handled,) = (x for x in example.lines("replies") if x["phone"] == "+13125550187")
    assert (handled["open"], handled["appointment"]) == (False, "V-8")
    undone = example.ask("called", "V-2", "--undo")
    assert (undone["reason"], undone["line"]["tries"]) == ("no-address", 0)
