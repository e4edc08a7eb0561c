"""What `infer` and `model` share: the files of samples, and a client's result."""

import csv
import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from hushgate._cli import flags, output
from hushgate._errors import InputError
from hushgate._files import is_stream, replacing

if TYPE_CHECKING:
    from hushgate._array.clear import Array
    from hushgate.nn._architecture import Architecture
    from hushgate.nn._samples.files import Batch, Samples
    from hushgate.serve._menu import Intake

_ENDINGS = (".csv", ".json", ".npy", ".npz")
_LABELLING = [
    click.option("--labels", metavar="FILE[:COLUMN]", help="The samples' true labels."),
    click.option("--label-column", metavar="COLUMN", help="Or their column in the samples' CSV."),
    click.option("--classes", metavar="FILE", help="The names of the classes, one a line."),
]


def labelling(command: flags.F) -> flags.F:
    """Adds the flags that `read_data` takes."""
    for flag in reversed(_LABELLING):
        command = flag(command)
    return command


def asking(command: flags.F) -> flags.F:
    """Adds the flags that `Query` reads, but for --logits."""
    about = "Write the result to a .csv, .json, .npy or .npz file."
    command = labelling(click.option("-o", "--output", metavar="FILE", help=about)(command))
    about = "Samples: .npy, .npz, CSV, an image or a folder of images. It may be repeated."
    return click.option("--data", multiple=True, metavar="FILE", help=about)(command)


def check_target(flag: str, path: str | None, inputs: Iterable[str | None]) -> None:
    """Raises, before any work, if `path` cannot be written or is one of `inputs`."""
    from hushgate._values.parsing import split_column

    if path is None or is_stream(path):
        return
    folder = os.path.dirname(os.path.realpath(path))
    if (
        not os.path.basename(path)
        or os.path.isdir(path)
        or not (os.path.isdir(folder) and os.access(folder, os.W_OK))
    ):
        raise InputError(f"cannot write {path}; give {flag} a file in a folder that you may write")
    for source in (split_column(one)[0] for one in inputs if one):
        exist = os.path.exists(source) and os.path.exists(path)
        if os.path.realpath(source) == os.path.realpath(path) or (
            exist and os.path.samefile(source, path)
        ):
            raise InputError(f"{flag} would replace {source}; give another file")


def read_names(given: Mapping[str, Any]) -> list[str] | None:
    """The file of --classes."""
    from hushgate.nn._samples.labels import read_classes

    if given["labels"] is not None and given["label_column"] is not None:
        raise InputError("give --labels or --label-column, not both")
    return None if given["classes"] is None else read_classes(given["classes"])


def read_data(
    targets: Sequence[str], given: Mapping[str, Any], names: list[str] | None
) -> "Samples":
    """Finds what is wrong with the samples' files and the labels', whatever the model."""
    from hushgate.nn._samples.labels import read_labelled

    return read_labelled(targets, given["labels"], given["label_column"], names)


class Query:
    """A client's side, from its flags to its result."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        path = given["output"]
        if path is not None and not is_stream(path) and not path.lower().endswith(_ENDINGS):
            hint = "; for logits, give --logits" * (path == "logits")
            raise InputError(f"-o takes a file that ends in {', '.join(_ENDINGS)}{hint}")
        inputs = [*given["data"], *(given[name] for name in ("model", "labels", "classes"))]
        check_target("-o", path, inputs)
        self._given, self._names = given, read_names(given)
        self._batch: Batch | None = None

    def read(self) -> None:
        """Opens the files of --data."""
        self._samples = read_data(self._given["data"], self._given, self._names)

    def batch(self, about: "Architecture | Intake", is_private: bool = False) -> "Array":
        """The samples in the model's shape. If private, none of their values can make this fail."""
        from hushgate.nn._samples.labels import check_names

        check_names(self._names, about.classes)
        classes = None if is_private else about.classes
        self._batch = self._samples.batch(about.input_shape, about.preprocessing, classes)
        return self._batch.x

    def _truth(self, classes: int) -> "Array | None":
        """The true labels, if there are any that suit the model."""
        from hushgate.nn._samples.labels import true_labels

        if self._batch is None:
            return None
        try:
            return true_labels(self._batch, self._samples.labels, classes, self._names)
        except InputError as error:
            output.warn(f"there is no accuracy: {error}")
            return None

    def result(
        self, answers: Mapping[str, "Array"], about: "Architecture | Intake"
    ) -> dict[str, Any]:
        """In JSON's types. It goes to the file of -o too, and then only --json prints it all."""
        import numpy as np

        labels, path, truth = answers["label"], self._given["output"], self._truth(about.classes)
        knows_classes = self._names is not None or truth is not None
        if about.may_be_regression and not ("logits" in answers or knows_classes):
            output.warn(
                "the model gives one number, and a label only says whether that is above 0; "
                "--logits gives the number"
            )
        columns = {"labels": labels}
        if self._names is not None:
            # A peer's model may give any number at all.
            known = np.where((labels >= 0) & (labels < len(self._names)), labels, -1)
            columns["classes"] = np.array([*self._names, ""])[known]
        if self._batch is not None and self._batch.files is not None:
            columns["files"] = np.array(self._batch.files)
        if "logits" in answers:
            columns["logits"] = answers["logits"]
        summary = {}
        if truth is not None and truth.size == labels.size:
            summary["accuracy"] = float((truth.ravel() == labels.ravel()).mean())
        elif truth is not None:
            output.warn("the true labels differ in shape from the model's, so there is no accuracy")
        if path is not None:
            _write(path, columns, summary)
            if not self._given["as_json"]:
                return {"samples": len(labels), **summary}
        return {name: column.tolist() for name, column in columns.items()} | summary


def _write(path: str, columns: Mapping[str, "Array"], summary: Mapping[str, float]) -> None:
    import numpy as np

    ending, data = os.path.splitext(path)[1].lower(), io.BytesIO()
    if ending == ".npy":
        np.save(data, columns.get("logits", columns["labels"]))
    elif ending == ".npz":
        np.savez(data, allow_pickle=False, **columns)
    elif ending == ".json":
        data.write(json.dumps(output.to_json({**columns, **summary})).encode() + b"\n")
    else:
        data.write(_as_csv(columns).encode(errors="surrogateescape"))
    with replacing(path) as file:
        file.write(data.getbuffer())


def _as_csv(columns: Mapping[str, "Array"]) -> str:
    """A row for each sample."""
    titles = {"files": "file", "labels": "label", "classes": "class", "logits": "logit"}
    header, parts = list[str](), []
    for name in filter(columns.__contains__, titles):
        cells = columns[name].reshape(len(columns[name]), -1)
        width, title = cells.shape[1], titles[name]
        header += [title] if width == 1 else [f"{title}_{i}" for i in range(width)]
        parts.append(cells.tolist())
    text = io.StringIO()
    rows = ([cell for part in row for cell in part] for row in zip(*parts, strict=True))
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()
