"""The kinds of model that storage, the command line and the widgets offer.

The imports are lazy, so `gedt-lab --help` lists the kinds without loading any of them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

lazy from gedt_lab.additive.schema import AdditiveResults
lazy from gedt_lab.estimators.additive import AdditiveGEDTClassifier, AdditiveGEDTRegressor
lazy from gedt_lab.estimators.networks import GENNClassifier, GENNRegressor, GPNNClassifier
lazy from gedt_lab.estimators.regression_trees import GEDTRegressor
lazy from gedt_lab.estimators.trees import GEDTClassifier
lazy from gedt_lab.networks.schema import NetworkResults
lazy from gedt_lab.trees.regression_schema import RegressionTreeResults
lazy from gedt_lab.trees.schema import TreeResults


class ModelKind(NamedTuple):
    """One kind of model.

    Attributes
    ----------
    label : str
        Its name in menus.
    uses_tree_grammar : bool
        Whether its grammars describe decision trees.
    file_names : tuple of str
        The keys of its phenotype's `export_files()`, and the name of its drawing.
    import_schemas : callable
        Returns the classifier and then any regressor, each mapped to the schema of its results:
        a `msgspec.Struct` with `chosen`, `coverage`, `encode_model` and `decode_front`.
    alternative : str
        The key of the kind that holds the findings which this one leaves out, if any.
    """

    label: str
    uses_tree_grammar: bool
    file_names: tuple[str, ...]
    import_schemas: Callable[[], dict[Any, Any]]
    alternative: str = ""

    @property
    def classifier(self) -> Any:
        return next(iter(self.import_schemas()))

    @property
    def regressor(self) -> Any:
        """None if this kind supports only classes."""
        return [*self.import_schemas(), None][1]


_TREE_FILES = "rules.txt", "rules.csv", "tree.svg"
_ADDITIVE_FILES = "scorecard.txt", "scorecard.csv", "additive-model.svg"
_NETWORK_FILES = "formula.txt", "network.svg"
MODEL_KINDS = {  # keyed by the value of `--model`; the first is the default
    "tree": ModelKind(
        "Decision tree",
        True,
        _TREE_FILES,
        lambda: {GEDTClassifier: TreeResults, GEDTRegressor: RegressionTreeResults},
        alternative="additive",
    ),
    "additive": ModelKind(
        "Sum of trees",
        True,
        _ADDITIVE_FILES,
        lambda: {AdditiveGEDTClassifier: AdditiveResults, AdditiveGEDTRegressor: AdditiveResults},
    ),
    "genn": ModelKind(
        "Neural network (GENN)",
        False,
        _NETWORK_FILES,
        lambda: {GENNClassifier: NetworkResults, GENNRegressor: NetworkResults},
    ),
    "gpnn": ModelKind(
        "Neural network (GPNN)", False, _NETWORK_FILES, lambda: {GPNNClassifier: NetworkResults}
    ),
}
