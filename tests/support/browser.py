"""A real browser, on pages that it opens from disk or from this machine."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PHONE = {"width": 390, "height": 844}

needs_browser = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def tab(browser):
    """Fails the test on any console error, and on any request that leaves this machine."""
    page = browser.new_page(has_touch=True)
    page.faults, page.loaded = [], []
    page.on(
        "console", lambda message: message.type in ("error", "warning") and page.faults.append(message.text)
    )
    page.on("pageerror", lambda error: page.faults.append(error))
    page.on("request", lambda request: page.loaded.append(request.url))
    yield page
    page.close()
    assert not page.faults
    assert all(url.startswith(("file://", "blob:", "http://127.0.0.1:")) for url in page.loaded)


def address(site):
    return Path(site, "index.html").resolve().as_uri()


def names(part):
    """Of the players that the tables of a page show, or of a part of it."""
    return part.locator(".standings tbody:not([hidden]) th > a").all_text_contents()


def row_of(part, name):
    """A player's row in the split that is shown."""
    return part.locator(".standings tbody:not([hidden]) tr:has(th)", has_text=name)
