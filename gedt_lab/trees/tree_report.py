"""A tree with its confusion matrix and its rules, all counted on the same samples."""

from dataclasses import dataclass

from gedt_lab import display
from gedt_lab.trees.confusion import ConfusionMatrix
from gedt_lab.trees.rules import Rules


@dataclass(frozen=True, repr=False)
class TreeReport:
    """The result of `Tree.report`."""

    rules: Rules
    confusion: ConfusionMatrix
    title: str  # describes the samples, such as "Held-out samples"

    def __repr__(self) -> str:
        return f"{self.title} ({self.confusion.total:,})\n{self.confusion}\n\n{self.rules}"

    def _repr_html_(self) -> str:
        return display.render_tree_report(self)
