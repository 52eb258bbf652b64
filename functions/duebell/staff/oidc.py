"""An OpenID Connect provider, as its client sees it. Authlib and joserfc do the protocol."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple
from urllib.parse import urlsplit

import msgspec
import requests
from authlib.common.errors import AuthlibBaseError
from authlib.common.urls import add_params_to_uri
from authlib.integrations.requests_client import OAuth2Session
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import BadSignatureError, ClaimError, InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from duebell.ports import NotReady, Runtime, Secret, T

CLOCK_SKEW_S = 60
SECRET_FORM = '{"client_id": "…", "client_secret": "…"}'

_TIMEOUTS_S = (2, 4)  # These are for connecting, and for each read.
_CACHE_S = 3600
# Only the provider can sign with these, since none has a shared key.
_SIGNATURES = JWSRegistry(
    algorithms=[f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)],
    strict_check_header=False,
)


class Unproven(Exception):
    """The provider did not vouch for anybody. The one argument is a code that is safe to log."""


@dataclass(frozen=True)
class Client:
    client_id: str
    client_secret: str = field(repr=False)  # A public client's is empty.


def client_in(secret: str) -> Client:
    try:
        client = msgspec.json.decode(secret, type=Client)
    except msgspec.DecodeError:
        raise NotReady("secret-malformed") from None
    if not client.client_id:
        raise NotReady("secret-malformed")
    return client


def is_usable(secret: str) -> bool:
    try:
        return bool(client_in(secret))
    except NotReady:
        return False


class Challenge(NamedTuple):
    """These tie the provider's answer to the browser that asked."""

    state: str
    nonce: str
    verifier: str


class Identity(NamedTuple):
    issuer: str
    subject: str
    email: str  # It is empty if the provider gave none.
    is_email_unverified: bool  # Some providers never say, and that is not a denial.
    authenticated_at: float | None


@dataclass(frozen=True)
class _Discovery:
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    end_session_endpoint: str | None = None
    token_endpoint_auth_methods_supported: tuple[str, ...] = ()


class IdentityProvider:
    """Any method raises NotReady if the provider or the client's secret cannot be used."""

    def __init__(
        self,
        runtime: Runtime,
        issuer: str,
        client: Client | Secret,
        *,
        discovery_url: str | None = None,
        return_parameter: str = "post_logout_redirect_uri",
    ) -> None:
        self._runtime, self._issuer, self._credentials = runtime, issuer.rstrip("/"), client
        self._discovery_url = discovery_url or f"{self._issuer}/.well-known/openid-configuration"
        self._return_parameter = return_parameter
        self._discovery = _Cached(runtime, self._discover)
        self._keys = _Cached(runtime, self._fetch_keys)

    def authorization_url(self, redirect_uri: str, challenge: Challenge) -> str:
        with self._session(redirect_uri) as session:
            url, _ = session.create_authorization_url(
                self._discovery.get().authorization_endpoint,
                state=challenge.state,
                code_verifier=challenge.verifier,
                nonce=challenge.nonce,
                prompt="login",  # A desk's computer is shared, so the last person's must not do.
            )
        return str(url)

    def identify(self, redirect_uri: str, code: str, challenge: Challenge) -> Identity:
        """Redeems the code, or raises Unproven."""
        tokens = self._redeem(redirect_uri, code, challenge.verifier)
        claims = self._verified_claims(tokens, challenge.nonce)
        profile = claims if claims.get("email") else self._user_info(tokens, claims["sub"])
        return Identity(
            issuer=claims["iss"],
            subject=str(claims["sub"]),
            email=str(profile.get("email") or ""),
            is_email_unverified=profile.get("email_verified", True) not in (True, "true"),
            authenticated_at=claims.get("auth_time"),
        )

    def logout_url(self, return_to: str) -> str | None:
        if not (endpoint := self._discovery.get().end_session_endpoint):
            return None
        query = [("client_id", self._client().client_id), (self._return_parameter, return_to)]
        return str(add_params_to_uri(endpoint, query))

    def _client(self) -> Client:
        given = self._credentials
        return given if isinstance(given, Client) else client_in(given.read())

    def _session(self, redirect_uri: str) -> Any:
        client = self._client()
        methods = self._discovery.get().token_endpoint_auth_methods_supported
        only_posts = "client_secret_post" in methods and "client_secret_basic" not in methods
        method = "client_secret_post" if only_posts else "client_secret_basic"
        session: Any = OAuth2Session(
            client.client_id,
            client.client_secret or None,
            token_endpoint_auth_method=method if client.client_secret else "none",
            scope="openid email",
            redirect_uri=redirect_uri,
            code_challenge_method="S256",
        )
        session.trust_env = False
        return session

    def _redeem(self, redirect_uri: str, code: str, verifier: str) -> dict[str, Any]:
        with self._session(redirect_uri) as session, _calling("token"):
            try:
                tokens = session.fetch_token(
                    self._discovery.get().token_endpoint,
                    grant_type="authorization_code",
                    code=code,
                    code_verifier=verifier,
                    timeout=_TIMEOUTS_S,
                    allow_redirects=False,
                )
            except AuthlibBaseError as error:
                if error.error == "invalid_grant":
                    raise Unproven("code-refused") from None
                if not isinstance(self._credentials, Client):
                    self._credentials.forget()
                raise NotReady("client-refused") from None
        return dict(tokens)

    def _verified_claims(self, tokens: dict[str, Any], nonce: str) -> dict[str, Any]:
        if not isinstance(id_token := tokens.get("id_token"), str):
            raise Unproven("no-id-token")
        options: Any = {"iss": {"essential": True, "value": self._discovery.get().issuer}}
        expected = {"nonce": nonce, "client_id": self._client().client_id}
        try:
            token = self._decode(id_token)
            claims: Any = CodeIDToken(token.claims, token.header, options, expected)
            claims.validate(now=int(self._runtime.now()), leeway=CLOCK_SKEW_S)
        except ClaimError as error:
            raise Unproven(f"bad-{error.claim}") from None
        except (JoseError, ValueError):
            raise Unproven("bad-token") from None
        if not claims["sub"]:
            raise Unproven("bad-sub")
        return dict(claims)

    def _decode(self, id_token: str) -> jwt.Token:
        try:
            return jwt.decode(id_token, self._keys.get(), registry=_SIGNATURES)
        except (InvalidKeyIdError, BadSignatureError):  # The provider may have a new key.
            self._keys.forget()
            return jwt.decode(id_token, self._keys.get(), registry=_SIGNATURES)

    def _user_info(self, tokens: dict[str, Any], subject: str) -> dict[str, Any]:
        """The standard lets a provider leave the address out of the ID token."""
        if not (endpoint := self._discovery.get().userinfo_endpoint):
            return {}
        with _calling("userinfo"):
            body = _get(endpoint, Authorization=f"Bearer {tokens.get('access_token')}")
            profile = msgspec.json.decode(body, type=dict[str, Any])
        if profile.get("sub") != subject:
            raise Unproven("bad-sub")
        return profile

    def _discover(self) -> _Discovery:
        with _calling("discovery"):
            found = msgspec.json.decode(_get(self._discovery_url), type=_Discovery)
        if found.issuer.rstrip("/") != self._issuer:
            raise NotReady("other-issuer")
        # The config allows plain HTTP only on loopback, and the document must not widen that.
        own = "{0.scheme}://{0.netloc}/".format(urlsplit(self._discovery_url))
        urls = (found.authorization_endpoint, found.token_endpoint, found.jwks_uri)
        for url in filter(None, (*urls, found.userinfo_endpoint, found.end_session_endpoint)):
            if not url.startswith(("https://", own)):
                raise NotReady("endpoint-not-https")
        return found

    def _fetch_keys(self) -> KeySet:
        with _calling("keys"):
            return KeySet.import_key_set(msgspec.json.decode(_get(self._discovery.get().jwks_uri)))


class _Cached(Generic[T]):
    def __init__(self, runtime: Runtime, fetch: Callable[[], T]) -> None:
        self._runtime, self._fetch = runtime, fetch
        self._value: T
        self._stale_at = -math.inf

    def get(self) -> T:
        if self._runtime.now() >= self._stale_at:
            self._value = self._fetch()
            self._stale_at = self._runtime.now() + _CACHE_S
        return self._value

    def forget(self) -> None:
        self._stale_at = -math.inf


def _get(url: str, **headers: str) -> bytes:
    with requests.Session() as session:
        session.trust_env = False  # As for every provider, no proxy variable or .netrc applies.
        response = session.get(url, headers=headers, timeout=_TIMEOUTS_S, allow_redirects=False)
    response.raise_for_status()
    return response.content


@contextmanager
def _calling(endpoint: str) -> Iterator[None]:
    """A library's error can quote a URL or a reply, so only a code goes on."""
    try:
        yield
    except requests.RequestException:
        raise NotReady(f"{endpoint}-unreachable") from None
    except (msgspec.DecodeError, JoseError, ValueError, KeyError, TypeError):
        raise NotReady(f"{endpoint}-malformed") from None
