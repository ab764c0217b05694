import json
import multiprocessing
import threading
import time
from pathlib import Path

import pytest

from localmem import LocalmemError
from localmem.bench import running
from localmem.bench.failures import Failure
from localmem.bench.runs import read_run, recording, run_files
from localmem.bench.suites import load_suite
from localmem.models.catalogue import find_model
from localmem.models.overrides import with_settings
from tests.bench.samples import made_up_run, own_case, write_cases
from tests.cli.commands import localmem

SPEC = with_settings(find_model("smollm2-135m"), {"context": 1024})


def test_shards_run_past_a_broken_model_and_merge(tmp_path):
    cases = write_cases(tmp_path / "mine.jsonl", own_case(), own_case("Thanks!", []))
    (broken := tmp_path / "broken.gguf").write_bytes(b"GGUF")
    first = localmem("bench", broken, SPEC.name, "-s", cases, "--shard", "1/2", "-o", tmp_path / "one")
    assert first.exit_code == 1 and "broken.gguf did not finish" in first.stderr
    assert "smollm2-135m, no grammar" in first.stdout
    assert (
        localmem("bench", "-m", SPEC.name, "-s", cases, "--shard", "2/2", "-o", tmp_path / "two").exit_code
        == 0
    )

    merged = localmem(
        "bench", "--merge", tmp_path / "one", tmp_path / "two", "-o", tmp_path / "all", "--json"
    )
    [row] = json.loads(merged.stdout)["suites"]["mine.jsonl"]["models"]
    assert row["grammar"]["cases"] == row["free"]["cases"] == 2
    assert not any(
        row["grammar"]["failures"][kind]
        for kind in (Failure.MALFORMED, Failure.INVENTED_FUNCTION, Failure.ARGUMENT, Failure.WRONG_TYPE)
    )
    assert row["seconds_a_call"] > 0 and row["peak_bytes"] > row["setups"][0]["bytes"]
    assert len(row["setups"][0]["sha256"][0]) == 64
    assert {file.suffix for file in (tmp_path / "all").iterdir()} == {".json", ".md", ".html", ".svg"}


def test_a_run_resumes_after_a_cut_and_repeats_only_what_changed(tmp_path):
    def run(*cases, spec=SPEC):
        return running.run(spec, [load_suite(str(write_cases(tmp_path / "mine.jsonl", *cases)))], tmp_path)

    too_long = own_case("word " * 2000)
    before = run(own_case(), too_long)
    assert (
        before.outcomes[1].grammar.failure == Failure.NO_ANSWER and "window" in before.outcomes[1].free.error
    )
    [file] = run_files(tmp_path)
    file.write_bytes(file.read_bytes()[:-9])
    after = run(own_case(), own_case("other " * 2000))
    assert after.outcomes[0] == before.outcomes[0]  # even in its times
    assert read_run(file).outcomes == after.outcomes != before.outcomes
    run(too_long, spec=with_settings(SPEC, {"context": 512}))
    assert len(run_files(tmp_path)) == 2


def test_a_process_that_dies_is_reported(tmp_path):
    def kill():
        while not (children := multiprocessing.active_children()):
            time.sleep(0.01)
        children[0].kill()

    threading.Thread(target=kill, daemon=True).start()
    with pytest.raises(LocalmemError, match="process died"):
        running.run_apart(SPEC, [load_suite("memory")], tmp_path)


def test_a_run_in_format_1_opens():
    stored = Path(__file__).parents[1] / "fixtures" / "bench-1.run.jsonl"
    run = read_run(stored)
    assert (run.setup.model, len(run.outcomes)) == ("old", 9)
    assert (run.outcomes[0].free.failure, run.outcomes[0].free.answers[0].raw) == (Failure.MALFORMED, "Hello")


def test_two_runs_cannot_write_one_file(tmp_path):
    setup = made_up_run("a", []).setup
    with recording(tmp_path, setup, ""), pytest.raises(LocalmemError, match="Another run"):
        recording(tmp_path, setup, "").__enter__()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--shard", "0/2"], "Count from 1"),
        (["--limit", "0"], "or 'all'"),
        (["-s", "bfc"], "Did you mean 'bfcl'"),
        (["-s", "locomo"], "locomo=PATH"),
        (["smollm2-135"], "Did you mean"),
        (["--merge"], "holds no runs"),
        (["--merge", __file__], "line 1: This is damaged"),
        (["--merge", "--limit", "3"], "Give only folders"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(arguments, message, home):
    result = localmem("bench", *arguments)
    assert result.exit_code != 0 and message in result.stderr
    assert not home.exists()
