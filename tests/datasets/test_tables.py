import gzip
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from gedt_lab import DataError, read, read_athena
from gedt_lab.datasets import limits, outcome_candidates

CLEAN = (
    "ID,rs1,rs2,bmi,site,status\n"
    "007,AG,0,22.5,Zürich,1\n"
    "ID12,GG,1,-1.5,Bern,0\n"
    "NA12878,GA,NA,30.25,Bern,1\n"
    "010,GG,2,1027.5,Zürich,0\n"
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = {
    "rs1": [1, 0, 1, 0],
    "rs2": [0, 1, np.nan, 2],
    "bmi": [22.5, -1.5, 30.25, 1027.5],
    "site": ["Zürich", "Bern", "Bern", "Zürich"],
}
ENCODINGS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "aligned": re.sub("(?m)^(?=.)|,", "   ", CLEAN),
    "tabs and spaces": CLEAN.replace(",", " ", 5).replace(",", "\t"),
    "stray spaces": CLEAN.replace(",", " , "),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "title": "Our study, second wave\n\n" + CLEAN,
    "padded title": "Our study;;;;;\n;;;;;\n" + SEMICOLONS + ";;;;;\n",
    "group names": ",SNPs,SNPs,Clinic,Clinic,Clinic\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n  \n"),
    "last separator": CLEAN.replace("\n", ",\n"),
    "last separator below the header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "totals": CLEAN + "Total,,3,1078.75,,2\n",
    "remarks": CLEAN.replace("\n", ",seen\n").replace("seen", "Remarks", 1),
    "R's row names": CLEAN.removeprefix("ID,").replace(",", " "),
    "pandas' index": CLEAN.removeprefix("ID"),
    "capitals": CLEAN.replace("status", "STATUS").replace("GA", "g/a"),
    "floats": re.sub(r",([012])\b(?!\.)", r",\1.0", CLEAN),
    "thousands": SEMICOLONS.replace("1027", "1.027").replace("-", "−"),
    "accent apart": CLEAN.replace("ü", "u\u0308", 1),
    **{code: CLEAN.replace(",NA,", f",{code},") for code in ("", ".", "--", "00", "-9", "-1")},
}


@pytest.fixture
def write_file(tmp_path):
    def save(content, name="study.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def assert_matches_clean(data):
    assert data.y.to_dict() == {"007": 1, "ID12": 0, "NA12878": 1, "010": 0}
    np.testing.assert_equal(data.X.to_dict("list"), EXPECTED)
    assert data.X.attrs["alleles"] == {"rs1": ("A", "G")}


@pytest.mark.parametrize("variant", ENCODINGS)
def test_read_is_invariant_to_file_encoding(write_file, variant):
    assert_matches_clean(read(write_file(ENCODINGS[variant])))


def test_read_workbook_with_title_and_two_sheets(tmp_path):
    book = Workbook()
    book.active.append(["Our study"])
    book.active.append([])
    header, *rows = (line.split(",") for line in CLEAN.splitlines())
    book.active.append(header)
    for row in rows:
        book.active.append([*row[:3], float(row[3]), row[4], int(row[5])])
    book.save(tmp_path / "x.xlsx")
    assert_matches_clean(read(tmp_path / "x.xlsx"))
    book.copy_worksheet(book.active).title = "Wave 2"
    book.save(tmp_path / "x.xlsx")
    with pytest.raises(DataError, match=r"Wave 2.*sheet="):
        read(tmp_path / "x.xlsx")
    assert_matches_clean(read(tmp_path / "x.xlsx", sheet="wave 2"))


@pytest.mark.parametrize("code", ["00", "--", "NN", "0/0", "-9", "", "A0"])
def test_missing_letters(write_file, code):
    X = read(write_file(CLEAN.replace("GA", code))).X
    np.testing.assert_array_equal(X["rs1"], [1, 0, np.nan, 0])


@pytest.mark.parametrize(
    ("labels", "case", "y", "expected_case"),
    [
        ("1 2 2 1", None, [0, 1, 1, 0], 1),
        ("0 1 1 0", 0, [1, 0, 0, 1], 1),
        ("0 1 1 0", "0", [1, 0, 0, 1], 1),
        ("-1 1 -9 1", None, [0, 1, 1], 1),
        ("TRUE FALSE NA TRUE", None, [1, 0, 1], 1),
        ("Case control case Case", None, ["Case", "control", "Case", "Case"], "Case"),
        ("+ - - +", None, ["+", "-", "-", "+"], "+"),
        ("a b a b", "a", ["a", "b", "a", "b"], "a"),
        ("0 1 2 1", None, [0, 1, 2, 1], None),
        ("0.5 -1.5 -9.25 3", None, [0.5, -1.5, -9.25, 3], None),
    ],
)
def test_outcomes(write_file, labels, case, y, expected_case):
    rows = "".join(f"{n % 3},{label}\n" for n, label in enumerate(labels.split()))
    data = read(write_file("rs1,Class\n" + rows), case=case)
    assert (data.y.tolist(), data.case) == (y, expected_case)


def test_title_with_delimiter_is_not_a_header(write_file):
    data = read(write_file("Wave 2, Bern\n\nsex,site,arm\nM,a,x\nF,b,z\nM,a,z\n"), "arm")
    assert data.X.to_dict("list") == {"sex": ["M", "F", "M"], "site": ["a", "b", "a"]}


def test_mdr_layouts(write_file):
    data = read(write_file("1 0 2\n0 -1 1\n1 2 0\n0 1 1\n"), case=0)
    assert data.y.tolist() == [0, 1, 0, 1]
    assert data.y.attrs["written"] == (1, 0)
    np.testing.assert_equal(data.X.to_dict("list"), {"V1": [0, np.nan, 2, 1], "V2": [2, 1, 0, 1]})
    assert read(write_file("X1 X2 T2D\n0 1 1\n1 2 0\n2 0 1\n")).y.name == "T2D"


def test_identifiers_and_other_outcomes_are_never_predictors(write_file):
    table = pd.DataFrame({"n": range(1, 31), "rs1": [0, 1, 2] * 10, "status": [0, 1] * 15})
    table = table.assign(group=["control", "case"] * 15, pheno2=1, lab_id=table["n"] * 7)
    path = write_file(table.assign(remark=table["n"].map("note {}".format)).to_csv(index=False))
    assert set(outcome_candidates(path)[:3]) == {"status", "group", "pheno2"}
    data = read(path, "Status")
    assert list(data.X) == ["rs1"]
    assert data.left_out["Other outcomes"] == ["group", "pheno2"]
    assert list(read(path, "status", variables=["rs1", "pheno2"]).X) == ["rs1", "pheno2"]


def test_column_names_are_preserved(write_file):
    names = ['a"b', "<i>&", "x|y", "c\\d", "two words", "=1+1", "基因", "+", "if", "0", "a,b;c"]
    table = pd.DataFrame([[0] * 11, [1] * 11, [2] * 11], columns=names).assign(status=[0, 1, 0])
    data = read(write_file(table.to_csv(index=False)))
    assert list(data.X) == names
    assert "<i>&" not in data._repr_html_()
    assert "&lt;i&gt;&amp;" in data._repr_html_()


@pytest.mark.parametrize(
    ("content", "message", "arguments"),
    [
        (CLEAN.replace("status", "t2d"), "outcome=.*t2d", {"outcome": "t2d"}),
        (CLEAN.replace("rs2", "class"), "several.*outcome=", {"outcome": "status"}),
        (CLEAN.replace("22.5", "low"), "study.csv, row 2, column bmi: 'low'", {"missing": "low"}),
        (CLEAN.replace("22.5", "4a"), "categorical='bmi'", {"categorical": "bmi"}),
        (CLEAN.replace("22.5", "inf"), "row 2, column bmi.*infinite", {"missing": "inf"}),
        (CLEAN.replace("GA", "G4"), "row 4, column rs1: 'G4'", {"exclude": "rs1"}),
        (CLEAN.replace("ID12", "007"), "007 is on rows 2, 3", {"ids": False}),
        ("x;status\n1,200;1\n3,500;0\n", "1,200 could be 1.2 or 1200", {"decimal": ","}),
        ("x,status\n0,-1\n1,0\n2,1\n", "third class", {"missing": []}),
        ("a,b,c,status\n-1,0,1,0\n1,-1,0,1\n0,1,-1,1\n", "never 2", {"missing": -1}),
        (CLEAN.replace(",0\n", ",1\n"), "1 for every sample", {"outcome": False}),
    ],
)
def test_ambiguity_error_names_resolving_argument(write_file, content, message, arguments):
    with pytest.raises(DataError, match=message):
        read(write_file(content))
    assert len(read(write_file(content), **arguments).X) == content.count("\n") - 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("rs1,status\n", "no samples"),
        (CLEAN[:-11], "row 5: it has 4 cells"),
        (CLEAN.replace("22.5", "22,5"), "row 2: it has 7 cells"),
        (CLEAN.replace("30.25", "30,25"), "row 4: it has 7 cells"),
        (CLEAN.replace("rs2", "rs1"), "more than one column named rs1"),
        (CLEAN.replace("GA", '"GA'), "quotation mark"),
        (gzip.compress(CLEAN.encode())[:-20], "truncated"),
        (bytes(range(8)) * 50, "not text"),
    ],
)
def test_malformed_table_error_names_file_and_cause(write_file, content, message):
    with pytest.raises(DataError, match=f"study.csv.*{message}"):
        read(write_file(content))


def test_a_wrong_path_or_name_gets_a_suggestion(write_file):
    path = write_file(CLEAN)
    with pytest.raises(DataError, match=r"Did you mean study\.csv"):
        read(path.with_name("stud.csv"))
    with pytest.raises(DataError, match="no file"):
        read(path / "below")
    with pytest.raises(DataError, match="Did you mean status"):
        read(path, outcome="statsu")
    with pytest.raises(DataError, match="cannot be opened as a spreadsheet"):
        read(write_file(CLEAN, "x.xlsx"))


def test_size_limit_applies_after_decompression(write_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(DataError, match="exceeds the limit"):
        read(write_file(gzip.compress(CLEAN.encode() * 100)))


def test_athena_files(write_file):
    outcome = write_file(
        "ID t2d bmi\nNA12878 2 20.5\n007 1 31\nID12 2 -1\n7 1 25\nx -9 22\n", "o.txt"
    )
    genotypes = write_file(
        "ID 1:123:A:G rs2\n007 0.0 -9\nID12 1.0 -1\nNA12878 2.0 1\nx 0 0\n", "g.txt"
    )
    continuous = write_file("ID expr\nID12 -1\n007 -1.5\nNA12878 2\n", "c.txt")
    data = read_athena(outcome=outcome, genotypes=genotypes, continuous=continuous, missing="-1")
    assert data.y.to_dict() == {"007": 0, "ID12": 1, "NA12878": 1}
    expected = {"1:123:A:G": [0, 1, 2], "rs2": [np.nan, np.nan, 1], "expr": [-1.5, np.nan, 2]}
    np.testing.assert_equal(data.X.to_dict("list"), expected)
    assert data.left_out["Samples in o.txt but not in g.txt"] == ["7"]
    assert data.left_out["Other outcomes"] == ["bmi"]
    other = read_athena(outcome, continuous=continuous, column="bmi")
    assert other.X.to_dict() == {"expr": {"ID12": -1, "007": -1.5, "NA12878": 2}}
    assert read(genotypes, "t2d", phenotypes=[outcome, continuous], missing=-1).X.equals(data.X)


FRAGMENTS = [*',;\t \n\n"012.-#', "00", "AG", "NA", "ID", "status", "1e999", "é", "True", "9" * 20]


@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 140), st.integers(0, 30), st.sampled_from(FRAGMENTS))))
def test_corrupted_input_returns_dataset_or_raises_data_error(tmp_path_factory, edits):
    text = CLEAN
    for start, length, fragment in edits:
        text = text[:start] + fragment + text[start + length // 5 * (length % 5) :]
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(text, encoding="utf-8")
    try:
        data = read(path)
    except DataError as error:
        assert "damaged.csv" in str(error)
    else:
        assert data.X.index.equals(data.y.index)
        assert "samples" in data._repr_html_()


@pytest.mark.parametrize("suffixes", [("_1", "_2"), (".a1", ".a2"), ("", ".1"), (" A", " B")])
def test_two_columns_of_alleles_are_one_snp(write_file, suffixes):
    text = CLEAN.replace("rs1", ",".join(f"rs1{suffix}" for suffix in suffixes))
    assert_matches_clean(read(write_file(re.sub(",([AG])([AG]),", r",\1,\2,", text))))


def test_columns_of_alleles_take_the_same_missing_codes_as_calls(write_file):
    path = write_file("rs1_1,rs1_2,status\nA,G,0\nG,G,1\nFailed,Failed,0\nx,x,1\n")
    np.testing.assert_equal(
        read(path, missing="x").X.to_dict("list"), {"rs1": [1, 0, np.nan, np.nan]}
    )


def test_adjacent_haploid_sites_are_not_merged(write_file):
    assert list(read(write_file("m1,m2,status\nA,C,0\nG,T,1\n")).X) == ["m1", "m2"]


def build_study_csv(**columns):
    table = pd.DataFrame({"ID": [f"s{n}" for n in range(40)], "status": np.repeat([0, 1], 20)})
    return table.assign(rs1=[0, 1, 2, 1] * 10, **columns).to_csv(index=False)


def test_a_failed_assay_is_a_missing_call_and_other_words_are_refused(write_file):
    calls = ["AA", "AG", "GG", "AA"] * 7
    assert read(write_file(build_study_csv(rs2=calls + ["Failed"] * 12))).X.rs2.isna().sum() == 12
    with pytest.raises(DataError, match="row 30, column rs2: 'redo' is not a genotype"):
        read(write_file(build_study_csv(rs2=calls + ["redo"] * 12)))


def test_serial_number_is_excluded_at_any_index(write_file):
    data = read(
        write_file(build_study_csv(visit=np.arange(40) ** 2, **{"Lab no": np.arange(40) * 7 % 40}))
    )
    assert list(data.X) == ["rs1"]


@pytest.mark.parametrize(("values", "code"), [(range(30, 66), 999), ([0, 1, 2] * 12, 9)])
def test_probable_sentinel_requires_missing_argument(write_file, values, code):
    path = write_file(build_study_csv(x=[code] * 4 + list(values)))
    with pytest.raises(DataError, match=f"row 2, column x: {code} looks like a code"):
        read(path)
    assert read(path, missing=code).X.x.isna().sum() == 4
    assert read(path, missing=[]).X.x.max() == code


@pytest.mark.parametrize(
    ("control", "case"), [("non-diabetic", "diabetic"), ("No MI", "MI"), ("NC", "AD"), ("Co", "Ca")]
)
def test_case_is_inferred_from_labels(write_file, control, case):
    assert read(write_file(f"rs1,status\n0,{control}\n1,{case}\n")).case == case
