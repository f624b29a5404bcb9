"""A record of how each individual was made. It reads the loop's logs, and never affects a run."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gedt_lab.evolution import variation
from gedt_lab.evolution.population import Individual, Population
from gedt_lab.evolution.selection import NO_PARENT, Selection
from gedt_lab.evolution.settings import CROSSOVERS, Settings
from gedt_lab.evolution.variation import VariationLog
from gedt_lab.grammar import Grammar

MAX_BYTES = 2**28
_LABELS = {
    "initial": "random initialisation",
    "seeded": "supplied as an initial individual",
    "guided": "written by the guided search",
    **{name: f"{name} crossover" for name in CROSSOVERS},
}

type CodonSource = tuple[int, int] | None


class SelectionEvent(NamedTuple):
    """The selection of one parent. Indices refer to the previous generation.

    Attributes
    ----------
    method : str
    candidates : tuple of int
        A tournament's entrants in draw order, or all the valid members of the deme.
    winner : int
    probabilities : tuple of float or None
        For roulette selection, each candidate's probability.
    """

    method: str
    candidates: tuple[int, ...]
    winner: int
    probabilities: tuple[float, ...] | None


class GenerationRecord:
    """One recorded generation: a sequence of `Birth`.

    Attributes
    ----------
    number : int
    settings : Settings
    previous : GenerationRecord or None
        None for the oldest generation that the recorder holds.
    fitness, size, ranking : ndarray
    """

    def __init__(
        self,
        number: int,
        grammar: Grammar,
        settings: Settings,
        population: Population,
        seeded_count: int,
        logs: tuple[Selection, VariationLog] | None,
    ) -> None:
        self.number, self.grammar, self.settings = number, grammar, settings
        self.previous: GenerationRecord | None = None
        self.fitness, self.size = population.scores.fitness, population.scores.size
        self.ranking, self.seeded_count = population.ranking, seeded_count
        self.genomes = population.genomes._replace(codons=population.genomes.codons.copy())
        self.selection, self.events = None, np.empty((0, 0))
        # Only the codons that mutation changed are stored twice.
        self.mutated_offsets = self.unmutated_codons = np.empty(0, np.int64)
        arrays = [self.fitness, self.size, self.ranking, *self.genomes]
        if logs:
            self.selection, (self.events, unmutated) = logs
            self.mutated_offsets = np.flatnonzero(
                unmutated != self.genomes.codons[: len(unmutated)]
            )
            self.unmutated_codons = unmutated[self.mutated_offsets]
            arrays += [self.events, self.mutated_offsets, self.unmutated_codons, logs[0].pairs]
            arrays += [array for draw in logs[0].draws for array in draw if array is not None]
        self.byte_count = sum(array.nbytes for array in arrays) + 2048  # with the objects' overhead

    def __len__(self) -> int:
        return len(self.fitness)

    def __getitem__(self, index: int) -> Birth:
        return Birth(self, range(len(self))[index])

    def __iter__(self) -> Iterator[Birth]:
        return (Birth(self, index) for index in range(len(self)))

    def get_individual(self, index: int) -> Individual:
        """Return the individual at `index`."""
        genome = self.genomes.get_genome(index)
        return Individual(self.grammar, genome, float(self.fitness[index]), int(self.size[index]))


@dataclass(frozen=True, repr=False)
class Birth:
    """How the individual at `index` of a recorded generation was made."""

    record: GenerationRecord
    index: int

    @property
    def generation(self) -> int:
        return self.record.number

    @property
    def deme(self) -> int:
        return min(self.index // self.record.settings.population, self.record.settings.demes - 1)

    @cached_property
    def individual(self) -> Individual:
        return self.record.get_individual(self.index)

    @cached_property
    def operator(self) -> str:
        """One of initial, seeded, guided, elite, migrant, copy, one-point, subtree and match."""
        record, settings = self.record, self.record.settings
        if self.index >= settings.population * settings.demes:
            return "guided"
        if record.selection is None:
            return "seeded" if self.index < record.seeded_count else "initial"
        if record.selection.pairs[self.index, 1] == NO_PARENT:
            return "elite" if self.index % settings.population < settings.elites else "migrant"
        crossover = self._get_event(variation.CROSSOVER)
        return CROSSOVERS[crossover] if crossover >= 0 else "copy"

    @property
    def label(self) -> str:
        """The operators in words, such as "subtree crossover + mutation"."""
        extras = ["duplication"] * bool(self.duplicated) + ["mutation"] * bool(
            self.mutated_positions
        )
        return " + ".join([_LABELS.get(self.operator, self.operator), *extras])

    @property
    def parent_indices(self) -> tuple[int, ...]:
        """The indices of its zero, one or two parents in the previous generation."""
        if self.record.selection is None or self.operator == "guided":
            return ()
        return tuple(self.record.selection.pairs[self.index, : 2 if self.cuts else 1].tolist())

    @cached_property
    def parents(self) -> tuple[Birth, ...]:
        """Its parents; none if the recorder does not hold the previous generation."""
        previous = self.record.previous
        return tuple(previous[index] for index in self.parent_indices) if previous else ()

    @property
    def selections(self) -> tuple[SelectionEvent, ...]:
        """How each parent was selected. Elites and migrants are not selected."""
        if self.record.selection is None or self.operator in ("elite", "migrant", "guided"):
            return ()
        pool, entrants, probabilities = self.record.selection.draws[self.deme]
        method = self.record.settings.selection if entrants is None else "tournament"
        weights = None if probabilities is None else tuple(probabilities.tolist())
        events, first_draw = [], 2 * (self.index % self.record.settings.population)
        for draw, winner in enumerate(self.parent_indices, first_draw):
            candidates = pool if entrants is None else entrants[draw]
            events.append(SelectionEvent(method, tuple(candidates.tolist()), winner, weights))
        return tuple(events)

    @property
    def cuts(self) -> tuple[int, int] | None:
        """Each parent's cut point: a frame for one-point crossover, and otherwise a step index."""
        cuts = self._get_event(variation.FIRST_CUT), self._get_event(variation.SECOND_CUT)
        return cuts if self.operator in CROSSOVERS else None

    @property
    def chromosome(self) -> str | None:
        """The rule whose chromosome MCGE's one-point crossover crossed."""
        slot = self._get_event(variation.SLOT)
        return self.individual.derivation.slots[slot] if slot >= 0 else None

    @property
    def duplicated(self) -> range:
        """The positions whose codons duplication appended to the genome."""
        return range(*map(self._get_event, (variation.DUPLICATE_START, variation.DUPLICATE_END)))

    @property
    def attempts(self) -> int:
        """The number of children generated from its parents, of which it is the last."""
        return max(1, self._get_event(variation.ATTEMPTS))

    @property
    def mutated_positions(self) -> tuple[int, ...]:
        offsets = self.record.mutated_offsets[self._get_mutation_slice()]
        return tuple((offsets - self.record.genomes.start[self.index]).tolist())

    @property
    def unmutated_genome(self) -> np.ndarray:
        """The genome after crossover and duplication."""
        genome, old_codons = self.individual.genome.copy(), self.record.unmutated_codons
        genome[list(self.mutated_positions)] = old_codons[self._get_mutation_slice()]
        return genome

    @cached_property
    def sources(self) -> tuple[CodonSource, ...]:
        """For each codon, (index into `parents`, position in that parent); None if it is new.

        Subtree and match crossover draw new values for the codons. The source is then the parent's
        codon that chose the same alternative.
        """
        length, duplicated = len(self.individual.genome), self.duplicated
        sources: list[CodonSource] = [None] * (length - len(duplicated))
        trace = self._trace_steps if self.operator in ("subtree", "match") else self._trace_codons
        for position, source in trace() if self.parents else ():
            if position < len(sources):
                sources[position] = source
        sources += [sources[i] if i < len(sources) else None for i in duplicated]
        for position in self.mutated_positions:
            sources[position] = None
        return tuple(sources)

    def _trace_codons(self) -> Iterator[tuple[int, CodonSource]]:
        """Yield (position, source) for a copy or a one-point crossover. Later items override."""
        first, *others = (parent.individual for parent in self.parents)
        width, slot = self.record.grammar.tables.width, self._get_event(variation.SLOT)
        first_cut, second_cut = self.cuts or (0, 0)
        yield from ((position, (0, position)) for position in range(len(first.genome)))
        for second in others:
            start, stride = second_cut * width + max(slot, 0), 1 if slot < 0 else width
            for position in range(start, len(second.genome) // width * width, stride):
                yield position + (first_cut - second_cut) * width, (1, position)

    def _trace_steps(self) -> Iterator[tuple[int, CodonSource]]:
        """Yield (position, source) for as long as the child repeats its parents' choices."""
        first, second = (
            [(index, step) for step in parent.individual.derivation.steps]
            for index, parent in enumerate(self.parents)
        )
        first_cut, second_cut = self.cuts or (0, 0)
        end, resume = map(self._get_event, (variation.SECOND_END, variation.FIRST_RESUME))
        inherited = first[:first_cut] + second[second_cut:end] + first[resume:]
        child_steps = self.record.grammar.derive(self.unmutated_genome).steps
        for step, (parent, source) in zip(child_steps, inherited, strict=False):
            if step.rule.name != source.rule.name:
                return
            if step.position is not None and source.position is not None:
                yield step.position, (parent, source.position)

    def _get_event(self, column: int) -> int:
        events = self.record.events
        return int(events[self.index, column]) if self.index < len(events) else -1

    def _get_mutation_slice(self) -> slice:
        bounds = self.record.genomes.start[self.index : self.index + 2]
        return slice(*np.searchsorted(self.record.mutated_offsets, bounds))

    def __repr__(self) -> str:
        return f"Birth(generation={self.generation}, index={self.index}, {self.label!r})"


class Recorder:
    """The recent generations of a run, indexed by generation number.

    Parameters
    ----------
    max_bytes : int
        Beyond this size, the oldest generations are dropped. The latest two are always kept.
    """

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self.max_bytes, self.byte_count = max_bytes, 0
        self._records: dict[int, GenerationRecord] = {}

    @property
    def numbers(self) -> list[int]:
        """The numbers of the generations held, in ascending order."""
        return list(self._records)

    @property
    def latest(self) -> GenerationRecord:
        return self._records[max(self._records)]

    def __getitem__(self, number: int) -> GenerationRecord:
        return self._records[number]

    def add_record(self, record: GenerationRecord) -> None:
        """Append `record`, and drop the oldest records beyond `max_bytes`."""
        record.previous, self._records[record.number] = self._records.get(record.number - 1), record
        self.byte_count += record.byte_count
        while self.byte_count > self.max_bytes and len(self._records) > 2:
            oldest = self._records.pop(next(iter(self._records)))
            self.byte_count -= oldest.byte_count
            self._records[oldest.number + 1].previous = None
