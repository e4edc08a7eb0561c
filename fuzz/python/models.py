"""A model's architecture, in a file with a true checksum. What loads must save, and must run."""

import hashlib
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
from changes import changed_json as mutate  # noqa: F401

import networks
from hushgate import InputError, nn
from hushgate.nn._architecture import Architecture
from hushgate.nn._facts import facts
from hushgate.nn._model import MAGIC
from hushgate.nn._secret_steps import type_of

MOST_ELEMENTS = 20_000


def seeds():
    for case in list(networks.CASES.values())[::4]:
        with suppress(InputError):
            model = nn.compile(case.model(), networks.samples(case.shape))
            yield model._architecture.to_bytes()[:4000]
            model.save("seed.model")
    yield Path("seed.model").read_bytes()


def check(data):
    try:
        whole = data[:-32] if data.startswith(MAGIC) else _file_of(data)
        Path("x.model").write_bytes(whole + hashlib.sha256(whole).digest())
        model = nn.Model.load("x.model")
    except InputError:
        return
    model.save("y.model")
    about = nn.Model.load("y.model")._architecture
    assert about.to_bytes() == model._architecture.to_bytes()
    facts(about), about.may_be_regression
    if sum(map(about.program.footprint, about.program.steps)) < MOST_ELEMENTS:
        x = np.linspace(-9, 9, 2 * about.program.steps[0].size).reshape(2, *model.input_shape)
        assert model.simulate(x).shape == (2, *model.output_shape)
        model.simulate(x, "label")


def _file_of(architecture):
    """With weights of 0, or with too few."""
    steps = Architecture.from_bytes(architecture).program.steps
    size = sum(step.size * type_of(step).numpy.itemsize for step in steps if step.op == "weights")
    head = MAGIC + struct.pack("<II", 1, len(architecture))
    return head + architecture + bytes(min(size, 8 * MOST_ELEMENTS))
