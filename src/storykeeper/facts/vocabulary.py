"""Words for the things that people correct, in English and Hindi. Underscores join a phrase."""


def _words(text: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in text.split())


def _families(text: str) -> dict[str, tuple[str, ...]]:
    families = [[word.replace("_", " ") for word in family.split()] for family in text.split(",")]
    return {family[0]: tuple(family) for family in families}


# Attributes with one value at a time, each under the name that it is stored by.
SINGLE = _families("""
    eyes eye irises आँखें आँख आँखों आंखें आंख आंखों, hair curls braid locks बाल बालों, skin complexion त्वचा, fur
    coat_of_fur, wings wing पंख, horns horn सींग, tail पूँछ, scales, ears, beard दाढ़ी, height कद लंबाई, build
    physique, weight वज़न, accent लहजा, age उम्र आयु, birthday जन्मदिन, gender, pronouns pronoun, name first_name
    real_name full_name given_name नाम, surname last_name family_name उपनाम सरनेम, middle_name, nickname,
    title, rank पद ओहदा, species race प्रजाति, occupation job profession trade career class पेशा नौकरी, home
    house residence घर, hometown birthplace homeland गाँव, nationality, religion faith धर्म, dominant_hand
    handedness, marital_status, material, vehicle car गाड़ी, weapon हथियार, instrument, mother mom mum माँ,
    father dad पिता, husband पति, wife पत्नी, capital राजधानी, colour color रंग, clothing clothes outfit कपड़े
    पोशाक, location, workplace, studies degree major, diet, orientation sexuality, magic element, star_sign
    zodiac_sign zodiac, blood_type, alignment, codename callsign alias, breed, value
""")
# Attributes whose values add up.
MANY = _families("""
    scar scars निशान, tattoo tattoos टैटू, piercing piercings, birthmark mole तिल, freckles, friend friends
    दोस्त, sister sisters बहन बहनें, brother brothers भाई, sibling siblings, child children kids बच्चे, son sons
    बेटा, daughter daughters बेटी, pet pets, allergy allergies एलर्जी, fear fears phobia, language languages
    भाषा, hobby hobbies शौक, power powers ability abilities, enemy enemies rival, relation, trait
""")
# Whoever has a daughter cannot also have no children.
COUNTED_AMONG = {
    "son": ("children", "kids", "बेटा"),
    "daughter": ("children", "kids", "बेटी"),
    "child": ("kids", "बच्चा"),
    "brother": ("siblings", "भाई"),
    "sister": ("siblings", "बहन"),
    "cat": ("pets",),
    "dog": ("pets",),
}
# Of these, most people have one or two, so "her brother is Marco" may put an earlier one right.
FEW = _words("son daughter child brother sister scar tattoo birthmark piercing")
# One word may be filed under any of these.
ROLES = _words("occupation rank title")
# These have one value unless the user says "also".
SEVERAL = _words("occupation species rank title nickname nationality weapon vehicle instrument workplace")
# These may have a name, a figure and a description at once.
DESCRIBED = _words("home hometown weapon vehicle instrument height mother father husband wife")
# Two people have one tie of each kind at most, beside any number of others, such as friend or boss.
TIES = {
    "family": _words("""
        aunt brother cousin dad daughter father granddaughter grandfather grandma grandmother grandpa grandson mom
        mother mum nephew niece sibling sister son stepbrother stepdad stepfather stepmom stepmother stepsister uncle
    """),
    "love": _words("""
        boyfriend bride dating divorced engaged ex fiance fiancé fiancee fiancée girlfriend husband lover married
        spouse wife
    """),
}
# Any word may be a watchword, except those that say that it is kept back.
WATCHWORDS = _words("codeword passcode passphrase password safeword watchword")
KEPT_BACK = _words("secret unknown lost forgotten hidden changed")
# Things that stand for a value. "The code is 40" gives no age, and "the password is dragon" no species.
PLACEHOLDERS = WATCHWORDS | _words("""
    address answer balance bounty century code combination cost date day deadline debt distance fare fee hour
    level limit number pin population price ransom rent reward score temperature time total wage year
""")
# True for a while only, so not worth asking about for other stories.
PASSING = _words("clothing location mood")
# What "it is …" says of the scene.
SURROUNDINGS = {
    "time of day": _words("""
        afternoon dawn day daytime dusk evening midday midnight morning night nighttime noon sunrise sunset
    """),
    "season": _words("autumn fall monsoon spring summer winter"),
    "weather": _words("clear cloudy foggy overcast raining rainy snowing stormy sunny windy"),
}
DATES = (
    SURROUNDINGS["time of day"]
    | SURROUNDINGS["season"]
    | _words("""
    monday tuesday wednesday thursday friday saturday sunday january february march april may june july august
    september october november december
""")
)

COLOURS = _words("""
    amber auburn azure beige black blond blonde blue bronze brown brunette chestnut cobalt copper crimson
    cyan emerald ginger gold golden gray green grey hazel indigo ivory lavender lilac maroon navy ochre olive
    orange pink platinum purple raven red russet sapphire scarlet silver tan teal turquoise violet white
    yellow काला काली काले नीला नीली नीले हरा हरी हरे भूरा भूरी भूरे लाल पीला पीली पीले सफ़ेद सफेद सुनहरा सुनहरी सुनहरे स्लेटी
    गुलाबी बैंगनी कत्थई
""")
# Said of hair or eyes, these give a colour. Elsewhere they are as often a name or a thing.
SHADES = _words("""
    amethyst aqua aquamarine burgundy caramel cerulean charcoal chocolate coral dark ebony fair fuchsia garnet
    honey jade light magenta mahogany mauve obsidian onyx pale ruby salt-and-pepper sandy silvery tawny topaz
""")
LENGTHS = _words("""
    bob bobbed buzzed cropped long shaved short shoulder-length waist-length chin-length लंबे लंबी छोटे छोटी
""")
TEXTURES = _words("curly straight wavy frizzy घुँघराले घुंघराले सीधे")
# Said of hair or eyes beside a colour or a length, these give neither.
MANNERS = _words(
    "big bright bushy fine glossy large messy narrow piercing sleek silky small soft thick thin wide wild"
)
COUNTS = _words("one two three four five six seven eight nine ten")
NUMBERS = _words("""
    eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty
    sixty seventy eighty ninety hundred thousand twenties thirties forties fifties sixties seventies
""")

# What "she is a …" says, by the noun.
KINDS = {
    "occupation": _words("""
        accountant actor actress alchemist apothecary archaeologist archer architect archivist artist
        assassin baker banker barbarian bard barista bartender blacksmith bodyguard botanist butcher butler
        carpenter cartographer chef chemist cleric clerk cook cop courier dancer dentist detective
        diplomat doctor driver druid engineer farmer firefighter fisherman florist gardener guard hacker
        healer herbalist hunter innkeeper janitor journalist judge knight lawyer librarian mage maid mechanic
        medic mercenary merchant monk musician necromancer nun nurse painter paladin paramedic pharmacist
        photographer pilot pirate poet priest priestess professor programmer ranger reporter rogue sailor
        scholar scientist scribe singer smuggler soldier sorcerer sorceress spy student surgeon tailor
        teacher thief vet veterinarian waiter waitress warlock warrior witch wizard writer agent analyst
        apprentice artificer assistant astronaut astronomer athlete attorney author barber boxer brewer
        builder coach composer consultant curator designer developer director drummer editor fighter
        guitarist instructor intern investigator jeweller jeweler lecturer lifeguard manager midwife miner
        model navigator ninja novelist officer physicist pianist plumber policeman potter psychiatrist
        receptionist researcher samurai scout sculptor secretary servant shaman shepherd sheriff sniper
        squire therapist trader trainer translator tutor violinist weaver welder अध्यापक इंजीनियर कवि किसान
        गायक गायिका जासूस टीचर डॉक्टर नर्स पत्रकार पायलट लेखक लेखिका वकील वैद्य व्यापारी शिक्षक शिक्षिका सिपाही सैनिक
        अध्यापिका क्लर्क चित्रकार चोर छात्र छात्रा जज ड्राइवर दर्ज़ी नर्तकी पुजारी प्रोफ़ेसर मैनेजर रसोइया लोहार शिकारी
    """),
    "species": _words("""
        alien android angel centaur cyborg demon dragon dragonborn drow dryad dwarf elf fae fairy ghost giant
        gnome goblin half-elf half-orc halfling human kitsune mermaid nymph orc robot selkie shapeshifter
        tiefling troll vampire werewolf banshee changeling demigod djinn genie god goddess harpy hybrid lich
        merman minotaur mortal mutant ogre pixie satyr siren spirit succubus undead wraith zombie
        अप्सरा इंसान चुड़ैल जिन्न नागिन परी भूत राक्षस
    """),
    "rank": _words("""
        admiral baron baroness captain colonel commander corporal count countess duchess duke earl emperor empress
        ensign general inspector king lieutenant major prince princess private queen sergeant
        इंस्पेक्टर कर्नल मेजर राजकुमार राजकुमारी राजा रानी सेनापति
    """),
    "dominant hand": _words("left-handed right-handed left_handed right_handed ambidextrous lefty"),
    "marital status": _words(
        "married single unmarried divorced engaged dating widow widower widowed विधवा शादीशुदा"
    ),
    "gender": _words("male female woman nonbinary non-binary"),
    "diet": _words("vegetarian vegan pescatarian शाकाहारी मांसाहारी"),
    "orientation": _words("gay lesbian bisexual bi asexual aromantic pansexual"),
    "religion": _words("atheist agnostic buddhist catholic christian hindu jain jewish muslim pagan sikh"),
    "nationality": _words("""
        american australian brazilian british canadian chinese dutch egyptian english french german greek
        indian irish italian japanese korean mexican nigerian norwegian polish portuguese russian scottish
        spanish swedish turkish welsh
    """),
    "relation": _words("""
        aunt boss boyfriend bride brother classmate colleague cousin coworker dad daughter ex ex-husband
        ex-wife father fiance fiancé fiancee fiancée friend girlfriend godfather godmother granddaughter
        grandfather grandma grandmother grandpa grandson guardian half-brother half-sister husband landlady
        landlord lover mentor mom mother mum neighbor neighbour nephew niece partner rival roommate sibling
        sister son spouse stepbrother stepdad stepfather stepmom stepmother stepsister twin uncle ward wife
        brother-in-law sister-in-law only_child चाचा चाची दादा दादी देवर दोस्त ननद नाना नानी पड़ोसी पति पत्नी
        पिता बहन बुआ बेटा बेटी भाई भाभी मंगेतर माँ मामा मौसी
    """),
    "trait": _words("""
        adopted albino amputee asthmatic autistic barefoot bilingual blind claustrophobic clean-shaven
        colorblind colourblind deaf diabetic dyslexic illiterate immortal intolerant mute nearsighted orphan
        paralysed paralyzed pregnant retired teetotal अंधा अंधी अनपढ़ अनाथ गूँगा गूँगी बहरा बहरी
    """),
}

# What a verb says about its subject. Any other verb makes a note.
VERBS = {
    "lives": "home",
    "live": "home",
    "moved to": "home",
    "raised": "hometown",
    "come from": "hometown",
    "work as": "occupation",
    "works at": "workplace",
    "work at": "workplace",
    "studies": "studies",
    "study": "studies",
    "majors in": "studies",
    "drive": "vehicle",
    "wields": "weapon",
    "fights with": "weapon",
    "made out of": "material",
    "go by": "nickname",
    "grew up": "hometown",
    "born": "hometown",
    "comes from": "hometown",
    "from": "hometown",
    "works as": "occupation",
    "drives": "vehicle",
    "made of": "material",
    "made from": "material",
    "wearing": "clothing",
    "dressed in": "clothing",
    "named": "name",
    "called": "name",
    "goes by": "nickname",
    "allergic to": "allergy",
    "afraid of": "fear",
    "scared of": "fear",
    "terrified of": "fear",
}

# Words as they are compared when looking for opposites.
# In a wish about replies, these words only say whether there should be more of something, or less.
LESS_OF = _words("avoid cut drop ditch enough fewer less omit quit skip stop without")
MORE_OF = _words("""
    add adding again allowed can could feel fine free give giving include including keep lot lots many more much
    ok okay often plenty put putting replies reply responses should start try use used using write writing
""")
PLAINLY = {
    word: plain
    for plain, words in {
        "": "do does is are am a an any always now anymore longer please है हैं",
        "not": "no never don't doesn't isn't aren't dont doesnt isnt नहीं मत",
        "not can": "can't cannot cant",
        "not will": "won't",
        "not should": "shouldn't",
        "have": "has कोई",
        "like": "likes love loves adore adores enjoy enjoys",
        "not like": "hate hates dislike dislikes loathe loathes despise despises",
        "alive": "ज़िंदा जिंदा जीवित",
        "not alive": "dead deceased मृत",
    }.items()
    for word in words.split()
}

_COUNTS = r"\d+|one|two|three|four|five|six|ten|hundred|few|fewer|more|single"
_LANGUAGES = "english|hindi|hinglish|urdu|russian|chinese|japanese|korean|spanish|french|german|portuguese"
# Preferences that replace an earlier one on the same topic. Others add up.
TOPICS = {
    "length": r"\b((?<!no )(?<!as )(short|long|brief|concise)(er)?|length|word (count|limit))\b"
    rf"|\b({_COUNTS})[ -](paragraph|sentence|word)s?\b|छोट|लंब|पैराग्राफ",
    "language of replies": r"^(?!.*(\b(not?|don't|never|stop)\b| मत|नहीं))"
    rf".*(\b(in|to) ({_LANGUAGES})\b|(हिंदी|हिन्दी|अंग्रेज़?ी|उर्दू) में)",
    "tense": r"\btense\b|भूतकाल|वर्तमान काल",
    "point of view": r"\b(first|second|third|1st|2nd|3rd)[ -]person\b|\bpov\b",
    "units": r"\b(metric|imperial)\b",
    "emoji": r"\bemojis?\b|इमोजी",
    "spelling": r"\bspellings?\b",
    "formality": r"\b(in)?formal|\bcasual",
}
_PART, _LENGTH = "description|dialogue|thought|action|sentence", "(?:short|long|brief|concise)(?:er)?"
# A wish about one part of a reply, or one kind of scene, leaves the wish about the whole.
PARTS = (
    rf"^(?!.*(?:repl(?:y|ies)|response|\b(?:{_COUNTS})\b))"
    rf".*\b(?:{_LENGTH} ({_PART})|keep (?:\w+ )?({_PART})s? {_LENGTH}"
    rf"|({_PART})s? in (?:the )?(?:first|second|third|past|present|{_LANGUAGES}))"
)
OCCASIONS = (
    r"\b(?:in|during|for) (?:the )?(action|battle|combat|dramatic|emotional|fight|intimate|romantic)s?\b"
)

LOOKS = _words("eyes hair skin fur wings horns tail scales ears beard")
# Attributes that were likely otherwise in the past, unlike a father or a birthplace.
OUTGROWN = LOOKS | _words(
    "age build clothing height home location marital_status occupation rank weight workplace"
)
PETS = _words("bird cat dog familiar horse kitten owl parrot pet pony puppy rabbit")
KIN = _words("mother father husband wife")
# Attributes that stand for a thing or a person, and words that say only how it is, not which.
THINGS = LOOKS | KIN | _words("name surname home vehicle weapon instrument clothing")
CONDITIONS = _words("""
    abroad alive alone angry asleep away beautiful big bloodshot bloody braid braided broken bun burnt clean
    closed cold cursed damaged damp dead dirty dry dying empty enchanted exile famous filthy greasy haunted
    heavy hiding huge hurt ill injured kind large locked loose lost messy missing muddy new old open ponytail
    poor poverty pretty rich rusty secret sharp shut sick small soaked soft stolen strict tangled tiny tired
    torn ugly unknown warm wet wounded
    गीले गीली गंदे बंद बीमार ज़िंदा टूटी टूटा पुराना पुरानी
""")
# These are worn along with any outfit, and take the place only of their own kind.
ACCESSORIES = _families("""
    hat cap hood helmet crown tiara turban bonnet टोपी पगड़ी, mask veil नकाब, glasses spectacles goggles monocle चश्मा,
    gloves gauntlets mittens दस्ताने, boots shoes sandals slippers heels sneakers जूते, scarf necklace pendant
    amulet tie locket हार, ring rings अंगूठी, earrings, bracelet bracelets bangles, belt sash
""")
GARMENTS = _words("""
    apron armor armour cape cloak coat costume disguise dress gown hoodie jacket kimono mask robe sari shirt
    skirt suit sundress sweater tux tuxedo uniform boots jeans pajamas pyjamas swimsuit
""")
