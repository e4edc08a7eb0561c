"""Which reference genome a VCF's header names.

The peers learn the build's name, or else one contig's name and length. They learn no path, and not
the list of contigs, which may show where the file has variants.
"""

import json
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

#: The build's name, a contig's name, and that contig's length. What is not told is empty or 0.
Build: TypeAlias = tuple[str, str, int]

UNKNOWN: Build = ("", "", 0)

_CHROMOSOMES = [*map(str, range(1, 23)), "X", "Y"]
# In that order, as far as they are listed. The mitochondrion differs even within a build.
_LISTED = {
    "GRCh37": "249250621 243199373 198022430 191154276 180915260 171115067 159138663 146364022 "
    "141213431 135534747 135006516 133851895 115169878 107349540 102531392 90354753 81195210 "
    "78077248 59128983 63025520 48129895 51304566 155270560 59373566",
    "GRCh38": "248956422 242193529 198295559 190214555 181538259 170805979 159345973 145138636 "
    "138394717 133797422 135086622 133275309 114364328 107043718 101991189 90338345 83257441 "
    "80373285 58617616 64444167 46709983 50818468 156040895 57227415",
    "NCBI36": "247249719",
    "GRCm38": "195471971",
}
_LENGTHS = {
    build: dict(zip(_CHROMOSOMES, map(int, lengths.split()), strict=False))
    for build, lengths in _LISTED.items()
}
_ALIASES = {
    "NCBI36": "ncbi36|hg18|b36|assembly18",
    "GRCh37": "grch37|ncbi37|hg19|b37|hs37|g1k_v37|assembly19",
    "GRCh38": "grch38|hg38|b38|hs38|assembly38",
    "T2T-CHM13": "chm13|hs1",
    "GRCm38": "grcm38|mm10",
    "GRCm39": "grcm39|mm39",
}


def of_header(header: str) -> Build:
    """Lengths come first, as a lifted file often keeps its old `##reference` line."""
    contigs = []
    for line in re.findall(r"^##contig=(<.*)", header, re.MULTILINE):
        name = re.search(r"[<,] ?ID=(?i:chr)?([!-+\--=?-~]{1,100})", line)
        length = re.search(r"[<,] ?length=([0-9]{1,15})\b", line)
        if name and length and int(length[1]) and name[1].upper() not in ("M", "MT"):
            contigs.append((name[1], int(length[1])))
    for contig, size in contigs:
        for build, lengths in _LENGTHS.items():
            if lengths.get(contig) == size:
                return build, "", 0
    tags = re.findall(r"^##contig=.*?[<,]assembly=([^,>]*)", header, re.MULTILINE)[:1]
    paths = re.findall(r"^##(?:reference|assembly)=(.*)", header, re.MULTILINE)
    # A file's own name says more than that of its folder.
    for text in [*tags, *(path.rpartition("/")[2] for path in paths), *paths]:
        named = [build for build, aliases in _ALIASES.items() if _mentions(text, aliases)]
        if len(named) == 1:
            return named[0], *min(contigs, default=("", 0))
    return "", *min(contigs, default=("", 0))


def difference(first: Build, second: Build) -> tuple[str, str] | None:
    """What each has, if their builds are known to differ."""
    if first[0] and second[0] and first[0] != second[0]:
        return first[0], second[0]
    for contig in {first[1], second[1]} - {""}:
        ours, theirs = _length(first, contig), _length(second, contig)
        is_one_name = first[0] == second[0] != ""
        if ours and theirs and ours != theirs and not is_one_name:
            return _describe(first), _describe(second)
    return None


def is_valid(build: Any) -> bool:
    """Whether a peer's message is a `Build`."""
    name, contig, length = build
    is_contig = type(contig) is str and len(contig) <= 100
    return name in ("", *_ALIASES) and is_contig and type(length) is int and 0 <= length < 1 << 60


def _mentions(text: str, aliases: str) -> bool:
    return bool(re.search(rf"(?<![a-z0-9])(?:{aliases})(?![0-9])", text, re.IGNORECASE))


def _length(build: Build, contig: str) -> int:
    return build[2] if build[1] == contig else _LENGTHS.get(build[0], {}).get(contig, 0)


def _describe(build: Build) -> str:
    return build[0] or f"one whose contig {json.dumps(build[1])} has {build[2]:,} bases"


def is_told(facts: Mapping[str, Any]) -> bool:
    """Whether a peer's `facts` have a sound `build`."""
    build = facts.get("build")
    return isinstance(build, list) and len(build) == 3 and is_valid(build)
