"""The schedule invokes this each minute, and an upload wakes it. Neither says which file."""

import os
from functools import cache
from typing import Any

import boto3
from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.aws.bucket import Bucket
from duebell.aws.clients import QUICK
from duebell.domain.metrics import Metric
from duebell.drop import Drop, Report
from duebell.handlers.listening import discreetly
from duebell.handlers.wiring import emit, ends_at, logger, world


@logger.inject_lambda_context(log_event=False)
def handle(event: dict[str, Any], context: LambdaContext) -> None:
    with discreetly():  # an error may quote a file's name or a cell
        drop = Drop(world(), _bucket(), ends_at(context), _count)
        if world().config.import_.expect_every:
            emit(None, {Metric.EXPORT_AGE: drop.export_age_s()})
        drop.take_waiting()


def _count(report: Report) -> None:
    refused = int(report.refusal is not None)
    emit(None, {Metric.REJECTED_ROWS: report.counts["rejected"], Metric.REFUSED_FILES: refused})


@cache
def _bucket() -> Bucket:
    return Bucket(boto3.client("s3", config=QUICK), os.environ["DUEBELL_DROP_BUCKET"])
