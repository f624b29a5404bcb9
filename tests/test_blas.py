from threadpoolctl import ThreadpoolController, threadpool_limits

import gedt_lab as gl
from gedt_lab.blas import limit_blas_threads


def get_thread_counts():
    return {pool["num_threads"] for pool in ThreadpoolController().select(user_api="blas").info()}


def test_overlapping_limits_restore_the_original_thread_count():
    data = gl.simulate("xor-2", 50, 50, 5, random_state=0)
    gl.GEDTClassifier().fit(data.X, data.y)  # loads the libraries
    with threadpool_limits(2, "blas"):
        original = get_thread_counts()
        first, second = limit_blas_threads(), limit_blas_threads()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in get_thread_counts()
        second.__exit__(None, None, None)
        gl.cross_validate(gl.GEDTClassifier(), data.X, data.y, cv=4, n_jobs=2)
        assert get_thread_counts() == original
