"""The saved form of a network search's results. Field names here are the file's keys."""

from typing import Annotated, Any, Self

from msgspec import Meta, Struct, field

from gedt_lab.datasets.outcome import ClassLabels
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
from gedt_lab.networks.candidate import NetworkCandidate
from gedt_lab.networks.inputs import Input
from gedt_lab.networks.network import Network


class ColumnArray(ColumnRecord, array_like=True):
    """A `Column`, as an array without keys."""


class InputRecord(Struct):
    """An `Input`."""

    name: str
    column: ColumnArray
    by_genotype: tuple[int | Finite, ...]
    level: str | None
    low: Finite
    span: Finite
    mean: Finite

    def decode_input(self) -> Input:
        column, coding = self.column.decode_column(), self.by_genotype
        length = 3 if column.kind == "snp" else 0
        require_valid(len(coding) == length, f"by_genotype of {self.name} needs {length} values")
        is_consistent = (self.level is None) != (column.kind == "categorical") and self.span > 0
        require_valid(is_consistent, f"level or span of {self.name} is invalid for its column")
        return Input(self.name, column, coding, self.level, self.low, self.span, self.mean)


class NetworkRecord(Struct):
    """A `Network`."""

    text: str
    inputs: list[InputRecord]
    classes: Labels
    threshold: Finite
    low: Finite
    span: Finite


class CandidateRecord(Struct):
    """A `NetworkCandidate`."""

    evidence: float
    score: float
    skipped: Share
    importances: dict[str, Share]
    genome: list[int]
    network: NetworkRecord


class NetworkResults(Struct, kw_only=True):
    """The front of a network search."""

    front: Annotated[list[CandidateRecord], Meta(max_length=MAX_FRONT_SIZE)]
    chosen: int = field(name="best")  # the number of variables in the chosen candidate
    coverage: list[tuple[int, Share]]

    @classmethod
    def encode_model(cls, model: Any) -> Self:
        front = [_encode_candidate(candidate) for candidate in model.front_.values()]
        return cls(front=front, chosen=len(model.variables_), coverage=[*model.coverage_.items()])

    def decode_front(self, grammar: Grammar) -> list[NetworkCandidate]:
        return [_decode_candidate(record, grammar) for record in self.front]


def _encode_candidate(candidate: NetworkCandidate) -> CandidateRecord:
    net = candidate.network
    inputs = [InputRecord(one.name, ColumnArray(*one.column), *one[2:]) for one in net.inputs]
    network = NetworkRecord(net.text, inputs, net.classes, net.threshold, net.low, net.span)
    scores = candidate.evidence, candidate.score, candidate.skipped
    return CandidateRecord(*scores, candidate.importances, candidate.genome.tolist(), network)


def _decode_candidate(record: CandidateRecord, grammar: Grammar) -> NetworkCandidate:
    genome, saved = pack_genomes([record.genome]).codons, record.network
    require_valid(grammar.derive(genome).text == saved.text, "a genome does not map to its network")
    inputs = tuple(one.decode_input() for one in saved.inputs)
    classes = ClassLabels(saved.classes)
    network = Network(saved.text, inputs, classes, saved.threshold, saved.low, saved.span)
    scores = record.evidence, record.score, record.skipped
    return NetworkCandidate(grammar, genome, network, *scores, record.importances)
