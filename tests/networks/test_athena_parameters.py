import numpy as np
import pandas as pd
import pytest
from network_oracle import ATHENA_STYLE

import gedt_lab as gl
from gedt_lab.cli import main
from gedt_lab.estimators.athena import read_parameters

DATA = gl.simulate("xor-3", 60, 60, 4, random_state=0)
FILES = "OUTCOME_FILE: outcome.txt\nGENO_FILE: geno.txt  # 0, 1, 2\nGRAMMAR_FILE: net.bnf\n"


@pytest.fixture
def write_parameters(tmp_path):
    rng, ids = np.random.default_rng(0), [f"ID{number}" for number in range(120)]
    genotypes = DATA.X.assign(incomplete=np.where(np.arange(120) % 5, 1 + np.arange(120) % 2, -1))
    outcome = DATA.y.to_frame("status").assign(ldl=100 + 50 * DATA.y + rng.normal(size=120))
    expression = pd.DataFrame({"sparse": np.where(np.arange(120) % 5, rng.random(120), -1)})
    for name, table in {"geno": genotypes, "outcome": outcome, "expression": expression}.items():
        table = table.set_axis(ids).rename_axis("ID")
        table.to_csv(tmp_path / f"{name}.txt", sep=" ")
        table[::4].rename(index="T{}".format).to_csv(tmp_path / f"test-{name}.txt", sep=" ")
    (tmp_path / "net.bnf").write_text(ATHENA_STYLE)
    (tmp_path / "colours.txt").write_text(
        "category\tcolor\tinputs\nmy SNPs\tLightBlue\tV1 V2\tV3 V4\n"
    )

    def write_parameters(lines, files=FILES):
        (tmp_path / "run.params").write_text(f"# a run\n{files}MISSING: -1\n{lines}\n")
        return tmp_path / "run.params"

    return write_parameters


def test_the_defaults_are_athenas(write_parameters):
    job = read_parameters(write_parameters(""))
    assert (job.cv, job.seed, job.scoring, job.test) == (5, 12345, "balanced_accuracy", None)
    assert (job.data.y.name, list(job.data.X)) == ("status", [*DATA.X, "incomplete"])
    assert job.out == "athena_results"
    run = job.estimator.start(job.data.X, job.data.y)
    settings, reading = run.settings, run.problem.grammar.reading
    assert (settings.population, run.generations, settings.tournament_size) == (250, 51, 2)
    assert (settings.crossover_rate, settings.initial_depth) == (0.8, (7, 11))
    assert (reading.consumption, reading.wraps, run.guide) == ("eager", 0, None)
    assert run.best.fitness > 0.5


def test_drop_fract_applies_only_to_continuous_inputs(write_parameters):
    data = read_parameters(write_parameters("CONTIN_FILE: expression.txt")).data
    assert list(data.X) == [*DATA.X, "incomplete"]
    assert any("DROP_FRACT" in note and "sparse" in note for note in data.notes)


def test_none_leaves_a_key_unset(write_parameters):
    keys = ("CONTIN_FILE", "TEST_GENO_FILE", "OUTCOME", "INCLUDEDVARS", "CROSSOVER2", "OUT", "CV")
    job = read_parameters(write_parameters("\n".join(f"{key}: None" for key in keys)))
    assert (job.test, job.out, job.cv, job.data.y.name) == (None, "athena_results", 5, "status")


def test_keys_reach_the_estimator(write_parameters):
    lines = """POPULATION_SIZE: 40
        GENERATIONS: 3
        GENO_ENCODE: add_quad
        GENOME_TYPE: leap
        FITNESS: auprc
        SCALE_CONTIN: false
        CROSSOVER: match
        CROSSOVER2: block
        GEN_CROSS_SWITCH: 1
        MAX_DEPTH_GENS: 0=9, 2=14
        INCLUDEDVARS: V1 V3
        COLOR_MAP_FILE: colours.txt
        CODON_SIZE: 250"""
    job = read_parameters(write_parameters(lines))
    model = job.estimator.fit(job.data.X, job.data.y)
    assert (model.encoding, model.genome, model.fitness) == ("ott", "leap", "average_precision")
    assert model.scale_inputs is False
    assert model.schedule == {2: {"derivation_depth": 14, "crossover": "subtree"}}
    assert (model.derivation_depth, len(model.history_), list(job.data.X)) == (9, 4, ["V1", "V3"])
    assert "#add8e6" in job.draw(model.network_).source
    assert any("CODON_SIZE" in note for note in job.data.notes)


def test_an_unscaled_outcome_beyond_one_is_still_fitted(write_parameters):
    lines = "OUTCOME: ldl\nFITNESS: r-squared\nSELECTION: epsilon-lexicase\nGENO_ENCODE: add_quad"
    job = read_parameters(write_parameters(lines))
    X, y = job.data.X, job.data.y
    scores = [job.estimator.set_params(random_state=i).fit(X, y).score(X, y) for i in range(3)]
    assert np.median(scores) > 0.8  # About one classic search in 14 misses the pair.
    assert any("SCALE_OUTCOME" in note for note in job.data.notes)


def test_a_test_set_has_the_training_columns(write_parameters):
    job = read_parameters(
        write_parameters("TEST_OUTCOME_FILE: test-outcome.txt\nTEST_GENO_FILE: test-geno.txt")
    )
    assert job.test.X.shape == (30, 5) and job.test.y.name == "status"


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("POPSIZE: 10", "line 6: there is no key POPSIZE. Did you mean POP_SIZE"),
        ("POP_SIZE: 10 * 10", "takes a whole number"),
        ("P_MUT: __import__('os').getpid()", "takes a number from 0 to 1"),
        ("SCALE_CONTIN: maybe", "takes one of true, false"),
        ("GENS: 5\nGENERATIONS: 6", "line 7: GENS has been set already"),
        ("GENS 5", "a line is KEY: value"),
        ("OUTCOME:", "has no value"),
        ("CONTIN_FILE: nowhere.txt", "there is no file nowhere.txt"),
        ("CROSSOVER2: block", "each need the other"),
        ("TEST_GENO_FILE: test-geno.txt", "needs TEST_OUTCOME_FILE"),
        ("SELECTION: epsilon_lexicase", "for continuous outcomes"),
        ("COLOR_MAP_FILE: geno.txt", "is not a colour"),
        ("CONTIN_FILE: expression.txt\nINCLUDEDVARS: sparse", "Every variable is missing"),
    ],
)
def test_invalid_parameter_file_is_rejected(write_parameters, lines, message):
    with pytest.raises((gl.DataError, gl.EvolutionError), match=message):
        read_parameters(write_parameters(lines))


def test_the_command_runs_a_parameter_file(write_parameters, tmp_path):
    path = write_parameters(f"POP_SIZE: 30\nGENS: 2\nCV: 2\nOUT: {tmp_path / 'out'}")
    assert not main(["run", "--param-file", str(path)])
    assert {"summary.txt", "fold-1.svg", "fold-2.svg"} <= {f.name for f in tmp_path.glob("out/*")}
