"""What Twilio posts to us: a message's status, or a text from a patient."""

import base64
import hmac
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit
from weakref import WeakKeyDictionary

from duebell.domain.feedback import Block, Fate, Feedback, InboundText, Receipt
from duebell.ports import NotReady, Secret
from duebell.providers.twilio_account import read_account
from duebell.providers.untrusted import is_phone, is_reference, safe_code

Form = Sequence[tuple[str, str]]

_FATES = {
    "accepted": Fate.ACCEPTED,
    "queued": Fate.ACCEPTED,
    "sending": Fate.ACCEPTED,
    "sent": Fate.ACCEPTED,
    "delivered": Fate.DELIVERED,
    "read": Fate.DELIVERED,
    "undelivered": Fate.UNDELIVERED,
    "failed": Fate.UNDELIVERED,
    "canceled": Fate.UNDELIVERED,
}
_OPTED_OUT = "21610"

# Anybody can send a bad signature, so one must not always cost a call to Secrets Manager.
_REREAD_EVERY_S = 30
_reread_at: WeakKeyDictionary[Secret, float] = WeakKeyDictionary()


class Forged(Exception):
    """The request does not bear the signature of our account."""


def read_callback(url: str, form: Form, signature: str, secret: Secret) -> list[Feedback]:
    """`url` is the public one, with its query. Raises Forged, or NotReady for want of a secret."""
    if not _is_genuine(url, form, signature, secret):
        raise Forged
    fields = dict(form)
    if fields.get("MessageStatus", "received") == "received":
        return list(_inbound(fields))
    return list(_status(dict(parse_qsl(urlsplit(url).query)), fields))


def signature(url: str, form: Form, auth_token: str) -> str:
    """The value of X-Twilio-Signature."""
    signed = url.partition("#")[0] + "".join(name + value for name, value in sorted(set(form)))
    digest = hmac.digest(auth_token.encode(), signed.encode(errors="surrogatepass"), "sha1")
    return base64.b64encode(digest).decode()


def _is_genuine(url: str, form: Form, claimed: str, secret: Secret) -> bool:
    def matches() -> bool:
        token = read_account(secret).auth_token
        return claimed.isascii() and any(
            hmac.compare_digest(signature(spelling, form, token), claimed)
            for spelling in _spellings(url)
        )

    now = time.time()
    if now >= _reread_at.get(secret, 0):
        with suppress(NotReady):
            if matches():
                return True
        _reread_at[secret] = now + _REREAD_EVERY_S
        secret.forget()  # the token may have been rotated
    return matches()


def _spellings(url: str) -> Iterator[str]:
    """Twilio signs some URLs with their port, and some without."""
    yield url
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.port:
            netloc = parts.netloc.rpartition(":")[0]
        else:
            netloc = f"{parts.netloc}:{443 if parts.scheme == 'https' else 80}"
        yield parts._replace(netloc=netloc).geturl()


def _status(query: Mapping[str, str], fields: Mapping[str, str]) -> Iterator[Feedback]:
    id, claim = query.get("id", ""), query.get("claim", "")
    status, error = fields["MessageStatus"], fields.get("ErrorCode")
    if status in _FATES and is_reference(id) and is_reference(claim):
        yield Receipt(id, claim, _FATES[status], safe_code("twilio", error) or f"twilio-{status}")
    if error == _OPTED_OUT and is_phone(phone := fields.get("To", "")):
        yield Block("sms", phone, "stop")


def _inbound(fields: Mapping[str, str]) -> Iterator[Feedback]:
    id, phone = fields.get("MessageSid", ""), fields.get("From", "")
    kind = fields.get("OptOutType", "")
    if is_reference(id) and is_phone(phone):
        keyword = kind if kind in ("STOP", "START") else ""
        yield InboundText(id, phone, fields.get("Body", ""), keyword)
