"""Runs a program on sample inputs, and then on changed ones to see what they steer."""

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from hushgate._caller import call_task, user_traceback
from hushgate._cost.recorder import Engine, Line, Record, RecordedSession
from hushgate._errors import MismatchError, PartyTraceback, PeerError
from hushgate._local import pickling
from hushgate._local.supervisor import run_parties
from hushgate._session import Session
from hushgate._task import Program

#: Makes one party's program from its inputs. It must pickle.
Load: TypeAlias = Callable[[Mapping[str, Any]], Program]


@dataclass(frozen=True)
class Leak:
    """A private input that decides something public."""

    line: Line
    party: int
    name: str


@dataclass
class Rehearsal:
    """Each party's record, and what came of them."""

    protocol: str
    records: list[Record]
    #: The first cause, if the program did not reach its end.
    failure: BaseException | None
    leaks: list[Leak]
    #: The party and name of each input whose every change made the program fail.
    unprobed: list[tuple[int, str]]
    #: Where a real run would stop, because the parties' public values differ.
    mismatch: Line | None


def rehearse(
    load: Load,
    private: Sequence[Mapping[str, Any]],
    public: Mapping[str, Any],
    options: Mapping[str, Any],
) -> Rehearsal:
    """`private` holds each party's own inputs, and `options` name a protocol."""
    inputs, protocol = [{**own, **public} for own in private], options["protocol"]
    really = partial(_run, load, options, False)
    if protocol == "auto":
        # A plan can be far quicker than the program's gates are, even in the clear.
        records, failure = really(inputs)
        if failure is None and _mismatch(records, None) is None:
            probed = _probe(really, private, inputs, records, None)
            return Rehearsal(protocol, records, None, *probed, None)
        # Parties that differ have no plan. What garbling would cost them is still worth knowing.
        options = {**options, "protocol": "yao" if len(inputs) == 2 else protocol}
    clearly = partial(_run, load, options, True)
    records, failure = clearly(inputs, is_repeat=protocol == "auto")
    mismatch = _mismatch(records, failure)
    probed = _probe(clearly, private, inputs, records, failure)
    protocol = options["protocol"] if mismatch else protocol
    # Only `yao` has a meter that works in the clear. The others run for real, once.
    if protocol != "yao" and failure is None:
        if mismatch:
            failure = MismatchError(f"the parties' programs differ, so {protocol} cannot run")
        else:
            records, failure = really(inputs, is_repeat=True)
    return Rehearsal(protocol, records, failure, *probed, mismatch)


def _mismatch(records: list[Record], failure: BaseException | None) -> Line | None:
    differences = (records[0].first_difference(other, not failure) for other in records[1:])
    return next(filter(None, differences), None)


def _probe(
    run: Callable[..., tuple[list[Record], BaseException | None]],
    private: Sequence[Mapping[str, Any]],
    inputs: Sequence[Mapping[str, Any]],
    records: list[Record],
    failure: BaseException | None,
) -> tuple[list[Leak], list[tuple[int, str]]]:
    """The leaks and the unprobed inputs, after a `run` that gave `records` and `failure`."""
    leaks, unprobed = [], []
    # What differs again on the same inputs comes from chance or the clock.
    repeated = run(inputs, records)[0] if _mismatch(records, failure) else records
    unsteady = [
        one.first_difference(again, False) for one, again in zip(records, repeated, strict=True)
    ]
    for party, own in enumerate(private):
        for name, value in own.items():
            has_ended = failure is not None
            for changed in _changes(value):
                tried = [
                    {**one, name: changed} if n == party else one for n, one in enumerate(inputs)
                ]
                again, trouble = run(tried, records)
                if line := records[party].first_difference(again[party], not (failure or trouble)):
                    leaks += [] if line == unsteady[party] else [Leak(line, party, name)]
                    break
                has_ended |= trouble is None
            else:
                unprobed += [] if has_ended else [(party, name)]
    return leaks, unprobed


def _run(
    load: Load,
    options: Mapping[str, Any],
    in_the_clear: bool,
    inputs: Sequence[Mapping[str, Any]],
    earlier: list[Record] | None = None,
    *,
    is_repeat: bool = False,
) -> tuple[list[Record], BaseException | None]:
    prepare = partial(_prepare, load, options["protocol"], is_repeat or earlier is not None)
    tasks = [
        partial(prepare, own, None if earlier is None else earlier[party].answers)
        for party, own in enumerate(inputs)
    ]
    outcomes = run_parties(tasks, options, False, rehearse=in_the_clear)
    results = [outcome.result for outcome in outcomes]
    failures = []
    for party, (_, error, traceback) in enumerate(results):
        if error is not None:
            error.__cause__ = PartyTraceback(party, traceback)
            failures.append(error)
    first = min(failures, key=lambda error: isinstance(error, PeerError), default=None)
    return [record for record, _, _ in results], first


def _prepare(
    load: Load, protocol: str, is_repeat: bool, inputs: Mapping[str, Any], answers: list[Any] | None
) -> Program:
    with _hushed(is_repeat):
        program = load(inputs)

    def watched(session: Session) -> tuple[Record, BaseException | None, str]:
        engine = Engine(session._engine, protocol, answers)
        try:
            with _hushed(is_repeat), RecordedSession(engine) as recorded:
                call_task(program, recorded)
                call_task(Session.close, recorded)
        except Exception as error:
            return engine.record, pickling.portable(error), user_traceback(error)
        engine.record.stats = dict(session.stats)
        return engine.record, None, ""

    return watched


@contextlib.contextmanager
def _hushed(is_repeat: bool) -> Iterator[None]:
    """The report alone goes to standard output, and only the first run warns of anything."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        if is_repeat:
            stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
            stack.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore")
        yield


def _changes(value: Any) -> list[Any]:
    """Other values of the same type and shape, which fit every dtype that `value` fits."""
    return [_changed(value, is_drastic) for is_drastic in (False, True)]


def _changed(value: Any, is_drastic: bool) -> Any:
    if isinstance(value, dict):
        return {key: _changed(item, is_drastic) for key, item in value.items()}
    if value is None:
        return None
    values = np.asarray(value, object if type(value) is int else None)
    changed: Any
    if values.dtype.kind in "SU":
        # Lengths are public, so they stay.
        letters = np.ascontiguousarray(values).view("u4" if values.dtype.kind == "U" else "u1")
        others = (
            np.where(letters == ord("A"), ord("B"), ord("A"))
            if is_drastic
            else letters ^ (letters > 1)
        )
        changed = (
            np.where(letters, others, 0)
            .astype(letters.dtype)
            .view(values.dtype)
            .reshape(values.shape)
        )
    elif is_drastic:
        changed = np.full_like(values, int(not np.any(values)))
    elif values.dtype == bool:
        changed = ~values
    else:
        with np.errstate(all="ignore"):
            is_whole = np.all(values % 1 == 0)
            halves = values // 2 + (values == -1) if is_whole else values / 2
        changed = np.where(values == 0, 1, halves).astype(values.dtype)
    return changed if isinstance(value, np.ndarray) else np.asarray(changed).item()
