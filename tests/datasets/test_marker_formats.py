"""Formats with a row for each SNP, dosages, and formats that are rejected by name."""

import numpy as np
import pandas as pd
import pytest

import gedt_lab as gl
from gedt_lab.datasets import find_main_file
from gedt_lab.datasets.readers import genotype_frame
from gedt_lab.datasets.sample_metadata import get_families

COUNTS = np.random.default_rng(0).binomial(2, 0.5, (5, 30)).astype(float)  # SNPs × samples
COUNTS[1, 2] = np.nan
IDS = [f"line{index}" for index in range(30)]
STATUS = [str(index // 2 % 2) for index in range(30)]
NAMES, CHROMOSOMES, POSITIONS = [f"S_{x}" for x in "abcde"], list("11225"), [3, 40, 5, 60, 7]
MAP = list(zip(NAMES, CHROMOSOMES, POSITIONS, strict=True))
HAPMAP = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode"


def spell_rows(spelling):
    return [[spelling.split(",")[int(x)] for x in row] for row in np.nan_to_num(COUNTS, nan=3)]


def build_rows(header, template, spelling, ids=IDS):
    pairs = zip(MAP, spell_rows(spelling), strict=True)
    return [[*header, *ids], *([*template.format(*site).split(" "), *row] for site, row in pairs)]


QTL_ROWS = [["status", "", "", *STATUS], *build_rows(["id", "", ""], "{} {} {}", "B,H,A,-")]
MAPPED_FILES = {
    "x.hmp.txt": build_rows(HAPMAP.split(), "{} C/T {} {} +" + " NA" * 6, "TT,CT,CC,NN"),
    "iupac.hmp.txt": build_rows(HAPMAP.split(), "{} C/T {} {} +" + " NA" * 6, "T,Y,C,N"),
    "x.traw": build_rows(
        ["CHR", "SNP", "(C)M", "POS", "COUNTED", "ALT"],
        "{1} {0} 0 {2} T C",
        "1.8,1.3,0,NA",
        [f"0_{x}" for x in IDS],
    ),
    "mapped.txt": build_rows(["Name", "Chr", "Position"], "{} chr{} {}", "0,1,2,NA"),
    "padded_qtl.txt": [[*row, ""] for row in zip(*QTL_ROWS, strict=True)],
    "rotated.txt": QTL_ROWS,
    "qtl.txt": list(zip(*QTL_ROWS, strict=True)),
}
UNMAPPED_FILES = {
    "report.txt": [
        ["[Header]"],
        ["Num SNPs", 5],
        ["[Data]"],
        *build_rows([""], "{}", "TT|0.9,TC|0.8,CC|0.7,--|0"),
    ],
    "total.txt": [*build_rows(["SNP"], "{}", "0,1,2,NA"), ["Total", *[5] * 30]],
    "marker.txt": build_rows(["Marker"], "{}", "0,1,2,-9"),
    "unlabelled.txt": build_rows([""], "{}", "0,1,2,NA"),
    "r_transposed.txt": build_rows([], "{}", "TT,TC,CC,NA"),
    "r_row_names.txt": [
        ["accession_name", *NAMES],
        *(
            [31 - i, x, *row]
            for i, (x, *row) in enumerate(zip(IDS, *spell_rows("0,1,2,NA"), strict=True))
        ),
    ],
}


@pytest.fixture
def write_rows(tmp_path):
    def write_rows(name, rows):
        (tmp_path / name).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
        return tmp_path / name

    return write_rows


@pytest.mark.parametrize("name", MAPPED_FILES | UNMAPPED_FILES)
def test_formats_give_the_same_data(write_rows, name):
    phenotypes = write_rows("y.txt", [["id", "status"], *zip(IDS, STATUS, strict=True)])
    data = gl.read(write_rows(name, (MAPPED_FILES | UNMAPPED_FILES)[name]), phenotypes=phenotypes)
    np.testing.assert_array_equal(data.X.loc[IDS, NAMES].T, COUNTS)
    assert (data.X.shape, data.y.astype(str).tolist()) == ((30, 5), STATUS)
    if name in MAPPED_FILES:
        assert list(data.variants[["chromosome", "position"]].itertuples(name=None)) == MAP


def test_outcome_row_of_a_transposed_table(write_rows):
    header, *rows = build_rows(["id"], "{}", "0,1,2,NA")
    labels = [("control", "case")[int(x)] for x in STATUS]
    data = gl.read(write_rows("x.txt", [header, ["status", *labels], *rows]))
    assert data.y.to_dict() == dict(zip(IDS, labels, strict=True))
    np.testing.assert_array_equal(data.X.T, COUNTS)


def write_tped(write_rows, chromosome="1"):
    family = [
        [f"F{i // 3}", x, 0, 0, 1 + i % 2, 1 + int(STATUS[i]), 0.5] for i, x in enumerate(IDS)
    ]
    write_rows("x.tfam", family)
    return write_rows("x.tped", build_rows([], f"{chromosome} . 0 {{2}}", "T T,C T,C C,0 0")[1:])


@pytest.mark.parametrize("chromosome", ["23", "X", "chrX"])
def test_x_chromosome_has_one_name_and_brings_in_sex(write_rows, chromosome):
    data = gl.read(write_tped(write_rows, chromosome))
    assert list(data.X) == [*(f"X:{position}" for position in POSITIONS), "SEX"]
    np.testing.assert_array_equal(data.X.iloc[:, :5].T, COUNTS)
    assert data.X.attrs["variants"]["X:3"] == ("X", 3)
    assert data.samples.iloc[3].to_dict() == {"family": "F1", "sex": "female"}
    assert get_families(data.X.iloc[2:4]).tolist() == ["F0", "F1"]


def test_family_is_part_of_identity_and_none_is_missing(write_rows):
    rows = [["#FID", "IID", "t2d"], ["F0", "line0", "case"], ["F0", "line1", "control"]]
    rows += [["F0", "line2", "NONE"], ["F9", "line3", "case"]]
    data = gl.read(write_tped(write_rows), "t2d", phenotypes=write_rows("y.txt", rows))
    assert data.y.to_dict() == {"line0": "case", "line1": "control"}


def test_phenotype_file_is_not_predictors_when_fam_has_the_outcome(write_rows):
    rows = [["IID", "asthma", "age"], *([x, i % 3 // 2, 30 + i % 11] for i, x in enumerate(IDS))]
    data = gl.read(write_tped(write_rows), "PHENOTYPE", phenotypes=write_rows("y.txt", rows))
    assert list(data.X)[5:] == ["age"]


def test_large_matrix_with_missing_calls_is_float16(write_rows, monkeypatch):
    monkeypatch.setattr(genotype_frame, "MAX_FLOAT32_CALLS", 100)
    monkeypatch.setattr(genotype_frame, "BLOCK_CELLS", 30)
    data = gl.read(write_tped(write_rows))
    assert set(data.X.dtypes) == {np.dtype("float16")}
    np.testing.assert_array_equal(data.X.T, COUNTS)
    tree = gl.Tree.parse("`1:40` 0 + 1 - 2 -").with_data(data.X, data.y)
    assert tree.predict(data.X).tolist() == tree.predict(data.X.astype(float)).tolist()


def test_vcf_quality_fields_and_dosages(write_rows):
    lines = [
        "##fileformat=VCFv4.3",
        '##FILTER=<ID=f,Description="C:\\x "quoted"">',
        "##no_equals_sign",
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c d",
        "1 1 dosage T C . PASS ER2=0.1;R2=0.9 DS 2.5e-05 0.65 1.95 .",
        "1 2 fallback T C . . . GT:DS 0/0:0.4 ./.:1.2 1|1 ./.:.",
        "1 3 depth T C . . . GT:AD:DP 0/0:9,0:9 0/1:3,3:. 1/1:0,9:10 0/0:0,0:0",
        "1 8 fixed C . . . . DS 0 0 0 0",
        "1 4 failed T C . LowQual . GT 0/0 0/1 1/1 0/0",
        "1 5 imputed T C . PASS DR2=0.05 GT 0/0 0/1 1/1 0/0",
        "1 6 unlisted T . . PASS . GT 0/0 0/1 0/0 0/0",
        "1 7 tetraploid T C . PASS . GT 0/0/0/1 0/1/1/1 0/0/0/0 0/0/0/0",
    ]
    data = gl.read(write_rows("x.vcf", [line.split(" ") for line in lines]), outcome=False)
    assert list(data.X) == ["dosage", "fallback", "depth", "fixed"]
    np.testing.assert_array_equal(data.X.T, [[0, 1, 2, np.nan]] * 3 + [[2] * 4])
    assert list(data.left_out.values()) == [["failed"], ["imputed"], ["unlisted"], ["tetraploid"]]
    assert any(note.endswith("more than 0.1: 2.") for note in data.notes)


def test_raw_dosages_are_rounded_and_counted(write_rows):
    header = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE", "rs1_A(/G)", "rs2_0"]
    rows = [
        [0, x, 0, 0, 1, -9, dosage, 0] for x, dosage in zip("abc", (0.3, 1.05, 1.7), strict=True)
    ]
    data = gl.read(write_rows("x.raw", [header, *rows]), outcome=False)
    assert data.X["rs1"].tolist() == [0, 1, 2]
    assert data.X["rs2"].isna().all()
    assert any(note.endswith("more than 0.1: 2.") for note in data.notes)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("x.psam x.pvar x.pgen", "plink2 --pfile x --make-bed"),
        ("x.bcf y.csv", "plink2 --bcf x.bcf"),
        ("x.bgen x.sample", "--bgen x.bgen ref-first --sample x.sample"),
    ],
)
def test_unsupported_format_error_has_conversion_command(write_rows, names, message):
    paths = [write_rows(name, [["a", "b"], [1, 2]]) for name in names.split()]
    with pytest.raises(gl.DataError, match=message):
        gl.read(paths[0])
    with pytest.raises(gl.DataError, match=message):
        find_main_file(paths)


def test_long_and_headerless_tables_are_rejected(write_rows):
    long = [["SNP Name", "Sample ID", "Allele1", "Allele2"]]
    long += [[name, sample, "A", "G"] for sample in IDS for name in NAMES]
    with pytest.raises(gl.DataError, match="long format"):
        gl.read(write_rows("long.txt", long))
    with pytest.raises(gl.DataError, match="first column holds genotypes"):
        gl.read(write_rows("bare.txt", pd.DataFrame(spell_rows("0,0,2,0")).T.to_numpy()))
