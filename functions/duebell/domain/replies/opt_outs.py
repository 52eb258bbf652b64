"""The plain ways to opt out, in English and Spanish.

These need not be complete, since a reply that nothing recognises holds the texts anyway. They must
be sure, so each has to be the point of its clause.
"""

import re
from typing import Literal

from duebell.domain.replies.spelling import clauses_in, one_line, words_in

_POLITE = """(please|thanks|thank you|ok|just|now|no way|nope|and|so|sorry|again|anymore|already
    |fucking|i said|por favor|gracias|ya)"""
_KEYWORD = (
    "(stop|quit|end|unsu[bs][a-z]*|opt ?out|revoke|remove|alto|parar?|paren?|basta|baja|detener)"
)
_REFUSAL = """(stop|quit|cease|cancel|end|discontinue|disable|turn off|^never|no more|no need
    |no longer|(?<!you )(?<!i )do not|do not(?= want| need| wish)|(prefer|rather) not
    |no( me)? (quiero|necesito|deseo|manden?|envien?|vuelvan?)|no mas|dej(en?|ar?) de|paren?|parar
    |detener|cancel(ar|en)|basta)"""
_LINK = """((me|us|to|for|any|more|of|with|all|the|these|this|your|my|further|text|appointment
    |calling (and|or)|want|need|wish|send|sending|(?<=to )get|getting|(?<=to )receive|receiving|a|de
    |mas|los|estos|sus|recibir|mandar(me)?|enviar(me)?) ){0,6}"""
_ME = "(me|us|(my|this) (phone |cell )?(number|phone|name))"
_TEXTS = """(text(s|ing)?|messag(es?|ing)|reminders?|notifications?|alerts|communications?|(contact
    |bother|harass|spamm?|bugg?)(ing)?(?= me| this)|sending( me)?( (these|this|them|stuff))?
    |mensajes( de texto)?|textos|avisos|recordatorios|escribir(me)?|molestar(me)?|contactar(me)?)"""
_STOP = f"""(^({_POLITE} )*|(you|you can|you to|please|so) )stop( stop| it)*|unsubscribe
    |opt (me )?out|(remove|delete|lose) {_ME}|{_REFUSAL} {_LINK}{_TEXTS}|leave (me|us) alone
    |fuck off|(revoke|withdraw) (my )?consent( to [a-z ]+)?|(remove|delete|take|get|unsubscribe
    |opt out) ({_ME} )?(off|from|of) {_LINK}(lists?|system|{_TEXTS})
    |no me (escriban?|molesten?|contacten?)( mas)?|dejen?me en paz|(dar|den|da)me de baja
    |me (quiero|pueden) dar de baja|(quiten?|borren?|eliminen?|saquen?)me de (la|su) lista"""
_WRONG_NUMBER = """^((you|this|it|sorry|i think)( [a-z]+){0,3} )?wrong (phone )?(number|person|guy)
    |(no one|nobody) (here )?(by|with) that name|not (his|her|their) (number|phone)
    |^(tienen? )?(el |la )?(numero|persona) (equivocad|incorrect)[oa]
    |se equivoc(o|aron) de numero"""
# After one of these, "stop texting" is denied, asked about or reported.
_TURNS_IT_ROUND = r"\b(not|no|never|why|did|if|when|was|accidentally|hope|stop to)\b"


def opt_out_in(text: str) -> Literal["stop", "wrong-number"] | None:
    clauses = [" ".join(clause).lower() for clause in clauses_in(text)]
    if any(_ends_with(_WRONG_NUMBER, clause) for clause in clauses):
        # "Sorry, wrong number, I meant 1" is about the patient's own slip.
        return None if "meant" in words_in(text).split() else "wrong-number"
    is_stop = _is_only_keywords(" ".join(clauses)) or any(_ends_with(_STOP, c) for c in clauses)
    return "stop" if is_stop else None


def _is_only_keywords(words: str) -> bool:
    """As in "No. Quit.", or in a sender's footer sent back: "Reply STOP2OptOut"."""
    footer = f"(text |responda )?(stop|alto) ?(0|to|para)? ?({_KEYWORD}|cancel|salir)"
    polite = f"((no|c|yes|{_POLITE}) ){{0,3}}"
    pattern = f"{polite}((reply )?({footer}|{_KEYWORD}) ){{1,3}}{polite}"
    return bool(re.fullmatch(one_line(pattern), f"{words} "))


def _ends_with(wordings: str, clause: str) -> bool:
    is_request = re.match("(can|could|will|would) you|how (do|can) i|pueden", clause)
    clause = clause.removesuffix(" ?") if is_request else clause
    pattern = rf"\b({wordings})(( to)? {_ME})?( from (you|your office))?( {_POLITE}){{0,3}}$"
    found = re.search(one_line(pattern), clause)
    return found is not None and not re.search(_TURNS_IT_ROUND, clause[: found.start()])
