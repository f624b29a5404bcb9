"""The schema that every kind of model shares. The registry supplies each kind's own part."""

from numbers import Integral
from os import PathLike
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from msgspec import Meta, Struct, convert
from sklearn.base import is_classifier

from gedt_lab.datasets.limits import MAX_VARIABLES
from gedt_lab.datasets.outcome import ClassLabels
from gedt_lab.datasets.record_types import Label, Labels, Table, require_valid
from gedt_lab.errors import DataError
from gedt_lab.estimators.registry import MODEL_KINDS
from gedt_lab.evolution.history import HISTORY_COLUMNS
from gedt_lab.grammar import Grammar, Reading, list_bundled_grammars
from gedt_lab.storage.associations import AssociationRecord
from gedt_lab.storage.json_values import Names, decode_table, encode_value, restore_tuples

_ESTIMATORS = {
    estimator.__name__: (estimator, schema)
    for kind in MODEL_KINDS.values()
    for estimator, schema in kind.import_schemas().items()
}
_HISTORY_TYPES = dict.fromkeys(HISTORY_COLUMNS, float) | {"generation": int}
_INTERACTION_TYPES = {"variables": Names, "order": int, "verdict": str} | dict.fromkeys(
    ["evidence", "added", "main_effects", "interaction", "p_interaction"], float
)
_VERSION_2_INTERACTION_TYPES = {"p_corrected": float, "loci": Names, "linkage": float}


class ReadingRecord(Struct):
    """A `Reading`."""

    wraps: int
    consumption: str
    genome: str


class GrammarRecord(Struct):
    """A `Grammar`."""

    text: str
    variables: Names | None
    filled: dict[str, Names]
    reading: ReadingRecord

    @classmethod
    def encode_grammar(cls, grammar: Any) -> Self:
        reading = grammar.reading
        record = ReadingRecord(reading.wraps, reading.consumption, reading.genome)
        return cls(grammar.text, grammar.variables, dict(grammar.filled), record)

    def decode_grammar(self) -> Grammar:
        saved = self.reading
        reading = Reading(wraps=saved.wraps, consumption=saved.consumption, genome=saved.genome)
        return Grammar(self.text, self.variables, filled=self.filled, reading=reading)


class ModelRecord(Struct):
    """A fitted estimator."""

    estimator: str
    settings: dict[str, Any]
    seed: int
    interrupted: bool
    column_count: Annotated[int, Meta(ge=1, le=MAX_VARIABLES)]
    column_names: list[str] | None
    classes: Labels | None
    grammar: GrammarRecord
    genome: list[int]
    history: Table
    found: dict[str, Any]  # the kind's own schema, and `interactions`
    written_labels: tuple[Label, Label] | None = None  # the training file's spelling of the classes
    association: AssociationRecord | None = None  # absent in version 1

    @classmethod
    def encode_result(cls, model: Any, with_snp_statistics: bool = True) -> Self:
        name = type(model).__name__
        if name not in _ESTIMATORS:
            raise DataError(f"A {name} cannot be saved: only {', '.join(_ESTIMATORS)} can.")
        if not hasattr(model, "genome_"):
            raise DataError(f"This {name} has not been fitted, so there is nothing to save yet.")
        found = encode_value(_ESTIMATORS[name][1].encode_model(model))
        return cls(
            estimator=name,
            settings=_encode_settings(model),
            seed=model.seed_,
            interrupted=model.interrupted_,
            column_count=model.n_features_in_,
            column_names=getattr(model, "feature_names_in_", None),
            classes=getattr(model, "classes_", None),
            grammar=GrammarRecord.encode_grammar(model.grammar_),
            genome=model.genome_.tolist(),
            history=model.history_,
            found=found | {"interactions": getattr(model, "interactions_", None)},
            written_labels=getattr(model, "written_labels_", None),
            association=AssociationRecord.encode_model(model, with_snp_statistics),
        )

    def decode_result(self) -> Any:
        require_valid(self.estimator in _ESTIMATORS, f"no estimator named {self.estimator} exists")
        (estimator, schema), settings = _ESTIMATORS[self.estimator], restore_tuples(self.settings)
        if isinstance(settings.get("grammar"), dict):
            settings["grammar"] = convert(settings["grammar"], GrammarRecord).decode_grammar()
        if self.association is None:  # version 1 models were fitted without any adjustment
            settings = {"covariates": None, "ancestry": 0} | settings
        model, found = estimator(**settings), convert(self.found, schema)
        model.check_settings()
        model.seed_, model.interrupted_ = self.seed, self.interrupted
        model.grammar_, model.n_features_in_ = self.grammar.decode_grammar(), self.column_count
        model.history_ = decode_table(self.history, _HISTORY_TYPES)
        model.coverage_ = {int(order): share for order, share in dict(found.coverage).items()}
        model.front_ = {len(one.variables): one for one in found.decode_front(model.grammar_)}
        require_valid(found.chosen in model.front_, "the chosen model is not in the front")
        model.best_ = model.front_[found.chosen]
        model.genome_ = model.best_.genome
        require_valid(model.genome_.tolist() == self.genome, "genome is not the chosen model's")
        if (table := convert(self.found.get("interactions"), Table | None)) is not None:
            added = _VERSION_2_INTERACTION_TYPES if table.keys() - _INTERACTION_TYPES.keys() else {}
            model.interactions_ = decode_table(table, _INTERACTION_TYPES | added, "rank")
        if self.association is not None:
            self.association.restore_attributes(model)
        self._restore_columns_and_classes(model)
        return model

    def _restore_columns_and_classes(self, model: Any) -> None:
        if self.column_names is not None:
            model.feature_names_in_ = np.array(self.column_names, object)
        names = set(model.get_column_names())
        require_valid(len(names) == self.column_count, "column_count and column_names disagree")
        classes, model.written_labels_ = self.classes or (), self.written_labels
        if classes or is_classifier(model):
            require_valid(len({*classes}) == len(classes) >= 2, "classes needs 2 distinct labels")
            model.classes_ = np.array(classes, object if isinstance(classes[0], str) else None)
        for candidate in model.front_.values():
            phenotype, variables = candidate.phenotype, set(candidate.variables)
            require_valid(variables == phenotype.columns.keys() <= names, "a variable is unknown")
            require_valid(sorted(phenotype.classes) == sorted(classes), "class lists disagree")
            if isinstance(phenotype.classes, ClassLabels):
                phenotype.classes.written = self.written_labels
            phenotype.predict(pd.DataFrame(np.nan, [0], list(variables)))  # must not raise


def _encode_settings(model: Any) -> dict[str, Any]:
    """Get the constructor's arguments, with paths and random generators made portable."""
    settings = model.get_params(deep=False)
    grammar = settings.get("grammar")
    if isinstance(grammar, Grammar):
        settings["grammar"] = GrammarRecord.encode_grammar(grammar)
    elif isinstance(grammar, str | PathLike) and grammar not in list_bundled_grammars():
        settings["grammar"] = model.grammar_.text
    if (individuals := settings.get("initial_individuals")) is not None:
        settings["initial_individuals"] = [getattr(one, "text", one) for one in individuals]
    if not isinstance(settings["random_state"], Integral | None):
        settings["random_state"] = model.seed_
    return encode_value(settings)
