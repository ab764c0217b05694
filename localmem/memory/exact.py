"""Finds an identifier or a name as it is written."""

import hashlib
import unicodedata

import regex

from localmem.memory.passages import MAX_PASSAGE_CHARACTERS

# In these scripts a word runs straight into the next, or into its particle.
_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]]"
_JOINER = r"[-./@\\]"
_JOINED = regex.compile(rf"{_LETTER}++(?:(?:{_JOINER}|[:+])++{_LETTER}++)*+", regex.V1)
_MARK_OF_IDENTIFIER = regex.compile(r"[\d@_/\\]|\w\w\.\w|-\w+-")
# Amounts, ordinals, times and dates have those marks too, but asking with one is not asking for it.
_ORDINARY = regex.compile(
    r"""\d{1,3}(?:[.:/-]\d\d?)?\p{L}{0,2} | \d{1,3}(?:-\p{L}+)+ | (?:19|20)\d\d(?:s|(?:-\d\d){1,2})?
    | and/or | s?he/s?he | \p{L}+/\p{L}""",
    regex.VERBOSE,
)


def identifiers(text: str) -> frozenset[int]:
    """A hash of each code, long number, address, path and file name in `text`, in any letter case."""
    words = _JOINED.findall(unicodedata.normalize("NFKC", text).casefold())
    # A path holds its file's name, and "id:48213" its number.
    words += [part for word in words if not word.isalnum() for part in regex.split(r"[/\\:]", word)]
    return frozenset(
        number_for(word)
        for word in words
        if _MARK_OF_IDENTIFIER.search(word) and not _ORDINARY.fullmatch(word)
    )


def number_for(text: str) -> int:
    """A positive 63-bit hash, which unlike `text` is safe in SQL."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1


def whole(text: str) -> regex.Pattern[str]:
    """Matches `text` in any letter case, but not inside a word, nor a code inside a longer code."""
    joiner = f"{_JOINER}?" if regex.search(rf"\d|\w{_JOINER}\w", text) else ""
    before = f"(?<!{_LETTER}{joiner})" if regex.match(_LETTER, text[0], regex.V1) else ""
    after = f"(?!{joiner}{_LETTER})" if regex.match(_LETTER, text[-1], regex.V1) else ""
    return regex.compile(before + regex.escape(text) + after, regex.V1 | regex.IGNORECASE)


def excerpt(text: str, start: int, end: int) -> str:
    """All of a short `text`; of a long one, the line that holds the span, cut to the size of a passage."""
    if len(text) <= MAX_PASSAGE_CHARACTERS:
        return text.strip()
    margin = max(MAX_PASSAGE_CHARACTERS - (end - start), 0) // 2
    before, after = text[max(start - margin, 0) : start], text[end : end + margin]
    return (before.rpartition("\n")[2] + text[start:end] + after.partition("\n")[0]).strip()
