import pandas as pd
import pytest

from statecut.datasets.designs import study_design

FILES = ["a/m1DLC_resnet50.csv", "a/m10DLC_resnet50.csv", "b/m1DLC_resnet50.csv", "b/m2.csv"]


def from_table(folder, text, files=FILES):
    (folder / "groups.csv").write_text(text)
    return study_design(files, folder / "groups.csv")


@pytest.mark.parametrize(
    ("files", "animals", "groups"),
    [
        ("a/1.csv a/2.csv b/1.csv", "a/1 a/2 b/1", "a a b"),
        ("a/m1/1.csv a/m1/2.csv a/m2/1.csv b/m3/1.csv", "a/m1 a/m1 a/m2 b/m3", "a a a b"),
        ("m1/tracks.csv m2/tracks.csv", "m1/tracks m2/tracks", "all all"),
        ("1.csv a/2.csv a/3.csv", "1 a/2 a/3", "all all all"),
    ],
)
def test_folders_give_groups_and_animals(files, animals, groups):
    design = study_design(files.split())
    assert (list(design.animal), list(design.group)) == (animals.split(), groups.split())


def test_a_table_as_people_type_it(tmp_path):
    text = "Mice\n\nGroup;Animal ID;File\nsham;007;a\\m1.mp4\nNA;7;b/m1\nsham;007;M10\n;8;m2\n"
    assert from_table(tmp_path, text).to_numpy().tolist() == [
        [FILES[0], "007", "sham"],
        [FILES[2], "7", "NA"],
        [FILES[1], "007", "sham"],
    ]


def test_a_listed_file_that_is_not_there_is_named(tmp_path):
    with pytest.warns(UserWarning, match="not among the data: .*m3"):
        design = from_table(tmp_path, "file,group\nm2,x\nm3,y\n")
    assert design.animal.tolist() == ["b/m2"] and "different animal" in design.attrs["assumed"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,cage\nm2,x\n", "needs the columns file and group"),
        ("file,group\nm2,x\nm2,y\n", "lists m2 twice"),
        ("file,group\nm2,Sham\nm10,sham\n", "spells one group in two ways"),
        ("file,group\nm1,x\n", "m1 could go with a/m1.* or b/m1"),
        ("file,group\nrat,x\n", "No file in"),
        ("file,animal,group\nm2,,x\nm10,1,y\n", "no animal for m2"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        from_table(tmp_path, text)


def test_the_table_is_found_beside_a_sheet_of_notes_and_under_details(tmp_path):
    with pd.ExcelWriter(tmp_path / "groups.xlsx") as book:
        pd.DataFrame({"Scored": ["2024-03-05"]}).to_excel(book, sheet_name="notes")
        pd.DataFrame({"file": ["m2"], "group": ["sham"]}).to_excel(book, sheet_name="mice")
    assert study_design(FILES, tmp_path / "groups.xlsx").group.tolist() == ["sham"]
    assert from_table(tmp_path, "Cohort,2\nfile,group\nm2,sham\n").group.tolist() == ["sham"]
