"""True labels, and the names of classes."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from hushgate._array.clear import Array
from hushgate._caller import warn
from hushgate._errors import InputError
from hushgate._values.tables import is_value, read_text, text_of
from hushgate.nn._samples.files import Batch, Samples, opened, read, read_arrays, split_target
from hushgate.nn._samples.rows import LABEL_NAMES, table_of


def read_labelled(
    targets: Sequence[Any],
    labels: str | None = None,
    column: str | None = None,
    names: Sequence[str] | None = None,
) -> Samples:
    """As `read`, with the file of their `labels`, and the `names` of the classes."""
    if labels is not None and len(targets) == 1:
        path, key = split_target(labels)
        # A column that is named as the labels is no feature.
        if path == str(targets[0]) and key is not None and not path.lower().endswith(".npz"):
            column = key
    samples = read(targets, column)
    samples.labels, samples.names = None if labels is None else read_labels(labels, names), names
    return samples


def read_classes(path: str) -> list[str]:
    """A name on each line, commas and all, or JSON. The first is that of label 0."""
    text = read_text(path)
    if path.lower().endswith(".json"):
        try:
            names = json.loads(text)
        except (ValueError, RecursionError):
            names = None
        if isinstance(names, dict):
            names = [names.get(str(label)) for label in range(len(names))]
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise InputError(
                f"{path} is no JSON list of the classes' names, nor an object with keys from 0"
            )
    else:
        lines = filter(None, map(str.strip, re.split("[\r\n]", text)))
        # A spreadsheet quotes a name that has a comma or a quote in it.
        quoted = re.compile(r'"((?:[^"]|"")*)"')
        names = [m[1].replace('""', '"') if (m := quoted.fullmatch(x)) else x for x in lines]
    if not names:
        raise InputError(f"{path} is empty; list the classes' names in it, one a line")
    return names


def read_labels(target: str, names: Sequence[str] | None = None) -> Array:
    """From `FILE`, `FILE.npz:NAME` or `FILE.csv:COLUMN`, unchecked. Text may be in `names`."""
    path, key = split_target(target)
    with opened(path) as file:
        if arrays := read_arrays(file, path, key, wants_labels=True):
            return np.atleast_1d(arrays[0])
        text = text_of(file, path)
    lines = [line for line in map(str.strip, re.split("[\r\n]", text)) if line]
    if key is None and names and set(lines) <= set(names):
        return np.array(lines, str)
    table = table_of(text, path, LABEL_NAMES if key is None else [key])
    filled = [i for i in range(table.width) if any(row[i] for row in table.rows)]
    if table.header[:1] == ("",):  # A row index.
        filled = [i for i in filled if i]
    named = [i for i, name in enumerate(table.header) if name.lower() in LABEL_NAMES]
    picked = named or filled if key is None else [table.find(key)]
    if len(picked) == 1:
        return np.array([row[picked[0]] for row in table.rows], str)
    if len(table.rows) == 1 and not table.header:
        return np.array([table.rows[0][i] for i in filled], str)
    raise InputError(f"pick the labels' column with {path}:COLUMN.\n{table.listing()}")


def check_names(names: Sequence[str] | None, classes: int) -> None:
    """Raises unless there is one for each class."""
    if names is not None and len(names) != classes:
        raise InputError(
            f"there are {len(names):,} names of classes, but the model has {classes:,}"
        )


def true_labels(
    batch: Batch, given: Array | None, classes: int, names: Sequence[str] | None
) -> Array | None:
    """Those `given`; or else those that came with the samples, if they can be used."""
    check_names(names, classes)
    if given is not None:
        return _checked(given, len(batch.x), classes, names)
    found = batch.labels
    if names is not None and batch.files is not None:
        folders = [os.path.basename(os.path.dirname(path)) for path in batch.files]
        found = np.array(folders) if set(folders) <= set(names) else None
    try:
        return None if found is None else _checked(found, len(batch.x), classes, names)
    except InputError as error:
        warn(f"the labels beside the samples are not used: {error}")
        return None


def _checked(labels: Array, count: int, classes: int, names: Sequence[str] | None) -> Array:
    if labels.dtype.kind in "SU":
        labels = _numbered(
            np.char.decode(labels, errors="replace") if labels.dtype.kind == "S" else labels, names
        )
    elif labels.shape[1:] == (classes,) and (labels.sum(1) == 1).all() and labels.max() == 1:
        labels = labels.argmax(1)
    if labels.size == count:
        labels = labels.reshape(count)
    if len(labels) != count:
        raise InputError(f"there are {len(labels):,} labels for {count:,} samples")
    is_sound = (labels >= 0) & (labels < classes) & (labels == np.floor(labels))
    if not is_sound.all():
        raise InputError(
            f"the label of sample {np.argwhere(~is_sound)[0, 0]} is no whole number from 0 to "
            f"{classes - 1:,}{', and no name of a class' if names else '; --classes names them'}"
        )
    return labels.astype(np.int64)


def _numbered(words: Array, names: Sequence[str] | None) -> Array:
    """-1 stands for what is neither a name nor a number."""
    known = {name: number for number, name in enumerate(names or ())}
    distinct, places = np.unique(words, return_inverse=True)

    def number(word: str) -> float:
        try:
            return float(word.replace(",", ".")) if is_value(word) else -1
        except ValueError:
            return {"false": 0, "true": 1}.get(word.lower(), -1)

    # Classes may be named 1, 2 and 3, so names count as such only if all the words are names.
    are_names = all(word in known for word in distinct.tolist())
    numbers = [
        known[word] if are_names or (word in known and not is_value(word)) else number(word)
        for word in distinct.tolist()
    ]
    result: Array = np.array(numbers, float)[places].reshape(words.shape)
    return result
