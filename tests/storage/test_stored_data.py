"""What an earlier release stored opens whole, and its reminders are carried through."""

import json
from collections import Counter
from pathlib import Path

import msgspec
import pytest

from duebell import table
from duebell.aws.attributes import from_attribute, to_attribute
from duebell.aws.items import from_item, to_item
from duebell.config.model import Plan
from duebell.domain.copying import replace
from duebell.domain.patients.details import with_statements
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.health import Health, Rejections, Trial, Trouble
from duebell.domain.providers.pacer import Pacer
from duebell.domain.providers.provider import Content
from duebell.domain.reminders.plans import Step
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.replies.reply import PatientReply
from duebell.domain.schedule.snapshots import Snapshots
from duebell.domain.schedule.source import Appointment, Source
from duebell.domain.statements import Newest
from duebell_tools.restore import restore_missing
from duebell_tools.simulator.store import MemoryStore
from tests.storage.write_dump import CONFIG, ROOM, SOURCES
from tests.support.clinic import Clinic
from tests.support.hl7 import siu
from tests.support.office import DAY, HOUR, NEW_PHONE, plan_with
from tests.support.receptionist import Receptionist

DUMPS = sorted(Path(__file__).parent.glob("format-*.jsonl"))


RENAMED = {"stamp": "etag", "look_at": "next_check_at", "owner": "recipient_key"}
RENAMED |= {"wanted": "planned", "unwanted": "to_withdraw"}
RENAMED |= {"gate_until": "until", "probe_at": "run_began_at"}
START, *DAY_AND_TIME = (to_attribute((name, 0)) for name in ("start", "start_day", "start_time"))


def holds(new, old):
    """Whether the new attribute says all that the old one did."""
    ((kind, value),) = old.items()
    if kind == "M":
        return all(holds(new["M"][name], each) for name, each in value.items())
    if kind == "L":
        if START in value:  # One fact of a quote stood for both the day and the time.
            value = [each for each in value if each != START] + DAY_AND_TIME
        # A tuple may have gained fields at its end.
        return all(holds(*pair) for pair in zip(new["L"][: len(value)], value, strict=True))
    return float(new["N"]) == float(value) if kind == "N" else new == old


# What became statements, or could be worked out from the rest.
STATED = {"version", "versions", "as_of", "feed", "hold", "vanished_at", "merged_at"}
STATED |= {"knows_earlier", "site_in_format_1"}


def assert_stated(record, old):
    if isinstance(record, Source):
        assert record.has_left_export == bool(old.get("vanished_at") and not old.get("hold"))
        assert getattr(record, "assumed_site", "") == old.get("site_in_format_1", "")
        assert record.hold or "hold" not in old
        assert record.message_ids == tuple(old.get("feed", {}).get("message_ids", ()))
    if isinstance(record, Recipient) and (as_of := old.get("as_of")):
        assert Newest(record.statements).of("phone").span.latest == as_of
    if isinstance(record, Recipient):
        assert with_statements(record, [], lambda *_: "another key") == record


def assert_whole(record, item):
    assert from_item(type(record), to_item(record)) == record
    with_blanks = to_attribute(msgspec.to_builtins(record))["M"]
    rewritten, old = to_item(record) | with_blanks, dict(item)
    if old.get("work_pk", {}).get("S") in table.CHECKS:  # upkeep reads them all
        assert rewritten["work_pk"]["S"] in table.CHECKS
        del old["work_pk"]
    if old.get("work_pk") == {"S": table.REPLIES}:  # A reply's key may have gained milliseconds.
        before, after = old.pop("work_sk")["S"], rewritten["work_sk"]["S"]
        assert table.time_in(after) == pytest.approx(table.time_in(before), abs=1, rel=0)
        assert table.after_time(after) == table.after_time(before)
    if isinstance(record, Pacer):  # Its fields were side by side.
        rewritten |= rewritten["gate"]["M"] | rewritten["rate"]["M"] | rewritten["health"]["M"]
    if "curve" in old:  # its rate and its hold go on; the rest served an older rule
        old["curve"] = {"M": {name: old["curve"]["M"][name] for name in ("rate", "hold_s")}}
    if "blocked_by" in old:
        assert record.blocked_by == old.pop("blocked_by")["S"]
    format = old.pop("format")["N"]
    if format == "1":
        if isinstance(record, Source):
            assert record.state == old.pop("status")["S"]
            del old["fingerprint"]  # it was derived from the rest
        if isinstance(record, Reminder):
            assert "".join(each.to for each in record.notices) == old.pop("sent_to", {"S": ""})["S"]
    if format in "13":
        assert_stated(record, {name: from_attribute(old.pop(name)) for name in STATED & old.keys()})
    if format == "3" and isinstance(record, Snapshots):
        for coverage in old["coverages"]["L"]:
            del coverage["M"]["version"]
    for name, value in old.items():
        assert holds(rewritten[RENAMED.get(name, name)], value), name


def load(path, store):
    head, *items = map(json.loads, path.read_text().splitlines())
    kinds = [table.KINDS.get(item["pk"]["S"].partition("/")[0]) for item in items]
    known = [(kind.record, item) for kind, item in zip(kinds, items, strict=True) if kind]
    # Format 3 had timers and notes of unchanged rows, which nothing needs now.
    assert len(known) == sum(
        not item["pk"]["S"].startswith(("unchanged/", "timer/")) for item in items
    )
    reminders = [from_item(kind, item) for kind, item in known if kind is Reminder]
    for kind, item in known:
        record = from_item(kind, item, lambda key: [r for r in reminders if r.recipient_key == key])
        assert_whole(record, item)
        store.put(replace(record, etag=None))
    return head


def old_item(format, prefix, **changes):
    """The dump's first item whose key begins so, with these attributes changed."""
    lines = Path(__file__).with_name(f"format-{format}.jsonl").read_text().splitlines()[1:]
    item = next(each for each in map(json.loads, lines) if each["pk"]["S"].startswith(prefix))
    return item | {name: to_attribute(value) for name, value in changes.items()}


def test_a_reminder_keeps_its_ambiguous_refusal_under_the_new_name():
    item = old_item(3, "reminder/dead", doubt=(1803913210, "sending", "twilio-30007"))
    assert from_item(Reminder, item).ambiguous_refusal == (1803913210, "sending", "twilio-30007")


@pytest.mark.parametrize("format", [1, 3])
def test_an_account_problem_that_had_only_its_code_shows_as_trouble(format):
    assert from_item(Pacer, old_item(format, "pacer/")).health.shown is None
    pacer = from_item(Pacer, old_item(format, "pacer/", problem="http-401", refused_at=500))
    assert pacer.health.shown == Trouble(kind="account", code="http-401", since=500, last_at=500)


def test_a_provider_in_trouble_stays_so():
    trouble = {"trouble": "rejecting", "code": "x", "trouble_since": 1, "trouble_at": 2}
    trial = {"awaits_receipt": True, "trial_at": 3, "receipt_lag_s": 4, "is_slowed": True}
    rejections = {"since": 5, "count": 6, "reminders": {"a": "r-1"}}
    rest = {"problem": "x", "failing_s": 7, "mended_at": 8, "to_resend": ["r-2"], "paused": True}
    item = old_item(3, "pacer/", **trouble, **trial, rejections=rejections, **rest)
    pacer = from_item(Pacer, item)
    assert (pacer.paused, pacer.rate.is_slowed, pacer.is_down) == (True, True, True)
    assert pacer.health == Health(
        trouble=Trouble(kind="rejecting", code="x", since=1, last_at=2, failing_s=7),
        problem="x",
        lost_in_row=1,
        rejections=Rejections(**rejections),
        trial=Trial(began_at=3, receipt_lag_s=4),
        to_resend=("r-2",),
        mended_at=8,
    )


@pytest.mark.parametrize(("format", "owner"), [(1, "owner"), (3, "recipient_key")])
def test_a_reply_of_an_unknown_writer_stays_with_its_phone_through_an_erasure(format, owner):
    item = old_item(format, "reply/", recipient="", **{owner: "phone-key"})
    item.pop("phone_key", None)
    left = from_item(PatientReply, item).without("erased-key")
    assert table.index_keys(left)["owner"][0] == "phone-key"


def began_at(path):
    return json.loads(path.read_text().splitlines()[0])["at"]


@pytest.mark.parametrize("path", DUMPS, ids=lambda path: path.stem)
def test_it_is_carried_through_to_the_end(path):
    with Clinic(config=CONFIG, start_at=began_at(path)) as clinic:
        head = load(path, clinic.store)
        clinic.queues["sms"].send([(body, 0) for body in head["queue"]])
        clinic.dlqs["sms"].send([(body, 0) for body in head["dlq"]])
        assert clinic.call("import", records=SOURCES)["unchanged"] == 2
        clinic.call("redrive", channel="sms")
        clinic.wait(3 * 3600)
        sent = sorted(call.id.partition(".")[0] for call in clinic.sms.calls)
        assert sent == ["a", "dead", "later", "queued", "s", "s"]
        assert {call.message.content.text for call in clinic.sms.calls} == {"Room 4"}
        assert "message-lost" not in str(clinic.reminder("queued").history)
        assert clinic.states() == {"sent": 7, "unknown": 1, "suppressed": 1}
        assert "running late" in [reply["text"] for reply in clinic.call("replies")["replies"]]
        assert "running late" in Receptionist(clinic).open("/replies").text
        again = clinic.record("new", recipient="erased", **ROOM)
        assert clinic.call("import", records=[again])["rejections"][0]["field"] == "recipient"


@pytest.mark.parametrize("path", DUMPS, ids=lambda path: path.stem)
def test_a_restore_sends_nothing_that_may_have_gone_since_the_backup(path):
    backup = MemoryStore()
    load(path, backup)
    with Clinic(config=CONFIG, start_at=began_at(path) + 2400) as clinic:
        clinic.call("erase", recipient="stopped")
        assert restore_missing(backup, clinic.store, lambda: clinic.now)["reminder"] == 8
        assert not restore_missing(backup, clinic.store, lambda: clinic.now)
        clinic.wait(3 * 3600)
        assert sorted(call.id.partition(".")[0] for call in clinic.sms.calls) == ["a", "s"]
        unknown = [
            r.id.partition(".")[0] for r in clinic.store.all(Reminder) if r.state == "unknown"
        ]
        assert sorted(unknown) == ["dead", "later", "queued", "s", "unknown"]


def test_a_schedule_of_format_1_goes_on_as_it_was():
    """Six visits under a plan of 2d and 3h, edited to 1d and 3h. All but "later" were told."""
    path = Path(__file__).with_name("schedule-1.jsonl")
    steps = tuple(Step(before=each, channels=("sms",), template="visit") for each in ("1d", "3h"))
    templates = {"visit": {"": {"sms": Content("{{ start_time }}")}}}
    config = CONFIG | {"plans": {"default": Plan(steps=steps)}, "templates": templates}
    with Clinic(config=config, start_at=began_at(path), for_days=True) as clinic:
        load(path, clinic.store)
        ids = ["told", "moved", "held", "vanished", "cancelled", "later"]
        states = ["booked", "booked", "held", "cancelled", "cancelled", "booked"]
        assert [clinic.call("show", id=id)["state"] for id in ids] == states
        clinic.wait(2)
        listed = clinic.call("not-reached", day="2027-03-02")["appointments"]
        assert {line["appointment"]: line["reason"] for line in listed} == {
            "moved": "outdated",
            "held": "row-rejected",
            "vanished": "left-export",
        }
        again = [
            {"kind": "appointment", "id": id, "recipient": f"p-{id}", "start": "2027-03-02T14:00"}
            for id in ("told", "held", "vanished")
        ]
        taken = clinic.call("import", records=again)
        assert (taken["unchanged"], taken["updated"]) == (1, 2)
        clinic.wait(26 * 3600 + 60)
        sent = Counter(call.id.partition(".")[0] for call in clinic.sms.calls)
        assert sent == {"told": 1, "moved": 2, "held": 2, "vanished": 2}


def test_a_visit_that_moved_under_format_1_is_corrected_like_any_other():
    path = Path(__file__).with_name("schedule-1.jsonl")
    steps = (Step(before="3h", channels=("sms",), template="visit"),)
    texts = {"visit": "{{ start_time }}", "off": "off"}
    templates = {name: {"": {"sms": Content(text)}} for name, text in texts.items()}
    config = CONFIG | {
        "plans": {"default": Plan(steps=steps, on_cancelled="off")},
        "templates": templates,
    }
    with Clinic(config=config, start_at=began_at(path), for_days=True) as clinic:
        load(path, clinic.store)
        clinic.wait(2)
        clinic.call("cancel", id="moved", kind="appointment")
        clinic.wait(120)
        assert [call.id[:5] for call in clinic.sms.calls if call.message.content.text == "off"] == [
            "moved"
        ]


@pytest.fixture
def upgraded(open_office):
    """Each visit has had its first text, and then what its name says, by file, HL7, FHIR or API."""
    path = Path(__file__).with_name("schedule-3.jsonl")
    more = '[fhir]\npatient_system = "urn:mrn"\n'
    office = open_office(more, plan_with("2d", "3h"), start_at=began_at(path))
    load(path, office.store)
    office.wait(2)
    return office


VISITS = ["first", "told", "moved", "cancelled", "held", "vanished", "merged", "refused"]
VISITS += ["readdressed", "put", "other0", "other1", "last"]
EXPORT = "appointment,recipient,start,location,phone\n" + "".join(
    f"{id},p-{id},2027-03-02 {12 + n // 2}:{n % 2 * 3}0,east,+120255501{40 + n}\n"
    for n, id in enumerate(VISITS)
)


def sent_about(office):
    return Counter(call.id.partition(".")[0] for call in office.sms.calls)


def test_a_schedule_of_format_3_goes_on_as_it_was(upgraded):
    assert upgraded.calls() == {
        "held": "row-rejected",
        "unread": "row-rejected",
        "waiting": "no-patient",
        "vanished": "left-export",
        "refused": "opted-out",
    }
    upgraded.wait(2 * DAY)
    assert sent_about(upgraded) == Counter({*VISITS} - {"cancelled", "held", "vanished", "refused"})


@pytest.mark.parametrize("format", [1, 3])
def test_an_opt_out_from_three_channels_gains_the_fourth(format):
    lines = Path(__file__).with_name(f"format-{format}.jsonl").read_text().splitlines()
    item = next(x for x in map(json.loads, lines[1:]) if x["pk"]["S"].startswith("recipient/"))
    item["opted_out"] = to_attribute(["email", "push", "sms"])
    assert from_item(Recipient, item).opted_out == ("email", "push", "sms", "voice")


def test_a_message_that_restates_a_visit_of_format_3_changes_nothing(upgraded):
    before = {
        v.id: (v.state, v.recipient, v.start_at, v.planned) for v in upgraded.store.all(Appointment)
    }
    for id in before:
        upgraded.send_file(siu("S14", "", id=id, who="", site="", at="202703011030"))
    after = {
        v.id: (v.state, v.recipient, v.start_at, v.planned) for v in upgraded.store.all(Appointment)
    }
    assert after == before


def test_the_next_export_undoes_no_change_of_format_3_and_repeats_no_text(upgraded):
    upgraded.wait(HOUR)
    upgraded.send_file(EXPORT, snapshot="auto")
    patient = {
        "resourceType": "Patient",
        "id": "w",
        "identifier": [{"system": "urn:mrn", "value": "w"}],
    }
    upgraded.send_file(json.dumps(patient))
    shown = {id: upgraded.shown(id) for id in (*VISITS, "waiting")}
    assert [id for id, visit in shown.items() if visit["state"] != "booked"] == ["cancelled"]
    assert [shown[id]["start"][11:16] for id in ("moved", "put")] == ["00:00", "00:30"]
    assert shown["merged"]["recipient"] == "survivor"
    upgraded.wait(2 * DAY)
    assert sent_about(upgraded) == Counter({*VISITS} - {"cancelled", "refused"})
    assert NEW_PHONE in [call.message.to for call in upgraded.sms.calls]
