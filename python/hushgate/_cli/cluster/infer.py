"""`hushgate cluster infer`"""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from hushgate._cli import infer as alone
from hushgate._cli.cluster import workers
from hushgate._cli.launch import launch
from hushgate._cli.predictions import Query
from hushgate._errors import InputError
from hushgate._task import Program

if TYPE_CHECKING:
    from hushgate._session import Session
    from hushgate.cluster import Cluster
    from hushgate.nn._model import Model


@click.command("infer", params=workers.borrowed(alone.command, but=["prepare"]))
@workers.shard_size("Samples a shard. By default each pair of workers gets about four shards.")
@workers.choosing
def command(**given: Any) -> None:
    """Label party 1's samples with party 0's model, as `hushgate infer` does."""
    workers.check(given)
    if not given["local"]:
        inputs = [f"role={alone._role(given)}"]
    elif given["model"] is None or not given["data"] or "-" in given["data"]:
        raise click.UsageError("with --local, give the files of both --model and --data")
    else:
        inputs = [f"{party}:role={party}" for party in range(2)]
    launch(partial(_prepare, given), {**given, "inputs": inputs})


def _prepare(given: Mapping[str, Any], own: dict[str, str], _: dict[str, str]) -> Program:
    from hushgate.nn._model import Model

    if int(own["role"]) == 0:
        return partial(_run, given, Model.load(given["model"]), None, workers.start(given, 0))
    query = Query(given)
    query.read()
    return partial(_run, given, None, query, workers.start(given, 1))


def _run(
    given: Mapping[str, Any],
    model: "Model | None",
    query: Query | None,
    cluster: "Cluster",
    s: "Session",
) -> dict[str, Any]:
    from hushgate.cluster._infer import answer
    from hushgate.nn._inference import LabelledInference

    with workers.reporting(cluster, given, s.party):
        if (s.party == 0) != (query is None):
            raise InputError(
                "list the model's owner first in the parties file, and then the client"
            )
        shown, _ = alone._settle(s, {**given, "prepare": None})
        inference = LabelledInference(s, model, shown, max_samples=given["max_samples"])
        batch = None if query is None else query.batch(inference._architecture, is_private=True)
        # Closed first, the session shows the owner nothing of what becomes of the result.
        answers = answer(inference, batch, given["shard_size"], cluster, closes=True)
    if query is None or answers is None:
        return {"samples": inference._answered}
    return query.result(answers, inference._architecture)
