"""Finds an identifier or a name as it is written."""

import regex

from localmem.memory.passages import MAX_PASSAGE_CHARACTERS

# In these scripts a word runs straight into the next, or into its particle.
_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]]"
_JOINER = r"[-./@\\]"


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
