"""Kernel cache invalidation and recovery, and the private Numba interfaces that they use."""

import importlib
import sys

import numba
import pytest

SOURCES = {
    "jit_constants": "FACTOR = 2\n",
    "jit_helpers": (
        "from gedt_lab.jit import inline\nfrom jit_constants import FACTOR\n"
        "@inline\ndef scale_value(value):\n    return value * FACTOR\n"
    ),
    "jit_kernels": (
        "import numpy as np\nfrom gedt_lab.jit import kernel\nfrom jit_helpers import scale_value\n"
        "@kernel\ndef compute_value(value):\n    return scale_value(value) + 1\n"
        "@kernel\ndef allocate_array(size):\n    return np.empty(size).size\n"
    ),
}


@pytest.fixture
def import_kernels(tmp_path, monkeypatch):
    """Return a function that imports the modules of SOURCES anew, as another process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)

    def import_module():
        for name in SOURCES:
            sys.modules.pop(name, None)
        return importlib.import_module("jit_kernels")

    return import_module


def call_kernel(module):
    """Return compute_value(10) and the number of cache hits."""
    return module.compute_value(10), module.compute_value.stats.cache_hits.total()


@pytest.mark.parametrize(
    ("module_name", "old", "new", "expected"),
    [("jit_constants", "2", "3", 31), ("jit_helpers", "value * ", "value - ", 9)],
)
def test_editing_a_dependency_invalidates_the_cache(
    import_kernels, tmp_path, module_name, old, new, expected
):
    assert call_kernel(import_kernels()) == (21, 0)
    assert call_kernel(import_kernels()) == (21, 1)
    (tmp_path / f"{module_name}.py").write_text(SOURCES[module_name].replace(old, new))
    assert call_kernel(import_kernels()) == (expected, 0)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_corrupt_cache_is_rebuilt(import_kernels, tmp_path, pattern):
    call_kernel(import_kernels())
    (path,) = (tmp_path / "cache").rglob(pattern)
    path.write_bytes(path.read_bytes()[:40])
    assert call_kernel(import_kernels()) == (21, 0)
    assert call_kernel(import_kernels()) == (21, 1)


def test_kernels_cannot_allocate(import_kernels):
    with pytest.raises(numba.TypingError, match="empty"):
        import_kernels().allocate_array(3)
