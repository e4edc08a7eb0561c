"""A report as one HTML page, with the source as a heat map. It has no script, and loads nothing."""

import linecache
from collections.abc import Iterable
from html import escape

from hushgate._cost.report import HEADINGS, Report, printable

_STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 76rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
table { border-collapse: collapse; width: 100%; font: 13px/1.5 ui-monospace, monospace }
th, td { padding: 0 .6em; text-align: right; vertical-align: top; white-space: nowrap }
thead th { position: sticky; top: 0; background: Canvas; border-bottom: 1px solid GrayText }
tbody th { color: GrayText; font-weight: normal }
tr { background: rgb(255 110 0 / calc(var(--heat, 0) * .6)) }
tr:target { outline: 2px solid Highlight }
.plan { text-align: left }
.code { text-align: left; white-space: pre-wrap; width: 100% }
.warning { border-left: 4px solid #d22; padding-left: .6em }
"""


def page(report: Report) -> str:
    """The whole document."""
    name = _text(report.file_name(report.program))
    warnings = report.warnings()
    files = list(
        dict.fromkeys([report.program, *(file for file, _ in [*report.lines, *dict(warnings)])])
    )
    notes = (
        f'<p class="warning"><a href="#L{files.index(line[0])}-{line[1]}">'
        f"{_text(report.place(line))}</a>: {_text(text)}</p>"
        for line, text in warnings
    )
    gates, count, rounds, time = report.total.cells()
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>The cost of {name}</title>
<style>{_STYLE}</style>
<h1>The cost of {name}</h1>
<p id="total">Under {report.protocol}:
<b>{gates} AND gates, {count} bytes, {rounds} rounds, about {time}.</b>
{_text(report.assumptions())}</p>
{"".join(notes)}
<h2>Who learns what</h2>
<ul>{_each("li", report.disclosures())}</ul>
{"".join(_heat_map(report, file, number) for number, file in enumerate(files))}
</html>
"""


def _heat_map(report: Report, file: str, number: int) -> str:
    most = max((cost.seconds for cost in report.lines.values()), default=0) or 1
    warned, rows = dict(report.warnings()), []
    for line, code in enumerate(linecache.getlines(file), 1):
        cost = report.lines.get((file, line))
        cells = _each("td", cost.cells() if cost else [""] * len(HEADINGS))
        cells += "".join(f'<td class="plan">{_text(it)}</td>' for it in report.ways((file, line)))
        rows.append(
            f'<tr id="L{number}-{line}" style="--heat: {cost.seconds / most if cost else 0:.3f}">'
            f'<th>{line}</th>{cells}<td class="code{" warning" * ((file, line) in warned)}">'
            f"{_text(code.rstrip())}</td></tr>\n"
        )
    plan = '<th class="plan">plan</th>' * (report.plan is not None)
    return (
        f"<h2>{_text(report.file_name(file))}</h2>\n<table><thead><tr>"
        f'{_each("th", ["line", *HEADINGS])}{plan}<th class="code">source</th></tr></thead>\n'
        f"<tbody>{''.join(rows)}</tbody></table>\n"
    )


def _each(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{_text(text)}</{tag}>" for text in texts)


def _text(text: str) -> str:
    return escape(printable(text))
