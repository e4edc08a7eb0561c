"""An embassy's folder: its key, whom it obeys and asks, and its jobs and results, all sealed."""

import os
import secrets
import shutil
import sys
from contextlib import suppress
from typing import IO, Any

from hushgate import _core
from hushgate._errors import InputError
from hushgate.serve import _folders
from hushgate.serve._embassy import parcels
from hushgate.serve._settings import fingerprint
from hushgate.serve._talk import is_token

CHARTER, MENU, JOB, RESULT = "charter", "menu", "job", "result"
#: Marks a job whose result the server may have seen.
SHOWN = "shown"
_KEY, _LOCK, _POOL = "identity", "lock", "pool"


class Vault:
    """A job is `job.TOKEN` until its `result.TOKEN` is on the disk."""

    def __init__(self, folder: str, key: str | None) -> None:
        self.folder, self.key = folder, key or os.path.join(folder, _KEY)
        self.pool = os.path.join(folder, _POOL)
        if not os.path.exists(os.path.join(folder, CHARTER)):
            raise InputError(f"{folder} holds no embassy; `hushgate embassy provision` makes one")
        if not os.path.exists(self.key):
            raise InputError(
                f"the embassy's key {self.key} is missing; if it is elsewhere, give --key"
            )
        self.identity = _core.Identity(self.key)
        self.charter: dict[str, str] = self.read(CHARTER)
        self._lock: IO[bytes] | None = None

    @classmethod
    def provision(
        cls, folder: str, key: str | None, owner: str, address: str, server: str
    ) -> "Vault":
        """The key is drawn here, while the owner holds the device."""
        charter = {
            "owner": fingerprint(owner, "the owner"),
            "address": address,
            "server": fingerprint(server, "the server"),
        }
        _core.Target.address(address)
        _folders.make_private(folder)
        if set(os.listdir(folder)) - {"lost+found"}:
            raise InputError(f"{folder} is not empty; an embassy needs a folder of its own")
        key = key or os.path.join(folder, _KEY)
        _core.keygen(key)
        _folders.sync(os.path.dirname(os.path.abspath(key)))
        _write(folder, _core.Identity(key), CHARTER, charter)
        return cls(folder, key)

    def occupy(self) -> None:
        """For as long as this process lives, or until `leave`, no other runs the embassy."""
        self._lock = locked(self.folder)
        _folders.sweep(self.folder)
        for token in set(self.tokens(JOB)) & set(self.tokens(RESULT)):
            self.remove(JOB, token)

    def leave(self) -> None:
        """Undoes `occupy`."""
        if self._lock is not None:
            self._lock.close()

    def tokens(self, kind: str) -> list[str]:
        """The oldest first."""
        parts = (name.partition(".") for name in sorted(os.listdir(self.folder)))
        return [token for own, _, token in parts if own == kind and is_token(token)]

    def has(self, *name: str) -> bool:
        """Whether that file is there."""
        return os.path.exists(os.path.join(self.folder, ".".join(name)))

    def read(self, *name: str) -> Any:
        """Raises `InputError` if the file is damaged."""
        path = os.path.join(self.folder, ".".join(name))
        try:
            return parcels.unpack(self.identity.open(path, ".".join(name)).read())
        except OSError as error:
            raise StorageError(f"{path}: {error.strerror or error}") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def write(self, content: Any, *name: str) -> None:
        """Returns once it is on the disk."""
        _write(self.folder, self.identity, ".".join(name), content)

    def remove(self, *name: str) -> None:
        """If it is there."""
        with suppress(FileNotFoundError):
            _folders.remove(os.path.join(self.folder, ".".join(name)))


def locked(folder: str) -> IO[bytes]:
    """A file that only one process can hold at a time."""
    if not os.path.exists(os.path.join(folder, CHARTER)):
        raise InputError(f"{folder} holds no embassy")
    lock = os.fdopen(os.open(os.path.join(folder, _LOCK), os.O_CREAT | os.O_RDWR, 0o600), "rb")
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            raise InputError(
                f"the embassy in {folder} is running already; stop it, or give its address"
            ) from None
    return lock


def wipe(folder: str, key: str | None) -> None:
    """Destroys the key, and with it all that it has sealed. The files go even if it cannot."""
    key, names = key or os.path.join(folder, _KEY), os.listdir(folder)
    problem = None
    try:
        with suppress(OSError):
            os.chmod(key, 0o600)
        with open(key, "r+b") as file:
            file.write(secrets.token_bytes(os.path.getsize(key)))
            file.flush()
            os.fsync(file.fileno())
        _folders.remove(os.path.abspath(key))
    except OSError as error:
        problem = (
            f"its key {key} cannot be destroyed ({error.strerror}); if it is elsewhere, give --key"
        )
    shutil.rmtree(os.path.join(folder, _POOL), ignore_errors=True)
    # While the key is left, so is the charter, and the owner can try again.
    kinds = {MENU, JOB, RESULT, SHOWN, _LOCK, *([] if problem else [CHARTER])}
    for name in names:
        if name.partition(".")[0] in kinds or name.startswith(_folders.DRAFT):
            with suppress(FileNotFoundError):
                _folders.remove(os.path.join(folder, name))
    if problem:
        raise InputError(f"the embassy's jobs and results are removed, but {problem}")


def _write(folder: str, identity: _core.Identity, name: str, content: Any) -> None:
    try:
        with _folders.drafting(folder) as draft:
            identity.seal(draft, name, parcels.pack(content))
            _folders.publish(draft, os.path.join(folder, name))
    except OSError as error:
        raise StorageError(
            f"the embassy cannot write to {folder}: {error.strerror or error}"
        ) from None


class StorageError(InputError):
    """The disk is full, or has failed."""
