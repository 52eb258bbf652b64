"""The public endpoint for providers' callbacks and emails' links. Anyone can call it."""

from http import HTTPStatus

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response

from duebell.api.pages import PATHS, add_pages
from duebell.config.model import ChannelConfig
from duebell.inbound.receipts import apply_events
from duebell.ports import Dependencies
from duebell.providers.adapter import Callback, Forged, connect


def hook_routes(channel: str, settings: ChannelConfig) -> list[tuple[str, str]]:
    """The methods and paths that the stack has to open for a channel."""
    routes = [("POST", f"/hooks/{settings.provider}")] * (settings.vendor.reports_by == "hook")
    has_link = channel == "email" and settings.needs_text
    return routes + [(method, path) for path in PATHS for method in ("GET", "POST")] * has_link


def hooks_app(deps: Dependencies) -> APIGatewayHttpResolver:
    app = APIGatewayHttpResolver(debug=False)  # debugging would print each request
    add_pages(app, deps)
    for settings in deps.config.channels.values():
        if settings.vendor.reports_by == "hook":
            _add_callback(app, deps, settings)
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
