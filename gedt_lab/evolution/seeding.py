"""Converts the individuals that a user supplies to genomes for the first generation."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gedt_lab.errors import EvolutionError, GrammarError, TreeError
from gedt_lab.evolution.population import Individual, Problem
from gedt_lab.grammar import Grammar
from gedt_lab.grammar.mapper import pack_genomes

type TextEncoder = Callable[[str], np.ndarray]


def encode_individuals(
    problem: Problem, individuals: Iterable[Any] | None, encode_text: TextEncoder | None = None
) -> list[np.ndarray]:
    """Encode `initial_individuals` in the grammar of `problem`.

    Parameters
    ----------
    problem : Problem
    individuals : list, optional
        Each item is a phenotype's text, a genome, an `Individual`, a `Tree` or a `Network`.
    encode_text : callable, optional
        Replaces `Grammar.encode`, which requires the grammar's exact spacing.

    Returns
    -------
    list of ndarray
    """
    if individuals is None:
        return []
    if isinstance(individuals, str | Individual) or not isinstance(individuals, Iterable):
        raise EvolutionError(f"initial_individuals must be a list, not {individuals!r}.")
    genomes = []
    for index, individual in enumerate(individuals):
        try:
            genomes.append(_encode_individual(problem.grammar, individual, encode_text))
        except (GrammarError, TreeError) as error:
            raise EvolutionError(f"initial_individuals[{index}]: {error}") from None
    return genomes


def _encode_individual(
    grammar: Grammar, individual: Any, encode_text: TextEncoder | None
) -> np.ndarray:
    if isinstance(individual, Individual) and individual.grammar == grammar:
        return individual.genome
    text = getattr(individual, "text", individual)
    if isinstance(text, str):
        return (encode_text or grammar.encode)(text)
    if not isinstance(individual, list | tuple | np.ndarray):
        raise GrammarError(f"expected text, a tree or a list of codons, not {individual!r}")
    return pack_genomes([individual]).codons
