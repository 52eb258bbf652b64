from pathlib import Path

import pytest

from tests.support.deployment import deployed

EXAMPLE = Path(__file__).parents[2] / "examples/clinic/duebell.toml"


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The example clinic on the local cloud, with webhooks, events and patients' names added.

    Every test that need not break its stack belongs on this one, which is deployed once.
    """
    more = '\n[hl7]\nsecret = "duebell/hl7"\n[events]\nbus = "default"'
    more += '\n[fhir]\nsecret = "duebell/fhir"\n[templates.greeting]\nsms = "{{ name }}"\n'
    with deployed(tmp_path_factory.mktemp("example"), more, head=EXAMPLE.read_text()) as deployment:
        yield deployment
