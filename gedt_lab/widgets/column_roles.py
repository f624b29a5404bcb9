"""The role of each column: predictor, covariate, outcome, ID or left out."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from gedt_lab.association.covariates import MAX_AUTOMATIC_COVARIATES
from gedt_lab.datasets import Dataset
from gedt_lab.datasets.columns import describe_columns
from gedt_lab.errors import DataError, suggest_name
from gedt_lab.views.markup import Html, render_div, render_tag
from gedt_lab.widgets.controls import render_caption, render_input, render_select, render_toolbar
from gedt_lab.widgets.sources import DataSource, ReadRequest

PREDICTOR, COVARIATE, OUTCOME, ID, LEFT_OUT = "predictor", "covariate", "outcome", "ID", "left out"
MAX_LISTED_COLUMNS = 24  # of each of the non-SNP and the left-out columns; others are found by name


def get_roles(source: DataSource) -> dict[str, str]:
    """Get the role of every column, apart from the SNPs that are predictors."""
    data = source.dataset
    roles = {} if data.y is None else {str(data.y.name): OUTCOME}
    if source.request and (id_column := data.X.attrs.get("id_column")):
        roles[id_column] = ID
    roles |= dict.fromkeys(_list_non_snps(data)[:MAX_LISTED_COLUMNS], PREDICTOR)
    roles |= dict.fromkeys(get_covariates(source), COVARIATE)
    return roles | {name: LEFT_OUT for name in _list_left_out(source) if name not in roles}


def get_covariates(source: DataSource) -> list[str]:
    """Get the chosen covariates, or else those that the estimators would choose."""
    if source.covariates is not None:
        return list(source.covariates)
    names = _list_non_snps(source.dataset)
    has_snps = len(names) < source.dataset.X.shape[1]
    return names if has_snps and len(names) <= MAX_AUTOMATIC_COVARIATES else []


def update_covariates(source: DataSource, name: str, role: str) -> list[str] | None:
    """Return the covariates once `name` has `role`; None leaves the choice automatic."""
    if source.covariates is None and role not in (PREDICTOR, COVARIATE):
        return None
    return [other for other in get_covariates(source) if other != name] + [name] * (
        role == COVARIATE
    )


def set_covariates(source: DataSource, covariates: Iterable[str] | None) -> DataSource:
    if covariates is None:
        return source
    return replace(source, covariates=tuple(n for n in covariates if n in source.dataset.X))


def update_request(source: DataSource, name: str, role: str) -> ReadRequest | None:
    """Return the request that gives `name` its `role`; None if no file must be read again."""
    request, previous_role = source.request, get_roles(source).get(name, PREDICTOR)
    if previous_role == OUTCOME != role:
        raise DataError(f"{name} is the outcome. Give that role to another column first.")
    if request is None or role == previous_role or {role, previous_role} == {PREDICTOR, COVARIATE}:
        return None
    excluded = [other for other in request.arguments.get("exclude", []) if other != name]
    added = [other for other in request.arguments.get("variables", [...]) if other != name]
    excluded += [name] * (role == LEFT_OUT)
    added += [name] * (role in (PREDICTOR, COVARIATE))
    request = request.update_arguments(
        exclude=excluded or None, variables=added if added[1:] else None
    )
    if previous_role == ID:
        request = request.update_arguments(ids=False)
    if role == OUTCOME:
        return request.update_arguments(outcome=name, case=None)
    return request.update_arguments(ids=name) if role == ID else request


def set_left_out(source: DataSource, name: str, is_left_out: bool) -> DataSource:
    """Leave `name` out of data that were not read from a file, or bring it back."""
    if source.request or is_left_out == (name not in source.dataset.X):
        return source
    full = source.full_dataset or source.dataset
    names = [n for n in _list_left_out(source) if n != name] + [name] * is_left_out
    if len(names) == full.X.shape[1]:
        raise DataError("At least one column must stay a predictor.")
    dataset = replace(full, X=full.X.drop(columns=names)) if names else full
    return replace(source, dataset=dataset, full_dataset=full if names else None)


def check_column(source: DataSource, name: str) -> None:
    names = [*source.dataset.X.columns, *get_roles(source)]
    if name not in names:
        raise DataError(f"There is no column {name}.{suggest_name(name, names[:2000])}")


def render_roles(source: DataSource, extra_names: Iterable[str]) -> Html:
    """Render a list of roles for each column that is not a SNP, and for `extra_names`."""
    roles = get_roles(source)
    left_out = [name for name, role in roles.items() if role == LEFT_OUT]
    hidden = set(left_out[MAX_LISTED_COLUMNS:]).difference(extra_names := list(extra_names))
    roles |= {n: PREDICTOR for n in extra_names if n in source.dataset.X and n not in roles}
    options = [PREDICTOR, COVARIATE, *[OUTCOME, ID] * bool(source.request), LEFT_OUT]
    selects = (
        render_select(f"role={name}", options, role, label=name)
        for name, role in roles.items()
        if name not in hidden and (source.request or role != OUTCOME)
    )
    finder = render_input("column", "", placeholder="its name", label="Another column")
    note = "Findings are adjusted for the covariates. Columns that are not listed are predictors."
    footer = render_toolbar(finder, render_caption(note))
    return render_tag("div", render_div("gl-settings gl-roles", *selects), footer)


@lru_cache(1)
def _list_non_snps(data: Dataset) -> list[str]:
    return [name for name, column in describe_columns(data.X).items() if column.kind != "snp"]


def _list_left_out(source: DataSource) -> list[str]:
    if source.full_dataset:
        return source.full_dataset.X.columns.difference(source.dataset.X.columns).tolist()
    groups = source.dataset.left_out.items() if source.request else ()
    names = [n for reason, group in groups if not reason.startswith("Samples") for n in group]
    return [name for name in names if name not in source.dataset.X]
