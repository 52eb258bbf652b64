"""A typed client of the HTTP API, for the clinic's own programs. Every call is safe to repeat."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal
from urllib.parse import quote, urlencode

import boto3
import msgspec
import requests
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import NoCredentialsError
from requests.adapters import HTTPAdapter, Retry

from duebell.domain.channels import Channel
from duebell.domain.reminders.reminder import State
from duebell.domain.schedule.source import Answer
from duebell.domain.schedule.standing import StandingState
from duebell.domain.schedule.write_backs import WriteBackKind

_TIMEOUT_S = 30
_RETRY = Retry(
    4, backoff_factor=0.5, allowed_methods=None, status_forcelist=(429, 500, 502, 503, 504)
)


@dataclass(frozen=True)
class Reminder:
    id: str
    state: State
    reason: str
    recipient: str
    channel: Channel
    send_at: datetime
    expires_at: datetime


@dataclass(frozen=True)
class Standing:
    state: StandingState
    reason: str | None  # as on the call list
    why: str  # in a receptionist's words


@dataclass(frozen=True)
class Appointment:
    id: str
    state: Literal["booked", "cancelled", "held"]
    recipient: str
    start: datetime | None
    reminders: list[Reminder]
    location: str
    response: Answer | None
    standing: Standing


@dataclass(frozen=True)
class Call:
    """A line of the call list."""

    appointment: str
    recipient: str
    location: str
    start: str  # on that location's clock
    reason: str
    name: str = field(repr=False)
    phone: str = field(repr=False)
    why: str = field(repr=False)


@dataclass(frozen=True)
class Reply:
    id: str
    at: datetime
    recipient: str  # these two are empty unless they are certain
    appointment: str
    meaning: str
    open: bool
    phone: str = field(repr=False)
    text: str = field(repr=False)


@dataclass(frozen=True)
class Response:
    appointment: str  # This is the record system's own id.
    recipient: str
    location: str
    start: datetime
    response: WriteBackKind
    at: datetime
    by: str


@dataclass(frozen=True)
class Closed:
    cancelled: int
    messages: int
    calls: list[Call]  # the visits whose patients no message can reach


class Refused(Exception):
    """404: no such id. 409: too late, or a later update is there. 422: the record is wrong."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(f"{status}: {detail}")
        self.status = status


class Client:
    """`url` is the stack's ApiUrl. Credentials are found as boto3 finds them.

    A time without a zone is read in the location's, else the clinic's.
    """

    def __init__(self, url: str, session: boto3.Session | None = None) -> None:
        self._url, self._session = url.rstrip("/"), session or boto3.Session()
        on_aws = re.search(r"\.execute-api\.([a-z0-9-]+)\.amazonaws\.", url)
        self._region = on_aws[1] if on_aws else self._session.region_name or "us-east-1"
        self._http = requests.Session()
        self._http.mount(self._url, HTTPAdapter(max_retries=_RETRY))

    def schedule(
        self,
        id: str,
        *,
        recipient: str,
        channel: Channel,
        template: str,
        send_at: datetime | None = None,
        expires_at: datetime | None = None,
        data: Mapping[str, object] | None = None,
    ) -> Reminder:
        what = {"recipient": recipient, "channel": channel, "template": template}
        record = what | {"send_at": send_at, "expires_at": expires_at, "data": data}
        return msgspec.convert(self._request("PUT", _path("reminders", id), record), Reminder)

    def book(
        self,
        id: str,
        *,
        recipient: str,
        start: datetime,
        location: str | None = None,
        type: str | None = None,
        clinician: str | None = None,
        plan: str | None = None,
        updated_at: datetime | None = None,
        data: Mapping[str, object] | None = None,
    ) -> Appointment:
        """Book an appointment, or replace all that is known of it. To change a part, `move` it."""
        record = {"recipient": recipient, "start": start, "location": location, "type": type}
        record |= {"clinician": clinician, "plan": plan, "updated_at": updated_at}
        return self._appointment("PUT", id, {**record, "data": data})

    def move(
        self,
        id: str,
        *,
        start: datetime | None = None,
        location: str | None = None,
        clinician: str | None = None,
        updated_at: datetime | None = None,
        data: Mapping[str, object] | None = None,
    ) -> Appointment:
        """What is left out stays as it is."""
        changes = {"start": start, "location": location, "clinician": clinician, "data": data}
        return self._appointment("PATCH", id, changes | {"updated_at": updated_at})

    def appointment(self, id: str) -> Appointment:
        return self._appointment("GET", id)

    def cancel_appointment(self, id: str) -> Appointment:
        return self._appointment("DELETE", id)

    def reminder(self, id: str) -> Reminder:
        return msgspec.convert(self._request("GET", _path("reminders", id)), Reminder)

    def cancel_reminder(self, id: str) -> Reminder:
        return msgspec.convert(self._request("DELETE", _path("reminders", id)), Reminder)

    def set_contact(self, recipient: str, **details: str) -> None:
        """Any of phone, email, push_token, language and timezone. A blank one is cleared."""
        self._request("PUT", _path("recipients", recipient), details)

    def opt_out(self, recipient: str, channel: Channel | None = None) -> dict[str, str]:
        """Of one channel, or all. Returns the channels that are now blocked, each with why."""
        path = _path("recipients", recipient)
        return dict(self._request("DELETE", path, channel=channel)["blocked"])

    def opt_in(self, recipient: str, channel: Channel | None = None) -> dict[str, str]:
        path = f"{_path('recipients', recipient)}/opt-in"
        return dict(self._request("POST", path, channel=channel)["blocked"])

    def not_reached(self, day: date | None = None, location: str | None = None) -> list[Call]:
        """The call list. By default, each site's tomorrow."""
        lines = self._pages("not-reached", "appointments", day=day, location=location)
        return [msgspec.convert(each, Call) for each in lines]

    def replies(
        self, *, since: datetime | None = None, open: bool = False, location: str | None = None
    ) -> list[Reply]:
        """Oldest first. With `open`, only those that the front desk has still to handle."""
        lines = self._pages("replies", "replies", since=since, open=open or None, location=location)
        return [msgspec.convert(each, Reply) for each in lines]

    def responses(self, since: datetime, *, days: int | None = None) -> list[Response]:
        """One for each visit, soonest first. With `days`, it looks only that far ahead."""
        lines = self._pages("responses", "responses", since=since, days=days)
        return [msgspec.convert(each, Response) for each in lines]

    def ledger(self, recipient: str | None = None, state: str | None = None) -> Iterator[Reminder]:
        """It is fetched a page at a time, since without a recipient it is the whole table's."""
        lines = self._pages("ledger", "reminders", recipient=recipient, state=state)
        return (msgspec.convert(each, Reminder) for each in lines)

    def close(
        self,
        *,
        day: date,
        template: str,
        location: str | None = None,
        clinician: str | None = None,
        ignore_quiet_hours: bool = False,
        dry_run: bool = False,
    ) -> Closed:
        """Cancel a day's coming visits, and tell each address once."""
        closure = {"location": location, "day": day, "clinician": clinician, "template": template}
        how = {"ignore_quiet_hours": ignore_quiet_hours, "dry_run": dry_run}
        return msgspec.convert(self._request("POST", "closures", closure | how), Closed)

    def reopen(
        self, *, day: date, location: str | None = None, clinician: str | None = None
    ) -> int:
        """Undo a closure. Returns how many visits are on again."""
        closure = {"location": location, "day": day, "clinician": clinician}
        return int(self._request("POST", "reopenings", closure)["reinstated"])

    def _appointment(
        self, method: str, id: str, body: Mapping[str, object] | None = None
    ) -> Appointment:
        return msgspec.convert(self._request(method, _path("appointments", id), body), Appointment)

    def _pages(self, path: str, key: str, **query: Any) -> Iterator[Any]:
        yield from (page := self._request("GET", path, **query))[key]
        while page["after"]:
            yield from (page := self._request("GET", path, **query, after=page["after"]))[key]

    def _request(
        self, method: str, path: str, body: Mapping[str, object] | None = None, **query: object
    ) -> Any:
        data = b"" if body is None else msgspec.json.encode(_given(body))
        # A signature is over %20, where urlencode would write a plus.
        url = f"{self._url}/{path}?{urlencode(_given(query), quote_via=quote)}".removesuffix("?")
        request = AWSRequest(method, url, {"Content-Type": "application/json"}, data)
        if (credentials := self._session.get_credentials()) is None:
            raise NoCredentialsError
        SigV4Auth(credentials, "execute-api", self._region).add_auth(request)
        reply = self._http.request(
            method, url, headers=dict(request.headers), data=data, timeout=_TIMEOUT_S
        )
        if reply.headers.get("Content-Type", "").startswith("application/problem+json"):
            problem = reply.json()
            causes = "".join(f"; {e['field']}: {e['cause']}" for e in problem.get("errors", []))
            raise Refused(reply.status_code, problem["detail"] + causes)
        reply.raise_for_status()  # API Gateway's own: not allowed, throttled, or failed
        return reply.json()


def _path(things: str, id: str) -> str:
    return f"{things}/{quote(id, safe='')}"


def _given(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: msgspec.to_builtins(each) for name, each in fields.items() if each is not None}
