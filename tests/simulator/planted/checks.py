"""Finds every check of a simulation, by the message that it yields."""

import ast
import re
from pathlib import Path


def checks_in(package):
    """A pattern for each message that a generator in the package can yield."""
    for path in sorted(Path(package.__file__).parent.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Yield(text) | ast.YieldFrom(ast.GeneratorExp(text)):
                    yield from _patterns(text)


def check_behind(breach, checks):
    """Of the patterns that fit, the longest says the most."""
    return max((each for each in checks if re.search(each, breach)), key=len)


def _patterns(text):
    match text:
        case ast.Constant(str(words)):
            yield re.escape(words)
        case ast.JoinedStr(parts):
            yield "".join(next(_patterns(part), ".*") for part in parts)
