import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier

import gedt_lab as gl
from gedt_lab.evaluation.grouping import assign_group_folds, merge_groups


def simulate_cohort(seed, prefix=None, snps=200, sample_count=120):
    data = gl.simulate("null", sample_count // 2, sample_count // 2, snps, random_state=seed)
    if prefix is None:
        return data.X, data.y
    ids = [f"{prefix}{number}" for number in range(1, sample_count + 1)]
    return data.X.set_axis(ids), data.y.set_axis(ids)


def add_genotyping_errors(X, rate=0.02):
    return X.mask(np.random.default_rng(0).random(X.shape) < rate, 1)


@pytest.mark.parametrize("cv", [4, KFold(4, shuffle=True, random_state=0)])
def test_duplicates_do_not_leak_between_folds(cv):
    X, y = simulate_cohort(0)
    X, y = pd.concat([X, add_genotyping_errors(X)], ignore_index=True), np.tile(y, 2)
    result = gl.cross_validate(KNeighborsClassifier(1), X, y, cv=cv, random_state=0)
    assert result.test_score < 0.65  # a leak gives about 0.9
    assert "120 duplicate samples" in result.notes[0]
    if cv == 4:
        assert np.array_equal(*result.predictions["fold"].to_numpy().reshape(2, -1))


def test_merged_groups_are_transitive():
    labels = merge_groups(np.array([0, 0, 1, 2, 3]), np.array(["a", "b", "b", None, None]))
    assert labels.tolist() == [0, 0, 0, 1, 2]


def test_group_folds_are_whole_and_stratified():
    rng = np.random.default_rng(0)
    groups, strata = pd.factorize(rng.integers(200, size=600))[0], (rng.random(600) < 0.2) * 1
    folds = assign_group_folds(groups, strata, 5, seed=1)
    assert pd.Series(folds).groupby(groups).nunique().max() == 1
    assert np.ptp(pd.crosstab(folds, strata).to_numpy(), axis=0).max() <= 3
    assert not np.array_equal(folds, assign_group_folds(groups, strata, 5, seed=2))


@pytest.fixture
def pedigree(tmp_path):
    """A PLINK .raw file of 30 families of four."""
    X, y = simulate_cohort(0, snps=5)
    columns = {"FID": [f"F{n // 4}" for n in range(120)], "IID": [f"P{n}" for n in range(120)]}
    table = pd.DataFrame(columns).assign(PAT=0, MAT=0, SEX=1, PHENOTYPE=y + 1)
    table.join(X.add_suffix("_A")).to_csv(tmp_path / "study.raw", sep=" ", index=False)
    return gl.read(tmp_path / "study.raw")


def test_plink_families_stay_in_one_fold_by_default(pedigree):
    def count_split_families(**options):
        result = gl.cross_validate(DummyClassifier(), pedigree.X, pedigree.y, cv=3, **options)
        return (result.predictions["fold"].groupby(np.arange(120) // 4).nunique() > 1).sum()

    assert count_split_families(random_state=0) == 0
    assert count_split_families(random_state=0, groups=False) > 20


def test_few_groups_give_one_fold_each_and_a_confounded_group_is_refused():
    X, y = simulate_cohort(0, snps=5)
    assert len(gl.cross_validate(DummyRegressor(), X, y, groups=np.arange(120) % 3).folds) == 3
    with pytest.raises(gl.DataError, match="groups=False"):
        gl.cross_validate(DummyClassifier(), X, y, groups=y)


def test_renamed_samples_in_a_test_set_are_refused():
    (X, y), (other_X, other_y) = simulate_cohort(0, "A"), simulate_cohort(1, "B")
    other_X.iloc[:3] = add_genotyping_errors(X.iloc[:3]).to_numpy()
    with pytest.raises(gl.DataError, match=r"holds 3 of the training samples.*B1, B2, B3"):
        gl.cross_validate(DummyClassifier(), X, y, test=(other_X.iloc[:, ::-1], other_y))


def test_shared_id_is_refused_even_with_other_genotypes():
    X, y = simulate_cohort(0, "A", snps=6)
    other_X, other_y = (part.rename({"B9": "A7"}) for part in simulate_cohort(1, "B", snps=6))
    with pytest.raises(gl.DataError, match=r"holds 1 of the training samples.*A7"):
        gl.cross_validate(DummyClassifier(), X, y, test=(other_X, other_y))


@pytest.mark.parametrize("prefix", [None, "S"])
@pytest.mark.parametrize("snps", [3, 12, 200])
def test_row_numbers_are_shared_only_where_the_values_agree(prefix, snps):
    (X, y), (other_X, other_y) = (simulate_cohort(seed, prefix, snps) for seed in (0, 1))
    result = gl.cross_validate(DummyClassifier(), X, y, test=(other_X, other_y))
    assert len(result.predictions) == 120
    other_X.iloc[:40] = X.iloc[:40].to_numpy()
    with pytest.raises(gl.DataError, match="of the training samples"):
        gl.cross_validate(DummyClassifier(), X, y, test=(other_X, other_y))


@pytest.mark.parametrize("labels", [("Control", "Case"), (0, 1), (1, 2), (False, True)])
def test_cases_match_however_the_test_set_spells_them(labels):
    data = gl.simulate("xor-3", 80, 80, 4, random_state=0)
    X, y = data.X, data.y.map({0: "control", 1: "case"})
    test = X[100:], data.y[100:].map(dict(enumerate(labels)))
    result = gl.cross_validate(gl.GEDTClassifier(random_state=0), X[:100], y[:100], test=test)
    assert result.predictions["outcome"].tolist() == y[100:].tolist()
    assert result.test_score > 0.9


def test_test_set_is_scored_with_the_estimators_case():
    data = gl.simulate("xor-3", 80, 80, 4, random_state=0)
    X, y, model = data.X, 2 - data.y, gl.GEDTClassifier(case=1, random_state=0)  # 2 is a control
    for test_y in y, data.y.map({0: "control", 1: "case"}):
        result = gl.cross_validate(model, X[:100], y[:100], test=(X[100:], test_y[100:]))
        assert result.test_score > 0.9


def test_overlap_is_found_in_letter_genotypes_beside_an_incompatible_snp():
    (X, y), (other_X, other_y) = simulate_cohort(0, "A"), simulate_cohort(1, "B")
    other_X.iloc[0] = X.iloc[5].to_numpy()
    X, other_X = (part.map(["AA", "AG", "GG"].__getitem__) for part in (X, other_X))
    other_X["V7"] = "AC"
    with pytest.raises(gl.DataError, match=r"holds 1 of the training samples.*B1\."):
        gl.cross_validate(DummyClassifier(), X, y, test=(other_X, other_y))


def test_fold_groups_reach_the_inner_folds_of_a_permutation_test():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 4)
    X, y = rng.normal(size=(40, 3))[groups], groups % 2  # a group's rows are equal

    def compute_observed(**options):
        model = KNeighborsClassifier(1)
        return gl.permutation_test(model, X, y, 1, cv=4, random_state=0, **options).observed

    assert compute_observed() > 0.9
    expected = gl.cross_validate(KNeighborsClassifier(1), X, y, 4, groups=groups, random_state=0)
    assert compute_observed(fold_groups=groups) == expected.test_score < 0.75
    with pytest.raises(gl.DataError, match="fold_groups needs"):
        compute_observed(fold_groups=groups[1:])


def test_the_model_the_folds_and_quality_control_count_the_same_duplicates():
    data = gl.simulate_cohort(300, 1500, duplicates=0.2, random_state=0)
    X = add_genotyping_errors(data.X, rate=0.075)  # so that many copies are near the threshold
    count = gl.GEDTClassifier(max_depth=1).fit(X, data.y).adjustment_.duplicate_count
    assert 5 < count < 55
    assert f"Found {count} duplicate" in gl.cross_validate(DummyClassifier(), X, data.y).notes[0]
    assert gl.check_quality(X).samples["duplicate_of"].notna().sum() == count
