"""Allows a manager only the part of Jinja that prints a visit's details.

Jinja's sandbox does not bound time or memory, and even compiling a template can run its arithmetic.
So the syntax tree is checked first. What passes has no arithmetic, no call but `strftime`, and only
loops that are not nested, over one message's visits.
"""

import re
from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from unicodedata import category

from jinja2 import Environment, TemplateSyntaxError, nodes

from duebell.content.templates import TemplateError

MAX_CHARACTERS = 10_000

_PARSER = Environment(autoescape=True)  # It never renders.
_CONTAINERS = (
    *(nodes.Template, nodes.Output, nodes.If, nodes.CondExpr),
    *(nodes.And, nodes.Or, nodes.Not, nodes.Compare, nodes.Operand),
)
_FILTERS = ("default", "upper", "lower", "title", "capitalize", "trim")
_OF_A_LOOP = ("loop.first", "loop.last", "loop.index", "loop.length")
_TIME_FORMAT = re.compile(r"([^%]|%-?[A-Za-z%]){1,100}")
_MAX_DEPTH, _MAX_TAGS, _MAX_NUMBER = 12, 200, 10**6
_TOO_COMPLEX = "has code that only your engineer can add; use words, and the variables listed here"


def check_syntax(source: str, variables: Set[str], deployed: Iterable[str], *, html: bool) -> None:
    """Raises TemplateError. Any expression in a `deployed` text may stay as it is."""
    if len(source) > MAX_CHARACTERS:
        raise TemplateError(f"must have {MAX_CHARACTERS:,} characters at most")
    if source.count("{{") + source.count("{%") > _MAX_TAGS:
        raise TemplateError(f"must have {_MAX_TAGS} variables and tags at most")
    try:
        tree = _PARSER.parse(source)
    except TemplateSyntaxError as error:
        hint = "write each variable like {{ start_time }}"
        raise TemplateError(
            f"has a mistake in line {error.lineno} ({error.message}); {hint}"
        ) from None
    except (RecursionError, ValueError):  # There are too many brackets, or digits.
        raise TemplateError(_TOO_COMPLEX) from None
    trees = list(map(_PARSER.parse, deployed))
    _Checker(variables, [each for tree in trees for each in _expressions_in(tree)]).check(tree)
    if not html and _has_stray_brace(tree) and not any(map(_has_stray_brace, trees)):
        raise TemplateError("has a single brace; write each variable like {{ start_time }}")


@dataclass(frozen=True)
class _Checker:
    variables: Set[str]
    trusted: list[nodes.Node]
    visit: str = ""  # Within a loop, this is its name for each visit.

    def check(self, node: nodes.Node, depth: int = 0) -> None:
        if depth > _MAX_DEPTH:
            raise TemplateError(_TOO_COMPLEX)
        checker, children = self, list(node.iter_child_nodes())
        match node:
            case nodes.TemplateData():
                pass
            case nodes.Const() if _is_plain(node.value):
                pass
            case _ if node in self.trusted and not self._shadows(node):
                children = []
            case nodes.Name() | nodes.Getattr():
                self._check_variable(_dotted(node))
                children = []
            case nodes.For(
                iter=nodes.Name(name="visits"), target=nodes.Name(name=str(name)), recursive=False
            ) if "visits" in self.variables and not self.visit and name not in self.variables:
                checker, children = replace(self, visit=name), children[2:]
            case nodes.Call(
                node=nodes.Getattr(node=time, attr="strftime"), args=[nodes.Const(value=str(text))]
            ) if _dotted(time).rpartition(".")[2] == "start" and _TIME_FORMAT.fullmatch(text):
                children = [time, *children[1:]]
            case nodes.Filter() if node.name in _FILTERS:
                pass
            case nodes.Test() if node.name == "defined":
                pass
            case _ if not isinstance(node, _CONTAINERS):
                raise TemplateError(_TOO_COMPLEX)
        for child in children:
            checker.check(child, depth + 1)

    def _shadows(self, node: nodes.Node) -> bool:
        """Whether a deployed expression would now print a whole visit."""
        return isinstance(node, nodes.Name) and node.name == self.visit

    def _check_variable(self, name: str) -> None:
        if not name:
            raise TemplateError(_TOO_COMPLEX)
        if self.visit and name in _OF_A_LOOP:
            return
        own = name.removeprefix(f"{self.visit}.")
        if own == "visits" and own in self.variables:
            raise TemplateError("can use visits only as in {% for v in visits %}")
        if own not in self.variables:
            raise TemplateError(f"cannot use {name}; use only the variables listed here")


def _is_plain(value: object) -> bool:
    """An escape in a string can make a character that cannot be sent, or even encoded."""
    if isinstance(value, str):
        return not any(category(char) in ("Cc", "Cs") for char in value.replace("\n", ""))
    return isinstance(value, int) and value < _MAX_NUMBER


def _dotted(node: nodes.Node) -> str:
    """Such as "location.phone". It is empty for anything but names and dots."""
    parts = []
    while isinstance(node, nodes.Getattr):
        parts.append(node.attr)
        node = node.node
    return ".".join([node.name, *reversed(parts)]) if isinstance(node, nodes.Name) else ""


def _expressions_in(tree: nodes.Node) -> list[nodes.Node]:
    printed = [each for output in tree.find_all(nodes.Output) for each in output.nodes]
    return [*printed, *(each.test for each in tree.find_all(nodes.If))]


def _has_stray_brace(tree: nodes.Node) -> bool:
    return any(re.search("[{}]", each.data) for each in tree.find_all(nodes.TemplateData))
