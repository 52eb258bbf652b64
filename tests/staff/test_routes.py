"""Every route, for no session, for each role, and for somebody at another site."""

import re
from dataclasses import fields, replace
from types import SimpleNamespace

import pytest

from duebell.domain.staff import Viewer
from duebell.operation import OPERATIONS, Forbidden, Refusal
from duebell.operations.dispatcher import Dispatcher
from duebell.staff.app import ROUTES, staff_app
from duebell_tools.simulator.staff_client import APP_URL, PROVIDER_URL
from tests.support.office import PHONE
from tests.support.receptionist import Receptionist
from tests.support.talk import text

PUBLIC = {"/sign-in", "/callback", "/signed-out", "/static/<name>"}
MANAGERS = ("/close", "/reopen", "/texts", "/schedule", "/report", "/staff")
SECRETS = ("Zelda", "555-0143", "5550143", "chart-77", "visit-88", "sore knee")
every_route = pytest.mark.parametrize("route", ROUTES, ids=lambda r: f"{r.method} {r.path}")


@pytest.fixture
def zelda(office):
    """A patient of the east site, with a visit to call about and an open reply."""
    office.book(id="visit-88", recipient="chart-77", name="Zelda Quill")
    reply = text(office, "sore knee")
    office.call("called", appointment="visit-88", outcome="no-answer")
    keys = {"/conversations": reply["conversation"], "/patients": reply["candidates"][0]["patient"]}
    manager = Receptionist(office, role="manager", email="max@clinic.example")
    upload = manager.upload("appointment,recipient,start,location\nb,q,2027-03-09 09:00,east\n")
    keys["/schedule"] = re.search(r"/schedule/([^?]+)", upload.headers["Location"])[1]
    office.run_drop()
    closure = {"day": "2027-03-02", "template": "visit"}
    forms = {
        "/close": closure,
        "/reopen": closure,
        "/texts/edit": {"text": "See you soon"},
        "/schedule": {},
        "/schedule/<key>": {},
        "/staff": {"email": "kim@clinic.example", "role": "desk", "at-east": "true"},
        "/calls": {"appointment": "visit-88", "outcome": "confirmed"},
        "/replies": {"id": reply["id"]},
        "/conversations/<key>": {"text": "Hello", "token": "1"},
        "/patients": {"search": "zelda quill"},
        "/patients/<key>": {"recipient": "chart-77", "channel": "sms", "allowed": "false"},
    }

    def ask(user, route, site="", **options):
        path = route.path.replace("<key>", keys.get(route.path.removesuffix("/<key>"), ""))
        form = forms[route.path] if route.method == "POST" else None
        return user.open(f"{path}?site={site}&since=0&template=visit", form, **options)

    return SimpleNamespace(ask=ask)


@pytest.fixture
def writes(office):
    """The kinds of patients' records that are written from now on."""
    office.faults.tick_missed, kinds = 1, set()
    office.store.on_write = lambda _, new: kinds.update({new.KIND} - {"staff", "session"})
    return kinds


def leaks(page):
    shown = re.sub(r'<input id="search"[^>]*>', "", page.html)
    return [each for each in SECRETS if each.lower() in shown.lower()]


def test_no_route_is_left_out_of_these_tests(office):
    app = office.run_to_end("staff", lambda deps, _: staff_app(deps, None))
    served = {(r.method, r.path) for r in (*app._static_routes, *app._dynamic_routes)}
    others = {("POST", "/sign-out"), *(("GET", path) for path in PUBLIC)}
    assert served == {route[:2] for route in ROUTES} | others


@every_route
@pytest.mark.parametrize("session", ["none", "made up", "idle", "removed", "signed out"])
def test_without_a_session_nothing_is_shown_or_changed(office, zelda, writes, route, session):
    user = Receptionist(office)
    user.token = {"none": "", "made up": "x" * 36}.get(session, user.token)
    office.wait(16 * 60 * (session == "idle"))
    if session == "removed":
        assert "error" not in office.call("staff-remove", email="sam@clinic.example")
    if session == "signed out":
        assert user.open("/sign-out", {}).status == 200
    page = zelda.ask(user, route)
    sent_to = page.headers.get("Location")
    assert (page.status, sent_to) == ((303, PROVIDER_URL) if route.method == "GET" else (401, None))
    assert (leaks(page), writes) == ([], set())


@every_route
@pytest.mark.parametrize("role", ["desk", "manager"])
def test_each_role_gets_its_own_pages(office, zelda, route, role):
    page = zelda.ask(Receptionist(office, role=role), route)
    is_managers = route.path.startswith(MANAGERS)
    usual = {("POST", "/schedule"): 400, ("POST", "/schedule/<key>"): 303}.get(route[:2], 200)
    assert page.status == (403 if is_managers and role == "desk" else usual)
    is_a_closure = (role, *route[:2]) == ("manager", "POST", "/close")
    assert bool(leaks(page)) is (is_a_closure if is_managers else route[:2] != ("GET", "/patients"))


@every_route
@pytest.mark.parametrize("role", ["desk", "manager"])
@pytest.mark.parametrize("site", ["", "west", "east", "EAST"])
def test_another_site_sees_and_changes_nothing(office, zelda, writes, route, role, site):
    page = zelda.ask(Receptionist(office, "west", role=role), route, site)
    is_own_site = role == "manager" and route.path == "/reopen" and site.lower() != "east"
    assert (leaks(page), writes - {"closures"} if is_own_site else writes) == ([], set())
    assert page.status == 403 if site.lower() == "east" else page.status in (200, 403, 404)


@pytest.mark.parametrize("search", ["Zelda Quill", "quill", PHONE, "chart-77", "VISIT-88"])
def test_no_search_finds_another_sites_patient(office, zelda, search):
    assert "Zelda" in Receptionist(office, "east").find(search).text
    west = Receptionist(office, "west", email="kim@clinic.example")
    assert leaks(west.find(search)) == []


@pytest.mark.parametrize("route", [r for r in ROUTES if r.method == "POST"], ids=lambda r: r.path)
@pytest.mark.parametrize("origin", [None, "null", "https://evil.example", f"{APP_URL}.example"])
def test_a_form_from_another_website_is_refused(office, zelda, writes, route, origin):
    page = zelda.ask(Receptionist(office), route, headers={"origin": origin} if origin else {})
    assert (page.status, leaks(page), writes) == (403, [], set())


@every_route
def test_no_page_is_stored_or_framed_or_names_a_patient_in_a_url(office, zelda, route):
    page = zelda.ask(Receptionist(office, role="manager"), route)
    assert page.headers["Cache-Control"] == "no-store"
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    named = ("href", "src", "action", "data-news")
    urls = [e.attributes[n] for e in page.document.all() for n in named if n in e.attributes]
    own = [url for url in urls if not url.startswith("tel:")]
    assert [url for url in own if not re.fullmatch(r"(/(?!/).*|#.*)?", url)] == []
    in_history = " ".join([*own, *(each.text for each in page.document.all("title"))])
    assert [each for each in SECRETS if each in in_history] == []


@every_route
def test_the_audit_log_has_who_signed_in_and_no_contact_detail(office, zelda, route):
    lines = []
    office.on_log = lambda event, about: lines.append(about)
    zelda.ask(Receptionist(office, role="manager"), route)
    expected = set() if route[:2] == ("GET", "/patients") else {"sam@clinic.example"}
    assert {about["by"] for about in lines if "by" in about} == expected
    assert not re.search("(?i)zelda|0143|knee|Hello", str(lines))


@pytest.mark.parametrize("role", ["desk", "manager"])
def test_the_dispatcher_refuses_every_operation_that_is_not_for_that_role(office, role):
    def is_refused(kind):
        def run(deps, _):
            viewer = Viewer("sam@clinic.example", role, (), "east")
            with pytest.raises(Refusal) as raised:
                Dispatcher(replace(deps, viewer=viewer), "act").run(kind, {"unknown": 1})
            return raised.type is Forbidden

        return office.run_to_end("staff", run)

    desk = {"day", "news", "called-since", "visit", "called", "worklist", "reply", "handle"}
    desk |= {"conversation", "text-back", "told", "set-consent"}
    allowed = {name for name, kind in OPERATIONS.items() if not is_refused(kind)}
    manager = {"close", "reopen", "closures", "edits", "edit", "review-edit", "save-edit", "trend"}
    manager |= {"schedule-health", "import-report", "upload", "import-upload"}
    manager |= {"staff-list", "staff-add", "staff-remove"}
    assert allowed == (desk | manager if role == "manager" else desk)


def test_a_new_field_of_a_staff_operation_gets_a_decision_about_sites():
    checked = {"location", "appointment", "recipient", "patient", "id", "conversation"}
    filtered = {"search", "phone", "about", "about_all", "email", "locations", "file", "content"}
    harmless = {"day", "since", "outcome", "undo", "seen", "texts", "text", "token"}
    harmless |= {"channel", "allowed", "clinician", "template", "ignore_quiet_hours", "dry_run"}
    harmless |= {"language", "values", "month", "catch_up", "role"}
    used = {each.name for kind in OPERATIONS.values() if kind.STAFF for each in fields(kind)}
    assert used == checked | filtered | harmless


def test_only_what_a_person_does_keeps_a_session_alive(office):
    user, background = Receptionist(office), {"x-duebell": "background"}
    for _ in range(3):
        office.wait(10 * 60)
        assert user.open("/calls").status == 200
    statuses = []
    for _ in range(2):
        office.wait(10 * 60)
        statuses.append(user.open("/news?since=0", headers=background).status)
    assert statuses == [200, 401]


@pytest.mark.parametrize(
    ("url", "status"),
    [
        ("/?day=soon", 400),
        ("/?day=9999-12-31", 400),
        ("/?day=0001-01-01", 400),
        ("/news?since=x", 400),
        ("/patients/short", 400),
        (f"/conversations/{'a' * 24}", 404),
        ("/?site=nowhere", 403),
        ("/static/secret.txt", 404),
        ("/nothing", 404),
        ("/report?month=13", 400),
        ("/report?only=nowhere", 400),
        ("/texts/edit?template=nothing", 404),
        ("/texts/edit?template=visit&language=xx", 404),
        ("/texts/edit?template=visit&channel=fax", 400),
        ("/texts/edit?template=visit&channel=push", 404),
        ("/schedule/nothing", 404),
    ],
)
def test_a_bad_address_gets_a_page_that_says_so(office, url, status):
    page = Receptionist(office, role="manager").open(url)
    assert (page.status, bool(page.text)) == (status, True)


def test_a_member_whose_only_site_has_left_the_config_sees_no_other(office, zelda):
    page = Receptionist(office, "closed-down").open("/")
    assert (page.status, leaks(page)) == (403, [])
