"""A float model as the importers give it to the quantiser.

A graph describes one sample, so no shape and no axis counts the batch. Axes are not negative.
Operands broadcast as in NumPy. A weight is a float64 array and is private; all other options become
public.

| `op` | Inputs | Options |
|---|---|---|
| `input` | | |
| `weights` | | `values`: a private constant that is joined to, or meets, other tensors |
| `conv` | `(channels, y, x)` | `weights (filters, channels // groups, y, x)`, `bias (filters,)`, |
| | | `stride`, `dilation`: pairs; `padding`: `((top, bottom), (left, right))`; `groups` |
| `dense` | `(..., n)` | `weights (n, m)`, `bias (m,)` |
| `affine` | x | `scale`, `bias`, which broadcast to its shape: `x * scale + bias` |
| `add`, `subtract`, `multiply`, `maximum`, `minimum` | two | |
| `matmul` | two of at least two dimensions | |
| `relu`, `sigmoid`, `tanh`, `hard_swish`, `sign` | x | |
| `leaky_relu` | x | `slope` |
| `clip` | x | `low`, `high`: floats, maybe infinite |
| `hard_sigmoid` | x | `slope`, `offset` |
| `softmax`, `log_softmax` | x | `axis` |
| `max`, `mean`, `argmax` | x | `axis`, which goes; of equals, `argmax` takes the first |
| `pool_max` | x | `axis`, `windows (n, k)`: the maximum of those places becomes place `n` |
| `blend` | x | `axis`, `windows (n, k)`, `factors (n, k)`: likewise, their weighted sum |
| `reshape` | x | `shape` |
| `transpose` | x | `axes` |
| `take` | x | `axis`, `indices (n,)` |
| `pad` | x | `widths`: a pair for each axis, of zeros |
| `concatenate` | any | `axis` |

Pools and resizing are separable, so they are a `pool_max`, `blend` or `take` for each axis.
"""

from dataclasses import dataclass, field
from typing import Any

from hushgate._array.clear import Shape


@dataclass
class Node:
    """One operation, and the tensor that it makes."""

    op: str
    #: The places of earlier nodes in the graph.
    inputs: tuple[int, ...]
    shape: Shape
    options: dict[str, Any] = field(default_factory=dict)
    #: For reports and messages. It stays with the model's owner.
    name: str = ""


@dataclass
class Graph:
    """The first node is the only input, and the last is the output. Every node leads to it."""

    nodes: list[Node]
