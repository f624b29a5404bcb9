"""A fitted model meets a cohort with other frequencies, labels, strands and containers."""

import io
import sqlite3

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import gedt_lab as gl
from gedt_lab.datasets.alignment import align_columns
from gedt_lab.datasets.cohort_alignment import align_dataset
from gedt_lab.datasets.columns import Column
from gedt_lab.datasets.outcome import align_outcome, infer_case_label
from gedt_lab.formatting import format_label
from gedt_lab.storage import dumps, loads

pytestmark = pytest.mark.filterwarnings("error::gedt_lab.datasets.alignment.DataWarning")


def simulate_table(seed, frequency, calls="GG AG AA", other_calls="TT CT CC", labels=(0, 1)):
    """Cases are exactly the carriers of the counted allele of rs1."""
    counts = np.random.default_rng(seed).binomial(2, [frequency, 0.5], (300, 2)).T
    columns = {"rs1": np.array(calls.split())[counts[0]]}
    columns["rs2"] = np.array(other_calls.split())[counts[1]]
    table = pd.DataFrame(columns, [f"s{seed}_{index}" for index in range(300)]).rename_axis("ID")
    return table.assign(status=np.array(labels)[np.minimum(counts[0], 1)])


@pytest.fixture
def read_table(tmp_path):
    def read_table(table, **options):
        table.to_csv(tmp_path / "cohort.csv")
        return gl.read(tmp_path / "cohort.csv", **options)

    return read_table


def create_model():
    return gl.GEDTClassifier(random_state=0, progress=False)


def fit_model(data):
    return create_model().fit(data.X, data.y)


TRANSFORMS = {
    "join": lambda X: X[["rs1"]].join(pd.DataFrame(X[["rs2"]].to_dict())),
    "merge": lambda X: X[["rs1"]].merge(
        pd.DataFrame(X[["rs2"]].to_dict()).rename_axis("ID"), on="ID"
    ),
    "array": lambda X: X.to_numpy(),
    "csv": lambda X: pd.read_csv(io.StringIO(X.to_csv()), index_col=0),
    "parquet": lambda X: pd.read_parquet(io.BytesIO(X.to_parquet())),
    "polars": pl.from_pandas,
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_orientation_survives_loss_of_metadata(read_table, name):
    train, test = read_table(simulate_table(0, 0.3)), read_table(simulate_table(1, 0.7))
    transform = TRANSFORMS[name]
    assert fit_model(train).score(transform(test.X), test.y) == 1
    model = create_model().fit(transform(train.X), train.y)
    assert loads(dumps(model)).score(test.X, test.y) == 1


def test_pooled_cohorts_and_pipelines(read_table):
    first, second = read_table(simulate_table(0, 0.3)), read_table(simulate_table(1, 0.7))
    pooled = create_model().fit(pd.concat([first.X, second.X]), pd.concat([first.y, second.y]))
    pipeline = make_pipeline(SimpleImputer(), create_model()).fit(first.X, first.y)
    assert pooled.score(first.X, first.y) == pipeline.score(second.X, second.y) == 1


def test_polars_columns_match_by_name(read_table):
    data = read_table(simulate_table(0, 0.3))
    X = pl.from_pandas(data.X)
    model = create_model().fit(X, pl.Series(data.y))
    assert (model.variables_, model.score(X.select("rs2", "rs1"), data.y)) == (["rs1"], 1)


def test_model_that_counts_the_rarer_allele_is_aligned_or_rejects(read_table):
    column, table = Column("rs1", "snp", alleles=("G", "A")), simulate_table(0, 0.7)
    X, expected = read_table(table).X, table["rs1"].str.count("G")
    for counts in (X, table, expected.to_frame()):
        np.testing.assert_array_equal(align_columns(counts, [column])["rs1"], expected)
    with pytest.raises(gl.DataError, match="rs1 cannot be aligned"):
        align_columns(pd.DataFrame(X.to_dict()), [column])
    aligned = align_dataset(read_table(table), [column], None).X
    assert (aligned["rs1"].tolist(), aligned.attrs["alleles"]["rs1"]) == (
        expected.tolist(),
        ("G", "A"),
    )


@pytest.mark.parametrize(
    ("calls", "column"),
    [
        ("B H A", Column("rs1", "categorical", ("H", "B", "A", "-"))),
        ("aa Aa AA", Column("rs1", "categorical", ("Aa", "aa", "AA"))),
        ("22 12 11", Column("rs1", "numeric")),
    ],
)
def test_model_that_did_not_decode_genotypes_gets_them_as_written(read_table, calls, column):
    table = simulate_table(0, 0.4, calls)
    aligned = align_columns(read_table(table).X, [column])["rs1"]
    assert list(map(format_label, aligned)) == table["rs1"].tolist()


def test_assumed_orientation_without_metadata_is_rejected():
    with pytest.raises(gl.DataError, match=r"rs1 cannot be aligned.*named only one"):
        align_columns(
            pd.DataFrame({"rs1": [0, 1] * 20}), [Column("rs1", "snp", alleles=("?", "G"))]
        )


def test_locus_names_match_across_exporters():
    assert align_columns({"X:5": 1}, [Column("23:5", "snp")])["23:5"] == [1]


@pytest.mark.parametrize(
    ("frequency", "other_calls", "cause"),
    [(0.5, "AA GA GG", "rs2 has"), (0.2, "TT CT CC", "frequency")],
)
def test_strand_flip_of_ambiguous_snp_is_rejected(read_table, frequency, other_calls, cause):
    model = fit_model(read_table(simulate_table(0, frequency, "TT AT AA")))
    model = loads(dumps(model))
    same = read_table(simulate_table(1, frequency, "TT AT AA"))
    assert model.score(same.X, same.y) == 1
    flipped = simulate_table(1, frequency, "AA TA TT", other_calls)
    for X in (
        flipped,
        read_table(flipped).X,
        read_table(flipped, outcome=False, variables="rs1").X,
    ):
        with pytest.raises(gl.DataError, match=f"other strand.*{cause}"):
            model.predict(X)


LABELS = [(0, 1), (1, 2), ("control", "case"), ("Control", "Case"), ("Healthy control", "AD")]


@pytest.mark.parametrize("train_labels", LABELS)
def test_cases_match_across_spellings(read_table, train_labels):
    table = simulate_table(0, 0.3, labels=train_labels)
    for model in (
        fit_model(read_table(table)),
        create_model().fit(table.iloc[:, :2], table["status"]),
    ):
        for labels in LABELS:
            test_table = simulate_table(1, 0.4, labels=labels)
            test = read_table(test_table)
            controls = test.y != test.case
            assert set(model.align_outcome(test.y[controls])) == set(
                model.predict(test.X[controls])
            )
            for y in (test.y, test_table["status"]):
                assert model.align_outcome(y).tolist() == model.predict(test.X).tolist()


@pytest.mark.parametrize("labels", [(2, 1), (1, 0), ("b", "a")])
def test_model_remembers_an_explicit_case(read_table, labels):
    model = fit_model(read_table(simulate_table(0, 0.3, labels=labels), case=labels[1]))
    table = simulate_table(1, 0.4, labels=labels)
    worded = simulate_table(1, 0.4, labels=("control", "case"))
    for test in (read_table(table), read_table(table, case=labels[1]), read_table(worded)):
        assert model.align_outcome(test.y).tolist() == model.predict(test.X).tolist()


@pytest.mark.parametrize("y", [["red", "blue"], [3, 4], [0, 1, 2]])
def test_labels_without_a_recognisable_case_are_rejected(y):
    with pytest.raises(gl.DataError, match="Code the two alike"):
        align_outcome(y, ["control", "case"])


@pytest.mark.parametrize(
    "labels",
    [
        *[("Healthy control", "Alzheimer"), ("cancer-free", "cancer"), ("disease control", "RA")],
        *[("healthy", "non-small cell cancer"), ("HER2 negative tumour", "HER2 positive tumour")],
    ],
)
def test_control_is_recognised_within_a_phrase(labels):
    assert infer_case_label(labels) == infer_case_label(labels[::-1]) == labels[1]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, "case"] * 2, "int and str"),
        (["a", np.nan] * 2, "missing"),
        ([0, np.inf] * 2, "infinity"),
    ],
)
def test_invalid_outcome_raises_data_error(y, message):
    for container in (list, pd.Series):
        with pytest.raises(gl.DataError, match=message):
            create_model().fit(np.eye(4), container(y))


@pytest.mark.parametrize(
    "calls",
    [
        "GG GA AA 00",
        "g/g a/g a/a --",
        "B H A -",
        "T Y C N",
        "22 12 11 00",
        "aa Aa AA ?",
        "-/- T/- T/T NA",
        "0 1 2 -9",
    ],
)
def test_exports_accept_the_training_file(read_table, calls):
    *genotypes, missing = calls.split()
    table = simulate_table(0, 0.4, " ".join(genotypes), " ".join(genotypes))
    table["age"] = [("", "9", "35.5", "-9", "100", "62", "NA")[index % 7] for index in range(300)]
    table.iloc[::9, 0], table.iloc[::11, 0] = missing, ""
    data = read_table(table)
    text = "rs1 0 (if age > 50 then + else -) 1 (if age > 0 then - else +) 2 +"
    tree = gl.Tree.parse(text).with_data(data.X, data.y)
    namespace, expected = {}, tree.predict(data.X).tolist()
    exec(tree.rules().to_python(), namespace)
    assert [namespace["predict"](row) for row in table.to_dict("records")] == expected
    database = sqlite3.connect(":memory:")
    table.to_sql("samples", database)
    assert [row[-1] for row in database.execute(tree.rules().to_sql())] == expected
    database.close()


def test_exported_python_accepts_two_allele_columns(read_table):
    calls = simulate_table(0, 0.4)
    table = calls.assign(rs1_1=calls["rs1"].str[0], rs1_2=calls["rs1"].str[1]).drop(columns="rs1")
    namespace = {}
    exec(fit_model(read_table(table)).tree_.rules().to_python(), namespace)
    assert [namespace["predict"](row) for _, row in table.iterrows()] == table["status"].tolist()
    with pytest.raises(ValueError, match="rs1 holds CT"):
        namespace["predict"]({"rs1": "CT"})
