"""What `query` and `embassy` share: from flags to a question, and back from its answer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from hushgate._cli import flags, output, predictions
from hushgate._errors import InputError, MismatchError

if TYPE_CHECKING:
    from hushgate.serve._menu import Menu
    from hushgate.serve._questions import Question

_QUESTION = [
    click.option(
        "--program", metavar="FILE", help="This side's own copy of the program or netlist."
    ),
    click.option(
        "-i",
        "--input",
        "inputs",
        multiple=True,
        metavar="NAME=VALUE",
        help="As for `hushgate run`.",
    ),
    click.option("--logits", is_flag=True, help="Ask a model for its scores too."),
    click.option(
        "--pad-to", type=click.IntRange(0), metavar="N", help="Show N, not the number of keys."
    ),
]
_FILES = [
    click.option(
        "--data", multiple=True, metavar="FILE", help="Samples as for `infer`, or a set's file."
    ),
    click.option(
        "-o", "--output", metavar="FILE", help="For a model's labels, or the matching rows."
    ),
    click.option("--on", multiple=True, metavar="COLUMN", help="A set's key, as for `psi`."),
    click.option("--header", metavar="yes|no|LINE", help="Else it is guessed."),
    click.option("--delimiter", metavar="MARK", help="Such as `;`, tab, or none."),
    click.option("--encoding", metavar="NAME", help="If not UTF-8, such as cp1252."),
    click.option(
        "--raw", is_flag=True, help="Leave cells that a spreadsheet would run as they are."
    ),
]
_SUITED = {
    "program": ("program", "inputs"),
    "netlist": ("program", "inputs"),
    "model": ("data", "output", "logits", "labels", "label_column", "classes"),
    "set": ("data", "output", "pad_to", "on", "header", "delimiter", "encoding", "raw"),
}


def file_flags(command: flags.F) -> flags.F:
    """Adds the flags for the files that an answer is about, and goes to."""
    for flag in reversed(_FILES):
        command = flag(command)
    return predictions.labelling(command)


def question_flags(command: flags.F) -> flags.F:
    """Adds all that `Asking` reads."""
    command = file_flags(command)
    for flag in reversed(_QUESTION):
        command = flag(command)
    return command


class Asking:
    """One query of a service with these `facts`."""

    def __init__(self, name: str, facts: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        self._name, self._facts, self._kind = name, facts, facts["kind"]
        self._given: dict[str, Any] = {
            **dict.fromkeys(["model", "program", "logits", "pad_to"]),
            "inputs": (),
            **given,
        }
        for flag in sorted(
            {flag for all in _SUITED.values() for flag in all} - {*_SUITED[self._kind]}
        ):
            if self._given[flag] not in (None, False, ()):
                shown = "input" if flag == "inputs" else flag.replace("_", "-")
                raise InputError(f"{name} is a {self._kind}, which takes no --{shown}")
        if self._kind == "model":
            self._query = predictions.Query(self._given)
        #: The client's keys, once they are read.
        self.keys: Any = None

    def check_complete(self) -> None:
        """Before any work is done for it."""
        flag = _SUITED[self._kind][0]
        if not self._given[flag]:
            own = ", with this side's own copy" * (flag == "program")
            raise InputError(f"{self._name} is a {self._kind}; give --{flag} FILE{own}")

    def paths(self) -> list[str]:
        """The files that hold the input."""
        values = (text.partition("=")[2] for text in self._given["inputs"])
        return [*self._given["data"], *(value[1:] for value in values if value.startswith("@"))]

    def question(self, menu: "Menu") -> "Question":
        """Reads the files."""
        from hushgate._cli.run import read_values
        from hushgate.serve._questions import Question

        self.check_complete()
        given = self._given
        inputs: dict[str, Any]
        if self._kind == "model":
            subject, inputs = self.read(), {"output": "logits" if given["logits"] else "label"}
        elif self._kind == "set":
            subject, inputs = self.read(), {"pad_to": given["pad_to"]}
        else:
            owners = flags.split_inputs(given["inputs"], is_local=False)
            subject = given["program"]
            inputs = read_values(owners.get(None, {}) | owners.get(flags.PUBLIC, {}))
        return Question.of(menu, self._name, subject, inputs)

    def read(self) -> Any:
        """The batch or the keys in --data."""
        if self._kind == "set":
            return self._read_keys()
        from hushgate.serve._menu import Intake

        self._query.read()
        return self._query.batch(Intake.of(dict(self._facts)), is_private=True)

    def present(self, answer: Any) -> Any:
        """In JSON's types. It writes the file of -o too."""
        if self._kind == "netlist":
            return {name: hex(value) for name, value in answer.items()}
        if self._kind == "model":
            from hushgate.serve._menu import Intake

            return self._query.result(answer, Intake.of(dict(self._facts)))
        if self._kind == "set":
            from hushgate._cli.psi import party

            figures = dict(answer)
            rows = figures.pop("rows", None)
            if self._given["output"] is not None:
                party.write_rows(self._contents, rows, self._given["output"], self._given["raw"])
            return figures
        return output.to_json(answer)

    def _read_keys(self) -> Any:
        from hushgate._cli.psi import builds, party, reading_of, target

        given, facts, out = self._given, self._facts, self._given["output"]
        if len(given["data"]) != 1:
            raise InputError(f"{self._name} is a set; give one --data FILE")
        if out is not None and facts["figures"]:
            raise InputError(
                f"{self._name} shows only the {' and '.join(facts['figures'])}; leave out -o"
            )
        if out is not None:
            target.check(out, [*given["data"], *filter(None, [given["identity"]])], ())
        reading = reading_of(given["on"], given["header"], given["delimiter"], given["encoding"])
        reading = replace(
            reading, normalize=tuple(facts["normalize"]), trim_alleles=facts["trim_alleles"]
        )
        contents = self._contents = party.read(given["data"][0], reading, out)
        if builds.is_told(facts) and (both := builds.difference(facts["build"], contents.build)):
            raise MismatchError(
                f"the reference builds differ: the server has {both[0]}, and this file {both[1]}.\n"
                "Lift the file over to the server's build."
            )
        if contents.doubt:
            output.warn(contents.doubt)
        self.keys = replace(contents.keys, parts=contents.parts, is_file=True)
        return self.keys
