import numpy as np
import pytest

from gedt_lab.association.relatedness import (
    compute_kinship,
    find_cohort_overlap,
    find_duplicate_groups,
    find_relatives,
)


def draw_genotypes(rng, sample_count, snp_count, low=0.05, high=0.5):
    return rng.binomial(2, rng.uniform(low, high, snp_count), (sample_count, snp_count)) * 1.0


def add_noise(rng, genotypes, missing_rate, error_rate):
    shifts = rng.integers(1, 3, genotypes.shape) * (rng.random(genotypes.shape) < error_rate)
    return np.where(rng.random(genotypes.shape) < missing_rate, np.nan, (genotypes + shifts) % 3)


def draw_sibships(rng, family_count, size, snp_count):
    parents = rng.random((family_count, 1, 2, 2, snp_count)) < rng.uniform(0.1, 0.5, snp_count)
    inherits_first = rng.random((family_count, size, 2, snp_count)) < 0.5
    gametes = np.where(inherits_first, parents[:, :, :, 0], parents[:, :, :, 1])
    return gametes.sum(axis=2).reshape(-1, snp_count) * 1.0


@pytest.mark.parametrize(
    ("snp_count", "missing_rate", "error_rate", "max_frequency"),
    [(50, 0, 0, 0.5), (150, 0.02, 0.002, 0.5), (3000, 0.08, 0.01, 0.5), (600, 0.02, 0.001, 0.1)],
)
def test_duplicates_are_grouped(snp_count, missing_rate, error_rate, max_frequency):
    rng = np.random.default_rng(0)
    source = np.concatenate([np.arange(400), rng.integers(400, size=150)])
    genotypes = draw_genotypes(rng, 400, snp_count, high=max_frequency)[source]
    labels = find_duplicate_groups(add_noise(rng, genotypes, missing_rate, error_rate))
    assert labels.tolist() == source.tolist()


def test_duplicates_are_grouped_in_diverged_populations():
    rng = np.random.default_rng(1)
    populations = [draw_genotypes(rng, 150, 500, 0.02, 0.98) for _ in range(3)]
    source = np.concatenate([np.arange(450), np.arange(0, 450, 9)])
    assert find_duplicate_groups(np.concatenate(populations)[source]).tolist() == source.tolist()


@pytest.mark.parametrize("snp_count", [0, 1, 3, 10, 15, 20, 30, 50])
@pytest.mark.parametrize("max_frequency", [0.06, 0.5])
def test_chance_matches_are_not_duplicates(snp_count, max_frequency):
    rng = np.random.default_rng(2)
    genotypes = add_noise(rng, draw_genotypes(rng, 3000, snp_count, high=max_frequency), 0.03, 0)
    assert find_duplicate_groups(genotypes).tolist() == list(range(3000))
    assert find_relatives(genotypes[:400]).pairs.empty


@pytest.mark.parametrize(("block_count", "haplotype_count"), [(1, 6), (1, 30), (3, 5), (6, 3)])
def test_shared_haplotypes_are_not_duplicates(block_count, haplotype_count):
    rng = np.random.default_rng(3)
    haplotypes = rng.integers(2, size=(block_count, haplotype_count, 240 // block_count))
    blocks = [
        block[rng.integers(haplotype_count, size=(2, 1000))].sum(axis=0) for block in haplotypes
    ]
    assert find_duplicate_groups(np.hstack(blocks)).max() == 999


def test_siblings_and_failed_samples_are_not_duplicates():
    genotypes = draw_sibships(np.random.default_rng(4), 80, 6, 300)
    genotypes[:20, 4:] = np.nan
    genotypes[20:23] = np.nan
    assert find_duplicate_groups(genotypes).max() == 479


def test_cohort_overlap_gives_the_matching_row():
    rng = np.random.default_rng(5)
    genotypes = draw_genotypes(rng, 200, 2500)
    second = add_noise(rng, genotypes[[150, 7, 151, 99]], 0.05, 0.01)
    assert find_cohort_overlap(genotypes[:100], second).tolist() == [-1, 7, -1, 99]


def test_kinship_matches_the_published_formula():
    rng = np.random.default_rng(6)
    genotypes = add_noise(rng, draw_sibships(rng, 3, 2, 200), 0.1, 0)
    pairs = np.array(np.triu_indices(6, 1))
    expected = []
    for pair in pairs.T:
        first, second = genotypes[pair][:, ~np.isnan(genotypes[pair]).any(axis=0)]
        low, high = sorted([(first == 1).sum(), (second == 1).sum()])
        shared, opposite = ((first == 1) & (second == 1)).sum(), (abs(first - second) == 2).sum()
        expected.append((shared - 2 * opposite) / (2 * low) + 0.5 - (low + high) / (4 * low))
    assert compute_kinship(genotypes, pairs) == pytest.approx(expected)


def test_relatives_are_exactly_the_siblings():
    pairs = find_relatives(draw_sibships(np.random.default_rng(7), 50, 3, 3000)).pairs
    assert len(pairs) == 150
    assert (pairs["first"] // 3 == pairs["second"] // 3).all()
    assert pairs["kinship"].mean() == pytest.approx(0.25, abs=0.02)
