import os
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from statecut import BehaviourModel, HybridSystem, RecordingSegmenter, limit_threads, read_sequence
from statecut.datasets.simulated_animals import simulated_animals, write_study
from statecut.reports import study as study_module
from statecut.reports.study import Study


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_study(folder, n_each=3, n_frames=600, random_state=0)
    return folder / "*" / "*.csv"


def lengths(sample):
    return [len(recording.signal) for recording in sample.values()]


def test_a_small_study_is_sampled_whole_and_read_once(files, monkeypatch):
    study = Study(files)
    assert lengths(study.sample()) == [600] * 6 and study.sample_is_whole
    monkeypatch.delattr(study_module, "read_labelled")
    assert list(study.map(lambda name, recording: name)) == list(study.paths)


@pytest.mark.parametrize(("room", "reads"), [(3e8, 6), (200_000, 6 + 4 + 1), (0, 6 + 6 + 1)])
def test_files_are_read_again_only_if_there_was_no_room_for_them(files, monkeypatch, room, reads):
    read, paths = study_module.read_labelled, []
    monkeypatch.setattr(study_module, "_BYTES_KEPT", room)
    monkeypatch.setattr(
        study_module, "read_labelled", lambda *own, **more: paths.append(own) or read(*own, **more)
    )
    study = Study(files)
    with limit_threads(1):
        study.sample(600)
        assert list(study.map(lambda name, recording: len(recording.signal))) == [600] * 6
    assert len(study.read(list(study.paths)[-1]).signal) == 600
    assert len(paths) == reads


def test_a_large_study_gives_stretches_from_all_through_it(files, monkeypatch):
    monkeypatch.setattr(study_module, "_SAMPLED_FILES", 4)
    monkeypatch.setattr(study_module, "_SAMPLED_BYTES", 0)
    study = Study(files)
    sample = study.sample(400)
    assert lengths(sample) == [100] * 4 and not study.sample_is_whole
    assert [name.split("/")[0] for name in sample] == ["control"] * 2 + ["treated"] * 2
    assert np.ptp([recording.signal.index[0] for recording in sample.values()]) > 250
    for name, recording in sample.items():
        assert recording.signal.equals(read_sequence(study.paths[name]).loc[recording.signal.index])
    assert list(study.map(lambda name, recording: len(recording.signal))) == [600] * 6


def test_the_sample_holds_the_labelled_stretches_and_short_files_whole(tmp_path):
    tracks, labels = simulated_animals(2000, random_state=0)
    labels[50:1900] = labels[1950:] = None
    tracks.assign(behaviour=labels).to_csv(tmp_path / "long.csv")
    tracks.assign(behaviour=labels)[:50].to_csv(tmp_path / "short.csv")
    sample = Study(tmp_path, label="behaviour").sample(350)
    assert lengths(sample) == [300, 50] and sample["long.csv"].labels.notna().sum() == 100
    signal = sample["long.csv"].signal
    assert signal.attrs["breaks"] == list(signal.index[1:][np.diff(signal.index) > 1]) != []


def test_a_point_that_one_file_never_has_is_missing_there(tmp_path):
    tracks = simulated_animals(100, random_state=0).tracks
    tracks.assign(nose_x=np.nan, nose_y=np.nan).to_csv(tmp_path / "a.csv")
    tracks.to_csv(tmp_path / "b.csv")
    first, second = Study(tmp_path).map(lambda name, recording: recording.signal)
    assert list(first) == list(second) and first.nose_x.isna().all()


def test_a_faulty_file_is_named(files, tmp_path):
    (tmp_path / "empty.csv").touch()
    with pytest.raises(ValueError, match=r"empty\.csv"):
        Study([files, tmp_path / "empty.csv"]).sample()


def test_dask_gives_the_local_result_though_a_worker_is_lost(files, tmp_path):
    home = os.getpid()

    def usage(segmenter, name, recording):
        if os.getpid() != home and "treated_1" in name and not (tmp_path / "lost").exists():
            (tmp_path / "lost").touch()
            os._exit(1)
        return segmenter.label(recording.signal).groupby("label").probability.agg(["size", "sum"])

    study = Study(files)
    sample = study.sample(1800)
    segmenter = RecordingSegmenter(BehaviourModel(4, systems=HybridSystem(2))).fit(
        [one.signal for one in sample.values()]
    )
    local = pd.concat(study.map(partial(usage, segmenter)))
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        with Client(cluster), joblib.parallel_config(backend="dask"):
            assert home not in study.map(lambda name, recording: os.getpid())
        there = Study(files, scheduler=cluster.scheduler_address)
        assert all(
            one.signal.equals(sample[name].signal) for name, one in there.sample(1800).items()
        )
        remote = pd.concat(there.map(partial(usage, segmenter)))
    assert (tmp_path / "lost").exists()
    pd.testing.assert_frame_equal(remote, local, check_exact=True)


def test_a_models_channel_is_read_even_where_it_looks_like_something_else(tmp_path):
    file = tmp_path / "1.csv"
    file.write_text(
        "time,a,packet,phase\n" + "".join(f"{k / 8},{k % 3},{k},2\n" for k in range(20))
    )
    assert list(Study(file).read("1.csv").signal) == ["a"]
    assert list(Study(file, ["phase", "a", "packet"]).read("1.csv").signal) == [
        "phase",
        "a",
        "packet",
    ]
