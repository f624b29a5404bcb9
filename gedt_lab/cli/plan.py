"""From `run`'s options, or an ATHENA parameter file, to data, an estimator and its validation."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from gedt_lab.cli.files import READER_OPTIONS, read_data, select_given_options
from gedt_lab.cli.options import SETTINGS
from gedt_lab.datasets import Dataset
from gedt_lab.datasets.messages import render_message
from gedt_lab.datasets.outcome import is_continuous
from gedt_lab.errors import DataError, EvolutionError, suggest_name
from gedt_lab.estimators.registry import MODEL_KINDS
lazy from gedt_lab.estimators.athena import read_parameters  # it imports matplotlib

DEFAULT_FOLD_COUNT = 10
_TEST_OPTIONS = "test_phenotypes", "test_outcome", "test_case"


class Plan(NamedTuple):
    """What `run` fits, how it validates the fit, and where it writes."""

    data: Dataset
    estimator: Any
    cv: int
    test: Dataset | None
    seed: int
    out: str | None
    scoring: str | None = None
    draw: Callable[[Any], Any] = lambda phenotype: phenotype.to_graphviz()
    groups: Any = None
    label: str = ""  # of the estimator's kind
    alternative: tuple[str, Any] | None = None  # a label and an estimator for omitted findings


def make_plan(options: Namespace) -> Plan:
    """Build the plan. Command-line options override a parameter file."""
    plan = _plan_parameter_file(options) if options.param_file else _plan_data_file(options)
    plan = plan._replace(**select_given_options(options, ("cv", "seed", "out")))
    if options.cv is not None:
        plan = plan._replace(test=None)
    settings = {"random_state": plan.seed} | select_given_options(
        options, [*SETTINGS, "covariates"]
    )
    settings |= dict(options.set or ())
    known = plan.estimator.get_params()
    for name in settings.keys() - known.keys():
        raise EvolutionError(
            f"{type(plan.estimator).__name__} has no setting {name}.{suggest_name(name, known)}"
        )
    plan.estimator.set_params(**settings)
    if plan.alternative:
        estimator = plan.alternative[1]
        shared = settings.keys() & estimator.get_params().keys()
        estimator.set_params(**{name: settings[name] for name in shared})
    return plan


def _plan_data_file(options: Namespace) -> Plan:
    kind = MODEL_KINDS[options.model or next(iter(MODEL_KINDS))]
    data, groups = _read_training_set(options)
    is_quantitative = is_continuous(data.y)
    if (estimator := kind.regressor if is_quantitative else kind.classifier) is None:
        supported = " or ".join(name for name, other in MODEL_KINDS.items() if other.regressor)
        raise DataError(
            f"The outcome {data.y.name} is quantitative, not a set of classes. "
            f"Add --model {supported}, or name another column with --outcome."
        )
    alternative = None
    if (other := MODEL_KINDS.get(kind.alternative)) and (is_quantitative or data.case is not None):
        alternative = other.label, (other.regressor if is_quantitative else other.classifier)()
    plan = Plan(data, estimator(), _limit_fold_count(data, DEFAULT_FOLD_COUNT), None, 0, None)
    test = _read_test_set(options, data)
    return plan._replace(test=test, groups=groups, label=kind.label, alternative=alternative)


def _read_training_set(options: Namespace) -> tuple[Dataset, Any]:
    """Read the data with its covariates, and separate the column of groups from the predictors."""
    group_names = [options.groups] if options.groups else []
    data = read_data(options.file, options, **_include_columns(options, group_names))
    if not group_names:
        return data, False if options.no_groups else None
    if options.groups not in data.X or options.groups in (options.covariates or ()):
        raise DataError(f"--groups {options.groups} must name a column that has no other role.")
    return replace(data, X=data.X.drop(columns=group_names)), data.X[options.groups]


def _include_columns(options: Namespace, categorical: list[str]) -> dict[str, Any]:
    """Get the arguments of `read` that add the covariates and the `categorical` columns."""
    if not (names := [*(options.covariates or ()), *categorical]):
        return {}
    variables = list(dict.fromkeys([*(options.variables or [...]), *names]))
    return {
        "variables": variables,
        "categorical": [*(options.categorical or ()), *categorical] or None,
    }


def _read_test_set(options: Namespace, train: Dataset) -> Dataset | None:
    if options.test is None:
        for name in select_given_options(options, _TEST_OPTIONS):
            raise DataError(f"--{name.replace('_', '-')} needs --test, with the test set's file.")
        return None
    arguments = _include_columns(options, [])
    arguments["phenotypes"] = options.test_phenotypes or options.phenotypes
    # The training set's outcome name and case label apply where the test set has them.
    outcomes = [options.test_outcome] if options.test_outcome else [train.y.name, options.outcome]
    cases = [options.test_case] if options.test_case else [options.case, None]
    errors = []
    for outcome, case in dict.fromkeys(product(outcomes, cases)):
        try:
            return read_data(options.test, options, outcome=outcome, case=case, **arguments)
        except DataError as error:
            errors.append(error)
    raise DataError(f"In the test set: {errors[0]}")


def _plan_parameter_file(options: Namespace) -> Plan:
    excluded = *READER_OPTIONS, *_TEST_OPTIONS, "model", "test", "groups", "no_groups"
    for name in select_given_options(options, excluded):
        raise DataError(f"--{name.replace('_', '-')} cannot be combined with --param-file.")
    job = read_parameters(options.param_file)
    # The reader's options are refused here, so omit the sentences that recommend one.
    notes = [render_message(note, lambda _: None) for note in job.data.notes]
    data, folds = replace(job.data, notes=list(filter(None, notes))), job.cv
    if folds == 1:
        folds = _limit_fold_count(data, 5)
        if job.test is None and options.cv is None:
            note = (
                f"As CV: 1 asks, the model is fitted to every sample. {folds} folds were run "
                "as well, since a training score alone cannot be trusted."
            )
            data = replace(data, notes=[*data.notes, note])
    return Plan(data, job.estimator, folds, job.test, job.seed, job.out, job.scoring, job.draw)


def _limit_fold_count(data: Dataset, requested: int) -> int:
    """Limit `requested` so that each fold has a sample of every class."""
    smallest = len(data.y) if is_continuous(data.y) else data.y.value_counts().min()
    return max(2, min(requested, int(smallest)))
