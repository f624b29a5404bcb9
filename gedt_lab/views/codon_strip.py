"""An evolved genome in one compact row: each codon's last digits, above what it selects."""

from collections.abc import Collection, Mapping

from gedt_lab.grammar import Derivation, Step
from gedt_lab.views.markup import Html, render_div, render_muted, render_tag, truncate_text

_MAX_CODONS, _UNREAD_CODONS = 150, 3


def render_codon_strip(
    derivation: Derivation,
    colours: Mapping[int, str] | None = None,
    marked: Collection[int] = (),
    cut: int | None = None,
    captions: Mapping[int, str] | None = None,
) -> Html:
    """Render the codons that are read, and the first few that are not.

    Parameters
    ----------
    derivation : Derivation
    colours, captions : mapping of int to str, optional
        A background colour (#rrggbb) and a caption, by position.
    marked : collection of int
        The positions to outline.
    cut : int, optional
        Draw a cut before this position.
    """
    codons, colours, captions = derivation.codons, colours or {}, captions or {}
    steps = {
        step.position: step for step in reversed(derivation.steps) if step.position is not None
    }
    count = min(max(*steps, cut or 0, 0) + 1 + _UNREAD_CODONS, len(codons), _MAX_CODONS)
    focus, cells = min(marked, default=cut), []
    for position, codon in enumerate(codons[:count]):
        label, tooltip = _describe_choice(steps.get(position))
        cell = render_tag(
            "span",
            render_tag("small", codon if codon < 1000 else f"…{codon % 1000:03}"),
            label,
            render_tag("small", captions.get(position, "\xa0")) if captions else "",
            class_="gl-unread" * (position not in steps)
            + " gl-marked" * (position in marked)
            + " gl-follow" * (position == focus),
            style=f"background-color: {colours[position]}55" if position in colours else None,
            title=f"Codon {position + 1}: {tooltip}",
        )
        cells.append(cell)
    if cut is not None and cut <= count:
        cells.insert(cut, render_tag("i", class_="gl-cut", title="The cut point"))
    remainder = f"+{len(codons) - count:,} more" * (count < len(codons))
    return render_div("gl-strip", *cells, render_muted(remainder, tag="em"))


def _describe_choice(step: Step | None) -> tuple[Html, str]:
    """Return a codon's label (its terminals, or else the production's index) and tooltip."""
    if step is None:
        return render_tag("code", "·"), "not read"
    if step.alternative.nonterminals:
        return render_tag("code", f"→{step.choice}"), repr(step)[:300]
    return render_tag("b", truncate_text(str(step.alternative), 10).strip() or "␣"), repr(step)[
        :300
    ]
