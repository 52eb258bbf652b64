"""Asks the staff app for pages as API Gateway would, for somebody who has already signed in."""

from base64 import b64encode
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, cast
from urllib.parse import parse_qsl, urlencode

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.domain.staff import StaffMember, StaffRole
from duebell.operations.staff import member_id
from duebell.ports import Dependencies
from duebell.staff.app import SESSION_COOKIE, staff_app
from duebell.staff.responses import cookie_name
from duebell.staff.sessions import start_session
from duebell.staff.sign_in import SignIn

APP_URL, PROVIDER_URL = "https://staff.example", "https://login.example"

_SIGN_IN = SimpleNamespace(
    url=APP_URL, begin=lambda path: (PROVIDER_URL, path), sign_out_url=lambda: PROVIDER_URL
)


def signed_in(deps: Dependencies, email: str, role: StaffRole, sites: tuple[str, ...]) -> str:
    """Returns the session's token."""
    id = member_id(deps, email)
    new = StaffMember(id=id, email=email, role=role, sites=sites, added_at=deps.runtime.now())
    return start_session(deps, deps.store.get(StaffMember, id) or deps.store.put(new))


def ask(
    deps: Dependencies,
    token: str,
    url: str,
    form: Mapping[str, str] | bytes | None = None,
    headers: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """With a form it is a POST, from one of the app's own pages. Bytes are sent as they are."""
    path, _, query = url.partition("?")
    body = form if isinstance(form, bytes) else urlencode(form or {}).encode()
    event = {
        "rawPath": path,
        "queryStringParameters": dict(parse_qsl(query)),
        "headers": {"origin": APP_URL} if headers is None else headers,
        "cookies": [f"{cookie_name(APP_URL, SESSION_COOKIE)}={token}"],
        "body": b64encode(body).decode(),
        "isBase64Encoded": True,
        "requestContext": {
            "stage": "$default",
            "http": {"method": "GET" if form is None else "POST"},
        },
    }
    return staff_app(deps, cast(SignIn, _SIGN_IN)).resolve(event, LambdaContext())
