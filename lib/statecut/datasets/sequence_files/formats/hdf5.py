"""HDF5 through h5py, which unlike PyTables unpickles nothing as it opens a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from statecut.datasets.sequence_files.source import RefusalError, Source, check_size, damage_named

_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def claims(source: Source) -> bool:
    """A block of the user's own may come first."""
    return any(source.head.startswith(_SIGNATURE, start) for start in (0, 512, 1024, 2048))


@contextmanager
def opened(source: Source) -> Iterator[Any]:
    """A file that refers to no other, and whose arrays are within the limit once unpacked."""
    import h5py

    with damage_named("an HDF5 file"):
        file = h5py.File(source.path if source.content is None else source.open(), "r")
    with file:
        with damage_named("an HDF5 file"):
            _check(file)
        try:
            yield file
        except (OSError, LookupError, TypeError, AttributeError, RuntimeError) as error:
            with damage_named("laid out as its format should be"):
                raise error


def datasets(file: Any) -> dict[str, Any]:
    import h5py

    found: dict[str, Any] = {}
    file.visititems(lambda name, item: found.update({name: item}))
    return {name: item for name, item in found.items() if isinstance(item, h5py.Dataset)}


def variables(file: Any) -> dict[str, np.ndarray]:
    """Every array, by its path, and the numbers among the file's attributes."""
    arrays = {name: values(item) for name, item in datasets(file).items() if item.size}
    kinds = {name: file.attrs.get_id(name).dtype.kind for name in file.attrs}
    numbers = {name: np.asarray(file.attrs[name]) for name in kinds if kinds[name] in "iuf"}
    return {name: own for name, own in numbers.items() if own.size == 1} | arrays


def values(dataset: Any) -> np.ndarray:
    import h5py

    if h5py.check_string_dtype(dataset.dtype):
        return np.asarray(dataset.asstr("utf-8", "replace")[()], dtype=str)
    return np.asarray(dataset[()])


def text(attribute: Any) -> str:
    return attribute.decode("utf-8", "replace") if isinstance(attribute, bytes) else str(attribute)


def _check(file: Any) -> None:
    import h5py

    links: dict[str, Any] = {}
    file.visititems_links(lambda name, link: links.update({name: link}))
    outside = [name for name, link in links.items() if isinstance(link, h5py.ExternalLink)]
    size = 0
    for name, dataset in {} if outside else datasets(file).items():
        outside += [name] * bool(dataset.external or dataset.is_virtual)
        cells = max(dataset.size or 0, np.prod(dataset.chunks or 0, dtype=float))
        size += cells * dataset.dtype.itemsize
        for code in _filters(dataset):
            if not h5py.h5z.filter_avail(code):
                raise RefusalError(
                    f"{name!r} is compressed by a plug-in such as Blosc (HDF5 filter {code}). "
                    "Save it with zlib, or with no compression."
                )
    if outside:
        raise RefusalError(f"{outside[0]!r} lies in another file. Save the data in one file.")
    check_size(size)


def _filters(dataset: Any) -> list[int]:
    properties = dataset.id.get_create_plist()
    return [properties.get_filter(k)[0] for k in range(properties.get_nfilters())]
