"""What a model has read once, it need not read again."""

import os
import random

import numpy as np
import pytest

from benchmarks.random_model import write_random_model
from localmem import Model
from localmem.inference.snapshots import find_snapshot, trim, write_snapshot
from localmem.models.catalogue import find_model
from localmem.models.pull import pull

TOKENS = random.Random(0).choices(range(1000, 30_000), k=48)


@pytest.fixture(scope="module")
def small():
    with Model.load("smollm2-135m", context=512, calibrated=False) as model:
        yield model


@pytest.fixture
def saved(small, tmp_path):
    write_snapshot(small.engine, TOKENS, tmp_path / "saved.kv", {"note": 1})
    return tmp_path / "saved.kv"


def tools_about(subject):
    return [{"name": f"find_{subject}", "description": f"Finds a {subject}, wherever it may be. " * 6}]


def unread(model, subject):
    usage = model.call("Find one for me.", tools_about(subject), max_tokens=1).usage
    return usage.prompt_tokens - usage.cached_tokens


def test_a_restored_cache_gives_the_same_logits(small, saved):
    expected = small.engine.predict([*TOKENS, 500], 1)
    small.engine.read([7])
    snapshot = find_snapshot(small.engine, saved)
    assert snapshot.restore(small.engine) and snapshot.notes == {"note": 1}
    assert small.engine.cached == TOKENS
    assert np.array_equal(small.engine.predict([*TOKENS, 500], 1), expected)
    assert saved.stat().st_mode & 0o077 == 0


def test_a_restored_sliding_window_is_read_again_if_it_is_wound_back(small, tmp_path):
    with Model.load(
        write_random_model(small.path, tmp_path / "gemma.gguf", sliding_window=16), context=256
    ) as model:
        expected = model.engine.predict(TOKENS[:36], 1)
        write_snapshot(model.engine, TOKENS, tmp_path / "saved.kv")
        assert find_snapshot(model.engine, tmp_path / "saved.kv").restore(model.engine)
        assert np.allclose(model.engine.predict(TOKENS[:36], 1), expected, atol=1e-3)


@pytest.mark.parametrize("place", [0, 9, 30, 400, 500_000, -200, -14, -6, -1])
@pytest.mark.parametrize("damage", ["flipped", "cut"])
def test_a_damaged_file_is_not_used(small, saved, place, damage):
    data = bytearray(saved.read_bytes())
    data[place] ^= 1
    saved.write_bytes(data if damage == "flipped" else data[:place])
    small.engine.read([7])
    snapshot = find_snapshot(small.engine, saved)
    assert snapshot is None or not (snapshot.restore(small.engine) or saved.exists())
    assert small.engine.cached == [7]


def test_a_file_of_other_settings_or_weights_is_not_used(saved, random_gguf):
    for name, settings in (("smollm2-135m", {"kv_cache": "q8_0"}), (random_gguf("smollm2"), {})):
        with Model.load(name, context=256, **settings) as other:
            assert find_snapshot(other.engine, saved) is None


def test_a_cache_that_does_not_fit_the_window_is_not_used(small, tmp_path):
    write_snapshot(small.engine, TOKENS * 6, tmp_path / "long.kv")
    with Model.load("smollm2-135m", context=256) as other:
        assert not find_snapshot(other.engine, tmp_path / "long.kv").restore(other.engine)
        assert other.call("Hello", max_tokens=2).text


def test_a_folder_that_cannot_be_written_is_no_error(small, tmp_path):
    write_snapshot(small.engine, TOKENS, tmp_path / "missing" / "saved.kv")
    assert not (tmp_path / "missing").exists()


def test_the_files_used_longest_ago_go_first(small, saved):
    newer = saved.with_name("newer.kv")
    write_snapshot(small.engine, TOKENS, newer)
    for seconds, path in enumerate((saved, newer)):
        os.utime(path, (seconds, seconds))
    find_snapshot(small.engine, saved).restore(small.engine)
    trim([saved, newer], saved.stat().st_size * 3 // 2)
    assert (saved.exists(), newer.exists()) == (True, False)


def test_several_sets_of_tools_stay_cached_up_to_a_bound(small):
    first = [unread(small, subject) for subject in ("cat", "boat", "key")]
    assert min(first) > 60
    assert [unread(small, subject) for subject in ("cat", "key", "boat")] == [1, 1, 1]
    for subject in ("hat", "map", "pen", "owl"):
        unread(small, subject)
    assert unread(small, "cat") > 60
    small.prefixes.discard()
    assert unread(small, "owl") > 60


def test_tools_that_never_come_back_are_soon_not_shelved(small):
    small.prefixes.discard()
    for subject in ("ant", "bee", "cow", "dog", "elk", "fox", "gnu"):
        unread(small, subject)
    assert [unread(small, subject) > 60 for subject in ("fox", "hen", "fox")] == [True, True, False]


def test_fixed_instructions_outlast_the_process_and_hold_nothing_of_the_users(tmp_path, monkeypatch):
    weights = pull(find_model("smollm2-135m"))
    monkeypatch.setenv("LOCALMEM_CACHE", str(tmp_path))
    counts = []
    for _ in range(2):
        with Model.load(weights, context=512) as model:
            counts.append(unread(model, "zebra"))
            [kept] = (find_snapshot(model.engine, path) for path in tmp_path.glob("prepared/*.kv"))
            assert model.engine.vocabulary.join(kept.tokens).endswith(b'<tools>\n{"name": "')
    assert counts[0] - counts[1] == len(kept.tokens) > 150
