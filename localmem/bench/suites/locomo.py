"""LoCoMo (Maharana et al. 2024): questions about long conversations, which an agent has imported."""

import re
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from localmem.agent.functions import DECLARED
from localmem.bench.cases import Case, digest, form_failure
from localmem.bench.contestant import Contestant
from localmem.bench.failures import Failure
from localmem.bench.suites.turns import new_memory, take_turn
from localmem.errors import LocalmemError
from localmem.memory.history_files import read_path
from localmem.memory.importing import import_messages
from localmem.memory.store import Memory

CATEGORIES = {1: "multi_hop", 2: "temporal", 3: "open_domain", 4: "single_hop"}  # 5 has no answers
MANNER = "Answer in a few words."
ENOUGH_F1 = 0.5


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    category: int
    evidence: tuple[str, ...]  # the ids of messages


@dataclass(frozen=True)
class Conversation:
    name: str
    messages: list[dict[str, str]]
    questions: list[Question]  # those that have an answer, and evidence for it


@dataclass(frozen=True)
class LocomoCase(Case):
    conversation: Conversation
    version: str  # of the conversation
    question: Question

    def shown(self) -> dict[str, Any]:
        context = f"Conversation {self.conversation.name} ({self.version})"
        return {"question": self.question.text, "context": context, "expected": self.question.answer}

    def attempt(self, model: Contestant, scratch: Path) -> Failure | None:
        indexed = scratch / self.version
        if not indexed.exists():
            with new_memory(Memory, scratch / "draft" / self.version) as memory:
                import_messages(memory.record, self.conversation.messages)
                memory.update_index()
            memory.folder.rename(indexed)
        # A copy, or the agent would find its earlier answers.
        with (
            tempfile.TemporaryDirectory(dir=scratch) as root,
            Memory(shutil.copytree(indexed, Path(root, "a"))) as memory,
        ):
            reply = take_turn(model, memory, f"{self.question.text} {MANNER}", model.spec.memory)
        if f1(reply.text, self.question.answer) >= ENOUGH_F1:
            return None
        has_looked = reply.calls or model.spec.memory == "guided"
        fallback = Failure.WRONG_VALUE if has_looked else Failure.MISSED_CALL
        return form_failure(model.sitting.answers, DECLARED) or fallback


def f1(answer: str, truth: str) -> float:
    given, wanted = (
        Counter(word for word in re.findall(r"\w+", text.lower()) if word not in ("a", "an", "the", "and"))
        for text in (answer, truth)
    )
    return 2 * (given & wanted).total() / max(given.total() + wanted.total(), 1)


def load(path: Path) -> list[LocomoCase]:
    return [
        LocomoCase(f"{talk.name}_{number}", CATEGORIES[question.category], talk, version, question)
        for talk in read_conversations(path)
        for version in [digest(talk.messages)]
        for number, question in enumerate(talk.questions)
    ]


def read_conversations(path: Path) -> list[Conversation]:
    """The makers' locomo10.json, or one conversation a line with its `name`. It may be gzipped."""
    if not path.is_file():
        raise LocalmemError(f"{path} is not a file. Give the path of locomo10.json.")
    conversations = []
    for place, item in read_path(path):
        try:
            conversations.append(_conversation(item))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise LocalmemError(
                f"{place}: This is not a LoCoMo conversation ({error!r:.80}). Give the makers' locomo10.json."
            ) from None
    return conversations


def _conversation(item: dict[str, Any]) -> Conversation:
    sessions = item.get("conversation", item)
    messages = [
        {
            "id": turn["dia_id"],
            "role": "user",
            "name": turn["speaker"],
            "content": f"{turn['text']} {turn.get('blip_caption', '')}".strip(),
            "time": datetime.strptime(sessions[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").isoformat(),
        }
        for session in takewhile(sessions.__contains__, (f"session_{number}" for number in count(1)))
        for turn in sessions[session]
    ]
    questions = [
        Question(one["question"], str(one["answer"]), one["category"], tuple(dict.fromkeys(evidence)))
        for one in item["qa"]
        # A few entries hold several ids in one string.
        if (evidence := re.findall(r"D\d+:\d+", " ".join(one.get("evidence", []))))
        and one["category"] in CATEGORIES
    ]
    return Conversation(str(item.get("sample_id") or item["name"]), messages, questions)
