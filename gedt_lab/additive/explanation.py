"""Explains an additive model's prediction for one sample, term by term."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from gedt_lab import display
from gedt_lab.additive.counterfactuals import ScoreCounterfactual, find_score_counterfactuals
from gedt_lab.additive.tree_sum import TreeSum
from gedt_lab.formatting import format_share
from gedt_lab.trees.descriptions import get_class_names
from gedt_lab.trees.explanation import align_sample
from gedt_lab.trees.regression_explanation import ValuePath


class AdditiveExplanation:
    """One sample's points from each tree, and the changes that would alter the prediction.

    Attributes
    ----------
    values : dict
        The sample's values of the model's columns.
    terms : list of ValuePath
        For each tree, the sample's `.path`, its `.rule`, and its points as `.value`.
    baseline, score : float
        The score is the baseline plus the points of all terms.
    prediction
        The predicted class, or the score for a quantitative outcome.
    risk, probability : float or None
        The probabilities of a case and of the predicted class.
    missing : list of str
        The columns whose missing values stopped the sample in some tree.
    """

    def __init__(self, model: TreeSum, sample: Any) -> None:
        self.model, self.baseline = model, model.baseline
        self.sample, self.values = align_sample(sample, model.columns)
        self.subject = "this sample" if self.sample is None else f"sample {self.sample}"
        self.terms = [ValuePath(tree, self.values) for tree in model.trees]
        scores = model.sum_points(np.array([[term.value for term in self.terms]]))
        self.score, self.prediction = scores.item(), model.convert_scores(scores).item()
        self.missing = list(dict.fromkeys(name for term in self.terms for name in term.missing))
        self.risk = self.probability = None
        if model.classes:
            self.risk = float(expit(self.score))
            self.probability = self.risk if self.score > model.cutoff else 1 - self.risk

    @property
    def waterfall(self) -> pd.DataFrame:
        """A row for the baseline and for each tree, with its points and the running total."""
        rows = [("baseline", "", self.baseline)]
        for name, term in zip(self.model.term_names, self.terms, strict=True):
            rows.append((name, term.rule.premise, term.value))
        table = pd.DataFrame(rows, columns=["term", "rule", "points"]).set_index("term")
        return table.assign(total=np.cumsum(table["points"].to_numpy()))

    @property
    def sentence(self) -> str:
        """The prediction, and the term that moves the score furthest towards it."""
        model, is_above = self.model, self.score > self.model.cutoff
        if model.classes:
            names = get_class_names(model.classes)
            text = (
                f"The model predicts “{names[is_above]}” for {self.subject}: the probability of "
                f"“{names[1]}” is {format_share(expit(self.score), 1)}, "
                f"and the threshold is {format_share(expit(model.cutoff), 1)}."
            )
        else:
            text = f"The model predicts {model.format_score(self.score)} for {self.subject}."
        terms = [term for term in self.terms if term.value and (term.value > 0) == is_above]
        if not terms:
            return text
        largest = max(terms, key=lambda term: abs(term.value))
        points = model.format_score(largest.value, signed=True)
        return f"{text} The main reason is that {largest.reason} ({points})."

    def find_changes(self, threshold: float) -> list[ScoreCounterfactual]:
        """Find the changes to the fewest columns that take the score across `threshold`."""
        return find_score_counterfactuals(self.model, self.values, threshold)

    @cached_property
    def flips(self) -> list[ScoreCounterfactual]:
        """The result of `find_changes` for the other class, or the other side of the baseline."""
        return self.find_changes(self.model.cutoff)

    @property
    def fewest_changes(self) -> dict[str, Any] | None:
        """The new values in the first of `flips`; None if there is none."""
        return self.flips[0].changes if self.flips else None

    def __repr__(self) -> str:
        return f"{self.sentence}\n{self.waterfall}"

    def _repr_html_(self) -> str:
        return display.render_additive_explanation(self)
