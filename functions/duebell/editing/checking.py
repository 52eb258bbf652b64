"""Refuses an edit that a deploy would refuse, or that would keep a reminder from being written."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain, product

from duebell.config.edits import EditedConfig, values_at, with_values
from duebell.config.model import Config, plain
from duebell.config_file.checks import check
from duebell.content.templates import MissingDetail, TemplateError, needs_of
from duebell.content.variables import ALWAYS_KNOWN, available_to
from duebell.domain.channels import TRAITS
from duebell.domain.edits import SITE, TEXT, Path, Values
from duebell.editing.bookings import Booking, first_unwritable
from duebell.editing.samples import TextKey, fault_in_sample, texts_in
from duebell.editing.syntax import check_syntax
from duebell.editing.variables import is_about_visits, usable_variables
from duebell.editing.warnings import has_phone
from duebell.operation import BadRequest

MAX_DETAIL_CHARACTERS = 200
_MAX_EDITS_BYTES = 200_000  # They share one item.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_TAG = re.compile(r"\{[{%][^{}]*\}")
_LABELS = {"html": "HTML version", "phone": "phone number"}


def with_text(config: EditedConfig, now: float, text: TextKey, typed: Values) -> EditedConfig:
    """Raises BadRequest."""
    path, traits = (TEXT, *text), TRAITS[text.channel]
    values, deployed = _as_meant(config, path, typed), values_at(config.deployed, path)
    if values == deployed:  # The way back is always open.
        return with_values(config, path, values)
    usable = usable_variables(config, text.template, text.channel)
    default = values_at(config.deployed, (TEXT, text.template, "", text.channel))
    for part, field in traits.parts.items():
        if part in traits.required_parts and not values[field]:
            raise BadRequest(f"the {part} must not be empty")
        try:
            if values[field] != deployed[field]:
                trusted = deployed[field], default[field]
                check_syntax(values[field], usable, trusted, html=field == "html")
        except TemplateError as fault:
            raise BadRequest(f"the {_LABELS.get(part, part)} {fault}") from None
    new = with_values(config, path, values)
    _check_samples(config, new, now, [text], config.locations or [""])
    _check_whole(config, new)
    return new


def with_site(config: EditedConfig, now: float, site: str, typed: Values) -> EditedConfig:
    """Raises BadRequest."""
    path = SITE, site
    values = _as_meant(config, path, {k: " ".join(v.split()) for k, v in typed.items()})
    deployed = values_at(config.deployed, path)
    for field, value in ((k, v) for k, v in values.items() if v != deployed[k]):
        label = _LABELS.get(field, field)
        if len(value) > MAX_DETAIL_CHARACTERS:
            raise BadRequest(f"the {label} must have {MAX_DETAIL_CHARACTERS} characters at most")
        if field == "name" and not value:
            raise BadRequest("the name must not be empty")
        if field == "phone" and value and not has_phone(value, config.country, is_whole=True):
            raise BadRequest("the phone number must be a whole one, with its area code")
    names = {plain(each.name or key): key for key, each in config.locations.items()}
    if any(keys.get(plain(values["name"]), site) != site for keys in (names, config.location_keys)):
        raise BadRequest("another site has that name, in the app or in your export")
    new = with_values(config, path, values)
    for before, after in ((config, new), (config.with_deployed_texts, new.with_deployed_texts)):
        _check_samples(before, after, now, texts_in(after), [site])
    _check_whole(config, new)
    return new


def check_bookings(
    old: Config, new: Config, text: TextKey, sample: Iterable[Booking], every: Iterable[Booking]
) -> None:
    """It reads every booking only if the text uses a variable that it did not."""
    before, after = text.content_in(old), text.content_in(new)
    is_deployed = after == text.content_in(new.deployed)
    if is_deployed or not (after and is_about_visits(new, text.template)):
        return
    added = needs_of(after) - ALWAYS_KNOWN - (needs_of(before) if before else set())
    lacking = (each for each in every if not added <= available_to(new, *each)) if added else ()
    if not (found := first_unwritable(old, new, text, chain(sample, lacking))):
        return
    visit, fault = found
    if not isinstance(fault, MissingDetail):
        raise BadRequest(f"for some booked visits, such as appointment {visit.id}, it {fault}")
    raise BadRequest(
        f"some booked visits have no {fault.names[0]}, such as appointment {visit.id}. Leave it"
        f' out, or write {{{{ {fault.names[0]} | default("other words") }}}}'
    )


def _as_meant(config: EditedConfig, path: Path, typed: Values) -> Values:
    """A browser changes line ends, which must not turn a deployed value into an edit."""
    current, deployed = values_at(config, path), values_at(config.deployed, path)
    if unknown := sorted(typed.keys() - current.keys()):
        raise BadRequest(f"values: {unknown[0]} is not one of {', '.join(current)}")
    values = {field: _tidy(typed.get(field, value)) for field, value in current.items()}
    values = {k: deployed[k] if v == _tidy(deployed[k]) else v for k, v in values.items()}
    if any(_CONTROL.search(v) for k, v in values.items() if v != deployed[k]):
        raise BadRequest("it has a hidden control character; type it instead of pasting it")
    return values


def _tidy(text: str) -> str:
    lines = unicodedata.normalize("NFC", text).strip().splitlines()
    # A word processor curls the quotes that Jinja needs straight.
    return _TAG.sub(lambda tag: re.sub("[\u201c\u201d]", '"', tag[0]), "\n".join(lines))


def _check_samples(
    old: Config, new: Config, now: float, texts: Iterable[TextKey], sites: Iterable[str]
) -> None:
    """What was wrong before is not held against this edit."""
    for text, site in product(texts, sites):
        if not (fault := fault_in_sample(new, now, text, site)):
            continue
        if text.content_in(old) and str(fault_in_sample(old, now, text, site)) == str(fault):
            continue
        name = (site and new.locations[site].name) or site or "the clinic"
        if isinstance(fault, MissingDetail):
            lacks = fault.names[0].removeprefix("location.")
            raise BadRequest(
                f'{name} would have no {lacks}, which the text "{text.template}" needs. Each'
                " site's details are under Texts and sites"
            )
        raise BadRequest(f'at {name}, the text "{text.template}" {fault}')


def _check_whole(old: Config, new: EditedConfig) -> None:
    if len(repr(new.edits).encode()) > _MAX_EDITS_BYTES:
        raise BadRequest("there are too many edits; ask your engineer to deploy them")
    if faults := sorted(map(tuple, set(check(new)) - set(check(old)))):
        raise BadRequest(f"a deploy would refuse this: {' '.join(faults[0])}")
