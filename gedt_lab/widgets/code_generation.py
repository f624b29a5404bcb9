"""Generates the Python code that reproduces what the workbench shows."""

import shutil
from pathlib import Path
from typing import Any

from gedt_lab import datasets, storage
from gedt_lab.widgets.background_analysis import FOLD_COUNT
from gedt_lab.widgets.data_split import DataSplit
from gedt_lab.widgets.python_syntax import find_variable_name, format_call
from gedt_lab.widgets.result import get_non_default_settings
from gedt_lab.widgets.sources import DataSource, ModelSource

UPLOAD_COPY_DIRECTORY = Path("uploads")  # relative to the notebook's working directory
COMPARISON_CODE = f"comparison = gl.compare_models(data.X, data.y, cv={FOLD_COUNT}, random_state=0)"


def generate_data_code(source: DataSource) -> str:
    """Generate code that assigns the data set to `data`."""
    dataset = source.full_dataset or source.dataset
    code = f"data = {source.expression or _find_dataset_expression(dataset)}"
    if source.full_dataset:
        names = dataset.X.columns.difference(source.dataset.X.columns).tolist()
        code += f"\ndata = gl.Dataset(data.X.drop(columns={names!r}), data.y)"
    return _copy_upload(code, source.request.upload_directory if source.request else None)


def generate_fit_code(split: DataSplit, estimator: Any, step_count: int | None = None) -> str:
    """Generate code that fits `estimator`, for `step_count` generations or else to the end."""
    fit = "model.fit(*state.training)"
    if step_count is not None:
        loop = f"for _ in range({step_count}):\n    run.step()"
        fit = f"run = model.start(*state.training)\n{loop}\nmodel.adopt(run)"
    return (
        "state = gl.widgets.State()\n"
        f"state.use_data(data, held_out={split.fraction!r}, random_state={split.seed!r})\n"
        f"model = {format_estimator(estimator)}\n{fit}"
    )


def generate_open_code(source: ModelSource, has_data: bool) -> str:
    """Generate code that assigns an opened model to `model`, and applies it to `data`."""
    name = "model" if source.content is source.fitted_model else "validation"
    if source.path:
        code = f"{name} = {format_call(storage.load, source.path)}"
    elif variable := find_variable_name(lambda value: value is source.content):
        code = f"{name} = {variable}"
    else:
        name, code = "model", f"model = {_find_view_name()}.state.result.model"
    code += "\nmodel = validation.model" * (name != "model")
    code += "\npredictions = model.phenotype_.explain_all(data.X)" * has_data
    return _copy_upload(code, source.upload_directory)


def generate_validation_code(estimator: Any, seed: int) -> str:
    """Generate code that assigns the cross-validation of `estimator` on `data` to `validation`."""
    call = f"gl.cross_validate(estimator, data.X, data.y, cv={FOLD_COUNT}, random_state={seed})"
    return f"estimator = {format_estimator(estimator)}\nvalidation = {call}"


def format_estimator(estimator: Any) -> str:
    return format_call(type(estimator), **get_non_default_settings(estimator))


def _find_dataset_expression(dataset: datasets.Dataset) -> str:
    """Find an expression for a data set that was passed as an object."""
    if dataset.name in datasets.examples():
        example = datasets.example(dataset.name)
        if example.X.equals(dataset.X) and example.y.equals(dataset.y):
            return format_call(datasets.example, dataset.name)
    return find_variable_name(lambda value: value is dataset) or f"{_find_view_name()}.state.data"


def _find_view_name() -> str:
    def is_view(value: object) -> bool:
        return type(value).__name__ in ("Workbench", "EvolutionDashboard")

    return find_variable_name(is_view) or "workbench"


def _copy_upload(code: str, directory: Path | None) -> str:
    """Copy an upload out of its temporary `directory`, and make `code` refer to the copy."""
    if directory is None:
        return code
    if not (target := UPLOAD_COPY_DIRECTORY / directory.name).exists():
        shutil.copytree(directory, target)
    code = code.replace(repr(str(directory))[1:-1], repr(str(target))[1:-1])
    return f"# The upload has been copied to {target}.\n{code}"
