"""Reads what a browser has posted."""

from base64 import b64decode
from contextlib import suppress
from email import message_from_bytes, policy
from urllib.parse import parse_qsl

from aws_lambda_powertools.utilities.data_classes.common import BaseProxyEvent


def form_in(event: BaseProxyEvent) -> tuple[dict[str, str], bytes]:
    """A form has either fields or one file."""
    body = b64decode(event.body or "") if event.is_base64_encoded else (event.body or "").encode()
    media_type = event.headers.get("content-type", "")
    if not media_type.startswith("multipart/form-data"):
        return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True)), b""
    head = f"Content-Type: {media_type}\r\n\r\n".encode()
    with suppress(IndexError, ValueError, RecursionError):  # The parser fails on some damage.
        for part in message_from_bytes(head + body, policy=policy.HTTP).walk():
            if part.get_filename() and isinstance(content := part.get_payload(decode=True), bytes):
                return {}, content
    return {}, b""
