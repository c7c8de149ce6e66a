"""Reading a folder of photographs, with a folder for each class."""

import os
import unicodedata
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from statecut.core.files import natural_order
from statecut.core.threads import map_threads

MOST_PIXELS = 2**27  # in one image: above the 108 megapixels of some telephones
MOST_BYTES = 2**33  # in all the images, once read
_SYSTEM_FOLDERS = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN")
# Pillow knows these, but they are documents, data or films, or need another program to open.
_NOT_PHOTOGRAPHS = ("BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF", "ICO", "ICNS", "CUR")
_PHOTOGRAPHS_NOT_READ = (".heic", ".heif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw")


def read_images(
    folder: str | os.PathLike[str], *, grey: bool | None = None, longest_side: int | None = None
) -> tuple[np.ndarray | list[np.ndarray], np.ndarray]:
    """(images, labels) from a folder that holds a folder for each class, in `list_images` order.

    Images are upright, and (height, width), or (height, width, 3) if any has colour. They come as
    one array if all have one size, and else as a list. Values are bytes, unless a file has more
    than 8 bits: then all are float32 from 0 to 1. Transparent parts are white.

    Parameters
    ----------
    grey : True or False forces grey or colour.
    longest_side : larger images are reduced to this as they are read, which is far quicker.
    """
    paths, labels = list_images(folder)
    return load_images(paths, grey=grey, longest_side=longest_side), labels


def list_images(
    folder: str | os.PathLike[str], unlabelled: bool = False
) -> tuple[list[Path], np.ndarray]:
    """The image files in natural order (2 before 10), and the class folder that holds each.

    Images that lie directly in `folder` have the label "". They are listed if there are no class
    folders, or with `unlabelled`.
    """
    root = Path(folder).expanduser()
    if not root.is_dir():
        kind = NotADirectoryError if root.exists() else FileNotFoundError
        raise kind(f"There is no folder {folder}. Give a folder with a folder for each class.")
    files = sorted(_visible_files(root, set()), key=natural_order)
    paths = [path for path in files if path.suffix.lower() in _image_suffixes()]
    unread = [path for path in files if path.suffix.lower() in _PHOTOGRAPHS_NOT_READ]
    if unread := [path for path in unread if path.suffix.lower() not in _image_suffixes()]:
        warnings.warn(
            f"{len(unread)} files such as {unread[0]} are passed over. Convert them to JPEG.",
            stacklevel=2,
        )
    if not paths:
        raise ValueError(f"{folder} holds no images.")
    loose = [path.name for path in paths if path.parent == root]
    if 0 < len(loose) < len(paths) and not unlabelled:
        warnings.warn(
            f"{len(loose)} images in {folder}, such as {loose[0]}, are in no class folder, "
            "and are passed over.",
            stacklevel=2,
        )
        paths = [path for path in paths if path.parent != root]
    folders = ["" if path.parent == root else path.relative_to(root).parts[0] for path in paths]
    # macOS and Windows code the accents of one name differently.
    return paths, np.array([unicodedata.normalize("NFC", name) for name in folders])


def load_images(
    paths: list[Path], *, grey: bool | None = None, longest_side: int | None = None
) -> np.ndarray | list[np.ndarray]:
    """The files as `read_images` gives them."""
    if longest_side is not None and longest_side < 1:
        raise ValueError(f"longest_side must be at least 1, not {longest_side}.")
    images: list[np.ndarray] = []
    size = 0
    for first in range(0, len(paths), 32):
        batch = map_threads(lambda path: _load(path, grey, longest_side), paths[first : first + 32])
        images += batch
        size += sum(image.nbytes for image in batch)
        expected = size * len(paths) // len(images)
        if expected > MOST_BYTES:
            raise ValueError(
                f"The {len(paths):,} images would take about {expected / 2**30:.0f} GiB, past the "
                f"limit of {MOST_BYTES >> 30} GiB. Reduce them as they are read: longest_side=256."
            )
    if any(image.dtype != np.uint8 for image in images):
        images = [x / np.float32(255) if x.dtype == np.uint8 else x for x in images]
    if grey is False or any(image.ndim == 3 for image in images):
        images = [image if image.ndim == 3 else np.dstack([image] * 3) for image in images]
    return np.stack(images) if len({image.shape for image in images}) == 1 else images


@cache
def _image_suffixes() -> set[str]:
    formats = Image.registered_extensions().items()
    known = {suffix for suffix, name in formats if name in Image.OPEN}
    return known - {suffix for suffix, name in formats if name in _NOT_PHOTOGRAPHS}


def _visible_files(folder: Path, ancestors: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in ancestors:  # a link to a folder above
        return
    for entry in os.scandir(folder):
        if not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS:
            if entry.is_dir():
                yield from _visible_files(Path(entry), ancestors | {real})
            else:
                yield Path(entry)


def _load(path: Path, grey: bool | None, longest_side: int | None) -> np.ndarray:
    try:
        # Given a name, Pillow maps the file into memory, and then garbles a rotated TIFF.
        with open(path, "rb") as file, Image.open(file) as image:
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            return _pixels(image, grey, longest_side)
    except Image.DecompressionBombError:
        raise ValueError(f"{path} has more than the limit of {MOST_PIXELS:,} pixels.") from None
    except UnidentifiedImageError:
        raise ValueError(f"{path} is damaged, or is not an image.") from None
    except Exception as error:  # each of Pillow's decoders has errors of its own
        raise ValueError(f"{path} is damaged, or cannot be read ({error}).") from error


def _pixels(image: Image.Image, grey: bool | None, longest_side: int | None) -> np.ndarray:
    if longest_side:
        image.draft("L" if grey else None, (longest_side, longest_side))  # JPEG decodes less
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        full_scale = np.float32(1 if image.mode == "F" else 65535)
        image = Image.fromarray(np.asarray(image, dtype=np.float32) / full_scale)
    else:
        if image.has_transparency_data:
            image = Image.alpha_composite(
                Image.new("RGBA", image.size, "white"), image.convert("RGBA")
            )
        mode = "L" if grey or image.mode in ("1", "L") else "RGB"
        image = image if image.mode == mode else image.convert(mode)
    if longest_side:
        image.thumbnail((longest_side, longest_side))
    pixels = np.array(image)
    # Grey pictures are often stored as colour. The first test spares real colour the second.
    if pixels.ndim == 3 and all(
        (p[..., 1:] == p[..., :1]).all() for p in (pixels[::8, ::8], pixels)
    ):
        return np.ascontiguousarray(pixels[..., 0])
    return pixels
