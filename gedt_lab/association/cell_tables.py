"""Tables of score residuals: one cell for each combination of the bins of a set of variables.

A cell has a score U, the sum of its samples' residuals, and a variance V, the sum of their weights.
For classes, these convert to *adjusted counts*: the class counts that would give the same U and V
if all samples had the same risk. Under a constant null model they are the observed counts.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from gedt_lab.association.binned_variables import (
    allocate_cells,
    assign_cells,
    find_complete_samples,
)
from gedt_lab.association.null_model import NullModel
from gedt_lab.jit import inline, kernel, popcount
from gedt_lab.scoring.bitsets import pack_bits

_NORMAL_VARIANCE = 50.0  # above this V, the tails of U no longer depend on the samples' risks
_EPSILON = 1e-12
_LANE_COUNT = 8  # partial sums per cell, so that consecutive additions are independent
_MIN_LOOKUP_COUNT = 48  # single variables; fewer do not repay a lookup table of partial sums


class CellTables(NamedTuple):
    """One table for each of several sets of the same order."""

    scores: np.ndarray  # [set, channel, cell]
    variances: np.ndarray  # [set, channel, cell]
    sample_counts: np.ndarray  # [set]: samples with no missing value
    class_proportions: np.ndarray  # [channel]; empty for a quantitative trait

    @property
    def channel_weights(self) -> np.ndarray:
        """Multipliers of the channels' z² that make their sum a χ² statistic."""
        return 1 - self.class_proportions if len(self.class_proportions) > 1 else np.ones(1)

    def compute_adjusted_counts(self) -> np.ndarray:
        """Compute the adjusted counts: [set, class, cell]."""
        proportions = self.class_proportions[:, None]
        unit_variances = proportions * (1 - proportions)
        sizes = self.variances.sum(axis=1, keepdims=True) / (unit_variances.sum() + _EPSILON)
        scaling = np.sqrt(sizes * unit_variances / (self.variances + _EPSILON))
        counts = sizes * proportions + self.scores * scaling
        if len(proportions) == 1:
            counts = np.concatenate([sizes - counts, counts], axis=1)
        return np.where(counts > 1e-7, counts, 0)

    def compute_normalized_scores(self) -> np.ndarray:
        """Compute scores whose tails are normal even in sparse cells, from the signed deviance."""
        if not len(self.class_proportions):
            return self.scores
        proportions = self.class_proportions[:, None].clip(_EPSILON, 1 - _EPSILON)
        expected = self.variances / (1 - proportions), self.variances / proportions
        deviances = compute_deviances((expected[0] + self.scores).clip(0), expected[0])
        deviances += compute_deviances((expected[1] - self.scores).clip(0), expected[1])
        return np.sign(self.scores) * np.sqrt(deviances * self.variances)

    def center_codes(self, order: int) -> np.ndarray:
        """Return each variable's bin number minus its weighted mean: [set, variable, cell]."""
        codes, variances = get_cell_codes(order), self.variances.sum(axis=1)
        means = variances @ codes.T / (variances.sum(axis=1, keepdims=True) + _EPSILON)
        return codes - means[:, :, None]

    def compute_z_scores(self, contrasts: np.ndarray) -> np.ndarray:
        """Test `contrasts` [set or 1, contrast, cell]. Returns [set, channel, contrast]."""
        scores, contrasts = self.compute_normalized_scores(), contrasts.mT
        totals = self.variances.sum(axis=2, keepdims=True) + _EPSILON
        means = self.variances @ contrasts / totals
        variances = self.variances @ contrasts**2 - totals * means**2
        numerators = scores @ contrasts - means * scores.sum(axis=2, keepdims=True)
        return np.where(variances > 1e-6, numerators / np.sqrt(variances.clip(1e-6)), 0)

    def rescale_scores(self, order: int, additive: np.ndarray, other: np.ndarray) -> CellTables:
        """Divide the χ² of each set's additive part by `additive`, and the rest by `other`."""
        variances, codes = self.variances, self.center_codes(order)[:, None]
        totals = variances.sum(axis=2, keepdims=True) + _EPSILON
        pooled = variances * self.scores.sum(axis=2, keepdims=True) / totals
        weighted = codes * variances[:, :, None]
        gram = weighted @ codes.mT + 1e-6 * np.eye(order)
        slopes = np.linalg.solve(gram, codes @ (self.scores - pooled)[..., None])
        linear = (slopes.mT @ weighted)[:, :, 0]
        scores = pooled + linear / np.sqrt(additive)[:, None, None]
        scores += (self.scores - pooled - linear) / np.sqrt(other)[:, None, None]
        return self._replace(scores=scores)


def compute_deviances(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Compute each count's Poisson deviance. Over a table with a fixed total, they sum to G²."""
    return 2 * (xlogy(counts, counts / expected.clip(_EPSILON)) - counts + expected).clip(0)


@cache
def get_cell_codes(order: int) -> np.ndarray:
    """Return each variable's bin number in each cell: [variable, cell]."""
    return np.indices((3,) * order, float).reshape(order, -1)


class _SampleValues(NamedTuple):
    """A null model in the bitsets' sample order. Bits without a sample have zeros."""

    all_samples: np.ndarray  # [word]
    terms: np.ndarray  # complex [channel, bit]: residual + weight i, which one addition sums
    risks: np.ndarray  # [channel, bit]; no channel if the tails need no correction
    class_proportions: np.ndarray


class _Buffers(NamedTuple):
    cells: np.ndarray  # [bit]
    sums: np.ndarray  # complex [cell, lane]; the last cell is for missing values
    tails: np.ndarray  # [4, cell]: odds ratio, its logarithm, and two log likelihood ratios
    byte_sums: np.ndarray  # complex [byte of a word, its value]


class TableCounter:
    """Builds the tables of one null model. `bits` gives the bit index of each of its samples."""

    def __init__(self, null_model: NullModel, bits: np.ndarray, word_count: int) -> None:
        is_present = np.zeros(64 * word_count, bool)
        is_present[bits] = True
        has_classes = not null_model.is_quantitative
        has_unequal_risks = has_classes and not null_model.is_constant
        terms = np.zeros((len(null_model.residuals), len(is_present)), complex)
        risks = np.zeros((len(terms) * has_unequal_risks, len(is_present)))
        for own, residuals, weights in zip(
            terms, null_model.residuals, null_model.weights, strict=True
        ):
            own.real[bits], own.imag[bits] = residuals, weights
        for own, fitted in zip(risks, null_model.fitted, strict=False):
            own[bits] = fitted
        proportions = null_model.class_proportions if has_classes else np.empty(0)
        self._samples = _SampleValues(pack_bits(is_present), terms, risks, proportions)

    def count_tables(self, bins: np.ndarray, sets: np.ndarray) -> CellTables:
        """Tabulate each row of `sets`, which holds indices into `bins` [variable, bin, word]."""
        samples, cell_count = self._samples, 3 ** sets.shape[1]
        scores, variances = np.zeros((2, len(sets), len(samples.terms), cell_count))
        tables = CellTables(scores, variances, np.zeros(len(sets), int), samples.class_proportions)
        buffers = _Buffers(
            allocate_cells(bins),
            np.empty((cell_count + 1, _LANE_COUNT), complex),
            np.zeros((4, cell_count + 1)),
            np.empty((8, 256), complex),
        )
        _fill_tables(bins, np.array(sets, np.int64), samples, buffers, tables)
        return tables


@inline
def _sum_cells(
    terms: np.ndarray, buffers: _Buffers, scores: np.ndarray, variances: np.ndarray
) -> None:
    cells, sums = buffers.cells, buffers.sums
    for cell in range(len(sums)):
        for lane in range(_LANE_COUNT):
            sums[cell, lane] = 0
    for group in range(len(cells) // _LANE_COUNT):
        for lane in range(_LANE_COUNT):
            bit = np.uint64(_LANE_COUNT * group + lane)
            sums[cells[bit], lane] += terms[bit]
    for cell in range(len(scores)):
        total = 0j
        for lane in range(_LANE_COUNT):
            total += sums[cell, lane]
        scores[cell], variances[cell] = total.real, total.imag


@inline
def _sum_single_variables(
    bins: np.ndarray,
    sets: np.ndarray,
    samples: _SampleValues,
    byte_sums: np.ndarray,
    out: CellTables,
) -> None:
    """Add up eight samples per lookup, in a table that holds the sum for each subset of them."""
    for channel in range(len(samples.terms)):
        for word in range(bins.shape[2]):
            for byte in range(8):
                byte_sums[byte, 0] = 0
                for bit in range(8):
                    term = samples.terms[channel, 64 * word + 8 * byte + bit]
                    without_bit, with_bit = byte_sums[byte], byte_sums[byte][1 << bit :]
                    for value in range(1 << bit):
                        with_bit[value] = without_bit[value] + term
            for row in range(len(sets)):
                for cell in range(3):
                    flags, total = bins[np.uint64(sets[row, 0]), cell, word], 0j
                    for byte in range(8):
                        total += byte_sums[byte, flags >> np.uint64(8 * byte) & np.uint64(255)]
                    out.scores[row, channel, cell] += total.real
                    out.variances[row, channel, cell] += total.imag


@inline
def _estimate_tails(
    proportion: float, scores: np.ndarray, variances: np.ndarray, tails: np.ndarray
) -> bool:
    """Fill `tails` from the adjusted counts, and return whether any cell needs a correction."""
    corrected_count = 0
    odds_ratios, log_ratios, adjusted, exact = tails[0], tails[1], tails[2], tails[3]
    for cell in range(len(scores)):
        score, variance, adjusted[cell] = scores[cell], variances[cell], 0
        if 0 < variance < _NORMAL_VARIANCE:
            cases = max(variance / (1 - proportion) + score, 0.0)
            controls = max(variance / proportion - score, 0.0)
            odds_ratios[cell] = (cases / proportion + 0.5) / (controls / (1 - proportion) + 0.5)
            log_ratios[cell] = np.log(odds_ratios[cell])
            normalizer = np.log1p(proportion * (odds_ratios[cell] - 1))
            adjusted[cell] = cases * log_ratios[cell] - (cases + controls) * normalizer
            exact[cell] = score * log_ratios[cell]
            corrected_count += adjusted[cell] >= 1
    return corrected_count > 0


@inline
def _correct_tails(risks: np.ndarray, buffers: _Buffers, scores: np.ndarray) -> None:
    """Scale each sparse cell's U, to lower the adjusted counts' deviance to the samples' own.

    A sum of residuals has heavier tails if the risks are unequal than if they are equal.
    """
    tails = buffers.tails
    odds_ratios, log_ratios, adjusted, exact = tails[0], tails[1], tails[2], tails[3]
    for bit in range(len(risks)):
        own = buffers.cells[bit]
        if adjusted[own] >= 1:
            risk = risks[bit]
            exact[own] += risk * log_ratios[own] - np.log1p(risk * (odds_ratios[own] - 1))
    for cell in range(len(scores)):
        if adjusted[cell] >= 1:
            scores[cell] *= np.sqrt(min(max(exact[cell] / adjusted[cell], 0.25), 1.0))


@kernel
def _fill_tables(
    bins: np.ndarray, sets: np.ndarray, samples: _SampleValues, buffers: _Buffers, out: CellTables
) -> None:
    is_summed = sets.shape[1] == 1 and len(sets) >= _MIN_LOOKUP_COUNT
    if is_summed:
        _sum_single_variables(bins, sets, samples, buffers.byte_sums, out)
    for row in range(len(sets)):
        if not is_summed:
            assign_cells(bins, sets[row], buffers.cells)
        for word in range(len(samples.all_samples)):
            complete = find_complete_samples(bins, sets[row], word)
            out.sample_counts[row] += popcount(samples.all_samples[word] & complete)
        for channel in range(len(samples.terms)):
            scores, variances = out.scores[row, channel], out.variances[row, channel]
            if not is_summed:
                _sum_cells(samples.terms[channel], buffers, scores, variances)
            if len(samples.risks) and _estimate_tails(
                samples.class_proportions[channel], scores, variances, buffers.tails
            ):
                if is_summed:
                    assign_cells(bins, sets[row], buffers.cells)
                _correct_tails(samples.risks[channel], buffers, scores)
