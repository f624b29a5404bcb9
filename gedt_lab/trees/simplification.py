"""Removes the tests and branches that affect no prediction, missing values included."""

from dataclasses import replace
from functools import reduce
from itertools import count
from operator import add, or_

from gedt_lab.datasets.columns import Column
from gedt_lab.trees.nodes import Comparison, Node, Split
from gedt_lab.trees.regions import FeatureSpace, Region

MAX_REGIONS = 256  # more are merged into one, which may keep a dead branch but drops no live one


def simplify_tree(root: Node, columns: dict[str, Column]) -> Node:
    """Return the root of an equivalent tree without unreachable branches or redundant tests."""
    space = FeatureSpace(root.walk(), columns, _merge_excess_regions)
    full_region = tuple(2 * space.get_missing_bit(name) - 1 for name in columns)
    return _simplify_node(root, [full_region], space)


def map_simplified_nodes(root: Node, columns: dict[str, Column]) -> list[tuple[int, ...]]:
    """For each node of the simplified tree, list the indices of the nodes that it replaces."""
    indices = count()

    def index_nodes(node: Node) -> Node:  # simplification merges `steps`, so they carry the indices
        steps = (next(indices),)
        return replace(node, steps=steps, children=tuple(map(index_nodes, node.children)))

    return [node.steps for node in simplify_tree(index_nodes(root), columns).walk()]


def _merge_excess_regions(regions: list[Region]) -> list[Region]:
    if len(regions := list(dict.fromkeys(regions))) <= MAX_REGIONS:
        return regions
    return [tuple(reduce(or_, masks) for masks in zip(*regions, strict=True))]


def _find_live_branches(node: Node, regions: list[Region], space: FeatureSpace) -> dict[int, list]:
    """Map each branch that part of `regions` takes to that part."""
    branches = range(len(node.children))
    return {b: part for b in branches if (part := space.filter_branch(regions, node, b))}


def _simplify_node(node: Node, regions: list[Region], space: FeatureSpace) -> Node:
    if not (live := _find_live_branches(node, regions, space)):
        return node
    children = {b: _simplify_node(node.children[b], live[b], space) for b in live}
    missing = space.filter_missing(regions, node)
    for kept, child in children.items():
        if child.test and not space.filter_missing(live[kept], child):
            child = replace(child, label=node.label)  # no sample receives the child's own label
        if missing and (child.label != node.label or _find_live_branches(child, missing, space)):
            continue  # samples that stop at `node` would receive another class from `child`
        merged: Node | None = child
        for other in children.keys() - {kept}:
            merged = merged and _merge_subtrees(merged, children[other], live[other], space)
        if merged:  # one child is equivalent to all; a leaf takes over the test's steps first
            steps = merged.steps + node.steps if merged.test else node.steps + merged.steps
            return replace(merged, counts=node.counts, steps=steps)
    if len(children) == 1:  # the branch is certain, but a missing value still stops a sample here
        leaves = dict(enumerate(replace(child, test=None, children=()) for child in node.children))
        return replace(node, children=tuple((leaves | children).values()))
    if isinstance(node.test, Split) and len(children) == 2:
        node = replace(node, test=Comparison(node.test.column, "=", str(min(children))))
    return replace(node, children=tuple(children.values()))


def _merge_subtrees(target: Node, source: Node, regions: list, space: FeatureSpace) -> Node | None:
    """Add the counts of `source` to `target`; None unless both predict alike on `regions`."""
    children, live = list(target.children), _find_live_branches(target, regions, space)
    is_never_missing = bool(target.test) and not space.filter_missing(regions, target)
    if target.test == source.test and (target.label == source.label or is_never_missing):
        sources, steps = {branch: source.children[branch] for branch in live}, source.steps
    elif len(live) == 1 and is_never_missing:
        sources, steps = dict.fromkeys(live, source), ()
    else:
        return None
    for branch, subtree in sources.items():
        if (merged := _merge_subtrees(children[branch], subtree, live[branch], space)) is None:
            return None
        children[branch] = merged
    counts = target.counts and tuple(map(add, target.counts, source.counts or (), strict=True))
    return Node(target.label, target.test, tuple(children), counts, target.steps + steps)
