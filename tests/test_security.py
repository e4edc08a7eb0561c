"""The security page names real tests, and these guard the claims that no other file does."""

import contextlib
import re
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hushgate
from hushgate import PeerError
from support import PATIENCE, ROOT, run

# RFC 8446, 5.1 and 5.2.
APPLICATION_DATA, LONGEST_RECORD = 23, 2**14 + 256


def test_every_claim_names_tests_that_exist():
    known = set()
    for path in ROOT.glob("crates/**/*.rs"):
        known.update(re.findall(r"#\[test\]\s+(?:#\[.*\]\s+)*fn (\w+)", path.read_text()))
    for path in ROOT.glob("tests/**/test_*.py"):
        known.update(re.findall(r"^def (test_\w+)", path.read_text(), re.M))
    section = (ROOT / "docs/security.md").read_text().partition("\n## Claims and their tests\n")[2]
    rows = re.findall(r"^\| (?!Claim )(.*) \| (.*) \|$", section, re.M)
    assert len(rows) > 50
    for claim, tests in rows:
        assert set(tests.split(", ")) <= {f"`{name}`" for name in known}, claim


def test_no_text_of_an_object_shows_a_secret():
    def program(s):
        x = s.input([424242.5, 424242], 0)
        objects = [s, s._engine, s.stats, x, x[0], x + 1, x._storage.secret, [x], np.stack([x, x])]
        return " ".join(f"{one} {one!r}" for one in objects)

    for text in run(program):
        assert "SecretArray(shape=(2,)" in text
        assert not re.search(r"4\.?24242", text)
    with hushgate.listen("127.0.0.1:0") as listener:
        assert listener.invite.rpartition("/")[2] not in f"{listener} {listener._port!r}"


@pytest.mark.filterwarnings("ignore:.*refused a connection")
def test_a_listener_speaks_no_tls_older_than_1_3():
    def version(most):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.maximum_version = most
        with context.wrap_socket(socket.create_connection(address, PATIENCE)) as connection:
            return connection.version()

    with hushgate.listen("127.0.0.1:0", wait=PATIENCE) as listener, ThreadPoolExecutor(1) as pool:
        address = _address(listener.invite)
        host = pool.submit(lambda: listener.accept().close())
        try:
            assert version(ssl.TLSVersion.TLSv1_3) == "TLSv1.3"
            with pytest.raises(OSError, match=r"(?i)alert|eof|reset"):
                version(ssl.TLSVersion.TLSv1_2)
        finally:
            hushgate.connect(listener.invite).close()
        host.result()


def test_the_network_sees_only_sealed_records():
    seen = []
    results = _through_the_network(lambda sender, record: seen.append(record) or record)
    assert results == [b"in the clear" * 20_000] * 2
    # Under `plain`, TLS is all that hides the input.
    assert b"in the clear" not in b"".join(seen)
    assert max(map(len, seen)) - 5 <= LONGEST_RECORD
    full = [record for record in seen if len(record) > 9999]
    assert {record[0] for record in full} == {APPLICATION_DATA}
    # The input repeats, so a nonce that served twice would repeat a piece of ciphertext.
    assert len({record[-99:-16] for record in full}) == len(full) > 10


@pytest.mark.parametrize("sender", [0, 1])
@pytest.mark.parametrize("attack", ["change", "drop", "repeat", "shorten"])
def test_a_record_that_the_network_alters_ends_the_session(attack, sender):
    long_ones = []

    def tamper(source, record):
        if source != sender or len(record) < 9999:
            return record
        long_ones.append(record)
        if len(long_ones) != 2:
            return record
        return {
            "change": record[:77] + bytes([record[77] ^ 1]) + record[78:],
            "drop": b"",
            "repeat": long_ones[0],
            "shorten": record[:3] + b"\0\3abc",
        }[attack]

    assert isinstance(_through_the_network(tamper, owner=sender)[1 - sender], PeerError)


def _address(invite):
    host, port = invite.split("/")[2].split(":")
    return host, int(port)


def _through_the_network(change, owner=0):
    """Each party's result or error, if every TLS record passes through `change(sender, record)`."""
    text = np.frombuffer(b"in the clear" * 20_000, np.uint8)
    options = {"protocol": "plain", "network": "fast", "wait": PATIENCE}

    def play(meet):
        try:
            with meet() as s:
                return s.reveal(s.input(text, owner, "uint8", len(text))).tobytes()
        except PeerError as error:
            return error

    def forward(sender, source, sink):
        with contextlib.suppress(OSError), source.makefile("rb") as stream:
            while len(header := stream.read(5)) == 5:
                body = stream.read(int.from_bytes(header[3:], "big"))
                sink.sendall(change(sender, header + body))
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def serve():
        with front.accept()[0] as guest, socket.create_connection(address) as host:
            back = threading.Thread(target=forward, args=(1, guest, host))
            back.start()
            forward(0, host, guest)
            back.join()

    listener = hushgate.listen("127.0.0.1:0", **options)
    with socket.create_server(("127.0.0.1", 0)) as front, ThreadPoolExecutor(2) as pool:
        address = _address(listener.invite)
        invite = listener.invite.replace(f":{address[1]}/", f":{front.getsockname()[1]}/")
        pool.submit(serve)
        first = pool.submit(play, listener.accept)
        second = play(lambda: hushgate.connect(invite, **options))
        return [first.result(), second]
