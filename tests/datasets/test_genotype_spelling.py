"""Every spelling of the same genotypes gives the same counts, and no missing code is a value."""

import numpy as np
import pandas as pd
import pytest

import gedt_lab as gl
from gedt_lab.datasets.columns import describe_columns
from gedt_lab.datasets.frames import to_frame
from gedt_lab.formatting import format_share

RNG = np.random.default_rng(0)
COUNTS = pd.DataFrame(RNG.binomial(2, 0.4, (120, 12))).add_prefix("mk").astype(float)
COUNTS["mk10"] = COUNTS["mk10"].clip(upper=1)
COUNTS["mk11"] = 2 * (COUNTS["mk11"] > 0)
COUNTS = COUNTS.mask(RNG.random(COUNTS.shape) < 0.05)
STATUS = np.arange(120) % 2
# The genotypes 0, 1 and 2, and the missing call.
SPELLINGS = [
    *("GG AG AA NN", "G/G G/A A/A ./.", "T Y C N", "B H A -", "BB AB AA NC", "22 12 11 00"),
    *("2/2 2/1 1/1 0/0", "33 13 11 0", "II ID DD 00", "aa Aa AA --", "bb bB BB -", "SS LS LL ?"),
    *("NN NB BB -", "-/- T/- T/T N/N", "AT/AT A/AT A/A ./.", "0|0 1|0 1|1 .|.", "0 1 2 NoCall"),
]


def spell_counts(spelling):
    return COUNTS.fillna(3).map(lambda count: spelling.split()[int(count)])


@pytest.fixture
def read_table(tmp_path):
    def read_table(table, **options):
        table.assign(status=STATUS).to_csv(tmp_path / "study.csv", index=False)
        return gl.read(tmp_path / "study.csv", **options)

    return read_table


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_same_counts(read_table, spelling):
    covariates = {
        "sex": ["M", "F", "F"] * 40,
        "smoker": list("YNNNY") * 24,
        "arm": list("AAB") * 40,
    }
    X = read_table(spell_counts(spelling).assign(**covariates)).X
    np.testing.assert_array_equal(X[COUNTS.columns], COUNTS)
    assert X[list(covariates)].to_dict("list") == covariates
    assert {column.kind for column in describe_columns(X[COUNTS.columns]).values()} == {"snp"}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("stray_count", [1, 70])
def test_stray_token_is_rejected_until_declared_missing(read_table, spelling, stray_count):
    table = spell_counts(spelling)
    table.loc[: stray_count - 1, "mk3"] = "x7"
    with pytest.raises(gl.DataError, match="row 2, column mk3: 'x7'"):
        read_table(table)
    assert read_table(table, missing="x7").X["mk3"][:stray_count].isna().all()


@pytest.mark.parametrize("code", [3, 5, 9, 99])
def test_stray_integer_among_counts_is_rejected(read_table, code):
    table = COUNTS.fillna(code).astype(int)
    with pytest.raises(gl.DataError, match=f"missing={code}"):
        read_table(table)
    np.testing.assert_array_equal(read_table(table, missing=code).X, COUNTS)


@pytest.mark.parametrize(
    "spelling",
    [
        "G/G G/A A/A 0/0",
        "2/2 1/2 1/1 0/0",
        "I/I I/D D/D N/N",
        "B/B A/B A/A -9/-9",
        "-/- T/- T/T 0/0",
    ],
)
def test_two_allele_columns_give_the_same_counts(read_table, spelling):
    calls = spell_counts(spelling)
    table = pd.DataFrame(
        {f"{x}_{i + 1}": calls[x].str.split("/").str[i] for x in calls for i in (0, 1)}
    )
    np.testing.assert_array_equal(read_table(table).X, COUNTS)
    in_blocks = table[[*table.columns[1::2], *table.columns[::2]]]
    np.testing.assert_array_equal(read_table(in_blocks).X, COUNTS)


def test_numbered_count_columns_are_not_allele_pairs(read_table):
    table = COUNTS.iloc[:, :4].set_axis(["chr1_1", "chr1_2", "chr2_1", "chr2_2"], axis=1)
    np.testing.assert_array_equal(read_table(table).X, table)


def test_names_decide_between_genotypes_and_look_alikes(read_table):
    table = spell_counts("GG AG AA NN").assign(
        ACE_ID=["II", "ID", "DD"] * 40, MTHFR=["CC", "CC", "CT"] * 40, race=["AA", "AA", "CA"] * 40
    )
    columns = describe_columns(read_table(table).X)
    assert [columns[x].kind for x in ("ACE_ID", "MTHFR", "race")] == ["snp", "snp", "categorical"]


@pytest.mark.parametrize(("mean", "deviation"), [(27, 4), (0, 0.02), (0, 1), (0, 8)])
def test_spike_at_minus_nine_is_missing(read_table, mean, deviation):
    values = np.random.default_rng(1).normal(mean, deviation, 120).round(3)
    table = COUNTS.assign(x=np.where(np.arange(120) % 6 == 1, -9, values))
    assert read_table(table).X["x"].isna().sum() == 20
    assert read_table(table, missing=[]).X["x"].notna().all()


def test_minus_nine_within_the_distribution_is_a_number(read_table):
    assert read_table(COUNTS.assign(change=np.arange(120) * 7 % 40 - 20)).X["change"].notna().all()


@pytest.mark.parametrize("label", ["Unknown", "not recorded", "-9", "Don't know", "-"])
def test_unknown_category_is_missing(read_table, label):
    X = read_table(COUNTS.assign(smoking=["yes", "no", label] * 40)).X
    assert X["smoking"].isna().sum() == 40


def test_detection_limit_stays_numeric(read_table):
    values = [f"{1 + index % 37 / 10}" if index % 3 else "<0.8" for index in range(120)]
    assert read_table(COUNTS.assign(crp=values)).X["crp"].min() == 0.4
    with pytest.raises(gl.DataError, match="'BDL' is not a number"):
        read_table(COUNTS.assign(crp=["BDL"] * 60 + values[60:]))


@pytest.mark.parametrize("values", [(0, 1), (1, 2), (-1, 1), (False, True)])
def test_binary_column_is_not_a_snp(read_table, values):
    table = COUNTS.assign(diabetic=np.array(values)[np.arange(120) % 7 // 5])
    levels = tuple(str(int(value)) for value in values)
    for X in (read_table(table).X, to_frame(table)):
        assert describe_columns(X)["diabetic"][1:3] == ("numeric", levels)
        assert X["diabetic"].notna().all()


@pytest.mark.parametrize("labels", [("well", "T2D"), (1, 0), (1, 2), (False, True)])
def test_outcome_copy_is_left_out(read_table, labels):
    table = COUNTS.assign(t2d=np.array(labels)[STATUS], rs5=STATUS)
    data = read_table(table)
    assert data.left_out["Copies of the outcome"] == ["t2d"]
    assert "t2d" in read_table(table, variables=[..., "t2d"]).X


def test_codes_in_a_dataframe_are_not_findings():
    is_coded = (STATUS == 1) & (np.arange(120) < 90)
    X = spell_counts("GG AG AA NN").assign(
        mk0=np.where(is_coded, "00", spell_counts("GG AG AA NN")["mk0"]),
        mk1=COUNTS["mk1"].mask(is_coded, -9),
        bmi=np.where(is_coded, -9, np.random.default_rng(0).normal(27, 4, 120)),
        smoking=np.where(is_coded, "Unknown", ["yes", "yes", "no", "no"] * 30),
    )
    with pytest.warns(UserWarning, match=r"mk1 \(-9\), bmi \(-9\)"):
        assert gl.GEDTClassifier(random_state=0, progress=False).fit(X, STATUS).variables_ == []


@pytest.mark.parametrize(
    ("share", "decimals", "text"),
    [(0, 0, "0%"), (1, 1, "100.0%"), (0.004, 0, "<1%"), (0.9996, 1, ">99.9%"), (0.996, 1, "99.6%")],
)
def test_share_is_extreme_only_if_exact(share, decimals, text):
    assert format_share(share, decimals) == text
