"""A model trained with `case=1` counts a second cohort's outcome by the values in its file."""

import pytest

import gedt_lab as gl
from gedt_lab.storage import dumps, loads


def test_tree_counts_second_cohort_by_written_labels(tmp_path):
    path = tmp_path / "cohort.csv"
    path.write_text("rs1,status\n" + "0,2\n1,1\n2,1\n" * 40)
    train, test = gl.read(path, case=1), gl.read(path)
    fitted = gl.GEDTClassifier(random_state=0, progress=False).fit(train.X, train.y)
    for model in (fitted, loads(dumps(fitted))):
        for tree in (model.tree_, model.tree_.simplify()):
            assert tree.confusion(test.X, test.y).accuracy == pytest.approx(1)
            assert tree.count(test.X, test.y)[0].tolist() == [40, 80]
