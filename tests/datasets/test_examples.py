import runpy

import numpy as np
import pytest

from gedt_lab import DataError, example, read
from gedt_lab.bundled import get_bundled_directory
from gedt_lab.datasets import examples
from gedt_lab.datasets.alignment import align_columns
from gedt_lab.datasets.columns import describe_columns


def test_recipe_reproduces_bundled_files(tmp_path):
    runpy.run_path(str(get_bundled_directory("data") / "recipe.py"))["write_examples"](tmp_path)
    made = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert set(made) == {"examples.json", *(f"{name}.csv" for name in examples())}
    assert made == {name: (get_bundled_directory("data") / name).read_text() for name in made}


def test_the_default_example_is_the_interaction_that_it_names():
    data = example()
    odd = data.X[data.causal].sum(axis=1) % 2 == 1
    assert odd[data.y == 1].all()
    assert odd[data.y == 0].mean() < 0.45
    assert "Heritability 33.3%" in data._repr_html_()


def test_cohort_html_lists_assumptions():
    html = example("cohort")._repr_html_()
    for fact in ("300 cases", "12 coded 0/1/2", "1 categorical", "copies of A", "IDs are in ID"):
        assert fact in html
    with pytest.raises(DataError, match="Did you mean cohort"):
        example("cohorts")


def test_cohort_example_counts_rarer_alleles_and_aligns_with_its_file():
    X = example("cohort").X
    snps = list(X.attrs["alleles"])
    assert (X[snps].mean() < 1).all()
    from_file = read(get_bundled_directory("data") / "cohort.csv").X
    aligned = align_columns(from_file, describe_columns(X[snps]).values())
    np.testing.assert_array_equal(list(aligned.values()), X[snps].T)
