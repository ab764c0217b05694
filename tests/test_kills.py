import json
import subprocess
import sys
from pathlib import Path

KILLS = Path(__file__).parents[1] / "benchmarks" / "kills.py"


def test_kills_lose_nothing_and_the_checks_can_fail(tmp_path):
    out = tmp_path / "kills.json"
    done = subprocess.run(
        [sys.executable, KILLS, "--kills", "4", "--out", out], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    result = json.loads(out.read_text())
    assert (result["faults"], list(result["landed in"])) == ([], ["chat", "ingest", "compaction", "forget"])
    assert list(result["damage that the checks noticed"].values()) == [True] * 4
    assert result["acknowledged at the end"]
