"""The wording with which stories skip ahead, move and take their leave. Matched against folded text."""

import re


def _any(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


_COUNT = (
    r"(?:(?:about|nearly|almost|only|just|some|over|barely|another|the next) )?"
    r"(?:\d+|an?|a few|a couple(?: of)?|half an?|few|several|many|some|one|two|three|four|five|six|seven|eight"
    r"|nine|ten|eleven|twelve|\w+teen|(?:twen|thir|for|fif)ty(?:-\w+)?)(?: (?:long|more|full|whole|\w+less))?"
)
_LONG = r"(?:hour|day|night|week|fortnight|month|year|decade|winter|summer|season)s?"
_SHORT = r"(?:minutes|while|time)"
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_HOUR = (
    r"(?:morning|dawn|daybreak|sunrise|sunup|first light|noon|midday|mid-?morning|afternoon|evening|dusk|twilight"
    r"|sunset|sundown|nightfall|night|midnight)"
)
_SEASON = r"(?:spring|summer|autumn|winter)"
_WHEN = _any(_HOUR, _WEEKDAY, _SEASON, "day|week|weekend|month|year")
_THEY = r"(?:i|we|you|he|she|they|(?:the )?\w+(?: and \w+| two| all| both| guys)?)"
_AT_LAST = r"(?:(?:finally|eventually|at last|soon|all|both) )?"
_ARRIVE = _any(
    r"arriv(?:e|es|ed)",
    r"reach(?:es|ed)? (?:the|their|our|your)",
    r"(?:get|gets|got|make it|makes it|made it) (?:back|home|to the)",
    r"(?:pull|pulls|pulled) (?:up (?:to|at|outside)|into the)",
)
_WAKE = r"(?:a?wakes?|a?woke|awakens?|awakened)"
_NEXT = rf"(?:the (?:very )?(?:next|following) {_WHEN}|next (?:morning|day))(?!['’]s)"
_AT_AN_HOUR = (
    rf"(?:by|come|at|towards?|(?:just|shortly|well|long) (?:before|after|past)) "
    rf"(?!night\b)(?:late |early )?{_HOUR}"
)
_LATER = rf"{_LONG}(?: or (?:two|so)| and a half)? (?:later|afterwards?)"

_HINDI_SPAN = r"(?:घंट[ेों]+|दिन(?:ों)?|हफ़?्त[ेों]+|सप्ताह|महीन[ेों]+|साल(?:ों)?|बरस(?:ों)?|वर्ष(?:ों)?)"
_RUSSIAN_SPAN = r"(?:час(?:а|ов)?|день|дня|дней|сутки|недел\w+|месяц\w*|года?|лет)"
_HAN_COUNT = r"[\d一二两兩三四五六七八九十半几幾数數]+"

# At the start of a sentence of narration, each of these opens a scene by itself.
SKIP = re.compile(
    _any(
        _any(
            rf"(?:(?:on|by|early|late|over|during|for) )?{_NEXT}",
            rf"(?:{_COUNT} )?{_LATER}",
            rf"(?:(?:much )?later|late|early) (?:that|the same|in the|at|on that) (?:same )?{_WHEN}",
            rf"that (?:same )?(?:night|evening|afternoon|weekend|{_WEEKDAY}|{_SEASON})(?!['’]s| (?:was|had|is|still))",
            rf"{_AT_AN_HOUR}(?!,? (?:we|i)\b)",  # "At dawn we ride" may be a plan
            rf"(?:by|come|on) (?:{_WEEKDAY}|{_SEASON}|the (?:{_HOUR} of|\w+(?:th|nd|rd) (?:day|{_HOUR})))",
            rf"(?:(?:when|as|once) )?(?:the )?(?:{_HOUR}|{_WEEKDAY}|{_SEASON}|a new day) {_AT_LAST}"
            r"(?:comes|came|breaks|broke|arrives|arrived|falls|fell|dawns|dawned|finds|found|rolls around)",
            rf"(?:the )?(?:{_COUNT} |rest of the )?{_LONG} (?:(?:has|have|had) )?"
            r"(?:pass(?:es|ed)?|(?:go|goes|went|gone|slip\w*|drift\w*|crawl\w*|fl[yie]\w*) (?:by|past)"
            r"|(?:turn|blur|ble+d|stretch)\w* (?:in)?to)",
            rf"{_COUNT} {_LONG} (?:on|in|out)(?=,)|{_COUNT} {_LONG} into",
            rf"(?:after|over) {_COUNT} {_LONG}(?= of|,)",
            rf"it(?:['’]s| is| was) (?:well |long |nearly |almost )?(?:past |after )?"
            rf"(?:{_HOUR}|dark|late|{_COUNT} {_LONG}) "
            r"(?:when|before|by the time)",
            r"(?:meanwhile|meantime|in the meantime),? "
            r"(?:back|at|across|far|miles|down in|up in|over in|in(?! (?:his|her|my)))",
            r"elsewhere(?=,| in)|much later|some ?time later|time[ -]?skip|fast[ -]forward|(?:cut|skip) to(?= the|:)",
            r"(?:chapter|scene|act) (?:\d+|[ivx]+|one|two|three|four|five|six|seven|eight|nine|ten)(?= ?(?:[:.—–-]|$))",
            r"(?:new scene|next scene|scene change|epilogue)(?= ?(?:[:.—–-]|$))",
            r"(?:на )?следующ\w+ (?:утро|день|вечер|ночь|недел)\w*|наутро|на рассвете|тем же вечером|к (?:утру|вечеру)",
            rf"(?:спустя|через|прошл[оиа]|прош[её]л) (?:\w+ )?{_RUSSIAN_SPAN}|(?:\w+ )?{_RUSSIAN_SPAN} спустя",
            r"тем временем,? (?:в|на)",
            r"(?:позже|поздно) (?:тем |этим )?(?:вечером|ночью)|наступил[оа]? (?:утро|ночь|вечер)",
        )
        + r"\b",
        rf"अगल[ीे] (?:सुबह|दिन|शाम|रात|हफ़?्ते|महीने)|दूसरे दिन|(?:\S+ )?{_HINDI_SPAN} (?:के )?(?:बाद|बीत)|उसी? (?:रात|शाम)",
        r"सुबह होते ही|शाम (?:ढलते|होते)|(?:उधर|इसी बीच|इस बीच),? (?:\S+ ){1,3}(?:में|पर)",
        rf"(?:到了)?(?:第二天|次日|翌日|隔天|[当當](?:天)?(?:晚|夜))|{_HAN_COUNT}[个個]?(?:小[时時]|天|日|周|週|星期|月|年)(?:[之以]?[后後]|[过過]去)",
        rf"[与與]此同[时時]|翌[朝晩週年]|次の(?:日|朝)|その(?:夜|晩|日の[夕夜午])|(?:それから)?{_HAN_COUNT}(?:時間|日|週間|[かヶカ]月|年)(?:後|が[経過])",
        r"(?:一方)?その頃",
    )
)

# These do the same where the text is surely narration: "She finds him at the forge the next morning."
SKIP_WITHIN = re.compile(
    rf"\b(?<!for )(?<!until )(?<!about )(?<!of )(?:the (?:next|following) (?:{_HOUR}|day)(?!['’]s)"
    rf"|{_LATER}|later that {_WHEN}|^{_AT_AN_HOUR})\b"
)

# At the start of a sentence, these suggest a new scene, but as often carry one on.
MOVE = re.compile(
    _any(
        _any(
            rf"(?:{_COUNT} )?(?:short |little )?{_SHORT} (?:later|pass(?:es|ed))",
            r"later(?=,| on)|afterwards?|meanwhile|by the time|the next time|in the morning",
            r"after (?:breakfast|lunch|dinner|supper|school|class|work|dark|closing)",
            rf"(?:(?:when|once|as|eventually|finally|at last),? )?{_THEY} {_AT_LAST}(?:{_ARRIVE}|{_WAKE})",
            r"(?:back (?:at|in|on|aboard)|(?:upon )?arriving|upon reaching) \w+",
            rf"{_THEY} {_AT_LAST}(?:(?:step|walk|head|emerge)(?:s|d|ed|ped)? (?:out )?(?:into|onto)"
            r"|enter(?:s|ed)?) the",
            r"the (?:walk|ride|drive|journey|trip|road|climb|flight|crossing|way) (?:to|back|home|takes|took|up|down)",
            r"(?:the )?(?:(?:early|pale|gr[ae]y) )?(?:morning (?:sun|light|sunlight)|sunlight)",
            r"(?:спустя|через) некоторое время|позже|утром|вечером|тем временем",
        )
        + r"\b",
        r"(?:कुछ|थोड़ी) (?:देर|समय) बाद|不久[之以]?[后後]|傍晚|清晨|しばらくして|夕方",
    )
)

# Narration that sets a new scene tends to say when and where it is in its first sentence.
TIME = re.compile(
    rf"\b(?:{_HOUR}|{_WEEKDAY}|summer|autumn|winter|overnight|o['’]clock|\d ?[ap]m|{_LONG}|daylight|moonrise"
    r"|january|february|april|june|july|august|september|october|november|december)\b"
)
PLACES = frozenset(
    """
    academy airport alley apartment arena attic bakery balcony ballroom bar barn barracks basement bathhouse bathroom
    bay beach bedroom bridge building bus cabin cafe café cafeteria camp campus canyon capital car carriage castle
    cathedral cave cavern cell cellar cemetery chamber chambers chapel church city classroom clearing cliff clinic
    club coast cockpit corridor cottage courthouse courtroom courtyard deck desert diner dock docks dorm dungeon
    elevator estate factory farm festival field forest forge fort fortress gallery garage garden gardens gate gates
    graveyard guild gym hall hallway hangar harbor harbour headquarters hill home hospital hotel house hut infirmary
    inn island jail kitchen lab laboratory lake library lobby mall manor mansion market marketplace meadow monastery
    motel mountain museum office orchard palace park pier platform plaza porch port prison pub quarters
    restaurant river road roof rooftop ruins school shop shore shrine square stable stables stairwell station store
    street streets studio swamp tavern temple tent theater theatre tower town trail train tunnel valley vault village
    ward warehouse woods workshop yard
    """.split()  # noqa: SIM905
)

# A clause with one of these plans, recalls or supposes, and so moves nothing.
UNREAL = re.compile(
    r"\b(?:will|would|shall|should|might|(?<!as )if|tomorrow|going to|gonna|remember\w*|recall\w*|used to"
    r"|imagin\w+|(?:he|she|they|i|we|you) had (?:been|\w+ed)|завтра|буд[еу]\w*)\b|\w['’](?:ll|d)\b|明天|明日"
)
UNREAL_ENDING = re.compile(r"(?:\?|[ेंँएू]ग[ाीे])$")  # a question, or Hindi's future

LEAVING = re.compile(
    r"\b(?:good ?night|good-?bye|bye|farewell|adieu|see you|take care|sleep well|talk (?:to you )?(?:soon|later)"
    r"|let(?:['’]s| us) (?:go|away|leave|head|get going)|come(?: on| along| with me|,)|follow me|lead the way"
    r"|(?:fall|falls|fell|falling) asleep|drift\w* off|(?:to|into) (?:bed|sleep)|sleep (?:takes|took|claim\w+)"
    r"|(?:head|heads|headed|set|sets|walk|walks|walked|ride|rides|rode) (?:off|out|away|home|back|for)"
    r"|behind (?:her|him|them|me|us)\W*$|спокойной ночи|до свидания|до завтра|прощай\w*|пойд[её]м)\b"
    r"|शुभ रात्रि|अलविदा|晚安|再[见見]|おやすみ|さようなら"
)

# These follow a character's name, and must end their clause: "leaves the room", but not "leaves the room key".
_HERE = rf"(?:the|this) (?:room|{'|'.join(sorted(PLACES))})"
_WALK = r"(?:step|walk)(?:s|ed|ped)?"
_GO = rf"(?:{_WALK}|head(?:s|ed)?|go(?:es)?|went)"
_CLAUSE_ENDS = r"(?= *(?:[.!,;*_\])\n]|$)| (?:and|with|without|for|to) )"
GOES_OUT = re.compile(
    rf"(?:(?:leaves?|left|exit(?:s|ed)?)(?: {_HERE})?|{_GO} (?:out|outside|off|away|home)(?! (?:with|to the|for the))"
    rf"|{_GO} out of {_HERE}|\w+ out of the room){_CLAUSE_ENDS}"
)
COMES_IN = re.compile(
    rf"(?:enter(?:s|ed)?(?: the room)?|arriv(?:e|es|ed)|(?:comes?|came|{_WALK}) in){_CLAUSE_ENDS}"
)
COMES_BACK = re.compile(rf"return(?:s|ed)?{_CLAUSE_ENDS}|(?:(?:comes?|came|is|{_GO}) back|{_WAKE})\b")

GREETING = re.compile(
    r"\W*(?:(?:good (?:morning|morrow|evening|afternoon)|morning(?=[,.!])|hello|hey|hi|welcome|привет|доброе утро)\b"
    r"|नमस्ते|सुप्रभात|早上好|你好|おはよう|こんにちは)"
)
