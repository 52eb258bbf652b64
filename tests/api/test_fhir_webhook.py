from base64 import b64encode
from dataclasses import replace
from itertools import permutations
from types import SimpleNamespace

import pytest

from duebell.api.fhir import fhir_app
from duebell.config.model import FhirConfig
from duebell.domain.schedule.external_ids import ExternalId
from duebell.domain.schedule.source import Appointment
from duebell.formats.dating import Dating
from duebell.formats.records.notes import FileNotes
from duebell.intake.external_ids import ExternalIds
from duebell.intake.operations import Import
from duebell.operations.call_list import NotReached
from duebell.operations.dispatcher import Dispatcher
from duebell.operations.people import Erase, OptOut, ShowRecipient
from duebell.operations.reminders import Show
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
    def __init__(self, secret="the-secret", **fhir):
        self.deps = replace(new_deps(), secret=lambda _: SimpleNamespace(read=lambda: secret))
        self.deps = replace(self.deps, config=replace(self.deps.config, fhir=FhirConfig(**fhir)))
        self.app, self.call = fhir_app(self.deps), Dispatcher(self.deps, "act")

    def post(self, body, headers=BEARER):
        self.deps.runtime.sleep(1)
        return ask(self.app, "POST", "/hooks/fhir", body, headers=headers)

    def export(self, row):
        """As a file without dates."""
        dating = Dating.of_file(self.deps.config, [], self.deps.runtime.now(), None)
        return self.call(Import(records=[row], file=FileNotes(dating)))

    def statuses(self):
        return [visit.state for visit in self.deps.store.all(Appointment)]


def issues(reply):
    assert reply.body["resourceType"] == "OperationOutcome"
    return [(each["severity"], each["diagnostics"]) for each in reply.body["issue"]]


def bundle(*resources):
    return {"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]}


def test_a_subscription_books_and_cancels():
    hook = Hook()
    assert issues(hook.post(VISIT)) == [("information", "1 created")]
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
    assert (reply.status, issues(reply)) == (
        200,
        [
            ("warning", "entry 2, recipient: is missing: no participant is a Patient"),
            ("information", "1 created, 1 rejected"),
        ],
    )
    assert (hook.statuses(), hook.deps.runtime.emitted) == (
        ["booked", "held"],
        [{"RejectedRows": 1}],
    )


def test_it_takes_only_fhir_and_not_too_much():
    hook = Hook()
    assert hook.post({"kind": "recipient", "id": "p-1"}).status == 422
    assert hook.post(bundle(*[VISIT] * 501)).status == 413
    assert {each.KIND for each in hook.deps.store.dump()} == {"import-report", "feed"}


PATIENT = {
    "resourceType": "Patient",
    "id": "p-1",
    "identifier": [{"system": "urn:mrn", "value": "0042"}],
    "telecom": [{"system": "phone", "value": "312-555-0143"}],
}


ROW = {"kind": "appointment", "id": "a-1", "recipient": "p-1", "location": "lakeside"}
ROW |= {"start": VISIT["start"]}


def dated(resource, minute):
    return resource | {"meta": {"lastUpdated": f"2027-03-01T14:{minute:02}:00Z"}}


@pytest.mark.parametrize("order", [1, -1], ids=["patient first", "visit first"])
@pytest.mark.parametrize("visit", [VISIT, dated(VISIT, 1)], ids=["undated", "dated"])
def test_a_visit_finds_its_patients_chart_number_in_either_order(order, visit):
    hook = Hook(patient_system="urn:mrn")
    assert [hook.post(each).status for each in (PATIENT, visit)[::order]] == [200, 200]
    shown = hook.call(Show(id="a-1"))
    assert (shown.state, shown.recipient, len(shown.reminders)) == ("booked", "0042", 2)
    assert hook.deps.runtime.emitted == []


def test_until_its_patient_comes_a_visit_is_held_and_listed():
    hook = Hook(patient_system="urn:mrn")
    (severity, text), _ = issues(hook.post(VISIT))
    assert (severity, text[:18], "held" in text) == ("warning", "entry 1, recipient", True)
    [line] = hook.call(NotReached(day="2027-03-09")).appointments
    assert (hook.statuses(), line.reason) == (["held"], "no-patient")


@pytest.mark.parametrize("is_dated", [True, False])
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"status": "cancelled"}, ("cancelled", "2027-03-09T20:30:00Z")),
        ({"start": "2027-03-10T09:00:00Z"}, ("booked", "2027-03-10T09:00:00Z")),
    ],
)
def test_what_happens_while_a_visit_waits_is_not_lost(is_dated, change, expected):
    hook = Hook(patient_system="urn:mrn")
    for minute, each in enumerate([VISIT, VISIT | change, PATIENT]):
        assert hook.post(dated(each, minute) if is_dated else each).status == 200
    shown = hook.call(Show(id="a-1"))
    assert (shown.state, shown.start) == expected


def test_a_patient_who_comes_while_their_visit_is_being_written_releases_it(monkeypatch):
    hook, save = Hook(patient_system="urn:mrn"), ExternalIds.save

    def overtaken(*args):
        monkeypatch.undo()
        other = fhir_app(hook.deps)
        assert ask(other, "POST", "/hooks/fhir", PATIENT, headers=BEARER).status == 200
        save(*args)

    monkeypatch.setattr(ExternalIds, "save", overtaken)
    hook.post(VISIT)
    assert hook.statuses() == ["booked"]


def test_a_merge_finds_a_patient_who_came_earlier_and_an_erasure_forgets_them():
    hook = Hook(patient_system="urn:mrn")
    link = [{"type": "replaced-by", "other": {"reference": "Patient/p-2"}}]
    survivor = PATIENT | {"id": "p-2", "identifier": [{"system": "urn:mrn", "value": "0077"}]}
    story = (PATIENT, VISIT, PATIENT | {"link": link}, survivor, PATIENT | {"link": link})
    assert [hook.post(each).status for each in story] == [200] * 5
    assert hook.call(Show(id="a-1")).recipient == "0077"
    hook.call(Erase(recipient="0077"))
    assert [hook.post(each).status for each in (VISIT | {"id": "a-2"}, survivor)] == [200, 200]
    assert hook.statuses() == []
    assert not [each for each in ("'0042'", "'0077'") if each in str(hook.deps.store.dump())]


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("kind", ["replaced-by", "replaces"])
def test_a_link_to_a_patient_who_has_not_come_applies_when_they_come(kind, order):
    hook, people = Hook(patient_system="urn:mrn"), [PATIENT, patient("p-2", "0077", ANN)]
    own, other = people if kind == "replaced-by" else people[::-1]
    link = {"link": [{"type": kind, "other": {"reference": f"Patient/{other['id']}"}}]}
    story = [dated(each, 1) for each in (own | link, other, VISIT)]
    assert [hook.post(story[n]).status for n in order] == [200] * 3
    shown = hook.call(Show(id="a-1"))
    assert (shown.state, shown.recipient) == ("booked", "0077")


def test_an_extension_costs_only_that_number():
    hook = Hook()
    telecom = [
        {"system": "phone", "value": "312-555-0143 x12"},
        {"system": "email", "value": "jo@example.com"},
    ]
    assert hook.post(PATIENT | {"telecom": telecom}).status == 200
    assert list(hook.call(ShowRecipient(recipient="p-1")).addresses) == ["email"]


def notification(kind, *entries):
    status = {"resourceType": "Parameters", "parameter": [{"name": "type", "valueCode": kind}]}
    return {"resourceType": "Bundle", "type": "history", "entry": [{"resource": status}, *entries]}


@pytest.mark.parametrize(
    ("body", "status", "state"),
    [
        (notification("event-notification", {"fullUrl": "https://e/Appointment/a-1"}), 422, "held"),
        (notification("event-notification"), 422, "booked"),
        (b"", 400, "booked"),
        (notification("handshake"), 200, "booked"),
        (notification("heartbeat"), 200, "booked"),
    ],
)
def test_a_notification_without_its_resource_raises_an_alarm(body, status, state):
    hook = Hook()
    hook.post(VISIT)
    assert (hook.post(body).status, hook.statuses()) == (status, [state])
    assert hook.deps.runtime.emitted == [{"RejectedRows": 1}] * (status != 200)


def test_a_deleted_appointment_is_cancelled():
    hook = Hook()
    hook.post(VISIT)
    assert ask(hook.app, "DELETE", "/hooks/fhir/Appointment/a-1", b"", headers=BEARER).status == 200
    assert hook.statuses() == ["cancelled"]


def test_a_deletion_counts_whatever_came_before_and_an_older_file_does_not_undo_it():
    hook = Hook()
    for minute, status in enumerate(["waitlist", "booked"]):
        hook.post(dated(VISIT | {"status": status}, minute))
    ask(hook.app, "DELETE", "/hooks/fhir/Appointment/a-1", b"", headers=BEARER)
    hook.deps.runtime.sleep(60)
    assert (hook.export(ROW).stale, hook.statuses()) == (1, ["cancelled"])


def test_nor_a_move_that_waited_for_its_patient():
    hook, row = Hook(patient_system="urn:mrn"), ROW | {"recipient": "0042"}
    hook.export(row)
    for each in (dated(VISIT | {"start": "2027-03-10T09:00:00Z"}, 1), PATIENT):
        hook.post(each)
    hook.deps.runtime.sleep(60)
    hook.export(row)
    assert hook.call(Show(id="a-1")).start == "2027-03-10T09:00:00Z"


def test_an_older_patient_does_not_bring_back_an_old_chart_number():
    hook = Hook(patient_system="urn:mrn")
    older = PATIENT | {"identifier": [{"system": "urn:mrn", "value": "0001"}]}
    for each in (dated(PATIENT, 10), dated(older, 0), VISIT):
        hook.post(each)
    assert hook.call(Show(id="a-1")).recipient == "0042"


@pytest.mark.parametrize(
    "news",
    [
        notification("event-notification", {"fullUrl": "https://e/Appointment/a-1"}),
        VISIT | {"start": "2027-03-10T09:00:00Z"},
    ],
    ids=["only its id", "a patient who has not come"],
)
def test_an_older_file_does_not_lift_a_hold(news):
    hook, row = Hook(patient_system="urn:mrn"), ROW | {"recipient": "0042"}
    hook.export(row)
    hook.post(news)
    hook.deps.runtime.sleep(60)
    assert (hook.export(row).stale, hook.statuses()) == (1, ["held"])


@pytest.mark.parametrize(("path", "state"), [("Appointment", "held"), ("Patient", "booked")])
def test_a_put_with_no_body_holds_the_visit_that_it_names(path, state):
    hook = Hook()
    hook.post(VISIT)
    assert ask(hook.app, "PUT", f"/hooks/fhir/{path}/a-1", b"", headers=BEARER).status == 422
    assert (hook.statuses(), hook.deps.runtime.emitted) == ([state], [{"RejectedRows": 1}])


ANN, BOB = "312-555-0111", "312-555-0122"


def patient(id, chart, phone):
    return PATIENT | {
        "id": id,
        "identifier": [{"system": "urn:mrn", "value": chart}],
        "telecom": [{"system": "phone", "value": phone}],
    }


def test_a_new_chart_number_takes_the_opt_outs_and_holds_the_visits_until_they_come_again():
    hook = Hook(patient_system="urn:mrn")
    for each in (PATIENT, VISIT):
        hook.post(each)
    hook.call(OptOut(recipient="0042", channel="email"))
    hook.post(patient("p-1", "0077", ANN))
    assert hook.statuses() == ["held"]
    hook.post(VISIT)
    assert (hook.statuses(), hook.call(Show(id="a-1")).recipient) == (["booked"], "0077")
    assert list(hook.call(ShowRecipient(recipient="0077")).blocked) == ["email"]


def test_a_chart_number_that_was_a_slip_does_not_take_its_owners_visits_along():
    hook, bob = Hook(patient_system="urn:mrn"), patient("p-1", "0042", BOB)
    for each in (bob, VISIT, patient("ann", "0042", ANN), patient("ann", "0077", ANN), bob, VISIT):
        hook.post(each)
    assert hook.call(Show(id="a-1")).recipient == "0042"
    assert hook.call(ShowRecipient(recipient="0042")).addresses["sms"][-4:] == BOB[-4:]


def test_a_visit_that_is_cancelled_in_another_way_while_it_waits_stays_cancelled():
    hook = Hook(patient_system="urn:mrn")
    hook.post(dated(VISIT, 0))
    hook.deps.runtime.sleep(5)
    hook.call(Import(records=[ROW | {"status": "cancelled"}]))
    hook.post(PATIENT)
    assert hook.statuses() == ["cancelled"]


def test_a_visit_that_waits_for_an_erased_patient_is_ended_and_forgotten():
    hook = Hook(patient_system="urn:mrn")
    hook.call(Import(records=[{"kind": "recipient", "id": "0042", "phone": ANN}]))
    doctor = {"actor": {"reference": "Practitioner/1", "display": "Dr Roe"}}
    hook.post(VISIT | {"participant": [*VISIT["participant"], doctor]})
    hook.call(Erase(recipient="0042"))
    hook.post(PATIENT)
    assert hook.statuses() == ["cancelled"]
    assert not [each for each in hook.deps.store.all(ExternalId) if each.waiting or each.reference]
    assert not [each for each in ("Roe", "'0042'") if each in str(hook.deps.store.dump())]


@pytest.mark.parametrize(
    ("body", "headers", "status", "code"),
    [
        (b"Jo Doe", BEARER, 400, "structure"),
        (VISIT, {"authorization": "Bearer Doe"}, 401, "login"),
        (b"Doe" * 700_000, BEARER, 413, "too-long"),
        (VISIT | {"id": "Jo Doe"}, BEARER, 422, "invalid"),
        ({"resourceType": "Patient", "id": "p", "telecom": "Doe"}, BEARER, 422, "invalid"),
    ],
    ids=range(5),
)
def test_an_error_is_an_operation_outcome_that_quotes_nothing(body, headers, status, code):
    reply = Hook().post(body, headers)
    assert (reply.status, issues(reply)[0][0]) == (status, "error")
    assert (reply.body["issue"][0]["code"], "Doe" in str(reply.body)) == (code, False)


def test_a_visit_that_is_held_for_its_status_need_not_be_sent_again():
    hook = Hook(patient_system="urn:mrn")
    hook.post(PATIENT)
    reply = hook.post(VISIT | {"status": "proposed"})
    assert (reply.status, 'booked = ["proposed"]' in issues(reply)[0][1]) == (200, True)
    [line] = hook.call(NotReached(day="2027-03-09")).appointments
    assert (line.recipient, line.reason) == ("0042", "row-rejected")
    assert hook.deps.runtime.emitted == [{"RejectedRows": 1}]


def test_the_secret_may_be_a_basic_password():
    login = {"authorization": f"Basic {b64encode(b'hapi:the-secret').decode()}"}
    assert Hook().post(VISIT, login).status == 200


def as_hapi(hook, name):
    hook.deps.runtime.sleep(1)
    return ask(hook.app, "DELETE", f"/hooks/fhir/{name}", b"", headers=BEARER)


def as_medplum(hook, name):
    return hook.post({}, BEARER | {"X-Medplum-Deleted-Resource": name})


NUMBERED = VISIT | {"identifier": [{"system": "urn:visit", "value": "v-7"}]}
BY_NUMBER = {"patient_system": "urn:mrn", "appointment_system": "urn:visit"}


@pytest.mark.parametrize("delete", [as_hapi, as_medplum])
@pytest.mark.parametrize("settings", [{}, BY_NUMBER])
@pytest.mark.parametrize("order", list(permutations(range(3), 2)))
def test_a_deletion_finds_its_visit(delete, settings, order):
    hook, story = Hook(**settings), [PATIENT, NUMBERED, NUMBERED | {"start": "2027-03-10T09:00Z"}]
    for n in order:
        hook.post(story[n])
    assert delete(hook, "Appointment/a-1").status == 200
    hook.post(PATIENT)
    assert (hook.statuses(), hook.deps.runtime.emitted) == (["cancelled"], [])


@pytest.mark.parametrize("delete", [as_hapi, as_medplum])
@pytest.mark.parametrize(("settings", "chart"), [({}, "p-1"), (BY_NUMBER, "0042")])
def test_a_deleted_patient_is_sent_nothing_but_can_come_back(delete, settings, chart):
    hook = Hook(**settings)
    hook.post(bundle(PATIENT, NUMBERED))
    hook.call(OptOut(recipient=chart, channel="email"))
    assert [delete(hook, "Patient/p-1").status for _ in range(2)] == [200, 200]
    [line] = hook.call(NotReached(day="2027-03-09")).appointments
    assert (hook.statuses(), line.reason) == (["held"], "row-rejected")
    assert not hook.call(ShowRecipient(recipient=chart)).addresses
    hook.post(bundle(PATIENT, NUMBERED))
    shown = hook.call(ShowRecipient(recipient=chart))
    assert (list(shown.addresses), list(shown.blocked)) == (["sms"], ["email"])
    assert hook.statuses() == ["booked"]


def test_deleting_a_retired_chart_leaves_its_survivor_alone():
    hook, link = Hook(), [{"type": "replaced-by", "other": {"reference": "Patient/p-2"}}]
    for each in (PATIENT, VISIT, PATIENT | {"link": link}):
        hook.post(each)
    as_hapi(hook, "Patient/p-1")
    assert hook.statuses() == ["booked"]
    assert list(hook.call(ShowRecipient(recipient="p-2")).addresses) == ["sms"]


@pytest.mark.parametrize("name", ["Appointment/a-1", "Patient/p-1"])
def test_the_deletion_of_an_unknown_id_raises_an_alarm_unless_it_was_erased(name):
    hook = Hook(**BY_NUMBER)
    reply = as_hapi(hook, name)
    assert (reply.status, "cannot be told" in issues(reply)[0][1]) == (422, True)
    hook.post(bundle(PATIENT, NUMBERED))
    hook.call(Erase(recipient="0042"))
    assert (as_hapi(hook, name).status, hook.deps.runtime.emitted) == (200, [{"RejectedRows": 1}])


@pytest.mark.parametrize(("name", "status"), [("Slot/a-1", 200), ("a-1", 400), ("", 422)])
def test_other_deletions_change_nothing(name, status):
    hook = Hook()
    hook.post(VISIT)
    assert (as_medplum(hook, name).status, hook.statuses()) == (status, ["booked"])


def test_an_erased_patients_slot_that_went_to_another_can_be_deleted():
    hook = Hook(appointment_system="urn:visit")
    hook.post(NUMBERED)
    hook.call(Erase(recipient="p-1"))
    other = [{"actor": {"reference": "Patient/p-2"}}, VISIT["participant"][1]]
    hook.post(NUMBERED | {"participant": other})
    assert hook.statuses() == ["booked"]
    as_hapi(hook, "Appointment/a-1")
    assert hook.statuses() == ["cancelled"]
