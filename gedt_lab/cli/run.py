"""`gedt-lab run`: search, validate, and write the results."""

import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import joblib
lazy from distributed import Client

from gedt_lab.association.verdicts import describe_model, omits_findings
from gedt_lab.cli.output_directory import check_output_directory, write_result_files
from gedt_lab.cli.outputs import render_result_files
from gedt_lab.cli.plan import Plan, make_plan
from gedt_lab.errors import DataError
from gedt_lab.evaluation import ModelComparison, cross_validate, permutation_test
from gedt_lab.evaluation.permutation import MAX_PERMUTATIONS
from gedt_lab.formatting import format_truncated_list
from gedt_lab.parameter_checks import check_integer
from gedt_lab.views.model_comparison import describe_comparison
from gedt_lab.views.report import Analysis
from gedt_lab.views.validation import describe_permutation, describe_validation

CONNECT_TIMEOUT_SECONDS = 10


def run_analysis(options: Namespace) -> None:
    check_integer("--permutations", options.permutations, 0, MAX_PERMUTATIONS)
    if options.out is not None or not options.param_file:  # before a long read, where possible
        _resolve_directory(options.out, options)
    plan = make_plan(options)
    directory, data = _resolve_directory(plan.out, options), plan.data
    left_out = (f"{k}, left out: {format_truncated_list(v)}." for k, v in data.left_out.items())
    print(repr(data).strip("<>"), *data.notes, *left_out, sep="\n  ", flush=True)
    analysis, is_complete = None, False
    cluster = nullcontext() if options.scheduler is None else _connect_cluster(options.scheduler)
    try:
        with cluster, _handle_stop_signals(signal.default_int_handler):
            for analysis in _iter_analyses(plan, options):  # noqa: B007
                pass
        is_complete = True
    except BaseException as error:
        if analysis is None and (finished := getattr(error, "partial_result", None)):
            analysis = Analysis(data, finished, None, options.command_line, plan.draw)
        raise
    finally:
        if analysis is not None:
            with _handle_stop_signals(signal.SIG_IGN):
                files = render_result_files(analysis, per_fold=bool(options.param_file))
                paths = write_result_files(directory, files, options.overwrite and is_complete)
            what = "Wrote" if is_complete else "The run did not finish. Wrote"
            print(what, paths[-1], f"and {len(paths) - 1} more files.")


def _iter_analyses(plan: Plan, options: Namespace) -> Iterator[Analysis]:
    """Yield the analysis so far after each stage, and then print that stage's result."""
    X, y = plan.data.X, plan.data.y
    shared: dict[str, Any] = {"cv": plan.cv, "random_state": plan.seed, "n_jobs": options.jobs}
    shared["progress"] = sys.stderr.isatty()
    validate = partial(cross_validate, test=plan.test, groups=plan.groups, scoring=plan.scoring)
    validation = validate(plan.estimator, X, y, **shared)
    yield (analysis := Analysis(plan.data, validation, None, options.command_line, plan.draw))
    print(*describe_model(validation.model))
    print(*describe_validation(validation), flush=True)
    if plan.alternative and omits_findings(validation.model):
        label, estimator = plan.alternative
        alternative = validate(estimator, X, y, **shared)
        comparison = ModelComparison({plan.label: validation, label: alternative})
        yield (analysis := analysis._replace(comparison=comparison))
        print(*describe_comparison(comparison), flush=True)
    if options.permutations:
        shared |= {"statistic": options.statistic, "null": options.null, "fold_groups": plan.groups}
        permutation = permutation_test(plan.estimator, X, y, options.permutations, **shared)
        yield analysis._replace(permutation=permutation)
        print(*describe_permutation(permutation))


@contextmanager
def _handle_stop_signals(handler: Any) -> Iterator[None]:
    """Use `handler` for Ctrl-C and for SIGTERM, which a batch scheduler sends at its time limit."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    previous = {
        n: signal.signal(n, handler) for n in numbers if signal.getsignal(n) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, previous_handler in previous.items():
            signal.signal(number, previous_handler)


def _resolve_directory(name: str | None, options: Namespace) -> Path:
    if not name:
        raise DataError("Name a directory for the results with --out DIR.")
    directory = Path(name).expanduser()
    check_output_directory(directory, options.overwrite)
    return directory


@contextmanager
def _connect_cluster(scheduler: str) -> Iterator[None]:
    """Send joblib's jobs to the Dask scheduler at this address."""
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_SECONDS)
    except ImportError:
        raise DataError("--scheduler needs Dask: pip install 'gedt-lab[cluster]'.") from None
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client, joblib.parallel_config(backend="dask"):
        yield
