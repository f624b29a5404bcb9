"""Permutation importance of networks' columns."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from gedt_lab.networks.forward import compute_outputs
from gedt_lab.networks.parser import Programs
from gedt_lab.networks.tokenizer import FIRST_INPUT

_MAX_SAMPLES = 20_000  # a random subset of this size bounds the memory use


def iter_importances(
    programs: Programs, inputs: np.ndarray, column_of_input: np.ndarray
) -> Iterator[dict[int, float]]:
    """Yield each network's columns with their shares, in descending order.

    A share is in proportion to the mean squared change in the output when the column is permuted.
    """
    is_input = programs.kind >= FIRST_INPUT
    used, rows = np.unique(programs.kind[is_input] - FIRST_INPUT, return_inverse=True)
    kinds, node_columns = programs.kind.copy(), np.full(len(programs.kind), -2)
    kinds[is_input], node_columns[is_input] = FIRST_INPUT + rows, column_of_input[used][rows]
    permuted = np.random.default_rng(0).permutation(inputs.shape[1])[:_MAX_SAMPLES]
    values = np.empty((2, len(used), len(permuted)), np.float32)
    for half, samples in zip(values, (np.sort(permuted), permuted), strict=True):
        for row, index in zip(half, used.tolist(), strict=True):
            inputs[index].take(samples, out=row, mode="clip")
    for start, end in pairwise(programs.first.tolist()):
        # Copy 0 is the network itself; each other copy reads one column from the permuted half.
        columns = np.array(sorted({-1, *node_columns[start:end].tolist()} - {-2}))
        is_permuted = node_columns[start:end] == columns[:, None]
        copies = programs._replace(
            first=np.arange(len(columns) + 1) * (end - start),
            kind=(kinds[start:end] + np.int32(len(used)) * is_permuted).ravel(),
            weight=np.tile(programs.weight[start:end], len(columns)),
            parent_kind=np.tile(programs.parent_kind[start:end], len(columns)),
        )
        outputs = compute_outputs(
            copies, np.arange(len(columns)), values.reshape(-1, len(permuted))
        )
        changes = outputs[1:] - outputs[0]
        effects = np.vecdot(changes, changes).astype(float) + 1e-30
        order = np.argsort(-effects, kind="stable")
        shares = effects[order] / effects.sum()
        yield dict(zip(columns[1:][order].tolist(), shares.tolist(), strict=True))
