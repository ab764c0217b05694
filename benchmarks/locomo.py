"""Reads LoCoMo (Maharana et al. 2024), one conversation a line, as messages to import and questions."""

import gzip
import json
import re
from dataclasses import dataclass
from datetime import datetime
from itertools import count, takewhile

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}


@dataclass(frozen=True)
class Question:
    """`evidence` holds the ids of messages. An adversarial question has no `answer`."""

    text: str
    answer: str | None
    category: int
    evidence: tuple[str, ...]


@dataclass(frozen=True)
class Conversation:
    name: str
    messages: list[dict]
    questions: list[Question]

    @property
    def answerable(self):
        """The questions that recall is measured on."""
        return [question for question in self.questions if question.category != 5 and question.evidence]


def load(path):
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8") as lines:
        return [_conversation(json.loads(line)) for line in lines if line.strip()]


def _conversation(raw):
    messages = []
    for session in takewhile(raw.__contains__, (f"session_{number}" for number in count(1))):
        time = datetime.strptime(raw[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
        messages += [
            {
                "id": turn["dia_id"],
                "role": "user",
                "name": turn["speaker"],
                "content": f"{turn['text']} {turn.get('blip_caption', '')}".strip(),
                "time": time.isoformat(),
            }
            for turn in raw[session]
        ]
    return Conversation(raw["name"], messages, [_question(question) for question in raw["qa"]])


def _question(raw):
    # A few entries hold several ids in one string.
    evidence = dict.fromkeys(re.findall(r"D\d+:\d+", " ".join(raw.get("evidence", []))))
    answer = str(raw["answer"]) if "answer" in raw else None
    return Question(raw["question"], answer, raw["category"], tuple(evidence))
