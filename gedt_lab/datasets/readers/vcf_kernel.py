"""Compiled parsing of the sample columns of one VCF record."""

import numpy as np

from gedt_lab.datasets.readers.sample_table import NO_CALL
from gedt_lab.jit import inline, kernel

BIALLELIC, MULTIALLELIC, POLYPLOID, MALFORMED = range(4)
UNCERTAIN_DOSAGES, ZERO_DEPTH_CALLS = range(2)  # indices in `tallies`

_TAB, _COLON, _DOT, _SLASH, _BAR, _ZERO, _MINUS, _SPACE = b"\t:./|0- "


@inline
def _parse_integer(text: bytes, offset: int, end: int) -> tuple[int, int]:
    """Return the unsigned integer at `offset`, or -1, and the offset after it."""
    value = -1
    while offset < end and _ZERO <= text[offset] <= _ZERO + 9:
        value = min(10 * max(value, 0) + text[offset] - _ZERO, 10**17)
        offset += 1
    return value, offset


@inline
def _parse_dosage(text: bytes, offset: int, end: int) -> float:
    """Return the decimal number at `offset`, or -1 if it is missing."""
    integer, offset = _parse_integer(text, offset, end)
    value = float(integer)
    if offset < end and text[offset] == _DOT:
        fraction, stop = _parse_integer(text, offset + 1, min(end, offset + 12))
        if fraction >= 0:
            value = max(integer, 0) + fraction / 10.0 ** (stop - offset - 1)
        offset = _parse_integer(text, stop, end)[1]
    if offset + 1 < end and text[offset + 1] == _MINUS and value >= 0:  # as in 1e-05
        value /= 10.0 ** min(_parse_integer(text, offset + 2, end)[0], 30)
    return value


@inline
def _parse_genotype(text: bytes, offset: int, end: int) -> tuple[int, int, int, int]:
    """Return two allele indices (-1 if missing), the ploidy (0 if invalid) and the next offset."""
    first, last, ploidy = -1, -1, 0
    if offset < end and (text[offset] == _SLASH or text[offset] == _BAR):
        offset += 1
    while True:
        last, stop = _parse_integer(text, offset, end)
        if last < 0 and (offset == end or text[offset] != _DOT):
            return -1, -1, 0, offset
        first, ploidy, offset = last if ploidy == 0 else first, ploidy + 1, max(stop, offset + 1)
        if offset == end or (text[offset] != _SLASH and text[offset] != _BAR):
            return first, last, ploidy, offset
        offset += 1


@kernel
def count_calls(
    text: bytes,
    genotype_index: int,
    dosage_index: int,
    depth_index: int,
    counts: np.ndarray,
    tallies: np.ndarray,
) -> tuple[int, int, int]:
    """Write each sample's count of one allele; as in PLINK, a haploid call is homozygous.

    The three indices are those of GT, DS and DP in FORMAT, or -1. A dosage is used where GT is
    missing. Returns a status, the counted allele's index and the other's (-1 if unobserved).
    """
    end, offset, counted, other = len(text), 0, -1, -1
    while end and text[end - 1] <= _SPACE:
        end -= 1
    for sample in range(len(counts)):
        if offset >= end:
            return MALFORMED, -1, -1
        first, second, dosage, depth, subfield = -1, -1, -1.0, -1, 0
        while True:
            if subfield == genotype_index:
                first, second, ploidy, offset = _parse_genotype(text, offset, end)
                if ploidy == 0 or (ploidy > 2 and min(first, second) >= 0):
                    return POLYPLOID if ploidy else MALFORMED, -1, -1
            elif subfield == dosage_index:
                dosage = _parse_dosage(text, offset, end)
            elif subfield == depth_index:
                depth, offset = _parse_integer(text, offset, end)
            while offset < end and text[offset] != _COLON and text[offset] != _TAB:
                offset += 1
            offset, subfield = offset + 1, subfield + 1
            if offset > end or text[offset - 1] == _TAB:
                break
        if min(first, second) < 0 and 0 <= dosage <= 2.01:
            first, second = int(dosage > 0.5), int(dosage >= 1.5)
            tallies[UNCERTAIN_DOSAGES] += abs(dosage - first - second) > 0.1001
        if min(first, second) < 0 or depth == 0:
            tallies[ZERO_DEPTH_CALLS] += min(first, second) >= 0
            counts[sample] = NO_CALL
            continue
        counted = first if counted < 0 else counted
        if other < 0 and (first != counted or second != counted):
            other = first if first != counted else second
        count = int(first == counted) + int(second == counted)
        if count + int(first == other) + int(second == other) < 2:
            return MULTIALLELIC, -1, -1
        counts[sample] = count
    return BIALLELIC if offset > end else MALFORMED, counted, other
