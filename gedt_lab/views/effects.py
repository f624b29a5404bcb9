"""An effect as HTML: a row per genotype, and the tests of the interaction."""

from math import floor, log10

import numpy as np

from gedt_lab.association.effects import Effect
from gedt_lab.formatting import format_count, format_label, format_share, format_truncated_list
from gedt_lab.views.markup import Html, format_number, render_page, render_table, render_tag
from gedt_lab.views.p_values import format_p_value

_TEST_LABELS = {
    "association": "Any association",
    "interaction": "Interaction, logit scale",
    "interaction_risk": "Interaction, risk scale",
    "product": "Product of the levels",
    "trend": "Linear trend",
}


def format_estimate(value: float) -> str:
    """Three significant digits, with no exponent from 10⁻⁷ to 10⁶."""
    if value == 0 or not np.isfinite(value):
        return {0: "0", np.inf: "∞"}.get(value, "–")
    if 1e-7 < abs(value) < 1e-3:
        return format_number(value, f".{2 - floor(log10(abs(value)))}f")
    return (f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:#.3g}").replace("-", "−")


def get_test_label(effect: Effect, test: str) -> str:
    return "Interaction" if test == "interaction" and effect.case is None else _TEST_LABELS[test]


def describe_outcome(effect: Effect) -> str:
    """The outcome's name, with the case label unless that is 1 or True."""
    is_implied = effect.case is None or effect.case == 1
    return effect.outcome if is_implied else f"{effect.outcome} = {format_label(effect.case)}"


def render_effect(effect: Effect) -> Html:
    title = render_tag("b", f"{' × '.join(effect.variables)} and {describe_outcome(effect)}")
    return render_page(
        render_tag("p", title, class_="gl-lead"),
        render_tag(
            "div", render_effect_table(effect), render_effect_tests(effect), class_="gl-row"
        ),
        render_effect_notes(effect),
    )


def render_effect_table(effect: Effect) -> Html:
    is_binary = effect.case is not None
    rows = []
    for levels, row in zip(effect.levels, effect.table.itertuples(), strict=True):
        estimate = format_estimate(row.odds_ratio if is_binary else row.difference)
        interval = f"{estimate} ({format_estimate(row.low)} to {format_estimate(row.high)})"
        interval = "reference" if levels == effect.reference else interval
        if is_binary:
            cells = [f"{row.cases:,}", f"{row.controls:,}", format_share(row.risk)]
        else:
            cells = [f"{row.samples:,}", format_estimate(row.mean)]
        rows.append([*effect.format_levels(levels), *cells, interval, format_p_value(row.p)])
    header = ["Cases", "Controls", "Risk"] if is_binary else ["Samples", "Mean"]
    header.append(f"{'Odds ratio' if is_binary else 'Difference'} (95% CI)")
    table = render_table([*effect.variables, *header, "p"], rows)
    return render_tag("div", table, class_="gl-statistics")


def render_effect_tests(effect: Effect) -> Html:
    rows = [
        (
            get_test_label(effect, row.Index),
            row.df,
            format_p_value(row.p) if row.df else "untestable",
        )
        for row in effect.tests.itertuples()
    ]
    return render_tag("div", render_table(["Test", "df", "p"], rows), class_="gl-statistics")


def render_effect_notes(effect: Effect) -> Html:
    covariates = format_truncated_list(effect.summarise_covariates(), 12)
    notes = [f"Adjusted for {covariates}." if covariates else "Not adjusted for any covariate."]
    if effect.excluded_count:
        notes.append(
            f"{format_count(effect.excluded_count, 'sample')} with a missing value excluded."
        )
    if effect.case is not None:
        notes.append("Risk is the share of cases in these samples, not in the population.")
    notes.append("Intervals and p-values assume unrelated samples and variables chosen in advance.")
    return render_tag("p", " ".join(notes), class_="gl-muted gl-footnote")
