"""The HL7 webhook. It acknowledges a message only once the change is stored."""

from datetime import UTC, datetime
from email.message import Message as Headers
from http import HTTPStatus

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from duebell.api.feeds import alarm_on_refusal, check_secret, take_rows
from duebell.api.http import body_of, resolver
from duebell.domain.schedule.feeds import HL7
from duebell.formats.hl7.message import Message, messages_in
from duebell.formats.hl7.reader import hl7_rows, is_about_scheduling, is_production
from duebell.formats.rows import FileError
from duebell.formats.text import check_encoding, text_of
from duebell.intake.files.importer import RowProblem
from duebell.intake.health import note_heard
from duebell.operation import BadRequest
from duebell.ports import Dependencies

ROUTES = (("POST", "/hooks/hl7"),)
# An engine may read an ACK only in the media type that it used. The first is for any other.
_MEDIA_TYPES = (
    *("x-application/hl7-v2+er7", "x-application/hl7-v2"),
    *("application/hl7-v2+er7", "application/hl7-v2", "application/edi-hl7", "text/hl7v2"),
)
_OTHER_CHARSET = "; if it has another encoding, give that as the charset in Content-Type"
# From HL7's table 0357.
_BAD_VALUE = ("102", "Data type error", "HL70357")
_NOT_PRODUCTION = ("202", "Unsupported processing id", "HL70357")


def hl7_app(deps: Dependencies) -> APIGatewayHttpResolver:
    app, secret = resolver(), deps.secret(deps.config.hl7.secret or "")

    @app.post("/hooks/hl7")
    def serve() -> Response[str]:
        check_secret(app.current_event, secret)
        now = deps.runtime.now()
        with alarm_on_refusal(deps, HL7):
            messages = _messages_in(app.current_event)
            _, problems = take_rows(deps, hl7_rows(messages, deps.config, now), HL7)
        if any(map(is_about_scheduling, messages)):
            note_heard(deps, HL7, now)
        acks = (
            _ack(each, [p for p in problems if p.rejected and p.row == each.line], now)
            for each in messages
        )
        # A refusal gets a 200 too, because an interface engine reads the ACK only after that.
        media_type = f"{_media_type_for(app.current_event)}; charset=utf-8"
        return Response(HTTPStatus.OK, media_type, "".join(acks), {"Cache-Control": "no-store"})

    return app


def _media_type_for(request: APIGatewayProxyEventV2) -> str:
    used = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    return used if used in _MEDIA_TYPES else _MEDIA_TYPES[0]


def _messages_in(request: APIGatewayProxyEventV2) -> list[Message]:
    """HTTP has shown that the body is whole, so it needs no final line end."""
    headers = Headers()
    headers["Content-Type"] = request.headers.get("content-type", "")
    try:
        check_encoding(charset := headers.get_content_charset("utf-8"))
    except ValueError as fault:
        raise BadRequest(f"the charset in Content-Type {fault}") from None
    try:
        text = text_of(body_of(request), charset, _OTHER_CHARSET)
        if messages := list(messages_in(f"{text}\r")):
            return messages
    except FileError as fault:
        raise BadRequest(f"the body {fault}") from None
    raise BadRequest("the body must be an HL7 v2 message, which begins with MSH")


def _ack(message: Message, problems: list[RowProblem], now: float) -> str:
    msh, marks = message.segments[0], message.separators
    result = "A" if not problems else "E" if is_production(message) else "R"
    wants_commit = message.text("MSH-15").upper() in ("AL", "ER", "SU")
    causes = [marks.escaped(": ".join(filter(None, (p.column, p.cause)))) for p in problems]
    kind = ["ACK", *filter(None, [marks.escaped(message.text("MSH-9.2"))])]
    has_severity = message.text("MSH-12") >= "2.5"
    segments = [
        [
            *("MSH", msh.field(2), *map(msh.field, (5, 6, 3, 4))),
            *(f"{datetime.fromtimestamp(now, UTC):%Y%m%d%H%M%S%z}", ""),
            marks.component.join(kind + ["ACK"] * has_severity),
            *(f"{message.id}{int(now * 1000) % 10**8:08}", msh.field(11), msh.field(12)),
        ],
        ["MSA", ("C" if wants_commit else "A") + result, msh.field(10), *causes[:1]],
    ]
    code = marks.component.join(_BAD_VALUE if result == "E" else _NOT_PRODUCTION)
    segments += [["ERR", "", "", code, "E", "", "", "", each] for each in causes if has_severity]
    return "".join(marks.field.join(segment) + "\r" for segment in segments)
