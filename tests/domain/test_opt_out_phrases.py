import time
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duebell.domain.opt_out_phrases import opt_out_in, words_in

REPLIES = tomllib.loads(Path(__file__).with_name("opt_out_phrases.toml").read_text("utf-8"))


@pytest.mark.parametrize(
    ("kind", "verdicts"),
    [
        ("stop", {"stop"}),
        ("wrong-number", {"wrong-number"}),
        ("doubtful", {"doubtful"}),
        ("ordinary", {None, "doubtful"}),
        ("missed", {"doubtful"}),
    ],
)
def test_each_reply_is_read_as_its_kind(kind, verdicts):
    read = {text: opt_out_in(text) for text in REPLIES[kind]}
    assert {text: verdict for text, verdict in read.items() if verdict not in verdicts} == {}


def test_the_desk_is_seldom_flagged_for_nothing():
    flagged = [text for text in REPLIES["ordinary"] if opt_out_in(text)]
    assert len(flagged) < 0.02 * len(REPLIES["ordinary"]), flagged


def test_our_own_footer_does_not_hide_a_stop_that_follows_it():
    ours = "Lakeside Clinic: Tuesday at 3 PM. Reply STOP to opt out."
    assert opt_out_in(ours) is None
    assert opt_out_in(f"{ours} STOP") == "stop"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("  ¡SÍ,  señor! 👍", "si senor"),
        ("Don't\ncan\u2019t", "dont cant"),
        ("opt-out_now", "opt out now"),
        ("👍", ""),
    ],
)
def test_the_normal_form(text, words):
    assert words_in(text) == words


@settings(deadline=None)
@given(st.text())
def test_any_text_gets_a_verdict(text):
    assert opt_out_in(text) in {"stop", "wrong-number", "doubtful", None}


@pytest.mark.parametrize("unit", ["no mas ", "stop. ", "dont want ", "no me ", "a.", "#", "Ana "])
def test_the_longest_text_is_read_quickly(unit):
    started = time.process_time()
    opt_out_in(f"stop {unit * 1600}"[:1596] + " zzq")
    assert time.process_time() - started < 1
