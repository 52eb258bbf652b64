from contextlib import ExitStack

import pytest

from tests.support.clinic import Clinic


@pytest.fixture
def open_clinic():
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Clinic(**settings))


@pytest.fixture
def clinic(open_clinic):
    return open_clinic()
