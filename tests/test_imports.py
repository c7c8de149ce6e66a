import ast
from graphlib import TopologicalSorter
from pathlib import Path

LIB = Path(__file__).parent.parent / "lib"
# A package may import only from the layers under its own.
LAYERS = ["core kernels", "dynamics lattice", "datasets plots", "reports", "explore"]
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


def test_imports_point_one_way():
    height = {package: level for level, layer in enumerate(LAYERS) for package in layer.split()}
    uses = {
        (module, other.split(".")[1])
        for module in FILES
        for other in imported(ast.walk(tree(module)))
    }
    assert len(uses) > len(FILES) / 2
    for module, used in sorted(uses):
        own = module.split(".")[1]
        assert used == own or height[used] < height[own], f"{module} imports {used}"


def test_no_modules_import_each_other_as_they_load():
    TopologicalSorter({module: set(imported(tree(module).body)) for module in FILES}).prepare()
