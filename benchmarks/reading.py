"""CPU time and peak memory of `gl.read`, beside a reference reader on the same file.

python benchmarks/reading.py [WORD]   # only the files whose description contains WORD

The references are pandas, bed-reader and `bcftools view -Ou`. Peak memory is that of a new process,
less what it held after its imports; it is measured on Linux only.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bed_reader import open_bed
from common import measure_cpu_time, print_table

import gedt_lab as gl

type Case = tuple[str, Callable[[], Path], Callable[[Path], Any] | None]
PEAK_MEMORY_SCRIPT = """
import sys
from gedt_lab import read

def get_kibibytes(key):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(key))

read.__name__  # resolves the lazy import
baseline = get_kibibytes("VmRSS")
read(sys.argv[1], outcome=False if sys.argv[1].endswith(".vcf") else None)
print(get_kibibytes("VmHWM") - baseline)
"""


def draw_cells(row_count: int, column_count: int, tokens: str) -> Iterator[list[str]]:
    """Yield rows of three genotype tokens. A fourth token is the missing call, at a rate of 1%."""
    rng, levels = np.random.default_rng(0), np.array(tokens.split(), dtype=object)
    probabilities = [0.49, 0.41, 0.09, 0.01] if len(levels) == 4 else [0.49, 0.42, 0.09]
    for _ in range(row_count):
        yield rng.choice(levels, column_count, p=probabilities).tolist()


def write_table(path: Path, sample_count: int, snp_count: int, tokens: str) -> Path:
    suffixes = ("_1", "_2") if "," in tokens else ("",)
    names = [f"rs{index}{suffix}" for index in range(snp_count) for suffix in suffixes]
    with path.open("w") as file:
        print("ID", *names, "status", sep=",", file=file)
        for index, row in enumerate(draw_cells(sample_count, snp_count, tokens)):
            print(f"s{index}", ",".join(row), index % 2, sep=",", file=file)
    return path


def write_workbook(path: Path, sample_count: int, snp_count: int) -> Path:
    table = pd.read_csv(write_table(path.with_suffix(".csv"), sample_count, snp_count, "0 1 2"))
    table.to_excel(path, index=False)
    return path


def write_bed(path: Path, sample_count: int, snp_count: int, missing_rate: float) -> Path:
    """Write a fileset that repeats a block of 1,000 SNPs; `sample_count` is a multiple of 4."""
    probabilities = [0.09, missing_rate, 0.42 - missing_rate, 0.49]
    codes = np.random.default_rng(0).choice(4, (1000 * sample_count // 4, 4), p=probabilities)
    block = (codes @ 4 ** np.arange(4)).astype(np.uint8).tobytes()
    with path.open("wb") as file:
        file.writelines([b"\x6c\x1b\x01", *[block] * (snp_count // 1000)])
    samples = (f"s{index} s{index} 0 0 1 {1 + index % 2}\n" for index in range(sample_count))
    path.with_suffix(".fam").write_text("".join(samples))
    variants = (f"1\trs{i}\t0\t{i + 1}\t{'AT'[i % 2]}\tG\n" for i in range(snp_count))
    path.with_suffix(".bim").write_text("".join(variants))
    return path


def write_vcf(path: Path, sample_count: int, snp_count: int, fields: str, tokens: str) -> Path:
    types = {"GT": "1,Type=String", "AD": "R,Type=Integer", "DP": "1,Type=Integer"}
    types["DS"] = "1,Type=Float"
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    with path.open("w") as file:
        print("##fileformat=VCFv4.2\n##contig=<ID=1>", file=file)
        file.writelines(f'##FORMAT=<ID={x},Number={types[x]},Description="{x}">\n' for x in types)
        print(*columns, *(f"s{index}" for index in range(sample_count)), sep="\t", file=file)
        for position, row in enumerate(draw_cells(snp_count, sample_count, tokens), 1):
            site = f"1\t{position}\trs{position}\tA\tG\t.\tPASS\t.\t{fields}"
            print(site, "\t".join(row), sep="\t", file=file)
    return path


def run_bcftools(path: Path) -> None:
    subprocess.run(["bcftools", "view", "-Ou", path], stdout=subprocess.DEVNULL, check=True)


def generate_cases(directory: Path) -> Iterator[Case]:
    for sample_count, snp_count, tokens in (
        (1600, 20, "0 1 2"),
        (1600, 1000, "0 1 2"),
        (1600, 10_000, "0 1 2"),
        (100_000, 100, "0 1 2"),
        (1600, 1000, "0 1 2 NA"),
        (2000, 5000, "GG AG AA 00"),
        (2000, 5000, "G,G A,G A,A 0,0"),
    ):
        write = partial(write_table, directory / "x.csv", sample_count, snp_count, tokens)
        yield f"CSV ({tokens}), {sample_count:,} × {snp_count:,}", write, pd.read_csv
    read_excel = partial(pd.read_excel, engine="calamine")
    yield "Excel, 1,000 × 100", partial(write_workbook, directory / "x.xlsx", 1000, 100), read_excel
    for sample_count, snp_count, fields, tokens in (
        (2000, 5000, "GT", "0/0 0/1 1/1 ./."),
        (100, 100_000, "GT", "0/0 0/1 1/1 ./."),
        (2000, 5000, "GT:AD:DP", "0/0:30,0:30 0/1:14,12:26 1/1:0,28:28 ./.:0,0:0"),
        (2000, 5000, "DS", "0.012 0.987 1.95"),
    ):
        write = partial(write_vcf, directory / "x.vcf", sample_count, snp_count, fields, tokens)
        reference = run_bcftools if shutil.which("bcftools") else None
        yield f"VCF ({fields}), {sample_count:,} × {snp_count:,}", write, reference
    for shape, rate in ((5000, 50_000), 0), ((5000, 50_000), 0.01), ((2000, 500_000), 0.01):
        write = partial(write_bed, directory / "x.bed", *shape, rate)
        reference = (lambda path: open_bed(path).read()) if shape[1] < 10**5 else None
        yield f".bed, {shape[0]:,} × {shape[1]:,}, {rate:.0%} missing", write, reference


def measure_case(description: str, write: Callable[[], Path], reference: Any) -> list[str]:
    path = write()
    read = partial(gl.read, path, outcome=False if path.suffix == ".vcf" else None)
    readers = [read, partial(reference, path)] if reference else [read]
    repeats = range(3 if reference else 1)
    seconds = np.min([[measure_cpu_time(reader)[0] for reader in readers] for _ in repeats], axis=0)
    comparison = [f"{seconds[1]:.3f}", f"{seconds[0] / seconds[1]:.2f}"] if reference else ["", ""]
    peak = ""
    if sys.platform == "linux":
        kibibytes = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY_SCRIPT, path])
        peak = f"{int(kibibytes) * 1024 / 1e6:,.0f}"
    return [description, f"{seconds[0]:.3f}", *comparison, peak]


if __name__ == "__main__":
    word = "".join(sys.argv[1:2])
    with tempfile.TemporaryDirectory() as directory:
        print_table(
            ["File, samples × SNPs", "gl.read (CPU s)", "Reference (CPU s)", "Ratio", "Peak (MB)"],
            (measure_case(*case) for case in generate_cases(Path(directory)) if word in case[0]),
        )
