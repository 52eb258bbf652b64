"""Renders the templates of duebell.toml, in Jinja's sandbox. Data is never read as a template."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from duebell.config.model import Config
from duebell.content.sms import MAX_SEGMENTS, cheapest, segments
from duebell.domain.channels import TRAITS, Channel
from duebell.domain.providers.provider import Content

if TYPE_CHECKING:
    from jinja2 import Environment, Template

# An email's links exist only once it is being sent. Until then, these stand in.
SAMPLE_LINKS = {"unsubscribe_url": "https://…/unsubscribe", "confirm_url": "https://…/confirm"}


class TemplateError(Exception):
    """Its text names the cause, and never quotes data."""


class MissingDetail(TemplateError):
    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(sorted(names))
        super().__init__(f"needs {', '.join(self.names)}")


def template_for(
    config: Config, name: str, channel: str, language: str
) -> tuple[str, Content | None]:
    """For "es-MX": that, else "es", else the default. With it, the language for its dates."""
    by_language = config.templates.get(name, {})
    for choice in (language, language.partition("-")[0], ""):
        if template := by_language.get(choice, {}).get(channel):
            return language if choice else config.language, template
    return language, None


def render(template: Content, channel: str, variables: Mapping[str, object]) -> Content:
    known = {name: value for name, value in variables.items() if value is not None}
    content = Content(
        text=_fill(template.text, known, html=False),
        subject=" ".join(_fill(template.subject, known, html=False).split()),  # It is a header.
        html=_fill(template.html, known, html=True),
    )
    return _checked(content, channel)


def joined(contents: Sequence[Content], channel: str) -> Content:
    """One message, which has each of these once."""
    texts, htmls = (dict.fromkeys(getattr(c, part) for c in contents) for part in ("text", "html"))
    return _checked(Content("\n".join(texts), contents[0].subject, "".join(htmls)), channel)


def _checked(content: Content, channel: str) -> Content:
    traits = TRAITS[channel]
    text = cheapest(content.text, keep_accents=True) if traits.has_segments else content.text
    if not text.strip():
        raise TemplateError("comes out empty")
    if traits.has_segments and segments(text) > MAX_SEGMENTS:
        raise TemplateError(f"comes out longer than {MAX_SEGMENTS} SMS segments")
    size = len(f"{content.subject}{content.text}{content.html}".encode())
    if traits.max_bytes and size > traits.max_bytes:
        raise TemplateError(f"comes out longer than {traits.max_bytes} bytes")
    return content


def template_error(
    config: Config, name: str, channel: Channel, variables: Mapping[str, object]
) -> str | None:
    """Why this could not be sent, in some language: the recipient's may change before it goes."""
    fault = template_fault(config, name, channel, variables)
    return f"{name} {fault}" if fault else None


def template_fault(
    config: Config, name: str, channel: Channel, variables: Mapping[str, object]
) -> TemplateError | None:
    """As `template_error`, for a caller that tells a missing detail from other faults.

    It goes by the deployed text, since an edit may have ended by the time that the message goes.
    """
    by_language = config.with_deployed_texts.templates.get(name, {})
    if config.channels[channel].needs_text and channel not in by_language.get("", {}):
        return TemplateError(
            f"has no {channel} text under [templates.{name}] in the deployed duebell.toml"
        )
    try:
        for templates in by_language.values():
            if channel in templates:
                render(templates[channel], channel, {**variables, **SAMPLE_LINKS})
    except TemplateError as fault:
        return fault
    return None


def variables_of(template: Content) -> set[str]:
    """Raises TemplateError unless it compiles."""
    plain, of_each_visit = _find_variables(template)
    return plain | of_each_visit


@cache
def needs_of(template: Content) -> frozenset[str]:
    """Its variables, with the details that it reads of a site, such as `location.phone`."""
    from jinja2 import nodes

    sources = (template.text, template.subject, template.html)
    reads = (
        x for each in sources for x in _environment(html=False).parse(each).find_all(nodes.Getattr)
    )
    of_site = (
        x.attr for x in reads if "location" in (getattr(x.node, n, "") for n in ("name", "attr"))
    )
    return frozenset((*variables_of(template), *(f"location.{name}" for name in of_site)))


def plain_variables_of(template: Content) -> set[str]:
    """Those outside `visits`, which a reader takes to be true of every visit in the message."""
    return _find_variables(template)[0]


@cache
def _find_variables(template: Content) -> tuple[set[str], set[str]]:
    """The plain ones, and those that a loop over `visits` reads from each visit."""
    from jinja2 import TemplateSyntaxError, meta, nodes

    environment = _environment(html=False)
    sources = (template.text, template.subject, template.html)
    try:
        trees = [environment.parse(source) for source in sources]
        plain = {name for tree in trees for name in meta.find_undeclared_variables(tree)}
    except TemplateSyntaxError as error:
        raise TemplateError(f"line {error.lineno}: {error.message}") from None
    if any(True for tree in trees for _ in meta.find_referenced_templates(tree)):
        raise TemplateError("cannot include other templates")
    of_each_visit: set[str] = set()
    for loop in (each for tree in trees for each in tree.find_all(nodes.For)):
        over = {
            each.name
            for each in (loop.iter, *loop.iter.find_all(nodes.Name))
            if isinstance(each, nodes.Name)
        }
        if "visits" in over and isinstance(loop.target, nodes.Name):  # `visit.room` needs `room`.
            visit = nodes.Name(loop.target.name, "load")
            of_each_visit |= {x.attr for x in loop.find_all(nodes.Getattr) if x.node == visit}
    return plain, of_each_visit


def variables_in(config: Config, name: str) -> set[str]:
    """Those that the template uses, in any language and on any channel."""
    texts = (text for each in config.templates.get(name, {}).values() for text in each.values())
    return {variable for text in texts for variable in variables_of(text)}


def template_variables(config: Config) -> set[str]:
    """Those of the deployed templates, which are what an import keeps."""
    deployed = config.deployed
    return {variable for name in deployed.templates for variable in variables_in(deployed, name)}


def _fill(source: str, variables: Mapping[str, object], *, html: bool) -> str:
    if not source:
        return ""
    try:
        # A separate accent is outside the SMS alphabet, and would make the text cost more.
        return unicodedata.normalize("NFC", _compiled(source, html).render(variables))
    except Exception as error:  # Its text could quote a value.
        missing = variables_of(Content(source)) - set(variables) or _lacking(source, variables)
        if missing:
            raise MissingDetail(missing) from None
        raise TemplateError(f"cannot be filled with this data ({type(error).__name__})") from None


def _lacking(source: str, variables: Mapping[str, object]) -> set[str]:
    """Such as `location.phone`, where `location` is given."""
    from jinja2 import nodes

    return {
        f"{each.node.name}.{each.attr}"
        for each in _environment(html=False).parse(source).find_all(nodes.Getattr)
        if isinstance(each.node, nodes.Name) and each.node.name in variables
        if isinstance(given := variables[each.node.name], Mapping | str)
        if not hasattr(given, each.attr) and each.attr not in given
    }


@cache
def _compiled(source: str, html: bool) -> "Template":
    return _environment(html).from_string(source)


@cache
def _environment(html: bool) -> "Environment":
    from jinja2 import StrictUndefined  # a webhook's sender never pays for this import
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    return ImmutableSandboxedEnvironment(undefined=StrictUndefined, autoescape=html)
