import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duebell.domain.replies.reply_words import (
    CONFIRM,
    REBOOK,
    may_take_back_confirmation,
    meaning_of,
)

REPLIES = tomllib.loads(Path(__file__).with_name("replies.toml").read_text("utf-8"))
HALTS_TEXTS = {"stop", "wrong-number", "doubtful"}
OURS = "Lakeside Clinic: Tuesday at 3 PM. Reply STOP to opt out."

MEANINGS = {
    "confirm": [
        *("C", "c.", " 1 ", "YES!", "y", "Confirmed, thank you", "SÍ", "Si, confirmo. Gracias"),
        *("C 👍", "ok, confirm", "Yes I\u2019ll be there", "\uff23", '"C"', "c c", "Yes please"),
    ],
    "rebook": ["R", "r!", "2", "Please reschedule", "Reprogramar por favor", "R thanks"],
    "start": ["START", "unstop."],
    "stop": [
        *("STOP", "Opt-out", "arrêt", "Cancel", "end.", "ALTO", "Stoppp 😡", "No way stop"),
        *("Nope. Quit.", "STOP2OptOut", "Stop2End", "Reply STOP to opt out", "Txt STOP to end"),
        *("Please stop texting me", "I'll be there. But no more reminders", "Take me off the list"),
        *("Could you stop sending these?", "No me manden más mensajes", "Quiero darme de baja"),
    ],
    "wrong-number": [
        "Wrong number",
        "u got the wrong #",
        "This isn't her phone",
        "Número equivocado",
    ],
    "doubtful": [
        *("", "?", "C 不行", "Yes 🖕", "START 🛑", "No, thank you", "Not Dana", "who is this"),
        *("he passed away", "we are not patients anymore", OURS, f'Reacted 🖕 to "{OURS}"'),
    ],
    "other": [
        *("2/2", "12", "No", "ok", "👍", "C ya later", "Yes but late", "When do I start"),
        *(f'Liked "{OURS}"', f"Le gustó “{OURS}”", f'👍 to "{OURS}"', f"Loved “{OURS[:40]}…"),
    ],
}


def read(text):
    return meaning_of(text, CONFIRM, REBOOK)


@pytest.mark.parametrize(("meaning", "text"), [(m, t) for m, ts in MEANINGS.items() for t in ts])
def test_what_a_text_means(meaning, text):
    assert read(text) == meaning


@pytest.mark.parametrize(
    "text", ["C?", "1:1", "C or R", "C R", "Not confirmed", "Vitamin C", "Y tu"]
)
def test_an_answer_among_other_words_is_no_answer(text):
    assert read(text) in {"other", "doubtful"}


def test_a_clinics_own_words_replace_the_usual_ones():
    meanings = [meaning_of(text, ["Oui", "O.K."], []) for text in ("OUI!", "o k", "C", "R")]
    assert meanings == ["confirm", "confirm", "doubtful", "doubtful"]


def test_no_opt_out_is_texted_again():
    assert [text for text in REPLIES["opt-out"] if read(text) not in HALTS_TEXTS] == []


def test_an_ordinary_reply_holds_nothing():
    assert [text for text in REPLIES["ordinary"] if read(text) in HALTS_TEXTS] == []


def test_what_only_looks_like_an_opt_out_blocks_nothing():
    assert [text for text in REPLIES["near-miss"] if read(text) not in {"other", "doubtful"}] == []


@pytest.mark.parametrize(
    "ordinary", ["Thanks", "Running late", "Where do I park?", f'Liked "{OURS}"']
)
@pytest.mark.parametrize(
    "opt_out", ["she doesn't need these now", "lose this number", "he has died", "nie pisz do mnie"]
)
def test_an_ordinary_clause_does_not_hide_an_opt_out(ordinary, opt_out):
    texts = (f"{ordinary}. {opt_out}", f"{opt_out}, {ordinary}", f"{ordinary} {opt_out}")
    assert {read(text) for text in texts} <= HALTS_TEXTS


@pytest.mark.parametrize(
    "unit", ["no mas ", "stop. ", "thanks ", "not be ", "a.", "#", "1", "Ana "]
)
def test_the_longest_text_is_read_to_its_end(unit):
    assert read((unit * 1600)[:1580] + " zzq. Quit texting") == "stop"


@settings(deadline=None)
@given(st.text())
def test_any_text_can_be_read(text):
    assert read(text) in MEANINGS
    assert may_take_back_confirmation(text) in (True, False)


@pytest.mark.parametrize(
    "text",
    [
        *("sorry, I can't make it after all", "no", "actually can we do Friday", "R", "Friday?"),
        *("I have a fever", "I was in an accident", "That's too early", "My insurance ended"),
        *("I won't be there", "See you next week instead", "不行", f'Disliked "{OURS}"'),
    ],
)
def test_a_reply_that_may_take_a_confirmation_back(text):
    assert may_take_back_confirmation(text)


@pytest.mark.parametrize(
    "text",
    [
        *("Thanks", "ok", "C", "👍", "See you then", "See you Tuesday at 3", "Running 10 min late"),
        *("Where do I park?", "Do I need to bring the forms?", "Gracias", f'Liked "{OURS}"'),
    ],
)
def test_a_reply_that_leaves_a_confirmation_standing(text):
    assert not may_take_back_confirmation(text)
