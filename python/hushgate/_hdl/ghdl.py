"""From VHDL to Verilog, through GHDL."""

import contextlib
import re
import shutil

from hushgate._errors import InputError
from hushgate._hdl import ghdl_netlist
from hushgate._hdl.request import Request
from hushgate._hdl.workshop import Workshop

# The second is for older code, whose names may be keywords by now.
_STANDARDS = ("08", "93c")


def to_verilog(workshop: Workshop, request: Request) -> Request:
    ghdl = shutil.which("ghdl")
    if ghdl is None:
        raise InputError("reading VHDL needs GHDL; install it, such as with `apt install ghdl`")
    arguments = [
        *("--out=dump", "-fsynopsys", "-frelaxed", "--no-formal", "-fno-caret-diagnostics"),
        *_library(request),
        *(
            f"-g{name}={_generic(name, value, request)}"
            for name, value in request.parameters.items()
        ),
        *(str(workshop.plain(path)) for path in request.files),
        "-e",
        *([request.top] if request.top else []),
    ]
    faults = []
    for standard in _STANDARDS:
        code, out, errors = workshop.run([ghdl, "--synth", f"--std={standard}", *arguments])
        text = out.read_text("utf-8", "replace")
        if code == 0:
            path = workshop.folder / "design.v"
            path.write_text(ghdl_netlist.to_verilog(text), "utf-8")
            return Request([path], goal=request.goal)
        faults.append(_first_fault(errors + text, request))
    raise InputError(faults[0])


def _generic(name: str, value: int | str, request: Request) -> int | str:
    """GHDL takes a vector as its digits, and would take a decimal number for those."""
    if sized := re.fullmatch(r"(\d{1,5})'([bodh])([\da-f][\da-f_]*)", str(value).lower()):
        with contextlib.suppress(ValueError):
            number = int(sized[3], {"b": 2, "o": 8, "d": 10, "h": 16}[sized[2]])
            return f"{number % (1 << int(sized[1])):0{sized[1]}b}"
    declared = rf"\b{re.escape(name)}\b[\w\s,]*:\s*(\w+_vector|unsigned|signed)\b"
    if isinstance(value, int) and re.search(declared, _text(request), re.I):
        raise InputError(f"the generic {name} is a vector; give it with its width, as in 4'd10")
    return value


def _text(request: Request) -> str:
    return "\n".join(path.read_text("latin-1") for path in request.files)


def _library(request: Request) -> list[str]:
    """If the files name one library of their own, it is the one that they make up."""
    clauses = re.findall(r"^\s*library\s+([\w\s,]+);", _text(request), re.M | re.I | re.A)
    names = set(re.findall(r"\w+", " ".join(clauses).lower())) - {"ieee", "std", "work"}
    return [f"--work={name}" for name in names] if len(names) == 1 else []


def _first_fault(errors: str, request: Request) -> str:
    if "no top unit found" in errors:
        entities = re.findall(r"^\s*entity\s+(\w+)\s+is\b", _text(request), re.M | re.I)
        if len(entities) > 1:
            return f"the top entity is ambiguous: {', '.join(entities)}; name one with --top"
    lines = [x for x in errors.splitlines() if x[:1].strip()]
    lines = [line for line in lines if not re.search(":(note|warning):", line)]
    if not lines or "GHDL Bug occurred" in lines[0]:
        return "GHDL failed on this design with an error of its own; a later release may read it"
    if placed := re.match(r"(.*:\d+):\d+:(?:error:)? *(.*)", lines[0]):
        return f"{placed[1]}: {placed[2]}"
    return re.sub(r"^\S*ghdl[\w.-]*:(error:)? *", "", lines[0])
