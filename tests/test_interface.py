"""Every public name and flag is a promise, so none comes, goes or changes unnoticed."""

import re

import numpy as np

import interface
from support import ROOT


def test_the_interface_is_the_recorded_one():
    recorded, found = set(interface.SNAPSHOT.read_text().splitlines()), set(interface.lines())
    assert not recorded - found, "programs rely on these; a line may only gain optional parts"
    assert not found - recorded, "run tests/interface.py, if these are to be promised"


def test_the_manual_has_every_name_and_flag():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/**/*.md"))
    for line in interface.SNAPSHOT.read_text().splitlines():
        if flag := re.search(r"(?<= )-[\w,-]+", line):
            assert any(re.search(rf"(?<![\w-]){one}\b", manual) for one in flag[0].split(",")), line
        elif line.startswith("hushgate."):
            owner, _, name = line.partition("(")[0].rpartition(".")
            is_numpys = owner == "hushgate.SecretArray" and hasattr(np.ndarray, name)
            assert is_numpys or re.search(rf"[`.]{name}\b", manual), line
