"""Lists what patients and staff have said of visits, for a record system that takes only files."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import Field

from duebell import table
from duebell.config.model import Config
from duebell.domain.record import DAY_S, END_OF_TIME, epoch, utc
from duebell.domain.schedule.source import Appointment
from duebell.domain.schedule.write_backs import WriteBack, WriteBackKind, write_back_of
from duebell.formats.records.fields import IsoTime
from duebell.formats.visits import is_rehearsal, source_id
from duebell.operation import After, Operation
from duebell.ports import Dependencies
from duebell.queries import first_page, keys_by_time, read_records

_PAGE_VISITS = 5000  # A page of lines for all of them is far below Lambda's 6 MB.


@dataclass(frozen=True)
class ResponseLine:
    appointment: str  # This is the record system's own id.
    recipient: str
    location: str
    start: str  # It is on that location's clock, with the offset.
    response: WriteBackKind
    at: str
    by: str


@dataclass(frozen=True)
class ResponsesPage:
    responses: list[ResponseLine]
    after: str | None


class Responses(Operation[ResponsesPage], name="responses", role="desk"):
    """One line for each visit, soonest first. No index has responses, so it reads the visits."""

    since: IsoTime
    days: Annotated[int, Field(ge=1, le=3650)] | None = None  # It looks this far ahead at most.
    after: After = None

    def run(self, deps: Dependencies) -> ResponsesPage:
        since_at = epoch(self.since)
        first_at = since_at - DAY_S  # The desk may record a call after the visit has begun.
        last_at = deps.runtime.now() + self.days * DAY_S if self.days else END_OF_TIME
        calendar = keys_by_time(
            deps.store, "calendar", table.CALENDAR, first_at, last_at, self.after, _PAGE_VISITS
        )
        keys, after = first_page(calendar, _PAGE_VISITS)
        lines = [
            _line(deps.config, visit, news, at)
            for visit in read_records(deps.store, Appointment, keys, _PAGE_VISITS)
            if (news := write_back_of(visit)) and news.at
            if (at := max(news.at, visit.write_back_at)) >= since_at
            and not is_rehearsal(deps.config, visit)
        ]
        return ResponsesPage(lines, after)


def _line(config: Config, visit: Appointment, news: WriteBack, at: float) -> ResponseLine:
    return ResponseLine(
        appointment=source_id(config, visit),
        recipient=visit.recipient,
        location=visit.location,
        start=datetime.fromtimestamp(visit.start_at, visit.zone).isoformat(),
        response=news.kind,
        at=utc(at),
        by=news.by,
    )
