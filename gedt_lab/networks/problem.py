"""Networks as a problem for the generation loop: training data, a grammar and a fitness."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gedt_lab.datasets.columns import describe_columns
from gedt_lab.errors import EvolutionError
from gedt_lab.evolution.population import INVALID, Scores
from gedt_lab.grammar import Grammar, Reading
from gedt_lab.grammar.mapper import MAX_DEPTH, DerivationRecords, map_genomes, pack_genomes
from gedt_lab.grammar.tables import compile_tables
from gedt_lab.networks.binning import pack_binned_bitsets
from gedt_lab.networks.candidate import NetworkCandidate
from gedt_lab.networks.column_use import ColumnUse, list_used_columns
from gedt_lab.networks.forward import compute_outputs, predict_case_bits
from gedt_lab.networks.importance import iter_importances
from gedt_lab.networks.inputs import encode_inputs
from gedt_lab.networks.network import Network
from gedt_lab.networks.network_grammar import check_grammar, fill_grammar, list_input_columns
from gedt_lab.networks.objectives import ClassObjective, RegressionObjective
from gedt_lab.networks.parser import Programs, parse_networks
from gedt_lab.networks.tokenizer import ACTIVATE, FIRST_INPUT, INDEX, Lexicon
from gedt_lab.scoring.bitsets import pack_bits
from gedt_lab.scoring.supervised import FitnessConfig, SupervisedProblem
from gedt_lab.scoring.targets import ClassTarget, RegressionTarget
from gedt_lab.threads import map_in_threads

MAX_NODES = 500  # per network, after constant folding
_BATCH_OUTPUTS = 2**18  # outputs scored at once, so that they stay in the CPU cache
_BATCH_BITS = 2**25  # predicted classes scored at once
_TOPOLOGY_PENALTY = 2.5  # once, for choosing how to combine two or more variables
_REDUCED_NODE_PENALTY = 0.5  # per node, if the variables' table has already paid the set penalty


class EncodingOptions(NamedTuple):
    """How columns and the outcome are converted to a network's inputs and output."""

    encoding: str
    scale_inputs: bool
    scale_outcome: bool


class NetworkFit(NamedTuple):
    """One valid network's statistics on the training rows."""

    columns: tuple[int, ...]
    size: int
    gain: float  # the log likelihood ratio against a constant


class NetworkProblem(SupervisedProblem):
    """Scores populations of networks on X and `target`."""

    derivation_depth = MAX_DEPTH

    def __init__(
        self,
        X: pd.DataFrame,
        target: ClassTarget | RegressionTarget,
        grammar: Grammar,
        reading: Reading,
        config: FitnessConfig,
        options: EncodingOptions,
    ) -> None:
        self.target, self.config = target, config
        self.invalid_hint = (
            f"Most networks exceeded max_depth={config.max_depth} layers or {MAX_NODES} nodes; "
            "increase max_depth, or decrease initial_depth."
        )
        columns = describe_columns(X)
        listed = list_input_columns(grammar, list(columns))
        columns = {name: columns[name] for name in listed or columns}
        self.columns, self.variables = columns, list(columns)
        self.data = data = encode_inputs(X, columns, options.encoding, options.scale_inputs)
        self.column_of_input = np.repeat(np.arange(len(columns)), np.diff(data.first))
        self._missing_bits = pack_bits(data.missing) if data.missing.any() else None
        self.lexicon = Lexicon(network_input.name for network_input in data.inputs)
        self.grammar = fill_grammar(grammar, data.inputs if listed else None, reading)
        probes = check_grammar(self.grammar, data.inputs, self.lexicon)
        self.tables = compile_tables(self.grammar.rules, reading, self.lexicon.tokenize)
        self.objective = (
            ClassObjective(target, config.metric)
            if isinstance(target, ClassTarget)
            else RegressionObjective(target, options.scale_outcome)
        )
        is_bounded = all(ACTIVATE <= probe.kind[-1] < FIRST_INPUT for probe in probes)
        if is_bounded and (abs(self.objective.desired_outputs - 0.5) > 0.5).any():
            raise EvolutionError(
                "This grammar's networks output 0 to 1, and the outcome exceeds that range. "
                "Use scale_outcome=True: predictions are still in the outcome's own units."
            )
        self.bitsets = pack_binned_bitsets(X, data, target)
        self.prior = target.build_prior(self.bitsets, np.ones(len(columns)))
        self.node_penalty = max(np.log(len(X)) / 2, 2.0)  # as in the Bayesian information criterion
        self.supported_columns: tuple[int, ...] = ()  # those that the scan has found evidence for

    def parse_records(self, records: DerivationRecords) -> Programs:
        """Parse the sentence of every derivation."""
        return parse_networks(records.tokens, records.first_token, len(self.data.inputs))

    def score(self, records: DerivationRecords) -> Scores:
        """Compute every network's fitness."""
        programs, count = self.parse_records(records), len(records.status)
        size, indices = np.diff(programs.first), self._find_valid(programs)
        networks, columns = use = list_used_columns(programs, indices, self.column_of_input)
        variable_count = np.bincount(networks, minlength=count)
        variable_use = np.bincount(columns, minlength=len(self.variables))
        fitness, case_bits = np.full(count, INVALID), None
        if len(indices):
            # Score each distinct sentence once.
            _, representatives, inverse = np.unique(records.digest[indices], True, True)
            values, case_results = self._evaluate(
                programs, indices[representatives], use, self.config.by_evidence
            )
            fitness[indices] = np.where(np.isfinite(values), values, INVALID)[inverse]
            if self.config.lexicase:
                bits = self.objective.compute_case_bits(case_results)
                case_bits = np.zeros((count, bits.shape[1]), np.uint64)
                case_bits[indices] = bits[inverse]
        if self.config.by_evidence:
            supported = np.bincount(networks, ~np.isin(columns, self.supported_columns), count) == 0
            fitness = self.compute_evidence(fitness, size, variable_count, supported)
        return Scores(fitness, size, variable_count, variable_use, case_bits)

    def compute_evidence(
        self, gain: Any, size: Any, variable_count: Any, supported: Any = False
    ) -> Any:
        """Subtract the penalties for the variables, and for each node except a root and a bias."""
        node_penalty = np.where(supported, _REDUCED_NODE_PENALTY, self.node_penalty)
        gain = (
            gain - self.prior.set_penalty[variable_count] - _TOPOLOGY_PENALTY * (variable_count > 1)
        )
        return gain - node_penalty * np.maximum(size - 2, variable_count)

    def _find_valid(self, programs: Programs) -> np.ndarray:
        """Return the indices of the networks that parsed and are within the limits."""
        size = programs.first[1:] - programs.first[:-1]
        is_small = (size <= MAX_NODES) & (programs.layers <= self.config.max_depth)
        return (is_small & (size > 0)).nonzero()[0]

    def _evaluate(
        self, programs: Programs, indices: np.ndarray, use: ColumnUse, as_gain: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Compute the fitness or gain of the networks at `indices`, and their per-case results."""
        config, objective, sample_count = self.config, self.objective, len(self.target.codes)
        by_class = isinstance(objective, ClassObjective) and not (as_gain or config.by_ranking)
        missing = None
        if self._missing_bits is not None:
            missing = np.zeros((len(programs.layers), self._missing_bits.shape[1]), np.uint64)
            distinct, starts = np.unique(use.networks, return_index=True)
            missing[distinct] = np.bitwise_or.reduceat(self._missing_bits[use.columns], starts)

        def evaluate_batch(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            skipped = None if missing is None else missing[batch]
            if by_class and isinstance(objective, ClassObjective):
                predicted = predict_case_bits(programs, batch, self.data.values)
                correct = objective.find_correct_samples(predicted, skipped)
                return objective.score_correct_samples(correct), correct
            outputs = compute_outputs(programs, batch, self.data.values)
            if skipped is not None:
                flags = np.unpackbits(skipped.view(np.uint8), 1, sample_count, "little")
                skipped = flags.view(bool)
            compute_value = objective.compute_gain if as_gain else objective.compute_fitness
            values = compute_value(outputs, skipped)
            return values, objective.evaluate_cases(outputs, skipped) if config.lexicase else values

        batch_values = _BATCH_BITS // config.threads if by_class else _BATCH_OUTPUTS
        batch_size = batch_values // sample_count + 1
        batches = [indices[i : i + batch_size] for i in range(0, len(indices), batch_size)]
        results = map_in_threads(evaluate_batch, batches, min(config.threads, len(batches)))
        values, case_results = zip(*results, strict=True)
        return np.concatenate(values), np.concatenate(case_results)

    def find_incomplete_samples(self, columns: Sequence[int]) -> np.ndarray:
        """Mark the samples that lack a value in any of `columns`."""
        return np.logical_or.reduce(self.data.missing[list(columns)])

    def assess_genome(self, genome: np.ndarray) -> NetworkFit | None:
        """Compute one genome's training statistics; None if it is invalid."""
        program = self.parse_records(map_genomes(self.tables, pack_genomes([genome]))[0])
        return self._assess_programs(program)[0] if len(self._find_valid(program)) else None

    def _assess_programs(self, programs: Programs) -> list[NetworkFit]:
        indices = np.arange(len(programs.layers))
        use = list_used_columns(programs, indices, self.column_of_input)
        gains, _ = self._evaluate(programs, indices, use, as_gain=True)
        columns = [tuple(sorted(use.columns[use.networks == i].tolist())) for i in indices]
        sizes = np.diff(programs.first).tolist()
        return list(map(NetworkFit, columns, sizes, gains.tolist(), strict=True))

    def build_candidates(self, genomes: Sequence[np.ndarray]) -> list[NetworkCandidate]:
        """Convert valid genomes to networks that can predict, with their training statistics."""
        packed = pack_genomes(genomes)
        records, terminals = (map_genomes(t, packed)[0] for t in (self.tables, self.grammar.tables))
        programs, candidates = self.parse_records(records), []
        importances = iter_importances(programs, self.data.values, self.column_of_input)
        for index, (columns, size, gain) in enumerate(self._assess_programs(programs)):
            output = compute_outputs(programs, np.array([index]), self.data.values)[0]
            text = self.grammar.join_terminals(terminals.get_tokens(index))
            network = self._build_network(text, records.get_tokens(index).tolist(), output)
            evidence = self.compute_evidence(gain, size, len(columns)) if columns else 0.0
            candidate = NetworkCandidate(
                grammar=self.grammar,
                genome=genomes[index],
                network=network,
                evidence=float(evidence),
                score=self.objective.score_predictions(output, network.threshold),
                skipped=float(self.find_incomplete_samples(columns).mean()),
                importances={self.variables[c]: share for c, share in next(importances).items()},
            )
            candidates.append(candidate)
        return candidates

    def _build_network(self, text: str, tokens: list[int], output: np.ndarray) -> Network:
        objective, inputs = self.objective, self.data.inputs
        if INDEX not in tokens:  # x[i] indexes the complete list
            inputs = [inputs[t - FIRST_INPUT] for t in sorted(set(tokens)) if t >= FIRST_INPUT]
        output_options = {}
        if isinstance(objective, RegressionObjective):
            output_options = {"low": objective.low, "span": objective.span}
        elif self.config.by_ranking:  # a ranking metric does not determine a threshold
            output_options = {"threshold": objective.find_best_threshold(output)}
        return Network(text, tuple(inputs), self.target.classes, **output_options)
