"""The clinic's own time zones, by which a cell such as "2:30 PM EST" is read."""

import re
from collections import defaultdict
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from duebell.config.model import Config

_WINTER, _SUMMER = (2027, 1, 15), (2027, 7, 15)
_IN_WORDS = {"ET": "Eastern", "CT": "Central", "MT": "Mountain", "PT": "Pacific", "AT": "Atlantic"}
_NAME = re.compile(
    rf"(?i)(?<=[\dm.]) \(?(?:(?P<long>{'|'.join(_IN_WORDS.values())})(?: standard| daylight)?"
    r"(?: time)?|(?!utc|gmt|uhr|hrs)(?P<short>[a-z]{1,4}t))\)?$"
)


class Zones:
    def __init__(self, config: Config) -> None:
        self.offsets: set[timedelta | None] = set()
        # Zones that keep the same time all year count as one.
        self._by_name: dict[str, dict[object, ZoneInfo]] = defaultdict(dict)
        for zone in (config.zone, *map(config.zone_of, config.locations)):
            days = [datetime(*each, tzinfo=zone) for each in (_WINTER, _SUMMER)]
            offsets = tuple(each.utcoffset() for each in days)
            self.offsets.update(offsets)
            for name in (each.tzname() or "" for each in days):
                short = re.sub(r"^(\w+)[SD]T$", r"\1T", name)
                for key in (name, short, _IN_WORDS.get(short, "")):
                    self._by_name[key.casefold()].setdefault(offsets, zone)

    def split(self, text: str) -> tuple[str, ZoneInfo | None]:
        """The text without a zone's name, and that zone. Many systems write EST in summer too."""
        if not (":" in text or re.search(r"(?i)\d ?[ap]\.?m", text)) or not (
            found := _NAME.search(text)
        ):
            return text, None
        zones = self._by_name.get((found["long"] or found["short"]).casefold(), {})
        if len(zones) != 1:
            raise ValueError(
                "names a time zone that is not that of one of your sites; check timezone in"
                " duebell.toml, or write an offset, as in 2027-03-01T09:00-06:00"
            )
        return text[: found.start()], next(iter(zones.values()))
