"""Cues in the wording of a message. They are English, but for those read before a message is translated."""

import re


def _any_of(words: str, before: str = r"\b", after: str = r"\b") -> re.Pattern[str]:
    """People leave apostrophes out, or curl them."""
    return re.compile(f"{before}(?:{words}){after}".replace("'", "['’]?"), re.I)


_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"

# What is not said in earnest.

UNREAL = _any_of(
    r"if (?:i|we) (?:ever |only )?(?:were|was|had|won|could|would|got|\w+ed)|what if|i wish|imagine|pretend"
    r"|^if (?:i|we) (?!ask|forget|need)\w+"
    r"|^(?:just )?(?:suppos(?:e|ing)|say (?:i|we|they|you|my|someone))|let's (?:say|assume)|hypothetically"
    r"|role-?play|si (?:yo )?(?:fuera|tuviera|pudiera|ganara)|ojalá|imagina|si j'(?:étais|avais)|wäre|hätte"
    r"|stell dir vor|se (?:eu|io) (?:fosse|fossi|tivesse|avessi)"
)
CONDITIONAL = _any_of(r"would|wouldn't|could|(?:i|we)(?=\Wd)'d")
JEST = _any_of(
    r"(?:just|only|i'm) (?:kidding|joking)|jk|yeah,? right|oh,? sure|at this rate|s[ií],? claro"
    r"|(?:i'm|i am) (?:(?:basically|practically|obviously) an?|officially the)|obviously,? i'm"
    r"|so (?:\w+ ){0,3}(?:naturally|obviously|clearly|evidently)"
    r"|(?:i'm|i am|me) (?:now )?(?:a|an|the) (?:king|queen|emperor|wizard|god|superhero|ninja|billionaire)"
)
# After a complaint, what follows such a word is irony.
IRONIC = re.compile(r"(?:oh |just )?(?:fantastic|great|wonderful|brilliant|lovely|perfect)\.", re.I)
# What follows such a request is material to work on, though it may well say "I".
TASK = _any_of(
    r"translate|proofread|rewrite|rephrase|reword|correct|fix|edit|summari[sz]e|improve|shorten|write|draft"
    r"|continue|repeat|forget|traduce|traduis|übersetze",
    before=r"(?:^|(?<=[.!?] ))(?:(?:please|can you|could you|now) )*",
    after=r" (?!(?:this |that |it )?down)",
)
REQUEST = _any_of(r"(?:tell|show) me|explain|describe", before=r"^(?:please )?")
PRESENTS_TEXT = re.compile(
    r"\b(?:e-?mail|message|letter|text|post|essay|story|review|article|bio|wrote|sent|says|said)\b[^:]{0,60}:\s*$",
    re.I,
)

# Questions.

OPENS_QUESTION = _any_of(
    r"¿\w+|(?:what|how|where|when|who)'s|what|how|where|when (?:is|was|do|did|does|am|are)|who|which|why|any"
    r"|(?:can|could|would|will|do|does|did|is|are|should|am|have) (?:you|u|i|there|my|we)",
    before=r"^\W*?",
)
ASKS = _any_of(
    r"(?:tell|give|show) me|remind me(?! if| to| later)|do you (?:remember|know|recall)|list my|look up|^find"
    r"|^(?:i )?need (?:the|my|our)|whats|anything i should|vs"
    r"|(?:what|where|when|which|who|how)(?: \w+)? (?:do|does|did|should|can) \w+"
)
ASKS_NAME = _any_of("names?|named|called")
ASKS_OUTRIGHT = re.compile(
    r"(?:(?:who|what)(?:['’]?s| is) (?:the name of )?)?(?:my|our) (\w+(?: \w+)?)(?:['’]s name| called)?\W*",
    re.I,
)
FOLLOWS_UP = _any_of(r"and|(?:what|how) about", before="^")
ASKS_PAST = _any_of(
    r"before|previous(?:ly)?|used? to|former(?:ly)?|original(?:ly)?|prior|at first|old(?! (?:is|am|are|man))"
)
ADVICE = _any_of(
    r"should|shall|how (?:do|can|to)|can i|could i|would|why|tips?|ideas?|suggest|recommend|help|good"
    r"|best way"
)
SUPPOSES = _any_of(r"if (?:i|we)|your|wrong|correct|right\W*$|options?")
YOU_SAID = _any_of(r"you (?:\w+ )?(?:say|said|tell|told|(?:suggest|recommend|mention)(?:ed)?|gave|wrote)")
# About the conversation itself or the user at large, which no one fact answers.
SWEEPING = _any_of(
    r"about (?:me|myself)|who am i|just (?:say|said|ask|asked|tell|told)|messages?|talk(?:ed|ing)|discuss\w*"
    r"|saying|conversation|summar\w+|say that again|above"
)
TO_THE_END = _any_of(
    r"final(?:ly)?|last|end|until|root|resolve|(?:follow|nest|chain|ultimate|recurs|eventual)\w*"
)
MANNER = re.compile(
    r"(?<=[.?!] )(?:please )?(?:answer|reply|respond) (?:only |just )?(?:in|with|briefly)\b[^.?!\n]*[.!]?",
    re.I,
)

# Documents.

A_DOCUMENT = _any_of(
    r"(?:the|my|our|these|this|those|that) (?:\w+ )?"
    r"(?:docs?|documents?|documentation|files|notes|pdfs?|manual|handbook|report|contract|paper|spreadsheet)"
)
OF_DOCUMENTS = _any_of(rf"(?:according to|based on|in|from|do|does|search) {A_DOCUMENT.pattern}")
AT_LENGTH = _any_of(
    r"explain|describe|summar\w+|compare|list (?:the|all)|tell me about|steps|example|in detail"
)
OVERVIEW = _any_of(
    r"summar\w+|overview|gist|tl;?dr|outline|about\W*$|main points|^what(?:'s| is) in|^what does \S+ say\W*$"
)
ASKS_FOR_FACTS = _any_of(
    r"explain|describe|define|name|list|compare|summari[sz]e|search|quote",
    before=r"(?:^|(?<=[.!?:] ))(?:please )?",
)
REFERS_BACK = _any_of(r"its?|they|them|their|s?he|his|her|(?:that|this|those)(?=\W*$| one)|there\W*$")
CHATS = _any_of(
    r"(?:are|were|did|have) you|you (?:think|like|feel|mean)|your(?:self)?|(?:i|you) just \w+|that again"
    r"|(?:a|another) (?:joke|story|poem|riddle)|about (?:me|myself)|who am i|(?:our|this) conversation"
    r"|(?:we|i) (?:\w+ )?(?:talk|discuss)\w*|(?:time|day|date) is it|^what's up|how's it going"
    rf"|{YOU_SAID.pattern}"
)
# An answer that is none.
DECLINES = _any_of(
    r"(?:documents?|texts?|passages?|excerpts?|files?|sources?)(?: provided)? (?:do|does|did)(?:n't| not)"
    r"|i (?:don't|do not) (?:know|have)|i (?:can't|cannot|couldn't|could not) find|no (?:information|mention)"
    r"|not (?:\w+ )?(?:mentioned|specified|stated|provided|given) in the (?:\w+ )?(?:text|document|passage)s?"
    r"|does(?:n't| not) (?:specify|mention)"
)

# Whom and what a sentence is about.

SELF = _any_of("i|im|ive|we")
TELLS_OF_SELF = _any_of(r"(?:i|im|ive|we|my|our)\b(?!(?:'d)? (?:want|need|like you|like to))", before=r"^\W*")
MINE = _any_of("my|our")
RELATION = _any_of(
    r"(?:grand|step)?(?:mother|father|mum|mom|dad|ma|pa|parent|son|daughter|child|kid|brother|sister)s?"
    r"|wife|husband|partner|(?:girl|boy)?friends?|fianc[ée]e?|aunt|uncle|cousin|niece|nephew|dog|cat"
    r"|(?:flat|room|house)?mate|neighbou?r|colleague|co-?worker|boss|manager|landlord"
)
# Not "World War I", "tell me" or "Hamlet's mother".
OWN_LIFE = _any_of(
    r"(?<!war )i(?!\W*$)|im|ive|(?<!tell )(?<!give )me|my|mine|we|our|(?<!\Ws )" + RELATION.pattern
)
NAME = re.compile(r"(?<=[\w,] )(?!I\b)[A-ZÀ-ÞĀ-Ž][\w'’-]*")
GIVES_NAME = re.compile(
    rf"{NAME.pattern}|^(?!(?:I|My|Our|The|We|S?[Hh]e|They)\b)[A-ZÀ-Þ]|{ASKS_NAME.pattern}"
)
DATE = _any_of(rf"\d\d?(?:st|nd|rd|th)? (?:of )?{_MONTH}|{_MONTH} \d\d?(?:st|nd|rd|th)?")
YEAR = re.compile(r"(?:19|20)\d\d")
CODED = _any_of("codes?|keys?|keypad|locks?|padlock|pass(?:word|code)|pin|combination|number")
DWELLS = _any_of(r"live|living|moved|relocated|based|settled|(?:my|our) (?:new )?(?:home|address) is")
WORKS = _any_of(
    r"(?:i'm|i am|as|became|become) (?:now )?an?|now i am|work(?:ing|ed)? (?:\w+ )?(?:as|at|for|in)"
    r"|job|joined|quit|left|resigned|laid off|fired|retired|promoted|employe[dr]|started (?:at|as)"
)
ALLERGY = _any_of(r"allerg\w+|intoleran\w+")
MANY_VALUES = _any_of(r"(?:i|we) (?:have|got|speak|like|love|enjoy|play|take|use)|called|named")
ONE_VALUE = re.compile(
    r"(?:(?:my|our|the) )?(?:[\w'’]+ ){0,3}(?:name|code|number|password|pin|address|email|birthday|deadline"
    r"|rent|favou?rite \w+) is\b|(?:i|we) live in\b",
    re.I,
)
AGE = re.compile(r"i(?:['’]?m| am|(?: just| have|['’]ve)? turned) \d\d(?: years old| now| today)?\W*$", re.I)

# Whether it lasts.

CALENDAR = _any_of(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|every|always|never|january|february|march|april|june|july"
    r"|august|september|october|november|december"
)
FLEETING = _any_of(
    r"today|tonight|right now|this (?:morning|afternoon|evening)|at the moment|about to|there was|a bit|just"
)
COURTESY = _any_of(
    r"thanks?|cheers|hello|bye|good (?:night|morning)|lol|ha(?:ha)+|wow|ugh|please|^(?:he|it|that) was"
)
PERSONAL = _any_of(
    r"(?:i|we|s?he|who|they) (?:\w+ )?(?:live|work|stud(?:y|ie)|teach|own|drive|speak|play|manage|prefer"
    r"|take|keep)s?|name[ds]?|called|call me|born|married|engaged|pregnant|retired|allerg\w+|intoleran\w+"
    r"|vegan|vegetarian|favou?rite|(?:can't|can ?not|don't|never) (?:eat|have|drink|stand|take)|diagnosed"
    r"|birthday|anniversary|deadline|due|years old|appointment|(?:dr|mr|mrs|ms|prof)\.? \w+|that's my|is my"
    r"|(?:i'm|i am|i was) an? (?!bit|little)\w+"
)
# A name, an allergy or a code, given outright.
PARTICULAR = re.compile(
    r"^I(?:['’]m| am) [A-ZÀ-Þ]|\b(?:called|named|name is) [A-ZÀ-Þ]|[Aa]llergic|\w [A-Z]\w+, my \w+[,.]"
    r"|(?i:\bis|['’]s|\bits|:) (?:now )?[\w-]*\d{3}[\w-]*(?:[.,!]|$)"
)
REMEMBER = _any_of(
    r"^(?:\w+ ){0,3}(?:remember|note|write|don't forget|keep in mind)(?: that| this| these|(?=\s*[:,]))",
    after="",
)

# How it stands to what was said before.

AS_SAID = _any_of(r"(?:like|as) i (?:said|mentioned|told you)|i already told you|como te dije|wie gesagt")
ADDS = _any_of(r"also|too\W*$|as well|another|second|on the side", after=r"(?!\w)")
NEGATES = _any_of(r"(?:do|does|did|is|are|was|has|have|ca|wo)n't|cannot|not|no|never")
PAST = _any_of("used to|was|were")
CORRECTS = _any_of(
    r"wrong|(?:^|(?<=[.!?,] ))(?:actually|sorry)|correction|oops|typo|mistake|i meant|mixed up|make that"
    r"|wait,? no|mis(?:typed|spoke|remembered|read)|scratch (?:that|the)|perdón|equivoqué|pardon"
    r"|trompée?|falsch|entschuldigung|korrektur|desculp[ae]|scusa"
)
ENDS = _any_of(
    r"no longer|any ?more|(?:don't|not) \w+ more|quit|sold|ditched|stopped \w+ing|g[ai]ven? up|died"
    r"|(?:left|dropped)(?![ -]hand| (?:\w+ ){0,3}(?:early|late|at|in|on|off|behind|open)\b)"
    r"|passed away|broke up|split up|cancell?ed|resigned|retired|laid off|fired|got rid"
)
ENDED_THING = re.compile(rf"{ENDS.pattern} (?:in |at |with )?(?:the |my |our )?(\w+)", re.I)
RESCHEDULES = _any_of("pushed|postponed|slipped|delayed|rescheduled|brought forward")
CHANGES = _any_of(
    r"instead(?! of \w+ing)|moved|relocated|changed|switched|swapped|replaced|traded|upgraded|renamed"
    r"|raised|raising|increased|(?:gone|went) (?:up|down)|(?:up|down) to \W?\d+|upped|doubled|halved|as of"
    r"|lowered|reduced|promoted|transferred|t(?:ook|aken) over|started (?:at|as)"
    rf"|{RESCHEDULES.pattern}"
)
LATELY = _any_of(r"now|nowadays|these days|(?-i:new)|^new|ahora|maintenant|jetzt|agora|adesso")
UNCHANGED = _any_of(
    r"almost|nearly|might|maybe|still|(?<!get )used to(?!.*\bnow\b)"
    r"|thinking (?:of|about)|(?:want|plan|hope|going) to"
    r"|(?:haven't|hasn't|didn't|not|never) (?:yet )?(?:move|change|quit|leave|left|sell|sold|switch)e?d?"
)
