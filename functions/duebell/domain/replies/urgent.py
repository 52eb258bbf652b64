"""Spots words that somebody should read first. It is a list of words, and no triage."""

import re

from duebell.domain.replies.spelling import words_in

_PHRASES = (
    r"(chest|heart) (is |feels? )?(pains?|hurts?|hurting|tight\w*|pressure|attack)",
    r"(pains?|pressure|tightness) (in|on) (my |his |her |the )?chest",
    r"(cant|cannot|can not|not|hard to|trouble|difficulty|struggling to|stopped) breath\w*",
    r"short(ness)? of breath|choking|stroke|seizures?|overdos\w*|unconscious|unresponsive",
    r"passed out|fainted|collapsed|bleeding|anaphyla\w*|allergic reaction|(severe|terrible) pain",
    r"(coughing|vomiting|throwing) (up )?blood|waters? (has |just )?broken?|in labou?r",
    r"suicid\w*|(kill|hurt|harm)(ing)? (my|him|her)self|self harm|(want to|wanna) die|end my life",
    r"emergency|ambulance|911|urgent(ly)?",
    r"dolor (de|del|en el) pecho|duele (mucho )?el pecho|infarto|ataque al corazon|derrame",
    r"(no pued[oe]|dificultad para) respirar|falta (el|de) aire|convulsion\w*|sobredosis",
    r"desmay\w*|sangrando|sangrado|matarme|quiero morir(me)?|emergencia|ambulancia|urgente",
)
_URGENT = re.compile(rf"\b(?:{'|'.join(_PHRASES)})\b")


def sounds_urgent(text: str) -> bool:
    return bool(_URGENT.search(words_in(text)))
