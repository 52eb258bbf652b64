import hashlib
import json
import secrets
from base64 import b64encode, urlsafe_b64encode
from functools import cache
from threading import Event
from unittest.mock import Mock
from urllib.parse import parse_qsl, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey, RSAKey

from duebell.config.model import Config
from duebell.domain.staff import StaffSession
from duebell.operations.staff import AddStaff, ListStaff, RemoveStaff
from duebell.ports import NotReady
from duebell.staff.oidc import Client, IdentityProvider
from duebell.staff.sessions import resume_session
from duebell.staff.sign_in import SignIn, SignInFailed, SignInUnavailable
from duebell_tools.simulator.offline import StillRuntime, offline
from duebell_tools.simulator.store import MemoryStore
from tests.support.server import Answer, Server

NOW = 1_800_000_000
APP, EMAIL = "https://staff.example", "kim@example.com"
DISCOVERY = "/.well-known/openid-configuration"


@cache
def rsa_key(kid, which=0):
    return RSAKey.generate_key(2048, {"kid": kid})


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


class OpenIdProvider:
    """It checks what a real one does: the client, the redirect URI, PKCE, and a code's one use."""

    def __init__(self, server, runtime):
        self.server, self._runtime, self._grants = server, runtime, {}
        self.key = self.published = rsa_key("first")
        self.algorithm, self.client_secret, self.profile, self.broken = "RS256", "hunter2", {}, {}
        url = server.url
        self.document = {
            "issuer": url,
            "authorization_endpoint": f"{url}/authorize",
            "token_endpoint": f"{url}/token",
            "jwks_uri": f"{url}/keys",
            "userinfo_endpoint": f"{url}/userinfo",
            "end_session_endpoint": f"{url}/logout",
        }
        server.respond = self._respond

    def authorize(self, url, **changed):
        """Somebody signs in. Returns the query that their browser takes back."""
        asked, now, code = query_of(url), int(self._runtime.now()), secrets.token_hex()
        claims = {"iss": self.document["issuer"], "aud": asked["client_id"], "sub": "kim-1"}
        claims |= {"iat": now, "exp": now + 300, "auth_time": now, "nonce": asked["nonce"]}
        claims |= {"email": EMAIL, "email_verified": True} | changed
        self._grants[code] = asked, {k: v for k, v in claims.items() if v is not None}
        return {"code": code, "state": asked["state"]}

    def calls_to(self, path):
        return sum(request.path == path for request in self.server.requests)

    def _respond(self, request):
        if request.path in self.broken:
            return self.broken[request.path]
        if request.path == "/token":
            return self._token(request, dict(parse_qsl(request.body.decode())))
        if request.path == "/userinfo" and request.headers["Authorization"] != "Bearer access":
            return Answer(401)
        keys = {"keys": [self.published.as_dict(private=False)]}
        pages = {DISCOVERY: self.document, "/keys": keys, "/userinfo": self.profile}
        return Answer(body=pages[request.path])

    def _token(self, request, form):
        basic = f"Basic {b64encode(f'duebell:{self.client_secret}'.encode()).decode()}"
        if not self.client_secret:
            is_client = form.get("client_id") == "duebell" and "client_secret" not in form
        elif self.document.get("token_endpoint_auth_methods_supported") == ["client_secret_post"]:
            is_client = form.get("client_secret") == self.client_secret
        else:
            is_client = request.headers["Authorization"] == basic
        if not is_client:
            return Answer(401, body={"error": "invalid_client"})
        asked, claims = self._grants.pop(form["code"], ({}, {}))
        verifier = form["code_verifier"]
        proof = urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        expected = asked.get("code_challenge"), asked.get("redirect_uri")
        if expected != (proof, form["redirect_uri"]) or not 43 <= len(verifier) <= 128:
            return Answer(400, body={"error": "invalid_grant"})
        header = {"alg": self.algorithm, "kid": self.key.kid}
        id_token = jwt.encode(header, claims, self.key, algorithms=[self.algorithm])
        return Answer(body={"id_token": id_token, "access_token": "access", "token_type": "Bearer"})


class Rig:
    def __init__(self, server, deps=None):
        config = Config(name="t", region="us-east-1", channels={})
        self.deps = deps or offline(config, StillRuntime(NOW), MemoryStore())
        AddStaff(email=EMAIL, role="desk").run(self.deps)
        self.provider = OpenIdProvider(server, self.deps.runtime)
        secret = json.dumps({"client_id": "duebell", "client_secret": "hunter2"})
        self.secret = Mock(**{"read.return_value": secret})
        self.connect(server.url, self.secret)

    def connect(self, issuer, client, **options):
        provider = IdentityProvider(self.deps.runtime, issuer, client, **options)
        self.sign_in = SignIn(self.deps, f"{APP}/", provider)

    def start(self, next_path="/", **claims):
        url, cookie = self.sign_in.begin(next_path)
        return self.provider.authorize(url, **claims), cookie

    def enter(self, **claims):
        token, _ = self.sign_in.finish(*self.start(**claims))
        return resume_session(self.deps, token, is_activity=True).email

    def refusal(self, query, cookie):
        """Returns the reason that was logged."""
        sessions = len(self.deps.store.all(StaffSession))
        with pytest.raises(SignInFailed) as failure:
            self.sign_in.finish(query, cookie)
        assert len(self.deps.store.all(StaffSession)) == sessions
        event, about = self.deps.runtime.logged[-1]
        assert (event == "audit") != isinstance(failure.value, SignInUnavailable)
        assert "@" not in str(failure.value)
        for secret in filter(None, ("hunter2", cookie, *query.values())):
            assert secret not in f"{failure.value} {about}"
        return about["reason"]


@pytest.fixture
def rig(server):
    return Rig(server)


def test_an_invited_person_signs_in_and_lands_where_they_were_going(rig):
    url, cookie = rig.sign_in.begin("/calls?day=tomorrow")
    wanted = {"response_type": "code", "prompt": "login", "code_challenge_method": "S256"}
    wanted |= {"redirect_uri": f"{APP}/callback", "scope": "openid email"}
    assert query_of(url).items() >= wanted.items()
    assert cookie.partition(".")[0] not in url
    token, path = rig.sign_in.finish(rig.provider.authorize(url, email="Kim@Example.COM"), cookie)
    assert (rig.sign_in.url, path) == (APP, "/calls?day=tomorrow")
    assert resume_session(rig.deps, token, is_activity=True).email == EMAIL
    assert rig.deps.runtime.logged == [("audit", {"operation": "sign-in", "by": EMAIL})]
    assert ListStaff().run(rig.deps).staff[0].has_signed_in


@pytest.mark.parametrize(
    "path",
    [
        "",
        "calls",
        "//a.example",
        "/\\a.example",
        "/\t/a.example",
        "https://a.example",
        "/a\n",
        "/é",
    ],
)
def test_nobody_is_sent_on_to_another_site(rig, path):
    assert rig.sign_in.finish(*rig.start(path))[1] == "/"


@pytest.mark.parametrize(
    ("claims", "reason"),
    [
        ({"iss": "https://other.example"}, "bad-iss"),
        ({"aud": "another-app"}, "bad-aud"),
        ({"aud": ["duebell", "another-app"], "azp": "another-app"}, "bad-azp"),
        ({"exp": NOW - 61}, "bad-exp"),
        ({"exp": None}, "bad-exp"),
        ({"nonce": "another"}, "bad-nonce"),
        ({"nonce": None}, "bad-nonce"),
        ({"sub": ""}, "bad-sub"),
        ({"auth_time": "now"}, "bad-auth_time"),
        ({"auth_time": NOW - 61}, "earlier-sign-in"),
        ({"email_verified": False}, "no-verified-email"),
        ({"email_verified": "false"}, "no-verified-email"),
        ({"email": "lee@example.com"}, "not-invited"),
        ({"email": "\N{KELVIN SIGN}im@example.com"}, "not-invited"),
    ],
)
def test_a_token_that_does_not_prove_an_invited_person_is_refused(rig, claims, reason):
    assert rig.refusal(*rig.start(**claims)) == reason
    assert "lee@" not in str(rig.deps.runtime.logged)
    assert not ListStaff().run(rig.deps).staff[0].has_signed_in


def test_a_provider_need_not_say_when_or_whether_it_verified(rig):
    assert rig.enter(auth_time=None, email_verified=None) == EMAIL


def test_an_address_that_the_token_lacks_is_asked_for(rig):
    rig.provider.profile = {"sub": "kim-1", "email": EMAIL}
    assert rig.enter(email=None) == EMAIL
    rig.provider.profile = {"sub": "lee-1", "email": EMAIL}
    assert rig.refusal(*rig.start(email=None)) == "bad-sub"
    rig.provider.profile = {"sub": "kim-1"}
    assert rig.refusal(*rig.start(email=None)) == "no-verified-email"


@pytest.mark.parametrize("kid", ["first", "unknown"])
def test_a_signature_by_another_key_is_refused(rig, kid):
    rig.provider.key = rsa_key(kid, 1)
    assert rig.refusal(*rig.start()) == "bad-token"


def test_so_is_one_by_a_shared_key(rig):
    shared = OctKey.generate_key(256, {"kid": "shared"})
    rig.provider.key, rig.provider.algorithm = shared, "HS256"
    rig.provider.broken["/keys"] = Answer(body={"keys": [shared.as_dict(private=True)]})
    assert rig.refusal(*rig.start()) == "bad-token"


def test_discovery_and_keys_are_cached_and_a_new_key_is_fetched(rig):
    provider = rig.provider
    assert [rig.enter(), rig.enter()] == [EMAIL] * 2
    assert (provider.calls_to(DISCOVERY), provider.calls_to("/keys")) == (1, 1)
    provider.key = provider.published = ECKey.generate_key("P-256", {"kid": "second"})
    provider.algorithm = "ES256"
    assert rig.enter() == EMAIL


def test_a_withdrawn_key_stops_working_within_the_hour(rig):
    rig.enter()
    rig.provider.published = rsa_key("second")
    rig.deps.runtime.sleep(3600)
    assert rig.refusal(*rig.start()) == "bad-token"


def test_an_answer_counts_only_in_the_browser_that_asked_and_only_once(rig):
    (query, cookie), (other_query, other_cookie) = rig.start(), rig.start()
    assert rig.refusal(query, "") == "no-login-cookie"
    assert rig.refusal(query, other_cookie) == "other-state"
    assert rig.refusal(query, cookie + b"/a".hex()) == "other-state"
    assert rig.refusal(query | {"state": "é"}, cookie) == "other-state"
    assert rig.refusal(query | {"code": other_query["code"]}, cookie) == "code-refused"
    assert rig.refusal({"state": query["state"], "error": "access_denied"}, cookie) == "no-code"
    rig.sign_in.finish(query, cookie)
    assert rig.refusal(query, cookie) == "code-refused"


def test_a_sign_in_must_finish_within_ten_minutes(rig):
    started = rig.start(exp=NOW + 3600)
    rig.deps.runtime.sleep(601)
    assert rig.refusal(*started) == "too-slow"


def test_an_address_stays_with_its_first_account_until_it_is_invited_anew(rig):
    rig.enter()
    AddStaff(email=EMAIL, role="manager").run(rig.deps)
    assert rig.refusal(*rig.start(sub="kim-2")) == "other-account"
    assert rig.deps.runtime.logged[-1][1]["by"] == EMAIL
    RemoveStaff(email=EMAIL).run(rig.deps)
    assert rig.refusal(*rig.start()) == "not-invited"
    AddStaff(email=EMAIL, role="desk").run(rig.deps)
    assert rig.enter(sub="kim-2") == EMAIL


def test_staff_can_still_sign_in_after_the_clinic_changes_its_provider(rig):
    rig.enter()
    with Server() as second:
        moved = Rig(second, rig.deps)
        assert moved.enter(sub="kim-2") == EMAIL
        assert moved.refusal(*moved.start()) == "other-account"


def test_a_provider_that_wants_the_secret_in_the_form_gets_it_there(rig):
    rig.provider.document["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
    assert rig.enter() == EMAIL


def test_an_issuer_may_end_in_a_slash(rig):
    rig.provider.document["issuer"] += "/"
    assert rig.enter() == EMAIL


def test_a_public_client_whose_document_is_not_at_its_issuer(rig, server):
    issuer = rig.provider.document["issuer"] = f"{server.url}/elsewhere"
    rig.provider.client_secret = ""
    options = {"discovery_url": server.url + DISCOVERY, "return_parameter": "logout_uri"}
    rig.connect(issuer, Client("duebell", ""), **options)
    assert rig.enter() == EMAIL
    assert query_of(rig.sign_in.sign_out_url())["logout_uri"] == f"{APP}/signed-out"


def test_a_refused_secret_is_read_anew(rig):
    rig.provider.client_secret = "rotated"
    assert rig.refusal(*rig.start()) == "client-refused"
    rig.secret.forget.assert_called_once()


@pytest.mark.parametrize(
    ("path", "answer", "reason"),
    [
        ("/token", None, "token-unreachable"),
        ("/token", Answer(503), "token-unreachable"),
        ("/token", Answer(body=b"<html>"), "token-malformed"),
        ("/token", Answer(307, {"Location": "/keys"}), "token-malformed"),
        ("/token", Answer(body={"access_token": "access"}), "no-id-token"),
        ("/token", Answer(body={"id_token": "a.b.c"}), "bad-token"),
        ("/keys", Answer(404), "keys-unreachable"),
        ("/keys", Answer(body={"keys": []}), "keys-malformed"),
        ("/keys", Answer(body=[]), "keys-malformed"),
    ],
)
def test_a_broken_provider_lets_nobody_in_until_it_is_mended(rig, path, answer, reason):
    rig.provider.broken[path] = answer
    assert rig.refusal(*rig.start()) == reason
    rig.provider.broken.clear()
    assert rig.enter() == EMAIL


def unavailable_because(rig):
    with pytest.raises(SignInUnavailable):
        rig.sign_in.begin("/")
    assert rig.sign_in.sign_out_url() == f"{APP}/signed-out"
    return rig.deps.runtime.logged[-1][1]["reason"]


@pytest.mark.parametrize(
    ("changed", "reason"),
    [
        ({"issuer": "https://other.example"}, "other-issuer"),
        ({"token_endpoint": "http://127.0.0.1:9/token"}, "endpoint-not-https"),
        ({"jwks_uri": None}, "discovery-malformed"),
    ],
)
def test_a_wrong_discovery_document_is_not_used(rig, changed, reason):
    rig.provider.document |= changed
    assert unavailable_because(rig) == reason


def test_a_provider_that_never_answers_is_given_up_on(rig, monkeypatch):
    monkeypatch.setattr("duebell.staff.oidc._TIMEOUTS_S", (2, 0.05))
    released = Event()
    rig.provider.server.respond = lambda request: released.wait() and None
    assert unavailable_because(rig) == "discovery-unreachable"
    released.set()


@pytest.mark.parametrize("secret", ["hunter2", '{"client_id": "duebell"}', "[]"])
def test_a_malformed_secret_is_named_in_the_log(rig, secret):
    rig.secret.read.return_value = secret
    assert unavailable_because(rig) == "secret-malformed"


def test_so_is_an_unreadable_one(rig):
    rig.secret.read.side_effect = NotReady("secret-unreadable")
    assert unavailable_because(rig) == "secret-unreadable"


def test_signing_out_goes_by_way_of_the_provider(rig, server):
    url = rig.sign_in.sign_out_url()
    assert url.startswith(f"{server.url}/logout?")
    wanted = {"client_id": "duebell", "post_logout_redirect_uri": f"{APP}/signed-out"}
    assert query_of(url) == wanted


def test_unless_it_has_no_such_page(rig):
    del rig.provider.document["end_session_endpoint"]
    assert rig.sign_in.sign_out_url() == f"{APP}/signed-out"
