"""`hushgate psi`"""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import click

from hushgate._cli import flags
from hushgate._cli.launch import launch_on_files
from hushgate._cli.psi.request import Reading, Request
from hushgate._task import Program

_DELIMITERS = {"tab": "\t", "\\t": "\t", "none": "", "comma": ",", "semicolon": ";", "space": " "}
_CHOICES = ("at_least", "fewer_than", "pad_to", "peer_limit", "method")
_WHOLE = click.IntRange(min=0)


@click.command("psi")
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option(
    "--on",
    multiple=True,
    metavar="[PARTY:]COLUMN",
    help="The key's column; repeat it for a compound key. By default the whole row, or a VCF's "
    "variant. PARTY, here and below, goes with --local.",
)
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    metavar="OUT",
    help="For this party's matching rows. With --local, one a party, from party 0 on.",
)
@click.option("--count", "counts", is_flag=True, help="Reveal how many keys match, and no rows.")
@click.option(
    "--sum",
    "amount",
    metavar="COLUMN",
    help="Reveal the total of party 0's column over its matching rows, and no rows.",
)
@click.option("--at-least", type=_WHOLE, metavar="N", help="Reveal only whether N keys match.")
@click.option("--fewer-than", type=_WHOLE, metavar="N", help="Release rows only if under N match.")
@click.option("--reveal-to", type=_WHOLE, multiple=True, metavar="P", help="Tell only party P.")
@click.option("--pad-to", type=_WHOLE, metavar="N", help="Show peers N, not the number of keys.")
@click.option("--peer-limit", type=_WHOLE, metavar="N", help="Refuse a peer with over N keys.")
@click.option(
    "--normalize",
    multiple=True,
    metavar="STEPS",
    help="Any of trim, casefold, nfc and nfkc, with commas between.",
)
@click.option("--trim-alleles", is_flag=True, help="In a VCF, TAA>TA is the same as TA>T.")
@click.option(
    "--method",
    type=click.Choice(["auto", "sort", "bitwise"]),
    default="auto",
    help="auto (default), or a circuit: sort-merge-compare, or the AND over --universe.",
)
@click.option("--universe", metavar="FILE", help="The public list of all possible keys.")
@click.option("--header", multiple=True, metavar="[PARTY:]yes|no|LINE", help="Else it is guessed.")
@click.option(
    "--delimiter", multiple=True, metavar="[PARTY:]MARK", help="Such as `;`, tab, or none."
)
@click.option(
    "--encoding", multiple=True, metavar="[PARTY:]NAME", help="If not UTF-8, such as cp1252."
)
@click.option("--raw", is_flag=True, help="Leave cells that a spreadsheet would run as they are.")
@flags.meeting
def command(files: Sequence[str], outputs: Sequence[str], **given: Any) -> None:
    """Find the rows that the parties' files have in common, and show no others.

    A FILE is CSV, TSV, one key a line, Parquet or VCF, plain or compressed.
    """
    has_figures = given["counts"] or given["amount"] is not None or given["at_least"] is not None
    if has_figures and (outputs or given["fewer_than"] is not None):
        raise click.UsageError(
            "--count, --sum and --at-least reveal no rows, so leave out -o and --fewer-than"
        )
    if len(outputs) > max(len(files), 1):
        raise click.UsageError("give one -o for each file, or fewer")
    if given["method"] == "bitwise" and given["universe"] is None:
        raise click.UsageError("--method bitwise needs --universe FILE")
    if given["local"]:
        files, outputs = ([*map(_for_children, paths)] for paths in (files, outputs))
    parties = range(len(files)) if given["local"] else None
    if parties and max(given["reveal_to"], default=0) not in parties:
        raise click.UsageError(
            f"--reveal-to names party {max(given['reveal_to'])}, which has no file; the first is 0"
        )
    requests = [_request(given, files, outputs, index, parties) for index in range(len(files))]
    launch_on_files(partial(_prepare, requests), files, given)


def _for_children(path: str) -> str:
    """A local party is another process, in which `/dev/stdin` or a shell's `<(...)` is not ours."""
    named = {"/dev/stdin": "/dev/fd/0", "/dev/stdout": "/dev/fd/1"}.get(path, path)
    if not (descriptor := re.fullmatch("/(?:dev|proc/self)/fd/([0-9]+)", named)):
        return path
    if sys.platform != "linux":
        raise click.UsageError(f"with --local, give a file or a named pipe, and not {path}")
    return f"/proc/{os.getpid()}/fd/{descriptor[1]}"


def _prepare(requests: list[Request], private: dict[str, str], public: dict[str, str]) -> Program:
    from hushgate._cli.psi.party import prepare

    return prepare(requests[int(private.get("party", 0))])


def _request(
    given: dict[str, Any],
    files: Sequence[str],
    outputs: Sequence[str],
    index: int,
    parties: range | None,
) -> Request:
    def own(name: str) -> list[str]:
        return _own(given[name], name, index, parties)

    header, delimiter, encoding = (
        next(reversed(own(name)), None) for name in ("header", "delimiter", "encoding")
    )
    amount = given["amount"]
    if amount is not None and parties is not None:
        amount = amount.removeprefix("0:")
    reading = replace(
        reading_of(own("on"), header, delimiter, encoding),
        amount=amount if _is_first(given, index) else None,
        normalize=given["normalize"],
        trim_alleles=given["trim_alleles"],
    )
    return Request(
        file=files[index],
        reading=reading,
        output=outputs[index] if index < len(outputs) else None,
        raw=given["raw"],
        is_local=given["local"],
        universe=given["universe"],
        sums=amount is not None,
        choices={
            "count": given["counts"],
            "reveal_to": list(given["reveal_to"]) or None,
            **{name: given[name] for name in _CHOICES},
        },
        spared=(*files, *_other_inputs(given)),
        earlier_outputs=tuple(outputs[:index]),
    )


def reading_of(
    on: Sequence[str], header: str | None, delimiter: str | None, encoding: str | None
) -> Reading:
    """From the flags that say how a file is laid out."""
    return Reading(
        tuple(on), header=_header(header), delimiter=_delimiter(delimiter), encoding=encoding
    )


def _own(texts: Sequence[str], flag: str, index: int, parties: range | None) -> list[str]:
    """The values of a repeated flag that apply to this party, without their `PARTY:`."""
    values = []
    for text in texts:
        prefix, _, rest = text.partition(":")
        if parties is None or not (rest and prefix.isascii() and prefix.isdigit()):
            values.append(text)
        elif len(prefix) > 9 or int(prefix) not in parties:
            raise click.UsageError(f"--{flag} names party {prefix}, which has no file")
        elif int(prefix) == index:
            values.append(rest)
    return values


def _is_first(given: dict[str, Any], index: int) -> bool:
    """Whether this will be party 0, which has to read its amounts before the parties meet."""
    if given["parties"] is None or given["amount"] is None:
        return index == 0 and given["connect"] is None
    from hushgate._meet import group_target

    where = (given[name] for name in ("parties", "party", "identity", "insecure"))
    return group_target(*where).party == 0


def _other_inputs(given: dict[str, Any]) -> list[str]:
    paths = [given[name] for name in ("universe", "parties", "identity") if given[name]]
    return paths + [text[1:] for text in [given["connect"] or ""] if text.startswith("@")]


def _header(text: str | None) -> bool | int | None:
    if text is None or text.lower() in ("yes", "no"):
        return None if text is None else text.lower() == "yes"
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise click.UsageError("--header takes yes, no, or the number of the header's line")
    return int(text)


def _delimiter(text: str | None) -> str | None:
    mark = text if text is None else _DELIMITERS.get(text.lower(), text)
    if mark and (len(mark) > 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n'):
        raise click.UsageError(
            "--delimiter takes one ASCII mark such as `;`, or tab, space or none"
        )
    return mark
