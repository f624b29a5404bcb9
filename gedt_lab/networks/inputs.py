"""Encodes columns as a network's inputs. All parameters are estimated from the training rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gedt_lab.datasets.alignment import align_columns
from gedt_lab.datasets.columns import Column
from gedt_lab.datasets.frames import iter_numeric_blocks
from gedt_lab.errors import DataError
from gedt_lab.networks.forward import allocate_aligned

# For each input of a SNP: its name suffix, and its values for genotypes 0, 1 and 2.
ENCODINGS: Mapping[str, Mapping[str, tuple[float, float, float]]] = {
    "ott": {"_a": (-1, 0, 1), "_b": (-1, 2, -1)},  # linear and quadratic contrasts
    "additive": {"": (-1, 0, 1)},
    "dummy": {"_1": (0, 1, 0), "_2": (0, 0, 1)},
    "raw": {"": (0, 1, 2)},
}
MAX_LEVELS = 32  # inputs per categorical column
MAX_CELLS = 500_000_000  # inputs × samples: 2 GB


class Input(NamedTuple):
    """One numeric input of a network, derived from one column."""

    name: str
    column: Column
    by_genotype: tuple[float, ...] = ()  # for a SNP
    level: str | None = None  # for a categorical column: the input is this level's indicator
    low: float = 0.0  # for a numeric column: the input is (value - low) / span
    span: float = 1.0
    mean: float = 0.0  # the input's training mean, imputed for missing values

    def encode_values(self, values: np.ndarray) -> np.ndarray:
        """Compute the input for each of the column's aligned `values`."""
        is_missing = pd.isna(values)
        if self.by_genotype:
            coded = np.take(self.by_genotype, np.where(is_missing, 0, values).astype(np.intp))
        else:
            coded = (values - self.low) / self.span if self.level is None else values == self.level
        return np.where(is_missing, self.mean, coded)


class EncodedInputs(NamedTuple):
    """The inputs for some columns, with their values on the training rows."""

    inputs: list[Input]  # in column order
    values: np.ndarray  # [input, sample], float32
    first: np.ndarray  # column c has the inputs first[c] to first[c + 1] - 1
    missing: np.ndarray  # [column, sample]


def encode_inputs(
    X: pd.DataFrame, columns: Mapping[str, Column], encoding: str, scale: bool
) -> EncodedInputs:
    """Encode `columns` of `X`: SNPs by `encoding`, and numbers in [0, 1] if `scale` is true."""
    by_column = [_create_inputs(column, encoding) for column in columns.values()]
    inputs = list(_deduplicate_names([item for items in by_column for item in items]))
    if len(inputs) * len(X) > MAX_CELLS:
        raise DataError(
            f"{len(inputs):,} inputs × {len(X):,} samples is over the limit for networks, "
            f"{MAX_CELLS:,} values. Choose fewer columns, or use GEDTClassifier."
        )
    first = np.cumsum([0, *map(len, by_column)])
    missing = np.empty((len(columns), len(X)), bool)
    out = EncodedInputs(inputs, allocate_aligned(len(inputs), len(X)), first, missing)
    column_indices = {name: index for index, name in enumerate(columns)}
    for names, block in iter_numeric_blocks(X, [n for n in columns if columns[n].kind == "snp"]):
        _encode_snps(out, np.array([column_indices[name] for name in names]), block.T, encoding)
    for name, aligned in align_columns(X, [c for c in columns.values() if c.kind != "snp"]).items():
        _encode_column(out, column_indices[name], aligned, scale)
    return out if missing.any() else out._replace(missing=np.broadcast_to(False, missing.shape))


def _encode_snps(out: EncodedInputs, indices: np.ndarray, calls: np.ndarray, encoding: str) -> None:
    """Encode a block of `calls`, [SNP, sample], for the columns at `indices`."""
    is_missing = out.missing[indices] = np.isnan(calls)
    genotypes = np.where(is_missing, 3, calls).astype(np.uint8, order="C")
    call_counts = np.maximum(calls.shape[1] - is_missing.sum(axis=1), 1)
    for offset, by_genotype in enumerate(ENCODINGS[encoding].values()):
        values = np.array([*by_genotype, 0], np.float32).take(genotypes)
        rows, means = out.first[indices] + offset, values.sum(axis=1, dtype=float) / call_counts
        np.copyto(values, means[:, None], where=is_missing)
        out.values[rows] = values
        for row, mean in zip(rows.tolist(), means.tolist(), strict=True):
            out.inputs[row] = out.inputs[row]._replace(mean=mean)


def _encode_column(out: EncodedInputs, index: int, values: np.ndarray, scale: bool) -> None:
    out.missing[index] = pd.isna(values)
    observed = values[~out.missing[index]]
    for row in range(out.first[index], out.first[index + 1]):
        if (item := out.inputs[row]).column.kind == "numeric" and scale:
            item = item._replace(low=float(observed.min()), span=float(np.ptp(observed)) or 1.0)
        mean = float(item.encode_values(observed).sum()) / max(len(observed), 1)
        out.inputs[row] = item._replace(mean=mean)
        out.values[row] = out.inputs[row].encode_values(values)


def _create_inputs(column: Column, encoding: str) -> list[Input]:
    if column.kind == "snp":
        return [Input(column.name + s, column, codes) for s, codes in ENCODINGS[encoding].items()]
    if column.kind == "numeric":
        return [Input(column.name, column)]
    # The most frequent level is the reference, and has no input.
    levels = column.levels[1 : MAX_LEVELS + 1] or column.levels or ("",)
    return [Input(f"{column.name}_{level}", column, level=level) for level in levels]


def _deduplicate_names(inputs: Sequence[Input]) -> Iterator[Input]:
    """Append underscores where names collide, as for a SNP named A and a column named A_a."""
    used_names = {item.name for item in inputs if item.name == item.column.name}
    for item in inputs:
        while item.name != item.column.name and item.name in used_names:
            item = item._replace(name=item.name + "_")
        used_names.add(item.name)
        yield item
