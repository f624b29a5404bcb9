"""Files with the conventions of other laboratories and tools."""

import csv
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import gedt_lab as gl
from gedt_lab.datasets.alignment import align_columns
from gedt_lab.datasets.columns import Column, describe_columns
from gedt_lab.datasets.outcome import infer_case_label
from gedt_lab.datasets.readers import table_parser

COUNTS = np.random.default_rng(0).binomial(2, 0.4, (120, 4))
STATUS = np.minimum(COUNTS[:, 0], 1)
IS_MASKED = np.arange(120) < 10
NAMES = ["rs1", "rs2", "rs3", "rs4"]


@pytest.fixture
def read_content(tmp_path):
    def read_content(content, name="study.csv", **options):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (tmp_path / name).write_text(text)
        return gl.read(tmp_path / name, **options)

    return read_content


def build_table(calls="0 1 2", missing=None):
    table = pd.DataFrame(np.array(calls.split())[COUNTS], columns=NAMES)
    if missing:
        table.loc[IS_MASKED, "rs1"] = missing
    return table.assign(status=STATUS)


@pytest.mark.parametrize(
    "control, case",
    [
        ("unaffected", "affected"),
        ("Control (no disease)", "Asthma"),
        ("non-smoking control", "COPD"),
        ("wild type", "mutant"),
        ("cancer-free", "cancer"),
        ("non-diabetic", "diabetic"),
        ("healthy", "unhealthy"),
    ],
)
def test_negation_applies_to_adjacent_word(control, case):
    assert infer_case_label([control, case]) == infer_case_label([case, control]) == case


@pytest.mark.parametrize("calls", ["ins/ins ins/del del/del", "WT het HOM"])
def test_genotypes_spelled_as_words_are_counted(read_content, calls):
    data = read_content(build_table(calls, missing="-"))
    assert data.X["rs1"].isna().tolist() == IS_MASKED.tolist()
    assert np.array_equal(data.X[NAMES[1:]], COUNTS[:, 1:])


def test_other_missing_code_does_not_mask_centred_genotypes(read_content):
    data = read_content(build_table("-1 0 1", missing="U"), missing="U")
    assert np.array_equal(data.X[NAMES[1:]], COUNTS[:, 1:] - 1)


@pytest.mark.parametrize("suffixes", [("", ""), ("a", "b")])
def test_allele_columns_are_merged(read_content, suffixes):
    header = [gene + suffix for gene in ("APOE", "ACE", "FTO", "COMT") for suffix in suffixes]
    rows = [",".join(row) for row in np.array(["2,2", "1,2", "1,1"])[COUNTS]]
    data = read_content("\n".join([",".join(header), *rows]), outcome=False)
    assert np.array_equal(data.X, COUNTS)


def test_repeated_columns_of_counts_are_rejected(read_content):
    with pytest.raises(gl.DataError, match="more than one column named rs1, rs2"):
        read_content(build_table().set_axis(["rs1", "rs1", "rs2", "rs2", "status"], axis=1))


@pytest.mark.parametrize(
    "name, values, code",
    [
        ("sex", 1 + np.arange(120) % 2, 0),
        ("gender", np.tile(["M", "F"], 60), "U"),
        ("temperature", np.random.default_rng(1).normal(0, 8, 120).round(1), -9),
    ],
)
def test_covariate_code_is_missing(read_content, name, values, code):
    values = np.where(IS_MASKED, code, values)
    data = read_content(build_table().assign(**{name: values}))
    assert data.X[name].isna().tolist() == (values == code).tolist()


def test_negative_survey_code_in_positive_measurement_is_rejected(read_content):
    with pytest.raises(gl.DataError, match="-1 looks like a code"):
        read_content(build_table().assign(bmi=np.where(IS_MASKED, -1, np.linspace(18, 35, 120))))


def test_variable_recorded_only_for_cases_is_left_out(read_content):
    onset = np.where(STATUS, 30 + np.arange(120) % 31, np.nan)
    data = read_content(build_table().assign(onset=onset))
    assert data.left_out["Copies of the outcome"] == ["onset"]


def test_other_rqtl_phenotypes_are_not_predictors(read_content):
    rows = [
        f"{100 + i % 7},{'fm'[i % 2]},{i // 6},{'AHB'[i % 3]},{'HAB'[i % 3]}" for i in range(12)
    ]
    data = read_content(
        "\n".join(["bp,sex,dead,m1,m2", ",,,1,2", ",,,0,4.5", *rows]), outcome="dead"
    )
    assert list(data.X) == ["sex", "m1", "m2"]


def test_bcftools_query_table_counts_first_allele(read_content):
    header = "#[1]CHROM [2]POS [3]ID [4]REF [5]ALT [6]a:GT [7]b:GT [8]c:GT"
    text = f"{header}\n1 5 rs1 A G 0/0 0/1 1/1\n1 9 rs2 T C 0/0 0/1 1|1\n"
    data = read_content(text.replace(" ", "\t"), "query.tsv", outcome=False)
    assert data.X.T.to_dict("list") == {"a": [2, 0], "b": [1, 1], "c": [0, 2]}


@pytest.mark.parametrize(
    "names, calls",
    [
        (["umc10", "bnlg4", "phi56", "wPt-1"], ["GG AG AA", "TT CT CC", "TT GT GG", "CC AC AA"]),
        (["1:5000", "2:300", "X:4100", "7:9000"], ["0 1 2"] * 4),
    ],
)
def test_transposed_table_needs_no_marker_heading(read_content, names, calls):
    rows = [np.array(text.split())[counts] for text, counts in zip(calls, COUNTS.T, strict=True)]
    table = pd.DataFrame(rows, names).add_prefix("line", axis=1)
    assert np.array_equal(read_content(table.to_csv(), outcome=False).X, COUNTS)


def test_ped_with_allele_zero_is_rejected(read_content, tmp_path):
    (tmp_path / "study.map").write_text("1 rs1 0 5\n")
    with pytest.raises(gl.DataError, match="--recode 01"):
        read_content("a a 0 0 1 1 0 1\nb b 0 0 1 2 1 1\nc c 0 0 1 2 9 9\n", "study.ped")


def test_raw_file_takes_second_allele_from_bim(read_content, tmp_path):
    (tmp_path / "study.bim").write_text("1 rs1 0 5 C A\n")
    text = "FID IID PAT MAT SEX PHENOTYPE rs1_C\na a 0 0 1 1 2\nb b 0 0 1 2 0\n"
    assert read_content(text, "study.raw").X["rs1"].tolist() == [0, 2]


def test_one_homozygous_sample_aligns_without_metadata(read_content):
    X = read_content("ID,rs1,rs2,rs3\npatient,CC,GG,CC\n", outcome=False).X
    pairs = {"rs1": ("A", "C"), "rs2": ("G", "T"), "rs3": ("C", "T")}
    columns = [Column(name, "snp", (), pair) for name, pair in pairs.items()]
    aligned = align_columns(pd.DataFrame(X.to_dict()), columns)
    assert [values.item() for values in aligned.values()] == [0, 2, 2]


def test_mirrored_frequency_without_metadata_is_rejected():
    X = pd.DataFrame({"rs1": np.random.default_rng(0).binomial(2, 0.15, 300)})
    X.attrs["alleles"] = {"rs1": ("A", "G")}
    with pytest.raises(gl.DataError, match="allele A has a frequency of 8"):
        align_columns(pd.DataFrame((2 - X).to_dict()), describe_columns(X).values())


@pytest.mark.parametrize(
    "calls, missing, name",
    [("GG AG AA", "0", "rs1"), ("22 12 11", "00", "rs1"), ("0 1 1", "-9", "smoker")],
)
def test_exports_treat_numeric_code_as_missing(read_content, tmp_path, calls, missing, name):
    data = read_content(
        build_table(calls, missing).rename(columns={"rs1": name}), variables=[name, "rs2"]
    )
    tree = gl.Tree.parse(f"if {name} <= 0 then - else +").with_data(data.X, data.y)
    namespace, expected = {}, tree.predict(data.X).tolist()
    exec(tree.rules().to_python(), namespace)
    for table in (pd.read_csv(tmp_path / "study.csv"), data.X):
        assert list(map(namespace["predict"], table.to_dict("records"))) == expected
        with closing(sqlite3.connect(":memory:")) as database:
            table.to_sql("samples", database)
            assert [row[-1] for row in database.execute(tree.rules().to_sql())] == expected


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
@pytest.mark.parametrize(
    "calls, missing, quoting",
    [
        ("0 1 2", "NA", csv.QUOTE_MINIMAL),
        ("0 1 2", "00", csv.QUOTE_MINIMAL),
        ("0 1 2", "-9", csv.QUOTE_ALL),
        ("22 12 11", "00", csv.QUOTE_MINIMAL),
        ("G/G A/G A/A", "–", csv.QUOTE_ALL),
    ],
)
def test_compiled_parser_agrees_with_pandas(
    read_content, monkeypatch, delimiter, calls, missing, quoting
):
    table = build_table(calls, missing).assign(site=np.tile(['a, "b"', "Tromsø; c"], 60))
    table.index = pd.Index([f"{index:04}" for index in range(120)], name="ID")
    text = table.to_csv(sep=delimiter, quoting=quoting).replace("\n0050", "\n\n0050").rstrip()
    expected = read_content(text)
    monkeypatch.setattr(table_parser, "MIN_COMPILED_CALLS", 0)
    actual = read_content(text)
    pd.testing.assert_frame_equal(actual.X, expected.X)
    pd.testing.assert_series_equal(actual.y, expected.y)


def test_compiled_parser_reports_ragged_row(read_content, monkeypatch):
    monkeypatch.setattr(table_parser, "MIN_COMPILED_CALLS", 0)
    with pytest.raises(gl.DataError, match="row 122: it has 3 cells"):
        read_content(build_table().to_csv(index=False) + "0,1,2\n")
