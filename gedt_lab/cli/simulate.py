"""`gedt-lab simulate`: a case-control study with a known answer, as a table."""

import gzip
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

from gedt_lab.cli.files import check_output_file, select_given_options, write_output
from gedt_lab.datasets import simulate
from gedt_lab.errors import DataError

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}


def simulate_study(options: Namespace) -> None:
    name = (options.out or "out.csv").lower()
    separator = _SEPARATORS.get(Path(name.removesuffix(".gz")).suffix)
    if separator is None:
        raise DataError(f"{options.out} must end in .csv, .tsv or .txt, with or without .gz.")
    if options.seed < 0:
        raise DataError(f"--seed takes a whole number from 0 up, not {options.seed}.")
    check_output_file(options)
    names = "model", "cases", "controls", "snps", "frequency", "missing", "error"
    data = simulate(**select_given_options(options, names), random_state=options.seed)
    table = data.X.join(data.y)
    # Every value is 0, 1, 2 or missing. `to_csv` would take several times as long to format them.
    cells = np.array(["0", "1", "2", "NA"], object)[table.fillna(3).to_numpy(np.int8)]
    rows = [["ID", *table], *([f"S{number}", *row] for number, row in enumerate(cells.tolist(), 1))]
    text = "".join(separator.join(row) + "\n" for row in rows).encode()
    write_output(options, gzip.compress(text, 6, mtime=0) if name.endswith(".gz") else text)
    causal = f"{', '.join(data.causal)} (heritability {data.heritability or 0:.1%})"
    print(
        f"{options.cases:,} cases (status 1), {options.controls:,} controls, "
        f"{options.snps:,} SNPs. Causal: {causal if data.causal else 'none'}.",
        file=sys.stdout if options.out else sys.stderr,
    )
