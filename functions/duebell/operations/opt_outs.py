"""Opt-outs in bulk: out to keep or to move, and in from a backup or an earlier vendor."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from duebell.config.model import Config
from duebell.config.validation import field_errors
from duebell.domain.channels import CHANNELS, Channel
from duebell.domain.limits import MAX_RECORDS
from duebell.domain.patients.consent import LANDLINE, NO_CALLS, OPT_OUTS, Block, Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import DAY_S, utc
from duebell.formats.records.fields import AnyCase, Email, Phone, Reference
from duebell.formats.records.notes import Rejection
from duebell.formats.tables.dates import Dates
from duebell.formats.tables.moments import read_date_and_time
from duebell.intake.upserts import ImportResult
from duebell.operation import After, HashKey, Operation
from duebell.ports import Dependencies
from duebell.privacy.consent import add_block, address_key, find_recipient, opt_out

_PAGE = 1000
# Another vendor's reason is free text, which is not kept.
_REASONS = (*OPT_OUTS, "bounce", "bad-address", LANDLINE, NO_CALLS)


class OptOutRow(BaseModel):
    model_config = ConfigDict(extra="ignore")

    phone: Phone = ""
    email: Email = ""
    recipient: Reference | None = None
    channel: Annotated[Channel, AnyCase] | None = None  # with `recipient`; default: all
    key: HashKey | None = None
    reason: str = ""
    date: str = ""

    def dated(self, config: Config, now: float) -> float:
        """0 if it is not known. No date, however it is spelled, may cost anybody their opt-out."""
        with suppress(ValueError, OverflowError):
            day, clock, _ = read_date_and_time(self.date, Dates(config))
            zone = (clock and clock.tzinfo) or config.zone
            at = datetime.combine(day, clock or time(), zone).timestamp() if day else 0
            return at if 0 < at < now + DAY_S else 0
        return 0

    @model_validator(mode="after")
    def _names_somebody(self) -> Self:
        if not (self.phone or self.email or self.recipient or self.key):
            raise ValueError("has no phone, email, recipient or key")
        return self


@dataclass(frozen=True)
class OptOutPage:
    rows: list[dict[str, str]]
    after: str | None


class ExportOptOuts(Operation[OptOutPage], name="export-opt-outs", role="act"):
    """Blocked addresses are kept as keyed hashes; only a recipient's record still names one.

    It only reads, but whole addresses are not for every viewer.
    """

    part: Literal["named", "hashed"]
    after: After = None

    def run(self, deps: Dependencies) -> OptOutPage:
        if self.part == "hashed":
            consents, after = deps.store.scan(Consent, self.after, _PAGE)
            return OptOutPage([row for each in consents for row in _rows(each)], after)
        people, after = deps.store.scan(Recipient, self.after, _PAGE)
        found = deps.store.get_many(Consent, (a.key for p in people for a in p.all_addresses))
        rows = [
            {"recipient": p.reference, "channel": c, "date": _date(p.opted_out_at.get(c, 0))}
            for p in people
            for c in p.opted_out
        ]
        for person in people:
            for column, channel in (("phone", "sms"), ("email", "email")):
                for address, key in dict.fromkeys(person.all_addresses):
                    if key in found and channel in person.channels_at(key):
                        rows += ({column: address} | row for row in _rows(found[key]))
        return OptOutPage(rows, after)


class ImportOptOuts(Operation[ImportResult], name="import-opt-outs", role="act"):
    """It only ever adds."""

    rows: Annotated[list[object], Field(max_length=MAX_RECORDS)]

    def run(self, deps: Dependencies) -> ImportResult:
        taken, rows = ImportResult(), {}
        for index, raw in enumerate(self.rows):
            try:
                rows[index] = OptOutRow.model_validate(raw, context=deps.config)
            except ValidationError as error:
                taken.count(index, field_errors(error))
        warnings = deps.runtime.gather(lambda row: _take(deps, row), rows.values())
        taken.updated = len(rows)
        for index, own in zip(rows, warnings, strict=True):
            taken.warnings += [Rejection(index, *each) for each in own.items()]
        return taken


def _rows(consent: Consent) -> list[dict[str, str]]:
    """One for each reason, with the time that it was first given."""
    blocks = filter(None, (consent.no_calls, *reversed(consent.blocks)))
    since = {block.reason: block.at for block in blocks}
    return [{"key": consent.id, "reason": why, "date": _date(at)} for why, at in since.items()]


def _date(at: float) -> str:
    return utc(at) if at else ""


def _take(deps: Dependencies, row: OptOutRow) -> dict[str, str]:
    """Stores the opt-out, and returns any warnings about the row, by field."""
    at, warnings = row.dated(deps.config, deps.runtime.now()), {}
    if row.date and not at:
        warnings["date"] = "is not a past date that can be read, so the opt-out has none"
    if row.recipient:
        person = find_recipient(deps, row.recipient)
        if not (person.addresses or person.erased or row.phone or row.email):
            warnings["recipient"] = (
                "matches no patient with an address yet; check for leading zeros"
            )
        opt_out(deps, person, [row.channel] if row.channel else CHANNELS, at)
    addresses = {"sms": row.phone, "email": row.email}
    keys = [address_key(deps, channel, value) for channel, value in addresses.items() if value]
    for key in keys or filter(None, [row.key]):
        add_block(deps.store, key, Block(row.reason if row.reason in _REASONS else "opted-out", at))
    return warnings
