"""The kind, levels and alleles of each column that a model is fitted on."""

from collections import Counter
from functools import cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from gedt_lab.datasets.alleles import AllelePair, is_strand_ambiguous
from gedt_lab.datasets.frames import iter_numeric_blocks
from gedt_lab.datasets.missing_values import is_unknown_label
from gedt_lab.datasets.variants import get_name_stem, is_variant_name
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_label

_STRAND_MARKER_COUNT = 16
_MIN_SAMPLES_FOR_BINARY = 20  # with fewer, a SNP often shows only two genotypes


class StrandReference(NamedTuple):
    """What a SNP with alleles records of the training cohort, to detect the other strand."""

    frequency: float  # of the counted allele
    markers: tuple[tuple[str, str, str], ...]  # for A/T and C/G: other SNPs and their alleles


class Column(NamedTuple):
    """A predictor as the training data had it."""

    name: str
    kind: Literal["snp", "numeric", "categorical"]
    levels: tuple[str, ...] = ()  # categories, most frequent first; or a binary column's values
    alleles: AllelePair | None = None
    missing_codes: tuple[float, ...] = ()  # numbers that meant missing in the training file
    strand: StrandReference | None = None
    allele_columns: tuple[str, str] | None = None  # the file's two columns that were merged into it


def is_genotype_column(block: np.ndarray) -> np.ndarray:
    """Test, for each column of `block`, whether every non-missing value is 0, 1 or 2."""
    if block.dtype.kind != "f":
        return (block.min(axis=0, initial=0) >= 0) & (block.max(axis=0, initial=0) <= 2)
    return ((block == 0) | (block == 1) | (block == 2) | np.isnan(block)).all(axis=0)


def describe_columns(X: pd.DataFrame) -> dict[str, Column]:
    """Return a `Column` for each column of a frame from `to_frame`, in order."""
    alleles, variants, codes, sources = (
        X.attrs.get(x, {}) for x in ("alleles", "variants", "missing_codes", "allele_columns")
    )
    columns: dict[str, Any] = dict.fromkeys(X.columns.tolist())
    dtypes = dict(zip(columns, X.dtypes.tolist(), strict=True))
    get_markers, binary_counts = cache(partial(_choose_strand_markers, alleles)), {}
    for names, block in iter_numeric_blocks(X, [x for x in columns if dtypes[x].kind in "biuf"]):
        is_unmapped = any(name not in alleles and name not in variants for name in names)
        is_complete = has_three_genotypes(block).tolist() if is_unmapped else [True] * len(names)
        frequencies = _estimate_frequencies(block) if alleles else []
        for index, is_snp in enumerate(is_genotype_column(block).tolist()):
            name, strand = names[index], None
            if not is_snp:
                columns[name] = _describe_numbers(name, block[:, index], codes.get(name, ()))
                continue
            if pair := alleles.get(name):
                markers = get_markers() if is_strand_ambiguous(pair) else ()
                strand = StrandReference(frequencies[index], markers)
            zero_code = (0.0,) if pair and 0 in codes.get(name, ()) else ()
            columns[name] = Column(name, "snp", (), pair, zero_code, strand, sources.get(name))
            if not is_complete[index] and name not in alleles and name not in variants:
                binary_counts[name] = [int((block[:, index] == x).sum()) for x in range(3)]
    for name in [name for name, column in columns.items() if column is None]:
        level_codes, levels = factorize_categories(X[name])
        counts = pd.Series(np.bincount(level_codes + 1, minlength=len(levels) + 1)[1:], levels)
        totals = counts.groupby(level=0).sum().sort_values(ascending=False, kind="stable")
        known_levels = tuple(level for level in totals.index if not is_unknown_label(level))
        columns[name] = Column(name, "categorical", known_levels)
    binary = _describe_binary_columns(binary_counts, columns, dtypes)
    for name in binary.keys() & codes.keys():
        if binary[name].kind == "numeric":
            binary[name] = binary[name]._replace(missing_codes=codes[name])
    return columns | binary


def _estimate_frequencies(block: np.ndarray) -> list[float]:
    """Estimate each column's allele frequency from at most 500 evenly spaced samples."""
    rows = block[:: len(block) // 500 + 1]
    copies = np.count_nonzero(rows == 1, axis=0) + 2 * np.count_nonzero(rows == 2, axis=0)
    return list((copies / np.maximum(1, 2 * np.count_nonzero(rows == rows, axis=0))).tolist())


def has_three_genotypes(block: np.ndarray) -> np.ndarray:
    """Test, for each column of `block`, whether 0, 1 and 2 all occur."""
    for rows in (block[:256], block):  # the first rows usually suffice
        is_complete = np.logical_and.reduce([(rows == x).any(axis=0) for x in range(3)])
        if is_complete.all():
            break
    return np.asarray(is_complete)


def _describe_numbers(name: str, values: np.ndarray, codes: tuple[float, ...]) -> Column:
    check_no_infinity(name, values)
    is_binary = np.fmin.reduce(values) == -1 and set(values[values > -1].tolist()) == {1}
    return Column(name, "numeric", ("-1", "1") if is_binary else (), None, codes)


def _describe_binary_columns(
    genotype_counts: dict[str, list[int]], columns: dict[str, Column], dtypes: dict[str, Any]
) -> dict[str, Column]:
    """Distinguish two-valued variables, such as sex, from SNPs that lack one genotype.

    Such a column is a SNP only if it is named like one, and the absent genotype is plausible.
    """
    if not genotype_counts:
        return {}
    snps = [name for name, column in columns.items() if column.kind == "snp"]
    stems = {get_name_stem(name) for name in snps if name not in genotype_counts}
    stem_counts, binary = Counter(map(get_name_stem, genotype_counts)), {}
    for name, counts in genotype_counts.items():
        levels = tuple(str(value) for value, count in enumerate(counts) if count)
        is_flag, total = dtypes[name].kind == "b", sum(counts)
        if not is_flag and (len(levels) < 2 or total < _MIN_SAMPLES_FOR_BINARY):
            continue
        expected_absent_count = counts[1] ** 2 / max(1, 4 * total)  # under Hardy-Weinberg
        is_named = is_variant_name(name, stems)
        is_generated = get_name_stem(name) == "V#"  # an array's columns all share this name
        if is_flag or not is_named or (is_generated and expected_absent_count > 10):
            # A table of only such columns is a panel: haploid, inbred or dominantly coded.
            is_numbered = is_generated or stem_counts[get_name_stem(name)] > 1
            is_panel = is_numbered and not is_flag and not stems
            binary[name] = Column(
                name, "snp" if is_panel else "numeric", ("0", "1") if is_flag else levels
            )
    return binary


def _choose_strand_markers(alleles: dict[str, AllelePair]) -> tuple[tuple[str, str, str], ...]:
    """Choose evenly spaced SNPs whose alleles differ between the strands."""
    informative = {("A", "C"), ("A", "G"), ("C", "T"), ("G", "T")}
    names = [
        name for name, pair in alleles.items() if pair in informative or pair[::-1] in informative
    ]
    return tuple((x, *alleles[x]) for x in names[:: len(names) // _STRAND_MARKER_COUNT + 1])


def factorize_categories(values: Any) -> tuple[np.ndarray, list[str]]:
    """Return a code for each value (-1 for missing), and the label of each code."""
    try:
        codes, levels = pd.factorize(values)
    except TypeError as error:
        raise TypeError(f"Each argument must be a string or a number ({error}).") from None
    return codes, [format_label(level) for level in levels]


def check_no_infinity(name: str, values: np.ndarray) -> None:
    if np.isinf(values).any():
        raise DataError(f"Column {name} holds infinity. Use NaN for a value that is missing.")
