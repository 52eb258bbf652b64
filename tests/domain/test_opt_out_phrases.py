import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duebell.domain.replies import opt_out_rules as rules
from duebell.domain.replies.opt_out_phrases import Reading, explain, opt_out_in, words_in
from duebell.domain.replies.opt_out_words import LISTS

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


@pytest.mark.parametrize("rule", rules.EVERY_RULE, ids=lambda rule: rule.name)
def test_a_rule_decides_its_own_examples(rule):
    assert rule.examples
    for example in rule.examples:
        reading = explain(example)
        if rule in rules.HARMLESS:
            assert rule.name in reading.struck_out_by, reading
            assert reading.verdict is None, reading
        else:
            assert reading.rule == rule.name, reading


def test_no_two_rules_share_a_name():
    assert len({rule.name for rule in rules.EVERY_RULE}) == len(rules.EVERY_RULE)


def test_every_list_that_is_called_for_exists():
    # Lists are looked up only when a text gets that far, so a slip could otherwise lie in wait.
    written = [*LISTS.values(), *(each for rule in rules.EVERY_RULE for each in rule.patterns)]
    called_for = set(re.findall("<(.*?)>", " ".join(written)))
    assert called_for - {"Capitalised", "digits"} == set(LISTS) - {"not a name"}


def test_no_list_has_an_empty_entry():
    assert [name for name in LISTS if not all(map(str.strip, LISTS[name].split(",")))] == []


def test_a_reading_says_how_it_came_about():
    assert explain("Dont cancel it. Plz stoppp txtin, Zoe") == Reading(
        "stop", "refuses texts", "^ _ _ it . stop texting . Zoe $", ["asks us not to stop"]
    )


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
def test_the_longest_text_is_read_to_its_end(unit):
    assert opt_out_in((unit * 1600)[:1580] + " zzq. Quit texting") == "stop"
