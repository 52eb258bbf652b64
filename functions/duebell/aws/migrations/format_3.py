"""Brings an item of format 3 up to format 4, which keeps statements in place of versions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from duebell.aws.migrations.format_1 import Fields
from duebell.domain.patients import details
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.pacer import Pacer
from duebell.domain.record import DAY_S, Record
from duebell.domain.reminders.notices import DAY, TIME, Notice, Quote
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.replies.reply import PatientReply
from duebell.domain.schedule import fields as names
from duebell.domain.schedule.snapshots import Snapshots
from duebell.domain.schedule.source import Appointment, Source
from duebell.domain.statements import Span, Statement, Statements, merge

RemindersOf = Callable[[str], Iterable[Reminder]]  # by a patient's key

_UNKNOWN = Span(0, 0, 0)


def from_format_3(kind: type[Record], fields: Fields) -> Fields:
    """An item of format 3 may be one of format 1 that was rewritten, and still have its gaps."""
    if kind is Reminder and "doubt" in fields:
        fields["ambiguous_refusal"] = fields.pop("doubt")
    if kind is Reminder:
        fields["notices"] = [_notice(n, fields["template"]) for n in fields.get("notices", ())]
    if kind is Appointment:
        fields["calls"] = [c | {"quote": _quote(c.get("quote"))} for c in fields.get("calls", ())]
    if kind is Pacer:
        fields |= _pacer(fields)
    if kind is PatientReply and not (fields.get("phone_key") or fields.get("recipient")):
        # Format 1 kept the phone's key only as the owner of a reply whose writer was not known.
        fields["phone_key"] = fields["recipient_key"]
    if issubclass(kind, Source):
        fields |= _source(kind, fields)
    if kind is Recipient:
        fields["statements"] = _patient_statements(fields)
        fields |= _opted_out_of_calls_too(fields)
    if kind is Snapshots:  # They cannot speak of visits that they did not restate.
        coverages = fields.get("coverages", ())
        fields["coverages"] = [
            each | {"span": _span(each["version"]), "is_known_whole": False} for each in coverages
        ]
    return fields


def with_earlier_reminders(visit: Fields, reminders_of: RemindersOf) -> Fields:
    """Format 1 did not list a visit's earlier reminders, so they are found through its patient."""
    if visit.get("knows_earlier", True) or not visit.get("recipient_key"):
        return visit
    source, planned = f"appointment/{visit['id']}", {p["id"] for p in visit.get("planned", ())}
    own = (each.id for each in reminders_of(visit["recipient_key"]) if each.source == source)
    return visit | {"earlier": sorted({*visit.get("earlier", ()), *own} - planned)}


def _opted_out_of_calls_too(old: Fields) -> Fields:
    """An opt-out from everything listed the three channels that there were."""
    channels, dates = old.get("opted_out", ()), old.get("opted_out_at", {})
    if set(channels) != {"email", "push", "sms"}:
        return {}
    dates = dates | {"voice": dates["sms"]} if "sms" in dates else dates
    return {"opted_out": [*channels, "voice"], "opted_out_at": dates}


def _pacer(old: Fields) -> Fields:
    """The gate, the rate and the health were one flat item."""

    def pick(*same: str, **renamed: str) -> Fields:
        old_names = {name: name for name in same} | renamed
        return {name: old[was] for name, was in old_names.items() if was in old}

    gate = pick("epoch", "probing", "closings_in_row", "refused_at", "waited_s", until="gate_until")
    rate = pick("curve", "refused_run", "last_wait_s", "is_slowed", run_began_at="probe_at")
    health = pick("problem", "lost_in_row", "rejections", "to_resend", "mended_at")
    if old.get("trouble"):
        times = pick("failing_s", since="trouble_since", last_at="trouble_at")
        health["trouble"] = {"kind": old["trouble"], "code": old.get("code", "")} | times
    elif old.get("problem"):  # Format 1 kept only the code of an account problem.
        times = pick(since="refused_at", last_at="refused_at")
        health["trouble"] = {"kind": "account", "code": old["problem"]} | times
    if old.get("awaits_receipt"):
        health["trial"] = pick("receipt_lag_s", began_at="trial_at")
    return {"gate": gate, "rate": rate, "health": health}


def _notice(values: Sequence[Any], template: str) -> list[Any]:
    notice = Notice(*values)._asdict()
    return [*(notice | {"quote": _quote(notice["quote"], template)}).values()]


def _quote(values: Sequence[Any] | None, template: str = "") -> list[Any] | None:
    """One fact stood for both the day and the time."""
    if not values:
        return None
    quote = Quote(*values)._replace(template=template)
    both = ((DAY, 0), (TIME, 0)) if "start" in quote.stated else ()
    return [*quote._replace(facts=(*(each for each in quote.facts if each[0] != "start"), *both))]


def _span(version: Sequence[float], feed: Fields | None = None) -> Span:
    """A version had the time of the export or its arrival, and perhaps that of the change."""
    as_of, changed_at = version
    is_from_call = feed and abs(feed.get("received_at", 0) - as_of) < 1
    if changed_at or is_from_call:
        return Span.at(changed_at or as_of, as_of)
    return Span(max(0, as_of - DAY_S), as_of, as_of)


def _source(kind: type[Source], old: Fields) -> Fields:
    feed, hold, version = old.get("feed") or {}, old.get("hold"), old.get("version", (0, 0))
    span, values = _span(version, feed), _values_of(kind, old)
    was_read = kind is not Appointment or bool(old.get("plan"))
    said = list(_as_read(old, values, span)) if was_read or not hold else []
    doubt: Fields | None = None
    if hold:
        said += _as_held(hold, {} if was_read else values, span)
        reason = "no-patient" if hold.get("awaits_patient") else "row-rejected"
        doubt = {
            "reason": reason,
            "start_at": hold.get("start_at", 0),
            "heard_at": hold["version"][0],
        }
    elif at := old.get("vanished_at"):
        absent = names.absent(old.get("location", ""), old["start_at"])
        at = max(at, span.arrived_at) + 1
        said.append(Statement(Span(span.earliest, at, at), {absent: ""}))
        doubt = {"reason": "left-export"}
    return {
        "statements": merge((), said, names.CONTEXT),
        "message_ids": feed.get("message_ids", ()),
        "doubt": doubt,
        "updated_at": version[1] or version[0],
        "assumed_site": old.get("site_in_format_1", ""),
    }


def _values_of(kind: type[Source], old: Fields) -> dict[str, str]:
    own = ("location", "type", "clinician", "plan")
    if kind is not Appointment:
        own = ("channel", "template", "start", "rrule")
    values = {name: old.get(name, "") for name in (*own, "timezone")}
    if key := old.get("recipient_key"):
        values |= {"recipient": key, names.NAMED.format(key): ""}
    if kind is Appointment and old.get("start_at"):
        start = datetime.fromtimestamp(old["start_at"], ZoneInfo(old["timezone"]))
        values["start"] = names.start_text(start)
    return values if "recipient" in values or values.get("start") else {}


def _as_read(old: Fields, values: dict[str, str], span: Span) -> Iterator[Statement]:
    feed, status = old.get("feed") or {}, old["status"]
    # Messages dated each field apart, until a file or a call replaced the whole visit.
    times = feed.get("stated_at", {}) if feed.get("sent_at") == span.earliest else {}
    by_span: dict[Span, dict[str, str]] = defaultdict(dict)
    by_span[span] = {names.PRESENT: ""}
    by_span[_UNKNOWN] |= {names.READ: ""} if values else {}
    data = {"data": old.get("data", "{}")} if values else {}
    for name, value in (values | data | {"status": status}).items():
        own = Span.at(max(0, times[name]), span.arrived_at) if name in times else span
        # A cancellation kept the other fields, but not their time.
        by_span[own if status == "booked" or name == "status" else _UNKNOWN][name] = value
    return (Statement(*each) for each in by_span.items())


def _as_held(hold: Fields, hints: dict[str, str], read: Span) -> Iterator[Statement]:
    span = _span(hold["version"])
    span = Span(max(span.earliest, read.earliest), span.latest, max(span.latest, read.latest) + 1)
    values = dict.fromkeys(("recipient", "start", "location"), names.UNREADABLE)
    values |= {name: hints[name] for name in ("recipient", "start", "location") if name in hints}
    values["status"] = names.UNREADABLE
    if hold.get("awaits_patient"):
        values["recipient"] = names.AWAITED
    rejected = {names.REJECTED.format(name): value for name, value in values.items()}
    yield Statement(span, rejected | {names.PRESENT: ""})


def _patient_statements(old: Fields) -> Statements:
    if old.get("erased"):
        return ()
    versions, addresses = old.get("versions", {}), old.get("addresses", {})
    values = old.get("names", {}) | {name: old.get(name, "") for name in ("language", "timezone")}
    values |= {name: addresses.get(c, [""])[0] for c, name in details.ADDRESSES.items()}
    by_span: dict[Span, dict[str, str]] = defaultdict(dict)
    for name in details.DETAILS:
        value = values.get(name, "")
        if name in versions:
            by_span[_span(versions[name], old.get("feed"))][name] = value
        elif value:  # Only a merge gave a detail without a version.
            by_span[_UNKNOWN][details.INHERITED.format(name)] = value
    refusals = {
        f"{c}_consent": (f, c in old.get("no_consent", ())) for c, f in details.NO_CONSENT.items()
    }
    refusals["deceased"] = details.DECEASED, old.get("deceased", False)
    for name, (field, is_refused) in refusals.items():
        if is_refused or name in versions:
            span = _span(versions.get(name, (0, 0)), old.get("feed"))
            by_span[span][field] = details.YES if is_refused else ""
    if old.get("merged_into") or old.get("merged_at"):
        at = old.get("merged_at", 0)
        by_span[Span.at(at, at)][details.MERGED_INTO] = old.get("merged_into", "")
    return merge((), (Statement(*each) for each in by_span.items()))
