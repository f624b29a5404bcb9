"""The Grammar class: validated rules that map genomes to phenotypes and back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gedt_lab import display
from gedt_lab.bundled import get_bundled_directory
from gedt_lab.errors import GrammarError, suggest_name
from gedt_lab.grammar import rule_analysis
from gedt_lab.grammar.bnf import MAX_ALTERNATIVES, Alternative, Rule, parse_bnf, quote_name
from gedt_lab.grammar.derivation import Derivation, Step
from gedt_lab.grammar.encoder import encode_derivation
from gedt_lab.grammar.mapper import MAX_STEPS, MAX_TOKENS, map_genomes, pack_genomes
from gedt_lab.grammar.sentence_parser import SentenceParser
from gedt_lab.grammar.tables import GrammarTables, Reading, compile_tables
from gedt_lab.jit import create_random_stream

type Variables = int | Iterable[str] | None

_THESIS_SNPS = tuple(f"V{number}" for number in range(1, 101))
# Rules that may be left undefined for the data to fill, with their alternatives until it does.
DATA_RULES: Mapping[str, Sequence[str]] = {
    "v": _THESIS_SNPS,
    "data-snp": _THESIS_SNPS,
    "data-threshold": ("age <= 40", "age <= 60"),
    "data-category": ("sex = female", "sex = male"),
    "data-class": ("+", "-"),
}


def list_bundled_grammars() -> list[str]:
    """Return the names that `Grammar.load` accepts."""
    return sorted(path.stem for path in get_bundled_directory("grammars").glob("*.bnf"))


class Grammar:
    """An immutable context-free grammar.

    Parameters
    ----------
    text : str
        The rules in BNF. The first is the start rule.
    variables : int or iterable of str, optional
        The alternatives of `<v>`: a count (V1, V2, …) or the names.
    filled : mapping of str to sequence of str, optional
        Terminals that replace the alternatives of the named rules.
    reading : Reading, optional
        The defaults of `derive`.

    Attributes
    ----------
    rules : dict of str to Rule
    data_rules : tuple of str
        The names of the rules that `text` leaves for the data to fill.
    """

    def __init__(
        self,
        text: str,
        variables: Variables = None,
        *,
        filled: Mapping[str, Sequence[str]] | None = None,
        reading: Reading | None = None,
    ) -> None:
        self.text, self.reading = text, reading or Reading()
        self.filled = {name: tuple(terminals) for name, terminals in (filled or {}).items()}
        self.variables = None if variables is None else _get_variable_names(variables)
        rules = parse_bnf(text, len(self.variables or self.filled.get("v") or DATA_RULES["v"]))
        self.data_rules = _add_data_rules(rules)
        terminals = {name: DATA_RULES[name] for name in self.data_rules}
        if self.variables is not None:
            for name in terminals.keys() & {"v", "data-snp"}:
                terminals[name] = tuple(map(quote_name, self.variables))
        terminals |= self.filled
        for name in terminals.keys() & rules.keys():
            _, _, line, column = rules[name]
            alternatives = (Alternative((terminal,), line, column) for terminal in terminals[name])
            rules[name] = Rule(name, tuple(alternatives), line, column)
        rule_analysis.check_rules_defined(rules, DATA_RULES)
        self.rules = rule_analysis.remove_empty_rules(rules)
        rule_analysis.check_derivation_sizes(self.rules, MAX_STEPS, MAX_TOKENS)

    @classmethod
    def load(cls, source: str | PathLike[str], variables: Variables = None) -> Grammar:
        """Load a bundled grammar by name, or a UTF-8 file by path."""
        names, directory = list_bundled_grammars(), get_bundled_directory("grammars")
        path = directory / f"{source}.bnf" if source in names else Path(source)
        try:
            return cls(path.read_text(encoding="utf-8-sig"), variables)
        except UnicodeDecodeError:
            raise GrammarError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            cause = f"cannot read the grammar {source}: {error.strerror}."
            hint = f"{suggest_name(str(source), names)} Bundled grammars: {', '.join(names)}."
            raise GrammarError(cause + hint) from None

    @classmethod
    def of(cls, source: Grammar | str | PathLike[str]) -> Grammar:
        """Convert a `grammar=` argument: a Grammar, BNF text, a bundled name or a path."""
        if isinstance(source, Grammar):
            return source
        if not isinstance(source, str | PathLike):
            raise GrammarError(f"grammar must be a Grammar, BNF, a name or a path, not {source!r}")
        return cls(source) if isinstance(source, str) and ":=" in source else cls.load(source)

    def fill(self, filled: Mapping[str, Sequence[str]], reading: Reading | None = None) -> Grammar:
        """Return a copy with new `filled` terminals and, optionally, a new `reading`."""
        return Grammar(self.text, self.variables, filled=filled, reading=reading or self.reading)

    def derive(
        self,
        codons: Sequence[int] | np.ndarray,
        wraps: int | None = None,
        consumption: str | None = None,
        genome: str | None = None,
    ) -> Derivation:
        """Map a genome to its phenotype.

        Parameters
        ----------
        codons : sequence of int
        wraps, consumption, genome : optional
            Overrides for the fields of `reading`, which default to 2, "lazy" and "standard".

        Returns
        -------
        Derivation
        """
        overrides: dict[str, Any] = {"wraps": wraps, "consumption": consumption, "genome": genome}
        reading = replace(self.reading, **{k: v for k, v in overrides.items() if v is not None})
        tables = self.tables if reading == self.reading else self._compile_tables(reading)
        genomes, rules = pack_genomes([codons]), list(self.rules.values())
        records, step_count = map_genomes(tables, genomes)
        values = tuple(genomes.codons.tolist())
        wrap_length = len(values) - len(values) % tables.width
        rule_indices = tables.rule[records.alternative[:step_count]]
        choices = records.alternative[:step_count] - tables.first_alternative[rule_indices]
        columns = (rule_indices, choices, records.position[:step_count], records.depth[:step_count])
        steps: list[Step] = []
        last_step_at_depth: dict[int, int] = {}
        for rule, choice, offset, depth in np.column_stack(columns).tolist():
            wrap, position = divmod(offset, wrap_length) if offset >= 0 else (0, None)
            codon = None if position is None else values[position]
            parent, last_step_at_depth[depth] = last_step_at_depth.get(depth - 1), len(steps)
            steps.append(Step(rules[rule], choice, codon, position, wrap, depth, parent))
        slot_rules = () if reading.genome == "standard" else np.flatnonzero(tables.slot >= 0)
        slots = tuple(rules[index].name for index in slot_rules)
        return Derivation(rules[0], values, reading, slots, tuple(steps), int(records.status[0]))

    def encode(self, sentence: str) -> np.ndarray:
        """Return a genome whose phenotype is `sentence`. For a tree, use `tree.to_genome`."""
        alternatives = SentenceParser(self.rules, list).parse(sentence)
        if alternatives is None:
            raise GrammarError(f"this grammar cannot derive {sentence[:200]!r}")
        return encode_derivation(self.tables, alternatives, create_random_stream(0))

    @property
    def unreachable(self) -> list[Rule]:
        """The rules that no derivation can use."""
        reachable = rule_analysis.find_reachable_rules(self.rules)
        return [rule for name, rule in self.rules.items() if name not in reachable]

    @property
    def terminals(self) -> set[str]:
        """The distinct terminals."""
        symbols = (s for a in rule_analysis.iter_alternatives(self.rules) for s in a.symbols)
        return {symbol for symbol in symbols if isinstance(symbol, str)}

    def join_terminals(self, tokens: np.ndarray) -> str:
        """Convert the tokens that the mapper emitted with `tables` to text."""
        return tokens.tobytes().decode("utf-32-le", "surrogatepass")

    @cached_property
    def tables(self) -> GrammarTables:
        """The compiled rules. Tokens are code points, so equal texts have equal tokens."""
        return self._compile_tables(self.reading)

    def _compile_tables(self, reading: Reading) -> GrammarTables:
        return compile_tables(self.rules, reading, partial(map, ord))

    def _get_key(self) -> tuple:
        return self.text, self.variables, tuple(self.filled.items()), self.reading

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grammar) and self._get_key() == other._get_key()

    def __hash__(self) -> int:
        return hash(self._get_key())

    def __deepcopy__(self, memo: dict) -> Grammar:
        return self  # It is immutable, and scikit-learn copies parameters for every fold.

    def __repr__(self) -> str:
        return f"Grammar({len(self.rules)} rules, from <{next(iter(self.rules))}>)"

    def _repr_html_(self) -> str:
        return display.render_grammar(self)


def _get_variable_names(variables: Any) -> tuple[str, ...]:
    if isinstance(variables, Integral) and 0 < int(variables) <= MAX_ALTERNATIVES:
        return tuple(f"V{number}" for number in range(1, int(variables) + 1))
    is_list = isinstance(variables, Iterable) and not isinstance(variables, str)
    if is_list and (names := tuple(map(str, variables))):
        return names
    expected = f"a count from 1 to {MAX_ALTERNATIVES:,} or a list of names"
    raise GrammarError(f"variables must be {expected}, not {variables!r}")


def _add_data_rules(rules: dict[str, Rule]) -> tuple[str, ...]:
    """Add an empty rule for each undefined data rule, at its first use. Return their names."""
    defined = dict(rules)
    for name, line, column in rule_analysis.iter_references(
        rule_analysis.iter_alternatives(defined)
    ):
        if name in DATA_RULES:
            rules.setdefault(name, Rule(name, (), line, column))
    return tuple(rules)[len(defined) :]
