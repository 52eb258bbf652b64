from dataclasses import replace
from types import SimpleNamespace

import pytest

from duebell.api.fhir import fhir_app
from duebell.domain.source import Appointment
from tests.api.front import ask, new_deps

BEARER = {"authorization": "Bearer the-secret"}
VISIT = {
    "resourceType": "Appointment",
    "id": "a-1",
    "status": "booked",
    "start": "2027-03-09T14:30:00-06:00",
    "participant": [
        {"actor": {"reference": each}} for each in ("Patient/p-1", "Location/lakeside")
    ],
}


class Hook:
    def __init__(self, secret="the-secret"):
        self.deps = replace(new_deps(), secret=lambda _: SimpleNamespace(read=lambda: secret))
        self.app = fhir_app(self.deps)

    def post(self, body, headers=BEARER):
        return ask(self.app, "POST", "/hooks/fhir", body, headers=headers)

    def statuses(self):
        return [visit.state for visit in self.deps.store.all(Appointment)]


def bundle(*resources):
    return {"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]}


def test_a_subscription_books_and_cancels():
    hook = Hook()
    assert hook.post(VISIT).body["created"] == 1
    cancelled = VISIT | {"status": "cancelled"}
    assert (
        ask(hook.app, "PUT", "/hooks/fhir/Appointment/a-1", cancelled, headers=BEARER).status == 200
    )
    assert hook.statuses() == ["cancelled"]


@pytest.mark.parametrize(
    "shown", ["", "Bearer", "Bearer ", "Bearer gu\u00e9ss", "Basic the-secret"]
)
@pytest.mark.parametrize("secret", ["the-secret", ""])
def test_nothing_is_taken_without_the_secret(secret, shown):
    hook = Hook(secret)
    assert hook.post(VISIT, {"authorization": shown}).status == 401
    assert hook.statuses() == []


def test_a_bad_entry_is_named_and_counted_and_the_rest_are_taken():
    hook = Hook()
    reply = hook.post(bundle(VISIT, VISIT | {"id": "a-2", "participant": []}))
    assert (reply.status, reply.body["errors"][0]["field"]) == (422, "2.recipient")
    assert (hook.statuses(), hook.deps.runtime.emitted) == (
        ["booked", "held"],
        [{"RejectedRows": 1}],
    )


def test_it_takes_only_fhir_and_not_too_much():
    hook = Hook()
    assert hook.post({"kind": "recipient", "id": "p-1"}).status == 422
    assert hook.post(bundle(*[VISIT] * 501)).status == 413
    assert hook.deps.store.dump() == []
