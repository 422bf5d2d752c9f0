"""Redraw docs/images/leaderboard.png from site/index.html. It needs Chromium on PATH.

xaibench leaderboard && python scripts/draw_site.py
"""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
ROWS = 7

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
    )
    page = browser.new_page(offline=True, viewport={"width": 1280, "height": 800})
    page.goto((ROOT / "site" / "index.html").as_uri())
    bottom = page.locator("#ranked tr").nth(ROWS).evaluate("row => row.getBoundingClientRect().top")
    page.screenshot(
        path=ROOT / "docs" / "images" / "leaderboard.png",
        full_page=True,
        clip={"x": 0, "y": 0, "width": 1280, "height": bottom},
    )
