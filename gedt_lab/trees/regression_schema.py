"""The saved form of a regression tree search's results. Field names here are the file's keys."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta, Struct

from gedt_lab.datasets.limits import MAX_SAMPLES
from gedt_lab.datasets.record_types import (
    MAX_FRONT_SIZE,
    ColumnRecord,
    Finite,
    Share,
    require_valid,
)
from gedt_lab.grammar import Grammar
from gedt_lab.grammar.mapper import pack_genomes
from gedt_lab.trees.leaf_labels import SIGN_LABELS
from gedt_lab.trees.outcome_summary import BIN_COUNT, OutcomeSummary
from gedt_lab.trees.prediction import TreeStructure
from gedt_lab.trees.regression_candidate import RegressionCandidate
from gedt_lab.trees.regression_tree import RegressionTree
from gedt_lab.trees.sentence import build_root
from gedt_lab.trees.tree_grammar import check_nodes

type SampleCount = Annotated[int, Meta(ge=0, le=MAX_SAMPLES)]
type Histogram = Annotated[list[SampleCount], Meta(min_length=BIN_COUNT, max_length=BIN_COUNT)]


class GenomeRecord(Struct):
    """A tree's text, and the genome that derives it."""

    tree: str
    genome: list[int]

    def decode_genome(self) -> np.ndarray:
        return pack_genomes([self.genome]).codons

    def decode_structure(
        self, grammar: Grammar, columns: Sequence[ColumnRecord], *by_node: Sequence[Any]
    ) -> TreeStructure:
        """Derive the tree, and check that each list in `by_node` has an item for each node."""
        root = build_root(grammar.derive(self.decode_genome()))
        require_valid(str(root) == self.tree, "a genome does not map to its tree")
        known = {column.name: column.decode_column() for column in columns}
        check_nodes(root, known, SIGN_LABELS)
        structure = TreeStructure(root, known)
        node_count = len(structure.nodes)
        is_complete = all(len(items) == node_count for items in by_node)
        require_valid(is_complete, f"a tree of {node_count} nodes needs {node_count} of each value")
        return structure


class RegressionTreeRecord(GenomeRecord):
    """A `RegressionCandidate`. The lists describe the samples that stop at each node."""

    evidence: Finite
    means: list[Finite]
    squares: list[Finite]
    histograms: list[Histogram]
    bounds: tuple[Finite, Finite]


class RegressionTreeResults(Struct):
    """The front of a regression tree search."""

    columns: list[ColumnRecord]
    chosen: int  # the number of variables in the chosen candidate
    front: Annotated[list[RegressionTreeRecord], Meta(max_length=MAX_FRONT_SIZE)]
    coverage: dict[str, Share]

    @classmethod
    def encode_model(cls, model: Any) -> Self:
        front = model.front_.values()
        records = [
            RegressionTreeRecord(c.tree.text, c.genome, c.evidence, *c.tree.summary) for c in front
        ]
        return cls(encode_columns(front), len(model.variables_), records, encode_coverage(model))

    def decode_front(self, grammar: Grammar) -> list[RegressionCandidate]:
        return [self._decode_candidate(record, grammar) for record in self.front]

    def _decode_candidate(
        self, record: RegressionTreeRecord, grammar: Grammar
    ) -> RegressionCandidate:
        by_node = record.means, record.squares, record.histograms
        structure = record.decode_structure(grammar, self.columns, *by_node)
        summary = OutcomeSummary._make([*map(np.array, by_node), record.bounds])
        require_valid(summary.counts.any(), "a tree has no training samples")
        require_valid(min(record.squares) >= 0, "a sum of squares is negative")
        tree = RegressionTree(structure.root, structure.columns, summary)
        return RegressionCandidate(
            grammar, record.decode_genome(), record.evidence, tree, tree.columns
        )


def encode_columns(front: Iterable[Any]) -> list[ColumnRecord]:
    """Encode each column that any candidate on `front` uses."""
    columns = {name: c for candidate in front for name, c in candidate.phenotype.columns.items()}
    return [ColumnRecord(*column) for column in columns.values()]


def encode_coverage(model: Any) -> dict[str, float]:
    """Encode `model.coverage_` with text keys."""
    return {str(order): share for order, share in model.coverage_.items()}
