"""One driver of `hushgate cluster psi`: spills its file, meets the peer, and writes its rows."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from hushgate._caller import warn
from hushgate._cli.cluster import workers
from hushgate._cli.cluster.text import TextFile
from hushgate._cli.psi import party as alone
from hushgate._cli.psi import target
from hushgate._cli.psi.contents import Contents
from hushgate._cli.psi.request import Request
from hushgate._cli.psi.source import Source
from hushgate._session import Session
from hushgate._task import Program
from hushgate.apps._keys import canonical
from hushgate.cluster import Cluster
from hushgate.cluster._keyset import KeySet
from hushgate.cluster._psi import Matches, Question, intersect


def prepare(given: Mapping[str, Any], request: Request, party: int) -> Program:
    """Does all that can fail on this party's file and cluster, before the peer is involved."""
    choices = {name: request.choices[name] for name in ("at_least", "reveal_to", "pad_to")}
    question = Question(
        count=request.choices["count"],
        sum=request.sums,
        peer_limit=request.choices["peer_limit"],
        shard_size=given["shard_size"],
        **choices,
    )
    if request.output is not None:
        target.check(request.output, request.spared, request.earlier_outputs)
    file = _open(request)
    with ExitStack() as cleanup:
        # A wrong address should not come to light only after a long reading.
        cluster = cleanup.enter_context(workers.start(given, party))
        own = cleanup.enter_context(KeySet(file.batches(), question.pad_to, given["spill"]))
        cleanup.pop_all()
    return partial(_run, given, request, question, file, own, cluster)


def _open(request: Request) -> Any:
    reading = replace(request.reading, normalize=canonical(request.reading.normalize))
    source = Source(request.file, is_read_again=request.output is not None)
    if source.is_parquet:
        from hushgate._cli.cluster.parquet import ParquetFile

        return ParquetFile(source, reading, request.output)
    return TextFile(source, reading, request.output)


def _run(
    given: Mapping[str, Any],
    request: Request,
    question: Question,
    file: Any,
    own: KeySet,
    cluster: Cluster,
    s: Session,
) -> Any:
    contents = Contents(own.form, 1, file.copy_rows, build=file.build)
    with own:
        with workers.reporting(cluster, given, s.party):
            if own.form.facts["keys"] != "text":
                alone._compare_builds(s, contents)
            tell = None if request.is_local else partial(alone._tell_sizes, s.party)
            answer = intersect(s, own, question, cluster, tell)
            # The time that the rows take must not show, and none is written before the last check.
            s.close()
        if file.doubt and answer is not None:
            warn(file.doubt)
        if not isinstance(answer, Matches):
            if request.output is not None:
                warn(f"{request.output} is not written, as party {s.party} is not told the result")
            return answer
        count = answer.count()
        if count == 0 and own.form.parts > 1 and not request.reading.on:
            warn(f"{request.file}: whole rows were compared, cell by cell; --on names a column")
        if request.output is not None:
            alone.write_rows(contents, answer, request.output, request.raw)
        return {"count": count}
