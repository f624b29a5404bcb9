"""Text never shows an inexact share as 100%."""

import pandas as pd

import gedt_lab as gl


def test_rule_with_one_error_is_below_full_precision():
    X = pd.DataFrame({"age": [30] * 400 + [70] * 400})
    tree = gl.Tree.parse("if age <= 50 then - else +").with_data(X, [0] * 399 + [1] * 401)
    text = tree.rules().to_text()
    assert "precision >99%" in text
    assert text.count("precision 100%") == 1
