import numpy as np
import pytest

from hushgate import InputError, MismatchError, apps
from hushgate._cli.recommend import read_catalogue, read_ratings
from hushgate.apps import _factorisation
from hushgate.apps._choices import exchange
from hushgate.apps.recommend import _best, tabulate
from support import attempt, compute, run


def recommend(parts, items, protocol="auto", pads=None, **options):
    def program(s):
        pad_to = pads and pads[s.party]
        return apps.recommend(s, parts[s.party], items, pad_to=pad_to, **options)

    results = run(program, protocol=protocol, parties=len(parts))
    return [result["recommendations"] for result in results]


def drawn(counts, size, share=0.5, seed=0):
    """Each party's rows, the items, and what each user would give each item."""
    random = np.random.default_rng(seed)
    truth = 3 + random.normal(size=(sum(counts), 2)) @ random.normal(size=(2, size))
    truth += random.normal(0, 0.5, size)
    is_rated = random.random(truth.shape) < share
    is_rated[:, 0] = True
    items, owners = [f"i{i}" for i in range(size)], np.repeat(range(len(counts)), counts)
    parts = [[] for _ in counts]
    for user, item in np.argwhere(is_rated).tolist():
        parts[owners[user]].append((user, items[item], truth[user, item] + random.normal(0, 0.3)))
    return parts, items, truth


def plainly(parts, items, top, factors, passes):
    """The same arithmetic, rating by rating, from each party's own start."""
    tables = [tabulate(rows, items, None) for rows in parts]
    starts = [_factorisation.first_profiles(own.rated, own.values, factors) for own in tables]
    users, catalogue = np.vstack(starts).astype(int), np.zeros((len(items), factors + 1), int)
    rated = np.vstack([own.rated for own in tables])
    values = np.vstack([own.values for own in tables]).astype(int)

    def sweep(profiles, others, rated, values):
        bits = len(others).bit_length() + 6
        for x, has, given in zip(profiles, rated, values, strict=True):
            sums, goal = np.zeros((factors + 1, factors + 2), int), np.zeros(factors + 1, int)
            for (bias, *rest), rating in zip(others[has], given[has], strict=True):
                sums += np.outer([32, *rest], [32, *rest, bias]) + 2 >> 2
                goal += rating * np.array([32, *rest])
            sums = sums + 4 >> 3
            matrix = sums[:, :-1] + np.diag([96] + [96 + 2 * has.sum()] * factors)
            for k in range(factors + 1):
                divisor = matrix.diagonal()[1:].max() if k else matrix[0, 0]
                miss = goal[k] - 32 * sums[k, -1] - matrix[k] @ x
                change = miss * (2**bits // (divisor // 32)) / 2 ** (bits + 5)
                x[k] = np.clip(x[k] + np.floor(change + 0.5), -128, 127)

    for _ in range(passes):
        sweep(catalogue, users, rated.T, values.T)
        sweep(users, catalogue, rated, values)
    scores = users[:, 1:] @ catalogue[:, 1:].T + 32 * catalogue[:, 0]
    lists = iter(
        [items[i] for i in np.argsort(-row, stable=True) if not has[i]][:top]
        for row, has in zip(scores, rated, strict=True)
    )
    return [{user: next(lists) for user in own.users} for own in tables]


@pytest.mark.parametrize(
    ("protocol", "counts", "size", "top", "factors", "passes"),
    [
        ("auto", (14, 9), 41, 2, 3, 3),
        ("auto", (0, 5), 6, 10, 8, 1),
        ("auto", (1, 1), 1, 1, 2, 1),
        ("auto", (3, 0, 2), 9, 1, 2, 2),
        ("drawn", (2, 3), 8, 1, 1, 1),
        ("plain", (2, 2), 5, 2, 2, 2),
        ("yao", (2, 1), 4, 2, 1, 1),
        ("malicious", (1, 2), 3, 1, 1, 1),
        ("gmw", (1, 1, 1), 3, 1, 1, 1),
        ("bmr", (1, 1), 3, 1, 1, 1),
    ],
)
def test_equals_the_plain_version(protocol, counts, size, top, factors, passes):
    parts, items, _ = drawn(counts, size, seed=size)
    got = recommend(parts, items, protocol, top=top, factors=factors, passes=passes)
    assert got == plainly(parts, items, top, factors, passes)


def test_profiles_at_their_limits(monkeypatch):
    def extreme(rated, ratings, factors):
        return np.random.default_rng(1).choice([-128, 127], (len(rated), factors + 1))

    monkeypatch.setattr(_factorisation, "first_profiles", extreme)
    parts, items, _ = drawn((8, 7), 16, share=0.8)
    parts[0][3] = (*parts[0][3][:2], 1e9)
    assert recommend(parts, items, top=2, factors=2, passes=2) == plainly(parts, items, 2, 2, 2)


def test_a_small_party_gains_the_tastes_of_a_large_one():
    parts, items, truth = drawn((80, 6), 30)
    lists = recommend(parts, items, top=1, factors=4)[1]
    for user, item, _ in parts[1]:
        truth[user, items.index(item)] = np.nan
    got = sum(truth[user, items.index(best)] for user, (best,) in lists.items())
    best, usual = (summary(truth[80:], 1).sum() for summary in (np.nanmax, np.nanmean))
    assert got - usual > 0.9 * (best - usual)


@pytest.mark.parametrize(("count", "top"), [(8, 1), (23, 3), (24, 3), (301, 2), (130, 10)])
def test_the_best_are_exact_and_ties_go_to_the_lowest_index(count, top):
    scores = np.random.default_rng(count).integers(-20, 20, (6, count))
    scores[0], scores[1, :-1], scores[2, -top:] = -20, -20, 20
    got = compute(lambda x: _best(np.clip(x, -20, 20), top, -20), scores, dtypes=["int8"])
    assert got.tolist() == np.argsort(-scores, stable=True)[:, :top].tolist()


def test_scale_and_padding_change_nothing():
    parts, items, _ = drawn((6, 4), 8)
    options = {"top": 3, "factors": 2, "passes": 1}
    scaled = [
        [(u, i, r * 1e-200) for u, i, r in parts[0]],
        [(u, i, r + 1e9) for u, i, r in parts[1]],
    ]
    assert recommend(scaled, items, pads=[6, 5], **options) == recommend(parts, items, **options)


def test_only_padded_counts_and_own_lists_are_seen():
    def observe(parts):
        def program(s):
            reveal, seen = s.reveal, []
            s.reveal = lambda x, to: seen.append(reveal(x, to)) or seen[-1]
            apps.recommend(s, parts[s.party], items, 3, factors=1, passes=1, pad_to=4)
            return (s.stats.and_gates, s.stats.bytes_sent, s.stats.rounds), seen

        return zip(*run(program, network="fast"), strict=True)

    parts, items, _ = drawn((4, 3), 5)
    few = [[("ann", item, rating) for rating, item in enumerate(items[:4])], []]
    costs, (first, second) = observe(few)
    assert costs == next(observe(parts))
    # What fills a short list or a padded row is in the catalogue's order, whatever the model.
    assert (first[0].tolist(), first[1]) == ([[4, 0, 1]] + [[0, 1, 2]] * 3, None)
    assert (second[0], second[1].tolist()) == (None, [[0, 1, 2]] * 4)


def test_nobody_has_users():
    assert recommend([[], []], ["a"]) == [{}, {}]


def test_the_last_of_repeated_ratings_counts():
    with pytest.warns(RuntimeWarning, match="1 rating.s. repeat"):
        own = tabulate([("u", "a", 9), ("u", "b", 3), ("u", "a", 1)], ["a", "b"], None)
    assert own.values.tolist() == [[-32, 32]]


@pytest.mark.parametrize(
    ("change", "words"), [({"items": ["b", "a"]}, "differ in items"), ({"top": 3}, "has 3")]
)
def test_both_say_how_they_differ(change, words):
    for error in attempt(
        lambda s: apps.recommend(s, [], ["a", "b"]),
        lambda s: apps.recommend(s, [], **{"items": ["a", "b"]} | change),
    ):
        assert isinstance(error, MismatchError)
        assert words in str(error)


@pytest.mark.parametrize(
    ("count", "words"), [(10**9, "not valid"), (-1, "not valid"), (900_000, "users in all")]
)
def test_a_peers_count_is_checked(count, words, monkeypatch):
    def lie(s, fact, is_valid):
        return exchange(s, count if s.party else fact, is_valid)

    monkeypatch.setitem(apps.recommend.__globals__, "exchange", lie)
    error, _ = attempt(lambda s: apps.recommend(s, [], ["a"]))
    assert words in str(error)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"ratings": [("u", "z", 1)]}, "item in row 0"),
        ({"ratings": [("u", "a")]}, "row 0 .* not a user"),
        ({"ratings": [("u", "a", np.nan)]}, "missing"),
        ({"ratings": [("u", "a", "5")]}, "numbers"),
        ({"items": ["a", "a"]}, "only once"),
        ({"items": [1.5]}, "text"),
        ({"items": []}, "catalogue has 1 to"),
        ({"pad_to": 0}, "there are 1 users"),
        ({"pad_to": 10**12}, "a party may have"),
        ({"top": 0}, "top is"),
        ({"factors": 2.5}, "factors is"),
    ],
)
def test_bad_input(change, words):
    with pytest.raises(InputError, match=words):
        apps.recommend(None, **{"ratings": [("u", "a", 1)], "items": ["a"]} | change)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ('007,042,4.5\nZoë,"Up, Up",1\n', None),
        ('who,what,how\n007,042,4.5\nZoë,"Up, Up",1\n', None),
        ("Rating;Movie ID;when;userId\n4,5;042;1;007\n1;Up, Up;2;Zoë\n", None),
        ("a\tb\tc\td\n042\tx\t4.5\t007\nUp, Up\tx\t1\tZoë\n", ("d", "A", "3")),
    ],
)
def test_reading(source, text, columns):
    items = read_catalogue(str(source('\ufeff042\r\n\r\n "Up, Up" \r\n42\r\n042', "items.txt")))
    assert items == ["042", "Up, Up", "42"]
    rows = read_ratings(str(source(text, "a.csv")), items, columns, False)
    assert rows == [("007", "042", 4.5), ("Zoë", "Up, Up", 1)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("user,item,rating\nu,a,1\nu,z,2\n", "line 3, column 2.*--skip-unknown"),
        ("user,item,rating\nu,a,1\n,a,2\n", "line 3, column 1.*empty"),
        ("user,item,rating\nu,a,1\nv,a,2\nw,a,good\n", "line 4, column 3"),
        ("w,x,y,z\nu,a,1,2\n", "--columns.*\n.*'w'"),
    ],
)
def test_bad_files(source, text, words):
    with pytest.raises(InputError, match=words):
        read_ratings(str(source(text, "a.csv")), ["a"], None, False)


def test_skipping_unknown_items(source, capsys):
    assert read_ratings(str(source("u,a,1\nu,z,2\n", "a.csv")), ["a"], None, True) == [
        ("u", "a", 1)
    ]
    assert "1 rating(s)" in capsys.readouterr().err
