"""Outcome labels: classes or a measurement, the order of the classes, and which is the case."""

import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from gedt_lab.datasets.messages import Argument, Message
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_count, format_label, format_truncated_list

_CASE_WORDS = {
    *("+", "case", "cases", "affected", "aff", "yes", "y", "true", "positive", "pos", "present"),
    *("malignant", "disease", "diseased", "sick", "ill", "patient", "cancer", "tumor", "tumour"),
    *("dead", "died", "responder", "abnormal", "ca", "cas", "caso", "fall", "mutant", "proband"),
}


_CONTROL_WORDS = {
    *("-", "control", "controls", "ctrl", "ctl", "unaffected", "unaff", "no", "false", "negative"),
    *("neg", "absent", "benign", "healthy", "normal", "alive", "non-responder", "nonresponder"),
    *("co", "nc", "hc", "cn", "kontrolle", "témoin", "controle", "contrôle", "controllo"),
    *("wt", "wild", "wildtype"),
}


_NEGATIONS = {"no", "non", "not", "without", "never"}


def _score_case_wording(label: Any, other: Any) -> float:
    """Score a label above 0 if its words denote a case, and below 0 for a control."""
    text, other = str(label).strip().casefold(), str(other).strip().casefold()
    if text in _CASE_WORDS | _CONTROL_WORDS:
        words = [text]
    elif other and re.fullmatch(rf"(non|un|not?)[\W_]*{re.escape(other)}", text):
        words = ["not", other]
    else:
        words = re.findall(r"[^\W\d_]{3,}|\bno\b", text)
    total = 0.0
    for previous, word, following in zip(["", *words], words, [*words[1:], ""], strict=False):
        score = (word in _CASE_WORDS) - 2 * (word in _CONTROL_WORDS)
        if previous in _NEGATIONS or following == "free":
            total += -score / 2 or -0.5
        elif word not in _NEGATIONS or not following:
            total += score
    return total


def infer_case_label(labels: Sequence[Any]) -> Any:
    """Return the one of two labels whose wording denotes a case; None if neither does."""
    first, second = _score_case_wording(*labels), _score_case_wording(*labels[::-1])
    return None if first == second else labels[int(second > first)]


def order_classes(y: Any, case: Any = None) -> list[Any]:
    """Return the labels in class-index order: [control, case] for two classes, otherwise sorted."""
    uniques = pd.unique(y if isinstance(y, pd.Series) else np.asarray(y).ravel())
    labels = np.asarray(uniques[~pd.isna(uniques)]).tolist()
    labels.sort(key=lambda label: (isinstance(label, str), label))
    if case is not None:
        matches = [label for label in labels if label == case or format_label(label) == str(case)]
        if not matches:
            cause = t"{Argument('case', case)} is not one of the outcome's labels:"
            raise DataError(Message(cause, f"{format_truncated_list(labels)}."))
        case = matches[0]
    if len(labels) != 2:
        return labels
    if case is None:
        case = getattr(y, "attrs", {}).get("case")
    if case not in labels:
        case = infer_case_label(labels)
    return labels[::-1] if case == labels[0] else labels


class ClassLabels(tuple[Any, ...]):
    """A model's labels. `written` holds them as the training file wrote them, if that is known."""

    written: Sequence[Any] | None

    def __new__(cls, labels: Sequence[Any], written: Sequence[Any] | None = None) -> Self:
        self = super().__new__(cls, labels)
        self.written = written or getattr(labels, "written", None)
        return self


MAX_INFERRED_CLASSES = 10  # an integer outcome with more distinct values is a measurement


def is_continuous(y: pd.Series) -> bool:
    """Test whether an outcome is a measurement rather than class labels."""
    if y.dtype.kind not in "iuf":
        return False
    values = y.dropna().unique()
    return len(values) > MAX_INFERRED_CLASSES or (len(values) > 2 and bool((values % 1).any()))


MAX_CLASSES = 50


def check_no_missing_outcome(y: Any) -> None:
    """Raise `DataError` if any value of the array-like `y` is None, NaN or NA."""
    if missing_count := int(np.sum(pd.isna(np.asarray(y)))):
        raise DataError(
            f"The outcome is missing for {format_count(missing_count, 'sample')} (y contains NaN). "
            "Remove those rows."
        )


def validate_outcome(values: np.ndarray) -> np.ndarray:
    """Return a 1-D outcome with a numeric dtype if possible. Reject missing or mixed values."""
    check_no_missing_outcome(values)
    if values.dtype == object:
        values = np.asarray(pd.Series(values).infer_objects())
    if values.dtype == object and pd.api.types.infer_dtype(values) != "string":
        types = " and ".join(sorted({type(value).__name__ for value in values}))
        raise DataError(f"Unknown label type: the outcome holds {types}. Use only text or numbers.")
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise DataError("The outcome y holds infinity. Remove those rows.")
    return values


def align_outcome(
    y: Any, classes: Sequence[Any], written: Sequence[Any] | None = None
) -> pd.Series:
    """Express a cohort's outcome in a model's class labels.

    Parameters
    ----------
    y : array-like
        The outcome, spelled case/control, 1/0, 2/1 or like the training outcome.
    classes : sequence
        The model's labels; [control, case] if there are two.
    written : sequence, optional
        The training outcome's ``attrs["written"]``: the file's values that became 0 and 1.

    Raises
    ------
    DataError
        If the labels neither match nor show which is the case.
    """
    y = y if isinstance(y, pd.Series) else pd.Series(np.asarray(y).ravel())
    check_no_missing_outcome(y)
    labels = order_classes(y)
    mapping = _map_labels(labels, y.attrs, list(classes), written)
    if mapping is None:
        unknown = [label for label in labels if label not in classes] or labels
        observed, expected = format_truncated_list(unknown), format_truncated_list(classes)
        raise DataError(
            f"The outcome holds {observed}; the classes are {expected}. Code the two alike."
        )
    if all(type(label) is type(target) and label == target for label, target in mapping.items()):
        return y
    aligned = pd.Series([mapping[label] for label in y.tolist()], y.index, name=y.name)
    aligned.attrs = {"case": classes[1]} if len(classes) == 2 else {}
    return aligned


def _map_labels(labels: list[Any], attrs: dict, classes: list[Any], written: Any) -> dict | None:
    """Match by the values that the files wrote, then by label, then by case and control."""
    targets = dict(zip(classes, classes, strict=True))
    file_values = dict(zip(labels, labels, strict=True))
    if set(labels) <= {0, 1} and "written" in attrs:  # `read` recoded the outcome
        file_values = {label: attrs["written"][int(label)] for label in labels}
    is_recoded = bool(written) and set(classes) == {0, 1}
    file_targets = {x: targets[i] for i, x in enumerate(written)} if is_recoded else targets
    is_known = set(attrs.get("written", labels)) <= file_targets.keys()
    is_like_training = tuple(attrs.get("written", ())) == tuple(written or ())
    if attrs.get("is_case_explicit") and len(classes) == 2 and not is_like_training:
        return {label: classes[label == attrs.get("case", 1)] for label in labels}
    is_known &= set(file_values.values()) <= file_targets.keys()
    if is_known and "written" in attrs and (is_recoded or set(classes) != {0, 1}):
        return {label: file_targets[value] for label, value in file_values.items()}
    if "written" not in attrs or set(classes) == {0, 1}:
        for lookup in (targets, file_targets):
            if set(labels) <= lookup.keys():
                return {label: lookup[label] for label in labels}
    folded = {format_label(label).strip().casefold(): label for label in classes}
    keys = {label: format_label(value).strip().casefold() for label, value in file_values.items()}
    if set(keys.values()) <= folded.keys() and all(isinstance(label, str) for label in labels):
        return {label: folded[key] for label, key in keys.items()}
    if len(classes) != 2:
        return None
    if set(labels) in ({0, 1}, {1, 2}, {-1, 1}) or (set(labels) <= {0, 1} and "written" in attrs):
        case = 2 if 2 in labels else 1
    elif len(labels) == 1 and (score := _score_case_wording(labels[0], "")):
        return {labels[0]: classes[score > 0]}
    elif len(labels) != 2 or (case := infer_case_label(labels)) is None:
        return None
    return {label: classes[label == case] for label in labels}


def encode_classes(y: Any, classes: Sequence[Any]) -> np.ndarray:
    """Return each sample's index in `classes`. Other spellings go through `align_outcome`."""
    check_no_missing_outcome(y)
    if (written := getattr(classes, "written", None)) and "written" in getattr(y, "attrs", {}):
        y = align_outcome(y, classes, written)  # `read` may have recoded the two files differently
    codes, labels = pd.factorize(np.asarray(y).ravel())
    class_indices = {label: index for index, label in enumerate(classes)}
    if any(label not in class_indices for label in labels):
        codes, labels = pd.factorize(np.asarray(align_outcome(y, classes, written)))
    return np.array([class_indices[label] for label in labels], np.int64)[codes]
