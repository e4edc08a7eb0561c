"""Inputs that come in another form than an application expects, or from the other side."""

import json
import warnings

import numpy as np
import pytest
from click import UsageError

from hushgate import InputError, MismatchError, PeerError, apps
from hushgate._cli.psi import party
from hushgate._cli.psi.request import Reading, Request
from hushgate.apps import _sets
from hushgate.apps._choices import agree_and_tell
from support import attempt, run

PEOPLE = "id,city\n1,Oslo\n2,Rome\n"
VCF = (
    "##fileformat=VCFv4.3\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n1\t5\t.\tA\tC\t.\t.\t.\n"
)


@pytest.fixture
def local(on_threads, tmp_path):
    """Writes the files, as CSV unless named `txt`. Returns the results and standard error."""

    def call(line, **files):
        for name, text in files.items():
            (tmp_path / ("a.txt" if name == "txt" else f"{name}.csv")).write_text(text, "utf-8")
        with warnings.catch_warnings():
            warnings.simplefilter("always")
            done = on_threads(*line.split(), "--local", "--json", "--protocol=plain")
        return [json.loads(row)["result"] for row in done.stdout.splitlines()], done.stderr

    return call


@pytest.fixture
def command_party(tmp_path):
    def prepare(text, *on):
        (tmp_path / "a").write_text(text)
        choices = {"pad_to": None, "method": "auto"}
        reading, output = Reading(on=on), str(tmp_path / "out")
        request = Request(
            str(tmp_path / "a"), reading, output, False, True, None, False, choices, (), ()
        )
        return party.prepare(request)

    return prepare


@pytest.mark.parametrize("application", [apps.psi, apps.join])
def test_tuples_against_single_values_bring_a_warning_at_both(application):
    keys = [[None, ("a", "b")], ["a"]]
    with pytest.warns(RuntimeWarning) as heard:
        run(lambda s: bool(application(s, keys[s.party])), protocol="plain")
    assert sum("party 0 has 2, and party 1 has 1" in str(one.message) for one in heard) == 2


@pytest.mark.filterwarnings("error")
def test_keys_that_can_match_bring_no_warning_and_an_empty_list_does_not_show():
    def count(*keys):
        return run(lambda s: apps.psi(s, keys[s.party])["count"], protocol="auto")[0]

    assert count([("a",)], ["a"]) == count(np.array([[1, 2]]), [(1, 2)]) == 1
    assert count(np.empty((0, 2), str), [("a", "b")]) == 0
    assert _sets.Keys.of([]).parts == _sets.Keys.of(["b"]).parts


@pytest.mark.parametrize("form", [{"parts": "2"}, {"parts": -1}, {"is_file": None}])
def test_a_peers_form_of_key_is_checked(form, monkeypatch):
    def tell(s, application, choices, facts, is_valid):
        return agree_and_tell(s, application, choices, facts | form if s.party else facts, is_valid)

    monkeypatch.setattr(_sets, "agree_and_tell", tell)
    error = attempt(lambda s: apps.psi(s, ["a"]), protocol="plain")[0]
    assert isinstance(error, PeerError)
    assert "not valid" in str(error)


@pytest.mark.parametrize(("on", "keys"), [(["id"], [3, 2]), ([], [(2, "Oslo"), (2, "Rome")])])
def test_the_command_meets_the_function(command_party, tmp_path, on, keys):
    ours, theirs = attempt(command_party(PEOPLE, *on), lambda s: apps.psi(s, keys), protocol="auto")
    assert (ours, theirs["rows"].tolist()) == ({"count": 1}, [1])
    assert (tmp_path / "out").read_text() == "id,city\n2,Rome\n"


def test_variants_do_not_meet_the_function(command_party):
    for error in attempt(command_party(VCF), lambda s: apps.psi(s, ["a"]), protocol="plain"):
        assert isinstance(error, MismatchError)
        assert 'party 0 has "variants", and party 1 has "text"' in str(error)


def test_no_match_of_whole_rows_points_to_on(local):
    files = {"a": PEOPLE, "b": "city,id\nOslo,1\nRome,2\n"}
    results, warned = local("psi a.csv b.csv", **files)
    assert (results[0], "--on names" in warned) == ({"count": 0}, True)
    assert "--on names" not in local("psi a.csv a.csv")[1]
    with pytest.raises(UsageError, match="--reveal-to names party 2"):
        local("psi a.csv b.csv --reveal-to 2")


@pytest.mark.parametrize("bid", ["12345678901234567.5", "@a.txt"])
def test_bids_that_are_one_float_do_not_tie(local, bid):
    line = f"auction -i 0:bid={bid} -i 1:bid=12345678901234567.6"
    assert local(line, txt="\ufeff12345678901234567.5\n")[0][0]["winner"] == 1


def test_names_come_from_a_column_or_from_under_a_header(local):
    files = {"a": "name;age\n7;30\n007;40\n", "b": "\ufeffVote\n007\n", "c": "id,pick\n1,007\n"}
    line = "vote --candidates @a.csv:name --tally -i 0:vote=@b.csv -i 1:vote=@c.csv:pick"
    assert local(line, **files)[0][0] == {"winner": "007", "tally": {"7": 0, "007": 2}}
    with pytest.raises(InputError, match="may be a header"):
        local("vote --candidates @a.csv:1 -i 0:vote=Al -i 1:vote=Al", a="who\nAl\nBo\n")


def test_a_catalogue_in_a_table_and_a_party_without_ratings(local):
    files = {"a": "u,1,5\nu,2,1\n", "b": "", "c": "movieId,title\n1,Up\n2,It\n3,Us\n"}
    results, warned = local("recommend a.csv b.csv --items c.csv:movieId", **files)
    assert results == [{"recommendations": {"u": ["3"]}}, {"recommendations": {}}]
    assert "b.csv is empty" in warned


def test_a_list_without_brackets(local):
    with pytest.raises(InputError, match="in brackets"):
        local("knn -k 1 -i 0:points=[[1,2]] -i 1:query=1,2")


@pytest.mark.parametrize(
    ("line", "wanted"), [("knn -k 1 -i query=[1]", "points"), ("portfolio -i weights=[1]", "cov")]
)
def test_the_wrong_side_is_refused_before_it_waits(on_threads, line, wanted):
    with pytest.raises(InputError, match=f"party 0, which listens, must give -i {wanted}"):
        on_threads(*line.split(), "--listen=127.0.0.1:0", "--wait=1")


def test_a_data_frames_labels_name_the_assets():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame([[1, 9], [4, 1]], index=["B", "A"], columns=["A", "B"])

    def risk(covariance):
        weights = pandas.Series({"A": 1, "B": 2})
        return run(lambda s: apps.portfolio(s, covariance, weights), protocol="plain")[1]["risk"]

    assert risk(frame) == 4 + 2 * 2 + 4 * 9
    with pytest.raises(InputError, match="every asset once"):
        risk(frame.rename(index={"B": "C"}))


def test_ratings_in_a_data_frame_with_numbered_items():
    pandas = pytest.importorskip("pandas")
    rows = [pandas.DataFrame({"user": [7, 7], "item": [1, 2], "rating": [4.5, 1]}), []]
    results = run(lambda s: apps.recommend(s, rows[s.party], np.arange(1, 4)), protocol="plain")
    assert json.dumps(results[0]) == '{"recommendations": {"7": [3]}}'
