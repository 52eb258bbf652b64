"""The rules by which a reply is read. A test runs each rule's examples against that rule.

A pattern matches anywhere in a text, once the text is spelled as `opt_out_words` says:

    stop      that word             (a|b c)   "a" or "b c"
    <halt>    any entry of a list   [a|b c]   the same, or nothing
    *         any one word          {a|b c}   the same, up to eight times or not at all
    .         the edge of a clause  !(a|b c)  neither may come next
    ?         a question's end      ^ and $   the start and the end of the whole text

<Capitalised> is a word with a capital that no list or rule knows, and <digits> is any number.
"""

from typing import NamedTuple


class Rule(NamedTuple):
    name: str
    patterns: list[str]  # any one is enough
    examples: list[str]


# What only looks like an opt-out. It is struck out before the other tables are read.
HARMLESS = (
    Rule(
        "our own footer, sent back",
        [
            "(reply|text|responda|envíe|or|o) (stop|alto|baja) (to|para|if|si) {*}",
            "(to|para) {*} [.] (reply|text|responda|envíe) (stop|alto|baja)",
            "* . stop to (unsubscribe|end|stop)",
        ],
        ["Reply STOP to opt out", "Para no recibir más mensajes responda ALTO"],
    ),
    Rule(
        "asks about stopping",
        ["(did you|have you|did I|have I|if I|am I|was I) (<halt>|<remove>|taken|unsubscribe)"],
        ["Why did you stop sending reminders?"],
    ),
    Rule(
        "says that no texts come",
        [
            "(don't|never|no longer) (get|receive|texted)",
            "(not|no longer) (getting|receiving)",
            "you don't !(have|need)",
            "(you|they|I) never (send|text|remind|contact)",
            "why don't you",
        ],
        ["I don't get your texts anymore", "You don't text me"],
    ),
    Rule(
        "asks us not to stop",
        [
            "(don't|never|not|didn't) {<link>|mean|ask|asked|said|texts} (<halt>|unsubscribe|turn)",
            "(don't|never|not) {<link>} (<remove>|<take>) <me>",
            "no {me|quiero|que|vayan a} (<halt>|<remove>|darme de baja|den de baja)",
        ],
        ["Don't stop texting me", "No me quiten de la lista"],
    ),
    Rule(
        "stopped by mistake",
        [
            "(unsubscribe|stop) (by|on) (mistake|accident)",
            "accidentally * [*]",
            "didn't mean to * stop",
        ],
        ["I unsubscribed by mistake"],
    ),
    Rule(
        "something else should stop",
        [
            "!you * (won't|can't|doesn't|will|will it) (stop|quit|leave)",
            "<symptom> {*|.} make (it|them) stop",
            "<lead-in> {*} <symptom> [.] stop",
        ],
        ["My hip won't stop bothering me", "It hurts, make it stop"],
    ),
    Rule(
        "the same words in another sense",
        [
            "(end of|cancel with|cancel in|cancel on|lista de espera|modo no molestar)",
            "(no quiero molestar|no me gusta molestar|don't want to bother|don't bother .)",
            "de baja (de|del|la|el|mi|a|al|por) !(<which>|<list>|número|favor)",
            "text (my|the) !number",
            "(text and drive|cancel text me|subscription to the|de baja en)",
            "(calls|call|llamada) only ?",
            "no (text|texts) ?",
        ],
        ["The end of the text is missing", "Quiero dar de baja la cita"],
    ),
    Rule(
        "some other number is wrong",
        [
            "wrong number (for|of) (my|the|our|your|Dr|billing)",
            "wrong number (to|on|in)",
            "is this the wrong number",
            "número equivocado (de|para) (mi|la)",
            "(billed|gave me|gave us) the wrong",
        ],
        ["You have the wrong number for my pharmacy"],
    ),
    Rule(
        "a relative answers for the patient",
        ["(this isn't|I'm not|no soy) * [.] (it's|I'm|this is|soy) (her|his|su) <relative>"],
        ["This is not Maria, it's her daughter, she'll be there"],
    ),
    Rule(
        "the patient's own slip",
        [
            "(I|we) !(think|believe|guess) * [*] the wrong (number|<person>)",
            "(marqué|puse|di|mandé|presioné) [el|al|un] número equivocado",
            "(called|dialed|rang) {*|.} got the wrong number",
            "wrong (number|<person>) [.] [I] meant",
            "(that|that text|last text|my text) was meant for",
        ],
        ["I dialed the wrong number earlier", "Wrong person, meant to text my sister"],
    ),
)

WRONG_NUMBER = (
    Rule(
        "says so outright",
        [
            "wrong (number|<person>|no .|<first name> .) !portal",
            "the wrong <name> .",
            "(número|persona|text) [está|es] (equivocado|mal .)",
            "(tiene|tienen) mal el número .",
            ". [está|están|estás] equivocado (.|de)",
            "equivocado de (número|persona)",
        ],
        ["u got the wrong guy", "Tiene el número incorrecto"],
    ),
    Rule(
        "says that we made a mistake",
        [
            "(se|te|ha|han|an) <erred> (.|de número|de persona|no soy)",
            "you (misdialed|misdialled)",
            "(you sent this|this was sent) [to me] (by mistake|in error)",
            "(gave you|have|got|put) (my|this) number [*] (by mistake|in error|by accident)",
            "(confused|mixed up|mistaken) (with|for) (someone|another <person>)",
        ],
        ["Creo que se equivocó", "You have me confused with someone else"],
    ),
    Rule(
        "the number is not the patient's",
        [
            "(isn't|not|no longer|hasn't been|used to be) [the] (<name>|<whose>) number",
            "(isn't|not|no longer) at this number",
            "isn't the number (for|of) <name>",
            "number isn't (his|hers|theirs|<name>|your patient's|the patient's) .",
            "(doesn't|no longer|no) (have|has|use|uses|own|owns|tiene|usa) (this|este) número",
            "number [ya] (no longer|doesn't|no|no le) (belong|belongs|pertenece|es de)",
            "no es (su|el) número (.|de <name>|de <title>|de ella|de él .|de mi mamá)",
        ],
        ["This is not Robert's phone", "Ella ya no tiene este número"],
    ),
    Rule(
        "the number has changed hands",
        [
            "I [recently] got this number !(from|off)",
            "number {*|.} (es mío|is mine) .",
            "(number|line) [*] [*] (reassigned|recycled|has a new owner|changed hands)",
            "(previous|old|former|last|new) owner of this",
            "(belongs to|this is|meant for|intended for) (someone else|another <person>)",
            "(número|text|este|esto) [ya] es (de|para) otra persona",
            "(this is|reached|texting|es) (a|an|un|una) [*] [*] <business>",
        ],
        ["I just got this number", "Este teléfono es de otra persona"],
    ),
    Rule(
        "I am not that person",
        [
            "(this isn't|I'm not|my name isn't) [<title>] <name> [<name>] (.|and|I|I'm|you)",
            "(no soy|no me llamo) [<title>] <name> [<name>] (.|y|ni)",
            "(this isn't|I'm not|no soy) (<title> *|him .|her .|them .)",
            ". [def|definitely] not [<title>] <first name> .",
            "(not|no soy) (that|this|esa|esta) <person>",
            "not (the <person>|who) (you|you're|your)",
            "no soy la persona que",
            ". (that's not me|this isn't me|ese no soy yo|esa no soy yo) .",
            "(looking for|trying to reach|want) [.] (it isn't me|it's not me|isn't me|isn't here)",
            "text (isn't for me|no es para mí)",
        ],
        ["this isnt maria", "No soy esa señora"],
    ),
    Rule(
        "nobody here has that name",
        [
            "(nobody|anyone|anybody) [here] (named|called <name>)",
            "(nobody|anyone|anybody) [here] (by|with) (that|the|this) name",
            "no (<name>|<title> *) [<name>] [lives] here",
            "no * [*] (at this number|on this line)",
            "no <name> on this number",
            "(he|she|él|ella|<name>) [ya] (doesn't|no longer|no) (live|lives|vive) (here|aquí)",
            "(aquí no vive|nadie con ese nombre|nadie que se llame|nadie llamado)",
            "no hay (ningún|ninguna) <name>",
        ],
        ["No Frank here", "Aquí no vive Pedro"],
    ),
    Rule(
        "does not know that person",
        [
            "(don't know|no idea|never heard of) [a|any|who] [<title>] <name> [<name>] [is] .",
            "(don't know|no idea) who <name> is",
            "(don't know|never heard of) (her .|him .|that <person>|this <person>)",
            "(don't know|no idea) who (that|she|he) is",
            "(no conozco a|no sé quién es) [ningún|ninguna] (<name>|esa <person>|ese <person>)",
            "no (la|lo) conozco",
            "(who is|who's|quién es) <name> [.] (this is|I'm|soy) <name>",
        ],
        ["I don't know any Denise", "No conozco a Mario"],
    ),
)

STOP = (
    Rule(
        "a keyword and nothing else",
        ["^ [reply|text|responda] <keyword> {<keyword>|it|.} $", "^ (* reply|C|R|1|2) [.] stop $"],
        ["Alto, alto ya", "quit it"],
    ),
    Rule(
        "a keyword and a signature",
        [
            "^ <keyword> . <name> [*] $",
            "^ (stop|alto) [.] (<first name>|<digits> <digits>) [*] [*] $",
        ],
        ["Stop - Janelle", "STOP Denise Walker"],
    ),
    Rule(
        "tells us to stop",
        [
            "(can|could|will|would|won't) you (stop|quit) [with] [<things>] .",
            "you (can|should|must|need to|have to|better) (stop|quit) [<things>] .",
            "(told|asked|asking|telling|want|like|begging) you [*] [times] to stop (.|last|twice)",
            "(I said|to say|replied|pueden|podrían) (stop|parar) (.|and you|last|twice)",
            ". make (it|them) stop",
            "(what part of stop|stop means stop)",
            "(I|we) [have] [already] (opted out|unsubscribed|said stop|texted stop) (.|and|last)",
            "(this|sea|es) [be|is|better be] (the last|el último) text",
            "(one more|another|otro) text [from you] (and I|and I'll|and I'm|y los|y lo)",
        ],
        ["Will you people ever stop?", "I asked you to stop last week"],
    ),
    Rule(
        "refuses texts",
        [
            "(<halt>|<never>) {<link>} <texts>",
            "(no|ni|nunca) [me|nos|los] (<want>|<send>|<again>) {<link>} <texts>",
            "(don't|no) (call|calls|email) . [call|email] [.] [or] <texts> (.|or)",
            ". no [calls or|appointment] <texts> [texts] [needed|necessary|or calls|to <me>] .",
            "texts (are not|aren't|no son) (needed|necessary|wanted|necesarios)",
            "texts [.] (no los <want>|I don't <want> them|to yourself)",
            "no . more . texts",
        ],
        ["No need to send more reminders", "Ya no quiero recibir mensajes"],
    ),
    Rule(
        "refuses contact",
        [
            "(<halt>|<never>) {<link>} (<pester>|<bother> <me>|<bother> .)",
            "(stop|quit) <bother> my <relative> .",
            "(stop|quit) !(calling|using|changing|giving) * [up] (my number|this number|my inbox)",
            "(no|ni|nunca) [me|nos] <pester>",
            "(no|ni|nunca) [me|nos] (<want>|<again>) {<link>} <pester>",
        ],
        ["quit bugging me", "No vuelvan a escribirme"],
    ),
    Rule(
        "the texts must stop",
        [
            "(texts|texting|these) (need to|needs to|have to|has to|to|must|should) (stop|end)",
            "(texts|these) are (unwanted|unwelcome|unsolicited)",
            "(can|will|make) {<link>} (texts|these) stop",
            "texts {*} make (it|them) stop",
            "(<want>|get) {<link>} texts (stopped|cancelled|canceled|discontinued|off|turned off)",
            "(turn|shut|switch) {<link>|text} (these|texts) off",
            ". (turn it|turn them|texts) off .",
        ],
        ["These messages need to stop", "Can you turn these off"],
    ),
    Rule(
        "off the list",
        [
            "(<remove>|<take>) (<me>|<name>) (off|of|from|out) [of] {<which>} <list>",
            "(remove|want|get|taken|removed|withdraw) (off|from|out) [of] {<which>} <list>",
            "(<remove>|salir) [<me>] (de|del) {<which>} <list>",
            "(don't|no) <want> (to be|estar) (on|in|en) {<which>} <list>",
            "don't (call|text|contact) list",
        ],
        ["Pls remove me from ur list", "Quítenme de la lista"],
    ),
    Rule(
        "unsubscribes",
        [
            "(unsubscribe|opt <me> out) !(of|from|for)",
            "(unsubscribe|opt <me> out) (of|from|for) {<which>|<send>} (<list>|everything|.)",
            "(darme|denme|deme|dame|darnos|dar|den|doy) de baja",
            "(solicito|quiero|pido) la baja (.|de|del)",
        ],
        ["Opt me out", "¿Cómo me doy de baja?"],
    ),
    Rule(
        "withdraws consent",
        [
            "<withdraw> [*] (consent|permission|authorization|consentimiento|autorización|permiso)",
            "consent [is] (revoked|withdrawn)",
        ],
        ["I revoke my consent", "Retiro mi consentimiento"],
    ),
    Rule(
        "never gave consent",
        [
            "(don't|never|didn't|no) [*] [*] [*] <consent> (to|for|para) {<link>}"
            " (<texts>|<pester>|<bother> <me>|this .|these .)"
        ],
        ["I never signed up for this", "No doy permiso para mensajes"],
    ),
    Rule(
        "wants another channel and no texts",
        [
            "<channel> [*] [*] [*] [.] (instead of|than|not|en vez de|en lugar de) [*] <texts>",
            "<channel> [me] [.] (no texts|en vez de escribir)",
            "(.|me by|me through) <channel> [me] only .",
            "(only|solo|solamente) {<link>|contact|by|through|por} <channel> [me] .",
        ],
        ["call me instead of texting", "email only please"],
    ),
    Rule(
        "tells us to go away",
        [
            "<rebuff>",
            "this is (spam|harassment) !?",
            "(deja|deje|dejen) (me|nos) (en paz|tranquilo|tranquila)",
        ],
        ["leave us alone", "Déjenme en paz"],
    ),
)

# These do not say what should stop, so beside ANOTHER_SUBJECT they are only possible stops.
VAGUE_STOP = (
    Rule(
        "stop, as a sentence of its own",
        [
            ". (stop|basta|no more) {stop|it|this|that|them|now} !? (.|I|I'm|or I|or I'll|this is)",
            ". stop (2|to) (end|stop|quit)",
            ". (alto|paren|párenle) {alto} .",
        ],
        ["He died. Stop.", "Stop or I will report you"],
    ),
    Rule(
        "stop, at the end of an unpunctuated sentence",
        ["!<lead-in> (*|.) !<lead-in> * <last word> stop !? ."],
        ["yes im coming now stop", "i know about my appt stop"],
    ),
    Rule(
        "refuses what we send, without naming it",
        [
            "(<halt>|<never>) {<link>} <send> {<link>} <things> (.|to <me>|here|from you|I|by)",
            "(<halt>|<never>) {<link>} <send> [me|us|to <me>] .",
            "(<halt>|<never>) {<link>} <send> [<things>] to (this|my) [work|old] number",
            "(no|ni) {me|nos|los|que|a|<want>|<again>} <send> {me|más} [<things>] (.|de ustedes)",
            "(stop|turn off|enough|no more|<never> <want>) {<link>} <these> (.|sent|coming)",
        ],
        ["stop sending me this garbage", "Ya no me manden nada"],
    ),
    Rule(
        "remove me, from nothing in particular",
        [
            "(<remove>|<forget>|don't use|get rid of) <me> (.|and never|and don't)",
            "(remove|delete|forget) this number",
            "(take <me>|I want) (off|out) (.|or I|or I'm|or I'll)",
            "(I|I'd) [would] (<want>|asked) to be (removed|taken off) .",
        ],
        ["lose my number", "Borren mis datos"],
    ),
    Rule(
        "stop, and a complaint, run together",
        [
            "^ stop (these|this|it|they) (are|is|keep|keeps)",
            "^ stop (I|I'm|you|you're|nobody|wrong)",
            "(texting|<pester>|<bother>) {*|.} (stop|quit) [it|this|that] !? .",
            "(decir|decirles|dije|escribir|say|text|type|send) (stop|alto) (.|before|for you)",
            "(mute|silence|block|disable|discontinue|kill) (these|them|this) .",
        ],
        ["stop these are waking me up", "why do you keep texting me stop it"],
    ),
    Rule(
        "wants the number or the texts gone",
        [
            "(my|this|our) (number|name|info) [to] [be] <removed>",
            "(<remove>|<take>) (my|this|our|mi|este|mis) [*] (number|details|info|datos) [off|out]"
            " (.|de ahí|de aquí|from there|off|out)",
            "<texts> [to] (cease|be stopped|be discontinued)",
            "(cese|fin|suspensión|cancelación) de {<link>|toda} <texts>",
            "(dar|den|denle) de baja {<link>|a} <me>",
            "(DNC|no call|opt out|block) list",
        ],
        ["I want my number removed", "Saquen mi número de ahí"],
    ),
    Rule(
        "threatens or curses us for the texts",
        [
            "<threat> {*|.} (<texts>|<pester>|<bother> <me>)",
            "(<texts>|<pester>|escriben|mandan) {*|.} <threat>",
        ],
        ["My lawyer will be in touch if I get another text"],
    ),
)

ANOTHER_SUBJECT = Rule(
    "may be about a treatment or the visit",
    ["(<symptom>|<treatment>|can't come|can't make it|should I|told to)"],
    ["I don't want these, they make me dizzy"],
)

# A stop that is followed straight away by one of these is only a possible stop.
FEWER_TEXTS = Rule(
    "fewer texts, not none",
    ["{me|<texts>} <limit>", ". text me"],
    ["Stop texting me so early", "No me manden mensajes de noche"],
)

POSSIBLE_STOP = (
    Rule(
        "a death",
        [
            "(passed away|passed on|passed last|has passed .|deceased|falleció|murió)",
            "!number * died",
        ],
        ["She passed away"],
    ),
    Rule(
        "has left the clinic",
        [
            "(no longer|not) (a patient|your patient|under)",
            "(don't go there|no soy paciente|no soy su paciente|no voy a esa)",
            "(switched|changed|another|a different|tengo otro|cambié de) <clinic>",
            "(I|we) [have] moved (away|out|to)",
            "(me mudé|no vivo)",
        ],
        ["I found another dentist", "Ya no soy paciente"],
    ),
    Rule(
        "may be somebody else",
        [
            "(don't have an|no tengo|no tengo ninguna|not my) (appointment|cita) !time",
            "who is <name>",
        ],
        ["I don't have an appointment with you"],
    ),
    Rule(
        "complains of the texts",
        [
            "(too many|so many|demasiados|muchos) texts",
            "(text|texts) [*] too (much|often)",
            "you (still|keep) (texting|sending)",
            "(why am I getting|spam|not interested)",
        ],
        ["Too many texts", "Is this spam?"],
    ),
    Rule(
        "may mean the visit, or the calls",
        ["^ (cancel|cancelar) $", "<channel> [me] instead .", "stop calling"],
        ["Please cancel", "Call me instead"],
    ),
    Rule(
        "a refusal that no other rule could follow",
        ["(<halt>|don't) * [*] [*] [*] texts", "^ stop <Capitalised> [*] $"],
        ["Stop those blasted texts", "Stop Janelle"],
    ),
)

EVERY_RULE = (
    *HARMLESS,
    *WRONG_NUMBER,
    *STOP,
    *VAGUE_STOP,
    ANOTHER_SUBJECT,
    FEWER_TEXTS,
    *POSSIBLE_STOP,
)
