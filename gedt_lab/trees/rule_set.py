"""What the rules of classification and regression trees share: indexing and exports."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gedt_lab.formatting import format_count
from gedt_lab.spreadsheet import format_csv
from gedt_lab.trees.code_export import generate_python, generate_sql
from gedt_lab.trees.nodes import Columns
from gedt_lab.trees.premises import Premise


@dataclass(frozen=True, repr=False)
class BaseRule(Premise):
    """One IF-THEN rule."""

    prediction: Any
    text: str
    support: int | None  # the count of samples that it applies to; None without data

    def format_statistics(self) -> str:
        """Format what follows the support in a listing of rules."""
        return ""

    def __repr__(self) -> str:
        return self.text


class RuleSet[RuleType: BaseRule](Sequence[RuleType]):
    """The rules of a tree's leaves, from left to right.

    Attributes
    ----------
    fallbacks : list
        The rules for missing values. Exports include them.
    by_node : dict
        Both kinds of rule by node index, in preorder.
    """

    def __init__(self, rules: Iterable[RuleType], columns: Columns) -> None:
        self.by_node, self._columns = {rule.node: rule for rule in rules}, columns
        self.fallbacks = [rule for rule in self.by_node.values() if rule.missing]
        self._leaf_rules = [rule for rule in self.by_node.values() if not rule.missing]

    @abstractmethod
    def _get_statistics(self, rule: RuleType) -> dict[str, Any]:
        """Return the columns of `to_frame` that follow the support."""

    def __len__(self) -> int:
        return len(self._leaf_rules)

    def __getitem__(self, index: Any) -> Any:
        return self._leaf_rules[index]

    def to_frame(self, fallbacks: bool = False) -> pd.DataFrame:
        """Tabulate the rules, with the missing-value rules if `fallbacks` is true."""
        rows = [
            {"name": r.name, "rule": r.text, "prediction": r.prediction, "support": r.support}
            | self._get_statistics(r)
            for r in self._leaf_rules + self.fallbacks * fallbacks
        ]
        return pd.DataFrame(rows).astype({"support": "Int64"}).set_index("name")

    def to_csv(self) -> str:
        """Export the table of rules and fallbacks as CSV."""
        return format_csv(self.to_frame(fallbacks=True), index=True)

    def to_text(self) -> str:
        """Export the rules and the fallbacks as plain text."""
        heading = "Where a value is missing, or is one that the tree has never seen:"
        fallbacks = f"\n{heading}\n{_format_rules(self.fallbacks)}\n" if self.fallbacks else ""
        return f"{self}\n{fallbacks}"

    def list_cases(self) -> list[tuple[Premise, Any]]:
        """List each premise with its prediction, in the order that generated code tests them."""
        return [(rule, rule.prediction) for rule in self.by_node.values()]

    def to_python(self) -> str:
        """Generate the source of ``predict(sample)``, which needs no imports."""
        return generate_python(self.list_cases(), self._columns)

    def to_sql(self, table: str = "samples") -> str:
        """Generate a query that adds the column ``prediction`` to `table`."""
        return generate_sql(self.list_cases(), self._columns, table)

    def __repr__(self) -> str:
        return _format_rules(self._leaf_rules)


def _format_rules(rules: Sequence[BaseRule]) -> str:
    width = min(80, max(len(rule.text) for rule in rules))

    def format_line(rule: BaseRule) -> str:
        if rule.support is None:
            return rule.text
        statistics = format_count(rule.support, "sample") + rule.format_statistics()
        return f"{rule.text:{width}}  [rule {rule.name}: {statistics}]"

    return "\n".join(map(format_line, rules))
