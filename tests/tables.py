"""Makes the manual's tables from the code. Run this file to write them into the pages."""

import inspect
import operator
import re
from collections import defaultdict

import numpy as np

import hushgate
from hushgate._array import dtypes
from hushgate._array.dispatch import TABLE, name_of
from hushgate._array.tracing import trace
from support import ROOT, and_gates

KINDS = {
    "elementwise": "Elementwise",
    "arithmetic": "Elementwise",
    "predicates": "Elementwise",
    "growth": "Elementwise",
    "reductions": "Reductions",
    "statistics": "Statistics",
    "quantiles": "Statistics",
    "order": "Order and sets",
    "sets": "Order and sets",
    "histograms": "Order and sets",
    "products": "Linear algebra",
    "contractions": "Linear algebra",
    "linalg": "Linear algebra",
    "shapes": "Shapes",
    "rearranging": "Shapes",
    "indexing": "Shapes",
}


def entry(key, function):
    """A function's name, with its parameters unless it passes them on."""
    name, parameters = name_of(key).removeprefix("np."), inspect.signature(function).parameters
    if isinstance(key, tuple) or any(one.kind is one.VAR_KEYWORD for one in parameters.values()):
        return f"`{name}`"
    listed = ("*" * (one.kind is one.VAR_POSITIONAL) + one.name for one in parameters.values())
    return f"`{name}({', '.join(listed)})`"


def functions():
    rows = defaultdict(set, {kind: set() for kind in ["Ufuncs", *KINDS.values()]})
    for key, function in TABLE.items():
        module = function.__module__.rpartition(".")[2]
        if isinstance(key, tuple) and key[1] == "reduce":
            rows["With `reduce` and `accumulate`"].add(f"`{key[0].__name__}`")
        elif not isinstance(key, str) and (
            not isinstance(key, tuple) or key[1] in ("__call__", "at")
        ):
            is_ufunc = isinstance(key, tuple) and module not in (
                "products",
                "contractions",
                "histograms",
            )
            rows["Ufuncs" if is_ufunc else KINDS[module]].add(entry(key, function))
    return ["Kind", "`np.`"], [[kind, ", ".join(sorted(names))] for kind, names in rows.items()]


def costs():
    types = ["int32", "int64", "fixed32.16", "float32", "float64"]
    each = {
        "a + b": operator.add,
        "a < b": operator.lt,
        "a * b": operator.mul,
        "a * 10": lambda a: a * 10,
        "a / b": operator.truediv,
        "a // b": operator.floordiv,
        **{f"np.{f.__name__}(a)": f for f in (np.sqrt, np.exp, np.log, np.tanh, np.sin)},
        "np.arctan2(a, b)": np.arctan2,
    }
    of_many = {
        **{f"np.{f.__name__}(a)": f for f in (np.sum, np.var, np.argmax, np.median, np.sort)},
        "shuffle(a)": hushgate.shuffle,
    }
    rows = [
        [f"`{code}`", *(f"{and_gates(f, *[ty] * (1 + (' b' in code))):,}" for ty in types)]
        for code, f in each.items()
    ]
    rows += [
        [f"`{code}` of 1,000", *(f"{round(and_gates(f, ty, shape=1000) / 1000):,}" for ty in types)]
        for code, f in of_many.items()
    ]
    return ["ANDs for each element", *(f"`{ty}`" for ty in types)], rows


def layers():
    operations = [
        *(("a + b", operator.add, ty, ()) for ty in ("int32", "int64", "float32")),
        ("a < b", operator.lt, "int32", ()),
        ("np.maximum(a, b)", np.maximum, "int32", ()),
        *(("a * b", operator.mul, ty, ()) for ty in ("int32", "int64", "float32")),
        ("a // b", operator.floordiv, "int32", ()),
        ("a // 10", lambda a: a // 10, "int32", ()),
        ("a / b", operator.truediv, "float32", ()),
        ("np.exp(a)", np.exp, "float32", ()),
        *((f"np.{f.__name__}(a)", f, "int32", (64,)) for f in (np.sum, np.max, np.sort)),
    ]
    rows = []
    for code, function, ty, shape in operations:
        ports = dict.fromkeys("ab"[: 1 + (" b" in code)], (dtypes.parse(ty), shape))
        rows.append([f"`{code}`", f"{'64 ' * len(shape)}`{ty}`"])
        for protocol, goal in ("yao", "ands"), ("gmw", "depth"):
            count = and_gates(function, *[ty] * len(ports), shape=shape, protocol=protocol)
            rows[-1] += [f"{count:,}", f"{trace(function, ports, goal).netlist.depth:,}"]
    return ["Operation", "On", "ANDs", "Layers", "ANDs in `gmw`", "Layers in `gmw`"], rows


PAGES = {ROOT / "docs/numpy.md": [functions], ROOT / "docs/cost.md": [costs, layers]}


def table(heading, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [heading, ["---"] * len(heading), *rows])


def updated(page):
    tables = (table(*make()) for make in PAGES[page])
    text, count = re.subn(
        r"(?<=tests/tables.py -->\n\n)(\|.*\n)*", lambda _: next(tables), page.read_text()
    )
    assert count == len(PAGES[page])
    return text


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(updated(path))
