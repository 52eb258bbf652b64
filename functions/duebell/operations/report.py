"""How reminders did in a month."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from duebell import table
from duebell.desk.standings import read_standings
from duebell.desk.wording import Wording
from duebell.domain.counts import Count, SegmentCount
from duebell.domain.record import DAY_S, END_OF_TIME
from duebell.domain.schedule.source import Appointment
from duebell.formats.records.fields import Day, Month
from duebell.operation import Operation
from duebell.ports import Dependencies
from duebell.queries import keys_by_time, read_keys, read_records
from duebell.reporting.visits import count_id, count_of

# A page is whole days, and ends once it has cost this much. A visit costs far more than a key.
_PAGE_COST, _VISIT_COST = 20_000, 20

BySite = dict[str, dict[str, int]]


@dataclass(frozen=True)
class ReportPage:
    counts: BySite  # by their tags, joined with commas
    segments: BySite  # by provider
    after: str | None  # the day with which the next page begins


@dataclass(frozen=True)
class ReportLine:
    month: str
    location: str
    visits: int
    reached: int
    confirmed: int
    listed: int
    arrived: int
    no_shows: int
    # Of those whose attendance is known. None if nobody's is.
    no_show_rate_reached: float | None
    no_show_rate_not_reached: float | None
    opt_outs: int
    segments: dict[str, int]


class Report(Operation[ReportPage], name="report", role="desk"):
    """It reads the month's counts from an index, and only the visits that have none yet."""

    month: Month
    after: Day | None = None

    def run(self, deps: Dependencies) -> ReportPage:
        first_at = int(_midnight(f"{self.month}-01"))
        days = range(first_at - DAY_S, first_at + 32 * DAY_S, DAY_S)  # the month, in any zone
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        site_name, cost, after = Wording(deps.config).site, 0, None
        for day_at in (each for each in days if not self.after or each >= _midnight(self.after)):
            if cost >= _PAGE_COST:
                after = f"{datetime.fromtimestamp(day_at, UTC):%F}"
                break
            found = self._stored(deps, day_at)
            live = list(self._live(deps, day_at, found))
            cost += len(found) + _VISIT_COST * len(live)
            found |= {count.id: (",".join(count.tags), count.site) for count in live}
            for tags, site in found.values():
                counts[site_name(site)][tags] += 1
        segments: BySite = defaultdict(dict)
        keys = read_keys(deps.store, "calendar", table.SEGMENT_COUNTS.format(self.month), " ", "~")
        for each in () if self.after else read_records(deps.store, SegmentCount, keys):
            segments[site_name(each.site)][each.provider] = each.sms_segments
        return ReportPage({site: dict(own) for site, own in counts.items()}, dict(segments), after)

    def _stored(self, deps: Dependencies, day_at: int) -> dict[str, tuple[str, str]]:
        partition = table.COUNTS.format(self.month)
        keys = keys_by_time(deps.store, "calendar", partition, day_at, day_at, None)
        return {table.id_in(key): table.tags_and_site_in(key) for key in keys}

    def _live(
        self, deps: Dependencies, day_at: int, stored: Mapping[str, object]
    ) -> Iterator[Count]:
        now, last_at = deps.runtime.now(), day_at + DAY_S - 1
        uncounted = (
            key
            for key in keys_by_time(deps.store, "calendar", table.CALENDAR, day_at, last_at, None)
            if (start_at := table.time_in(key)) > now
            or count_id(deps, table.id_in(key), start_at) not in stored
        )
        visits = read_records(deps.store, Appointment, uncounted)
        for found in read_standings(deps, [v for v in visits if v.is_counted(END_OF_TIME)]):
            count = count_of(deps, found.visit, found.standing)
            if not found.is_given_away and (count.month, count.day_at) == (self.month, day_at):
                yield count


def report_lines(month: str, pages: Iterable[ReportPage], *, by_site: bool) -> list[ReportLine]:
    counts: dict[str, Counter[str]] = defaultdict(Counter, {} if by_site else {"": Counter()})
    segments: dict[str, Counter[str]] = defaultdict(Counter)
    for page in pages:
        for totals, found in ((counts, page.counts), (segments, page.segments)):
            for site, numbers in found.items():
                totals[site if by_site else ""].update(numbers)
    sites = sorted(counts.keys() | segments.keys(), key=lambda site: (not site, site))
    return [_line(month, site, counts[site], segments[site]) for site in sites]


def _line(month: str, site: str, counts: Counter[str], segments: Counter[str]) -> ReportLine:
    def total(*tags: str) -> int:
        return sum(n for joined, n in counts.items() if set(tags) <= set(joined.split(",")))

    def rate(no_shows: int, arrived: int) -> float | None:
        return round(no_shows / (no_shows + arrived), 4) if no_shows + arrived else None

    no_shows, arrived = total("no-show"), total("arrived")
    reached = total("reached", "no-show"), total("reached", "arrived")
    return ReportLine(
        month=month,
        location=site,
        visits=total("visit"),
        reached=total("reached"),
        confirmed=total("confirmed"),
        listed=total("listed"),
        arrived=arrived,
        no_shows=no_shows,
        no_show_rate_reached=rate(*reached),
        no_show_rate_not_reached=rate(no_shows - reached[0], arrived - reached[1]),
        opt_outs=total("opt-out"),
        segments=dict(sorted(segments.items())),
    )


def _midnight(day: str) -> float:
    return datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()
