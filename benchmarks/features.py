"""Every feature through the API: python benchmarks/features.py [SIZE ...]

CPU seconds with default settings. A SIZE is such as 3000x5000, for samples by SNPs.
Each size runs with the kernels loaded. The size `cold` runs the smallest size in a new process with
an empty kernel cache, so each row includes the kernels that it is first to need.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import measure_cpu_time
from size_table import print_size_table

import gedt_lab as gl

DEFAULT_SIZES = ["cold", "500x30", "3000x5000", "50000x50"]
QUIET = {"random_state": 21, "progress": False}

type Features = dict[str, Callable[[], object]]


def list_api_features(directory: Path, sample_count: int, snp_count: int) -> Features:
    """List the API's features. Each may use the results of those before it."""
    effects = {"age": 0.5, "main_effects": [0.4], "products": [0.6], "missing": 0.01}
    simulate = partial(gl.simulate_cohort, sample_count, snp_count, **effects, random_state=21)
    data, trait = simulate(), simulate(quantitative=True)
    X, y, model, path = data.X, data.y, gl.GEDTClassifier(**QUIET), directory / "model.json"
    return {
        "Simulate a cohort": simulate,
        "Guided fit": lambda: model.fit(X, y),
        "Display the model": lambda: model._repr_html_(),
        "Classic fit": lambda: gl.GEDTClassifier(search="classic", **QUIET).fit(X, y),
        "Regression tree fit": lambda: gl.GEDTRegressor(**QUIET).fit(trait.X, trait.y),
        "Additive fit": lambda: gl.AdditiveGEDTClassifier(**QUIET).fit(X, y),
        "Additive regression fit": lambda: gl.AdditiveGEDTRegressor(**QUIET).fit(trait.X, trait.y),
        "GENN fit": lambda: gl.GENNClassifier(**QUIET).fit(X, y),
        "GPNN fit": lambda: gl.GPNNClassifier(**QUIET).fit(X, y),
        "Predict": lambda: model.predict(X),
        "Explain one sample": lambda: model.tree_.explain(X.iloc[0])._repr_html_(),
        "Display the data": lambda: data._repr_html_(),
        "Check quality": lambda: gl.check_quality(data)._repr_html_(),
        "Estimate an effect": lambda: gl.estimate_effect(X, y, data.causal[-2:])._repr_html_(),
        "Save and load": lambda: (gl.save(model, path), gl.load(path)),
        "Cross-validate, 10 folds": lambda: gl.cross_validate(model, X, y, progress=False),
        "19 permutations": lambda: gl.permutation_test(model, X, y, 19, progress=False),
        "Compare 5 models, 3 folds": lambda: gl.compare_models(X, y, cv=3, **QUIET),
        "Open the workbench": lambda: gl.widgets.Workbench(data, model),
    }


def time_features(size: str) -> dict[str, float]:
    """Time each feature on data of this size."""
    with tempfile.TemporaryDirectory() as directory:
        if size == "cold":
            command = [sys.executable, __file__, "--json", DEFAULT_SIZES[1]]
            environment = os.environ | {"NUMBA_CACHE_DIR": directory}
            return json.loads(subprocess.check_output(command, env=environment))
        features = list_api_features(Path(directory), *map(int, size.split("x")))
        return {name: measure_cpu_time(function)[0] for name, function in features.items()}


if __name__ == "__main__":
    if sys.argv[1:2] == ["--json"]:
        print(json.dumps(time_features(sys.argv[2])))
    else:
        time_features("200x10")  # loads the kernels
        print_size_table("CPU seconds", time_features, sys.argv[1:] or DEFAULT_SIZES, ".2f")
