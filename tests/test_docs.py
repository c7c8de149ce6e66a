"""A block marked `python` is run. One that needs the reader's own files is marked `py`."""

import ast
import doctest
import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlsplit

import matplotlib.pyplot as plt
import nbformat
import pytest
from bs4 import BeautifulSoup

import statecut
import statecut.explore
import statecut.plots
from statecut.reports.markup import markdown_html

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted([*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/lessons/*.ipynb")])
API = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")


def short_name(path):
    return path.relative_to(ROOT).as_posix()


def rendered(path):
    if path.suffix == ".ipynb":
        cells = nbformat.read(path, as_version=4).cells
        text = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    else:
        text = path.read_text(encoding="utf-8")
    return BeautifulSoup(markdown_html(text), "html.parser")


@pytest.mark.parametrize("page", PAGES, ids=short_name)
def test_the_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in rendered(page).select("code.language-python, code.language-py"):
        code = compile(block.get_text(), short_name(page), "exec")
        if "language-python" in block["class"]:
            exec(code, names)
    plt.close("all")


@pytest.mark.parametrize("page", PAGES + NOTEBOOKS, ids=short_name)
def test_relative_links_lead_somewhere(page):
    for tag in rendered(page).select("a[href], img[src]"):
        link = urlsplit(tag.get("href") or tag["src"])
        if not link.scheme:
            target = page.parent / unquote(link.path) if link.path else page
            assert target.exists(), link.path
            if link.fragment and target.suffix == ".md":
                assert rendered(target).find(id=unquote(link.fragment)), link.fragment


def test_the_api_page_lists_every_public_name():
    names = {*statecut.__all__, *statecut.explore.__all__}
    for model in filter(inspect.isclass, (getattr(statecut, name) for name in statecut.__all__)):
        for base in model.__mro__:
            if base.__module__.startswith("statecut"):
                names.update(name for name in vars(base) if not name.startswith(("_", "set_")))
    for module in pkgutil.iter_modules(statecut.plots.__path__, "statecut.plots."):
        names.update(name for name in vars(import_module(module.name)) if name.startswith("plot_"))
    assert not names - set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", API))))


def test_the_api_page_names_real_functions_and_arguments():
    """A name is sought in the package named last before it, and in the class named last."""
    package, model = "statecut", None
    for text in re.findall(r"`([^`\n]+)`", API):
        if re.fullmatch(r"statecut(\.\w+)?", text):
            package = text
        call = re.fullmatch(r"([\w.]+)\(([\w, ]*)\)", text)
        if not call or call[1] in ("help", "model.save", "update", "extend"):
            continue
        function = getattr(model, call[1], None) or pkgutil.resolve_name(f"{package}.{call[1]}")
        model = function if inspect.isclass(function) else model
        assert set(re.findall(r"\w+", call[2])) <= set(inspect.signature(function).parameters), text


def notebook_imports(path):
    for cell in nbformat.read(path, as_version=4).cells:
        for node in ast.walk(ast.parse(cell.source if cell.cell_type == "code" else "")):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("statecut"):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (one.name for one in node.names if one.name.startswith("statecut."))


def documented_names():
    """Each dotted name in the manual's code spans, in full: it is in the package named last."""
    for page in PAGES:
        package = "statecut"
        for span in rendered(page).select(":not(pre) > code"):
            name = re.match(r"[\w.]*", span.get_text())[0]
            if name.split(".")[0] == "statecut":
                package = name if inspect.ismodule(pkgutil.resolve_name(name)) else package
                yield name
            else:
                yield f"{package}.{name}"


def test_notebooks_import_only_what_the_manual_lists():
    used = {name for path in NOTEBOOKS for name in notebook_imports(path)}
    assert len(used) > 20
    unlisted = sorted(used - set(documented_names()))
    assert not unlisted, "\n".join(unlisted)


def public_objects():
    for name in sorted(set(documented_names())):
        try:
            found = pkgutil.resolve_name(name)
        except (ImportError, AttributeError, ValueError):
            continue
        is_ours = getattr(found, "__module__", "").startswith("statecut")
        if is_ours and callable(found) and "." not in getattr(found, "__qualname__", "."):
            yield name, found


def test_every_public_name_has_an_example():
    objects = dict(public_objects())
    lacking = [name for name, one in objects.items() if ">>>" not in (one.__doc__ or "")]
    assert not lacking, "\n".join(lacking)
    assert {f"statecut.{name}" for name in statecut.__all__} <= set(objects)


WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT / "lib").with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("lib/**/*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_docstrings_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    failed, tried = doctest.testmod(import_module(module), optionflags=flags)
    plt.close("all")
    assert tried and not failed
