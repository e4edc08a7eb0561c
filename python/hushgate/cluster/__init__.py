"""Work that outgrows one machine, on a Dask cluster at each of two semi-honest parties.

The names in `__all__` are the public ones. They need the `cluster` extra.
"""

from hushgate.cluster._cluster import Cluster
from hushgate.cluster._infer import infer
from hushgate.cluster._map import map
from hushgate.cluster._psi import psi

__all__ = ["Cluster", "infer", "map", "psi"]
