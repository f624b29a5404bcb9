"""Imports run downward only, and form no cycle. docs/architecture.md describes the layers."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import gedt_lab

PACKAGE = Path(gedt_lab.__file__).parent
LAYERS = [
    {"grammar", "datasets"},
    {"evolution", "scoring", "protocols"},
    {"trees", "networks", "additive"},
    {"search", "association"},
    {"estimators", "evaluation", "storage"},
    {"views"},
    {"cli", "widgets", "__main__"},
]
UTILITY_LAYER = -1  # the other top-level modules
EXEMPT_MODULES = {"", "display"}  # the public namespace, and the one upward link


def get_module_name(path):
    return (
        ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        .removesuffix("__init__")
        .strip(".")
    )


PATHS = {get_module_name(path): path for path in PACKAGE.rglob("*.py")}


def list_imports(path):
    """Every gedt_lab module imported anywhere in the file: lazily and in functions too."""
    names = set()
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    own = {name.removeprefix("gedt_lab.") for name in names if name.startswith("gedt_lab.")}
    return {name if name in PATHS else name.rpartition(".")[0] for name in own} - EXEMPT_MODULES


IMPORTS = {name: list_imports(path) for name, path in PATHS.items() if name not in EXEMPT_MODULES}


def get_package(module):
    return module.partition(".")[0]


def get_layer(module):
    package = get_package(module)
    layer = next((i for i, packages in enumerate(LAYERS) if package in packages), UTILITY_LAYER)
    assert layer != UTILITY_LAYER or not (PACKAGE / package).is_dir(), f"{package} has no layer"
    return layer


def list_imported_packages(package):
    return {
        get_package(m) for name in IMPORTS if get_package(name) == package for m in IMPORTS[name]
    }


def test_no_module_imports_a_higher_layer():
    assert [(m, i) for m in IMPORTS for i in IMPORTS[m] if get_layer(i) > get_layer(m)] == []


def test_imports_form_no_cycle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(IMPORTS)


def test_trees_and_networks_do_not_import_each_other():
    assert "networks" not in list_imported_packages("trees")
    assert "trees" not in list_imported_packages("networks")


def test_evolution_imports_only_grammar():
    imported = {p for p in list_imported_packages("evolution") if get_layer(p) != UTILITY_LAYER}
    assert imported == {"evolution", "grammar"}


def test_the_documented_core_exists_and_is_small():
    page = (Path(__file__).parent.parent / "docs/architecture.md").read_text(encoding="utf-8")
    section = page.partition("## The core")[2].partition("\n## ")[0]
    rows = [line for line in section.splitlines() if line.startswith("|")]
    files = [PACKAGE / name for row in rows for name in re.findall(r"`(\w+/\w+\.py)`", row)]
    line_count = sum(
        bool(line.strip()) for f in files for line in f.read_text("utf-8").splitlines()
    )
    assert 1500 < line_count < 2500
