"""Validation of the parameters that users pass."""

from collections.abc import Collection
from numbers import Integral
from typing import Any

import numpy as np
lazy import joblib

from gedt_lab.errors import EvolutionError, suggest_name


def check_integer(
    name: str, value: Any, low: int, high: int | None = None, error: type = EvolutionError
) -> None:
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_integer or value < low or (high is not None and value > high):
        bounds = f"of at least {low}" if high is None else f"from {low} to {high:,}"
        raise error(f"{name} must be an integer {bounds}, not {value!r}.")


def check_choice(
    name: str, value: Any, choices: Collection[str], error: type = EvolutionError
) -> None:
    if not isinstance(value, str) or value not in choices:
        hint = suggest_name(str(value), choices)
        raise error(f"{name} must be one of {', '.join(choices)}, not {value!r}.{hint}")


def draw_seed(random_state: Any) -> int:
    """Return an integer seed that reproduces a run, from any type of `random_state`."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    check_integer("random_state", random_state, 0)
    return int(random_state)


def resolve_thread_count(n_jobs: int | None) -> int:
    """Convert `n_jobs` to a number of threads. A negative value counts back from all cores."""
    if n_jobs is None:
        return 1
    check_integer("n_jobs", n_jobs, -1024, 1024)
    if n_jobs == 0:
        raise EvolutionError("n_jobs must be a number of threads, or -1 for all cores; not 0.")
    return n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)
