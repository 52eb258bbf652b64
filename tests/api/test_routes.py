import json
import re
from functools import partial

import pytest

from duebell.api.app import api_app
from duebell.api.endpoints import ENDPOINTS
from duebell.intake.schedule.upserts import SourceUpserts
from duebell.operations.dispatcher import Dispatcher
from tests.api.front import CALLER, ask, new_deps

PHONE = "+12025550143"
PLACE = {"name": "Here", "phone": "555-0101"}
DATA = {"location": PLACE, "start_day": "Monday", "start_time": "noon"}
TEXT = {"recipient": "p-1", "channel": "sms", "template": "visit", "data": DATA}
RECORDS = {
    "reminders": TEXT,
    "appointments": {"recipient": "p-1", "start": "2027-03-09T14:30", "location": "lakeside"},
    "series": TEXT | {"start": "2027-03-02T09:00", "rrule": "FREQ=DAILY;COUNT=3"},
}
VISIT = RECORDS["appointments"]


@pytest.fixture
def http():
    return partial(ask, api_app(new_deps()))


@pytest.mark.parametrize("kind", RECORDS)
def test_a_record_is_put_shown_and_cancelled(http, kind):
    path = f"/{kind}/x:1"
    assert [http(method, path).status for method in ("GET", "DELETE")] == [404, 404]
    created, again = http("PUT", path, RECORDS[kind]), http("PUT", path, RECORDS[kind])
    assert (created.status, again.status) == (201, 200)
    assert http("GET", f"/{kind}/x%3A1").body == created.body
    assert http("DELETE", path).body["state"] == "cancelled"
    assert {r["state"] for r in http("GET", "/ledger").body["reminders"]} == {"cancelled"}


def test_deleting_a_recipient_only_opts_out(http):
    assert PHONE not in str(http("PUT", "/recipients/p-1", {"phone": PHONE}).body)
    blocked = http("DELETE", "/recipients/p-1", channel="sms").body["blocked"]
    assert list(blocked) == ["sms", "voice"]
    assert http("GET", "/recipients/p-1").body["addresses"]
    assert http("POST", "/recipients/p-1/opt-in").body["blocked"] == {}

    assert http("POST", "/erasures", {"recipient": "p-1"}).status == 200
    assert http("GET", "/recipients/p-1").status == 404
    assert http("PUT", "/recipients/p-1", {"phone": PHONE}).status == 409


def test_what_cannot_replace_a_record_is_a_conflict(http):
    http("PUT", "/reminders/r-1", TEXT)
    assert http("PUT", "/reminders/r-1", TEXT | {"recipient": "p-2"}).status == 409
    http("PUT", "/appointments/a-1", VISIT)
    older = VISIT | {"updated_at": "2027-01-01T00:00Z"}
    assert http("PUT", "/appointments/a-1", older).status == 409


def test_a_batch_takes_its_good_records(http):
    result = http("POST", "/batch", {"records": [{"id": "r-0"}, TEXT | {"id": "r-1"}]}).body
    assert (result["created"], result["rejected"]) == (1, 1)
    assert {rejection["index"] for rejection in result["rejections"]} == {0}


def test_the_ledger_is_paged(http, monkeypatch):
    monkeypatch.setattr("duebell.operations.reminders._LEDGER_PAGE", 2)
    http("POST", "/batch", {"records": [TEXT | {"id": f"r-{n}"} for n in range(3)]})
    first = http("GET", "/ledger", recipient="p-1").body
    last = http("GET", "/ledger", recipient="p-1", after=first["after"]).body
    assert [r["id"] for r in first["reminders"] + last["reminders"]] == ["r-0", "r-1", "r-2"]
    assert last["after"] is None


@pytest.mark.parametrize(
    ("status", "method", "path", "body"),
    [
        (400, "PUT", "/recipients/p-1", f'{{"phone": {PHONE}'.encode()),
        (400, "PUT", "/recipients/p-1", b"\xff"),
        (400, "PUT", "/recipients/p-1", b""),
        (400, "PUT", "/recipients/p-1", [PHONE]),
        (400, "PUT", "/recipients/p-1", b'{"a":' * 100_000),
        (400, "PUT", "/recipients/p-1", b'{"a":' * 20 + b"1" + b"}" * 20),
        (400, "PUT", f"/recipients/{PHONE}", {}),
        (400, "PUT", f'/recipients/"{PHONE}"', {}),
        (400, "POST", "/batch", {"records": [{}] * 501}),
        (400, "POST", "/batch", {"records": [], "by": PHONE}),
        (400, "POST", "/batch", {"records": [], "operation": "erase"}),
        (400, "POST", "/erasures", {}),
        (404, "GET", f"/{PHONE}", None),
        (405, "POST", "/reminders/r-1", {}),
        (413, "PUT", "/recipients/p-1", {"phone": PHONE * 200_000}),
        (422, "PUT", "/recipients/p-1", {"email": PHONE}),
        (422, "PUT", "/recipients/p-1", {"ID": "p-2"}),
        (422, "PUT", "/recipients/p-1", {"kind": "reminder"}),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_gets_a_problem_that_quotes_nothing(http, status, method, path, body):
    reply = http(method, path, body)
    assert reply.status == reply.body["status"] == status
    assert PHONE[2:] not in str(reply.body)


@pytest.mark.parametrize("kind", [*RECORDS, "recipients"])
def test_half_a_character_crashes_nothing(http, kind):
    record, half = RECORDS.get(kind, {}), "\ud83d"
    for field in (*record, half, "status", "email", "language", "timezone", "plan"):
        assert http("PUT", f"/{kind}/x", record | {field: half}).status in (400, 422)


def test_a_misspelt_filter_is_refused(http):
    assert http("GET", "/ledger", patient="p-1").status == 400
    assert http("DELETE", "/recipients/p-1", chanel="sms").status == 400


def test_operations_learn_who_asks_and_a_get_may_not_act(http, monkeypatch):
    seen = []
    monkeypatch.setattr(
        Dispatcher, "run", lambda call, *_: seen.append((call.by, call.role == "act"))
    )
    http("GET", "/reminders/r-1")
    http("DELETE", "/reminders/r-1")
    assert seen == [(CALLER, False), (CALLER, True)]


def test_the_document_describes_every_route_with_real_schemas(http):
    document = http("GET", "/openapi.json").body
    schemas = document["components"]["schemas"]
    described = {(m.upper(), path) for path, methods in document["paths"].items() for m in methods}
    assert described == {(endpoint.method, endpoint.path) for endpoint in ENDPOINTS}
    assert set(re.findall(r'"#/components/schemas/(\w+)"', json.dumps(document))) == set(schemas)
    assert set(schemas["Appointment"]["required"]) == {"recipient", "start"}
    shown = http("PUT", "/appointments/a-1", VISIT).body
    assert set(schemas["SourceView"]["properties"]) == set(shown)


def test_a_put_undoes_a_delete_but_a_batch_does_not(http):
    visit = {"recipient": "p-1", "start": "2027-03-09T10:00", "location": "lakeside"}
    http("PUT", "/appointments/a-7", visit)
    http("DELETE", "/appointments/a-7")
    http("POST", "/batch", {"records": [visit | {"kind": "appointment", "id": "a-7"}]})
    assert http("GET", "/appointments/a-7").body["state"] == "cancelled"
    later = visit | {"updated_at": "2027-03-01T15:01:00Z"}
    assert http("PUT", "/appointments/a-7", later).body["state"] == "booked"


def test_a_put_refuses_the_bad_phone_that_a_batch_warns_of(http):
    assert http("PUT", "/recipients/p-7", {"phone": "none"}).status == 422
    taken = http(
        "POST", "/batch", {"records": [{"kind": "recipient", "id": "p-7", "phone": "none"}]}
    ).body
    assert (taken["created"], taken["warnings"][0]["field"]) == (1, "phone")


def test_a_put_without_the_location_says_that_it_holds_the_visit_and_a_patch_moves_it(http):
    later = {"start": "2027-03-10T09:00"}
    assert http("PATCH", "/appointments/a-1", later).status == 404
    assert "held" not in http("PUT", "/appointments/a-1", later).body["detail"]
    http("PUT", "/appointments/a-1", VISIT | {"location": "foothills"})
    refused = http("PUT", "/appointments/a-1", later | {"recipient": "p-1"})
    assert (refused.status, "held" in refused.body["detail"]) == (422, True)
    moved = http("PATCH", "/appointments/a-1", {"Start": later["start"]}).body
    where = moved["state"], moved["location"], moved["start"]
    assert where == ("booked", "foothills", "2027-03-10T16:00:00Z")


def test_a_patch_of_the_site_alone_keeps_the_time_on_the_clock(http):
    http("PUT", "/appointments/a-1", VISIT)
    moved = http("PATCH", "/appointments/a-1", {"location": "foothills"}).body
    assert (moved["timezone"], moved["start"]) == ("America/Denver", "2027-03-09T21:30:00Z")


def test_the_front_desks_routes(http):
    standing = http("PUT", "/appointments/a-1", VISIT).body["standing"]
    assert (standing["state"], standing["reason"]) == ("needs-a-call", "no-address")
    [line] = http("GET", "/not-reached", day="2027-03-09", location="lakeside").body["appointments"]
    assert (line["appointment"], line["why"]) == ("a-1", standing["why"])
    http("PUT", "/recipients/p-1", {"phone": PHONE})
    assert http("GET", "/appointments/a-1").body["standing"]["state"] == "to-be-told"
    day = {"location": "lakeside", "day": "2027-03-09"}
    assert http("POST", "/closures", day | {"template": "closed"}).body["messages"] == 1
    [line] = http("GET", "/responses", since="2027-03-01T00:00", days="14").body["responses"]
    assert (line["appointment"], line["response"]) == ("a-1", "closed")
    assert http("POST", "/reopenings", day).body == {"reinstated": 1}
    assert http("GET", "/replies", open="true").body == {"replies": [], "after": None}


def test_a_patch_does_not_pretend_to_move_a_cancelled_visit(http):
    http("PUT", "/appointments/a-1", VISIT | {"status": "cancelled"})
    for change in ({"start": "2027-03-10T09:00"}, {"status": None, "clinician": "Roe"}):
        assert http("PATCH", "/appointments/a-1", change).status == 409


def test_two_patches_at_once_both_count(http, monkeypatch):
    http("PUT", "/appointments/a-1", VISIT)
    store = SourceUpserts.store

    def overtaken(*args):
        monkeypatch.undo()
        change = {"start": "2027-03-10T09:00", "updated_at": "2027-03-01T15:00:01Z"}
        assert http("PATCH", "/appointments/a-1", change).status == 200
        return store(*args)

    monkeypatch.setattr(SourceUpserts, "store", overtaken)
    change = {"location": "foothills", "updated_at": "2027-03-01T15:00:02Z"}
    assert http("PATCH", "/appointments/a-1", change).body["start"] == "2027-03-10T16:00:00Z"


@pytest.mark.parametrize("stop", [("DELETE", None), ("PUT", {"start": "soon"})])
def test_a_patch_of_a_detail_does_not_put_a_visit_back_on(http, stop):
    http("PUT", "/appointments/a-1", VISIT)
    http(stop[0], "/appointments/a-1", stop[1])
    assert http("PATCH", "/appointments/a-1", {"data": {"room": "4"}}).status == 409
    assert http("GET", "/appointments/a-1").body["state"] != "booked"
    later = {"start": "2027-03-10T09:00", "updated_at": "2027-03-01T15:01:00Z"}
    assert http("PATCH", "/appointments/a-1", later).body["state"] == "booked"


def test_a_missing_part_of_a_variable_is_named(http):
    refused = http("PUT", "/reminders/r-1", TEXT | {"data": DATA | {"location": {"name": "Here"}}})
    assert refused.body["errors"][0]["cause"] == "visit needs location.phone"
