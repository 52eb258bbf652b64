"""The totals agree with the counts, whatever has crashed, frozen or lagged."""

from collections import Counter

import pytest

from duebell.domain.counts import Count, DayTotals, MonthTotals
from duebell_tools.simulator.clinic.model import ModelClinic


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_each_day_is_added_up_rightly_or_is_still_due(seed):
    clinic = ModelClinic(seed)
    clinic.live()
    store = clinic.cloud.store
    due = {each.day_at for each in store.all(DayTotals) if each.next_check_at is not None}
    counts = [each for each in store.all(Count) if each.tags and each.day_at not in due]
    totals = Counter()
    for month in store.all(MonthTotals):
        totals.update({(month.id, site, tags): number for site, tags, number in month.totals})
    for day in (each for each in store.all(DayTotals) if each.day_at in due):
        totals.subtract({(day.month, site, tags): number for site, tags, number in day.totals})
    assert counts
    assert +totals == Counter((each.month, each.site, ",".join(each.tags)) for each in counts)
