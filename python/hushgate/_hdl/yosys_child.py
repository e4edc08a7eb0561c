"""Runs the Yosys commands in a JSON file. Yosys ends its process on an error, so it gets its own.

Each command is a list of arguments, which no script parser sees.
"""

import ctypes
import json
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_PR_SET_PDEATHSIG = 1
# The front end recurses on each `else if`, and overflows the usual stack at about 200.
_STACK_BYTES = 255 << 20


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform == "linux":
        # Yosys holds the GIL, so no thread could watch for the parent's end.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.stack_size(_STACK_BYTES)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(_run, json.loads(Path(sys.argv[1]).read_bytes())).result()


def _run(commands: list[list[str]]) -> None:
    from pyosys import libyosys

    design = libyosys.Design()
    for command in commands:
        libyosys.Pass.call(design, command)


if __name__ == "__main__":
    main()
