"""A site's day, and what has happened at its desk since a page was drawn."""

from dataclasses import dataclass
from datetime import date

from duebell import table
from duebell.desk.days import belongs_on, ids_on
from duebell.desk.site_keys import other_sites, reply_keys
from duebell.desk.standings import VisitStanding, read_standings
from duebell.desk.visibility import sees_reply, sees_visit
from duebell.desk.visit_lines import VisitLine, visit_line
from duebell.desk.wording import Wording
from duebell.domain.record import short_hash
from duebell.domain.replies.reply import PatientReply
from duebell.domain.schedule.source import Appointment
from duebell.domain.staff import RecentCall, RecentCalls
from duebell.formats.records.fields import Day, LocationKey
from duebell.operation import Operation, Refusal
from duebell.ports import Dependencies
from duebell.queries import paused_channels, read_closures, read_records

MAX_VISITS = 4000  # at one site on one day

_MAX_UNPLACED = 100


@dataclass(frozen=True)
class VisitLines:
    visits: list[VisitLine]


@dataclass(frozen=True)
class DayView(VisitLines):
    day: str
    is_closed: bool
    closed_clinicians: list[str]  # Only their visits are closed.


@dataclass(frozen=True)
class NewsView:
    open_replies: int
    urgent_replies: int
    replies_version: str  # It changes whenever one is opened or closed.
    called_at: float  # when a call was last recorded or undone


class ShowDay(Operation[DayView], name="day", role="desk", staff="desk"):
    """Every visit that is on, and any other whose patient may turn up. The earliest is first."""

    day: Day
    location: LocationKey = ""

    def run(self, deps: Dependencies) -> DayView:
        config, now, day = deps.config, deps.runtime.now(), date.fromisoformat(self.day)
        if len(ids := ids_on(deps, day, self.location)) > MAX_VISITS:
            raise Refusal(f"a page holds {MAX_VISITS:,} visits; use `duebell not-reached`")
        zone = config.zone_of(self.location)

        def belongs(found: VisitStanding) -> bool:
            # A visit at no site, or at one that has left the config, is on every site's page.
            site = self.location if found.visit.location in config.locations else ""
            matters = found.visit.state == "booked" or found.standing.reason or found.history.calls
            return bool(matters) and belongs_on(found, day, site, now, zone)

        # These reads are most of the app's cost. A click checks what it was shown, so they may lag.
        lines = _lines(deps, list(filter(belongs, _standings(deps, ids, consistent=False))))
        closures = read_closures(deps.store).closures
        here = (each for each in closures if (each.location, each.day) == (self.location, day))
        clinicians = {each.override.clinician for each in here}  # A blank one means everybody.
        return DayView(lines, self.day, "" in clinicians, sorted(clinicians - {""}))


class News(Operation[NewsView], name="news", role="read", staff="desk"):
    """An open page asks this once or twice a minute, so it reads little and names nobody."""

    location: LocationKey = ""

    def run(self, deps: Dependencies) -> NewsView:
        keys = list(reply_keys(deps, self.location, 0, None, only_open=True))
        # A key that does not name this site does not say who may see its reply.
        unplaced = [
            key for key in keys if self.location and self.location not in table.sites_in(key)
        ]
        replies = read_records(deps.store, PatientReply, unplaced[:_MAX_UNPLACED])
        hidden = {each.id for each in replies if not sees_reply(deps, each)}
        keys = [key for key in keys if table.id_in(key) not in hidden]
        called_at = max((each.at for each in _recent_calls(deps, self.location)), default=0)
        return NewsView(len(keys), sum(map(table.is_urgent, keys)), short_hash(*keys), called_at)


class CalledSince(Operation[VisitLines], name="called-since", role="desk", staff="desk"):
    location: LocationKey = ""
    since: float

    def run(self, deps: Dependencies) -> VisitLines:
        calls = _recent_calls(deps, self.location)
        ids = [each.visit for each in calls if each.at > self.since]
        return VisitLines(_lines(deps, _standings(deps, ids)))


def _recent_calls(deps: Dependencies, location: str) -> list[RecentCall]:
    recent = deps.store.get(RecentCalls, RecentCalls.id, consistent=False) or RecentCalls()
    others = other_sites(deps, location)
    return [each for each in recent.calls if each.site not in others]


def _standings(
    deps: Dependencies, ids: list[str], *, consistent: bool = True
) -> list[VisitStanding]:
    visits = deps.store.get_all([(Appointment, id) for id in ids], consistent=consistent)
    found = read_standings(deps, list(visits.values()), consistent=consistent)
    return [each for each in found if sees_visit(deps, each.visit)]


def _lines(deps: Dependencies, found: list[VisitStanding]) -> list[VisitLine]:
    wording = Wording(deps.config, paused_channels(deps.store, deps.config.channels))
    now = deps.runtime.now()
    return [
        visit_line(wording, x, now, is_brief=not (x.standing.needs_a_call or x.history.calls))
        for x in sorted(found, key=lambda x: (x.visit.start_at, x.visit.id))
    ]
