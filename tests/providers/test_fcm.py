import json
from importlib import resources
from urllib.parse import parse_qsl

import jwt
import pytest

from duebell.ports import NotReady
from tests.providers.rig import TEXT, CachedSecret, google_secret, private_key
from tests.support.builders import NOW
from tests.support.server import Answer

DOCUMENT = resources.files("googleapiclient") / "discovery_cache/documents/fcm.v1.json"
DISCOVERY = json.loads(DOCUMENT.read_text(encoding="utf-8"))
SEND = DISCOVERY["resources"]["projects"]["resources"]["messages"]["methods"]["send"]


def assert_fits(value, schema):
    schema = DISCOVERY["schemas"].get(schema.get("$ref"), schema)
    assert isinstance(value, {"object": dict, "string": str}[schema["type"]])
    if isinstance(value, dict):
        for key, part in value.items():
            assert_fits(part, schema.get("additionalProperties") or schema["properties"][key])


def test_the_request_fits_the_discovery_document(rig):
    assert rig.result_of("fcm", Answer(body={"name": "m"})).outcome == "accepted"
    assert rig.request.path == "/" + SEND["flatPath"].format(projectsId="clinic")
    assert_fits(rig.json, SEND["request"])
    message = rig.json["message"]
    assert message["notification"] == {"title": "Your visit", "body": TEXT}
    assert (message["token"], message["data"]) == ("device:1", {"id": "v.1:a", "claim": "c-1"})


@pytest.mark.parametrize(("left_s", "ttl_s"), [(-5, 0), (90.9, 90), (10**7, 2_419_200)])
def test_each_platform_gets_the_deadline_clamped(rig, left_s, ttl_s):
    rig.send("fcm", deliver_by=NOW + left_s)
    message = rig.json["message"]
    assert message["android"]["ttl"] == f"{ttl_s}s"
    assert message["webpush"]["headers"]["TTL"] == str(ttl_s)
    assert message["apns"]["headers"]["apns-expiration"] == str(int(NOW) + ttl_s)


@pytest.mark.parametrize(
    ("status", "code", "text", "outcome", "wait_s"),
    [
        (404, "UNREGISTERED", "", "bad-address", None),
        (400, "INVALID_ARGUMENT", "Bad registration token", "bad-address", None),
        (400, "INVALID_ARGUMENT", "Too big", "rejected", None),
        (403, "SENDER_ID_MISMATCH", "Another's registration token", "account-problem", None),
        (429, "QUOTA_EXCEEDED", "", "throttled", 60),
        (401, "THIRD_PARTY_AUTH_ERROR", "", "account-problem", None),
        (500, "INTERNAL", "", "unknown", None),
        (503, "UNAVAILABLE", "", "unavailable", 10),
    ],
)
def test_what_each_error_means(rig, status, code, text, outcome, wait_s):
    error = {"message": f"{text} device:1", "details": [{"errorCode": code}]}
    result = rig.result_of("fcm", Answer(status, body={"error": error}))
    assert (result.outcome, result.code, result.retry_after_s) == (outcome, f"fcm-{code}", wait_s)


@pytest.mark.parametrize(
    ("field", "outcome"), [("message.token", "bad-address"), ("message.data", "rejected")]
)
def test_a_field_at_fault(rig, field, outcome):
    error = {"status": "INVALID_ARGUMENT", "details": [{"fieldViolations": [{"field": field}]}]}
    assert rig.result_of("fcm", Answer(400, body={"error": error})).outcome == outcome


def test_the_login_is_signed_with_the_accounts_key(rig):
    rig.provider("fcm").prepare()
    assertion = dict(parse_qsl(rig.google.requests[0].body.decode()))["assertion"]
    claims = jwt.decode(
        assertion,
        private_key().public_key(),
        ["RS256"],
        audience="https://oauth2.googleapis.com/token",
        issuer="duebell@clinic.example.com",
        options={"verify_exp": False, "verify_iat": False},
    )
    assert claims["scope"] in SEND["scopes"]


def test_a_bearer_is_kept_until_it_is_old_or_refused_or_the_key_changes(rig):
    secret = CachedSecret(google_secret(rig.google.url))
    provider = rig.provider("fcm", secret)

    def bearer(status=200):
        rig.server.respond = lambda _: Answer(status)
        rig.send("fcm", provider)
        return rig.request.headers["Authorization"].removeprefix("Bearer ")

    assert [bearer(), bearer(401), bearer()] == ["bearer-1", "bearer-1", "bearer-2"]
    rig.now += 3400
    assert bearer() == "bearer-3"
    secret.value = google_secret(rig.google.url, private_key_id="k2")
    secret.forget()
    assert bearer() == "bearer-4"


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (Answer(400, body={"error": "invalid_grant"}), "login-http-400"),
        (Answer(503), "login-http-503"),
        (Answer(200, body={"access_token": "a\nb"}), "login-http-200"),
        (None, "login-reply-lost"),
    ],
)
def test_a_failed_login_is_one_call(rig, answer, code):
    rig.google.respond = lambda _: answer
    with pytest.raises(NotReady, match=f"^{code}$"):
        rig.provider("fcm").prepare()
    assert len(rig.google.requests) == 1


@pytest.mark.parametrize(
    "change", [{"private_key": "no key"}, {"project_id": "a/b"}, {"token_uri": "token"}]
)
def test_a_malformed_secret_stops_it_until_mended(rig, change):
    secret = CachedSecret(google_secret(rig.google.url, **change))
    provider = rig.provider("fcm", secret)
    with pytest.raises(NotReady, match=r"^secret-malformed$"):
        provider.prepare()
    secret.value = google_secret(rig.google.url)
    provider.prepare()
