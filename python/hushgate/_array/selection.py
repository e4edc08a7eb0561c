"""Ways to pick elements by secret positions, which the caller has brought into range."""

import math
from typing import Any

import numpy as np

from hushgate import _core
from hushgate._array import clear, dtypes, steps
from hushgate._array.clear import Array
from hushgate._array.dtypes import BIT, BOOL, EXACT, INT64, MAX_BITS
from hushgate._array.order import append_field
from hushgate._array.secret import SecretArray
from hushgate._array.steps import apply
from hushgate._array.storage import annotate
from hushgate._array.values import as_value


def choose(candidates: Any, choices: Any) -> Any:
    """From each row, by a tree of selections: one AND for each bit of each candidate but one."""
    place = 0
    while (paired := candidates.shape[1] // 2 * 2) > 0:
        bit = apply("shift_right", BOOL, choices[:, None], place)
        chosen = np.where(bit, candidates[:, 1:paired:2], candidates[:, 0:paired:2])
        candidates, place = np.hstack([chosen, candidates[:, paired:]]), place + 1
    return candidates


def look_up(table: Array, ty: dtypes.DType, choices: SecretArray) -> SecretArray:
    """The entries of a public `table` of raw forms. It costs far less than a secret one."""
    live, index = (
        dtypes.holding(int(table.min()), int(table.max())),
        dtypes.holding(*choices._bounds),
    )
    netlist = _core.Circuit.lookup(ty.core, clear.to_bytes(table, ty), index.bits, live.bits)
    (entries,) = annotate(choices._engine, choices.shape).call(netlist, [choices._operand()])
    port = steps.wrap(choices._engine, entries, dtypes.of_width("u", live.bits), choices.shape)
    return apply("convert", ty, apply("convert", live, port))


def one_hot(index: SecretArray, length: int, enable: Any = True) -> Any:
    """Bools with a new last dimension, true at `index` if `enable`. It takes one AND for each.

    Where `enable` holds, `index` must be from 0 to `length - 1`.
    """
    flags: Any = apply("or", BOOL, apply("and", BOOL, index, 0), as_value(enable))[..., None]
    for place in reversed(range(max(length - 1, 0).bit_length())):
        upper = flags & apply("shift_right", BIT, index, place).astype(BOOL)[..., None]
        both = np.stack([flags ^ upper, upper], -1).reshape(*flags.shape[:-1], 2 * flags.shape[-1])
        flags = both[..., : -(-length >> place)]
    return flags[..., :length]


def sorting_pays(rows: int, picks: int, row_bits: int) -> bool:
    """Whether `pick_by_sorting` takes fewer ANDs than `choose` for each pick."""
    levels = math.log2(rows + picks)
    is_cheaper = (rows + picks) * levels**2 * (row_bits + 2 * levels) < rows * picks * row_bits
    return is_cheaper and row_bits + 128 < MAX_BITS


def pick_by_sorting(table: SecretArray, choices: SecretArray) -> SecretArray:
    """`table[choices]` of a matrix. One sort puts each pick after its row; another, back."""
    (rows, columns), count, engine = table.shape, len(choices), table._engine
    live = dtypes.holding(*table._bounds)
    packed = dtypes.of_width("u", columns * live.bits)
    numbers = steps.constant(engine, np.arange(count), INT64)
    places = steps.join([steps.constant(engine, np.arange(rows), INT64), choices], EXACT)
    is_pick = steps.constant(engine, np.arange(rows + count) >= rows, BOOL)
    # A row carries its bits, and a pick its number.
    loads = steps.join([steps.regroup(table, live.bits, packed, (rows,)), numbers], EXACT)
    load_bits = dtypes.holding(*loads._bounds).bits
    ordered: Any = np.sort(append_field(append_field(places, is_pick), loads))
    is_pick = apply("shift_right", BOOL, ordered, load_bits)
    latest_row = np.maximum.accumulate(np.where(is_pick, 0, ordered))
    origins = apply(
        "select", EXACT, is_pick, apply("convert", dtypes.holding(0, count - 1), ordered), count
    )
    picked: Any = np.sort(append_field(origins, apply("convert", packed, latest_row)))[:count]
    return apply("convert", table._type, steps.regroup(picked, packed.bits, live, (count, columns)))
