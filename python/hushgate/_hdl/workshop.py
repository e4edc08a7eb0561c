"""A temporary folder, and the tools that run beside it."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

# Tools read wildcards, commas, quotes and variables in a path, even if it is a single argument.
_PLAIN = re.compile(r"(?!.*\.\.\.)[\w./\\: ~+-]+", re.ASCII)


class Workshop:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._spellings: dict[str, str] = {}

    def plain(self, path: Path) -> Path:
        """An absolute path to the same file or folder that holds no special character."""
        real = plain = path.resolve()
        if not _PLAIN.fullmatch(str(real)):
            suffix = path.suffix if _PLAIN.fullmatch(path.suffix) else ""
            plain = self.folder / f"link{len(self._spellings)}{suffix}"
            plain.symlink_to(real, target_is_directory=real.is_dir())
        if not real.is_dir():
            self._spell(plain, path)
            self._spell(real, path)
        else:
            self._spellings[f"{plain}{os.sep}"] = f"{path}{os.sep}"
        return plain

    def edited(self, path: Path, content: bytes) -> Path:
        """A file that stands in for `path`."""
        copy = self.folder / f"edited{len(self._spellings)}.sv"
        copy.write_bytes(content)
        self._spell(copy, path)
        return copy

    def _spell(self, seen: Path, given: Path) -> None:
        for spelling in (str(seen), _relative(seen)):
            self._spellings.setdefault(spelling, str(given))

    def in_users_words(self, message: str) -> str:
        """`message`, with each file named as the user named it."""
        if not self._spellings:
            return message
        known = "|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True)))
        return re.sub(f"(?<![^ (])(?:{known})", lambda found: self._spellings[found[0]], message)

    def run(self, command: Sequence[str]) -> tuple[int, Path, str]:
        """A tool's exit code, the file of its output, and its errors. Ctrl-C ends the tool."""
        out, err = self.folder / "out.log", self.folder / "err.log"
        with out.open("wb") as stdout, err.open("wb") as stderr:
            child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
            try:
                code = child.wait()
            finally:
                child.kill()
                child.wait()
        return code, out, err.read_text("utf-8", "replace")


def _relative(path: Path) -> str:
    try:
        return os.path.relpath(path)
    except ValueError:  # It is on another drive.
        return str(path)
