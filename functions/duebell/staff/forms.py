"""Reads what a browser has posted."""

from base64 import b64decode
from contextlib import suppress
from email import message_from_bytes, policy
from typing import NamedTuple
from urllib.parse import parse_qsl

from aws_lambda_powertools.utilities.data_classes.common import BaseProxyEvent


class File(NamedTuple):
    name: str = ""
    content: bytes = b""


def form_in(event: BaseProxyEvent) -> tuple[dict[str, str], File]:
    """A form has either fields or one file."""
    body = b64decode(event.body or "") if event.is_base64_encoded else (event.body or "").encode()
    media_type = event.headers.get("content-type", "")
    if not media_type.startswith("multipart/form-data"):
        return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True)), File()
    head = f"Content-Type: {media_type}\r\n\r\n".encode()
    with suppress(IndexError, ValueError, RecursionError):  # The parser fails on some damage.
        for part in message_from_bytes(head + body, policy=policy.HTTP).walk():
            name, content = part.get_filename(), part.get_payload(decode=True)
            if name and isinstance(content, bytes):
                return {}, File(name, content)
    return {}, File()
