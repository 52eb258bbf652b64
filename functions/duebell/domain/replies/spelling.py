"""Splits a reply into clauses, and its words into one spelling each."""

import re
import unicodedata

# The one spelling that the rules see, and what people type for it. Words are parted by spaces.
_SPELLINGS = """can not=cant cannot, will not=wont, do not=dont dnt, does not=doesnt, did not=didnt,
    is not=isnt aint, are not=arent, was not=wasnt, have not=havent hasnt, could not=couldnt,
    would not=wouldnt, what=wat, no problem=np, be=b, still=stil, have=hav, today=2day,
    sorry=sory sry srry, where=wher, i am=im, i will=ill, i have=ive, he is=hes, she is=shes,
    it is=its, that is=thats, what is=whats wats, there is=theres, you are=youre, going to=gonna,
    want to=wanna, you=u yall, your=ur, this=dis, with=w, please=pls plz plse kindly,
    thanks=thx thnx thanx ty tks, ok=okay okey k kk oki, text=txt sms, texts=txts,
    texting=txting txtin msging, message=msg, messages=msgs, appointment=appt apt apmt,
    appointments=appts, confirmed=comfirmed, confirm=comfirm cc, that will=thatll,
    it will=itll,
    tomorrow=tmrw tmr tmw tomorow tomoro 2morrow 2moro, because=bc cuz cause,
    stop=stopp stpo sotp stip stp st0p stoop stahp, wrong=rong, que=q, mensajes=msj msjs,
    por favor=porfa porfavor xfa"""
_SPELLED = {
    typed: spelling.strip()
    for spelling, each in (entry.split("=") for entry in _SPELLINGS.split(","))
    for typed in each.split()
}
# The reason for a cancellation often follows with no punctuation: "cant come im done".
_RUN_ON = r"(?i)\b(cancel|appointment|appt|it|come|\w*day|tomorrow) (?:and )?(?=(im?|we|s?hes?) )"
_FRIENDLY_SYMBOLS = (
    "👍👌🙏😊🙂😀😃😄😁☺❤♥💕💙💜💗💖🥰😍🤗✅✔☑👏🙌😂🤣😅😉😬😷🤒🤧🤕😢😞😔🤞💪🎉🦷🚗🤦🫡°"
)


def words_in(text: str) -> str:
    """Lower case and singly spaced, without accents, apostrophes, punctuation or emoji."""
    return " ".join(re.findall(r"[^\W_]+", _unaccented(text).lower()))


def has_unknown_symbol(text: str) -> bool:
    """An emoji can say all that words can, so only the friendly ones are understood."""
    symbols = {each for each in text if unicodedata.category(each) in ("So", "Cn")}
    return not symbols <= set(_FRIENDLY_SYMBOLS)


def clauses_in(text: str) -> list[list[str]]:
    """A word keeps its capital, which may mark a name. A question ends with the word "?"."""
    text = re.sub(r"([^\W\d])\1{2,}", r"\1", _unaccented(text))
    text = re.sub(r"(?i)\b(dra?|mrs?|ms|sra?|st|[ap]\.?m)\.", lambda m: m[1].replace(".", ""), text)
    text = re.sub(r"(\(?\d{3}\W{0,2})?\d{3}[ .-]?\d{4}\b", " number ", text)
    text = re.sub(r"\d+([:./-]\d+)*(st|nd|rd|th|ish)?(?!mor|p\b)", " 0 ", text)
    text = re.sub(r"#(?! +0)", " number ", text).replace("&", " and ").replace("?", " ? .")
    # A name after thanks stays in the same clause.
    text = re.sub(r"(?i)(thanks|thank you|gracias)[,!\s-]+(?=\w+( \w+)?\W*$)", r"\1 ", text)
    text = re.sub(_RUN_ON, r"\1. ", text)
    parts = re.split(r"[.,;:!()\n\u2014]|\s-|-\s|\b(?i:but|because|pero|porque)\b", text)
    clauses = [" ".join(map(_respelled, re.findall(r"[^\W_]+|\?", part))) for part in parts]
    return [clause.split() for clause in clauses if clause.strip("?")]


def one_line(pattern: str) -> str:
    """A pattern without the line breaks and indents that it was written with."""
    return re.sub(r"\n *", "", pattern)


def _respelled(word: str) -> str:
    word = re.sub(r"(?i)^ap+[oi]{1,2}n?t?m[a-z]{1,3}t$", "appointment", word)
    word = re.sub(r"(?i)^re[sc]{1,2}h?[ea]d[a-z]{1,3}l[el]?$", "reschedule", word)
    return _SPELLED.get(word.lower(), word)


def _unaccented(text: str) -> str:
    apart = unicodedata.normalize("NFKD", text.replace("\u00b4", ""))
    return re.sub("[\u0300-\u036f'`\u2018\u2019\ufe0f]", "", apart)
