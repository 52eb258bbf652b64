"""Lays managers' edits over the deployed config."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from duebell.config.model import Config
from duebell.domain.channels import TRAITS
from duebell.domain.edits import SITE, TEXT, Edit, Path, Values
from duebell.domain.providers.provider import Content
from duebell.domain.record import short_hash

SITE_FIELDS = ("name", "phone", "address")


@dataclass(frozen=True, kw_only=True)
class EditedConfig(Config):
    base: Config
    edits: tuple[Edit, ...]  # those that apply

    @property
    def deployed(self) -> Config:
        return self.base

    @cached_property
    def with_deployed_texts(self) -> Config:
        of_sites = [each for each in self.edits if each.path[0] == SITE]
        return self if len(of_sites) == len(self.edits) else edited(self, of_sites)


def values_at(config: Config, path: Path) -> Values:
    """Empty if there is no such text or site. A language that a text lacks has blank values."""
    if path[0] == SITE:
        site = config.locations.get(path[1])
        return {name: getattr(site, name) or "" for name in SITE_FIELDS} if site else {}
    _, name, language, channel = path
    by_language = config.templates.get(name, {})
    if channel not in by_language.get("", {}):
        return {}
    content = by_language.get(language, {}).get(channel, Content(""))
    return {part: getattr(content, part) for part in TRAITS[channel].parts.values()}


def with_values(config: EditedConfig, path: Path, values: Values) -> EditedConfig:
    """What equals the deployed value is no edit, and so follows the next deploy."""
    deployed = values_at(config.deployed, path)
    changed = {field: old for field, old in deployed.items() if values[field] != old}
    is_confidential = _is_confidential(config, path)
    own = (Edit(path, k, values[k], short_hash(v), is_confidential) for k, v in changed.items())
    return edited(config, [*(each for each in config.edits if each.path != path), *own])


def edited(config: Config, edits: Iterable[Edit]) -> EditedConfig:
    base = config.deployed
    applying = tuple(each for each in edits if _still_applies(base, each))
    templates, locations = dict(base.templates), dict(base.locations)
    for path, field, value, *_ in applying:
        if path[0] == TEXT:
            _, name, language, channel = path
            texts = templates[name].get(language, {})
            content = replace(texts.get(channel, Content("")), **{field: value})
            templates[name] = templates[name] | {language: texts | {channel: content}}
        else:
            detail: dict[str, Any] = {field: value or None}
            locations[path[1]] = replace(locations[path[1]], **detail)
    same = {each.name: getattr(base, each.name) for each in fields(base)}
    same |= {"templates": templates, "locations": locations}
    return EditedConfig(**same, base=base, edits=applying)


def _still_applies(deployed: Config, edit: Edit) -> bool:
    value = values_at(deployed, edit.path).get(edit.field)
    is_safe = edit.is_confidential or not _is_confidential(deployed, edit.path)
    return value is not None and short_hash(value) == edit.replaces and is_safe


def _is_confidential(config: Config, path: Path) -> bool:
    return path[0] == TEXT and config.may_be_confidential(path[1])
