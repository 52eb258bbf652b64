import traceback

import pytest

from duebell.handlers.listening import Fault, discreetly


def test_an_error_is_located_without_its_text():
    number = "+12025550143"
    with (
        pytest.raises(Fault, match=r"KeyError at .*test_listening\.py:\d+") as raised,
        discreetly(),
    ):
        raise KeyError(number)
    assert number not in "".join(traceback.format_exception(raised.value))
