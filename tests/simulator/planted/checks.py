"""A check is a `yield` of a message. These are all that there are, and those that a run trips."""

import ast
import sys
from inspect import CO_GENERATOR
from pathlib import Path


def checks_in(package):
    """Each as its file, and the lines that it spans."""
    for path in sorted(Path(package.__file__).parent.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Yield(text) | ast.YieldFrom(ast.GeneratorExp(text)) if _is_text(text):
                    yield str(path), range(node.lineno, node.end_lineno + 1)


def lines_that_yield(breaches):
    """The file and line of each `yield` that a message passes on its way out of a checker."""
    found = set()

    def note(frame, event, value):
        if event == "return" and frame.f_code.co_flags & CO_GENERATOR and isinstance(value, str):
            found.add((frame.f_code.co_filename, frame.f_lineno))

    sys.setprofile(note)
    try:
        list(breaches)
    finally:
        sys.setprofile(None)
    return found


def _is_text(node):
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)
