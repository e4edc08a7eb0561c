"""A rehearsal's findings, as data and as sentences."""

import ast
import linecache
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from hushgate._cost.recorder import Input, Line, Reveal
from hushgate._cost.rehearsal import Rehearsal


@dataclass(frozen=True)
class Speeds:
    """What an estimate of time assumes."""

    #: `None` under a plan, where each line's own time here is taken.
    and_gates_per_second: float | None
    bits_per_second: float
    round_trip_seconds: float


@dataclass(frozen=True)
class Cost:
    """Of a line, or of the whole program."""

    and_gates: int
    bytes: int
    rounds: int
    seconds: float

    def cells(self) -> list[str]:
        """For the columns in `HEADINGS`."""
        time = f"{self.seconds:,.2f} s" if self.seconds >= 1 else f"{self.seconds * 1e3:.1f} ms"
        return [f"{self.and_gates:,}", f"{self.bytes:,}", f"{self.rounds:,}", time]


HEADINGS = ["AND gates", "bytes", "rounds", "time"]


class Report:
    """Bytes and rounds are party 0's, and the bytes go both ways."""

    def __init__(self, program: str, rehearsal: Rehearsal, speeds: Speeds) -> None:
        self.program, self.speeds, self._rehearsal = os.path.abspath(program), speeds, rehearsal
        self.protocol = rehearsal.protocol
        record = self._record = rehearsal.records[0]
        self.lines = {
            line: self._cost(
                record.and_gates[line],
                record.traffic[line],
                record.rounds[line],
                record.nanoseconds[line],
            )
            for line in sorted(record.traffic, key=self._order)
        }
        costs = self.lines.values()
        self.total = self._cost(
            sum(c.and_gates for c in costs),
            sum(c.bytes for c in costs),
            sum(c.rounds for c in costs),
            record.nanoseconds.total(),
        )
        #: Under `auto`, the ways in which each line's steps ran.
        self.plan = record.plan if self.protocol == "auto" else None

    def assumptions(self) -> str:
        """What the times rest on."""
        speeds = self.speeds
        how = "garbled on one core here" if self.protocol == "yao" else "with all parties here"
        if speeds.and_gates_per_second is None:
            pace = "the speed of this run"
        else:
            millions = speeds.and_gates_per_second / 1e6
            pace = f"{millions:.{'0f' if millions >= 10 else '2g'}} M AND gates a second"
        return (
            f"Time is an estimate, for {pace} ({how}) "
            f"and a link of {speeds.bits_per_second / 1e6:g} Mbit/s "
            f"with a round trip of {speeds.round_trip_seconds * 1e3:g} ms."
        )

    def ways(self, line: Line) -> list[str]:
        """The cell of the column `plan`, if the report has that column."""
        return [] if self.plan is None else [", ".join(self.plan.get(line, []))]

    def place(self, line: Line) -> str:
        """A line's name, for people."""
        return (
            f"line {line[1]}"
            if line[0] == self.program
            else f"{self.file_name(line[0])}, line {line[1]}"
        )

    def file_name(self, file: str) -> str:
        """Beside the program, or else in full."""
        return file.removeprefix(os.path.join(os.path.dirname(self.program), ""))

    def disclosures(self) -> list[str]:
        """Who learns what."""
        sentences = [
            f"Everyone learns that party {one.party} gives {self._event(one, count)}."
            + " Its values decide that dtype." * (not one.has_declared_dtype)
            for one, count in self._record.inputs.items()
        ]
        for one, count in self._record.reveals.items():
            what = f'"{one.name}": ' * bool(one.name) + self._event(one, count)
            sources = self._sources(one.origin.depends)
            who = _who_learns(one.to, len(self._rehearsal.records))
            sentences.append(f"{who} {what}. It may depend on {sources}.")
        sentences += ["Nothing is revealed."] * (not self._record.reveals)
        return [*sentences, "That is for these samples: a branch on a revealed value may do more."]

    def warnings(self) -> list[tuple[Line, str]]:
        """What a party should look at before it agrees."""
        found = [
            (
                leak.line,
                f"party {leak.party}'s private input `{leak.name}` is used as a public constant, "
                "or decides a shape or a branch; pass it through s.input, "
                f"or give it as public:{leak.name}",
            )
            for leak in self._rehearsal.leaks
        ]
        mismatch = self._rehearsal.mismatch
        if mismatch and mismatch not in dict(found):
            found.append(
                (mismatch, "the parties differ in a public value, so a real run would stop")
            )
        for reveal in self._record.reveals:
            if shown := [one for one in reveal.origin.copies if set(reveal.to) - {one.party}]:
                found.append(
                    (reveal.line, f"another party sees, element by element, {self._sources(shown)}")
                )
        for party, name in self._rehearsal.unprobed:
            text = f"the program fails on other values of party {party}'s `{name}`"
            found.append(((self.program, 1), f"{text}, so its uses are unchecked"))
        if self._rehearsal.failure is None:
            found += [(line, "this reveal did not run on the samples") for line in self._idle()]
        return list(dict.fromkeys(found))

    def text(self) -> str:
        """For a terminal."""
        plan = ["plan"] * (self.plan is not None)
        rows = [["", *HEADINGS, *plan, ""]]
        rows += [
            [self.place(line), *cost.cells(), *self.ways(line), source(line).strip()]
            for line, cost in self.lines.items()
        ]
        rows.append(["total", *self.total.cells(), *[""] * len(plan), ""])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        aligns = [str.ljust, *[str.rjust] * len(HEADINGS), str.ljust, str.ljust]
        table = [
            "  ".join(
                align(cell, width) for align, cell, width in zip(aligns, row, widths, strict=False)
            )
            for row in rows
        ]
        warnings = [f"warning: {self.place(line)}: {text}" for line, text in self.warnings()]
        costs = [f"Under {self.protocol}:", *map(str.rstrip, table), self.assumptions()]
        parts = [costs, self.disclosures(), warnings]
        return "\n\n".join("\n".join(map(printable, part)) for part in parts if part)

    def data(self) -> dict[str, Any]:
        """In JSON's types."""

        def at(line: Line) -> dict[str, Any]:
            return {"file": self.file_name(line[0]), "line": line[1]}

        def of_input(one: Input) -> dict[str, Any]:
            return {**at(one.line), "party": one.party, "dtype": one.dtype, "shape": one.shape}

        return {
            "protocol": self.protocol,
            "parties": len(self._rehearsal.records),
            **asdict(self.total),
            "assumes": asdict(self.speeds),
            "lines": [
                {**at(line), **asdict(cost), "plan": self._record.plan.get(line, [])}
                for line, cost in self.lines.items()
            ],
            "inputs": [
                {**of_input(one), "times": count} for one, count in self._record.inputs.items()
            ],
            "reveals": [
                {
                    **at(one.line),
                    **{key: getattr(one, key) for key in ("name", "to", "dtype", "shape")},
                    "times": count,
                    "depends_on": [
                        of_input(i) for i in self._record.inputs if i in one.origin.depends
                    ],
                }
                for one, count in self._record.reveals.items()
            ],
            "warnings": [{**at(line), "message": text} for line, text in self.warnings()],
        }

    def _cost(self, and_gates: int, count: int, rounds: int, nanoseconds: int) -> Cost:
        speeds, rate = self.speeds, self.speeds.and_gates_per_second
        work = nanoseconds / 1e9 if rate is None else and_gates / rate
        # Computing and sending overlap.
        busy = max(work, 8 * count / speeds.bits_per_second)
        return Cost(and_gates, count, rounds, busy + rounds * speeds.round_trip_seconds)

    def _idle(self) -> list[Line]:
        """The calls of `reveal` that stand in the program's file, and made no step."""
        ran = {number for file, number in self._record.lines if file == self.program}
        return [
            (self.program, node.lineno)
            for node in ast.walk(ast.parse("".join(linecache.getlines(self.program))))
            if isinstance(node, ast.Call)
            and getattr(node.func, "attr", "") == "reveal"
            and ran.isdisjoint(range(node.lineno, (node.end_lineno or 0) + 1))
        ]

    def _event(self, one: Input | Reveal, count: int) -> str:
        size, times = " x ".join(map(str, one.shape)) or "one", f", {count:,} times" * (count > 1)
        return f"{size} {one.dtype} at {self.place(one.line)}{times}"

    def _order(self, line: Line) -> tuple[bool, Line]:
        return line[0] != self.program, line

    def _sources(self, inputs: Iterable[Input]) -> str:
        ordered = sorted(inputs, key=lambda one: (one.party, self._order(one.line)))
        names = dict.fromkeys(
            f"party {one.party}'s input at {self.place(one.line)}" for one in ordered
        )
        return " and ".join(names) or "no input"


def source(line: Line) -> str:
    """The text of a line."""
    return linecache.getline(*line).rstrip("\r\n")


def printable(text: str) -> str:
    """A program comes from another party. It must not steer a terminal, or reorder text."""
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)


def _who_learns(to: tuple[int, ...], parties: int) -> str:
    if len(to) in (0, parties):
        return "Everyone learns" if to else "Nobody learns"
    if len(to) == 1:
        return f"Only party {to[0]} learns"
    return f"Only parties {', '.join(map(str, to[:-1]))} and {to[-1]} learn"
