"""The process of one worker of a local cluster. Its standard input leads to the driver."""

import asyncio
import logging
import os
import pickle
import shutil
import signal
import sys
import threading
from typing import IO, Any

from hushgate._local import frames
from hushgate.cluster._local import LOOPBACK, NO_PAGES


def main() -> None:
    """Works until the driver ends."""
    # Ctrl-C reaches the driver too, which ends the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import dask
    from distributed import Worker

    async def work(address: str, security: Any, folder: str) -> None:
        worker = Worker(
            address,
            nthreads=1,
            host=LOOPBACK,
            security=security,
            local_directory=folder,
            memory_limit=0,
            dashboard=False,
            dashboard_address=f"{LOOPBACK}:0",
            silence_logs=logging.CRITICAL,
        )
        async with worker:
            await worker.finished()

    driver = open(os.dup(sys.stdin.fileno()), "rb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    if (orders := frames.read(driver)) is not None:
        address, security, folder = pickle.loads(orders)
        threading.Thread(target=_end_with, args=(driver, folder), daemon=True).start()
        dask.config.set(NO_PAGES | {"distributed.worker.profile.enabled": False})
        asyncio.run(work(address, security, folder))
    os._exit(1)


def _end_with(driver: IO[bytes], folder: str) -> None:
    driver.read()
    # A driver that was killed has left Dask's scratch folder behind.
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)
