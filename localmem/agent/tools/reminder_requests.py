"""What a message asks of reminders, for a model that is led. Where the time is in doubt, none is given."""

import re

from localmem.agent.dates.times import as_phrase, kinds_in, time_phrases
from localmem.agent.dates.words import MONTHS, WEEKDAYS
from localmem.agent.language.orders import leads_to_order, without_opening
from localmem.memory.reminders import Reminder
from localmem.memory.words import stems

REPEATS = re.compile(
    rf"\b(?:every|each) (?:other |\w+ (?=\w+s\b))?(?:{WEEKDAYS}|day|week(?:day|end)?|month|year|hour|minute"
    rf"|morning|afternoon|evening|night)s?\b|\b(?:{WEEKDAYS}|weekday|weekend)s\b"
    r"|\b(?:daily|weekly|hourly|monthly|everyday)\b(?= at|\W*$| to)",
    re.I,
)

_ASKS = re.compile(
    r"\b(?:(?:remind|ping|nudge) me|(?:set|add|create|make)(?: me| up)? a reminder(?: for(?= \w))?)\b"
    r"(?! (?:app|e-?mail|letter|template|system|feature|function|script|bot)\b)"
    r"(?!,? (?:again,? )?(?:of |about )?(?:wh(?:at|o|ere|en|ich|y|ether)|how|if|is|are|was|were|do|did)\b)",
    re.I,
)
# "Remind me of the man I met today" is a question, and "... and remind me of you today" a remark.
_LOOKS_BACK = re.compile(r"(?:of|about|the|my) (?:[\w'’]+ )*?(?:i|we|you|s?he|they)\b", re.I)
_CANCELS = re.compile(r"\b(?:cancel|delete|remove|drop|clear) (?:[\w'’-]+ ){0,5}reminders?\b", re.I)
_LISTS = re.compile(
    r"(?:(?:what|which)(?: are)?|list|show(?: me)?|tell me|(?:do i have|are there|have i got)?)"
    r" ?(?:all |any )?(?:of )?(?:my |the )?(?:waiting |pending |current |upcoming )?reminders"
    r"(?: (?:do|did|i|have|you|got|are|there|set|waiting|pending|for|me|today|tomorrow|now|please))*\W*",
    re.I,
)
_EXCEPTS = re.compile(r"\b(?:except|but|not|other|besides|keep|apart)\b", re.I)
_SENTENCE_END = re.compile(r"(?<!\b[DM]r)(?<!\bMrs)(?<!\b(?:Ms|St))(?<!\.m)[.!?] (?=[A-Z])")
# A time after these words is that of the matter, and not of the reminder.
_OF_THE_MATTER = re.compile(r"\b(?:for|about|of|by|from|until|till|since|before|after|last|the|my) $", re.I)
# Words that change a time, and that `time_phrases` does not take in.
_UNREAD = re.compile(
    rf"\b(?:\d\d?(?:st|nd|rd|th)\b(?! (?!to |at |of |that |about )\w)|\d\d?/\d\d?|on \d"
    rf"|(?:in|of) (?:{MONTHS})|(?:next|this|in \w+) (?:week(?:end)?|month|year)s?"
    r"|on (?:mon|tues?|wed|thu(?:rs)?|fri|sat|sun)"
    r"|tmrw?|tomm?orr?ow(?<!tomorrow)|(?:minutes?|hours?|days?|weeks?) (?:before|after|earlier|ahead)"
    r"|at \w+[ -](?:\d\d|fifteen|twenty|thirty|forty|fifty|past)|at (?:a )?(?:half|quarter)"
    r"|around \d\d?|utc|gmt|bst|ces?t|[ecmp][sd]t|on (?:christmas|easter|new year))\b",
    re.I,
)
_FOR_LATER = re.compile(r"later|(?:(?:in|at|on|before|after) (?:\S+ ){1,4})?to ", re.I)
_BEGINS_MATTER = re.compile(r"[\s,]*(?:(?:to(?! \d)|that|about|of|please|for|and|i)\b|[:;.!?–—-]|$)", re.I)
_AROUND = re.compile(
    r"^(?:please )?(?:(?:to|that|about|of) |before$)?|(?:,? please|[,.!?] thank(?:s| you))$", re.I
)
_EDGES = " ,:;.!?"


def asked_for(request: str) -> dict[str, str] | None:
    """The `text` and the `when` of a reminder."""
    if not (cue := _ASKS.search(request)):
        return None
    sentence = _SENTENCE_END.split(request[: cue.start()])[-1]
    before, rest = request[: cue.start() - len(sentence)], request[cue.end() :].strip()
    opening = without_opening(sentence) + " "
    ahead = [opening[place] for place in time_phrases(opening)[:1] if place.start == 0]
    if not leads_to_order(opening.removeprefix(ahead[0]) if ahead else sentence):
        return None
    if _LOOKS_BACK.match(rest) and not ahead and "reminder" not in cue[0].casefold():
        return None
    if repeats := REPEATS.search(rest):
        return {"text": _matter(_without(rest, slice(*repeats.span()))) or request, "when": repeats[0]}
    context = before if ahead else f"{before} {opening}"
    when, matter, is_sure = _time_in(re.sub(r"^(?=\d+ ?(?:min|h))", "in ", rest), ahead)
    is_request = when or _FOR_LATER.match(rest) or "reminder" in cue[0].casefold()
    if not (is_request or _UNREAD.search(rest)):
        return None  # as in "Remind me of my locker code"
    # In "It is tomorrow at 3. Remind me at 2", the day may be either.
    is_sure &= not (_UNREAD.search(f"{context} {matter}") or (_has_day(context) and not _has_day(when)))
    return {"text": _matter(matter) or _matter(context) or request, "when": when * is_sure}


def answered_time(request: str) -> str:
    """A message that is a time and no more."""
    phrase = as_phrase(
        re.sub(r"^(?:make it|say|remind me) ", "", _matter(without_opening(request)), flags=re.I)
    )
    return phrase * (time_phrases(phrase) == [slice(0, len(phrase))])


def asks_for_list(request: str) -> bool:
    return bool(_LISTS.fullmatch(without_opening(request)))


def to_cancel(request: str, reminders: list[Reminder]) -> list[Reminder] | None:
    """None if that is not asked for, and an empty list if it is unclear which."""
    if not (cue := _CANCELS.search(request)) or not leads_to_order(request[: cue.start()]):
        return None
    order = _SENTENCE_END.split(request[cue.start() :])[0]
    named = stems(order) - stems("cancel delete remove drop clear reminder please")
    if _EXCEPTS.search(request, cue.start()):
        return []
    if not named and re.search(r"\ball\b", order, re.I):
        return reminders
    fitting = [reminder for reminder in reminders if named <= stems(reminder.text)]
    return fitting if len(fitting) == 1 else []


def _time_in(rest: str, ahead: list[str]) -> tuple[str, str, bool]:
    """The time, with what came `ahead` of "remind me"; the other words; and whether it is beyond doubt."""
    parts, is_sure = list(ahead), True
    if beside := [place for place in time_phrases(rest) if place.start == 0]:
        parts.append(rest[beside[0]])
        rest = rest[beside[0].stop :].lstrip()
        is_sure = bool(_BEGINS_MATTER.match(rest))  # and not as in "at ten thirty" or "at 5 London time"
    end = _SENTENCE_END.search(rest)
    later = [
        place
        for place in time_phrases(rest[: end.start()] if end else rest)
        if not _OF_THE_MATTER.search(rest, 0, place.start)
    ]
    if not parts and len(later) > 1 and not _complete(*(rest[place] for place in later)):
        return rest[later[0]], rest, False
    # "Tomorrow to call at 5" is at 5, but "tomorrow that it begins at 5" is not.
    if not parts or (re.match(r"to ", rest, re.I) and _complete(*parts, *(rest[place] for place in later))):
        for place in reversed(later):
            parts.append(rest[place])
            rest = _without(rest, place)
    return " ".join(parts), rest, is_sure


def _complete(*phrases: str) -> bool:
    """Whether one gives the day and the other the hour."""
    return sorted(map(_has_day, phrases)) == [False, True] and [
        kinds_in(phrase) & {"clock", "span"} for phrase in phrases if _has_day(phrase)
    ] == [set()]


def _has_day(text: str) -> bool:
    return bool(kinds_in(text) - {"clock", "part"}) or "tonight" in text.casefold()


def _without(text: str, place: slice[int, int]) -> str:
    return re.sub(r" (?=[,.!?])", "", f"{text[: place.start].rstrip()} {text[place.stop :].lstrip()}")


def _matter(text: str) -> str:
    return _AROUND.sub("", text.strip(_EDGES)).strip(_EDGES)
