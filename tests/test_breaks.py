"""A seeded share of the breaks that `python tests/breaks.py` makes in full."""

import re
import subprocess
import sys

import pytest

from broken_works import WORKS
from support import ROOT


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads and descriptors in /proc")
def test_survivors_of_a_break_fail_cleanly_or_are_right():
    command = [sys.executable, ROOT / "tests" / "breaks.py", "--share", "1"]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    # A panic on any thread shows only in standard error.
    assert (ended.returncode, ended.stderr) == (0, "")
    made = dict(re.findall(r"(\S+): \d+ messages, (\d+) breaks, 0 faults", ended.stdout))
    assert list(made) == list(WORKS)
    # Runs differ by a few messages, so a late break may not come about.
    assert sum(map(int, made.values())) > len(WORKS)
