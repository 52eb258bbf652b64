"""The report's page, and its CSV."""

from duebell.domain.counts import month_of, months_until
from duebell.formats.csv_writer import csv_text
from duebell.operations.report import Trend, TrendView
from duebell.reporting.lines import as_rows
from duebell.staff.request import Download, Request, View

_KEPT_MONTHS = 37


def page(request: Request) -> View:
    months = months_until(month_of(request.now, request.config.zone), _KEPT_MONTHS)
    return View("report", {"trend": _trend(request), "choices": months[::-1]})


def download(request: Request) -> Download:
    trend = _trend(request)
    return Download(f"reminders-{trend.months[-1].month}.csv", csv_text(as_rows(trend.by_site)))


def _trend(request: Request) -> TrendView:
    query = request.query
    return request.call.run(
        Trend, {"month": query.get("month") or None, "location": query.get("only", "")}
    )
