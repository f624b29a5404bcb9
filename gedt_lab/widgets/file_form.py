"""The form for the arguments of `gl.read`, and its messages in the form's own terms."""

from dataclasses import replace
from typing import Any

from gedt_lab.datasets import Dataset
from gedt_lab.datasets.messages import Argument, get_arguments, render_message
from gedt_lab.datasets.outcome import order_classes
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_label
from gedt_lab.views.dataset_summary import render_dataset_summary, render_sample_preview
from gedt_lab.views.markup import Html, render_details, render_div, render_tag
from gedt_lab.widgets.controls import render_input, render_select, render_toolbar
from gedt_lab.widgets.sources import ReadRequest

NONE_TEXT = "none"  # typed for `missing=[]` and `ids=False`
NO_OUTCOME_TEXT = "none: only predict"  # selected for `outcome=False`
# The arguments that have a text field, each with its label and its placeholder.
_FIELDS = {
    "missing": ("Missing codes", f"such as -1, or {NONE_TEXT}"),
    "categorical": ("Categories", "such as site, batch"),
    "exclude": ("Leave out", "such as bmi, batch"),
    "ids": ("ID column", f"its name, or {NONE_TEXT}"),
    "decimal": ("Decimal mark", ". or ,"),
    "sheet": ("Sheet", "its name"),
}
_LIST_ARGUMENTS = ("exclude", "categorical", "missing")
_LABELS = {name: label for name, (label, _) in _FIELDS.items()} | {
    "outcome": "Outcome",
    "case": "Case",
}


def render_form(
    request: ReadRequest, data: Dataset | None, event: str, error: Exception | None = None
) -> Html:
    """Render the form of `request`, which gave `data` or `error`. Each control reports `event`."""
    selects = []
    outcome = request.arguments.get("outcome", "")
    if data and data.y is not None:
        outcome = str(data.y.name)
    elif outcome is False:
        outcome = NO_OUTCOME_TEXT
    if request.outcome_names or outcome == NO_OUTCOME_TEXT:
        names = {} if outcome else {"": "Choose…"}
        names |= {name: name for name in (*request.outcome_names, NO_OUTCOME_TEXT)}
        selects.append(render_select(f"{event}=outcome", names, outcome, label="Outcome"))
    if data and data.y is not None and data.case is not None:
        labels = list(map(format_label, data.y.attrs.get("written") or order_classes(data.y)))
        selects.append(render_select(f"{event}=case", sorted(labels), labels[1], label="Case"))
    fields = []
    for name, (label, placeholder) in _FIELDS.items():
        text = _format_value(request.arguments.get(name))
        fields.append(render_input(f"{event}={name}", text, placeholder=placeholder, label=label))
    is_needed = error and any(argument.name in _FIELDS for argument in get_arguments(error))
    title, is_open = f"More options for {request.path.name}", "" if is_needed else None
    options = render_details(title, render_div("gl-settings", *fields), open=is_open)
    return render_tag("div", render_toolbar(*selects), options)


def render_dataset_details(data: Dataset) -> Html:
    summary = render_dataset_summary(replace(data, notes=list(map(format_message, data.notes))))
    return render_tag("div", summary, render_sample_preview(data))


def parse_argument(name: str, text: str) -> Any:
    """Parse the text of the field for the argument `name`; None if it is empty."""
    text = text.strip()
    if text in (NONE_TEXT, "[]", "False") and name in ("missing", "ids"):
        return [] if name == "missing" else False
    if (name, text) == ("outcome", NO_OUTCOME_TEXT):
        return False
    if name in _LIST_ARGUMENTS:
        return [item.strip() for item in text.split(",") if item.strip()] or None
    return text or None


def format_message(message: str | Exception) -> str:
    """Word a note or an error of the reader for this form, without Python syntax."""
    if not isinstance(message, str | DataError):
        return f"{type(message).__name__}: {message}"
    text = render_message(message, _format_argument)
    return text.replace("Pass “", "Set “").replace("pass “", "set “")


def _format_argument(argument: Argument) -> str | None:
    name, value = argument.name, argument.value
    if name == "phenotypes":
        return "“Phenotypes” under “A file…”, or upload both files at once,"
    if name == "variables":
        return "“covariate” as its role"
    if name not in _LABELS:
        return None
    return f"“{_LABELS[name]}”" if value is None else f"“{_LABELS[name]}: {_format_value(value)}”"


def _format_value(value: Any) -> str:
    if value is False or value == []:
        return NONE_TEXT
    items = [] if value is None else value if isinstance(value, list) else [value]
    return ", ".join(map(format_label, items))
