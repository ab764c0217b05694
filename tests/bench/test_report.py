import shutil

import pytest
from playwright.sync_api import sync_playwright

from localmem.bench.failures import Failure
from localmem.bench.leaderboard import rank
from localmem.bench.report import text
from localmem.bench.report.files import write_reports
from tests.bench.samples import made_up_run

RIGHT, SAVED, WRONG = (None, None), (None, Failure.MALFORMED), (Failure.WRONG_VALUE, Failure.WRONG_VALUE)
MARKUP = "<img src=x onerror=\"document.title='run'\"></pre></script>|"


def test_the_interval_is_wilsons():
    """The figures are those of scipy's binomtest(81, 263).proportion_ci(method="wilson")."""
    [board] = rank([made_up_run("a", [RIGHT] * 81 + [WRONG] * 182)], {}).boards
    assert board.rows[0].grammar.interval == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_rows_are_ranked_and_shards_become_one():
    shards = [
        made_up_run("b", [RIGHT, SAVED], seconds=2),
        made_up_run("b", [SAVED, WRONG], seconds=2, first=1),
    ]
    [board] = rank([made_up_run("a", [WRONG, WRONG, RIGHT]), *shards], {}).boards
    best = board.rows[0]
    assert (best.model, best.grammar.right, best.free.right, best.grammar.cases) == ("b", 2, 1, 3)
    assert (best.seconds_a_call, best.tokens_a_second, best.peak_bytes) == (2, 10, 3 * 10**8)
    assert best.free.failures[Failure.MALFORMED] == 1
    assert board.cautions == []


def test_rows_that_cannot_be_compared_say_so():
    leaderboard = rank([made_up_run("a", [RIGHT]), made_up_run("b", [RIGHT, RIGHT], cpu="Another")], {})
    for report in (text.terminal(leaderboard), text.markdown(leaderboard)):
        assert "not given the same cases" in report and "different machines" in report


def test_a_name_stays_text_in_markdown():
    assert r"| a\|\<b\>\* |" in text.markdown(rank([made_up_run("a|<b>*", [RIGHT])], {}))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_filters_and_opens_cases_and_loads_nothing(tmp_path):
    runs = [made_up_run("a", [RIGHT, SAVED, WRONG], raw=MARKUP), made_up_run(MARKUP, [RIGHT] * 3, seconds=3)]
    path = write_reports(rank(runs, {"c": MARKUP}), tmp_path)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(path.as_uri())
        shown = page.locator(".case:visible")
        assert shown.count() == 3 and page.locator("svg .range").count() == 2
        page.select_option("[name=result]", "wrong")
        assert shown.count() == 1
        page.select_option("[name=mode]", "free")
        assert shown.count() == 2
        page.select_option("[name=result]", "malformed")
        shown.locator("> summary").click()
        assert "case1" in shown.inner_text() and MARKUP in shown.locator(".pair pre").last.inner_text()
        assert page.locator("img").count() == 0
        assert (requests, errors) == ([path.as_uri()], [])
