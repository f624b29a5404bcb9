"""`gedt-lab predict`: each new sample's class, its probability, and the rule that fired."""

import warnings
from argparse import Namespace
from typing import Any

import pandas as pd

from gedt_lab.cli.files import check_output_file, format_sample_csv, read_data, write_output
from gedt_lab.datasets.alignment import DataWarning
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_count, format_truncated_list
from gedt_lab.storage import load


def predict_samples(options: Namespace) -> None:
    check_output_file(options)
    saved = load(options.model)
    model = getattr(saved, "model", saved)  # a cross-validation has a final model
    if not hasattr(model, "predict"):
        raise DataError(f"{options.model} holds a {type(saved).__name__} with no final model.")
    X, phenotype = _read_samples(model, options), model.phenotype_
    table = phenotype.explain_all(X)
    if len(phenotype.classes) == 2:
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # already reported
            table["case_probability"] = phenotype.predict_proba(X)[:, 1]
    write_output(options, format_sample_csv(table).encode())
    if options.out:
        print(f"Wrote predictions for {format_count(len(table), 'sample')} to {options.out}.")


def _read_samples(model: Any, options: Namespace) -> pd.DataFrame:
    """Read only the model's columns, so that no other column can affect the result."""
    columns = model.phenotype_.columns.values()
    categorical = [column.name for column in columns if column.kind == "categorical"]
    selection = {"variables": model.variables_ or None, "categorical": categorical or None}
    X = read_data(options.file, options, outcome=False, **selection).X
    alleles, snps = X.attrs.get("alleles", {}), [c for c in columns if c.kind == "snp"]
    if ambiguous := [snp.name for snp in snps if bool(snp.alleles) != (snp.name in alleles)]:
        message = (
            "Only one of the model and the file says which allele "
            f"{format_truncated_list(ambiguous)} counts, so both are assumed to count the same one."
        )
        warnings.warn(message, DataWarning, stacklevel=1)
    return X
