"""Credentials from Secrets Manager, and the keyed hashes that one of them keys."""

import hmac
from base64 import urlsafe_b64encode
from functools import cached_property
from threading import Lock

import boto3
from aws_lambda_powertools.utilities.parameters import GetParameterError, SecretsProvider

from duebell.aws.clients import QUICK
from duebell.ports import NotReady

_CACHE_S = 300


class ManagedSecret:
    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = Lock()  # or every thread would build a client, and fetch for itself

    @cached_property
    def _secrets(self) -> SecretsProvider:
        # A session of its own: the default one is not safe to use from several threads.
        return SecretsProvider(boto_config=QUICK, boto3_session=boto3.Session())

    def read(self) -> str:
        try:
            with self._lock:
                value = self._secrets.get(self._name, max_age=_CACHE_S)
        except GetParameterError:
            raise NotReady("secret-unreadable") from None
        if not isinstance(value, str):
            raise NotReady("secret-malformed")
        return value.strip()

    def forget(self) -> None:
        with self._lock:
            self._secrets.store.clear()


def keyed_hash(key: str, kind: str, value: str) -> str:
    digest = hmac.digest(key.encode(), f"{kind}:{value}".encode(), "sha256")
    return urlsafe_b64encode(digest[:18]).decode()
