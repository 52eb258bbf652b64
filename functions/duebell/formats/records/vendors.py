"""Loads vendors.toml, which has the headers and the words of record systems' exports."""

import re
import unicodedata
from functools import lru_cache
from importlib import resources

import msgspec

from duebell.config.model import ListedStatus


class Vendor(msgspec.Struct, forbid_unknown_fields=True):
    headers: dict[str, list[str]]  # by our name for the column
    guesses: dict[ListedStatus, list[str]] = {}
    ignore: list[str] = []  # headers


class Vocabulary(msgspec.Struct, forbid_unknown_fields=True):
    statuses: dict[ListedStatus, list[str]]
    guesses: dict[ListedStatus, list[str]]
    slots: dict[str, list[str]]
    channels: dict[str, list[str]]
    vendors: dict[str, Vendor]


KNOWN = msgspec.toml.decode(
    resources.files(__package__).joinpath("vendors.toml").read_bytes(), type=Vocabulary
)


@lru_cache(maxsize=4096)
def name_key(header: str) -> str:
    """The same for "First Name", "first_name" and "firstName"."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", header).casefold())
