"""Opt-outs in bulk: out to keep or to move, and in from a backup or an earlier vendor."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from duebell.config import CHANNELS, Channel
from duebell.domain.recipient import Consent, Recipient
from duebell.ports import World
from duebell.services.consent import address_key, block, find_recipient, set_opted_out
from duebell.services.fields import AnyCase, Email, Phone, Reference
from duebell.services.intake import Taken
from duebell.services.operations.base import After, Operation
from duebell.services.operations.schedule import MOST_RECORDS
from duebell.validation import problems_in

_PAGE = 1000
# Another vendor's reason is free text, which is not kept.
_REASONS = ("stop", "unsubscribed", "complaint", "bounce", "bad-address")


class OptOutRow(BaseModel):
    model_config = ConfigDict(extra="ignore")

    phone: Phone = ""
    email: Email = ""
    recipient: Reference | None = None
    channel: Annotated[Channel, AnyCase] | None = None  # with `recipient`; default: all
    key: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{24}$")] | None = None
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


class ExportOptOuts(Operation):
    """Blocked addresses are kept as keyed hashes; only a recipient's record still names one."""

    NAME = "export-opt-outs"  # it only reads, but whole addresses are not for every viewer

    part: Literal["named", "hashed"]
    after: After = None

    def run(self, world: World) -> OptOutPage:
        if self.part == "hashed":
            consents, after = world.store.scan(Consent, self.after, _PAGE)
            return OptOutPage([_row(c) for c in consents if c.blocked_by], after)
        people, after = world.store.scan(Recipient, self.after, _PAGE)
        found = world.store.get_many(Consent, (a.key for p in people for a in p.addresses.values()))
        rows = [{"recipient": p.reference, "channel": c} for p in people for c in p.opted_out]
        for person in people:
            for column, channel in (("phone", "sms"), ("email", "email")):
                address = person.addresses.get(channel)
                if address and address.key in found and found[address.key].blocked_by:
                    rows.append({column: address.value} | _row(found[address.key]))
        return OptOutPage(rows, after)


class ImportOptOuts(Operation):
    """It only ever adds."""

    NAME = "import-opt-outs"

    rows: Annotated[list[object], Field(max_length=MOST_RECORDS)]

    def run(self, world: World) -> Taken:
        taken, rows = Taken(), []
        for index, raw in enumerate(self.rows):
            try:
                rows.append(OptOutRow.model_validate(raw, context=world.config))
            except ValidationError as error:
                taken.count(index, problems_in(error))
        taken.updated = len(world.runtime.gather(lambda row: _take(world, row), rows))
        return taken


def _row(consent: Consent) -> dict[str, str]:
    return {"key": consent.id, "reason": consent.blocked_by}


def _take(world: World, row: OptOutRow) -> None:
    if row.recipient:
        channels = [row.channel] if row.channel else CHANNELS
        set_opted_out(world, find_recipient(world, row.recipient), channels, out=True)
    addresses = {"sms": row.phone, "email": row.email}
    keys = [address_key(world, channel, value) for channel, value in addresses.items() if value]
    for key in keys or filter(None, [row.key]):
        block(world.store, key, row.reason if row.reason in _REASONS else "opted-out")
