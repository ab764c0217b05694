"""Lasting facts in a user's message: one small question, under a grammar that admits only their words."""

import re
from dataclasses import dataclass
from itertools import pairwise

from localmem.agent.wording import with_negation
from localmem.grammar.tree import Chars, Literal, Node, choice, optional, repeat, rule, sequence
from localmem.inference.forms import Form
from localmem.inference.messages import Turn

MAX_MESSAGE = 1500  # characters. A longer message is a pasted text more often than it is about the user
MAX_FACTS = 4
_MAX_VALUE_WORDS = 8
_MAX_TOPIC_WORDS = 5
_NONE = "none"

_WORD = re.compile(r"[+#@$€£]?\w+(?:[-'’.,:/@+]\w+)*[+#%]*")
_LETTER = Chars(((ord("a"), ord("z")),))

_INSTRUCTIONS = (
    "List the lasting personal facts that the message states, one a line, as `topic: value`. "
    "Copy each value from the message. Answer `none` for small talk, requests, wishes and make-believe."
)
_EXAMPLES = (
    ("Hey there, I'm Omar!", "name: Omar"),
    ("ok great, see you", _NONE),
    ("I'm a teacher and I live in Perth.", "job: teacher\ncity: Perth"),
    ("I need a poem about Paris.", _NONE),
    ("We got a cat, Pixel. He's a Siamese.", "cat's name: Pixel\ncat's breed: Siamese"),
    ("I'm flying to Rome on Friday.", "trip: Rome on Friday"),
    ("My sister Lena works as a pilot.", "sister Lena's job: pilot"),
    ("I used to drive a Fiat, now it's a Volvo.", "car: Volvo"),
    ("I'm so tired today, lol", _NONE),
    ("My front gate code is 9021, don't let me forget.", "front gate code: 9021"),
    ("I just watched a video about sharks.", _NONE),
    ("I can't eat gluten. I play tennis on Mondays.", "cannot eat: gluten\nhobby: tennis on Mondays"),
    ("Guess what, we just relocated to Oslo!", "city: Oslo"),
)


@dataclass(frozen=True)
class Fact:
    topic: str
    value: str


def question(text: str) -> list[Turn]:
    shown = [(Turn("user", f"Message: {given}"), Turn("assistant", answer)) for given, answer in _EXAMPLES]
    return [
        Turn("system", _INSTRUCTIONS),
        *(t for pair in shown for t in pair),
        Turn("user", f"Message: {text}"),
    ]


def answer_form(text: str) -> Form:
    """A value is a run of words from `text`. A topic is plain lower-case words, or words from `text`."""
    words = list(_WORD.finditer(text))
    own_word = choice(
        map(Literal, dict.fromkeys(word.group() for word in words if not word.group().islower()))
    )
    topic_word = rule("word", sequence(choice([repeat(_LETTER, 1, 20), own_word]), optional(Literal("'s"))))
    topic = sequence(topic_word, repeat(sequence(Literal(" "), topic_word), 0, _MAX_TOPIC_WORDS - 1))
    runs = (_run(text, words[start : start + _MAX_VALUE_WORDS]) for start in range(len(words)))
    fact = rule("fact", sequence(topic, Literal(": "), choice(runs)))
    facts = sequence(fact, repeat(sequence(Literal("\n"), fact), 0, MAX_FACTS - 1))
    return Form(sequence(optional(Literal(" ")), choice([Literal(_NONE), facts])))


def read_facts(answer: str, text: str) -> list[Fact]:
    pairs = [
        (topic, value) for topic, _, value in (line.partition(": ") for line in answer.split("\n")) if value
    ]
    names = {topic.removesuffix("'s name"): value for topic, value in pairs if topic.endswith("'s name")}
    affirmed, negated = [], []
    for topic, value in dict.fromkeys(pairs):
        # "friend Zoë's city" cannot be mistaken for another friend's.
        owner, mark, attribute = topic.partition("'s ")
        if owner in names and attribute != "name":
            topic = f"{owner} {names[owner]}{mark}{attribute}"
        whole = with_negation(value, text)
        (affirmed if whole == value else negated).append(Fact(topic, whole))
    # "I quit the bakery, I'm a nurse" states one job.
    return affirmed + [fact for fact in negated if all(fact.topic != other.topic for other in affirmed)]


def _run(text: str, words: list[re.Match[str]]) -> Node:
    """The first of `words`, and any number of those after it."""
    rest: Node = Literal("")
    for previous, word in reversed(list(pairwise(words))):
        gap = text[previous.end() : word.start()]
        rest = optional(sequence(Literal(gap + word.group()), rest)) if gap.isprintable() else Literal("")
    return sequence(Literal(words[0].group()), rest)
