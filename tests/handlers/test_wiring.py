import traceback

import pytest

from duebell.handlers.wiring import RedactedError, redact_errors


def test_an_error_is_located_without_its_text():
    number = "+12025550143"
    with (
        pytest.raises(RedactedError, match=r"KeyError at .*test_wiring\.py:\d+") as raised,
        redact_errors(),
    ):
        raise KeyError(number)
    assert number not in "".join(traceback.format_exception(raised.value))
