"""Signing in: the provider says who somebody is, and duebell says whether they are staff."""

import hmac
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

from duebell.domain.staff import StaffMember
from duebell.operations.staff import member_id
from duebell.ports import Deleted, Dependencies, NotReady, update
from duebell.staff.oidc import CLOCK_SKEW_S, Challenge, Identity, IdentityProvider, Unproven
from duebell.staff.sessions import start_session, unguessable

LOGIN_S = 600  # Somebody has this long to come back from the provider.

# The cookie holds a random seed, the time, and the path to go on to in hexadecimal.
_LOGIN_COOKIE = re.compile(r"[\w-]{32,}\.(\d{1,12})\.((?:[0-9a-f]{2})+)", re.ASCII)
# A browser reads `//host` and `/\host` as another site, and drops tabs and line breaks first.
_LOCAL_PATH = re.compile(r"/(?!/)[!-\[\]-~]{0,512}")

_START_AGAIN = "That sign-in took too long, or began in another window. Please sign in again."
_NOT_CONFIRMED = "The sign-in service did not confirm who you are. Please sign in again."
_NOT_INVITED = "That account has not been invited. Ask whoever runs duebell to add you."
_NO_ADDRESS = "The sign-in service gave no verified email address for that account."
_NOT_ASKED = "The sign-in service did not ask who you are. Sign out of it, and sign in again."
_OTHER_ACCOUNT = (
    "That address first signed in with another account. Ask whoever runs duebell to remove you "
    "and add you again."
)
_UNAVAILABLE = "The sign-in service cannot be used just now. Please try again in a minute."


class SignInFailed(Exception):
    """Its text is safe to show."""


class SignInUnavailable(SignInFailed):
    """The fault lies with the provider or its settings, so nobody can sign in."""


class SignIn:
    def __init__(self, deps: Dependencies, url: str, provider: IdentityProvider) -> None:
        self.url = url.rstrip("/")
        self._deps, self._provider, self._callback = deps, provider, f"{self.url}/callback"

    def begin(self, next_path: str) -> tuple[str, str]:
        """Returns where to send the browser, and the login cookie. Nothing is stored."""
        runtime = self._deps.runtime
        cookie = f"{unguessable(runtime)}.{int(runtime.now())}.{_local(next_path).encode().hex()}"
        with self._asking_provider():
            return self._provider.authorization_url(self._callback, self._challenge(cookie)), cookie

    def finish(self, query: Mapping[str, str], login_cookie: str) -> tuple[str, str]:
        """Returns the session's token, and the path to go on to."""
        if not (login := _LOGIN_COOKIE.fullmatch(login_cookie)):
            raise self._refusal("no-login-cookie", _START_AGAIN)
        began_at, challenge = int(login[1]), self._challenge(login_cookie)
        if not hmac.compare_digest(query.get("state", "").encode(), challenge.state.encode()):
            raise self._refusal("other-state", _START_AGAIN)
        if self._deps.runtime.now() - began_at > LOGIN_S:
            raise self._refusal("too-slow", _START_AGAIN)
        if not (code := query.get("code")):
            raise self._refusal("no-code", _NOT_CONFIRMED)
        with self._asking_provider():
            identity = self._provider.identify(self._callback, code, challenge)
        member = self._admit(identity, began_at)
        self._deps.runtime.log("audit", operation="sign-in", by=member.email)
        return start_session(self._deps, member), _local(bytes.fromhex(login[2]).decode("latin-1"))

    def sign_out_url(self) -> str:
        signed_out = f"{self.url}/signed-out"
        with suppress(NotReady):  # Signing out of the app must work while the provider is down.
            return self._provider.logout_url(signed_out) or signed_out
        return signed_out

    def _challenge(self, cookie: str) -> Challenge:
        """Each part depends on the whole cookie, so none of the cookie can be changed."""
        state, nonce, *halves = (
            self._deps.keyed_hash(f"login-{part}", cookie)
            for part in ("state", "nonce", "verifier-1", "verifier-2")
        )
        return Challenge(state, nonce, "".join(halves))  # One hash is too short for PKCE.

    def _admit(self, identity: Identity, began_at: float) -> StaffMember:
        if not identity.email or identity.is_email_unverified:
            raise self._refusal("no-verified-email", _NO_ADDRESS)
        store, id = self._deps.store, member_id(self._deps, identity.email)
        # Some letters of other alphabets have an ASCII letter as their lower case.
        if not identity.email.isascii() or not (member := store.get(StaffMember, id)):
            raise self._refusal("not-invited", _NOT_INVITED, account=id)
        authenticated_at = identity.authenticated_at
        if authenticated_at is not None and authenticated_at < began_at - CLOCK_SKEW_S:
            raise self._refusal("earlier-sign-in", _NOT_ASKED, by=member.email)
        try:
            member = update(store, member, lambda each: _pinned(each, identity))
        except Deleted:
            raise self._refusal("not-invited", _NOT_INVITED, account=id) from None
        if member.subject != identity.subject:
            raise self._refusal("other-account", _OTHER_ACCOUNT, by=member.email)
        return member

    @contextmanager
    def _asking_provider(self) -> Iterator[None]:
        try:
            yield
        except Unproven as error:
            raise self._refusal(str(error), _NOT_CONFIRMED) from None
        except NotReady as error:
            self._deps.runtime.log("sign-in-unavailable", reason=str(error))
            raise SignInUnavailable(_UNAVAILABLE) from None

    def _refusal(self, reason: str, text: str, by: str = "", **more: str) -> SignInFailed:
        self._deps.runtime.log("audit", operation="sign-in-refused", by=by, reason=reason, **more)
        return SignInFailed(text)


def _pinned(member: StaffMember, identity: Identity) -> StaffMember:
    """The first account to use an invitation keeps it, until the clinic changes its provider."""
    if member.subject and member.issuer == identity.issuer:
        return member
    return replace(member, subject=identity.subject, issuer=identity.issuer)


def _local(path: str) -> str:
    return path if _LOCAL_PATH.fullmatch(path) else "/"
