import numpy as np
import pandas as pd
import pytest
from random_trees import ALL_SAMPLES, generate_tree

from gedt_lab import DataError, Tree, TreeError
from gedt_lab.datasets.columns import describe_columns

FIGURE_4 = Tree.parse("V1 0 (V2 0 + 1 - 2 -) 1 + 2 (V3 0 + 1 - 2 -)")


def test_path_starts_at_root():
    explanation = FIGURE_4.explain(pd.Series({"V3": 1, "V2": 0, "V1": 2}, name="NA12878"))
    assert [(step.test, step.answer) for step in explanation.path] == [("V1", "2"), ("V3", "1")]
    assert (
        explanation.sentence
        == "The tree predicts “control” for sample NA12878 because V1 is 2 and V3 is 1."
    )
    assert (explanation.rule.name, explanation.prediction, explanation.missing) == ("6", "-", [])
    assert {counterfactual.text for counterfactual in explanation.flips} == {
        "V1 from 2 to 1",
        "V3 from 1 to 0",
        "V1 from 2 to 0",
    }
    assert explanation.flips[-1].text == "V1 from 2 to 0"  # two alleles change


def test_missing_call_triggers_fallback():
    explanation = FIGURE_4.explain({"V1": 0, "V2": None, "V3": None})
    assert (explanation.missing, explanation.rule.name, explanation.path[-1].answer) == (
        ["V2"],
        "M2",
        "missing",
    )


def test_explain_accepts_list_array_and_frame():
    for sample in ([2, 0, 1], np.array([[2, 0, 1]]), pd.DataFrame([{"V1": 2, "V2": 0, "V3": 1}])):
        assert FIGURE_4.explain(sample).rule.name == "6"
    with pytest.raises(DataError, match="explain_all"):
        FIGURE_4.explain(np.zeros((2, 3)))
    with pytest.raises(DataError, match="V3"):
        FIGURE_4.explain({"V1": 0, "V2": 0})


def test_reversed_alleles_are_aligned():
    X = pd.DataFrame({"rs1": [0, 1, 2]})
    X.attrs["alleles"] = {"rs1": ("A", "G")}
    tree = Tree.parse("rs1 0 - 1 - 2 +").with_data(X, [0, 0, 1])
    X.attrs["alleles"] = {"rs1": ("G", "A")}
    assert tree.explain(X.iloc[0]).reason == tree.explain({"rs1": "AA"}).reason == "rs1 is 2 (AA)"


@pytest.mark.parametrize("seed", range(45))
def test_fewest_changes_match_brute_force(seed):
    tree = generate_tree(seed)[0]
    predicted, is_missing = tree.predict(ALL_SAMPLES), ALL_SAMPLES.isna().to_numpy()
    codes = ALL_SAMPLES.apply(lambda column: column.factorize()[0]).to_numpy()
    for row in np.random.default_rng(seed).choice(len(ALL_SAMPLES), 8):
        explanation = tree.explain(ALL_SAMPLES.iloc[row])
        assert explanation.prediction == predicted[row]
        differs = codes != codes[row]
        is_counterfactual = (predicted != predicted[row]) & ~(differs & is_missing).any(axis=1)
        if not is_counterfactual.any():
            assert explanation.fewest_changes is None
            continue
        min_change_count = differs[is_counterfactual].sum(axis=1).min()
        nearest = differs[is_counterfactual & (differs.sum(axis=1) == min_change_count)]
        assert {frozenset(counterfactual.changes) for counterfactual in explanation.flips} == {
            frozenset(ALL_SAMPLES.columns[changed]) for changed in nearest
        }
        for counterfactual in explanation.flips:
            assert (
                tree.predict(explanation.values | counterfactual.changes)[0]
                == counterfactual.prediction
                != explanation.prediction
            )


def test_numeric_change_is_minimal():
    tree = Tree.parse("if bmi <= 27.5 then - else +")
    increase, decrease = tree.explain({"bmi": 20.25}).flips[0], tree.explain({"bmi": 31}).flips[0]
    assert (increase.text, increase.changes) == ("bmi from 20.25 to just above 27.5", {"bmi": 27.6})
    assert (decrease.text, decrease.changes) == ("bmi from 31 to 27.5", {"bmi": 27.5})


def test_region_limit_raises():
    test = " and ".join(f"(A{n} = 1 or B{n} = 1)" for n in range(30))
    tree = Tree.parse(f"if {test} then + else -")
    explanation = tree.explain(dict.fromkeys(tree.variables, 0))
    with pytest.raises(TreeError, match="too many to search"):
        _ = explanation.flips


def test_explain_all_matches_explain():
    tree, X, _ = generate_tree(1)
    table = tree.explain_all(X)
    assert table.index.equals(X.index)
    for name in X.index[:20]:
        explanation = tree.explain(X.loc[name])
        expected = [
            explanation.prediction,
            explanation.probability,
            explanation.rule.name,
            explanation.rule.text,
        ]
        assert table.loc[name].tolist() == expected


def test_html_notes_class_weighting():
    X, y = pd.DataFrame({"V1": [0] * 10 + [1] * 40}), [1] * 4 + [0] * 45 + [1]
    tree = Tree.parse("V1 0 + 1 - 2 -").with_data(X, y)
    expected = "makes up 40% of the training samples here, against 10% overall"
    assert expected in tree.explain({"V1": 0})._repr_html_()
    assert "overall" not in tree.explain({"V1": 1})._repr_html_()


def test_rule_omits_implied_bounds():
    tree = Tree.parse("if age > 50 then (if age > 60 then + else -) else -")
    assert [rule.text for rule in tree.rules()][:2] == [
        "IF age > 60, THEN +",
        "IF age > 50 AND age <= 60, THEN -",
    ]


def test_two_valued_column_changes_to_its_other_value():
    X = pd.DataFrame({"diabetic": [0, 1] * 20, "age": np.arange(40.0)})
    tree = Tree.parse("if diabetic <= 0 then - else +").with_data(X, X["diabetic"])
    tree = Tree(tree.root, tree.classes, describe_columns(X))
    assert tree.explain({"diabetic": 0}).flips[0].text == "diabetic from 0 to 1"
