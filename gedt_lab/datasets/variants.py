"""Chromosome names, and the names that identify a column as a variant."""

import re
from collections import Counter
from collections.abc import Iterable

_SEX_CHROMOSOME_CODES = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}
_ALIASES = {"M": "MT", "PAR1": "XY", "PAR2": "XY"}
_LOCUS = re.compile(r"(?:chr)?(\d+|XY?|Y|MT?|PAR[12]):(\d+.*)", re.IGNORECASE)
_VARIANT_NAME = re.compile(r"rs\d+.*|snp[\W_]*\d.*|\w+:\d+.*|.*\d{5}.*", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")


def normalise_chromosomes(names: Iterable[str]) -> dict[str, str]:
    """Map a file's chromosome names to "1", "X", "Y", "XY" or "MT".

    PLINK's codes 23 to 26 are kept as autosomes if the file shows that the species has so many.
    """
    short = {x: re.sub(r"^(CHR)?0*(?=\w)", "", x.strip().upper()) for x in dict.fromkeys(names)}
    is_human = not any(x == "X" or (x.isdecimal() and 26 < int(x) < 90) for x in short.values())
    aliases = _ALIASES | (_SEX_CHROMOSOME_CODES if is_human else {})
    return {name: aliases.get(text, text) for name, text in short.items()}


def format_locus(chromosome: str, position: object) -> str:
    """Return the name of an unnamed variant. VCF files write pseudoautosomal sites as X."""
    return f"{'X' if chromosome == 'XY' else chromosome}:{position}"


def normalise_locus_name(name: str) -> str:
    """Return one spelling for names such as 23:100, chrX:100 and X:100; other names unchanged."""
    match = _LOCUS.fullmatch(name)
    return format_locus(normalise_chromosomes([match[1]])[match[1]], match[2]) if match else name


def get_name_stem(name: str) -> str:
    """Return the name without its numbers, which a table's SNPs usually share."""
    return _DIGITS.sub("#", name)


def find_shared_stems(names: Iterable[str], min_count: int = 3) -> set[str]:
    return {stem for stem, n in Counter(map(get_name_stem, names)).items() if n >= min_count}


def is_variant_name(name: str, snp_stems: set[str]) -> bool:
    """Test whether a name is a variant ID, or is numbered like the SNPs with `snp_stems`."""
    stem = get_name_stem(name)
    return bool(_VARIANT_NAME.fullmatch(name)) or (stem != name and stem in snp_stems)
