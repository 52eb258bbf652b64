"""Languages and time zones, as people write them."""

import re
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache
from importlib import resources


def language_tag(text: str) -> str:
    """Such as "es" or "es-mx". A three-letter code becomes the usual one."""
    from babel.core import get_global

    if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{2,8}){0,2}", tag := text.lower().replace("_", "-")):
        raise ValueError("must be a language code, such as es or es-MX")
    code, dash, rest = tag.partition("-")
    usual = get_global("language_aliases").get(code, code) if len(code) == 3 else code
    return f"{usual.partition('_')[0]}{dash}{rest}"


@lru_cache(maxsize=1000)
def language_of(text: str) -> str:
    """From a code, or from a name such as "Spanish", "Español" or "Spanish (Mexico)"."""
    from babel import Locale

    with suppress(ValueError):
        if (tag := language_tag(text)).partition("-")[0] in Locale("en").languages:
            return tag
    name = _bare(re.split(r"[(;,]| - ", text)[0])
    if tag := _english_names().get(name) or _own_names().get(name, ""):
        return tag
    raise ValueError("is not a language that duebell knows, such as es or Spanish")


@cache
def _english_names() -> dict[str, str]:
    from babel import Locale

    names = {_bare(name): code for code, name in Locale("en").languages.items() if "_" not in code}
    return {"mandarin": "zh", "farsi": "fa", "castilian": "es"} | names


@cache
def _own_names() -> dict[str, str]:
    """Slow, since it loads each language. Only those with two-letter codes are asked."""
    from babel import Locale, localedata

    codes = (code for code in localedata.locale_identifiers() if len(code) == 2)
    return {_bare(Locale(code).languages.get(code, code)): code for code in sorted(codes)}


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())


def zone_name(text: str) -> str:
    if name := _zones().get(text.lower().replace(" ", "_")):
        return name
    raise ValueError("must be an IANA time zone, such as America/Chicago")


@cache
def _zones() -> dict[str, str]:
    names = resources.files("tzdata").joinpath("zones").read_text(encoding="utf-8").split()
    # EST and MST are real zones, but without summer time, which is never what a clinic means.
    return {name.lower(): name for name in names if name not in ("EST", "MST")}
