"""Runs every party on this machine, each in a process of its own."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from hushgate import _options
from hushgate._errors import InputError
from hushgate._local.supervisor import run_parties
from hushgate._task import bind_inputs

if TYPE_CHECKING:
    from hushgate._session import Session

T = TypeVar("T")


def run_local(
    main: Callable[..., T],
    inputs: Sequence[Mapping[str, Any]],
    *,
    insecure: bool = False,
    **options: Any,
) -> list[T]:
    """Runs `main(session, **inputs[party])` at each party, over real sockets and TLS.

    Returns each party's result. A parameter that a party is not given, and that has no default,
    is `None` there. A failure raises its first cause, not the peers' echo of it.
    """
    if not isinstance(inputs, Sequence) or not all(isinstance(own, Mapping) for own in inputs):
        raise InputError("inputs is a list with one dict of keyword arguments for each party")
    _options.check({}).check_parties(len(inputs))
    tasks = [partial(_prepared, bind_inputs(main, own)) for own in inputs]
    return [outcome.result for outcome in run_parties(tasks, options, insecure, by_value=main)]


def _prepared(program: Callable[["Session"], object]) -> Callable[["Session"], object]:
    return program
