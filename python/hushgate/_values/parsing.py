"""The VALUE of `-i NAME=VALUE`. Values are private, so no message quotes one."""

import io
import json
import math
import os
import re
from itertools import chain
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from hushgate._errors import InputError
from hushgate._values.cells import Array, parse_integer, parse_scalar, to_array, to_vector
from hushgate._values.tables import is_value, open_input, parse_table, read_table, read_text

MAX_DEPTH = 32


def parse_value(text: str) -> object:
    """What the user's program receives for `text`: a scalar, an array, or a JSON file's dict."""
    if text.startswith("@"):
        return _read_file(*split_column(text[1:]))
    word = text.strip()
    if not word:
        raise InputError("the value is empty; give a number, a word, a JSON list or @FILE")
    if word.startswith("["):
        return parse_json(text, "the value")
    value = parse_scalar(word, "the value")
    return text if isinstance(value, str) else value


def split_column(target: str) -> tuple[str, str | None]:
    """Splits `FILE[:COLUMN]`. Either may hold colons, so the longest file that exists wins."""
    # A shell leaves the tilde of `@~/a.csv` alone.
    target = os.path.expanduser(target)
    if not target or "\0" in target:
        raise InputError("@ needs the name of a file after it, as in @values.csv")
    if os.path.exists(target):
        return target, None
    after_drive = 2 if re.match(r"[A-Za-z]:[\\/]", target) else 1
    for i in range(len(target) - 1, after_drive - 1, -1):
        if target[i] == ":" and os.path.exists(target[:i]):
            return target[:i], target[i + 1 :]
    # Nothing exists: this only decides which name the error shows.
    missing = re.fullmatch(r"(.+?\.\w+):([^\\/]*)", target)
    return (missing[1], missing[2]) if missing else (target, None)


_HEX = re.compile(r"[-+]?0[xX][0-9a-fA-F]+")
# NumPy hands a file's header to Python's own parser, and lets its errors through.
_PARSER_ERRORS = (SyntaxError, TokenError, RecursionError, MemoryError)
_PIECE_BYTES = 1 << 22


def _read_file(path: str, column: str | None) -> object:
    extension = os.path.splitext(path)[1].lower()
    if extension in (".npy", ".json"):
        if column is not None:
            raise InputError(f"{path} is not a CSV file and has no columns; leave out :COLUMN")
        return _read_npy(path) if extension == ".npy" else parse_json(read_text(path), path)
    if column is not None:
        return to_array(read_table(path, [column]), column)
    if extension in (".csv", ".tsv"):
        return to_array(read_table(path))
    return _parse_text(read_text(path), path)


def _parse_text(text: str, path: str) -> object:
    if text.lstrip().startswith("["):
        return parse_json(text, path)
    lines = [line.strip() for line in io.StringIO(text, newline="")]
    words = list(filter(None, lines))

    def place(i: int) -> str:
        return f"{path}, line {[n for n, line in enumerate(lines, 1) if line][i]}"

    if len(words) == 1 and not isinstance(value := parse_scalar(words[0], place(0)), str):
        return value
    # Numbers make it a table, with a table's checks. Without any, each line is one value, whatever
    # punctuation it holds, and the first is not a header.
    pieces = re.finditer(r'[^,;|\t\r\n"]+', text)
    if not words or any(is_value(piece[0].strip()) for piece in pieces):
        return to_array(parse_table(text, path))
    return words[0] if len(words) == 1 else to_vector(words, place)


def parse_json(text: str, place: str) -> object:
    """Lists become arrays. `place` begins each message."""

    def to_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) < len(pairs):
            raise InputError(f"{place}: an object has the same key twice; keep one")
        return members

    def to_float(word: str) -> float:
        if not math.isfinite(value := float(word)):
            raise InputError(f"{place}: a number is NaN or too large for float64; correct it")
        return value

    try:
        tree = json.loads(
            text,
            object_pairs_hook=to_dict,
            parse_int=lambda word: parse_integer(word, place),
            parse_float=to_float,
            parse_constant=to_float,
        )
    except json.JSONDecodeError as error:
        raise InputError(
            f"{place}, line {error.lineno}, column {error.colno}: this is not valid JSON.\n"
            'Write a list as [1, 2] or ["0x1f", "0x20"], and in a shell put it in single quotes.'
        ) from None
    except RecursionError:
        raise _too_deep(place) from None
    return _from_json(tree, place, 0)


def _from_json(tree: object, place: str, depth: int) -> object:
    if isinstance(tree, list):
        return _from_list(tree, place, depth)
    if isinstance(tree, dict):
        if depth == MAX_DEPTH:
            raise _too_deep(place)
        # A member goes by its position, because a key can be private too.
        return {
            key: _from_json(member, f"{place}, member {i}", depth + 1)
            for i, (key, member) in enumerate(tree.items(), 1)
        }
    return parse_integer(tree, place) if isinstance(tree, str) and _HEX.fullmatch(tree) else tree


def _from_list(items: list[Any], place: str, depth: int) -> Array:
    shape = [len(items)]

    def item_place(i: int) -> str:
        return f"{place}, item " + "".join(f"[{k}]" for k in np.unravel_index(i, shape))

    # Level by level, because NumPy would round, stringify or box what does not agree.
    while list in (types := set(map(type, items))) and depth + len(shape) <= MAX_DEPTH:
        lengths = [len(item) if type(item) is list else None for item in items]
        if len(set(lengths)) > 1:
            odd = next(i for i, length in enumerate(lengths) if length != lengths[0])
            raise InputError(f"{item_place(odd)}: the list is ragged; give every row one length")
        shape.append(len(items[0]))
        items = list(chain.from_iterable(items))
    if depth + len(shape) > MAX_DEPTH:
        raise _too_deep(place)
    if types & {dict, type(None)}:
        odd = next(i for i, item in enumerate(items) if item is None or type(item) is dict)
        raise InputError(
            f"{item_place(odd)}: an array cannot hold null or an object; "
            "list only numbers, only words, or only true and false"
        )
    if str in types:
        read = [_from_json(item, place, depth) for item in items]
        # Among other words, a word that looks like hex stays a word.
        if types != {str} or str not in map(type, read):
            items = read
    return to_vector(items, item_place).reshape(shape)


def _too_deep(place: str) -> InputError:
    return InputError(f"{place}: the nesting is deeper than {MAX_DEPTH} levels; flatten it")


def _read_npy(path: str) -> Array:
    with open_input(path) as file:
        return parse_npy(file, os.fstat(file.fileno()).st_size, path)


def parse_npy(file: IO[bytes], size: int, path: str) -> Array:
    """The array that makes up `file`, which has `size` bytes and can seek."""
    damaged = InputError(f"{path} is not one whole NumPy array; write it again with numpy.save")
    # From a bounded copy, because even the header's own length is only a claim.
    head = io.BytesIO(file.read(1 << 16))
    try:
        if np.lib.format.read_magic(head) == (1, 0):
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(head)
        else:
            shape, fortran, dtype = np.lib.format.read_array_header_2_0(head)
    except (ValueError, TypeError, LookupError, *_PARSER_ERRORS):
        raise damaged from None
    if dtype.kind not in "biufSU":
        raise InputError(
            f"{path} holds pickled objects, records or another unsupported type; "
            "save an array of numbers, or use .json or .csv for integers past 64 bits"
        )
    if not dtype.itemsize or math.prod(shape) * dtype.itemsize != size - head.tell():
        raise damaged
    file.seek(head.tell())
    try:
        data = np.empty(size - head.tell(), np.uint8)
        for start in range(0, len(data), _PIECE_BYTES):
            data[start : start + _PIECE_BYTES].data[:] = file.read(_PIECE_BYTES)
        array = data.view(dtype).reshape(shape, order="F" if fortran else "C")
    except (ValueError, TypeError, OverflowError):
        raise damaged from None
    except MemoryError:
        raise InputError(f"{path} does not fit in memory; split it up") from None
    return array.astype(dtype.newbyteorder("="), copy=False)
