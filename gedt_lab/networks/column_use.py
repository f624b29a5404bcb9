"""Finds the columns that each network of a population uses."""

from typing import NamedTuple

import numpy as np

from gedt_lab.jit import kernel
from gedt_lab.networks.parser import Programs
from gedt_lab.networks.tokenizer import FIRST_INPUT


class ColumnUse(NamedTuple):
    """The distinct (network, column that it uses) pairs, in the order of the networks."""

    networks: np.ndarray
    columns: np.ndarray


def list_used_columns(
    programs: Programs, indices: np.ndarray, column_of_input: np.ndarray
) -> ColumnUse:
    """List the columns of the networks at the ascending `indices`."""
    pairs = np.empty((2, len(programs.kind) + 1), np.int64)
    # Nodes other than inputs have the column -1, which the kernel marks as already listed.
    column_of_kind = np.concatenate([np.full(FIRST_INPUT, -1), column_of_input])
    last_user = np.full(len(column_of_input) + 1, -1)
    return ColumnUse(*pairs[:, : _write_pairs(programs, indices, column_of_kind, last_user, pairs)])


@kernel
def _write_pairs(
    programs: Programs,
    indices: np.ndarray,
    column_of_kind: np.ndarray,
    last_user: np.ndarray,
    pairs: np.ndarray,
) -> int:
    count = 0
    for network in indices:
        last_user[-1] = network
        for kind in programs.kind[programs.first[network] : programs.first[network + 1]]:
            pairs[0, count], pairs[1, count] = network, (column := column_of_kind[kind])
            count += last_user[column] != network
            last_user[column] = network
    return count
