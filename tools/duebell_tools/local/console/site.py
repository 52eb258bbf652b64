"""The page's routes, behind a door that other websites cannot open."""

import json
import re
import secrets
from http import HTTPStatus
from importlib import resources

from botocore.exceptions import BotoCoreError, ClientError

from duebell.config.model import Config
from duebell_tools.local.console.emulated import Emulated
from duebell_tools.local.console.graphs import Graphs
from duebell_tools.local.console.phones_tab import PhonesTab
from duebell_tools.local.console.responses import render, respond
from duebell_tools.local.loopback import Request, Response
from duebell_tools.local.twilio import StandIn

_FILES = {
    "page.css": "text/css",
    **dict.fromkeys(("ask.js", "page.js", "phones.js"), "text/javascript"),
}


class Site:
    def __init__(self, config: Config, aws: Emulated, stand_in: StandIn) -> None:
        self.root = f"/{secrets.token_hex(16)}/"
        self._aws, self._graphs, self._stack = aws, Graphs(config, aws), config.stack_name
        self._functions = [config.function_name(job) for job in ("read", "act")]
        self._phones = PhonesTab(config, stand_in)

    def __call__(self, request: Request) -> Response:
        if not self._admits(request):
            return respond("Open the address that `duebell local` printed.", HTTPStatus.FORBIDDEN)
        try:
            return self._route(request, request.target.removeprefix(self.root))
        except (BotoCoreError, ClientError) as error:
            return respond(f"The emulator failed: {error}", HTTPStatus.BAD_GATEWAY)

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
            case "GET", [""]:
                widgets = self._aws.widgets(self._stack)
                html = render("page.html", stack=self._stack, page="", widgets=widgets)
                return respond(html, kind="text/html")
            case "GET", [name] if name in _FILES:
                file = resources.files(__package__) / name
                return respond(file.read_text(encoding="utf-8"), kind=_FILES[name])
            case "GET", ["graphs"]:
                metrics = [w for w in self._aws.widgets(self._stack) if w["type"] == "metric"]
                drawn = [render("graph.html", graph=g) for g in self._graphs.draw(metrics)]
                return respond(json.dumps(drawn), kind="application/json")
            case "POST", ["invoke", function] if function in self._functions:
                return self._invoke(function, request.body)
            case "GET", ["phones"]:
                return self._phones.page()
            case "GET", ["phones", "conversations"]:
                return self._phones.conversations()
            case "POST", ["phones", ("add" | "reply" | "delivery" | "call") as action]:
                return self._phones.act(action, request.form())
        return respond("There is no such page.", HTTPStatus.NOT_FOUND)

    def _invoke(self, function: str, body: bytes) -> Response:
        try:
            event = json.loads(body)
        except ValueError:
            return respond("The event is not JSON.", HTTPStatus.BAD_REQUEST)
        if isinstance(html := self._aws.invoke(function, event), str):
            return respond(html)
        return respond(f"{function} gave no widget. Read its log.", HTTPStatus.BAD_GATEWAY)
