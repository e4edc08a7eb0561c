"""Kills a server at random moments, and now and then its client's embassy, while both have work.

No entry or lot may be given out twice, by the server's log or by the hash seeds that a client sees,
and every job that the embassy has accepted must end with the right answer.
"""

import argparse
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

import services
from hushgate import PeerError

_LENGTH = 100
_WEIGHTS = np.arange(1, 1 + _LENGTH, dtype=np.uint32) * 123_457
_SERVER = ["dot=dot.py", "-i", f"x={_WEIGHTS.tolist()}", "--protocol", "yao", "--pool", "pool"]
_SERVER += ["--pool-size", "100MB", "--memory", "8MB"]
#: The embassy dies with one server in so many.
_EMBASSY_EVERY = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    report(parser.parse_args().kills)


def report(kills: int = 200) -> None:
    """Prints one sentence, or fails."""
    with services.site() as site, ThreadPoolExecutor(2) as pool:
        (site.folder / "dot.py").write_text(services.DOT.format(_LENGTH))
        server, embassy, is_over = site.serve(*_SERVER), site.run_embassy(), threading.Event()
        seeds, jobs = pool.submit(_ask, site, is_over), pool.submit(_submit, site, is_over)
        try:
            for number in range(kills):
                services.until(lambda: len(site.events("listening")) > number)  # noqa: B023
                time.sleep(0.5 * random.random())
                services.end(server)
                server = site.serve(*_SERVER)
                if number % _EMBASSY_EVERY == _EMBASSY_EVERY - 1:
                    services.end(embassy)
                    embassy = site.run_embassy()
        finally:
            is_over.set()
        with site.owner() as owner:
            for job, expected in jobs.result().items():
                assert owner.fetch(job) == expected
        claims = Counter(event.get("entry") or event["lot"] for event in site.events("claimed"))
        assert set(claims.values()) == set(Counter(seeds.result()).values()) == {1}
        assert not site.events("discarded")
    print(
        f"The server was killed {kills} times, and the embassy {kills // _EMBASSY_EVERY} times. "
        f"{len(claims):,} entries and lots were given out, each once, and a client saw "
        f"{len(seeds.result()):,} hash seeds, all different. All {len(jobs.result()):,} accepted "
        "jobs got the right answer.\n"
    )


def _ask(site: services.Site, is_over: threading.Event) -> list[bytes]:
    seeds, rng = [], np.random.default_rng()
    with site.client() as client:
        while not is_over.wait(0.02):
            x = rng.integers(0, 1 << 32, _LENGTH, np.uint32)
            with suppress(PeerError):
                client.prepare("dot")
                seeds.append(client._prepared["dot"][-1].hash_seed)
                assert client.query("dot", site.folder / "dot.py", x=x) == (x * _WEIGHTS).sum()
    return seeds


def _submit(site: services.Site, is_over: threading.Event) -> dict[str, int]:
    jobs, rng = {}, np.random.default_rng()
    with site.owner() as owner:
        while not is_over.wait(0.2 * random.random()):
            x = rng.integers(0, 1 << 32, _LENGTH, np.uint32)
            with suppress(PeerError):
                jobs[owner.submit("dot", site.folder / "dot.py", x=x)] = int((x * _WEIGHTS).sum())
    return jobs


if __name__ == "__main__":
    main()
