"""Writes docs/report.png, the README's picture of a report. It needs playwright and Chromium."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
OPTIONS = "examples/digits.csv --true is_eight --score p_eight --threshold 0.3 --max-bins auto --ci"

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    report = Path(folder) / "report.html"
    command = [sys.executable, "-m", "fastmetrics", "eval", *OPTIONS.split()]
    subprocess.run([*command, "--require", "recall>=0.9", "-o", report], cwd=ROOT, check=True)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1100, "height": 800})
    page.goto(report.as_uri())
    matrix = page.locator("figure").first.bounding_box()
    top = {"x": 0, "y": 0, "width": 1100, "height": matrix["y"] + matrix["height"] + 16}
    page.screenshot(path=ROOT / "docs/report.png", clip=top, full_page=True)
