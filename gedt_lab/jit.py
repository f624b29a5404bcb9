"""Numba compilation and caching, and the primitives that kernels share.

Kernels are serial, release the GIL and allocate nothing: callers pass every buffer in. They are
therefore thread-safe, do no reference counting, and return often enough to handle Ctrl-C.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, is_jitted
from platformdirs import user_cache_path

# `_nrt`, `_cache` and `_load_overload` have no public equivalent. tests/test_jit.py covers them.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_config: Any = numba.config
_njit: Any = numba.njit


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` on its first call, and cache the machine code on disk."""
    # Numba checks only the kernel's own file, so the directory name hashes its dependencies.
    digest = hashlib.sha256(repr(_config.BOUNDSCHECK).encode())
    visited: set[str] = set()
    for module_name in (__name__, function.__module__):
        for dependency in _serialize_module(module_name, visited):
            digest.update(dependency)
    dispatcher, configured_directory = _njit(**_OPTIONS)(function), _config.CACHE_DIR
    cache_root = Path(configured_directory or user_cache_path("gedt_lab"))
    _config.CACHE_DIR = str(cache_root / digest.hexdigest()[:12])
    try:
        with suppress(RuntimeError):  # Raised if no cache directory is writable.
            dispatcher._cache = _RecoveringCache(function)
    finally:
        _config.CACHE_DIR = configured_directory
    return cast(F, dispatcher)


def inline[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` for inlining into kernels. Python code cannot call it."""
    return cast(F, _njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def _serialize_module(module_name: str, visited: set[str]) -> Iterator[bytes]:
    """Yield a module's source and, recursively, the globals that Numba can compile into code."""
    if module_name not in visited:
        visited.add(module_name)
        module = sys.modules[module_name]
        if source_path := getattr(module, "__file__", None):
            yield Path(source_path).read_bytes()
        for name, value in list(vars(module).items()):
            if not name.startswith("__"):
                yield from _serialize_global(value, visited)


def _serialize_global(value: Any, visited: set[str]) -> Iterator[bytes]:
    if is_jitted(value) or (isinstance(value, type) and issubclass(value, tuple)):
        yield from _serialize_module(value.__module__, visited)
    elif isinstance(value, ModuleType) and value.__name__.startswith("gedt_lab."):
        yield from _serialize_module(value.__name__, visited)
    elif isinstance(value, tuple):
        for item in value:
            yield from _serialize_global(item, visited)
    elif isinstance(value, int | float | str | np.generic | np.ndarray):
        yield f"{np.asarray(value).tolist()!r},".encode()


class _RecoveringCache(FunctionCache):
    """Recompiles a kernel whose cache files are corrupt, and tolerates a failed write."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The public method first imports Numba's whole code generator, which only compiling needs.
        try:
            result = self._load_overload(sig, target_context)
        except Exception:  # Unpickling corrupt bytes can raise any exception type.
            try:
                self.flush()
            except OSError:
                self.disable()
            return None
        # Two processes that save different signatures at once may choose the same file name.
        return result if result and result.signature.args == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _CompileListener(event.Listener):
    """Prints once, outside notebooks, why the first run is slow. Cache hits trigger no event."""

    printed = False
    depth = 0  # of nested compilations; Numba's global lock serialises the events

    def on_start(self, event: Any) -> None:
        self.depth += 1
        is_ours = event.data["dispatcher"].py_func.__module__.startswith("gedt_lab")
        if is_ours and not self.printed and "ipykernel" not in sys.modules:
            self.printed = True
            print("gedt_lab is compiling its kernels; later runs skip this.", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        self.depth -= 1


_compile_listener = _CompileListener()
event.register("numba:compile", _compile_listener)


def is_compiling() -> bool:
    """Whether any thread is compiling, as opposed to loading a kernel from the cache."""
    return _compile_listener.depth > 0


@intrinsic
def _count_set_bits(typing_context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


popcount = cast(Callable[[Any], int], _count_set_bits)  # The number of set bits in a uint64.
# Numba promotes a mix of uint64 and signed operands to float, so kernels convert explicitly.
to_int64 = cast(Callable[[Any], int], np.int64)
# The innermost loops use unsigned indices, which skip Numba's test for a negative index.
unsigned = cast(Callable[[Any], Any], np.uint64)


def create_random_stream(seed: int) -> np.ndarray:
    """Create the generator state that kernels draw from and advance in place."""
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


def draw_random_stream(rng: np.random.Generator) -> np.ndarray:
    """Draw the state of a new stream from `rng`."""
    return rng.bit_generator.random_raw(1)


@inline
def draw_codon(stream: np.ndarray) -> int:
    """Draw 32 random bits with SplitMix64."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return to_int64(bits >> np.uint64(32))


@inline
def draw_integer(stream: np.ndarray, limit: int) -> int:
    """Draw an integer in [0, limit), for limit < 2**31."""
    return (draw_codon(stream) * limit) >> 32


@inline
def draw_uniform(stream: np.ndarray) -> float:
    """Draw a float in the open interval (0, 1)."""
    return (draw_codon(stream) + 0.5) / 2.0**32
