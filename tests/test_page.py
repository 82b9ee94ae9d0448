"""The HTML page in a real browser."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support import ROOT

pytestmark = pytest.mark.heavy

DIGITS = f"'{ROOT}/examples/digits.csv'"
MARKUP = [
    "<img src=x onerror=alert(1)>",
    "</text></svg><script>alert(1)</script>",
    '"><b id=escaped>',
    "$x^2$ &amp; \\alpha",
    "one_word_" * 30,
]
PAGES = {
    "binary": f"eval {DIGITS} --true is_eight --score p_eight --by ink --ci",
    "ten": f"eval {DIGITS} --true label --pred predicted --by ink --ci",
    "gate": f"eval {DIGITS} --true label --pred baseline --by ink --require-each 'recall[8]>0.75'",
    "models": f"compare {DIGITS} --true label --pred predicted,baseline --by ink --fail-if-worse",
    "threshold": f"threshold {DIGITS} --true is_eight --score p_eight",
    "titled": f"threshold {DIGITS} --true is_eight --score p_eight --title '{' '.join(MARKUP)}'",
    "many": "eval many.parquet --true t --pred p",
    "markup": "eval markup.parquet --true t --pred 2 --by t --require-each 'accuracy>1'",
    "marked models": "compare markup.parquet --true t --pred 2,3,4,5,6 --by t",
}
# Each gives what is wrong, as a list.
OUTSIDE = """() => [...document.querySelectorAll('main *')].filter(each =>
    !each.parentElement.closest('.scroll') && each.getBoundingClientRect().right > innerWidth + 1
).map(each => each.outerHTML.slice(0, 80))"""
SPILLED = """() => [...document.querySelectorAll('td, th, dd, dt, li, h1, h2')].filter(
    each => each.scrollWidth > each.clientWidth + 1).map(each => each.textContent)"""
CLIPPED = """() => [...document.querySelectorAll('svg text')].filter(each => {
    const own = each.getBoundingClientRect(), all = each.ownerSVGElement.getBoundingClientRect();
    return Math.max(all.left - own.left, own.right - all.right,
                    all.top - own.top, own.bottom - all.bottom) > 2;
}).map(each => each.textContent)"""
TINY = """() => [...document.querySelectorAll('svg text')].filter(each =>
    parseFloat(getComputedStyle(each).fontSize) * Math.hypot(each.getCTM().a, each.getCTM().b) < 6.5
).map(each => each.textContent)"""
BROKEN = """() => [...document.querySelectorAll('td:not(.name), .cards dd')].flatMap(cell => {
    const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), broken = [];
    while (walker.nextNode()) {
        const range = new Range();
        range.selectNodeContents(walker.currentNode);
        const lines = new Set([...range.getClientRects()].filter(r => r.width).map(r => r.top));
        if (lines.size > 1) broken.push(walker.currentNode.data);
    }
    return broken;
})"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def opened(cli, browser):
    rng = np.random.default_rng(0)
    truth = rng.integers(200, size=20_000)
    pred = (truth + rng.choice(3, truth.size, p=[0.8, 0.1, 0.1])) % 200
    pd.DataFrame({"t": truth, "p": pred}).map("species number {}".format).to_parquet("many.parquet")
    columns = {name: rng.choice(MARKUP, 200) for name in ["t", *MARKUP]}
    pd.DataFrame(columns).to_parquet("markup.parquet")
    page, events = browser.new_page(), []
    for event in ("request", "dialog", "pageerror", "console"):
        page.on(event, lambda each: events.append(each))

    def open_page(name):
        done = cli(f"{PAGES[name]} --format html")
        assert done.status < 2, done.err
        page.set_content(done.out)
        return page

    yield open_page
    page.close()
    assert events == []


@pytest.mark.parametrize("name", PAGES)
def test_nothing_overflows(opened, name):
    page = opened(name)
    assert page.locator("svg text").count() > 0
    for width in (320, 390, 768, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for check in (OUTSIDE, SPILLED, CLIPPED, TINY, BROKEN):
            assert page.evaluate(check) == [], (width, check)


@pytest.mark.parametrize("name", PAGES)
def test_paper_cuts_off_no_table(opened, name):
    page = opened(name)
    page.emulate_media(media="print", color_scheme="dark")
    page.set_viewport_size({"width": 718, "height": 1000})  # A4 within its margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 718
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


@pytest.mark.parametrize("name", ["markup", "marked models"])
def test_users_text_stays_text(opened, name):
    page = opened(name)
    assert set(MARKUP) <= set(page.locator("td").all_inner_texts())
    assert page.locator("img, script, #escaped").count() == 0
    assert MARKUP[3] in page.locator("svg text").all_text_contents()


def test_the_verdict_is_on_a_phones_first_screen(opened):
    page = opened("gate")
    page.set_viewport_size({"width": 390, "height": 660})
    box = page.locator(".verdict.bad").bounding_box()
    assert box["y"] + box["height"] < 330


def test_charts_take_the_ink_of_dark_mode(opened):
    page, label = opened("binary"), "svg text:has-text('False positive rate')"
    for scheme, light_ink in (("light", False), ("dark", True)):
        page.emulate_media(color_scheme=scheme)
        ink = page.locator(label).evaluate("e => getComputedStyle(e).fill")
        paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
        is_light = [int(each[4:].split(",")[0]) > 128 for each in (ink, paper)]
        assert is_light == [light_ink, not light_ink]
