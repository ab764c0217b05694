"""Finds the times that a text names, in English or as ISO dates, and how near a day is to one."""

import math
import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

# What happened is told soon afterwards, and less often announced just before.
_DAYS_TO_TELL = 10
_DAYS_OF_NOTICE = 3
_LEAP_YEAR = 2000

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_COUNTS = "a two three four five six seven eight nine ten".split()  # noqa: SIM905
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_MONTH = """jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?
    |oct(?:ober)?|(?:nov|dec)(?:ember)?"""
_YEAR = r"(?:19|20)\d\d"
_PHRASE = re.compile(
    rf"""(?<![\w./-])(?:
    (?P<iso_year>{_YEAR})-(?P<iso_month>\d\d)(?:-(?P<iso_day>\d\d))?
    |(?:(?P<day>\d\d?)(?:st|nd|rd|th)?\s(?:of\s)?|(?P<lead>in|of|during|since|from|early|late|mid|last)[\s-])?
        (?P<month>{_MONTH})\b(?:\s(?P<day_after>\d\d?)(?:st|nd|rd|th)?\b)?(?:,?\s?(?P<year>{_YEAR}))?
    |(?:in|of|during|since|from|early|late|spring|summer|autumn|fall|winter)\s(?P<whole_year>{_YEAR})
    |(?P<today>today|tonight|this\s(?:morning|afternoon|evening))|(?P<yesterday>yesterday|last\snight)
    |(?P<which>last|this)\s(?P<calendar>week|month|year)(?:end)?(?!\s(?:of|before)\b)
    |(?P<count>\d\d?|{"|".join(_COUNTS)})\s(?P<unit>{"|".join(_UNIT_DAYS)})s?\sago
    )(?![\w/-])""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_TELLS_TIME = re.compile(
    rf"""\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|the\sother\sday|years|months|weeks|{_YEAR}
    |(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?!may\b)(?:{_MONTH})
    |(?:last|next|this|past)\s(?:week|weekend|month|year|night|morning|spring|summer|autumn|fall|winter))\b""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Period:
    """From `first` to `last`, both included. With `is_yearly`, those days of any year."""

    first: date
    last: date
    is_yearly: bool = False

    def nearness(self, day: date) -> float:
        """1 for a day within the period, and falling towards 0 on either side."""
        years = (day.year - 1, day.year) if self.is_yearly else (self.first.year,)
        return max(self._nearness_in(year, day) for year in years if year)

    def holds(self, other: Period) -> bool:
        """Whether `other` is this period, a part of it, or a week or so around it."""
        if (other.last - other.first).days > max((self.last - self.first).days, 7):
            return False
        outer, inner = (other, self) if other.is_yearly else (self, other)
        year = inner.first.year if outer.is_yearly else outer.first.year
        first, last = outer._in(year)
        return first <= inner.last.toordinal() and inner.first.toordinal() <= last

    def _in(self, year: int) -> tuple[int, int]:
        first = date(year, self.first.month, 1).toordinal() + self.first.day - 1
        return first, first + (self.last - self.first).days

    def _nearness_in(self, year: int, day: date) -> float:
        (first, last), number = self._in(year), day.toordinal()
        return math.exp(min(0, (number - first) / _DAYS_OF_NOTICE, (last - number) / _DAYS_TO_TELL))


def named_periods(text: str, today: date) -> Iterator[Period]:
    """The periods in `text`, where "yesterday" and the like count from `today`."""
    for phrase in _PHRASE.finditer(text):
        with suppress(ValueError, OverflowError):  # as in "31 February"
            if period := _dated(phrase) or _relative(phrase, today):
                yield period


def tells_time(text: str) -> bool:
    return bool(_TELLS_TIME.search(text))


def _dated(phrase: re.Match[str]) -> Period | None:
    if phrase["whole_year"]:
        return _year(date(int(phrase["whole_year"]), 1, 1))
    year, day = (
        phrase["iso_year"] or phrase["year"],
        phrase["iso_day"] or phrase["day"] or phrase["day_after"],
    )
    # Alone, "may", "march" and "April" are as often a verb or a name.
    if not (year or day or phrase["lead"]):
        return None
    month = int(phrase["iso_month"] or _MONTHS.index(phrase["month"][:3].lower()) + 1)
    first = date(int(year or _LEAP_YEAR), month, int(day or 1))
    return Period(first, first if day else _month(first).last, is_yearly=not year)


def _relative(phrase: re.Match[str], today: date) -> Period | None:
    if phrase["today"] or phrase["yesterday"]:
        day = today - timedelta(bool(phrase["yesterday"]))
        return Period(day, day)
    if phrase["unit"]:
        count, days = phrase["count"].lower(), _UNIT_DAYS[phrase["unit"].lower()]
        middle = today - timedelta(days * (int(count) if count.isdigit() else _COUNTS.index(count) + 1))
        return Period(middle - timedelta(days // 2), middle + timedelta(days // 2))
    if phrase["calendar"]:
        around = {"week": _week, "month": _month, "year": _year}[phrase["calendar"].lower()]
        present = around(today)
        return around(present.first - timedelta(1)) if phrase["which"].lower() == "last" else present
    return None


def _week(day: date) -> Period:
    monday = day - timedelta(day.weekday())
    return Period(monday, monday + timedelta(6))


def _month(day: date) -> Period:
    return Period(day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1]))


def _year(day: date) -> Period:
    return Period(date(day.year, 1, 1), date(day.year, 12, 31))
