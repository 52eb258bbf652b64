"""The words of ordinary replies, in English and Spanish. `ordinary` says how they are used.

Words are in lower case, without accents. The endings -s, -ed, -ing and -ly need no entry.
"""

# What ordinary replies are about.
TOPICS = {
    "COMING": """late behind delay traffic omw arrive arrival lobby outside confirm early eta
        waiting confirmation tarde retraso retrasado retrasada trafico camino llego llegar llegare
        llegando llegamos afuera confirmo confirmar confirmado confirmada confirme estare estaremos
        asistire atrasado atrasada llegue""",
    "REBOOK": """reschedule resched rebook postpone push swap earlier later sooner available
        availability opening slot waitlist spot reprogramar reagendar posponer disponible
        espacio""",
    "EXCUSE": """conflict meeting shift vacation trip travel flight jury school class game
        interview wedding babysitter sitter childcare daycare snow storm ice weather flood
        emergency unavailable miss forgot overslept busy ride bus train uber taxi car truck tire
        transportation icy road labor dialysis deadline overtime concert graduation alarm chemo
        hurricane wreck court recital conference training tournament towed mechanic repair plumber
        delivery carpool finals subway accident trabajo trabajar trabajando viaje escuela
        emergencia olvide olvido carro coche transporte autobus raite llanta junta clase lluvia
        nieve""",
    "PRACTICAL": """where park garage valet lot address direction locate location building floor
        suite room entrance door elevator wheelchair walker drive driver bring wear form paperwork
        paper id card license referral authorization insurance copay pay payment cost bill fee
        charge cash credit balance deductible cover coverage network medicare medicaid aetna cigna
        humana bcbs interpreter translator mask link zoom video virtual telehealth password login
        note fax checkin locked ramp bathroom stairs shuttle cancellation voicemail owe gps camera
        code app desk receipt statement invoice translate portion deposit hsa ppo hmo downstairs
        upstairs transport member question mychart website wifi estimate insurer tricare copayment
        guardian caregiver assistance claim questionnaire parent female male deck van sliding
        validate prepare donde estacionamiento estacionar direccion piso edificio entrada manejar
        manejando llevar llevo traer traigo formulario papeles documentos tarjeta identificacion
        seguro aseguranza copago pagar pago cuesta costo cobran efectivo interprete enlace
        referencia hable habla costar ubicacion encuentro estaciono carta lleve pregunta elevador
        silla ruedas consultorio""",
    "HEALTH": """fever cough cold flu covid strep pain painful hurt ache headache migraine sore
        bleed blood swell swollen rash itch itchy dizzy nausea nauseous vomit throwing diarrhea
        infection symptom allergy allergic pressure sugar diabetic pregnant period cramp breathe
        breathing chest stomach throat ear eye tooth teeth gum knee hip leg arm foot ankle shoulder
        neck numb wound stitch bandage cast crown filling cleaning glasses lenses medicine
        medication med pill dose mg prescription rx refill pharmacy antibiotic insulin aspirin
        ibuprofen tylenol metformin thinner vitamin inhaler drops cream shot vaccine injection lab
        bloodwork test result xray ray mri scan ultrasound mammogram colonoscopy prep sample urine
        sedation anesthesia fast ate drink drank food water coffee breakfast smoke ill contagious
        congestion sinus skin wrist finger toe jaw bladder braces retainer denture implant
        extraction canal dilate pap biopsy ekg echo physio brace boot crutches supplement tablet
        advil steroid surgery er bp uti recovery dizziness cramping weight heartburn diet vision
        dosage exposed cavity shave incision temp temperature birth contraception anxious anxiety
        pee burn contrast breastfeeding immunization pharmacies ct belly bowel constipated heart
        lung kidney thyroid asthma diabetes cholesterol spotting pus mole lump nose sneeze chills
        faint weak tingling stiff elbow hand feet spine muscle drug ointment patch pump cpap
        hearing sprain injury wheeze infected admitted palpitations numbness voice stool eating pt
        bottle drowsy effects lightheaded improvement enfermo enferma fiebre tos gripe gripa dolor
        duele duelen sangre sangrado sangrar mareo hinchado hinchada vomito diarrea infeccion
        alergia alergica presion azucar colesterol embarazada pecho cabeza estomago garganta muela
        diente rodilla espalda siento medicina medicamento pastilla receta farmacia insulina
        aspirina vacuna analisis examen laboratorio prueba resultado ayunas ayuno ayunar comer
        tomar tomo tomando beber agua cafe desayunar inyeccion ultrasonido limpieza cirugia oido
        ojo pierna brazo pie gotas jarabe vitamina ronchas""",
    "TIME": """0 when time date day week weekend weekday month hour hr minute min morning afternoon
        evening night noon midnight lunch today tonight tomorrow yesterday pm oclock soon asap
        monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs
        fri sat january february march april june july august september october november december
        jan feb mar apr aug sept oct nov dec anytime holiday cuando hora horario fecha dia semana
        mes minuto hoy manana ayer noche temprano lunes martes miercoles jueves viernes sabado
        domingo enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre
        diciembre""",
    "VISIT": """appointment visit checkup exam physical procedure consult session therapy schedule
        book doctor doc dr dentist nurse hygienist provider followup cita consulta doctora dra
        dentista enfermera""",
}

# Words that have a topic only when they come together.
PHRASES = {
    "COMING": """(be|being|almost|right) the(re|ir)
        |(plan(ning)? (on|to)|still|definitely|i am|we are) com(e|ing)|keep (my|the) appointment
        |pull(ing|ed) (in|up)|0 min[a-z]* (out|away)|leaving now|will be (bringing|in)|see you
        |(am|are) here|check(ed)? in|i can make it|(my|our|the) way|stop by|on time|all set for
        |forward to|wrote it down|leaving (the house|home|work)|nos vemos|(si|ya|ahi) voy""",
    "REBOOK": """(can|could) (i|we) (come|do)|what (else )?do you have
        |(move|moved|change|switch) (it|my|the|to|this)|mover
        |(another|different|other) (day|time|date)|otr[oa] (dia|cita|hora|fecha)|cambiar(la)?(?! de)
        |(set up|make|book|schedule|get|need) (a new|another) (one|appointment)""",
    "CANCEL": """cancel(led|ling|ed|ing|ar|en?|o)?|(?<!i can )make it|unable|i can not$
        |no (puedo|podre|podemos|voy|va|me es posible)
        |not (be |going to (be )?|plan on )?(come|coming|able|work|make|attend|there)""",
    "EXCUSE": """came up|(have|got) to (work|get|take|pick|watch)|(at|off|from|into) work|am working
        |of (town|the country)|double booked|to watch|on work|funeral|boss""",
    "PRACTICAL": """^pued[eo] (ir|venir)|cuanto|(?<!just )call me|me a call|(tried|i) call(ed|ing)
        |(will|your) call|(which|the [a-z]+) office|(is (it|this) for|es para) (my|mi) [a-z]+ or?
        |llam(ar|e|en)(me)?|(can|could|should) [a-z ]+ come|you (guys )?(take|accept)|portal
        |(let|get back to) you|come with|(saw|seeing) this|i meant|will someone call|who (am|will) i
        |(appointment|visit) is for""",
    "HEALTH": """sick|feel(ing)? (so |much |very )?(well|good|better|worse|bad|awful|terrible)
        |hospital|(am|is) on NAME""",
    "ADVICE": """^(should|do|will|am) i (?!know|have to (get|keep))[a-z]+
        |can i (have|eat|use|(still )?take)""",
    "QUESTION": """^(can|could|should|do|will|may) (i|we|he|she|my)
        |^is (it|that) (ok|alright|safe|normal)""",
    "NO": "no|not|nope|instead|next|too (early|late)|maybe",
    "UNKNOWN": """(not|no) ([a-z]+ ){0,3}(resched|rebook|reprogram|reagend)[a-z]*|(my|her|his) late
        |not .* (again|back)$
        |(he|she|and|mom|dad|mother|father) did not(?! (get|take|eat|sleep|have|go))""",
    "ELSEWHERE": """(he|she) went|^(i|we|he|she) ([a-z]+ ){0,3}((go|going|went) to|see|seeing|have
        |use|in|with) (a |my |the )?(dr|doctor|dentist|provider|NAME)(?! appointment)""",
}
# A time is a topic only with one of these, or with nothing but other times.
ABOUT_A_TIME = """works?|fine|perfect|great|away|better|best|good|ok|free|thought|says|said|told
    |instead|prefer|come|do|can|have|mean|anything|possible|wrong|mejor|bien|dijo|puedo|puede"""
DRUG_ENDINGS = """pril|sartan|statin|olol|ipine|zide|cillin|mycin|azole|pam|pentin|oxine|etine|sone
    |itis|ectomy|oscopy"""

# These can make a sentence about a topic, but say nothing without one.
PLAIN = """a an the my our your his her their its that it i me we us he him she they them am is are
    was were be been being do does did have has had can could will would should may might must
    shall to of for in on at by with without from about around before after until till up down as
    or and if so than then because since also too just still yet very really bit little lot few
    some any both each either one two three four five ten fifteen twenty thirty half couple first
    second next same what which how why there here please thanks thank sorry apologies ok yes yeah
    yep hi hello hey oh oops lol well good great fine better best bad worse high low long much many
    right sure able possible maybe probably actually almost ready free open close full short quick
    usual normal regular urgent safe okay alright hope like love want need get got go going come
    came make made take see saw look check ask tell told say said think thought wonder try let help
    give gave put keep set start begin finish wait run stuck work use show pick drop fill sign
    print mean meant plan expect accept require include remember understand hear talk speak find
    happen turn walk sit stay sleep woke broke broken flat fell positive negative something
    anything someone anyone thing front side main north south east west street st ave downtown desk
    town home house job boss mom mother dad father son daughter husband wife kid child children
    baby sister brother grandson granddaughter family friend dog mr mrs ms c r y n ahead along
    through over during between into near while though twice double exact correct instruction
    detail copy online person spanish english black clear liquid empty blue cross past due ago btw
    fyi anyway appreciate inconvenience notice seen ran tried brought taken given gotten goes says
    felt knew guess answer respond explain update verify discuss order renew receive approve
    arrange attend join add fit squeeze catch reach head pull meet watch feed cook lift shower
    brush exercise continue increase realize mix caught totally completely unfortunately definitely
    pretty kind sort afterwards beforehand prior guys folks six seven eight nine forty hundred
    light heavy big small old hard easy nice happy glad nervous worried worry terrible awful
    horrible crazy necessary fault trouble issue problem option chance type line highway freeway
    bridge construction gas key wallet bag clothes shoes makeup jewelry aunt uncle niece nephew
    grandma grandpa partner neighbor myself somebody whatever whichever whether once under inside
    across suppose went found log file care station boy girl button disregard ignore mind pocket
    exactly held drove bought paid wrote read write press hit click download complete submit upload
    scan cut wrap hot warm red sharp mild severe constant lately recently currently extra separate
    together regarding re case reason point part top bottom below above corner center wonderful
    hopefully certain per plus via way eat welcome forgotten written calendar maam sir nail fish
    oil machine middle b age anywhere everyone whole quite rough tight tough slow quicker closest
    nearest stand fall face hair mouth lip bump bruise wash rinse chew swallow apply choose decide
    believe seem sound assume learn mention recommend suggest advise allow afford hurry rush land
    fly pack teach coach count matter depend handle manage cause grab dress tea milk juice toast
    snack dinner meal alcohol break beginning twin toddler teen grandkid fiance boyfriend
    girlfriend coworker manager employer teacher cat vet store shop bank church gym mile exit
    annual yearly routine follow initial original previous upcoming current primary unable hold
    straight loose temporary stuff serious strange weird funny gotta dental feel medical sometimes
    patience control return self rate hoping price breath worth field route timing million anyhow
    perhaps likely barely hardly slightly super honestly bright pickup aid teenager easier scale
    denied mostly dry hospital killing el la lo le los las les un una unos unas mi mis su sus tu yo
    nos se te ella usted ustedes de del al en con sin por para o que cual como cuanto cuanta si es
    esta estan estoy estamos este esa ese eso era sera seria ser estar hay tengo tiene tienen
    tenemos tener puedo puede pueden podemos podria podrian poder podre quiero quisiera quiere
    necesito necesita necesitamos debo debe voy va vamos ir venir asistir hacer hago ver saber dar
    decir dijo aceptan acepta queda dura sigue salgo salio sale viene acompanar antes despues hasta
    desde porque muy mucho mucha poco poquito algo tambien todavia aun bien mal mejor alto alta
    baja proxima proximo siguiente misma mismo posible aqui ahi alli favor gracias hola perdon
    disculpe disculpa buenos buenas hijo hija esposo esposa mama papa nino nina bebe dos tres diez
    media ayuda espanol fuerte entonces alguien estara ando anda llevarlo verlo verme atender
    atienden acabaron acabo dieron dan tenia tuve pude gustaria sabe cuatro cinco quince veinte
    sobre entre cerca hermana hermano tenga soy da hace haciendo llevarla traerlo preguntar avisar
    aviso entrar salir pasar esperar esperando tardar tarda seguir usar comi tome siendo cuantos
    cuales ahorita conmigo tiempo permiso queria quedo quedar parece creo pense pensaba tenido tuvo
    necesario mia cerrado abierto abren cierran familia familiar casa nieto nieta amiga informacion
    senorita senora nuestra nuestro asi falta motivo gratis usa"""

# An opt-out can be made of these, so each is ordinary only beside certain words. In a pattern, "_"
# is the word itself, "~" is up to four other words, and capitals stand for any word of a topic.
_ANY = "(COMING|REBOOK|EXCUSE|PRACTICAL|HEALTH|TIME)"
_THING = "(PRACTICAL|HEALTH)"
_LINK = "((be|been|to|going|have|get|got|gotten|a|an|the|my|any|it|on|in|too|very|la|el|mi) )*"
ONLY_BESIDE = {
    "you": """(?<!of )(?<!need )(?<!tell )(?<!from )(?<!with )(?<!^ )_
        |^ _ (can|have me|said|are welcome)""",
    "this": f"""_ (VISIT|am|{_ANY})|(?<! of )(?<!for )(?<! be )(?<!^ )_(?! is)
        |^ (do|is|what|how) ~~_|_ is(?! a)""",
    "place": "_ to|same _",
    "mistake bother memorial": "(HEALTH|c|r|it) by _|my _ $|sorry to _|_ day",
    "leave away": """_ (work|home|now|at|by|early|a|the|my|TIME|from|until|on|for)
        |(to|i|we) _ (\\? )?$|(TIME|from|on|right|am|are|be) _|HEALTH ~_""",
    "gone forward": "HEALTH ~_|looking _",
    "never": f"""_ (got|received|sent) ~{_THING}|(EXCUSE|PRACTICAL) ~_ (came|showed|got|arrived)
        |_ mind""",
    "country": "out of the _ ~(TIME|until)",
    "enough": "_ (time|notice)",
    "list": "_ (of|in case|for)|(wait|waiting|cancellation|HEALTH) _",
    "death service": "a _ in the family|_ (dog|animal)",
    "cancel cancelar cancele cancelen cancelo": """_ ((my|the|this|our|his|her|for|la
        |mi) )*(appointment|visit|cita|TIME|HEALTH)|_ [a-z]+s appointment|_ it $|_ (and|or|y) REBOOK
        |(if|thought) i _|(someone|anyone) _|(EXCUSE|it) ~_ (on|$)
        |((need|have|had|going) to|not|que|necesito) _ ($|and|because|it|sorry|due|i|my VISIT)""",
    "sick": "(?<! me )_(?! (of|and tired))",
    "stop quit parar dejar dejo suspender remove quitar": """_ (?!(i|it|he|she|we|you
        |please) )~HEALTH|(said|forgot|told me|supposed|need) to _ (the|my)
        |HEALTH ((will|not|to) )+_|(bus|train|subway) _|_ (by|in|at|taking|using|wearing)
        |(should|do) i (need to |have to )?_ ~(\\?|my)""",
    "text message reminder remind mensaje recordatorio": """got (the|your|a) _|(leave|left) a _
        |(thanks|thank you|appreciate|gracias) (so much )?(for|por|the|el) ~_
        |(can|could) you _ ~PRACTICAL|^ (please )?_ me ~PRACTICAL|_ (says|said|dice)""",
    "send sent resend email mail mandar enviar": f"_ ~{_THING}|{_THING} ~_",
    "moved switched moving cambio cambie": """_ de PRACTICAL
        |(PRACTICAL|TIME|EXCUSE|HEALTH|it) ((was|be|got|has) )?_|_ (to |my )?PRACTICAL""",
    "new another other different otro otra nuevo nueva": f"""_ {_ANY}
        |_ (appointment|cita|job|one|son|daughter|patient)""",
    "instead prefer rather prefiero only solo": """(TIME|REBOOK|video|virtual|bring|brings) ~_
        |_ ~(TIME|REBOOK|HEALTH)""",
    "more mas less longer anymore": f"_ (of my )?({_ANY}|than)|TIME _|make it _|(how|much|one) _",
    "who quien": "_ (am i|will i|do i|is (the|my) VISIT)|con _|_ me lleve",
    "wrong equivocada": "_ (TIME|PRACTICAL|button)|(TIME|PRACTICAL) (is |esta )?_",
    "number": "(PRACTICAL|office|me at|back at|me on) _|what is (the|your) ~_",
    "patient": "new _|_ portal",
    "record chart": "(HEALTH|have my|copy of my|bring my) _(?! to)|_ ready",
    "contact": "(wear|remove|out|order|for) (my )?_|_ lenses",
    "funeral": "(have|attend|at|to|for) a _(?! for)",
    "died dead": "(car|truck|battery) (is |just )?_",
    "end": "(PRACTICAL|VISIT|it) _|_ of (the |this |next )?TIME",
}
# These are like those, but somebody who is plainly coming may use them in any way.
MILD = {
    "not no": f"""^ (oh )?_ (i|it|that)|(i|we) can _ $|(or|if) _ (\\? )?$
        |^ (is|do|did|are) _ (i|we|it)|(?<!did )_ {_LINK}(come|coming|make|attend|able|do|there|sure
        |find|open|sleep|walk)(?! at me)
        |_ {_LINK}(COMING|EXCUSE|PRACTICAL|TIME|cancel|available|good|well|better|ready|problem)
        |(?<!did )_ {_LINK}(HEALTH|feel|feeling)
        |(^|i|and) (am |do |did |can |have |was )?_ (?!need|want|go)~(EXCUSE|{_THING}|off)
        |_ (think|remember|know (if|wh[a-z]+|how)|one (answered|is)|c|r)|(TIME|that) ~_ ~work
        |(EXCUSE|{_THING}) (still )?(is|are|was|do|does|did|will|have) _(?! (work|help|for) )
        |{_THING} ~_ (work|working|help|helping) (\\? )?$|_ (tengo|me|he|voy a) {_LINK}{_ANY}
        |_ (voy a |vamos a |va a )?(puedo|pude|podre|poder|podemos|puede|encuentro|se si
        |alcanzo)""",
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
    "now ahora ya already": f"""(COMING|HEALTH|parking|lot|here|leaving|in|over|right|this) _
        |_ (had |have |got |did |took |the |my )*({_ANY}|voy|casi|estoy|paid|filled|sent|here)""",
    "back again": """(call|get|be|push|pushed|move) ~_ (to|TIME|on|in|at|until|a|with)|HEALTH ~_
        |(call|call me|my|lower|his|her|thanks) _|_ HEALTH|^ (what|where|when) ~_""",
    "out fuera": """_ (of )?(my )?(town|work|sick|HEALTH|EXCUSE|la ciudad)|(fill|filled) ~_
        |(get|be|am|is|are) _ (at|until|by|on|that|TIME)|(TIME|ran|find|fell|came|almost) _""",
    "leaving left lost done took": f"""_ (work|home|now|at|by|early|a message)|HEALTH ~_ ($|at)
        |_ (my |the |a )?{_THING}|(my|his|her|will be|got) _(?! with)|(get|have) ~{_THING} _""",
    "all every everything last todo toda": f"""_ (el |la )?TIME|_ (of )?(my|the) {_THING}|after _
        |(long|since|from|as) ~_|_ VISIT (i|was)""",
    "know": """let (me|you|them|us|her|him|the VISIT|dr [a-z]+) _|(you|to|not) _ (if|wh|how)[a-z]*
        |so you _""",
    "office clinic practice oficina clinica": "(?<!this )(?<!your )(?<!that )(?<!esa )(?<!de )_",
}

# These are never taken for a name, or for a slip of the thumb.
NEVER = """these those ever future business spam scam lawyer attorney police consent permission
    subscription unsubscribe notification alert account system data rest final bye goodbye hell
    fuck shit crap damn ass dead deceased passed passing loss heaven lord god jesus angel peace
    hospice burial grave morgue cemetery estate widow ex jail prison custody facility nursing state
    overseas abroad area owner stranger error elsewhere transfer discontinue cease permanent
    forever fatal block sue closer live further membership butt opt unenroll decline withdraw
    exclude desist refuse harass annoy alone retire nothing lista numero nunca muerte murio
    fallecio fallecimiento fallecido difunto cielo dios paz senor entierro velorio carcel pais
    estado vivo vive"""

# A clause of these needs no topic.
COURTESY = """ok|yes|yeah|yep|yup|sure|alright|great|perfect|awesome|cool|wonderful|noted( with)?
    |received|understood|hi|hello|hey|oh|oops|lol|please|help|info|absolutely|of course|no problem
    |and|no worries|got (it|the reminder|your text)|good deal|will do|you too|same to you
    |(sounds|that is) (good|great|fine|perfect)|(that |it )?(still )?works( for (me|us))?|super
    |(thanks|thank you)( so much| very much| a lot| again| all)?
    |for (the|your) (reminder|help|text|message|update|heads up|info)|for reminding me|doctor|doc|dr
    |for letting (me|us) know|hon|dear|cheers|gotcha|good( to know)?
    |for (check|confirm|call|ask|follow)ing( in| up)?|a million|you bet|sure thing|roger( that)?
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
    |buen(os|as)? (dias?|tardes|noches)|((ahi|alli|alla) )?(nos vemos|estare)|bendiciones|muy amable
    |hasta (manana|luego|pronto)|que tenga|dios l[eoa]s? bendiga|si dios quiere|primero dios
    |senorita|doctora|disculpe|perdon|lo siento"""
