"""Duplicate samples and close relatives, from genotypes alone.

`genotypes` is always samples × SNPs, with allele counts 0, 1 and 2. NaN or 3 is a missing call.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import betainc, ndtri

from gedt_lab.datasets.frames import encode_calls
from gedt_lab.jit import kernel, popcount
from gedt_lab.scoring.bitsets import pack_bits

DUPLICATE_SNP_COUNT = 512
KINSHIP_SNP_COUNT = 16_384
# Lower bounds on the kinship coefficient: each is the geometric mean of two expected values.
KINSHIP_DEGREES = {"duplicate": 2**-1.5, "first degree": 2**-2.5, "second degree": 2**-3.5}
_MAX_RELATIVE_DISCORDANCE = 0.15  # of two duplicates, as a fraction of two unrelated samples'
_EXPECTED_FALSE_PAIRS = 0.001  # in a whole cohort
_FALSE_DISCOVERY_RATE = 0.05  # among related pairs
_RANDOM_PAIR_COUNT = 4000
_HASH_COUNT = 64


class Relatives(NamedTuple):
    pairs: pd.DataFrame  # columns first and second (row indices), and kinship
    threshold: float  # the lowest kinship that the SNPs distinguish from sampling noise


class _ChanceModel(NamedTuple):
    """The discordant calls of two unrelated samples, as a binomial on independent SNPs."""

    discordance: float
    effective_fraction: float  # independent SNPs per SNP; linkage lowers it

    def compute_p_value(self, discordant: np.ndarray, called: np.ndarray) -> np.ndarray:
        """The probability of at most `discordant` differences among `called` SNPs."""
        concordant = (called - discordant) * self.effective_fraction
        return betainc(concordant, discordant * self.effective_fraction + 1, 1 - self.discordance)


def find_duplicate_groups(genotypes: np.ndarray) -> np.ndarray:
    """Label the samples so that those with near-identical genotypes share a label.

    Two samples match if they differ at under 15% as many calls as unrelated samples do, and no
    such pair is expected by chance in a cohort of this size. A panel that cannot identify a
    sample, such as 10 SNPs or one haplotype block, gives every sample its own label. Candidate
    pairs come from locality-sensitive hashing of at most 512 SNPs, in O(n log n) time.

    Parameters
    ----------
    genotypes : ndarray of shape (samples, SNPs)
        Allele counts, with NaN for missing calls.

    Returns
    -------
    ndarray of shape (samples,)
        Integer labels from 0, in order of first appearance.
    """
    sample_count = len(genotypes)
    if sample_count < 3 or genotypes.shape[1] == 0:
        return np.arange(sample_count)
    panel = select_informative_snps(genotypes, DUPLICATE_SNP_COUNT)
    bitsets, rng = _pack_genotypes(panel), np.random.default_rng(0)
    significance = _EXPECTED_FALSE_PAIRS / (sample_count * (sample_count - 1) / 2)
    chance = _fit_chance_model(panel, bitsets, rng)
    if chance is None or chance.compute_p_value(*np.array([0, panel.shape[1]])) > significance:
        return np.arange(sample_count)
    pairs = _find_candidate_pairs(panel, bitsets, chance.discordance, rng)
    discordant, _, called = _compare_pairs(bitsets, pairs)
    is_close = discordant < _MAX_RELATIVE_DISCORDANCE * chance.discordance * called
    p_values = chance.compute_p_value(discordant[is_close], called[is_close])
    matches = pairs[:, is_close][:, p_values <= significance]
    graph = coo_array((np.ones(matches.shape[1]), matches), shape=(sample_count, sample_count))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def find_cohort_overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Find the samples of one cohort that also occur in another.

    Parameters
    ----------
    first, second : ndarray of shape (samples, SNPs)
        The same SNPs in the same order, counting the same alleles.

    Returns
    -------
    ndarray of shape (len(second),)
        For each sample of `second`, the row index of a duplicate in `first`, or -1.
    """
    stride = _get_stride(first.shape[1], 2 * DUPLICATE_SNP_COUNT)
    labels = find_duplicate_groups(np.concatenate([first[:, ::stride], second[:, ::stride]]))
    row_of_label = np.full(len(labels), -1)
    row_of_label[labels[: len(first)]] = np.arange(len(first))
    return row_of_label[labels[len(first) :]]


def compute_kinship(genotypes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Estimate kinship coefficients by KING-robust (Manichaikul et al. 2010).

    The estimate is 1/2 − Σ(gᵢ − gⱼ)² / (4 min(hᵢ, hⱼ)), where h counts heterozygous calls and
    all sums are over the SNPs called in both samples.

    Parameters
    ----------
    genotypes : ndarray of shape (samples, SNPs)
    pairs : ndarray of shape (2, pairs)
        Row indices.

    Returns
    -------
    ndarray of shape (pairs,)
        0.5 for duplicates, 0.25 for first-degree relatives, and about 0 or less for unrelated
        samples. NaN if a sample has no heterozygous call.
    """
    return _estimate_kinship(_pack_genotypes(genotypes), pairs)


def find_relatives(genotypes: np.ndarray) -> Relatives:
    """Find the pairs of samples that are second-degree relatives or closer, in O(n²) time.

    Parameters
    ----------
    genotypes : ndarray of shape (samples, SNPs)
        Autosomal SNPs. At most 16,384 of them are used.

    Returns
    -------
    Relatives
        The pairs, closest first, and the kinship threshold. With few SNPs the threshold is above
        that of second-degree relatives, so that at most 5% of the pairs are sampling noise.
    """
    panel, sample_count = select_informative_snps(genotypes, KINSHIP_SNP_COUNT), len(genotypes)
    centre, standard_error = _estimate_kinship_noise(panel)
    pair_count = max(sample_count * (sample_count - 1) // 2, 1)

    def compute_thresholds(reported_counts: Any) -> Any:
        """The Benjamini-Hochberg bound on the lowest of this many reported pairs."""
        z_scores = -ndtri(_FALSE_DISCOVERY_RATE * reported_counts / pair_count)
        return np.maximum(KINSHIP_DEGREES["second degree"], centre + z_scores * standard_error)

    lowest, bitsets, rows = compute_thresholds(pair_count), _pack_genotypes(panel), []
    for first in range(sample_count if compute_thresholds(1) < 0.5 else 0):
        others = np.arange(first + 1, sample_count)
        kinship = _estimate_kinship(bitsets, np.stack([np.full_like(others, first), others]))
        rows += [(first, others[i], kinship[i]) for i in np.flatnonzero(kinship > lowest)]
    pairs = pd.DataFrame(np.array(rows, [("first", int), ("second", int), ("kinship", float)]))
    pairs = pairs.sort_values("kinship", ascending=False, ignore_index=True)
    counts = np.arange(1, len(pairs) + 1)
    count = counts[pairs["kinship"] > compute_thresholds(counts)].max(initial=0)
    return Relatives(pairs.head(count).copy(), float(compute_thresholds(max(count, 1))))


def select_informative_snps(genotypes: np.ndarray, count: int) -> np.ndarray:
    """At most `count` columns, in order: the most variable of evenly spaced candidates."""
    stride = _get_stride(genotypes.shape[1], 2 * count)
    candidates = np.ascontiguousarray(encode_calls(np.asarray(genotypes[:, ::stride])))
    if candidates.shape[1] <= count:
        return candidates
    counts = _count_genotypes(candidates[:: _get_stride(len(candidates), 2000)])
    discordant_pairs = counts.sum(axis=0) ** 2 - (counts**2).sum(axis=0)
    return candidates.take(np.sort(np.argsort(-discordant_pairs, kind="stable")[:count]), axis=1)


def _get_stride(length: int, max_count: int) -> int:
    return max(1, -(-length // max_count))


def _count_genotypes(genotypes: np.ndarray) -> np.ndarray:
    return np.stack([(genotypes == value).sum(axis=0, dtype=np.int32) for value in range(3)])


def _pack_genotypes(genotypes: np.ndarray) -> np.ndarray:
    """Bitsets of shape (samples, genotype, words). A missing call sets no bit."""
    return np.stack([pack_bits(genotypes == value) for value in range(3)], axis=1)


def _draw_pairs(sample_count: int, rng: np.random.Generator) -> np.ndarray:
    first = rng.integers(sample_count, size=_RANDOM_PAIR_COUNT)
    return np.stack([first, (first + rng.integers(1, sample_count, len(first))) % sample_count])


def _compare_pairs(bitsets: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each pair, the counts of discordant calls, opposite homozygotes and shared calls."""
    first_only, second_only, _, opposite, called = _count_pair_genotypes(bitsets, pairs)
    return np.stack([first_only + second_only + opposite, opposite, called])


def _estimate_kinship(bitsets: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    first_only, second_only, shared, opposite, _ = _count_pair_genotypes(bitsets, pairs)
    heterozygous = shared + np.minimum(first_only, second_only)
    squared_distance = first_only + second_only + 4 * opposite
    return 0.5 - squared_distance / np.where(heterozygous, 4 * heterozygous, np.nan)


def _count_pair_genotypes(bitsets: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    counts = np.empty((5, pairs.shape[1]), np.int64)
    _fill_pair_counts(bitsets, np.ascontiguousarray(pairs, np.intp), counts)
    return counts


def _fit_chance_model(
    panel: np.ndarray, bitsets: np.ndarray, rng: np.random.Generator
) -> _ChanceModel | None:
    """Fit the model to random pairs; None if the panel has too few haplotypes for it to hold."""
    counts = _compare_pairs(bitsets, _draw_pairs(len(panel), rng))
    discordant, opposite, called = counts[:, counts[0] > 0]
    if len(called) < _RANDOM_PAIR_COUNT / 2:
        return None
    rates = discordant / called
    is_distinct = rates > _MAX_RELATIVE_DISCORDANCE * rates.mean()
    # Samples that share a haplotype have no opposite homozygotes. If that is common, so is
    # sharing both haplotypes.
    if (opposite[is_distinct] == 0).mean() > 0.05 + 3 * np.exp(-opposite.mean()):
        return None
    # Fit the lower tail (2 and 1 standard deviations below the mean): with population structure,
    # chance matches come from the pairs within one population.
    low, high = np.quantile(rates[is_distinct], [0.023, 0.159])
    mean = min(2 * high - low, rates.mean(), 2 / 3)
    independent_variance = mean * (1 - mean) / called.mean()
    return _ChanceModel(mean, independent_variance / max((high - low) ** 2, independent_variance))


def _find_candidate_pairs(
    panel: np.ndarray, bitsets: np.ndarray, discordance: float, rng: np.random.Generator
) -> np.ndarray:
    """Pairs that agree on all of at least one random subset of the SNPs."""
    sample_count, snp_count = panel.shape
    mode = _count_genotypes(panel[:: _get_stride(sample_count, 2000)]).argmax(axis=0)
    # A missing call hashes as the commonest genotype, which its duplicate most often has.
    is_hashed = pack_bits(mode != np.arange(3)[:, None])
    words = (bitsets & is_hashed).reshape(sample_count, -1)
    subset_size = np.log(0.05 / sample_count) / np.log1p(-discordance)  # few chance collisions
    subsets = rng.random((_HASH_COUNT, snp_count)).argsort(axis=1) < subset_size
    multipliers = rng.integers(2**63, size=words.shape[1], dtype=np.uint64) * 2 + 1
    table = np.empty(1 << (2 * sample_count).bit_length(), np.int32)
    keys, matches, codes = np.empty(sample_count, np.uint64), np.empty(sample_count, np.int64), []
    for mask in np.tile(pack_bits(subsets), 3):
        codes.append(matches[: _match_rows(words, mask, multipliers, keys, table, matches)].copy())
    return np.stack(np.divmod(np.unique(np.concatenate(codes)), sample_count))


def _estimate_kinship_noise(panel: np.ndarray) -> tuple[float, float]:
    """The median kinship of unrelated pairs, and its standard error from split-half differences."""
    if len(panel) < 2:
        return 0.0, np.inf
    pairs = _draw_pairs(len(panel), np.random.default_rng(0))
    first, second = (compute_kinship(half, pairs) for half in np.array_split(panel, 2, axis=1))
    if np.isnan(first - second).mean() > 0.5:
        return 0.0, np.inf
    centre = min(float(np.nanmedian(compute_kinship(panel, pairs))), 0.0)
    return centre, float(np.nanmedian(np.abs(first - second)) / ndtri(0.75) / 2)


@kernel
def _match_rows(
    words: np.ndarray,
    mask: np.ndarray,
    multipliers: np.ndarray,
    keys: np.ndarray,
    table: np.ndarray,
    matches: np.ndarray,
) -> int:
    """Pair each row with the last one before it whose masked `words` have the same hash.

    Writes each pair to `matches` as earlier row × row count + row, and returns their number.
    `table` has a power of two of slots, over twice the row count.
    """
    table[:], count, slot_mask = -1, 0, np.uint64(len(table) - 1)
    for row in range(len(words)):
        key = np.uint64(0)
        for word in range(len(mask)):
            key = (key ^ key >> np.uint64(32) ^ words[row, word] & mask[word]) * multipliers[word]
        keys[row] = key
    shift = np.uint64(64 - popcount(slot_mask))
    for row in range(len(keys)):
        slot = keys[row] >> shift
        while table[slot] >= 0 and keys[table[slot]] != keys[row]:
            slot = (slot + np.uint64(1)) & slot_mask
        if table[slot] >= 0:
            matches[count] = table[slot] * len(keys) + row
            count += 1
        table[slot] = row
    return count


@kernel
def _fill_pair_counts(bitsets: np.ndarray, pairs: np.ndarray, out: np.ndarray) -> None:
    """Count the SNPs that are heterozygous in the first sample only, the second only and both,
    then the opposite homozygotes, and all those that are called in both."""
    for pair in range(pairs.shape[1]):
        first, second = bitsets[pairs[0, pair]], bitsets[pairs[1, pair]]
        first_only = second_only = shared = opposite = equal = 0
        for word in range(bitsets.shape[2]):
            zero, one, two = first[0, word], first[1, word], first[2, word]
            first_only += popcount(one & (second[0, word] | second[2, word]))
            second_only += popcount(second[1, word] & (zero | two))
            shared += popcount(one & second[1, word])
            opposite += popcount(zero & second[2, word] | two & second[0, word])
            equal += popcount(zero & second[0, word] | two & second[2, word])
        out[0, pair], out[1, pair], out[2, pair] = first_only, second_only, shared
        out[3, pair], out[4, pair] = opposite, first_only + second_only + shared + opposite + equal
