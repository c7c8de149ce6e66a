import io
import json
import pickle
import zipfile
from functools import cache
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

import statecut
from saved_models import CASES, NEWER_CASES, VERSION_1, inputs
from statecut import HybridSystem, LatticeClassifier, LatticeHMM, LinearSystem, PixelGaussian, load
from statecut.core import archive
from statecut.core.model import Model

DATA = inputs()


@cache
def fitted(name):
    case = (CASES | NEWER_CASES)[name]
    return case.fit(DATA[case.data])


def write_entries(path, entries):
    with zipfile.ZipFile(path, "w") as file:
        for name, content in entries.items():
            file.writestr(name, content)


def rewritten(path, change):
    with zipfile.ZipFile(path) as file:
        entries = {name: file.read(name) for name in file.namelist()}
    description = json.loads(entries["model.json"])
    change(description)
    write_entries(path, entries | {"model.json": json.dumps(description)})
    return path


def holding(setting):
    """A model that keeps any value, as the setting `random_state`."""
    model = HybridSystem.from_parameters([LinearSystem(0.5)], [[1]])
    return model.set_params(random_state=setting)


@pytest.fixture
def saved(tmp_path):
    LinearSystem([[0.5, 0.1], [0, 0.3]]).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("name", CASES | NEWER_CASES)
def test_a_loaded_model_answers_exactly_as_before(name, tmp_path):
    case, path = (CASES | NEWER_CASES)[name], tmp_path / "Zoë's model.v2"
    model = fitted(name)
    model.save(path)
    loaded = load(path)
    assert list(tmp_path.iterdir()) == [path]
    assert type(loaded) is type(model)
    np.testing.assert_array_equal(*(case.ask(one, DATA[case.data]) for one in (loaded, model)))
    assert loaded._repr_html_() == model._repr_html_()


@pytest.mark.parametrize("name", CASES)
def test_files_of_version_1_still_give_their_answers(name):
    with np.load(VERSION_1 / "answers.npz") as stored:
        data, expected = (DATA | dict(stored))[CASES[name].data], stored[name]
    answer = CASES[name].ask(load(VERSION_1 / f"{name}.statecut"), data)
    np.testing.assert_allclose(answer, expected, rtol=2e-3, atol=1e-5)  # processors round apart


@pytest.mark.parametrize("name", CASES)
def test_a_file_of_version_1_can_be_saved_again(name, tmp_path):
    old, case = load(VERSION_1 / f"{name}.statecut"), CASES[name]
    old.save(tmp_path / "model")
    answers = [case.ask(model, DATA[case.data]) for model in (old, load(tmp_path / "model"))]
    np.testing.assert_array_equal(*answers)


def test_every_public_model_is_saved_under_its_public_name():
    public = [getattr(statecut, name) for name in statecut.__all__]
    models = {
        kind.__name__ for kind in public if isinstance(kind, type) and issubclass(kind, Model)
    }
    assert models <= {type(fitted(name)).__name__ for name in CASES | NEWER_CASES}
    for name, home in archive.MODEL_HOMES.items():
        assert issubclass(getattr(import_module(home), name), Model)


@pytest.mark.parametrize("name", CASES | NEWER_CASES)
def test_an_array_of_another_shape_is_refused_or_changes_nothing(name, tmp_path):
    case, path = (CASES | NEWER_CASES)[name], tmp_path / "model"
    fitted(name).save(path)
    expected = case.ask(fitted(name), DATA[case.data])
    with zipfile.ZipFile(path) as file:
        entries = {entry: file.read(entry) for entry in file.namelist()}
    assert b"statecut." not in entries["model.json"]
    refused, arrays = 0, [entry for entry in entries if entry.endswith(".npy")]
    for entry in arrays:
        array = np.load(io.BytesIO(entries[entry]))
        for axis in range(array.ndim):
            if array.shape[axis]:
                np.save(cut := io.BytesIO(), np.delete(array, -1, axis))
                write_entries(path, entries | {entry: cut.getvalue()})
                try:
                    loaded = load(path)
                except ValueError:
                    refused += 1
                    continue
                answer = case.ask(loaded, DATA[case.data])
                np.testing.assert_array_equal(answer, expected, f"{entry}, axis {axis}")
    assert refused


def test_a_misfit_is_named(tmp_path):
    with zipfile.ZipFile(VERSION_1 / "hybrid_system.statecut") as file:
        entries = {entry: file.read(entry) for entry in file.namelist()}
    np.save(scale := io.BytesIO(), -np.load(io.BytesIO(entries["2.npy"])))
    write_entries(tmp_path / "model", entries | {"2.npy": scale.getvalue()})
    with pytest.raises(ValueError, match="HybridSystem's channels.scale must lie between"):
        load(tmp_path / "model")


@pytest.mark.parametrize(
    "labels", [[1, 1, 7, 7], np.array(["a", "a", "=b", "=b"], object), pd.Series(list("xxyy"))]
)
def test_labels_keep_their_type(labels, tmp_path):
    model = LatticeClassifier(PixelGaussian()).fit(DATA["faces"], labels)
    model.save(tmp_path / "model")
    predicted = load(tmp_path / "model").predict(DATA["faces"])
    np.testing.assert_array_equal(predicted, model.predict(DATA["faces"]), strict=True)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_a_random_generator_goes_on_where_it_was(make, tmp_path):
    model = holding(make(3))
    model.random_state.normal()
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").random_state.normal() == model.random_state.normal()


@settings(derandomize=True, deadline=None)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
        lambda inner: (
            st.lists(inner) | st.tuples(inner) | st.dictionaries(st.integers() | st.text(), inner)
        ),
        max_leaves=8,
    )
)
def test_plain_state_comes_back_as_it_was(tmp_path_factory, state):
    model, path = holding(state), tmp_path_factory.getbasetemp() / "plain"
    model.save(path)
    assert repr(load(path).random_state) == repr(state)


def test_any_damage_is_either_reported_or_harmless(saved):
    whole, expected = saved.read_bytes(), repr(load(saved))
    for place in range(0, len(whole), 3):
        saved.write_bytes(whole[:place])
        with pytest.raises(ValueError, match="model is damaged"):
            load(saved)
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :])
        try:
            assert repr(load(saved)) == expected
        except ValueError as error:
            assert "model is damaged" in str(error)


def test_a_newer_file_asks_for_an_upgrade(saved):
    with pytest.raises(ValueError, match="newer statecut, in format version 3"):
        load(rewritten(saved, lambda description: description.update(version=3, model={"?": 0})))


@pytest.mark.parametrize("name", ["pathlib.Path", "load", "Model", "Automaton"])
@pytest.mark.parametrize("version", [1, 2])
def test_only_public_models_are_built(saved, name, version):
    model = {"object": [name, {}]} if version == 1 else {"kind": name, "settings": {}, "state": {}}
    path = rewritten(saved, lambda description: description.update(model=model, version=version))
    with pytest.raises(ValueError, match="not one of statecut's models"):
        load(path)


def test_an_argument_that_a_file_predates_takes_its_default(tmp_path):
    LatticeHMM((3, 3), annealing=False).fit(DATA["faces"]).save(tmp_path / "model")
    older = rewritten(tmp_path / "model", lambda about: about["model"]["settings"].pop("annealing"))
    assert load(older).annealing == LatticeHMM().annealing


@pytest.mark.parametrize(
    "model",
    [
        [1, 2],
        {"object": ["statecut.dynamics.linear.system.LinearSystem", {}]},
        {"object": ["statecut.dynamics.hybrid.HybridSystem", {}]},
        {"kind": "LinearSystem", "settings": {"F": 1, "save": 1}, "state": {}},
        {"kind": "LinearSystem", "settings": {"F": 1, "__class__": 1}, "state": {}},
        {"kind": "HybridSystem", "settings": {}, "state": {}},
        {"kind": "HybridSystem", "settings": {}, "state": {"channels": 1}},
        {"object_array": [[10**30], []]},
        {"array": 99},
        {"same_as": 0},
        {"eval": "1"},
    ],
    ids=str,
)
@pytest.mark.parametrize("version", [1, 2])
def test_a_description_that_makes_no_model_is_refused(saved, model, version):
    with pytest.raises(ValueError, match="model is damaged"):
        load(rewritten(saved, lambda description: description.update(model=model, version=version)))


def test_a_pickle_and_another_kind_of_model_are_refused(saved):
    with pytest.raises(ValueError, match="holds a LinearSystem, not a LatticeHMM"):
        load(saved, LatticeHMM)
    saved.write_bytes(pickle.dumps(LinearSystem(0.5)))
    with pytest.raises(ValueError, match="not a statecut model"):
        load(saved)


def test_a_failed_save_keeps_the_earlier_file(saved, monkeypatch):
    def full_disk(*arguments, **options):
        raise OSError("No space left on device")

    before, unsavable = saved.read_bytes(), holding(print)
    with pytest.raises(TypeError, match="cannot be saved"):
        unsavable.save(saved)
    with pytest.raises(NotFittedError):
        PixelGaussian().save(saved)
    monkeypatch.setattr(archive, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        LinearSystem(0.9).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_the_notebook_summary_keeps_text_as_text():
    class Summarised(PixelGaussian):
        def _summary(self):
            return {"<a>": "<b>", "<i>": pd.DataFrame({"<u>": ["<s>"]})}

    assert "not fitted" in Summarised()._repr_mimebundle_()["text/html"]
    html = Summarised().fit(DATA["faces"])._repr_mimebundle_()["text/html"]
    assert all(f"&lt;{tag}&gt;" in html for tag in "abius")
