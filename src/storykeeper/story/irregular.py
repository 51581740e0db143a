"""English forms that a stemmer cannot trace. People ask "Where did you hide it?" about "I hid it"."""

# Forms that are more often another word (bit, bore, ground, lay, rose, wound) are left out.
_FAMILIES = """
    awake awoke awoken, beat beaten, become became, begin began begun, bend bent, bite bitten, bleed bled,
    blow blew blown, break broke broken, bring brought, build built, burn burnt, buy bought, catch caught,
    choose chose chosen, cling clung, come came, creep crept, deal dealt, dig dug, draw drew drawn,
    dream dreamt, drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt,
    fight fought, find found, flee fled, fly flew flown, forbid forbade forbidden, forget forgot forgotten,
    forgive forgave forgiven, freeze froze frozen, get got gotten, give gave given, go went gone goes,
    grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept, kneel knelt,
    know knew known, lead led, learn learnt, leave left, lend lent, light lit, lose lost, make made,
    mean meant, meet met, pay paid, ride rode ridden, run ran, say said, see saw seen, seek sought, sell sold,
    send sent, shake shook shaken, shoot shot, show shown, sing sang sung, sink sank sunk, sit sat,
    slay slew slain, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen,
    sting stung, strike struck, swear swore sworn, swim swam swum, take took taken, teach taught,
    tear tore torn, tell told, think thought, throw threw thrown, understand understood, wake woke woken,
    wear wore worn, weep wept, win won, write wrote written,
    child children, dwarf dwarves, elf elves, foot feet, goose geese, knife knives, man men, mouse mice,
    thief thieves, tooth teeth, wife wives, wolf wolves, woman women
"""

BASE_FORMS = {form: base for base, *forms in map(str.split, _FAMILIES.split(",")) for form in forms}
