"""Runs operations on a deployment, by invoking its functions."""

import json
from collections.abc import Iterator
from typing import Any

import boto3
from botocore.config import Config as BotoConfig
from botocore.exceptions import BotoCoreError, ClientError

from duebell.config import Config
from duebell.domain.limits import OPERATION_TIMEOUT_S
from duebell.services.operations import OPERATIONS


class Failure(Exception):
    """Refused or failed. The text is ready to show."""


class Client:
    def __init__(self, config: Config, session: boto3.Session | None = None) -> None:
        self.config = config
        patient = BotoConfig(
            connect_timeout=5,
            read_timeout=OPERATION_TIMEOUT_S + 10,
            retries={"mode": "standard", "total_max_attempts": 3},
        )
        try:
            session = session or boto3.Session()
            self._lambda = session.client("lambda", region_name=config.region, config=patient)
        except BotoCoreError as error:
            raise Failure(f"cannot reach AWS: {error}") from None

    def call(self, operation: str, **fields: object) -> Any:
        function = self.config.function_name("act" if OPERATIONS[operation].ACTS else "read")
        given = {name: value for name, value in fields.items() if value is not None}
        try:
            reply = self._lambda.invoke(
                FunctionName=function, Payload=json.dumps({"operation": operation} | given)
            )
            result = json.load(reply["Payload"])
        except self._lambda.exceptions.ResourceNotFoundException:
            stack, region = self.config.stack_name, self.config.region
            raise Failure(f"{stack} is not deployed in {region}; run `cdk deploy`") from None
        except (BotoCoreError, ClientError) as error:
            raise Failure(f"cannot invoke {function}: {error}") from None
        if "FunctionError" in reply:
            raise Failure(f"{function} failed, see its log: {result.get('errorMessage')}")
        if isinstance(result.get("error"), str):
            raise Failure(result["error"])
        return result

    def pages(self, operation: str, items: str, **fields: object) -> Iterator[Any]:
        after = None
        while True:
            page = self.call(operation, after=after, **fields)
            yield from page[items]
            if not (after := page["after"]):
                return
