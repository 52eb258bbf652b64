"""The emulator enforces no IAM, so each role is checked against what its simulated code does."""

import json
from collections import defaultdict
from dataclasses import replace

from duebell_tools.simulator.clinic.model import ModelClinic
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.storm.model import Storm

ACTIONS = {
    "get": "GetItem",
    "get_many": "BatchGetItem",
    "get_all": "BatchGetItem",
    "put_all": "PutItem",
    "put": "PutItem",
    "restate": "PartiQLUpdate",
    "add": "UpdateItem",
    "delete": "DeleteItem",
    "scan": "Scan",
    "keys": "Query",
}
FUNCTIONS = {"hooks": ["hooks", "events"], "api": ["api-act"]}


class Watched:
    def __init__(self, store, asked):
        self._store, self._asked = store, asked

    def __getattr__(self, name):
        def call(*args, **kwargs):
            self._asked.add((ACTIONS[name], f"/index/{args[0]}" if name == "keys" else ""))
            return getattr(self._store, name)(*args, **kwargs)

        return call


def test_each_role_allows_what_its_code_asks_of_the_table(everything, monkeypatch):
    asked, invoke = defaultdict(set), Cloud.invoke

    def watched(cloud, job, function):
        def run(deps, invocation):
            return function(replace(deps, store=Watched(deps.store, asked[job])), invocation)

        return invoke(cloud, job, run)

    monkeypatch.setattr(Cloud, "invoke", watched)
    for seed in range(12):
        ModelClinic(seed).live()
        Storm(seed).live()
    assert ("UpdateItem", "") in asked["send-sms"]
    assert [
        (name, action, index)
        for job, calls in asked.items()
        for name in FUNCTIONS.get(job, [job])
        for action, index in calls
        if not any(
            granted == f"dynamodb:{action}" and index in json.dumps(resource)
            for granted, resource in everything.grants(name)
        )
    ] == []
