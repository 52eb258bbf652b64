"""The real stack on the local cloud, driven as a user drives it."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import boto3

from duebell.config_file.loading import load_config
from duebell.operations.dispatcher import OPERATIONS
from duebell_tools.local import isolated
from tests.support.command import run_duebell

DUEBELL = Path(sys.executable).with_name("duebell")
HEAD = 'name = "test"\nregion = "us-east-1"\ntimezone = "UTC"\nquiet_hours = "off"\n'


def webhook_channel(name, url, **settings):
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in ({"url": url} | settings).items()]
    return f'[channels.{name}]\nprovider = "webhook"\n' + "".join(lines)


def eventually(check, limit_s=180):
    """The limit only keeps a failure from hanging."""
    began_at = time.monotonic()
    while not (result := check()):
        waited_s = time.monotonic() - began_at
        assert waited_s < limit_s, "it never happened"
        time.sleep(min(3, 0.2 + waited_s / 5))  # A long wait leaves the CPU to other tests.
    return result


class Deployment:
    def __init__(self, config, env, process):
        self.config, self.env, self.process = config, env, process
        self.client = cache(self._connect)

    def run(self, command, *words, stdin=""):
        line = [command, "--config", str(self.config), *map(str, words)]
        return run_duebell(line, isolated(self.env), stdin)

    def lines(self, command, *words, stdin=""):
        done = self.run(command, *words, "--json", stdin=stdin)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def ask(self, command, *words, stdin=""):
        (result,) = self.lines(command, *words, stdin=stdin)
        return result

    def take(self, records):
        return self.ask("import", "-", stdin="".join(json.dumps(r) + "\n" for r in records))

    def invoke(self, operation, **fields):
        """For polling the stack, at a fraction of a command's CPU."""
        function = load_config(self.config).function_name(OPERATIONS[operation].ROLE)
        event = json.dumps({"operation": operation} | fields)
        reply = self.client("lambda").invoke(FunctionName=function, Payload=event)
        result = json.load(reply["Payload"])
        assert not result.keys() & {"error", "errorMessage"}, result
        return result

    def state(self, id):
        return self.invoke("show", id=id)["state"]

    def status(self, channel):
        return self.invoke("status")["channels"][channel]

    def _connect(self, service):
        session = boto3.Session("test", "test", region_name="us-east-1")
        return session.client(service, endpoint_url=self.env["AWS_ENDPOINT_URL"])

    def sender_pids(self, channel):
        """Of this deployment's own Lambda workers."""
        listing = subprocess.check_output(["ps", "-Awwo", "pid=,command="], text=True)
        folder = str(Path(self.env["AWS_CONFIG_FILE"]).parent)
        ours = [line for line in listing.splitlines() if folder in line]
        return [int(line.split()[0]) for line in ours if f"-send-{channel}-" in line]


@contextmanager
def deployed(folder, toml, head=HEAD):
    config, ready = folder / "duebell.toml", folder / "env"
    config.write_text(head + toml)
    command = [DUEBELL, "local", "--config", config, "--env-file", ready]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: process.poll() is not None or (ready.exists() and ready.read_text()))
            assert process.poll() is None
            env = dict(line.split("=", 1) for line in ready.read_text().splitlines())
            yield Deployment(config, env, process)
        finally:
            process.terminate()
    assert process.returncode == 0
