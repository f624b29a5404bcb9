"""The schemas of cross-validations, permutation tests and power studies."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import Meta, Struct, field

from gedt_lab.datasets.record_types import Label, Labels, Table, require_valid
from gedt_lab.errors import DataError
from gedt_lab.evaluation import CrossValidation, PermutationTest, PowerStudy
from gedt_lab.evaluation.power import DETECTION_DTYPES
from gedt_lab.storage.json_values import Names, decode_table, encode_value
from gedt_lab.storage.models import ModelRecord

_SCORE_TYPES: dict[str, Any] = {"variables": Names, "train_score": float, "test_score": float}
_FOLD_TYPES = _SCORE_TYPES | {"train_missing": float, "test_missing": float}
_FOLD_TYPES |= {"train_samples": int, "test_samples": int}
_TRIAL_TYPES = _SCORE_TYPES | {"model": str, "estimator": str, "replicate": int, "seconds": float}
_TRIAL_TYPES |= {"false_positive": bool} | dict.fromkeys(DETECTION_DTYPES, bool | None)


class CrossValidationRecord(Struct):
    """A `CrossValidation`."""

    scoring: str
    test_score: float
    seed: int
    class_order: Labels
    folds: Table
    predictions: Table
    model: ModelRecord | None  # None if the run was interrupted before it finished
    fold_models: list[ModelRecord]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def encode_result(cls, result: CrossValidation) -> Self:
        if not result.models:
            raise DataError("No fold of this cross-validation finished. Save its model instead.")
        predictions = result.predictions.reset_index()
        if predictions["sample"].dtype.kind not in "iuf":  # such as dates or tuples
            predictions["sample"] = predictions["sample"].map(str)
        model = None if result.model is None else ModelRecord.encode_result(result.model)
        fold_models = [
            ModelRecord.encode_result(one, with_snp_statistics=False) for one in result.models
        ]
        summary = result.scoring, result.test_score, result.seed, result.classes
        return cls(*summary, result.folds, predictions, model, fold_models, result.notes)

    def decode_result(self) -> CrossValidation:
        classes, label = self.class_order, Label if self.class_order else float
        types = {"sample": Any, "fold": int, "outcome": label, "predicted": label}
        predictions = decode_table(self.predictions, types).set_index("sample")
        folds = decode_table(self.folds, _FOLD_TYPES, "fold")
        require_valid(0 < len(folds) == len(self.fold_models), "each fold needs one model")
        model = None if self.model is None else self.model.decode_result()
        models = [record.decode_result() for record in self.fold_models]
        result = CrossValidation(
            folds,
            self.test_score,
            self.scoring,
            predictions,
            classes,
            models,
            model,
            self.seed,
            self.notes,
        )
        require_valid(result.confusion.total if classes else len(predictions), "no predictions")
        return result


class PermutationRecord(Struct):
    """A `PermutationTest`."""

    statistic: Literal["evidence", "test_score", "consistency"]
    label: str
    observed: float
    null: Annotated[list[float], Meta(min_length=1)]
    variables: Names
    seed: int
    hypothesis: Literal["association", "interaction"] = "association"

    @classmethod
    def encode_result(cls, test: Any) -> Self:
        values = test.observed, test.null, test.variables
        return cls(test.statistic, test.label, *values, test.seed, test.hypothesis)

    def decode_result(self) -> PermutationTest:
        values = self.observed, np.array(self.null), self.variables
        return PermutationTest(self.statistic, self.label, *values, self.seed, self.hypothesis)


class PowerStudyRecord(Struct):
    """A `PowerStudy`."""

    table: Table
    protocol: tuple[int, int]
    simulation: dict[str, Any]
    seed: int

    @classmethod
    def encode_result(cls, study: PowerStudy) -> Self:
        return cls(study.table, study.protocol, encode_value(study.simulation), study.seed)

    def decode_result(self) -> PowerStudy:
        table = decode_table(self.table, _TRIAL_TYPES).astype(DETECTION_DTYPES)
        require_valid(len(table), "table is empty")
        return PowerStudy(table, self.protocol, self.simulation, self.seed)
