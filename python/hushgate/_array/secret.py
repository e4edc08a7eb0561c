"""The array class. Its operators and methods go through NumPy's dispatch to the other modules."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from hushgate import _core
from hushgate._array import dispatch
from hushgate._array.clear import Array, Shape
from hushgate._array.dtypes import DType
from hushgate._array.storage import Operand, Storage, annotate, checked_size

# After this many, a loop is reading the elements one by one, and each stops costing a step.
_EAGER_SCALAR_READS = 16


def _method(function: Any) -> Callable[..., Any]:
    def method(self: "SecretArray", *args: Any, **kwargs: Any) -> Any:
        return dispatch.call(function, (self, *args), kwargs)

    method.__doc__ = f"As `{dispatch.name_of(function)}`."
    return method


def _in_place(name: str) -> Callable[..., Any]:
    inherited = getattr(NDArrayOperatorsMixin, name)

    def operator(self: "SecretArray", other: object) -> Any:
        # NumPy's scalars never change: `a += 1` makes a new one.
        return NotImplemented if self._is_scalar else inherited(self, other)

    return operator


class SecretArray(NDArrayOperatorsMixin):
    """An array whose shape and dtype are public, and whose values no party sees.

    A session makes one with `input`, `constant` or `random`; only `reveal` gives its values.
    """

    __module__ = "hushgate"
    __slots__ = ("_is_scalar", "_places", "_shape", "_storage", "_type")

    def __init__(
        self, storage: Storage, ty: DType, shape: Shape, places: Array | None = None
    ) -> None:
        self._storage, self._type, self._shape = storage, ty, shape
        # Where the elements are in the storage; None if they are all of it, in order.
        self._places = places
        self._is_scalar = not shape and places is None

    @property
    def shape(self) -> Shape:
        """The length of each dimension."""
        return self._shape

    @property
    def dtype(self) -> Any:
        """NumPy's dtype, or for a type that NumPy lacks, an object that equals its name."""
        return self._type.numpy if self._type.is_numpy else self._type

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._shape)

    @property
    def T(self) -> "SecretArray":
        """The transpose."""
        return self._rearranged(self._positions.T)

    @property
    def mT(self) -> "SecretArray":
        """The transpose of the last two dimensions."""
        return self._rearranged(self._positions.mT)

    all = _method(np.all)
    any = _method(np.any)
    argmax = _method(np.argmax)
    argmin = _method(np.argmin)
    argsort = _method(np.argsort)
    argpartition = _method(np.argpartition)
    choose = _method(np.choose)
    clip = _method(np.clip)
    compress = _method(np.compress)
    conj = conjugate = _method((np.conjugate, "__call__"))
    cumprod = _method(np.cumprod)
    cumsum = _method(np.cumsum)
    diagonal = _method(np.diagonal)
    dot = _method(np.dot)
    max = _method(np.max)
    mean = _method(np.mean)
    min = _method(np.min)
    nonzero = _method(np.nonzero)
    prod = _method(np.prod)
    put = _method(np.put)
    ravel = _method(np.ravel)
    repeat = _method(np.repeat)
    round = _method(np.round)
    searchsorted = _method(np.searchsorted)
    squeeze = _method(np.squeeze)
    std = _method(np.std)
    sum = _method(np.sum)
    swapaxes = _method(np.swapaxes)
    take = _method(np.take)
    trace = _method(np.trace)
    var = _method(np.var)

    def view(self, dtype: Any = None) -> "SecretArray":
        """The same bits as another dtype. With another width, the last length changes, and the
        result is a read-only copy."""
        result: SecretArray = dispatch.TABLE["view"](self, dtype)
        return result

    def astype(self, dtype: Any, *, casting: str = "unsafe", copy: bool = True) -> "SecretArray":
        """Converts as NumPy does: an integer wraps around."""
        result: SecretArray = dispatch.TABLE[np.astype](self, dtype, casting=casting, copy=copy)
        return result

    def copy(self) -> "SecretArray":
        """An array that later writes to this one do not reach."""
        if not self._is_part():
            return self._alike()
        self._check_copy(self._shape)
        return self._rearranged(self._positions.copy())

    def reshape(self, *shape: Any, **options: Any) -> "SecretArray":
        """As `np.ndarray.reshape`."""
        return self._rearranged(self._positions.reshape(*shape, **options))

    def transpose(self, *axes: Any) -> "SecretArray":
        """As `np.ndarray.transpose`."""
        return self._rearranged(self._positions.transpose(*axes))

    def flatten(self, order: Any = "C") -> "SecretArray":
        """A copy in one dimension."""
        self._check_copy(self._shape)
        return self._rearranged(self._positions.flatten(order))

    def sort(self, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        """Sorts in place."""
        self[...] = dispatch.call(np.sort, (self, axis, *args), kwargs)

    def partition(self, *args: Any, **kwargs: Any) -> None:
        """Partitions in place."""
        self[...] = dispatch.call(np.partition, (self, *args), kwargs)

    def fill(self, value: object) -> None:
        """Sets every element."""
        self[...] = value

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("len() of unsized object")
        return self._shape[0]

    def __iter__(self) -> Iterator["SecretArray"]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> "SecretArray":
        if _is_secret(key):
            read: SecretArray = dispatch.TABLE["read"](self, key)
            return read
        places = self._positions[key]
        if isinstance(places, np.ndarray):
            return self._rearranged(places)
        storage = self._storage
        storage.scalar_reads += 1
        if storage.scalar_reads <= _EAGER_SCALAR_READS or storage.is_written:
            return self._rearranged(np.array(places))
        # It keeps the whole array alive, which is why one or two reads are not done so.
        scalar = SecretArray(Storage(storage.engine, storage.secret), self._type, ())
        scalar._places = np.array(places)
        return scalar

    def __setitem__(self, key: Any, value: object) -> None:
        if not self._positions.flags.writeable:
            raise ValueError("assignment destination is read-only")
        if _is_secret(key):
            dispatch.TABLE["write"](self, key, value)
        else:
            dispatch.TABLE["assign"](self, np.asarray(self._positions[key]), value)

    def __pow__(self, exponent: Any) -> Any:
        is_square = type(exponent) is int and exponent == 2
        return np.square(self) if is_square else np.power(self, exponent)

    def __round__(self, ndigits: int | None = None) -> Any:
        rounded: Any = np.round(self, ndigits or 0)
        return rounded.astype(int) if ndigits is None and not self._type.is_integer else rounded

    __iadd__ = _in_place("__iadd__")
    __iand__ = _in_place("__iand__")
    __ifloordiv__ = _in_place("__ifloordiv__")
    __ilshift__ = _in_place("__ilshift__")
    __imod__ = _in_place("__imod__")
    __imul__ = _in_place("__imul__")
    __ior__ = _in_place("__ior__")
    __ipow__ = _in_place("__ipow__")
    __irshift__ = _in_place("__irshift__")
    __isub__ = _in_place("__isub__")
    __itruediv__ = _in_place("__itruediv__")
    __ixor__ = _in_place("__ixor__")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return dispatch.call((ufunc, method), args, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return dispatch.call(function, args, kwargs)

    def __repr__(self) -> str:
        return f"SecretArray(shape={self._shape}, dtype={self._type})"

    def __copy__(self) -> "SecretArray":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "SecretArray":
        return self.copy()

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a secret cannot steer `if`, `while`, `and`, `or`, `min` or `max`: write "
            "np.where(condition, a, b), `&`, `|`, np.minimum or np.maximum, or use s.reveal(x)"
        )

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError(
            "a secret array cannot become a NumPy array: s.reveal(x) gives its values, "
            "np.stack([a, b]) joins secret arrays, "
            "and s.constant(table) takes secret indices and values"
        )

    def __index__(self) -> NoReturn:
        raise TypeError(
            "a secret cannot become a Python number or bound a slice: write x.astype(...), a mask "
            "such as np.arange(n) < k, or s.reveal(x); to store it, start from s.constant(array)"
        )

    __int__ = __float__ = __complex__ = item = tolist = tobytes = __index__

    def __reduce__(self) -> NoReturn:
        raise TypeError("a secret array cannot leave its session: s.reveal(x) gives its values")

    @property
    def _engine(self) -> _core.Session:
        return self._storage.engine

    @property
    def _positions(self) -> Array:
        places = self._places
        return self._storage.positions.reshape(self._shape) if places is None else places

    def _is_part(self) -> bool:
        """Whether it is anything but its whole storage, in order."""
        places = self._places
        return not (
            places is None
            or (places.flags.c_contiguous and places.size == len(self._storage.secret))
        )

    def _operand(self, shape: Shape | None = None) -> Operand:
        """The elements in order, broadcast to `shape`."""
        if shape is None or shape == self._shape:
            secret = self._storage.secret
            return (secret, self._positions.tobytes()) if self._is_part() else secret
        checked_size(shape)
        return self._storage.secret, np.broadcast_to(self._positions, shape).tobytes()

    def _alike(self) -> "SecretArray":
        storage = Storage(self._engine, self._storage.secret, self._storage.known)
        return SecretArray(storage, self._type, self._shape)

    def _as(self, ty: DType) -> "SecretArray":
        """A view as another type, which has the same raw type."""
        view = SecretArray(self._storage, ty, self._shape, self._places)
        view._is_scalar = self._is_scalar
        return view

    @property
    def _bounds(self) -> tuple[int, int]:
        """Of the raw form, from public facts."""
        return self._storage.secret.bounds

    @property
    def _span_bits(self) -> int:
        """No array that holds these values, or their sums with others, has fewer live bits."""
        low, high = self._bounds
        return (high - low).bit_length()

    def _check_copy(self, shape: Shape) -> None:
        """Refuses too many of these elements, before their positions take 4 bytes each."""
        if math.prod(shape) > len(self._storage.secret):
            checked_size(shape, self._span_bits)

    def _rearranged(self, places: Array) -> "SecretArray":
        """The elements at `places`: a view if NumPy made a view of the positions, else a copy."""
        storage = self._storage
        if not self._is_scalar and np.may_share_memory(places, storage.positions):
            # A broadcast is free, but nothing could then read it.
            checked_size(places.shape)
            return SecretArray(storage, self._type, places.shape, places)
        secret = storage.secret
        if places.size != len(secret) or not np.array_equal(places.ravel(), storage.positions):
            self._check_copy(places.shape)
            engine = annotate(storage.engine, places.shape)
            secret = engine.concatenate([(secret, places.tobytes())], self._type.core)
        known = None if storage.known is None else storage.known[places.ravel()]
        return SecretArray(Storage(storage.engine, secret, known), self._type, places.shape)


def _is_secret(key: Any) -> bool:
    if isinstance(key, tuple | list):
        return any(map(_is_secret, key))
    return isinstance(key, SecretArray)
