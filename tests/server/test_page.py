import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from localmem.memory.store import Memory
from tests.memory.leaks import files_holding
from tests.server.serving import running

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
expect.set_options(timeout=60_000)

MARKUP = '<img src="x" onerror="alert(1)">'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, server, name):
    """It must ask nothing of any other address, and have no script fail."""
    server.http.post("/api/agents", json={"name": name})
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(f"{server.url}/#{name}")
    expect(page.locator("#memory")).to_contain_text("persona")
    yield page
    assert page.locator("img[src=x]").count() == 0
    page.close()
    assert errors == [] and all(url.startswith(server.url) for url in requests)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).locator("visible=true").first.click()


def test_a_chat_by_keyboard_fills_memory_and_the_context_bar(page):
    page.keyboard.type("I am allergic to peanuts.")
    page.keyboard.press("Enter")
    expect(page.locator(".message.assistant")).not_to_be_empty()
    expect(page.locator("#log .saved")).to_have_text("I am allergic to peanuts.")
    page.locator("#memory .fact summary", has_text="peanuts").press("Enter")
    expect(page.locator(".fact[open] q")).to_have_text("I am allergic to peanuts.")
    expect(page.locator("#context")).to_contain_text("of 1,280 tokens")
    page.get_by_label("Message", exact=True).fill(f"What am I allergic to? {MARKUP}")
    press(page, "Send")
    expect(page.locator(".message.user").last).to_contain_text(MARKUP)
    expect(page.locator(".message.assistant")).to_have_count(2)


def test_an_edit_is_saved_and_undone(page, name):
    press(page, "Edit human")
    page.keyboard.type(f"Lives in Oslo {MARKUP}")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#memory .fact").last).to_contain_text(MARKUP)
    press(page, "History")
    press(page, "Undo")
    expect(page.locator("#history .undone")).to_have_count(1)
    with Memory.open(name) as memory:
        assert memory.record.block("human").text == ""


def test_an_outside_edit_appears_and_is_not_overwritten(page, name):
    press(page, "Edit human")
    page.keyboard.type("Mine")
    with Memory.open(name) as memory:
        memory.record.define_block("human", "Theirs")
        memory.record.define_block("persona", "A pirate")
        expect(page.locator("#memory")).to_contain_text("A pirate")
        press(page, "Save")
        expect(page.locator("#notice")).to_contain_text("changed while you were editing")
        assert (page.get_by_label("Text of human").input_value(), memory.record.block("human").text) == (
            "Mine",
            "Theirs",
        )


def test_an_upload_is_found_and_forgotten(page):
    press(page, "Documents")
    files = {"boiler.txt": f"The boiler's code is zq9052. {MARKUP}".encode(), "photo.png": b"\x89PNG\0\0"}
    page.set_input_files(
        "#files", [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    )
    expect(page.locator("#notice")).to_contain_text("photo.png is")
    expect(page.locator("#shelf h2")).to_have_text("boiler.txt")
    press(page, "Search")
    page.get_by_label("Search for").fill("heating code")
    page.keyboard.press("Enter")
    expect(page.locator("#hits")).to_contain_text(MARKUP)
    press(page, "Forget")
    expect(page.locator("dialog")).to_contain_text("zq9052")
    assert files_holding("zq9052")
    page.locator("dialog").get_by_role("button", name="Forget").click()
    expect(page.locator("#notice")).to_have_text("Forgotten.")
    assert files_holding("zq9052") == []


def test_every_view_fits_a_phone(page, server):
    (server.home / "bench").mkdir(exist_ok=True)
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "bench-1.run.jsonl", server.home / "bench")
    page.set_viewport_size({"width": 360, "height": 640})
    for view, part in {
        "Chat": "#composer",
        "Memory": ".fact",
        "Search": "#finder",
        "Leaderboards": "table",
    }.items():
        press(page, view)
        expect(page.locator(part).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_page_asks_for_the_key(browser, tmp_path):
    with running(tmp_path, "--api-key", "sesame") as server, browser.new_page() as page:
        page.goto(server.url)
        page.get_by_role("textbox", name="API key").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.locator("#memory")).to_contain_text("persona")
