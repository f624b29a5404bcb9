"""Cross-validation: the held-out score of a whole search, and the stability of its variables."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import roc_auc_score

from gedt_lab import display
from gedt_lab.datasets.dataset import Dataset
from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import align_outcome
from gedt_lab.errors import DataError
from gedt_lab.evaluation.folds import (
    FOLD_COLUMNS,
    Fold,
    compute_test_score,
    count_variables,
    get_score_name,
    ignore_unseen_values,
    run_fold,
    run_split,
)
from gedt_lab.evaluation.grouping import find_shared_samples
from gedt_lab.evaluation.introspection import (
    clone_with_seed,
    fit_quietly,
    get_final_estimator,
    resolve_seed,
)
from gedt_lab.evaluation.parallel import choose_job_count, draw_seeds, run_parallel_jobs
from gedt_lab.evaluation.samples import Samples, Split
from gedt_lab.evaluation.shared_screens import build_shortlists
from gedt_lab.formatting import format_truncated_list
from gedt_lab.trees.confusion import ConfusionMatrix


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """The result of `cross_validate`.

    Attributes
    ----------
    folds : DataFrame
        Each fold's variables, scores, sizes and shares of missing values, numbered from 1.
    test_score : float
        The mean held-out score.
    scoring : str
        The name of the score.
    predictions : DataFrame
        A row for each held-out sample, in the data's order.
    classes : tuple
        The class labels, with the case last; empty for a regressor.
    models : list of estimators
        The folds' fitted models.
    model : estimator
        The model fitted to all the samples. In a partial result it may be None.
    seed : int
        The `random_state` that repeats it.
    notes : list of str
        Sentences on duplicates, families and unfinished folds.
    """

    folds: pd.DataFrame
    test_score: float
    scoring: str
    predictions: pd.DataFrame
    classes: tuple[Any, ...]
    models: list[Any]
    model: Any
    seed: int
    notes: list[str] = field(default_factory=list)

    @property
    def train_score(self) -> float:
        """The mean of the folds' training scores."""
        return float(self.folds["train_score"].mean())

    @cached_property
    def fold_aucs(self) -> pd.Series:
        """Each fold's held-out AUC; NaN without probabilities, or unless it has both classes."""
        aucs = pd.Series(np.nan, self.folds.index, name="auc")
        if "case_probability" in self.predictions:
            for number, rows in self.predictions.groupby("fold"):
                if rows["outcome"].nunique() == 2:
                    is_case = rows["outcome"] == self.classes[1]
                    aucs[number] = roc_auc_score(is_case, rows["case_probability"])
        return aucs

    @property
    def auc(self) -> float | None:
        """The folds' mean held-out AUC; None if no fold has one."""
        aucs = self.fold_aucs.dropna()
        return float(aucs.mean()) if len(aucs) else None

    @property
    def consistency(self) -> pd.Series:
        """How many folds use each variable, descending. A proxy counts as its lead SNP."""
        counts = count_variables(self._list_fold_loci())
        return pd.Series(counts, dtype=int, name="folds").rename_axis("variable")

    @property
    def set_consistency(self) -> pd.Series:
        """The number of folds that use exactly each set of variables; () is a constant model."""
        counts = dict(Counter(tuple(sorted(v)) for v in self._list_fold_loci()).most_common())
        sets = pd.Index(list(counts), name="variables", tupleize_cols=False)
        return pd.Series(list(counts.values()), sets, name="folds")

    @property
    def confusion(self) -> ConfusionMatrix:
        """The confusion matrix of the pooled held-out predictions."""
        if not self.classes:
            raise AttributeError("A regressor has no confusion matrix; see `predictions`.")
        return ConfusionMatrix.of(
            self.predictions.outcome, self.predictions.predicted, self.classes
        )

    def _list_fold_loci(self) -> list[list[str]]:
        """List each fold's variables, with one name for a locus: the first model's lead SNP."""
        leads: dict[str, str] = {}
        for model in [self.model, *self.models]:
            for snp, lead in getattr(get_final_estimator(model), "loci_", {}).items():
                leads.setdefault(snp, leads.get(lead, lead))
        return [
            list(dict.fromkeys(leads.get(v, v) for v in names)) for names in self.folds["variables"]
        ]

    def plot(self) -> Any:
        """Plot each fold's scores and the variables' consistency, as a matplotlib figure."""
        return display.plot_validation(self)

    def __repr__(self) -> str:
        counts = format_truncated_list(f"{name} ({n})" for name, n in self.consistency.items())
        score = f"{self.scoring} {self.test_score:.3f} over {len(self.folds)} fold(s)"
        return f"<Held-out {score}; variables: {counts or 'none'}>"

    def _repr_html_(self) -> str:
        return display.render_validation(self)


def cross_validate(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = 10,
    *,
    test: Any = None,
    groups: Any = None,
    scoring: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> CrossValidation:
    """Repeat the whole search in each fold, and once more on all the samples.

    Parameters
    ----------
    model : estimator
        Any scikit-learn estimator, Pipeline or parameter search. It is cloned.
    X, y : array-like
        The predictors and the outcome.
    cv : int, splitter or iterable of splits, default 10
        An integer gives shuffled folds, stratified for a classifier.
    test : Dataset or (X, y), optional
        A test set to score in place of folds. Its cases may be spelled differently. It is refused
        if it shares a sample with `X`, by ID or by near-identical genotypes.
    groups : array-like or False, optional
        A label for each sample. No group is split between folds. The default is the file's family
        IDs, if any; False ignores them. Duplicate samples always stay together.
    scoring : str or callable, optional
        A scikit-learn scorer. The default is balanced accuracy, or r² for a regressor.
    random_state : int, Generator or RandomState, optional
        The default is the model's own seed.
    n_jobs : int, optional
        The number of concurrent fits. The result is the same for any value.
    progress : bool, default True
        Whether to show a progress bar.

    Returns
    -------
    CrossValidation

    Raises
    ------
    KeyboardInterrupt
        On Ctrl-C. If any fit had finished, the exception's `partial_result` is a `CrossValidation`
        of those fits. The same holds for an error in a fold.
    """
    samples, seed = Samples.from_arrays(model, X, y), resolve_seed(model, random_state)
    name, final = get_score_name(scoring, samples.classes), clone_with_seed(model, seed, True)
    if test is not None:
        function = partial(run_fold, final, samples, _check_test_set(test, samples), scoring)
        (fold,) = run_parallel_jobs(function, [()], "fit", n_jobs, progress)
        return _summarise_folds([fold], None, fold.model, name, samples.classes, seed, [])
    splits, notes = samples.make_splits(cv, seed, groups), samples.describe_grouping(cv, groups)
    jobs = [(None, seed), *enumerate(draw_seeds(seed, len(splits)))]
    n_jobs = choose_job_count(n_jobs, samples.X.size)
    finished: dict[int, Any] = {}  # the final model at index 0, then the folds

    def summarise_finished() -> CrossValidation:
        indices = sorted(finished.keys() - {0})
        folds, rows = [finished[i] for i in indices], [splits[i - 1][1] for i in indices]
        return _summarise_folds(folds, rows, finished.get(0), name, samples.classes, seed, notes)

    try:
        with ignore_unseen_values():
            shortlists = build_shortlists(final, samples, splits, n_jobs, progress)
            function = partial(_fit_fold_or_final, final, samples, scoring, splits, shortlists)
            run_parallel_jobs(function, jobs, "fit", n_jobs, progress, finished)
    except BaseException as error:
        if finished:
            notes.append(f"Only {len(finished.keys() - {0})} of {len(splits)} folds finished.")
            vars(error)["partial_result"] = summarise_finished()
            error.add_note(f"{notes[-1]} This exception's partial_result holds the finished fits.")
        raise
    return summarise_finished()


def _fit_fold_or_final(
    model: Any,
    samples: Samples,
    scoring: Any,
    splits: list[Split],
    shortlists: list[Any],
    index: int | None,
    seed: int,
) -> Any:
    if index is None:
        return fit_quietly(clone_with_seed(model, seed, keep_existing=True), samples.X, samples.y)
    return run_split(model, samples, scoring, splits[index], seed, shortlists[index])


def _summarise_folds(
    folds: list[Fold],
    test_rows: list[np.ndarray] | None,
    model: Any,
    score_name: str,
    classes: tuple[Any, ...],
    seed: int,
    notes: list[str],
) -> CrossValidation:
    """Pool the folds. `test_rows` gives the position in the data of each fold's predictions."""
    numbers = pd.RangeIndex(1, len(folds) + 1, name="fold")
    table = pd.DataFrame([fold.summary for fold in folds], numbers, FOLD_COLUMNS)
    pooled, score = pd.DataFrame(columns=["outcome", "predicted"]), np.nan
    if folds:
        pooled = pd.concat(fold.predictions for fold in folds)
        is_default = score_name == get_score_name(None, classes)
        score = compute_test_score(folds, classes, None if is_default else score_name)
    pooled.insert(0, "fold", numbers.repeat(table["test_samples"].astype(int)))
    if test_rows:
        pooled = pooled.take(np.argsort(np.concatenate(test_rows), kind="stable"))
    predictions, models = pooled.rename_axis("sample"), [fold.model for fold in folds]
    return CrossValidation(
        table, score, score_name, predictions, classes, models, model, seed, notes
    )


def _check_test_set(test: Any, train: Samples) -> Samples:
    """Validate a test set, and spell its outcome with the training set's labels."""
    if not isinstance(test, Dataset) and not (isinstance(test, tuple | list) and len(test) == 2):
        raise DataError("test must be a Dataset, or a pair (X, y).")
    dummy = DummyClassifier() if train.classes else DummyRegressor()  # has no `case` of its own
    samples = Samples.from_arrays(dummy, *((test.X, test.y) if isinstance(test, Dataset) else test))
    frames = [to_frame(part.X) for part in (train, samples)]
    if len(train.names) == len(samples.names) and np.ndarray in (type(train.X), type(samples.X)):
        frames[1] = frames[1].set_axis(train.names, axis=1)  # arrays match by position
    with ignore_unseen_values():
        shared = find_shared_samples(*frames)
    if len(shared):
        raise DataError(
            f"The test set holds {len(shared):,} of the training samples, with the same ID or "
            f"near-identical genotypes: {format_truncated_list(shared)}. Remove them."
        )
    if not train.classes:
        return samples
    return replace(samples, y=align_outcome(samples.y, train.classes, train.y.attrs.get("written")))
