import os
from contextlib import ExitStack

import pytest
from hypothesis import settings

from duebell_tools.local import emulator, isolated
from tests.support.clinic import Clinic
from tests.support.office import Office
from tests.support.server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """No test can find a real account, whatever the shell has set."""
    safe = isolated({"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.devnull})
    os.environ.clear()
    os.environ.update(safe, AWS_SHARED_CREDENTIALS_FILE=os.devnull)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a stack go to one worker, so that each stack is deployed only once."""
    for item in items:
        if item.path.parent.name in ("e2e", "stacks"):
            shared = "example" in item.fixturenames
            item.add_marker(pytest.mark.xdist_group("example" if shared else item.path.stem))
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: "example" in item.fixturenames)


@pytest.fixture(scope="session")
def aws():
    """Makes boto3 clients for a bare emulator."""
    import boto3

    from duebell.aws.clients import QUICK, botocore_session

    with emulator() as cloud:
        core = botocore_session()
        session = boto3.Session("test", "test", region_name="us-east-1", botocore_session=core)
        url = cloud.env["AWS_ENDPOINT_URL"]
        yield lambda service: session.client(service, endpoint_url=url, config=QUICK)


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def open_clinic():
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Clinic(**settings))


@pytest.fixture
def clinic(open_clinic):
    return open_clinic()


@pytest.fixture
def open_office(tmp_path):
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(Office(tmp_path, *args, **options))


@pytest.fixture
def office(open_office):
    return open_office()
