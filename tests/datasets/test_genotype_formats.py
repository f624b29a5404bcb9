import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gedt_lab import DataError, read
from gedt_lab.datasets import find_main_file, limits, outcome_candidates
from gedt_lab.datasets.alignment import align_columns
from gedt_lab.datasets.columns import describe_columns

PLINK = Path(__file__).parent / "plink"
FORMATS = [
    *("letters.csv", "cohort.bed", "cohort", "cohort.ped", "compound.ped", "plink1.raw"),
    *("plink2.raw", "plink1-dominance.raw", "plink2-dominance.raw", "plink1.vcf", "plink2.vcf.gz"),
]
VCF = (
    '##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\tc\td\n"
)


def read_cohort(name):
    return read(PLINK / name, phenotypes=PLINK / "cohort.fam" if "vcf" in name else None)


def read_vcf_sites(directory, *sites):
    (directory / "x.vcf").write_text(
        VCF + "".join(site.replace(" ", "\t") + "\n" for site in sites)
    )
    (directory / "y.csv").write_text("id,status\nd,1\nc,1\nb,0\na,0\n")
    return read(directory / "x.vcf", outcome=directory / "y.csv")


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_counts_the_alphabetically_first_allele(name):
    letters = pd.read_csv(PLINK / "letters.csv", dtype=str, index_col="IID")
    letters = letters[letters["status"].isin(["1", "2"])]
    data = read_cohort(name)
    counted = {"rs1": "A", "rs_2": "C", "1:123:A:G": "A", "rs4": "A", "fixed": "C", "tied": "C"}
    if name == "plink1.raw":  # it names neither allele of a monomorphic SNP
        assert data.left_out["Columns with no values"] == ["fixed"]
        del counted["fixed"]
    assert list(data.X) == list(counted)
    family = "fam_" if name == "plink1.vcf" else ""  # which plink1.9 puts before each ID
    assert data.y.to_dict() == (letters["status"] == "2").add_prefix(family).to_dict()
    for snp, allele in counted.items():
        expected = [np.nan if call == "00" else call.count(allele) for call in letters[snp]]
        np.testing.assert_array_equal(data.X[snp], expected)
    assert data.left_out["Samples with no outcome"] == [family + "s2", family + "s3"]


def test_any_format_aligns_to_a_model_from_any_other():
    frames = [read_cohort(name).X.drop(columns="fixed", errors="ignore") for name in FORMATS]
    for trained in frames:
        for new in frames:
            aligned = pd.DataFrame(align_columns(new, describe_columns(trained).values()))
            np.testing.assert_array_equal(aligned, trained)


@pytest.mark.parametrize("name", ["plink1.raw", "plink2.raw"])
def test_a_cohort_in_which_the_other_allele_is_rarer_is_aligned(tmp_path, name):
    trained = read_cohort("cohort.bed").X.drop(columns="fixed")
    carriers = trained.index[trained["1:123:A:G"] < 2]
    header, *rows = (PLINK / name).read_text().splitlines(keepends=True)
    (tmp_path / name).write_text(header + "".join(r for r in rows if r.split()[1] in carriers))
    new = read(tmp_path / name, outcome=False).X
    assert new["1:123:A:G"].mean() < 1 < trained["1:123:A:G"].mean()
    aligned = pd.DataFrame(align_columns(new, describe_columns(trained).values()))
    np.testing.assert_array_equal(aligned, trained.loc[carriers])


def test_a_tie_does_not_depend_on_the_order_of_samples(tmp_path):
    header, *rows = (PLINK / "letters.csv").read_text().splitlines(keepends=True)
    for offset in range(4):
        (tmp_path / "x.csv").write_text(header + "".join(rows[offset:] + rows[:offset]))
        X = read(tmp_path / "x.csv", outcome=False).X
        assert X["tied"].to_dict() == read(PLINK / "plink2.raw", False).X["tied"].to_dict()


def test_unnamed_variants_get_unique_names():
    data = read_cohort("unnamed.raw")
    assert data.X.columns.is_unique
    np.testing.assert_array_equal(data.X, read_cohort("cohort.bed").X.drop(columns="fixed"))


def test_sex_is_a_predictor_only_on_request():
    X = read(PLINK / "cohort.bed", variables=[..., "sex"], exclude="fixed").X
    assert list(X) == ["rs1", "rs_2", "1:123:A:G", "rs4", "tied", "SEX"]
    assert X["SEX"].tolist()[:3] == [1, 2, 1]


def test_phenotypes_join_by_id_and_unused_outcomes_stay_out(tmp_path):
    table = tmp_path / "pheno.txt"
    table.write_text("FID IID t2d cad age\nfam ID12 2 1 50\nfam 007 1 2 -9\nfam 7 2 2 1\n")
    assert outcome_candidates(PLINK / "cohort.bed", table)[:2] == ["t2d", "cad"]
    with pytest.raises(DataError, match=r"t2d, cad.*outcome="):
        read(PLINK / "cohort.bed", phenotypes=table)
    data = read(PLINK / "cohort.bed", "T2D", phenotypes=table)
    assert data.y.to_dict() == {"007": 0, "ID12": 1}
    np.testing.assert_array_equal(data.X["age"], [np.nan, 50])
    assert not {"cad", "PHENOTYPE", "FID", "SEX"} & set(data.X)
    assert data.left_out["Samples in pheno.txt but not in cohort.fam"] == ["7"]
    assert len(data.left_out["Samples in cohort.fam but not in pheno.txt"]) == 38


def test_phenotype_and_covariate_files_need_no_header(tmp_path):
    (tmp_path / "x.pheno").write_text("fam nobody 1\nfam 007 2\nfam ID12 1\nfam s1 1\n")
    (tmp_path / "x.cov").write_text("fam ID12 0.5 3.5\nfam 007 -1.5 4.5\n")
    path, tables = find_main_file([*tmp_path.iterdir(), *PLINK.glob("cohort.[bf]*")])
    data = read(path, phenotypes=tables)
    assert data.y.to_dict() == {"007": 1, "ID12": 0, "s1": 0}
    np.testing.assert_array_equal(data.X["COVAR1"], [-1.5, 0.5, np.nan])


def test_malformed_plink_fileset_raises_data_error(tmp_path, monkeypatch):
    for path in PLINK.glob("cohort.*"):
        shutil.copy(path, tmp_path)
    bed, ped = tmp_path / "cohort.bed", tmp_path / "cohort.ped"
    bed.write_bytes(bed.read_bytes()[:-3])
    ped.write_text(ped.read_text()[:-5])
    with pytest.raises(DataError, match="truncated"):
        read(bed)
    with pytest.raises(DataError, match=r"cohort.ped, row 40: it has 10 alleles"):
        read(ped)
    monkeypatch.setattr(limits, "MAX_VALUES", 100)
    with pytest.raises(DataError, match="exceeds the limit"):
        read(bed)
    (tmp_path / "cohort.bim").unlink()
    with pytest.raises(DataError, match=r"needs cohort\.bim"):
        read(bed)


def test_ped_takes_long_alleles_and_leaves_out_a_third(tmp_path):
    (tmp_path / "x.map").write_text("1 indel 0 1\n1 three 0 2\n")
    (tmp_path / "x.ped").write_text("a 1 0 0 1 1 AT A A C\nb 1 0 0 1 2 A A G G\n")
    data = read(tmp_path / "x.ped")
    assert data.X.to_dict() == {"indel": {"a_1": 1, "b_1": 2}}
    assert data.X.attrs["alleles"]["indel"] == ("A", "AT")
    assert data.left_out["Variants with more than two alleles"] == ["three"]


def test_vcf_calls_of_every_kind(tmp_path):
    data = read_vcf_sites(
        tmp_path,
        "1 1 phased A G . PASS DP=3 GT:DP 0|1:3 1|0:4 0|0:5 ./.:0",
        "",
        "X 2 haploid A G . . . GT 1 0 0/0 .",
        "1 3 half A G . . . GT 1/. 1/1 1/1 0/1",
        "1 4 three A G,T . . . GT 0/1 0/2 0/0 0/0",
        "1 5 two A G,T . . . GT 0/2 0/2 0/0 0/0",
        "chr1 6 . AT A . . . GT 0/1 0/0 0/0 0/0",
    )
    expected = {
        "phased": [1, 1, 2, np.nan],
        "haploid": [0, 2, 2, np.nan],
        "half": [np.nan, 0, 0, 1],
        "two": [1, 1, 2, 2],
        "1:6": [1, 0, 0, 0],
    }
    assert list(data.X) == list(expected)
    np.testing.assert_array_equal(data.X, pd.DataFrame(expected))
    assert [data.X.attrs["alleles"][name] for name in ("half", "two")] == [("A", "G"), ("A", "T")]
    assert data.y.tolist() == [0, 0, 1, 1]
    assert data.left_out == {"Variants with more than two alleles": ["three"]}


@pytest.mark.parametrize("calls", ["0/1 0/0", "0/1 0/0 0/0 0/0 0/0", "0/1 0/0 x 0/0"])
def test_invalid_vcf_row_error_has_row_number(tmp_path, calls):
    with pytest.raises(DataError, match=r"x\.vcf, row 4"):
        read_vcf_sites(
            tmp_path, f"1 1 rs1 A G . . . GT {calls}", "1 2 rs2 A G . . . GT 0/0 0/0 0/1 0/1"
        )


def test_vcf_without_phenotypes_raises_data_error():
    with pytest.raises(DataError, match="phenotypes="):
        read(PLINK / "plink1.vcf")
