"""The staff app's routes, and what every request goes through before it reaches a page."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlencode

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.utilities.data_classes.common import BaseProxyEvent

from duebell.domain.staff import StaffMember, Viewer
from duebell.operation import Refusal
from duebell.operations.day import News
from duebell.operations.dispatcher import Dispatcher
from duebell.ports import Dependencies
from duebell.queries import with_edits
from duebell.staff.forms import form_in
from duebell.staff.html import STATIC_TYPES, render, static_file
from duebell.staff.pages import access, closing, editing, front_desk, report, schedule
from duebell.staff.request import Download, Page, Redirect, Request, View
from duebell.staff.responses import cookie_name, download, new_cookie, outside, redirect, respond
from duebell.staff.sessions import end_session, resume_session
from duebell.staff.sign_in import LOGIN_S, SignIn, SignInFailed, SignInUnavailable

SESSION_COOKIE = "duebell-session"
# The script sends this header. A request that it makes by itself does not keep a session alive.
SCRIPT_HEADER, BACKGROUND = "x-duebell", "background"

_LOGIN_COOKIE = "duebell-login"
_MAX_BODY_CHARACTERS = 100_000
_MAX_UPLOAD_CHARACTERS = 6_300_000  # This is all that Lambda takes, so `upload` does the refusing.


class Route(NamedTuple):
    method: str
    path: str
    page: Page
    max_body_characters: int = _MAX_BODY_CHARACTERS


ROUTES = (
    Route("GET", "/", front_desk.day),
    Route("GET", "/calls", front_desk.calls),
    Route("POST", "/calls", front_desk.record_call),
    Route("GET", "/replies", front_desk.replies),
    Route("POST", "/replies", front_desk.handle_reply),
    Route("GET", "/conversations/<key>", front_desk.conversation),
    Route("POST", "/conversations/<key>", front_desk.text_back),
    Route("GET", "/patients", front_desk.search_form),
    Route("POST", "/patients", front_desk.search),
    Route("GET", "/patients/<key>", front_desk.patient),
    Route("POST", "/patients/<key>", front_desk.set_consent),
    Route("GET", "/news", front_desk.news),
    Route("GET", "/close", closing.form),
    Route("POST", "/close", closing.close),
    Route("POST", "/reopen", closing.reopen),
    Route("GET", "/texts", editing.index),
    Route("GET", "/texts/edit", editing.form),
    Route("POST", "/texts/edit", editing.change),
    Route("GET", "/schedule", schedule.health),
    Route("POST", "/schedule", schedule.upload, _MAX_UPLOAD_CHARACTERS),
    Route("GET", "/schedule/<key>", schedule.file),
    Route("POST", "/schedule/<key>", schedule.import_file),
    Route("GET", "/report", report.page),
    Route("GET", "/report.csv", report.download),
    Route("GET", "/staff", access.members),
    Route("POST", "/staff", access.change),
)


def staff_app(deps: Dependencies, sign_in: SignIn) -> APIGatewayHttpResolver:
    app = APIGatewayHttpResolver(debug=False)  # Debugging would print each request.
    handler = _RequestHandler(deps, sign_in, app)
    for route in ROUTES:
        app.route(route.path, route.method)(handler.guarding(route))
    app.post("/sign-out")(handler.sign_out)
    # Only these answer somebody who has not signed in.
    app.get("/sign-in")(lambda: handler.send_to_provider("/"))
    app.get("/callback")(handler.callback)
    app.get("/signed-out")(lambda: respond(HTTPStatus.OK, _signed_out()))
    app.get("/static/<name>")(_static)
    app.not_found(lambda _: _no_such_page())
    return app


@dataclass(frozen=True)
class _RequestHandler:
    deps: Dependencies
    sign_in: SignIn
    app: APIGatewayHttpResolver

    def guarding(self, route: Route) -> Callable[..., Response[str]]:
        def serve(key: str = "") -> Response[str]:
            event = self.app.current_event
            if refusal := self._refuse_form(route.max_body_characters):
                return refusal
            script = event.headers.get(SCRIPT_HEADER)
            token = self._cookie(SESSION_COOKIE)
            if member := resume_session(self.deps, token, is_activity=script != BACKGROUND):
                return self._draw(route.page, event, member, key)
            if script or event.http_method != "GET":
                return respond(HTTPStatus.UNAUTHORIZED, _signed_out())
            query = urlencode(event.query_string_parameters)
            return self.send_to_provider(f"{event.path}?{query}" if query else event.path)

        return serve

    def send_to_provider(self, next_path: str) -> Response[str]:
        try:
            url, login = self.sign_in.begin(next_path)
        except SignInFailed as failure:
            return _not_signed_in(failure)
        return redirect(url, new_cookie(self.sign_in.url, _LOGIN_COOKIE, login, LOGIN_S))

    def callback(self) -> Response[str]:
        query = self.app.current_event.query_string_parameters
        try:
            token, path = self.sign_in.finish(query, self._cookie(_LOGIN_COOKIE))
        except SignInFailed as failure:
            return _not_signed_in(failure)
        end_session(self.deps, self._cookie(SESSION_COOKIE))  # It may be a colleague's.
        return redirect(
            self.sign_in.url + path, new_cookie(self.sign_in.url, SESSION_COOKIE, token)
        )

    def sign_out(self) -> Response[str]:
        if refusal := self._refuse_form():
            return refusal
        end_session(self.deps, self._cookie(SESSION_COOKIE))
        # The content policy lets no form be redirected to another site.
        onward = {"Refresh": f"0; url={self.sign_in.sign_out_url()}"}
        cleared = new_cookie(self.sign_in.url, SESSION_COOKIE, "", -1)
        return respond(HTTPStatus.OK, _signed_out(), headers=onward, cookie=cleared)

    def _refuse_form(self, max_characters: int = _MAX_BODY_CHARACTERS) -> Response[str] | None:
        """A browser says in Origin whose page made a POST, and no page can change that."""
        event = self.app.current_event
        if event.http_method != "GET" and event.headers.get("origin") != self.sign_in.url:
            words = "The form came from another website."
            return respond(HTTPStatus.FORBIDDEN, outside("Nothing was changed", words))
        if len(event.body or "") > max_characters:
            words = "The form is too large."
            return respond(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE, outside("Nothing was changed", words)
            )
        return None

    def _cookie(self, name: str) -> str:
        pairs = (each.partition("=") for each in self.app.current_event.get("cookies") or ())
        wanted = cookie_name(self.sign_in.url, name)
        return next((value for key, _, value in pairs if key.strip() == wanted), "")

    def _draw(
        self, page: Page, event: BaseProxyEvent, member: StaffMember, key: str
    ) -> Response[str]:
        # The script takes no site's name from what it asks for by itself, which saves a read.
        is_background = event.headers.get(SCRIPT_HEADER) == BACKGROUND
        deps = self.deps if is_background else with_edits(self.deps)
        config, query = deps.config, event.query_string_parameters
        sites = [each for each in config.locations if each in (member.sites or [each])]
        site = query.get("site") or next(iter(sites), "")
        if site not in sites and (site or member.sites):
            words = "You do not work at this site, or it no longer exists. Ask your manager."
            return respond(HTTPStatus.FORBIDDEN, outside("This is not your site", words))
        viewer = Viewer(member.email, member.role, member.sites, site)
        # The function may do much, and `viewer` narrows that to what this person may.
        call = Dispatcher(replace(deps, viewer=viewer), "act", member.email)
        form, file = form_in(event)
        news = call(News(location=site))
        request = Request(call, config, deps.runtime.now(), site, news, query, form, file, key)
        try:
            view = page(request)
        except Refusal as refusal:
            view = View("notice", {"title": "That did not work"}).refused(refusal)
        if isinstance(view, Redirect):
            return redirect(_link(site, view.path))
        if isinstance(view, Download):
            return download(view.name, view.csv)
        frame = {"request": request, "viewer": viewer, "sites": sites, "to": partial(_link, site)}
        return respond(view.status, render(view.template, config=config, **frame, **view.shown))


def _link(site: str, path: str, /, **query: object) -> str:
    """Every link keeps the site. A site's key needs no quoting."""
    if query:
        return f"{path}?{urlencode({'site': site, **query} if site else query)}"
    return f"{path}?site={site}" if site else path


def _static(name: str) -> Response[str]:
    if name not in STATIC_TYPES:
        return _no_such_page()
    for_good = {"Cache-Control": "public, max-age=31536000, immutable"}
    return respond(
        HTTPStatus.OK, static_file(name), media_type=STATIC_TYPES[name], headers=for_good
    )


def _not_signed_in(failure: SignInFailed) -> Response[str]:
    """A 5xx raises the alarm, which somebody who was never invited must not."""
    is_outage = isinstance(failure, SignInUnavailable)
    status = HTTPStatus.BAD_GATEWAY if is_outage else HTTPStatus.FORBIDDEN
    return respond(status, outside("You are not signed in", str(failure)))


def _signed_out() -> str:
    return outside("You are signed out", "Sign in to carry on.")


def _no_such_page() -> Response[str]:
    return respond(HTTPStatus.NOT_FOUND, outside("There is no such page", "Check the address."))
