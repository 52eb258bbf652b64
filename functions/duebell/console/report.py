"""The monthly report, as a chart and a table."""

from datetime import date
from itertools import islice
from typing import Any

from duebell.console.request import WidgetInput
from duebell.domain.record import day_of
from duebell.operation import pages
from duebell.operations.report import Report, report_lines

_MONTHS = 25
_MAX_PAGES = 10  # a function's time is limited, and coming visits are slow to count


def report(given: WidgetInput) -> dict[str, Any]:
    today = day_of(given.now, given.config.zone)
    numbers = (today.year * 12 + today.month - back for back in range(_MONTHS))  # from next month
    months = [date(n // 12, n % 12 + 1, 1) for n in numbers]
    month = given.request.field("month") or f"{today:%Y-%m}"
    found = list(islice(pages(given.call, lambda at: Report(month=month, after=at)), _MAX_PAGES))
    return {
        "months": months,
        "month": month,
        "sites": report_lines(month, found, by_site=True),
        "total": report_lines(month, found, by_site=False)[0],
        "left_out_from": found[-1].after,
    }
