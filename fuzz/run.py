"""Fuzzes the parsers, each for some minutes of CPU time. Linux only.

A target's folder keeps its corpus, its log, its findings and the time that it has had, so a second
call goes on where the first stopped.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
RUST = ("netlists", "yosys", "keys", "names", "stored", "records", "frames", "protocols")
PYTHON = ("values", "sets", "models", "onnx_files", "samples", "vhdl", "messages", "peers")

_TRIPLE = f"{os.uname().machine}-unknown-linux-gnu"
_BUILD = HERE.parent / "target" / "fuzz"
_COVERAGE = ("level=4", "inline-8bit-counters", "pc-table", "trace-compares")
_MEMORY_BYTES = 3 << 30
# The targets take turns, so that none waits for all the others to finish.
_TURN_SECONDS = 600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"by default all: {', '.join(RUST + PYTHON)}")
    parser.add_argument("--minutes", type=float, default=10, help="in all; 0 only reports")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--folder", type=Path, default=HERE.parent / "build" / "fuzz")
    parser.add_argument("--replay", type=Path, help="run this one input, and show its fault")
    given = parser.parse_args()
    if unknown := set(given.targets).difference(RUST, PYTHON):
        parser.error(f"there is no target {min(unknown)}")
    targets = [Target(name, given.folder.resolve()) for name in given.targets or RUST + PYTHON]
    if given.minutes and any(target.name in RUST for target in targets):
        _build()
    if given.replay:
        sys.exit(targets[0].run([str(given.replay.resolve())], None)[0])

    waiting = [target for target in targets if target.totals()[0] < 60 * given.minutes]

    lock = threading.Lock()

    def work(_: int) -> None:
        while True:
            with lock:
                if not waiting:
                    return
                waiting.remove(target := min(waiting, key=lambda one: one.totals()[0]))
            if target.take_turn(60 * given.minutes):
                with lock:
                    waiting.append(target)

    with ThreadPoolExecutor(given.jobs) as pool:
        list(pool.map(work, range(given.jobs)))
    print(f"{'target':<12}{'CPU minutes':>12}{'executions':>14}  findings")
    for target in targets:
        seconds, executions = target.totals()
        print(f"{target.name:<12}{seconds / 60:>12.1f}{executions:>14,}  {len(target.findings())}")
    sys.exit("\n".join(str(path) for target in targets for path in target.findings()) or 0)


class Target:
    def __init__(self, name: str, parent: Path) -> None:
        self.name, self.folder = name, parent / name
        for part in ("corpus", "findings"):
            (self.folder / part).mkdir(parents=True, exist_ok=True)
        (self.folder / "turns").touch()

    def totals(self) -> tuple[float, int]:
        """CPU seconds, and executions."""
        turns = [json.loads(line) for line in (self.folder / "turns").read_text().splitlines()]
        return sum(turn[0] for turn in turns), sum(turn[1] for turn in turns)

    def findings(self) -> list[Path]:
        return sorted(path for path in (self.folder / "findings").iterdir() if not path.suffix)

    def take_turn(self, due_seconds: float) -> bool:
        """Returns whether it should have another."""
        seconds = min(_TURN_SECONDS, 2 * round(due_seconds - self.totals()[0]) + 30)
        flags = [f"-max_total_time={seconds}", "-max_len=16384", "-print_final_stats=1"]
        flags += ["-len_control=20"]
        # These two go by the wall clock, which a busy machine stretches.
        flags += ["-timeout=120", "-report_slow_units=120"]
        flags += [f"-artifact_prefix={self.folder / 'findings'}/", str(self.folder / "corpus")]
        code, used = self.run(flags, self.folder / "log")
        log = (self.folder / "log").read_text(errors="replace")
        if not (executions := re.search(r"number_of_executed_units: *(\d+)", log)):
            (self.folder / "findings" / "ended-early").write_text(f"{log}\nexit code {code}\n")
            return False
        with (self.folder / "turns").open("a") as file:
            print(json.dumps([round(used, 1), int(executions[1])]), file=file)
        return code == 0 and self.totals()[0] < due_seconds

    def run(self, arguments: list[str], log: Path | None) -> tuple[int, float]:
        """The exit code, and the CPU seconds."""
        python = [sys.executable, str(HERE / "python" / "engine.py")]
        program = [str(_BUILD / _TRIPLE / "debug" / "hushgate-fuzz")]
        limit = ["prlimit", f"--data={_MEMORY_BYTES}", "--core=0"]
        with tempfile.TemporaryDirectory() as scratch:
            settings = {"TARGET": self.name, "CORPUS": self.folder / "corpus", "SCRATCH": scratch}
            env = os.environ | {f"HUSHGATE_FUZZ_{key}": str(it) for key, it in settings.items()}
            if self.name == "yosys" and not any((self.folder / "corpus").iterdir()):
                subprocess.run([*python, "--seeds-only"], env=env, cwd=scratch, check=True)
            output = log.open("wb") if log else None
            command = [*limit, *(program if self.name in RUST else python), *arguments]
            # SIGPIPE stays ignored, as in any Rust or Python program; libFuzzer's `main` is C++.
            child = subprocess.Popen(
                command, env=env, cwd=scratch, stdout=output, stderr=output, restore_signals=False
            )
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if output:
                output.close()
        return child.returncode, usage.ru_utime + usage.ru_stime


def _build() -> None:
    """With the flags of cargo-fuzz, less the sanitiser, so that stable Rust will do."""
    flags = ["-Cpasses=sancov-module", *(f"-Cllvm-args=-sanitizer-coverage-{x}" for x in _COVERAGE)]
    # The crates that are fuzzed get the versions that are shipped.
    shipped, own = HERE.parent / "Cargo.lock", HERE / "rust" / "Cargo.lock"
    if not own.exists() or own.stat().st_mtime < shipped.stat().st_mtime:
        own.write_bytes(shipped.read_bytes())
    # With a target named, build scripts go without the flags.
    command = ["cargo", "build", "--quiet", "--target", _TRIPLE, "--target-dir", str(_BUILD)]
    env = os.environ | {"RUSTFLAGS": " ".join(flags)}
    subprocess.run(command, cwd=HERE / "rust", env=env, check=True)


if __name__ == "__main__":
    main()
