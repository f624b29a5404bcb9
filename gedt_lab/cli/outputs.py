"""The contents of the files that `run` writes."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gedt_lab.association.effects_findings import tabulate_result_files
from gedt_lab.association.verdicts import describe_model
from gedt_lab.cli.files import format_sample_csv
from gedt_lab.formatting import format_share
from gedt_lab.protocols import FittedModel
from gedt_lab.spreadsheet import format_csv
from gedt_lab.storage import dumps
from gedt_lab.views.report import Analysis, render_report_page
from gedt_lab.views.validation import describe_validation


def render_result_files(analysis: Analysis, per_fold: bool) -> Iterator[tuple[str, str]]:
    """Yield each file's name and text. What cannot be derived is first, in case the disk fills.

    After an interruption, the final model or all the folds may be absent.
    """
    validation, model = analysis.validation, analysis.validation.model
    if model is not None:
        yield "model.json", dumps(model)
    if validation.models:
        yield "folds.csv", _format_table(validation.folds)
    if analysis.permutation:
        yield "permutations.csv", _format_table(analysis.permutation.table)
    if validation.models:
        yield "analysis.json", dumps(validation)
        yield "consistency.csv", _format_table(validation.consistency.to_frame())
        yield "predictions.csv", format_sample_csv(validation.predictions)
    if comparison := analysis.comparison:
        *_, alternative = comparison.validations.values()
        yield "alternative-model.json", dumps(alternative.model)
        yield "comparison.csv", format_csv(comparison.table, index=True)
    if model is not None:
        yield from _render_model_files(analysis, model)
    if per_fold and validation.models:
        yield "summary.txt", "\n".join(_iter_summary_lines(analysis)) + "\n"
        for number, fold_model in enumerate(validation.models, 1):
            yield f"fold-{number}-log.csv", format_csv(fold_model.history_)
            yield f"fold-{number}.svg", _render_svg(analysis.draw(fold_model.phenotype_))
    if model is not None and validation.models:
        yield "report.html", render_report_page(analysis)


def _render_model_files(analysis: Analysis, model: Any) -> Iterator[tuple[str, str]]:
    yield "history.csv", format_csv(model.history_)
    yield "front.csv", _format_table(_tabulate_front(model))
    if hasattr(model, "interactions_"):
        yield "interactions.csv", _format_table(model.interactions_)
    caveat = "" if model.evidence_ > 0 else f"{describe_model(model)[0]}\n\n"
    for name, text in model.phenotype_.export_files().items():
        yield name, caveat + text if name == "rules.txt" else text
    yield (
        f"{model.phenotype_.noun.replace(' ', '-')}.svg",
        _render_svg(analysis.draw(model.phenotype_)),
    )
    for name, table in tabulate_result_files(model, analysis.data.X, analysis.data.y).items():
        yield f"{name}.csv", format_csv(table)


def _tabulate_front(model: FittedModel) -> pd.DataFrame:
    rows = [
        (c.variables, c.evidence, c.training_score, c is model.best_, str(c.phenotype))
        for c in model.front_.values()
    ]
    columns = ["variables", "evidence", "train_score", "chosen", model.phenotype_.noun]
    return pd.DataFrame(rows, pd.Index(model.front_, name="size"), columns)


def _iter_summary_lines(analysis: Analysis) -> Iterator[str]:
    """Yield the lines of ATHENA's summary: each fold's variables, scores and formula."""
    validation = analysis.validation
    yield " ".join(describe_validation(validation))
    for fold, model in zip(validation.folds.itertuples(), validation.models, strict=True):
        yield f"\nFold {fold.Index}\n  Variables: {', '.join(fold.variables) or 'none'}"
        yield f"  Training: {fold.train_score:.4f} ({format_share(fold.train_missing, 1)} missing)"
        yield f"  Testing: {fold.test_score:.4f} ({format_share(fold.test_missing, 1)} missing)"
        yield f"  {model.phenotype_.noun.capitalize()}: {model.phenotype_}"
    yield "\nFolds that use each variable"
    yield from (f"  {name}: {count}" for name, count in validation.consistency.items())


def _format_table(table: pd.DataFrame) -> str:
    """Format a table and its index as CSV, with the names in a cell separated by semicolons."""
    joined = table.map(lambda v: "; ".join(map(str, v)) if isinstance(v, tuple | list) else v)
    return format_csv(joined, index=True)


def _render_svg(graph: Any) -> str:
    return graph.pipe(format="svg", encoding="utf-8")
