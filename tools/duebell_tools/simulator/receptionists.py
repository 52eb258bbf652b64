"""The front desk's working day in the staff app, for the bill."""

import html
import math
import re
from collections.abc import Mapping
from datetime import datetime, time
from functools import partial
from random import Random

from duebell.domain.record import day_of
from duebell.ports import Dependencies
from duebell.staff.app import BACKGROUND, SCRIPT_HEADER
from duebell_tools.simulator import cpu
from duebell_tools.simulator.invocation import Invocation
from duebell_tools.simulator.staff_client import ask, signed_in
from duebell_tools.simulator.workday import ACCESS_LOG_BYTES, Workday

VISITS_A_RECEPTIONIST = 100  # a day
SHIFT_HOURS = 8
# Each of them does these things this often in a shift, and has a page open throughout.
TASKS = {"day": 8, "calls": 4, "replies": 8, "lookup": 25, "text": 4}
CALLS_A_SITTING = 3

_BEGINS_AT = time(8, 30)
_TURN_S = 30
_ANSWER_SHARE = 0.6


def receptionists_for(visits_a_day: int) -> int:
    return math.ceil(visits_a_day / VISITS_A_RECEPTIONIST)


def start_shifts(day: Workday, visits_a_day: int) -> None:
    zone, sites = day.config.zone, list(day.config.locations) or [""]
    begins_at = datetime.combine(day_of(day.now, zone), _BEGINS_AT, zone).timestamp()
    for n in range(receptionists_for(visits_a_day)):
        day.kernel.spawn(_Receptionist(day, n, sites[n % len(sites)]).work, begins_at + n)


class _Receptionist:
    def __init__(self, day: Workday, number: int, site: str) -> None:
        self._day, self._random = day, Random(number)
        self._member = partial(
            signed_in, email=f"{number}@example.com", role="desk", sites=(site,) if site else ()
        )
        self._token, self._news, self._page = "", "/news?since=0", ""
        self._charts: list[str] = []
        self._waited_s = self._news_every_s = 0

    def work(self) -> None:
        turns = SHIFT_HOURS * 3600 // _TURN_S
        tasks = [task for task, times in TASKS.items() for _ in range(times)]
        self._random.shuffle(tasks)
        agenda = {turns * n // len(tasks): task for n, task in enumerate(tasks)}
        self._token = self._day.invoke("staff", lambda deps, _: self._member(deps)) or ""
        self._open("/")
        for turn in range(turns):
            self._day.kernel.sleep(_TURN_S)
            self._waited_s += _TURN_S
            if self._waited_s >= self._news_every_s:
                self._open(self._news, is_background=True)
            if turn in agenda:
                self._do(agenda[turn])

    def _do(self, task: str) -> None:
        if task in ("day", "calls", "replies"):
            self._open("/" if task == "day" else f"/{task}")
        else:
            self._open("/patients")
            self._open(self._random.choice(self._charts or ["/patients"]))
        if task == "calls":
            visits = re.findall(r'"needs-a-call".*?"appointment" value="([^"]+)"', self._page, re.S)
            for id in self._random.sample(visits, min(len(visits), CALLS_A_SITTING)):
                outcome = "told" if self._random.random() < _ANSWER_SHARE else "no-answer"
                self._open("/calls", {"appointment": id, "outcome": outcome})
        if task == "replies":
            for id in re.findall(r'id="reply-([^"]+)" class="card reply warn', self._page):
                self._open("/replies", {"id": id})
        if task == "text" and (link := re.search(r'/conversations/[^"]+', self._page)):
            self._open(link[0])
            self._open(link[0], {"text": "Yes, that is fine.", "token": f"{self._day.now}"})

    def _open(
        self, url: str, form: Mapping[str, str] | None = None, *, is_background: bool = False
    ) -> None:
        def request(deps: Dependencies, invocation: Invocation) -> str:
            headers = {SCRIPT_HEADER: BACKGROUND} if is_background else None
            response = ask(deps, self._token, url, form, headers)
            assert response["statusCode"] in (200, 409), f"{response['statusCode']} for {url}"
            page: str = response["body"]
            invocation.compute(cpu.PAGE_S + cpu.LINE_S * page.count("data-state"))
            return page

        usage = self._day.usage
        usage.api_requests, usage.log_bytes = (
            usage.api_requests + 1,
            usage.log_bytes + ACCESS_LOG_BYTES,
        )
        page = self._day.invoke("staff", request) or ""
        if news := re.search(r'data-news="([^"]+)"', page):
            self._news = html.unescape(news[1])
        self._waited_s = 0
        if not is_background:
            self._news_every_s = int(re.findall(r'data-every-s="(\d+)"', page)[0])
            self._page = page
            self._charts = re.findall(r'/patients/[^"]+', page) if url == "/" else self._charts
