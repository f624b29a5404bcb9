import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit

import gedt_lab as gl
from gedt_lab.evaluation.shared_screens import group_splits
from gedt_lab.search.packed_data import pack_data
from gedt_lab.search.pair_screen import ShortlistPlan
from gedt_lab.search.scan_blocks import build_ranking
from gedt_lab.search.scan_kernel import rank_pairs, rank_sets
from gedt_lab.search.set_search import search_frame

MODEL = gl.GEDTClassifier(max_depth=2, random_state=0)
SPLITS = list(KFold(10, shuffle=True, random_state=0).split(range(600)))


@pytest.fixture
def shortlists(monkeypatch):
    """Screen narrow data too, and record the shortlist of each fit that uses one."""
    recorded = []

    def create_plan(data, ranking, pairs, known):
        recorded.append(pairs)
        return ShortlistPlan(data, ranking, pairs, known)

    monkeypatch.setattr("gedt_lab.evaluation.shared_screens._MIN_SCREENED_VARIABLES", 100)
    monkeypatch.setattr("gedt_lab.search.set_search.ShortlistPlan", create_plan)
    return recorded


def simulate_cohort(seed, **design):
    return gl.simulate_cohort(600, 300, age=0.5, missing=0.01, random_state=seed, **design)


def cross_validate(X, y, splits=SPLITS):
    return gl.cross_validate(MODEL, X, y, splits, n_jobs=1)


@pytest.mark.parametrize("fold", [0, 7])
def test_a_folds_test_rows_do_not_change_its_model(shortlists, fold):
    data, other, test = simulate_cohort(0), simulate_cohort(1), SPLITS[fold][1]
    X, y = data.X.copy(), data.y.copy()
    X.iloc[test] = other.X.iloc[test].to_numpy()
    y.iloc[test] = ((X.iloc[test, 5] + X.iloc[test, 9]) % 2 == 1).astype(y.dtype)
    original, changed = (cross_validate(*pair).models for pair in ((data.X, data.y), (X, y)))
    assert len(shortlists) == 20
    is_equal = list(map(np.array_equal, shortlists[:10], shortlists[10:], strict=True))
    assert is_equal == [index // 4 == fold // 4 for index in range(10)]
    assert gl.storage.dumps(original[fold]) == gl.storage.dumps(changed[fold])
    pd.testing.assert_frame_equal(
        original[fold].interactions_, changed[fold].interactions_, check_exact=True
    )
    assert not original[fold - 1].interactions_.equals(changed[fold - 1].interactions_)


def test_folds_with_a_shortlist_have_the_findings_of_a_full_scan(shortlists):
    data = simulate_cohort(2, products=[0.8], prevalence=0.5)
    models = cross_validate(data.X, data.y).models
    assert len(shortlists) == 10 and all(len(pairs) < 0.05 * 301 * 150 for pairs in shortlists)
    for model, (train, _) in zip(models, SPLITS, strict=True):
        expected = gl.GEDTClassifier(max_depth=2).fit(data.X.iloc[train], data.y.iloc[train])
        pd.testing.assert_series_equal(model.interactions_.loc[1], expected.interactions_.loc[1])
        assert model.interactions_.variables[1] == data.effects[0] and model.coverage_[2] == 1


@pytest.mark.parametrize("shared_case_count", [0, 20])
def test_a_fold_scans_all_pairs_if_the_shared_rows_have_few_of_a_class(
    shortlists, shared_case_count
):
    y, splits = np.arange(600) % 2, list(KFold(10).split(range(600)))[:4]
    y[240:] = np.arange(360) < shared_case_count
    models = cross_validate(simulate_cohort(0).X, y, splits).models
    assert not shortlists and all(model.coverage_[2] == 1 for model in models)


@pytest.mark.parametrize(
    ("splitter", "sizes"),
    [
        (KFold(10), [4, 4, 2]),
        (KFold(5), [2, 2, 1]),
        (KFold(3), [1, 1, 1]),
        (LeaveOneOut(), [35, 35, 30]),
        (TimeSeriesSplit(4), [1, 2, 1]),
        (ShuffleSplit(3, test_size=0.7, random_state=0), [1, 1, 1]),
    ],
)
def test_shared_rows_are_training_rows_of_every_split_in_the_group(splitter, sizes):
    splits = list(splitter.split(range(100)))
    groups = group_splits(splits)
    assert [len(indices) for indices, _ in groups] == sizes
    assert all(set(rows) <= set(splits[i][0]) for indices, rows in groups for i in indices)


@pytest.mark.parametrize("classes", [(), (0, 1), (0, 1, 2)])
def test_listed_pairs_get_the_ranks_of_the_full_scan(classes):
    data, rng = simulate_cohort(0, quantitative=True), np.random.default_rng(0)
    y = rng.choice(classes, 600) if classes else data.y
    search = search_frame(data.X, y, classes)
    cohort, prefixes = search.cohort, np.array([[0], [7], [300]])
    packed = pack_data(cohort.variables, cohort.null_model, cohort.labels)
    packed = packed.extract_bitsets(np.arange(301))
    ranking = build_ranking(packed, search.selection.scorer, 2)
    expected = rank_sets(packed, ranking, prefixes, np.zeros(3, int), range(2))
    is_listed = np.isfinite(expected) & (rng.random(expected.shape) < [[1], [0.02], [0.5]])
    rows, columns = np.nonzero(is_listed)
    ranks = rank_pairs(packed, ranking, np.column_stack([prefixes[rows], columns]))
    assert ranks == pytest.approx(expected[is_listed], abs=1e-3)
