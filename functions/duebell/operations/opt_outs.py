"""Opt-outs in bulk: out to keep or to move, and in from a backup or an earlier vendor."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from duebell.config.validation import field_errors
from duebell.domain.addresses import CHANNELS, Channel
from duebell.domain.limits import MAX_RECORDS
from duebell.domain.recipient import Consent, Recipient
from duebell.intake.fields import AnyCase, Email, Phone, Reference
from duebell.intake.upserts import ImportResult
from duebell.operations.base import After, Operation
from duebell.ports import Dependencies
from duebell.privacy.consent import KEY_PATTERN, address_key, block, find_recipient, set_opted_out

_PAGE = 1000
# Another vendor's reason is free text, which is not kept.
_REASONS = ("stop", "unsubscribed", "complaint", "bounce", "bad-address", "landline")


class OptOutRow(BaseModel):
    model_config = ConfigDict(extra="ignore")

    phone: Phone = ""
    email: Email = ""
    recipient: Reference | None = None
    channel: Annotated[Channel, AnyCase] | None = None  # with `recipient`; default: all
    key: Annotated[str, Field(pattern=KEY_PATTERN)] | None = None
    reason: str = ""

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
            return OptOutPage([_row(c) for c in consents if c.blocked_by], after)
        people, after = deps.store.scan(Recipient, self.after, _PAGE)
        found = deps.store.get_many(Consent, (a.key for p in people for a in p.addresses.values()))
        rows = [{"recipient": p.reference, "channel": c} for p in people for c in p.opted_out]
        for person in people:
            for column, channel in (("phone", "sms"), ("email", "email")):
                address = person.addresses.get(channel)
                if address and address.key in found and found[address.key].blocked_by:
                    rows.append({column: address.value} | _row(found[address.key]))
        return OptOutPage(rows, after)


class ImportOptOuts(Operation[ImportResult], name="import-opt-outs", role="act"):
    """It only ever adds."""

    rows: Annotated[list[object], Field(max_length=MAX_RECORDS)]

    def run(self, deps: Dependencies) -> ImportResult:
        taken, rows = ImportResult(), []
        for index, raw in enumerate(self.rows):
            try:
                rows.append(OptOutRow.model_validate(raw, context=deps.config))
            except ValidationError as error:
                taken.count(index, field_errors(error))
        taken.updated = len(deps.runtime.gather(lambda row: _take(deps, row), rows))
        return taken


def _row(consent: Consent) -> dict[str, str]:
    return {"key": consent.id, "reason": consent.blocked_by}


def _take(deps: Dependencies, row: OptOutRow) -> None:
    if row.recipient:
        channels = [row.channel] if row.channel else CHANNELS
        set_opted_out(deps, find_recipient(deps, row.recipient), channels, out=True)
    addresses = {"sms": row.phone, "email": row.email}
    keys = [address_key(deps, channel, value) for channel, value in addresses.items() if value]
    for key in keys or filter(None, [row.key]):
        block(deps.store, key, row.reason if row.reason in _REASONS else "opted-out")
