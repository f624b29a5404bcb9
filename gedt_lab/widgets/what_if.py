"""The what-if form: a control for each column that a model uses."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from gedt_lab.datasets.columns import Column
from gedt_lab.trees.descriptions import format_value
from gedt_lab.trees.regions import FeatureSpace
from gedt_lab.views.markup import Html, render_table, render_tag
from gedt_lab.widgets import controls


def list_possible_values(model: Any) -> dict[str, list[Any]]:
    """List the values that a tree or a sum of trees distinguishes, by column."""
    nodes = [node for tree in getattr(model, "trees", [model]) for node in tree.nodes]
    space = FeatureSpace(nodes, model.columns, list)
    return {name: values.tolist() for name, values in space.values.items()}


def parse_field_value(model: Any, column_index: int, text: str) -> dict[str, Any]:
    """Parse what a control reports: a number, a category's index, or "" for a missing value."""
    column = model.columns[model.variables[column_index]]
    if text and column.kind == "categorical":
        return {column.name: list_possible_values(model)[column.name][int(text)]}
    return {column.name: float(text) if text else None}


def render_what_if(
    model: Any, actual: Any, shown: Any, changes: Mapping[str, Any], unseen: Mapping[str, Any]
) -> Html:
    """Render the form. The explanation `shown` is that of `actual` with `changes` applied."""
    paths = getattr(shown, "terms", [shown])
    path_variables = {name for path in paths for step in path.path for name in step.values}
    possible_values, rows = list_possible_values(model), []
    for index, (name, column) in enumerate(model.columns.items()):
        note = "" if name in path_variables else "not on this path"
        if name in changes:
            note = f"was {unseen.get(name, format_value(column, actual.values[name]))}"
        elif name in unseen:
            note = f"{unseen[name]} was never seen, so it counts as missing"
        field = _render_field(index, column, shown.values[name], possible_values[name])
        rows.append([render_tag("b", name), field, controls.render_caption(note)])
    restore = controls.render_link("back to its own values", "restore") if changes else ""
    heading = render_tag("h4", "What if…", restore)
    table = render_tag("div", render_table([], rows))
    return render_tag("div", heading, table, class_="gl-what-if") if rows else Html()


def _render_field(index: int, column: Column, value: Any, possible_values: list[Any]) -> Html:
    event = f"value={index}"
    if column.kind == "numeric":
        text = "" if pd.isna(value) else format_value(column, value)
        attributes = {"placeholder": "missing", "aria_label": column.name}
        return controls.render_input(event, text, "number", **attributes)
    options = {str(key): option for key, option in enumerate(possible_values)} | {"": None}
    selected = next((key for key in options if is_same_value(options[key], value)), str(value))
    labels = {key: format_value(column, option) for key, option in options.items()}
    if column.kind == "categorical":
        return controls.render_select(event, labels, selected, aria_label=column.name)
    return controls.render_switch(f"genotype={index}", labels, selected)


def is_same_value(first: Any, second: Any) -> bool:
    return bool(pd.isna(first) and pd.isna(second)) or first == second
