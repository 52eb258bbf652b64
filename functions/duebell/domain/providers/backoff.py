"""How long to wait after a refusal."""

import math
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

MAX_RETRY_AFTER_S = 3600  # an absurd header must not stop a channel for days
MAX_BACKOFF_S = 60
JITTER_S = 0.25


def parse_retry_after(header: str | None, reply_date: str | None, now: float) -> float | None:
    """Seconds to wait, or None if the header is absent or makes no sense."""
    if header is None:
        return None
    try:
        wait_s = float(header)
    except ValueError:
        if (until := _http_date(header)) is None:
            return None
        wait_s = max(0.0, until - providers_time(reply_date, now))
    if not math.isfinite(wait_s) or wait_s < 0:
        return None
    return min(wait_s, MAX_RETRY_AFTER_S)


def providers_time(reply_date: str | None, now: float) -> float:
    """The time on the provider's own clock, if its reply shows it."""
    return _http_date(reply_date or "") or now


def retry_delay_s(retry_after_s: float | None, earlier_attempts: int, chance: float) -> float:
    """`chance` is a random number from 0 to 1."""
    backoff_s = min(2.0**earlier_attempts, MAX_BACKOFF_S)
    # "Retry-After: 0" would spend every attempt within a second or two.
    return (retry_after_s or backoff_s) + chance * JITTER_S


def _http_date(text: str) -> float | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
