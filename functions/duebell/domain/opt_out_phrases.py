"""Whether a patient's reply, in English or Spanish, asks us to stop texting their phone.

Any reasonable wording must be honoured, but a false opt-out costs a patient their reminders. So a
"stop" counts only where it stands alone or is aimed at our texts.

The patterns match whole words, in any case. Each clause lies between marks, "." or "?".
"""

import re
import unicodedata
from functools import cache
from typing import Literal

OptOut = Literal["stop", "wrong-number", "doubtful"]

# The one spelling that the patterns know, and what people type for it.
_SPELLINGS = {
    # A courtesy ends a clause as a full stop would, and emphasis is dropped.
    ".": "pl[sz]+|plea?[sz]e*|kindly|thanks?( you| u)?|thx|ty|but|pero|gracias|porfa|porfis|xfa"
    "|(por ?|x ?)?fa[vb]or( de)?",
    "": "the (fuck|hell|f)|f(u?c?k|reak|rigg)ing?|(god ?)?damn|stupid|dumb|ever|really|just|also"
    "|hereby|actually|pinches?|malditos",
    "stop": "s+t+o+p+|stpo|sotp|st[ipl0]p|[ad]top|sto[ol]|stp|stah?p|stope|estop|stopall",
    "unsubscribe": r"u[nm] ?s\w{3,7}[bv]e?d?|unsub|opt ?out|unenroll?|des+u\w{1,3}rib\w+",
    "texts": "(te?xt|sms) (mess?ages?|msgs?|reminders?)|te?xt[sz]|mess?[ae]ges|ms?gs|reminders"
    "|alerts|noti(fications|ces|ficaciones)|men[sz]a[jg](es|itos)|msjs|textos|recordatorios|avisos",
    "text": "te?xt?|sms|mess?[ae]ge|msg|reminder|men[sz]a[jg]e|msj|texto|recordatorio",
    "texting": "te?xt(in|ing|n|ng)|texing|mess?[ae]ging|msging",
    "number": "((cell|ph?one) )?(nu[mn]b?e?r|numbe|num)|phone|cell?|numero|nro|telefono|celular",
    "wrong": "w?ro+ng|worng|wrng|incorrect|not the (right|correct)",
    "equivocado": "e(qu|k)i[vb]ocad[oa]s?|incorrect[oa]|erroneo",
    "dont": "do ?not|don t|dnt",
    "isnt": "is not|aint|is no longer",
    "im": "i am",
    "you": "(you|u) (guys|people|all)|u|yall",
    "your": "ur|yr",
    "que": "q|k|ke",
    "quiero": "kiero|qiero|quisiera|queremos|deseo",
}

# Word lists, which the patterns call by <name>.
_LISTS = {
    "aside": "ok|okay|yes|no|now|already|again|any ?more|so|and|then|hey|hi|hello|sorry|yeah|nah"
    "|omg|wtf|lol|ugh|yo|bro|dude|man|jesus|christ|(oh my|for the love of) god|seriously|all"
    "|for good|immediately|asap|permanently|from now on|ya|si|y|ahora|todo|hola|mas",
    "start": "[.?]( <aside>){0,3}",
    "end": "( <aside>){0,3}(?= [.?])",
    "keyword": "stop|quit|unsubscribe|revoke|remove|end|arret|cease|discontinue|(thats )?enough"
    "|no more|alto|basta|baja|par(a|ar|en?|[ae]n?le)|deten(er|gan?|te)|no mas|salir|eliminar"
    "|suspender",
    "halt": "stop|quit|cease|discontinue|cancel|end(?! of)|terminate|pause|disable|deactivate"
    "|suspend|remove|block|(turn|shut|switch|cut) (off|out)|refrain|enough|stop it with"
    "|par(ar|en|e|a de)|basta|alto a|baja de"
    "|dej(ar|en?|a) de?|deten(er|gan?)|(cancel|desactiv|elimin|quit)(ar|en?|a|o)|suspend(er|an?)",
    "never": "dont|never|no (more|further|longer|need|mas)|not (to|interested)|nada de|hate"
    "|(rather|prefer|would|may|you|to|mind|[.]) not|(done|sick|tired) (with|of)"
    "|(prefer|rather) you didnt"
    "|(no|ni|nunca)(?= (me|nos|los|calls or|vuelvan?|sigan?|<want>|<send>|<bother>) )",
    "want": "want|wanna|need|wish|care|like|authorize|accept|require|quiero|necesito|ocupo|autorizo"
    "|acepto|uso|interesan?|gustan?|hace falta|es necesario",
    "send": "send(ing?)?|receiv(e|ing)|get(ting?)?|(mand|envi)(ar|en|es?|ando)(me|nos)?"
    "|recib(ir|iendo)|lleguen?|llegar|saber",
    # What may stand between a refusal and the thing refused. Any other word changes the subject.
    "link": "<send>|<want>|have to|keep|continue|be|do|use|to|for|from|with(?! an? )|w|in|you|me|us"
    "|the|these|those|this|all|any|anymore|more|of|my|your|future|further|an?|another|so many|again"
    "|(appointment|appt)(?! (text me|in|from|for))|auto(mated|matic)?|annoying|daily|unwanted|such"
    r"|call(s|ing)?( me)? (or|and(?= text(s|ing)))|llam\w+ (ni|o|y(?= (de|\w+r(me)?) ))|vuelvan?"
    "|sigan?|seguir|est(ar|en)|ser|que|de|con|nos|los|las?|el|estos|esos|sus?|mis?|este|todos"
    "|tantos?|mas|ningun|envio",
    "texts": "texts|text(?! (me|back|my|the|him|her) )|texting|communications?|correspondence|spam"
    "|harr?assment|sub?scrip[tc]ion|this service|este servicio",
    "bother": "texted|messaged|(contact|text) <me>|reach(ing)? out|hit(ting)? me up|hmu|blowing up"
    "|(contact|bother|harr?ass?|spamm?|bugg?|remind|pester|notify)(ing?|ed)?( <me>|<end>| by)"
    "|disturb(ing)? <me>|writ(e|ing)( to)? me|hear(ing)? from you|jod(er|a[ns])"
    "|escrib(ir|a[ns]?|iendo)(me|nos)?"
    "|(texte|contact|molest|mensaje|fastidi|ching|avis)(ar|en|es?|ando|ad[oa])(me|nos)?",
    "these": "(these|those|this|them|it|anything|any ?more|stuff|things|shit|crap|garbage|junk|bs"
    "|nonsense|nothing|nada|est?os?|cosas|mas)"
    "(<end>|(?= (to <me>|here|else|from|de ustedes|im?) ))",
    "me": "me|us|him|her(?! number)|(my|this|our|her|his|mi|este) (name and number|number|name"
    r"|info|information|contact( info\w*)?)|mis datos|\d{3} ?\d{3} ?\d{4}",
    "drop": "remove|delete|erase|take|get|drop|exclude|sign|leave|salir"
    "|(quit|borr|elimin|sac|saqu|remov|remuev|retir)(ar|er|[ae]n?)(me|nos)?",
    "list": "((<link>|tu|esta|texts?|texting|mailing|call|contact|distribution) ){0,3}"
    "(lista?s?|system|sistema|database|base|contacto?s|servic(e|io)|records|<texts>)"
    "|(this|these|here|aqui|esto)<end>",
    "channel": "(number )?calls?|calling|telephone|e ?mails?|mail|letters?|(patient )?portal"
    "|llam(adas?|ar|en?)(me)?|correo( electronico)?",
    "person": "person|guy|lady|man|woman|girl|patient|recipient|party|persona|paciente|senora?",
    # Any word but those that commonly follow "this isn't" or "I'm not". A <Name> has a capital too.
    "name": r"(?!(\w{2,}(ing|ed|days?|ble|ful|[ae]nt|ary|[gt]ic[oa]?|nte|dora?|dano|care|caid)|yet"
    "|sure|okay|right|true|fair|good|well|ready|happy|sick|free|home|here|there|mine|real|spam|new"
    "|nuev[oa]|enough|normal|late|covid|that|what|the|wrong|correct|doctor|english|spanish|texts?"
    "|number) )[a-z]{3,}",
    "Name": "((mrs?|ms) ([.] )?)?(?=(?-i:[A-Z][a-z]))<name>",
}

# What only looks like an opt-out. It is struck out before the other tables are read.
_HARMLESS = (
    r"(reply|text|respond[ae]|envie|or|o) (stop|alto|baja) (to|para|if|si)( \w+){1,6}",  # a footer
    r"(to|para)( \w+){1,4}( [.])? (reply|text|respond[ae]|envie) (stop|alto|baja)",  # turned around
    r"(?<=\w [.] )stop to (unsubscribe|end|stop)",  # R to rebook, STOP to opt out
    "((did|have) (you|i)|(if|am|was) i) (<halt>|<drop>|taken|unsubscribe)",  # why did you stop?
    "you dont(?! (have|need))|why (dont you|no)",  # you don't text me any more
    "(dont|never|no longer) (get|receive|texted)|(not|no longer) (getting|receiving)",  # none come
    "(dont|never|not|didnt)( <link>| mean| ask| asked| texts){0,4}"
    " (<halt>|<drop> <me>|turn|unsubscribe)",  # please don't stop the reminders
    "no (me )?(quiero (que (me )?)?|vayan a )?(<halt>|<drop>|(darme|den?) de baja)",  # no me borren
    "(?<!you )(wont|cant|doesnt|will|will it) (stop|quit|leave)",  # my knee won't stop bothering me
    r"(unsubscribe|stop) (by|on) (mistake|accident)|accidentally( \w+){1,2}",  # a slip
    "lista de espera|de baja (del?|la|el|mi|al?)(?! (<list>|number))",  # dar de baja la cita
    "(wrong number|number equivocado) ((for|of|de|para) (my|the|our|mi|la)|to|on|in)",  # ...on file
    r"((i|we) (?!think|believe)(\w+ ){1,2}|billed |gave me )the wrong",  # I hit the wrong number
    "(marque|puse|di) el number equivocado",  # the same in Spanish
    "wrong <person> ([.] )?(i )?meant|(no quiero|modo no) molestar",  # an apology, or a car's reply
)

_STOP = (
    "^[.]( <aside>| [.?]){0,6} <keyword>( <keyword>| <aside>| it| [.?])*+$",  # Alto, alto ya
    r"^[.] (stop|alto|<keyword> [.])( <Name>| \w| \d{2,}| [.]){1,6}$",  # Stop - Maria
    "<start> (stop|basta|no more)( stop| it| this| that| them){0,9}( <aside>){0,3}"
    " ([.]|i|im|or|this is|(2|to) (end|stop|quit))",  # I'll be there. Now stop.
    "((can|could|will|would|wont) you|you (can|need to|have to|to)|i said|to say|replied|pueden)"
    " (stop|quit|parar)( <these>|<end>| and you| last| twice)",  # can you stop?
    "(<halt>|<never>)( <link>){0,7} (<texts>|<bother>)",  # no need to send me any more reminders
    "(<halt>|<never>)( <link>){0,4} <send>(( <link>){0,5} <these>|( me)?<end>)",  # stop sending it
    "(stop|turn off|enough|no more|<never> <want>)( <link>){0,3} (these|those|of this)<end>",
    "(texts|texting|these) ((needs?|have|has) to|to|must|should) (stop|end)",  # the texts must stop
    "(can|will|make)( <link>){0,2} (texts|these) stop|<start> make (it|them) stop",  # make it stop
    "(<want>|get)( <link>){0,3} texts (stopped|cancell?ed|(turned )?off)",  # I want the texts off
    "(turn|shut)( <link>){0,2} (these|texts) off|<start> (turn it|turn them|texts) off<end>",
    "texts (are not|arent|no son) (needed|necessary|wanted|necesarios)",  # reminders aren't needed
    "<start> no <texts>( needed| necessary| or calls| to <me>)?<end>",  # no texts, please
    "(<drop> (<me>|<Name>)|remove|want|get|taken|removed) (off|from|out)( of)? <list>",  # delist me
    "(dont|no) <want> (to be|estar) (on|in|en) <list>|dont (call|text|contact) list",  # not on it
    "(remove|delete|lose|forget|block|dont use|get rid of) <me><end>",  # lose my number
    "(take <me> (off|out)|i want (off|out))<end>|remove this number",  # take me off
    "id? (would )?((<want>|asked) to )?be (removed|taken off)<end>",  # I'd like to be removed
    "(unsubscribe|opt(ing| <me>) out)(?! (of|from) (?!<list>|all))",  # but not "of the flu shot"
    "leave (me|us) alone|(fuck|f|piss|knock it) off|stfu|cease and desist",  # rude, but clear
    "<start> (go away|shut up|get lost|cut it out)|dej(en?|a)(me|nos) (en paz|tranquil[oa])",
    r"(revo[kc]\w+|withdr[ae]w\w*|rescind|take back|retiro) (\w+ )?(consent|permis|auth?oriz)\w*"
    "|consent (is )?(revoked|withdrawn)",  # I revoke my consent
    r"(dont|never|didnt|not|no) (\w+ ){0,3}(consent\w*|permis\w+|agreed?|sign(ed)? up|ask)"
    " (to|for|para)( <link>){0,3} (<texts>|<bother>|(this|these)<end>)",  # I never asked for this
    r"<channel> (\w+ ){0,3}([.] )?(instead of|than|not|no|en (vez|lugar) de)"
    r" (\w+ )?(<texts>|escribir)",  # call me instead of texting
    "(<channel>( me)? only|(only|solo|solamente)( <link>| <bother>| by| through| por){0,4}"
    " <channel>( me)?)<end>(?! [?])",  # email only
    "<drop> ((mi number|este number|mis datos)<end>|(<me> )?de <list>)",  # borren mi número
    "<start> (borr|elimin|quit|saqu)[ea]n?me<end>",  # bórrenme
    "(dar|den?|da|doy)(me|nos)? de baja|(solicito|quiero) la baja",  # denme de baja
)

# After a stop, this asks for fewer texts or other ones, and not for none: "...so early".
_LIMIT = (
    "(me )?((so|this|too) (early|late|much)|before|after|at night|back|twice|(the|my) results"
    r"|to my (?!number)\w+|in english|en ingles|tan (temprano|tarde)|de noche|antes|despues)"
    "|[.] text me"
)

_WRONG_NUMBER = (
    r"wrong (number|<person>|(no|<Name>)<end>)|(number|persona) (\w+ )?(equivocado|mal<end>)",
    r"(se|te|ha?n|an) (equivoc|confundi)\w+(<end>| de (number|persona))",  # se equivocó de número
    "<start> (estan? )?equivocado<end>|text no es para mi|es de otra persona",  # está equivocado
    r"(isnt|not|no longer|hasnt been) (the )?(her|his|their|\w+s|at this) number",  # not Al's phone
    "no es (su|el) number(<end>| de (<name>|la senora))|ya no es el number",  # no es su número
    "(doesnt|no longer|no) (have|has|uses?|owns?|tiene|usa) (this|este) number",  # not hers now
    "number (no longer|doesnt|does not|(ya )?no( le)?) (belongs?|pertenece|es de)",  # nor this way
    r"i (recently )?got this number(?! (from|off) )|number (\w+ ){1,2}reassigned"
    "|(previous|old|former) owner of this|number has a new owner",  # I just got this number
    r"(no ?one|nobody) (here )?(named|(by|with) th\w+ name)|nadie con ese nombre|aqui no vive"
    "|(doesnt|no longer|no) (lives?|vive) (here|aqui)",  # nobody here by that name
    "(this isnt|my name isnt|no soy|no me llamo) (<name>( <Name>)?|<Name>|me)<end>",  # no soy ana
    "(im not|[.] not|dont know( any| a| who| anyone named)?|no conozco a|no se quien es) <Name>"
    "( <Name>| is)?(<end>| and| y)",  # I'm not James
    "(not|dont know|no soy|no conozco a) (that|this|esa|esta) <person>|not (the person|who) you",
    "(never heard of|dont know) (her|him)<end>|dont know who (that|she|he) is|no l[oa] conozco",
    "no <name> at this number|no <Name> here|(no hay|no conozco a) ninguna? <Name>",  # no Sue here
    "(meant for(?<!was meant for)|belongs to|this is|(confused|mixed up) with) some(one|body) else",
    "(you sent this|this was sent) (to me )?(by mistake|in error)|this was meant for someone else"
    "|<start> (thats not me|es[ea] no soy yo)<end>",  # you sent this to me by mistake
)

_DOUBTFUL = (
    "passed (away|on|last)|has passed<end>|deceased|(?<!number )died|fallecio|murio",  # a death
    "(no longer|not) (a patient|your patient|under)|no soy (su )?paciente|dont go there",  # gone
    "(switched|changed|(found|have|to) (another|a different)|tengo otro|cambie de)"
    " (doctor|dentist|clinic|practice)[sa]?",  # I found another dentist
    "(i|we) (have )?moved (away|out|to)|me mude|ya no (voy a esa|vivo)",  # we moved to Ohio
    "(dont have an|no tengo( ninguna)?) (appointment|cita)|im not <name><end>",  # somebody else?
    r"(too many|so many|demasiados|muchos) texts|texts?( \w+)? too (much|often)",  # too many texts
    "you (still|keep) (texting|sending)|why am i getting|spam|not interested",  # is this spam?
    "^[. ]+cancel(ar)?[. ]+$",  # "Cancel, please" may well mean the visit
    "<channel>( me)? instead<end>|stop calling",  # call me instead
    r"(<halt>|dont)( \w+){1,4} texts|now stop",  # a refusal that the rules could not follow
)

# A phone's reaction, which quotes our own text: Liked "Lakeside Clinic: ..."
_REACTION = re.compile(
    r"\W*((dis)?liked|loved|laughed|emphasi[sz]ed|questioned|reacted|removed an?|to|a"
    r"|(no )?(le|me) (gust|encant)\w+|se rio|reaccion\w+|enfatiz\w+)\b[^\"“«]{0,30}[\"“«].{20}",
    re.IGNORECASE | re.DOTALL,
)


def opt_out_in(text: str) -> OptOut | None:
    """Both "stop" and "wrong-number" block texts. "doubtful" is only for the desk to look at."""
    if _REACTION.match(text):
        return None
    clauses = _any_of(*_HARMLESS).sub("_", _clauses_in(text))
    if _any_of(*_WRONG_NUMBER).search(clauses):
        return "wrong-number"
    stops = list(_any_of(*_STOP).finditer(clauses))
    if any(not _any_of(_LIMIT).match(clauses, stop.end() + 1) for stop in stops):
        return "stop"
    return "doubtful" if stops or _any_of(*_DOUBTFUL).search(clauses) else None


def words_in(text: str) -> str:
    """Lower case and singly spaced, without accents, apostrophes, punctuation or emoji."""
    return " ".join(re.findall(r"[^\W_]+", _unaccented(text).lower()))


def _unaccented(text: str) -> str:
    apart = unicodedata.normalize("NFKD", text.replace("\u00b4", ""))
    return re.sub("[\u0300-\u036f'`\u2018\u2019]", "", apart)


def _clauses_in(text: str) -> str:
    """The words as the patterns spell them: "Plz stoppp txtin, Al" is `. stop texting . Al .`"""
    text = _unaccented(text) if words_in(text) else re.sub("[🛑⛔🚫]", " stop ", text)
    text = re.sub(r"#(?! ?\d)", " number ", text).replace("&", " and ")
    # Part words that were run together, and mend those that were stretched or spelled out.
    text = re.sub(r"(?i)(please|wrong|stop|dont)(?=stop|num|te?xt|send|please)", r"\1 ", text)
    text = re.sub(r"(?i)([a-z])\1{2,}", r"\1", text)
    text = re.sub(r"\b\w([ .*-]{1,2}\w\b){3,}", lambda run: re.sub(r"\W", "", run[0]), text)
    text = re.sub(r"(?<=\w)[-/](?=\w)|[\"“”*_]", " ", text)
    text = " ".join(re.sub(r"[^\w?]", ".", word) for word in re.findall(r"\w+|[^ ]", text))
    for spelling, typed in _SPELLINGS.items():
        text = _any_of(typed).sub(spelling, text)
    return re.sub(r"([.?])( [.?])+", r"\1", " ".join(f". {text} .".split()))


@cache  # Compiled on first use, to stay out of a cold start.
def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\S)(?:{_expanded('|'.join(patterns))})(?!\S)", re.IGNORECASE)


def _expanded(pattern: str) -> str:
    return re.sub(r"<(\w+)>", lambda name: rf"(?:{_expanded(_LISTS[name[1]])})(?!\S)", pattern)
