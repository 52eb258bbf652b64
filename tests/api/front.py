"""The example clinic in memory, behind a resolver, called as API Gateway calls it."""

import base64
import json
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from duebell.aws.keyring import keyed_digest
from duebell.config_file import load_config
from duebell.ports import World
from duebell_tools.simulator.store import MemoryStore

CONFIG = load_config(Path(__file__).parents[2] / "examples/clinic/duebell.toml")
NOW = 1_803_913_200.0  # 2027-03-01T15:00:00Z
CALLER = "arn:aws:iam::111122223333:user/ehr"


class Surroundings:
    """As much of a Runtime and a Waker as the operations need."""

    def __init__(self, at):
        self.at, self.logged = at, []

    def now(self):
        return self.at

    def gather(self, work, items):
        return list(map(work, items))

    def log(self, event, **references):
        self.logged.append((event, references))

    def scheduler(self, channel):
        pass


def new_world(at=NOW):
    around = Surroundings(at)
    store = MemoryStore(around.now)
    return World(CONFIG, store, {}, {}, around, around, partial(keyed_digest, "test"))


def ask(app, method, path, body=None, *, headers=None, **query):
    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
    event = {
        "version": "2.0",
        "rawPath": path,
        "headers": headers or {},
        "queryStringParameters": query,
        "requestContext": {
            "stage": "$default",
            "http": {"method": method, "path": path},
            "authorizer": {"iam": {"userArn": CALLER}},
        },
        "body": base64.b64encode(raw).decode(),
        "isBase64Encoded": True,
    }
    reply = app.resolve(event, None)
    status, headers = reply["statusCode"], reply["headers"]
    assert headers["Content-Type"] == f"application/{'problem+json' if status >= 400 else 'json'}"
    return SimpleNamespace(status=status, headers=headers, body=json.loads(reply["body"]))
