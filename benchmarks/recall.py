"""Measures what search finds, beside plain LanceDB: python benchmarks/recall.py locomo.jsonl.gz

LoCoMo is by Maharana et al. 2024. Recall is the share of a question's evidence turns in the top 10.
"""

import argparse
import json
import os
import tempfile
import time
import tomllib
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

import numpy as np
from plain_lancedb import PlainTable
from scipy.optimize import minimize
from scipy.special import log_softmax

from localmem.bench.suites import locomo
from localmem.memory import ranking
from localmem.memory.embedder import load_embedder
from localmem.memory.importing import import_messages
from localmem.memory.store import Memory
from localmem.models.catalogue import find_embedder
from localmem.models.pull import pull

HERE = Path(__file__).parent
TOP = 10


def recall(found, question):
    return len(set(found[:TOP]) & set(question.evidence)) / len(question.evidence)


def mean(values):
    return round(float(np.mean(list(values))), 3)


class Search:
    """One question put to Memory.search, with the signals that it was ranked by, for fitting."""

    def __init__(self, memory, conversation, question):
        self.conversation, self.question = conversation.name, question
        with patch.object(ranking, "signals", wraps=ranking.signals) as spy:
            self.recall = recall([hit.id for hit in memory.search(question.text, limit=TOP)], question)
        signals = ranking.signals(*spy.call_args.args)
        positions = [passage.position for passage in spy.call_args.args[-1].passages]
        entries = memory.record.searchable.at(positions)
        self.ids = np.array([entries[position].given_id for position in positions])
        self.wanted = np.isin(self.ids, question.evidence) / len(question.evidence)
        self.signals = np.column_stack([signals[name] for name in ranking.FITTED])
        self.fixed = sum(weight * signals[name] for name, weight in ranking.FIXED.items())

    def recall_with(self, weights):
        return recall(
            self.ids[np.argsort(-(self.signals @ weights + self.fixed), kind="stable")], self.question
        )


def fit(searches):
    """The weights under which a softmax of the scores makes the evidence likeliest."""

    def loss(weights):
        total, gradient = 0, 0
        for search in searches:
            logs = log_softmax(search.signals @ weights)
            total -= search.wanted @ logs
            gradient += (np.exp(logs) * search.wanted.sum() - search.wanted) @ search.signals
        return total, gradient

    return minimize(loss, np.zeros(len(ranking.FITTED)), jac=True).x


def measure_locomo(conversations):
    searches = []
    for conversation in conversations:
        with Memory.open(conversation.name, create=True) as memory:
            import_messages(memory.record, conversation.messages)
            searches += [Search(memory, conversation, question) for question in conversation.questions]
    by_name = {
        c.name: [search for search in searches if search.conversation == c.name] for c in conversations
    }
    shipped = np.array(list(ranking.FITTED.values()))
    results = {
        "questions": len(searches),
        "recall": mean(search.recall for search in searches),
        "by_conversation": {name: mean(search.recall for search in own) for name, own in by_name.items()},
        "by_category": {
            name: {"questions": len(own), "recall": mean(own)}
            for number, name in locomo.CATEGORIES.items()
            if (own := [search.recall for search in searches if search.question.category == number])
        },
        "without_signal": {
            name: mean(search.recall_with(shipped * (np.arange(len(shipped)) != n)) for search in searches)
            for n, name in enumerate(ranking.FITTED)
        },
        "fitted_weights": dict(zip(ranking.FITTED, fit(searches).round(1).tolist(), strict=True)),
    }
    if len(conversations) > 1:
        left_out = {}
        for name, own in by_name.items():
            weights = fit([search for search in searches if search.conversation != name])
            left_out[name] = [search.recall_with(weights) for search in own]
        results["leave_one_out"] = mean(value for values in left_out.values() for value in values)
        results["leave_one_out_by_conversation"] = {name: mean(values) for name, values in left_out.items()}
    return results


def measure_peers(conversations, folder):
    """Each gets the speaker's name with the text, and the words get the date too: both help."""
    embedder, recalls = load_embedder(), defaultdict(list)
    for conversation in conversations:
        messages = conversation.messages
        texts = [f"{message['name']}: {message['content']}" for message in messages]
        dates = [datetime.fromisoformat(message["time"]) for message in messages]
        words = [f"{text} {day.day} {day:%B %Y}" for text, day in zip(texts, dates, strict=True)]
        table = PlainTable(folder / conversation.name, words, embedder.embed_passages(texts))
        for question in conversation.questions:
            vector = embedder.embed_query(question.text)
            for method in (table.vectors, table.full_text, table.hybrid_by_rank, table.hybrid_by_score):
                found = [messages[row]["id"] for row in method(question.text, vector, TOP)]
                recalls[method.__name__].append(recall(found, question))
    return {method: mean(values) for method, values in recalls.items()}


def cosines(query, texts):
    return load_embedder().embed_passages(texts) @ load_embedder().embed_query(query)


def measure_facts():
    """Short facts in a live chat and as notes: how many come first, and how well cosines separate."""
    facts = tomllib.loads((HERE / "recall_facts.toml").read_text(encoding="utf-8"))
    statements, _, questions = zip(*facts["english"], strict=True)
    firsts = defaultdict(list)

    def ask(kind, memory, pairs):
        firsts[kind] += [memory.search(question)[0].text == statement for statement, question in pairs]

    with Memory.open("chat", create=True) as chat, Memory.open("notes", create=True) as notes:
        for statement, reply, _ in facts["english"]:
            chat.record.add_message("user", statement)
            chat.record.add_message("assistant", reply)
            notes.record.add_note(statement)
        for memory in (chat, notes):
            ask(memory.name, memory, zip(statements, questions, strict=True))
        related = np.diagonal([cosines(question, statements) for question in questions])
        unrelated = np.max([cosines(message, statements) for message in facts["unrelated"]], axis=1)
    for language, rows in facts["languages"].items():
        with Memory.open(language, create=True) as memory:
            for statement, *_ in rows:
                memory.record.add_message("user", statement)
            ask("non_english_in_other_words", memory, [(row[0], row[1]) for row in rows])
            ask("non_english_sharing_a_word", memory, [(row[0], row[2]) for row in rows])
    return {kind: f"{sum(values)} of {len(values)}" for kind, values in firsts.items()} | {
        "median_related_cosine": mean([np.median(related)]),
        "highest_unrelated_cosine": mean([unrelated.max()]),
        "related_above_unrelated": mean((related[:, None] > unrelated).flat),
    }


def measure_cost(conversation):
    texts, embedder = [message["content"] for message in conversation.messages], load_embedder()
    start = time.process_time()
    embedder.embed_passages(texts)
    speed = len(texts) / (time.process_time() - start)
    size = sum(path.stat().st_size for path in pull(find_embedder()).rglob("*") if path.is_file())
    return {"megabytes": round(size / 1e6), "passages_per_cpu_second": round(speed)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="LoCoMo as JSON Lines, one conversation a line")
    parser.add_argument("--embedder", help="a hub repository; the peers are then left out")
    parser.add_argument("--query-prefix", default="")
    parser.add_argument("--passage-prefix", default="")
    parser.add_argument(
        "--save", type=Path, help="a JSON file to update, such as benchmarks/results/recall.json"
    )
    options = parser.parse_args()
    conversations = locomo.read_conversations(Path(options.data))
    with tempfile.TemporaryDirectory() as os.environ["LOCALMEM_HOME"]:
        home = Path(os.environ["LOCALMEM_HOME"])
        if options.embedder:
            chosen = {
                "name": options.embedder,
                "query_prefix": options.query_prefix,
                "passage_prefix": options.passage_prefix,
            }
            settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in chosen.items())
            (home / "models.toml").write_text(f"[embedder]\n{settings}")
        name = find_embedder().name
        results = {"locomo": measure_locomo(conversations), "facts": measure_facts()} | measure_cost(
            conversations[0]
        )
        if not options.embedder:
            results["plain_lancedb"] = measure_peers(conversations, home / "peers")
    print(json.dumps({name: results}, indent=2))
    if options.save:
        saved = json.loads(options.save.read_text()) if options.save.exists() else {}
        options.save.write_text(json.dumps(saved | {name: results}, indent=2) + "\n")


if __name__ == "__main__":
    main()
