import html
import io
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import gedt_lab as gl
from gedt_lab.bundled import get_bundled_directory
from gedt_lab.cli.output_directory import _find_result_files
from gedt_lab.estimators.base import EvolvedEstimator
from gedt_lab.evolution import Run


@pytest.fixture
def cohort(command):
    shutil.copy(get_bundled_directory("data") / "cohort.csv", "cohort.csv")
    return pd.read_csv("cohort.csv")


def read_text(path):
    return Path(path).read_text(encoding="utf-8")


def test_help_imports_no_numerical_library():
    arguments = [sys.executable, "-X", "importtime", "-m", "gedt_lab", "run", "--help"]
    process = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "--permutations" in process.stdout
    assert not re.search("numpy|pandas|numba|sklearn|jupyter", process.stderr)


def test_simulate_then_run_finds_the_causal_pair(command):
    output = command("simulate xor-2 --snps 8 --missing 0.02 --seed 3 --out study.tsv.gz")
    simulated = gl.simulate("xor-2", snps=8, missing=0.02, random_state=3)
    assert ", ".join(simulated.causal) in output
    assert (
        gl.read("study.tsv.gz")
        .X.reset_index(drop=True)
        .astype(float)
        .equals(simulated.X.astype(float))
    )

    assert "p = 0.05" in command("run study.tsv.gz --out a/b --cv 3 --permutations 19")
    saved, report = gl.load("a/b/analysis.json"), read_text("a/b/report.html")
    assert set(gl.load("a/b/model.json").variables_) == set(simulated.causal)
    for name in simulated.causal:
        assert f"{name} = 1" in read_text("a/b/rules.txt")
        assert name in ElementTree.parse("a/b/tree.svg").getroot().itertext()
    assert f"{saved.test_score:.3f}" in report
    assert re.search(r'<svg class="gl-graph"', report)
    assert not re.search(r"<script|<link|(src|href)=\"(?!#|data:)|@import|url\(", report)
    assert ">S1<" not in report  # no one's genotypes
    assert pd.read_csv("a/b/folds.csv")["test_score"].mean() == pytest.approx(saved.test_score)
    assert pd.read_csv("a/b/predictions.csv")["sample"].tolist() == [
        f"S{n + 1}" for n in range(400)
    ]
    assert len(pd.read_csv("a/b/permutations.csv")) == 20


def test_noise_is_reported_as_noise(command):
    command("simulate null --snps 8 --out noise.csv")
    assert "No evidence" in command("run noise.csv --out out --cv 2")
    assert read_text("out/rules.txt").startswith("No evidence")
    assert "not a finding" in read_text("out/report.html")
    assert len(command("predict out/model.json noise.csv").splitlines()) == 401


def test_options_reach_the_reader_and_the_search(command, cohort):
    cohort[:400].to_csv("train.csv", index=False)
    cohort[400:].to_csv("test.csv", index=False)
    command(
        "run train.csv --test test.csv --out out --case control --exclude age sex --seed 5 "
        "--grammar dominant-recessive --search classic --population 30 --generations 2 "
        "--set demes=2 --set selection=roulette"
    )
    result = gl.load("out/analysis.json")
    expected = {
        "grammar": "dominant-recessive",
        "demes": 2,
        "selection": "roulette",
        "random_state": 5,
    }
    assert expected.items() <= result.model.get_params().items()
    assert (result.classes, result.model.n_features_in_) == (("case", "control"), 12)
    assert result.predictions.index.tolist() == cohort["ID"][400:].tolist()


def test_a_test_set_may_have_its_own_phenotypes(command, cohort):
    for name, part in {"train": cohort[:400], "test": cohort[400:]}.items():
        part.drop(columns="status").to_csv(f"{name}.csv", index=False)
        part[["ID", "status"]].assign(bmi=25).to_csv(f"{name}.phe", index=False)
    output = command(
        "run train.csv --phenotypes train.phe --test test.csv --test-phenotypes test.phe --out out"
    )
    assert "--variables ... bmi" in output
    assert len(gl.load("out/analysis.json").predictions) == 200


def test_existing_results_need_overwrite(command, cohort):
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    command("run cohort.csv --out out --cv 2 --permutations 1")
    before = read_text("out/model.json")
    assert "--overwrite" in command("run cohort.csv --out out --seed 1", fails=True)
    assert read_text("out/model.json") == before
    command("run cohort.csv --out out --cv 2 --seed 1 --overwrite")
    assert read_text("out/model.json") != before
    assert not Path("out/permutations.csv").exists()
    assert read_text("out/notes.txt") == "mine"


def test_unexpanded_tilde_is_the_home_directory(command, cohort, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(Path.cwd()))
    Path("model.json").write_text("earlier work")
    assert "--overwrite" in command("run cohort.csv --out=~", fails=True)
    assert "--overwrite" in command("simulate --out=~/cohort.csv", fails=True)


def test_reader_options_are_applied(command, cohort):
    coded = cohort.assign(age=cohort["age"].where(cohort.index > 59, -99), site=cohort.index % 4)
    coded.rename(columns={"ID": "who"}).to_csv("coded.csv", index=False)
    command(
        "run coded.csv --out out --cv 2 --missing -99 --ids who --categorical site "
        "--variables age site snp04"
    )
    result = gl.load("out/analysis.json")
    assert "site = 3" in result.model.grammar_.filled["data-category"]
    assert result.folds["test_missing"].mean() >= 0.1
    assert result.predictions.index.tolist() == cohort["ID"].tolist()


def test_ctrl_c_writes_nothing(command, cohort, monkeypatch):
    def interrupt(run):
        raise KeyboardInterrupt

    monkeypatch.setattr(Run, "step", interrupt)
    assert "Interrupted" in command("run cohort.csv --out out --jobs 1", fails=True)
    assert not Path("out").exists()


def test_predict_matches_columns_and_alleles(command, cohort):
    data = gl.read("cohort.csv")
    model = gl.GEDTClassifier(random_state=0).fit(data.X, data.y)
    gl.save(model, "model.json")
    # Among these samples the model's counted allele is the commoner one.
    subset = cohort[cohort["snp04"].str.contains("G", na=False)]
    subset.drop(columns="status").iloc[:, ::-1].to_csv("new.csv", index=False)
    table = pd.read_csv(io.StringIO(command("predict model.json new.csv")), index_col="ID")
    expected = model.tree_.explain_all(data.X.loc[subset["ID"]])
    assert table["prediction"].tolist() == model.predict(data.X.loc[subset["ID"]]).tolist()
    assert table["rule"].tolist() == expected["rule"].tolist()
    assert table["probability"].tolist() == pytest.approx(
        expected["probability"].tolist(), abs=1e-6
    )

    cohort[:1].to_csv("one.csv", index=False)
    command("predict model.json one.csv --out calls.csv")
    assert pd.read_csv("calls.csv")["prediction"].tolist() == model.predict(data.X[:1]).tolist()
    cohort.drop(columns="snp04").to_csv("short.csv", index=False)
    assert "snp04" in command("predict model.json short.csv", fails=True)


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        ("--model genn", "GENNClassifier"),
        ("--model gpnn --population 30 --set demes=2", "GPNNClassifier"),
        ("--model genn --outcome age --exclude status", "GENNRegressor"),
    ],
)
def test_networks_run_and_predict(command, cohort, options, estimator):
    command(f"run cohort.csv --out out --cv 2 --generations 3 {options}")
    model = gl.load("out/model.json")
    assert type(model).__name__ == estimator
    assert read_text("out/formula.txt").strip() == model.network_.formula
    table = pd.read_csv(io.StringIO(command("predict out/model.json cohort.csv")))
    expected = model.predict(gl.read("cohort.csv").X)
    assert table["prediction"].tolist() == pytest.approx(expected.tolist())


@pytest.fixture
def athena(command):
    """Writes a parameter file with these further lines."""
    data = gl.simulate("xor-3", 60, 60, 3, random_state=0)
    data.X.rename_axis("ID").to_csv("geno.txt", sep=" ")
    data.y.rename_axis("ID").to_csv("outcome.txt", sep=" ")
    Path("colours.txt").write_text("SNPs #abcdef V1 V2 V3")
    lines = ["GENO_FILE: geno.txt", "OUTCOME_FILE: outcome.txt", "POP_SIZE: 40", "GENS: 3"]
    return lambda *more: Path("job.txt").write_text("\n".join([*lines, *more]))


def test_a_parameter_file_gives_athenas_outputs(command, athena):
    athena("OUT: new/run", "CV: 3", "GENO_ENCODE: add_quad", "COLOR_MAP_FILE: colours.txt")
    command("run --param-file job.txt --set demes=3")
    result = gl.load("new/run/analysis.json")
    assert set(result.consistency.index) <= {"V1", "V2", "V3"}  # V1_a and V1_b are one variable
    for number, model in enumerate(result.models, 1):
        assert model.network_.formula in read_text("new/run/summary.txt")
        assert "#abcdef" in read_text(f"new/run/fold-{number}.svg")
        log = pd.read_csv(f"new/run/fold-{number}-log.csv")
        # The log's best is that of all the islands, and so is the network reported.
        assert log["best_fitness"].max() == pytest.approx(result.folds["train_score"][number])


def test_a_parameter_file_with_no_folds_still_gets_a_held_out_score(command, athena):
    athena("CV: 1", "FITNESS: auc")
    assert "Held-out AUC" in command("run --param-file job.txt --out out")
    assert "fitted to every sample" in read_text("out/report.html")


def test_parameter_file_notes_recommend_no_refused_option(command, athena):
    athena("CV: 2")
    output = command("run --param-file job.txt --out out")
    assert "1 marks a case" in output and "case=" not in output and "--case" not in output


def test_interaction_null_is_described_as_a_simulation(command):
    command("simulate xor-2 --snps 4 --out small.csv")
    output = command("run small.csv --out out --cv 2 --permutations 1 --null interaction")
    assert "with the outcome simulated" in output
    assert "outcome shuffled" not in read_text("out/report.html")


@pytest.mark.parametrize(
    ("line", "message"),
    [("OUT: geno.txt/run", "is a file"), ("CONTIN_FILE: absent.txt", "absent"), ("CVV: 2", "CV")],
)
def test_a_bad_parameter_file_fails_before_any_fold(command, athena, monkeypatch, line, message):
    athena(line)
    monkeypatch.delattr(Run, "step")
    assert message in command("run --param-file job.txt", fails=True)


def test_user_text_is_escaped_in_every_file(command):
    data = gl.simulate("xor-3", 50, 50, 3, random_state=0)
    names = dict(zip(data.causal, ["=SUM(1)", '<script>"&\\遺'], strict=True))
    table = data.X.rename(columns=names).assign(status=data.y, ID=[f"=A{n}" for n in range(100)])
    table.to_csv("odd.csv", index=False)
    command("run odd.csv --out out --cv 2")
    command("predict out/model.json odd.csv --out out/calls.csv")
    assert "<script>" not in read_text("out/report.html")
    assert set(names.values()) <= set(ElementTree.parse("out/tree.svg").getroot().itertext())
    for path in Path("out").glob("*.csv"):
        cells = pd.read_csv(path, dtype=str, header=None, na_filter=False).to_numpy().ravel()
        assert not any(cell.startswith("=") for cell in cells), path


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rnu cohort.csv", "invalid choice"),
        ("run", "FILE"),
        ("run cohort.csv", "--out"),
        ("run absent.csv --out out", "absent.csv"),
        ("run absent.csv --out cohort.csv/out", "cohort.csv is a file"),
        ("run cohort.csv --out out --permutation 9", "unknown option --permutation"),
        ("run cohort.csv --out out --permutations -1", "--permutations"),
        ("run cohort.csv --out out --outcome statsu", "Did you mean status"),
        ("run cohort.csv --out out --outcome age --model gpnn", "--model tree"),
        ("run cohort.csv --out out --grammar tesis", "Did you mean thesis"),
        ("run cohort.csv --out out --set deems=2", "Did you mean demes"),
        ("run cohort.csv --out out --population 1", "population"),
        ("run cohort.csv --out out --cv 1", "cv"),
        ("run cohort.csv --out out --test cohort.csv", "training samples"),
        ("run unnamed.csv --out out", "--outcome"),
        ("predict cohort.csv cohort.csv", "not saved by gedt_lab"),
        ("simulate xor1", "xor-1"),
        ("simulate --out study.bed", ".csv"),
        ("simulate --out cohort.csv", "--overwrite"),
        ("simulate --missing 2", "0 to 1"),
    ],
)
def test_invalid_input_prints_one_line_and_writes_nothing(command, cohort, line, message):
    cohort.rename(columns={"status": "q"}).assign(q=range(600)).to_csv("unnamed.csv", index=False)
    assert message in command(line, fails=True)
    assert sorted(path.name for path in Path().iterdir()) == ["cohort.csv", "unnamed.csv"]


def test_the_reports_command_repeats_the_run(command, cohort):
    Path("cohort.csv").rename("my cohort.csv")
    command("run 'my cohort.csv' --out out --cv 2 --variables age snp04 snp09")
    before = read_text("out/analysis.json")
    line = html.unescape(re.search(r"gedt-lab (run [^<]*)", read_text("out/report.html"))[1])
    command(line)
    assert read_text("out/analysis.json") == before
    assert all(path.is_file() for path in Path("out").iterdir())


def test_groups_and_covariates_come_from_named_columns(command, cohort):
    extra = cohort[["ID", "status"]].assign(cage=cohort.index // 6, bmi=20 + cohort.index % 17 / 2)
    extra.to_csv("extra.csv", index=False)
    cohort.drop(columns="status").to_csv("genotypes.csv", index=False)
    command(
        "run genotypes.csv --phenotypes extra.csv --out out --cv 3 --groups cage --covariates bmi"
    )
    result = gl.load("out/analysis.json")
    assert result.predictions["fold"].groupby(extra["cage"].to_numpy()).nunique().max() == 1
    assert list(result.model.covariates) == ["bmi"]
    assert {"cage", "bmi"} & set(result.model.feature_names_in_) == {"bmi"}


def test_groups_stay_within_the_folds_of_every_permutation(command, cohort, monkeypatch):
    cohort.assign(cage=cohort.index // 6).to_csv("cages.csv", index=False)
    fit, training_sets = EvolvedEstimator.fit, []

    def record_fit(self, X, y):
        training_sets.append(cohort.index[cohort["ID"].isin(X.index)])
        return fit(self, X, y)

    monkeypatch.setattr(EvolvedEstimator, "fit", record_fit)
    options = "--groups cage --cv 2 --permutations 2 --statistic test_score"
    command(f"run cages.csv --out out {options} --search classic --population 10 --generations 2")
    assert len(training_sets) >= 3 + 2 * 3
    assert all(set((rows // 6).value_counts()) == {6} for rows in training_sets)


@pytest.mark.parametrize(
    ("train_labels", "options", "test_name", "test_labels"),
    [
        ((1, 2), "--case 1", "status", ("Case", "Control")),
        (("fast", "slow"), "--case fast", "status", ("fast", "slow")),
        (("case", "control"), "", "phenotype", (2, 1)),
        (("case", "control"), "--test-outcome q --test-case b", "q", ("b", "a")),
    ],
)
def test_cases_match_in_a_second_cohort(
    command, cohort, train_labels, options, test_name, test_labels
):
    is_case, X = cohort["status"] == "case", cohort.drop(columns="status")
    X.assign(status=np.where(is_case, *train_labels))[:400].to_csv("train.csv", index=False)
    X.assign(**{test_name: np.where(is_case, *test_labels)})[400:].to_csv("test.csv", index=False)
    command(f"run train.csv --test test.csv --out out {options}")
    assert gl.load("out/analysis.json").test_score > 0.65
    table = pd.read_csv(io.StringIO(command("predict out/model.json test.csv")))
    assert roc_auc_score(is_case[400:], table["case_probability"]) > 0.65


def test_samples_without_ids_are_numbered_from_one(command, cohort):
    cohort.drop(columns="ID").to_csv("rows.csv", index=False)
    command("run rows.csv --out out --cv 2")
    table = pd.read_csv(io.StringIO(command("predict out/model.json rows.csv")))
    assert table["row"].tolist() == pd.read_csv("out/predictions.csv")["row"].tolist()
    assert table["row"].tolist() == list(range(1, 601))


@pytest.fixture
def write_cohort(command):
    def write_file(**options):
        data = gl.simulate_cohort(600, 20, main_effects=[0.9, 0.6], random_state=0, **options)
        data.X.assign(outcome=data.y).to_csv("study.csv", index=False)
        return data

    return write_file


@pytest.mark.parametrize(
    ("options", "quantitative", "estimator"),
    [
        ("", True, "GEDTRegressor"),
        ("--model additive", True, "AdditiveGEDTRegressor"),
        ("--model additive", False, "AdditiveGEDTClassifier"),
    ],
)
def test_each_kind_writes_its_findings(command, write_cohort, options, quantitative, estimator):
    data = write_cohort(quantitative=quantitative)
    command(f"run study.csv --out out --cv 2 {options}")
    model = gl.load("out/model.json")
    assert type(model).__name__ == estimator
    assert set(pd.read_csv("out/effects.csv")["variables"]) >= set(data.causal)
    assert set(pd.read_csv("out/snps.csv").nsmallest(2, "p_value")["snp"]) == set(data.causal)
    table = pd.read_csv(io.StringIO(command("predict out/model.json study.csv")))
    assert table["prediction"].tolist() == pytest.approx(model.predict(data.X).tolist())
    assert _find_result_files(Path("out")) == sorted(Path("out").iterdir())


def test_omitted_findings_bring_a_comparison_with_the_additive_model(command, write_cohort):
    data = write_cohort()
    assert "held-out AUC" in command("run study.csv --out out --cv 3 --max-depth 1")
    table = pd.read_csv("out/comparison.csv")
    assert table["auc"][1] > table["auc"][0]
    assert all(f"{auc:.3f}" in read_text("out/report.html") for auc in table["auc"])
    assert set(gl.load("out/alternative-model.json").variables_) == set(data.causal)
