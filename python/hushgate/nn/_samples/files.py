"""Finds the files that a user names, and tells their kinds by their content."""

import io
import os
import re
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, Protocol

import numpy as np

from hushgate._array.clear import Array, Shape
from hushgate._errors import InputError
from hushgate._files import is_stream
from hushgate._values.parsing import parse_json, parse_npy, split_column
from hushgate._values.tables import open_input, text_of
from hushgate.nn._architecture import Preprocessing, as_batch
from hushgate.nn._samples import images
from hushgate.nn._samples.rows import Rows

STANDARD_INPUT = "-"
#: From a pipe, or unpacked from an archive.
MAX_BYTES = 1 << 32
#: In all the images of one batch, at the model's size.
MAX_IMAGE_VALUES = 1 << 29

_NPY, _ZIP = b"\x93NUMPY", b"PK\x03\x04"
_SAMPLE_KEYS = ("x", "data", "images", "inputs", "samples", "features")
_LABEL_KEYS = ("y", "labels", "label", "targets", "target")


@dataclass
class Batch:
    """Samples in a model's shape, before its scale, mean and deviation."""

    x: Array
    #: The true labels that came with them, as numbers or as text, unchecked.
    labels: Array | None
    #: If all are image files, their paths.
    files: list[str] | None


class _Source(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def own_shape(self) -> Shape:
        """A sample's, where no model says otherwise."""

    def fit(
        self, shape: Shape, preprocessing: Preprocessing, classes: int | None
    ) -> tuple[Array, Array | None]:
        """The samples, and their labels if it has any."""


@dataclass
class _Arrays:
    name: str
    x: Array
    labels: Array | None = None

    def __post_init__(self) -> None:
        if self.x.dtype.kind not in "biuf" or not self.x.size:
            raise InputError(f"{self.name} holds no numbers; save the samples in it")
        if not np.isfinite(self.x).all():
            row = np.isfinite(np.atleast_1d(self.x)).all(tuple(range(1, self.x.ndim))).argmin()
            raise InputError(f"{self.name}: row {row} has a NaN or an infinity; correct it")

    @property
    def own_shape(self) -> Shape:
        return tuple(self.x.shape[1:] or self.x.shape)

    def fit(
        self, shape: Shape, preprocessing: Preprocessing, classes: int | None
    ) -> tuple[Array, Array | None]:
        return self.x, self.labels


@dataclass
class Samples:
    """Files that were found sound."""

    sources: list[_Source]
    #: From a file of their own, unchecked.
    labels: Array | None = None
    #: Of the classes.
    names: Sequence[str] | None = None

    @property
    def pictures(self) -> list[images.Picture]:
        """The sources that are images."""
        return [one for one in self.sources if isinstance(one, images.Picture)]

    @property
    def own_shape(self) -> Shape | None:
        """For a model that leaves lengths open. Images of several sizes have none."""
        return None if len({one.size for one in self.pictures}) > 1 else self.sources[0].own_shape

    def batch(self, shape: Shape, preprocessing: Preprocessing, classes: int | None) -> Batch:
        """Values below `classes` may mark a column as labels. With `None`, no value is judged."""
        pictures = self.pictures
        if len(pictures) * int(np.prod(shape)) > MAX_IMAGE_VALUES:
            raise InputError(
                f"{len(pictures):,} images of the shape {shape} are over the limit of "
                f"{MAX_IMAGE_VALUES:,} values; give fewer at a time"
            )
        parts, labels = [], []
        for source in self.sources:
            x, own = source.fit(shape, preprocessing, classes)
            try:
                parts.append(as_batch(x, shape))
            except InputError as error:
                raise InputError(f"{source.name}: {error}") from None
            labels += [] if own is None else [np.atleast_1d(own)]
        is_labelled = len(labels) == len(parts) and len({one.shape[1:] for one in labels}) == 1
        return Batch(
            parts[0] if len(parts) == 1 else np.concatenate(parts),
            np.concatenate(labels) if is_labelled else None,
            [one.name for one in pictures] if len(pictures) == len(parts) else None,
        )


def read(targets: Sequence[Any], label_column: str | None = None) -> Samples:
    """Each target is a file, a folder of images, `FILE.npz:NAME`, `-` or a Pillow image."""
    sources: list[_Source] = []
    for number, target in enumerate(targets):
        if not isinstance(target, str | os.PathLike):
            sources.append(images.Picture(f"image {number}", target))
            continue
        path, key = split_target(os.fspath(target))
        if os.path.isdir(path):
            sources += [images.Picture(one, one) for one in _images_in(path)]
        else:
            sources.append(_read_file(path, key, label_column))
    if label_column is not None and not any(isinstance(one, Rows) for one in sources):
        raise InputError("only a CSV file has a column of labels")
    return Samples(sources)


def split_target(target: str) -> tuple[str, str | None]:
    """Splits `FILE[:NAME]`."""
    if not target or "\0" in target:
        raise InputError("the name of a file is empty, or not valid")
    return (target, None) if target == STANDARD_INPUT else split_column(target)


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    """The file, in which one can seek even if it is a pipe."""
    if path == STANDARD_INPUT:
        yield _drained(sys.stdin.buffer, "the standard input")
        return
    with open_input(path) as file:
        yield _drained(file, path) if is_stream(path) else file


def read_arrays(
    file: BinaryIO, path: str, key: str | None, wants_labels: bool = False
) -> tuple[Array, Array | None] | None:
    """What is wanted of a NumPy file, and any labels beside it. `None` for another kind of file."""
    head, size = file.read(len(_NPY)), file.seek(0, os.SEEK_END)
    file.seek(0)
    if head.startswith(_ZIP):
        return _read_archive(file, path, key, wants_labels)
    if head != _NPY and not path.lower().endswith((".npy", ".npz")):
        return None
    if key is not None:
        raise InputError(f"{path} is no archive of several arrays; leave out :{key}")
    return parse_npy(file, size, path), None


def _read_file(path: str, key: str | None, label_column: str | None) -> _Source:
    with opened(path) as file:
        if arrays := read_arrays(file, path, key):
            return _Arrays(path, *arrays)
        if key is not None:
            raise InputError(f"only an .npz file takes :NAME; give {path} whole")
        is_image = images.is_image(path, file.read(images.HEAD_BYTES))
        file.seek(0)
        if is_image:
            return images.Picture(path, file.getvalue() if isinstance(file, io.BytesIO) else path)
        text = text_of(file, path)
    if re.match(r"\s*\[\s*[-\d\[\]]", text) and text.rstrip().endswith("]"):
        return _Arrays(path, np.asarray(parse_json(text, path)))
    if re.match(r'\s*(\[\s*)?\{\s*"', text):
        raise InputError(f"{path} holds JSON objects; give a list of samples, each a list")
    return Rows(text, path, label_column)


def _drained(pipe: BinaryIO, name: str) -> io.BytesIO:
    copy = io.BytesIO()
    while piece := pipe.read(1 << 20):
        copy.write(piece)
        if copy.tell() > MAX_BYTES:
            raise InputError(f"{name} gives over {MAX_BYTES >> 30} GiB; save it as .npy")
    copy.seek(0)
    return copy


def _read_archive(
    file: BinaryIO, path: str, key: str | None, wants_labels: bool
) -> tuple[Array, Array | None]:
    def load(name: str) -> Array:
        if members[name].file_size > MAX_BYTES:
            raise InputError(f"{path} unpacks to over {MAX_BYTES >> 30} GiB; save it as .npy")
        with archive.open(members[name]) as member:
            return parse_npy(member, members[name].file_size, f"{path}:{name}")

    def only(usual: Sequence[str]) -> str | None:
        found = [name for name in members if name.lower() in usual]
        return found[0] if len(found) == 1 else None

    try:
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            members = {one.filename[:-4]: one for one in entries if one.filename.endswith(".npy")}
            if not members:
                raise InputError(
                    f"{path} is a workbook or an archive without NumPy arrays; "
                    "unpack it, or save the samples as .npy or CSV"
                )
            usual = only(_LABEL_KEYS if wants_labels else _SAMPLE_KEYS)
            name = key or (next(iter(members)) if len(members) == 1 else usual)
            if name not in members:
                shown = ", ".join(ascii(one[:40]) for one in list(members)[:20])
                raise InputError(f"pick an array with {path}:NAME. It has {shown}.")
            labels = only(_LABEL_KEYS) if key is None and name == only(_SAMPLE_KEYS) else None
            return load(name), None if labels is None else load(labels)
    except (InputError, MemoryError):
        raise
    except Exception:  # Each codec has errors of its own.
        raise InputError(f"{path} is damaged; write it again with numpy.savez") from None


def _images_in(folder: str) -> list[str]:
    """At any depth, with 2.png before 10.png. What is hidden, or no image by its name, is left."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read ({error.strerror})")

    def order(path: str) -> list[list[Any]]:
        pieces = (re.split("([0-9]+)", part) for part in path.split(os.sep))
        return [[int(x) if i % 2 else x for i, x in enumerate(part)] for part in pieces]

    found, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        visible = (name for name in sorted(names) if not name.startswith("."))
        found += [os.path.join(parent, name) for name in visible if images.is_image(name)]
    if not found:
        raise InputError(f"{folder} holds no image; name a file of samples, or a folder of images")
    return sorted(found, key=order)
