"""Patterns of recognised column names."""

import re
from collections.abc import Iterable

from gedt_lab.datasets.variants import normalise_locus_name
from gedt_lab.errors import DataError, suggest_name
from gedt_lab.formatting import format_truncated_list

# Keys of `Dataset.left_out` that several readers use.
MULTIALLELIC = "Variants with more than two alleles"
IDENTIFIERS = "Identifiers and family columns"


def _compile_name(pattern: str) -> re.Pattern[str]:
    """Compile a case-insensitive column-name pattern, in which `~` is an optional separator."""
    return re.compile("#?(?:" + pattern.replace("~", r"[\W_]*") + ")", re.IGNORECASE)


_PERSON = "sample|subject|subj|patient|individual|indiv|ind|participant|person|donor|animal"
SAMPLE_ID = _compile_name(rf"iid|ids?|eid|usubjid|({_PERSON})~(id|name|no|nr|number|code)\.?")
POSSIBLE_ID = _compile_name(
    rf"{_PERSON}|name|barcode|index|row|unnamed: 0|case~id|mrn|accession|specimen"
    r"|tax(a|on)|line|strain|genotype|mouse|plant"
    r"|((lab|specimen|accession|record|hospital|study|tube|serial)~)?(no\.?|nr\.?|number|code)"
)
FAMILY_ID = _compile_name("fid|fam(ily)?(~id)?|ped(igree)?(~id)?")
OTHER_ID = _compile_name(
    r"pat|mat|sid|pid|mid|father|mother|(father|mother|paternal|maternal|study|record|case)~id"
    r"|.*[\W_]id|id[\W_].*|(?-i:.*[a-z]I[Dd])"
)
OUTCOME = _compile_name(
    r"class|status|label|target|y|response|affected|affection|disease|diagnosis|dx|case|is~case"
    r"|case~(control|ctrl)(~status)?|(case|cc|disease|affection|affected)~status"
    r"|(outcome|phenotype|pheno|trait)([\W_\d].*)?|(class|status|disease|diagnosis|y)~\d"
)
SEX = _compile_name("sex|gender|male|female")
COVARIATE = _compile_name(
    r"sex|gender|male|female|age(~(years|yrs))?|pc~\d+|covar\d+|site|cent(er|re)|batch|ancestry"
    r"|ethnicity|race|smok(er|ing)(~status)?"
)
# Categories that are often abbreviated to two letters, and so resemble genotypes.
GROUPING = _compile_name(
    r"(.*[\W_])?(ancestry|ethnic\w*|race|(super~)?pop(ulation)?|state|country|region|site|group"
    r"|arm|cohort|grade|stage|blood~(type|group)?|abo|origin|treatment|age)([\W_]+[a-z]+)?"
)
MARKER = _compile_name(
    r"(snp|marker|variant|locus|probe(~set)?|rs)s?~(id|name)?|rs#|id~ref|<marker>"
)
CHROMOSOME = _compile_name("chr(om(osome)?)?")
POSITION = _compile_name(r"pos(ition)?(~\(?bp\)?)?|bp|mapinfo|physical~position")
# The other columns that describe a variant, in tables with a row for each SNP.
ANNOTATION = _compile_name(
    r"alleles?|a~[012]|allele~[12ab]|ref|alt|counted|strand|\(?c\)?m|assembly#?|cent(er|re)|gene"
    r"|\w+~lsid|qc~code|maf|qual|filter|info|index|address|name|id|snp|provisional~ref\??"
)
DATE = _compile_name(
    r"dob|(.*[\W_])?date([\W_].*)?"
)  # spreadsheets may save dates as plain numbers
REMARK = _compile_name("(remark|comment|note)s?")  # often written once the outcome is known
TOTAL_ROW = _compile_name("(grand )?totals?:?|sum|mean|average|summe|gesamt")


def find_column(requested: object, names: Iterable[str], file_name: str) -> str:
    """Return the column that `requested` names; an exact match precedes a case-insensitive one."""
    names, text = list(names), str(requested)
    key = normalise_locus_name(text.strip()).casefold()
    matches = [name for name in names if normalise_locus_name(name).casefold() == key]
    if text in names or len(matches) == 1:
        return text if text in names else matches[0]
    hint = suggest_name(text, names[:1000] + names[-1000:])
    hint = hint or f" It has {format_truncated_list(names, 8)}."
    raise DataError(f"{file_name} has no column named {text}.{hint}")
