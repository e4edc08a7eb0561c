"""Writes out the cores' sources."""

from pathlib import Path

from hushgate import _core
from hushgate._errors import InputError
from hushgate._files import replacing

_TOPS = ("hg_top", "hg_tiny")


def write(folder: Path) -> list[Path]:
    """Writes every source, and for each top module the list of its files, which it returns.

    A file that is there and differs is someone's work, so then nothing is written.
    """
    texts: dict[Path, str] = {}
    for top in _TOPS:
        files = _core.rtl_files(top)
        texts |= {folder / name: text for name, text in files}
        texts[folder / f"{top}.f"] = "".join(
            f"{name}\n" for name, _ in files if name.endswith(".sv")
        )
    try:
        for path, text in texts.items():
            if path.exists() and path.read_bytes() != text.encode():
                raise InputError(f"{path} is there and differs; remove it, or choose a new folder")
        for path in texts:
            path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    for path, text in texts.items():
        with replacing(str(path), is_private=False) as file:
            file.write(text.encode())
    return [folder / f"{top}.f" for top in _TOPS]
