"""Exponentials, logarithms, powers and trigonometry, for fixed point and floats.

Each function is a formula on `Real`s, which carry some bits more than its result, and is rounded
once at the end.
"""

# Importing these registers their functions.
from hushgate._array.elementary import angles, growth  # noqa: F401
