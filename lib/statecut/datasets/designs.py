"""Which animal and which group each recording of a study belongs to."""

import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path, PurePosixPath

import pandas as pd

from statecut.datasets.cell_tables import read_cells
from statecut.datasets.file_names import match_names
from statecut.datasets.recordings import find_recordings

_HEADINGS = {
    "file": ("file", "filename", "recording", "path", "video", "name"),
    "animal": ("animal", "animalid", "subject", "subjectid", "mouse", "rat", "participant", "id"),
    "group": ("group", "condition", "treatment", "genotype"),
}
_ONE_GROUP = "all"


def find_study(data: object, labels: object = None, table: object = None) -> dict[str, Path]:
    """The recordings by name, without the label files and the table of groups among them.

    Examples
    --------
    >>> for name in ("mouse.csv", "groups.csv"):
    ...     Path(name).touch()
    >>> list(find_study("*.csv", table="groups.csv"))
    ['mouse.csv']
    """
    others = [*labels] if isinstance(labels, list | tuple) else [labels]
    if table and not (path := Path(str(table)).expanduser()).is_file():
        raise FileNotFoundError(f"No table of groups is at {table}, which is {path.absolute()}.")
    return find_recordings(data, [*others, table])


def study_design(
    recordings: Iterable[str], table: str | PathLike[str] | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """The `file`, `animal` and `group` of each recording, from a table or else from the folders.

    Parameters
    ----------
    recordings : their names, as in `Study.paths`.
    table : a spreadsheet or text file with the columns file and group, and animal if an animal
        has several files. Recordings that it leaves out, or gives no group, are left out. Without
        one, `control/m1.csv` and `control/m1/day2.csv` are both of the group control, and the
        animal control/m1. Folders of one animal each are no groups.
    encoding : the table's, if it is neither Unicode nor Western European.

    Returns
    -------
    The table. Where it was not told the animals, `attrs["assumed"]` says what it took for them.

    Examples
    --------
    >>> study_design(["sham/1.csv", "sham/2.csv", "drug/1.csv", "drug/2.csv"]).group.tolist()
    ['sham', 'sham', 'drug', 'drug']
    """
    names = list(recordings)
    return _from_table(names, Path(table).expanduser(), encoding) if table else _from_folders(names)


def _from_folders(names: list[str]) -> pd.DataFrame:
    parts = [PurePosixPath(name).parts for name in names]
    animals = ["/".join(own[:2]) for own in parts]
    stems = [
        _stem(animal) if len(own) < 3 else animal
        for animal, own in zip(animals, parts, strict=True)
    ]
    design = pd.DataFrame({"file": names, "animal": stems, "group": [own[0] for own in parts]})
    in_folders = all(len(own) > 1 for own in parts)
    if not in_folders or design.groupby("group").animal.nunique().max() < 2:
        design = design.assign(animal=list(map(_stem, names)), group=_ONE_GROUP)
    each = "file" if design.animal.is_unique else "folder or file within it"
    design.attrs["assumed"] = f"Each folder is taken for a group, and each {each} for an animal."
    return design


def _stem(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)


def _columns(names: Iterable[str]) -> dict[str, str | None]:
    folded = {"".join(filter(str.isalnum, name.casefold())): name for name in names}
    return {
        role: next((folded[word] for word in words if word in folded), None)
        for role, words in _HEADINGS.items()
    }


def _from_table(names: list[str], path: Path, encoding: str | None) -> pd.DataFrame:
    cells = read_cells(path, lambda row: sum(map(bool, _columns(row).values())) > 1, encoding)
    columns = _columns(cells)
    if columns["file"] is None or columns["group"] is None:
        raise ValueError(f"{path} needs the columns file and group, but has {list(cells)}.")
    rows = pd.DataFrame({role: cells[name] for role, name in columns.items() if name is not None})
    rows = rows[rows.file != ""].drop_duplicates()
    rows["file"] = rows.file.str.replace("\\", "/")
    if (twice := rows.file.duplicated()).any():
        raise ValueError(f"{path} lists {rows.file[twice].iloc[0]} twice, in different ways.")
    for role in rows.columns.intersection(["animal", "group"]):
        bare = (
            rows[role].str.normalize("NFKC").str.casefold().str.replace(r"\s|\.$", "", regex=True)
        )
        for _, spellings in rows[role].groupby(bare):
            if spellings.nunique() > 1:
                raise ValueError(f"{path} spells one {role} in two ways: {sorted(set(spellings))}.")

    listed = rows.file.tolist()
    exact = {name: name for name in names if name in listed}
    rest = ([name for name in own if name not in exact] for own in (names, listed))
    matches = pd.Series(exact | match_names(*rest), dtype=str)
    if matches.empty:
        raise ValueError(f"No file in {path}, such as {listed[:3]}, is a recording: {names[:3]}.")
    if unused := sorted(set(listed) - set(matches)):
        warnings.warn(
            f"{path} lists files that are not among the data: {unused[:5]}.", stacklevel=3
        )
    design = rows.merge(pd.DataFrame({"file": matches, "name": matches.index})).query("group != ''")
    if design.empty:
        raise ValueError(f"{path} gives no recording a group.")
    if "animal" not in design or (design.animal == "").all():
        design["animal"] = design.name.map(_stem)
        design.attrs["assumed"] = "Each file is taken for a different animal."
    elif (unnamed := design.animal == "").any():
        raise ValueError(f"{path} gives no animal for {design.file[unnamed].iloc[0]}.")
    return design.assign(file=design.name)[list(_HEADINGS)].reset_index(drop=True)
