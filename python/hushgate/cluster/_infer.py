"""Private inference on a batch that pairs of workers share out."""

import math
import warnings
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from hushgate._array.clear import Array
from hushgate._caller import warn
from hushgate._errors import InputError
from hushgate._session import Session
from hushgate.apps._choices import agree
from hushgate.cluster._cluster import check_session, opened, positive
from hushgate.cluster._job import MAX_SHARDS, Job, check_count

if TYPE_CHECKING:
    from hushgate.nn._architecture import Architecture
    from hushgate.nn._inference import Inference
    from hushgate.nn._model import Model

# Each shard sets the model up anew, which speaks for few. A lost one is redone, and the last may
# keep the other workers idle, which speaks for many.
_SHARDS_A_PAIR, _MOST_ELEMENTS = 4, 1 << 22


def infer(
    s: Session,
    model: "Model | None",
    x: Any,
    output: str = "label",
    *,
    max_samples: int | None = None,
    shard_size: int | None = None,
    cluster: Any = None,
) -> Array | None:
    """As `nn.infer`: party 0 passes the model, and party 1 a batch, whose results it gets in order.

    Party 0 answers no batch over its `max_samples`. A shard has `shard_size` samples, by default
    so many that each pair of workers gets about four. `cluster` is as for `map`.
    """
    from hushgate.nn._inference import Inference

    check_session(s)
    inference = Inference(s, model, output, max_samples=max_samples)
    answers = answer(inference, x, shard_size, cluster)
    return None if answers is None else answers[output]


def answer(
    inference: "Inference", x: Any, shard_size: int | None, cluster: Any, closes: bool = False
) -> dict[str, Array] | None:
    """As `inference._answer`. Nothing that the client's values steer precedes the last message."""
    from hushgate.nn._architecture import as_batch
    from hushgate.nn._offline import CLIENT
    from hushgate.nn._samples import from_files

    s, about, batch = inference._session, inference._architecture, None
    chosen = None if shard_size is None else positive("shard_size", shard_size)
    if s.party == CLIENT:
        if x is None:
            raise InputError("party 1 is the client, and must give the input")
        batch = as_batch(from_files(x, about, is_private=True), about.input_shape)
    agree(s, "cluster infer", shard_size=chosen)
    count = inference._count(batch)
    with opened(cluster) as workers:
        job = Job(s, workers)
        size = chosen or _default_size(count, math.prod(about.input_shape), job.pairs)

        def load(number: int) -> tuple[int, Array | None]:
            start, stop = number * size, min((number + 1) * size, count)
            return stop - start, None if batch is None else about.encode_quietly(batch[start:stop])[
                0
            ]

        shards = check_count(-(-count // size), "raise `shard_size`")
        each = partial(_run_shard, type(inference), inference._model, inference._output)
        lots = dict(job.run(shards, each, load))
    if closes:
        s.close()
    if batch is None:
        return None
    _warn_of_range(about, batch, size)
    results = {}
    for name, place in inference._shown.items():
        parts = [lot[name] for number in range(shards) for lot in lots[number]]
        empty = np.empty((0, *about.program.steps[place].shape), np.int64)
        result = np.concatenate([empty, *parts], dtype=np.int64)
        results[name] = about.decode(result) if name == "logits" else result
    return results


def _default_size(count: int, elements: int, pairs: int) -> int:
    even = min(-(-count // (_SHARDS_A_PAIR * pairs)), _MOST_ELEMENTS // max(elements, 1))
    return max(even, -(-count // MAX_SHARDS), 1)


def _run_shard(
    kind: type["Inference"],
    model: "Model | None",
    output: str,
    s: Session,
    shard: tuple[int, Array | None],
) -> list[Any]:
    """The count is the driver's, so that a client gets no more answers than the owner allowed."""
    from hushgate.nn._offline import CLIENT

    (count, samples), inference, lots = shard, kind(s, model, output), []
    for start in range(0, count, inference._rows):
        rows = min(inference._rows, count - start)
        part = None if samples is None else samples[start : start + rows]
        lots.append(s.reveal(inference._run(part, rows, {}), to=CLIENT))
    return lots


def _warn_of_range(about: "Architecture", batch: Array, size: int) -> None:
    """Gives the warnings of the first shard that has any."""
    for start in range(0, len(batch), size):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            about.encode(batch[start : start + size])
        for warning in caught:
            warn(f"in the shard that starts at sample {start:,}, {warning.message}")
        if caught:
            return
