"""Evolution of any grammar with a Python fitness function of the phenotype."""

import math
import reprlib
from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from gedt_lab.errors import EvolutionError, suggest_name
from gedt_lab.evolution.population import INVALID, Scores
from gedt_lab.evolution.run import Run
from gedt_lab.evolution.seeding import encode_individuals
from gedt_lab.evolution.settings import Settings
from gedt_lab.grammar import Grammar, Reading
from gedt_lab.grammar.mapper import COMPLETE, MAX_DEPTH, DerivationRecords
from gedt_lab.parameter_checks import draw_seed

type FitnessFunction = Callable[[str], float | None]


class TextProblem:
    derivation_depth = MAX_DEPTH
    invalid_hint = "The fitness function returned no finite number for any of them."

    def __init__(self, grammar: Grammar, fitness: FitnessFunction) -> None:
        self.grammar, self.tables, self.fitness = grammar, grammar.tables, fitness
        self.variables: list[str] = []
        self._cache: dict[str, float] = {}  # the previous generation's fitness by phenotype

    def score(self, records: DerivationRecords) -> Scores:
        fitness, cache = np.full(len(records.status), INVALID), {}
        for index in np.flatnonzero(records.status == COMPLETE).tolist():
            text = self.grammar.join_terminals(records.get_tokens(index))
            if text not in cache:
                cache[text] = (
                    self._cache[text] if text in self._cache else self._evaluate_text(text)
                )
            fitness[index] = cache[text]
        self._cache = cache
        return Scores(fitness, size=np.diff(records.first_step))

    def _evaluate_text(self, text: str) -> float:
        value = self.fitness(text)
        try:
            number = math.nan if value is None else float(value)
        except TypeError, ValueError, OverflowError:
            result = f"it returned {reprlib.repr(value)} for {text[:100]!r}"
            raise EvolutionError(f"fitness must return one number or None; {result}.") from None
        return number if math.isfinite(number) else INVALID


def evolve(
    grammar: Grammar | str,
    fitness: FitnessFunction,
    *,
    random_state: Any = None,
    finish: bool = True,
    initial_individuals: Iterable[Any] | None = None,
    record: bool = False,
    **settings: Any,
) -> Run:
    """Search a grammar for the phenotype with the highest fitness.

    Parameters
    ----------
    grammar : Grammar or str
        A Grammar, BNF text, a bundled name or a path.
    fitness : callable
        Maps a phenotype's text to a number. None or NaN marks the phenotype as invalid.
    random_state : int, optional
    finish : bool
        If False, the run is returned before its first generation, for stepping or iteration.
    initial_individuals : list, optional
        Phenotypes, genomes or Individuals to include in the first generation.
    record : bool
        Whether to call `Run.start_recording` before the first generation.
    **settings
        The fields of `Settings` and `Reading`.

    Returns
    -------
    Run
    """
    grammar = Grammar.of(grammar)
    reading = {f.name: settings.pop(f.name) for f in fields(Reading) if f.name in settings}
    names = [f.name for f in (*fields(Settings), *fields(Reading))]
    if unknown := next((name for name in settings if name not in names), None):
        raise EvolutionError(f"There is no setting {unknown}.{suggest_name(unknown, names)}")
    if not callable(fitness):
        raise EvolutionError(f"fitness must be a function of the text, not {fitness!r}.")
    if "lexicase" in (validated := Settings(**settings)).selection:
        raise EvolutionError("Lexicase needs a score per sample. Use tournament or roulette.")
    grammar = grammar.fill(grammar.filled, replace(grammar.reading, **reading))
    problem = TextProblem(grammar, fitness)
    genomes = encode_individuals(problem, initial_individuals)
    run = Run(problem, validated, draw_seed(random_state), initial_genomes=genomes)
    if record:
        run.start_recording()
    return run.finish() if finish else run
