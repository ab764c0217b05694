from collections import Counter

import pytest

from benchmarks import bfcl_agreement
from localmem import LocalmemError
from localmem.bench.suites import bfcl, load_suite
from localmem.inference.tools import read_tools


@pytest.fixture(scope="module")
def cases():
    return bfcl.load(None, "all")


def test_odd_and_even_lines_divide_every_set(cases):
    odd, even = ({case.id for case in bfcl.load(bfcl.fetch(), lines)} for lines in ("odd", "even"))
    assert odd | even == {case.id for case in cases} and not odd & even
    assert "simple_python_1" in odd
    assert set(Counter(case.category for case in cases)) == set(bfcl.CATEGORIES)


def test_the_scorer_agrees_with_the_makers_checker(cases, monkeypatch):
    monkeypatch.syspath_prepend(bfcl.fetch())
    theirs = bfcl_agreement.load_checker(bfcl.fetch())
    verdicts = Counter(
        (ours(calls), theirs(case, calls)) for case, calls, ours in bfcl_agreement.made_up(cases, 3)
    )
    assert verdicts.keys() == {(True, True), (False, False)}


def test_bfcls_types_become_json_schema(cases):
    tools = [tool for case in cases[::40] for tool in read_tools(case.tools)]
    assert all(tool.compile() for tool in tools)


@pytest.mark.parametrize("name", ["", "missing", "broken.whl"])
def test_a_wrong_path_is_refused(tmp_path, name):
    (tmp_path / "broken.whl").write_text("no zip")
    with pytest.raises(LocalmemError, match="does not"):
        load_suite(f"bfcl={tmp_path / name}")


def test_a_failed_fetch_names_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALMEM_CACHE", str(tmp_path))
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(LocalmemError, match=r"pip could not fetch.*bfcl=PATH"):
        bfcl.fetch()
    assert not list((tmp_path / "suites").iterdir())
