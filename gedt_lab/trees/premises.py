"""The IF part of a tree's rules: one for each leaf, and one wherever a value can be missing."""

from collections.abc import Iterator
from dataclasses import dataclass

from gedt_lab.trees.descriptions import format_test, get_branch_condition
from gedt_lab.trees.nodes import Comparison, Condition
from gedt_lab.trees.prediction import TreeStructure


@dataclass(frozen=True, repr=False)
class Premise:
    """The conditions under which a sample stops at one node."""

    name: str  # 1, 2, … for leaves; M1, M2, … for fallbacks
    node: int
    conditions: tuple[Condition, ...]  # from the root down
    missing: tuple[str, ...]  # a fallback applies when one of these columns is missing
    premise: str  # the conditions as text; empty for a single leaf

    def format_rule(self, conclusion: str) -> str:
        """Format the whole rule, given its THEN part."""
        return f"IF {self.premise}, THEN {conclusion}" if self.premise else f"ALWAYS {conclusion}"


def iter_premises(tree: TreeStructure) -> Iterator[Premise]:
    """Yield the premises in preorder, so that a fallback precedes the rules below it."""
    rule_counts = {"": 0, "M": 0}
    # For each pending node: its conditions, the text of those not implied, and the tested columns.
    paths: dict[int, tuple[tuple, dict[Condition, str], set[str]]] = {0: ((), {}, set())}
    for index, node in enumerate(tree.nodes):
        conditions, clauses, tested = paths.pop(index)
        missing = tuple(name for name in node.variables if name not in tested)
        if missing or not node.test:
            rule_counts[prefix := "M" if missing else ""] += 1
            parts = [*clauses.values(), *[f"{' or '.join(missing)} is missing"] * bool(missing)]
            name = f"{prefix}{rule_counts[prefix]}"
            yield Premise(name, index, conditions, missing, " AND ".join(parts))
        for branch, child in enumerate(tree.children[index]):
            assert node.test is not None
            condition = get_branch_condition(node.test, branch)
            kept = {old: text for old, text in clauses.items() if not _is_tighter(condition, old)}
            kept[condition] = format_test(condition, tree.columns, nested=condition.op == "or")
            paths[child] = (*conditions, condition), kept, tested | set(missing)


def _is_tighter(new: Condition, old: Condition) -> bool:
    """Whether the bound `new` implies `old`, as age > 60 implies age > 50."""
    if not (isinstance(new, Comparison) and isinstance(old, Comparison)):
        return False
    is_tighter = {">": new.number > old.number, "<": new.number < old.number}.get(new.op[0], False)
    return is_tighter and new.column == old.column and new.op[0] == old.op[0]
