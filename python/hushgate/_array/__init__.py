"""NumPy's rules on secret arrays. Users reach all of this through `SecretArray` and `np.*`."""

# Importing these registers their functions.
from hushgate._array import (  # noqa: F401
    arithmetic,
    contractions,
    elementary,
    elementwise,
    histograms,
    indexing,
    linalg,
    order,
    predicates,
    products,
    quantiles,
    rearranging,
    reductions,
    sets,
    shapes,
    statistics,
)
