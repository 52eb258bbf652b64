import pytest

from tests.stack.everything import EVERYTHING
from tests.stack.synthesized import Synthesized


@pytest.fixture(scope="session")
def everything(tmp_path_factory):
    return Synthesized(EVERYTHING, tmp_path_factory.mktemp("everything"))
