"""From values to digests."""

import unicodedata
import uuid

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushgate import InputError
from hushgate.apps._keys import Keys, canonical

pytestmark = pytest.mark.filterwarnings(r"ignore:\d+ (blank )?key\(s\)")


def groups(values, normalize=()):
    return Keys.of(values, normalize).groups.tolist()


def numbered(keys):
    seen = {}
    return [-1 if key is None else seen.setdefault(key, len(seen)) for key in keys]


def test_digests_are_pinned():
    """Parties with different releases must agree: BLAKE3 of each part after its length."""
    digests = Keys.of(["hush", ("hush", "gate")]).digests
    assert [bytes(digest).hex() for digest in digests] == [
        "d7cdead717149ad455b9114f172cfe70",
        "a4c03dddade87a7df8876087087099f8",
    ]


def test_a_digest_does_not_depend_on_the_keys_around_it():
    """Keys of up to 56 bytes are hashed sixteen at a time, and longer ones alone."""
    keys = ["x" * length for length in np.random.default_rng(0).permutation(99) + 1]
    assert np.array_equal(Keys.of(keys).digests, [Keys.of([key]).digests[0] for key in keys])


@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 70_000])
def test_equal_keys_share_a_digest(count):
    values = np.random.default_rng(count).integers(-count, count + 1, count)
    keys = Keys.of(values)
    assert keys.groups.tolist() == numbered(values.tolist())
    assert keys.digests.shape == (len(set(values.tolist())), 16)
    assert len(set(map(bytes, keys.digests))) == len(keys.digests)


def test_a_key_is_its_text():
    same = ["42", b"42", 42, np.uint8(42), 42.0, ("42",), [42], bytearray(b"42"), np.str_("42")]
    assert groups([*same, "042", "42.0", "42 "]) == [0] * len(same) + [1, 2, 3]
    name = uuid.UUID(int=7)
    assert groups([name, str(name), 10**30, "1" + "0" * 30, "é", "é".encode()]) == [
        0,
        0,
        1,
        1,
        2,
        2,
    ]


def test_no_two_compound_keys_join_alike():
    keys = [("ab", "c"), ("a", "bc"), "abc", ("a", "b", "c"), ("a,b", "c"), ("a", "b,c")]
    assert groups([*keys, "a\2\0\0\0\0\0\0\0bc"]) == list(range(7))


def test_blanks_are_counted():
    with pytest.warns(
        RuntimeWarning, match=r"^7 blank key\(s\) match nothing; the first is key 1$"
    ):
        found = groups(["a", None, "", " \t", b"", float("nan"), ("a", ""), (), "a"])
    assert found == [0, -1, -1, -1, -1, -1, -1, -1, 0]


def test_arrays_and_frames():
    assert groups(np.array([["a", "b"], ["a", "c"], ["a", "b"]])) == [0, 1, 0]
    assert groups(np.ma.array([5, 6, 5], mask=[0, 1, 0])) == [0, -1, 0]
    assert groups(np.array([1, np.nan, 1], np.float32)) == groups(iter("a a")) == [0, -1, 0]
    pandas = pytest.importorskip("pandas")
    assert groups(pandas.Series([2**60, None, 2**60 + 1], dtype="Int64")) == [0, -1, 1]
    assert groups(pandas.DataFrame({"a": [1, 1, 1], "b": ["x", None, "x"]})) == [0, -1, 0]


@pytest.mark.parametrize(
    "values",
    [
        "abc",
        None,
        {"a": 1},
        [1.5],
        [2.0**53],
        [True],
        [object()],
        [("a", ("b",))],
        ["\ud800"],
        np.array([2**24], np.float32),
        np.array(["2024-01-01"], "M8[ns]"),
        np.array(5),
    ],
    ids=lambda values: type(values).__name__,
)
def test_what_has_no_sure_text_is_refused(values):
    with pytest.raises(InputError):
        Keys.of(values)


def test_steps_have_one_spelling():
    assert canonical(["Trim, NFKD", "nfc", "trim"]) == ("nfkc", "trim")
    with pytest.raises(InputError, match="no step 'upper'; choose from nfc, nfkc, casefold, trim"):
        canonical("upper")


@settings(max_examples=150)
@given(
    st.lists(st.text("sSßẞeEéÉ\u0301ﬁfi\uff111 \u00a0ςΣ", max_size=2), max_size=60),
    st.sets(st.sampled_from(["nfc", "nfkc", "casefold", "trim"])),
)
def test_normal_forms_are_unicodes(texts, steps):
    def normal(text):
        form = "NFKC" if "nfkc" in steps else "NFC" if "nfc" in steps else None
        for _ in range(2):
            text = unicodedata.normalize(form, text) if form else text
            text = text.casefold() if "casefold" in steps else text
        return (text.strip() if "trim" in steps else text) if text.strip() else None

    assert groups(texts, steps) == numbered(map(normal, texts))
