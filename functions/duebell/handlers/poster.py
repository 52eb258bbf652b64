"""The queue of events for the clinic's URL invokes this."""

from collections.abc import Mapping
from functools import cache

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.aws.queue import batch_failures, deliveries_in
from duebell.domain.limits import POST_LIMIT_S
from duebell.handlers.wiring import LambdaEvent, deps, logger, redact_errors
from duebell.ports import ReceiverReply
from duebell.providers.http import Http, Response
from duebell.publishing.posting import Poster


@logger.inject_lambda_context
def handle(event: LambdaEvent, context: LambdaContext) -> LambdaEvent:
    with redact_errors():
        return batch_failures(_poster().handle(deliveries_in(event)))


@cache
def _poster() -> Poster:
    queues, url = deps().event_queues, deps().config.events.url
    assert queues, "the stack gives this function its queues"
    return Poster(deps(), queues, HttpReceiver(url or ""))


class HttpReceiver:
    def __init__(self, url: str) -> None:
        self._url, self._http = url, Http(POST_LIMIT_S)

    def post(self, headers: Mapping[str, str], body: bytes) -> ReceiverReply:
        reply = self._http.post(self._url, headers, data=body)
        if not isinstance(reply, Response):
            return ReceiverReply(None, reply.code)
        if reply.is_cut_short:  # Its body may have been a refusal.
            return ReceiverReply(None, "reply-cut-short")
        code = f"http-{reply.status}"
        return ReceiverReply(reply.status, code, reply.retry_after_s or 0, reply.body)
