"""The public additive model: prediction, with its scorecard, explanations and drawing."""

from typing import Any, ClassVar

import pandas as pd
from scipy.special import expit

from gedt_lab import display
from gedt_lab.additive.explanation import AdditiveExplanation
from gedt_lab.additive.scorecard import Scorecard
from gedt_lab.additive.tree_sum import TreeSum
from gedt_lab.datasets.frames import to_frame


class AdditiveModel(TreeSum):
    """An immutable sum of trees: the `phenotype_` of the additive estimators. See `TreeSum`."""

    noun: ClassVar[str] = "additive model"

    def scorecard(self) -> Scorecard:
        """Return the model as IF-THEN rules with points, which exports itself as code."""
        return Scorecard(self)

    def explain(self, sample: Any) -> AdditiveExplanation:
        """Explain the prediction for one `sample`, a row or a dict, term by term."""
        return AdditiveExplanation(self, sample)

    def explain_all(self, X: Any) -> pd.DataFrame:
        """Tabulate each sample's prediction, the baseline and the points from each tree.

        For classes, `probability` is that of the predicted class, and `score` is the log odds.
        """
        X = to_frame(X)
        scores = self.sum_points(points := self.compute_points(X))
        table = pd.DataFrame({"prediction": self.convert_scores(scores)}, X.index)
        if self.classes:
            table["probability"] = expit(scores * (2 * (scores > self.cutoff) - 1))
            table["score"] = scores
        table["baseline"] = self.baseline
        names = [f"points: {name}" for name in self.term_names]
        return pd.concat([table, pd.DataFrame(points, X.index, names)], axis=1)

    def export_files(self) -> dict[str, str]:
        """Export the scorecard as text and as CSV, keyed by file name."""
        scorecard = self.scorecard()
        return {"scorecard.txt": scorecard.to_text(), "scorecard.csv": scorecard.to_csv()}

    def to_graphviz(self) -> Any:
        """Draw all the trees as one `graphviz.Digraph`. It needs no `dot` program."""
        return display.build_additive_graph(self)

    def __repr__(self) -> str:
        return f"AdditiveModel({' + '.join([self.format_score(self.baseline), *self.term_names])})"

    def _repr_html_(self) -> str:
        return display.render_additive_model(self)
