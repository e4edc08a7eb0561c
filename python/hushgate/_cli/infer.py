"""`hushgate infer`"""

import os
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from hushgate._cli import flags
from hushgate._cli.launch import launch
from hushgate._cli.predictions import Query, asking
from hushgate._errors import InputError, MismatchError
from hushgate._task import Program

if TYPE_CHECKING:
    from hushgate._session import Session
    from hushgate.nn._model import Model

_OWNER, _CLIENT = 0, 1
# The flags of each party. It must give the first.
_ROLES = (("model", "max_samples"), ("data", "labels", "label_column", "classes", "output"))
_WHO = (
    "party 0, which listens, gives --model",
    "party 1, which connects, gives --data",
)
_WAIT_SECONDS, _POLL_SECONDS = 600.0, 0.01


@click.command("infer")
@click.option("--model", metavar="FILE", help="Party 0's model, from `hushgate model compile`.")
@click.option(
    "--max-samples", type=click.IntRange(0), metavar="N", help="Party 0 answers no larger batch."
)
@asking
@click.option("--logits", is_flag=True, help="Party 1 gets the scores too, if both give this.")
@click.option(
    "--prepare",
    type=click.IntRange(1),
    metavar="N",
    help="Work ahead for N samples, and only then wait for the file or pipe of --data.",
)
@flags.meeting
def command(**given: Any) -> None:
    """Label party 1's samples with party 0's model.

    Party 0 gives --model, and learns how many samples there are. Party 1 gives --data, and learns
    `labels` and the model's architecture, but no weight. With --local, give both.
    """
    if not given["local"]:
        inputs = [f"role={_role(given)}"]
    elif given["model"] is None or not given["data"]:
        raise click.UsageError("with --local, give both --model and --data")
    elif given["count"] not in (None, 2):
        raise click.UsageError("inference takes two parties: the model's owner and a client")
    elif "-" in given["data"]:
        raise click.UsageError("with --local, --data cannot be the standard input; name a file")
    else:
        inputs = [f"{party}:role={party}" for party in (_OWNER, _CLIENT)]
    launch(partial(_prepare, given), {**given, "inputs": inputs})


def _role(given: Mapping[str, Any]) -> int:
    """Which party the flags are for. A slip here spends no invite."""
    roles = [party for party, names in enumerate(_ROLES) if given[names[0]] not in (None, ())]
    if len(roles) != 1:
        raise click.UsageError(f"{_WHO[0]}, and {_WHO[1]}; only --local takes both")
    (role,) = roles
    if given["connect" if role == _OWNER else "listen"] is not None:
        raise click.UsageError(f"the roles are swapped: {_WHO[0]}, and {_WHO[1]}")
    for name in _ROLES[1 - role]:
        if given[name] not in (None, ()):
            flag, other = name.replace("_", "-"), _ROLES[1 - role][0]
            raise click.UsageError(f"--{flag} is for the party that gives --{other}")
    return role


def _prepare(given: Mapping[str, Any], own: dict[str, str], _: dict[str, str]) -> Program:
    from hushgate.nn._model import Model

    if int(own["role"]) == _OWNER:
        return partial(_run, given, Model.load(given["model"]), None)
    query = Query(given)
    if given["prepare"] is None:
        query.read()
    return partial(_run, given, None, query)


def _run(
    given: Mapping[str, Any], model: "Model | None", query: Query | None, s: "Session"
) -> dict[str, Any]:
    from hushgate.nn._inference import LabelledInference

    role = _OWNER if query is None else _CLIENT
    if s.party != role:
        raise InputError(
            f"this is party {s.party}, but party {role} gives --{_ROLES[role][0]}; "
            "list the model's owner first in the parties file, and then the client alone"
        )
    shown, ahead = _settle(s, given)
    inference = LabelledInference(s, model, shown, max_samples=given["max_samples"])
    if ahead:
        inference.prepare(ahead)
    if query is None:
        inference()
        return {"samples": inference._answered}
    if given["prepare"] is not None:
        click.echo(f"Prepared for {ahead:,} sample(s); now reading the data.", err=True)
        wait_for(given["data"], given["wait"] or _WAIT_SECONDS)
        query.read()
    # Closed first, the session shows the owner nothing of what becomes of the result.
    answers = inference._answer(query.batch(inference._architecture, is_private=True), closes=True)
    assert answers is not None
    return query.result(answers, inference._architecture)


def _settle(s: "Session", given: Mapping[str, Any]) -> tuple[str, int]:
    """The output that is both asked for and allowed, and for how many samples to prepare."""
    from hushgate.apps._choices import agree, exchange

    def is_valid(fact: Any) -> bool:
        return list(map(type, fact)) == [bool, int] and fact[1] >= 0

    agree(s, "infer")
    own = [given["logits"], given["prepare"] or 0]
    (allows, offered), (wants, asked), *_ = exchange(s, own, is_valid)
    if wants and not allows:
        s._engine.abort("peer")
        raise MismatchError(
            "party 1 asks for logits, which show more of the model; party 0 must give --logits too"
        )
    return "logits" if wants else "label", max(offered, asked)


def wait_for(targets: Sequence[str], seconds: float) -> None:
    """Until each of these files is there."""
    from hushgate.nn._samples.files import STANDARD_INPUT, split_target

    deadline = time.monotonic() + seconds
    for target in targets:
        while target != STANDARD_INPUT and not os.path.exists(split_target(target)[0]):
            if time.monotonic() > deadline:
                raise InputError(f"{target} did not appear in {seconds:g} s; --wait allows longer")
            time.sleep(_POLL_SECONDS)
