import pytest

from duebell.domain.replies.reply_words import CONFIRM, REBOOK, meaning_of

MEANINGS = {
    "confirm": [
        *("C", "c.", " 1 ", "YES!", "y", "Confirmed, thank you", "SÍ", "Si, confirmo. Gracias"),
        *("C 👍", "ok, confirm", "Yes I\u2019ll be there", "\uff23", '"C"', "c c", "Yes please"),
    ],
    "rebook": ["R", "r!", "2", "Please reschedule", "Reprogramar por favor", "R thanks"],
    "stop": ["STOP", "Opt-out", "arrêt", "Cancel", "end.", "Please stop texting me", "ALTO"],
    "wrong-number": ["Wrong number"],
    "start": ["START", "unstop."],
    "other": [
        *(
            "C?",
            "2/2",
            "1:1",
            "12",
            "C or R",
            "C R",
            "No",
            "Not confirmed",
            "ok",
            "👍",
            "",
            "C 不行",
        ),
        *("C ya later", "Yes but late", "Vitamin C", "When do I start", "¿Confirmo", "Y tu"),
    ],
}


@pytest.mark.parametrize(("meaning", "text"), [(m, t) for m, ts in MEANINGS.items() for t in ts])
def test_what_a_text_means(meaning, text):
    assert meaning_of(text, CONFIRM, REBOOK) == meaning


def test_a_clinics_own_words_replace_the_usual_ones():
    meanings = [meaning_of(text, ["Oui", "O.K."], []) for text in ("OUI!", "o k", "C", "R", "")]
    assert meanings == ["confirm", "confirm", "other", "other", "other"]
