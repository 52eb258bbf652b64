"""What a run uses, and what that costs."""

from dataclasses import dataclass, field

# List prices in USD: us-east-1, September 2026, before any free tier.
_WRITE_UNIT = 0.625e-6
_READ_UNIT = 0.125e-6
_SQS_REQUEST = 0.40e-6
_INVOCATION = 0.20e-6
_GB_SECOND = 0.0000133334
_LOG_BYTE = 0.50e-9
_API_REQUEST = 1e-6
_SNS_PUBLISH = 0.50e-6
_BUS_EVENT = 1e-6
_SCHEDULED_RUN = 1e-6
_S3_LIST_OR_PUT = 5e-6


@dataclass
class Usage:
    store_calls: int = 0
    write_units: int = 0  # indexes and failed conditions included
    read_units: float = 0
    throttled_calls: int = 0
    sqs_requests: int = 0
    invocations: int = 0
    gb_seconds: float = 0
    log_bytes: int = 0
    api_requests: int = 0
    sns_publishes: int = 0
    bus_events: int = 0
    scheduled_runs: int = 0
    s3_requests: int = 0
    # A metric is billed for the hours in which it is sent. These are channel, name and hour.
    metric_hours: set[tuple[str | None, str, int]] = field(default_factory=set)
    # AWS keeps a data key for five minutes. These are the function and the period.
    key_periods: set[tuple[str, int]] = field(default_factory=set)

    def dollars(self) -> dict[str, float]:
        """Of what is billed by the request. `bill` has the rest."""
        return {
            "DynamoDB writes": self.write_units * _WRITE_UNIT,
            "DynamoDB reads": self.read_units * _READ_UNIT,
            "Lambda": self.invocations * _INVOCATION + self.gb_seconds * _GB_SECOND,
            "SQS": self.sqs_requests * _SQS_REQUEST,
            "Logs": self.log_bytes * _LOG_BYTE,
            "API Gateway": self.api_requests * _API_REQUEST,
            "SNS": self.sns_publishes * _SNS_PUBLISH,
            "EventBridge": self.bus_events * _BUS_EVENT,
            "Schedules": self.scheduled_runs * _SCHEDULED_RUN,
            "S3": self.s3_requests * _S3_LIST_OR_PUT,
        }
