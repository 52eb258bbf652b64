"""What a run used, and what AWS would charge for it."""

from dataclasses import dataclass

# List prices in USD: us-east-1, September 2026, before any free tier.
_WRITE_UNIT = 0.625e-6
_READ_UNIT = 0.125e-6
_SQS_REQUEST = 0.40e-6
_INVOCATION = 0.20e-6
_GB_SECOND = 0.0000133334
_LOG_BYTE = 0.50e-9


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

    def dollars(self) -> dict[str, float]:
        return {
            "DynamoDB": self.write_units * _WRITE_UNIT + self.read_units * _READ_UNIT,
            "Lambda": self.invocations * _INVOCATION + self.gb_seconds * _GB_SECOND,
            "SQS": self.sqs_requests * _SQS_REQUEST,
            "Logs": self.log_bytes * _LOG_BYTE,
        }
