"""The script and the styles, in Chromium. Its requests are answered by a simulated clinic."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from duebell_tools.simulator.offline import StillRuntime, offline
from duebell_tools.simulator.staff_client import APP_URL, ask
from tests.staff.conftest import NAMES
from tests.support.browser import browser_page, needs_chromium, npm_package, photograph, press
from tests.support.office import NEW_PHONE, PHONE
from tests.support.receptionist import Receptionist
from tests.support.talk import text

pytestmark = [needs_chromium, pytest.mark.slow]

AXE = "axe-core@4.14.1"
RULES = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
FAULTS = """async (values) => (await axe.run({ runOnly: { type: "tag", values } })).violations.map(
  ({ id, nodes }) => [id, nodes[0].html, nodes[0].failureSummary])"""


@pytest.fixture(scope="module")
def chromium():
    with browser_page() as page:
        yield page.context.browser


@pytest.fixture
def morning(office):
    office.send_receipts({NEW_PHONE: "landline"})
    office.book(name="Jo Doe", clinician="Dr Ames")
    office.book("03-02 15:00", id="b", recipient="q", name="Al Doe")
    office.book(
        "03-02 09:00", id="c", recipient="r", name="Inés Ruiz", phone=NEW_PHONE, language="es"
    )
    office.book("03-01 16:00", id="d", recipient="s", name="Kit Marsh", phone="")
    text(office, "C")


class Network:
    """It can hold requests back, or lose them."""

    def __init__(self, office):
        self.token = Receptionist(office, role="manager").token
        self.office = office
        self.is_down, self.held = False, None

    def __call__(self, route):
        if self.held is not None:
            self.held.append(route)
        elif self.is_down:
            route.abort()
        else:
            self.answer(route)

    def answer(self, route):
        request = route.request
        url, headers = request.url.removeprefix(APP_URL), request.headers
        form = (request.post_data_buffer or b"") if request.method == "POST" else None
        # Playwright calls this from a greenlet of its own, in which no simulated time can pass.
        office = self.office
        deps = offline(office.config, StillRuntime(office.now), office.store)
        reply = ask(replace(deps, wake=office.wake), self.token, url, form, headers)
        route.fulfill(status=reply["statusCode"], headers=reply["headers"], body=reply["body"])


@pytest.fixture
def network(office, morning):
    return Network(office)


@pytest.fixture
def page(chromium, network):
    with chromium.new_context(viewport={"width": 1200, "height": 800}, base_url=APP_URL) as context:
        context.route("**", lambda route: network(route))
        context.clock.install()
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.on("console", lambda line: "Content Security" in line.text and errors.append(line))
        yield page
    assert errors == []


def card(page, words):
    return page.get_by_role("article").filter(has_text=words)


@pytest.fixture(scope="module")
def axe(tmp_path_factory):
    return (npm_package(tmp_path_factory, AXE) / "axe.min.js").read_text()


@pytest.fixture
def check(page, axe):
    def check(name):
        page.wait_for_function("() => [...document.images].every((each) => each.naturalWidth)")
        page.evaluate(axe)
        for scheme, width in (("dark", 320), ("light", 1200)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(FAULTS, RULES) == [], name
            assert page.locator("html").evaluate("all => all.scrollWidth <= all.clientWidth"), name
            photograph(page, f"{name}-{width}")

    return check


def test_every_page_passes_axe_and_fits_a_phone(page, office, check):
    text(office, "I have chest pain, should I still come? " + "x" * 80)
    text(office, "no more texts please", NEW_PHONE)
    for name in ("", "calls", "replies", "staff", "signed-out", "patients/nobody"):
        page.goto(f"/{name}")
        check(name.replace("/", "-") or "day")
    page.goto("/calls")
    press(card(page, "Inés"), "No answer")
    press(card(page, "Kit"), "Told")
    expect(page.get_by_text("Saved.")).to_have_count(2)
    check("called")
    page.goto("/patients")
    for words, shown in (("doe", "2 patients"), ("ruiz", "Visits"), ("jo doe", "Dr Ames")):
        page.get_by_label("Name, phone").fill(words)
        page.keyboard.press("Enter")
        expect(page.locator("#found")).to_contain_text(shown)
        check(f"found-{words}")
    page.get_by_role("link", name="Conversation").first.click()
    page.get_by_label("Your text").fill("Please call 911 now.")
    press(page.locator("main"), "Send")
    expect(page.locator("#thread")).to_contain_text("Please call 911 now.")
    check("conversation")


def test_so_does_every_page_of_a_manager(page, office, check):
    main = page.locator("main")
    office.configure(NAMES + '[templates.closed]\nsms = "Closed {{ start_day }}"\n')
    page.goto("/close")
    page.get_by_label("Day").fill("2027-03-02")
    press(main, "Preview")
    expect(main).to_contain_text("Closed Tue, Mar 2")
    check("close")
    page.get_by_label("Whose visits").select_option("Dr Ames")
    expect(main).not_to_contain_text("Who is told what")  # That preview was of other choices.

    page.goto("/texts")
    check("texts")
    page.get_by_role("link", name="SMS, English of visit").click()
    page.get_by_label("Message").fill("See you {{ start_day }} at {{ start_time }}")
    press(main, "Preview")
    press(main, "Save")
    expect(main).to_contain_text("Saved.")
    check("edit")

    rows = (
        "appointment,recipient,start,location,Patient\nx,x,2027-02-26 09:00,east,\ny,y,soon,east,"
    )
    office.bucket.put("in/nightly.csv", rows.encode())
    office.run_drop()
    page.goto("/schedule")
    check("schedule")
    box = page.get_by_label("A fresh export")
    box.set_input_files({"name": "big.csv", "mimeType": "text/csv", "buffer": b"x" * 4_000_001})
    assert "larger than 4 MB" in box.evaluate("box => box.validationMessage")
    card(page, "came by itself").get_by_role("link").click()
    check("file")

    office.wait(10 * 60)
    page.goto("/report")
    expect(main).to_contain_text("February 2027")
    check("report")


def test_a_result_appears_where_the_click_was_and_takes_the_focus(page):
    page.goto("/calls")
    card(page, "Inés").get_by_role("button", name="No answer").press("Enter")
    expect(card(page, "Inés").get_by_role("status")).to_be_focused()
    expect(card(page, "Inés")).to_contain_text("1 try.")
    expect(card(page, "Kit")).not_to_contain_text("Saved.")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(card(page, "Inés")).to_contain_text("Undone.")


def test_a_failed_request_loses_nothing_that_was_typed(page, network, office):
    page.goto("/replies")
    page.get_by_role("link", name="Text back").click()
    (box := page.get_by_label("Your text")).fill("Which of you is coming?")
    network.is_down = True
    press(page.locator("main"), "Send")
    expect(page.get_by_role("alert")).to_contain_text("try again")
    expect(box).to_have_value("Which of you is coming?")
    network.is_down = False
    press(page.locator("main"), "Send")
    expect(box).to_have_value("")
    office.wait(10)
    page.clock.run_for(3000)
    expect(page.locator(".by-staff")).to_contain_text("Arrived.")
    assert office.texts()[-1] == f"{PHONE} Which of you is coming?"


def test_a_slow_search_never_leaves_an_answer_under_another_name(page, network):
    page.goto("/patients")
    box, found = page.get_by_label("Name, phone"), page.locator("#found")
    box.fill("marsh")
    box.press("Enter")
    expect(found).to_contain_text("Kit Marsh")
    network.held = held = []
    box.fill("ruiz")
    expect(found).to_be_empty()
    box.press("Enter")
    expect(found).to_have_text("Searching…")
    while not held:
        page.wait_for_timeout(20)
    network.held = None
    box.fill("jo doe")
    box.press("Enter")
    expect(found).to_contain_text("Jo Doe")
    network.answer(held[0])
    page.wait_for_timeout(200)
    assert "Ruiz" not in found.inner_text()


def test_nor_does_a_slow_click_on_the_last_patient(page, network):
    page.goto("/patients")
    box, found = page.get_by_label("Name, phone"), page.locator("#found")
    box.fill("jo doe")
    box.press("Enter")
    expect(found).to_contain_text("Jo Doe")
    network.held = held = []
    press(found, "Stop texts", confirm=True)
    while not held:
        page.wait_for_timeout(20)
    network.held = None
    box.fill("marsh")
    box.press("Enter")
    expect(found).to_contain_text("Kit Marsh")
    network.answer(held[0])
    page.wait_for_timeout(200)
    assert "Doe" not in found.inner_text()


def test_an_open_page_shows_a_colleagues_call_and_a_new_reply(page, office):
    page.goto("/")
    expect(page.get_by_role("link", name="2 Calls to make")).to_be_visible()
    Receptionist(office, email="kim@clinic.example").open("/calls").card("Kit").press("Told")
    text(office, "can't breathe")
    page.clock.run_for(60_000)
    expect(page.get_by_role("link", name="1 Calls to make")).to_be_visible()
    expect(page.get_by_role("link", name="2 Replies to handle")).to_be_visible()
    page.get_by_role("link", name="A reply sounds urgent").click()
    expect(card(page, "breathe")).to_contain_text("Sounds urgent")
    Receptionist(office, email="kim@clinic.example").open("/replies").card("breathe").press("Done")
    text(office, "where do I park?")
    page.clock.run_for(60_000)
    expect(card(page, "breathe").get_by_role("button")).to_have_count(0)
    page.get_by_role("link", name="New replies have come").click()
    expect(card(page, "park")).to_be_visible()


def test_an_idle_page_hides_everything_and_gives_a_draft_back_to_its_writer(page, network, office):
    def sign_in_and_come_back(email):
        network.token = Receptionist(office, email=email).token
        with page.expect_response("**/news*"):
            page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
            page.clock.run_for(100)

    page.goto("/replies")
    page.get_by_role("link", name="Text back").click()
    page.get_by_label("Your text").fill("Half a thought")
    office.wait(16 * 60)
    page.clock.run_for(60_000)
    expect(page.get_by_text("Your unsent text is kept")).to_be_visible()
    sign_in_and_come_back("kim@clinic.example")
    assert ("Doe" in page.content(), page.get_by_label("Your text").count()) == (False, 0)
    sign_in_and_come_back("sam@clinic.example")
    expect(page.get_by_label("Your text")).to_have_value("Half a thought")


def test_typing_keeps_a_session_alive(page, network, office):
    page.goto("/patients")
    office.wait(10 * 60)
    page.get_by_label("Name, phone").fill("do")
    with page.expect_response("**/news*"):
        page.clock.run_for(60_000)
    office.wait(10 * 60)
    page.keyboard.type("e\n")
    expect(page.locator("#found")).to_contain_text("2 patients")


@pytest.mark.parametrize("sites", [("west",), ()])
def test_a_page_hides_its_patients_when_a_colleague_has_signed_in(page, network, office, sites):
    page.goto("/")
    network.token = Receptionist(office, *sites, email="kim@clinic.example").token
    page.clock.run_for(60_000)
    expect(page.get_by_role("heading", name="You are signed out")).to_be_visible()
    assert "Doe" not in page.content()


def test_without_a_network_a_page_says_so_and_then_hides_its_patients(page, network):
    page.goto("/")
    network.is_down = True
    page.clock.run_for(60_000)
    expect(page.get_by_text("cannot reach duebell")).to_be_visible()
    page.clock.fast_forward("16:00")
    expect(page.get_by_role("heading", name="You are signed out")).to_be_visible()


def test_an_open_conversation_shows_a_colleagues_text_and_keeps_a_draft(page, office):
    page.goto("/replies")
    page.get_by_role("link", name="Text back").click()
    page.get_by_label("Your text").fill("Which")
    kim = Receptionist(office, email="kim@clinic.example")
    kim.open("/replies").follow("Text back").press("Send", text="Who is coming?")
    office.wait(5)
    page.clock.run_for(60_000)
    expect(page.locator("#thread")).to_contain_text("Who is coming?")
    expect(page.get_by_label("Your text")).to_have_value("Which")
