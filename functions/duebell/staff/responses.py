"""Responses that no browser stores, frames or lets another site read, and their cookies."""

from http import HTTPStatus

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.shared.cookies import Cookie, SameSite

from duebell.staff.html import render

_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # With "no-referrer", a form's Origin would be "null".
    "Strict-Transport-Security": "max-age=31536000",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def respond(
    status: HTTPStatus,
    body: str = "",
    *,
    media_type: str = "text/html",
    headers: dict[str, str] | None = None,
    cookie: Cookie | None = None,
) -> Response[str]:
    all_headers = {**_HEADERS, **(headers or {})}
    cookies = [cookie] if cookie else []
    return Response(status, f"{media_type}; charset=utf-8", body, all_headers, cookies)


def redirect(url: str, cookie: Cookie | None = None) -> Response[str]:
    return respond(HTTPStatus.SEE_OTHER, headers={"Location": url}, cookie=cookie)


def download(name: str, csv: str) -> Response[str]:
    """Excel reads it as UTF-8 only with a byte-order mark."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return respond(HTTPStatus.OK, f"\ufeff{csv}", media_type="text/csv", headers=headers)


def outside(title: str, words: str) -> str:
    """A page for somebody who has not signed in."""
    return render("outside", title=title, words=words)


def cookie_name(app_url: str, name: str) -> str:
    """The prefix keeps any other host from setting it. Only the local cloud has no TLS."""
    return f"__Host-{name}" if app_url.startswith("https:") else name


def new_cookie(app_url: str, name: str, value: str, life_s: int | None = None) -> Cookie:
    """Without a life, it ends when the browser closes."""
    return Cookie(
        cookie_name(app_url, name),
        value,
        path="/",
        secure=app_url.startswith("https:"),
        http_only=True,
        max_age=life_s,
        same_site=SameSite.LAX_MODE,
    )
