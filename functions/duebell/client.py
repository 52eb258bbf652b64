"""A typed client of the HTTP API, for the clinic's own programs. Every call is safe to repeat."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal
from urllib.parse import quote

import boto3
import msgspec
import requests
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import NoCredentialsError
from requests.adapters import HTTPAdapter, Retry

from duebell.domain.addresses import Channel
from duebell.domain.reminder import State

_TIMEOUT_S = 30
_RETRY = Retry(4, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504))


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
class Appointment:
    id: str
    state: Literal["booked", "cancelled", "held"]
    recipient: str
    start: datetime | None
    reminders: list[Reminder]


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
        return msgspec.convert(self._request("PUT", "reminders", id, record), Reminder)

    def book(
        self,
        id: str,
        *,
        recipient: str,
        start: datetime,
        location: str | None = None,
        plan: str | None = None,
        updated_at: datetime | None = None,
        data: Mapping[str, object] | None = None,
    ) -> Appointment:
        """Book an appointment, or move it: the same id with a new `start` or `recipient`."""
        record = {"recipient": recipient, "start": start, "location": location, "plan": plan}
        record |= {"updated_at": updated_at, "data": data}
        return msgspec.convert(self._request("PUT", "appointments", id, record), Appointment)

    def set_contact(self, recipient: str, **details: str) -> None:
        """Any of phone, email, push_token, language and timezone. A blank one is cleared."""
        self._request("PUT", "recipients", recipient, details)

    def reminder(self, id: str) -> Reminder:
        return msgspec.convert(self._request("GET", "reminders", id), Reminder)

    def cancel_reminder(self, id: str) -> Reminder:
        return msgspec.convert(self._request("DELETE", "reminders", id), Reminder)

    def cancel_appointment(self, id: str) -> Appointment:
        return msgspec.convert(self._request("DELETE", "appointments", id), Appointment)

    def _request(
        self, method: str, things: str, id: str, record: Mapping[str, object] | None = None
    ) -> Any:
        given = {key: value for key, value in (record or {}).items() if value is not None}
        body = b"" if record is None else msgspec.json.encode(given)
        url = f"{self._url}/{things}/{quote(id, safe='')}"
        request = AWSRequest(method, url, {"Content-Type": "application/json"}, body)
        if (credentials := self._session.get_credentials()) is None:
            raise NoCredentialsError
        SigV4Auth(credentials, "execute-api", self._region).add_auth(request)
        reply = self._http.request(
            method, url, headers=dict(request.headers), data=body, timeout=_TIMEOUT_S
        )
        if reply.headers.get("Content-Type", "").startswith("application/problem+json"):
            problem = reply.json()
            causes = "".join(f"; {e['field']}: {e['cause']}" for e in problem.get("errors", []))
            raise Refused(reply.status_code, problem["detail"] + causes)
        reply.raise_for_status()  # API Gateway's own: not allowed, throttled, or failed
        return reply.json()
