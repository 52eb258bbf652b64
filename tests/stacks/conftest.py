import pytest

from tests.stacks.everything import EVERYTHING
from tests.stacks.synthesized import Synthesized


@pytest.fixture(scope="session")
def everything(tmp_path_factory):
    return Synthesized(EVERYTHING, tmp_path_factory.mktemp("everything"))
