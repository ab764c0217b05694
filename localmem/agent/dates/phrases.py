"""Finds the phrases of `words` in a sentence, by table, so that time is in proportion to its length."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

from localmem.agent.dates.meanings import UNITS, Meaning, Month, Offset, Unit, Week, Weekday, Weekend
from localmem.agent.dates.words import ENGLISH, LANGUAGES, MONTHS, WEEKDAYS, Language

_MOST_WORDS = 6
_LARGEST_COUNT = 99
_CAPITALISED_ANYWAY = {"i", "i'm", "i'll", "i've", *WEEKDAYS.split("|"), *MONTHS.split("|")}
_NOT_POSSESSIVE = {"it's", "that's", "he's", "she's"}


@dataclass(frozen=True)
class _Entry:
    meaning: Meaning | None  # None for an idiom
    not_after: frozenset[str]
    not_before: frozenset[str]
    companions: frozenset[str]


def plain(word: str) -> str:
    return word.lower().replace("’", "'")


def find_phrases(written: list[str]) -> Iterator[tuple[int, Meaning]]:
    """For each phrase that is surely a date, the index of its last word and its meaning."""
    words = list(map(plain, written))
    present, start = set(words), 0
    while start < len(words):
        end, entry = _longest_at(words, start)
        if (
            entry
            and entry.meaning
            and (not entry.companions or entry.companions & present)
            and not _is_title(written, start)
            and not _is_bound(entry, words[max(start - 3, 0) : start], words[end : end + 3])
        ):
            yield end - 1, entry.meaning
        start = end


def _longest_at(words: list[str], start: int) -> tuple[int, _Entry | None]:
    for end in range(min(start + _MOST_WORDS, len(words)), start, -1):
        if entry := _table().get(" ".join(words[start:end])):
            return end, entry
    return start + 1, None


def _is_title(written: list[str], start: int) -> bool:
    """As "USA Today" is, and "Tomorrow Never Dies"."""
    is_named = [w[0].isupper() and plain(w) not in _CAPITALISED_ANYWAY for w in written[start : start + 3]]
    follows_a_word = start > 0 and written[start - 1][-1].isalnum()
    return is_named[0] if follows_a_word else is_named == [True] * 3


def _is_bound(entry: _Entry, before: list[str], after: list[str]) -> bool:
    """Whether its neighbours make the phrase something else."""
    if before and before[-1].endswith("'s") and before[-1] not in _NOT_POSSESSIVE:  # "Tom's last week"
        return True
    if isinstance(entry.meaning, Weekday | Month) and " ".join(after).removeprefix("the ")[:1].isdigit():
        return True  # "on Friday the 13th"
    return any(
        " ".join(before[-n:]) in entry.not_after or " ".join(after[:n]) in entry.not_before for n in (1, 2, 3)
    )


@cache
def _table() -> dict[str, _Entry]:
    table = {}
    for language in LANGUAGES:
        not_after, not_before = _expand(language.not_after, language), _expand(language.not_before, language)
        for phrase, meaning in _meanings(language):
            companions = frozenset(_split(language.companions.get(phrase, "")))
            table[phrase] = _Entry(meaning, not_after, not_before, companions)
    return table


def _meanings(language: Language) -> Iterator[tuple[str, Meaning | None]]:
    iso = language is not ENGLISH
    fixed = (language.days, language.weeks, language.months, language.years)
    for unit, phrases in zip(UNITS, fixed, strict=True):
        for steps, listed in phrases.items():
            meaning = Week(steps, iso) if unit == "week" else Offset(unit, steps, iso)
            yield from ((phrase, meaning) for phrase in _split(listed))
    yield from _counted(language, iso)
    if language is ENGLISH:
        yield from _named()
    yield from ((idiom, None) for idiom in _expand(language.idioms, language))


def _counted(language: Language, iso: bool) -> Iterator[tuple[str, Meaning]]:
    kinds = ((language.back, -1, False), (language.ahead, 1, False), (language.ahead_if_future, 1, True))
    spans = list(product(_counts(language).items(), _units(language).items()))
    for templates, sign, needs_future in kinds:
        for template, ((count, number), (word, unit)) in product(_split(templates), spans):
            is_rough = unit == "week" or "couple" in count
            offset = Offset(unit, sign * number, iso, is_rough, needs_future)
            yield template.format(count=count, unit=word), offset


def _named() -> Iterator[tuple[str, Meaning]]:
    for relation, (number, name) in product(("last", "next", "this", "on"), enumerate(_split(WEEKDAYS))):
        yield f"{relation} {name}", Weekday(relation, number)
    for relation in ("last", "next", "this"):
        yield f"{relation} weekend", Weekend(relation)
    for number, name in enumerate(_split(MONTHS), 1):
        yield f"last {name}", Month(-1, number)
        yield f"next {name}", Month(1, number)


def _counts(language: Language) -> dict[str, int]:
    rows = enumerate(language.counts.split(", "), 1)
    digits = {str(number): number for number in range(1, _LARGEST_COUNT + 1)}
    return digits | {word: number for number, forms in rows for word in _split(forms)}


def _units(language: Language) -> dict[str, Unit]:
    rows = zip(UNITS, language.units.split(", "), strict=True)
    return {word: unit for unit, forms in rows for word in _split(forms)}


def _expand(templates: str, language: Language) -> frozenset[str]:
    """Every phrase that the templates stand for."""
    phrases = set(_split(templates))
    for slot, words in (
        ("{count}", _counts(language)),
        ("{unit}", _units(language)),
        ("{weekday}", _split(WEEKDAYS)),
    ):
        phrases = {
            phrase.replace(slot, word) for phrase in phrases for word in (words if slot in phrase else [""])
        }
    return frozenset(phrases)


def _split(listed: str) -> list[str]:
    return listed.split("|") if listed else []
