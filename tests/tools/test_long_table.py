"""The quick table against rich's own."""

from io import StringIO
from random import Random

import pytest
from rich.console import Console
from rich.text import Text

from duebell_tools.cli import long_table, terminal
from duebell_tools.cli.long_table import print_long_table
from duebell_tools.cli.terminal import print_table

WORDS = ["visit", "9:30", "", "é", "診察", "\n", "\x1b[2J", "\t", "[red]", "x" * 30]
HEADERS = ["sent", "to", "text"]


def rows_of(seed):
    random = Random(seed)

    def words(most):
        return " ".join(random.choices(WORDS, k=random.randrange(most)))

    return [[words(3), random.choice(["+1", Text("NO", "red")]), words(400)] for _ in range(9)]


@pytest.mark.parametrize("seed", range(10))
def test_a_pipe_gets_what_rich_would_print(capsys, seed):
    rows = [*rows_of(seed), ["", "", "long " * 200]]
    print_table(HEADERS, rows)
    expected = capsys.readouterr().out
    print_long_table(HEADERS, rows)
    assert capsys.readouterr().out == expected


@pytest.mark.parametrize("width", [20, 80])
def test_a_terminal_gets_every_character_within_its_width_and_in_colour(monkeypatch, width):
    screen = Console(file=StringIO(), force_terminal=True, color_system="standard", width=width)
    for module in (terminal, long_table):
        monkeypatch.setattr(module, "out", screen)
    print_long_table(HEADERS, [["Q" * 50, Text("NO", "red"), "Z " * 90]])
    printed = screen.file.getvalue()
    assert (printed.count("Q"), printed.count("Z")) == (50, 90)
    assert "\x1b[31mNO" in printed
    assert {line.cell_len for line in Text.from_ansi(printed.rstrip("\n")).split()} == {width}
