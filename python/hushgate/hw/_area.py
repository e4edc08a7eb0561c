"""Synthesises a core for Xilinx UltraScale with Yosys, and counts its cells."""

import json
import tempfile
from pathlib import Path

from hushgate import _core
from hushgate._errors import InputError
from hushgate._hdl import yosys
from hushgate._hdl.workshop import Workshop

KINDS = ("garbler", "evaluator", "array")

# The LUTs in each cell, from Xilinx's UG574. An inverter that nothing absorbed takes one too.
_LOGIC = dict.fromkeys(["INV", *(f"LUT{inputs}" for inputs in range(1, 7))], 1)
_STORAGE = {"SRL16E": 1, "SRLC32E": 1, "RAM32X1D": 2, "RAM64X1D": 2, "RAM128X1D": 4}
_STORAGE |= {"RAM32M": 4, "RAM64M": 4, "RAM32M16": 8, "RAM64M8": 8}
_STORAGE |= {"RAM32X16DR8": 8, "RAM64X8SW": 8, "RAM256X1D": 8}
_FLIP_FLOPS = dict.fromkeys(["FDRE", "FDSE", "FDCE", "FDPE"], 1)
_BLOCK_RAMS = {"RAMB36E2": 1.0, "RAMB18E2": 0.5}
# These sit beside a slice's LUTs.
_OTHERS = {"CARRY4", "CARRY8", "MUXF7", "MUXF8", "MUXF9", "$scopeinfo"}


def synthesize(kind: str, units: int, labels: int) -> dict[str, float]:
    """`luts` counts those for logic, and those that are shift registers or small memories."""
    _core.check_core_shape(units, labels)
    with tempfile.TemporaryDirectory(prefix="hushgate-") as name:
        workshop = Workshop(Path(name))
        sources = {
            workshop.folder / Path(path).name: text for path, text in _core.rtl_files("hg_top")
        }
        for path, text in sources.items():
            path.write_text(text)
        values = {"KIND": KINDS.index(kind), "UNITS": units, "LABELS": labels}
        parameters = [part for item in values.items() for part in ("-G", "{}={}".format(*item))]
        rounds = [str(path) for path in sources if path.name.startswith("hg_aes_")]
        # Both front ends need the packages.
        others = [
            path for path in map(str, sources) if path not in rounds or path.endswith("_pkg.sv")
        ]
        counts = workshop.folder / "cells.json"
        commands = [
            # slang flattens what it reads, so each of 50 rounds would be synthesised. Yosys's own
            # front end keeps them one module, and nothing is to be gained across their registers.
            ["read_verilog", "-sv", *rounds],
            ["read_slang", "--threads", "1", "-DSYNTHESIS", "--top=hg_top", *parameters, *others],
            ["synth_xilinx", "-family", "xcu", "-top", "hg_top", "-noiopad", "-noclkbuf"],
            ["flatten"],
            ["tee", "-q", "-o", str(counts), "stat", "-json"],
        ]
        yosys.run(workshop, commands)
        return _totals(json.loads(counts.read_text())["design"]["num_cells_by_type"])


def _totals(cells: dict[str, int]) -> dict[str, float]:
    for unknown in cells.keys() - {*_LOGIC, *_STORAGE, *_FLIP_FLOPS, *_BLOCK_RAMS, *_OTHERS}:
        raise InputError(f"this Yosys made a cell, {unknown}, whose size Hushgate does not know")
    logic, storage, flip_flops, block_rams = (
        sum(size * cells.get(cell, 0) for cell, size in sizes.items())
        for sizes in (_LOGIC, _STORAGE, _FLIP_FLOPS, _BLOCK_RAMS)
    )
    return {
        "luts": logic + storage,
        "storage_luts": storage,
        "flip_flops": flip_flops,
        "block_rams": block_rams,
    }
