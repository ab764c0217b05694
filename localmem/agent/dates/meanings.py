"""What a phrase means on a given day. Where that is in doubt it gives both readings, or none."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from localmem.agent.dates.tense import Tense
from localmem.agent.dates.words import MONTHS

Unit = Literal["day", "week", "month", "year"]
UNITS: tuple[Unit, ...] = ("day", "week", "month", "year")

_SATURDAY, _SUNDAY = 5, 6


@dataclass(frozen=True)
class Offset:
    """So many days, weeks, months or years from now. `iso` writes it without English words."""

    unit: Unit
    steps: int
    iso: bool
    is_rough: bool = False
    needs_future: bool = False

    def on(self, today: date, tense: Tense) -> str | None:
        if self.needs_future and tense != "future":
            return None
        about = ("~" if self.iso else "about ") if self.is_rough else ""
        if self.unit == "year":
            return f"{about}{today.year + self.steps}"
        if self.unit == "month":
            return about + _month(today.year, today.month + self.steps, self.iso)
        return about + _day(today + timedelta(self.steps * (7 if self.unit == "week" else 1)), self.iso)


@dataclass(frozen=True)
class Week:
    """Last, this or next week, from its Monday."""

    steps: int
    iso: bool

    def on(self, today: date, tense: Tense) -> str | None:
        if today.weekday() == _SUNDAY:  # people disagree about which week that is in
            return None
        monday = today + timedelta(7 * self.steps - today.weekday())
        return f"{monday}/{monday + timedelta(6)}" if self.iso else f"the week of {_day(monday)}"


@dataclass(frozen=True)
class Weekday:
    """As in "last Friday" or "on Friday". `number` is 0 for Monday."""

    relation: str
    number: int

    def on(self, today: date, tense: Tense) -> str | None:
        if self.relation in ("this", "on") and today.weekday() == self.number:
            return None
        return " or ".join(map(_day, _readings(self.relation, self.number, today, tense))) or None


@dataclass(frozen=True)
class Weekend:
    """Last, this or next weekend, from its Saturday."""

    relation: str

    def on(self, today: date, tense: Tense) -> str | None:
        if today.weekday() == _SUNDAY:
            today -= timedelta(1)
        is_now = self.relation == "this" and today.weekday() == _SATURDAY
        saturdays = [today] if is_now else _readings(self.relation, _SATURDAY, today, tense)
        return "the weekend of " + " or ".join(map(_day, saturdays)) if saturdays else None


@dataclass(frozen=True)
class Month:
    """As in "last May". `sign` is -1 for last and 1 for next, and `number` is 1 for January."""

    sign: int
    number: int

    def on(self, today: date, tense: Tense) -> str | None:
        distance = self.sign * (self.number - today.month) % 12 or 12
        month = today.month + self.sign * distance
        # In January, "next March" is to some the one after the coming one.
        months = [month, month + 12 * self.sign] if 1 <= month <= 12 and distance <= 2 else [month]
        return " or ".join(_month(today.year, month) for month in sorted(months))


Meaning = Offset | Week | Weekday | Weekend | Month


def _readings(relation: str, weekday: int, today: date, tense: Tense) -> list[date]:
    """The days that last, next, this or on such a weekday can be."""
    is_ahead = relation == "next" or tense == "future" or (relation, tense) == ("this", "present")
    if relation in ("this", "on") and not is_ahead and tense != "past":
        return []
    sign = 1 if is_ahead and relation != "last" else -1
    distance = sign * (weekday - today.weekday()) % 7 or 7
    nearest = today + timedelta(sign * distance)
    # On a Tuesday, "next Friday" is to some the coming one, and to others that of next week.
    is_close = distance == 1 or nearest.isocalendar().week == today.isocalendar().week
    if relation in ("last", "next") and is_close:
        return sorted([nearest, nearest + timedelta(7 * sign)])
    return [nearest]


def _day(day: date, iso: bool = False) -> str:
    return day.isoformat() if iso else f"{day.day} {_month(day.year, day.month)}"


def _month(year: int, month: int, iso: bool = False) -> str:
    """`month` may run past either end of the year."""
    years, index = divmod(month - 1, 12)
    return f"{year + years}-{index + 1:02}" if iso else f"{MONTHS.split('|')[index].title()} {year + years}"
