"""Runs operations on a deployment, by invoking its functions."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import boto3
from botocore.config import Config as BotoConfig
from botocore.exceptions import BotoCoreError, ClientError

from duebell.config import Config
from duebell.domain.limits import OPERATION_TIMEOUT_S
from duebell.services.operations import OPERATIONS
from duebell.services.operations.access import job_for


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
            self._sts = session.client("sts", region_name=config.region, config=patient)
            self._lambda = session.client("lambda", region_name=config.region, config=patient)
        except BotoCoreError as error:
            raise Failure(f"cannot reach AWS: {error}") from None

    def call(self, operation: str, **fields: object) -> Any:
        function = self.config.function_name(job_for(operation))
        given = {name: value for name, value in fields.items() if value is not None}
        try:
            given |= {"by": self._caller} if OPERATIONS[operation].AUDITED else {}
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

    @cached_property
    def _caller(self) -> str:
        """Lambda does not tell a function who invoked it, so we say it ourselves."""
        return str(self._sts.get_caller_identity()["Arn"])

    def pages(self, operation: str, items: str, **fields: object) -> Iterator[Any]:
        after = None
        while True:
            page = self.call(operation, after=after, **fields)
            yield from page[items]
            if not (after := page["after"]):
                return
