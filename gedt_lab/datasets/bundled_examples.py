"""The small simulated data sets that come with the package."""

import json
from dataclasses import replace
from typing import Any

from gedt_lab.bundled import get_bundled_directory
from gedt_lab.datasets.dataset import Dataset
from gedt_lab.datasets.penetrance import Penetrance
from gedt_lab.datasets.readers.dataset_assembly import ORIENTATION_NOTE
from gedt_lab.datasets.reading import read
from gedt_lab.datasets.sample_metadata import SharedDict
from gedt_lab.errors import DataError, suggest_name


def _load_index() -> Any:
    return json.loads((get_bundled_directory("data") / "examples.json").read_bytes())


def examples() -> dict[str, str]:
    """List the bundled data sets.

    Returns
    -------
    dict
        The description of each data set, by name.
    """
    return {name: entry["about"] for name, entry in _load_index().items()}


def example(name: str = "interaction") -> Dataset:
    """Load a bundled data set.

    Parameters
    ----------
    name : str
        A key of `examples()`.

    Returns
    -------
    Dataset
        Its causal variables are in ``causal``.
    """
    index = _load_index()
    if name not in index:
        hint = suggest_name(str(name), index)
        raise DataError(f"No example is named {name}.{hint} There are {', '.join(index)}.")
    entry, data = index[name], read(get_bundled_directory("data") / f"{name}.csv")
    data = _count_rarer_alleles(data)
    return replace(
        data,
        name=name,
        causal=entry["causal"],
        penetrance=Penetrance(entry["model"]) if entry["model"] else None,
        notes=[entry["about"], *([] if entry["model"] else data.notes)],
    )


def _count_rarer_alleles(data: Dataset) -> Dataset:
    """Make each SNP count its rarer allele, so that the lessons' "above 0" means a carrier."""
    X, alleles = data.X.copy(), SharedDict(data.X.attrs.get("alleles", {}))
    for name in [name for name in alleles if X[name].mean() > 1]:
        X[name], alleles[name] = 2 - X[name], alleles[name][::-1]
        X.attrs["alleles"] = alleles
    rarer_note = "In this example, a genotype counts copies of the rarer allele."
    notes = [rarer_note if note == ORIENTATION_NOTE else note for note in data.notes]
    return replace(data, X=X, notes=notes)
