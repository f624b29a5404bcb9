"""An additive model as a scorecard of IF-THEN rules with points, and as Python and SQL."""

from textwrap import indent

import pandas as pd

from gedt_lab import display
from gedt_lab.additive.tree_sum import TreeSum
from gedt_lab.formatting import format_label, format_share
from gedt_lab.spreadsheet import format_csv
from gedt_lab.trees import code_export


class Scorecard:
    """The rules of every tree. Exactly one rule of each tree applies to a sample.

    Attributes
    ----------
    model : AdditiveModel
    rules : list of ValueRules
        For each tree.
    """

    def __init__(self, model: TreeSum) -> None:
        self.model, self.rules = model, [tree.rules() for tree in model.trees]

    @property
    def instructions(self) -> str:
        """How to turn the rules into a prediction."""
        model = self.model
        text = f"Start from {model.format_score(model.baseline)}, and add the points of the one "
        text += "rule in each tree that applies. The sum is the "
        if not model.classes:
            return f"{text}prediction."
        control, case = map(format_label, model.classes)
        cutoff = f"{model.cutoff:z.{model.decimals + 1}f}"
        return (
            f"{text}log odds of the outcome {case}. Above {cutoff}, predict {case}; else {control}."
        )

    def to_frame(self, fallbacks: bool = False) -> pd.DataFrame:
        """Tabulate the baseline and the rules, with the missing-value rules if `fallbacks`."""
        columns = ["name", "term", "rule", "points", "support", "low", "high"]
        rows: list[tuple] = [("0", "baseline", "ALWAYS", self.model.baseline, None, None, None)]
        for number, (term, rules) in enumerate(
            zip(self.model.term_names, self.rules, strict=True), 1
        ):
            rows += [
                (
                    f"{number}.{r.name}",
                    term,
                    f"IF {r.premise}",
                    r.prediction,
                    r.support,
                    *r.interval,
                )
                for r in [*rules, *rules.fallbacks * fallbacks]
            ]
        dtypes = {"support": "Int64", "low": float, "high": float}
        return pd.DataFrame(rows, columns=columns).astype(dtypes).set_index("name")

    def to_csv(self) -> str:
        """Export the table of rules and fallbacks as CSV."""
        return format_csv(self.to_frame(fallbacks=True).round(self.model.decimals), index=True)

    def to_text(self) -> str:
        """Export the instructions, and each tree's rules and fallbacks, as plain text."""
        return self._format_sections([rules.to_text() for rules in self.rules])

    def to_python(self) -> str:
        """Generate the source of ``score(sample)`` and ``predict(sample)``; it needs no imports."""
        model = self.model
        lines = ["def score(sample):", '    """Add up the points of a dict or a DataFrame row."""']
        lines += code_export.format_python_inputs(model.columns)
        for number, rules in enumerate(self.rules, 1):
            body = code_export.format_python_cases(rules.list_cases(), model.columns)
            lines += ["", f"    def tree_{number}():", *(f"    {line}" for line in body)]
        terms = [repr(model.baseline), *(f"tree_{n + 1}()" for n in range(len(self.rules)))]
        lines += ["", f"    return {' + '.join(terms)}", "", "", "def predict(sample):"]
        result = "score(sample)"
        if model.classes:
            control, case = map(code_export.format_python_literal, model.classes)
            result = f"{case} if {result} > {model.cutoff!r} else {control}"
        return "\n".join([*lines, f"    return {result}\n"])

    def to_sql(self, table: str = "samples") -> str:
        """Generate a query that adds ``prediction`` and, for classes, ``gedt_score``."""
        model = self.model
        terms = [code_export.format_sql_cases(r.list_cases(), model.columns) for r in self.rules]
        total = "\n+ ".join([repr(model.baseline), *terms])
        if not model.classes:
            return code_export.format_sql_query(f"{total} AS prediction", model.columns, table)
        control, case = map(code_export.format_sql_literal, model.classes)
        prediction = f"CASE WHEN gedt_score > {model.cutoff!r} THEN {case} ELSE {control} END"
        scores = code_export.format_sql_query(f"{total} AS gedt_score", model.columns, table)
        return f"SELECT *, {prediction} AS prediction\nFROM (\n{scores}) AS scored\n"

    def _format_sections(self, listings: list[str]) -> str:
        terms = zip(self.model.term_names, self.model.shares, listings, strict=True)
        sections = [
            f"Tree {number}: {name} ({format_share(share)} of the fit)\n"
            f"{indent(listing.strip(), '  ')}"
            for number, (name, share, listing) in enumerate(terms, 1)
        ]
        return "\n\n".join([self.instructions, *sections]) + "\n"

    def __repr__(self) -> str:
        return self._format_sections(list(map(repr, self.rules))).strip()

    def _repr_html_(self) -> str:
        return display.render_scorecard(self)
