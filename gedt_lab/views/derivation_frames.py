"""The stepper's panels, after any number of steps of a derivation."""

from collections.abc import Mapping

from gedt_lab.grammar import Derivation, Grammar
from gedt_lab.grammar.derivation_tree import complete_derivation
from gedt_lab.grammar.genomes import get_codon_bits
from gedt_lab.views.decision_tree_layout import DecisionTreeLayout
from gedt_lab.views.derivation import (
    render_example_note,
    render_mapping_outcome,
    render_sentential_form,
    render_step,
)
from gedt_lab.views.grammar import render_alternatives
from gedt_lab.views.growth import DerivationTreeLayout
from gedt_lab.views.markup import Html, render_div, render_heading, render_muted, render_tag
from gedt_lab.views.svg_shapes import MAX_DRAWN
from gedt_lab.views.tape import GENOME_NOTES, TapePage, describe_tape, render_tape


class DerivationFrames:
    """Renders each step of a derivation. Both trees are laid out once, so a step is fast.

    `count` is the number of steps taken. With `asking`, the last has not yet revealed its choice.
    """

    def __init__(self, grammar: Grammar, derivation: Derivation) -> None:
        self.grammar, self.derivation = grammar, derivation
        self.derivation_tree = DerivationTreeLayout(derivation)
        completed = complete_derivation(grammar, derivation, MAX_DRAWN)
        self.decision_tree = DecisionTreeLayout.from_derivation(completed)

    def render_genome(
        self,
        count: int,
        marks: Mapping[int, str],
        selected: int | None,
        page_position: int | None = None,
    ) -> Html:
        """Render the genome, highlighting the `selected` codon or else the last one read."""
        steps = self.derivation.steps
        current = steps[count - 1].position if count and selected is None else selected
        nodes = self.decision_tree.tree.nodes if self.decision_tree else []
        node_steps = next((node.steps for node in nodes if count - 1 in node.steps), ())
        positions = (steps[index].position for index in node_steps if index < count)
        marks = marks or {position: "gl-kin" for position in positions if position is not None}
        heading = render_heading("Genome", describe_tape(self.derivation, count))
        note = render_muted(GENOME_NOTES.get(self.derivation.reading.genome, ""), tag="small")
        return render_tag(
            "div",
            heading,
            render_tape(self.derivation, count, current, marks, page=TapePage(page_position)),
            note,
        )

    def render_explanation(self, count: int, asking: bool, remark: str) -> Html:
        """Render the step's sentence, its rule, the string so far, and the mapping's outcome."""
        derivation, index = self.derivation, count - 1
        if count == 0:
            start = render_tag("code", f"<{derivation.start.name}>")
            text = ". Each step replaces the leftmost non-terminal."
            sentence = render_tag("span", "Start from ", start, text)
            rule = [render_muted("Press Next; then the arrow keys work too.", tag="span")]
        else:
            sentence, rule = (
                render_step(derivation, index, asking),
                self._render_rule(index, asking),
            )
        form = render_sentential_form(derivation, count - asking, None if asking else index)
        outcome = (
            render_mapping_outcome(derivation) if count - asking == len(derivation.steps) else ""
        )
        is_long = get_codon_bits(derivation.codons) > 8 or bool(
            derivation.slots or derivation.wraps_used
        )
        return render_div(
            "gl-words",
            render_div("gl-said" + " gl-wordy" * is_long, sentence, aria_live="polite"),
            render_tag("h4", "Rule"),
            render_div("gl-rule-box", *rule),
            render_tag("h4", "String"),
            render_div("gl-string-box", form),
            render_div("gl-outcome", render_tag("b", remark, " ", class_="gl-remark"), outcome),
        )

    def _render_rule(self, index: int, asking: bool) -> list[Html]:
        step = self.derivation.steps[index]
        elements = render_alternatives(step.rule, None if asking else step.choice, asking)
        if asking and len(elements) < len(step.rule.alternatives):
            elements.append(
                render_tag(
                    "input",
                    data_typed=index,
                    placeholder="its number or text",
                    size=16,
                    aria_label="Answer",
                )
            )
        return [render_tag("code", f"<{step.rule.name}> ::="), *elements]

    def render_trees(self, count: int, asking: bool, ghosts: bool, offer: str) -> Html:
        """Render both trees. `ghosts` adds placeholders; `offer` follows the second title."""
        current = max(count - 1, 0)  # before the first step, the start symbol is highlighted
        caption = "numbers are positions on the tape"
        if (drawn_count := self.derivation_tree.step_count) < len(self.derivation.steps):
            caption = f"only the first {drawn_count:,} steps are drawn"
        svg = self.derivation_tree.render_svg(count - asking, current, ghosts)
        panes = [(render_heading("Derivation tree", caption), svg)]
        if self.decision_tree:
            ghosts = ghosts and self.derivation.valid
            svg = self.decision_tree.render_svg(count - asking, current, ghosts)
            panes.append((render_heading("Decision tree", "", offer), svg))
        elements = (render_tag("div", title, render_div("gl-canvas", svg)) for title, svg in panes)
        note = render_example_note(self.derivation.codons)
        return render_tag("div", render_div("gl-trees", *elements), note)
