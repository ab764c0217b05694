"""The moment that words such as "in ten minutes" or "on Friday at 5" mean. English, or ISO 8601."""

import re
from datetime import date, datetime, time, timedelta

from localmem.agent.dates.words import MONTHS, WEEKDAYS
from localmem.errors import LocalmemError

_ONES = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_NUMBERS = {
    **{word: number for number, word in enumerate(_ONES.split(), 1)},
    "twenty": 20,
    "twenty five": 25,
    "thirty": 30,
    "forty": 40,
    "forty five": 45,
    "fifty": 50,
    "sixty": 60,
    "ninety": 90,
    "a": 1,
    "an": 1,
    "a couple of": 2,
    "half an": 0.5,
    "a quarter of an": 0.25,
}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_HOURS = {"morning": 9, "afternoon": 15, "evening": 19, "night": 20, "tonight": 20}
_USUAL_HOUR, _DAWN = 9, 7
_NUMBER = r"\d{1,6}(?:\.\d+)?|" + "|".join(sorted(_NUMBERS, key=len, reverse=True)).replace(" ", "[ -]")
_UNIT = r"sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|days?|weeks?|(?<=\d)[smh]"
_SPAN = rf"({_NUMBER})( and a half)? ?({_UNIT})(?![a-z])( and a half)?"
_SPANS = rf"{_SPAN}(?:(?:,? and |,? )?{_SPAN}){{0,3}}"
_MONTH = rf"(?:{MONTHS}|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b)"
_NTH = r"\d\d?(?:st|nd|rd|th)?"
_MERIDIEM = r" ?[ap]\.?m\b\.?"
# With any other word after it, a bare number is no hour: "look at 3 houses".
_AFTER_HOUR = f"to|that|about|of|and|for|please|remind|on|in|at|this|next|today|tonight|tomorrow|{WEEKDAYS}"
_PARTS = {
    "span": rf"(?:in|after) {_SPANS}(?:['’]s? time)?|{_SPANS} from now",
    "iso": r"(?:on |at )?\d{4}-\d\d-\d\d(?:T\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:\d\d)?)?",
    "date": rf"(?:on )?(?:(?:the )?{_NTH} (?:of )?{_MONTH}|{_MONTH} {_NTH})(?:,? 20\d\d)?",
    "day": rf"(?:the )?day after tomorrow|tomorrow|today|next week(?:,? (?:on )?(?:{WEEKDAYS}))?"
    rf"|(?:on |this |next )?(?:{WEEKDAYS})(?: (?:of )?next week)?",
    "part": r"tonight|(?:this |in the |at )(?:morning|afternoon|evening|night)"
    r"|(?:(?<=day )|(?<=tomorrow ))(?:morning|afternoon|evening|night)",
    "clock": rf"(?:at )?(?:noon|midday|midnight|\d\d?(?:[:.]\d\d)?{_MERIDIEM}|\d\d?:\d\d(?::\d\d)?)"
    rf"|at (?:(?:half|quarter) past )?(?:\d\d?(?:\.\d\d)?|{'|'.join(_ONES.split()[:12])})"
    rf"(?: o['’]?clock(?:{_MERIDIEM})?|{_MERIDIEM}|(?= ?$|[,.;:!?](?!\d)| (?:{_AFTER_HOUR})\b))",
}
_PART = re.compile("|".join(rf"\b(?P<{name}>{part})(?![\w'’])" for name, part in _PARTS.items()), re.I)
_GAP = re.compile(r",? ?")


def time_phrases(text: str) -> list[slice[int, int]]:
    """Where `text` names a time. Parts that follow one another are one phrase."""
    found: list[slice[int, int]] = []
    for part in _PART.finditer(text):
        goes_on = found and _GAP.fullmatch(text, found[-1].stop, part.start())
        found.append(slice(found.pop().start if goes_on else part.start(), part.end()))
    return found


def kinds_in(text: str) -> set[str]:
    """Of "span", "iso", "date", "day", "part" (of a day) and "clock"."""
    return {str(part.lastgroup) for part in _PART.finditer(text)}


def as_phrase(answer: str) -> str:
    """Asked when, one may say just "ten minutes" or "5"."""
    fuller = (f"{word} {answer.strip()}" for word in ("in", "at"))
    return next((phrase for phrase in fuller if _PART.fullmatch(phrase)), answer)


def moment_of(phrase: str, now: datetime) -> datetime:
    """The first moment after `now` that fits. Words that are not understood are refused, and not skipped."""
    matches = list(_PART.finditer(whole := as_phrase(phrase)))
    parts = {str(match.lastgroup): match[0].lower() for match in matches}
    try:
        if not parts or len(parts) < len(matches) or re.search(r"\w", _PART.sub("", whole)):
            raise ValueError
        moments = _moments(parts, now.astimezone())
    except ValueError, OverflowError:
        raise LocalmemError(
            f"{phrase!r:.80} is no time that I can read. Say it like 'in 20 minutes' or 'on Friday at 17:30'."
        ) from None
    if not (ahead := [moment for moment in moments if moment > now]):
        raise LocalmemError(f"{phrase!r} is in the past. Give a time that is still to come.")
    return min(ahead)


def _moments(parts: dict[str, str], now: datetime) -> list[datetime]:
    today = now.date()
    if "t" in (iso := parts.get("iso", "").rpartition(" ")[2]):
        if len(parts) > 1:
            raise ValueError
        return [datetime.fromisoformat(iso.upper()).astimezone()]
    if "span" in parts:
        span = timedelta(seconds=_seconds(parts["span"]))
        if len(parts) == 1:
            # Whole days go by the clock on the wall, which may be put forward meanwhile.
            is_days = not span.seconds and re.search("day|week", parts["span"])
            return [(now.replace(tzinfo=None) + span).astimezone() if is_days else now + span]
        if span.seconds or parts.keys() - {"span", "clock", "part"}:
            raise ValueError
        days = [today + span]
    else:
        days = [date.fromisoformat(iso)] if iso else _days(parts, today)
        if parts.keys() & {"iso", "date"} and (named := parts.get("day")):  # which must agree
            meant = _days({"day": named}, today)
            days = [day for day in days if day in meant or WEEKDAYS.split("|")[day.weekday()] in named]
            if not days:
                raise ValueError
    is_open = not days and not parts.get("part", "").startswith(("this", "tonight"))
    return [
        (datetime.combine(day, time()) + clock).astimezone()
        for day in days or [today + timedelta(ahead) for ahead in range(1 + is_open)]
        for clock in _clocks(parts, is_today=day == today)
    ]


def _seconds(text: str) -> float:
    return sum(
        (_number(count) + 0.5 * bool(half or late_half)) * _SECONDS[unit[0]]
        for count, half, unit, late_half in re.findall(rf"(?:\b|(?=\d)){_SPAN}", text)
    )


def _number(word: str) -> float:
    return _NUMBERS.get(word.replace("-", " ")) or float(word)


def _days(parts: dict[str, str], today: date) -> list[date]:
    if named := parts.get("date"):
        day, *year = map(int, re.findall(r"\d+", named))
        month = next(number for number, name in enumerate(MONTHS.split("|"), 1) if name[:3] in named)
        return [date(one, month, day) for one in year or (today.year, today.year + 1)]
    named = parts.get("day", "")
    weekdays = [number for number, name in enumerate(WEEKDAYS.split("|")) if name in named]
    if weekdays and "week" in named:
        return [today + timedelta(7 - today.weekday() + weekdays[0])]
    for words, ahead in (("after", 2), ("tomorrow", 1), ("today", 0), ("week", 7)):
        if words in named:
            return [today + timedelta(ahead)]
    return [
        today + timedelta((number - today.weekday()) % 7 + ahead)
        for number in weekdays
        for ahead in ([7] if "next" in named and number == today.weekday() else [0, 7])
    ]


def _clocks(parts: dict[str, str], *, is_today: bool) -> list[timedelta]:
    """Since the day's start. A bare hour is the next one today, and on another day one in the daytime."""
    usual = _HOURS.get(parts.get("part", "").rpartition(" ")[2])
    clock = re.sub("noon|midday", "12pm", parts.get("clock", ""))
    if not clock or "midnight" in clock:
        return [timedelta(hours=24 if clock else usual or _USUAL_HOUR)]
    given, minutes = re.findall(rf"\b(\d+|{_ONES.replace(' ', '|')})(?:[:.](\d\d))?", clock)[0]
    hour, minute = int(_number(given)), int(minutes or 30 * ("half" in clock) + 15 * ("quarter" in clock))
    time(hour, minute)  # which refuses what is none
    is_night = usual == _HOURS["night"]
    if meridiem := re.search(r"([ap])\.?m\b", clock):
        hour = hour % 12 + 12 * (meridiem[1] == "p" or hour > 12)
    elif hour > 12 or (not usual and (given.startswith("0") or "iso" in parts)):
        pass
    elif hour == 12 and usual:
        hour = 12 * (usual == _HOURS["afternoon"]) + 24 * (usual == _HOURS["evening"])
    elif usual:
        hour += 12 * (usual > 12 and not (is_night and hour < _DAWN - 1))
    elif is_today:
        return [timedelta(hours=one, minutes=minute) for one in (hour, hour % 12 + 12)]
    else:
        hour += 12 * (hour < _DAWN)
    # A night's small hours belong to the next date, unless they are already here.
    hours = [*[hour] * is_today, hour + 24] if is_night and hour < _DAWN else [hour]
    return [timedelta(hours=one, minutes=minute) for one in hours]
