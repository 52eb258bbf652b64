"""What a run uses, and what that costs."""

from dataclasses import dataclass, field

# List prices in USD: us-east-1, September 2026, before any free tier.
WRITE_UNIT = 0.625e-6
READ_UNIT = 0.125e-6
SQS_REQUEST = 0.40e-6
INVOCATION = 0.20e-6
GB_SECOND = 0.0000133334
LOG_BYTE = 0.50e-9
API_REQUEST = 1e-6
SNS_PUBLISH = 0.50e-6
BUS_EVENT = 1e-6
SCHEDULED_RUN = 1e-6
S3_LIST_OR_PUT = 5e-6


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
            "DynamoDB writes": self.write_units * WRITE_UNIT,
            "DynamoDB reads": self.read_units * READ_UNIT,
            "Lambda": self.invocations * INVOCATION + self.gb_seconds * GB_SECOND,
            "SQS": self.sqs_requests * SQS_REQUEST,
            "Logs": self.log_bytes * LOG_BYTE,
            "API Gateway": self.api_requests * API_REQUEST,
            "SNS": self.sns_publishes * SNS_PUBLISH,
            "EventBridge": self.bus_events * BUS_EVENT,
            "Schedules": self.scheduled_runs * SCHEDULED_RUN,
            "S3": self.s3_requests * S3_LIST_OR_PUT,
        }
