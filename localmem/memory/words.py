"""The words that carry a sentence, for telling whether two are about the same thing."""

import re

# A word, or a code with its joiners. Chinese and Japanese have no spaces, and go by the character.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\w+(?:[-./@:+]\w+)*")
_STEM = 5
_ENGLISH = """a about after again all also am an and any anything are as at be been before being but by call
    called can could d did didn do does don for from get go goes going gone got had has have he her here him
    his how i if im in into is it its ive just know like ll m many me more much my name named no not now of
    off on one or other our out over re remember remind s said say she should so some t tell than that the
    their them then there these they this those to told too up us use used ve very was we well were what
    whats when where which who whom whose why will with would yet you your"""
# Spanish, French, German, Portuguese, Italian, Dutch, Polish, Swedish, Turkish and Indonesian.
_FOREIGN = """el la los las un una de del en y que qué es mi mis por para con se cómo cuál dónde cuándo soy
    tengo muy gracias pero nos yo le les des du et je j est mon ma mes au à l quel quelle suis ai nous pas
    où merci avec der die das ich ist und ein eine mein meine wie wo wann habe bin nicht wir mit danke gute
    für os um uma eu meu minha é em na da não sou tenho il di e è sono ho mio mia che non ik het een mijn
    heb ben jest mam nie się mój moja jag är och min har bir benim saya aku di yang"""
_ENGLISH_WORDS, _FOREIGN_WORDS = set(_ENGLISH.split()), set(_FOREIGN.split())
_IN_BOTH = {"a", "am", "an", "me", "in", "no", "so", "was", "do", "as", "d", "m", "s", "t", "on", "i", "also"}


def is_foreign(text: str) -> bool:
    """Whether a sentence is probably not in English, going by its script and its commonest words."""
    if len(re.findall(r"[^\W\d_\0-\u024f]", text)) * 3 > len(re.findall(r"\w", text)):
        return True
    words = _WORD.findall(text)
    english = sum(word.casefold() in _ENGLISH_WORDS - _IN_BOTH or word == "I" for word in words)
    marks = sum(word in _FOREIGN_WORDS for word in words) + len(re.findall(r"[¿¡]|\b[a-z]*[ß-öø-ž]\w+", text))
    # With a capital, the word may be a name: "Ben", "Los Angeles".
    return marks > 0 and marks + (words[:1] != [] and words[0].casefold() in _FOREIGN_WORDS) > english


def content_words(text: str) -> list[str]:
    """The uncommon words in their order, in lower case but for codes."""
    words = (word for word in _WORD.findall(text) if word.casefold() not in _ENGLISH_WORDS)
    return [word.casefold().removesuffix("s") if word.isalpha() else word for word in words]


def stems(text: str) -> set[str]:
    """Uncommon words, cut short so that their forms agree. Numbers and codes stay whole."""
    return {word[:_STEM] if word.isalpha() else word.casefold() for word in content_words(text)}


def codes(text: str) -> list[str]:
    """The words with a digit in them."""
    return [word for word in _WORD.findall(text) if re.search(r"\d", word)]


def shape(code: str) -> str:
    """The same for codes of one kind, such as "AB-12" and "CD-34"."""
    return re.sub(r"\d", "9", re.sub(r"[^\W\d]", "a", code))
