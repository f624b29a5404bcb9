"""The generation loop."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from gedt_lab import display
from gedt_lab.errors import EvolutionError
from gedt_lab.evolution.history import HISTORY_COLUMNS, History
from gedt_lab.evolution.initialisation import initialise_population
from gedt_lab.evolution.lineage import Lineage, replay_run, trace_lineage
from gedt_lab.evolution.population import (
    Individual,
    Population,
    Problem,
    evaluate_population,
    rank_population,
)
from gedt_lab.evolution.recording import MAX_BYTES, Birth, GenerationRecord, Recorder
from gedt_lab.evolution.selection import select_parent_pairs
from gedt_lab.evolution.settings import Settings
from gedt_lab.evolution.variation import generate_offspring
from gedt_lab.grammar import mapper
from gedt_lab.grammar.encoder import create_encoder
from gedt_lab.jit import create_random_stream
from gedt_lab.progress import create_progress_bar
from gedt_lab.threads import check_cancelled

_ADVICE_BY_STATUS = {
    mapper.OUT_OF_CODONS: "Most ran out of codons. Use initialisation='sensible', increase wraps, "
    "or add non-recursive alternatives.",
    mapper.TOO_DEEP: "Most were too deep. Use initialisation='sensible', or a higher depth limit.",
    mapper.TOO_LONG: "Most exceeded the size limit. Add non-recursive alternatives.",
}


class Generation(NamedTuple):
    """A generation's `number` (from 0), its `population`, and the `best` individual up to it."""

    number: int
    population: Population
    best: Individual


class LocalSearch(Protocol):
    """A search that runs alongside the loop and exchanges only genomes with it."""

    generations: int  # the number that it requires

    def propose(self, number: int, population: Population | None) -> list[np.ndarray]:
        """Return genomes to append to generation `number`, given the previous `population`."""

    def review(self, population: Population) -> Individual | None:
        """Update the search from an evaluated population. Return the best individual so far."""


@dataclass(eq=False, repr=False)
class Run:
    """One evolutionary run. Iterating yields each generation, and can be stopped and resumed.

    Parameters
    ----------
    problem : Problem
    settings : Settings
    seed : int
    guide : LocalSearch, optional
    schedule : mapping of int to Settings, optional
        The settings that take effect at each generation, as `build_schedule` returns them.
    target_fitness : float
        The run ends when the best fitness reaches this value.
    initial_genomes : sequence of ndarray
        Genomes that take the first indices of the first generation.

    Attributes
    ----------
    latest : Generation or None
    log : History
    recorder : Recorder or None
    proposals : dict of int to list of ndarray
        The genomes that `guide` appended to each generation.
    interrupted : bool
        Whether Ctrl-C stopped the last call to `finish`.
    """

    problem: Problem
    settings: Settings
    seed: int
    guide: LocalSearch | None = None
    _: KW_ONLY
    schedule: Mapping[int, Settings] | None = None
    target_fitness: float = np.inf
    initial_genomes: Sequence[np.ndarray] = ()

    def __post_init__(self) -> None:
        self.latest: Generation | None = None
        self.recorder: Recorder | None = None
        self.proposals: dict[int, list[np.ndarray]] = {}
        self.log, self.interrupted = History(self.problem.variables), False
        self._rng = np.random.default_rng(self.seed)
        self._encoder = create_encoder(self.problem.tables, create_random_stream(self.seed))

    @property
    def generations(self) -> int:
        """The planned number of generations."""
        if self.latest and self.latest.best.fitness >= self.target_fitness:
            return len(self.log)
        return (self.guide or self.settings).generations

    @property
    def done(self) -> bool:
        return len(self.log) >= self.generations

    @property
    def best(self) -> Individual:
        """The best individual so far."""
        return (self.latest or self.step()).best

    @property
    def history(self) -> pd.DataFrame:
        """One row of statistics per generation."""
        return pd.DataFrame(self.log.rows, columns=HISTORY_COLUMNS)

    def __iter__(self) -> Iterator[Generation]:
        while not self.done:
            yield self.step()

    def finish(self, progress: bool = True) -> Run:
        """Run the remaining generations. Ctrl-C stops early and keeps the best individual."""
        self.interrupted = False
        with create_progress_bar(self.generations, "generation", progress, len(self.log)) as bar:
            try:
                for _ in self:
                    bar.total = self.generations
                    bar.update()
            except KeyboardInterrupt:
                if self.latest is None:
                    raise
                self.interrupted = True
        return self

    def step(self) -> Generation:
        """Create and evaluate one more generation, even beyond the planned number."""
        check_cancelled()
        problem, number, parents = (
            self.problem,
            len(self.log),
            self.latest and self.latest.population,
        )
        settings = self.settings = (self.schedule or {}).get(number, self.settings)
        if self.guide and (proposals := self.guide.propose(number, parents)):
            self.proposals[number] = proposals
        if parents is None:
            genomes = initialise_population(problem, settings, self._rng, self.initial_genomes)
            records = logs = None
        else:
            migrate = number % settings.migration_interval == 0
            selection = select_parent_pairs(parents, settings, migrate, self._rng)
            genomes, records, variation_log = generate_offspring(
                problem, parents, selection.pairs, settings, self._encoder, bool(self.recorder)
            )
            logs = selection, variation_log
        if records is None or number in self.proposals:
            genomes = mapper.concatenate_genomes(genomes, self.proposals.get(number, []))
            population = evaluate_population(problem, genomes, settings.derivation_depth)
        else:
            population = rank_population(problem, genomes, records)
        best = self.guide.review(population) if self.guide else self._find_best(population)
        if best is None:
            status = int(np.bincount(population.records.status).argmax())
            advice = _ADVICE_BY_STATUS.get(status, problem.invalid_hint)
            raise EvolutionError(f"Every individual of the first generation is invalid. {advice}")
        if self.recorder:
            seeded_count = len(self.initial_genomes)
            self.recorder.add_record(
                GenerationRecord(number, problem.grammar, settings, population, seeded_count, logs)
            )
        self.latest = Generation(number, population, best)
        self.log.add_generation(population, best, settings)
        return self.latest

    def start_recording(self, max_bytes: int = MAX_BYTES) -> Recorder:
        """Record how each individual of the following generations is made.

        Recording does not change the result. If generations have run, they are replayed first.

        Parameters
        ----------
        max_bytes : int
            Beyond this size, the oldest generations are dropped.

        Returns
        -------
        Recorder
        """
        if self.recorder is None:
            self.recorder = replay_run(self, max_bytes) if self.latest else Recorder(max_bytes)
        return self.recorder

    def trace_lineage(self, individual: Individual | Birth | int) -> Lineage:
        """Trace an individual's ancestors, and the operator behind each.

        Without a recording, the run is replayed from its seed, which repeats its evaluations.

        Parameters
        ----------
        individual : Individual, Birth or int
            Any individual of this run, such as `best`, or an index into the latest generation.

        Returns
        -------
        Lineage
        """
        return trace_lineage(self, individual)

    def individual(self, index: int) -> Individual:
        """Return the individual at `index` in the latest generation."""
        return (self.latest or self.step()).population.get_individual(index, self.problem.grammar)

    def _find_best(self, population: Population) -> Individual | None:
        grammar, candidates = self.problem.grammar, self.log.best[-1:]
        candidates += [population.get_individual(i, grammar) for i in population.valid_ranking[:1]]
        return max(candidates, key=lambda best: (best.fitness, -best.size), default=None)

    def _repr_html_(self) -> str:
        return display.render_run(self)
