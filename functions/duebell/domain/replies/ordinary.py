"""Recognises the replies that are plainly ordinary, such as thanks or a question about the visit.

Every clause has to be understood, and the reply has to be about an ordinary topic. So an opt-out
needs no rule of its own, in any wording or language: it is simply not recognised.
"""

import re
from functools import cache

from duebell.domain.replies import ordinary_phrases as phrases
from duebell.domain.replies import ordinary_words as word_lists
from duebell.domain.replies.spelling import clauses_in, has_unknown_symbol, one_line, words_in

# A phone's reaction quotes our own text, and says no more than a thumb does.
_REACTION = r"""(?isx)\W{0,9}(liked|loved|laughed\ at|emphasi[sz]ed|questioned|(?P<no>disliked)
    |(reacted)?\W{2,9}to|removed\ an?\ [a-z ]{4,20}from|(le|me)\ (gust|encant)\w+)\W{1,3}?
    ["“«][^"”»]{12,}(["”»]|…$)"""
_DRIVING = r"(?i)^I.m driving with [a-z ]{5,30} turned on\. I.ll see your message when I get [^.]*"
_QUESTION = (
    r"(what|when|where|which|how|is|are|do (i|you|we)|does|can(?! not)|should)\b|(\w+ ){3,}\?"
)
_NAME = r"[A-Z][a-z]\w*(?<!\w{4}ed)(?<!\w{3}ing)"  # but not "Relocated"
_INTRODUCTION = "(hi |hey |hello |hola )?((this is|it is|my name is|soy) )?(mrs? )?NAME( NAME)?"
_ADDRESSED = "(thanks|thank you|gracias|hi|hello|hola|morning|much|dr|mrs?|ms)( NAME){1,2}"
_NEGATIONS = "not no"
_OWNER = "^NAME (can not|will not|has|is sick)|NAME appointment"
_BETWEEN_TIMES = {"at", "on", "or", "after", "before", "next", "the", "am", "a", "las", "el", "ok"}
_BEFORE_A_NOUN = {"a", "an", "the", "my", "his", "her", "have", "take", "el", "la", "una", "mi"}
_CONTEXTS = phrases.ONLY_BESIDE | phrases.MILD
_ENDINGS = (("s$", ""), ("(es|ed|ing|ly)$", ""), ("(ed|ing)$", "e"), (r"(.)\1(ed|ing)$", r"\1"))
_MISTYPED_LETTERS = range(5, 17)
_CONTEXT_WORDS = 6
# People seldom raise these in order to opt out, so they can vouch for a word that no list has.
_SAFE_TOPICS = {"COMING", "REBOOK", "EXCUSE", "PRACTICAL", "HEALTH", "ADVICE", "QUESTION"}
# What may be doubtful in a clause, and the topics that make up for it anywhere in the reply.
_EXCUSED_BY = {
    "GUESS": _SAFE_TOPICS,  # a word that no list has
    "ASIDE": _SAFE_TOPICS,  # no topic
    "ELSEWHERE": {"COMING", "REBOOK"},  # being somewhere, or seeing somebody
    "MILD": {"COMING", "REBOOK", "EXCUSE", "QUESTION"},  # a mild word out of its place
    "NEGATION": {"REBOOK"},  # a "not" out of its place
    "NAME": {*_SAFE_TOPICS, "TIME", "CANCEL"},  # only a name, as in a signature
    "UNKNOWN": set(),
}


def topics_of(text: str) -> set[str] | None:
    """What an ordinary reply is about, which is nothing for mere thanks. None if not ordinary."""
    if has_unknown_symbol(text) or not text.strip("?¿!. \n"):
        return None
    if reaction := re.match(_REACTION, text):
        text = ("no. " if reaction["no"] else "ok. ") + text[reaction.end() :]
    if words_in(text) in ("no", "nope", "no sorry", "sorry no"):
        return {"NO"}
    text = re.sub(_DRIVING, "driving", text)
    clauses = clauses_in(text.lower() if text.istitle() and text.count(" ") > 3 else text)
    if not clauses:
        return set() if re.search(r"[\u2600-\U0001faff]|:-?\)", text) else None
    found = {topic for clause in clauses for topic in _topics_in(clause)}
    # Somebody who cancels and asks for no other time may be leaving, so nothing is guessed.
    may_be_leaving = "CANCEL" in found and "REBOOK" not in found
    for doubt in found & set(_EXCUSED_BY):
        if (may_be_leaving and doubt != "NAME") or not found & _EXCUSED_BY[doubt]:
            return None
    return found


def _topics_in(typed: list[str]) -> set[str]:
    """A clause's topics, and whatever is doubtful in it."""
    words = [w.lower() if at and w.istitle() else _mended(w.lower()) for at, w in enumerate(typed)]
    kinds = [_kind_of(word) for word in words]
    clause = " ".join(
        "NAME" if not kind and re.fullmatch(_NAME, each) else word
        for each, word, kind in zip(typed, words, kinds, strict=True)
    )
    if re.fullmatch(f"(({one_line(phrases.COURTESY)}|{_ADDRESSED}) ){{1,6}}", f"{clause} "):
        return {"COMING"} if _has(phrases.PHRASES["COMING"], clause) else set()
    if re.fullmatch(_INTRODUCTION, clause):
        return {"NAME"}
    if clause in ("no", "nope"):
        return {"ASIDE", "NO"}
    topics = _subjects_of(clause, kinds)
    is_safe = bool(topics & _SAFE_TOPICS)
    has_subject = is_safe and bool(topics - {"QUESTION", "NO", "ELSEWHERE", "CANCEL"})
    misplaced = {kind for at, kind in enumerate(kinds) if not _is_in_place(words, kinds, at)}
    guesses = [
        at for at, kind in enumerate(kinds) if not kind and words[at - 1] not in ("dr", "dra")
    ]
    is_negated = _NEGATIONS in misplaced
    misplaced -= {_NEGATIONS}
    doubts = {
        "NEGATION": is_negated,
        "UNKNOWN": (misplaced - set(phrases.MILD) if has_subject else misplaced or is_negated)
        or (guesses and not _can_guess(clause, guesses, is_safe=has_subject)),
        "GUESS": guesses and "EXCUSE" not in topics and not _has(_OWNER, clause),
        "MILD": misplaced,
        "ASIDE": not is_safe and not topics & {"TIME", "CANCEL"},
    }
    return topics | {doubt for doubt, is_so in doubts.items() if is_so}


def _subjects_of(clause: str, kinds: list[str]) -> set[str]:
    topics = set(kinds) & set(word_lists.TOPICS)
    topics |= {topic for topic, each in phrases.PHRASES.items() if _has(each, clause)}
    if re.match(_QUESTION, clause) and topics & {"VISIT", "TIME", *_SAFE_TOPICS}:
        topics.add("QUESTION")
    others = {word for word, kind in zip(clause.split(), kinds, strict=True) if kind != "TIME"}
    if not (others <= _BETWEEN_TIMES or "VISIT" in topics or _has(phrases.ABOUT_A_TIME, clause)):
        topics.discard("TIME")
    return topics


def _can_guess(clause: str, guesses: list[int], *, is_safe: bool) -> bool:
    """Whether the words that no list has are few, and likely to be names, drugs or things."""
    words = clause.split()
    common = [at for at in guesses if words[at] != "NAME"]
    # What happened to somebody else may be a death, news of a doctor may be of another one, and
    # what is done to "me" may be a complaint.
    is_past = words[0] != "i" and any(words[at].endswith("ed") for at in common)
    is_news = is_past or (common and _has("(doctor|dentist|provider|clinic)a?", clause))
    is_news = is_news or any(words[at + 1 : at + 2] == ["me"] for at in common)
    is_event = is_news and not re.match(_QUESTION, clause)
    are_nouns = all(words[at - 1] in _BEFORE_A_NOUN for at in common)
    is_few = len(common) * 2 < len(words)
    return clause.isascii() and is_few and not is_event and (is_safe or are_nouns)


def _has(pattern: str, clause: str) -> bool:
    return bool(re.search(rf"\b({one_line(pattern)})\b", clause))


def _is_in_place(words: list[str], kinds: list[str], at: int) -> bool:
    if kinds[at] not in _CONTEXTS:
        return kinds[at] != "NEVER"
    pattern = one_line(_CONTEXTS[kinds[at]]).replace("~", r"(\w+ ){0,4}")
    pattern = pattern.replace("^", r"\^").replace("$", r"\$")
    near = range(max(at - _CONTEXT_WORDS, 0), min(at + _CONTEXT_WORDS + 1, len(words)))
    as_typed = ["_" if i == at else words[i] for i in near]
    as_topics = [kinds[i] if kinds[i] in word_lists.TOPICS else as_typed[i - near[0]] for i in near]
    lines = (f" ^ {' '.join(each)} $ " for each in (as_typed, as_topics))
    return any(re.search(f" ({pattern}) ", line) for line in lines)


def _kind_of(word: str) -> str:
    """A topic, PLAIN, NEVER, a key of _CONTEXTS, or "" for a word that no list has."""
    if re.search(f"...({word_lists.MEDICAL_ENDINGS})$", word):
        return "HEALTH"
    stems = (re.sub(ending, stem, word) for ending, stem in _ENDINGS)
    return next(filter(None, map(_vocabulary().get, (word, *stems))), "")


def _mended(word: str) -> str:
    """Mends one letter that was added, dropped, changed or swapped in a long word."""
    if _kind_of(word) or len(word) not in _MISTYPED_LETTERS:
        return word
    meant = (_mistyped().get(key, "") for key in _typo_keys(word))
    # A short word may be another word: "dying" is no slip for "doing", nor "battle" for "bottle".
    likely = (m for m in meant if len(m) > 6 or (set(word) <= set(m) and _kind_of(m) == "PLAIN"))
    return next((each for each in likely if each[:1] == word[0]), word)


def _typo_keys(word: str) -> list[str]:
    return [word, *(word[:at] + word[at + 1 :] for at in range(len(word)))]


@cache  # Built on first use, to stay out of a cold start.
def _mistyped() -> dict[str, str]:
    long_words = (word for word in _vocabulary() if len(word) in _MISTYPED_LETTERS)
    return {key: word for word in long_words for key in _typo_keys(word)}


@cache
def _vocabulary() -> dict[str, str]:
    plain = " ".join([word_lists.PLAIN, "?", *re.findall("[a-z]{3,}", phrases.COURTESY)])
    kinds = {"PLAIN": plain, **word_lists.TOPICS, "NEVER": word_lists.NEVER}
    kinds |= {words: words for words in _CONTEXTS}
    return {word: kind for kind, words in kinds.items() for word in words.split()}
