"""A quality report as HTML, and as a Matplotlib figure."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
lazy from matplotlib.ticker import MaxNLocator

from gedt_lab.association.quality import (
    MIN_CALL_RATE,
    MIN_FREQUENCY,
    MIN_HARDY_WEINBERG_P,
    SAMPLE_FLAGS,
    VARIANT_FLAGS,
    QualityReport,
)
from gedt_lab.association.relatedness import KINSHIP_DEGREES
from gedt_lab.formatting import format_share, format_truncated_list
from gedt_lab.views.markup import (
    ACCENT,
    Html,
    get_class_colour,
    render_muted,
    render_page,
    render_table,
    render_tag,
)
lazy from gedt_lab.views.figures import Figure


def render_quality(report: QualityReport) -> Html:
    """Render a quality report for a notebook cell."""
    note = render_muted(
        "Nothing was removed. The values are in .variants, .samples and .relatives."
    )
    return render_page(render_quality_summary(report), note)


def render_quality_summary(report: QualityReport) -> Html:
    """Render the number of SNPs and samples with each flag."""
    size = f"{len(report.samples):,} samples × {len(report.variants):,} SNPs"
    summary = f"{size}, {format_share(report.variants['call_rate'].mean(), 1)} of genotypes called"
    title = render_tag("b", f"Quality of {report.name} ")
    return render_tag(
        "div",
        render_tag("p", title, render_tag("span", summary, class_="gl-muted"), class_="gl-lead"),
        render_table(
            ["Flag", "Count", "Criterion", "Examples"],
            [
                *_tabulate_flags("SNPs", report.variants, VARIANT_FLAGS),
                *_tabulate_flags("Samples", report.samples, SAMPLE_FLAGS),
            ],
        ),
        render_tag("p", _describe_relatives(report)),
    )


def _tabulate_flags(noun: str, table: pd.DataFrame, flags: Mapping[str, str]) -> list[list[object]]:
    rows: list[list[object]] = []
    for flag, criterion in flags.items():
        if flag != "missing by class" or "p_missingness" in table:
            names = table.index[table["flags"].str.contains(flag, regex=False)]
            count = render_tag("b", f"{len(names):,}") if len(names) else "0"
            muted = render_tag("span", criterion, class_="gl-muted")
            rows.append([f"{noun}: {flag}", count, muted, format_truncated_list(names, 3)])
    return rows


def _describe_relatives(report: QualityReport) -> str:
    if report.kinship_threshold >= 0.5:
        return "Kinship was not estimated: it needs relatives=True and a few hundred SNPs."
    counts = report.relatives["relationship"].value_counts()
    listed = [f"{counts[degree]:,} {degree}" for degree in KINSHIP_DEGREES if degree in counts]
    text = f"Related pairs: {', '.join(listed) or 'none'}."
    if report.kinship_threshold > KINSHIP_DEGREES["second degree"]:
        text += f" These SNPs cannot detect a kinship under {report.kinship_threshold:.2f}."
    return text


def plot_quality(report: QualityReport) -> Figure:
    """Draw a histogram of each statistic, with the threshold of its flag."""
    variants, samples = report.variants, report.samples
    p_values = variants.get("p_hardy_weinberg_controls", variants["p_hardy_weinberg"])
    panels = [
        ("Minor allele frequency", "SNPs", variants["maf"], MIN_FREQUENCY),
        ("Call rate", "SNPs", variants["call_rate"], MIN_CALL_RATE),
        (
            "Hardy-Weinberg −log₁₀ p",
            "SNPs",
            -np.log10(p_values.clip(1e-300)),
            -np.log10(MIN_HARDY_WEINBERG_P),
        ),
        ("Heterozygosity", "Samples", samples["heterozygosity"], None),
        ("Call rate", "Samples", samples["call_rate"], MIN_CALL_RATE),
        ("Kinship", "Related pairs", report.relatives["kinship"], None),
    ]
    figure = Figure(8.4, 4.4)
    for axes, (label, noun, column, threshold) in zip(
        figure.subplots(2, 3).flat, panels, strict=True
    ):
        values = column.dropna().tolist()
        limits = [*values, *([] if threshold is None else [threshold])] or [0, 0.5]
        counts, edges = np.histogram(values, 30, (min(limits), max(limits)))
        axes.stairs(counts, edges, fill=True, color=get_class_colour(0))
        axes.use_sticky_edges = False
        axes.set(xlabel=label, ylabel=noun, ylim=(0, None if values else 1))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        if threshold is not None:
            axes.axvline(threshold, color=ACCENT, linestyle="--", linewidth=1)
    return figure
