"""Classic GE beside random search with the same budget: python benchmarks/classic_search.py [COUNT]

COUNT is the number of data sets for each of the thesis's six models, with 400 samples and 100 SNPs.
The defaults were tuned on seeds below 1,000.
"""

import sys

from common import print_table

import gedt_lab as gl

MODELS = ["xor-1", "xor-2", "xor-3", "zz-1", "zz-2", "zz-3"]
COLUMNS = {
    "found": "Both SNPs found",
    "exact": "Only those",
    "train_score": "Best fitness",
    "test_score": "Held-out score",
    "seconds": "CPU s",
}

if __name__ == "__main__":
    study = gl.power_study(
        {"Classic GE": gl.GEDTClassifier(search="classic", progress=False)},
        MODELS,
        int(sys.argv[1]) if sys.argv[1:] else 10,
        baselines=["random"],
        snps=100,
        random_state=60_000,
        n_jobs=1,
        progress=False,
    )
    rows = []
    for model in [*MODELS, "all"]:
        table = study.table if model == "all" else study.table[study.table.model == model]
        means = table.groupby("estimator")[list(COLUMNS)].mean()
        rows += [[model, name, *map("{:.3f}".format, row)] for name, *row in means.itertuples()]
    print_table(["Model", "Search", *COLUMNS.values()], rows)
