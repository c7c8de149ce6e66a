"""Work that splits gives the same results on a Dask cluster of separate processes."""

import os

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

from statecut import HybridSystem, LatticeClassifier, LatticeHMM
from statecut.datasets.orl import orl_faces
from statecut.datasets.simulated_motion import switching_rotations
from statecut.lattice.recognition.cross_validation import held_out_probabilities
from statecut.reports.runner import run_notebooks


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def on_cluster(client, work):
    """The result, once it is clear that workers had a part in it."""

    def tasks_run(dask_worker):
        return dask_worker.state.executed_count

    before = sum(client.run(tasks_run).values())
    with joblib.parallel_config(backend="dask"):
        result = work()
    assert sum(client.run(tasks_run).values()) > before
    return result


@pytest.fixture(scope="module")
def faces():
    return orl_faces()[:5, :4, ::4, ::4].reshape(20, 28, 23), np.repeat(list("abcde"), 4)


def test_classes(client, faces):
    def scores():
        return LatticeClassifier(LatticeHMM((6, 5))).fit(*faces).decision_function(faces[0])

    np.testing.assert_array_equal(scores(), on_cluster(client, scores))


def test_folds(client, faces):
    def probabilities():
        return held_out_probabilities(LatticeClassifier(), *faces, folds=2)

    np.testing.assert_array_equal(probabilities(), on_cluster(client, probabilities))


def test_recordings(client):
    recordings = np.split(switching_rotations(60_000, 3, 3, random_state=0).sequence, 3)
    model = HybridSystem(3).fit(recordings[0][:1000])

    def posteriors():
        return model.predict_proba(recordings)

    np.testing.assert_array_equal(posteriors(), on_cluster(client, posteriors))


def test_classes_when_a_worker_is_stopped_midway(client, faces, tmp_path):
    mark, third_class = tmp_path / "stopped", faces[0][8]

    class StopsItsWorkerOnce(LatticeHMM):
        def fit(self, images, y=None):
            if np.array_equal(images[0], third_class) and not mark.exists():
                mark.touch()
                os._exit(1)
            return super().fit(images)

    def scores(model):
        return LatticeClassifier(model).fit(*faces).decision_function(faces[0])

    local = scores(LatticeHMM((6, 5)))
    with joblib.parallel_config(backend="dask"):
        np.testing.assert_array_equal(scores(StopsItsWorkerOnce((6, 5))), local)
    assert mark.exists()


def test_notebook_runs_when_a_worker_is_stopped_midway(client, make_notebook, tmp_path):
    client.wait_for_workers(2)
    workers, mark = list(client.run(os.getpid).values()), tmp_path / "stopped"
    notebook = make_notebook(
        "seed = 0",
        f"""import os, pathlib
mark = pathlib.Path({str(mark)!r})
if seed == 2 and os.getppid() in {workers} and not mark.exists():
    mark.touch()
    os.kill(os.getppid(), 9)
    os._exit(1)""",
        """import numpy as np
from statecut.reports.notebook import output_folder, record
record(draw=np.random.default_rng(seed).normal())
np.save(output_folder() / "seed.npy", seed)""",
    )

    def files(out):
        reports = run_notebooks(notebook, sweep={"seed": [1, 2, 3]}, out=out)
        assert [report.error for report in reports] == [None] * 3
        assert len({report.metrics["draw"] for report in reports}) == 3
        return {
            path.relative_to(out): path.read_bytes() for path in out.rglob("*") if path.is_file()
        }

    local = files(tmp_path / "local")
    with joblib.parallel_config(backend="dask"):
        assert files(tmp_path / "cluster") == local
    assert mark.exists()
