"""Runs a model between its owner, who is party 0, and a client, who is party 1."""

import zlib
from collections import deque
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, proxy

import numpy as np

from hushgate._array.clear import Array
from hushgate._array.secret import SecretArray
from hushgate._array.storage import annotate
from hushgate._errors import InputError, MismatchError
from hushgate._session import Session
from hushgate.apps._choices import agree, exchange
from hushgate.nn._architecture import MAX_JSON_BYTES, MAX_SAMPLES, Architecture
from hushgate.nn._model import Model, check_output, output_step
from hushgate.nn._offline import CLIENT, OWNER, Prepared
from hushgate.nn._program import Step
from hushgate.nn._samples import from_files
from hushgate.nn._secret_steps import compute, type_of

_ANNOUNCEMENT_BYTES = 1 << 16
# Samples run together until a footprint has so many elements. In a circuit each bit takes a label.
_ELEMENTS_ON_SHARES, _ELEMENTS_IN_CIRCUITS = 1 << 20, 1 << 15
_KEPT_LABELS = 1 << 22
# Masks and products for so many elements may wait for their inputs.
_MAX_PREPARED = 1 << 27

_LATEST: "WeakKeyDictionary[Session, Inference]" = WeakKeyDictionary()


def infer(s: Session, model: Model | None, x: Any, output: str = "label") -> Array | None:
    """Party 0 passes the model and party 1 a batch; each passes `None` for the other's.

    Party 1 gets a label for each sample, or with `output="logits"` the model's output, and party 0
    gets `None`. Further calls with the same model keep the set-up, but outside `auto` a large
    model's weights are entered again for each lot of samples.
    """
    _check(s, model, output)
    last = _LATEST.get(s)
    is_same = last is not None and last._model is (model if s.party == OWNER else None)
    is_same = exchange(s, is_same, lambda fact: isinstance(fact, bool))[OWNER]
    if last is None or not is_same or last._output != output:
        last = _LATEST[s] = Inference(proxy(s), model, output)
    return last(x)


class Inference:
    """A model that is set up in a session, for any number of batches.

    Party 0 passes the model, and party 1 `None`. Party 1 receives the architecture and the widths.
    Both name the same `output`, so the owner decides whether logits are shown. Party 0 answers
    for at most its `max_samples` in all.
    """

    __module__ = "hushgate.nn"

    def __init__(
        self,
        s: Session,
        model: Model | None,
        output: str = "label",
        *,
        max_samples: int | None = None,
    ) -> None:
        _check(s, model, output)
        if max_samples is not None and (type(max_samples) is not int or max_samples < 0):
            raise InputError("max_samples is a whole number from 0, or None")
        self._max_samples, self._answered = max_samples, 0
        self._session, self._output = s, output
        self._model = model if s.party == OWNER else None
        agree(s, "infer", output=output)
        self._architecture = _share_architecture(s, self._model)
        self._program = self._architecture.program
        self._shown = {name: output_step(self._architecture, name) for name in self._outputs()}
        self._schedule = list(self._program.schedule(*self._shown.values()))
        on_shares = s.protocol in ("auto", "plain")
        elements = _ELEMENTS_ON_SHARES if on_shares else _ELEMENTS_IN_CIRCUITS
        self._rows = self._program.rows_within(elements, *self._shown.values())
        weights = [step for _, step, _ in self._schedule if step.op == "weights"]
        labels = sum(step.size * step.options["bits"] for step in weights)
        self._keeps_weights = s.protocol == "auto" or labels <= _KEPT_LABELS
        self._kept: dict[int, Any] = {}
        self._prepared: deque[tuple[int, dict[int, Prepared]]] = deque()

    @property
    def input_shape(self) -> tuple[int, ...]:
        """Of one sample."""
        return self._architecture.input_shape

    def prepare(self, samples: int = 1) -> None:
        """Does now the work that needs no input, for so many more samples. Both parties call it.

        The weights come in. Under `auto`, their products with random masks are made too, and leave
        for each layer one message and a product in the clear.
        """
        s = self._session
        layers = [(place, step) for place, step, _ in self._schedule if self._is_layer(step)]
        each = sum(step.size + self._program.steps[step.inputs[0]].size for _, step in layers)
        most = _MAX_PREPARED // max(each, 1) - sum(rows for rows, _ in self._prepared)
        if not isinstance(samples, int) or not 0 <= samples <= most:
            raise InputError(f"this model can be prepared for 0 to {most:,} more samples")
        if s.party == OWNER and self._max_samples is not None and samples > self._max_samples:
            raise InputError(f"at most {self._max_samples:,} samples are answered, or prepared for")
        agree(s, "prepare", samples=samples)
        for place, step, _ in self._schedule if self._keeps_weights else ():
            if not step.varies:
                self._tensor(place, step, self._kept)
        for start in range(0, samples * bool(layers), self._rows):
            rows, lot = min(self._rows, samples - start), {}
            for place, step in layers:
                shape = (rows, *self._program.steps[step.inputs[0]].shape)
                lot[place] = Prepared.make(s, shape, type_of(step), partial(self._multiply, step))
            self._prepared.append((rows, lot))
        s.reveal([])

    def __call__(self, x: Any = None) -> Array | None:
        """As `infer`. Party 1 passes the batch, whose length becomes public."""
        results = self._answer(x)
        return None if results is None else results[self._output]

    def _outputs(self) -> tuple[str, ...]:
        """What the client is shown."""
        return (self._output,)

    def _answer(self, x: Any, closes: bool = False) -> dict[str, Array] | None:
        """Nothing that the client's values steer comes before the last message, or the close."""
        s, about = self._session, self._architecture
        if s.party == CLIENT and x is None:
            raise InputError("party 1 is the client, and must give the input")
        samples = None
        if s.party == CLIENT:
            samples, give_warnings = about.encode_quietly(from_files(x, about, is_private=True))
        count, start, parts = self._count(samples), 0, []
        while start < count:
            rows, lot = self._next_lot(min(self._rows, count - start))
            part = None if samples is None else samples[start : start + rows]
            parts.append(s.reveal(self._run(part, rows, lot), to=CLIENT))
            start += rows
        if closes:
            s.close()
        if samples is None:
            return None
        give_warnings()
        results = {}
        for name, place in self._shown.items():
            empty = np.empty((0, *self._program.steps[place].shape), np.int64)
            result = np.concatenate([empty, *(part[name] for part in parts)], dtype=np.int64)
            results[name] = about.decode(result) if name == "logits" else result
        return results

    def _count(self, samples: Array | None) -> int:
        """The length of the client's batch, if the owner allows so many."""
        s, own = self._session, MAX_SAMPLES
        if samples is not None:
            own = len(samples)
        elif self._max_samples is not None:
            own = min(own, self._max_samples - self._answered)
        allowed, count = exchange(s, own, lambda n: type(n) is int and 0 <= n <= MAX_SAMPLES)
        if count > allowed:
            s._engine.abort("peer")
            raise MismatchError(
                f"party 1 has {count:,} sample(s), but party 0 answers only {allowed:,} more"
            )
        self._answered += count
        return int(count)

    def _next_lot(self, most: int) -> tuple[int, dict[int, Prepared]]:
        """How many samples run next, and what is prepared for them. It is never given out again."""
        if not self._prepared:
            return most, {}
        rows, lot = self._prepared.popleft()
        if rows <= most:
            return rows, lot
        self._prepared.appendleft((rows - most, lot))
        return most, {place: prepared.take(most) for place, prepared in lot.items()}

    def _run(self, samples: Array | None, rows: int, lot: dict[int, Prepared]) -> dict[str, Any]:
        s, tensors = self._session, dict[int, Any]()
        for place, step, done in self._schedule:
            if step.op == "input":
                tensors[place] = s.input(samples, CLIENT, type_of(step), (rows, *step.shape))
            elif place in lot:
                x = tensors[step.inputs[0]]
                tensors[place] = lot.pop(place).finish(s, x, partial(self._multiply, step))
            else:
                tensors[place] = self._tensor(place, step, tensors)
            for one in done:
                del tensors[one]
        return {name: tensors[place] for name, place in self._shown.items()}

    def _tensor(self, place: int, step: Step, tensors: dict[int, Any]) -> Any:
        """The result of a step, from those of earlier ones."""
        if place in self._kept:
            return self._kept[place]
        if step.op == "weights":
            values = None if self._model is None else self._model._weights[place][None]
            tensor = self._session.input(values, OWNER, type_of(step), (1, *step.shape))
        else:
            operands = [tensors[one] for one in step.inputs]
            tensor = compute(self._session, self._program, step, operands)
        if self._keeps_weights and not step.varies:
            self._kept[place] = tensor
        return tensor

    def _is_layer(self, step: Step) -> bool:
        """Whether it can be prepared. Only under `auto` does the owner compute in the clear."""
        return self._session.protocol == "auto" and step.op in ("conv", "dense") and step.varies

    def _multiply(self, step: Step, x: SecretArray) -> Any:
        return compute(self._session, self._program, step, [x, self._kept[step.inputs[1]]])


class LabelledInference(Inference):
    """Shows the label beside the logits, whose rounding may hide which is the greatest."""

    def _outputs(self) -> tuple[str, ...]:
        return ("label", self._output)


def _check(s: Session, model: object, output: str) -> None:
    check_output(output)
    if s.parties != 2:
        raise InputError("inference takes two parties: the model's owner and a client")
    if s.party == OWNER and not isinstance(model, Model):
        raise InputError("party 0 gives the model, from `nn.compile` or `nn.Model.load`")


def _share_architecture(s: Session, model: Model | None) -> Architecture:
    packed = b"" if model is None else zlib.compress(model._architecture.to_bytes())
    length = exchange(s, len(packed), lambda n: type(n) is int and 0 <= n <= MAX_JSON_BYTES)[OWNER]
    pieces = [
        annotate(s._engine).announce(OWNER, packed[start : start + _ANNOUNCEMENT_BYTES], True)
        for start in range(0, length, _ANNOUNCEMENT_BYTES)
    ]
    if model is not None:
        return model._architecture
    try:
        data = zlib.decompressobj().decompress(b"".join(filter(None, pieces)), MAX_JSON_BYTES)
        return Architecture.from_bytes(data)
    except (zlib.error, InputError) as error:
        raise s._give_up(OWNER, str(error)) from None
