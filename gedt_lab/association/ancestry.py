"""Ancestry and relatedness, inferred from the correlations between unlinked SNPs."""

from typing import NamedTuple

import numpy as np
lazy from sklearn.utils.extmath import randomized_svd

from gedt_lab.association.binned_variables import BinnedVariables, select_evenly

MIN_PANEL_SIZE = 40  # with fewer SNPs, ancestry cannot be distinguished from their own effects
MAX_INFERRED_COMPONENTS = 30
_MAX_SNP_COUNT, _MAX_SAMPLE_COUNT = 1200, 4000  # used to estimate the loadings
_MIN_MINOR_FRACTION = 0.04  # of samples outside a SNP's commonest genotype
_LINKAGE_RATIO = 16  # two SNPs are linked if r² is this multiple of the typical r²
_MEDIAN_CHI_SQUARE = 0.4549
_TRACY_WIDOM_QUANTILE = 3.3  # the 99.9th percentile
_MIN_PARTICIPATION = 0.1  # fraction of SNPs that load on a component; a third for ancestry
_MIN_EIGENVALUE = 0.5  # limits how much whitening amplifies the differences between proxies
_RELATEDNESS_Z = 4.0


class Structure(NamedTuple):
    """The dependence between samples that a panel of SNPs shows."""

    scores: np.ndarray  # [component, sample], standardised
    is_structured: bool = False  # unlinked SNPs are correlated, by ancestry or by relatedness
    independent_fraction: float = 1.0  # of the SNPs, after pruning for linkage


def infer_structure(
    variables: BinnedVariables, snps: np.ndarray, component_count: int | None
) -> Structure:
    """Compute principal components of the LD-pruned `snps`.

    If `component_count` is None, keep those above the Marchenko-Pastur edge.
    """
    snps = select_evenly(snps, 2 * _MAX_SNP_COUNT)
    counts = variables.count_bins(snps)
    minor_counts = counts.sum(axis=1) - counts.max(axis=1)
    snps = snps[minor_counts > max(_MIN_MINOR_FRACTION * len(variables.bits), 4)]
    snps = select_evenly(snps, _MAX_SNP_COUNT)
    if len(snps) < (2 if component_count else MIN_PANEL_SIZE):
        return Structure(np.empty((0, len(variables.bits)), np.float32))
    subsample = variables._replace(bits=select_evenly(variables.bits, _MAX_SAMPLE_COUNT))
    panel = subsample.decode_dosages(snps)
    panel -= panel.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(panel, axis=1).clip(1e-6)
    panel /= norms[:, None]
    correlations = panel @ panel.T
    kept = _prune_linked(_find_linked_pairs(correlations, panel.shape[1]))
    is_structured = _is_structured(correlations[np.ix_(kept, kept)], panel.shape[1])
    loadings = _compute_loadings(panel[kept], component_count)
    if len(loadings) and len(kept) < len(snps):
        loadings = _refine_loadings(panel, correlations, loadings @ panel[kept])
    scores = _project_samples(variables, snps, loadings / norms if len(loadings) else loadings)
    return Structure(scores, is_structured or bool(len(scores)), len(kept) / len(snps))


def _find_linked_pairs(correlations: np.ndarray, sample_count: int) -> np.ndarray:
    squares = correlations**2
    typical = np.median(squares[:: len(squares) // 64 + 1]) / _MEDIAN_CHI_SQUARE
    return squares > min(_LINKAGE_RATIO * max(typical, 1 / sample_count), 0.2)


def _prune_linked(is_linked: np.ndarray) -> np.ndarray:
    """Greedily select the SNPs that are not linked to one selected before."""
    is_linked, is_kept = np.triu(is_linked, 1), np.ones(len(is_linked), bool)
    for snp in np.flatnonzero(is_linked.any(axis=1)).tolist():
        if is_kept[snp]:
            is_kept &= ~is_linked[snp]
    return np.flatnonzero(is_kept)


def _refine_loadings(panel: np.ndarray, correlations: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Recompute the components `axes` from all SNPs, with the linkage between them whitened.

    Pruning discards information, most of all the SNPs that ancestry itself correlates.
    """
    explained = panel @ (axes / np.linalg.norm(axes, axis=1, keepdims=True).clip(1e-6)).T
    is_linked = _find_linked_pairs(correlations - explained @ explained.T, panel.shape[1])
    linked = np.flatnonzero(is_linked.sum(axis=1) > 1)
    values, vectors = np.linalg.eigh((correlations * is_linked)[np.ix_(linked, linked)])
    whitening = vectors / np.sqrt(values.clip(_MIN_EIGENVALUE)) @ vectors.T
    whitened = panel.copy()
    whitened[linked] = whitening @ panel[linked]
    loadings = _compute_loadings(whitened, len(axes))
    loadings[:, linked] = loadings[:, linked] @ whitening
    return loadings


def _is_structured(correlations: np.ndarray, sample_count: int) -> bool:
    """Test whether SNPs in opposite halves of the panel have a mean r² above 1 / (n - 1)."""
    half = len(correlations) // 2
    squares = correlations[:half, half:] ** 2 * (sample_count - 1)
    return bool(squares.sum() - squares.size > _RELATEDNESS_Z * np.sqrt(2 * squares.size))


def _compute_loadings(panel: np.ndarray, component_count: int | None) -> np.ndarray:
    """Compute [component, SNP] loadings from a `panel` whose rows have unit norm."""
    snp_count, sample_count = panel.shape
    is_inferred = component_count is None
    count = min(
        MAX_INFERRED_COMPONENTS if component_count is None else component_count, *panel.shape
    )
    if not count or (is_inferred and snp_count < MIN_PANEL_SIZE // 2):
        return np.empty((0, snp_count), np.float32)
    vectors, singular_values, _ = randomized_svd(panel, count, n_iter=4, random_state=0)
    if not is_inferred:
        return vectors.T
    roots = np.sqrt([sample_count - 1, snp_count])
    margin = _TRACY_WIDOM_QUANTILE * roots.sum() * (1 / roots).sum() ** (1 / 3)
    edge = (roots.sum() ** 2 + margin) / (sample_count - 1)
    participation = 1 / (vectors**4).sum(axis=0) / snp_count  # low for a single long haplotype
    return vectors.T[(singular_values**2 > edge) & (participation > _MIN_PARTICIPATION)]


def _project_samples(
    variables: BinnedVariables, snps: np.ndarray, loadings: np.ndarray
) -> np.ndarray:
    scores, start = np.zeros((len(loadings), len(variables.bits)), np.float32), 0
    for dosages in variables.iter_dosage_blocks(snps if len(loadings) else snps[:0]):
        scores += loadings[:, start : start + len(dosages)] @ dosages
        start += len(dosages)
    scores -= scores.mean(axis=1, keepdims=True)
    return scores / scores.std(axis=1, keepdims=True).clip(1e-6)
