"""The example clinic in memory, behind a resolver, called as API Gateway calls it."""

import base64
import json
from pathlib import Path
from types import SimpleNamespace

from duebell.config_file.loading import load_config
from duebell_tools.simulator.offline import StillRuntime, offline
from duebell_tools.simulator.store import MemoryStore

CONFIG = load_config(Path(__file__).parents[2] / "examples/clinic/duebell.toml")
NOW = 1_803_913_200.0  # 2027-03-01T15:00:00Z
CALLER = "arn:aws:iam::111122223333:user/ehr"


class _Ticking(StillRuntime):
    """No two requests arrive at the very same moment."""

    def now(self):
        self.at += 1e-5
        return self.at


def new_deps(at=NOW):
    runtime = _Ticking(at)
    return offline(CONFIG, runtime, MemoryStore(runtime.now))


def request(method, path, raw, headers=None, **query):
    return {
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


def ask(app, method, path, body=None, *, headers=None, **query):
    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
    reply = app.resolve(request(method, path, raw, headers, **query), None)
    status, headers = reply["statusCode"], reply["headers"]
    usual = "problem+json" if status >= 400 else "json"
    media_type = "fhir+json" if path.startswith("/hooks/fhir") else usual
    assert headers["Content-Type"] == f"application/{media_type}"
    return SimpleNamespace(status=status, headers=headers, body=json.loads(reply["body"]))
