"""Runs operations on a deployment, by invoking its functions."""

import json
from dataclasses import asdict
from functools import cached_property
from typing import get_type_hints

import boto3
from botocore.config import Config as BotoConfig
from botocore.exceptions import BotoCoreError, ClientError
from pydantic import TypeAdapter

from duebell.config.model import Config
from duebell.domain.limits import OPERATION_TIMEOUT_S
from duebell.operation import Operation
from duebell.ports import T


class CommandError(Exception):
    """Refused or failed. The text is ready to show."""


class Deployment:
    def __init__(self, config: Config, session: boto3.Session | None = None) -> None:
        self.config = config
        boto_config = BotoConfig(
            connect_timeout=5,
            read_timeout=OPERATION_TIMEOUT_S + 10,
            retries={"mode": "standard", "total_max_attempts": 3},
        )
        try:
            session = session or boto3.Session()
            self._sts = session.client("sts", region_name=config.region, config=boto_config)
            self._lambda = session.client("lambda", region_name=config.region, config=boto_config)
        except BotoCoreError as error:
            raise CommandError(f"cannot reach AWS: {error}") from None

    def __call__(self, operation: Operation[T], /) -> T:
        function = self.config.function_name(operation.ROLE)
        event = {"operation": operation.NAME} | operation.fields()
        try:
            event |= {} if operation.ROLE == "read" else {"by": self._caller}
            reply = self._lambda.invoke(
                FunctionName=function, Payload=json.dumps(event, default=asdict)
            )
            result = json.load(reply["Payload"])
        except self._lambda.exceptions.ResourceNotFoundException:
            stack, region = self.config.stack_name, self.config.region
            raise CommandError(f"{stack} is not deployed in {region}; run `cdk deploy`") from None
        except (BotoCoreError, ClientError) as error:
            raise CommandError(f"cannot invoke {function}: {error}") from None
        if "FunctionError" in reply:
            raise CommandError(f"{function} failed, see its log: {result.get('errorMessage')}")
        if isinstance(result, dict) and isinstance(result.get("error"), str):
            raise CommandError(result["error"])
        adapter: TypeAdapter[T] = TypeAdapter(get_type_hints(operation.run)["return"])
        return adapter.validate_python(result)

    @cached_property
    def _caller(self) -> str:
        """Lambda does not tell a function who invoked it, so we say it ourselves."""
        return str(self._sts.get_caller_identity()["Arn"])
