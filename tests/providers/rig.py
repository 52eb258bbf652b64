"""Each real provider, aimed at a loopback server."""

import json
from functools import cache

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from duebell.config import ChannelConfig
from duebell.domain.letter import Content
from duebell.providers.aws_sms import AwsSms
from duebell.providers.boto import Boto
from duebell.providers.fcm import Fcm
from duebell.providers.google_login import GoogleLogin
from duebell.providers.http import Http
from duebell.providers.ses import Ses
from duebell.providers.twilio import Twilio
from tests.support.builders import NOW, letter
from tests.support.server import Answer

SID = "AC" + "1" * 32
HOOKS = "https://hooks.example.com"
OURS, PHONE, EMAIL = "+12025550100", "+12025550143", "ana@example.com"
ADDRESSES = {"twilio": PHONE, "aws-sms": PHONE, "ses": EMAIL, "fcm": "device:1"}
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


class Rig:
    """`server` plays the provider, and `google` the token endpoint."""

    def __init__(self, server, google):
        self.server, self.google, self.now = server, google, NOW
        google.respond = lambda _: Answer(
            body={"access_token": f"bearer-{len(google.requests)}", "expires_in": 3599}
        )

    def provider(self, name, secret=None, limit_s=10, **changes):
        defaults = {"url": self.server.url, "from_": "us@example.com" if name == "ses" else OURS}
        settings = ChannelConfig(provider=name, **defaults | changes)
        if name == "twilio":
            secret = secret or CachedSecret(twilio_secret())
            return Twilio(settings, secret, HOOKS, Http(limit_s), lambda: self.now)
        if name == "fcm":
            secret = secret or CachedSecret(google_secret(self.google.url))
            login = GoogleLogin(secret, lambda: self.now)
            return Fcm(settings, login, Http(limit_s), lambda: self.now)
        if name == "ses":
            return Ses(settings, "duebell-x", Boto("sesv2", "us-east-1", settings.url, limit_s))
        boto = Boto("pinpoint-sms-voice-v2", "us-east-1", settings.url, limit_s)
        return AwsSms(settings, "duebell-x", boto, lambda: self.now)

    def send(self, name, provider=None, **changes):
        provider = provider or self.provider(name)
        provider.prepare()
        fields = {"id": "v.1:a", "to": ADDRESSES[name], "content": Content(TEXT, "Your visit")}
        return provider.send(letter(**fields | changes))

    def reply_to(self, name, answer, **options):
        """Whatever the answer, there is one call, and the reply does not quote the address."""
        self.server.respond = lambda _: answer
        reply = self.send(name, self.provider(name, **options))
        assert len(self.server.requests) == 1
        assert ADDRESSES[name].lstrip("+") not in repr(reply)
        return reply

    @property
    def request(self):
        return self.server.requests[-1]

    @property
    def json(self):
        return json.loads(self.request.body)
