"""Generates Python and SQL that agree with a tree's `predict`.

Both list the rules in preorder, and the first match decides. A test's fallback precedes the rules
below it, so no comparison is evaluated on a missing value.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gedt_lab.datasets.alleles import enumerate_spellings, is_case_sensitive
from gedt_lab.datasets.columns import Column
from gedt_lab.trees.nodes import Columns, Comparison, Condition
from gedt_lab.trees.premises import Premise

type Cases = Sequence[tuple[Premise, Any]]  # in preorder, each with its result

_SQL_ALIAS, _SQL_SPELLED_ROWS = "sample_row", "spelled_rows"
_MISSING_TEXTS = ("", ".", "-", "--", "?", "NA", "N/A", "NAN", "NULL", "NONE", "UNKNOWN", "MISSING")
_IS_MISSING_SOURCE = """
    def is_missing(value):
        return value is None or str(value == value) != "True"  # NaN and NA differ from themselves
"""
_PARSER_SOURCES = {
    "snp": """
    def parse_snp(name, spellings, normalise=str.upper, calls=()):
        keys = [name]
        if name not in sample:  # two allele columns, such as rs1_1 and rs1_2
            keys = [key for key in sample.keys() if str(key).startswith(name)]
            keys = [key for key in keys if not key[len(name)].isdigit()]
            keys = keys if len(keys) == 2 else [name]
        text = normalise("/".join(str(sample[key]).strip() for key in keys))
        cells = (normalise(str(sample[key])) for key in sample.keys())
        if calls and text in ("0", "0.0") and any(cell in calls for cell in cells):
            return None  # beside spelled-out calls, 0 is a missing call
        count = next((count for count in range(3) if text in spellings[count]), None)
        if count is None and text.strip("/|") and not text.strip("ACGT/|"):
            raise ValueError(f"{name} holds {text}, whose alleles the model does not know.")
        return count
""",
    "numeric": f"""
    def parse_numeric(value, missing_codes=()):
        text = str(value).strip().upper()
        if is_missing(value) or text in {_MISSING_TEXTS}:
            return None
        number = float({{"TRUE": 1, "FALSE": 0}}.get(text, value))
        return None if number in missing_codes else number
""",
    "categorical": """
    def parse_categorical(value, levels):
        text = value if isinstance(value, str) else str(value).removesuffix(".0")
        return None if is_missing(value) or (levels and text not in levels) else text
""",
}


class _Dialect(NamedTuple):
    format_column: Callable[[str], str]
    format_is_missing: Callable[[Column], str]
    quote_text: Callable[[str], str]
    operators: Mapping[str, str]  # those that differ from the tree language's


def generate_python(cases: Cases, columns: Columns) -> str:
    """Generate the source of ``predict(sample)`` for one tree."""
    lines = ["def predict(sample):", '    """Predict one sample: a dict or a DataFrame row."""']
    lines += [*format_python_inputs(columns), *format_python_cases(cases, columns)]
    return "\n".join(lines) + "\n"


def format_python_inputs(columns: Columns) -> list[str]:
    """Format the lines of a function body that parse `sample` into the dict `x`."""
    kinds = {column.kind for column in columns.values()}
    sources = [source for kind, source in _PARSER_SOURCES.items() if kind in kinds]
    lines = [_IS_MISSING_SOURCE + "".join(sources), "    x = {"]
    for name, column in columns.items():
        arguments = f"sample[{name!r}]"
        if column.kind == "snp":
            spellings = "".join(f"            {texts!r},\n" for texts in _group_spellings(column))
            arguments = f"{name!r}, [\n{spellings}        ]"
            arguments += ", str" * is_case_sensitive(column.alleles)
            if column.missing_codes:
                arguments += f", calls={_list_spelled_calls(columns.values())!r}"
        elif column.kind == "categorical":
            arguments += f", {list(column.levels)!r}"
        elif column.missing_codes:
            arguments += f", {column.missing_codes!r}"
        note = f"  # copies of {column.alleles[0]!r}" if column.alleles else ""
        lines.append(f"        {name!r}: parse_{column.kind}({arguments}),{note}")
    return [*lines, "    }"] if columns else []


def format_python_cases(cases: Cases, columns: Columns) -> list[str]:
    """Format the lines of a function body that return the first matching result for `x`."""
    lines = []
    for premise, result in cases:
        lines.append(f"    if {_format_premise(premise, columns, _PYTHON) or True}:")
        lines.append(f"        return {format_python_literal(result)}  # rule {premise.name}")
    return lines


def generate_sql(cases: Cases, columns: Columns, table: str) -> str:
    """Generate a query that adds one tree's ``prediction`` to `table`."""
    return format_sql_query(f"{format_sql_cases(cases, columns)} AS prediction", columns, table)


def format_sql_cases(cases: Cases, columns: Columns) -> str:
    """Format a subquery for `format_sql_query`, whose value is the first matching result."""
    lines = ["CASE"]
    for premise, result in cases:
        test, literal = _format_premise(premise, columns, _SQL), format_sql_literal(result)
        lines.append(f"    WHEN {test or '1 = 1'} THEN {literal}  -- rule {premise.name}")
    expression = "\n".join([*lines, "END"])
    used = [x for name, x in columns.items() if _quote_sql_name(name) in expression]
    inputs = ",\n".join(f"    {_format_sql_input(x)} AS {_quote_sql_name(x.name)}" for x in used)
    return f"(SELECT {expression} FROM (SELECT\n{inputs}\n) AS inputs)" if used else expression


def _format_sql_text(column: Column) -> str:
    """Format the text of a cell or, if the training file had two allele columns, of both."""
    names = map(_quote_sql_name, column.allele_columns or [column.name])
    cells = [f"TRIM(CAST({_SQL_ALIAS}.{name} AS CHAR(255)))" for name in names]
    if len(cells) == 2:  # a column of numeric alleles with a gap is stored as floats
        cells = [f"REPLACE({cell}, '.0', '')" for cell in cells]
    text = " || '/' || ".join(cells)
    return text if is_case_sensitive(column.alleles) else f"UPPER({text})"


def _format_sql_input(column: Column) -> str:
    """Format the expression that parses a column: a count, a number or NULL if it is missing."""
    value = f"{_SQL_ALIAS}.{_quote_sql_name(column.name)}"
    if column.kind == "categorical":
        return value
    text = _format_sql_text(column)
    groups = _group_spellings(column) if column.kind == "snp" else [["FALSE"], ["TRUE"]]
    branches = [f"WHEN {text} IN ({_list_sql_texts(x)}) THEN {i}" for i, x in enumerate(groups)]
    if column.kind == "snp" and column.missing_codes:
        is_spelled = f"EXISTS (SELECT 1 FROM {_SQL_SPELLED_ROWS})"
        branches.insert(0, f"WHEN {text} IN ('0', '0.0') AND {is_spelled} THEN NULL")
    if column.kind == "numeric":
        number = f"CAST({value} AS DOUBLE PRECISION)"
        for code in column.missing_codes:
            number = f"NULLIF({number}, {format_sql_literal(code)})"
        branches.append(f"WHEN {text} NOT IN ({_list_sql_texts(_MISSING_TEXTS)}) THEN {number}")
    return "\n        ".join(["CASE", *branches]) + "\n    END"


def format_sql_query(selection: str, columns: Columns, table: str) -> str:
    """Format a query that adds the columns in `selection` to `table`."""
    alleles = {name: column.alleles[0] for name, column in columns.items() if column.alleles}
    notes = "".join(f"-- {name!r} counts copies of {alleles[name]!r}\n" for name in alleles)
    for column in (column for column in columns.values() if column.allele_columns):
        notes += f"-- {column.name!r} is read from the allele columns {column.allele_columns!r}\n"
    source = f"FROM {_quote_sql_name(table)} AS {_SQL_ALIAS}"
    if tests := [  # in a table of spelled-out calls, 0 is a missing call and not a count
        f"{_format_sql_text(x)} IN ({_list_sql_texts(_list_spelled_calls([x]))})"
        for x in columns.values()
        if x.kind == "snp" and x.missing_codes
    ]:
        notes += (
            f"WITH {_SQL_SPELLED_ROWS} AS (SELECT 1 AS one {source} WHERE {' OR '.join(tests)})\n"
        )
    return f"{notes}SELECT *, {selection}\n{source}\n"


def _list_spelled_calls(columns: Iterable[Column]) -> list[str]:
    """Return the spellings of the SNPs' genotypes, except counts."""
    spellings = {text for x in columns if x.alleles for text in enumerate_spellings(x.alleles)}
    return sorted(spellings - enumerate_spellings(None).keys())


def _group_spellings(column: Column) -> list[list[str]]:
    """Return the spellings of the genotypes 0, 1 and 2."""
    spellings = enumerate_spellings(column.alleles)
    return [[text for text in spellings if spellings[text] == count] for count in range(3)]


def format_python_literal(value: Any) -> str:
    return _format_literal(value, _PYTHON)


def format_sql_literal(value: Any) -> str:
    return _format_literal(value, _SQL)


def _format_premise(premise: Premise, columns: Columns, dialect: _Dialect) -> str:
    conjunction, disjunction = (f" {dialect.operators.get(op, op)} " for op in ("and", "or"))

    def format_condition(test: Condition) -> str:
        operator = dialect.operators.get(test.op, test.op)
        if isinstance(test, Comparison):
            value = test.value if columns[test.column].kind == "categorical" else test.number
            literal = _format_literal(value, dialect)
            return f"{dialect.format_column(test.column)} {operator} {literal}"
        operands = f" {operator} ".join(map(format_condition, test.parts))
        return f"{operator} {operands}" if test.op == "not" else f"({operands})"

    clauses = list(map(format_condition, premise.conditions))
    if missing := disjunction.join(dialect.format_is_missing(columns[n]) for n in premise.missing):
        clauses.append(f"({missing})" if clauses else missing)
    return conjunction.join(clauses)


def _format_literal(value: Any, dialect: _Dialect) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace("inf", "1e999")
    return repr(value) if isinstance(value, int) else dialect.quote_text(str(value))


def _quote_sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _quote_sql_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _list_sql_texts(texts: Sequence[str]) -> str:
    return ", ".join(map(_quote_sql_text, texts))


def _format_sql_is_missing(column: Column) -> str:
    name = _quote_sql_name(column.name)
    has_levels = column.kind == "categorical" and column.levels
    unseen = f" OR {name} NOT IN ({_list_sql_texts(column.levels)})" if has_levels else ""
    return f"{name} IS NULL{unseen}"


_PYTHON = _Dialect("x[{!r}]".format, "x[{.name!r}] is None".format, repr, {"=": "=="})
_SQL_OPERATORS = {"!=": "<>", "and": "AND", "or": "OR", "not": "NOT"}
_SQL = _Dialect(_quote_sql_name, _format_sql_is_missing, _quote_sql_text, _SQL_OPERATORS)
