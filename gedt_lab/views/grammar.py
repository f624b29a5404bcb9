"""A grammar as a table of productions, and the forecast of what random genomes map to."""

from itertools import pairwise

from gedt_lab.formatting import format_share
from gedt_lab.grammar import Alternative, Grammar, Rule
from gedt_lab.grammar.forecast import Forecast
from gedt_lab.views import markup
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_tag

_MAX_RULES = 100
_BIN_LABELS = {"0 tests": "a lone leaf", "1 tests": "1 test", "1 codons read": "1 codon read"}


def _select_alternatives(rule: Rule, chosen: int | None = None) -> list[int | None]:
    """Select the indices of the alternatives to list, with None for each omitted range."""
    count = len(rule.alternatives)
    indices = range(count) if count <= 10 else sorted({0, 1, 2, count - 1, chosen or 0})
    selected: list[int | None] = []
    for previous, index in pairwise([-1, *indices]):
        selected += [index] if index == previous + 1 else [None, index]
    return selected


def _render_symbols(alternative: Alternative) -> Html:
    """Render an alternative with its terminals in bold."""
    if not str(alternative).strip():
        return render_tag("em", "a space" if alternative.symbols else "nothing")
    symbols = (
        render_tag("b", markup.truncate_text(symbol, 120)) if isinstance(symbol, str) else symbol
        for symbol in alternative.symbols[:60]
    )
    return render_tag("code", *symbols, " …" * (len(alternative.symbols) > 60))


def render_alternatives(
    rule: Rule, chosen: int | None = None, as_buttons: bool = False
) -> list[Html]:
    """Render a rule's numbered alternatives, highlighting `chosen`. Buttons have `data-answer`."""

    def render_alternative(index: int | None) -> Html:
        if index is None:
            return render_tag("span", "…")
        content = render_tag("i", index), _render_symbols(rule.alternatives[index])
        if as_buttons:
            return render_tag("button", *content, class_="gl-choice", data_answer=index)
        return render_tag(
            "span", *content, class_="gl-choice" + " gl-now gl-follow" * (index == chosen)
        )

    return list(map(render_alternative, _select_alternatives(rule, chosen)))


def _reads_codon(grammar: Grammar, rule: Rule) -> bool:
    return len(rule.alternatives) > 1 or grammar.reading.consumption == "eager"


def _render_omitted_rules(grammar: Grammar) -> Html:
    count = len(grammar.rules) - _MAX_RULES
    return render_tag("p", f"… and {count:,} more rules.") if count > 0 else Html()


def render_production_list(grammar: Grammar) -> Html:
    """Render each rule's alternatives on one line, for a narrow column."""
    rows = []
    for rule in list(grammar.rules.values())[:_MAX_RULES]:
        modulo = (
            f"codon mod {len(rule.alternatives)}" if _reads_codon(grammar, rule) else "no codon"
        )
        name = render_tag("code", f"<{rule.name}>")
        rows.append(render_tag("div", name, render_tag("em", modulo), *render_alternatives(rule)))
    return render_div("gl-choice-list", *rows, _render_omitted_rules(grammar))


def render_grammar(grammar: Grammar) -> Html:
    """Render each alternative beside the remainder that selects it."""
    rows: list[tuple[object, ...]] = []
    for rule in list(grammar.rules.values())[:_MAX_RULES]:
        count, name = len(rule.alternatives), render_tag("code", f"<{rule.name}>")
        for index in _select_alternatives(rule):
            if index is None:
                source = ", from the data" * (rule.name in grammar.data_rules)
                rows.append(("", "⋮", render_tag("em", f"{count:,} in all{source}")))
                continue
            modulo = (
                f"mod {count} = {index}"
                if _reads_codon(grammar, rule)
                else render_tag("em", "no codon")
            )
            rows.append(("" if index else name, modulo, _render_symbols(rule.alternatives[index])))
    table = markup.render_left_aligned_table(["Rule", "Codon", "Alternative"], rows)
    unreachable = ", ".join(f"<{rule.name}>" for rule in grammar.unreachable)
    note = unreachable and render_tag("p", f"Never reached: {unreachable}")
    return render_page(render_div("gl-choices", table, _render_omitted_rules(grammar)), note)


def _bin_sizes(forecast: Forecast) -> dict[str, float]:
    """Sum the shares of sizes into at most six bins of doubling width, keyed by label."""
    sizes, low = forecast.sizes, int(min(forecast.sizes.index, default=0))
    bins: dict[str, float] = {}
    while low <= max(sizes.index, default=-1):
        is_last = len(bins) == 5
        high = int(sizes.index.max()) if is_last else max(low, 2 ** low.bit_length() - 1)
        span = f"{low} or more" if is_last else str(low) if low == high else f"{low}–{high}"
        label = f"{span} {sizes.name}"
        bins[_BIN_LABELS.get(label, label)], low = float(sizes.loc[low:high].sum()), high + 1
    return bins


def render_forecast_table(forecast: Forecast) -> Html:
    """Render the distribution of phenotype sizes, and the invalid share."""
    rows = []
    for label, share in (_bin_sizes(forecast) | {"invalid": forecast.invalid}).items():
        colour = markup.MUTED if label == "invalid" else markup.get_class_colour(0)
        # The style is inline because an untrusted notebook strips the stylesheet.
        style = f"width: {500 * share:.0f}px; height: 12px; background-color: {colour}"
        rows.append((label, format_share(share), render_tag("div", style=style)))
    note = "With codons enough, every derivation would end."
    if forecast.endless >= 0.0005:
        endless = format_share(forecast.endless, 1)
        note = f"However many codons there are, {endless} of derivations never end."
    caption = f"Of {forecast.genomes:,} random genomes of {forecast.codons:,} codons. {note}"
    return render_div(
        "gl-forecast", markup.render_left_aligned_table([], rows), render_muted(caption)
    )


def render_forecast(forecast: Forecast) -> Html:
    """Render a forecast for a notebook cell."""
    return render_page(render_forecast_table(forecast))
