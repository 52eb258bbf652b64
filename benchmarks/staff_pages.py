"""Each staff page's time and reads, at 12 sites with a year's history: `[VISITS_A_DAY]`.

A clinic lives for three days in the simulator. Each page is then drawn there, for its reads, and
from a copy of its table on the emulator, for its time with the real adapters.
"""

import gc
import json
import re
import socket
import sys
import time
from dataclasses import replace
from datetime import timedelta
from functools import partial
from random import Random
from statistics import median

from botocore.httpsession import URLLib3Session

from benchmarks.real_table import GROUP, real_table
from duebell.aws.clients import THREADS
from duebell.aws.items import to_item
from duebell.aws.secret import keyed_hash
from duebell.aws.store import DynamoStore
from duebell.config.model import ImportConfig
from duebell.domain.batching import batched
from duebell.domain.counts import MonthTotals, SegmentCount, months_until
from duebell.domain.providers.provider import InboundText
from duebell.domain.record import DAY_S
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.source import Appointment
from duebell.staff.app import BACKGROUND, SCRIPT_HEADER
from duebell_tools.simulator.staff_client import ask, signed_in
from duebell_tools.simulator.workday import Workday, export

DAYS, RUNS = 5, 9
SITE, EMAIL = "site-3", "manager@example.com"
CALL_S, BYTES_A_SECOND = 0.005, 10e6
PAST_VISITS = 50  # of the patient who is looked up: one a week for a year
CONFIG = replace(GROUP, import_=ImportConfig(columns={"name": "Patient"}))


def named_export(visits_a_day):
    """Surnames are as uneven as real ones, and one patient in 25 cannot be reached."""
    random = Random(0)
    for line in export(CONFIG, visits_a_day, DAYS).splitlines():
        row = json.loads(line)
        surname, given = int(random.paretovariate(0.25)), random.randrange(300)
        row["name"] = f"{word(given + 700)} {word(surname + 20_000)}"
        yield row | ({"phone": "", "email": ""} if random.random() < 0.04 else {})


def word(number):
    return "".join(chr(97 + number // 26**n % 26) for n in range(6)).title()


def live(day, visits_a_day):
    """Until 08:30 on the third day. Returns a row of a patient who comes every week."""
    rows = list(named_export(visits_a_day))
    own = [
        r for r in rows[2 * visits_a_day : 4 * visits_a_day] if r["location"] == SITE and r["phone"]
    ]
    day.fill("".join(f"{json.dumps(row)}\n" for row in rows).encode())
    day.kernel.sleep(2 * DAY_S + 7 * 3600)
    for row in Random(1).sample(
        [r for r in rows[: 4 * visits_a_day] if r["phone"]], visits_a_day // 15
    ):
        day.tell(InboundText(row["id"], row["phone"], "Can I bring my son along?"))
    day.tell(InboundText("weekly", own[-1]["phone"], "Can I bring my son along?"))
    day.kernel.sleep(1800)
    return own[-1]


def add_history(day, weekly):
    """A page reads no other day's visits, so only this patient's year has to be in the table."""
    visit = day.store.peek(Appointment, weekly["id"])
    (sent, *_) = (r for r in day.store.all(Reminder) if r.source.endswith(visit.id) and r.notices)
    for week in range(1, PAST_VISITS + 1):
        id, ago_s = f"{visit.id}-{week}", timedelta(weeks=week).total_seconds()
        at, (notice, *_) = visit.start_at - ago_s, sent.notices
        notice = notice._replace(
            claim=id, at=notice.at - ago_s, quote=notice.quote._replace(start_at=at)
        )
        ids = (f"{id}.1", f"{id}.2")
        past = {"etag": None, "status": "arrived", "planned": (), "response": None}
        day.store.put(replace(visit, id=id, start_at=at, earlier=ids, **past))
        for each in ids:
            old = {"id": each, "etag": None, "source": f"appointment/{id}", "quoted_at": at}
            day.store.put(replace(sent, notices=(notice,), **old))
    day.kernel.sleep(5)


def add_past_months(day):
    """Each has the totals and the segments of the simulated one."""
    totals, segments = day.store.peek(MonthTotals, "2027-03"), day.store.all(SegmentCount)
    for month in months_until("2027-02", 12):
        day.store.put(replace(totals, id=month, etag=None))
        for each in segments:
            day.store.put(replace(each, id=f"{month}{each.id[7:]}", month=month, etag=None))


def requests(open_page, weekly):
    """By name, each as a URL and a form."""
    patient = open_page("/patients", {"search": weekly["recipient"]})
    talk = re.search(r'/conversations/[^"]+', patient)[0]
    reply = re.search(r'id="reply-([^"]+)" class="card', patient)[1]
    call = re.search(r'name="appointment" value="([^"]+)"', open_page("/calls", None))[1]
    return {
        "Day": ("/", None),
        "Calls": ("/calls", None),
        "Replies": ("/replies", None),
        "Find, by chart": ("/patients", {"search": weekly["recipient"]}),
        "Find, by phone": ("/patients", {"search": weekly["phone"]}),
        "Find, by name": ("/patients", {"search": weekly["name"]}),
        "Find, by a common surname": ("/patients", {"search": word(20_003)}),
        "Conversation": (talk, None),
        "Record a call": ("/calls", {"appointment": call, "outcome": "no-answer"}),
        "Handle a reply": ("/replies", {"id": reply}),
        "Text back": (talk, {"text": "Yes, of course.", "token": "1"}),
        "Ask for news": ("/news?since=0", None),
        "Preview a closure": ("/close", {"day": "2027-03-05", "template": "visit"}),
        "Texts and sites": ("/texts", None),
        "Preview a text": (
            "/texts/edit?template=visit",
            {"text": "{{ location }}: {{ start_day }}"},
        ),
        "Preview a site": ("/texts/edit", {"name": "Clínica del Río"}),
        "Schedule": ("/schedule", None),
        "Report": ("/report", None),
        "Staff": ("/staff", None),
    }


def draw(deps, token, url, form):
    headers = {SCRIPT_HEADER: BACKGROUND} if url.startswith("/news") else None
    at_site = url if "site=" in url else f"{url}{'&' if '?' in url else '?'}site={SITE}"
    response = ask(deps, token, at_site, form, headers)
    assert response["statusCode"] == 200, url
    return response["body"]


def simulated(day, token, url, form):
    """The page, with its calls to the table and its read units."""
    calls, units = day.usage.store_calls, day.usage.read_units
    page = day.run_to_end("staff", lambda deps, _: draw(deps, token, url, form))
    return page, day.usage.store_calls - calls, day.usage.read_units - units


class Network:
    """Gives each call the delay that DynamoDB is assumed to have, in place of the emulator's.

    The emulator is slow at queries and batches, so their replies are kept and played again.
    """

    def __init__(self):
        at_once = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
        self._session = URLLib3Session(max_pool_connections=THREADS, socket_options=at_once)
        self._kept = {}

    def __call__(self, request, **_):
        began_at = time.perf_counter()
        reply = self._kept.get(request.body) or self._session.send(request)
        if request.headers["X-Amz-Target"].endswith((b"Query", b"BatchGetItem")):
            self._kept[request.body] = reply
        ends_at = began_at + CALL_S + len(reply.content) / BYTES_A_SECOND
        time.sleep(max(0, ends_at - time.perf_counter()))
        return reply


def milliseconds(clock, work):
    """Of each run but the first, which loads templates and fills `Network`."""
    times = []
    for _ in range(RUNS + 1):
        began = clock()
        work()
        times.append(1000 * (clock() - began))
    return times[1:]


def main(visits_a_day=3000):
    with Workday(CONFIG) as day, real_table(CONFIG) as (deps, client, table):
        weekly = live(day, visits_a_day)
        add_history(day, weekly)
        add_past_months(day)
        day.faults.tick_missed = 1
        day.kernel.sleep(300)  # Nothing else reads the table from now on.
        token = day.run_to_end("staff", lambda deps, _: signed_in(deps, EMAIL, "manager", ()))
        pages = requests(lambda url, form: simulated(day, token, url, form)[0], weekly)

        for records in batched(day.store.dump(), 25):
            puts = [{"PutRequest": {"Item": to_item(each)}} for each in records]
            client.batch_write_item(RequestItems={table: puts})
        deps = replace(deps, keyed_hash=partial(keyed_hash, "simulated"))
        deps.runtime.now = lambda: day.now
        gc.freeze()  # The simulation's objects are no part of a function's memory.

        far = replace(deps, store=DynamoStore(client, table))
        client.meta.events.register("before-send.dynamodb", Network())

        print(f"{'page':28}{'ms':>5}{'worst':>7}{'CPU ms':>8}{'calls':>7}{'read units':>12}")
        for name, (url, form) in pages.items():
            cpu = milliseconds(time.process_time, partial(draw, deps, token, url, form))
            wall = milliseconds(time.perf_counter, partial(draw, far, token, url, form))
            _, calls, units = simulated(day, token, url, form)
            took = f"{median(wall):5.0f}{max(wall):7.0f}{median(cpu):8.0f}"
            print(f"{name:28}{took}{calls:7}{units:12.0f}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
