"""The public endpoint for providers' callbacks and emails' links. Anyone can call it."""

from collections import defaultdict
from contextlib import suppress
from http import HTTPStatus

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response

from duebell.api.pages import PATHS, add_pages
from duebell.config.model import ChannelConfig
from duebell.domain.channels import TRAITS
from duebell.inbound.receipts import apply_events
from duebell.ports import Dependencies, NotReady
from duebell.providers.adapter import Adapter, Callback, CallbackAnswer, Forged, connect
from duebell.sending.calls.dialogue import take_turn


def hook_routes(channel: str, settings: ChannelConfig) -> list[tuple[str, str]]:
    """The methods and paths that the stack has to open for a channel."""
    providers = settings.providers
    routes = [("POST", f"/hooks/{p.provider}") for p in providers if p.vendor.reports_by == "hook"]
    has_link = TRAITS[channel].has_links and any(each.needs_text for each in providers)
    links = [(method, path) for path in PATHS for method in ("GET", "POST")]
    return list(dict.fromkeys(routes)) + links * has_link


def hooks_app(deps: Dependencies) -> APIGatewayHttpResolver:
    app = APIGatewayHttpResolver(debug=False)  # debugging would print each request
    add_pages(app, deps)
    accounts: dict[str, list[Adapter]] = defaultdict(list)  # a backup may be the same vendor's
    for settings in (each for c in deps.config.channels.values() for each in c.providers):
        if settings.vendor.reports_by == "hook":
            accounts[settings.provider].append(connect(deps, settings))
    for vendor, adapters in accounts.items():
        _add_callback(app, deps, vendor, adapters)
    return app


def _add_callback(
    app: APIGatewayHttpResolver, deps: Dependencies, vendor: str, adapters: list[Adapter]
) -> None:
    @app.post(f"/hooks/{vendor}")
    def callback() -> Response[str]:
        # The vendor signed the address that we gave it. The request's own headers prove nothing.
        request = app.current_event
        url = f"{deps.hooks_url}/{vendor}?{request.raw_query_string}".removesuffix("?")
        try:
            answer = _read(adapters, Callback(url, request.headers, request.decoded_body or ""))
        except (Forged, UnicodeDecodeError):
            return Response(HTTPStatus.FORBIDDEN, body="")
        apply_events(deps, answer.events)
        xml = answer.xml
        if turn := answer.turn:
            xml = adapters[0].write_script(turn, take_turn(deps, turn))
        if xml:
            return Response(HTTPStatus.OK, "text/xml", xml)
        return Response(HTTPStatus.NO_CONTENT, body="")


def _read(adapters: list[Adapter], callback: Callback) -> CallbackAnswer:
    """One account's unusable secret must not lock the other out."""
    error: Exception = Forged()
    for adapter in adapters:
        try:
            with suppress(Forged):
                return adapter.read_callback(callback)
        except NotReady as not_ready:
            error = not_ready
    raise error
