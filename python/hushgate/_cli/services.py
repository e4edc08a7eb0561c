"""From the arguments of `hushgate serve` to its services."""

import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hushgate._circuit import Circuit
from hushgate._cli import output
from hushgate._cli.run import read_values
from hushgate._errors import InputError
from hushgate.serve import _services
from hushgate.serve._menu import check_name

_KINDS = ("program", "netlist", "model", "set")
_TABLES = re.compile(r"\.(csv|tsv|vcf|parquet)(\.(gz|bgz|xz|bz2|zst))?$", re.IGNORECASE)
#: The flags that hold for one kind of service.
_FLAGS = {
    "netlist": ("cycles",),
    "model": ("logits",),
    "set": (
        "on",
        "normalize",
        "count",
        "sum",
        "pad_to",
        "header",
        "delimiter",
        "encoding",
        "trim_alleles",
    ),
}
#: Those whose whole value is a service's name.
_SWITCHES = ("logits", "count", "trim_alleles")


def read_services(
    arguments: Sequence[str], given: Mapping[str, Any]
) -> dict[str, _services.Service]:
    """A flag or an input with no `NAME:` is for every service that can take it."""
    files = _files(arguments)
    kinds = {name: kind for name, (kind, _) in files.items()}
    flags = {name: _flags_of(name, kinds, given) for name in files}
    inputs, unused = _split_inputs(given["inputs"], kinds)
    services: dict[str, _services.Service] = {}
    known: set[str] = set()
    for name, (kind, path) in files.items():
        try:
            own, shared = inputs.get(name, {}), inputs.get("", {})
            if kind in ("model", "set"):
                if own:
                    raise InputError(f"a {kind} takes no -i")
                services[name] = (_model if kind == "model" else _set)(path, flags[name])
                continue
            subject = _services.load(path) if kind == "program" else _circuit(path)
            names = _names(subject)
            values = {key: value for key, value in shared.items() if names is None or key in names}
            unused -= values.keys()
            known |= names or set()
            if isinstance(subject, Circuit):
                cycles = _number("--cycles", flags[name]["cycles"])
                services[name] = _services.Netlist(
                    subject, values | own, 1 if cycles is None else cycles
                )
            else:
                if names and not values | own:
                    output.warn(f"{name} has none of its inputs here; give the server's with -i")
                services[name] = _services.Program(subject, **values | own)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    if unused:
        listed = ", ".join(sorted(known)) or "none"
        raise InputError(f"no service has the input {min(unused)!r}; they have {listed}")
    return services


def _files(arguments: Sequence[str]) -> dict[str, tuple[str, str]]:
    files = {}
    for argument in arguments:
        name, equals, path = argument.partition("=")
        if not equals or not path:
            raise InputError(f"a service is NAME=FILE, such as score=score.py, not {argument!r}")
        check_name(name)
        if name in files:
            raise InputError(f"two services are called {name}")
        kind, colon, rest = path.partition(":")
        files[name] = (kind, rest) if colon and kind in _KINDS else (_kind_of(path), path)
    return files


def _kind_of(path: str) -> str:
    from hushgate._values.tables import open_input

    if path.lower().endswith(".py"):
        return "program"
    if path.lower().endswith(".onnx"):
        raise InputError(f"compile {path} first, with `hushgate model compile`")
    with open_input(path) as file:
        is_model = file.read(14) == b"hushgate-model"
    return "model" if is_model else "set" if _TABLES.search(path) else "netlist"


def _circuit(path: str) -> Circuit:
    try:
        return Circuit.load(path)
    except InputError as error:
        raise InputError(f"{error}\nFor a list of keys, write NAME=set:{path}.") from None


def _names(subject: Any) -> set[str] | None:
    """Of the inputs that it takes; `None` for any."""
    if isinstance(subject, Circuit):
        return set(subject.inputs)
    parameters = list(inspect.signature(subject).parameters.values())[1:]
    return (
        None if any(p.kind == p.VAR_KEYWORD for p in parameters) else {p.name for p in parameters}
    )


def _split_inputs(
    texts: Sequence[str], kinds: Mapping[str, str]
) -> tuple[dict[str, dict[str, object]], set[str]]:
    """Each service's values, with those for all under no name; and the names of the latter."""
    owners: dict[str, dict[str, str]] = {}
    for position, text in enumerate(texts, 1):
        head, equals, value = text.partition("=")
        service, _, name = head.rpartition(":")
        if not equals or not name:
            raise InputError(f"input {position} is not of the form -i [SERVICE:]NAME=VALUE")
        if service and service not in kinds:
            raise InputError(f"input {head} names no service; there are {', '.join(kinds)}")
        if name in owners.setdefault(service, {}):
            raise InputError(f"input {head} is given twice")
        owners[service][name] = value
    return {name: read_values(own) for name, own in owners.items()}, set(owners.get("", ()))


def _flags_of(
    name: str, kinds: Mapping[str, str], given: Mapping[str, Any]
) -> dict[str, list[str]]:
    own: dict[str, list[str]] = {}
    for kind, flags in _FLAGS.items():
        for flag in flags:
            named, for_all = [], []
            for text in given[flag]:
                service, colon, value = (
                    (text, ":", "") if flag in _SWITCHES else text.partition(":")
                )
                is_named = bool(colon) and (service in kinds or flag in _SWITCHES)
                if kinds.get(service) != kind if is_named else kind not in kinds.values():
                    raise InputError(
                        f"--{flag.replace('_', '-')} {text} is for no {kind} that is served"
                    )
                if not is_named:
                    for_all.append(text)
                elif service == name:
                    named.append(value)
            own[flag] = named or for_all
    return own


def _number(flag: str, texts: Sequence[str]) -> int | None:
    if texts and not re.fullmatch("[0-9]{1,18}", texts[-1]):
        raise InputError(f"{flag} takes a whole number")
    return int(texts[-1]) if texts else None


def _model(path: str, flags: Mapping[str, list[str]]) -> _services.Service:
    return _services.Model(path, logits=bool(flags["logits"]))


def _set(path: str, flags: Mapping[str, list[str]]) -> _services.Service:
    from hushgate._cli.psi import party, reading_of

    last = {name: texts[-1] if texts else None for name, texts in flags.items()}
    reading = replace(
        reading_of(flags["on"], last["header"], last["delimiter"], last["encoding"]),
        amount=last["sum"],
        normalize=tuple(flags["normalize"]),
        trim_alleles=bool(flags["trim_alleles"]),
    )
    contents = party.read(path, reading)
    service = _services.Set(
        replace(contents.keys, parts=contents.parts, is_file=True),
        count=bool(flags["count"]),
        sum=contents.amounts,
        pad_to=_number("--pad-to", flags["pad_to"]),
    )
    service._about.update(build=list(contents.build), trim_alleles=reading.trim_alleles)
    return service
