"""Reads and checks one `[templates.NAME]` table of duebell.toml."""

from duebell.config import CHANNELS
from duebell.domain.letter import Content
from duebell.locales import language_tag
from duebell.templates import TemplateFault, variables_of
from duebell.validation import Problem

# Each channel's parts, as the file names them, and which of those it must have.
_PARTS = {
    "sms": {"text": "text"},
    "push": {"title": "subject", "text": "text"},
    "email": {"subject": "subject", "text": "text", "html": "html"},
}
_REQUIRED = {"sms": {"text"}, "push": {"text"}, "email": {"subject", "text"}}


def read_template(
    key: str, table: object, problems: list[Problem]
) -> dict[str, dict[str, Content]]:
    """By language and channel. What is wrong with it is added to `problems`."""
    if not isinstance(table, dict):
        problems.append(Problem(key, "must be a table of email, sms and push texts"))
        return {}
    default = {name: value for name, value in table.items() if name in CHANNELS}
    by_language = {"": _read_channels(key, default, problems)}
    for name in sorted(table.keys() - default.keys()):
        try:
            language, texts = language_tag(name), dict(table[name].items())
        except (ValueError, AttributeError):
            problems.append(Problem(f"{key}.{name}", "is neither a channel nor a language's table"))
            continue
        by_language[language] = _read_channels(f"{key}.{name}", texts, problems)
        for channel in sorted(by_language[language].keys() - default.keys()):
            problems.append(Problem(f"{key}.{channel}", f"is required, since {name} has one"))
    return by_language


def _read_channels(
    key: str, table: dict[str, object], problems: list[Problem]
) -> dict[str, Content]:
    contents = {}
    for channel, value in table.items():
        try:
            contents[channel] = _read_content(channel, value)
        except TemplateFault as fault:
            problems.append(Problem(f"{key}.{channel}", str(fault)))
    return contents


def _read_content(channel: str, value: object) -> Content:
    if channel not in CHANNELS:
        raise TemplateFault("is not a known key")
    parts, names = value if isinstance(value, dict) else {"text": value}, _PARTS[channel]
    if unknown := sorted(parts.keys() - names.keys()):
        raise TemplateFault(f"{unknown[0]} is not a known key; it takes {', '.join(names)}")
    if missing := sorted(_REQUIRED[channel] - parts.keys()):
        raise TemplateFault(f'needs a {missing[0]}, as in {channel} = {{ {missing[0]} = "…", … }}')
    if not all(isinstance(text, str) and text.strip() for text in parts.values()):
        raise TemplateFault("must be text, and not empty")
    content = Content(**{names[name]: str(text) for name, text in parts.items()})
    variables_of(content)
    return content
