"""Applies the readers' rules for genotypes and missing codes to a DataFrame built elsewhere."""

import warnings

import numpy as np
import pandas as pd

from gedt_lab.datasets.alignment import DataWarning
from gedt_lab.datasets.columns import factorize_categories
from gedt_lab.datasets.frames import iter_numeric_blocks
from gedt_lab.datasets.genotype_spelling import decode_genotype_columns
from gedt_lab.datasets.missing_values import MISSING_TOKENS, is_missing_code
from gedt_lab.datasets.sample_metadata import SharedDict
from gedt_lab.datasets.variants import is_variant_name
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_truncated_list

_CODES = (-9, -99, -999, -9999)


def decode_training_frame(X: pd.DataFrame) -> pd.DataFrame:
    """Count letter genotypes and mask missing codes. Columns that `read` parsed are unchanged."""
    known_codes, known_alleles = X.attrs.get("missing_codes", {}), X.attrs.get("alleles", {})
    columns = zip(X.columns.tolist(), X.dtypes.tolist(), strict=True)
    dtypes = {x: dtype for x, dtype in columns if x not in known_codes and x not in known_alleles}
    codes = _find_missing_codes(X, [name for name, dtype in dtypes.items() if dtype.kind in "if"])
    text_names = [x for x, dtype in dtypes.items() if dtype.kind == "O" and dtype != "category"]
    counts, alleles = _count_letter_genotypes(X, text_names)
    if not codes and not counts:
        return X
    masked = {name: X[name].mask(X[name].isin(codes[name])).astype(float) for name in codes}
    if codes:
        listing = format_truncated_list(f"{name} ({codes[name][0]})" for name in codes)
        message = f"Codes for a missing value were treated as missing: {listing}."
        warnings.warn(message, DataWarning, stacklevel=4)
    replaced = pd.DataFrame({x: np.asarray(v) for x, v in (masked | counts).items()}, X.index)
    decoded = pd.concat([X.drop(columns=replaced.columns), replaced], axis=1)[X.columns]
    alleles = SharedDict(known_alleles | alleles)
    decoded.attrs = X.attrs | {"alleles": alleles, "missing_codes": SharedDict(known_codes | codes)}
    return decoded


def _find_missing_codes(X: pd.DataFrame, numeric: list[str]) -> dict[str, tuple[int, ...]]:
    found = {}
    for names, block in iter_numeric_blocks(X, numeric):
        for index in np.flatnonzero(np.fmin.reduce(block, axis=0) <= -1):
            name, values = names[index], block[:, index].astype(float)
            codes = [x for x in _CODES if np.sum(values == x) > 1 and is_missing_code(values, x)]
            observed = set(values[~np.isnan(values)].tolist())
            is_snp = observed - {-1, -9} == {0, 1, 2}
            if is_snp:
                codes = [-9] * (-9 in observed) + [-1] * (
                    -1 in observed and is_variant_name(name, {"V#"})
                )
            if codes:
                found[name] = tuple(codes)
    return found


def _count_letter_genotypes(
    X: pd.DataFrame, names: list[str]
) -> tuple[dict[str, np.ndarray], dict]:
    factorized, level_counts = {}, {}
    for name in names:
        codes, levels = factorized[name] = factorize_categories(X[name])
        sizes = zip(levels, np.bincount(codes + 1)[1:].tolist(), strict=True)
        level_counts[name] = {level: size for level, size in sizes if level not in MISSING_TOKENS}
    counts, alleles = {}, {}
    for name, decoding in decode_genotype_columns(level_counts).items():
        if decoding.invalid:
            raise DataError(
                f"Column {name} holds genotypes and {decoding.invalid[0]!r}, which is not one. "
                "Replace it with NaN, or convert the column with astype('category')."
            )
        if len(decoding.alleles) <= 2:
            (codes, levels), by_token = factorized[name], decoding.count_alleles()
            level_values = [*(by_token.get(level, np.nan) for level in levels), np.nan]
            counts[name] = np.array(level_values, np.float32)[codes]
            alleles[name] = decoding.get_allele_pair()
    return counts, {name: pair for name, pair in alleles.items() if pair}
