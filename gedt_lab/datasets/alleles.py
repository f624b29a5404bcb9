"""Which allele a SNP counts, and how that is matched between cohorts.

A SNP counts its alphabetically first allele. The coding therefore does not depend on the cohort,
and survives any operation that discards `X.attrs`.
"""

import re
from functools import lru_cache

from gedt_lab.errors import DataError

type AllelePair = tuple[str, str]  # (counted, other)

UNKNOWN_ALLELE = "?"  # an unnamed allele, which differs from the named one
IUPAC_HETEROZYGOTES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
MIN_SAMPLES_FOR_FREQUENCY = 20
ZYGOSITY_WORDS = {"WT": 0, "HET": 1, "HOM": 2, "MUT": 2}  # copies of the allele MUT
CALL_SEPARATORS = "/|:_ "
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_CALL = re.compile(r"([ACGTIDB])([ACGTIDB])|([ACGT]+|[IDB*-])\s*[/|:_ ]\s*([ACGT]+|[IDB*-])")


@lru_cache(maxsize=4096)
def split_call(text: str) -> AllelePair | None:
    """Return the two alleles of a call such as AG, a/g or AT|A; None for other text."""
    match = _CALL.fullmatch(text.strip().upper().replace("INS", "I").replace("DEL", "D"))
    return (match[1] or match[3], match[2] or match[4]) if match else None


@lru_cache(maxsize=4096)
@lru_cache(maxsize=4096)  # so that equal pairs are one object
def sort_alleles(first: str, second: str) -> AllelePair:
    """Return the pair as (counted, other). Symbols such as "-" sort after letters.

    An unknown allele is assumed to be the transition partner (A/G or C/T) of the named one.
    """
    if UNKNOWN_ALLELE in (first, second):
        named = second if first == UNKNOWN_ALLELE else first
        is_first = named in ("A", "C", "D", "1")
        return (named, UNKNOWN_ALLELE) if is_first else (UNKNOWN_ALLELE, named)
    counted, other = sorted((first, second), key=lambda allele: (not allele.isalnum(), allele))
    return counted, other


def is_order_assumed(alleles: AllelePair) -> bool:
    """Test whether the unknown allele of a pair could sort on either side of the named one."""
    return UNKNOWN_ALLELE in alleles and not {"C", "G"}.isdisjoint(alleles)


def complement_allele(allele: str) -> str:
    return allele.translate(_COMPLEMENT)[::-1]


def is_strand_ambiguous(alleles: AllelePair | None) -> bool:
    """Test for an A/T or C/G SNP, whose alleles are the same on both strands."""
    return alleles in (("A", "T"), ("T", "A"), ("C", "G"), ("G", "C"))


def is_other_strand(trained: AllelePair, observed: AllelePair) -> bool:
    """Test whether `observed` matches `trained` only after it is complemented."""
    trained_set, observed_set = set(trained) - {UNKNOWN_ALLELE}, set(observed) - {UNKNOWN_ALLELE}
    complemented = set(map(complement_allele, observed_set))
    return len(trained_set | observed_set) > 2 >= len(trained_set | complemented)


def is_reversed(name: str, trained: AllelePair, observed: AllelePair) -> bool:
    """Test whether `observed` counts the other allele than `trained`. Raise on a mismatch."""
    trained_set, observed_set = set(trained) - {UNKNOWN_ALLELE}, set(observed) - {UNKNOWN_ALLELE}
    is_flipped = is_other_strand(trained, observed)
    if len(trained_set | observed_set) <= 2:
        if not trained_set or not observed_set:
            return False
        if shared := trained_set & observed_set:
            return trained.index(min(shared)) != observed.index(min(shared))
        # Each pair names a single, different allele.
        if trained.index(UNKNOWN_ALLELE) != observed.index(UNKNOWN_ALLELE):
            return False
        if not (is_flipped := trained_set == set(map(complement_allele, observed_set))):
            return True
    # Complementing only this SNP would leave the cohort's A/T and C/G SNPs silently wrong.
    advice = (
        "They look like the other strand: put the cohort on the model's strand (plink --flip)."
        if is_flipped
        else "Check that this is the same variant."
    )
    raise DataError(
        f"{name} cannot be aligned: the model knows the alleles {'/'.join(trained)} "
        f"and these data have {'/'.join(observed)}. {advice}"
    )


@lru_cache(maxsize=256)
def enumerate_spellings(alleles: AllelePair | None) -> dict[str, int]:
    """Map every accepted spelling of a SNP's genotypes to its count of the counted allele.

    Keys are upper case, unless the alleles differ only in case, as in Aa.
    """
    spellings = {text: count for count in range(3) for text in (f"{count}", f"{count}.0")}
    counted, other = alleles or ("1", "0")
    genotypes = {(other, other): 0, (counted, other): 1, (other, counted): 1, (counted, counted): 2}
    for (first, second), count in genotypes.items():
        if UNKNOWN_ALLELE in (first, second):
            continue
        texts = [first + separator + second for separator in (CALL_SEPARATORS if alleles else "/|")]
        if alleles and len(counted + other) == 2 and "-" not in (first, second):
            texts += [first + second, *[f"{first}{second}.0"] * first.isdigit()]
        if first == second and len(first) == 1 and first.isalpha():
            texts.append(first)
        codes = {"H": "AB"} | IUPAC_HETEROZYGOTES
        texts += [code for code in codes if codes[code] == first + second]
        if {counted, other} == {"D", "I"}:
            texts += [text.replace("I", "INS").replace("D", "DEL") for text in texts]
        spellings |= dict.fromkeys(texts, count)
    if alleles == ("MUT", "WT"):
        spellings |= ZYGOSITY_WORDS
    return spellings if alleles else spellings | {"FALSE": 0, "TRUE": 1}


def is_case_sensitive(alleles: AllelePair | None) -> bool:
    return alleles is not None and any(allele.islower() for allele in alleles)
