"""The page's routes, behind a door that other websites cannot open."""

import json
import re
import secrets
from http import HTTPStatus
from importlib import resources

from botocore.exceptions import BotoCoreError, ClientError
from jinja2 import Environment, PackageLoader, StrictUndefined

from duebell.config.model import Config
from duebell_tools.local.console.emulated import Emulated
from duebell_tools.local.console.graphs import Graphs
from duebell_tools.local.loopback import Request, Response

_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
)
_FILES = {"page.css": "text/css", "page.js": "text/javascript"}
_HEADERS = {
    # Widgets bring their own <style>. As in CloudWatch, no script of theirs would run.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Site:
    def __init__(self, config: Config, aws: Emulated) -> None:
        self.root = f"/{secrets.token_hex(16)}/"
        self._aws, self._graphs, self._stack = aws, Graphs(config, aws), config.stack_name
        self._dashboards = {"": self._stack, "front-desk": f"{self._stack}-front-desk"}
        self._functions = [config.function_name(job) for job in ("read", "desk", "act")]

    def __call__(self, request: Request) -> Response:
        if not self._admits(request):
            return _text("Open the address that `duebell local` printed.", HTTPStatus.FORBIDDEN)
        try:
            return self._route(request, request.target.removeprefix(self.root))
        except (BotoCoreError, ClientError) as error:
            return _text(f"The emulator failed: {error}", HTTPStatus.BAD_GATEWAY)

    def _admits(self, request: Request) -> bool:
        """Any page can make a browser call loopback, by its address or a name that it rebinds."""
        host = request.headers.get("host", "")
        return (
            re.fullmatch(r"(127\.0\.0\.1|localhost):\d+", host) is not None
            and request.headers.get("origin", f"http://{host}") == f"http://{host}"
            and secrets.compare_digest(
                request.target[: len(self.root)].encode(), self.root.encode()
            )
        )

    def _route(self, request: Request, path: str) -> Response:
        match request.method, path.split("/"):
            case "GET", [page] if page in self._dashboards:
                widgets = self._aws.widgets(self._dashboards[page])
                html = _render("page.html", stack=self._stack, page=page, widgets=widgets)
                return _text(html, kind="text/html")
            case "GET", [name] if name in _FILES:
                file = resources.files(__package__) / name
                return _text(file.read_text(encoding="utf-8"), kind=_FILES[name])
            case "GET", ["graphs"]:
                metrics = [w for w in self._aws.widgets(self._stack) if w["type"] == "metric"]
                drawn = [_render("graph.html", graph=g) for g in self._graphs.draw(metrics)]
                return _text(json.dumps(drawn), kind="application/json")
            case "POST", ["invoke", function] if function in self._functions:
                return self._invoke(function, request.body)
        return _text("There is no such page.", HTTPStatus.NOT_FOUND)

    def _invoke(self, function: str, body: bytes) -> Response:
        try:
            event = json.loads(body)
        except ValueError:
            return _text("The event is not JSON.", HTTPStatus.BAD_REQUEST)
        if isinstance(html := self._aws.invoke(function, event), str):
            return _text(html)
        return _text(f"{function} gave no widget. Read its log.", HTTPStatus.BAD_GATEWAY)


def _render(name: str, **shown: object) -> str:
    return _TEMPLATES.get_template(name).render(shown)


def _text(text: str, status: int = HTTPStatus.OK, *, kind: str = "text/plain") -> Response:
    return Response(status, _HEADERS | {"Content-Type": f"{kind}; charset=utf-8"}, text.encode())
