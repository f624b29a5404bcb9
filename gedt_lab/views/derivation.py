"""A derivation as text: one step at a time, or all steps in a table."""

from gedt_lab.formatting import format_count
from gedt_lab.grammar import Derivation, Step
from gedt_lab.grammar.example import EXAMPLE_GENOME, EXAMPLE_NOTE
from gedt_lab.views import markup
from gedt_lab.views.markup import Html, render_muted, render_page, render_tag
from gedt_lab.views.tape import GENOME_NOTES, describe_tape, render_tape

_MAX_LISTED_STEPS = 60
_CONTEXT_SYMBOLS = 300  # shown on each side of the symbol being expanded


def format_codon_name(derivation: Derivation, position: int) -> str:
    """Name the codon at `position` as the tape labels it."""
    if not derivation.slots:
        return f"codon {position + 1}"
    frame, slot = divmod(position, len(derivation.slots))
    if derivation.reading.genome == "mcge":
        return f"codon {frame + 1} of chromosome <{derivation.slots[slot]}>"
    return f"the <{derivation.slots[slot]}> slot of frame {frame + 1}"


def _describe_codon_read(derivation: Derivation, index: int) -> str:
    """State which codon the step at `index` reads, and any wrap or leap before it."""
    step, frame_size = derivation.steps[index], len(derivation.slots) or 1
    assert step.position is not None
    kind, prefix = derivation.reading.genome, ""
    earlier_reads = (
        other
        for other in reversed(derivation.steps[:index])
        if other.position is not None and (kind != "mcge" or other.rule.name == step.rule.name)
    )
    if previous := next(earlier_reads, None):
        if step.wrap > previous.wrap:
            prefix = "The codons have run out, so wrap: "
        elif (
            kind == "leap" and step.position // frame_size > (previous.position or 0) // frame_size
        ):
            prefix = "This frame's slot is used, so leap: "
    text = f"{prefix}{format_codon_name(derivation, step.position)} is {step.codon}"
    return text[0].upper() + text[1:]


def _format_modulo(step: Step) -> str:
    return f"{step.codon} mod {len(step.rule.alternatives)} = {step.choice}"


def render_step(derivation: Derivation, index: int, as_question: bool = False) -> Html:
    """Render the step at `index` as one sentence; `as_question` withholds its choice."""
    step = derivation.steps[index]
    name = render_tag("code", f"<{step.rule.name}>")
    if step.codon is None:
        conclusion = render_tag("b", "no codon is read")
        return render_tag("span", name, " has only one alternative, so ", conclusion, ".")
    read = _describe_codon_read(derivation, index)
    if as_question:
        count = f" has {format_count(len(step.rule.alternatives), 'alternative')}. "
        return render_tag("span", read, ", and ", name, count, render_tag("b", "Which is taken?"))
    modulo = render_tag("b", _format_modulo(step))
    return render_tag("span", read, "; ", modulo, f", so take alternative {step.choice}.")


def render_sentential_form(
    derivation: Derivation, step_count: int, current_step: int | None = None
) -> Html:
    """Render the string after `step_count` steps, marking the output of `current_step`."""
    form = derivation.get_sentential_form(step_count)
    non_terminals = (index for index, (symbol, _) in enumerate(form) if not isinstance(symbol, str))
    leftmost = next(non_terminals, len(form))
    marked = [index for index, (_, step) in enumerate(form) if step == current_step is not None]
    focus = marked[0] if marked else min(leftmost, len(form) - 1)
    start, stop, elements = max(0, focus - _CONTEXT_SYMBOLS), focus + _CONTEXT_SYMBOLS, []
    for index, (symbol, _) in enumerate(form[start:stop], start):
        tag = "b" if isinstance(symbol, str) else "u" if index == leftmost else "span"
        wrapper, css_class = "mark" if index in marked else "span", "gl-follow" * (index == focus)
        elements.append(render_tag(wrapper, render_tag(tag, symbol), class_=css_class or None))
    prefix, suffix = "… " * (start > 0), " …" * (stop < len(form))
    return render_tag("code", prefix, *elements, suffix, class_="gl-string")


def render_mapping_outcome(derivation: Derivation) -> Html:
    """Render how the mapping ended, with the cause if it failed."""
    if not derivation.valid:
        form = derivation.get_sentential_form(len(derivation.steps))
        pending = [str(symbol) for symbol, _ in form if not isinstance(symbol, str)]
        text = f" It stopped at {pending[0]}, with {len(pending):,} to replace." if pending else ""
        text += " An invalid genome gets the worst fitness."
        return render_tag("span", render_tag("b", "Invalid. "), derivation.failure, text)
    text = f"No non-terminal is left: {format_count(len(derivation.steps), 'step')} read "
    text += format_count(derivation.codons_used, "codon")
    if derivation.wraps_used:
        text += f", wrapping {format_count(derivation.wraps_used, 'time')}"
    return render_tag("span", render_tag("b", "Complete. "), text, ".")


def render_example_note(*genomes: tuple[int, ...]) -> Html:
    """Render the provenance of the example genome, if it is one of `genomes`."""
    return render_muted(render_tag("small", EXAMPLE_NOTE) if EXAMPLE_GENOME in genomes else "")


def _format_step_row(derivation: Derivation, index: int) -> tuple[object, ...]:
    step = derivation.steps[index]
    production = render_tag(
        "code", f"<{step.rule.name}> → {markup.truncate_text(str(step.alternative), 80)}"
    )
    if step.position is None:
        return index + 1, "none", "", production
    name = format_codon_name(derivation, step.position) if derivation.slots else step.position + 1
    return (
        index + 1,
        f"{name}, wrap {step.wrap}" if step.wrap else name,
        _format_modulo(step),
        production,
    )


def render_derivation(derivation: Derivation, steps: int | None = None) -> Html:
    """Render the tape, the steps and the string, in full or after `steps` steps."""
    count = len(derivation.steps[:steps])
    current = None if steps is None or not count else count - 1
    indices = (
        range(count)[:_MAX_LISTED_STEPS] if steps is None else range(count)[-_MAX_LISTED_STEPS:]
    )
    rows = (_format_step_row(derivation, index) for index in indices)
    table = markup.render_left_aligned_table(["Step", "Codon", "Choice", "Replacement"], rows)
    title = "The steps" if len(indices) == count else f"{len(indices)} of the {count:,} steps"
    outcome = render_mapping_outcome(derivation) if count == len(derivation.steps) else ""
    return render_page(
        render_tag("p", render_sentential_form(derivation, count, current), class_="gl-lead"),
        render_tag("p", "" if current is None else render_step(derivation, current), " ", outcome),
        render_tape(
            derivation, count, None if current is None else derivation.steps[current].position
        ),
        render_muted(describe_tape(derivation, count), " · read codons are bold"),
        render_muted(GENOME_NOTES.get(derivation.reading.genome, "")),
        markup.render_details(title, table, open="" if count <= 12 else None),
        render_example_note(derivation.codons),
    )
