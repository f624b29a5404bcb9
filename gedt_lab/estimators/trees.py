"""The decision tree estimator."""

import numpy as np

from gedt_lab.estimators.classic_defaults import scale_classic_settings
from gedt_lab.estimators.outcome_types import EvolvedClassifier
from gedt_lab.evolution.seeding import encode_individuals
from gedt_lab.search.tree_moves import TreeGuide
from gedt_lab.trees import Tree
from gedt_lab.trees.parser import MAX_LEVELS
from gedt_lab.trees.problem import TreeProblem


class GEDTClassifier(EvolvedClassifier):
    """A decision tree found by grammatical evolution.

    Parameters
    ----------
    grammar : Grammar, str or path, optional
        A Grammar, BNF text, a bundled name or a file. By default it suits the data.
    search : {"guided", "classic"}, default "guided"
        "guided" ranks trees by evidence and adds local search; "classic" is plain GE.
    population : int, optional
        Individuals per deme: by default 50 for the guided search. For the classic one, 6 for each
        pair of columns, from 500 to 40,000.
    generations : int, optional
        By default as many as the guided search needs, or 100 for the classic one, falling to 20 as
        its default population grows.
    max_depth : int, optional
        Levels of splits: by default 6 for the guided search, and 4 for the classic one.
    fitness : {"balanced_accuracy", "accuracy", "f1", "auc", "average_precision"}
        What the classic search maximises. With "accuracy", classes are not reweighted.
    effort : float, default 1
        Multiplies the guided search's budget for sets of variables.
    covariates : "auto", list of str or None, default "auto"
        The columns that genetic findings are conditional on. "auto" is every column that is not
        a SNP. The model may still use them.
    ancestry : "auto" or int, default "auto"
        The number of principal components of the genotypes to adjust for. "auto" is as many as
        exceed noise. They never enter a prediction.
    case : label, optional
        Which of two labels is the case, if neither `gl.read` nor the wording determines it.
    genome, wraps, consumption
        How codons are read; see `gedt_lab.grammar.Reading`.
    initialisation, initial_depth, initial_length, derivation_depth, selection, \
crossover, crossover_rate, mutation_rate, duplication_rate, elites, demes, migration_interval, \
max_attempts
        See `gedt_lab.evolution.Settings`.
    tournament_size : int, optional
        By default 3 for the guided search, and 7 for the classic one.
    initial_individuals : list, optional
        Trees, their texts or genomes to include in the first generation.
    schedule : dict, optional
        Settings that change at a generation, such as ``{20: {"crossover": "subtree"}}``.
    random_state : int, RandomState or Generator, optional
        One seed gives one result.
    n_jobs : int, default 1
        Threads, or -1 for all cores. The result does not depend on it.
    progress : bool, default True
        Whether a long fit shows a progress bar.

    Attributes
    ----------
    tree_ : Tree
    genome_ : ndarray
    grammar_ : Grammar
        Filled from the data; `grammar_.derive(genome_)` derives `tree_`.
    evidence_ : float
        The penalised log Bayes factor against a lone leaf. At or below 0, there is no evidence.
    variables_ : list of str
        The tree's columns, the most important first.
    feature_importances_ : ndarray
        Each column's share of the fit.
    front_ : dict
        The best candidate for each number of variables.
    interactions_ : DataFrame
        The guided search's ranked sets of variables.
    adjustment_ : Adjustment
        The covariates, components and duplicates that the findings are conditional on.
    inflation_ : dict
        The factors that divided the χ² of additive effects (1) and of interactions (2).
    loci_ : dict
        Maps the SNPs of the findings, and their proxies, to the lead SNP of their locus.
    snp_statistics_ : DataFrame
        The guided search's conditional test of each SNP.
    coverage_ : dict
        The proportion of the sets of each order that the guided search scanned.
    history_ : DataFrame
        A row for each generation.
    seed_ : int
        The `random_state` that repeats the fit.
    interrupted_ : bool
        Whether Ctrl-C stopped the fit.

    Examples
    --------
    >>> data = gl.simulate("xor-2", random_state=0)
    >>> model = gl.GEDTClassifier(random_state=0).fit(data.X, data.y)
    >>> set(model.variables_) == set(data.causal)
    True
    """

    _guide_class = TreeGuide
    _default_depths = frozendict(guided=6, classic=4)
    _depth_limit = MAX_LEVELS
    _build_problem = TreeProblem
    _scale_settings = scale_classic_settings

    @property
    def tree_(self) -> Tree:
        """The fitted tree."""
        return self.phenotype_

    def _encode_initial_individuals(self, problem: TreeProblem) -> list[np.ndarray]:
        def encode_text(text: str) -> np.ndarray:
            return Tree.parse(text).to_genome(problem.grammar)

        return encode_individuals(problem, self.initial_individuals, encode_text)
