"""Reads genotype calls and dosages from a VCF file. Meta-information lines are not interpreted."""

import io
import re
from functools import lru_cache
from pathlib import Path

import numpy as np

from gedt_lab.datasets.alleles import UNKNOWN_ALLELE, AllelePair
from gedt_lab.datasets.limits import check_size
from gedt_lab.datasets.name_patterns import MULTIALLELIC
from gedt_lab.datasets.readers.file_io import open_binary
from gedt_lab.datasets.readers.sample_table import GenotypeMatrix, ReadOptions, SampleTable
from gedt_lab.datasets.variants import format_locus, normalise_locus_name
from gedt_lab.errors import DataError
lazy from gedt_lab.datasets.readers import vcf_kernel

MIN_IMPUTATION_R2 = 0.3
_IMPUTATION_QUALITY = re.compile(r"(?:^|;)(?:D?R2|INFO)=(\d*\.?\d+(?:[eE][-+]?\d+)?)")
_PASSING_FILTERS = {".", "PASS", "GENOTYPED", "GENOTYPED_ONLY"}  # Minimac writes the last two


def read_vcf(path: Path, options: ReadOptions) -> SampleTable:
    """Read every usable biallelic site. The others are listed in `left_out`."""
    ids, chromosomes, positions, alleles, counts = [], [], [], [], bytearray()
    with open_binary(path) as file:
        lines = enumerate(io.BufferedReader(file, 2**20), 1)
        header = next(
            (x for _, x in lines if x.lstrip(b"\xef\xbb\xbf \r\n")[:2] not in (b"##", b"")), b""
        )
        columns = header.decode("utf-8-sig", "replace").rstrip().split("\t")
        if columns[0] != "#CHROM" or not (samples := columns[9:]):
            raise DataError(f"{path.name} needs a tab-separated #CHROM line that names samples.")
        table = SampleTable(path.name, options, np.arange(len(samples)) + 1, ids=samples)
        row, tallies = np.empty(len(samples), np.int8), np.zeros(2, np.int64)
        for number, line in lines:
            if line.isspace():
                continue
            *raw_fields, calls = line.split(b"\t", 9)
            fields = b"\t".join(raw_fields).decode(errors="replace").split("\t")
            try:
                site = _parse_site(fields, calls, row, tallies)
            except ValueError as error:
                raise DataError(f"{path.name}, row {number}: not valid VCF ({error}).") from None
            if isinstance(site, str):
                locus = normalise_locus_name(format_locus(fields[0], fields[1]))
                table.left_out[site].append(locus if fields[2] == "." else fields[2])
                continue
            ids.append(fields[2])
            chromosomes.append(fields[0])
            positions.append(fields[1])
            alleles.append(site)
            counts += row.data
            check_size(len(samples), len(ids), path.name)
    table.note_rounded_dosages(int(tallies[vcf_kernel.UNCERTAIN_DOSAGES]))
    if no_reads := tallies[vcf_kernel.ZERO_DEPTH_CALLS]:
        table.notes.append(f"Calls with a read depth of 0 are missing: {no_reads:,}.")
    matrix = np.frombuffer(counts, np.int8).reshape(len(ids), len(samples))
    names = table.name_variants(ids, chromosomes, positions)
    table.genotypes = GenotypeMatrix(names, matrix, alleles)
    return table


@lru_cache(maxsize=256)
def _find_subfields(format_field: str) -> tuple[int, int, int]:
    """Return the indices of GT, DS and DP, or -1. An imputed call is valid without reads."""
    indices = {key: index for index, key in enumerate(format_field.split(":"))}
    is_imputed = "DS" in indices or "GP" in indices
    return indices.get("GT", -1), indices.get("DS", -1), -1 if is_imputed else indices.get("DP", -1)


def _parse_site(
    fields: list[str], calls: bytes, row: np.ndarray, tallies: np.ndarray
) -> AllelePair | str:
    """Fill `row` with counts and return the alleles, or return the reason for exclusion."""
    if len(fields) < 9:
        raise ValueError(f"it has {len(fields) + 1} tab-separated fields; expected {9 + len(row)}")
    if fields[6] != "PASS" and not _PASSING_FILTERS.issuperset(fields[6].split(";")):
        return "Variants that failed FILTER"
    quality = ("R2=" in fields[7] or "INFO=" in fields[7]) and _IMPUTATION_QUALITY.search(fields[7])
    if quality and float(quality[1]) < MIN_IMPUTATION_R2:
        return f"Variants with an imputation R² below {MIN_IMPUTATION_R2}"
    if "[" in fields[4] or "]" in fields[4]:
        return "Breakends"
    genotype_index, dosage_index, depth_index = _find_subfields(fields[8])
    if genotype_index < 0 and dosage_index < 0:
        return "Variants with neither genotype calls (GT) nor dosages (DS)"
    alleles = f"{fields[3]},{fields[4]}".upper().removesuffix(",.").split(",")
    if len(alleles) > 2 and genotype_index < 0:
        return MULTIALLELIC
    subfields = genotype_index, dosage_index if len(alleles) <= 2 else -1, depth_index
    status, counted, other = vcf_kernel.count_calls(calls, *subfields, row, tallies)
    if status == vcf_kernel.MALFORMED:
        raise ValueError(f"expected {len(row):,} calls in the format {fields[8]}")
    if status != vcf_kernel.BIALLELIC:
        return (
            MULTIALLELIC if status == vcf_kernel.MULTIALLELIC else "Variants with polyploid calls"
        )
    if max(counted, other) >= len(alleles):
        return "Variants with a call that ALT does not list"
    counted = max(counted, 0)
    alleles.append(UNKNOWN_ALLELE)
    return alleles[counted], alleles[int(counted == 0) if other < 0 else other]
