import numpy as np
import pytest
from sklearn import metrics

import gedt_lab as gl
from gedt_lab.networks.objectives import ClassObjective, RegressionObjective
from gedt_lab.scoring.targets import ClassTarget, RegressionTarget

DATA = gl.simulate("xor-2", 70, 140, 4, random_state=0)
QUANTITATIVE = DATA.y * 30 + np.random.default_rng(0).normal(200, 10, len(DATA.y))
REFERENCE_METRICS = {
    "balanced_accuracy": lambda y, out: metrics.balanced_accuracy_score(y, out >= 0.5),
    "accuracy": lambda y, out: metrics.accuracy_score(y, out >= 0.5),
    "f1": lambda y, out: metrics.f1_score(y, out >= 0.5),
    "auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
}


def score_first_generation(model, X, y):
    """Each valid member's index and network, and the scores of all."""
    run = model.set_params(search="classic", population=30, random_state=0).start(X, y)
    scores = run.step().population.scores
    indices = np.flatnonzero(np.isfinite(scores.fitness))
    assert len(indices) > 15
    return [
        (p, run.problem.build_candidate(run.individual(p).genome).network) for p in indices
    ], scores


@pytest.mark.parametrize("fitness", REFERENCE_METRICS)
def test_fitness_matches_scikit_learn(fitness):
    members, scores = score_first_generation(gl.GENNClassifier(fitness=fitness), DATA.X, DATA.y)
    for index, network in members:
        expected = REFERENCE_METRICS[fitness](DATA.y, network.output(DATA.X))
        assert scores.fitness[index] == pytest.approx(expected)
        assert scores.variable_count[index] == len(network.variables)


def test_r_squared_matches_scikit_learn():
    members, scores = score_first_generation(gl.GENNRegressor(), DATA.X, QUANTITATIVE)
    for index, network in members:
        expected = metrics.r2_score(QUANTITATIVE, network.predict(DATA.X))
        assert scores.fitness[index] == pytest.approx(expected, rel=1e-4, abs=1e-5)


def test_a_skipped_sample_is_an_error_for_fitness_and_for_lexicase():
    data = gl.simulate("xor-2", 70, 140, 4, missing=0.1, random_state=0)
    members, scores = score_first_generation(
        gl.GENNClassifier(selection="lexicase"), data.X, data.y
    )
    for index, network in members:
        correct = (network.predict(data.X) == data.y) & data.X[network.variables].notna().all(
            axis=1
        )
        assert scores.fitness[index] == pytest.approx(correct.groupby(data.y).mean().mean())
        case_bits = np.unpackbits(scores.case_bits[index].view(np.uint8), bitorder="little")
        assert np.flatnonzero(case_bits).tolist() == np.flatnonzero(correct).tolist()


@pytest.mark.parametrize("fitness", REFERENCE_METRICS)
def test_skipping_never_raises_fitness(fitness):
    rng = np.random.default_rng(0)
    objective, outputs = (
        ClassObjective(ClassTarget(DATA.y), fitness),
        rng.random((40, 210), np.float32),
    )
    wrong = (outputs >= 0.5) != objective.is_case
    for skipped in (rng.random(outputs.shape) < 0.3, wrong, np.tile(objective.is_case, (40, 1))):
        assert (
            objective.compute_fitness(outputs, skipped)
            <= objective.compute_fitness(outputs, None) + 1e-12
        ).all()


def test_missingness_that_tracks_a_measurement_explains_none_of_it():
    objective = RegressionObjective(RegressionTarget(QUANTITATIVE), scale=True)
    constants = np.linspace(0, 1, 50, dtype=np.float32)[:, None].repeat(210, axis=1)
    skipped = np.tile(QUANTITATIVE > 215, (50, 1))
    assert objective.compute_fitness(constants, skipped).max() < 1e-5
    assert objective.compute_gain(constants, skipped).max() < 1e-3


def test_epsilon_lexicase_passes_errors_within_a_median_deviation_of_the_best():
    errors = np.array([[0.1, 0.9], [0.15, 0.5], [0.35, 0.1], [0.55, 0.8], [0.9, 0.15]], np.float32)
    case_bits = RegressionObjective(RegressionTarget([0.0, 1.0]), scale=True).compute_case_bits(
        errors
    )
    # The deviations are 0.2 and 0.35, so the limits are 0.3 and 0.45.
    assert case_bits[:, 0].tolist() == [0b01, 0b01, 0b10, 0b00, 0b10]


@pytest.mark.parametrize("search", ["classic", "guided"])
def test_noise_with_missing_calls_is_not_selected(search):
    """ATHENA's winners drop 86% of such samples, and score 0.77 on the rest."""
    data = gl.simulate("null", 200, 200, 20, missing=0.3, random_state=0)
    model = gl.GENNClassifier(search=search, generations=20, random_state=0).fit(data.X, data.y)
    assert model.skipped_ < 0.4 and model.best_.score < 0.58 and model.evidence_ <= 0
    assert len(model.predict(data.X)) == 400


@pytest.mark.parametrize("search", ["classic", "guided"])
def test_missingness_that_tracks_status_is_not_a_finding(search):
    data = gl.simulate("null", 200, 200, 5, random_state=0)
    X = data.X.astype(float).assign(V1=data.X.V1.mask((data.y == 1) & (np.arange(400) % 3 > 0)))
    model = gl.GENNClassifier(search=search, generations=20, random_state=0).fit(X, data.y)
    assert "V1" not in model.variables_ and model.evidence_ <= 0


def test_one_outlier_in_a_rare_genotype_is_not_a_finding():
    X, y = DATA.X.assign(rare=np.eye(210, 1) * 2), np.random.default_rng(0).normal(size=210)
    y[0] = 60
    model = gl.GENNRegressor(random_state=0).fit(X, y)
    assert model.variables_ == []
    assert model.predict(X) == pytest.approx(y.mean(), abs=0.05)
