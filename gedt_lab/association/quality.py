"""Quality control of genotypes: a table of variants, a table of samples, and related pairs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gedt_lab import display
from gedt_lab.association.covariates import NON_AUTOSOMES
from gedt_lab.association.duplicates import label_duplicate_rows
from gedt_lab.association.quality_tests import compute_hardy_weinberg_p, compute_missingness_p
from gedt_lab.association.relatedness import KINSHIP_DEGREES, KINSHIP_SNP_COUNT, find_relatives
from gedt_lab.datasets.columns import describe_columns
from gedt_lab.datasets.dataset import Dataset
from gedt_lab.datasets.frames import iter_numeric_blocks, to_frame
from gedt_lab.datasets.outcome import is_continuous, order_classes
from gedt_lab.datasets.training_frame import decode_training_frame
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_count, format_label

MIN_CALL_RATE, MIN_FREQUENCY, MIN_HARDY_WEINBERG_P = 0.95, 0.01, 1e-6
_MIN_HETEROZYGOSITY_SNPS = 200  # with fewer, heterozygosity is too discrete to have outliers
# Each flag and its criterion.
VARIANT_FLAGS = {
    "low call rate": f"called in under {MIN_CALL_RATE:.0%} of samples",
    "rare": f"minor allele frequency under {MIN_FREQUENCY:.0%}",
    "Hardy-Weinberg": "exact p under 10⁻⁶, in controls if there are two classes",
    "missing by class": "call rates differ between classes, Bonferroni p under 0.05",
}
SAMPLE_FLAGS = {
    "low call rate": f"called at under {MIN_CALL_RATE:.0%} of autosomal SNPs",
    "heterozygosity": "an outlier, Bonferroni p under 0.01",
    "duplicate": "near-identical to an earlier sample",
    "relative": "has a relative of the second degree or closer",
}


@dataclass(frozen=True, eq=False, repr=False)
class QualityReport:
    """The result of `check_quality`.

    Attributes
    ----------
    variants : DataFrame
        A row per SNP: the columns of `data.variants`, `frequency` (of the counted allele), `maf`,
        `call_rate`, `p_hardy_weinberg` and `flags`. With classes, also `call_rate_<class>` and
        `p_missingness`; with two, `p_hardy_weinberg_controls`.
    samples : DataFrame
        A row per sample: `call_rate`, `heterozygosity`, `duplicate_of`, `relative_count` and
        `flags`.
    relatives : DataFrame
        A row per pair: `first`, `second`, `kinship` and `relationship`.
    kinship_threshold : float
        The lowest kinship reported; 0.5 or more if the SNPs cannot identify relatives.
    """

    name: str
    variants: pd.DataFrame
    samples: pd.DataFrame
    relatives: pd.DataFrame
    kinship_threshold: float

    def plot(self) -> Any:
        """Draw the distributions behind the flags, as a Matplotlib figure."""
        return display.plot_quality(self)

    def __repr__(self) -> str:
        counts = [
            f"{(table['flags'] != '').sum():,} of {format_count(len(table), noun)}"
            for table, noun in ((self.variants, "SNP"), (self.samples, "sample"))
        ]
        return f"<Quality of {self.name}: {' and '.join(counts)} flagged>"

    def _repr_html_(self) -> str:
        return display.render_quality(self)


def check_quality(data: Any, *, relatives: bool = True) -> QualityReport:
    """Compute quality-control statistics for each SNP and sample. The data is not changed.

    Parameters
    ----------
    data : Dataset, DataFrame or array
        Statistics by class need a `Dataset` with an outcome.
    relatives : bool
        Whether to estimate kinship, which takes O(samples²) time. Duplicates are always found.

    Returns
    -------
    QualityReport
    """
    if not isinstance(data, Dataset):
        data = Dataset(to_frame(data), None)
    frame = decode_training_frame(to_frame(data.X))
    data = replace(data, X=frame, y=None if data.y is None else pd.Series(data.y))
    columns = describe_columns(frame)
    snps = [name for name, column in columns.items() if column.kind == "snp"]
    if not snps or not len(frame):
        raise DataError("check_quality needs at least one sample and one SNP coded 0, 1, 2.")
    annotation = data.variants.reindex(snps)
    chromosomes = annotation["chromosome"]
    statistics = _tabulate_variants(data, chromosomes)
    variants = annotation.dropna(axis=1, how="all").join(statistics)
    autosomal = chromosomes.index[~chromosomes.isin(NON_AUTOSOMES)].tolist()
    groups = label_duplicate_rows(frame, columns)
    samples, pairs, threshold = _check_samples(frame, autosomal, groups, relatives)
    return QualityReport(data.name, variants, samples, pairs, threshold)


def _check_samples(
    frame: pd.DataFrame, autosomal: list[str], groups: np.ndarray, relatives: bool
) -> tuple[pd.DataFrame, pd.DataFrame, float]:
    """The table of samples, the related pairs and the kinship threshold.

    `groups` has a label for each sample, which duplicates share.
    """
    samples = _tabulate_samples(frame, autosomal)
    panel = frame[autosomal[:: 1 + len(autosomal) // (2 * KINSHIP_SNP_COUNT)]]
    genotypes = panel.to_numpy(np.float32, na_value=np.nan)
    originals = np.unique(groups, return_index=True)[1][groups]
    is_duplicate = originals != np.arange(len(frame))
    samples["duplicate_of"] = np.where(is_duplicate, frame.index[originals].astype(object), None)
    pairs, threshold = find_relatives(genotypes if relatives else genotypes[:1])
    is_outlier = _find_outliers(samples["heterozygosity"]).to_numpy()
    is_outlier = is_outlier & (len(autosomal) >= _MIN_HETEROZYGOSITY_SNPS)
    indices = pairs[["first", "second"]].to_numpy()
    is_same_sample = groups[indices[:, 0]] == groups[indices[:, 1]]
    # Contamination raises heterozygosity, which makes a sample appear related to many others.
    is_contaminated = is_outlier & (samples["heterozygosity"] > samples["heterozygosity"].median())
    is_kept = is_same_sample | ~is_contaminated.to_numpy()[indices].any(axis=1)
    pairs = pairs[is_kept].reset_index(drop=True)
    indices, is_same_sample = indices[is_kept], is_same_sample[is_kept]
    samples["relative_count"] = np.bincount(indices[~is_same_sample].ravel(), minlength=len(frame))
    pairs["first"], pairs["second"] = (frame.index[column] for column in indices.T)
    pairs["relationship"] = _name_relationships(pairs["kinship"].to_numpy(), is_same_sample)
    conditions = [
        samples["call_rate"] < MIN_CALL_RATE,
        is_outlier,
        is_duplicate,
        samples["relative_count"] > 0,
    ]
    samples["flags"] = _join_flags(SAMPLE_FLAGS, conditions)
    return samples, pairs, threshold


def _count_genotypes(frame: pd.DataFrame, snps: list[str], masks: np.ndarray) -> np.ndarray:
    """Counts of shape (masks, SNPs, genotypes), for boolean masks of shape (masks, samples)."""
    weights = masks.astype(np.float32)
    blocks = [
        np.stack(
            [weights @ (block == genotype).astype(np.float32) for genotype in range(3)], axis=-1
        )
        for _, block in iter_numeric_blocks(frame, snps)
    ]
    return np.concatenate(blocks, axis=1).astype(np.int64)


def _tabulate_variants(data: Dataset, chromosomes: pd.Series) -> pd.DataFrame:
    """The table of SNPs. A male has one copy of X, and a female has no Y."""
    classes = [] if data.y is None or is_continuous(data.y) else order_classes(data.y)
    everyone, snps = np.ones(len(data.X), bool), chromosomes.index.tolist()
    masks = np.array([everyone, *(data.y.isin([label]) for label in classes)])
    sex = data.samples.get("sex", pd.Series(None, data.X.index))
    is_female, is_male = (sex.isin([name]).to_numpy() for name in ("female", "male"))
    is_x, is_y, is_mitochondrial = (chromosomes.isin([n]).to_numpy() for n in NON_AUTOSOMES)
    counts, females, males = np.split(
        _count_genotypes(data.X, snps, np.vstack([masks, masks & is_female, masks & is_male])), 3
    )
    counts -= females * is_y[:, None]
    sizes = masks.sum(axis=1)[:, None] - np.outer((masks & is_female).sum(axis=1), is_y)
    called, alleles = counts.sum(axis=2), counts[0] - males[0] * is_x[:, None] / 2
    diploid = np.where(is_x[:, None], females, counts) * ~(is_y | is_mitochondrial)[:, None]
    frequency = pd.Series(alleles @ [0, 0.5, 1], snps) / alleles.sum(axis=1)
    table = pd.DataFrame({"frequency": frequency, "maf": np.minimum(frequency, 1 - frequency)})
    call_rates = called / np.where(sizes, sizes, np.nan)
    table["call_rate"] = call_rates[0]
    table["p_hardy_weinberg"] = p_equilibrium = compute_hardy_weinberg_p(diploid[0])
    if len(classes) == 2:
        table["p_hardy_weinberg_controls"] = p_equilibrium = compute_hardy_weinberg_p(diploid[1])
    p_missingness = np.ones(len(snps))
    if len(classes) > 1:
        for label, rates in zip(classes, call_rates[1:], strict=True):
            table[f"call_rate_{format_label(label)}"] = rates
        table["p_missingness"] = p_missingness = compute_missingness_p(called[1:], sizes[1:])
    conditions = [
        table["call_rate"] < MIN_CALL_RATE,
        table["maf"] < MIN_FREQUENCY,
        p_equilibrium < MIN_HARDY_WEINBERG_P,
        p_missingness < 0.05 / len(snps),
    ]
    return table.assign(flags=_join_flags(VARIANT_FLAGS, conditions))


def _tabulate_samples(frame: pd.DataFrame, snps: list[str]) -> pd.DataFrame:
    called, heterozygous = np.zeros((2, len(frame)))
    for _, block in iter_numeric_blocks(frame, snps):
        called += np.count_nonzero(block >= 0, axis=1)
        heterozygous += np.count_nonzero(block == 1, axis=1)
    with np.errstate(invalid="ignore"):
        rates = {"call_rate": called / len(snps), "heterozygosity": heterozygous / called}
    return pd.DataFrame(rates, frame.index)


def _find_outliers(values: pd.Series) -> pd.Series:
    """Values too far from the median for a normal sample of this size, by the median deviation."""
    deviations = (values - values.median()).abs()
    return deviations > -ndtri(0.005 / len(values)) * deviations.median() / ndtri(0.75)


def _name_relationships(kinship: np.ndarray, is_same_sample: np.ndarray) -> np.ndarray:
    """High kinship without matching genotypes, as in inbred siblings, is not a duplicate."""
    is_first_degree = kinship > KINSHIP_DEGREES["first degree"]
    degrees = np.where(is_first_degree, "first degree", "second degree")
    return np.where(is_same_sample, "duplicate", degrees)


def _join_flags(flags: Mapping[str, str], conditions: list[Any]) -> list[str]:
    names = np.array(list(flags))
    return [", ".join(names[row]) for row in np.column_stack(conditions)]
