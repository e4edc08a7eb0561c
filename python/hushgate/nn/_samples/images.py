"""Image files as a model's samples, with values from 0 to 255.

Resizing and cropping follow torchvision's `Resize` and `CenterCrop` on Pillow images, to the pixel.
"""

import io
import math
import re
import struct
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from hushgate._array.clear import Array, Shape
from hushgate._caller import warn
from hushgate._errors import InputError
from hushgate.nn._architecture import Preprocessing

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS, MAX_SIDE = 1 << 27, 1 << 16
HEAD_BYTES = 16

# Pillow knows many more, and would hand some of them to other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")
# HEIC cannot be read, but a folder's photos must not be skipped in silence.
_NAME = re.compile(r"\.(jpe?g|jfif|png|webp|avif|tiff?|bmp|gif|p[bgpn]m|hei[cf])$", re.IGNORECASE)
_HEAD = re.compile(
    rb"\xff\xd8\xff|\x89PNG|RIFF....WEBP|\0...ftyp|II\*\0|MM\0\*|BM....\0\0|GIF8[79]a|P[1-6]\n",
    re.DOTALL,
)
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_LEAST_CROP = 2**-10
_MAX_RESIZED_PIXELS = 1 << 24


def is_image(path: str, head: bytes = b"") -> bool:
    """By its name, or by its first bytes."""
    return bool(_NAME.search(path) or _HEAD.match(head))


class Picture:
    """An image that was seen to decode. Its pixels are not kept, since a folder's may not fit."""

    def __init__(self, name: str, source: "str | bytes | Image") -> None:
        self.name, self._source = name, source
        image = self._decoded(is_trial=True)
        # Here, and not beside a model, whose owner could otherwise ask for the warning.
        if image.has_transparency_data and not np.asarray(image.convert("RGBA"))[..., 3].all():
            warn("an image is transparent in places; the colours hidden there are used")

    @property
    def own_shape(self) -> Shape:
        """With channels first."""
        image = self._decoded()
        return (1 if image.mode in ("1", "L", "LA") else 3, image.height, image.width)

    def fit(
        self, shape: Shape, preprocessing: Preprocessing, classes: int | None
    ) -> tuple[Array, None]:
        """A batch of one."""
        channels, height, width, is_last = _layout(shape, preprocessing.channel_axis)
        image = self._decoded()
        if image.has_transparency_data:
            image = image.convert("RGBA")
        image = _resized(image.convert(_MODES[channels]), width, height, preprocessing.crop)
        pixels = np.asarray(image).reshape(height, width, channels)
        if preprocessing.is_bgr and channels > 1:
            pixels = pixels[..., [2, 1, 0, 3][:channels]]
        return (pixels if is_last else pixels.transpose(2, 0, 1)).reshape(1, *shape), None

    def _decoded(self, is_trial: bool = False) -> "Image":
        """Upright, with 8 bits a channel."""
        try:
            from PIL import Image, ImageOps
        except ImportError:
            raise InputError(
                "reading images needs `pip install pillow`, or `pip install 'hushgate[nn]'`"
            ) from None
        source = io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source
        too_large = InputError(
            f"{self.name} has over {MAX_PIXELS:,} pixels, or {MAX_SIDE:,} a side; scale it down"
        )
        if isinstance(source, Image.Image):
            self.size = source.size
            return self._in_8_bits(ImageOps.exif_transpose(source))
        Image.init()
        try:
            with warnings.catch_warnings():
                # Of sizes below our limit, and of damaged metadata.
                warnings.filterwarnings("ignore", module="PIL")
                with Image.open(source, formats=[x for x in _FORMATS if x in Image.OPEN]) as file:
                    if file.width * file.height > MAX_PIXELS or max(file.size) > MAX_SIDE:
                        raise too_large
                    self.size = file.size
                    if is_trial:
                        file.draft(None, (1, 1))
                    image = ImageOps.exif_transpose(file)
        except Image.DecompressionBombError:
            raise too_large from None
        except InputError:
            raise
        except (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error) as error:
            if reason := getattr(error, "strerror", None):
                raise InputError(f"{self.name} cannot be read ({reason})") from None
            raise InputError(
                f"{self.name} is damaged, or in none of the formats {', '.join(_FORMATS)}; "
                "save it again as PNG or JPEG"
            ) from None
        return self._in_8_bits(image)

    def _in_8_bits(self, image: "Image") -> "Image":
        """Pillow's own conversion would clip 16 bits, and so make nearly everything white."""
        from PIL import Image

        if image.mode[0] not in "IF" and image.mode != "LAB":
            return image
        values: Any = np.asarray(image)
        if image.mode[0] != "I" or values.min() < 0 or values.max() >= 1 << 16:
            raise InputError(
                f"{self.name} has floats, 32-bit integers or Lab colours; save its values as .npy"
            )
        return Image.fromarray(((values.astype(np.uint32) + 128) // 257).astype(np.uint8))


def _layout(shape: Shape, channel_axis: int) -> tuple[int, int, int, bool]:
    """The channels, height and width of a model's images, and whether channels come last."""
    match shape:
        case (height, width, channels) if channels in _MODES and (
            channel_axis == 2 or height not in _MODES
        ):
            return channels, height, width, True
        case (channels, height, width) if channels in _MODES:
            return channels, height, width, False
        case (length,) | (1, length) if math.isqrt(length) ** 2 == length:
            return 1, math.isqrt(length), math.isqrt(length), False
        case (height, width) if height > 1:
            return 1, height, width, False
    raise InputError(f"the model takes samples of the shape {shape}, which are no images")


def _resized(image: "Image", width: int, height: int, crop: float) -> "Image":
    from PIL.Image import Resampling

    if not crop:
        return image.resize((width, height), Resampling.BILINEAR)
    # The least size that keeps the proportions, and of which the crop is the given part.
    wide, tall = (math.floor(side / max(crop, _LEAST_CROP)) for side in (width, height))
    if wide * image.height >= tall * image.width:
        tall = wide * image.height // image.width
    else:
        wide = tall * image.width // image.height
    left, top = round((wide - width) / 2), round((tall - height) / 2)
    right, bottom = left + width, top + height
    if wide * tall <= _MAX_RESIZED_PIXELS:
        return image.resize((wide, tall), Resampling.BILINEAR).crop((left, top, right, bottom))
    # A sliver would grow to gigabytes, so only what stays is resized.
    across, down = image.width, image.height
    box = (left * across / wide, top * down / tall, right * across / wide, bottom * down / tall)
    return image.resize((width, height), Resampling.BILINEAR, box)
