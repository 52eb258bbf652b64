"""Signs a post as Standard Webhooks specifies: https://www.standardwebhooks.com."""

import hmac
from base64 import b64decode, b64encode

SECRET_FORM = "whsec_ and the base64 of 24 to 64 random bytes"

_PREFIX = "whsec_"
_KEY_BYTES = range(24, 65)


def is_usable(secret: str) -> bool:
    """While it is rotated, a secret holds several keys, with spaces between them."""
    return bool(secret.split()) and all(len(_key(each)) in _KEY_BYTES for each in secret.split())


def signature_headers(secret: str, id: str, now: float, body: bytes) -> dict[str, str]:
    """There is a signature for each key, and a receiver accepts the post if any one is right."""
    timestamp = str(int(now))
    signed = f"{id}.{timestamp}.".encode() + body
    digests = (hmac.digest(_key(each), signed, "sha256") for each in secret.split())
    return {
        "webhook-id": id,
        "webhook-timestamp": timestamp,
        "webhook-signature": " ".join(f"v1,{b64encode(each).decode()}" for each in digests),
    }


def _key(text: str) -> bytes:
    """It is empty if the text is not base64."""
    try:
        return b64decode(text.removeprefix(_PREFIX), validate=True)
    except ValueError:
        return b""
