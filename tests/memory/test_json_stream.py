import io
import json
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from localmem.errors import LocalmemError
from localmem.memory import json_stream
from localmem.memory.json_stream import json_items

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def read(data):
    return list(json_items(io.BytesIO(data), "f"))


@given(
    items=st.lists(st.fixed_dictionaries({"a": VALUES}), min_size=1, max_size=4),
    chunk=st.integers(4, 40),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]),
    escaped=st.booleans(),
)
def test_where_a_chunk_ends_makes_no_difference(items, chunk, encoding, escaped):
    lines = "".join(json.dumps(item, ensure_ascii=escaped) + "\r\n" for item in items)
    with patch.object(json_stream, "_CHUNK", chunk):
        assert read(lines.encode(encoding)) == [(f"f, line {n}", item) for n, item in enumerate(items, 1)]
        listed = json.dumps(items, ensure_ascii=escaped, indent=1)
        assert [item for _, item in read(listed.encode(encoding))] == items


def test_joined_files_and_half_an_emoji_are_read():
    assert [item for _, item in read(b'\xef\xbb\xbf{"a": "\\ude00"}\n' * 2)] == [{"a": "\ude00"}] * 2


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b'{}\n\n{"a": 1\n{}\n', "line 3: This is not valid JSON .* on line 4"),
        (b'{}\n{"a": "cut', "line 2: .*Unterminated string"),
        (b" \n", "f is empty"),
        (b"[{},\n{}", "line 2: The file ends inside a list"),
        (b"[{},\n", "line 2: The file ends inside a list"),
        (b"[{}\n{}]", "line 2: The list needs a ','"),
        (b'{}\n{"a": "caf\xe9"}', "line 2: This is not UTF-8"),
        (b'{"a": 1, "a": 2}', "line 1: The key 'a' has two values"),
        (b"[" * 200_000, "nested too deeply"),
        (b"1" * 5000, "thousands of digits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named_with_its_line(data, complaint):
    with pytest.raises(LocalmemError, match=complaint):
        read(data)


def test_limits(monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_ITEM_CHARACTERS", 100)
    assert len(read(b"{}\n" * 500)) == 500
    with pytest.raises(LocalmemError, match="can have 100 characters"):
        read(json.dumps({"a": "x" * 100}).encode())
    monkeypatch.setattr(json_stream, "MAX_BYTES", 1000)
    with pytest.raises(LocalmemError, match="Import it in parts"):
        read(b"{}\n" * 500)


def test_a_long_list_is_not_held_in_memory():
    stream = io.BytesIO(json.dumps([{"a": "x" * 10_000}] * 3000).encode())
    tracemalloc.start()
    count = sum(1 for _ in json_items(stream, "f"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 3000
    assert peak < 8_000_000
