"""Collects the headline times beside their peers', and draws the README's chart of them."""

import math
from pathlib import Path
from xml.sax.saxutils import escape

from hushgate._files import replacing

PATH = Path(__file__).resolve().parents[1] / "docs/speed.svg"
#: By work and peer, in the chart's order.
_TITLES = {
    ("matmul", "EMP"): "40x40 matrix product, garbled",
    ("matmul", "TinyGarble2"): "40x40 matrix product, garbled",
    ("sort", "EMP"): "Sorting 4,096 numbers, garbled",
    ("chain", "EMP"): "2,000 AES circuits in a chain",
    ("malicious", "emp-ag2pc"): "500 AES circuits, against a cheater",
    ("psi", "SPU"): "Matching a million keys each",
    ("logistic", "SPU"): "Logistic regression, 10,000 rows",
    ("lenet", "SPU"): "A private label from LeNet-5",
}
_WIDTH, _LEFT, _BARS, _TOP, _ROW = 820, 250, 300, 44, 28
_STYLE = "text{font:13px sans-serif;fill:#222}line{stroke:#ddd}"

_seconds: dict[tuple[str, str], tuple[float, float]] = {}


def note(work: str, peer: str, ours: float, theirs: float) -> None:
    """Keeps the seconds of both, if the chart has that pair."""
    if (work, peer) in _TITLES:
        _seconds[work, peer] = ours, theirs


def redraw() -> str:
    """Only from one whole run, so that its bars are from one machine. Returns what it did."""
    if missing := [
        f"{work} beside {peer}" for work, peer in _TITLES if (work, peer) not in _seconds
    ]:
        return f"The chart is not redrawn: this run lacks {', '.join(missing)}."
    with replacing(str(PATH), is_private=False) as draft:
        draft.write(_svg().encode())
    return f"The chart is redrawn in {PATH}."


def _svg() -> str:
    ratios = {pair: _seconds[pair][1] / _seconds[pair][0] for pair in _TITLES}
    decades = max(1, math.ceil(math.log10(max(ratios.values()))))
    bottom = _TOP + _ROW * len(ratios)

    def place(ratio: float) -> float:
        return _LEFT + _BARS * max(math.log10(ratio), 0) / decades

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 26}">',
        f'<style>{_STYLE}</style><rect width="100%" height="100%" fill="#fff"/>',
        _text(12, 24, "How many times sooner Hushgate answers, with one core a party", "bold"),
    ]
    for tick in (10**power for power in range(decades + 1)):
        x = place(tick)
        parts.append(f'<line x1="{x:.0f}" x2="{x:.0f}" y1="{_TOP - 6}" y2="{bottom}"/>')
        parts.append(_text(x - 8, bottom + 16, f"{tick}x"))
    for y, (pair, ratio) in zip(range(_TOP, bottom, _ROW), ratios.items(), strict=True):
        ours, theirs = _seconds[pair]
        length = place(ratio) - _LEFT
        parts += [
            _text(12, y + 14, _TITLES[pair]),
            f'<rect x="{_LEFT}" y="{y}" width="{length:.0f}" height="19" fill="#2a6f97"/>',
            _text(place(ratio) + 6, y + 14, f"{ratio:.1f}x", "bold"),
            _text(_LEFT + _BARS + 40, y + 14, f"{ours:.2f} s; {pair[1]} {theirs:.2f} s"),
        ]
    return "\n".join([*parts, "</svg>\n"])


def _text(x: float, y: float, words: str, weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" style="font-weight:{weight}">{escape(words)}</text>'
