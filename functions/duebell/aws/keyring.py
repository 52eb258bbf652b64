"""Keyed hashes. The key is in Secrets Manager, so the table and its backups cannot reverse them."""

import hmac
from base64 import urlsafe_b64encode


def keyed_digest(key: str, kind: str, value: str) -> str:
    digest = hmac.digest(key.encode(), f"{kind}:{value}".encode(), "sha256")
    return urlsafe_b64encode(digest[:18]).decode()
