import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_mutual_info_score, homogeneity_score

from statecut import BehaviourModel, HybridSystem, RecordingSegmenter, load
from statecut.datasets.simulated_animals import simulated_animals
from statecut.datasets.simulated_motion import switching_rotations

MICE = [simulated_animals(2000, size=size, corners=True, random_state=size) for size in (40, 80)]
TRACKS, LABELS = [mouse.tracks for mouse in MICE], [mouse.labels for mouse in MICE]
TRUTH = np.concatenate(LABELS)


def with_break(tracks):
    broken = pd.concat([tracks[:900], tracks[1300:]])
    broken.attrs["breaks"] = [1300]
    return broken


@pytest.mark.parametrize("model", [BehaviourModel(8), HybridSystem()])
def test_behaviours_are_split_by_neither_size_nor_place(model):
    found = np.concatenate(RecordingSegmenter(model).fit_predict(TRACKS))
    assert homogeneity_score(TRUTH, found) > 0.7
    is_left = np.concatenate([tracks.back_x.ffill() < 360 for tracks in TRACKS])
    for nuisance in (np.arange(4000) // 2000, is_left):
        assert adjusted_mutual_info_score(nuisance, found) < 0.08


def test_most_points_lost():
    tracks, truth = simulated_animals(3000, lost=0.6, random_state=0)
    found = RecordingSegmenter(BehaviourModel(8)).fit_predict(tracks)
    assert homogeneity_score(truth, found) > 0.55
    assert np.median(np.diff(np.flatnonzero(np.diff(found)))) > 15


def test_labels_are_handed_on_across_a_break_and_saved(tmp_path):
    lesson = np.delete(LABELS[0], range(900, 1300))
    segmenter = RecordingSegmenter(BehaviourModel())
    segmenter.fit([with_break(TRACKS[0]), TRACKS[1]], [lesson, None]).save(tmp_path / "model")
    table = load(tmp_path / "model").label(TRACKS[1])
    assert list(table) == ["label", "probability", "system", "system_probability"]
    assert_array_equal(table.label, segmenter.predict(TRACKS[1]))
    assert (table.label == LABELS[1]).mean() > 0.8 and table.probability.mean() > 0.7
    with pytest.raises(ValueError, match=r"1600 frames, but its labels have the shape \(2000,\)"):
        segmenter.fit(with_break(TRACKS[0]), LABELS[0])


def test_a_break_parts_the_recording():
    signal = pd.DataFrame(switching_rotations(random_state=0).sequence, columns=list("abcd"))
    whole = RecordingSegmenter(HybridSystem(4)).fit(with_break(signal))
    parted = HybridSystem(4).fit(parts := [signal[:900], signal[1300:]])
    assert whole.steps_ == [] and whole.score(with_break(signal)) == parted.score(parts)
    assert_array_equal(whole.predict(with_break(signal)), np.concatenate(parted.predict(parts)))


def test_align_insists_or_forbids():
    def fitted(data, **options):
        return RecordingSegmenter(HybridSystem(2), **options).fit(data)

    tracks = TRACKS[0][:600]
    assert fitted(tracks, align=False).features(tracks).equals(tracks)
    assert fitted(tracks.to_numpy()).bodies_ == {}
    assert len(fitted(tracks.to_numpy(), align=True).bodies_["body"]) == 8
    reduced = fitted(tracks, anchors=["nose", "tail_base"], components=3)
    assert "speed" in reduced.features(tracks) and reduced.transform(tracks).shape == (600, 3)
    assert "corner_1" in reduced.notes_[1] and "3 principal components" in reduced.notes_[2]
    with pytest.raises(ValueError, match="align must be"):
        fitted(tracks, align="yes")


def test_a_point_that_one_recording_lacks_is_missing_there():
    lacking = TRACKS[1].drop(columns=["neck_x", "neck_y"])
    with pytest.warns(UserWarning, match="lacks neck"):
        found = RecordingSegmenter(BehaviourModel(8)).fit_predict([TRACKS[0], lacking])
    assert homogeneity_score(TRUTH, np.concatenate(found)) > 0.7


def test_the_labels_of_a_series_keep_its_index():
    series = pd.Series(np.sin(np.arange(200) / 3), np.arange(200) / 10)
    assert RecordingSegmenter(HybridSystem(1)).fit(series).label(series).index.equals(series.index)


def test_a_count_in_place_of_the_model_is_named():
    with pytest.raises(ValueError, match="must be a HybridSystem"):
        RecordingSegmenter(8).fit(np.zeros(50))
