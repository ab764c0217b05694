"""Writes cases with dozens of tools, to measure `max_tools` with `localmem bench`.

    python benchmarks/many_tools.py [--cases 24] > many.jsonl

Each is a request from the odd lines of BFCL's multiple set, offered the tools of them all. Only the choice of
function is scored.
"""

import argparse
import json

from localmem.bench.cases import sample
from localmem.bench.suites import bfcl


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", type=int, default=24)
    multiple = [case for case in bfcl.load(None, "odd") if case.category == "multiple"]
    cases = sample(multiple, parser.parse_args().cases, 0)
    tools = list({tool["name"]: tool for case in cases for tool in case.tools}.values())
    for case in cases:
        expect = [{"name": name} for name in case.wanted()]
        print(json.dumps({"id": case.id, "messages": case.messages, "tools": tools, "expect": expect}))


if __name__ == "__main__":
    main()
