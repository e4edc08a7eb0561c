"""Breaks small runs of every protocol at each message, and checks how the survivors end.

    python tests/breaks.py [--share N] [WORK]...

Each party is a process, and each connection passes through a relay. It needs Linux.
"""

import argparse
import asyncio
import contextlib
import gc
import multiprocessing
import os
import random
import socket
import struct
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from broken_works import WORKS
from support import DATA_FRAME, GREETING_BYTES, PATIENCE

#: A reset, and the sender's death; silence both ways, and from the sender alone.
LOUD, SILENT = ("cut", "kill"), ("stall", "mute")
#: TLS's payloads for a frame without a body, such as a heartbeat, and for a full record.
EMPTY_RECORD, FULL_RECORD = 4 + 17, (1 << 14) + 17
FORK = multiprocessing.get_context("fork")


class Break(NamedTuple):
    work: str
    mishap: str | None = None
    sender: int = 0
    receiver: int = 0
    #: How many of the sender's messages get through whole.
    after: int = 0
    #: Whether half of the next one does too.
    is_torn: bool = False


async def records(stream):
    """Yields each piece of a stream under TLS, and whether it starts a message."""
    is_start = True
    while True:
        header = await stream.readexactly(5)
        length = int.from_bytes(header[3:], "big")
        yield header + await stream.readexactly(length), is_start and length != EMPTY_RECORD
        is_start = length != FULL_RECORD


async def frames(stream):
    """The same without TLS."""
    yield await stream.readexactly(GREETING_BYTES), True
    while True:
        header = await stream.readexactly(4)
        length = int.from_bytes(header[:3], "little") * (header[3] == DATA_FRAME)
        yield header + await stream.readexactly(length), length > 0


class Network:
    """Counts the messages between each two parties, and makes one break."""

    def __init__(self, case, processes):
        self.case, self.processes = case, processes
        self.counts, self.has_struck = Counter(), False
        self._pieces = frames if WORKS[case.work].insecure else records
        self._silent, self._ends = set(), []

    async def relay(self, guest, host, address):
        """An address at which `guest` reaches `host`."""

        async def connect(from_guest, to_guest):
            self._ends.append(to_guest)
            try:
                from_host, to_host = await asyncio.open_connection(*address.split(":"))
            except OSError:
                to_guest.close()
                return
            self._ends.append(to_host)
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.gather(
                    self._forward(guest, host, from_guest, to_host, to_guest),
                    self._forward(host, guest, from_host, to_guest, to_host),
                )

        self._ends.append(server := await asyncio.start_server(connect, "127.0.0.1", 0))
        return f"127.0.0.1:{server.sockets[0].getsockname()[1]}"

    def close(self):
        for end in self._ends:
            end.close()

    async def _forward(self, sender, receiver, source, sink, back):
        case = self.case
        with contextlib.suppress(OSError, asyncio.IncompleteReadError):
            async for piece, is_start in self._pieces(source):
                place = (sender, receiver, self.counts[sender, receiver])
                self.counts[sender, receiver] += is_start
                if sink in self._silent:
                    return
                if case.mishap and is_start and place == (case.sender, case.receiver, case.after):
                    sink.write(piece[: len(piece) // 2 * case.is_torn])
                    self._strike(sink, back)
                    return
                sink.write(piece)
                await sink.drain()
        if sink not in self._silent:
            with contextlib.suppress(OSError):
                sink.write_eof()

    def _strike(self, sink, back):
        self.has_struck, mishap = True, self.case.mishap
        if mishap == "kill":
            self.processes[self.case.sender].kill()
            sink.close()
        elif mishap == "cut":
            for end in (sink, back):
                with contextlib.suppress(OSError):
                    linger = socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                    end.get_extra_info("socket").setsockopt(*linger)
                end.transport.abort()
        else:
            self._silent |= {sink, back} if mishap == "stall" else {sink}


async def heard(pipe):
    """The next object from a party, or `None` if it has died."""
    loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(pipe, is_ready.set)
    try:
        await asyncio.wait_for(is_ready.wait(), 1.5 * PATIENCE)
        return pipe.recv()
    except (EOFError, ConnectionError):
        return None
    except TimeoutError:
        return "it hangs"
    finally:
        loop.remove_reader(pipe)


async def conduct(network, pipes):
    """Tells each party where the others are, and returns how each ended."""
    cards = [await heard(pipe) for pipe in pipes]
    views = [list(cards) for _ in pipes]
    for host, guest in combinations(range(len(pipes)), 2):
        address, fingerprint = cards[host]
        views[guest][host] = (await network.relay(guest, host, address), fingerprint)
    for pipe, view in zip(pipes, views, strict=True):
        pipe.send(view)
    endings = [await heard(pipe) for pipe in pipes[1:]]
    # A server stays up until it hears that its client is through.
    with contextlib.suppress(OSError):
        pipes[0].send(endings[0])
    endings.insert(0, await heard(pipes[0]))
    network.close()
    return endings


def play(case, party, pipe, folder, slack):
    # A peer that is cut off or dead must be noticed long before the timeout.
    timeout = slack / 2 if case.mishap in SILENT else 2 * PATIENCE
    options = {"threads": 1, "timeout": timeout, "wait": 3 * slack}
    is_alone = case.mishap == "kill" and case.sender != party
    warnings.filterwarnings("ignore", ".*still waiting")
    # What was inherited must not be collected, and so closed, in mid-run.
    gc.freeze()
    try:
        pipe.send(WORKS[case.work].play(party, pipe, Path(folder), options, is_alone))
    except BaseException:
        pipe.send(traceback.format_exc())


def attempt(case, slack):
    with tempfile.TemporaryDirectory() as folder:
        work, processes, pipes = WORKS[case.work], [], []
        work.set_up(Path(folder))
        for party in range(work.parties):
            ours, theirs = FORK.Pipe()
            processes.append(FORK.Process(target=play, args=(case, party, theirs, folder, slack)))
            processes[-1].start()
            theirs.close()
            pipes.append(ours)
        network = Network(case, processes)
        try:
            return network, asyncio.run(conduct(network, pipes))
        finally:
            for process in processes:
                process.kill()
                process.join()


def try_out(case):
    """The counts of messages, whether the break came about, and what went wrong."""
    for slack in (1, 4, 16):
        network, endings = attempt(case, slack)
        # On a loaded machine, a party may give up before the break, or on its next query.
        if "failed again" not in endings and (network.has_struck or "failed" not in endings):
            break
    fair = {"answered", "failed"} if network.has_struck else {"answered"}
    victim = case.sender if network.has_struck and case.mishap == "kill" else None
    faults = [
        f"{case}, party {party}: {ending or 'it died'}\n"
        for party, ending in enumerate(endings)
        if ending not in fair and party != victim
    ]
    return network.counts, network.has_struck, faults


def breaks_of(work, counts, share):
    """A loud and a silent break at every message, or `share` of each."""
    rng, cases = random.Random(work), []
    places = [(*way, after) for way, count in sorted(counts.items()) for after in range(count)]
    for mishaps in (LOUD, SILENT):
        chosen = places
        if share:
            # Silence in the handshake takes a server 20 seconds to give up on.
            chosen = rng.sample([one for one in places if mishaps == LOUD or one[2] > 3], share)
        cases += [Break(work, rng.choice(mishaps), *one, rng.random() < 0.5) for one in chosen]
    return cases


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("works", nargs="*", metavar="WORK", help=", ".join(WORKS))
    parser.add_argument("--share", type=int, help="only so many breaks of each kind in a work")
    parser.add_argument("--at-once", type=int, default=12, help="runs side by side")
    arguments, faults = parser.parse_args(), 0
    works = arguments.works or list(WORKS)
    with ProcessPoolExecutor(arguments.at_once, FORK) as pool:
        runs = {}
        for work, (counts, _, found) in zip(
            works, pool.map(try_out, map(Break, works)), strict=True
        ):
            sys.stderr.writelines(found)
            faults += len(found)
            cases = [] if found else breaks_of(work, counts, arguments.share)
            runs[work] = counts.total(), pool.map(try_out, cases)
        for work, (messages, results) in runs.items():
            results = list(results)
            found = [fault for *_, some in results for fault in some]
            made = sum(has_struck for _, has_struck, _ in results)
            print(f"{work}: {messages} messages, {made} breaks, {len(found)} faults", flush=True)
            sys.stderr.writelines(found)
            faults += len(found)
    print(f"{sum(os.times()[:4]):.0f} s of CPU time")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
