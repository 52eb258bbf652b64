"""Checks `[replies]`: the words that patients answer with, and the answers to them."""

from collections.abc import Iterator

from duebell.config.model import (
    Config,
)
from duebell.config.validation import FieldError
from duebell.config_file.checks.values import check_distinct
from duebell.content.templates import variables_in
from duebell.domain.channels import REPLY_CHANNEL
from duebell.domain.patients.consent import BY_TEXT
from duebell.domain.replies.reply import THANKS_VARIABLES
from duebell.domain.replies.reply_words import KEYWORDS, as_keyword, meaning_of


def check_replies(config: Config) -> Iterator[FieldError]:
    words = {"confirm": config.replies.confirm, "rebook": config.replies.rebook}
    yield from check_distinct("replies", {k: map(as_keyword, v) for k, v in words.items()})
    for key, word in ((key, word) for key, each in words.items() for word in each):
        if not as_keyword(word):
            yield FieldError(f"replies.{key}", f'has "{word}", which has no letter or digit')
        elif as_keyword(word) in KEYWORDS or meaning_of(word, (), ()) in BY_TEXT:
            yield FieldError(f"replies.{key}", f'has "{word}", which is about opting out, or help')
    for kind, name in config.replies.answers.items():
        key = f"replies.answers.{kind}"
        if REPLY_CHANNEL not in config.channels:
            yield FieldError(key, f"there is no [channels.{REPLY_CHANNEL}]")
        elif REPLY_CHANNEL not in config.templates.get(name, {}).get("", {}):
            yield FieldError(key, f"there is no {REPLY_CHANNEL} text under [templates.{name}]")
        elif kind == "confirm" and variables_in(config, name) - THANKS_VARIABLES:
            usable = ", ".join(sorted(THANKS_VARIABLES))
            yield FieldError(key, f"{name} may use only {usable}: anybody may have written")
        elif kind != "confirm" and variables_in(config, name):
            yield FieldError(key, f"{name} must have no variables: anybody may have written")
