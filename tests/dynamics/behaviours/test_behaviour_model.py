import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from sklearn.exceptions import NotFittedError

from statecut import BehaviourModel, HybridSystem, limit_threads, load
from statecut.core.record import Record
from statecut.datasets.simulated_motion import switching_rotations
from statecut.datasets.simulated_rhythms import switching_rhythms
from statecut.dynamics.behaviours.merging import ward_merges
from statecut.dynamics.behaviours.scaling import excerpts
from statecut.dynamics.scoring import matched_accuracy
from statecut.plots.behaviours import plot_behaviours, plot_levels

SIGNAL, TRUTH = switching_rhythms(3000, 3, 3, random_state=0)
NAMES = np.array(["walk", "run", "hop"], object)[TRUTH]
LESSON = np.where(np.arange(3000) // 100 % 3 == 1, NAMES, None)


def changes(labels):
    return np.flatnonzero(labels[1:] != labels[:-1]) + 1


def levels(seed, frames=4000):
    """Brief bouts that differ in level alone, under smooth noise."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(rng.integers(1, 4, frames).cumsum() % 4, rng.integers(20, 60, frames))[
        :frames
    ]
    return 2 * np.eye(4)[truth] + lfilter([0.6], [1, -0.6], rng.normal(size=(frames, 4)), 0), truth


@pytest.fixture(scope="module")
def model():
    return BehaviourModel().fit(SIGNAL)


@pytest.fixture(scope="module")
def models(model):
    return {
        "shapes": model,
        "systems": BehaviourModel(2, basis="systems").fit(SIGNAL[:800]),
        "averages": BehaviourModel(3, basis="averages").fit(SIGNAL[:800]),
        "labels": BehaviourModel().fit(SIGNAL[:1500], LESSON[:1500]),
    }


@pytest.mark.parametrize("seed", range(4))
def test_it_finds_the_count_and_each_change_to_a_few_frames(seed):
    signal, truth = switching_rhythms(4000, 3, 1 + seed, random_state=seed)
    signal, truth = (own[: changes(truth)[-1]] for own in (signal, truth))  # whole bouts only
    found = BehaviourModel().fit_predict(signal)
    assert matched_accuracy(truth, found) > 0.98 and len(changes(found)) == len(changes(truth))
    assert np.median(np.abs(changes(found) - changes(truth))) <= 4  # a block has 31 frames


def test_a_new_recording_may_have_far_briefer_bouts(model):
    rows = np.concatenate([np.flatnonzero(k % 3 == TRUTH)[k * 30 :][:120] for k in range(9)])
    signal = SIGNAL[rows] + np.random.default_rng(0).normal(0, 0.1, (len(rows), 3))
    probabilities = model.predict_proba(signal)
    assert np.mean(model.predict(signal) == TRUTH[rows]) > 0.95
    assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
    assert probabilities[np.arange(len(rows)), TRUTH[rows]].mean() > 0.9
    assert model.score(signal) > model.level(2).score(signal)


@pytest.mark.parametrize(("frames", "bout"), [(200, 100), (60_000, 300), (150_000, 50_000)])
def test_any_length_of_recording_and_of_bout(frames, bout):
    seeds = range(1, 6 if frames < 1000 else 2)  # in 200 frames, one frame is half a point
    cases = [switching_rhythms(frames, 2, 2, bout, random_state=seed) for seed in seeds]
    found = [matched_accuracy(truth, BehaviourModel().fit_predict(own)) for own, truth in cases]
    assert np.mean(found) > 0.93


def steady_signals():
    rng, t = np.random.default_rng(0), np.arange(3000)
    phases = np.repeat(np.arange(200) % 3, rng.integers(12, 25, 200))[:3000]
    return {
        "noise": rng.normal(size=(3000, 3)),
        "heavy tails": rng.standard_t(3, (3000, 3)),
        "smooth noise": lfilter([1], [1, -0.9], rng.normal(size=(3000, 2)), 0),
        "a constant": np.ones(300),
        "a slow wave": np.sin(t / 60) + 0.02 * rng.normal(size=3000),
        "slow breaths": np.exp(-((t % 500 - 150) ** 2) / 8000) * (t % 500 < 200)
        + rng.normal(0, 0.002, 3000),
        "one rhythm": switching_rhythms(3000, 1, random_state=0).sequence,
        "a cycle of systems": lfilter([0.3], [1, -0.7], np.eye(3)[phases], 0)
        + rng.normal(0, 0.02, (3000, 3)),
    }


@pytest.mark.parametrize("name", steady_signals())
def test_where_nothing_changes_there_is_one_behaviour(name):
    assert not BehaviourModel().fit_predict(steady_signals()[name]).any()


def test_two_rhythms_that_take_turns_exactly_are_not_a_cycle():
    t = np.arange(8000)
    signal = np.sin(t / np.where(t // 400 % 2, 3, 5)) + np.random.default_rng(0).normal(
        0, 0.1, 8000
    )
    assert matched_accuracy(t // 400 % 2, BehaviourModel().fit_predict(signal)) > 0.97


def test_a_task_and_a_rest_that_take_turns_exactly_are_not_a_cycle():
    t = np.arange(8000)
    task = t // 800 % 2
    signal = task * (0.7 + np.sin(t / 3)) + np.random.default_rng(0).normal(0, 0.05, 8000)
    assert matched_accuracy(task, BehaviourModel().fit_predict(signal)) > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_the_same_systems_in_another_order_are_another_behaviour(seed):
    rng = np.random.default_rng(seed)
    truth, durations = np.repeat([0, 1, 0, 1], 60), rng.integers(6, 11, 240)
    rests = np.repeat((np.arange(240) * (1 + truth)) % 3, durations)
    signal = lfilter([0.5], [1, -0.5], rests + rng.normal(0, 0.08, len(rests)))
    assert matched_accuracy(truth.repeat(durations), BehaviourModel().fit_predict(signal)) > 0.97


@pytest.mark.parametrize("count", ["auto", 4])
def test_brief_linear_systems_are_behaviours(count):
    signal, truth, *_ = switching_rotations(1500, 4, 3, random_state=0)
    model = BehaviourModel(count).fit(signal)
    assert model.basis_ == "systems" and matched_accuracy(truth, model.predict(signal)) > 0.95
    assert_array_equal(model.composition_, np.eye(4))


def test_a_long_hold_does_not_hide_brief_systems():
    signal, truth, *_ = switching_rotations(1500, 4, 3, random_state=0)
    found = BehaviourModel().fit_predict(np.r_[signal, np.tile(signal[-1], (5000, 1))])
    assert matched_accuracy(truth, found[:1500]) > 0.95


def test_rests_are_told_apart_by_how_far_their_postures_differ():
    rng, moving = np.random.default_rng(0), switching_rhythms(1500, 1, 6, random_state=0).sequence
    postures = [np.zeros(6), np.full(6, 0.1), np.full(6, 3.0)]
    first, nearly, far = (own + rng.normal(0, 0.02, (1500, 6)) for own in postures)
    found = BehaviourModel(basis="shapes").fit_predict(np.r_[first, moving, far, nearly])
    assert found[750::1500].tolist() == [0, 1, 2, 0]


def damaged(kind):
    rng, signal = np.random.default_rng(0), SIGNAL.copy()
    match kind:
        case "lost values":
            signal[rng.random((150, 3)).repeat(20, 0) < 0.6] = np.nan
        case "a lost channel":
            signal[100:800, 1] = np.nan
        case "a gap":
            signal[:3] = signal[150:300] = np.nan
        case "a fill value":
            signal[999:1002, 0] = 1e300
        case "other units":
            signal = signal * [1e-13, 1, 1e6] + [0, 1e6, 0]
        case "useless channels":
            signal = np.c_[signal, np.ones(3000), signal[:, 0], rng.normal(size=(3000, 8))]
        case "300 channels":
            signal = signal @ rng.normal(size=(3, 300)) + rng.normal(0, 0.5, (3000, 300))
        case "offsets":
            return [own + rng.normal(0, 0.4, 3) for own in np.split(signal, 4)]
        case "several recordings":
            return np.split(signal, [1, 3, 1200])
    return [signal]


@pytest.mark.parametrize(
    "kind",
    [
        "lost values",
        "a lost channel",
        "a gap",
        "a fill value",
        "other units",
        "useless channels",
        "300 channels",
        "offsets",
        "several recordings",
    ],
)
def test_damage_leaves_the_labels(kind):
    assert (
        matched_accuracy(TRUTH, np.concatenate(BehaviourModel().fit_predict(damaged(kind)))) > 0.95
    )


def test_the_frame_rate_the_first_frames_and_the_threads_do_not_matter(model):
    labels = model.predict(SIGNAL)
    tenfold = np.column_stack([np.interp(np.arange(30_000) / 10, range(3000), c) for c in SIGNAL.T])
    assert np.mean(BehaviourModel().fit_predict(tenfold)[::10] == labels) > 0.99
    assert np.mean(BehaviourModel().fit(SIGNAL[3:]).predict(SIGNAL) == labels) > 0.99
    with limit_threads(1):
        assert_array_equal(
            BehaviourModel().fit(SIGNAL).predict_proba(SIGNAL), model.predict_proba(SIGNAL)
        )


def test_levels_are_nested_and_leave_the_model_alone(model):
    assert model.candidates_[0] == 3 and {1, 2, 3, 4, 5} <= set(model.levels_)
    for count in (2, 5):
        other = model.level(count).predict(SIGNAL)
        table = pd.crosstab(other, TRUTH).to_numpy()
        assert len(table) == count and table.max(axis=int(count > 3)).sum() > 0.97 * len(TRUTH)
    assert model.n_behaviours_ == 3
    with pytest.raises(ValueError, match="levels of 1 to"):
        model.level(99)


def test_a_count_and_a_true_timescale_are_followed():
    assert len(set(BehaviourModel(5).fit_predict(SIGNAL))) == 5
    assert not BehaviourModel(1).fit_predict(SIGNAL).any()
    assert matched_accuracy(TRUTH, BehaviourModel(timescale=500).fit_predict(SIGNAL)) > 0.98
    with pytest.warns(UserWarning, match="supports only"):
        BehaviourModel(10).fit(np.ones(60))


def test_the_composition_counts_the_systems_in_each_behaviour():
    table = pd.DataFrame(SIGNAL[:1500], columns=list("abc"))
    model = BehaviourModel(systems=HybridSystem(4)).fit(table)
    expected = pd.crosstab(
        model.predict(table), model.hybrid_.predict(table[list("cab")]), normalize="index"
    )
    assert_allclose(model.composition_, expected)
    assert model.systems.n_systems == 4 and not model._below.sample


def test_averages_see_levels_in_brief_bouts_with_most_values_lost():
    signal, truth = levels(0)
    assert matched_accuracy(truth, BehaviourModel(basis="averages").fit_predict(signal)) > 0.9
    signal[np.random.default_rng(0).random(signal.shape) < 0.6] = np.nan
    assert matched_accuracy(truth, BehaviourModel(4, basis="averages").fit_predict(signal)) > 0.8
    assert BehaviourModel(basis="averages").fit(steady_signals()["noise"]).n_behaviours_ == 1


@pytest.mark.parametrize("bout", [6, 10, 15])
def test_averages_follow_bouts_of_a_few_frames(bout):
    rng = np.random.default_rng(bout)
    lengths = rng.integers(bout // 2, 3 * bout // 2, 400)
    truth = np.repeat(rng.integers(1, 4, 400).cumsum() % 4, lengths)
    signal = 2 * np.eye(4)[truth] + rng.normal(0, 0.7, (len(truth), 4))
    assert matched_accuracy(truth, BehaviourModel(4, basis="averages").fit_predict(signal)) > 0.9


@pytest.mark.parametrize("kind", ["shapes", "levels", "systems"])
def test_a_third_of_the_labels_names_the_rest(kind):
    signal, truth = {
        "shapes": (SIGNAL, TRUTH),
        "levels": levels(1),
        "systems": switching_rotations(3000, 3, 3, random_state=0)[:2],
    }[kind]
    shown = np.arange(len(truth)) // 100 % 3 == 1
    model = BehaviourModel().fit(signal, np.where(shown, 10 * truth, np.nan))
    assert model.taught_ and np.mean(model.predict(signal) == 10 * truth) > 0.93


def test_taught_probabilities_are_calibrated_where_classes_overlap():
    signal, truth = levels(2, 40_000)
    signal += lfilter([0.5], [1, -0.9], np.random.default_rng(0).normal(size=signal.shape), 0)
    model = BehaviourModel().fit(signal, np.where(np.arange(40_000) < 8000, truth, np.nan))
    probabilities = model.predict_proba(signal[8000:])
    right = np.mean(probabilities.argmax(axis=1) == truth[8000:])
    assert 0.5 < right < 0.9 and abs(probabilities.max(axis=1).mean() - right) < 0.05


def test_a_masked_label_is_unknown():
    lesson = np.ma.masked_equal(np.where(pd.isna(LESSON), 99, TRUTH), 99)
    assert BehaviourModel().fit(SIGNAL, lesson).classes_.tolist() == [0, 1, 2]


def test_names_come_back_as_they_were_given(models):
    model = models["labels"]
    assert model.classes_.tolist() == ["hop", "run", "walk"]
    assert model.intervals(SIGNAL).behaviour.tolist() == NAMES[np.r_[0, changes(TRUTH)]].tolist()
    lesson = pd.Series(LESSON[:1500], dtype=object).fillna("")
    lesson[0] = 7
    other = BehaviourModel().fit([SIGNAL[:1500], SIGNAL[1500:]], [lesson, None])
    assert other.classes_.tolist() == [7, "hop", "run", "walk"]


@pytest.mark.parametrize("basis", ["shapes", "systems", "averages", "labels"])
def test_saving_keeps_every_answer_and_refuses_any_wrong_shape(models, basis, tmp_path):
    model = models[basis].level(models[basis].levels_[-1])
    model.save(tmp_path / "model")
    for other in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert (
            other.basis_ == basis
            and other.levels_ == model.levels_
            and basis in other._repr_html_()
        )
        assert_array_equal(other.predict_proba(SIGNAL), model.predict_proba(SIGNAL))
        assert_array_equal(other.predict(SIGNAL[:1]), model.predict(SIGNAL[:1]))
        pd.testing.assert_frame_equal(other.composition_, model.composition_)

    for both, alone in zip(
        model._decode([SIGNAL])[0], (model.predict, model.predict_proba), strict=True
    ):
        assert_array_equal(both, alone(SIGNAL))

    state = model._state()
    for part in state, state["emissions"], *state["emissions"].get("streams", [])[:1]:
        for name, array in list(part.items()):
            if isinstance(array, np.ndarray) and name != "candidates":
                part[name] = array[..., :-1]
                with pytest.raises(ValueError, match="shape"):
                    BehaviourModel()._restore(Record(state))
                part[name] = array


@pytest.mark.parametrize(
    ("options", "signal", "labels", "message"),
    [
        ({"n_behaviours": 0}, SIGNAL, None, "n_behaviours"),
        ({"n_behaviours": 201}, SIGNAL, None, "limited to 200"),
        ({"timescale": np.nan}, SIGNAL, None, "timescale"),
        ({"basis": "levels"}, SIGNAL, None, "basis"),
        ({"systems": 3}, SIGNAL, None, "HybridSystem"),
        ({}, SIGNAL.T, None, "transposed"),
        ({}, SIGNAL[:2], None, "three frames"),
        ({}, np.full(50, np.nan), None, "missing"),
        ({}, SIGNAL, LESSON[1:], "3000 frames"),
        ({}, [SIGNAL, SIGNAL], LESSON, "2 sequences"),
        ({}, SIGNAL, np.full(3000, "walk"), "two behaviours"),
        ({}, SIGNAL, SIGNAL[:, 0], "not a measurement"),
    ],
)
def test_bad_input_is_named(options, signal, labels, message):
    with pytest.raises(ValueError, match=message):
        BehaviourModel(**options).fit(signal, labels)


def test_predicting_needs_a_fit_and_its_channels(model):
    with pytest.raises(NotFittedError):
        BehaviourModel().predict(SIGNAL)
    with pytest.raises(ValueError, match="2 channels"):
        model.predict(SIGNAL[:, :2])


def test_ward_losses_add_up_to_the_sum_of_squares():
    rng = np.random.default_rng(0)
    means, sizes = rng.normal(size=(9, 3)), rng.integers(1, 20, 9)
    sums, families = means * sizes[:, None], np.arange(9) % 3
    merges = list(ward_merges(sums @ sums.T, sizes, families))
    total = sizes @ ((means - sums.sum(axis=0) / sizes.sum()) ** 2).sum(axis=1)
    assert sum(merge.loss for merge in merges) == pytest.approx(total)
    assert_array_equal(merges[6].groups, families)


def test_excerpts_keep_to_their_recordings_and_reach_both_ends():
    parts = excerpts(np.split(np.arange(5000), [7, 9, 2500]), 640)
    assert sum(map(len, parts)) == 640 and (parts[0][0], parts[-1][-1]) == (0, 4999)
    assert all((np.diff(part) == 1).all() and not {7, 9, 2500} & set(part[1:]) for part in parts)


def test_the_plot_names_behaviours_and_draws_the_systems_apart(models):
    ax = plot_behaviours(models["labels"], SIGNAL, window=(0, 1500))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["hop", "run", "walk"]
    assert len(ax.images) == 3
    with pytest.raises(ValueError, match="a behaviour and a system"):
        plot_levels(SIGNAL, TRUTH, TRUTH[1:])
    plt.close("all")
