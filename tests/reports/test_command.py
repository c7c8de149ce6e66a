"""`statecut` as a user runs it, on small notebooks made here."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import psutil
import pytest
from bs4 import BeautifulSoup

from statecut.reports.catalogue import EXPERIMENTS, shipped_notebooks
from statecut.reports.cli import main

COMMAND = [Path(sys.executable).with_name("statecut")]
IMPORTS = "from statecut.reports.notebook import *"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_run_writes_the_same_report_each_time_on_our_own_kernel(make_notebook, monkeypatch):
    stranger = Path("jupyter/kernels/python3")
    stranger.mkdir(parents=True)
    spec = {"argv": ["false"], "language": "python", "display_name": "Another"}
    (stranger / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(Path("jupyter").resolve()))
    Path("ipython/profile_default/startup").mkdir(parents=True)
    Path("ipython/profile_default/startup/mine.py").write_text("import sys; sys.prefix = 'mine'")
    monkeypatch.setenv("IPYTHONDIR", str(Path("ipython").resolve()))
    make_notebook("size = 2", f"{IMPORTS}\nimport sys\nrecord(area=size**2, prefix=sys.prefix)")

    assert main(["run", "tool.ipynb"]) == 0
    first = contents("reports")
    assert {path.name for path in first} == {"tool.html", "tool.ipynb", "tool.json", "index.html"}
    metrics = json.loads(first[Path("reports/tool.json")])["metrics"]
    assert metrics == {"area": 4, "prefix": sys.prefix}
    assert main(["run", "-p", "size", "2", "tool.ipynb"]) == 0
    assert first[Path("reports/tool.html")] == Path("reports/tool.html").read_bytes()
    assert contents("reports") == first


def test_awkward_names_stay_text_and_other_data_gets_another_report(make_notebook):
    make_notebook(
        'data = ""',
        f"{IMPORTS}\nsay(literal(data))",
        "(output_folder() / 'a #1.txt').write_text(open(data).read())",
    )
    name, out = 'Zoë\'s "{pm}" <b>$x$ \\n.csv', "my {out} é"
    for text in ("first", "the second"):
        Path(name).write_text(text)
        assert main(["run", "tool.ipynb", "-p", "data", name, "--out", out]) == 0
    assert {path.read_text() for path in Path(out).glob("*/a #1.txt")} == {"first", "the second"}
    index = soup(Path(out, "index.html")).text
    assert ", 5 bytes" in index and ", 10 bytes" in index
    for page in Path(out).glob("*.html"):
        assert "&lt;b&gt;$x$" in page.read_text()
        assert "<b>" not in page.read_text()


def test_a_notebook_with_an_edited_setting_keeps_its_earlier_report(make_notebook):
    Path("a.csv").touch()
    for size in (1, 2):
        make_notebook(f'data = "a.csv"\nsize = {size}')
        assert main(["run", "tool.ipynb"]) == 0
    assert len(list(Path("reports").glob("tool-*.html"))) == 2


def test_a_failed_run_tells_its_cause_and_leaves_the_earlier_report(make_notebook, capfd):
    make_notebook("", f"{IMPORTS}\n(output_folder() / 'a.txt').write_text('good')")
    main(["run", "tool.ipynb"])
    before = contents("reports")
    capfd.readouterr()
    make_notebook(
        "", f"{IMPORTS}\n(output_folder() / 'a.txt').write_text('bad')", "raise ValueError('No.')"
    )
    assert main(["run", "tool.ipynb"]) == 1
    assert capfd.readouterr().err == "statecut: tool failed. ValueError: No.\n"
    assert contents("reports") == before


def soup(path):
    return BeautifulSoup(Path(path).read_text(encoding="utf-8"), "html.parser")


def test_the_page_and_the_index_lead_with_the_verdicts_and_figures_are_described(make_notebook):
    make_notebook(
        "",
        f"{IMPORTS}\nimport matplotlib.pyplot as plt, numpy as np\nsay('The story.')",
        "plt.gca().set(title='It rises', xlabel='time', ylabel='height');",
        "plt.plot([1, 2])\nalt_text('A \"line\".')",
        "record(errors={1: 78.57})\nfinding('Three **systems**.')",
        "claims_table([('A', 'a', np.True_), ('B', 'b', False), ('C', 'c', None)])",
    )
    assert main(["run", "tool.ipynb"]) == 0
    page, index = soup("reports/tool.html"), soup("reports/index.html")
    for shown in (page.find(id="at-a-glance"), index):
        assert [row.td.text for row in shown("tr") if row.td] == [
            "holds",
            "does not hold",
            "cannot tell",
        ]
        assert "Three systems." in shown.text
    assert page.main.text.index("cannot tell") < page.main.text.index("The story.")
    assert "78.57" not in index.text and page.header.a["href"] == "index.html"
    assert [image["alt"] for image in page("img")] == [
        "It rises. Axes: height against time.",
        'A "line".',
    ]


def test_a_link_comes_alive_when_its_report_is_rendered_later(make_notebook):
    make_notebook("", name="one", prose="# One\n[Next](two.ipynb)")
    make_notebook("", name="two", prose="# Two\n[Back](one.ipynb)")
    main(["run", "one.ipynb"])
    assert not soup("reports/one.html").main.a.has_attr("href")
    main(["run", "two.ipynb"])
    assert soup("reports/one.html").main.a["href"] == "two.html"
    assert soup("reports/two.html").main.a["href"] == "one.html"


@pytest.mark.parametrize("earlier", [False, True])
def test_a_run_whose_page_cannot_be_written_leaves_nothing(make_notebook, capfd, earlier):
    make_notebook("", f"{IMPORTS}\n(output_folder() / 'a.csv').write_text('new')")
    Path("reports/tool.html").mkdir(parents=True)
    if earlier:
        Path("reports/tool").mkdir()
        Path("reports/tool/a.csv").write_text("old")
    before = contents("reports"), set(Path("reports").rglob("*"))
    assert main(["run", "tool.ipynb"]) == 1
    assert "could not be written" in capfd.readouterr().err
    assert (contents("reports"), set(Path("reports").rglob("*"))) == before


def test_a_large_result_is_moved_and_never_read(make_notebook):
    make_notebook("", f"{IMPORTS}\n(output_folder() / 'big').open('wb').truncate(200_000_000)")
    tracemalloc.start()
    assert main(["run", "tool.ipynb"]) == 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < Path("reports/tool/big").stat().st_size == 200_000_000


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_progress_reaches_a_terminal_and_not_the_report(make_notebook):
    make_notebook("", "from tqdm import tqdm\nfor _ in tqdm(range(3), 'Wor' + 'king'): pass")
    ours, theirs = os.openpty()
    environment = os.environ | {"TQDM_DISABLE": "", "TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    subprocess.run([*COMMAND, "run", "tool.ipynb"], stderr=theirs, env=environment, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        assert b"Working" in terminal.read(10_000)
    assert "Working" not in Path("reports/tool.ipynb").read_text()


def test_a_kernel_that_dies_is_a_failure(make_notebook, capfd):
    make_notebook("", "import os\nos._exit(1)")
    assert main(["run", "tool.ipynb"]) == 1
    assert capfd.readouterr().err.startswith("statecut: tool failed. Python was stopped")


@pytest.mark.parametrize(
    ("stop", "jobs"), [(signal.SIGINT, "1"), (signal.SIGINT, "2"), (signal.SIGTERM, "2")]
)
def test_an_interrupted_run_stops_its_kernel_and_leaves_the_earlier_report(
    make_notebook, stop, jobs
):
    make_notebook("", "1")
    main(["run", "tool.ipynb"])
    before = contents("reports")
    make_notebook("", "import os, time\nos.mkdir(f'pid-{os.getpid()}')\ntime.sleep(600)")
    Path("scratch").mkdir()
    process = subprocess.Popen(
        [*COMMAND, "run", "tool.ipynb", "--jobs", jobs],
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job's is off
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(Path("scratch").resolve()), "TQDM_DISABLE": "1"},
    )
    while process.poll() is None and not (marks := list(Path().glob("pid-*"))):
        time.sleep(0.05)
    kernel = psutil.Process(int(marks[0].name.removeprefix("pid-")))
    process.send_signal(stop)
    _, errors = process.communicate(timeout=120)
    assert process.returncode == 130
    assert errors == "statecut: interrupted. Earlier reports are as they were.\n"
    assert not kernel.is_running() or kernel.status() == psutil.STATUS_ZOMBIE
    assert contents("reports") == before
    assert not list(Path("scratch").iterdir())


def test_a_sweep_compares_its_runs_and_outlives_a_failed_one(make_notebook):
    make_notebook(
        "n = 1\nscale = 1",
        f"{IMPORTS}\nrecord(share=scale / n, unit='<m>', held_out_score=-scale / n)",
    )
    assert main(["run", "tool.ipynb", "-p", "scale", "3", "--sweep", "n", "0", "4", "8"]) == 1
    (comparison,) = Path("reports").glob("tool-sweep-*.html")
    page = comparison.read_text()
    for expected in (">0.75<", ">0.375<", "scale = 3", "ZeroDivisionError", "&lt;m&gt;"):
        assert expected in page
    (best,) = soup(comparison).select("tr.best")
    assert (best.th.text, best.td.text) == ("8 best", "-0.375")
    reports = [path.name for path in Path("reports").glob("tool-n-*.html")]
    assert len(reports) == 2
    assert all(name in page for name in reports)
    assert comparison.name in Path("reports/index.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["tool.ipynb", "-p", "sise", "3"],
            "Unknown parameter 'sise'. tool has: size, name, loud.",
        ),
        (["tool.ipynb", "--sweep", "sise", "3", "4"], "Unknown parameter 'sise'"),
        (["tool.ipynb", "-p", "size=3"], "has no value"),
        (["tool.ipynb", "-p", "size", "3", "-p", "size", "4"], "given twice"),
        (["tool.ipynb", "--out", "tool.ipynb"], "File exists"),
        (["tool.ipynb", "--out", "."], "would replace the notebook"),
        (["tool.ipynb", "-p", "loud", "flase"], "loud must be true or false"),
        (["nothing"], "There is no notebook 'nothing'"),
    ],
)
def test_a_faulty_request_is_refused_before_anything_runs(
    make_notebook, capsys, arguments, message
):
    make_notebook("size = 2\nname = ''\nloud = False", "open('ran', 'w')")
    assert main(["run", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not Path("ran").exists()


def test_help_lists_the_notebooks(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    shown = capsys.readouterr().out.partition("notebooks:")[2].partition("examples:")[0]
    assert all(name in shown for name in (*EXPERIMENTS, "segment_recording", "recognise_images"))


def test_parameters_are_listed_with_their_help(make_notebook, capsys):
    make_notebook("size: int = 2  # how big, as in n = 2\nname = 'é#1'  # who")
    main(["parameters", "tool.ipynb"])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:3] == ["tool: A tool", "size = 2 how big, as in n = 2", "name = 'é#1' who"]


def test_copying_the_notebooks_keeps_those_that_were_edited():
    main(["copy", "mine"])
    assert {path.stem for path in Path("mine").rglob("*.ipynb")} == set(shipped_notebooks())
    Path("mine/segment_recording.ipynb").write_text("edited")
    main(["copy", "mine"])
    assert Path("mine/segment_recording.ipynb").read_text() == "edited"


def test_a_run_needs_no_port_that_another_program_could_take_or_listen_at(make_notebook):
    make_notebook(
        "size = 2",
        f"""{IMPORTS}
import ipykernel, pathlib
link = ipykernel.get_connection_info(unpack=True)
folder = pathlib.Path(link["ip"]).parent
record(transport=link["transport"], others=folder.stat().st_mode & 0o77)""",
    )
    assert main(["run", "tool.ipynb"]) == 0
    metrics = json.loads(Path("reports/tool.json").read_text())["metrics"]
    assert metrics == {"transport": "ipc", "others": 0}


def test_a_temporary_folder_may_be_too_deep_for_a_socket(make_notebook, tmp_path, monkeypatch):
    deep = tmp_path / ("deep" * 30)
    deep.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    make_notebook("size = 2")
    assert main(["run", "tool.ipynb"]) == 0
    assert not list(deep.iterdir())


def test_the_index_shows_only_the_exercises_that_were_tried(make_notebook):
    make_notebook(
        "", "from statecut.explore.exercises import check\ncheck(1, ..., 2, '')\ncheck(2, 2, 2, '')"
    )
    assert main(["run", "tool.ipynb"]) == 0
    assert [term.text for term in soup("reports/index.html")("dt")] == ["exercise 2"]
