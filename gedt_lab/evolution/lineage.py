"""The ancestry of an individual, traced codon by codon through a run's recorded generations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab import display
from gedt_lab.errors import EvolutionError
from gedt_lab.evolution.population import Individual, Population
from gedt_lab.evolution.recording import MAX_BYTES, Birth, GenerationRecord, Recorder
from gedt_lab.parameter_checks import check_integer

type _Subtree = tuple[tuple[str, int], ...]  # (rule name, choice) for each step, in preorder

_NOT_REPRODUCIBLE = (
    "a replay from the seed differs, as it does if fitness is not deterministic. "
    "Use record=True, or call run.start_recording() before the first generation."
)


class Lineage:
    """The ancestors that passed at least one codon down to an individual.

    Generations in which an ancestor was copied unchanged are skipped.

    Attributes
    ----------
    birth : Birth
        The event that created the individual's genome.
    ancestors : list of Birth
        From the newest, which is `birth`, to the oldest.
    links : dict of Birth to tuple of Birth
        Each ancestor's parents among `ancestors`.
    codon_origins : list of Birth
        For each codon, the ancestor that created it.
    truncated : bool
        Whether the ancestry continues in generations that the recorder dropped.
    """

    def __init__(self, birth: Birth) -> None:
        self.birth = birth = _skip_copies(birth)
        length = len(birth.individual.genome)
        self.links: dict[Birth, tuple[Birth, ...]] = {}
        self.codon_origins = [birth] * length
        # For each ancestor to visit: (position in it, position in the traced genome) per codon.
        pending = defaultdict(list, {birth: [(position, position) for position in range(length)]})
        while pending:
            ancestor = max(pending, key=lambda candidate: candidate.generation)
            parents, contributors = list(map(_skip_copies, ancestor.parents)), set()
            for position, traced_position in pending.pop(ancestor):
                self.codon_origins[traced_position] = ancestor
                if source := ancestor.sources[position]:
                    pending[parents[source[0]]].append((source[1], traced_position))
                    contributors.add(parents[source[0]])
            self.links[ancestor] = tuple(p for p in dict.fromkeys(parents) if p in contributors)
        self.ancestors = list(self.links)
        self.truncated = any(a.parent_indices and not a.parents for a in self.ancestors)

    @cached_property
    def first_appearances(self) -> list[Birth]:
        """For each step of the derivation, the oldest ancestor with that step's whole subtree."""
        subtrees = list(_iter_subtrees(self.birth))
        oldest = dict.fromkeys(subtrees, self.birth)
        for ancestor in self.ancestors:
            oldest |= {
                subtree: ancestor for subtree in _iter_subtrees(ancestor) if subtree in oldest
            }
        return [oldest[subtree] for subtree in subtrees]

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the ancestors. `codons` counts the individual's codons that each created."""
        rows = [
            {
                "generation": ancestor.generation,
                "index": ancestor.index,
                "operator": ancestor.label,
                "parents": [(parent.generation, parent.index) for parent in parents],
                "codons": self.codon_origins.count(ancestor),
                "fitness": ancestor.individual.fitness,
                "phenotype": ancestor.individual.text,
            }
            for ancestor, parents in self.links.items()
        ]
        return pd.DataFrame(rows)

    def __repr__(self) -> str:
        return f"Lineage({self.birth.individual!r}, {len(self.ancestors) - 1} ancestors)"

    def _repr_html_(self) -> str:
        return display.render_lineage(self)


def _skip_copies(birth: Birth) -> Birth:
    while len(birth.parents) == 1 and not (birth.mutated_positions or birth.duplicated):
        birth = birth.parents[0]
    return birth


def _iter_subtrees(birth: Birth) -> Iterator[_Subtree]:
    steps = birth.individual.derivation.steps
    keys, ends = tuple((step.rule.name, step.choice) for step in steps), list(range(len(steps)))
    for index, step in reversed(list(enumerate(steps))):
        if step.parent is not None:
            ends[step.parent] = max(ends[step.parent], ends[index])
    return (keys[start : end + 1] for start, end in enumerate(ends))


@dataclass
class _ReplayedGuide:
    """Repeats the proposals of a run's local search, without running it again."""

    run: Any
    generations: int = 0

    def propose(self, number: int, population: Population | None) -> list[np.ndarray]:
        return self.run.proposals.get(number, [])

    def review(self, population: Population) -> Individual:
        return self.run.best


def trace_lineage(run: Any, individual: Individual | Birth | int) -> Lineage:
    """Implement `Run.trace_lineage`."""
    if isinstance(individual, Birth):
        return Lineage(individual)
    if not isinstance(individual, Individual):
        check_integer(
            "individual", individual, 0, len((run.latest or run.step()).population.ranking) - 1
        )
        return Lineage((run.recorder or replay_run(run)).latest[individual])
    recorded = [run.recorder[number] for number in run.recorder.numbers] if run.recorder else []
    birth = _find_first_birth(recorded, individual)
    if birth is None or (birth.parent_indices and not birth.parents):  # It may be older.
        replayed = (recorder.latest for recorder in _replay_generations(run, MAX_BYTES))
        birth = _find_first_birth(replayed, individual) or birth
    if birth is None:
        raise EvolutionError(f"That individual is not from this run, or {_NOT_REPRODUCIBLE}")
    return Lineage(birth)


def replay_run(run: Any, max_bytes: int = MAX_BYTES) -> Recorder:
    """Record the generations that `run` has completed, by running them again from its seed."""
    *_, recorder = _replay_generations(run, max_bytes)
    if not np.array_equal(recorder.latest.genomes.codons, run.latest.population.genomes.codons):
        raise EvolutionError(
            f"The completed generations were not recorded, and {_NOT_REPRODUCIBLE}"
        )
    return recorder


def _replay_generations(run: Any, max_bytes: int) -> Iterator[Recorder]:
    replay = replace(run, guide=_ReplayedGuide(run), schedule=dict(enumerate(run.log.settings)))
    recorder = replay.start_recording(max_bytes)
    for _ in range(len(run.log)):
        replay.step()
        yield recorder


def _find_first_birth(records: Iterable[GenerationRecord], individual: Individual) -> Birth | None:
    return next(filter(None, (_find_genome(record, individual.genome) for record in records)), None)


def _find_genome(record: GenerationRecord, genome: np.ndarray) -> Birth | None:
    codons, start = record.genomes
    indices = np.flatnonzero(np.diff(start) == len(genome))
    for position, codon in enumerate(genome.tolist()):
        if not len(indices := indices[codons[start[indices] + position] == codon]):
            break
    return record[int(indices[0])] if len(indices) else None
