"""All that decides how a graph becomes integers, for fine-tuning to apply to new weights."""

from dataclasses import dataclass

import numpy as np

from hushgate._array.clear import Array
from hushgate.nn._architecture import Preprocessing
from hushgate.nn._compiler.calibration import Seen
from hushgate.nn._compiler.head import Head
from hushgate.nn._compiler.lowering import Lowered, lower
from hushgate.nn._compiler.rewriting import equalised, reordered
from hushgate.nn._compiler.settings import Settings
from hushgate.nn._graph import Graph
from hushgate.nn._simulation import simulate, wrapped


@dataclass(frozen=True)
class Recipe:
    """Places are those of the graph that was compiled. All of this is private."""

    #: Each node's operation, inputs and shape.
    outline: list[tuple[object, ...]]
    settings: Settings
    #: See `equalised`.
    factors: dict[int, Array]
    seen: list[Seen]
    head: Head
    preprocessing: Preprocessing
    protocol: str

    def lower(self, graph: Graph) -> Lowered:
        """The same graph with any weights, at the ranges that were calibrated."""
        prepared = equalised(reordered(graph), self.factors)
        return lower(prepared, self.head, self.seen, self.settings, self.preprocessing)

    def trace(self, graph: Graph, samples: Array) -> dict[int, Array]:
        """By place, exactly what the integer model makes of raw samples, in the graph's own units.

        It has the input, the scores, the logits, and each tensor that a product reads. Rounding,
        overflow and clustering are all in it.
        """
        lowered, moved = self.lower(graph), reordered(graph).nodes
        about, found = lowered.architecture, dict[int, list[Array]]()
        # Of two nodes that were swapped, only the later keeps its value.
        tensors = {
            place: x
            for place, x in lowered.tensors.items()
            if all(
                moved[at] is node or moved[place] is graph.nodes[place]
                for at, node in enumerate(graph.nodes)
                if place in node.inputs
            )
            and about.program.steps[x.step].varies
        }
        wanted = {x.step for x in tensors.values()}

        def observe(step: int, exact: Array) -> None:
            if step in wanted:
                bits = about.program.steps[step].options.get("bits")
                found.setdefault(step, []).append(wrapped(exact, bits))

        found[0] = [about.encode(samples)]
        simulate(about.program, lowered.builder.weights, found[0][0], about.logits, observe)
        result = {}
        for place, x in tensors.items():
            whole = np.concatenate(found[x.step]).astype(np.float64)
            values = 2 * whole - 1 if x.is_sign else np.ldexp(whole, -x.fraction)
            if place in self.factors:
                values /= self.factors[place].reshape(-1, *[1] * (values.ndim - 2))
            result[place] = values
        return result


def outline(graph: Graph) -> list[tuple[object, ...]]:
    """What two graphs share if they differ only in their weights."""
    return [(node.op, tuple(node.inputs), tuple(node.shape)) for node in graph.nodes]
