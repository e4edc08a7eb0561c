"""From Verilog and SystemVerilog to a netlist, through Yosys's cells on words.

Only its slang front end is used. In Yosys 0.70 the older `read_verilog` lets the first assignment
win in `if (a) begin if (b) r <= x; r <= y; end`, and says nothing.
"""

import contextlib
import importlib.util
import itertools
import json
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from hushgate import _core
from hushgate._errors import InputError
from hushgate._hdl import tinygarble_cells
from hushgate._hdl.request import Request, is_number
from hushgate._hdl.workshop import Workshop

_CHILD = Path(__file__).with_name("yosys_child.py")
# How the fields of a top module's own members are indented in the tree.
_TOP_MEMBER = " " * 12 + '"'
_LIMIT = str(1 << 24)
_SLANG = [
    *("read_slang", "--threads", "1", "--single-unit", "--timescale", "1ns/1ps", "--dump-ast"),
    # What simulators accept, and what only a simulator needs.
    *("--compat", "vcs", "--ignore-timing", "--ignore-assertions"),
    *("--unroll-limit", _LIMIT, "--max-generate-steps", _LIMIT, "--max-constexpr-steps", _LIMIT),
]
# These only tidy up. Yosys's optimisers count XORs as costly, and take `x` as they please.
_PASSES = [
    ["hierarchy", "-auto-top"],
    ["opt_expr", "-keepdc"],
    ["opt_merge", "-keepdc"],
    ["opt_muxtree"],
    ["opt_clean"],
    ["memory_collect"],
]
# A `case` that an attribute before it, or a comment after it, declares to be full.
_FULL_CASE = re.compile(
    rb"\(\*[\w\s,]*\bfull_case\b[\w\s,]*\*\)\s*(?=case)"
    rb"|\b(?=case[xz]?\b[^\n;]*/[/*]\s*(?:synopsys|synthesis)\b[^\n]*\bfull_case\b)"
)


class _Invalid(InputError):
    """slang refused the source."""


def to_netlist(workshop: Workshop, request: Request) -> _core.Circuit:
    tinygarble_cells.write(workshop.folder / "library")
    request = replace(request, includes=[*request.includes, *(x.parent for x in request.files)])
    try:
        return _read(workshop, request, "latest")
    except _Invalid:
        # Old Verilog may have names that are keywords by now, such as `bit` or `new`.
        if all(path.suffix == ".v" for path in request.files):
            with contextlib.suppress(_Invalid):
                return _read(workshop, request, "1364-2005")
        raise
    except InputError as error:
        if " is a latch" in str(error):
            files = [_with_full_cases(workshop, path) for path in request.files]
            if files != request.files:
                with contextlib.suppress(_Invalid):
                    return _read(workshop, replace(request, files=files), "latest")
        raise


def run(workshop: Workshop, commands: list[list[str]]) -> None:
    """Runs commands on sources that are known to be sound."""
    check_installed("synthesis")
    script = workshop.folder / "run.json"
    script.write_text(json.dumps(commands))
    code, _, errors = workshop.run([sys.executable, str(_CHILD), str(script)])
    if code:
        raise InputError(_last_words(code, errors))


def check_installed(purpose: str) -> None:
    if importlib.util.find_spec("pyosys") is None:
        raise InputError(
            f"{purpose} needs Yosys: `pip install 'hushgate[hdl]'`, under Python 3.14 or earlier"
        )


def _with_full_cases(workshop: Workshop, path: Path) -> Path:
    """slang ignores `full_case`, but knows `priority`, which promises the same."""
    text, count = _FULL_CASE.subn(rb"\g<0>priority ", path.read_bytes())
    return workshop.edited(path, text) if count else path


def _read(workshop: Workshop, request: Request, standard: str) -> _core.Circuit:
    cells, faults, commands = (workshop.folder / f"{x}.json" for x in ("cells", "faults", "run"))
    faults.unlink(missing_ok=True)
    read = [*_SLANG, "--std", standard, "--diag-json", str(faults), *_arguments(workshop, request)]
    commands.write_text(json.dumps([read, *_PASSES, ["write_json", str(cells)]]))
    code, log, errors = workshop.run([sys.executable, str(_CHILD), str(commands)])

    tops, ports, parameters = _outline(log)
    found = _errors(faults) if code else []
    if len(tops) > 1 and not any(map(_is_syntax, found)):
        raise InputError(f"the top module is ambiguous: {', '.join(tops)}; name one with --top")
    if found:
        raise _Invalid(_describe(found[0]))
    if code:
        raise InputError(_last_words(code, errors))
    if not tops:
        raise InputError("there is no top module; name one with --top, and give its parameters")
    # slang ignores a parameter that the top module lacks, which would hide a misspelling.
    for name in (name for name in request.parameters if name not in parameters):
        known = ", ".join(parameters) or "none"
        raise InputError(f"{tops[0]} has no parameter {name}; it has {known}")
    return _core.lower_cells(cells.read_text("utf-8", "replace").encode(), ports)


def _arguments(workshop: Workshop, request: Request) -> list[str]:
    arguments = ["--libdir", str(workshop.folder / "library")]
    if request.top is not None:
        arguments += ["--top", request.top]
    for name, value in request.parameters.items():
        arguments += ["-G", f"{name}={_literal(value)}"]
    for name, text in request.defines.items():
        arguments += ["-D", f"{name}={text}"]
    for folder in dict.fromkeys(request.includes):
        arguments += ["-I", str(workshop.plain(folder))]
    return arguments + [str(workshop.plain(path)) for path in request.files]


def _literal(value: int | str) -> str:
    """One Verilog constant. Text that is not a number becomes a string, byte by byte."""
    if isinstance(value, int):
        size = "" if abs(value) < 1 << 31 else f"{value.bit_length() + 1}'sd"
        return f"{'-' * (value < 0)}{size}{abs(value)}"
    if is_number(value):
        return value
    return '"' + "".join(f"\\{byte:03o}" for byte in value.encode()) + '"'


def _outline(log: Path) -> tuple[list[str], list[str], list[str]]:
    """The top modules, and their ports and parameters in declared order, which the cells lose.

    They come from slang's syntax tree, which can be far too large to load.
    """
    tops, ports, parameters, name = [], [], [], ""
    with log.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if line == "Top level design units:\n":
                tops = [top.strip() for top in itertools.takewhile(str.strip, lines)]
            elif line.startswith(_TOP_MEMBER):
                key, _, value = line.strip().rstrip(",").partition(": ")
                if key == '"name"':
                    name = json.loads(value)
                elif key == '"kind"' and value in ('"Port"', '"MultiPort"'):
                    ports.append(name)
                elif (key, value) == ('"isLocal"', "false"):
                    parameters.append(name)
    return tops, ports, parameters


def _errors(path: Path) -> list[dict[str, Any]]:
    try:
        faults = json.loads(path.read_text("utf-8", "replace"))
    except (OSError, ValueError):
        return []
    return [fault for fault in faults if fault["severity"] in ("error", "fatal")]


def _is_syntax(fault: dict[str, Any]) -> bool:
    """A syntax error may hide an instance, and so make its module look like a top."""
    return "symbolPath" not in fault and fault.get("code") != "<user-diag>"


def _describe(fault: dict[str, Any]) -> str:
    message = str(fault["message"]).partition("\n")[0]
    if missing := re.fullmatch(r"unknown module '(.*)'", message):
        message = f"module `{missing[1]}` is missing; give the file that defines it"
    place = str(fault.get("location", "")).rpartition(":")[0]
    return f"{place}: {message}" if place else message


def _last_words(code: int, errors: str) -> str:
    lines = [line for line in errors.splitlines() if line.strip()]
    if code < 0 or not lines:
        return f"Yosys stopped with code {code}; the design may be too large for the memory"
    return next((line for line in lines if "ERROR: " in line), lines[-1]).replace("ERROR: ", "")
