"""Runs schemathesis against a real server, with the ids of a real agent, and fails on any 500.

python -m benchmarks.fuzzing [--examples 30]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.server.serving import MODEL, running

# Most requests name things that exist, and have no made-up field.
# Those things are never deleted, or the rest would miss.
HOOKS = """
import random, re, schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    if case.method == "DELETE" and case.path.endswith(("{{agent_id}}", "{{block_id}}")):
        kept = {known!r}.values()
        case.path_parameters.update({{k: "other" for k, v in case.path_parameters.items() if v in kept}})
    elif random.random() < 0.7:
        case.path_parameters.update({{k: v for k, v in {known!r}.items() if k in case.path_parameters}})
        if isinstance(case.body, dict):
            case.body = {{k: v for k, v in case.body.items() if re.fullmatch("[a-z_]{{4,}}", k)}}
            if case.path.endswith("completions"):
                case.body |= {{"model": random.choice([{model!r}, "agent:fuzzed"]), "max_tokens": 4}}
                case.body["messages"] = [{{"role": "user", "content": "Hi"}}]
            else:
                case.body.pop("model", None)
                if "/messages" in case.path:
                    case.body.setdefault("input", "Hi")
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--examples", default="30")
    examples = parser.parse_args().examples
    settings = f'[models."{MODEL}"]\ncontext = 768\n'
    with tempfile.TemporaryDirectory() as folder, running(Path(folder, "home"), settings=settings) as server:
        agent, block = (
            server.letta.agents.create(name="fuzzed"),
            server.letta.blocks.create(label="team", value=""),
        )
        known = {"agent_id": agent.id, "name": "fuzzed", "block_id": block.id, "label": "human"}
        Path(folder, "hooks.py").write_text(HOOKS.format(known=known, model=MODEL))
        Path(folder, "schemathesis.toml").write_text('hooks = "hooks"\n')
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        command += ["--checks", "not_a_server_error", "--max-examples", examples, "--seed", "1"]
        command += ["--phases", "coverage,fuzzing", "--request-timeout", "60"]
        status = subprocess.run(command, cwd=folder).returncode
        print(f"{len(server.said('fuzzed'))} messages reached the agent's chat.")
    sys.exit(status)


if __name__ == "__main__":
    main()
