"""A network that predicts: its sentence, its inputs and the interpretation of its output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from gedt_lab import display
from gedt_lab.datasets.alignment import align_columns
from gedt_lab.datasets.columns import Column, describe_columns
from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import ClassLabels
from gedt_lab.errors import DataError
from gedt_lab.networks.forward import compute_outputs
from gedt_lab.networks.inputs import ENCODINGS, Input, encode_inputs
from gedt_lab.networks.network_grammar import parse_network
from gedt_lab.networks.parser import FIRST_CHILD, NUMBER, Programs
from gedt_lab.networks.tokenizer import FIRST_INPUT, SYMBOLS, format_number, quote_input_name


class NetworkNode(NamedTuple):
    """A node whose value is `weight` times its function of its children, its input, or 1."""

    weight: float
    function: str | None = None  # a neuron such as PA, or one of + - * /
    children: tuple[int, ...] = ()  # indices into `Network.nodes`
    input: Input | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """An immutable neural network for two classes or a quantitative outcome."""

    noun: ClassVar[str] = "network"

    text: str  # as the grammar derived it
    inputs: tuple[Input, ...]  # those that the text can refer to; x[i] is inputs[i]
    classes: tuple[Any, ...] = (0, 1)  # the control and the case; empty for a quantitative outcome
    threshold: float = 0.5  # the minimum output that predicts a case
    low: float = 0.0  # a quantitative prediction is low + span × output
    span: float = 1.0

    @classmethod
    def parse(
        cls, text: str, X: Any, encoding: str = "ott", classes: Sequence[Any] = (0, 1)
    ) -> Network:
        """Parse a network whose inputs are the columns of `X`, encoded but not scaled.

        Parameters
        ----------
        text : str
            A formula such as ``PA([0.5 * a, -2 * b])``.
        X : DataFrame or array
            The data that defines the inputs and their means.
        encoding : {"ott", "additive", "dummy", "raw"}, default "ott"
            The encoding of SNPs.
        classes : sequence, default (0, 1)
            The control and case labels; empty for a quantitative outcome.
        """
        if encoding not in ENCODINGS:
            raise DataError(f"encoding must be one of {', '.join(ENCODINGS)}, not {encoding!r}.")
        frame = to_frame(X)
        inputs = encode_inputs(frame, describe_columns(frame), encoding, scale=False).inputs
        parse_network(text, inputs)
        return cls(text, tuple(inputs), ClassLabels(classes))

    @cached_property
    def _program(self) -> Programs:
        return parse_network(self.text, self.inputs)

    @cached_property
    def nodes(self) -> list[NetworkNode]:
        """The nodes in postfix order, with constant expressions folded into their weights."""
        nodes: list[NetworkNode] = []
        child_stack: list[list[int]] = []  # the children of each incomplete node
        fields = self._program.kind, self._program.weight, self._program.parent_kind
        for kind, weight, parent_kind in zip(*(field.tolist() for field in fields), strict=True):
            if kind >= FIRST_INPUT:
                nodes.append(NetworkNode(weight, input=self.inputs[kind - FIRST_INPUT]))
            elif kind == NUMBER:
                nodes.append(NetworkNode(weight))
            else:
                nodes.append(NetworkNode(weight, SYMBOLS[kind], tuple(child_stack.pop())))
            if parent_kind == FIRST_CHILD:
                child_stack.append([])
            child_stack[-1].append(len(nodes) - 1)
        return nodes

    @cached_property
    def columns(self) -> dict[str, Column]:
        """The columns that it uses."""
        return {n.input.column.name: n.input.column for n in self.nodes if n.input}

    @property
    def parameter_count(self) -> int:
        """The number of weights: one for each node but the root."""
        return max(len(self.nodes) - 1, 1)

    @property
    def variables(self) -> list[str]:
        """The names of the columns that it uses."""
        return list(self.columns)

    @cached_property
    def formula(self) -> str:
        """The sentence with each weight as one unrounded number; it evaluates identically."""
        formulas: list[str] = []
        for weight, function, children, source in self.nodes:
            parts = [formulas[child] for child in children]
            if function is None:
                value = quote_input_name(source.name) if source else ""
            elif function in "+-*":
                is_weighted = function == "*" and self.nodes[children[1]].weight != 1
                value = f"({parts[0]} {function} {f'({parts[1]})' if is_weighted else parts[1]})"
            elif function in ("/", "activate"):
                value = f"{'pdiv' if function == '/' else function}({', '.join(parts)})"
            else:
                value = f"{function}([{', '.join(parts)}])"
            factors = [value] if value and weight == 1 else [format_number(weight), value]
            formulas.append(" * ".join(filter(None, factors)))
        return formulas[-1]

    def output(self, X: Any) -> np.ndarray:
        """Compute the root's value for each sample, imputing missing inputs by training means."""
        aligned, program = align_columns(X, self.columns.values()), self._program
        is_input = program.kind >= FIRST_INPUT
        used, rows = np.unique(program.kind[is_input] - FIRST_INPUT, return_inverse=True)
        values = np.empty((len(used), _count_samples(X)), np.float32)
        for row, index in zip(values, used, strict=True):
            row[:] = self.inputs[index].encode_values(aligned[self.inputs[index].column.name])
        kind = program.kind.copy()
        kind[is_input] = FIRST_INPUT + rows
        return compute_outputs(program._replace(kind=kind), np.array([0]), values)[0].astype(float)

    def skipped(self, X: Any) -> np.ndarray:
        """Return whether each sample has a missing value in one of the network's variables."""
        missing = [pd.isna(values) for values in align_columns(X, self.columns.values()).values()]
        return np.any([np.zeros(_count_samples(X), bool), *missing], axis=0)

    def predict(self, X: Any) -> np.ndarray:
        """Predict classes, or values in the units of the outcome."""
        output = self.output(X)
        if not self.classes:
            return self.low + self.span * output
        return np.array(self.classes)[(output >= self.threshold).astype(int)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict [sample, (control, case)]: the output, rescaled to map `threshold` to 0.5."""
        if not self.classes:
            raise DataError("A network for a quantitative outcome has no probabilities.")
        margin = self.output(X) - self.threshold
        case = np.clip(0.5 + margin / (2 * max(self.threshold, 1 - self.threshold)), 0, 1)
        case = np.where(margin >= 0, np.maximum(case, 0.5 + 1e-12), np.minimum(case, 0.5 - 1e-12))
        return np.column_stack([1 - case, case])

    def explain_all(self, X: Any) -> pd.DataFrame:
        """Tabulate each sample's prediction, its probability, and whether an input is missing."""
        X = to_frame(X)
        table = pd.DataFrame({"prediction": self.predict(X)}, X.index)
        if self.classes:
            table["probability"] = self.predict_proba(X).max(axis=1)
        return table.assign(lacks_an_input=self.skipped(X))

    def export_files(self) -> dict[str, str]:
        """Export the formula, keyed by file name."""
        return {"formula.txt": f"{self.formula}\n"}

    def to_graphviz(self, colours: Mapping[str, str] | None = None) -> Any:
        """Draw a `graphviz.Digraph`. `colours` maps variables to the fills of their inputs."""
        return display.build_network_graph(self, colours)

    def report(self, X: Any, y: Any) -> NetworkReport:
        """Show the drawing, the fit to `X` and `y`, and a genotype grid."""
        return NetworkReport(self, X, y)

    def __str__(self) -> str:
        return self.formula

    def __repr__(self) -> str:
        return f"Network({self.formula!r})"

    def _repr_html_(self) -> str:
        return display.render_network(self)


@dataclass(frozen=True, eq=False, repr=False)
class NetworkReport:
    """The result of `Network.report`."""

    network: Network
    X: Any
    y: Any

    def __repr__(self) -> str:
        return f"<A report on {len(self.y):,} samples for {self.network}>"

    def _repr_html_(self) -> str:
        return display.render_network_report(self)


def _count_samples(X: Any) -> int:
    return 1 if isinstance(X, pd.Series | Mapping) else len(X)
