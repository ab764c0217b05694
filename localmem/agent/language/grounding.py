"""Whether the names, numbers and codes in a text are in its source."""

import re
import unicodedata

# A number, a word that does not begin a sentence, or a word that is a whole line.
_PARTICULAR = re.compile(r"\d+|(?:(?<=[\w,:;] )|(?<=[(\"'“‘-]))[^\W\d_]+|^[^\W\d_]+(?=\W*$)", re.M)
_ALWAYS_KNOWN = {"i", "user", "human", "assistant"}
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"


def unfounded(text: str, source: str) -> list[str]:
    """The numbers and capitalised words of `text` that `source` lacks, in any case and with any accents."""
    words = set(re.findall(r"\d+|[^\W\d_]+", _plain(f"{source} {source.replace(',', '')}"))) | _ALWAYS_KNOWN
    words |= in_digits(words)
    particulars = (word for word in _PARTICULAR.findall(text) if word[0].isdigit() or word[0].isupper())
    return list(dict.fromkeys(word for word in particulars if _plain(word) not in words))


def in_digits(words: set[str]) -> set[str]:
    return {str(number) for number, word in enumerate(_NUMBER_WORDS.split()) if word in words}


def _plain(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
