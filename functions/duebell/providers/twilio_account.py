"""Twilio's secret, which both authorises our calls and signs theirs."""

from dataclasses import dataclass, field
from typing import Annotated

from msgspec import Meta

from duebell.ports import NotReady, Secret
from duebell.providers.untrusted import parse


@dataclass(frozen=True)
class Account:
    account_sid: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]+\Z")]  # it goes into a path
    auth_token: Annotated[str, Meta(pattern=r"\A[!-~]+\Z")] = field(repr=False)


def read_account(secret: Secret) -> Account:
    if account := parse(Account, secret.read()):
        return account
    raise NotReady("secret-malformed")
