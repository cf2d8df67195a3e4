"""Take the README's picture of a published site: python scripts/screenshot_site.py SITE [PNG]"""

import argparse
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path, help="a folder that `harness leaderboard` wrote")
    parser.add_argument(
        "png", type=Path, nargs="?", default=Path(__file__).parent.parent / "docs/leaderboard.png"
    )
    arguments = parser.parse_args()
    index = (arguments.site / "index.html").resolve()
    if not index.is_file():
        parser.error(f"there is no {index}")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=next(filter(None, map(shutil.which, BROWSERS)), None)
        )
        page = browser.new_page(viewport={"width": 1180, "height": 800}, device_scale_factor=1.5)
        page.goto(index.as_uri())
        page.wait_for_selector("#example:empty", state="detached")
        page.wait_for_selector("section:first-of-type .frame:empty", state="detached")
        end = page.locator("section .table").first.bounding_box()
        assert end is not None
        height = end["y"] + end["height"] + 10  # down to the end of the first ranking
        page.screenshot(
            path=arguments.png, full_page=True, clip={"x": 0, "y": 0, "width": 1180, "height": height}
        )


if __name__ == "__main__":
    main()
