"""Decision trees as a problem for the generation loop: training data, a grammar and a fitness."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gedt_lab.datasets.columns import describe_columns
from gedt_lab.evolution.population import INVALID, Scores
from gedt_lab.grammar import Grammar, Reading
from gedt_lab.grammar.mapper import DerivationRecords, map_genomes, pack_genomes
from gedt_lab.scoring import metrics
from gedt_lab.scoring.supervised import FitnessConfig, SupervisedProblem
from gedt_lab.scoring.targets import ClassTarget
from gedt_lab.threads import map_in_threads
from gedt_lab.trees.candidate import TreeCandidate
from gedt_lab.trees.compiled_grammar import compile_tree_grammar
from gedt_lab.trees.data_rules import enumerate_comparisons, fill_grammar, get_default_grammar
from gedt_lab.trees.fitness import ScoringContext, TreeScores, score_trees
from gedt_lab.trees.leaf_labels import SIGN_LABELS, assign_majority_labels, get_leaf_labels
from gedt_lab.trees.tokenizer import Vocabulary

_MIN_THREAD_WORK = 2_000_000  # tokens × words, which is about a millisecond


class TreeProblem(SupervisedProblem):
    """Scores populations of trees on X and `target`. With no `grammar`, one suits the data."""

    target: ClassTarget

    def __init__(
        self,
        X: pd.DataFrame,
        target: ClassTarget,
        grammar: Grammar | None,
        reading: Reading,
        config: FitnessConfig,
    ) -> None:
        self.target, self.config = target, config
        self.invalid_hint = f"Most trees exceeded max_depth={config.max_depth}; increase max_depth."
        columns, classes = describe_columns(X), target.classes or SIGN_LABELS
        self.comparisons = enumerate_comparisons(X, columns)
        grammar = grammar or get_default_grammar(columns, classes)
        grammar = fill_grammar(grammar, columns, self.comparisons, classes, reading)
        self.compiled = compile_tree_grammar(grammar, tuple(columns.values()), *classes)
        self.grammar = self.compiled.grammar  # equal to `grammar`, and may have cached tables
        self.tables, self.columns = self.compiled.tables, self.compiled.columns
        self.variables = list(self.columns)
        self.derivation_depth = self.compiled.compute_derivation_depth(config.max_depth)
        self._vocabulary = Vocabulary()

        split_counts = [len(self.comparisons.get(name, range(3))) for name in self.columns]
        self.bitsets = target.pack_bitsets(X, self.columns)
        self.prior = target.build_prior(self.bitsets, np.array(split_counts))
        weights = target.weights if target.classes else np.ones(len(classes))
        self.context = ScoringContext(
            self.bitsets, self.compiled.token_lookup, weights, self.prior, config.max_depth
        )

    def tokenize(self, records: DerivationRecords) -> tuple[np.ndarray, np.ndarray]:
        """Return the concatenated tokens of all the trees, and the offset of each tree."""
        if self.compiled.has_whole_words:
            return records.tokens, records.first_token
        # A token such as V<n> spans several terminals, so the text has to be tokenized.
        texts = (
            self.grammar.join_terminals(records.get_tokens(i)) for i in range(len(records.status))
        )
        trees = [np.array(self._vocabulary.tokenize(text), np.int32) for text in texts]
        if len(self._vocabulary.words) > len(self.context.token_lookup.column):
            token_lookup = self.compiled.build_token_lookup(self._vocabulary)
            self.context = self.context._replace(token_lookup=token_lookup)
        return np.concatenate(trees), np.cumsum([0, *map(len, trees)])

    def score(self, records: DerivationRecords) -> Scores:
        """Compute every tree's fitness."""
        config = self.config
        trees = self._score_in_threads(records)
        if config.by_evidence:
            # Evidence ignores the leaf labels, so penalise trees that predict worse than chance.
            chance = 1 / len(self.target.classes) - 1e-9
            is_inverted = metrics.compute_balanced_accuracy(trees.confusion) < chance
            fitness = trees.evidence - is_inverted * len(self.target.codes)
        elif config.by_ranking:
            shares = trees.deciding * self.target.weights + 0.5  # as in `Tree.probabilities`
            risk = (shares[..., 1] / shares.sum(axis=2)).round(12)  # preserves exact ties
            metric = metrics.RANKING_METRICS[config.metric]
            fitness = metric(risk, trees.stopped[..., 1], trees.stopped[..., 0])
        else:
            fitness = metrics.CONFUSION_METRICS[config.metric](trees.confusion)
        fitness[trees.size == 0] = INVALID
        case_bits = trees.correct if config.lexicase else None
        return Scores(fitness, trees.size, trees.variable_count, trees.variable_use, case_bits)

    def _score_in_threads(self, records: DerivationRecords) -> TreeScores:
        config, (tokens, offsets) = self.config, self.tokenize(records)
        options = {
            "evidence": config.by_evidence,
            "correct": config.lexicase,
            "ranking": config.by_ranking,
        }
        extras = frozenset(name for name, requested in options.items() if requested)
        work = int(offsets[-1]) * len(self.bitsets.all_samples)
        thread_count = min(config.threads, work // _MIN_THREAD_WORK, len(offsets) - 1)
        if thread_count <= 1 or config.by_ranking:
            return score_trees(tokens, offsets, self.context, extras)
        bounds = np.linspace(0, len(offsets) - 1, thread_count + 1).astype(int)
        parts = map_in_threads(
            lambda i: score_trees(
                tokens, offsets[bounds[i] : bounds[i + 1] + 1], self.context, extras
            ),
            range(thread_count),
            thread_count,
        )
        joined = TreeScores(*map(np.concatenate, zip(*parts, strict=True)))
        return joined._replace(variable_use=np.sum([part.variable_use for part in parts], axis=0))

    def build_candidates(self, genomes: Sequence[np.ndarray]) -> list[TreeCandidate]:
        """Attach training counts to valid genomes, which is all that a tree needs of the data."""
        records, _ = map_genomes(self.tables, pack_genomes(genomes))
        scores = score_trees(
            *self.tokenize(records), self.context, frozenset(["evidence", "counts"])
        )
        accuracy = metrics.compute_balanced_accuracy(scores.confusion)
        return [
            TreeCandidate(
                grammar=self.grammar,
                genome=genome,
                evidence=float(scores.evidence[i]),
                accuracy=float(accuracy[i]),
                counts=scores.counts[i, : scores.size[i]].astype(np.int64),
                classes=self.target.classes,
                columns={
                    (name := self.variables[column]): self.columns[name]
                    for column in np.flatnonzero(scores.tested[i])
                },
                balanced=self.target.balanced,
            )
            for i, genome in enumerate(genomes)
        ]

    def relabel_leaves(self, genome: np.ndarray) -> np.ndarray:
        """Give each leaf its majority class, if the grammar can derive the resulting tree."""
        tree, labels = self.build_candidates([genome])[0].tree, get_leaf_labels(self.target.classes)
        root = assign_majority_labels(tree.root, self.target.weights.tolist(), labels)
        relabelled = None if str(root) == tree.text else self.compiled.encoder.encode_tree(root)
        return genome if relabelled is None else relabelled

    def finalise_genomes(self, genomes: list[np.ndarray]) -> list[np.ndarray]:
        """Relabel the leaves if fitness was a ranking metric, which does not depend on them."""
        return list(map(self.relabel_leaves, genomes)) if self.config.by_ranking else genomes
