"""One party's work from start to end, however it meets its peers."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from hushgate._caller import call_task
from hushgate._errors import InputError
from hushgate._stats import Stats

if TYPE_CHECKING:
    from hushgate._session import Session

Program: TypeAlias = Callable[["Session"], Any]
#: Reads a party's files, before any peer is involved, and returns what is to run.
Task: TypeAlias = Callable[[], Program]


@dataclass
class Outcome:
    """What one party has at the end."""

    party: int
    result: Any
    stats: Stats


def perform(program: Program, session: "Session") -> Outcome:
    """Runs `program`, and returns only once the peers have ended at the same step."""
    with session:
        result = call_task(program, session)
        call_task(type(session).close, session)
    # A program that catches a failed check must not pass for one that is done.
    session._engine.raise_if_cheated()
    return Outcome(session.party, result, Stats(session.stats, peak_rss_bytes=peak_rss_bytes()))


def bind_inputs(main: Callable[..., Any], inputs: Mapping[str, Any]) -> Program:
    """`main` with `inputs`, and with `None` for each other parameter that has no default."""
    parameters = list(inspect.signature(main).parameters.values())
    if not parameters or parameters[0].kind >= inspect.Parameter.KEYWORD_ONLY:
        raise InputError("the program's first parameter must take the session: `def main(s, ...)`")
    named = [p for p in parameters[1:] if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    names = [parameter.name for parameter in named]
    takes_any = parameters[-1].kind == inspect.Parameter.VAR_KEYWORD
    for name in inputs:
        if name not in names and not takes_any:
            raise InputError(
                f"the program has no input {name!r}; it has {', '.join(names) or 'none'}"
            )
    return partial(main, **{p.name: None for p in named if p.default is p.empty} | dict(inputs))


def peak_rss_bytes() -> int | None:
    """Of this process, where the system tells."""
    if sys.platform == "win32":
        return None
    if sys.platform == "linux":
        # `getrusage` would also count the process that started this one.
        with open("/proc/self/status", encoding="ascii", errors="replace") as status:
            return next((1024 * int(row.split()[1]) for row in status if "VmHWM" in row), None)
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
