"""The words that the full-text index sees in a text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import lancedb

# ICU finds the words of scripts that have no spaces. The length admits hashes and keys.
TOKENIZER: dict[str, Any] = {
    "base_tokenizer": "icu/split",
    "stem": True,
    "remove_stop_words": True,
    "max_token_length": 256,
}
_HANGUL_PAIRS = re.compile("(?=([가-힣]{2}))")
_STRAY_LETTER = re.compile("[a-z]")
_DIVIDER = "80417350962285071943"


def terms(text: str, identifiers: Iterable[int] = ()) -> str:
    """`text` with one spelling for accents, ligatures and full-width digits, and `identifiers` as words."""
    text = unicodedata.normalize("NFKC", text)
    # Korean joins particles to its nouns, and ICU leaves them on. Pairs of syllables match regardless.
    return " ".join([text, *_HANGUL_PAIRS.findall(text), *map(str, identifiers)])


@lru_cache(4096)
def has_content(text: str) -> bool:
    """Whether `text` has more than stop words, punctuation and the stray letters of "I'm" and "Ana's"."""
    return have_content([text])[0]


def have_content(texts: Sequence[str]) -> list[bool]:
    """`has_content` for many texts in one call, since each call builds a tokenizer."""
    joined = "".join(f" {_DIVIDER} {text.replace(_DIVIDER, '0')}" for text in texts)
    found: list[bool] = []
    for word in lancedb.tokenize(joined, **TOKENIZER) if texts else ():
        if word.text == _DIVIDER:
            found.append(False)
        elif not _STRAY_LETTER.fullmatch(word.text):
            found[-1] = True
    return found
