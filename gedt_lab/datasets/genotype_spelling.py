"""Decides how a table spells its genotypes, and which of its text columns are SNPs.

Each spelling splits a token into two alleles. A spelling is in use if some columns show a pattern
that categories would not, and every other column is then judged by the spellings in use.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from gedt_lab.datasets.alleles import (
    IUPAC_HETEROZYGOTES,
    UNKNOWN_ALLELE,
    ZYGOSITY_WORDS,
    AllelePair,
    sort_alleles,
    split_call,
)
from gedt_lab.datasets.missing_values import is_missing_call
from gedt_lab.datasets.name_patterns import COVARIATE, GROUPING
from gedt_lab.datasets.variants import get_name_stem, is_variant_name

type LevelCounts = Mapping[str, int]

MAX_LEVELS = 40  # a column with more distinct tokens is not a SNP
_MIN_VALID_SHARE = 0.66
_SYMBOL_PAIR = re.compile(r"([A-Za-z\d])(\s*[/|:_ ]\s*)?([A-Za-z\d])")
# Any other spelling is a two-letter alphabet, such as "BS" or "Aa".
_SPELLINGS = ("bases", "vcf", "digits", "iupac", "ahb", "zygosity")
_FIXED_ALLELES = {"ahb": ("A", "B"), "zygosity": ("MUT", "WT")}
_GENOTYPE_SYMBOLS: dict[str, Mapping[str, Sequence[str]]] = {
    "iupac": {base: base * 2 for base in "ACGT"} | IUPAC_HETEROZYGOTES,
    "ahb": {"A": "AA", "H": "AB", "B": "BB", "C": "", "D": ""},  # C and D are dominant calls
    "zygosity": {word: ("WT", "WT", "MUT", "MUT")[n : n + 2] for word, n in ZYGOSITY_WORDS.items()},
}


class Decoding(NamedTuple):
    """One column's tokens under one spelling."""

    spelling: str
    pairs: dict[str, AllelePair]  # of the tokens that are genotypes
    invalid: tuple[str, ...]  # the tokens that are neither genotypes nor missing
    alleles: tuple[str, ...]

    def get_allele_pair(self) -> AllelePair | None:
        """Return (counted, other), or None for 0/1 calls, whose alleles have no names."""
        if self.spelling == "vcf":
            return None
        alphabet = _FIXED_ALLELES.get(
            self.spelling, "" if self.spelling in _SPELLINGS else self.spelling
        )
        return sort_alleles(*(alphabet or (*self.alleles, UNKNOWN_ALLELE, UNKNOWN_ALLELE)[:2]))

    def count_alleles(self) -> dict[str, int]:
        """Return the number of copies of the counted allele in each genotype token."""
        counted = (self.get_allele_pair() or "1")[0]
        return {token: pair.count(counted) for token, pair in self.pairs.items()}

    def classify_genotypes(self) -> tuple[bool, int]:
        """Return whether a heterozygote occurs, and the number of distinct homozygotes."""
        homozygotes = {first for first, second in self.pairs.values() if first == second}
        return any(first != second for first, second in self.pairs.values()), len(homozygotes)


def _split_token(token: str, spelling: str) -> Sequence[str] | None:
    """Return the token's two alleles, "" if it is missing in this spelling, or None."""
    if spelling in _GENOTYPE_SYMBOLS:
        return _GENOTYPE_SYMBOLS[spelling].get(token.upper())
    match = _SYMBOL_PAIR.fullmatch(token)
    symbols = match[1] + match[3] if match else ""
    if spelling == "bases":
        if symbols and symbols[0] != symbols[1] == symbols[0].swapcase():
            return None  # Aa, where the case is the allele
        return token.upper() * 2 if token.upper() in ("A", "C", "G", "T") else split_call(token)
    if spelling == "vcf":
        return symbols if match and match[2] and symbols.isdigit() else None
    if spelling == "digits":
        return ("" if "0" in symbols else symbols) if re.fullmatch("[0-4]{2}", symbols) else None
    return symbols if symbols and set(symbols) <= set(spelling) else None


@lru_cache(maxsize=4096)
def _decode_levels(levels: tuple[str, ...], spelling: str, has_deletions: bool) -> Decoding:
    splits = {token: _split_token(token, spelling) for token in levels}
    pairs = {token: (split[0], split[1]) for token, split in splits.items() if split}
    letters = {allele for pair in pairs.values() for allele in pair} - {"-"}
    if not (has_deletions and len(letters) < 2) and not any(
        x.count("-") == 1 for x in pairs.values()
    ):
        pairs = {token: pair for token, pair in pairs.items() if pair != ("-", "-")}
    if spelling == "iupac" and {"+", "0"} <= set(levels):  # HapMap's indels
        indels = {"+": ("+", "+"), "0": ("+", "-"), "-": ("-", "-")}
        pairs = {token: indels[token] for token in levels if token in indels}
    invalid = [x for x in levels if x not in pairs and splits[x] != "" and not is_missing_call(x)]
    alleles = tuple(sorted({allele for pair in pairs.values() for allele in pair}))
    return Decoding(spelling, pairs, tuple(invalid), alleles)


def _compute_valid_share(decoding: Decoding, counts: LevelCounts) -> float:
    valid_count = sum(counts[token] for token in decoding.pairs)
    return valid_count / max(1, valid_count + sum(counts[token] for token in decoding.invalid))


def _find_alphabets(level_sets: Mapping[tuple[str, ...], object]) -> list[str]:
    """Return the letter pairs, other than bases, that occur as a heterozygote and a homozygote."""
    alphabets = set()
    for levels in level_sets:
        pairs = {x[1] + x[3] for x in map(_SYMBOL_PAIR.fullmatch, levels) if x}
        for pair in pairs:
            is_heterozygote = pair[0] != pair[1] and not {pair[0] * 2, pair[1] * 2}.isdisjoint(
                pairs
            )
            is_cased = pair[0] == pair[1].swapcase()
            is_base_call = split_call(pair) or set(pair.upper()) <= set("ACGTN")
            if is_heterozygote and pair.isalpha() and (is_cased or not is_base_call):
                alphabets.add("".join(sorted(pair)))
    return sorted(alphabets)


def _measure_support(decoding: Decoding) -> int:
    """Score a column as evidence of its spelling. A total of 3 puts the spelling in use."""
    has_heterozygote, homozygote_count = decoding.classify_genotypes()
    if len(decoding.alleles) > 2 or (decoding.spelling == "vcf" and "2" in decoding.alleles):
        return 0
    if has_heterozygote and homozygote_count:
        return 1 + homozygote_count
    return int(homozygote_count > 0)


def _is_self_evident(decoding: Decoding) -> bool:
    """Test for tokens such as AG, Aa or 1/2, which are genotypes without other evidence."""
    if decoding.spelling in ("vcf", "digits"):
        return any(len(token) > 2 for token in decoding.pairs)
    is_pair = any(len(token) > 1 for token in decoding.pairs)
    return is_pair and (decoding.spelling == "bases" or len(set(decoding.spelling.upper())) == 1)


def _is_plausible_snp(name: str, decoding: Decoding, counts: LevelCounts) -> bool:
    """Judge a column that is not named like a variant by its name and its genotype counts."""
    if COVARIATE.fullmatch(name) or GROUPING.fullmatch(name):
        return False
    has_heterozygote, homozygote_count = decoding.classify_genotypes()
    heterozygote_count = sum(counts[x] for x, pair in decoding.pairs.items() if pair[0] != pair[1])
    total = sum(counts[token] for token in decoding.pairs)
    if homozygote_count < 2 and total >= 10 and heterozygote_count > 0.65 * total:
        return False
    if len(decoding.alleles) > 2:
        return _is_self_evident(decoding) and not decoding.invalid
    return has_heterozygote or decoding.spelling not in _GENOTYPE_SYMBOLS


def decode_genotype_columns(
    columns: Mapping[str, LevelCounts], markers: Container[str] = ()
) -> dict[str, Decoding]:
    """Return the decoding of each column that is a SNP.

    Parameters
    ----------
    columns : mapping
        For each text column, the number of samples with each token.
    markers : container of str
        The columns that the file format declares to be SNPs.
    """
    groups = defaultdict(list)
    for name, counts in columns.items():
        if len(counts) <= MAX_LEVELS:
            groups[tuple(sorted(counts))].append(name)
    spellings = [*_SPELLINGS, *_find_alphabets(groups)]
    tokens = {token for levels in groups for token in levels}
    has_deletions = any((split_call(token) or ()).count("-") == 1 for token in tokens)
    candidates: dict[str, list[tuple[float, Decoding]]] = {}
    support: Counter[str] = Counter()
    stem_support: Counter[str] = Counter()
    for levels, names in groups.items():
        decodings = [_decode_levels(levels, spelling, has_deletions) for spelling in spellings]
        scored = [
            (decoding, _measure_support(decoding)) for decoding in decodings if decoding.pairs
        ]
        for name in names:
            shares = [_compute_valid_share(decoding, columns[name]) for decoding, _ in scored]
            candidates[name] = [(share, x) for share, (x, _) in zip(shares, scored, strict=True)]
            for share, (decoding, score) in zip(shares, scored, strict=True):
                if share == max(shares) >= _MIN_VALID_SHARE and not COVARIATE.fullmatch(name):
                    support[decoding.spelling] += score
                    stem_support[get_name_stem(name)] += score
    stems = {stem for stem, score in stem_support.items() if score >= 3}
    snps = {}
    for name, options in candidates.items():
        is_variant = name in markers or is_variant_name(name, stems)
        ranked = [
            (share, support[x.spelling], len(x.alleles) <= 2, -spellings.index(x.spelling), x)
            for share, x in options
            if support[x.spelling] >= 3 or _is_self_evident(x) or name in markers
        ]
        if ranked:
            share, *_, decoding = max(ranked)
            is_plausible = share >= _MIN_VALID_SHARE and _is_plausible_snp(
                name, decoding, columns[name]
            )
            if is_variant or is_plausible:
                snps[name] = decoding
        elif is_variant and columns[name] and all(map(is_missing_call, columns[name])) and support:
            snps[name] = Decoding("vcf", {}, (), ())
    return snps
