"""Blocks as one HTML page that needs no other file, no script and no network."""

from collections.abc import Iterable

from .document import Block
from .formats import as_html

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>fastmetrics report</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1b2430; background: #fff;
       max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; }
h3 { margin: 2rem 0 0; }
table { border-collapse: collapse; margin: .8rem 0; font-variant-numeric: tabular-nums;
        display: block; max-width: 100%; overflow-x: auto; }
th, td { padding: .25rem .7rem; border-bottom: 1px solid #dde2e8; unicode-bidi: isolate;
         white-space: pre-wrap; max-width: 32rem; overflow-wrap: break-word; }
thead th { border-bottom: 2px solid #8894a3; }
.heat { font-size: 12px; }
.heat th { font-weight: normal; text-align: right; white-space: nowrap; border: 0; padding: .2rem; }
.heat thead th { vertical-align: bottom; text-align: center; }
.heat.upright thead span.name { writing-mode: vertical-rl; }
.heat td { text-align: center; min-width: 1.7rem; padding: .3rem .15rem; border: 1px solid #fff;
           white-space: nowrap; print-color-adjust: exact; }
</style>
<h1>fastmetrics report</h1>
"""


def as_page(blocks: Iterable[Block]) -> str:
    return f"{_HEAD}{as_html(blocks)}\n</html>\n"
