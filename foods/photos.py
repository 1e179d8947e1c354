"""Photos as phones save them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps

from ..files.errors import InputError

FORMATS = ("JPEG", "PNG", "HEIF", "WEBP", "AVIF", "GIF", "BMP", "TIFF")
LONGEST_SIDE_PX = 512  # more than any encoder looks at
MOST_PIXELS = 120e6  # as decoded; a JPEG of any size is decoded at an eighth, far below this
FOCAL_LENGTHS_MM = (10, 400)  # a camera that does not know writes 0

pillow_heif.register_heif_opener()  # what an iPhone saves


def is_photo(path: Path) -> bool:
    return Image.registered_extensions().get(path.suffix.lower()) in FORMATS


def is_depth_picture(path: Path) -> bool:
    """Whether it has one channel of more than 8 bits, as depth has and no phone's photo."""
    with _opened(path) as image:
        return image.mode.startswith(("I", "F"))


def photo_size(path: Path) -> tuple[int, int]:
    """Its upright width and height."""
    with _opened(path) as image:
        on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if on_its_side else image.size


def focal_length_mm(path: Path) -> float | None:
    """Its equivalent on 35 mm film, if stated. Nothing else of a photo's tags is ever kept."""
    with _opened(path) as image:
        stated = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.FocalLengthIn35mmFilm)
    known = isinstance(stated, int) and FOCAL_LENGTHS_MM[0] <= stated <= FOCAL_LENGTHS_MM[1]
    return stated if known else None


def read_photo(path: Path, longest_px: int = LONGEST_SIDE_PX) -> np.ndarray:
    """Upright uint8 RGB of a modest size, with anything transparent laid on white."""
    with _opened(path) as image:
        image.draft("RGB", (longest_px, longest_px))
        if image.width * image.height > MOST_PIXELS:
            raise ValueError(f"it has over {MOST_PIXELS / 1e6:.0f} million pixels")
        return _as_rgb(ImageOps.exif_transpose(image), longest_px)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            yield image
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check its name.") from error
    except Exception as error:  # each decoder fails in its own way
        cause = (
            "its format is unknown" if isinstance(error, Image.UnidentifiedImageError) else error
        )
        raise InputError(f"{path} cannot be read ({cause}). Save it as JPEG or PNG.") from error


def _as_rgb(image: Image.Image, longest_px: int) -> np.ndarray:
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((longest_px, longest_px))
    white = Image.new("RGBA", image.size, "white")
    return np.asarray(Image.alpha_composite(white, image.convert("RGBA")).convert("RGB"))
