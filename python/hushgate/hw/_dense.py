"""A dense layer in the netlist of the multiply-accumulate array."""

import numbers
from functools import cache
from typing import Any

import numpy as np

from hushgate import _core
from hushgate._array import dtypes, netlists, steps
from hushgate._array.secret import SecretArray
from hushgate._errors import InputError

_WIDTHS, _LANES = _core.ARRAY_SHAPE
# One netlist takes this many bits of each factor.
_NETLIST_BITS = 128


def dense(x: SecretArray, weights: SecretArray, bias: Any = 0, *, relu: bool = False) -> Any:
    """`x @ weights + bias`, and with `relu` no less than 0, all of it on the array if there is one.

    Factors are integers that fit 8, 16 or 32 signed bits. The result is then `int24`, `int40` or
    `int72`, and wraps there.
    """
    factors = (x, weights)
    if not all(isinstance(one, SecretArray) and one._type.is_integer for one in factors):
        raise InputError("dense takes secret arrays of integers")
    if weights.ndim != 2 or x.shape[-1:] != weights.shape[:1] or not len(weights):
        raise InputError(
            f"dense takes shapes (..., n) and (n, m), not {x.shape} and {weights.shape}"
        )
    need = max(max(one._bounds[1], ~one._bounds[0]).bit_length() + 1 for one in factors)
    bits = next((bits for bits in _WIDTHS if bits >= need), None)
    if bits is None:
        raise InputError(f"the array's factors have at most 32 bits with their sign, not {need}")
    shape, (terms, columns) = (*x.shape[:-1], weights.shape[1]), weights.shape
    count, wide = int(np.prod(shape)), 2 * bits + 8
    start: Any = steps.secret(x._engine, netlists.argument(_word(bias, wide), "bias", wide))
    try:
        start = np.broadcast_to(start, shape)
    except ValueError:
        raise InputError(f"a bias of shape {start.shape} does not fit results of {shape}") from None
    # Spare lanes repeat the last result, since the array runs only whole tiles.
    lanes = np.minimum(np.arange(-(-count // _LANES) * _LANES), count - 1)
    rows = _word(x, bits).reshape(-1, terms)
    total = start.reshape(-1)[lanes]
    words, each = _word(weights, bits), _NETLIST_BITS // bits
    for first in range(0, terms, each):
        part = range(first, min(first + each, terms))
        pairs = [(rows[lanes // columns, term], words[term, lanes % columns]) for term in part]
        netlist = _netlist(bits, len(part), relu and part.stop == terms)
        # Folding a public bias into it would make another netlist, which the array cannot take.
        arguments = [total, *(one for pair in pairs for one in pair)]
        (total,) = netlists.call(netlist, arguments, folds=False)
    return total[:count].astype(dtypes.of_width("i", wide)).reshape(shape)


def _word(value: Any, bits: int) -> Any:
    """The low bits of integers, as a port takes them."""
    if isinstance(value, SecretArray) and value._type.is_integer:
        return value.astype(dtypes.of_width("u", bits))
    if not isinstance(value, SecretArray):
        # The widest accumulator takes more than NumPy's 64 bits.
        items = np.asarray(value, object)
        if all(isinstance(item, numbers.Integral | np.bool_) for item in items.flat):
            low = [int(item) % (1 << bits) for item in items.flat]
            return np.array(low, object).reshape(items.shape)
    raise InputError("the bias of dense is integers")


@cache
def _netlist(bits: int, terms: int, relu: bool) -> _core.Circuit:
    return _core.array_circuit(bits, terms, relu)
