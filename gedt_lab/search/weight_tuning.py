"""Tunes the weights of any grammar's networks, and writes them back as derivations.

A weight is the text derived from a rule whose sentences are all numbers: `0.5`, or `(.2 - 1.5)`.
Each such rule has a catalogue of values, and a tuned weight is rounded to the nearest of them.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from gedt_lab.evolution.initialisation import generate_sensible_genomes, get_minimum_depth
from gedt_lab.grammar import Reading
from gedt_lab.grammar.mapper import map_genomes
from gedt_lab.grammar.rule_analysis import find_reachable_rules
from gedt_lab.grammar.tables import compile_tables
from gedt_lab.networks.forward import compute_outputs
from gedt_lab.networks.parser import NUMBER, parse_network_tokens, parse_networks
from gedt_lab.networks.problem import NetworkProblem
from gedt_lab.networks.tokenizer import FIRST_INPUT, INDEX, TIMES

type ProductionSequence = list[int]  # the alternatives of a derivation
_CATALOGUE_SAMPLES = 6000  # sentences of a rule, for its catalogue
_MAX_WEIGHTS = 60
_MAX_ITERATIONS = 12
_DIFFERENCE_STEP = 0.01  # for finite differences; float32 allows no smaller step


class WeightCatalogue(NamedTuple):
    """The values that one rule derives, each with its derivation."""

    values: np.ndarray  # ascending
    steps: list[np.ndarray]

    def find_nearest(self, value: float) -> ProductionSequence:
        """Return the derivation of the nearest value."""
        return self.steps[abs(self.values - value).argmin()].tolist()


class WeightSlot(NamedTuple):
    """One weight in a derivation."""

    catalogue: WeightCatalogue
    steps: slice
    value: float


class WeightTuner:
    """Tunes weights for one problem."""

    def __init__(self, problem: NetworkProblem, rng: np.random.Generator) -> None:
        self._problem, self._rng = problem, rng
        self._get_catalogue = cache(self._build_catalogue)

    def tune_weights(
        self, steps: ProductionSequence, columns: tuple[int, ...]
    ) -> ProductionSequence | None:
        """Return the derivation with fitted weights; None if it has none to tune.

        The fit uses the samples that have all `columns`. With no columns, every input's weight is
        set to 0, which is how a grammar without a bias derives a constant.
        """
        tokens, slots = self._build_template(steps)
        if not 0 < len(slots) <= _MAX_WEIGHTS:
            return None
        values = np.array([slot.value for slot in slots])
        low, high = np.array([slot.catalogue.values[[0, -1]] for slot in slots]).T
        if not columns:
            padded = np.append(tokens, [0, 0])
            position = np.flatnonzero(tokens < 0)
            on_input = (padded[position + 2] >= FIRST_INPUT) | (padded[position + 2] == INDEX)
            low[on_input & (padded[position + 1] == TIMES)] = high[
                on_input & (padded[position + 1] == TIMES)
            ] = 0
        weights = self._problem.objective.compute_sample_weights(
            ~self._problem.find_incomplete_samples(columns)
        )
        values = self._minimise_error(tokens, np.nan_to_num(values), (low, high), np.sqrt(weights))
        steps = list(steps)
        for slot, value in zip(slots[::-1], values[::-1], strict=True):
            steps[slot.steps] = slot.catalogue.find_nearest(value)
        return steps

    def _minimise_error(
        self, tokens: np.ndarray, values: np.ndarray, bounds: tuple, scales: np.ndarray
    ) -> np.ndarray:
        """Minimise squared error by the Levenberg-Marquardt method."""
        count, problem = len(values), self._problem

        def compute_errors(trials: np.ndarray) -> np.ndarray:
            rows = np.arange(len(trials), dtype=np.int32)
            sentences = (tokens - (tokens < 0) * count * rows[:, None]).astype(np.int32).ravel()
            first = np.arange(len(trials) + 1, dtype=np.int64) * len(tokens)
            programs = parse_networks(sentences, first, len(problem.data.inputs), trials.ravel())
            if not np.diff(programs.first).all():  # the slots were only digits of larger numbers
                return np.zeros((len(trials), len(scales)))
            outputs = compute_outputs(programs, rows.astype(np.int64), problem.data.values)
            return (outputs - problem.objective.desired_outputs) * scales

        # Large weights saturate a neuron and leave no gradient, so smaller ones are tried as well.
        trials = np.clip([values, values.clip(-1, 1)], *bounds)
        dampings, loss = np.array([1e-3, 3e-2, 1, 30]), np.inf
        for _ in range(_MAX_ITERATIONS):
            losses = (compute_errors(trials) ** 2).sum(axis=1)
            if losses.min() > loss * (1 - 1e-4):
                break
            values, loss = trials[losses.argmin()], losses.min()
            perturbed = compute_errors(values + _DIFFERENCE_STEP * np.eye(count + 1, count, -1))
            jacobian = (
                (perturbed[1:] - perturbed[0]) / _DIFFERENCE_STEP * (bounds[0] < bounds[1])[:, None]
            )
            eigenvalues, eigenvectors = np.linalg.eigh(jacobian @ jacobian.T)
            updates = (
                (jacobian @ perturbed[0] @ eigenvectors)
                / (abs(eigenvalues) + dampings[:, None])
                @ eigenvectors.T
            )
            trials = np.clip(values - updates, *bounds)
        return values

    def _build_template(self, steps: ProductionSequence) -> tuple[np.ndarray, list[WeightSlot]]:
        """Return the sentence with the token ~n for weight n, and each weight's slot."""
        slots: list[WeightSlot] = []
        tokens, _ = self._replay_symbol(~0, steps, 0, slots)
        return np.array(tokens, np.int32), slots

    def _replay_symbol(
        self, symbol: int, steps: ProductionSequence, position: int, slots: list[WeightSlot] | None
    ) -> tuple[list[int], int]:
        """Replay a symbol from step `position`. Returns its tokens and the next position."""
        tables, pending, tokens = self._problem.tables, [symbol], []
        while pending:
            if (symbol := pending.pop()) >= 0:
                tokens.append(symbol)
            elif slots is not None and (catalogue := self._get_catalogue(~symbol)):
                weight_tokens, end = self._replay_symbol(symbol, steps, position, None)
                tokens.append(~len(slots))
                slots.append(
                    WeightSlot(
                        catalogue,
                        slice(position, end),
                        parse_network_tokens(weight_tokens, 0).weight[-1:].sum(),
                    )
                )
                position = end
            else:
                first, last = tables.first_symbol[steps[position] : steps[position] + 2]
                pending += tables.symbols[first:last][::-1].tolist()
                position += 1
        return tokens, position

    def _build_catalogue(self, rule: int) -> WeightCatalogue | None:
        """Return None unless the rule derives only numbers, and at least three distinct ones."""
        problem, rules = self._problem, self._problem.grammar.rules
        rule_index = {name: index for index, name in enumerate(rules)}
        name = list(rules)[rule]
        own = {
            rule_name: rules[rule_name]
            for rule_name in find_reachable_rules({name: rules[name], **rules})
        }
        if "v" in own:
            return None
        tables = compile_tables(own, Reading(), problem.lexicon.tokenize)
        depths = get_minimum_depth(tables) + np.arange(_CATALOGUE_SAMPLES) % 3
        records, _ = map_genomes(
            tables, generate_sensible_genomes(tables, depths, depths, self._rng)
        )
        programs = problem.parse_records(records)
        if (np.diff(programs.first) != 1).any() or (programs.kind != NUMBER).any():
            return None
        shortest_first = np.argsort(np.diff(records.first_step), kind="stable")
        usable = shortest_first[abs(programs.weight[shortest_first]) < 100]
        values, indices = np.unique(programs.weight[usable].round(3), return_index=True)
        # The rules were renumbered for `tables`, and so were their alternatives.
        offsets = (
            problem.tables.first_alternative[[rule_index[rule_name] for rule_name in own]].astype(
                int
            )
            - tables.first_alternative[:-1]
        )
        ends = records.first_step
        alternatives = records.alternative[: ends[-1]]
        alternatives = alternatives + offsets[tables.rule[alternatives]]
        steps = [alternatives[ends[i] : ends[i + 1]] for i in usable[indices]]
        return WeightCatalogue(values, steps) if len(values) > 2 else None
