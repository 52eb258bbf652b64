"""The pages behind an email's links. Mail scanners follow links, so a GET only ever asks."""

from http import HTTPStatus
from urllib.parse import unquote

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response

from duebell.inbound.responses import confirm_by_link
from duebell.ports import Dependencies
from duebell.privacy.consent import unsubscribe
from duebell.providers.untrusted import is_reference

PATHS = ("/hooks/unsubscribe/{token}", "/hooks/confirm/{id}/{claim}")

_PAGE = (
    '<!doctype html><html lang="{0}"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width"><title>{1}</title><h1>{1}</h1>{2}</html>'
)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",  # the page's address holds the token
}
# In English and in Spanish. A link may be forwarded, so no page says anything about the visit.
_TITLE = "Email reminders", "Recordatorios por correo"
_STOP = "Stop email reminders to this address", "Dejar de recibir recordatorios en este correo"
_STOPPED = (
    "Email reminders to this address have stopped. Your appointments are unchanged.",
    "Ya no recibirá recordatorios en este correo. Sus citas no cambian.",
)
_CONFIRM = "Confirm the visit in this email", "Confirmar la cita de este correo"
_CONFIRMED = "Thank you. Your visit is confirmed.", "Gracias. Su cita está confirmada."
_CHANGED = (
    "A visit in this email has changed or passed since we wrote. Please call the clinic.",
    "Una cita de este correo ha cambiado o ya pasó. Por favor llame a la clínica.",
)
_NOT_KNOWN = (
    "This link does not work. Please contact the clinic.",
    "Este enlace no funciona. Por favor comuníquese con la clínica.",
)


def add_pages(app: APIGatewayHttpResolver, deps: Dependencies) -> None:
    def page(
        status: HTTPStatus, words: tuple[str, str], markup: str = "<p>{}</p>"
    ) -> Response[str]:
        is_spanish = app.current_event.headers.get("accept-language", "").startswith("es")
        html = _PAGE.format(
            "es" if is_spanish else "en", _TITLE[is_spanish], markup.format(words[is_spanish])
        )
        return Response(status, "text/html; charset=utf-8", html, _HEADERS)

    def ask(words: tuple[str, str]) -> Response[str]:
        return page(HTTPStatus.OK, words, '<form method="post"><button>{}</button></form>')

    app.not_found(lambda _: page(HTTPStatus.NOT_FOUND, _NOT_KNOWN))
    app.get("/hooks/unsubscribe/<token>")(lambda token: ask(_STOP))
    app.get("/hooks/confirm/<id>/<claim>")(lambda id, claim: ask(_CONFIRM))

    @app.post("/hooks/unsubscribe/<token>")
    def stop(token: str) -> Response[str]:
        if unsubscribe(deps, token):
            return page(HTTPStatus.OK, _STOPPED)
        return page(HTTPStatus.NOT_FOUND, _NOT_KNOWN)

    @app.post("/hooks/confirm/<id>/<claim>")
    def confirm(id: str, claim: str) -> Response[str]:
        id = unquote(id)
        confirmed = confirm_by_link(deps, id, claim) if is_reference(id) else None
        if confirmed is None:
            return page(HTTPStatus.NOT_FOUND, _NOT_KNOWN)
        return page(HTTPStatus.OK, _CONFIRMED) if confirmed else page(HTTPStatus.CONFLICT, _CHANGED)
