import numpy as np
import pandas as pd
import pytest

from gedt_lab import DataError, simulate
from gedt_lab.datasets import MODELS, Penetrance


@pytest.mark.parametrize(
    ("name", "published"),
    [
        *[("xor-1", 0.0526), ("xor-2", 0.333), ("xor-3", 1), ("zz-1", 0.0513), ("zz-2", 0.286)],
        *[("zz-3", 1), ("ritchie-1", 0.053), ("ritchie-2", 0.051), ("ritchie-3", 0.026)],
        *[("ritchie-4", 0.012), ("ritchie-5", 0.008), ("null", 0)],
    ],
)
def test_heritabilities_are_the_published_ones(name, published):
    assert Penetrance(name).heritability == pytest.approx(published, abs=0.0006)


def test_best_scores_are_the_known_ones():
    errors = [1 - Penetrance(f"ritchie-{n}").best_score for n in range(1, 6)]
    assert errors == pytest.approx([0.237, 0.179, 0.277, 0.382, 0.435], abs=0.0006)


def test_only_zz_3_has_main_effects():
    with_main_effects = [n for n in MODELS if (Penetrance(n).marginals.std(axis=1) > 1e-9).any()]
    assert with_main_effects == ["zz-3"]


def test_three_way_table_matches_rejection_sampling():
    random = np.random.default_rng(0)
    table, frequency = random.random((3, 3, 3)) ** 2, [0.2, 0.35, 0.5]
    population = pd.DataFrame(random.binomial(2, frequency, (200_000, 3)))
    is_case = pd.Series(random.random(len(population)) < table[tuple(population.to_numpy().T)])
    data = simulate(table, 40_000, 40_000, 6, frequency=frequency, random_state=1)
    for label in (0, 1):
        drawn = data.X[data.y == label][data.causal].value_counts(normalize=True).sort_index()
        expected = population[is_case == label].value_counts(normalize=True)
        np.testing.assert_allclose(drawn, expected.reindex(drawn.index, fill_value=0), atol=0.01)
    for axis, name in enumerate(data.causal):
        np.testing.assert_allclose(
            data.marginals.loc[name], is_case.groupby(population[axis]).mean(), atol=0.015
        )
    noise = data.X.drop(columns=data.causal)
    assert sorted(noise.mean() / 2) == pytest.approx(frequency, abs=0.01)
    assert noise.corrwith(data.y).abs().max() < 0.015


def test_seed_determines_data_and_causal_indices():
    first, again = (simulate("xor-3", 30, 20, 10, random_state=0) for _ in range(2))
    assert first.X.equals(again.X)
    assert (first.y.sum(), len(first.y), first.case) == (30, 50, 1)
    assert (first.X[first.causal].sum(axis=1) % 2 == first.y).all()
    assert len({tuple(simulate(snps=10, random_state=s).causal) for s in range(20)}) > 10
    assert simulate("null").causal == []


def test_missing_and_error_rates_match_arguments():
    clean = simulate("xor-2", 5000, 5000, 4, random_state=0).X
    noisy = simulate("xor-2", 5000, 5000, 4, error=0.1, random_state=0).X
    incomplete = simulate("xor-2", 5000, 5000, 4, missing=[0, 0.3, 0, 0.1], random_state=0).X
    assert (clean != noisy).to_numpy().mean() == pytest.approx(0.1, abs=0.01)
    assert incomplete.isna().mean().tolist() == pytest.approx([0, 0.3, 0, 0.1], abs=0.015)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "xor1"}, "Did you mean xor-1"),
        ({"model": [[0, 1], [1, 0]]}, "three genotypes"),
        ({"model": [0, 1, 2]}, "from 0 to 1"),
        ({"model": [0, 0, 0]}, "Nobody"),
        ({"snps": 1}, "from 2 up"),
        ({"cases": 2.5}, "whole number"),
        ({"missing": [0.1, 0.2]}, "one for each"),
        ({"cases": 10**6, "snps": 10**6}, "exceeds the limit"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(DataError, match=cause):
        simulate(**settings)
