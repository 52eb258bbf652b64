"""The phrases of ordinary replies, as regular expressions over the words of one clause."""

# Words that have a topic only when they come together. NAME is an unknown word with a capital.
# The last three mark a clause as negative or doubtful, and are no topics.
PHRASES = {
    "COMING": """(be|being|almost|right) the(re|ir)
        |(plan(ning)? (on|to)|still|definitely|i am|we are) com(e|ing)
        |keep(ing)? (my|the|that) (appointment|time)|pull(ing|ed) (in|up)|0 min[a-z]* (out|away)
        |leaving now|will be (bringing|in|at (my|the|his|her) appointment)|see you|(am|are) here
        |check(ed)? in|i can make it|(my|our|the) way|stop by|on time|all set for|forward to
        |wrote it down|count (me|us) in|keep (me|us) down
        |(can|will) make (it|that)$|coming now|(head|walk)ing (over|in)( now)?$|[a-z]+day it is
        |leaving (the house|home|work)|nos vemos|(si|ya|ahi) voy""",
    "REBOOK": """(can|could) (i|we) (come|do)|what (else )?do you have
        |(move|moved|change|switch) (it|my|the|to|this)|mover
        |(another|different|other) (day|time|date)|otr[oa] (dia|cita|hora|fecha)|cambiar(la)?(?! de)
        |(set up|make|book|schedule|get|need) (a new|another) (one|appointment)|rain check
        |^any (chance of )?([a-z]*day|morning|afternoon|evening)|(pick|find) a new (day|time)
        |^((?!not )\\S+ )*(come|do|try) (it )?(the )?next (week|month)
        |(get|fit|squeeze)(ting)? (me|us|my [a-z]+) in|otra semana|^r (please|sorry)$""",
    "CANCEL": """cancel(led|ling|ed|ing|ar|en?|o)?|(?<!i can )make it|unable|i can not$
        |no (puedo|podre|podemos|voy|va|me es posible)
        |not (be |going to (be )?|plan on )?(come|coming|able|work|make|attend|there|confirm)""",
    "EXCUSE": """came up|(have|got) to (work|get|take|pick|watch)|(at|off|from|into) work|am working
        |of (town|the country)|double booked|to watch|on work|funeral|boss""",
    "PRACTICAL": """^pued[eo] (ir|venir)|cuanto|how (long|early)|(a|the|long) wait|cross street
        |allowed|get (there|to you)|of pocket|(office|is your) (phone )?number|log in
        |(?<!just )call me|me a call
        |(tried|i) call(ed|ing)|(will|your) call|(which|the [a-z]+) office
        |(is (it|this) for|es para) (me|mi|(my|mi) [a-z]+) or?
        |llam(ar|e|en)(me)?
        |(can|could|should) [a-z ]+ come|you (guys )?(take|accept)|portal|(let|get back to) you
        |come with|(saw|seeing) this|i meant|will someone call|who (am|will) i
        |(appointment|visit) is for""",
    "HEALTH": """sick
        |(feel|feeling|doing) (so |much |very )?(well|good|better|worse|bad|awful|terrible)|hospital
        |(am|is) on NAME""",
    "ADVICE": """^(should|do|will|am) i (?!know|have to (get|keep))[a-z]+
        |can i (have|eat|use|(still )?take)""",
    "QUESTION": """^(can|could|should|do|will|may) (i|we|he|she|my)
        |^is (it|that) (ok|alright|safe|normal)""",
    "NO": "no|not|nope|instead|next|too (early|late)|maybe",
    "UNKNOWN": """(not|no) ([a-z]+ ){0,3}(resched|rebook|reprogram|reagend)[a-z]*|(my|her|his) late
        |not .* (again|back)$|(cancel|not [a-z ]*com(e|ing)) .*(any|anyone|for good|there|town)
        |do i (know|even)|not have .* appointment|me out|or at all|used to
        |(mail|send|mandar|enviar) (me )?(a|una) (card|note|paper|tarjeta|carta)
        |(he|she|and|mom|dad|mother|father) did not(?! (get|take|eat|sleep|have|go))""",
    "ELSEWHERE": """(he|she) (went|stopped|.* now$)|(got|took) (him|her)|^i am 0$|^(i|we|he
        |she) ([a-z]+ ){0,3}((go|going|went) to|see|seeing|have|use|in|with) (a |my |the )?(dr
        |doctor|dentist|provider|NAME)(?! appointment)""",
}
# A time is a topic only with one of these, or with nothing but other times.
ABOUT_A_TIME = """works?|bad|^not|fine|perfect|great|away|better|best|good|ok|free|thought|says|said
    |told|instead|prefer|come|do|can|have|mean|anything|possible|wrong|mejor|bien|dijo|puedo
    |puede"""

# An opt-out can be made of these, so each is ordinary only beside certain words. In a pattern, "_"
# is the word itself, "~" is up to four other words, "^" and "$" are the clause's edges, and
# capitals stand for any word of that topic.
_ANY = "(COMING|REBOOK|EXCUSE|PRACTICAL|HEALTH|TIME)"
_THING = "(PRACTICAL|HEALTH)"
_LINK = "((be|been|to|going|have|get|got|gotten|a|an|the|my|any|it|on|in|too|very|la|el|mi) )*"
ONLY_BESIDE = {
    "not no": f"""^ (oh )?_ (i|it|that)|_ (be )?back (in|until|by|till)|_ (take|get) ~(off|out)
        |_ (have |had )?(a chance|until|forgotten|more than|this TIME|se como)|_ to (eat|drink|take)
        |_ want to (get|miss)|(i|we) can _ $|(or|if) _ (\\? )?$|^ (is|do|did|are) _ (i|we|it)
        |(?<!did )_ {_LINK}(come|coming|make|attend|able|do|there|sure|find|open|sleep
        |walk)(?! at me)|_ {_LINK}(COMING|EXCUSE|PRACTICAL|TIME|cancel|confirm|available|good|well
        |better|ready|problem)|(?<!did )_ {_LINK}(HEALTH|feel|feeling)
        |(^|i|and) (am |do |did |can |have |was )?_ (?!need|want|go)~(EXCUSE|{_THING}|off)
        |_ (think|remember|know (if|wh[a-z]+|how)|one (answered|is|to)|c|r)|(TIME|that) ~_ ~work
        |(EXCUSE|{_THING}) (still )?(is|are|was|do|does|did|will|have) _(?! (work|help|for) )
        |{_THING} ~_ (work|working|help|helping) (\\? )?$|_ (tengo|he|voy a|me dieron) ~{_ANY}
        |_ me (es posible|HEALTH)|EXCUSE _ [a-z]+ $|_ (voy a |vamos a |va a )?(puedo|pude|podre
        |poder|podemos|puede|encuentro|se si|alcanzo)""",
    "you": """(?<!of )(?<!need )(?<!tell )(?<!from )(?<!with )(?<!dropped )(?<!^ )_(?! (not|do not
        |keep|have to))|^ _ (can|have me|said|are welcome)""",
    "this": f"""_ (VISIT|am|{_ANY})|(?<! of )(?<!for )(?<! be )(?<!^ )_(?! is)
        |^ (do|is|what|how) ~~_|_ is(?! a)""",
    "place": "_ to|same _",
    "mistake bother memorial": "(HEALTH|c|r|it) by _|my _ $|sorry to _|_ day",
    "leave away": """_ (work|home|now|at|by|early|a|the|my|TIME|from|until|on|for)
        |(to|i|we) _ (\\? )?$|(TIME|from|on|right|am|are|be) _|HEALTH ~_""",
    "gone forward": "HEALTH ~_|looking _",
    "never": f"""_ (got|received|sent) ~{_THING}|(EXCUSE|PRACTICAL) ~_ (came|showed|got|arrived)
        |_ mind""",
    "passed area": "^ i _|_ out|(waiting|parking) _",
    "country": "out of the _ ~(TIME|until)",
    "enough": "_ (time|notice)",
    "list": "_ (of|in case|for)|(wait|waiting|cancellation|HEALTH) _",
    "death service": "a _ in the family|_ (dog|animal)",
    "cancel cancelar cancele cancelen cancelo": """_ ((my|the|this|our|his|her|for|la
        |mi) )*(appointment|visit|cita|TIME|HEALTH)|_ [a-z]+s appointment|_ it $|please _ $
        |^ _ please|_ (and|or|y) REBOOK|(if|thought) i _|(someone|anyone) _|(EXCUSE|it) ~_ (on|$)
        |((need|have|had|going) to|not|que|necesito) _ ($|and|because|it|sorry|due|i|my VISIT)""",
    "sick": "(?<! me )_(?! (of|and tired))",
    "stop quit parar dejar dejo suspender remove quitar": """_ ((the|my|his|her|de|la|el|las
        |los) )?HEALTH|(said|forgot|told me|supposed|need) to _ (the|my)
        |HEALTH ((will|not|to) )+_|_ (my job|and go)|(my|the) _ $
        |(bus|train|subway) _|_ (by|in|at|for gas|taking|using|wearing)
        |(should|do) i (need to |have to )?_ ~(\\?|my)""",
    "text message reminder remind mensaje recordatorio": """(got|received) (the|your|a) _
        |(leave|left) a _|(thanks|thank you|appreciate|gracias) (so much )?(for|por|the|el) ~_
        |(can|could) you _ (~PRACTICAL|me what)|^ (please )?_ me ~PRACTICAL|_ (says|said|dice)""",
    "send sent resend email mail mandar enviar": f"_ ~{_THING}|{_THING} ~_|been _",
    "moved switched moving cambio cambie": """_ de PRACTICAL
        |(PRACTICAL|TIME|EXCUSE|HEALTH|it) ((was|be|got|has) )?_
        |_ (to )?(my )?([a-z]+s )?PRACTICAL""",
    "new another other different otro otra nuevo nueva": f"""_ {_ANY}
        |_ (appointment|cita|job|one|son|daughter|patient)""",
    "instead prefer rather prefiero only solo": """(TIME|REBOOK|video|virtual|bring|brings
        |prescription) ~_|_ ~(TIME|REBOOK|HEALTH)""",
    "more mas less longer anymore": f"_ (of my )?({_ANY}|than)|TIME _|make it _|(how|much|one) _",
    "who quien": "_ (am i|will i|do i|is (the|my) VISIT)|con _|_ me lleve",
    "wrong equivocada": "_ (TIME|PRACTICAL|button)|(TIME|PRACTICAL) (is |esta )?_",
    "number": "(PRACTICAL|office|me at|back at|me on) _|what is (the|your) ~_",
    "patient": "new _|_ (portal|PRACTICAL)|for _ \\?",
    "pt": "(for|my|have) _|_ VISIT",  # physical therapy, or a patient
    "record chart": "(HEALTH|have my|copy of my|bring my) _(?! to)|_ ready",
    "contact": "(wear|remove|out|order|for) (my )?_|_ lenses",
    "funeral": "(have|attend|at|to|for) a _(?! for)",
    "died dead": "(car|truck|battery) (is |just )?_",
    "end": "(PRACTICAL|VISIT|it) _|_ of (the |this |next )?TIME",
}
# These are milder. Out of place, the rest of the reply can still make up for them.
MILD = {
    "call llamar llamarme llamen llame llamenme": """(will|to) _ (to|back|tomorrow|next|later|and
        |about|me|you (to|back))|(a|your|tried) _|(can you|could you|someone|please|pueden?
        |favor) _(?! (only|instead|rather|her|him|my(?! cell)|me (only|instead)))
        |^ _ me ($|back|at|when|about|please)|(video|phone) _(?! only)|_ (me )?in
        |i _ (the|TIME|and|twice|$)""",
    "off": """_ (of )?(the )?(work|TIME|HEALTH|EXCUSE)|EXCUSE ~_
        |(get|be|am|is) _ (at|until|by|on|that)
        |(TIME|work|drop|dropping|fell|came) (him |her |them |my [a-z]+ )?_""",
    "phone portal telefono": """(by|over the|into the|^ the|on the|in the|por) _|_ (VISIT|call)
        |(PRACTICAL|patient|office) _""",
    "changed else people": """(EXCUSE|PRACTICAL|TIME|work VISIT) (was |got |has )?_
        |_ (my )?(PRACTICAL|HEALTH)""",
    "move change switch cambiar cambiarla mover": f"""_ (it|that|((to|the|my|our|his|her|la|mi|de|el
        |para) )*({_ANY}|appointment|visit|cita))""",
    "now ahora ya already": f"""(COMING|HEALTH|parking|lot|garage|fine|better|here|leaving|in|over
        |right|this) _
        |_ (had |have |got |did |took |the |my )*({_ANY}|voy|casi|estoy|paid|filled|sent|here)""",
    "back again": """(call|get|be|push|pushed|move) ~_ (to|TIME|on|in|at|until|a|with)|HEALTH ~_
        |(call|call me|my|lower|his|her|thanks) _|_ HEALTH|^ (what|where|when) ~_""",
    "out fuera": """_ (of )?(my )?(town|pocket|work|sick|HEALTH|EXCUSE|la ciudad)|(fill|filled) ~_
        |(get|be|am|is|are) _ (at|until|by|on|that|TIME)|(TIME|ran|find|fell|came|almost) _""",
    "leaving left lost done took": f"""_ (work|home|now|at|by|early|a message)|HEALTH ~_ ($|at)
        |_ (my |the |a )?{_THING}|(my|his|her|will be|got) _(?! with)|(get|have) ~{_THING} _""",
    "all every everything last todo toda": f"""_ (el |la )?TIME|_ (of )?(my|the) {_THING}|after _
        |(long|since|from|as) ~_|_ VISIT (i|was)|_ right""",
    "know": """let (me|you|them|us|her|him|the VISIT|dr [a-z]+) _|(you|to|not) _ (if|wh|how)[a-z]*
        |so you _""",
    "office clinic practice oficina clinica": "(?<!this )(?<!your )(?<!that )(?<!esa )(?<!de )_",
}

# A clause of these needs no topic.
COURTESY = """ok|yes|yeah|yep|yup|sure|alright|great|perfect|awesome|cool|wonderful|noted( with)?
    |received|understood|hi|hello|hey|oh|oops|lol|please|help|info|absolutely|of course|no problem
    |and|no worries|got (it|the reminder|your text)|good deal|will do|you too|same to you
    |(sounds|that is) (good|great|fine|perfect)( to me)?|(that |it )?(still )?works( for (me|us))?
    |super|excellent|excelente|fantastic|yessir|love you guys|you( guys)? are the best|many thanks
    |for asking|la molestia|(thanks|thank you)(( so| very){1,2} much| a lot| again| all)?
    |for (the|your) (reminder|help|text|message|update|heads up|info|notice)|for reminding me|doctor
    |doc|dr|for letting (me|us) know|hon|dear|cheers|gotcha|good( to know)?
    |for (check|confirm|call|ask|follow)ing( in| up)?|a million|you bet|sure thing|roger( that)?
    |yea|yah?|mhm|(you )?bet(cha)?|affirmative|totally|definitely|for sure|indeed|here
    |ok(ie)? dok(ie|ey)|aight|good to go|on it|can do|tysm|mahalo|much obliged|a bunch|sweetie
    |sincerely
    |(that is )?(correct|still good( for (me|us))?)|still on|(i|we) plan (on it|to)|it is a date
    |that will work|fine by me|(lord|god) willing|(a )?lifesaver
    |(it is )?on (my|the) calendar|keep (th)?em coming
    |sounds like a plan|maam|sir|you are welcome|all good
    |(i |much )?appreciated?( it| you| the (reminder|heads up))?|god bless( you)?
    |good (morning|afternoon|evening)|have a (good|great|nice|blessed) (day|one|weekend)
    |(i am )?(so |really |very )?sorry( about that)?|(my )?apologies
    |for the (late notice|short notice|inconvenience|trouble)|happy (holidays|new year|thanksgiving)
    |merry christmas|can not wait|(see|c) (you|ya)( all)?( then| there| soon| later)?
    |looking forward to (it|seeing you)|((i|we|he|she) will |well |will )?be there
    |(i am|we are) (here|coming)|sent from my [a-z]+|si|hola|claro( que si)?|vale|bueno|listo
    |perfecto|entendido|recibido|de acuerdo|por favor|(muy |esta )?bien|(muchas |mil )?gracias
    |por (el recordatorio|la informacion|avisar|recordarme)|igualmente
    |buen(os|as)? (dias?|tardes|noches)|((ahi|alli|alla) )?(nos vemos|estare(mos)?)
    |bendiciones|muy amable
    |hasta (manana|luego|pronto)|que tenga|dios l[eoa]s? bendiga|si dios quiere|primero dios
    |senorita|doctora|disculpe|perdon|lo siento"""
