"""Samples, labels and images from files as users save them."""

import io
import struct
import sys
import warnings
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from hushgate import InputError, nn
from hushgate.nn._architecture import Preprocessing
from hushgate.nn._samples import files, images, labels
from support import run
from tiny_models import linear

PLAIN = Preprocessing()
X = np.array([[20, 1.5, 30], [40, 2.5, 10]])
PHOTO = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text(content, name="a.csv"):
    with open(name, "w", encoding="utf-8", newline="") as file:
        file.write(content)
    return name


def saved(pixels, name="a.png", **options):
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(name, **options)
    return name


def batch(*targets, shape=(3,), steps=PLAIN, column=None):
    return files.read(targets, column).batch(shape, steps, 4)


def truth(found, given=None, names=None):
    result = labels.true_labels(found, given, 4, names)
    return None if result is None else result.tolist()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("20,1.5,30\n40,2.5,10\n", None),
        ("x,y,z\n20,1.5,30\n40,2.5,10\n", None),
        ("\ufeffRun 3\r\n\r\na;b;c;Label\r\n20;1,5;30;3\r\n\r\n40;2,5;10;0\r\n", [3, 0]),
        ("label,1x1,1x2,1x3\n3,20,1.5,30\n0,40,2.5,10\n", [3, 0]),
        (",0,1,2,target\n0,20,1.5,30,3.0\n1,40,2.5,10,0.0\n", [3, 0]),
        ("Id,a,b,class,c\n7,20,1.5,3,30\n8,40,2.5,0,10\n", [3, 0]),
        (",0,1,2\n0,20,1.5,30\n1,40,2.5,10\n", None),
        ("# a, b, c\n2.0e+01 1.5e+00 3.0e+01\n4.0e+01 2.5e+00 1.0e+01\n# end\n", None),
        ("  20  1.5  30\r\n  40  2.5  10\r\n", None),
        ("[[20, 1.5, 30],\n [40, 2.5, 10]]", None),
        ("label,a,b,c,ID\n3,20,1.5,30,1\n0,40,2.5,10,2\n", [3, 0]),
        ("name,a,b,c\nAnn,20,1.5,30\nBob,40,2.5,10\n", None),
    ],
)
def test_a_table_gives_features_and_labels(content, expected):
    found = batch(text(content))
    assert (found.x.tolist(), truth(found)) == (X.tolist(), expected)


@pytest.mark.parametrize(
    ("content", "column"),
    [("3,20,1.5,30\n0,40,2.5,10\n", "1"), ("20,1.5,30,3\n40,2.5,10,0\n", "4")],
)
def test_an_unnamed_label_column_is_found_with_a_warning(content, column):
    with pytest.warns(RuntimeWarning, match=f"column {column} is read as the labels"):
        guessed = batch(text(content))
    for found in (guessed, batch("a.csv", column=column)):
        assert (found.x.tolist(), truth(found)) == (X.tolist(), [3, 0])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("1,77,77,2\n0,77,77,3\n", "--label-column"),
        ("77,77,77,77\n77,77,77,77\n", "4 numbers, but the model takes 3"),
        ("label,a,b\n1,77,77\n2,77,77\n", r"a.csv: .*\(2, 2\).*\(batch, 3\)"),
        ("a,b,c\n77,77,77\n77,,77\n", "line 3, column 2 .* empty"),
        ("a,b,c\n77,77,77\n77,77x,77\n", "line 3, column 2"),
        ("a,b,c\n77,red,77\n77,blue,77\n", "column 2 .* text"),
        ("label,a,b,c\n", "no samples"),
        ("77,x,77\n77,77,77\n77,77,77\n", "column 2: this is text.*\n.*remove the lines above"),
        ("# note\n77 77 77\n77 77\n", "line 3, column 3"),
        ("77 777\n77 777\n77 777\n", "not a plain number"),
        ("[[77, 77, 77], [77]]", "ragged"),
        ('[{"a": 77}]', "JSON objects"),
        ("just words\n", "no numbers|no samples"),
        (f"77,77,{'7' * 400}\n", "too large"),
    ],
)
def test_a_bad_table_is_refused_without_its_values(content, words):
    with pytest.raises(InputError, match=words) as caught:
        batch(text(content))
    assert "77" not in str(caught.value)


def test_values_are_judged_before_a_model_is_known():
    with pytest.raises(InputError, match="column 1: a number is too large"):
        files.read([text(f"id,a,b,c\n{'7' * 400},1,2,3\n")])
    with pytest.warns(RuntimeWarning, match="transparent"):
        samples = files.read([saved(np.zeros((2, 2, 4), np.uint8))])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        samples.batch((3, 2, 2), PLAIN, None)


def test_the_public_digits_are_read(shared):
    with pytest.warns(RuntimeWarning, match="column 1 is read"):
        found = files.read([shared / "onnx/mnist_100.csv"]).batch((1, 28, 28), PLAIN, 10)
    table = np.loadtxt(shared / "onnx/mnist_100.csv", delimiter=",")
    np.testing.assert_array_equal(found.x.reshape(100, -1), table[:, 1:])
    np.testing.assert_array_equal(labels.true_labels(found, None, 10, None), table[:, 0])


def test_numpy_files_and_archives():
    np.save("a.npy", np.asfortranarray(X.astype(">f4")))
    np.savez_compressed("b.npz", X=X, y=[3, 0])
    np.savez("c.npz", x_train=X[:1], x_test=X[1])
    assert batch("a.npy", "b.npz", "c.npz:x_test").x.tolist() == [*X.tolist() * 2, X[1].tolist()]
    assert (truth(batch("b.npz")), truth(batch("b.npz", "a.npy"))) == ([3, 0], None)
    assert labels.read_labels("b.npz").tolist() == [3, 0]
    with pytest.raises(InputError, match=r"c.npz:NAME.*'x_train', 'x_test'"):
        batch("c.npz")


def test_bad_numpy_files_are_refused(monkeypatch):
    np.save("pickle.npy", np.array([{}]))
    np.savez("pickle.npz", x=np.array([{}]))
    np.save("nan.npy", [[1, 2, 3], [1, np.nan, 3]])
    np.save("none.npy", np.zeros((0, 3)))
    np.savez_compressed("large.npz", np.zeros((1000, 3)))
    with zipfile.ZipFile("book.xlsx", "w") as book:
        book.writestr("sheet.xml", "")
    with open("large.npz", "rb") as whole, open("short.npz", "wb") as short:
        short.write(whole.read()[:-30])
    monkeypatch.setattr(files, "MAX_BYTES", 20_000)
    for name, words in {
        "pickle.npy": "pickled",
        "pickle.npz": "pickled",
        "nan.npy": "row 1 has a NaN",
        "none.npy": "no numbers",
        "large.npz": "unpacks to over",
        "book.xlsx": "workbook",
        "short.npz": "damaged",
        text("1,2,3", "text.npy"): "not one whole NumPy array",
        "absent.npy": "no such file",
        ".": "holds no image",
    }.items():
        with pytest.raises(InputError, match=words):
            files.read([name])


def test_labels_are_numbers_names_or_one_hot():
    found, names = batch(text("20,1.5,30\n40,2.5,10\n")), ["ant", "bee", "cat", "dog, small"]
    np.save("hot.npy", np.eye(4)[[3, 0]])
    np.save("column.npy", [[3], [0]])
    for target in (
        "hot.npy",
        "column.npy",
        text("3\n0\n", "lines.txt"),
        text(",0\n0,3\n1,0\n", "series.csv"),
        text("dog, small\nant\n", "names.txt"),
        text('file,label\na,"dog, small"\nb,ant\n', "named.csv"),
        text("a,kind\n5,3\n6,0\n", "two.csv") + ":kind",
    ):
        assert truth(found, labels.read_labels(target, names), names) == [3, 0]
    assert truth(found, np.array(["4", "1"]), ["1", "2", "3", "4"]) == [3, 0]
    for given, words in [
        ([1], "1 labels for 2"),
        ([1, 4], "sample 1 .* 0 to 3"),
        ([0.5, 1], "0 is"),
    ]:
        with pytest.raises(InputError, match=words):
            truth(found, np.array(given))
    with pytest.raises(InputError, match="3 names of classes, but the model has 4"):
        truth(found, None, names[:3])
    with pytest.warns(RuntimeWarning, match="not used.*--classes"):
        assert truth(batch(text("a,b,c,label\n1,2,3,ant\n"))) is None


def test_names_of_classes():
    assert labels.read_classes(text('\ufeffant\r\n\r\n"a, b"\r\n007\r\n')) == ["ant", "a, b", "007"]
    assert labels.read_classes(text('["ant", "bee"]', "a.json")) == ["ant", "bee"]
    assert labels.read_classes(text('{"1": "bee", "0": "ant"}', "a.json")) == ["ant", "bee"]
    with pytest.raises(InputError, match="JSON list"):
        labels.read_classes(text('{"1": "ant"}', "a.json"))


def test_an_image_takes_the_models_layout():
    name, grey = saved(PHOTO), np.asarray(Image.fromarray(PHOTO).convert("L"))
    for shape, steps, expected in [
        ((3, 6, 8), PLAIN, PHOTO.transpose(2, 0, 1)),
        ((6, 8, 3), Preprocessing(channel_axis=2), PHOTO),
        ((6, 8, 3), Preprocessing(channel_axis=2, is_bgr=True), PHOTO[..., ::-1]),
        ((1, 6, 8), PLAIN, grey[None]),
        ((6, 8), PLAIN, grey),
    ]:
        np.testing.assert_array_equal(batch(name, shape=shape, steps=steps).x[0], expected)
    assert batch(saved(grey[:, :6]), shape=(36,)).x.tolist() == [grey[:, :6].ravel().tolist()]
    with pytest.raises(InputError, match=r"\(5, 6, 8\), which are no images"):
        batch(name, shape=(5, 6, 8))


def test_every_kind_of_image_gives_the_colours_that_a_viewer_shows():
    photo, grey = Image.fromarray(PHOTO), PHOTO[..., 0]
    turned = Image.Exif()
    turned[0x0112] = 6
    thrice = np.stack([grey] * 3, -1)
    for name, expected in [
        (saved(np.rot90(PHOTO), "turned.png", exif=turned), PHOTO),
        (saved(photo.convert("P", palette=Image.Palette.ADAPTIVE), "palette.gif"), PHOTO),
        (saved(photo.convert("RGBA"), "alpha.webp", lossless=True), PHOTO),
        (saved(photo.convert("CMYK"), "print.tif"), PHOTO),
        (saved(PHOTO, "no ending", format="BMP"), PHOTO),
        (saved(grey, "grey.pgm"), thrice),
        (saved(grey.astype(np.uint16) * 257, "deep.png"), thrice),
        (saved(grey > 99, "bits.png"), 255 * (thrice > 99)),
        (photo, PHOTO),
    ]:
        np.testing.assert_array_equal(
            batch(name, shape=(6, 8, 3)).x[0], expected, err_msg=str(name)
        )
    with pytest.warns(RuntimeWarning, match="transparent"):
        found = batch(saved(np.dstack([PHOTO, 0 * grey])), shape=(6, 8, 3))
    np.testing.assert_array_equal(found.x[0], PHOTO)


def test_a_crop_keeps_the_middle_and_a_stretch_keeps_all():
    framed = np.full((40, 80), 255, np.uint8)
    framed[8:32, 28:52] = 7
    name = saved(framed)
    assert (batch(name, shape=(10, 10), steps=Preprocessing(crop=0.5)).x == 7).all()
    assert batch(name, shape=(10, 10), steps=Preprocessing(crop=1)).x[0, 5, 0] == 255
    assert batch(name, shape=(10, 10)).x.mean() == pytest.approx(framed.mean(), abs=1)
    sliver = saved(np.repeat(np.uint8([0, 90, 0]), 20_000)[None], "sliver.png")
    for crop in (0.875, 5e-324):
        assert (batch(sliver, shape=(224, 224), steps=Preprocessing(crop=crop)).x == 90).all()


def test_crops_are_those_of_torchvision():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        transforms = pytest.importorskip("torchvision.transforms")
    random, steps = np.random.default_rng(0), Preprocessing(channel_axis=2, crop=0.875)
    theirs = transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224)])
    for size in [(375, 500), (500, 333), (224, 224), (97, 301), (258, 257)]:
        photo = Image.fromarray(random.integers(0, 256, (*size, 3), np.uint8))
        ours = batch(photo, shape=(224, 224, 3), steps=steps).x[0]
        np.testing.assert_array_equal(ours, np.asarray(theirs(photo)))


def test_a_folder_is_read_in_order_and_its_folders_may_name_classes(tmp_path):
    for value, name in enumerate(["bee/2.PNG", "bee/10.png", "cat/1.bmp", ".hidden/1.png"]):
        (tmp_path / "all" / name).parent.mkdir(parents=True, exist_ok=True)
        saved(np.full((2, 2), value, np.uint8), f"all/{name}")
    text("", "all/notes.txt"), text("", "all/bee/._2.PNG")
    (tmp_path / "all/cat/loop").symlink_to(tmp_path / "all")
    found = batch("all", shape=(4,))
    assert found.x[:, 0].tolist() == [0, 1, 2]
    assert found.files == ["all/bee/2.PNG", "all/bee/10.png", "all/cat/1.bmp"]
    assert (truth(found), truth(found, None, ["ant", "bee", "cat", "dog"])) == (None, [1, 1, 2])


def claiming(side):
    """A PNG file whose header claims so many pixels a side."""
    Image.fromarray(PHOTO).save(file := io.BytesIO(), "PNG")
    data = bytearray(file.getvalue())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return data


def test_bad_images_are_refused_before_a_model_is_known(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    whole = (tmp_path / saved(noise, "whole.jpg")).read_bytes()
    for name, data, words in [
        ("short.jpg", whole[: len(whole) // 2], "damaged"),
        ("script.png", b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "none of the formats"),
        ("large.png", claiming(12_000), "scale it down"),
        ("bomb.png", claiming(1_000_000), "scale it down"),
        ("tall.png", (tmp_path / saved(np.zeros((70_000, 1), bool))).read_bytes(), "a side"),
        ("floats.tif", (tmp_path / saved(np.float32(X), "f.tif")).read_bytes(), "floats"),
    ]:
        (tmp_path / name).write_bytes(data)
        with pytest.raises(InputError, match=f"{name} .*{words}"):
            files.read([name])
    with pytest.raises(InputError, match="fewer at a time"):
        batch(*["whole.jpg"] * 6, shape=(1, 10_000, 10_000))
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(InputError, match="pip install pillow"):
        images.Picture("whole.jpg", "whole.jpg")


def test_simulate_and_infer_take_paths(tmp_path):
    model = linear((3, 6, 8))
    paths = [saved(PHOTO), tmp_path / saved(PHOTO[::-1], "b.png")]
    expected = model.simulate(np.stack([PHOTO, PHOTO[::-1]]).transpose(0, 3, 1, 2))
    np.testing.assert_array_equal(model.simulate(paths), expected)
    np.testing.assert_array_equal(model.simulate(paths[1]), expected[1:])
    logits = run(lambda s: nn.infer(s, model, paths, "logits"), protocol="plain")[1]
    np.testing.assert_array_equal(logits, expected)


def test_pixels_that_are_already_scaled_bring_a_warning():
    model, pixels = linear((8, 8)), np.arange(64.0).reshape(8, 8) * 4
    for scaled in (pixels / 255, (pixels / 255 - 0.13) / 0.31):
        with pytest.warns(RuntimeWarning, match="up to 255.*give them raw"):
            model.simulate(scaled)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for raw in (pixels + 0.5, pixels * 0, pixels[:0, None].reshape(0, 8, 8)):
            model.simulate(raw)


def test_channels_at_the_wrong_end_are_named():
    with pytest.raises(InputError, match=r"\(6, 8, 3\).*\(batch, 3, 6, 8\).*channels first"):
        linear((3, 6, 8)).simulate(PHOTO)
    with pytest.raises(InputError, match="channels last"):
        linear((6, 8, 3)).simulate(np.moveaxis(PHOTO[None], -1, -3))


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_an_archive_is_called_damaged_whatever_its_compression(method):
    np.save(array := io.BytesIO(), X)
    with zipfile.ZipFile("a.npz", "w", method) as archive:
        archive.writestr("x.npy", array.getvalue())
    with open("a.npz", "r+b") as file:
        file.seek(44)
        file.write(b"\xff" * 6)
    with pytest.raises(InputError, match=r"a\.npz is damaged"):
        files.read(["a.npz"])
