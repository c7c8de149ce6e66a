"""Paired tests, and the choice of each model's variance floor."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from statecut import LatticeClassifier, LatticeHMM, PixelGaussian
from statecut.datasets.face_sets import face_set
from statecut.lattice.comparison import (
    PairedTest,
    choose_variance_floor,
    compare_models,
    paired_test,
    verdict,
)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(-5, 5), min_size=1, max_size=8))
def test_the_p_value_is_the_share_of_sign_flips_that_lead_as_far(differences):
    leads = np.array(list(product([-1, 1], repeat=len(differences)))) @ differences
    share = np.mean(np.abs(leads) >= abs(sum(differences)))
    assert paired_test(differences) == (sum(differences), pytest.approx(share))


def test_a_claim_needs_every_lead_and_falls_by_one_clear_loss():
    win, loss = PairedTest(9, 0.04), PairedTest(-9, 0.04)
    assert verdict([win, win]) is True
    assert verdict([win, PairedTest(2, 0.3)]) is None
    assert verdict([loss]) is False and verdict([win, loss]) is None
    assert verdict([win, PairedTest(-20, 0.001)]) is False


@pytest.mark.parametrize("noise", [0.1, 0.6])
def test_the_floor_follows_the_spread_within_a_class(noise):
    rng = np.random.default_rng(0)
    classes = rng.normal(size=(5, 1, 16, 16)) + noise * rng.normal(size=(5, 4, 16, 16))
    share = (1 + 1 / 3) * noise**2 / (1 + noise**2)  # of a new image about the mean of three
    assert share / 2 < choose_variance_floor(PixelGaussian(), classes) < share * 2
    assert choose_variance_floor(PixelGaussian(variance_floor=0.3), classes[:, :1]) == 0.3


def test_the_comparison_is_the_classifier_under_a_floor_that_ignores_the_tests():
    (split,) = face_set(n_subjects=12).splits(3, 3, side=24)
    blank = split._replace(test_images=0 * split.test_images)
    models = {"Gauss": PixelGaussian(), "lattice": LatticeHMM((10, 10))}
    found = compare_models(models, {"faces": [split], "blank": [blank]})
    assert found.rates["floor"]["faces"].equals(found.rates["floor"]["blank"])
    floor = found.rates["floor"]["faces", "lattice"]
    classifier = LatticeClassifier(LatticeHMM((10, 10), variance_floor=floor)).fit(*split[:2])
    assert found.rates["rate"]["faces", "lattice"] == classifier.score(*split[2:])
    pair = ("faces", "lattice"), ("faces", "Gauss")
    assert (found.claim([pair])[1], found.claim([pair[::-1]])[1]) == (True, False)


def test_a_folder_never_tests_a_copy_and_leaves_out_people_with_too_few(tmp_path):
    rng = np.random.default_rng(0)
    for name, count in {"a": 4, "b": 30, "c": 4, "d": 2}.items():
        (tmp_path / name).mkdir()
        for shot in range(count):
            picture = Image.fromarray(rng.integers(0, 256, (20 + shot, 20), np.uint8))
            picture.save(tmp_path / name / f"{shot}.png")
        picture.save(tmp_path / name / "copy.png" if count < 30 else tmp_path / name / "0.png")
    faces = face_set(tmp_path)
    assert (faces.people, faces.left_out, faces.most_train) == (["a", "b", "c"], ("d",), 3)
    for split in faces.splits(3, 0, folds=3):
        assert not set(map(bytes, split.train_images)) & set(map(bytes, split.test_images))
        assert np.bincount(split.test_labels)[[0, 2]].tolist() == [1, 1]
    with pytest.raises(ValueError, match="needs 3 people"):
        face_set(tmp_path / "a")
