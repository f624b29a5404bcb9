"""Before and after a mutation; parents and child of a crossover."""

from gedt_lab.formatting import format_count
from gedt_lab.grammar import Derivation
from gedt_lab.grammar.changes import CrossoverResult, GenomeChange
from gedt_lab.views import markup
from gedt_lab.views.decision_tree_layout import DecisionTreeLayout
from gedt_lab.views.derivation import format_codon_name, render_example_note
from gedt_lab.views.markup import Html, render_div, render_page, render_tag
from gedt_lab.views.tape import TapePage, render_tape

PARENT_CLASSES = ("gl-from-a", "gl-from-b")  # CSS classes, by the parent of a codon


def render_phenotype_text(derivation: Derivation) -> Html:
    """Render the phenotype's text, or the cause of an invalid mapping."""
    if derivation.text is None:
        return render_tag("em", f"Invalid. {derivation.failure}")
    return render_tag("code", markup.truncate_text(derivation.text, 300))


def render_genome_card(name: str, derivation: Derivation, **attributes: object) -> Html:
    """Render a phenotype's text, under its decision tree if it is one."""
    tree = DecisionTreeLayout.from_derivation(derivation, reserve_space=False)
    picture = render_div("gl-canvas", tree.render_svg(len(derivation.steps))) if tree else ""
    text = render_phenotype_text(derivation)
    return render_div("gl-card", render_div("gl-muted", name), picture, text, **attributes)


def _explain_silent_change(change: GenomeChange) -> str:
    if not change.after.valid:
        return "The genome is still invalid."
    read = {step.position for step in change.before.steps + change.after.steps}
    if read.isdisjoint(change.edited):
        return "Nothing that changed is ever read."
    old, new = ([(s.rule.name, s.choice) for s in d.steps] for d in (change.before, change.after))
    if old == new:
        return "The remainders are the same, so every choice is."
    return "Other choices spell the same sentence."


def render_change_summary(change: GenomeChange) -> Html:
    """Render the kind of change, the edited codons, and the reason for that kind."""
    before, after = change.before.codons, change.after.codons
    edit = f"{format_count(len(change.edited), 'codon')} changed."
    if len(change.edited) == 1 and len(before) == len(after):
        position = change.edited[0]
        name = format_codon_name(change.after, position)
        edit = f"{name[0].upper()}{name[1:]} went from {before[position]} to {after[position]}."
    explanation = {
        "silent": _explain_silent_change(change),
        "local": "The sentence changes, but no codon that is still read has another job.",
        "ripple": f"That gives {format_count(len(change.shifted), 'codon')} another job: "
        "another rule, or another place in the sentence.",
        "fatal": f"The genome is now invalid. {change.after.failure}",
        "rescue": "The mapping now completes, so the genome is valid again.",
    }[change.kind]
    kind = render_tag("b", f"{change.kind.capitalize()}. ")
    return render_tag("p", kind, f"{edit} {explanation}", class_="gl-note")


def get_change_marks(change: GenomeChange) -> dict[int, str]:
    """Get the tape's CSS classes for the edited codons and those that the ripple reached."""
    return dict.fromkeys(change.shifted, "gl-shifted") | dict.fromkeys(change.edited, "gl-edited")


def render_change(change: GenomeChange) -> Html:
    """Render a mutation for a notebook cell."""
    rows = [
        ("Before", render_phenotype_text(change.before)),
        ("After", render_phenotype_text(change.after)),
    ]
    return render_page(render_change_summary(change), markup.render_left_aligned_table([], rows))


def render_parent_tape(
    result: CrossoverResult, parent: int, event: str = "codon", page: TapePage | None = None
) -> Html:
    """Render a parent's tape, colouring the codons that the child inherits."""
    inherited = {
        position: PARENT_CLASSES[parent] for source, position in result.sources if source == parent
    }
    derivation = result.parents[parent]
    cut = (min if parent else max)(inherited, default=None)
    return render_tape(derivation, len(derivation.steps), cut, inherited, event, False, page)


def get_child_marks(result: CrossoverResult) -> dict[int, str]:
    """Get the CSS class of each of the child's codons, by its parent."""
    return {position: PARENT_CLASSES[parent] for position, (parent, _) in enumerate(result.sources)}


def render_child_tape(result: CrossoverResult, page: TapePage | None = None) -> Html:
    """Render the child's tape, coloured by parent."""
    child = result.child
    return render_tape(
        child, len(child.steps), None, get_child_marks(result), show_bits=False, page=page
    )


def render_crossover(result: CrossoverResult) -> Html:
    """Render a crossover for a notebook cell. It is legible without the stylesheet."""

    def build_row(
        name: str, derivation: Derivation, parent_by_position: dict[int, int]
    ) -> list[str]:
        elements = [render_tag("span", codon) for codon in derivation.codons]
        for position, parent in parent_by_position.items():
            elements[position] = render_tag(
                "bu"[parent], derivation.codons[position], class_=PARENT_CLASSES[parent]
            )
        codons = render_tag("code", Html(" ".join(elements[:200])), " …" * (len(elements) > 200))
        return [name, codons, render_phenotype_text(derivation)]

    rows = []
    for parent, derivation in enumerate(result.parents):
        parent_by_position = {
            position: parent for source, position in result.sources if source == parent
        }
        rows.append(build_row("AB"[parent], derivation, parent_by_position))
    parent_by_position = {position: parent for position, (parent, _) in enumerate(result.sources)}
    rows.append(build_row("Child", result.child, parent_by_position))
    header = ["", "Codons: A gives the bold, B the underlined", "Sentence"]
    note = render_example_note(*(parent.codons for parent in result.parents))
    return render_page(markup.render_left_aligned_table(header, rows), note)
