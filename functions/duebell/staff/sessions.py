"""Who is signed in. Each request reads its session and its member, so a change applies at once."""

from contextlib import suppress
from dataclasses import replace

from duebell import table
from duebell.domain.limits import MAX_SESSION_S
from duebell.domain.staff import StaffMember, StaffSession
from duebell.ports import Conflict, Deleted, Dependencies, Runtime, update

_TOKENS_IN_A_SECRET = 3  # A token has 72 random bits.
_RECORD_USE_EVERY_S = 60


def unguessable(runtime: Runtime) -> str:
    return "".join(runtime.token() for _ in range(_TOKENS_IN_A_SECRET))


def start_session(deps: Dependencies, member: StaffMember) -> str:
    """Returns the cookie's value."""
    token, now = unguessable(deps.runtime), deps.runtime.now()
    session = StaffSession(
        id=_session_id(deps, token),
        member=member.id,
        invitation=member.invitation,
        began_at=now,
        used_at=now,
        purge_at=table.keep_until(StaffSession, deps.config, now),
    )
    deps.store.put(session)
    return token


def resume_session(deps: Dependencies, token: str, *, is_activity: bool) -> StaffMember | None:
    """None if they must sign in again. A request that a page makes by itself is no activity."""
    session = _read_session(deps, token)
    now, idle_s = deps.runtime.now(), deps.config.staff.idle_s
    if session is None or session.has_ended:
        return None
    if now - session.used_at > idle_s or now - session.began_at > MAX_SESSION_S:
        return None
    member = deps.store.get(StaffMember, session.member)
    if member is None or member.invitation != session.invitation:
        return None
    # A short idle limit needs more writes, or it would end the session of somebody who is working.
    if is_activity and now - session.used_at >= min(_RECORD_USE_EVERY_S, idle_s / 4):
        with suppress(Conflict, Deleted):  # A parallel request has just used it, or ended it.
            deps.store.put(replace(session, used_at=now))
    return member


def end_session(deps: Dependencies, token: str) -> None:
    """This is a write, because the app's function may delete nothing."""
    if session := _read_session(deps, token):
        with suppress(Deleted):
            update(deps.store, session, _ended)


def _ended(session: StaffSession) -> StaffSession:
    return session if session.has_ended else replace(session, has_ended=True)


def _read_session(deps: Dependencies, token: str) -> StaffSession | None:
    return deps.store.get(StaffSession, _session_id(deps, token)) if token else None


def _session_id(deps: Dependencies, token: str) -> str:
    return deps.keyed_hash("session", token)
