"""Where an HL7 message has each of our fields, and how its times are written."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from duebell.config.model import Config
from duebell.domain.record import DAY_S, exact_utc
from duebell.formats.hl7.message import NULL, Message, Value

# The best first. SCH-7 and NTE are never read, since they can hold the patient's complaint.
PATHS: dict[str, tuple[str, ...]] = {
    "appointment": ("SCH-2", "SCH-1"),
    "start": ("TQ1-7", "SCH-11.4", "AIS-4", "AIL-6", "AIP-6", "AIG-8"),
    "status": ("SCH-25", "AIS-10"),
    "location": ("AIL-3.1", "AIL-3.4", "AIL-3.9", "PV1-3.1", "PV1-3.4", "PV1-3.9"),
    "type": ("SCH-8", "AIS-3"),
    "clinician": ("AIP-3", "PV1-7"),
    "recipient": ("PID-3", "PID-2"),
    "merged_from": ("MRG-1",),
    "name": ("PID-5",),
    "phone": ("PID-13", "PID-40", "PID-14"),
    "email": ("PID-13", "PID-40"),
    "language": ("PID-15",),
    "deceased": ("PID-30", "PID-29"),
    "sms_consent": (),
    "email_consent": (),
    "voice_consent": (),
    "guardian_phone": (),
    "guardian_email": (),
    "birth_date": ("PID-7",),
}
_TIME = re.compile(r"(\d{8})(\d\d)?(\d\d)?(\d\d)?(\.\d{1,6})?([+-]\d{4}|Z)?", re.ASCII)


@dataclass
class Fields:
    """One message's values, by our names for them."""

    message: Message
    config: Config
    found_at: dict[str, str] = field(default_factory=dict)  # to name in an error

    def paths(self, name: str) -> tuple[str, ...]:
        own = self.config.hl7.fields
        if name == "merged_from" and "recipient" in own and name not in own:
            return ()  # MRG-1 is a former PID-3, and so another kind of id
        paths = own.get(name, PATHS.get(name, ()))
        return (paths,) if isinstance(paths, str) else paths

    def everywhere(self, name: str) -> list[tuple[str, Value]]:
        found = [(path, each) for path in self.paths(name) for each in self.message.values(path)]
        self.found_at[name] = found[0][0] if found else " or ".join(self.paths(name)[:2]) or name
        return found

    def values(self, name: str) -> list[Value]:
        """Those at the first of its paths that has any."""
        return [value for path, value in self.everywhere(name) if path == self.found_at[name]]

    def text(self, name: str) -> str | None:
        """None if the message does not say, and blank if it deletes it."""
        text = next(filter(None, (value.part(1) for _, value in self.everywhere(name))), None)
        return "" if text == NULL else text


def start_of(text: str) -> str:
    """In ISO 8601. It gets no offset from MSH-7, which is an hour out beyond a clock change."""
    if not (found := _TIME.fullmatch(text)) or not found[3]:
        raise ValueError("must be a date with a time of day, as in 202703011430")
    return _moment(found).isoformat()


def sent_at(message: Message, config: Config, now: float) -> str:
    """The latest that MSH-7 can mean: "14:30" is any time in that minute, but none yet to come."""
    at = now
    if found := _TIME.fullmatch(message.text("MSH-7")):
        span_s = (
            0 if found[5] else 1 if found[4] else 60 if found[3] else 3600 if found[2] else DAY_S
        )
        with suppress(ValueError, OverflowError):
            moment = _moment(found) + timedelta(seconds=max(0, span_s - 0.001))
            at = min(now, moment.replace(tzinfo=moment.tzinfo or config.zone).timestamp())
    return exact_utc(max(0, at))


def _moment(found: re.Match[str]) -> datetime:
    clock = "".join(part or "00" for part in found.group(2, 3, 4))
    try:
        return datetime.fromisoformat(f"{found[1]}T{clock}{found[5] or ''}{found[6] or ''}")
    except ValueError:
        raise ValueError("is not a time that exists") from None
