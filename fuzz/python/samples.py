"""A model's samples, their labels and the names of its classes."""

import io
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from changes import changed_table
from PIL import Image

from hushgate import InputError
from hushgate.nn._architecture import Preprocessing
from hushgate.nn._samples import images, labels

SHAPES = [(4,), (3,), (1, 2, 2), (3, 2, 2), (2, 2, 4), (1,)]
mutate = changed_table
# A few bytes may claim a large image, and decoding those would take all the time.
images.MAX_PIXELS = 1 << 16


def seeds():
    x = np.arange(8).reshape(2, 4)
    texts = ["id,a,b,c,d,label\n1,0.5,2,3,4,cat\n2,5,6,7,8,dog\n", "# x\n1 2 3 4 0\n5 6 7 8 1\n"]
    texts += [",0,1,2,3\n0,1,2,3,4\n", "[[1, 2, 3, 4]]", '{"0": "cat", "1": "dog"}', "cat\n1\n"]
    files = [text.encode() for text in texts]
    for save in (
        lambda file: np.save(file, x),
        lambda file: np.savez(file, x=x, y=np.eye(2)),
        lambda file: np.savez_compressed(file, x=x, y=["cat", "dog"]),
    ):
        save(file := io.BytesIO())
        files.append(file.getvalue())
    for method in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
            archive.writestr("x.npy", files[len(texts)])
        files.append(file.getvalue())
    upright = Image.Exif()
    upright[0x112] = 6
    kinds = "JPEG RGB,PNG P,PNG I;16,PNG LA,WEBP RGBA,TIFF CMYK,TIFF F,BMP 1,GIF P,PPM L"
    for format, mode in map(str.split, kinds.split(",")):
        Image.new(mode, (3, 2)).save(file := io.BytesIO(), format, exif=upright)
        files.append(file.getvalue())
    return (bytes([use, 0]) + file for use in range(3) for file in files)


def check(data):
    if len(data) < 2:
        return
    use, shape = data[0] % 3, SHAPES[data[1] % len(SHAPES)]
    name, names = "x.json" if data[0] & 4 else "x", ["cat", "dog"] if data[0] & 8 else None
    Path(name).write_bytes(data[2:])
    with suppress(InputError):
        if use == 0:
            labels.read_classes(name)
            return
        np.save("two.npy", np.zeros((2, *shape)))
        samples = labels.read_labelled(
            *([[name]] if use == 1 else [["two.npy"], name]), names=names
        )
        assert samples.own_shape is not None
        batch = samples.batch(shape, Preprocessing(crop=0.9 * (data[1] >> 7)), 2)
        assert batch.x.shape[1:] == shape
        found = labels.true_labels(batch, samples.labels, 2, names)
        assert found is None or len(found) == len(batch.x)
