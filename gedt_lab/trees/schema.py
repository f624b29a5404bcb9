"""The saved form of a tree search's results. Field names here are the file's keys."""

from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta, Struct

from gedt_lab.datasets.limits import MAX_SAMPLES
from gedt_lab.datasets.record_types import (
    MAX_FRONT_SIZE,
    ColumnRecord,
    Finite,
    Labels,
    Share,
    require_valid,
)
from gedt_lab.grammar import Grammar
from gedt_lab.grammar.mapper import pack_genomes
from gedt_lab.trees.candidate import TreeCandidate
from gedt_lab.trees.tree import Tree
from gedt_lab.trees.tree_grammar import check_nodes


class TreeRecord(Struct):
    """A `TreeCandidate`."""

    tree: str
    variables: list[str]
    evidence: Finite
    accuracy: Finite
    counts: list[list[Annotated[int, Meta(ge=0, le=MAX_SAMPLES)]]]  # [node, class], depth first
    genome: list[int]


class TreeResults(Struct):
    """The front of a classification tree search."""

    class_order: Labels
    balanced: bool
    columns: list[ColumnRecord]
    chosen: int  # the number of variables in the chosen candidate
    front: Annotated[list[TreeRecord], Meta(max_length=MAX_FRONT_SIZE)]
    coverage: dict[str, Share]

    @classmethod
    def encode_model(cls, model: Any) -> Self:
        best, front = model.best_, model.front_.values()
        columns = {name: ColumnRecord(*c) for one in front for name, c in one.columns.items()}
        records = [
            TreeRecord(c.tree.text, list(c.columns), c.evidence, c.accuracy, c.counts, c.genome)
            for c in front
        ]
        coverage = {str(order): share for order, share in model.coverage_.items()}
        return cls(
            best.classes, best.balanced, [*columns.values()], len(best.columns), records, coverage
        )

    def decode_front(self, grammar: Grammar) -> list[TreeCandidate]:
        return [self._decode_candidate(record, grammar) for record in self.front]

    def _decode_candidate(self, record: TreeRecord, grammar: Grammar) -> TreeCandidate:
        genome, counts = pack_genomes([record.genome]).codons, np.array(record.counts)
        columns = {c.name: c.decode_column() for c in self.columns if c.name in record.variables}
        tree, classes = Tree.from_derivation(grammar.derive(genome)), self.class_order
        require_valid(tree.text == record.tree, "a genome does not map to its tree")
        require_valid({*tree.variables} == {*record.variables}, "variables differ from the tree's")
        check_nodes(tree.root, columns, classes)
        shape = len(tree.nodes), len(classes)
        require_valid(counts.shape == shape, f"counts must have shape {shape}; got {counts.shape}")
        child_sums = np.array([counts[children].sum(axis=0) for children in tree.children])
        require_valid(counts[0].all() and (child_sums <= counts).all(), "counts do not add up")
        columns = {name: columns[name] for name in record.variables}
        scores = record.evidence, record.accuracy
        return TreeCandidate(grammar, genome, *scores, counts, classes, columns, self.balanced)
