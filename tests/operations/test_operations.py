import pytest

from duebell.operation import OPERATIONS, Operation
from duebell.operations.dispatcher import serve_event
from tests.support.builders import LOST
from tests.support.clinic import numbered


def test_cancel_says_when_it_is_too_late(clinic):
    clinic.answer(LOST)
    clinic.add("lost")
    clinic.add("gone", due_in=10)
    clinic.add("waiting", due_in=600)
    clinic.wait(30)
    assert "may have been sent" in clinic.call("cancel", id="lost")["error"]
    assert "already been sent" in clinic.call("cancel", id="gone")["error"]
    assert "no reminder" in clinic.call("cancel", id="other")["error"]
    assert [clinic.call("cancel", id="waiting")["state"] for _ in "12"] == ["cancelled"] * 2


@pytest.mark.parametrize(("verdict", "calls"), [("sent", 1), ("resend", 2)])
def test_resolve_settles_an_unknown_once(clinic, verdict, calls):
    clinic.answer(LOST)
    clinic.add("r")
    clinic.wait(10)
    clinic.call("resolve", id="r", **{"as": verdict})
    clinic.wait(10)
    assert "only an unknown" in clinic.call("resolve", id="r", **{"as": "resend"})["error"]
    assert (clinic.state("r"), len(clinic.sms.calls)) == ("sent", calls)


@pytest.mark.parametrize(
    ("filters", "count"),
    [({}, 1201), ({"recipient": "p"}, 1200), ({"state": "cancelled"}, 1), ({"recipient": "q"}, 0)],
)
def test_the_ledger_pages_and_filters(clinic, filters, count):
    clinic.add(*numbered(1200), recipient="p", due_in=9000)
    clinic.add("other", due_in=9000)
    clinic.call("cancel", id="other")
    clinic.wait(1)
    ids, page = [], {"after": None}
    while page["after"] or "reminders" not in page:
        page = clinic.call("ledger", after=page["after"], **filters)
        ids += [reminder["id"] for reminder in page["reminders"]]
    assert len(ids) == len(set(ids)) == count


def test_status_counts_what_is_due(clinic):
    clinic.call("pause", channel="sms")
    clinic.add(*numbered(40))
    clinic.add("later", due_in=9000)
    clinic.wait(600)
    status = clinic.status()
    assert (status["paused"], status["backlog"], status["oldest_age_s"]) == (True, 40, 600)


@pytest.mark.parametrize("name", [name for name, kind in OPERATIONS.items() if kind.ROLE == "act"])
def test_the_read_function_does_not_act(clinic, name):
    result = clinic.invoke("read", lambda w, _: serve_event(w, "read", {"operation": name}))
    assert "does not run it" in result["error"]


def test_a_bad_request_names_its_fault(clinic):
    assert "must be one of" in clinic.call("launch")["error"]
    assert clinic.call("redrive", channel="sms", slice=0)["error"].startswith("slice: ")


def test_the_drill_is_refused_beside_a_real_provider(clinic):
    assert "sandbox" in clinic.call("drill-jobs", records=[clinic.record("r")])["error"]
    assert "sandbox" in clinic.call("sandbox-refuse", channel="sms", seconds=5)["error"]
    assert not clinic.states()


def test_a_viewer_may_call_only_what_shows_no_patient():
    open_to_viewers = {name for name, kind in OPERATIONS.items() if kind.ROLE == "read"}
    assert open_to_viewers == {
        "event-backlog",
        "news",
        "status",
        "unknowns",
        "redrive-preview",
        "redrive-progress",
        "drill-check",
    }


def test_an_operation_has_to_say_who_may_call_it():
    with pytest.raises(TypeError, match="role"):

        class Careless(Operation[str], name="careless"):
            pass
