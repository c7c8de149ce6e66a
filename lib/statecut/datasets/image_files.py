"""Reading a folder of photographs, with a folder for each class."""

import os
import re
import unicodedata
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from statecut.core.files import natural_order
from statecut.core.threads import map_threads
from statecut.datasets.sequence_files.formats.unread import unread_format
from statecut.datasets.sequence_files.source import RefusalError

MOST_PIXELS = 2**27  # in one image: above the 108 megapixels of some telephones
MOST_BYTES = 2**33  # in all the images, once read
_SYSTEM_FOLDERS = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN")
# Pillow knows these, but they are documents, data or films, or need another program to open.
_NOT_PHOTOGRAPHS = ("BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF", "ICO", "ICNS", "CUR")
_HEIF_SUFFIXES = {".heic", ".heif", ".hif"}
_HEIF_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")
_NOT_READ = {
    (".dcm", ".dicom", ".ima"): "DICOM is not read: load it with pydicom, and pass the arrays",
    (".nii", ".nii.gz"): "NIfTI is not read: load it with nibabel, and pass the arrays",
    (".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"): (
        "Camera raw files are not read: convert them to JPEG or TIFF"
    ),
    (".czi", ".nd2", ".lif", ".jxl"): "This format is not read: convert it to TIFF",
}
_SUBFILE_TYPE, _DESCRIPTION = 254, 270  # TIFF tags
_PREVIEW_OR_MASK = 0b101  # of the subfile type


def read_images(
    folder: str | os.PathLike[str], *, grey: bool | None = None, longest_side: int | None = None
) -> tuple[np.ndarray | list[np.ndarray], np.ndarray]:
    """(images, labels) from a folder that holds a folder for each class, in `list_images` order.

    Images are upright, and (height, width), or (height, width, 3) if any has colour. They come as
    one array if all have one size, and else as a list. Values are bytes, unless a file has more
    than 8 bits: then all are float32 from 0 to 1. Transparent parts are white. A TIFF of several
    pages is a volume, of (pages, height, width).

    Parameters
    ----------
    grey : True or False forces grey or colour.
    longest_side : larger images are reduced to this as they are read, which is far quicker.

    Examples
    --------
    >>> from pathlib import Path
    >>> from PIL import Image
    >>> for name in ("ada", "ben"):
    ...     Path("people", name).mkdir(parents=True)
    ...     Image.new("L", (30, 40)).save(f"people/{name}/1.png")
    >>> images, labels = read_images("people")
    >>> images.shape, labels.tolist()
    ((2, 40, 30), ['ada', 'ben'])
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
    if not paths:
        raise ValueError(f"{folder} holds no images that can be read.{_way_on(files)}")
    if any(path.parent != root for path in paths):
        _check_classes(root, files, paths, unlabelled)
    if unread := [file for file in files if _why_unread(file)]:
        warnings.warn(
            f"{len(unread)} files such as {unread[0]} are passed over. {_why_unread(unread[0])}.",
            stacklevel=2,
        )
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
    stacks: list[np.ndarray] = []  # each of (pages, height, width), with colours last
    size = 0
    for first in range(0, len(paths), 32):
        batch = map_threads(lambda path: _load(path, grey, longest_side), paths[first : first + 32])
        stacks += batch
        size += sum(image.nbytes for image in batch)
        expected = size * len(paths) // len(stacks)
        if expected > MOST_BYTES:
            raise ValueError(
                f"The {len(paths):,} images would take about {expected / 2**30:.0f} GiB, past the "
                f"limit of {MOST_BYTES >> 30} GiB. Reduce them as they are read: longest_side=256."
            )
    kinds = {len(stack) > 1: path for stack, path in zip(stacks, paths, strict=True)}
    if len(kinds) > 1:
        raise ValueError(
            f"{kinds[True]} is a stack of pages, but {kinds[False]} is one image. "
            "Save each page to a file of its own, or keep volumes and images apart."
        )
    images = [stack if len(stack) > 1 else stack[0] for stack in _alike(stacks, grey is False)]
    return np.stack(images) if len({image.shape for image in images}) == 1 else images


def _alike(stacks: list[np.ndarray], coloured: bool) -> list[np.ndarray]:
    """All get the depth of the deepest, and colour if any has it."""
    if any(stack.dtype != np.uint8 for stack in stacks):
        stacks = [x / np.float32(255) if x.dtype == np.uint8 else x for x in stacks]
    if coloured or any(stack.ndim == 4 for stack in stacks):
        stacks = [x if x.ndim == 4 else np.stack([x] * 3, axis=-1) for x in stacks]
    return stacks


def _check_classes(root: Path, files: list[Path], paths: list[Path], unlabelled: bool) -> None:
    """A class that is lost would have its images taken for another's."""
    read = {path.relative_to(root).parts[0] for path in paths}
    for folder in sorted(own for own in root.iterdir() if own.is_dir() and _is_visible(own.name)):
        if folder.name not in read:
            inside = [file for file in files if file.is_relative_to(folder)]
            message = f"The class folder {folder} holds no image that can be read.{_way_on(inside)}"
            if inside and not unlabelled:
                raise ValueError(f"{message} If it is no class, move it elsewhere.")
            warnings.warn(message, stacklevel=3)


def _why_unread(file: Path) -> str | None:
    return next((why for ends, why in _NOT_READ.items() if file.name.lower().endswith(ends)), None)


def _way_on(files: list[Path]) -> str:
    """What the files are, if they are images that are not read. DICOM needs no suffix."""
    for file in files[:100]:
        if why := _why_unread(file):
            return f" It has {file.name}. {why}."
        if file.is_file():
            with open(file, "rb") as stream:
                found = unread_format(stream.read(400))
            if found and found[0] in ("a DICOM file", "a NIfTI file"):
                return f" {file.name} is {found[0]}, which is not read. {found[1]}."
    return f" It has {files[0].name}." if files else ""


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS


@cache
def _enable_heif() -> None:
    from pillow_heif import register_heif_opener

    register_heif_opener()


@cache
def _image_suffixes() -> set[str]:
    formats = Image.registered_extensions().items()
    known = {suffix for suffix, name in formats if name in Image.OPEN}
    return _HEIF_SUFFIXES | known - {suffix for suffix, name in formats if name in _NOT_PHOTOGRAPHS}


def _visible_files(folder: Path, ancestors: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in ancestors:  # a link to a folder above
        return
    for entry in os.scandir(folder):
        if _is_visible(entry.name):
            if entry.is_dir():
                yield from _visible_files(Path(entry), ancestors | {real})
            else:
                yield Path(entry)


def _load(path: Path, grey: bool | None, longest_side: int | None) -> np.ndarray:
    """The file's pages, of which all but a TIFF have one."""
    try:
        # Given a name, Pillow maps the file into memory, and then garbles a rotated TIFF.
        with open(path, "rb") as file:
            if file.peek(12)[4:12].startswith(_HEIF_BRANDS):
                _enable_heif()
            with Image.open(file) as image:
                pages = [_pixels(page, grey, longest_side)[None] for page in _pages(image)]
    except Image.DecompressionBombError:
        raise ValueError(f"{path} has more than the limit of {MOST_PIXELS:,} pixels.") from None
    except RefusalError as error:
        raise ValueError(f"{path} {error}") from None
    except UnidentifiedImageError:
        way_on = _way_on([path])
        cause = (
            f"cannot be read.{way_on}"
            if "not read" in way_on
            else "is damaged, or is not an image."
        )
        raise ValueError(f"{path} {cause}") from None
    except Exception as error:  # each of Pillow's decoders has errors of its own
        raise ValueError(f"{path} is damaged, or cannot be read ({error}).") from error
    return pages[0] if len(pages) == 1 else np.concatenate(_alike(pages, coloured=False))


def _pages(image: Image.Image) -> Iterator[Image.Image]:
    sizes = {0: image.size}
    if isinstance(image, TiffImageFile) and image.is_animated:
        about = str(image.tag_v2.get(_DESCRIPTION, ""))
        sizes = {
            image.tell(): image.size
            for _ in ImageSequence.Iterator(image)
            if not image.tag_v2.get(_SUBFILE_TYPE, 0) & _PREVIEW_OR_MASK
        } or sizes
        channels = re.search(r'\bchannels=(\d+)|SizeC="(\d+)"', about)  # ImageJ's and OME's
        if channels and 1 < int(channels[1] or channels[2]) < len(sizes) and image.mode != "RGB":
            raise RefusalError("has pages for both channels and depth. Save each channel apart.")
        if len(set(sizes.values())) > 1:
            raise RefusalError("has pages of different sizes. Save each to a file of its own.")
    if sum(width * height for width, height in sizes.values()) > MOST_PIXELS:
        raise Image.DecompressionBombError
    for page in sizes:
        if isinstance(image, TiffImageFile):
            image.seek(page)
        yield image.copy() if len(sizes) > 1 else image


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
