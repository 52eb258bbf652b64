"""How reminders did in a month, and over a year."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from duebell import table
from duebell.desk.standings import read_standings
from duebell.desk.visibility import has_every_site
from duebell.desk.wording import Wording
from duebell.domain.counts import Count, MonthTotals, days_of, month_of, months_until
from duebell.domain.record import DAY_S, END_OF_TIME, epoch, utc
from duebell.domain.schedule.source import Appointment
from duebell.formats.records.fields import Day, LocationKey, Month
from duebell.operation import Operation
from duebell.ports import Dependencies
from duebell.queries import keys_by_time, read_records
from duebell.reporting.lines import ReportLine, report_line
from duebell.reporting.segments import segments_in
from duebell.reporting.totals import count_keys
from duebell.reporting.visits import count_id, count_of

# A page is whole days, and ends once it has cost this much. A visit costs far more than a key.
_PAGE_COST, _VISIT_COST = 20_000, 20
_TREND_MONTHS = 13  # so that a month stands beside the same one a year before

BySite = dict[str, dict[str, int]]


@dataclass(frozen=True)
class ReportPage:
    counts: BySite  # by their tags, joined with commas
    segments: BySite  # by provider
    after: str | None  # the day with which the next page begins


@dataclass(frozen=True)
class TrendView:
    months: list[ReportLine]  # They begin with the first that has anything.
    by_site: list[ReportLine]


class Report(Operation[ReportPage], name="report", role="desk"):
    """It reads the month's counts from an index, and only the visits that have none yet."""

    month: Month
    after: Day | None = None

    def run(self, deps: Dependencies) -> ReportPage:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        site_name, cost, after = Wording(deps.config).site, 0, None
        first_at = epoch(f"{self.after}T00:00Z") if self.after else 0
        for day_at in (each for each in days_of(self.month) if each >= first_at):
            if cost >= _PAGE_COST:
                after = utc(day_at)[:10]
                break
            keys = count_keys(deps.store, self.month, day_at)
            found = {table.id_in(key): table.tags_and_site_in(key) for key in keys}
            fresh = list(self._uncounted_visits(deps, day_at, found))
            cost += len(found) + _VISIT_COST * len(fresh)
            found |= {count.id: (",".join(count.tags), count.site) for count in fresh}
            for tags, site in found.values():
                counts[site_name(site)][tags] += 1
        segments: BySite = defaultdict(dict)
        for each in () if self.after else segments_in(deps, [self.month]):
            segments[site_name(each.site)][each.provider] = each.sms_segments
        return ReportPage({site: dict(own) for site, own in counts.items()}, dict(segments), after)

    def _uncounted_visits(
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


class Trend(Operation[TrendView], name="trend", role="desk", staff="manager"):
    """The months up to this one. It reads only stored totals, so it has no coming visit."""

    month: Month | None = None
    location: LocationKey = ""

    def run(self, deps: Dependencies) -> TrendView:
        last = self.month or month_of(deps.runtime.now(), deps.config.zone)
        months, site_name = months_until(last, _TREND_MONTHS), Wording(deps.config).site
        own = () if has_every_site(deps) or not deps.viewer else deps.viewer.sites
        sites = [self.location] if self.location else own
        pages = {month: ReportPage(defaultdict(dict), defaultdict(dict), None) for month in months}
        for month, stored in deps.store.get_many(MonthTotals, months).items():
            for site, tags, number in (x for x in stored.totals if not sites or x.site in sites):
                pages[month].counts[site_name(site)][tags] = number
        for each in (x for x in segments_in(deps, months) if not sites or x.site in sites):
            pages[each.month].segments[site_name(each.site)][each.provider] = each.sms_segments
        first = next((m for m, page in pages.items() if page.counts or page.segments), last)

        def lines(*, by_site: bool) -> list[ReportLine]:
            shown = (month for month in months if month >= first)
            return [x for m in shown for x in report_lines(m, [pages[m]], by_site=by_site)]

        return TrendView(lines(by_site=False), lines(by_site=True))


def report_lines(month: str, pages: Iterable[ReportPage], *, by_site: bool) -> list[ReportLine]:
    counts: dict[str, Counter[str]] = defaultdict(Counter, {} if by_site else {"": Counter()})
    segments: dict[str, Counter[str]] = defaultdict(Counter)
    for page in pages:
        for totals, found in ((counts, page.counts), (segments, page.segments)):
            for site, numbers in found.items():
                totals[site if by_site else ""].update(numbers)
    sites = sorted(counts.keys() | segments.keys(), key=lambda site: (not site, site))
    return [report_line(month, site, counts[site], segments[site]) for site in sites]
