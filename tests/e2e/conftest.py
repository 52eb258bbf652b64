from pathlib import Path

import pytest

from tests.support.deployment import deployed

EXAMPLE = Path(__file__).parents[2] / "examples/clinic/duebell.toml"


def pytest_collection_modifyitems(items):
    """Those that share the example's cloud go last, so that it runs beside no other."""
    items.sort(key=lambda item: "example" in item.fixturenames)


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The example clinic on the local cloud, with a FHIR webhook added."""
    fhir = '\n[fhir]\nsecret = "duebell/fhir"\n'
    with deployed(tmp_path_factory.mktemp("example"), fhir, head=EXAMPLE.read_text()) as deployment:
        yield deployment
