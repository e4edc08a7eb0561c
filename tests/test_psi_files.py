"""`hushgate psi`: its files, its flags and its output. Most cases run the parties on threads."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import sys
import threading
import warnings
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from click import UsageError
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from hushgate import InputError, MismatchError, _core, apps
from hushgate._cli.cluster.amounts import AmountColumn
from hushgate._cli.psi import builds, command, party, source, target
from hushgate._cli.psi.request import Reading, Request
from hushgate._local import supervisor
from hushgate._task import Outcome
from hushgate._values.tables import Table
from hushgate.apps._keys import Keys
from support import attempt, free_port, run

VCF_COLUMNS = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
PEOPLE = "email,city\nann@x.org,Oslo\nbob@x.org,Köln\nzoë@x.org,Rome\n"
EMAILS = ["ann@x.org", "bob@x.org", "zoë@x.org"]


@dataclass
class Done:
    results: list
    warnings: str
    outputs: list

    @property
    def count(self):
        assert all(result == self.results[0] for result in self.results)
        return self.results[0]["count"]


@pytest.fixture(autouse=True)
def _in_a_folder_on_threads(tmp_path, monkeypatch):
    def run_parties(tasks, options, insecure, progress):
        programs = [task() for task in tasks]

        def play(s):
            return Outcome(s.party, programs[s.party](s), s.stats)

        return run(play, parties=len(tasks), protocol=options["protocol"] or "auto")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(supervisor, "run_parties", run_parties)


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def call(*arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        done = CliRunner().invoke(
            command,
            ["--local", "--json", "--protocol=plain", *map(str, arguments)],
            standalone_mode=False,
            catch_exceptions=False,
        )
    results = [json.loads(line, parse_float=Decimal)["result"] for line in done.stdout.splitlines()]
    lines = [line for line in done.stderr.splitlines() if line.startswith("warning:")]
    outputs = [Path(f"out{party}") for party in range(len(results))]
    texts = [path.read_bytes().decode() if path.exists() else None for path in outputs]
    return Done(results, "\n".join(line for line in lines if "`plain`" not in line), texts)


def psi(*contents, flags="", suffix=".csv"):
    """With an output for each party, unless the flags ask for figures."""
    files = [write(f"{party}{suffix}", content) for party, content in enumerate(contents)]
    has_figures = any(flag in flags for flag in ("--count", "--sum", "--at-least"))
    outputs = [f"-oout{party}" for party in range(len(files)) if not has_figures]
    return call(*files, *outputs, *flags.split())


def read(content, name="a.csv", output="out", **reading):
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        contents = party.read(write(name, content), Reading(**reading), output)
    return contents, "\n".join(str(one.message) for one in heard)


def assert_keys(contents, expected):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        keys = Keys.of(expected)
    assert contents.keys.groups.tolist() == keys.groups.tolist()
    assert contents.keys.digests.tolist() == keys.digests.tolist()


def copied(contents, rows=None, guards=True):
    pieces, rows = [], range(len(contents.keys.groups)) if rows is None else rows
    contents.copy_rows(np.array(rows, int), pieces.append, guards)
    return b"".join(pieces)


def vcf(*records, meta=""):
    """Each record is `CHROM POS REF ALT`, and perhaps `INFO`."""
    fields = [[*record.split(), "."] for record in records]
    rows = ["\t".join([*row[:2], ".", *row[2:4], ".", ".", row[4]]) + "\n" for row in fields]
    return f"##fileformat=VCFv4.3\n{meta}{VCF_COLUMNS}{''.join(rows)}"


# What users of other systems report.


def test_duplicates_come_back_and_are_never_multiplied():
    files = "id,n\nk,1\nk,2\nm,3\np,4\n", "id,n\nk,5\nk,6\nk,7\np,8\nz,9\n"
    assert psi(*files, flags="--on id --count").results == [{"count": 2}] * 2
    done = psi(*files, flags="--on id")
    assert done.outputs == ["id,n\nk,1\nk,2\np,4\n", "id,n\nk,5\nk,6\nk,7\np,8\n"]
    assert (done.count, done.warnings) == (2, "")
    assert psi("k\nk\nm\np\n", "k\nk\nk\np\nz\n").outputs == ["k\nk\np\n", "k\nk\nk\np\n"]


@pytest.mark.parametrize("other", ["id\nc\n", "id\n", "id", "", "\n\n"])
def test_no_common_key_gives_the_header(other):
    done = psi("id,n\na,1\n", other, flags="--on id")
    assert (done.count, done.outputs) == (0, ["id,n\n", "id\n" if other.strip() else ""])


def test_an_empty_file_suits_rows_of_any_width():
    done = psi(PEOPLE, "")
    assert done.outputs == ["email,city\n", ""]
    assert done.warnings.startswith("warning: 1.csv is empty\nwarning: 0.csv: whole rows")


def test_a_quoted_header_and_blank_lines():
    done = psi(
        '"email","city"\n\n"a",x\n \n,\n"b",y\n\n\n', "email\nb\n\na\n\n", flags="--on email"
    )
    assert done.outputs == ['"email","city"\n"a",x\n"b",y\n', "email\nb\na\n"]
    assert (done.count, done.warnings) == (2, "")


def test_blank_keys_never_match():
    done = psi("id,n\n,1\na,2\n ,3\n", 'id\n""\na\n', flags="--on id")
    assert done.outputs == ["id,n\na,2\n", "id\na\n"]
    assert "2 blank key(s) match nothing; the first is 0.csv, line 2" in done.warnings
    assert "1 blank key(s) match nothing; the first is 1.csv, line 2" in done.warnings


def test_cells_stay_text():
    long = "98765432101234567890"
    done = psi(f"id,n\n0042,1\n7,{long}\n{long},2\n", f"id\n42\n7\n{long[:-1]}1\n", flags="--on id")
    assert done.outputs == [f"id,n\n7,{long}\n", "id\n7\n"]


def test_latin_1_keys_stay_distinct():
    first = "name\nAl\nZoë\n".encode("latin-1")
    with pytest.raises(InputError, match=r"(?s)0.csv, line 3: the key's encoding .*latin-1"):
        psi(first, "name\nZoé\n".encode("latin-1"), flags="--on name")
    files = write("a", first), write("b", "name\nZoé\nZoë\n")
    assert call(*files, "--on=name", "--encoding=0:latin-1", "-oa2", "-ob2").count == 1
    assert Path("a2").read_bytes() == "name\nZoë\n".encode("latin-1")
    assert Path("b2").read_bytes() == "name\nZoë\n".encode()


# Reading.

SAVED = {
    "plain": PEOPLE,
    "no last break": PEOPLE[:-1],
    "CRLF": PEOPLE.replace("\n", "\r\n"),
    "CR": PEOPLE.replace("\n", "\r"),
    "BOM": "\ufeff" + PEOPLE,
    **{code: ("\ufeff" + PEOPLE).encode(code) for code in ("utf-16le", "utf-16be", "utf-32le")},
    **{mark: PEOPLE.replace(",", mark) for mark in ";\t|"},
    "sep": "sep=:\n" + PEOPLE.replace(",", ":"),
    "upper case": PEOPLE.replace("email,city", " EMAIL , CITY"),
    "last delimiter": PEOPLE.replace("\n", ",\n"),
    "line break": PEOPLE.replace("Oslo", '"Os\r\n""lo"", N" '),
    "Latin-1 beside the key": PEOPLE.encode().replace("ö".encode(), b"\xf6"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_is_read_and_copied_as_saved(name):
    contents, heard = read(SAVED[name], on=("email",))
    assert_keys(contents, EMAILS)
    assert heard == ""
    assert copied(contents) == Path("a.csv").read_bytes() + b"\n" * (name == "no last break")


@pytest.mark.parametrize("titles", ["Members\n", "Email\n\n", "List, 2025;,\n,\n", "# by hand\n"])
@pytest.mark.parametrize("on", [(), ("email",)])
def test_titles_are_left_out(titles, on):
    contents, _ = read(titles.replace("List, 2025;", '"List, 2025"') + PEOPLE, on=on)
    assert_keys(contents, EMAILS if on else list(csv.reader(PEOPLE.splitlines()[1:])))
    assert copied(contents).decode() == PEOPLE


@pytest.mark.parametrize(
    ("name", "text", "rows", "told"),
    [
        ("a.csv", PEOPLE, 3, ""),
        ("a.txt", "id\n1\n2\n", 2, ""),
        ("a.csv", "name\nann\nbob\n", 2, "is read as the header"),
        ("a.csv", "fruit,kilos\nfig,1\npear,2\n", 2, "is read as the header"),
        ("a.txt", "ann\n1\n2\n", 3, "is read as data"),
        ("a.csv", "ann\nbob\n", 2, "is read as data"),
        ("a.csv", "region,2024\nnorth,7\n", 2, "is read as data"),
        ("a.csv", "0,1\n5,6\n", 2, "is read as data"),
        ("a.csv", "user1\nuser2\n", 2, ""),
        ("a.csv", "ann,ann@x.org\nbob,bob@x.org\n", 2, ""),
        ("a.csv", "17\n4\n", 2, ""),
    ],
)
def test_a_guess_about_the_header_is_never_silent(name, text, rows, told):
    contents, heard = read(text, name)
    assert len(contents.keys.groups) == rows
    assert told in heard + contents.doubt
    assert bool(heard + contents.doubt) == bool(told)
    for header in (True, False):
        contents, heard = read(text, name, header=header)
        assert (len(contents.keys.groups), heard + contents.doubt) == (
            text.count("\n") - header,
            "",
        )


def test_a_doubtful_first_row_is_mentioned_if_it_may_have_matched():
    assert psi("ann\nbob\n", "cy\nbob\n").warnings == ""
    assert "0.csv, line 1 is read as data" in psi("fig\nbob\n", "fig\ncy\n").warnings
    assert "0.csv, line 1 is read as data" in psi("ann\nbob\n", "cy\n", flags="--count").warnings
    assert psi("x\n\nfig\nbob\n", "bob\nfig\n", flags="--header 0:3 --header 1:no").count == 1


@pytest.mark.parametrize(
    ("name", "lines", "reading"),
    [
        ("a.txt", ["Lee, Ann", "Roy, Bo"], {}),
        ("a.csv", ["ann", "Roy, Bo", "cy", '"Di" Ng'], {}),
        ("a.csv", ["1,2", "3,4"], {"delimiter": ""}),
    ],
)
def test_a_list_may_have_punctuation(name, lines, reading):
    assert_keys(read("\n".join(lines), name, **reading)[0], lines)


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.text('ab,;"\r\n é', max_size=4), min_size=3, max_size=3), max_size=8),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    st.integers(1, 9),
)
def test_pieces_may_end_anywhere(rows, quoting, size):
    def spelt(rows):
        csv.writer(text := io.StringIO(), quoting=quoting).writerows(rows)
        return text.getvalue().encode()

    text = spelt(rows)
    rows = [row for row in rows if "".join(row).strip()]
    reader = _core.KeyReader(",", 1, None, 3, [2, 0], None, (), False)
    picker, picked = _core.RowPicker(",", b"\1\0" * 4, True), b""
    for piece in [*(text[at : at + size] for at in range(0, len(text), size)), b""]:
        reader.feed(piece)
        picked += picker.feed(piece)
    hasher = _core.KeyHasher((), False)
    hasher.add_values([(row[2], row[0]) for row in rows], None)
    assert reader.finish()[:2] == hasher.finish()[:2]
    assert picked == spelt(rows[::2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,n\n1,2\n", "there is no column 'email'.*\nThe columns are 1 'id', 2 'n'"),
        ("fig,pear\nx,y\n", "The columns are 1 'fig', 2 'pear'"),
        ("1,2\n3,4\n", "Line 1 is not clearly a header"),
        ("email,email\n1,2\n", "several columns are named 'email'"),
        ('email,n\n"a\nb",1\nsecret,2,3\n', "line 4: the row has 3 cells, but the table has 2"),
        ('email,n\na,1\n"secret,2\nc,3\n', "line 3: a quote is misplaced or never closed"),
        ('sep=,\n"email,n\na,1\n', "line 2: a quote is misplaced or never closed"),
        (PEOPLE.encode("utf-16le"), "--encoding utf-16-le"),
        (PEOPLE.encode("utf-16")[:-1], "line 4: the encoding is not utf-16"),
        (b"PK\3\4", "is a workbook"),
        (gzip.compress(b"BCF\2\2"), "bcftools view"),
        (gzip.compress(PEOPLE.encode())[:-9], "damaged or cut short"),
    ],
    ids=lambda value: value if "\n" not in str(value) and type(value) is str else "",
)
def test_a_fault_is_named_and_no_cell_is_quoted(content, message):
    with pytest.raises(InputError, match=message) as raised:
        read(content, on=("email",))
    assert "secret" not in str(raised.value)


def test_what_may_cost_or_invent_a_match_is_counted():
    contents, heard = read(
        'id,n\n a,1\nN/A,2\n1.23457E+15,3\nb\nid,n\nc ,4\n"d\ne",5\nTotal,15', on=("id",)
    )
    assert contents.keys.groups.tolist() == [0, 1, 2, 3, -1, 4, 5, 6]
    found = {line.split()[0] + line.split()[2] + line[-1] for line in heard.splitlines()}
    assert found == {"2have2", "2such3", "1look4", "1have5", "1repeat6", "1run8"}


@pytest.mark.parametrize("suffix", [".gz", ".xz", ".bz2", ".zst"])
def test_compression_is_told_by_content_and_written_by_name(suffix):
    modules = {".gz": gzip, ".xz": lzma, ".bz2": bz2}
    module = modules.get(suffix) or source.codec("zstd", "")
    halves = module.compress(PEOPLE[:20].encode()) + module.compress(PEOPLE[20:].encode())
    assert call(write("a", halves), write("b", PEOPLE), "-o", f"out{suffix}").count == 3
    assert module.decompress(Path(f"out{suffix}").read_bytes()).decode() == PEOPLE


def test_bgzip_blocks_tell_their_size_and_their_end():
    text = "".join(f"{number}\n" for number in range(30_000)).encode()
    with target.writing("a.gz") as put:
        put(text)
    packed, at, blocks = Path("a.gz").read_bytes(), 0, []
    while at < len(packed):
        size = int.from_bytes(packed[at + 16 : at + 18], "little") + 1
        blocks.append(gzip.decompress(packed[at : at + size]))
        at += size
    assert (b"".join(blocks), len(blocks), blocks[-1]) == (text, 4, b"")
    assert copied(read(packed)[0]) == text
    with pytest.raises(InputError, match="cut short"):
        read(packed[:-28])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_large_file_is_read_again_and_must_not_change(pack, monkeypatch):
    monkeypatch.setattr(source, "PIECE_BYTES", 16)
    monkeypatch.setattr(source, "_KEPT_BYTES", 32)
    contents, _ = read(pack(PEOPLE.encode("utf-16")), on=("email",))
    assert copied(contents, [2]).decode("utf-16") == "email,city\nzoë@x.org,Rome\n"
    write("a.csv", pack(PEOPLE.replace("ann", "anna").encode("utf-16")))
    with pytest.raises(InputError, match="changed while it was in use"):
        copied(contents)


@pytest.mark.skipif(sys.platform == "win32", reason="no named pipes")
def test_a_pipe_is_read_once(monkeypatch):
    monkeypatch.setattr(source, "_KEPT_BYTES", 0)
    os.mkfifo("pipe")
    threading.Thread(target=write, args=("pipe", gzip.compress(PEOPLE.encode()))).start()
    assert call("pipe", write("b", PEOPLE), "-oout0").outputs[0] == PEOPLE


# Flags.


def test_each_party_names_its_columns():
    first, second = "a,b,born\nab,c,1\nx,y,2\nq,,3\n", "born;l;f\n1;bc;a\n2;y;x\n3;;q\n"
    done = psi(first, second, flags="--on 0:a --on 0:2 --on 1:F --on 1:l --on born")
    assert done.outputs == ["a,b,born\nx,y,2\n", "born;l;f\n2;y;x\n"]


def test_whole_rows_match_cell_by_cell():
    done = psi("id,name\n1,\n2,b\n3,c\n", 'key\tcity\t\n"1"\t\t\n2\tb\t\n3\td\t\n')
    assert done.outputs[0] == "id,name\n1,\n2,b\n"
    with pytest.raises(MismatchError, match="key's columns: party 0 has 2, and party 1 has 1"):
        psi(PEOPLE, "ann@x.org\n")


def test_capitals_in_addresses_bring_a_warning():
    files = "id\nbo@x.org\nAnn@x.org\nCy\n", "id\nann@x.org\n"
    assert "1 address(es) have capitals" in psi(*files, flags="--on id").warnings
    done = psi(*files, flags="--on id --normalize casefold")
    assert (done.count, done.warnings) == (1, "")


def test_keys_are_normalised_and_cells_are_not():
    files = "id\n Straße \ne\u0301\n", "id\nSTRASSE\nÉ\n"
    assert psi(*files, flags="--on id").count == 0
    done = psi(*files, flags="--on id --normalize trim,casefold --normalize nfc")
    assert (done.outputs, done.warnings) == (list(files), "")


@pytest.mark.parametrize(
    ("cells", "total"),
    [
        ("0.1 0.2 -0.05", "0.25"),
        ("7 -9 +1", "-1"),
        (".5 5. -.25", "5.25"),
        ("1.234,5 -2,25 3", "1235.25"),
        ("9007199254740993.01 0.000000001 1e3", "9007199254741993.010000001"),
        ("0.0000001 0 0", "0.0000001"),
    ],
)
def test_sums_are_exact(cells, total):
    rows = "".join(f"{key};{cell}\n" for key, cell in zip("aab", cells.split(), strict=True))
    done = psi(f"id;due\n{rows}z;5\n;n/a\n", "id\na\nb\nb\n", flags="--on id --sum due --count")
    assert done.results == [{"count": 2, "sum": Decimal(total)}] * 2


@pytest.mark.parametrize(
    ("cells", "total"),
    [
        ("$1,234.50|-$2.25|$-3", "1229.25"),
        (" $1,234.50 | $(2.25)| $-   ", "1232.25"),
        ("$1,234,000|($2,250)|$3", "1231753"),
        ("1.234,50\xa0€|\u22122,25\xa0€|3,00 €", "1235.25"),
        ("CHF 1'234.50|CHF-2.25|CHF 3", "1235.25"),
    ],
)
def test_a_sum_in_one_currency(cells, total):
    rows = "".join(f'{key},"{cell}"\n' for key, cell in zip("aab", cells.split("|"), strict=True))
    done = psi(f"id,due\n,carried\n{rows}b,0\n,$7\n", "id\na\nb\n", flags="--on id --sum due")
    assert done.results == [{"sum": Decimal(total)}] * 2


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        *((cell, "currency of the first") for cell in ("£5", "5", "5€5", "€5 €", "€5$")),
        *((cell, "not a plain number") for cell in ("€", "€5k", "€(-5)", "€()", "5% €")),
        ("1.234 €", "thousands or decimals"),
    ],
)
def test_an_amount_that_does_not_suit_the_currency(cell, words):
    with pytest.raises(InputError, match=f"line 3, .*{words}"):
        read(f"id,due\na,€1\nb,{cell}\n", on=("id",), amount="due")


def test_a_currency_sign_in_another_encoding():
    with pytest.raises(InputError, match=r"(?s)line 2, .*--encoding cp1252"):
        read("id;due\na;1,50 €\n".encode("cp1252"), on=("id",), amount="due")


def test_a_cluster_takes_one_currency_in_all_batches():
    column = AmountColumn(Table("a.csv", ",", ("due",), [], [], False))
    for batch in (b"", b"0\n", b"$1,234.50\n", b"0\n", b"$2\n"):
        column.read(batch, str)
    for batch, words in [("£2\n", "currency"), ("2\n", "currency"), ("$2,50\n", "marks")]:
        with pytest.raises(InputError, match=words):
            column.read(batch.encode(), str)


def test_who_sums_is_explained():
    with pytest.raises(InputError, match=r"(?s)no column 'due'.*party 0, which listens"):
        psi("id\na\n", "id,due\na,1\n", flags="--on id --sum due")
    reading = Reading(on=("id",), amount="due")
    choices = {"pad_to": None, "method": "auto"}
    path = write("a.csv", "id,due\na,1\n")
    summing = party.prepare(Request(path, reading, None, False, True, None, True, choices, (), ()))
    own, _ = attempt(summing, lambda s: apps.psi(s, ["a"]))
    assert isinstance(own, MismatchError)
    assert "All give --sum" in str(own)


def test_a_long_run_of_digits_with_a_unit_is_refused_without_backtracking():
    Path("a.csv").write_text(f"id,due\na,1\nb,{'1' * 500_000}x\n")
    with pytest.raises(InputError, match=r"line 3, .*not a plain number"):
        party.read("a.csv", Reading(on=("id",), amount="due"))


@pytest.mark.parametrize("cell", ["", "$5", "NaN", "1.2.3", "1-2", ".-5", "-", '"1,234"', "1e99"])
def test_an_amount_that_cannot_be_read_gives_its_line(cell):
    with pytest.raises(InputError, match=r"a.csv, line 4, column 2 \('due'\): "):
        read(f"id,due\na,1\n\nb,{cell}\n", on=("id",), amount="due")


@pytest.mark.parametrize(
    ("flags", "results", "outputs"),
    [
        ("--at-least 2", [{"at_least": True}] * 2, [None] * 2),
        ("--at-least 3 --reveal-to 0", [{"at_least": False}, None], [None] * 2),
        ("--reveal-to 1", [None, {"count": 2}], [None, "3\n2\n"]),
        ("--fewer-than 2", [{"count": None}] * 2, [None] * 2),
        ("--fewer-than 3 --method sort", [{"count": 2}] * 2, ["2\n3\n", "3\n2\n"]),
        ("--method bitwise --universe all", [{"count": 2}] * 2, ["2\n3\n", "3\n2\n"]),
        ("--pad-to 9", [{"count": 2}] * 2, ["2\n3\n", "3\n2\n"]),
    ],
)
def test_only_what_is_asked_for_is_told(flags, results, outputs):
    write("all", "1\n2\n3\n4\n5\n")
    done = psi("1\n2\n3\n", "3\n4\n2\n", flags=flags)
    assert (done.results, done.outputs) == (results, outputs)
    assert ("is not written" in done.warnings) == ("at-least" not in flags and None in outputs)


def test_three_parties():
    assert psi("1\n2\n3\n", "3\n2\n", "4\n3\n3\n").outputs == ["3\n", "3\n", "3\n3\n"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--count -o x", "leave out -o"),
        ("-o x -o y -o z", "one -o for each file"),
        ("--on 2:id", "names party 2"),
        ("--method bitwise", "needs --universe"),
        ("--header maybe", "yes, no"),
        ("--header 9", "no header on line 9"),
        ("--delimiter ab", "one ASCII mark"),
        ("--encoding rot13", "no encoding 'rot13'"),
        ("--pad-to 2", "3 distinct keys"),
        ("--trim-alleles", "is for variants"),
        ("-o b", "would overwrite an input"),
        ("-o link", "would overwrite an input"),
        ("--universe c -o c", "would overwrite an input"),
        ("-o x -o ./x", "for two parties"),
        ("-o .", "is a directory"),
        ("-o missing/x", "cannot write missing/x"),
        ("-o x.parquet", "written as text"),
    ],
)
def test_a_bad_call_is_refused_before_the_parties_meet(flags, message, monkeypatch):
    monkeypatch.setattr(supervisor, "run_parties", lambda tasks, *_, **__: [t() for t in tasks])
    files = [write(name, PEOPLE) for name in "abc"]
    os.link("a", "link")
    with pytest.raises((InputError, UsageError), match=message):
        call(*files[:2], *flags.split())
    assert sorted(os.listdir()) == ["a", "b", "c", "link"]


# Output.

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\uff1d1", "-1e5+cmd|x!A0", "+1 x(2)"]
HARMLESS = ["-5", "+1.5e-3", "-1,234.50", "-$5", "-3%", "+44 20 7946 0958", "-", "a=b", "'=1"]
HARMLESS += ["+1 (555) 010-0199", "+1-555-0100 ext. 12"]


def test_formulas_are_guarded_and_numbers_are_not():
    def table(cells):
        csv.writer(text := io.StringIO()).writerows(enumerate(cells))
        return text.getvalue()

    text = table([*FORMULAS, '=HYPERLINK("a","b")', *HARMLESS])
    done = psi("id,=x\r\n" + text, "id,n\n" + text, flags="--on id")
    guarded = [f"'{cell}" for cell in [*FORMULAS, '=HYPERLINK("a","b")']]
    assert done.outputs[0] == "id,'=x\r\n" + table(guarded + HARMLESS)
    assert f"out0: {len(guarded) + 1} cell(s) that a spreadsheet would run" in done.warnings
    done = psi("id,n\n" + text, "id,n\n" + text, flags="--on id --raw")
    assert (done.outputs[0], done.warnings) == ("id,n\n" + text, "")


def test_a_failed_write_leaves_the_old_file():
    def fail():
        with target.writing(write("out", "old")) as put:
            put(b"new")
            raise OSError(28, "No space left on device")

    with pytest.raises(InputError, match="cannot write out: No space"):
        fail()
    assert (os.listdir(), Path("out").read_text()) == (["out"], "old")


# VCF.


def test_the_public_pair_shares_four_variants(shared):
    files = [shared / f"tables/isec.{name}.vcf" for name in "ab"]
    done = call(*files, "-oout0", "-oout1")
    assert done.count == 4
    for file, output in zip(files, done.outputs, strict=True):
        header, _, rows = output.rpartition("\tFORMAT\t")
        assert file.read_text().startswith(header)
        positions = [row.split("\t")[1] for row in rows.splitlines()[1:]]
        assert positions == ["3106154", "3157410", "3162006", "3177144"]
    # The first file also has TAAAA>TA, which the second spells TAAA>T.
    assert call(*files, "--trim-alleles").count == 5


def test_every_allele_of_the_specification_is_read(shared):
    file = shared / "tables/passed_body_alt.vcf"
    done = call(file, file, "-oout0")
    lines = file.read_text().splitlines(keepends=True)
    kept = [line for line in lines if not {"*", ".", "<*>", "*,<*>"} & {*line.split("\t")[4:5]}]
    assert (done.count, done.outputs[0]) == (24, "".join(kept))
    assert "4 record(s) have no variant" in done.warnings


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ("chr1 5 A C,G,T", "1 05 a t,c", 2),
        ("chrM 5 A C", "MT 5 A C", 1),
        ("1 5 A C", "11 5 A C", 0),
        ("1 15 A C", "11 5 A C", 0),
        ("1 5 A C", "1 5 AT C", 0),
        ("1 5 A C,<NON_REF>,*", "1 5 A G,<NON_REF>,*", 0),
        ("1 5 A <DEL> END=55", "1 5 A <DUP>,<DEL> CIEND=0,1;SVLEN=7,-50", 1),
        ("1 5 A <DEL> END=55", "1 5 A <DEL> END=900", 0),
        ("1 5 A A]chr2:9]", "1 5 A a]2:9],A[2:9[", 1),
    ],
)
def test_variants_match_by_allele(first, second, count):
    done = psi(vcf(first), vcf(second))
    assert (done.count, done.outputs) == (count, [vcf(*[one][:count]) for one in (first, second)])


def test_a_vcf_matches_a_list_by_its_ids():
    text = vcf("1 5 A C", "1 6 A C", "1 7 A C").replace("6\t.", "6\trs6").replace("\n", "\tx\ty\n")
    done = psi(text, "rs6\n.\n", flags="--on 0:ID")
    assert (done.count, done.outputs[0].splitlines()[2:]) == (1, text.splitlines()[3:4])
    with pytest.raises(MismatchError, match='party 0 has "variants", and party 1 has "text"'):
        psi(text, "rs6\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (vcf("1 x A C"), "line 3: the record's POS"),
        (vcf("1 5 . C"), "line 3: the record's REF"),
        (vcf("1 5 A C,"), "line 3: the record's ALT"),
        (vcf("1 5 A A]2]"), "line 3: the record's ALT"),
        (vcf("1 5 A C", "1 6 A CT")[:-8], "line 4: a VCF record has at least 8 fields"),
        (vcf("1 5 A C").replace("\t", " "), "line 2: a VCF's header ends with #CHROM"),
    ],
    ids=range(6),
)
def test_a_bad_record_gives_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_vcf_header_may_be_long():
    meta = "".join(f"##contig=<ID=scaffold{n},length=9,x={'y' * 900}>\n" for n in range(4000))
    contents, _ = read(text := vcf("1 5 A C", meta=meta))
    assert (len(contents.keys.digests), copied(contents).decode()) == (1, text)


@pytest.mark.parametrize(
    ("first", "second", "differ"),
    [
        ("contig=<ID=20,length=63025520>", "contig=<ID=chr2,length=242193529>", True),
        ("reference=file:///b38/human_g1k_v37.fa", "contig=<ID=1,assembly=GRCh38.p14>", True),
        ("reference=hg19", "contig=<ID=1,length=5000>", True),
        ("contig=<ID=I,length=4000>", "contig=<ID=chrI,length=5000>", True),
        ("reference=hg19.fa", "reference=ftp://host/hs37d5.fa.gz", False),
        ("contig=<ID=chrM,length=16571>", "contig=<ID=M,length=16569>", False),
        ("reference=hg19\n##contig=<ID=1,length=248956422>", "reference=GRCh38", False),
        ("reference=/home/ann/genome.fa", "reference=hg38", False),
    ],
)
def test_builds_are_told_from_headers(first, second, differ):
    told = [builds.of_header(f"##{header}\n") for header in (first, second)]
    assert all(map(builds.is_valid, told))
    assert bool(builds.difference(*told)) == bool(builds.difference(*told[::-1])) == differ


def test_all_stop_if_two_builds_differ():
    files = [vcf("1 5 A C", meta=f"##reference=/ann/{name}.fa\n") for name in ("x", "hg19", "hg38")]
    with pytest.raises(MismatchError, match="party 1 has GRCh37, and party 2 has GRCh38"):
        psi(*files)


# Parquet.


@pytest.fixture
def parquet():
    arrow, files = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")

    def saved(**columns):
        files.write_table(arrow.table(columns), data := io.BytesIO(), row_group_size=2)
        return data.getvalue()

    saved.arrow, saved.read = arrow, files.read_table
    return saved


@pytest.mark.parametrize("word", [b"note", b"secret"], ids=["name", "cell"])
def test_parquet_whose_text_is_not_utf8_is_damaged(parquet, word):
    data = parquet(id=["a"], note=["secret"])
    Path("a.pq").write_bytes(data.replace(word, b"\xff" + word[1:]))
    with pytest.raises(InputError, match=r"a\.pq is damaged"):
        party.read("a.pq", Reading(on=("id",)), "a.csv").copy_rows(np.array([0]), len, True)


def test_parquet_keeps_its_types_or_becomes_text(parquet, monkeypatch):
    monkeypatch.setattr("hushgate._cli.psi.parquet._BATCH_ROWS", 2)
    due = [Decimal("0.10"), Decimal("5.00"), None, Decimal("-2.25"), Decimal("1.00")]
    data = parquet(id=[7, 8, None, 2**62, 7], note=["=1", "b", "c", None, "x,y"], due=due)
    files = write("a", data), write("b", f"id\n7\n{2**62}\n")
    assert call(*files, "--on=id", "-ox").count == 2
    assert parquet.read("x") == parquet.read("a").take([0, 3, 4])
    call(*files, "--on=id", "-ox.csv")
    assert Path("x.csv").read_text() == f'id,note,due\n7,\'=1,0.10\n{2**62},,-2.25\n7,"x,y",1.00\n'
    assert call(*files, "--on=id", "--sum=due").results[0] == {"sum": Decimal("-1.15")}
    assert call(files[0], write("b", "id\n"), "--on=id", "-ox").count == 0
    assert parquet.read("x") == parquet.read("a").slice(0, 0)


def test_parquet_keys_are_text(parquet):
    words = parquet.arrow.array(["a", "b", None]).dictionary_encode()
    data = parquet(f=[1e15, float("nan"), 3.0], b=[b"\xff", b"b", b""], w=words)
    for name, keys in {"f": [10**15, None, 3], "b": [b"\xff", "b", ""], "w": "ab "}.items():
        assert_keys(read(gzip.compress(data), on=(name,))[0], list(keys))
    assert_keys(read(parquet(a=["x"], b=[1], __index_level_0__=[9]))[0], [("x", 1)])
    for content, message in [
        (parquet(id=[2.0**53]), "may have been rounded"),
        (parquet(id=[[1]]), "no form as text"),
        (parquet(key=[1]), "The columns are 1 'key'"),
        (data[:-20], "damaged"),
    ]:
        with pytest.raises(InputError, match=message):
            read(content, on=("id",))


def test_a_missing_extra_is_one_line(monkeypatch):
    monkeypatch.delitem(sys.modules, "hushgate._cli.psi.parquet", raising=False)
    for name in ("pyarrow", "backports.zstd", "compression.zstd"):
        monkeypatch.setitem(sys.modules, name, None)
    for content, extra in [(b"PAR1\0", "parquet"), (b"\x28\xb5\x2f\xfd", "zstd")]:
        with pytest.raises(InputError, match=rf"^.*`pip install 'hushgate\[{extra}\]'`$"):
            read(content)


# Real processes, and the real protocol.


def test_two_commands_each_get_their_rows(cli):
    first = "psi", write("a.csv", PEOPLE), "--on=email", "-ox.csv"
    second = "psi", write("b.txt", "cy@x.org\nbob@x.org\n"), "-oy.txt"
    assert [(one.code, one.out) for one in cli.pair(first, second)] == [(0, "count: 1\n")] * 2
    assert Path("x.csv").read_bytes().decode() == "email,city\nbob@x.org,Köln\n"
    assert Path("y.txt").read_text() == "bob@x.org\n"
    for one in cli.pair(first, [*second, "--normalize=trim"]):
        one.fails(3, 'normalize: party 0 has [], and party 1 has ["trim"]')


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it is refused")
def test_a_local_party_reads_the_commands_own_input(cli):
    with open(write("a.csv", PEOPLE)) as file:
        done = cli("psi", "/dev/stdin", "a.csv", "--local", "--json", stdin=file)
    assert done.results() == [{"count": 3}] * 2


def test_in_a_group_only_the_first_member_needs_the_amounts(cli):
    members = [f'[[party]]\nname = "{n}"\naddress = "127.0.0.1:{free_port()}"\n' for n in "ab"]
    marks = [f'fingerprint = "{_core.keygen(f"{name}.key")}"\n' for name in "ab"]
    write("group.toml", "".join(map(str.__add__, members, marks)))
    files = {"a": "id,due\n1,0.1\n2,0.2\n3,4\n", "b": "id\n1\n2\n"}
    shared = "psi", "--on=id", "--sum=due", "--json", "--parties=group.toml"
    started = [cli.start(*shared, write(n, files[n]), f"--identity={n}.key") for n in "ab"]
    for one in started:
        assert '"result": {"sum": 0.3}' in one.finish().out, one.err
