from pathlib import Path

import pytest

from tests.support.deployment import deployed
from tests.support.receiver import SECRET, events_toml
from tests.support.server import Server

EXAMPLE = Path(__file__).parents[2] / "examples/clinic/duebell.toml"


@pytest.fixture(scope="session")
def receiver():
    """The example clinic posts its events here."""
    with Server() as server:
        yield server


@pytest.fixture(scope="session")
def example(tmp_path_factory, receiver):
    """The example clinic on the local cloud, with webhooks, events and patients' names added.

    Every test that need not break its stack belongs on this one, which is deployed once.
    """
    more = '\n[hl7]\nsecret = "duebell/hl7"' + events_toml(receiver.url, "json") + 'bus = "default"'
    more += '\n[fhir]\nsecret = "duebell/fhir"\n[templates.greeting]\nsms = "{{ name }}"\n'
    with deployed(tmp_path_factory.mktemp("example"), more, head=EXAMPLE.read_text()) as deployment:
        deployment.client("secretsmanager").create_secret(
            Name="duebell/events", SecretString=SECRET
        )
        yield deployment
