"""Starts MiniStack, the AWS emulator."""

import os
import socket
import sys
import time
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException

from duebell_tools.local.environment import HOST, client_variables, write_profile
from duebell_tools.local.workspace import Job, Workspace

_START_LIMIT_S = 60

# Functions inherit the emulator's environment, and it obeys many plain names such as SERVICES
# and USE_SSL. So it gets only what Python needs to run, and to trust a provider's certificate.
_INHERITED = ("HOME", "LANG", "LD_LIBRARY_PATH", "PATH", "PYTHONPATH", "REQUESTS_CA_BUNDLE")


@dataclass(frozen=True)
class MiniStack:
    job: Job
    port: int
    env: dict[str, str]  # for its clients

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_LIMIT_S
        while not self._accepts("GET", "/_ministack/health"):
            if self.job.process.poll() is not None or time.monotonic() > deadline:
                raise self.job.failure("did not start")
            time.sleep(0.05)

    def create_bucket(self, name: str) -> None:
        if not self._accepts("PUT", f"/{name}"):
            raise self.job.failure(f"did not create the bucket {name}")

    def _accepts(self, method: str, path: str) -> bool:
        connection = HTTPConnection(HOST, self.port, timeout=5)  # unlike urllib, knows no proxy
        try:
            connection.request(method, path)
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()


def start(space: Workspace, region: str) -> MiniStack:
    port = _free_port()
    env = client_variables(port, region) | write_profile(space.folder)
    settings = {
        "BIND_HOST": HOST,  # the default is every interface
        "MINISTACK_HOST": HOST,
        "MINISTACK_REGION": region,
        "GATEWAY_PORT": str(port),
        "AUTH": "true",  # a missing grant fails here, and not first in production
        "IOT_MTLS_ENABLED": "0",  # these two would open fixed ports
        "SFTP_ENABLED": "0",
        "DOCKER_HOST": f"unix://{space.folder}/no-docker",  # or it reaps the user's containers
    }
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    command = [sys.executable, "-m", "ministack"]
    return MiniStack(space.start("the emulator", command, inherited | env | settings), port, env)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])
