"""Writes the edited texts and sites as tables for duebell.toml."""

import json
import re
from collections.abc import Iterator

from duebell.config.edits import SITE_FIELDS, EditedConfig
from duebell.config.model import plain
from duebell.domain.channels import TRAITS
from duebell.domain.edits import TEXT


def edits_as_toml(config: EditedConfig) -> str:
    """Each table is whole, and so can take the place of the file's own."""
    tables = sorted({each.path[:2] for each in config.edits})
    written = ((_template if kind == TEXT else _site)(config, name) for kind, name in tables)
    return "\n".join("".join(f"{line}\n" for line in lines) for lines in written)


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _template(config: EditedConfig, name: str) -> Iterator[str]:
    """With every language, since the file may have those inside the same table."""
    for language in sorted(config.templates[name]):
        yield from _text(config, name, language)


def _text(config: EditedConfig, name: str, language: str) -> Iterator[str]:
    yield f"[templates.{'.'.join(map(_key, filter(None, (name, language))))}]"
    for channel, content in config.templates[name][language].items():
        parts = TRAITS[channel].parts
        for part, field in parts.items():
            if text := getattr(content, field):
                yield f"{channel if len(parts) == 1 else f'{channel}.{part}'} = {quoted(text)}"


def _site(config: EditedConfig, key: str) -> Iterator[str]:
    site, old_name = config.locations[key], config.deployed.locations[key].name or key
    yield f"[locations.{_key(key)}]"
    for name in (*SITE_FIELDS, "timezone", "plan"):
        if value := getattr(site, name):
            yield f"{name} = {quoted(value)}"
    # Exports may still have the old name.
    is_known = plain(old_name) in map(plain, (key, site.name or key, *site.aliases))
    if aliases := [*site.aliases, *([] if is_known else [old_name])]:
        yield f"aliases = [{', '.join(map(quoted, aliases))}]"
    yield from (f"details.{_key(name)} = {quoted(text)}" for name, text in site.details.items())


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else quoted(name)
