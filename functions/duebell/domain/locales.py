"""Languages and time zones, as people write them."""

import re
from functools import cache
from importlib import resources


def language_tag(text: str) -> str:
    """Such as "es" or "es-mx"."""
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{2,8}){0,2}", tag := text.lower().replace("_", "-")):
        raise ValueError("must be a language code, such as es or es-MX")
    return tag


def zone_name(text: str) -> str:
    if name := _zones().get(text.lower().replace(" ", "_")):
        return name
    raise ValueError("must be an IANA time zone, such as America/Chicago")


@cache
def _zones() -> dict[str, str]:
    names = resources.files("tzdata").joinpath("zones").read_text(encoding="utf-8").split()
    # EST and MST are real zones, but without summer time, which is never what a clinic means.
    return {name.lower(): name for name in names if name not in ("EST", "MST")}
