"""A genome as a tape of codons. MCGE and LEAP genomes have one row per rule."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from gedt_lab.formatting import format_count
from gedt_lab.grammar import Derivation
from gedt_lab.grammar.genomes import get_codon_bits
from gedt_lab.views.markup import Html, render_div, render_row, render_tag

_PAGE_CODONS, _PAGE_FRAMES = 240, 60  # a longer genome shows only the page being read
GENOME_NOTES = {
    "mcge": "MCGE: each row is a chromosome, which one rule reads at its own pace.",
    "leap": "LEAP: each column is a frame; a rule whose slot is used leaps to the next frame.",
}


class TapePage(NamedTuple):
    """The page of a long tape. A link to another page has `data-page="<prefix><position>"`."""

    position: int | None = None  # a codon on the page; None selects the page being read
    prefix: str = ""


def render_tape(
    derivation: Derivation,
    step_count: int,
    current: int | None = None,
    css_classes: Mapping[int, str] | None = None,
    event: str = "codon",
    show_bits: bool = True,
    page: TapePage | None = None,
) -> Html:
    """Render the tape after `step_count` steps, highlighting the codon at position `current`.

    `css_classes` is keyed by position. Each cell has its position as `data-<event>`. With
    `page`, the tape is interactive, and its cells take the keyboard focus.
    """
    codons, slots, frame_size = derivation.codons, derivation.slots, len(derivation.slots) or 1
    reads = [step.position for step in derivation.steps[:step_count] if step.position is not None]
    read_counts, focus = Counter(reads), (reads or [0])[-1] if current is None else current
    focus = focus if page is None or page.position is None else page.position
    page_size = min(max(4, _PAGE_CODONS // frame_size), _PAGE_FRAMES)
    first_frame = focus // frame_size // page_size * page_size
    frames = range(-(-len(codons) // frame_size))[first_frame : first_frame + page_size]
    bit_count = get_codon_bits(codons) if show_bits and not slots else 0
    tabindex = 0 if page else None

    def render_cell(position: int) -> Html:
        if position >= len(codons):
            return Html()
        read_count, bits = read_counts[position], f"{codons[position]:0{bit_count}b}"
        value = render_tag("b" if read_count else "span", codons[position])
        badge = render_tag("sup", f"×{read_count}") if read_count > 1 else ""
        css_class = (
            f"gl-{'read' if read_count else 'unread'} {(css_classes or {}).get(position, '')}"
        )
        if position == current:
            value, css_class = render_tag("mark", value), f"{css_class} gl-now gl-follow"
        binary = render_tag("small", bits[: bit_count // 2], Html("<br>"), bits[bit_count // 2 :])
        content = render_tag("div", value, badge), binary if bit_count else ""
        return render_tag(
            "td", *content, class_=css_class, tabindex=tabindex, **{f"data_{event}": position}
        )

    def render_page_link(frame: int, text: str) -> list[Html]:
        target = f"{page.prefix if page else ''}{frame * frame_size}"
        link = render_tag("th", text, class_="gl-more", tabindex=tabindex, data_page=target)
        return [link] if 0 <= frame * frame_size < len(codons) else []

    previous, following = (
        render_page_link(first_frame - 1, "‹ more"),
        render_page_link(frames.stop, "more ›"),
    )
    numbers = (frame + 1 for frame in frames)
    rows = [render_row([*[""] * bool(slots), *previous, *numbers, *following], "th")]
    names = [render_tag("th", render_tag("code", f"<{slot}>"), class_="gl-slot") for slot in slots]
    for slot in range(frame_size):
        cells = (render_cell(frame * frame_size + slot) for frame in frames)
        rows.append(render_row([*names[slot : slot + 1], *[""] * len(previous), *cells]))
    return render_div(f"gl-tape gl-{derivation.reading.genome}", render_tag("table", *rows))


def describe_tape(derivation: Derivation, step_count: int) -> str:
    """State the genome's size, and the codons and wraps used after `step_count` steps."""
    codons, steps = derivation.codons, derivation.steps[:step_count]
    read_count = len({step.position for step in steps} - {None})
    wrap_count = max((step.wrap for step in steps), default=0)
    return (
        f"{format_count(len(codons), 'codon')} of {get_codon_bits(codons)} bits · "
        f"{read_count:,} read · {len(codons) - read_count:,} unused · "
        f"{wrap_count} of {format_count(derivation.reading.wraps, 'wrap')}"
    )
