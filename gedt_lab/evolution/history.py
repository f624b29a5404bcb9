"""The summary statistics that a run keeps of each generation."""

import numpy as np
import pandas as pd

from gedt_lab.evolution.population import Individual, Population, find_best_by_variable_count
from gedt_lab.evolution.settings import Settings

HISTORY_COLUMNS = (
    "generation",
    "best_fitness",  # of all generations up to this one
    "median_fitness",  # this and the means are over the valid individuals
    "invalid_share",
    "diversity",  # distinct phenotypes, as a fraction of the valid individuals
    "mean_size",
    "mean_codons_used",
)
_MAX_VARIABLES = 32  # per generation, to bound memory use on wide data


class History:
    """One row of statistics per generation, and the best individuals."""

    def __init__(self, variables: list[str]) -> None:
        self.variables = variables
        self.rows: list[tuple[float, ...]] = []
        self.best: list[Individual] = []  # per generation: the best up to it
        self.settings: list[Settings] = []  # per generation
        self.front: dict[int, Individual] = {}  # the best for each number of variables
        self._usage: list[tuple[np.ndarray, np.ndarray]] = []  # (variable indices, fractions)

    def __len__(self) -> int:
        return len(self.rows)

    def add_generation(self, population: Population, best: Individual, settings: Settings) -> None:
        scores, records, valid = population.scores, population.records, population.valid_ranking
        count, digests = len(valid) or np.nan, np.sort(records.digest[valid])
        if scores.variable_use is not None:
            used = np.flatnonzero(scores.variable_use)
            used = used[np.argsort(-scores.variable_use[used], kind="stable")[:_MAX_VARIABLES]]
            self._usage.append((used, scores.variable_use[used] / count))
        for variable_count, index in find_best_by_variable_count(population).items():
            incumbent = self.front.get(variable_count)
            if incumbent is None or scores.fitness[index] > incumbent.fitness:
                self.front[variable_count] = population.get_individual(index, best.grammar)
        middle = valid[(len(valid) - 1) // 2 : len(valid) // 2 + 1]
        median = scores.fitness[middle].sum() / (len(middle) or np.nan)
        invalid_share = 1 - len(valid) / len(scores.fitness)
        diversity = (np.count_nonzero(digests[1:] != digests[:-1]) + 1) / count
        means = scores.size[valid].sum() / count, records.codons_used[valid].sum() / count
        self.rows.append((len(self), best.fitness, median, invalid_share, diversity, *means))
        self.best.append(best)
        self.settings.append(settings)

    def tabulate_variable_use(self) -> pd.DataFrame:
        """Tabulate, by generation, the fraction of valid models that use each frequent variable."""
        rows = [{self.variables[i]: x for i, x in zip(*row, strict=True)} for row in self._usage]
        return pd.DataFrame(rows, dtype=float).fillna(0.0).rename_axis("generation")
