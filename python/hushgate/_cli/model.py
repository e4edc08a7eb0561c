"""`hushgate model`"""

import json
import os
import sys
from functools import partial
from typing import Any

import click

from hushgate._cli import flags, output
from hushgate._cli.predictions import Query, asking, check_target, labelling, read_data, read_names
from hushgate._files import is_stream


def _number(text: str) -> float:
    """Also 1/255 and 1%."""
    above, slash, below = text.strip().removesuffix("%").partition("/")
    try:
        return float(above) / (float(below) if slash else 1) / (100 if "%" in text else 1)
    except (ValueError, ZeroDivisionError):
        raise ValueError("give a number such as 0.01, 1% or 1/255") from None


def _words(text: str) -> list[str]:
    return text.strip("[]() ").replace(",", " ").split() or [""]


def _numbers(text: str) -> list[float]:
    return list(map(_number, _words(text)))


def _shape(text: str) -> tuple[int, ...]:
    words = _words(text.lower().replace("x", ","))
    if not all(word.isdecimal() for word in words):
        raise ValueError("give one sample's lengths, such as 3,224,224")
    return tuple(map(int, words))


@click.group("model")
def command() -> None:
    """Compile a neural network for `hushgate infer`, look at it, and try it in the clear."""


@command.command("compile")
@click.argument("source", metavar="NET.onnx")
@click.option(
    "--calibrate",
    multiple=True,
    required=True,
    metavar="FILE",
    help="Typical samples: .npy, .npz, CSV, an image or a folder of images. It may be repeated.",
)
@click.option("-o", "--output", "target", required=True, metavar="MODEL", help="The file to write.")
@labelling
@click.option("--max-loss", type=_number, metavar="LOSS", help="Of accuracy, or agreement (1%).")
@click.option("--regression", is_flag=True, help="The outputs are quantities, not class scores.")
@click.option("--scale", type=_number, metavar="X", help="The net reads (x * scale - mean) / std.")
@click.option("--mean", type=_numbers, metavar="X[,X...]", help="One, or one for each channel.")
@click.option("--std", type=_numbers, metavar="X[,X...]", help="Likewise.")
@click.option("--crop", type=_number, metavar="X", help="The middle part of an image to keep.")
@click.option("--bgr", is_flag=True, help="The net takes an image's blue first.")
@click.option(
    "--input-shape", type=_shape, metavar="N[,N...]", help="Where the net leaves it open."
)
@click.option("--output-name", metavar="NAME", help="Which of the net's outputs to compute.")
@click.option("--weight-bits", type=int, metavar="N", help="For all layers; by default searched.")
@click.option("--activation-bits", type=int, metavar="N", help="Likewise.")
@click.option("--clusters", type=int, metavar="N", help="Distinct weights a filter; 0 for all.")
@click.option("--headroom", type=float, metavar="BITS", help="Of sums, above the calibrated range.")
@click.option("--protocol", metavar="NAME", help="Whose cost to make small; by default auto.")
@click.option("--plot", metavar="FILE.svg", help="Draw accuracy against cost.")
@click.option("-q", "--quiet", is_flag=True, help="Print no report and no progress.")
@flags.as_json
def compile_model(
    source: str,
    calibrate: tuple[str, ...],
    target: str,
    plot: str | None,
    quiet: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Turn an ONNX network into the cheapest integer model within --max-loss, and report on it.

    The samples are raw, as a client will give them; images have values from 0 to 255. The model
    keeps --scale, --mean, --std, --crop and --bgr, and a client applies them.
    """
    from hushgate import nn
    from hushgate.nn._onnx import weight_files

    known = {name: given.pop(name) for name in ("labels", "label_column", "classes")}
    inputs = [source, f"{source}.data", *calibrate, known["labels"], known["classes"]]
    # A second reading of the model is worth its time only if there is a file to lose.
    if os.path.isfile(source) and any(path and os.path.isfile(path) for path in (target, plot)):
        inputs += weight_files(source)
    check_target("-o", target, inputs)
    check_target("--plot", plot, [*inputs, target])
    if plot is not None and not plot.lower().endswith(".svg") and not is_stream(plot):
        raise click.UsageError("--plot draws SVG; give a file that ends in .svg")
    if not 0 <= (given["max_loss"] or 0) < 1:
        raise click.UsageError("--max-loss is from 0 to below 1; write one percent as 0.01 or 1%")
    options = {name: value for name, value in given.items() if value is not None}
    tell = partial(click.echo, err=True)
    with output.warnings_as_lines():
        samples = read_data(calibrate, known, read_names(known))
        if samples.pictures and not options.keys() & {"scale", "mean", "std"}:
            output.warn("the network gets pixels from 0 to 255; give --scale 1/255, or --scale 1")
        model = nn.compile(
            source, samples, **options, progress=tell if sys.stderr.isatty() and not quiet else None
        )
    assert model.report is not None
    model.save(target)
    if plot is not None:
        model.report.save_plot(plot)
    if as_json:
        click.echo(json.dumps(model.report.to_dict()))
    elif not quiet:
        click.echo(model.report)


@command.command()
@click.argument("path", metavar="MODEL")
@click.option("--architecture", is_flag=True, help="Print the very JSON that a client receives.")
@flags.as_json
def info(path: str, architecture: bool, as_json: bool) -> None:
    """Print a model's shapes, preprocessing and widths. A client learns all of that too."""
    from hushgate.nn._facts import facts
    from hushgate.nn._model import Model

    about = Model.load(path)._architecture
    if architecture:
        click.echo(about.to_bytes())
        return
    summary = facts(about)
    if as_json:
        click.echo(json.dumps(summary))
        return
    layers = summary.pop("layers")
    _print(output.shortened(summary))
    rows = [["-" if cell is None else _text(cell) for cell in one.values()] for one in layers]
    rows = [list(layers[0]), *rows] if layers else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    click.echo(
        "A client learns all of this, and each step with its shifts, which --architecture prints. "
        "It learns no weight.",
        err=True,
    )


@command.command()
@click.argument("model", metavar="MODEL")
@asking
@click.option("--logits", is_flag=True, help="Print the scores too.")
@flags.as_json
def simulate(**given: Any) -> None:
    """Compute here, in the clear, exactly what `hushgate infer` would give."""
    from hushgate.nn._model import Model

    if not given["data"]:
        raise click.UsageError("give the samples with --data")
    with output.warnings_as_lines():
        query, model = Query(given), Model.load(given["model"])
        query.read()
        x = query.batch(model._architecture)
        names = ["label", "logits"] if given["logits"] else ["label"]
        result = query.result(
            {name: model.simulate(x, name) for name in names}, model._architecture
        )
    if given["as_json"]:
        click.echo(json.dumps(result))
    else:
        _print(result)


def _print(result: dict[str, Any]) -> None:
    for name, value in result.items():
        click.echo(f"{name}: {_text(value)}")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
