import csv
import io

import numpy as np
import pandas as pd
import pytest
from generated_code import predict_with_python, predict_with_sql
from random_trees import ALL_SAMPLES, generate_tree
from scipy.stats import norm

from gedt_lab import DataError, Tree
from gedt_lab.grammar import quote_name
from gedt_lab.spreadsheet import format_csv

FIGURE_4 = "V1 0 (V2 0 + 1 - 2 -) 1 + 2 (V3 0 + 1 - 2 -)"
UNSEEN_SAMPLES = pd.concat(
    [
        ALL_SAMPLES[::3],
        ALL_SAMPLES[::17].assign(site="west"),
        ALL_SAMPLES[::19].assign(V1=-9, V2=0.5),
    ]
)
SPECIAL_NAMES = [
    '<b>a&"b\\',
    "it's",
    "a|b",
    "=1+1",
    "体重 kg",
    "+",
    "if",
    "0",
    "a`b",
    "x\ny",
    '"""',
]


def test_rules_match_thesis_figure():
    assert str(Tree.parse(FIGURE_4).rules()).splitlines() == [
        "IF V1 = 0 AND V2 = 0, THEN +",
        "IF V1 = 0 AND V2 = 1, THEN -",
        "IF V1 = 0 AND V2 = 2, THEN -",
        "IF V1 = 1, THEN +",
        "IF V1 = 2 AND V3 = 0, THEN +",
        "IF V1 = 2 AND V3 = 1, THEN -",
        "IF V1 = 2 AND V3 = 2, THEN -",
    ]


def test_conditions_are_negated_and_parenthesised():
    rules = Tree.parse("if a <= 5 then + else if b = 1 or c = 1 then + else -").rules()
    assert [rule.text for rule in rules] == [
        "IF a <= 5, THEN +",
        "IF a > 5 AND (b = 1 OR c = 1), THEN +",
        "IF a > 5 AND NOT (b = 1 OR c = 1), THEN -",
    ]
    assert rules.fallbacks[1].text == "IF a > 5 AND b or c is missing, THEN +"


@pytest.mark.filterwarnings("ignore:Values that the model has never seen")
@pytest.mark.parametrize("seed", range(30))
def test_exports_agree_with_predict(seed):
    tree = generate_tree(seed)[0]
    expected = tree.predict(UNSEEN_SAMPLES).tolist()
    assert predict_with_python(tree.rules(), UNSEEN_SAMPLES) == expected
    assert predict_with_sql(tree.rules(), UNSEEN_SAMPLES) == expected
    assert tree.explain_all(UNSEEN_SAMPLES).prediction.tolist() == expected


@pytest.mark.parametrize("name", SPECIAL_NAMES)
def test_exports_escape_special_names(name):
    word = quote_name(name)
    X = pd.DataFrame({name: [name, "plain", None, name]})
    y = [name, "other", "third", name]
    tree = Tree.parse(f"if {word} = {word} then {word} else other").with_data(X, y)
    rules, expected = tree.rules(), tree.predict(X).tolist()
    assert expected[:2] == [name, "other"]
    assert predict_with_python(rules, X) == predict_with_sql(rules, X, table=name) == expected
    first_row = next(csv.DictReader(io.StringIO(rules.to_csv(), newline="")))
    assert first_row["rule"] == f"IF {name} = {name}, THEN {name}"
    assert first_row["prediction"] == ("'=1+1" if name == "=1+1" else name)


def test_exports_handle_single_leaf_and_maximum_depth():
    X = pd.DataFrame({"a": pd.array([0, 50, 99, 500, None], "Int64")})
    for text in ("+", "".join(f"if a <= {n} then {'+-'[n % 2]} else " for n in range(99)) + "+"):
        tree = Tree.parse(text)
        assert (
            predict_with_python(tree.rules(), X)
            == predict_with_sql(tree.rules(), X)
            == tree.predict(X).tolist()
        )


@pytest.mark.parametrize("seed", range(10))
def test_support_and_precision_match_routed_samples(seed):
    tree, X, y = generate_tree(seed)
    by_rule = (
        tree.explain_all(X).assign(is_correct=tree.predict(X) == y).groupby("rule_name").is_correct
    )
    for rules in (tree.rules(), tree.rules(X, y)):
        assert len(rules) == len(rules.to_frame()) == len(tree.leaves)
        frame = rules.to_frame(fallbacks=True).query("support > 0")
        assert frame.support.to_dict() == by_rule.size().to_dict()
        assert frame.precision.to_dict() == pytest.approx(by_rule.mean().to_dict())
    rule = max(rules.by_node.values(), key=lambda rule: rule.support)
    # Wilson's bounds are the proportions at which the score statistic equals the normal quantile.
    bounds = np.array(rule.interval)
    expected = norm.ppf(0.975) ** 2 * bounds * (1 - bounds) / rule.support
    assert (bounds - rule.precision) ** 2 == pytest.approx(expected)
    assert bounds[0] < bounds[1]


def test_rules_show_alleles_and_label_legend():
    X = pd.DataFrame({"rs1": [0, 1, 2], "rs2": [0, 1, 2]})
    X.attrs["alleles"] = {"rs1": ("A", "G"), "rs2": ("AT", "A")}
    tree = Tree.parse("rs1 0 - 1 (if rs2 >= 1 then + else -) 2 +").with_data(
        X, ["no", "yes", "yes"]
    )
    rules = tree.rules()
    assert rules[1].text == "IF rs1 = 1 (AG) AND rs2 >= 1 (AT/A or AT/AT), THEN +"
    assert "+ stands for the outcome yes, and - for no." in rules.to_text()
    assert "copies of 'A'" in rules.to_python()
    assert predict_with_sql(rules, X) == ["no", "yes", "yes"]


def test_rules_require_a_label_per_row():
    tree, X = Tree.parse("V1 0 + 1 - 2 -"), pd.DataFrame({"V1": [0, 1]})
    with pytest.raises(DataError, match="both X and y"):
        tree.rules(X)
    with pytest.raises(DataError, match="2 rows, but y has 1"):
        tree.rules(X, ["+"])


def test_csv_escapes_formulas_and_preserves_numbers():
    cells = ["=A1", "@SUM(1)", "-2+3", " +cmd", "-", "+", "-1.5", "007"]
    frame = pd.DataFrame({"=head": cells, "n": -np.arange(8)}, index=["=id"] * 8)
    rows = list(csv.reader(io.StringIO(format_csv(frame, index=True))))
    assert rows[0] == ["index", "'=head", "n"]
    assert rows[2] == ["'=id", "'@SUM(1)", "-1"]
    assert [row[1] for row in rows[1:]] == [f"'{cell}" for cell in cells[:4]] + cells[4:]
