"""The binary network at each width, and what fine-tuning wins back for LeNet-5, on MNIST.

It trains the networks of the examples, so it needs the `train` extra and mlxtend's images.
"""

import sys
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import hushgate
from hushgate import nn

_LEAST_ACCURACY = 0.93
_CALIBRATION = 500
_BATCH = 20
# The widths of weights and of activations, the clusters, and the accumulators' headroom.
_SETTINGS = {
    "8-bit weights and activations": (8, 8, 0, None),
    "2-bit weights, 3-bit activations": (2, 3, 0, None),
    "3-bit weights, 2-bit activations": (3, 2, 0, None),
    "1-bit weights, 4-bit activations": (1, 4, 0, None),
    "8 bits, 2 clusters": (8, 8, 2, None),
    "6 bits, accumulators 1.5 bits short": (6, 6, 0, -1.5),
}


def report(passes: int) -> None:
    """Prints two Markdown tables. Training is seeded, so it runs once."""
    if not (find_spec("torch") and find_spec("mlxtend")):
        print("Training is not measured: `pip install '.[train]' mlxtend`.\n")
        return
    sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
    import_module("torch").set_num_threads(1)
    data = import_module("lenet").digits()
    _widths(*data)
    _tuning(*data)


def _widths(known: Any, held_out: Any) -> None:
    network = _trained("binary_network", known)
    print(
        "| Width | Weights | Held-out accuracy | One image, `fast` | One image, `slow` "
        f"| Each of {_BATCH}, `slow` |\n" + "|---" * 6 + "|"
    )
    costs = []
    for width in network.widths:
        module = network.at_width(width)
        model = nn.compile(module, known[0][:_CALIBRATION])
        count = sum(x.numel() for x in module.parameters() if x.ndim > 1)
        accuracy = _accuracy(model, held_out)
        fast, slow, batched = (
            _megabytes(model, held_out[0][:images], kind)
            for images, kind in [(1, "fast"), (1, "slow"), (_BATCH, "slow")]
        )
        costs.append((fast, slow, batched))
        sizes = " | ".join(f"{one:.2f} MB" for one in (fast, slow, batched))
        print(f"| {width} | {count:,} | {accuracy:.1%} | {sizes} |", flush=True)
    print()
    if accuracy <= _LEAST_ACCURACY:
        sys.exit(f"the widest network does not pass {_LEAST_ACCURACY:.0%}")
    if (np.diff(costs, axis=0) <= 0).any():
        sys.exit("a narrower width is no cheaper")


def _tuning(known: Any, held_out: Any) -> None:
    network, torch = _trained("lenet", known), import_module("torch")
    guesses = network(torch.tensor(held_out[0]) / 255).argmax(1).numpy()
    print(f"Its held-out accuracy in floats is {np.mean(guesses == held_out[1]):.1%}.\n")
    print(f"| Compiled with | Each of {_BATCH}, `slow` | Accuracy | Fine-tuned | CPU time |")
    print("|---" * 5 + "|")
    for name, (weight_bits, activation_bits, clusters, headroom) in _SETTINGS.items():
        model = nn.compile(
            network,
            known[0][:_CALIBRATION],
            scale=1 / 255,
            weight_bits=weight_bits,
            activation_bits=activation_bits,
            clusters=clusters,
            headroom=headroom,
        )
        torch.manual_seed(0)
        start = time.process_time()
        tuned = nn.train.fine_tune(model, *known)
        seconds = time.process_time() - start
        before, after = (_accuracy(one, held_out) for one in (model, tuned))
        each = _megabytes(tuned, held_out[0][:_BATCH], "slow")
        print(
            f"| {name} | {each:.2f} MB | {before:.1%} | {after:.1%} | {seconds:.0f} s |", flush=True
        )
    print()


def _trained(example: str, known: Any) -> Any:
    import_module("torch").manual_seed(0)
    start = time.process_time()
    network = import_module(example).trained(*known)
    print(f"The network of {example}.py trains in {time.process_time() - start:.0f} CPU-seconds.\n")
    return network


def _accuracy(model: nn.Model, data: Any) -> float:
    return float(np.mean(model.simulate(data[0], output="label") == data[1]))


def _megabytes(model: nn.Model, images: Any, network: str) -> float:
    """For each image of one batch in a new session: both directions, with all set-up."""

    def main(s: hushgate.Session, model: nn.Model | None, images: Any) -> tuple[Any, int]:
        return nn.infer(s, model, images), s.stats.bytes_sent + s.stats.bytes_received

    parties = [{"model": model}, {"images": images}]
    _, (labels, count) = hushgate.run_local(main, parties, network=network, threads=1)
    if not np.array_equal(labels, model.simulate(images, output="label")):
        sys.exit("a private label is not that of `simulate`")
    return float(count / len(images) / 1e6)


if __name__ == "__main__":
    report(1)
