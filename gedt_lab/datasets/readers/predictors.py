"""Classifies a table's columns as SNPs, numbers or categories."""

from collections import defaultdict
from itertools import compress

import numpy as np

from gedt_lab.datasets.alleles import UNKNOWN_ALLELE
from gedt_lab.datasets.columns import has_three_genotypes
from gedt_lab.datasets.genotype_spelling import MAX_LEVELS, Decoding, decode_genotype_columns
from gedt_lab.datasets.messages import Argument, Message
from gedt_lab.datasets.missing_values import is_missing_code
from gedt_lab.datasets.name_patterns import MULTIALLELIC, SEX
from gedt_lab.datasets.readers import cell_parsing
from gedt_lab.datasets.readers.cell_parsing import parse_numbers
from gedt_lab.datasets.readers.genotype_frame import slice_blocks
from gedt_lab.datasets.readers.sample_table import NO_CALL, GenotypeMatrix, SampleTable, to_list
from gedt_lab.datasets.readers.text_column import TextColumn, factorize_text
from gedt_lab.datasets.variants import find_shared_stems, is_variant_name
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_truncated_list

type Columns = dict[str, np.ndarray]
_SENTINELS = (9, 99, 999, 9999, -99, -999, -9999)
_SURVEY_CODES = (-1, -2, -3, -7, -8)
_DIGIT_PAIRS = {10 * first + second for first in range(1, 5) for second in range(1, 5)}


def parse_predictors(
    table: SampleTable, names: list[str], required: set[str]
) -> tuple[GenotypeMatrix, Columns]:
    """Return the table's SNPs, and the other variables among `names`.

    Every SNP takes part in deciding the spelling, but only `names` can cause an error. No column
    in `required` is dropped as uninformative.
    """
    categorical = {str(name).casefold() for name in to_list(table.options.categorical)}
    selected = set(names)
    missing_tokens = table.get_missing_tokens()
    texts = {
        name: factorize_text(values, missing_tokens)
        for name, values in table.columns.items()
        if name in selected or name not in table.non_predictors
        if values.dtype.kind not in "biuf"
        or name.casefold() in categorical
        or _is_digit_pairs(values[:20])
    }
    level_counts = {
        name: dict(zip(text.levels, text.count_levels().tolist(), strict=True))
        for name, text in texts.items()
        if len(text.levels) <= MAX_LEVELS and name.casefold() not in categorical
    }
    decodings = (
        {} if table.is_continuous else decode_genotype_columns(level_counts, table.marker_names)
    )
    numbers, covariates = {}, {}
    stems = find_shared_stems(table.columns if texts.keys() - decodings else ())
    for name in (name for name in names if name not in decodings):
        if name.casefold() in categorical:
            covariates[name] = cell_parsing.parse_categories(texts[name], name, table)
        elif table.columns[name].dtype.kind in "biuf":
            numbers[name] = table.columns[name][:]
        elif (
            parsed := parse_numbers(texts[name], name, table, is_variant_name(name, stems))
        ) is not None:
            numbers[name] = parsed
        elif name not in required and (reason := cell_parsing.get_exclusion_reason(texts[name])):
            table.left_out[reason].append(name)
        else:
            covariates[name] = cell_parsing.parse_categories(texts[name], name, table)
    genotypes = _count_letters(table, decodings, texts, selected)
    _mask_unknown_sex(numbers, table)
    if not table.is_continuous:
        codes = () if table.options.has_no_missing_codes else (-9, -1)
        snps, blocks = _extract_counts(numbers, table, codes)
        _reject_stray_counts(numbers, snps, table)
        counts = np.concatenate([genotypes.counts, *blocks]) if snps else genotypes.counts
        genotypes = GenotypeMatrix(
            genotypes.names + snps, counts, [*genotypes.alleles, *[None] * len(snps)]
        )
    return genotypes, covariates | _check_measurements(numbers, table)


def _mask_unknown_sex(numbers: Columns, table: SampleTable) -> None:
    """Treat 0 as missing in a sex column that is coded 1 and 2, as PLINK does."""
    for name in filter(SEX.fullmatch, () if table.options.has_no_missing_codes else numbers):
        if set(numbers[name].tolist()) >= {0, 1, 2}:
            numbers[name] = np.where(numbers[name] == 0, np.nan, numbers[name])
            table.masked_codes[name] = (0,)
            table.notes.append(f"In {name}, 0 means a missing value.")


def _is_digit_pairs(values: np.ndarray) -> bool:
    """Test whether numbers could be calls such as 11, 12 and 22."""
    cells = values.tolist()
    if _DIGIT_PAIRS.isdisjoint(cells):
        return False
    return len({cell for cell in cells if cell > 0} - _DIGIT_PAIRS) <= 1


def _count_letters(
    table: SampleTable,
    decodings: dict[str, Decoding],
    texts: dict[str, TextColumn],
    selected: set[str],
) -> GenotypeMatrix:
    counts = np.empty((len(decodings), len(table.row_numbers)), np.int8)
    names: list[str] = []
    alleles, missing_tokens = [], set[str]()
    for name, decoding in decodings.items():
        text = texts.pop(name)
        if decoding.invalid and name in selected:
            raise cell_parsing.create_token_error(
                text, decoding.invalid[0], name, table, "a genotype"
            )
        if len(decoding.alleles) > 2 or (
            decoding.spelling == "vcf" and set(decoding.alleles) - {"0", "1"}
        ):
            table.left_out[MULTIALLELIC] += [name] * (name in selected)
            continue
        by_token, pair = decoding.count_alleles(), decoding.get_allele_pair()
        declared = table.declared_alleles.get(name)
        if (
            pair
            and UNKNOWN_ALLELE in pair
            and len(unobserved := set(declared or ()) - set(pair)) == 1
        ):
            allele = unobserved.pop()
            pair = (allele, pair[1]) if pair[0] == UNKNOWN_ALLELE else (pair[0], allele)
        elif pair is None and declared:  # calls such as 0/1 index the declared alleles
            pair = declared[1], declared[0]
        if (
            pair
            and ("0" in text.levels or ("00" in text.levels and pair[0].isdigit()))
            and "0" not in by_token
        ):
            table.masked_codes[name] = (0,)  # other tools read the missing call as the number 0
        counts[len(names)] = text.map_levels(
            [by_token.get(x, NO_CALL) for x in text.levels], NO_CALL, np.int8
        )
        missing_tokens.update(level for level in text.levels if level not in by_token)
        names.append(name)
        alleles.append(pair)
    _note_missing_calls(sorted(missing_tokens), table)
    return GenotypeMatrix(names, counts[: len(names)], alleles)


def _note_missing_calls(tokens: list[str], table: SampleTable) -> None:
    if tokens:
        table.notes.append(
            f"Among genotypes, {format_truncated_list(tokens)} means a missing call."
        )


def _extract_counts(
    numbers: Columns, table: SampleTable, codes: tuple[int, ...]
) -> tuple[list[str], list[np.ndarray]]:
    """Remove the columns of 0, 1, 2 and missing `codes`; return their names and count blocks."""
    names, blocks, used_codes = list(numbers), [], set[str]()
    snps: list[str] = []
    binary_codes: dict[str, tuple[int, ...]] = {}  # exports parse such columns as numbers
    signed: list[str] = []  # columns in which -1 is frequent and 2 is absent
    for block in slice_blocks(len(names), len(table.row_numbers)):
        values = np.array([numbers[name] for name in names[block]])
        with np.errstate(invalid="ignore"):
            counts = values.astype(np.int8)
        is_called = (counts == values) & (counts.view(np.uint8) <= 2)
        is_snp = is_called.all(axis=1)
        if not is_snp.all():
            masks = {code: values == code for code in codes}
            is_snp = np.logical_or.reduce([is_called, np.isnan(values), *masks.values()]).all(
                axis=1
            )
            if -1 in codes and masks[-1].any():
                has_zero, has_two = (values == 0).any(axis=1), (values == 2).any(axis=1)
                is_snp &= has_zero | has_two | ~masks[-1].any(axis=1)  # -1/1 is a binary variable
                signed += compress(
                    names[block], is_snp & ~has_two & (masks[-1].mean(axis=1) > 0.15)
                )
            block_codes = tuple(code for code, mask in masks.items() if mask[is_snp].any())
            used_codes.update(map(str, block_codes))
            is_binary = is_snp & ~is_called.all(axis=1) & ~has_three_genotypes(values.T)
            binary_codes |= dict.fromkeys(compress(names[block], is_binary), block_codes)
            counts = np.where(is_called, counts, np.int8(NO_CALL))[is_snp]
        snps += compress(names[block], is_snp)
        blocks.append(counts)
    is_ambiguous = len(signed) > 2 or (signed and len(table.row_numbers) >= 20)
    if is_ambiguous and not table.is_status_first:
        if table.options.missing is not None:  # it lists the codes, and -1 is not among them
            return _extract_counts(numbers, table, (-9,))
        cause = f"{table.name}: {format_truncated_list(signed, 3)} hold -1, 0 and 1 but never 2."
        advice = (
            t"Pass {Argument('missing', [])} if -1 is a value, such as a homozygote, or "
            t"{Argument('missing', -1)} if it is missing."
        )
        raise DataError(Message(cause, advice))
    for name in snps:
        del numbers[name]
    for name, column_codes in binary_codes.items():
        table.masked_codes[name] = table.masked_codes.get(name, ()) + column_codes
    _note_missing_calls(sorted(used_codes), table)
    return snps, blocks


def _reject_stray_counts(numbers: Columns, snps: list[str], table: SampleTable) -> None:
    """Reject a column that is named like a SNP and holds 0, 1, 2 and one or two other integers."""
    suspects = {}
    for name, values in numbers.items() if not table.options.has_no_missing_codes else ():
        is_count = (values == 0) | (values == 1) | (values == 2)
        is_stray = ~is_count & ~np.isnan(values) & (values != -9) & (values != -1)
        strays = np.unique(values[is_stray]) if is_count.sum() >= is_stray.sum() else values[:0]
        if 0 < len(strays) <= 2 and np.isfinite(strays).all() and not (strays % 1).any():
            suspects[name] = int(np.argmax(is_stray))
    stems = find_shared_stems([*snps, *suspects] if suspects else (), 2)
    for name, index in suspects.items():
        if is_variant_name(name, stems):
            code = int(numbers[name][index])
            advice = (
                t"Pass {Argument('missing', code)} if it is a missing call, or "
                t"{Argument('missing', [])} if such columns are not genotypes."
            )
            cause = f"{code} looks like a code among the genotypes 0, 1 and 2."
            raise table.create_error(name, index, cause, advice)


def _is_sentinel(values: np.ndarray, extreme: float) -> bool:
    """Test whether a conventional missing code occurs repeatedly, far from the other values."""
    if extreme not in (*_SENTINELS, *_SURVEY_CODES) or np.count_nonzero(values == extreme) < 3:
        return False
    others = values[(values != extreme) & ~np.isnan(values)]
    if extreme in _SURVEY_CODES:  # the only negative value of a positive measurement
        return len(set(others.tolist())) > 10 and others.min() > 0
    if extreme == 9:  # an ordinary number, except among genotypes and binary codes
        return set(others.tolist()) in ({0, 1, 2}, {0, 1}, {1, 2})
    is_far = len(set(others.tolist())) > 1 and 3 * abs(others).max() < abs(extreme)
    return is_far or (extreme < 0 and is_missing_code(values, int(extreme)))


def _check_measurements(numbers: Columns, table: SampleTable) -> Columns:
    """Mask -9 where it is a code, reject other undeclared sentinels, and note possible codes."""
    suspects: dict[int, list[str]] = defaultdict(list)
    for name, values in numbers.items():
        if np.isinf(values).any():
            cause = t"the value is infinite. Correct it, or pass {Argument('missing', 'inf')}."
            raise table.create_error(name, int(np.isinf(values).argmax()), cause)
        may_be_code = not table.options.has_no_missing_codes and (values == -9).any()
        if may_be_code and (table.is_plink or is_missing_code(values, -9)):
            numbers[name] = values = np.where(values == -9, np.nan, values)
            suspects[-9].append(name)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        for code in (low, high) if table.options.missing is None else ():
            if _is_sentinel(values, code):
                cause = (
                    t"{code:g} looks like a code for a missing value. Pass "
                    t"{Argument('missing', int(code))}, or {Argument('missing', [])} for a number."
                )
                raise table.create_error(name, int((values == code).argmax()), cause)
        if high in (3, 9, 99) and set(values[values < high].tolist()) == {0, 1, 2}:
            suspects[int(high)].append(name)
    if masked := suspects.pop(-9, []):
        table.masked_codes |= {name: (*table.masked_codes.get(name, ()), -9) for name in masked}
        note = f"In {format_truncated_list(masked)}, -9 means a missing value."
        table.notes.append(Message(note, t"If it is a number, pass {Argument('missing', [])}."))
    for code, names in suspects.items():
        note = f"{code} was kept as a number in {format_truncated_list(names)}."
        table.notes.append(Message(note, t"If it means missing, pass {Argument('missing', code)}."))
    return numbers
