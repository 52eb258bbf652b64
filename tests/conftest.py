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

# The longest groups, in the order in which they start. Those that mostly wait alternate with those
# that compute.
FIRST_GROUPS = ("test_webhook_stack", "stacks", "test_console", "test_boundary", "test_checkers")


def pytest_configure():
    """No test can find a real account, whatever the shell has set."""
    safe = isolated({"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.devnull})
    os.environ.clear()
    os.environ.update(safe, AWS_SHARED_CREDENTIALS_FILE=os.devnull)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each group goes to one worker. The groups start first, and short tests fill the gaps."""
    for item in items:
        if group := _group_of(item):
            item.add_marker(pytest.mark.xdist_group(group))
            item.add_marker(pytest.mark.slow)
    items.sort(key=_place_of)


def _group_of(item):
    """Tests that share something costly: a deployment, CDK and cfn-lint, or finished runs."""
    if "example" in item.fixturenames:
        return "example"
    if item.path.parent.name == "stacks":
        return "stacks"
    if item.path.parent.name == "e2e" or item.path.stem == "test_checkers":
        return item.path.stem
    return None


def _place_of(item):
    group = _group_of(item)
    if group in FIRST_GROUPS:
        return FIRST_GROUPS.index(group), group
    return len(FIRST_GROUPS) + (group is None), group or ""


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
