"""Finds the texts that do not say who sent them, where to go, whom to call, or how to stop."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from typing import Protocol

from phonenumbers import (
    Leniency,
    PhoneNumberMatcher,
    ValidationResult,
    is_possible_number_with_reason,
)

from duebell.config.model import Config, Location, loose
from duebell.content.templates import template_for
from duebell.domain.channels import CALL_CHANNEL, PHONE, TRAITS
from duebell.domain.replies.reply_words import meaning_of

_ADD_NAME = "add the clinic's name"
_NAME_FIRST = 'begin with the clinic\'s name, as in "This is {{ location }}."'
_ADD_SCRIPT = "add a script, or the desk has to ring each patient who cannot be texted"
_ADD_PHONE = "add a phone number to call"
_OPENING_CHARACTERS = 70
_ADD_SITE = "add {{ location }}, since you have several sites"
_SITE = re.compile(r"\{[{%][^}]*\blocation\b(?!\.(?!name\b|address\b))")

_VERB = r"\b(?i:reply|respond[ae]?|answer|text|txt|send|conteste|env[ií]e|escriba)\b"
_REPLY = rf"{_VERB}(?i: with| back| con| the word)*\W+"
_HOW_TO_STOP = re.compile(
    rf"\b(STOP(?! \w+ing\b| by\b)|ALTO|BAJA|PARAR)\b|{_REPLY}(?i:stop|alto|baja|parar)\b"
    r"|(?i:\bopt.?out|unsubscribe)"
)
_ASKS_FOR_OPT_OUT = re.compile(
    rf"{_REPLY}(?i:cancel|end)\b|(?i:\bor|\bo|,) \W?(?i:cancel|end)\W? (?i:to|para)\b"
    rf"|{_VERB}[^.]*(?<!(?i:to ))\b(CANCEL|END)\b"
)
_ASKS_TO_CANCEL = re.compile(
    r"(?i)(\w+)\W* (?:to|para) (?:cancel|resched|rebook|cambiar|reprogram)"
)

_PROPER = r"\b[^\W\d_a-zß-ÿ]\w+"  # capitalised, or in a script of which we cannot tell
_NAME = re.compile(
    rf"^[^.:]*{_PROPER}\s*([:|\]]|- |remind)"  # Maple: …
    rf"|\b(at|from|this is|en|de)\s+((the|la|el)\s+)?{_PROPER}"  # your visit at Riverside
    rf"|{_PROPER}('s)? (& |of |de )?{_PROPER}"  # Maple Dental
    rf"|\s-\s*{_PROPER}\W*$",  # … -Maple
)
# What is often capitalised, and names no clinic.
_ORDINARY = re.compile(
    r"""\b(?: (with|con)\ (el\ |la\ )?dra?\.?\ \w+(\ (?-i:[A-Z])\w+)?
    | (hi|hello|dear|hola)(\ (?-i:[A-Z])\w+)+
    | (mon|tues|wednes|thurs|fri|satur|sun)day | mon|tue|wed|thu|fri|sat|sun | today|tomorrow
    | january|february|march|april|may|june|july|august|september|october|november|december
    | jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec | noon|am|pm|[ecmp][sd]?t
    | lunes|martes|miércoles|jueves|viernes|sábado|domingo | hoy|mañana
    | enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre
    | reminders?|appointments?|appt|visits?|notice|note|alert|important|urgent|update|attention
    | friendly|upcoming|new|next|confirmed|cancell?ed|moved|date|time|room|suite|floor|id
    | hi|hello|dear|your|our|please|call|bring|take|thanks|thank|you|questions
    | recordatorio|citas?|aviso|importante|atención|hola|estimad[oa]|su|sala|llame|tel|gracias
    | reply|text|responda|stop|start|help|yes|no|not|confirm|cancel|end|sms
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)


class WrittenMessage(Protocol):
    @property
    def template(self) -> str: ...
    @property
    def language(self) -> str: ...
    @property
    def locations(self) -> tuple[str, ...]: ...
    @property
    def names(self) -> str:
        """Of its patients, clinicians and types of visit."""

    @property
    def channel(self) -> str: ...
    @property
    def words(self) -> str:
        """It is empty if the message does not go, or goes as part of another."""


def text_warnings(config: Config, lines: Iterable[WrittenMessage]) -> dict[str, list[str]]:
    """What to mend, by each text's key in duebell.toml."""
    found: dict[str, dict[str, bool]] = defaultdict(dict)
    # A large file has the same texts and words many times, and they are slow to examine.
    faults_in = lru_cache(maxsize=4096)(partial(_faults_in, config))
    sites, at_a_site = set(config.locations), set()
    for line in lines:
        if any(line.locations):
            sites.update(filter(None, line.locations))
            at_a_site.add(line.template)
        traits, text = TRAITS[line.channel], line.words
        if not text or traits.address is not PHONE or config.writes_its_own(line.channel):
            continue
        if traits.is_spoken:  # duebell itself says how to answer, and how to stop.
            faults = {_NAME_FIRST: not _names_clinic(config, line, text[:_OPENING_CHARACTERS])}
            faults[_ADD_PHONE] = faults_in(text)[_ADD_PHONE]
        else:
            faults = {_ADD_NAME: not _names_clinic(config, line, text), **faults_in(text)}
        advice = found[_key_of(config, line)]
        advice |= {fix: fault or advice.get(fix, False) for fix, fault in faults.items()}
    for key in _texts_without_site(config, at_a_site) if len(sites) > 1 else ():
        found[key][_ADD_SITE] = True
    for key in _changes_without_script(config):
        found[key][_ADD_SCRIPT] = True
    needed = {key: list(filter(advice.get, advice)) for key, advice in sorted(found.items())}
    return {key: fixes for key, fixes in needed.items() if fixes}


def toml_key(template: str, language: str, channel: str) -> str:
    return ".".join(filter(None, ("templates", template, language, channel)))


def has_phone(text: str, country: str, *, is_whole: bool = False) -> bool:
    """A whole number can be dialled from anywhere in the country."""
    found = PhoneNumberMatcher(text, country, leniency=Leniency.POSSIBLE)
    reasons = (is_possible_number_with_reason(each.number) for each in found)
    return any(not is_whole or each == ValidationResult.IS_POSSIBLE for each in reasons)


def _texts_without_site(config: Config, used: set[str]) -> Iterator[str]:
    """Of the plans with a `used` template. A confidential plan's site may say too much."""
    plans = (p for p in config.plans.values() if p.templates & used and not p.confidential)
    names = {name for plan in plans for name in plan.templates}
    for name in names - set(config.replies.answers.values()):  # An answer can name no site.
        for language, texts in config.templates.get(name, {}).items():
            for channel, content in texts.items():
                is_sent = channel in config.channels and not config.writes_its_own(channel)
                if is_sent and not _SITE.search(f"{content.subject} {content.text}"):
                    yield toml_key(name, language, channel)


def _changes_without_script(config: Config) -> Iterator[str]:
    for plan in config.plans.values():
        if any(CALL_CHANNEL in step.channels for step in plan.steps_before):
            for name in plan.on_change.values():
                if CALL_CHANNEL not in config.correction_channels(plan, name):
                    yield toml_key(name, "", CALL_CHANNEL)


def _faults_in(config: Config, text: str) -> dict[str, bool]:
    """By the advice for each."""
    return {
        _ADD_PHONE: not has_phone(text, config.country),
        'add a way to stop, such as "Reply STOP to opt out"': not _HOW_TO_STOP.search(text),
        "ask for R, since a reply of CANCEL or END opts out": bool(_ASKS_FOR_OPT_OUT.search(text)),
        "ask for R to rebook, since what it asks for now would confirm the visit": any(
            _confirms(word, config.replies.confirm) for word in _ASKS_TO_CANCEL.findall(text)
        ),
    }


@cache
def _confirms(word: str, confirm_words: tuple[str, ...]) -> bool:
    return meaning_of(word, confirm_words, ()) == "confirm"


def _key_of(config: Config, line: WrittenMessage) -> str:
    """Where the text stands in duebell.toml."""
    name, channel = line.template, line.channel
    _, used = template_for(config, name, channel, line.language)
    language = next(
        key for key, each in config.templates[name].items() if each.get(channel) is used
    )
    return toml_key(name, language, channel)


def _names_clinic(config: Config, line: WrittenMessage, text: str) -> bool:
    """It has the visit's site, or else something that reads like a name and is nobody's own."""
    sites = (config.locations.get(each, Location()).name or each for each in line.locations)
    if any(site and loose(site) in loose(text) for site in sites):
        return True
    known = set(re.findall(r"\w+", line.names.casefold()))
    # Capitalised words only: "de la Cruz" must not take the "de" of "de Riverside".
    text = re.sub(_PROPER, lambda word: "" if word[0].casefold() in known else word[0], text)
    return bool(_NAME.search(_ORDINARY.sub(_without_capitals, text)))


def _without_capitals(found: re.Match[str]) -> str:
    return found[0] if found[0].islower() else ""
