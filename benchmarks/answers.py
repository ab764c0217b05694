"""Answer F1 on LoCoMo: the agent, beside the same model with only a recursive summary.

    python benchmarks/answers.py LOCOMO WORK [--questions 150] [--conversations 1] [--model NAME]

The questions are a seeded sample of categories 1 to 4, from the first conversations of the file. Each is put
to a fresh copy of the agent. Summaries and answers are kept in the folder WORK, so a run can be resumed.
"""

import argparse
import json
import os
import random
import shutil
from pathlib import Path
from statistics import mean

from localmem import Agent, Model
from localmem.bench.suites.locomo import MANNER, f1, read_conversations
from localmem.grammar.tree import Chars, Literal, repeat, sequence
from localmem.inference.forms import Form
from localmem.inference.messages import Turn

PART_TOKENS = 2000
SUMMARY_TOKENS = 300


def summarise(model, conversation):
    summary, part, day = "(nothing yet)", "", None
    # Left free, a small model carries the dialogue on. So it gets a start, and no second line.
    names = " and ".join(dict.fromkeys(message["name"] for message in conversation.messages))
    form = Form(sequence(Literal(names), repeat(Chars(((0x20, 0x2026),)), 1, None)))
    for message in conversation.messages:
        if day != (day := message["time"][:10]) or not part:
            part += f"[{day}]\n"
        part += f"{message['name']}: {message['content']}\n"
        if model.count_tokens(part) >= PART_TOKENS or message is conversation.messages[-1]:
            request = (
                f'Summary so far:\n"""{summary}"""\n\nNew messages:\n"""{part}"""\n\nUpdate the summary with '
                "the new messages, as one paragraph of at most 200 words. Keep earlier facts, and add "
                "who did what and when."
            )
            summary, part = model.answer(model.encode([Turn("user", request)]), form, SUMMARY_TOKENS).text, ""
            print(summary, flush=True)
    return summary


def ask_summary(model, conversation, question, work):
    kept = work / f"{conversation.name}.summary"
    if not kept.exists():
        kept.write_text(summarise(model, conversation), encoding="utf-8")
    system = {"role": "system", "content": f"Summary of a conversation:\n{kept.read_text(encoding='utf-8')}"}
    return model.call([system, {"role": "user", "content": question}], max_tokens=60).text


def ask_agent(model, conversation, question, work):
    agents = work / "agents"
    if not (agents / conversation.name / "index").exists():
        with Agent.open(conversation.name) as agent:
            agent.import_messages(conversation.messages)
            agent.search("index")
    shutil.rmtree(agents / "copy", ignore_errors=True)
    shutil.copytree(agents / conversation.name, agents / "copy")
    with Agent.open("copy", model) as agent:
        return agent.send(question).text


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--questions", type=int, default=150)
    parser.add_argument("--conversations", type=int, default=1)
    parser.add_argument("--model")
    parser.add_argument("--only", choices=["agent", "summary"])
    options = parser.parse_args()
    options.work.mkdir(exist_ok=True)
    os.environ["LOCALMEM_HOME"] = str(options.work)

    every = [(c, q) for c in read_conversations(options.locomo)[: options.conversations] for q in c.questions]
    sample = [every[i] for i in sorted(random.Random(0).sample(range(len(every)), options.questions))]
    with Model.load(options.model, context=4096) as model:
        for name, ask in {"summary": ask_summary, "agent": ask_agent}.items():
            if options.only not in (None, name):
                continue
            log = options.work / f"{name}.jsonl"
            log.touch()
            rows = [json.loads(line) for line in log.read_text().splitlines()]
            for conversation, question in sample[len(rows) :]:
                answer = ask(model, conversation, f"{question.text} {MANNER}", options.work)
                rows.append({"question": question.text, "truth": question.answer, "answer": answer})
                with log.open("a") as file:
                    print(json.dumps(rows[-1]), file=file)
            print(f"{name}: F1 {mean(f1(row['answer'], row['truth']) for row in rows):.3f} on {len(rows)}")


if __name__ == "__main__":
    main()
