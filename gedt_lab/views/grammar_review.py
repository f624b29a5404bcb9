"""The grammar editor's panels: diagnostics, productions, sample phenotypes and the forecast."""

from gedt_lab.errors import GrammarError
from gedt_lab.formatting import format_count
from gedt_lab.grammar.example import SAMPLE_GENOMES
from gedt_lab.trees.drafts import GrammarReview
from gedt_lab.views.genome_changes import render_genome_card
from gedt_lab.views.grammar import render_forecast_table, render_production_list
from gedt_lab.views.markup import Html, render_div, render_heading, render_page, render_tag

_MAX_WARNINGS = 8


def _render_diagnostic(
    sign: str, line: int | None, column: int | None, message: str, css_class: str
) -> Html:
    """Render a message, with its source location as `data-place` if it has one."""
    prefix, location = (
        (sign, None) if line is None else (f"{sign} Line {line}:", f"{line}:{column}")
    )
    return render_tag(
        "p", render_tag("b", prefix), " ", message, class_=css_class, data_place=location
    )


def render_error(error: GrammarError, *details: object) -> Html:
    """Render a grammar error above `details`."""
    diagnostic = _render_diagnostic("✕", error.line, error.column, error.cause, "gl-error")
    return render_div("gl-remarks", diagnostic, render_div("gl-muted", *details))


def render_warnings(review: GrammarReview) -> Html:
    """Render a valid grammar's summary and warnings."""
    language = "decision trees" if review.trees else "text other than decision trees"
    summary = f"{format_count(len(review.grammar.rules), 'rule')}, which spell {language}."
    elements = [_render_diagnostic("✓ Valid:", None, None, summary, "gl-valid")]
    for line, message in review.warnings[:_MAX_WARNINGS]:
        elements.append(_render_diagnostic("!", line, 1, message, "gl-warning"))
    if (omitted_count := len(review.warnings) - _MAX_WARNINGS) > 0:
        elements.append(render_tag("p", f"… and {omitted_count:,} more."))
    return render_div("gl-remarks", *elements)


def render_sections(review: GrammarReview, stale: bool, linked: bool) -> list[Html]:
    """Render the choices, samples and forecast. They are `stale` while the text has an error."""
    cards = (
        render_genome_card(f"Genome {index + 1}", derivation, data_sample=index, tabindex=0)
        for index, derivation in enumerate(map(review.grammar.derive, SAMPLE_GENOMES))
    )
    hint = "the same four genomes always, so any change is the edit's doing"
    sections = [
        ("Choices", "the remainder picks one", render_production_list(review.grammar)),
        ("Samples", hint + "; click to step through one" * linked, render_div("gl-cards", *cards)),
        ("Forecast", "what random genomes become", render_forecast_table(review.forecast)),
    ]
    css_class = "gl-stale" * stale + " gl-linked" * linked
    return [
        render_div(
            css_class, render_heading(title, "last valid grammar" if stale else caption), body
        )
        for title, caption, body in sections
    ]


def render_review(review: GrammarReview) -> Html:
    """Render a grammar review for a notebook cell."""
    return render_page(render_warnings(review), render_forecast_table(review.forecast))
