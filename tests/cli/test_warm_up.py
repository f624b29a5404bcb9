import json
import subprocess
import sys

from gedt_lab.cli.warm_up import TASK_GROUPS
from gedt_lab.estimators.base import EvolvedEstimator
from gedt_lab.estimators.registry import MODEL_KINDS

# Prints the number of cache hits and misses of each kernel after the warm-up.
COUNT_CACHE_USES = """
import gc, importlib, json, pathlib
from numba.core.registry import CPUDispatcher
import gedt_lab
from gedt_lab.cli.warm_up import TASK_GROUPS
for task in sum(TASK_GROUPS, ()):
    task()
root = pathlib.Path(gedt_lab.__file__).parent
sources = {path: path.read_text(encoding="utf-8") for path in root.rglob("*.py")}
for path in (path for path in sources if "@kernel" in sources[path]):
    importlib.import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
kernels = [one for one in gc.get_objects() if type(one) is CPUDispatcher]
print(json.dumps({
    one.__name__ + " in " + one.__module__: [len(one.stats.cache_hits), len(one.stats.cache_misses)]
    for one in kernels
    if one.__module__.startswith("gedt_lab") and not one.targetoptions.get("no_cpython_wrapper")
}))
"""
# Only other kernels call the first. Only cross-validation on thousands of SNPs needs the second.
EXEMPT_KERNELS = {"count_samples", "_scan_pairs"}


def test_warm_up_fits_every_estimator_and_caches_every_kernel(monkeypatch):
    fit, fitted_types = EvolvedEstimator.fit, set()

    def record_fit(self, X, y):
        fit(self, X, y)
        fitted_types.add(type(self))
        return self

    monkeypatch.setattr(EvolvedEstimator, "fit", record_fit)
    for task in sum(TASK_GROUPS, ()):
        task()
    assert fitted_types == {cls for kind in MODEL_KINDS.values() for cls in kind.import_schemas()}

    counts = json.loads(subprocess.check_output([sys.executable, "-c", COUNT_CACHE_USES]))
    assert [name for name, (_, miss_count) in counts.items() if miss_count] == []
    unused = {name.split()[0] for name, (hit_count, _) in counts.items() if not hit_count}
    assert unused <= EXEMPT_KERNELS
    assert len(counts) > 20
