"""The baseline of Ritchie et al. (2003): a back-propagation network, by scikit-learn's MLP."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from gedt_lab.datasets.alignment import align_columns
from gedt_lab.datasets.columns import describe_columns
from gedt_lab.errors import EvolutionError
from gedt_lab.estimators.input_validation import TabularEstimator
from gedt_lab.networks.inputs import ENCODINGS, encode_inputs
from gedt_lab.parameter_checks import check_choice, check_integer, draw_seed
from gedt_lab.scoring.targets import ClassTarget

# The paper's Table 1, the simplest first: the sizes of the hidden layers.
LAYERS = ((), (5,), (10,), (15,), (20,), (5, 5), (10, 5), (15, 5), (20, 5))


@dataclass(eq=False, repr=False, kw_only=True)
class BPNNClassifier(ClassifierMixin, TabularEstimator):
    """A fully connected network, with the architecture that makes the fewest training errors.

    Parameters
    ----------
    layers : sequence of tuples
        The hidden layer sizes to try.
    momenta : sequence of float
        Every pairing with `layers` is trained, 27 by default. The earliest wins a tie.
    epochs : int, default 1000
    learning_rate : float, default 0.5
        Of gradient descent. The paper gives no rate.
    encoding : str, default "ott"
        A SNP's inputs; see `GENNClassifier`.
    permutations : int, default 10
        Refits on permuted outcomes, to find the relevance that 5% of variables exceed by chance.
    relevance_cutoff : float, optional
        That cutoff, if it is known.
    random_state : int, optional

    Attributes
    ----------
    mlp_ : MLPClassifier
    architectures_ : DataFrame
        The training error of each architecture.
    relevance_ : Series
        Each column's share of the squared input weights, in descending order.
    cutoff_ : float
    variables_ : list of str
        The columns whose relevance exceeds `cutoff_`.
    """

    layers: Sequence[Sequence[int]] = LAYERS
    momenta: Sequence[float] = (0.1, 0.5, 0.9)
    epochs: int = 1000
    learning_rate: float = 0.5
    encoding: str = "ott"
    permutations: int = 10
    relevance_cutoff: float | None = None
    random_state: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        """Train every architecture on X and y, and keep the best."""
        check_choice("encoding", self.encoding, ENCODINGS)
        check_integer("epochs", self.epochs, 1)
        check_integer("permutations", self.permutations, 1)
        if not (architectures := list(product(self.layers, self.momenta))):
            raise EvolutionError("layers and momenta each need at least one entry.")
        seed = draw_seed(self.random_state)
        frame, labels = self._validate_training_data(X, y)
        ClassTarget(labels)  # validates the labels
        outcome, self.classes_ = labels.to_numpy(), np.unique(labels)
        data = encode_inputs(frame, describe_columns(frame), self.encoding, scale=True)
        values, self._inputs = np.ascontiguousarray(data.values.T, float), data.inputs
        fits = [
            self._train_mlp(values, outcome, *architecture, seed) for architecture in architectures
        ]
        errors = [1 - fit.score(values, outcome) for fit in fits]
        self.architectures_ = pd.DataFrame(architectures, columns=["layers", "momentum"]).assign(
            error=errors
        )
        self.mlp_, best_architecture = fits[np.argmin(errors)], architectures[np.argmin(errors)]
        self.relevance_ = pd.Series(_compute_relevance(self.mlp_, data.first), frame.columns)
        self.relevance_ = self.relevance_.sort_values(ascending=False, kind="stable")
        self.cutoff_ = self.relevance_cutoff
        if self.cutoff_ is None:
            rng = np.random.default_rng(seed)
            null_relevance = [
                _compute_relevance(
                    self._train_mlp(values, rng.permutation(outcome), *best_architecture, seed),
                    data.first,
                )
                for _ in range(self.permutations)
            ]
            self.cutoff_ = float(np.quantile(null_relevance, 0.95))
        self.variables_ = self.relevance_.index[self.relevance_ > self.cutoff_].tolist()
        return self

    def _train_mlp(
        self, values: np.ndarray, y: np.ndarray, layers: Sequence[int], momentum: float, seed: int
    ) -> MLPClassifier:
        mlp = MLPClassifier(
            tuple(layers),
            activation="tanh",
            solver="sgd",
            alpha=0,
            batch_size=len(y),
            shuffle=False,
            learning_rate_init=self.learning_rate,
            momentum=momentum,
            nesterovs_momentum=False,
            max_iter=self.epochs,
            n_iter_no_change=self.epochs,
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return mlp.fit(values, y)  # the method runs every epoch, so convergence is not expected

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict class probabilities, in the order of `classes_`."""
        aligned = align_columns(
            self._validate_new_data(X),
            dict.fromkeys(network_input.column for network_input in self._inputs),
        )
        values = np.column_stack(
            [
                network_input.encode_values(aligned[network_input.column.name])
                for network_input in self._inputs
            ]
        )
        return self.mlp_.predict_proba(values)

    def predict(self, X: Any) -> np.ndarray:
        """Predict each sample's class."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "variables_")


def _compute_relevance(mlp: MLPClassifier, first: np.ndarray) -> np.ndarray:
    squares = np.add.reduceat((mlp.coefs_[0] ** 2).sum(axis=1), first[:-1])
    return squares / squares.sum()
