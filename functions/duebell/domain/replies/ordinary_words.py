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
        delivery carpool finals subway accident airport trabajo trabajar trabajando viaje escuela
        emergencia olvide olvido carro coche transporte autobus raite llanta junta clase lluvia
        nieve rain swamped nap inventory driveway guagua viajar""",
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
        silla ruedas consultorio packet auth aide""",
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
        hearing sprain injury wheeze infected admitted palpitations numbness voice stool eating
        bottle drowsy effects lightheaded improvement needle oxygen stone lice blister sting
        seizure fracture arthritis acne bloated eaten diaper enfermo enferma fiebre tos gripe gripa
        dolor duele duelen sangre sangrado sangrar mareo hinchado hinchada vomito diarrea infeccion
        alergia alergica presion azucar colesterol embarazada pecho cabeza estomago garganta muela
        diente rodilla espalda siento medicina medicamento pastilla receta farmacia insulina
        aspirina vacuna analisis examen laboratorio prueba resultado ayunas ayuno ayunar comer
        tomar tomo tomando beber agua cafe desayunar inyeccion ultrasonido limpieza cirugia oido
        ojo pierna brazo pie gotas jarabe vitamina ronchas sarpullido surtir whitening floss""",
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
# A word with one of these endings is about HEALTH.
MEDICAL_ENDINGS = """pril|sartan|statin|olol|ipine|zide|cillin|mycin|azole|pam|pentin|oxine|etine
    |sone|itis|ectomy|oscopy"""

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
    denied mostly dry hospital killing guy color ticket terrified scared afraid support roughly
    yellow green brown piece bunch whenever unless except although otherwise however concern
    confused curious wish offer provide bug lower acting behalf company el la lo le los las les un
    una unos unas mi mis su sus tu yo nos se te ella usted ustedes de del al en con sin por para o
    que cual como cuanto cuanta si es esta estan estoy estamos este esa ese eso era sera seria ser
    estar hay tengo tiene tienen tenemos tener puedo puede pueden podemos podria podrian poder
    podre quiero quisiera quiere necesito necesita necesitamos debo debe voy va vamos ir venir
    asistir hacer hago ver saber dar decir dijo aceptan acepta queda dura sigue salgo salio sale
    viene acompanar antes despues hasta desde porque muy mucho mucha poco poquito algo tambien
    todavia aun bien mal mejor alto alta baja proxima proximo siguiente misma mismo posible aqui
    ahi alli favor gracias hola perdon disculpe disculpa buenos buenas hijo hija esposo esposa mama
    papa nino nina bebe dos tres diez media ayuda espanol fuerte entonces alguien estara ando anda
    llevarlo verlo verme atender atienden acabaron acabo dieron dan tenia tuve pude gustaria sabe
    cuatro cinco quince veinte sobre entre cerca hermana hermano tenga soy da hace haciendo
    llevarla traerlo preguntar avisar aviso entrar salir pasar esperar esperando tardar tarda
    seguir usar comi tome siendo cuantos cuales ahorita conmigo tiempo permiso queria quedo quedar
    parece creo pense pensaba tenido tuvo necesario mia cerrado abierto abren cierran familia
    familiar casa nieto nieta amiga informacion senorita senora nuestra nuestro asi falta motivo
    gratis usa amanecio termino toca vaya puedan pueda modos
    reckon finally agree excited hassle omg reset spell central eastern cualquier luego
    olvidado duty fix birthday"""

# These are never taken for a name, or for a slip of the thumb.
NEVER = """these those ever future business spam scam lawyer attorney police consent permission
    subscription unsubscribe notification alert account system data rest final bye goodbye hell
    fuck shit crap damn ass dead deceased passing loss heaven lord god jesus angel peace hospice
    burial grave morgue cemetery estate widow ex jail prison custody facility nursing state
    overseas abroad owner stranger error elsewhere transfer discontinue cease permanent forever
    fatal block sue closer live further membership butt opt unenroll decline withdraw exclude
    desist refuse harass annoy alone retire nothing own idea lista numero nunca muerte murio
    fallecio fallecimiento fallecido difunto cielo dios paz senor entierro velorio carcel pais
    estado vivo vive preference landline personal"""
