"""Fills the page's templates, escaping everything, and gives each response its headers."""

from http import HTTPStatus

from jinja2 import Environment, PackageLoader, StrictUndefined

from duebell.staff.html import dialled
from duebell_tools.local.loopback import Response

_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
)
_TEMPLATES.filters["dialled"] = dialled
_HEADERS = {
    # Widgets bring their own <style>. As in CloudWatch, no script of theirs would run.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def render(name: str, **shown: object) -> str:
    return _TEMPLATES.get_template(name).render(shown)


def respond(text: str, status: int = HTTPStatus.OK, *, kind: str = "text/plain") -> Response:
    return Response(status, _HEADERS | {"Content-Type": f"{kind}; charset=utf-8"}, text.encode())
