"""Runs one target under atheris. `fuzz/run.py` names it.

A target is a module with `seeds()` and `check(data)`, and perhaps `mutate(data, random)`. Anything
that `check` raises is a finding. Each kind is saved once, with its traceback, and the run goes on.
"""

import os
import signal
import sys
import traceback
import warnings
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from random import Random

import atheris

NAME, CORPUS = os.environ["HUSHGATE_FUZZ_TARGET"], Path(os.environ["HUSHGATE_FUZZ_CORPUS"])
CPU_SECONDS = 20

# The tests' examples make good seeds.
sys.path.append(str(Path(__file__).parents[2] / "tests"))
PACKAGE = Path(find_spec("hushgate").origin).parent
# These parse nothing, and would be most of each start's time.
PLAIN = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
    for folder in ("_array", "nn/_compiler")
    for path in (PACKAGE / folder).rglob("*.py")
]
# It is never left, since much of Hushgate is imported at its first use.
atheris.instrument_imports(["hushgate"], PLAIN).__enter__()
target = import_module(NAME)


class TooSlow(BaseException):
    """No handler of errors catches it."""


def _stop(*_: object) -> None:
    raise TooSlow


def _run(data: bytes) -> None:
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        target.check(data)
    except (Exception, TooSlow) as error:
        if os.path.isfile(sys.argv[-1]):
            raise
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "/hushgate/" in frame.filename] or frames
        place = f"{Path(ours[-1].filename).stem}-{ours[-1].lineno}"
        path = CORPUS.parent / "findings" / f"{type(error).__name__}-{place}"
        if not path.exists():
            path.write_bytes(data)
            path.with_suffix(".txt").write_text(traceback.format_exc(), errors="backslashreplace")
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _mutate(data: bytes, most: int, seed: int) -> bytes:
    random = Random(seed)
    changed = target.mutate(data, random) if random.random() < 0.7 else None
    return (changed or atheris.Mutate(data, most))[:most]


warnings.simplefilter("ignore")
# As the command line does.
sys.set_int_max_str_digits(0)
signal.signal(signal.SIGPROF, _stop)
if not any(CORPUS.iterdir()):
    for number, seed in enumerate(list(target.seeds())):
        (CORPUS / f"seed-{number}").write_bytes(seed)
if sys.argv[1:] != ["--seeds-only"]:
    atheris.Setup(
        sys.argv, _run, **{"custom_mutator": _mutate} if hasattr(target, "mutate") else {}
    )
    atheris.Fuzz()
