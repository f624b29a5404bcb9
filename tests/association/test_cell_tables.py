import gc
import weakref

import numpy as np
import pytest

import gedt_lab as gl
from gedt_lab.search.set_search import search_frame


def create_scorer(quantitative):
    design = {"age": 1.5, "missing": 0.03, "duplicates": 0.1, "quantitative": quantitative}
    data = gl.simulate_cohort(500, 120, random_state=0, **design)
    return data.X, search_frame(data.X, data.y, () if quantitative else (0, 1)).selection.scorer


@pytest.mark.parametrize(("order", "set_count"), [(1, 3), (1, 100), (2, 3), (6, 3)])
def test_tables_sum_the_residuals_of_the_distinct_complete_samples(order, set_count):
    X, scorer = create_scorer(quantitative=True)
    cohort, null_model = scorer.cohort, scorer.null_model
    snps = np.flatnonzero(cohort.is_genetic)
    sets = np.random.default_rng(0).choice(snps, (set_count, order), replace=False)
    tables = scorer.counter.count_tables(cohort.variables.bins, sets)
    for row, variables in enumerate(sets):
        cells = X.iloc[cohort.rows, variables].to_numpy() @ 3 ** np.arange(order)[::-1]
        is_in_cell = cells == np.arange(3**order)[:, None]
        assert tables.scores[row, 0] == pytest.approx(is_in_cell @ null_model.residuals[0])
        assert tables.variances[row, 0] == pytest.approx(is_in_cell @ null_model.weights[0])
        assert tables.sample_counts[row] == is_in_cell.sum()


def test_tail_corrections_do_not_depend_on_the_number_of_sets():
    _, scorer = create_scorer(quantitative=False)
    bins, sets = scorer.cohort.variables.bins, np.arange(120)[:, None]
    separate = [scorer.counter.count_tables(bins, own[None]).scores[0] for own in sets]
    assert scorer.counter.count_tables(bins, sets).scores == pytest.approx(np.array(separate))


def test_a_fit_releases_its_training_frame_without_a_garbage_collection():
    data = gl.simulate_cohort(300, 20, age=0.5, products=[0.8], random_state=0)
    model = gl.GEDTClassifier().fit(data.X, data.y)  # compiling keeps references to frames
    X = data.X.copy()
    reference = weakref.ref(X)
    gc.disable()
    try:
        model.fit(X, data.y)
        del X
        assert reference() is None
    finally:
        gc.enable()
