import copy
import pickle

import numpy as np
import pandas as pd
import pytest

from gedt_lab import DataError
from gedt_lab.datasets import frames
from gedt_lab.datasets.alignment import DataWarning, align_columns
from gedt_lab.datasets.columns import Column, describe_columns
from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import order_classes
from gedt_lab.datasets.sample_metadata import SharedDict

RS1 = Column("rs1", "snp", alleles=("A", "G"))


def build_mixed_frame():
    return pd.DataFrame(
        {
            "rs1": [0, 1, 2, np.nan],
            "site": ["b", "a", "b", None],
            "age": [30, 41, 2, 0],
            "smoker": [True, False, True, True],
            "rs2": pd.array([0, None, 2, 1], dtype="Int8"),
            "stage": pd.Categorical([1, 2, 2, None], categories=[1, 2, 3]),
            "dose": [0, 0.5, 1, 2],
        }
    )


def build_snp_frame(values, alleles):
    X = pd.DataFrame({"rs1": values})
    X.attrs["alleles"] = SharedDict(rs1=alleles)
    return X


@pytest.mark.parametrize("cells", [4, 8, 2**21])
def test_kinds_do_not_depend_on_the_block_size(monkeypatch, cells):
    monkeypatch.setattr(frames, "BLOCK_CELLS", cells)
    assert list(describe_columns(build_mixed_frame()).values()) == [
        Column("rs1", "snp"),
        Column("site", "categorical", ("b", "a")),
        Column("age", "numeric"),
        Column("smoker", "numeric", ("0", "1")),
        Column("rs2", "snp"),
        Column("stage", "categorical", ("2", "1")),
        Column("dose", "numeric"),
    ]


def test_arrays_and_single_samples_become_frames():
    X = to_frame([[0, "a", None], [2, "b", 1.5]])
    assert {name: column.kind for name, column in describe_columns(X).items()} == {
        "V1": "snp",
        "V2": "categorical",
        "V3": "numeric",
    }
    assert to_frame(build_mixed_frame().iloc[1]).shape == (1, 7)
    assert to_frame({"rs1": 2}).to_dict("list") == {"rs1": [2]}
    unnamed = pd.DataFrame(np.eye(2))
    assert list(to_frame(unnamed)) == ["V1", "V2"]
    assert list(unnamed) == [0, 1]


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (pd.DataFrame([[0, 1]], columns=["a", "a"]), "More than one column is named a"),
        (np.zeros(3), "Reshape"),
        (pd.DataFrame({"a": [1, np.inf]}), "a holds infinity"),
    ],
)
def test_bad_tables_are_refused(X, cause):
    with pytest.raises(DataError, match=cause):
        describe_columns(to_frame(X))


def test_a_row_aligns_as_it_does_in_its_table():
    X = build_mixed_frame()
    known = describe_columns(X).values()
    aligned_table = align_columns(X[X.columns[::-1]], known)
    assert aligned_table["site"].tolist() == ["b", "a", "b", None]
    for row in range(len(X)):
        for sample in (X.iloc[row], X.iloc[row].to_dict(), X.iloc[[row]]):
            for name, values in align_columns(sample, known).items():
                np.testing.assert_array_equal(values, aligned_table[name][[row]])


@pytest.mark.parametrize(
    ("values", "alleles", "expected"),
    [
        ([0, 1, 2, np.nan], ("A", "G"), [0, 1, 2, np.nan]),
        ([0, 1, 2, np.nan], ("G", "A"), [2, 1, 0, np.nan]),
        ([0, 0], ("?", "G"), [0, 0]),
        ([0, 0], ("?", "A"), [2, 2]),
        (["AA", "G/A", "gg", None], ("G", "A"), [2, 1, 0, np.nan]),
    ],
)
def test_snps_are_aligned_to_model_allele(values, alleles, expected):
    X = build_snp_frame(values, alleles)
    np.testing.assert_array_equal(align_columns(X, [RS1])["rs1"], expected)
    assert align_columns(X.iloc[0], [RS1])["rs1"] == expected[0]


@pytest.mark.parametrize(
    ("alleles", "cause"),
    [(("T", "C"), "other strand"), (("?", "T"), "other strand"), (("A", "C"), "same variant")],
)
def test_other_alleles_are_refused(alleles, cause):
    with pytest.raises(DataError, match=f"rs1 cannot be aligned.*{cause}"):
        align_columns(build_snp_frame([0], alleles), [RS1])


def test_unseen_values_are_missing_and_reported():
    with pytest.warns(DataWarning, match=r"rs1 \(-9\), site \(c\)"):
        aligned = align_columns(
            {"rs1": -9, "site": "c"}, [RS1, Column("site", "categorical", ("a",))]
        )
    assert np.isnan(aligned["rs1"][0])
    assert aligned["site"][0] is None


def test_absent_columns_and_text_for_numbers_are_named():
    with pytest.raises(DataError, match=r"lack the column rs1.*Did you mean RS1"):
        align_columns({"RS1": 0}, [RS1])
    with pytest.raises(DataError, match=r"age.*old"):
        align_columns({"age": "old"}, [Column("age", "numeric")])


def test_alleles_are_shared_by_copies_and_reach_worker_processes():
    X = build_snp_frame([0, 1], ("A", "G"))
    assert copy.deepcopy(X.attrs)["alleles"] is X.attrs["alleles"]
    assert describe_columns(pickle.loads(pickle.dumps(X.iloc[:1])))["rs1"].alleles == RS1.alleles


def test_case_label_has_index_one():
    assert order_classes([1, 0, 1]) == [0, 1]
    assert order_classes([1, 0, 1], case=0) == [1, 0]
    assert order_classes(["case", "control"]) == ["control", "case"]
    assert order_classes(["-", "+"]) == ["-", "+"]
    assert order_classes(["AD", "healthy"]) == ["healthy", "AD"]
    assert order_classes(["c", "a", "b"]) == ["a", "b", "c"]
    y = pd.Series(["x", "z"])
    y.attrs["case"] = "x"
    assert order_classes(y) == ["z", "x"]
    with pytest.raises(DataError, match="not one of"):
        order_classes(y, case="w")
