"""The local cloud leads nowhere but to the emulator, and leaves nothing behind."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from duebell.config.model import Config, StaffConfig
from duebell_tools.local import LocalCloudError, emulator, isolated, local_cloud, staff_accounts
from duebell_tools.local.staff import with_local_sign_in
from duebell_tools.local.workspace import workspace

# Its grandchild stands for a Lambda worker, and holds a connection open for as long as it lives.
OWNER = """
import os, signal, sys, time
from duebell_tools.local.workspace import workspace
signal.signal(signal.SIGINT, signal.default_int_handler)  # ignored in a background job
worker = f"import socket, time; s = socket.create_connection(('127.0.0.1', {sys.argv[1]})); "
with workspace() as space:
    print(space.folder, flush=True)
    command = ["sh", "-c", '"$@" & wait', "sh", sys.executable, "-c", worker + "time.sleep(600)"]
    space.start("job", command, os.environ)
    time.sleep(600)
"""


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@pytest.fixture
def working_shell(listener, tmp_path, monkeypatch):
    """A shell set up for an account and a proxy, both of which the listener stands for."""
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    (tmp_path / "config").write_text(f"[profile work]\nendpoint_url = {url}\n")
    variables = {
        "AWS_PROFILE": "work",
        "AWS_CONFIG_FILE": str(tmp_path / "config"),
        "AWS_ACCESS_KEY_ID": "work",
        "AWS_SECRET_ACCESS_KEY": "work",
        "AWS_SESSION_TOKEN": "work",
        "AWS_ENDPOINT_URL": url,
        "AWS_ENDPOINT_URL_SNS": url,
        "AWS_USE_FIPS_ENDPOINT": "true",
        "CDK_DEFAULT_ACCOUNT": "work",
        "HTTP_PROXY": url,
        "http_proxy": url,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return variables


def test_isolated_drops_what_leads_elsewhere(working_shell):
    env = isolated({"AWS_REGION": "eu-west-1"})
    assert not env.keys() & working_shell.keys()
    assert (env["AWS_REGION"], env["PATH"]) == ("eu-west-1", os.environ["PATH"])


@pytest.mark.usefixtures("working_shell")
def test_its_variables_overrule_a_working_shell(listener):
    calls = "import boto3; boto3.client('sqs').list_queues(); boto3.client('sns').list_topics()"
    with emulator() as cloud:
        command = [sys.executable, "-c", calls]
        subprocess.run(command, env=os.environ | cloud.env, check=True, timeout=60)
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept()
    with pytest.raises(ProcessLookupError):
        os.kill(cloud.pid, 0)
    assert not cloud.log.parent.exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_owners_process_group(listener, ending):
    listener.settimeout(60)
    with subprocess.Popen(
        [sys.executable, "-c", OWNER, str(listener.getsockname()[1])],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as owner:
        try:
            worker, _ = listener.accept()
        finally:
            os.killpg(owner.pid, ending)
        folder, _ = owner.communicate(timeout=60)  # the reaper holds stderr until it is done
    with worker:
        worker.settimeout(60)
        assert worker.recv(1) == b""
    assert not Path(folder.strip()).exists()


def test_a_failed_step_shows_its_cause():
    with workspace() as space:
        job = space.start("cdk deploy", [sys.executable, "-c", "exit('no such bucket')"], {})
        with pytest.raises(LocalCloudError, match="cdk deploy failed:\nno such bucket"):
            job.finish(timeout_s=60)


def test_a_missing_node_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    config = Path(__file__).parents[2] / "duebell.toml"
    with pytest.raises(LocalCloudError, match=r"needs Node\.js 20"), local_cloud(config, print):
        pass


@pytest.mark.parametrize(
    ("issuer", "used", "accounts"),
    [("https://login.example.com", None, 2), ("http://127.0.0.1:9", "http://127.0.0.1:9", 0)],
)
def test_staff_sign_in_at_no_provider_beyond_this_machine(issuer, used, accounts):
    staff = StaffConfig(issuer=issuer, secret="duebell/staff", idle="5m")
    config = Config(name="test", region="us-east-1", channels={}, staff=staff)
    local = with_local_sign_in(config).staff
    assert (local.issuer, local.idle, len(staff_accounts(config))) == (used, "5m", accounts)
