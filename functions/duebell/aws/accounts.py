"""The staff's accounts, in a Cognito user pool."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

import boto3
from botocore.exceptions import BotoCoreError, ClientError

from duebell.aws.clients import QUICK
from duebell.ports import NotReady

if TYPE_CHECKING:
    from types_boto3_cognito_idp import CognitoIdentityProviderClient


class CognitoAccounts:
    def __init__(self, pool_id: str, client: "CognitoIdentityProviderClient | None" = None) -> None:
        self._pool_id, self._given = pool_id, client

    @cached_property
    def _client(self) -> "CognitoIdentityProviderClient":
        return self._given or boto3.client("cognito-idp", config=QUICK)

    def invite(self, email: str) -> bool:
        with _codes_only():
            try:
                user = self._client.admin_get_user(UserPoolId=self._pool_id, Username=email)
            except self._client.exceptions.UserNotFoundException:
                self._create(email)
                return True
            if user["UserStatus"] != "FORCE_CHANGE_PASSWORD":
                return False
            self._client.admin_create_user(
                UserPoolId=self._pool_id,
                Username=email,
                MessageAction="RESEND",
                DesiredDeliveryMediums=["EMAIL"],
            )
            return True

    def delete(self, email: str) -> None:
        with _codes_only(), suppress(self._client.exceptions.UserNotFoundException):
            self._client.admin_delete_user(UserPoolId=self._pool_id, Username=email)

    def _create(self, email: str) -> None:
        # If a reply is lost, boto3's second try finds the account that its first one made.
        with suppress(self._client.exceptions.UsernameExistsException):
            self._client.admin_create_user(
                UserPoolId=self._pool_id,
                Username=email,
                UserAttributes=[
                    {"Name": "email", "Value": email},
                    # Only somebody who reads that mailbox gets the temporary password.
                    {"Name": "email_verified", "Value": "true"},
                ],
                DesiredDeliveryMediums=["EMAIL"],
            )


@contextmanager
def _codes_only() -> Iterator[None]:
    """Cognito's own messages can quote the address."""
    try:
        yield
    except ClientError as error:
        raise NotReady(error.response.get("Error", {}).get("Code", "an error")) from None
    except BotoCoreError as error:
        raise NotReady(type(error).__name__) from None
