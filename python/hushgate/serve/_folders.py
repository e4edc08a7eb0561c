"""Sealed files in a folder, which appear whole and vanish for good, whatever crashes."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hushgate._errors import InputError

DRAFT = "draft-"


def make_private(folder: str) -> None:
    """Makes `folder` if it is missing, for its owner alone."""
    try:
        if not os.path.isdir(folder):
            os.makedirs(folder, 0o700, exist_ok=True)
            sync(os.path.dirname(os.path.abspath(folder)))
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None


@contextmanager
def drafting(folder: str) -> Iterator[str]:
    """Yields a path that no file has. Whatever is left there is removed."""
    draft = os.path.join(folder, DRAFT + secrets.token_hex(16))
    try:
        yield draft
    finally:
        with suppress(OSError):
            os.unlink(draft)


def publish(draft: str, path: str) -> None:
    """For a draft whose content is on the disk."""
    os.replace(draft, path)
    sync(os.path.dirname(path))


def remove(path: str) -> None:
    """Of all who try at once, exactly one succeeds. After that, no crash brings the file back."""
    os.unlink(path)
    sync(os.path.dirname(path))


def sweep(folder: str) -> None:
    """Removes the drafts that a crash has left. Whoever is still writing one just starts again."""
    for name in os.listdir(folder):
        if name.startswith(DRAFT):
            with suppress(OSError):
                os.unlink(os.path.join(folder, name))


def sync(folder: str) -> None:
    """Waits until the folder's list of names is on the disk."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
