import numpy as np
import pandas as pd
import pytest
from generated_code import predict_with_sql

import gedt_lab as gl


@pytest.mark.parametrize("estimator", [gl.GEDTClassifier, gl.AdditiveGEDTClassifier])
@pytest.mark.parametrize("suffixes", [("_1", "_2"), ("a", "b"), ("", ".1")])
@pytest.mark.parametrize(("alleles", "missing"), [("AG", "0"), ("ag", ""), ("12", "0"), ("12", "")])
def test_sql_reads_the_two_allele_columns_of_the_training_file(
    tmp_path, estimator, suffixes, alleles, missing
):
    study = gl.simulate("xor-3", 100, 100, 3, missing=0.05, random_state=0)
    columns = {
        f"rs{number}{suffix}": np.where(
            counts.isna(), missing, np.where(counts > index, alleles[0], alleles[1])
        )
        for number, (_, counts) in enumerate(study.X.items(), 1)
        for index, suffix in enumerate(suffixes)
    }
    pd.DataFrame(columns).assign(status=study.y).to_csv(path := tmp_path / "a.csv", index=False)
    data = gl.read(path)
    model = gl.storage.loads(gl.storage.dumps(estimator(random_state=0).fit(data.X, data.y)))
    assert len(model.variables_) == 2
    rules = model.tree_.rules() if hasattr(model, "tree_") else model.phenotype_.scorecard()
    assert predict_with_sql(rules, pd.read_csv(path)) == model.predict(data.X).tolist()
