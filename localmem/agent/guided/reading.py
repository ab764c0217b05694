"""How a small model is given excerpts to answer from, and whether they answer at all."""

from localmem.agent.documents.excerpts import words_of
from localmem.agent.guided.aside import SmallQuestion
from localmem.agent.guided.focus import Sentence
from localmem.agent.guided.lookup import Part
from localmem.inference.model import Model
from localmem.inference.usage import Usage

_UNKNOWN = "unknown"
_STRESSED_WITHIN = 0.1
_JUDGED_WITHIN = 0.15
# The logarithm of the chance of "unknown" that is allowed, and what is taken off if no word of the question
# is in the excerpts. Paraphrase explains a few missing words, so it goes with the cube of their share.
_MAX_DOUBT, _FOR_MISSING_WORDS = -0.1, 4


def _shown(text: str, question: str) -> str:
    return f"Text: {text}\nQuestion: {question}"


_FERRY = "The ferry leaves Oban at 8:15 and takes fifty minutes."
_ROW = "model: T4; colour: red; cost: 120"
_RETRY = "retry(n) repeats the request up to n times. It raises GiveUp when all have failed."
_DRY = "The --dry flag prints what would be deleted, and deletes nothing."
READING_QUESTION = SmallQuestion(
    f"Answer each question with words from the text. If the text does not give the answer, say `{_UNKNOWN}`.",
    (_shown(_FERRY, "How long is the crossing?"), "fifty minutes"),
    (_shown(_FERRY, "How much is a ferry ticket?"), _UNKNOWN),
    (_shown("Adult members may borrow ten books at a time.", "How many DVDs can a member borrow?"), _UNKNOWN),
    (
        _shown("Ida Berg chairs the committee, which meets monthly.", "Who is the committee's treasurer?"),
        _UNKNOWN,
    ),
    (_shown(_RETRY, "Which exception do I get when retrying is over?"), "GiveUp"),
    (_shown(_ROW, "What is the price of the T4?"), "120"),
    (_shown(_ROW, "How tall is the T4?"), _UNKNOWN),
    (_shown("Bicycles may not be kept in the hall.", "Can I leave my bike in the hall?"), "no"),
    (_shown("Version 2 added streaming and a faster parser.", "What did version 3 add?"), _UNKNOWN),
    (_shown(_DRY, "how do I preview a clean-up"), "the --dry flag"),
)


def may_answer(model: Model, part: Part, usage: Usage) -> bool:
    """Shown a passage on the right topic, a small model answers from it whatever was asked."""
    leading = _leading(part.sentences, _JUDGED_WITHIN)
    title = (leading[0].excerpt.title or leading[0].excerpt.place.name)[:80]
    text = " ".join([f"{title}:", *(sentence.text for sentence in leading)])
    doubt = READING_QUESTION.log_chance(model, _shown(text, part.english), _UNKNOWN, usage)
    asked = words_of(part.english)
    missing = asked - words_of(" ".join(excerpt.shown for excerpt in part.excerpts))
    return doubt < _MAX_DOUBT - _FOR_MISSING_WORDS * (len(missing) / (len(asked) or 1)) ** 3


def view(part: Part, recalled: list[str], manner: str) -> str:
    """What stands in for the user's message. A small model believes what it has read last."""
    shown = [excerpt.shown for excerpt in reversed(part.excerpts)]
    if recalled:
        shown.insert(0, "\n".join(["I told you earlier:", *recalled]))
    if stressed := [sentence.text for sentence in _leading(part.sentences, _STRESSED_WITHIN)]:
        shown.append(" ".join(["Note especially:", *stressed]))
    how = "Answer from the text above" + ", in one sentence" * (part.is_brief and not manner)
    return "\n\n".join([*shown, f"{how}.\nQuestion: {part.question} {manner}".rstrip()])


def _leading(sentences: list[Sentence], margin: float) -> list[Sentence]:
    return [sentence for sentence in sentences[:2] if sentence.relevance > sentences[0].relevance - margin]
