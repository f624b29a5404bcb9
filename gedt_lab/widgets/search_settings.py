"""The settings of the next search."""

from functools import cache
from typing import Any

import traitlets as tl

from gedt_lab.datasets.outcome import is_continuous
from gedt_lab.errors import EvolutionError
from gedt_lab.estimators.registry import MODEL_KINDS
from gedt_lab.grammar import Grammar, Reading
from gedt_lab.widgets.grammar_editor import is_tree_grammar
from gedt_lab.widgets.result import find_kind, get_non_default_settings
from gedt_lab.widgets.state import State

_DATA_SPECIFIC_SETTINGS = ("case", "covariates")  # they name labels or columns of one data set


class SearchSettings(tl.HasTraits):
    """The kind of model, and each kind's own settings."""

    kind = tl.Enum(list(MODEL_KINDS), next(iter(MODEL_KINDS)))
    settings: Any = tl.Dict(default_value={"random_state": 0})

    def _attach_state(self, state: State) -> None:
        self.state, state.build_estimator = state, self.build_estimator
        self._classifier_kind = ""  # to restore after a quantitative outcome that it cannot fit
        self._settings_by_kind: dict[str, dict[str, Any]] = {}
        self._shared_search: str | None = None

    def build_estimator(self) -> Any:
        """Build an unfitted estimator with the current settings, grammar and covariates."""
        kind, grammar, split = MODEL_KINDS[self.kind], self.state.grammar, self.state.split
        if (estimator_class := kind.regressor if self._is_regression else kind.classifier) is None:
            raise EvolutionError(f"kind={self.kind!r} cannot fit a quantitative outcome.")
        if grammar is not None and not kind.uses_tree_grammar and is_tree_grammar(grammar):
            grammar = None
        parameters = {"grammar": grammar} | self.settings
        if split and split.source.covariates is not None:
            parameters["covariates"] = list(split.source.covariates)
        if (seed := self.state.initial_individual) and kind.uses_tree_grammar:
            parameters["initial_individuals"] = [seed.derive().text]
        return estimator_class().set_params(**parameters)

    @property
    def _is_regression(self) -> bool:
        data, result = self.state.data, self.state.result
        if data is None or data.y is None:
            return result is not None and not result.model.phenotype_.classes
        return is_continuous(data.y)

    def _adopt_settings(self, estimator: Any) -> None:
        """Take the kind, the settings and the grammar of `estimator`."""
        settings: dict[str, Any] = {"random_state": 0} | get_non_default_settings(estimator)
        settings["random_state"] = getattr(estimator, "seed_", settings["random_state"])
        if (grammar := settings.pop("grammar", None)) is not None:
            self.state.grammar = Grammar.of(grammar)
        if reading := {name: settings[name] for name in settings.keys() & {"wraps", "consumption"}}:
            self.state.reading = Reading(**reading)
        with self.hold_trait_notifications():
            self.kind, self.settings, self._classifier_kind = find_kind(estimator), settings, ""

    def _adapt_to_data(self, was_regression: bool) -> None:
        """Drop the settings that belonged to the previous data, and select a kind that fits."""
        names = {*_DATA_SPECIFIC_SETTINGS}
        if was_regression != self._is_regression:
            names |= {"fitness", "selection"}  # their values depend on the type of outcome
        with self.hold_trait_notifications():
            self.settings = _omit_keys(self.settings, names)
            for kind, settings in self._settings_by_kind.items():
                self._settings_by_kind[kind] = _omit_keys(settings, names)
            self._adapt_kind()

    def _adapt_kind(self) -> None:
        """Select a kind that fits the type of outcome, or restore the one that it replaced."""
        if self._is_regression and MODEL_KINDS[self.kind].regressor is None:
            self._classifier_kind = self.kind
            self._change_kind(next(k for k, kind in MODEL_KINDS.items() if kind.regressor))
        elif self._classifier_kind and not self._is_regression:
            self._change_kind(self._classifier_kind)
            self._classifier_kind = ""

    def _change_kind(self, kind: str) -> None:
        """Each kind keeps its own settings; `random_state` and `search` are shared."""
        self._settings_by_kind[self.kind] = self.settings
        if _shares_search_setting(self.kind):
            self._shared_search = self.settings.get("search")
        settings = self._settings_by_kind.get(kind, {}) | {
            "random_state": self.settings.get("random_state"),
            "search": self._shared_search if _shares_search_setting(kind) else None,
        }
        with self.hold_trait_notifications():
            self.kind, self.settings = kind, {k: v for k, v in settings.items() if v is not None}


def _omit_keys(settings: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in names}


def _shares_search_setting(kind: str) -> bool:
    """False for a kind that has one search, or that defaults to a published method's."""
    return supports_classic_search(kind) and MODEL_KINDS[kind].classifier().search == "guided"


@cache
def supports_classic_search(kind: str) -> bool:
    try:
        MODEL_KINDS[kind].classifier(search="classic").check_settings()
    except EvolutionError:
        return False
    return True
