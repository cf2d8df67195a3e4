"""A real browser, on pages that it opens from disk."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

needs_browser = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def tab(browser):
    """Fails the test on any console error, and on any request that leaves the disk."""
    page = browser.new_page(has_touch=True)
    page.faults, page.loaded = [], []
    page.on(
        "console", lambda message: message.type in ("error", "warning") and page.faults.append(message.text)
    )
    page.on("pageerror", page.faults.append)
    page.on("request", lambda request: page.loaded.append(request.url))
    yield page
    page.close()
    assert not page.faults
    assert all(url.startswith(("file://", "blob:")) for url in page.loaded)


def address(site):
    return Path(site, "index.html").resolve().as_uri()


def names(part):
    """Of the players in a page's tables, or in a part of it."""
    return part.locator(".standings tbody th > a").all_text_contents()
