"""The settings of a run, validated on construction."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from gedt_lab.errors import EvolutionError
from gedt_lab.grammar.mapper import MAX_DEPTH
from gedt_lab.parameter_checks import check_choice, check_integer

INITIALISATIONS = ("sensible", "random")
SELECTIONS = ("tournament", "roulette", "shared-roulette", "lexicase", "epsilon-lexicase")
CROSSOVERS = ("one-point", "subtree", "match")
# The other settings fix the shape of a run, or apply only to its first generation.
SCHEDULABLE_SETTINGS = ("crossover", "crossover_rate", "mutation_rate", "derivation_depth")
MAX_INDIVIDUALS = 200_000
MAX_GENOME = 50_000  # codons per offspring


@dataclass(frozen=True)
class Settings:
    """The parameters of the generation loop.

    Parameters
    ----------
    population : int
        The number of individuals in each deme.
    generations : int
        The number of generations, including the initial one.
    initialisation : {"sensible", "random"}
    selection : {"tournament", "roulette", "shared-roulette", "lexicase", "epsilon-lexicase"}
    tournament_size : int
    crossover : {"one-point", "subtree", "match"}
    crossover_rate, duplication_rate : float
        Probabilities per child.
    mutation_rate : float
        The probability per codon.
    elites : int
        The number of best individuals of each deme that are copied unchanged.
    demes : int
    migration_interval : int
        The number of generations between migrations, which copy each deme's best to all others.
    max_attempts : int
        The maximum number of children generated from one pair of parents. A child is replaced if
        it fails to map, or if crossover repeated a phenotype of its generation. 1 keeps all.
    initial_length : pair of int
        The range of genome lengths for random initialisation.
    initial_depth : pair of int, optional
        The range of derivation depths for sensible initialisation; by default from the grammar.
    derivation_depth : int
        The maximum depth of a valid derivation.
    """

    population: int = 500
    generations: int = 100
    initialisation: str = "sensible"
    selection: str = "tournament"
    tournament_size: int = 3
    crossover: str = "one-point"
    crossover_rate: float = 0.9
    mutation_rate: float = 0.01
    duplication_rate: float = 0.01
    elites: int = 1
    demes: int = 1
    migration_interval: int = 25
    initial_length: tuple[int, int] = (50, 250)
    initial_depth: tuple[int, int] | None = None
    derivation_depth: int = MAX_DEPTH
    max_attempts: int = 4

    def __post_init__(self) -> None:
        check_integer("demes", self.demes, 1, 1000)
        check_integer("population", self.population, 2, MAX_INDIVIDUALS // self.demes)
        check_integer("generations", self.generations, 1)
        check_integer("tournament_size", self.tournament_size, 1, 1000)
        check_integer("elites", self.elites, 0, self.population - 1)
        check_integer("migration_interval", self.migration_interval, 1)
        check_integer("max_attempts", self.max_attempts, 1, 1000)
        check_integer("derivation_depth", self.derivation_depth, 1, MAX_DEPTH)
        check_choice("initialisation", self.initialisation, INITIALISATIONS)
        check_choice("selection", self.selection, SELECTIONS)
        check_choice("crossover", self.crossover, CROSSOVERS)
        for name in ("crossover_rate", "mutation_rate", "duplication_rate"):
            if not isinstance(rate := getattr(self, name), Real) or not 0 <= float(rate) <= 1:
                raise EvolutionError(f"{name} must be a number from 0 to 1, not {rate!r}.")
        _check_range("initial_length", self.initial_length, MAX_GENOME)
        if self.initial_depth is not None:
            _check_range("initial_depth", self.initial_depth, self.derivation_depth)
        if self.elites + self.demes - 1 >= self.population:
            survivors = f"elites={self.elites} and {self.demes - 1} migrants from other demes"
            raise EvolutionError(f"population={self.population} must exceed the {survivors}.")


def build_schedule(
    settings: Settings, schedule: Mapping[Any, Mapping[str, Any]] | None
) -> dict[int, Settings]:
    """Validate `schedule`, and return the settings in effect from each of its generations."""
    schedule = schedule or {}
    if not isinstance(schedule, Mapping) or not all(
        isinstance(changes, Mapping) for changes in schedule.values()
    ):
        raise EvolutionError("schedule must be like {20: {'crossover': 'subtree'}}.")
    # JSON stores the keys of a saved schedule as strings.
    schedule = {int(key) if str(key).isdecimal() else key: schedule[key] for key in schedule}
    for generation, changes in schedule.items():
        check_integer("A generation in the schedule", generation, 1)
        for name in changes:
            check_choice("A setting in the schedule", name, SCHEDULABLE_SETTINGS)
    result, settings = {}, replace(settings, initial_depth=None)
    for generation in sorted(schedule):
        result[generation] = settings = replace(settings, **schedule[generation])
    return result


def _check_range(name: str, value: Any, limit: int) -> None:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise EvolutionError(f"{name} must be a pair (minimum, maximum), not {value!r}.")
    check_integer(f"The minimum {name}", value[0], 1, limit)
    check_integer(f"The maximum {name}", value[1], value[0], limit)
