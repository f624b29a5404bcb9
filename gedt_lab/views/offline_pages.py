"""Self-contained pages that step through a derivation or a tree in any browser, offline.

Python renders every frame and tabulates every branch. The scripts only select what to show.
"""

import json
import re
from dataclasses import replace
from typing import Any

from gedt_lab.grammar import Derivation
from gedt_lab.trees.branch_tables import enumerate_options, tabulate_branches
from gedt_lab.trees.descriptions import format_test, get_class_names
from gedt_lab.trees.nodes import Node
from gedt_lab.trees.tree import Tree
from gedt_lab.views import markup
from gedt_lab.views.biology import render_biology_table
from gedt_lab.views.decision_tree_layout import DecisionTreeLayout
from gedt_lab.views.derivation_frames import DerivationFrames
from gedt_lab.views.growth import DerivationTreeLayout
from gedt_lab.views.markup import Html, render_div, render_muted, render_tag
from gedt_lab.views.rules import render_rule_text, render_rules_table
from gedt_lab.views.tree import render_side_by_side
from gedt_lab.views.tree_drawing import build_tree_graph, format_branch, render_tree_svg

MAX_PAGE_STEPS = 300


class _PageFrames(DerivationFrames):
    """Frames that need no grammar, and so draw no decision tree for an invalid derivation."""

    def __init__(self, derivation: Derivation) -> None:
        self.derivation, self.derivation_tree = derivation, DerivationTreeLayout(derivation)
        self.decision_tree = DecisionTreeLayout.from_derivation(derivation)


def render_derivation_page(derivation: Derivation) -> str:
    """Render a page that steps through `derivation`, up to `MAX_PAGE_STEPS` steps."""
    renderer = _PageFrames(derivation)
    fragment_ids: dict[str, int] = {}

    def encode_frame(count: int, asking: bool) -> list[int]:
        """Encode a frame as indices of HTML fragments, most of which recur in other frames."""
        html = renderer.render_genome(count, {}, None) + renderer.render_explanation(
            count, asking, ""
        )
        html += renderer.render_trees(count, asking, not asking, "")
        html += markup.render_details("Biology", render_biology_table(derivation, count - asking))
        fragments = re.split("(?=<g[ >]|<td)", html)
        return [fragment_ids.setdefault(fragment, len(fragment_ids)) for fragment in fragments]

    frames: list[dict[str, Any]] = [{"html": encode_frame(0, False)}]
    for count, step in enumerate(derivation.steps[:MAX_PAGE_STEPS], 1):
        frames.append({"html": encode_frame(count, False)})
        if (choice_count := len(step.rule.alternatives)) > 1:
            hint = f"Divide {step.codon} by {choice_count}: what is the remainder?"
            frames[-1] |= {
                "question": encode_frame(count, True),
                "answer": step.choice,
                "hint": hint,
            }
    is_truncated = len(derivation.steps) > MAX_PAGE_STEPS
    note = f"This page has the first {MAX_PAGE_STEPS} of {len(derivation.steps):,} steps."
    content = render_tag("div", id="frame"), render_muted(note * is_truncated)
    data = {"frames": frames, "fragments": list(fragment_ids)}
    return _render_stepping_page("From genome to phenotype", "derivation_page.js", data, *content)


def render_tree_page(tree: Tree) -> str:
    """Render a page with a tree's drawing, rules and what-if. It holds no samples and no counts."""
    options = enumerate_options(tree)
    tree = Tree(_remove_counts(tree.root), tree.classes, tree.columns)
    fields = []
    for name, choices in options.items():
        select = render_tag("select", *(render_tag("option", label) for label, _ in choices))
        fields.append(render_tag("label", render_tag("b", name), select))
    form = render_div("gl-what-if", render_muted("What if", tag="span"), *fields)
    drawing = render_div("gl-canvas", render_tree_svg(build_tree_graph(tree.rules())))
    rules = markup.render_titled("Rules", render_rules_table(tree.rules()))
    caveat = "This is how the model behaves. It says nothing about cause, or about anyone's risk."
    content = [form if fields else "", render_div("gl-words", id="frame", aria_live="polite")]
    content += [render_side_by_side([drawing], [rules]), render_muted(caveat)]
    nodes = [_describe_node(tree, index, options) for index in range(len(tree.nodes))]
    return _render_stepping_page("A decision tree", "tree_page.js", nodes, *content)


def _remove_counts(node: Node) -> Node:
    return replace(node, counts=None, children=tuple(map(_remove_counts, node.children)))


def _describe_node(tree: Tree, index: int, options: dict[str, Any]) -> dict[str, Any]:
    """Describe a node for tree_page.js: its branch table, and its text for each outcome."""
    node, rules = tree.nodes[index], tree.rules()
    prediction = render_tag("b", f"“{get_class_names(tree.classes)[tree.node_classes[index]]}”")
    reason = "A tested value is missing, so the" if node.test else "The"
    sentence = render_div("gl-said", f"{reason} tree predicts ", prediction, ".")
    rule = rules.by_node.get(index)
    rule_text = (
        render_tag("p", f"Rule {rule.name}: ", render_rule_text(rules, rule)) if rule else ""
    )
    description: dict[str, Any] = {"result": sentence + rule_text}
    if node.test:
        test = render_tag("b", format_test(node.test, tree.columns))
        labels = [format_branch(tree, index, branch) for branch in range(len(node.children))]
        buttons = (render_tag("button", text, data_answer=k) for k, text in enumerate(labels))
        question = render_div("gl-said", "The split is ", test, ". Which branch is taken?")
        lead = "The split is ", test, ", so take the branch "
        description |= {
            "fields": [tree.variables.index(name) for name in node.variables],
            "branches": tabulate_branches(tree, index, options),
            "children": tree.children[index],
            "question": question + render_div("gl-controls", *buttons),
            "hint": f"Look at the value of {' and '.join(node.variables)} above.",
            "steps": [render_div("gl-said", *lead, render_tag("b", text), ".") for text in labels],
        }
    return description


def _render_stepping_page(title: str, script_name: str, data: object, *content: object) -> str:
    controls = render_div(
        "gl-controls",
        render_tag("button", "‹ Back", id="back", title="Left arrow key"),
        render_tag("button", "Next ›", id="next", title="Right arrow key", class_="gl-primary"),
        render_tag("button", "Play", id="play"),
        Html('<input id="seek" type="range" value="0" aria-label="Step">'),
        render_tag("span", id="progress", class_="gl-count"),
        render_tag("button", "Quiz", id="quiz", aria_pressed="false"),
        render_tag("b", id="feedback", role="status"),
    )
    # These two sequences are the only ones that can change where a <script> element ends.
    encoded = re.sub("(?i)<(?=/script|!--)", r"\\u003c", json.dumps(data, separators=(",", ":")))
    payload = render_tag("script", Html(encoded), id="data", type="application/json")
    code = markup.read_document_asset("stepping.js") + markup.read_document_asset(script_name)
    script = render_tag("script", Html(code), type="module")
    heading = render_tag("h1", title)
    return markup.render_document(title, "stepping", heading, controls, *content, payload, script)
