"""Meets the peers as the flags say, runs this command's parties, and prints what they got."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import click

from hushgate import _core, _options
from hushgate._cli import flags, output
from hushgate._cli.progress import progress_bar
from hushgate._errors import Error, InputError
from hushgate._task import Outcome, Program, perform

#: Reads one party's private and public inputs, which are still text. It must pickle.
Prepare: TypeAlias = Callable[[dict[str, str], dict[str, str]], Program]

# How long a party whose input is bad looks for a peer to tell.
_FAREWELL_SECONDS = 0.7
_MAX_INVITE_BYTES = 4096


def launch(prepare: Prepare, given: Mapping[str, Any]) -> None:
    """`given` holds the values of `flags.computing`."""
    _check_meeting(given)
    options = flags.options_of(given)
    if given["protocol"] == "plain":
        output.warn("the protocol `plain` hides nothing: every party sees every input")
    if given["insecure"] and not given["local"]:
        output.warn("--insecure: the peer is not authenticated, and the network sees the results")
    with output.warnings_as_lines(), progress_bar() as progress:
        run = _run_all if given["local"] else _run_one
        outcomes = run(prepare, given, options, progress)
    output.report(outcomes, given["as_json"])


def launch_on_files(prepare: Prepare, files: Sequence[str], given: Mapping[str, Any]) -> None:
    """For a command that takes FILE...: one file, or with --local one a party.

    `prepare` gets the private inputs `file` and, with --local, the number `party`.
    """
    _check_meeting(given)
    if not given["local"]:
        if len(files) != 1:
            raise click.UsageError("give this party's one file; only --local takes one a party")
        inputs = [f"file={files[0]}"]
    elif len(files) < 2 or given["count"] not in (None, len(files)):
        raise click.UsageError("with --local, give one file for each party, and at least two")
    else:
        inputs = [f"{party}:file={file}" for party, file in enumerate(files)]
        inputs += [f"{party}:party={party}" for party in range(len(files))]
    launch(prepare, {**given, "inputs": inputs})


def _check_meeting(given: Mapping[str, Any]) -> None:
    ways = [
        way for way in ("local", "listen", "connect", "parties") if given[way] not in (None, False)
    ]
    if len(ways) != 1:
        raise click.UsageError("choose one way to meet: --local, --listen, --connect or --parties")
    for name, flag, suited in [
        ("count", "-n", ["local"]),
        ("advertise", "--advertise", ["listen"]),
        ("party", "--party", ["parties"]),
        ("identity", "--identity", ["parties", "listen"]),
    ]:
        if given[name] is not None and ways[0] not in suited:
            raise click.UsageError(f"{flag} goes with --{' or --'.join(suited)}")


def _run_all(
    prepare: Prepare,
    given: Mapping[str, Any],
    options: Mapping[str, Any],
    progress: _options.Progress | None,
) -> list[Outcome]:
    from hushgate._local.supervisor import run_parties

    owners = flags.split_inputs(given["inputs"], is_local=True)
    count = flags.count_parties(owners, given["count"])
    _options.of_parties(options, count)
    public = owners.get(flags.PUBLIC, {})
    tasks = [partial(prepare, owners.get(party, {}), public) for party in range(count)]
    return run_parties(tasks, options, given["insecure"], progress=progress)


def _run_one(
    prepare: Prepare,
    given: Mapping[str, Any],
    options: Mapping[str, Any],
    progress: _options.Progress | None,
) -> list[Outcome]:
    from hushgate._session import Session

    try:
        owners = flags.split_inputs(given["inputs"], is_local=False)
        program = prepare(owners.get(None, {}), owners.get(flags.PUBLIC, {}))
    except Exception:
        _tell_peer(given, options)
        raise
    return [
        perform(program, Session(_meet(given, _options.check(options, progress), output.invite)))
    ]


def _meet(
    given: Mapping[str, Any], options: _core.Options, publish: Callable[[str], object]
) -> _core.Session:
    from hushgate import _meet as meet

    identity, insecure = given["identity"], given["insecure"]
    if given["listen"] is not None:
        port = meet.open_port(given["listen"], given["advertise"], identity, insecure, options)
        publish(port.invite)
        return port.accept()
    if given["connect"] is not None:
        return meet.guest_target(_invite(given["connect"], insecure), insecure).connect(options)
    return meet.group_target(given["parties"], given["party"], identity, insecure).connect(options)


def _invite(text: str, insecure: bool) -> str:
    if text.startswith("@"):
        from hushgate._values.tables import read_text

        text = read_text(text[1:])[:_MAX_INVITE_BYTES]
    if "hushgate://" not in text and not insecure:
        raise InputError(
            "--connect takes the invite that the listener prints, hushgate://..., or @FILE with it"
        )
    # A file may hold all that the listener printed.
    return text[max(text.find("hushgate://"), 0) :]


def _tell_peer(given: Mapping[str, Any], options: Mapping[str, Any]) -> None:
    """A peer that is already waiting should not wait on for a party that has given up."""
    has_no_peer = given["listen"] is not None and not given["insecure"]
    if not has_no_peer:
        with contextlib.suppress(Error):
            brief = _options.check({**options, "wait": _FAREWELL_SECONDS})
            _meet(given, brief, lambda invite: None).abort("failed")
            if given["connect"] is not None:
                output.warn("the listener was told of the failure; it must listen anew")
