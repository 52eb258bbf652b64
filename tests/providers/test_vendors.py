"""A new SMS vendor is one module and one row."""

import sys
from types import SimpleNamespace

import pytest

from duebell.api.hooks import hook_routes, hooks_app
from duebell.config_file.loading import ConfigError, load_config
from duebell.domain.patients.consent import Consent
from duebell.domain.providers.provider import AddressBlocked
from duebell.domain.providers.vendors import VENDORS, Vendor
from duebell.providers.adapter import Adapter, CallbackAnswer, Forged
from duebell_tools.simulator.offline import StillRuntime, offline
from duebell_tools.simulator.store import MemoryStore
from tests.support.builders import ACCEPTED, NOW

CONFIG = 'name = "t"\nregion = "us-east-1"\n[channels.sms]\nprovider = "acme"\n'


class Acme(Adapter):
    def prepare(self):
        pass

    def send(self, message):
        return ACCEPTED

    def read_callback(self, callback):
        if callback.headers.get("x-acme") != "signed":
            raise Forged
        return CallbackAnswer([AddressBlocked("sms", callback.body, "stop")])


@pytest.fixture
def load(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "duebell.providers.acme", SimpleNamespace(Acme=Acme))
    row = Vendor("acme:Acme", ("sms",), ("from_",), default_rate=3, reports_by="hook")
    monkeypatch.setitem(VENDORS, "acme", row)

    def loaded(text):
        (tmp_path / "duebell.toml").write_text(text)
        return load_config(tmp_path / "duebell.toml")

    return loaded


def test_its_row_decides_what_the_config_needs(load):
    with pytest.raises(ConfigError, match="from: is required for the acme provider"):
        load(CONFIG)
    settings = load(CONFIG + 'from = "x"').channels["sms"]
    assert (settings.rate, hook_routes("sms", settings)) == (3, [("POST", "/hooks/acme")])


@pytest.mark.parametrize(("proof", "status", "blocks"), [("signed", 204, 1), ("", 403, 0)])
def test_its_callbacks_are_routed_to_its_module(load, proof, status, blocks):
    deps = offline(load(CONFIG + 'from = "x"'), StillRuntime(NOW), MemoryStore())
    request = {"rawPath": "/hooks/acme", "rawQueryString": "", "headers": {"X-Acme": proof}}
    request |= {"requestContext": {"stage": "$default", "http": {"method": "POST"}}}
    assert hooks_app(deps).resolve(request | {"body": "+12025550143"}, None)["statusCode"] == status
    assert len(deps.store.all(Consent)) == blocks
