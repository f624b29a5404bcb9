"""Limits BLAS to one thread during a fit.

A fit's matrices are small, so BLAS threads mostly wait for each other: with them, a fit on a busy
two-core machine takes three times as long. `n_jobs` controls our own threads.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_get_controller = cache(ThreadpoolController)  # finding the loaded libraries takes milliseconds
_lock, _active_limit = Lock(), ExitStack()
_user_count = 0


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Hold the process-wide limit until the last of any concurrent users has finished."""
    global _user_count
    with _lock:
        if not _user_count:
            _active_limit.enter_context(_get_controller().limit(limits=1, user_api="blas"))
        _user_count += 1
    try:
        yield
    finally:
        with _lock:
            _user_count -= 1
            if not _user_count:
                _active_limit.close()
