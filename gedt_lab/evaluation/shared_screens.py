"""Lets the folds of a wide data set share one scan of the rows that they all train on."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from gedt_lab.blas import limit_blas_threads
from gedt_lab.errors import DataError
from gedt_lab.estimators.base import EvolvedEstimator
from gedt_lab.evaluation.introspection import clone_with_seed
from gedt_lab.evaluation.parallel import run_parallel_jobs
from gedt_lab.evaluation.samples import Samples, Split
from gedt_lab.search.pair_screen import PairShortlist

_MIN_SCREENED_VARIABLES = 4000  # with fewer, the scan of pairs is a small part of a fit
_MIN_SHARED_FRACTION = 0.65  # of each training set; four of ten folds share 2/3


def build_shortlists(
    model: Any, samples: Samples, splits: Sequence[Split], n_jobs: int | None, progress: bool
) -> list[PairShortlist | None]:
    """Return a shortlist of pairs for each split, or None where its fit must scan them all."""
    shortlists: list[PairShortlist | None] = [None] * len(splits)
    is_guided = isinstance(model, EvolvedEstimator) and model.search == "guided"
    if is_guided and len(samples.names) >= _MIN_SCREENED_VARIABLES:
        groups = [group for group in group_splits(splits) if len(group[0]) > 1]
        function, jobs = partial(_screen_rows, model, samples), [(rows,) for _, rows in groups]
        results = run_parallel_jobs(function, jobs, "scan", n_jobs, progress)
        for (indices, _), shortlist in zip(groups, results, strict=True):
            shortlists[indices.start : indices.stop] = [shortlist] * len(indices)
    return shortlists


def group_splits(splits: Sequence[Split]) -> list[tuple[range, np.ndarray]]:
    """Group consecutive splits. Returns their indices, and the training rows that they share."""
    groups: list[tuple[range, np.ndarray]] = []
    for index, (train, _) in enumerate(splits):
        if groups:
            indices, rows = (
                range(groups[-1][0].start, index + 1),
                np.intersect1d(groups[-1][1], train),
            )
            if len(rows) >= _MIN_SHARED_FRACTION * max(len(splits[i][0]) for i in indices):
                groups[-1] = indices, rows
                continue
        groups.append((range(index, index + 1), train))
    return groups


@limit_blas_threads()
def _screen_rows(model: Any, samples: Samples, rows: np.ndarray) -> PairShortlist | None:
    shared = samples.take_rows(rows)
    try:
        run: Any = clone_with_seed(model, 0).start(shared.X, shared.y)
    except DataError:  # the rows may lack a class; if a fold's are invalid too, its fit raises
        return None
    return run.guide.scan.build_shortlist(run.problem.config.threads)
