from fractions import Fraction
from math import factorial

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from scipy.stats import fisher_exact

import gedt_lab as gl
from gedt_lab.association.quality_tests import compute_hardy_weinberg_p, compute_missingness_p


def compute_exact_hardy_weinberg_p(counts):
    allele_count, sample_count = counts[1] + 2 * counts[0], sum(counts)
    weights = {}
    for first in range(allele_count // 2 + 1):
        heterozygous = allele_count - 2 * first
        if (second := sample_count - first - heterozygous) >= 0:
            divisor = factorial(first) * factorial(heterozygous) * factorial(second)
            weights[heterozygous] = Fraction(2**heterozygous, divisor)
    return sum(w for w in weights.values() if w <= weights[counts[1]]) / sum(weights.values())


def test_hardy_weinberg_p_matches_exact_arithmetic():
    counts = [*np.ndindex(6, 6, 6), (300, 2, 300), (0, 500, 0), (810, 180, 10)][1:]
    expected = [float(compute_exact_hardy_weinberg_p(row)) for row in counts]
    assert compute_hardy_weinberg_p(np.array(counts)) == pytest.approx(expected, rel=1e-8, abs=0)


def test_missingness_p_matches_fishers_exact_test():
    sizes = np.array([[40] * 60, [40] * 30 + [75] * 30])
    called = np.random.default_rng(0).binomial(sizes, [[0.95], [0.8]])
    tables = np.stack([called.T, (sizes - called).T], axis=1)
    expected = [fisher_exact(table).pvalue for table in tables]
    assert compute_missingness_p(called, sizes) == pytest.approx(expected)


def test_each_fault_is_flagged_and_nothing_else():
    rng = np.random.default_rng(1)
    y, calls = np.arange(400) % 2, rng.binomial(2, 0.4, (400, 3000)).astype(float)
    calls[:, 0] = np.arange(400) == 0
    calls[:, 1] = 2 * rng.integers(2, size=400)
    calls[:40, 2] = calls[1:37:2, 3] = np.nan
    calls[100] = calls[50]
    calls[101] = rng.binomial(1, calls[51] / 2) + rng.binomial(1, 0.4, 3000)  # a child of 51
    calls[102, 4:600] = np.nan
    calls[103, 4:700] = 1
    X = pd.DataFrame(calls, [f"P{i}" for i in range(400)]).add_prefix("rs").assign(age=50.5)
    report = gl.check_quality(gl.Dataset(X, pd.Series(y, X.index)))
    assert report.variants.query("flags != ''")["flags"].to_dict() == {
        "rs0": "rare",
        "rs1": "Hardy-Weinberg",
        "rs2": "low call rate",
        "rs3": "missing by class",
    }
    assert report.samples.query("flags != ''")["flags"].to_dict() == {
        "P51": "relative",
        "P100": "duplicate",
        "P101": "relative",
        "P102": "low call rate",
        "P103": "heterozygosity",
    }
    assert report.samples["duplicate_of"].dropna().to_dict() == {"P100": "P50"}
    assert report.relatives.drop(columns="kinship").to_numpy().tolist() == [
        ["P50", "P100", "duplicate"],
        ["P51", "P101", "first degree"],
    ]
    assert report.variants["frequency"].tolist() == pytest.approx(np.nanmean(calls, axis=0) / 2)
    assert report.variants.loc["rs3", ["call_rate_0", "call_rate_1"]].tolist() == [1, 0.91]


def test_sex_chromosomes_are_haploid_in_males(tmp_path):
    is_male = np.arange(200) < 100
    x = np.repeat([0, 2, 0, 1, 2], [80, 20, 25, 50, 25])
    y = np.where(is_male, x, np.nan)
    properties = {"chromosome": ["1", "X", "Y"], "sex": 2 - is_male, "pheno": ["1", "2"] * 100}
    to_bed(tmp_path / "cohort.bed", np.column_stack([x, x, y]), properties=properties)
    report = gl.check_quality(gl.read(tmp_path / "cohort.bed"))
    assert report.variants["maf"].tolist() == pytest.approx([0.35, 0.4, 0.2])
    assert report.variants["call_rate"].tolist() == [1, 1, 1]
    assert report.variants["p_hardy_weinberg"].tolist() == pytest.approx(
        [0, 1, np.nan], abs=1e-9, nan_ok=True
    )
    assert (report.samples["call_rate"] == 1).all()


@pytest.mark.parametrize("calls", [[[0, 1]], [[0, np.nan], [np.nan, np.nan], [2, np.nan]]])
def test_tiny_table_without_outcome_is_displayed(calls):
    report = gl.check_quality(np.array(calls))
    assert len(report.samples) == len(calls)
    assert "Kinship was not estimated" in report._repr_html_()
    assert "missing by class" not in report._repr_html_()
    assert len(report.plot().axes) == 6


def test_table_without_snps_is_refused():
    with pytest.raises(gl.DataError, match="one SNP"):
        gl.check_quality(pd.DataFrame({"age": [30.5, 41.0]}))
