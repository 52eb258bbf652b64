"""Checks `[staff]`, which says how people sign in."""

import re
from collections.abc import Iterator

from duebell.config.model import (
    StaffConfig,
)
from duebell.config.validation import FieldError
from duebell.config_file.checks.values import (
    SECRET_NAME,
    url_fault,
)
from duebell.domain.limits import MAX_SESSION_S, MIN_IDLE_S


def check_staff(staff: StaffConfig) -> Iterator[FieldError]:
    if staff.issuer is None:
        if staff.secret is not None:
            yield FieldError("staff.issuer", "is required with staff.secret; Cognito needs neither")
    elif cause := url_fault(staff.issuer):
        yield FieldError("staff.issuer", cause)
    elif re.search(r"[?#]|/\.well-known/", staff.issuer):
        yield FieldError("staff.issuer", "must be the issuer alone, with no query or /.well-known/")
    if staff.secret is None:
        if staff.issuer is not None:
            cause = "is required with staff.issuer, for the client's id and secret"
            yield FieldError("staff.secret", cause)
    elif not SECRET_NAME.fullmatch(staff.secret):
        yield FieldError("staff.secret", "must be a name in Secrets Manager, such as duebell/staff")
    try:
        is_in_range = MIN_IDLE_S <= staff.idle_s <= MAX_SESSION_S
    except ValueError:
        is_in_range = False
    if not is_in_range:
        yield FieldError("staff.idle", "must be a duration from 1m to 12h, such as 15m")
