import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

LIB = Path(__file__).parent.parent / "lib"
# Within each package, a part may import only from the layers under its own.
LAYERS = {
    "statecut": ["core kernels", "dynamics lattice", "datasets", "plots", "reports", "explore"],
    "statecut.kernels": ["jit", "simd", "chains", "dynamics lattice"],
    "statecut.dynamics": [
        "sequences scoring",
        "reproducibility",
        "preprocessing linear",
        "paper",
        "switching",
        "search",
        "fitting",
        "hybrid clustering",
        "behaviours",
        "segmenter",
        "summaries",
    ],
    "statecut.lattice": [
        "images",
        "canvas",
        "features evaluation",
        "model",
        "baselines comparison",
        "recognition",
    ],
}
FILES = {
    ".".join(path.relative_to(LIB).with_suffix("").parts).removesuffix(".__init__"): path
    for path in LIB.glob("statecut/*/**/*.py")
}


def imported(nodes):
    """The modules of statecut that these statements import."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in FILES)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "Imports are absolute."
            for alias in node.names:
                candidates = (f"{node.module}.{alias.name}", node.module)
                yield from [name for name in candidates if name in FILES][:1]


def tree(module):
    return ast.parse(FILES[module].read_text(encoding="utf-8"))


USES = {module: set(imported(ast.walk(tree(module)))) for module in FILES}


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_one_way(package):
    height = {part: level for level, layer in enumerate(LAYERS[package]) for part in layer.split()}
    part_of = {
        module: module.removeprefix(f"{package}.").split(".")[0]
        for module in FILES
        if module.startswith(f"{package}.")
    }
    assert set(part_of.values()) == set(height)
    uses = [(module, part_of[other]) for module in part_of for other in USES[module] & set(part_of)]
    assert uses
    for module, used in sorted(uses):
        own = part_of[module]
        assert used == own or height[used] < height[own], f"{module} imports {used}"


def test_no_modules_import_each_other_even_inside_functions():
    TopologicalSorter(USES).prepare()
