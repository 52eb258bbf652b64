from dataclasses import replace

import pytest

from duebell.config.model import Config, Location, StaffConfig
from duebell.domain.staff import StaffMember, StaffSession
from duebell.operations.staff import AddStaff, RemoveStaff, member_id
from duebell.staff.sessions import end_session, resume_session, start_session
from duebell_tools.simulator.offline import StillRuntime, offline
from duebell_tools.simulator.store import MemoryStore

EMAIL = "ana@example.com"
CONFIG = Config(name="t", region="us-east-1", channels={}, locations={"north": Location()})


@pytest.fixture
def deps():
    return offline(CONFIG, StillRuntime(1_800_000_000), MemoryStore())


@pytest.fixture
def token(deps):
    AddStaff(email=EMAIL, role="desk").run(deps)
    return sign_in(deps)


def sign_in(deps):
    return start_session(deps, deps.store.get(StaffMember, member_id(deps, EMAIL)))


def after(seconds, deps, token, *, is_activity=True):
    deps.runtime.sleep(seconds)
    return resume_session(deps, token, is_activity=is_activity)


class Overtaken:
    """A store in which another request finishes just before this one's first write."""

    def __init__(self, store, other_request):
        self._store, self._waiting = store, [other_request]
        self.get = store.get

    def put(self, record):
        while self._waiting:
            self._waiting.pop()()
        return self._store.put(record)


def test_only_the_cookie_resumes_a_session_and_the_table_does_not_hold_it(deps, token):
    [stored] = deps.store.all(StaffSession)
    assert after(0, deps, token).email == EMAIL
    assert [after(0, deps, other) for other in ("", "é", token[:-1], stored.id)] == [None] * 4
    assert token not in repr(stored)
    assert stored.purge_at == deps.runtime.now() + 86_400


def test_a_cookie_is_longer_than_one_of_the_runtimes_tokens(deps, token):
    assert len(token) == 3 * len(deps.runtime.token())


def test_it_ends_when_idle(deps, token):
    assert after(900, deps, token)
    assert after(900, deps, token)
    assert after(901, deps, token) is None
    assert after(0, deps, token) is None


def test_a_page_that_refreshes_itself_does_not_keep_it_alive(deps, token):
    alive = [bool(after(300, deps, token, is_activity=False)) for _ in range(4)]
    assert alive == [True, True, True, False]


def test_it_ends_after_twelve_hours_however_busy(deps, token):
    assert all(after(600, deps, token) for _ in range(72))
    assert after(1, deps, token) is None


def test_the_shortest_idle_limit_does_not_sign_out_somebody_who_is_working(deps, token):
    deps = replace(deps, config=replace(CONFIG, staff=StaffConfig(idle="1m")))
    assert all(after(40, deps, token) for _ in range(10))


def test_use_is_written_once_a_minute(deps, token):
    used_at = set()
    for _ in range(179):
        after(1, deps, token)
        used_at |= {session.used_at % 1000 for session in deps.store.all(StaffSession)}
    assert used_at == {0, 60, 120}


def test_a_new_role_and_sites_apply_at_once(deps, token):
    AddStaff(email=EMAIL, role="manager", locations=("north",)).run(deps)
    member = after(0, deps, token)
    assert (member.role, member.sites) == ("manager", ("north",))


def test_removal_ends_it_and_being_added_again_does_not_bring_it_back(deps, token):
    RemoveStaff(email=EMAIL).run(deps)
    assert after(0, deps, token) is None
    AddStaff(email=EMAIL, role="desk").run(deps)
    assert after(0, deps, token) is None
    assert after(0, deps, sign_in(deps))


def test_signing_out_ends_that_session_only_and_can_be_repeated(deps, token):
    other = sign_in(deps)
    for each in (token, token, "unknown", ""):
        end_session(deps, each)
    assert (after(0, deps, token), after(0, deps, other).email) == (None, EMAIL)


def test_parallel_requests_both_succeed(deps, token):
    racing = replace(deps, store=Overtaken(deps.store, lambda: after(0, deps, token)))
    assert after(100, racing, token).email == EMAIL


def test_a_parallel_request_cannot_undo_a_sign_out(deps, token):
    after(100, replace(deps, store=Overtaken(deps.store, lambda: end_session(deps, token))), token)
    assert after(0, deps, token) is None


def test_nor_make_it_fail(deps, token):
    end_session(replace(deps, store=Overtaken(deps.store, lambda: after(100, deps, token))), token)
    assert after(0, deps, token) is None
