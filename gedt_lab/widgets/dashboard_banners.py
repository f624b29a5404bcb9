"""The banner of the Evolution view: what to do, how far the run is, or the verdict."""

from collections.abc import Iterable
from typing import Any

from sklearn.metrics import r2_score, roc_auc_score

from gedt_lab.association.verdicts import (
    describe_model,
    exceeds_chance,
    is_finding,
    omits_findings,
)
from gedt_lab.datasets.outcome import encode_classes
from gedt_lab.evaluation.folds import ignore_unseen_values
from gedt_lab.formatting import format_share
from gedt_lab.trees.confusion import ConfusionMatrix
from gedt_lab.trees.descriptions import get_class_names
from gedt_lab.views.markup import Html, format_number, render_tag
from gedt_lab.views.model_summary import render_banner
from gedt_lab.widgets.background_run import Snapshot
from gedt_lab.widgets.controls import render_button
from gedt_lab.widgets.data_split import Rows
from gedt_lab.widgets.result import Result, find_kind

_SEARCH_HELP = {
    "guided": "The guided search ranks models by evidence and adds local moves, so it finds "
    "interactions that give evolution no fitness gradient.",
    "classic": "The classic search is plain evolution: selection, crossover and mutation alone.",
}


def render_idle_banner(estimator: Any, training: Rows | None, is_grammar_unusable: bool) -> Html:
    if training is None:
        return render_banner("No data yet.", ["Load some with an outcome, and then press Run."])
    if is_grammar_unusable:
        advice = "Choose a network here if it derives those, or else another grammar."
        return render_banner("The edited grammar does not derive decision trees.", [advice])
    grammar = "the edited grammar" if estimator.grammar else "a grammar that suits the data"
    headline = f"Press Run to evolve a model on {len(training.y):,} training samples."
    return render_banner(headline, [_SEARCH_HELP.get(estimator.search, ""), f"It uses {grammar}."])


def render_progress_banner(snapshot: Snapshot | None, status: str) -> Html:
    if snapshot is None:
        text = "This takes longer on large data, and on the first use after installing."
        note = render_tag("span", text, class_="gl-delayed")
        return render_banner("Preparing the first generation…", [note])
    history = snapshot.model.history_
    progress = f"generation {len(history) - 1:,} of {snapshot.planned_generations - 1:,}"
    headline = f"Paused at {progress}." if status == "paused" else f"Running: {progress}."
    name, fitness = snapshot.fitness_scale.name, history["best_fitness"].iloc[-1]
    best = f"{name} of the best so far: {fitness:.3g}."
    return render_banner(headline, [best, "Held-out scores appear when the run ends."])


def render_result_banner(result: Result, earlier_results: Iterable[Result]) -> Html:
    """Render the verdict, the scores on unseen or loaded rows, and the model's origin."""
    headline, *sentences = describe_model(result.model)
    if result.is_opened:
        headline = f"On its own training data: {headline[0].lower()}{headline[1:]}"
    scores = describe_scores(result.model.phenotype_, result)
    sentences.append(render_tag("b", scores, class_="gl-held-out"))
    if scores and find_kind(result.model) == "additive":
        sentences += _render_single_tree_scores(result, earlier_results)
    sentences.append(render_tag("span", result.description, class_="gl-muted"))
    if can_fit_more_findings(result):
        sentences.append(render_button("Fit all findings", "fit_findings", title="One tree each"))
    if result.is_opened and result.split:
        note = "No sample counts as held out: any that trained it make these scores too high."
        sentences.append(render_tag("span", note, class_="gl-muted"))
    banner = render_banner(headline, sentences, is_finding(result.model.evidence_))
    return Html(render_data_error(result) + banner)


def _render_single_tree_scores(result: Result, earlier_results: Iterable[Result]) -> list[Html]:
    """Render the scores of the latest single tree that was evolved on the same rows, if any."""
    for earlier in earlier_results:
        if earlier.split is result.split and find_kind(earlier.model) == "tree":
            scores = describe_scores(earlier.model.phenotype_, earlier, "The single tree")
            return [render_tag("span", scores, class_="gl-baseline-scores")]
    return []


def can_fit_more_findings(result: Result) -> bool:
    """Whether an evolved model leaves out findings that an additive model could hold."""
    model, kind = result.model, find_kind(result.model)
    if result.is_opened or kind == "additive" or len(model.phenotype_.classes) > 2:
        return False
    return omits_findings(model)


def render_data_error(result: Result) -> Html:
    """Render why the loaded data do not fit an opened model, if they do not."""
    text = f"The opened model is kept, but it cannot be applied to these data. {result.data_error}"
    text += " To close the model, press Reset in the Evolution tab."
    return render_tag("p", text, class_="gl-note", role="alert") if result.data_error else Html()


def describe_scores(phenotype: Any, result: Result, prefix: str = "") -> str:
    """State the scores on the held-out rows or, for an opened model, on all loaded rows."""
    split, name = result.split, "loaded" if result.is_opened else "held-out"
    rows = split and (split.training if result.is_opened else split.held_out)
    if not rows or not len(rows.y):
        return ""
    with ignore_unseen_values():
        predicted = phenotype.predict(rows.X)
        probabilities = phenotype.predict_proba(rows.X) if len(phenotype.classes) == 2 else None
    prefix = prefix or f"On {len(rows.y):,} {name} samples"
    if not phenotype.classes:
        return f"{prefix}: R² is {format_number(r2_score(rows.y, predicted), '.3f')}."
    matrix = ConfusionMatrix.of(rows.y, predicted, phenotype.classes)
    sizes = zip(get_class_names(phenotype.classes), matrix.counts.sum(axis=1), strict=True)
    if absent := [label for label, size in sizes if not size]:
        return f"{prefix}, balanced accuracy is undefined: none is of the class “{absent[0]}”."
    scores = f"balanced accuracy {format_share(matrix.balanced_accuracy, 1)}"
    if probabilities is not None:
        scores += f", sensitivity {format_share(matrix.sensitivity, 1)}"
        scores += f", specificity {format_share(matrix.specificity, 1)}"
        is_case = encode_classes(rows.y, phenotype.classes)
        scores += f", AUC {roc_auc_score(is_case, probabilities[:, 1]):.3f}"
    caveat = "" if exceeds_chance(matrix.counts) else " That is no better than chance."
    return f"{prefix}: {scores}.{caveat}"
