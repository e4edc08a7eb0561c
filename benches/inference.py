"""Private inference on one sample, from ONNX through `nn.compile`, beside SPU and the papers.

Each party has one core. Times and bytes include the set-up, and bytes are both directions together.
The client gets the label and the logits, and both must equal `simulate`'s.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import chart
import networks
import peers
import protocols
from hushgate import Session, nn
from hushgate.nn._inference import LabelledInference
from hushgate.nn._samples import from_files
from onnx_layers import to_onnx

_WIDTHS: dict[str, Any] = {"weight_bits": 8, "activation_bits": 8, "clusters": 0}
# With 8 bits, a pretrained ResNet gives other labels than in floats for many photos.
_PHOTO_WIDTHS: dict[str, Any] = {"weight_bits": 12, "activation_bits": 12}
_CALIBRATION_SAMPLES = 32
_IMAGENET: dict[str, Any] = {
    "scale": 1 / 255,
    "mean": [0.485, 0.456, 0.406],
    "std": [0.229, 0.224, 0.225],
    "crop": 0.875,
}
# A contender that takes longer runs once.
_PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Row:
    """`papers` is from Hussain's dissertation: section 3.5.3, and tables 5.3 and 7.4."""

    title: str
    aim: str
    papers: str
    #: Its name in `networks.py`, if that is not the row's.
    network: str = ""
    options: dict[str, str] = field(default_factory=dict)
    #: Whether SPU runs it unasked.
    is_quick: bool = False


def _maxelerator(title: str, gates: str, traffic: str, garbling: str, is_quick: bool = True) -> Row:
    papers = f"{gates} ANDs, {traffic}; {garbling} for an FPGA's garbling alone"
    return Row(title, "", papers, is_quick=is_quick)


ROWS = {
    "lenet": Row("LeNet-5", "0.3 s, 5 MB; 20 times SPU's speed", "58 s", is_quick=True),
    "lenet-malicious": Row(
        "LeNet-5, `malicious`",
        "120 s; 500 MB of memory",
        "74 minutes; 2 GB of memory",
        "lenet",
        {"protocol": "malicious"},
    ),
    "minionn": Row("MiniONN's CIFAR-10 network", "1.4 s, 60 MB", "1.45 s, 1.0 GB"),
    "resnet32": Row("ResNet-32", "3 s, 100 MB", "3.7 s, 1.9 GB"),
    "resnet110": Row("ResNet-110", "10 s, 350 MB", "14 s, 6.8 GB"),
    "resnet50": Row(
        "ResNet-50, pretrained, 224x224", "120 s, 2.3 GB; 4 GB of memory", "146 s, 122 GB"
    ),
    "maxelerator1": _maxelerator("28x28-5C2-100FC-10FC", "20 million", "0.68 GB", "13 ms"),
    "maxelerator2": _maxelerator("28x28-300FC-100FC-10FC", "51 million", "1.67 GB", "32 ms"),
    "maxelerator3": _maxelerator("617-50FC-26FC", "6.1 million", "0.20 GB", "3.9 ms"),
    "maxelerator4": _maxelerator(
        "5625-2000FC-500FC-19FC", "2.3 billion", "76.9 GB", "1.5 s", False
    ),
    "bc1": Row("BC1, binary", "", ""),
}


@dataclass(frozen=True)
class _Run:
    seconds: float
    bytes: float
    and_gates: float = 0
    memory: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.bytes / 1e6:,.1f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="|".join(ROWS))
    parser.add_argument("--passes", type=int, default=5)
    add_flags(parser)
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()}")
    settings = settings_of(parser, arguments)
    peers.isolate()
    report(arguments.passes, arguments.rows or list(ROWS), **settings)


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Those that `settings_of` reads."""
    parser.add_argument(
        "--resnet50", type=Path, help="an ONNX export with ImageNet's preprocessing"
    )
    parser.add_argument("--photos", type=Path, help="a folder to calibrate it; the first is asked")
    parser.add_argument("--models", type=Path, help="a folder that keeps the compiled models")
    parser.add_argument("--all-spu", action="store_true", help="also where SPU takes minutes")


def settings_of(parser: argparse.ArgumentParser, given: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `report`."""
    if (given.resnet50 is None) != (given.photos is None):
        parser.error("ResNet-50 takes both --resnet50 and --photos")
    pretrained = given.resnet50 and (given.resnet50, given.photos)
    return {"pretrained": pretrained, "models": given.models, "all_spu": given.all_spu}


def report(
    passes: int,
    names: Sequence[str] = tuple(ROWS),
    pretrained: tuple[Path, Path] | None = None,
    models: Path | None = None,
    all_spu: bool = False,
) -> None:
    """Prints a Markdown table. `pretrained` is ResNet-50's ONNX file and its photos."""
    has_spu = bool(os.environ.get(peers.SPU_VARIABLE))
    titles = ["Model", '`network="fast"`', '`network="slow"`', "ANDs", "Memory, fast and slow"]
    titles += ["SPU", "Aim", "The papers"]
    print("|", " | ".join(titles), "|\n" + "|---" * len(titles) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            if name == "resnet50" and pretrained is None:
                continue
            row = ROWS[name]
            network = row.network or name
            path, x = _compiled(network, pretrained, models or Path(scratch))
            model = nn.Model.load(path)
            expected = {output: model.simulate(x, output) for output in ("label", "logits")}
            contenders = {
                kind: partial(_ours, path, x, expected, network=kind, **row.options)
                for kind in ("fast", "slow")
            }
            can_spu = has_spu and not row.options and name not in ("resnet50", "bc1")
            for kind in peers.SPU_TRANSFERS if can_spu and (row.is_quick or all_spu) else ():
                contenders[kind] = partial(_spu, network, kind)
            runs = _medians(name, contenders, passes)
            if of_spu := [runs[kind].seconds for kind in peers.SPU_TRANSFERS if kind in runs]:
                chart.note(name, "SPU", runs["fast"].seconds, min(of_spu))
            _print_row(row, runs)
    print("\nWeights are random, and they and the activations have 8 bits; ResNet-50's have 12.")
    print("A time's aim is for the faster `network`, and the bytes' for `slow`.")
    print("ANDs are those of `slow`, and leave out all that runs on shares.")
    if "resnet50" in names and pretrained is None:
        print("ResNet-50 is not measured: give --resnet50 and --photos.")
    if not has_spu:
        print(f"SPU is not measured: set {peers.SPU_VARIABLE} to a Python that has `spu` 0.9.5.")
    print()


def _compiled(name: str, pretrained: tuple[Path, Path] | None, folder: Path) -> tuple[Path, Any]:
    """The model's file, which is made unless it is there, and the client's sample."""
    path = folder / f"{name}.model"
    folder.mkdir(parents=True, exist_ok=True)
    if name == "resnet50":
        assert pretrained is not None
        if not path.exists():
            nn.compile(pretrained[0], pretrained[1], **_IMAGENET, **_WIDTHS | _PHOTO_WIDTHS).save(
                path
            )
        return path, from_files(pretrained[1], nn.Model.load(path)._architecture)[:1]
    x = networks.samples(name, 1 + _CALIBRATION_SAMPLES)
    if not path.exists():
        steps: dict[str, Any] = {
            "scale": networks.SCALE,
            "mean": networks.MEAN,
            "std": networks.STD,
        }
        nn.compile(to_onnx(name), x[1:], **steps, **_WIDTHS).save(path)
    return path, x[:1]


def _medians(name: str, contenders: "dict[str, partial[_Run]]", passes: int) -> dict[str, _Run]:
    """Each pass runs every contender in turn, because a machine's speed drifts."""
    runs: dict[str, list[_Run]] = {kind: [] for kind in contenders}
    for number in range(passes):
        for kind, contender in contenders.items():
            if not number or runs[kind][0].seconds < _PATIENCE_SECONDS:
                print(f"pass {number + 1} of {passes}: {name}, {kind}", file=sys.stderr)
                runs[kind].append(contender())
    return {
        kind: _Run(*map(median, zip(*(vars(run).values() for run in own), strict=True)))
        for kind, own in runs.items()
    }


def _print_row(row: Row, runs: dict[str, _Run]) -> None:
    fast, slow, *of_spu = runs.values()
    spu = "not measured"
    if of_spu:
        fastest = min(of_spu, key=lambda run: run.seconds)
        spu = f"{fastest} ({fastest.seconds / min(fast.seconds, slow.seconds):.1f} times as long)"
        if (leanest := min(of_spu, key=lambda run: run.bytes)).bytes < 0.9 * fastest.bytes:
            spu += f"; or {leanest}"
    memory = f"{fast.memory / 1e6:,.0f} and {slow.memory / 1e6:,.0f} MB"
    cells = [row.title, fast, slow, f"{slow.and_gates:,.0f}", memory, spu, row.aim, row.papers]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _spu(name: str, transfers: str) -> _Run:
    measured = peers.run_spu(name, 1, transfers)
    return _Run(measured.seconds, measured.count)


def _ours(path: Path, x: Any, expected: dict[str, Any], **options: str) -> _Run:
    owner, client = protocols.run_pinned(partial(_program, path, x), options)
    for output, values in expected.items():
        np.testing.assert_array_equal(client.result[output], values, strict=True)
    stats = client.stats
    return _Run(
        max(owner.stats.seconds, stats.seconds),
        stats.bytes_sent + stats.bytes_received,
        stats.and_gates,
        max(owner.stats.peak_rss_bytes, stats.peak_rss_bytes),
    )


def _program(path: Path, x: Any, s: Session) -> object:
    model, samples = (nn.Model.load(path), None) if s.party == 0 else (None, x)
    return LabelledInference(s, model, "logits")._answer(samples)


if __name__ == "__main__":
    main()
