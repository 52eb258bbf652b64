"""Each real provider, aimed at a loopback server."""

import json
from dataclasses import replace
from functools import cache

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from duebell.config.model import ChannelConfig, Config
from duebell.domain.providers.provider import Content
from duebell.providers.adapter import adapter_of
from duebell_tools.simulator.offline import StillRuntime, offline
from duebell_tools.simulator.store import MemoryStore
from tests.support.builders import NOW, message
from tests.support.server import Answer

SID = "AC" + "1" * 32
HOOKS = "https://hooks.example.com"
OURS, PHONE, EMAIL = "+12025550100", "+12025550143", "ana@example.com"
ADDRESSES = {"twilio": PHONE, "aws-sms": PHONE, "ses": EMAIL, "fcm": "device:1"}
SUCCESS = {"sid": "m", "name": "m", "MessageId": "m"}  # what each takes for an acceptance
TEXT = "Visit at 2:30 PM, Zoë & co"


class CachedSecret:
    """Like the real one, it shows a new `value` only once it is told to forget."""

    def __init__(self, value):
        self.value, self.fetches, self._cached = value, 0, None

    def read(self):
        if self._cached is None:
            self._cached, self.fetches = self.value, self.fetches + 1
        return self._cached

    def forget(self):
        self._cached = None


def twilio_secret(token="t0ken"):
    return json.dumps({"account_sid": SID, "auth_token": token})


@cache
def private_key():
    return rsa.generate_private_key(65537, 2048)


def private_pem():
    return private_key().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def google_secret(url, **changes):
    account = {
        "type": "service_account",
        "project_id": "clinic",
        "client_email": "duebell@clinic.example.com",
        "private_key": private_pem().decode(),
        "private_key_id": "k1",
        "token_uri": f"{url}/token",
    }
    return json.dumps(account | changes)


def adapter(settings, secret, now=lambda: NOW, limit_s=10):
    runtime = StillRuntime(NOW)
    runtime.now = now
    config = Config(name="x", region="us-east-1", channels={})
    deps = replace(
        offline(config, runtime, MemoryStore()), secret=lambda _: secret, hooks_url=HOOKS
    )
    return adapter_of(settings.vendor)(deps, settings, limit_s)


class Rig:
    """`server` plays the provider, and `google` the token endpoint."""

    def __init__(self, server, google):
        self.server, self.google, self.now = server, google, NOW
        google.respond = lambda _: Answer(
            body={"access_token": f"bearer-{len(google.requests)}", "expires_in": 3599}
        )

    def secret(self, name):
        secrets = {"fcm": google_secret(self.google.url), "twilio": twilio_secret()}
        return CachedSecret(secrets.get(name, "t0ken"))

    def provider(self, name, secret=None, limit_s=10, **changes):
        defaults = {"url": self.server.url, "from_": "us@example.com" if name == "ses" else OURS}
        settings = ChannelConfig(provider=name, **defaults | changes)
        return adapter(settings, secret or self.secret(name), lambda: self.now, limit_s)

    def send(self, name, provider=None, **changes):
        provider = provider or self.provider(name)
        provider.prepare()
        fields = {"id": "v.1:a", "to": ADDRESSES[name], "content": Content(TEXT, "Your visit")}
        return provider.send(message(**fields | changes))

    def result_of(self, name, answer, **options):
        """Whatever the answer, there is one call, and the reply does not quote the address."""
        self.server.respond = lambda _: answer
        result = self.send(name, self.provider(name, **options))
        assert len(self.server.requests) == 1
        assert ADDRESSES[name].lstrip("+") not in repr(result)
        return result

    @property
    def request(self):
        return self.server.requests[-1]

    @property
    def json(self):
        return json.loads(self.request.body)
