"""One party of `hushgate psi`: reads its file, meets its peers, and writes its rows."""

from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import click

from hushgate import apps
from hushgate._caller import warn
from hushgate._cli.psi import builds, target
from hushgate._cli.psi.contents import Contents
from hushgate._cli.psi.request import Reading, Request
from hushgate._cli.psi.source import Source
from hushgate._cli.psi.text import read_text
from hushgate._errors import InputError, MismatchError
from hushgate._session import Session
from hushgate._task import Program
from hushgate.apps._choices import agree_and_tell
from hushgate.apps._keys import Keys, canonical
from hushgate.apps._sets import OwnSet

_WHO_SUMS = (
    "All give --sum: party 0, which listens or is first in the parties file, with its column, "
    "and the others with any word."
)


def prepare(request: Request) -> Program:
    """Does all that can fail on this party's files, before any peer is involved."""
    if request.output is not None:
        target.check(request.output, request.spared, request.earlier_outputs)
    try:
        contents = read(request.file, request.reading, request.output)
    except InputError as error:
        if f"there is no column {request.reading.amount!r}" in str(error):
            raise InputError(f"{error} {_WHO_SUMS}") from None
        raise
    universe = None
    if request.universe is not None:
        shared = Reading(
            normalize=contents.keys.normalize, trim_alleles=request.reading.trim_alleles
        )
        universe = read(request.universe, shared).keys
    # Too many keys for --pad-to, or one outside the universe, need not wait for a peer.
    OwnSet.of(contents.keys, (), request.choices["pad_to"], request.choices["method"], universe)
    return partial(_run, request, contents, universe)


def read(path: str, reading: Reading, output: str | None = None) -> Contents:
    """Reads a file of any kind. `output` is where its matching rows will go."""
    reading = replace(reading, normalize=canonical(reading.normalize))
    source = Source(path, is_read_again=output is not None)
    if source.is_parquet:
        from hushgate._cli.psi.parquet import read_parquet

        return read_parquet(source, reading, output)
    return read_text(source, reading, output)


def _run(request: Request, contents: Contents, universe: Keys | None, s: Session) -> Any:
    # With keys of text, the messages are those of `apps.psi`, so that a peer may call that.
    if contents.keys.facts["keys"] != "text":
        _compare_builds(s, contents)
    keys = replace(contents.keys, parts=contents.parts, is_file=True)
    amounts = contents.amounts if s.party == 0 else request.sums or None
    tell = None if request.is_local else partial(_tell_sizes, s.party)
    try:
        result = apps.psi(
            s, keys, sum=amounts, universe=universe, _on_sizes=tell, **request.choices
        )
    except MismatchError as error:
        if str(error).startswith("the parties differ in sum:"):
            raise MismatchError(f"{error}.\n{_WHO_SUMS}") from None
        raise
    # The peers need not wait for this party's disk, and nothing is written before the last check.
    s.close()
    rows = None if result is None else result.pop("rows", None)
    if contents.doubt and result is not None and (rows is None or 0 in rows[:1]):
        warn(contents.doubt)
    if (
        result is not None
        and result.get("count") == 0
        and keys.parts > 1
        and not request.reading.on
    ):
        warn(f"{request.file}: whole rows were compared, cell by cell; --on names a key's column")
    if request.output is not None and rows is None:
        why = "is not told the result" if result is None else "has too many matches to be told them"
        warn(f"{request.output} is not written, as party {s.party} {why}")
    elif request.output is not None and rows is not None:
        write_rows(contents, rows, request.output, request.raw)
    return result


def write_rows(contents: Contents, rows: Any, path: str, is_raw: bool) -> None:
    """Writes the header and these rows."""
    with target.writing(path) as write:
        guarded = contents.copy_rows(rows, write, not is_raw)
    if guarded:
        warn(
            f"{path}: {guarded:,} cell(s) that a spreadsheet would run as a formula "
            "now start with an apostrophe; --raw leaves them as they are"
        )


def _tell_sizes(party: int, sizes: list[int]) -> None:
    """A peer's size bounds how many guesses it can test."""
    others = (f"party {peer} has {size:,}" for peer, size in enumerate(sizes) if peer != party)
    click.echo(f"Keys, with any padding: {', '.join(others)}.", err=True)


def _compare_builds(s: Session, contents: Contents) -> None:
    """Stops if equal variants would not mean the same."""
    # A peer whose keys are text has sent `psi`'s own choices, and the kind of keys is their first.
    choices, own = {"keys": contents.keys.facts["keys"]}, {"build": contents.build}
    everyone = agree_and_tell(s, "psi", choices, own, builds.is_told)
    for (first, one), (second, other) in combinations(enumerate(everyone), 2):
        if both := builds.difference(one["build"], other["build"]):
            s._engine.abort("peer")
            raise MismatchError(
                f"the parties differ in the reference build: party {first} has {both[0]}, and "
                f"party {second} has {both[1]}.\nLift one file over to the other's build."
            )
