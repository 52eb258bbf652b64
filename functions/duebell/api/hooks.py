"""The public endpoint for providers' callbacks and unsubscribe links. Anyone can call it."""

from http import HTTPStatus

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response

from duebell.config.model import ChannelConfig
from duebell.inbound.receipts import apply_events
from duebell.ports import Dependencies
from duebell.privacy.consent import unsubscribe
from duebell.providers.adapter import Callback, Forged, connect

_UNSUBSCRIBE = "/hooks/unsubscribe/{token}"
_PAGE = (
    '<!doctype html><html lang="en"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width"><title>Email reminders</title>'
    "<h1>Email reminders</h1>{}</html>"
)
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",  # the page's address holds the token
}
_ASK = '<form method="post"><button>Stop email reminders to this address</button></form>'
_DONE = "<p>Email reminders to this address have stopped. Your appointments are unchanged.</p>"
_NOT_KNOWN = "<p>This link does not work. To stop email reminders, please contact the clinic.</p>"


def hook_routes(channel: str, settings: ChannelConfig) -> list[tuple[str, str]]:
    """The methods and paths that the stack has to open for a channel."""
    routes = [("POST", f"/hooks/{settings.provider}")] * (settings.vendor.reports_by == "hook")
    has_link = channel == "email" and settings.needs_text
    return routes + [("GET", _UNSUBSCRIBE), ("POST", _UNSUBSCRIBE)] * has_link


def hooks_app(deps: Dependencies) -> APIGatewayHttpResolver:
    app = APIGatewayHttpResolver(debug=False)  # debugging would print each request
    app.not_found(lambda _: _page(HTTPStatus.NOT_FOUND, _NOT_KNOWN))
    for settings in deps.config.channels.values():
        if settings.vendor.reports_by == "hook":
            _add_callback(app, deps, settings)

    @app.get("/hooks/unsubscribe/<token>")
    def ask(token: str) -> Response[str]:  # mail scanners follow links, so only ask
        return _page(HTTPStatus.OK, _ASK)

    @app.post("/hooks/unsubscribe/<token>")
    def stop(token: str) -> Response[str]:
        done = unsubscribe(deps, token)
        return _page(HTTPStatus.OK, _DONE) if done else _page(HTTPStatus.NOT_FOUND, _NOT_KNOWN)

    return app


def _add_callback(app: APIGatewayHttpResolver, deps: Dependencies, settings: ChannelConfig) -> None:
    adapter = connect(deps, settings)

    @app.post(f"/hooks/{settings.provider}")
    def callback() -> Response[str]:
        # The vendor signed the address that we gave it. The request's own headers prove nothing.
        request = app.current_event
        url = f"{deps.hooks_url}/{settings.provider}?{request.raw_query_string}".removesuffix("?")
        try:
            answer = adapter.read_callback(
                Callback(url, request.headers, request.decoded_body or "")
            )
        except (Forged, UnicodeDecodeError):
            return Response(HTTPStatus.FORBIDDEN, body="")
        apply_events(deps, answer.events)
        if answer.xml:
            return Response(HTTPStatus.OK, "text/xml", answer.xml)
        return Response(HTTPStatus.NO_CONTENT, body="")


def _page(status: HTTPStatus, content: str) -> Response[str]:
    return Response(status, "text/html; charset=utf-8", _PAGE.format(content), _PAGE_HEADERS)
