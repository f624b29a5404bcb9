"""The saved form of an additive model. Field names here are the file's keys."""

from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta, Struct

from gedt_lab.additive.candidate import AdditiveCandidate, TermOrigin
from gedt_lab.additive.model import AdditiveModel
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
from gedt_lab.trees.regression_schema import (
    GenomeRecord,
    SampleCount,
    encode_columns,
    encode_coverage,
)
from gedt_lab.trees.value_tree import NodeEstimates, ValueTree


class TermRecord(GenomeRecord):
    """One tree of an additive model. The lists are indexed by node."""

    evidence: Finite
    is_covariate: bool
    supports: list[SampleCount]
    points: list[Finite]
    margins: list[Finite]


class AdditiveRecord(Struct):
    """An `AdditiveCandidate`."""

    genome: list[int]
    evidence: Finite
    training_score: Finite
    baseline: Finite
    cutoff: Finite
    decimals: Annotated[int, Meta(ge=0, le=330)]
    terms: Annotated[list[TermRecord], Meta(max_length=MAX_FRONT_SIZE)]

    @classmethod
    def encode_candidate(cls, candidate: Any) -> Self:
        model = candidate.phenotype
        terms = [
            TermRecord(tree.text, *origin, *tree.estimates[:3])
            for tree, origin in zip(model.trees, candidate.origins, strict=True)
        ]
        scores = candidate.evidence, candidate.training_score
        return cls(candidate.genome, *scores, model.baseline, model.cutoff, model.decimals, terms)


class AdditiveResults(Struct):
    """The baseline-only model and the full model."""

    class_order: Labels
    columns: list[ColumnRecord]
    chosen: int  # the number of variables in the chosen candidate
    front: Annotated[list[AdditiveRecord], Meta(max_length=2)]
    coverage: dict[str, Share]

    @classmethod
    def encode_model(cls, model: Any) -> Self:
        front, classes = model.front_.values(), model.phenotype_.classes
        records = list(map(AdditiveRecord.encode_candidate, front))
        return cls(
            classes, encode_columns(front), len(model.variables_), records, encode_coverage(model)
        )

    def decode_front(self, grammar: Grammar) -> list[AdditiveCandidate]:
        require_valid(len(self.class_order) in (0, 2), "an additive model has 2 classes or none")
        return [self._decode_candidate(record, grammar) for record in self.front]

    def _decode_candidate(self, record: AdditiveRecord, grammar: Grammar) -> AdditiveCandidate:
        trees = [self._decode_tree(term, grammar, record.decimals) for term in record.terms]
        model = AdditiveModel(
            trees, record.baseline, self.class_order, record.cutoff, record.decimals
        )
        origins = tuple(
            TermOrigin(t.decode_genome(), t.evidence, t.is_covariate) for t in record.terms
        )
        genome = pack_genomes([record.genome]).codons
        return AdditiveCandidate(
            grammar, genome, record.evidence, record.training_score, model, origins
        )

    def _decode_tree(self, term: TermRecord, grammar: Grammar, decimals: int) -> ValueTree:
        by_node = term.supports, term.points, term.margins
        structure = term.decode_structure(grammar, self.columns, *by_node)
        require_valid(structure.variables, "a tree of an additive model has no test")
        estimates = NodeEstimates(
            np.array(term.supports), np.array(term.points), np.array(term.margins)
        )
        return ValueTree(structure.root, structure.columns, estimates.means, estimates, decimals)
