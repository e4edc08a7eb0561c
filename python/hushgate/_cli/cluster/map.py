"""`hushgate cluster map`"""

import glob
import inspect
import os
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from hushgate import _programs
from hushgate._cli import flags, output, run
from hushgate._cli.cluster import workers
from hushgate._cli.launch import launch
from hushgate._cli.psi import _own
from hushgate._errors import InputError
from hushgate._task import Program, bind_inputs

if TYPE_CHECKING:
    from hushgate._session import Session
    from hushgate.cluster import Cluster

# No parameter of a program has this name.
_PARTY = "#party"


@click.command("map")
@click.argument("program", metavar="PROGRAM.py")
@click.argument("shards", nargs=-1, metavar="[[PARTY:]FILE]...")
@click.option(
    "--reveal-to", type=click.IntRange(0, 1), multiple=True, metavar="P", help="Tell only party P."
)
@workers.choosing
@flags.computing
def command(**given: Any) -> None:
    """Run a program's `main(s, shard, ...)` on each FILE, and reveal the sum of its results.

    `main` returns secret arrays. If the program has a function `reduce(results)`, its result is
    revealed in place of the sum. A FILE is read as an input's @FILE is, and a quoted pattern such
    as 'part-*.csv' stands for its files in order. With --local, PARTY names the owner.
    """
    workers.check(given)
    numbers = [f"{party}:{_PARTY}={party}" for party in range(2) if given["local"]]
    launch(partial(_prepare, given), {**given, "inputs": [*given["inputs"], *numbers]})


class _Files:
    """A file is read only when its shard is due."""

    def __init__(self, patterns: Sequence[str]) -> None:
        from hushgate._values.parsing import split_column

        self._targets = []
        for pattern in patterns:
            is_file = os.path.exists(split_column(pattern)[0])
            if not (found := [pattern] if is_file else sorted(glob.glob(pattern))):
                raise InputError(f"there is no file {pattern}")
            self._targets += found

    def __len__(self) -> int:
        return len(self._targets)

    def __getitem__(self, number: int) -> object:
        from hushgate._values.parsing import parse_value

        return parse_value(f"@{self._targets[number]}")


def _prepare(given: Mapping[str, Any], private: dict[str, str], public: dict[str, str]) -> Program:
    party, main = int(private.pop(_PARTY, 0)), _programs.load_main(given["program"])
    inputs = run.read_values(private | public)
    if list(inspect.signature(main).parameters)[1:2] != ["shard"] or "shard" in inputs:
        raise InputError("the files go to the parameter `shard`; write `def main(s, shard, ...):`")
    files = _Files(_own(given["shards"], "shard", party, range(2) if given["local"] else None))
    reduce = getattr(sys.modules[_programs.MODULE], "reduce", None)
    # `functools.reduce` may have been imported for another purpose.
    reduce = None if inspect.isbuiltin(reduce) else reduce
    bound: Any = bind_inputs(main, inputs)
    each = partial(main, **{name: x for name, x in bound.keywords.items() if name != "shard"})
    return partial(_run, given, each, files or None, reduce, workers.start(given, party))


def _run(
    given: Mapping[str, Any], each: Any, files: Any, reduce: Any, cluster: "Cluster", s: "Session"
) -> Any:
    from hushgate.cluster import map

    with workers.reporting(cluster, given, s.party):
        result = map(s, each, files, reduce, cluster=cluster)
        return output.to_json(s.reveal(result, given["reveal_to"] or None))
