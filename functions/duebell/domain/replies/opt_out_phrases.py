"""Whether a patient's reply, in English or Spanish, asks us to stop texting their phone.

Any reasonable wording must be honoured, but a false opt-out costs a patient their reminders. So a
"stop" counts only where it stands alone or is aimed at our texts.

This module only matches: the wordings are in `opt_out_rules` and `opt_out_words`. To see why a text
was read as it was, print `explain(text)`.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from duebell.domain.replies import opt_out_rules as rules
from duebell.domain.replies import opt_out_words as lists

OptOut = Literal["stop", "wrong-number", "doubtful"]

_Words = tuple[str, ...]
_MARKS = ("^", ".", "?", "$")
_MAX_REPEATS = 8  # bounds the length of a match, which keeps the work linear
_MAX_MISTYPED_LETTERS = 15
_STEP = re.compile(r"!?(?:\(.*?\)|\[.*?\]|\{.*?\}|<.*?>|\S+)")

# A phone's reaction, which quotes our own text: Liked "Lakeside Clinic: ..."
_REACTION = (
    r"(?is)\W*((dis)?liked|loved|laughed|emphasi[sz]ed|questioned|reacted|removed an?|to|a"
    r"|(no )?(le|me) (gust|encant)\w+|se rio|reaccion\w+|enfatiz\w+)\b[^\"“«]{0,30}"
    r"[\"“«][^\"”»]{20,}\W*$"
)


class Reading(NamedTuple):
    verdict: OptOut | None
    rule: str | None  # the one that decided
    words: str  # as the rules saw them, with "_" for what was struck out
    struck_out_by: list[str]


def opt_out_in(text: str) -> OptOut | None:
    """Both "stop" and "wrong-number" block texts. "doubtful" is only for the desk to look at."""
    return explain(text).verdict


def explain(text: str) -> Reading:
    """For an engineer at a prompt. It holds the patient's words, so it must not be logged."""
    if re.match(_REACTION, text):
        return Reading(None, "a phone's reaction to our text", "", [])
    words = _clauses_in(text)
    harmless = {rule.name: spans for rule in rules.HARMLESS if (spans := _matches(rule, words))}
    struck = {at for spans in harmless.values() for span in spans for at in range(*span)}
    words = tuple("_" if at in struck and w not in _MARKS else w for at, w in enumerate(words))
    verdict, rule = next(_verdicts(words), (None, None))
    return Reading(verdict, rule, " ".join(words), list(harmless))


def words_in(text: str) -> str:
    """Lower case and singly spaced, without accents, apostrophes, punctuation or emoji."""
    return " ".join(re.findall(r"[^\W_]+", _unaccented(text).lower()))


def _verdicts(words: _Words) -> Iterator[tuple[OptOut, str]]:
    """Strongest first."""
    yield from (("wrong-number", rule.name) for rule in rules.WRONG_NUMBER if _matches(rule, words))
    limits = {start for start, _ in _matches(rules.FEWER_TEXTS, words)}
    hints = []
    for rule in (*rules.STOP, *rules.VAGUE_STOP):
        if not (ends := {end for _, end in _matches(rule, words)}):
            continue
        if ends <= limits:
            hints.append(rules.FEWER_TEXTS)
        elif rule in rules.VAGUE_STOP and _matches(rules.ANOTHER_SUBJECT, words):
            hints.append(rules.ANOTHER_SUBJECT)
        else:
            yield "stop", rule.name
    hints += [rule for rule in rules.POSSIBLE_STOP if _matches(rule, words)]
    yield from (("doubtful", rule.name) for rule in hints)


# Matching


def _matches(rule: rules.Rule, words: _Words) -> set[tuple[int, int]]:
    """Where each of the rule's matches starts and ends."""
    found = set()
    for pattern in rule.patterns:
        spans = {(at, at) for at in range(len(words))}
        for step in _STEP.findall(pattern):
            if spans:
                spans = _after_step(step, words, spans)
        found |= spans
    return found


def _after_step(step: str, words: _Words, spans: set[tuple[int, int]]) -> set[tuple[int, int]]:
    choices = _choices(step.strip("!()[]{}"))
    if step[0] == "!":
        return {(start, at) for start, at in spans if not _ends(choices, words, at)}
    reached = set(spans) if step[0] in "[{" else set()
    for _ in range(_MAX_REPEATS if step[0] == "{" else 1):
        spans = {(start, end) for start, at in spans for end in _ends(choices, words, at)}
        reached |= spans
    return reached


def _ends(choices: dict[str, list[_Words]], words: _Words, at: int) -> list[int]:
    """Where each phrase that starts at this word ends."""
    if at >= len(words):
        return []
    return [
        at + len(phrase)
        for first in _terms_matching(words[at])
        for phrase in choices.get(first, ())
        if at + len(phrase) <= len(words)
        and all(each in _terms_matching(words[at + i]) for i, each in enumerate(phrase))
    ]


def _terms_matching(word: str) -> _Words:
    """All that a pattern may write to match this word."""
    if word in _MARKS:
        return (word, ".")
    if word.isdigit():
        return (word, "*", "<digits>")
    return ("*", "<Capitalised>") if word.istitle() else (word, "*")


@cache  # Like the tables below, built on first use, to stay out of a cold start.
def _choices(alternatives: str) -> dict[str, list[_Words]]:
    """Every phrase that "a|b <list>" stands for, by its first word."""
    by_first_word: dict[str, list[_Words]] = {}
    for each in alternatives.split("|"):
        for phrase in _phrases(each):
            by_first_word.setdefault(phrase[0], []).append(phrase)
    return by_first_word


def _phrases(written: str) -> set[_Words]:
    phrases: set[_Words] = {()}
    for part in re.findall(r"<.*?>|[^<]+", written):
        if part in ("<Capitalised>", "<digits>"):
            tails: set[_Words] = {(part,)}
        elif part.startswith("<"):
            tails = {p for entry in lists.LISTS[part[1:-1]].split(",") for p in _phrases(entry)}
        else:
            tails = {tuple(_respelled(_plain(part)))}
        phrases = {phrase + tail for phrase in phrases for tail in tails}
    return phrases


# Spelling


def _clauses_in(text: str) -> _Words:
    """The words as the rules see them: "Plz stoppp txtin, Zoe" is `^ stop texting . Zoe $`"""
    text = _unaccented(text) if words_in(text) else re.sub("[🛑⛔🚫]", " stop ", text)
    if text.istitle() and re.search(r"\w \w+ \w", text):  # Such Capitals Mark No Name
        text = text.lower()
    text = re.sub(r"#(?! ?\d)", " number ", text).replace("&", " and ")
    text = re.sub(r"(?i)\bno \+", "no mas ", text)
    # Part words that were run together, and mend those that were stretched or spelled out.
    text = re.sub(r"(?i)(please|wrong|stop|dont)(?=stop|num|te?xt|send|please)", r"\1 ", text)
    text = re.sub(r"(?i)([a-z])\1{2,}", r"\1", text)
    text = re.sub(r"\b\w([ .*-]{1,2}\w\b){3,}", lambda run: re.sub(r"\W", "", run[0]), text)
    text = re.sub(r"(?<=\w)[-/](?=\w)|[\"“”*_]", " ", text)
    typed = [re.sub(r"[^\w?]", ".", word) for word in re.findall(r"\w+|[^ ]", text)]
    return _trimmed(_respelled([each for word in typed for each in _recognised(word)]))


def _recognised(word: str) -> _Words:
    lower = word.lower()
    if lower in _vocabulary():
        return (lower,)
    for pronoun in ("me", "nos"):  # as in "mandarme"
        verb = lower.removesuffix(pronoun)
        if len(verb) > 3 and verb in _vocabulary():
            return (verb, pronoun)
    if len(lower) <= _MAX_MISTYPED_LETTERS:
        for key in _typo_keys(lower):
            if (meant := _mistyped().get(key, "")).startswith(lower[0]):
                return (meant,)
    if lower.removesuffix("s") in _choices("<first name>"):  # as in "sarahs phone"
        return (lower.title(),)
    return (word if word.istitle() else lower,)


def _typo_keys(word: str) -> list[str]:
    """Two words share one of these if a letter was added, dropped, changed or swapped."""
    return [word, *(word[:at] + word[at + 1 :] for at in range(len(word)))]


def _respelled(words: list[str]) -> Iterator[str]:
    at = 0
    while at < len(words):
        candidates = (tuple(words[at : at + length]) for length in (3, 2, 1))
        typed = next((each for each in candidates if each in _spellings()), (words[at],))
        yield from _spellings().get(typed, typed)
        at += len(typed)


def _trimmed(words: Iterable[str]) -> _Words:
    """With one mark at each edge of a clause, and without the clause's openers and closers."""
    kept = ["^"]
    for word in (*words, "."):
        if word in _MARKS:
            while kept[-1] in _set_of(lists.CLOSERS):
                kept.pop()
        if kept[-1] not in _MARKS or word not in (*_MARKS, *_set_of(lists.OPENERS)):
            kept.append(word)
    return (*kept[:-1], "$") if kept[-1] == "." else (*kept, "$")


@cache
def _spellings() -> dict[_Words, list[str]]:
    return {
        tuple(_plain(typed)): _plain(spelling)
        for spelling, entries in lists.SPELLINGS.items()
        for typed in entries.split(",")
    }


@cache
def _mistyped() -> dict[str, str]:
    return {key: word for word in sorted(_set_of(lists.OFTEN_MISTYPED)) for key in _typo_keys(word)}


@cache
def _vocabulary() -> frozenset[str]:
    """Every word that a list or a rule knows. None is taken for a typo, or for <Capitalised>."""
    written = [pattern for rule in rules.EVERY_RULE for pattern in rule.patterns]
    written += [*lists.LISTS.values(), *lists.SPELLINGS, *lists.SPELLINGS.values()]
    written += [lists.OFTEN_MISTYPED, lists.NOT_MISTYPED, lists.OPENERS, lists.CLOSERS]
    return _set_of(re.sub("<.*?>", " ", " ".join(written)))


@cache
def _set_of(entries: str) -> frozenset[str]:
    return frozenset(words_in(entries).split())


def _plain(written: str) -> list[str]:
    return _unaccented(written).lower().split()


def _unaccented(text: str) -> str:
    apart = unicodedata.normalize("NFKD", text.replace("\u00b4", ""))
    return re.sub("[\u0300-\u036f'`\u2018\u2019]", "", apart)
