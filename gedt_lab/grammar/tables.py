"""A grammar compiled to integer tables, the only form of it that kernels use."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gedt_lab.errors import GrammarError
from gedt_lab.grammar import rule_analysis
from gedt_lab.jit import inline, to_int64, unsigned
from gedt_lab.parameter_checks import check_choice, check_integer

GENOME_TYPES = ("standard", "mcge", "leap")
MAX_WRAPS = 1_000


@dataclass(frozen=True)
class Reading:
    """How the mapper consumes a genome, which is always one flat list of codons.

    Parameters
    ----------
    wraps : int
        How many times the mapper may restart from the first codon.
    consumption : {"lazy", "eager"}
        "eager" also consumes a codon for a rule with a single alternative.
    genome : {"standard", "mcge", "leap"}
        A standard genome is consumed from left to right. The other two are sequences of *frames*,
        with one slot for each rule that consumes codons. "mcge" gives each slot its own cursor,
        as a chromosome. "leap" advances all rules to the next frame when one finds its slot used.
    """

    wraps: int = 2
    consumption: str = "lazy"
    genome: str = "standard"

    def __post_init__(self) -> None:
        check_integer("wraps", self.wraps, 0, MAX_WRAPS, GrammarError)
        check_choice("consumption", self.consumption, ("lazy", "eager"), GrammarError)
        check_choice("genome", self.genome, GENOME_TYPES, GrammarError)


class GrammarTables(NamedTuple):
    """Rules and alternatives are indexed in source order, across the whole grammar."""

    first_alternative: np.ndarray  # per rule, and one past the last: offsets into the alternatives
    first_symbol: np.ndarray  # per alternative, and one past the last: offsets into `symbols`
    symbols: np.ndarray  # a token (>= 0), or ~r for rule r
    rule: np.ndarray  # per alternative
    height: np.ndarray  # per alternative: the minimum depth of a derivation from it
    recursive: np.ndarray  # per alternative: whether its derivations are unbounded
    min_height: np.ndarray  # per rule: the minimum `height` of its alternatives
    slot: np.ndarray  # per rule: its index within a frame; -1 if it consumes no codon
    width: int  # slots per frame; 1 for a standard genome
    is_leap: bool
    wraps: int


def compile_tables(
    rules: rule_analysis.Rules, reading: Reading, tokenize: Callable[[str], Iterable[int]]
) -> GrammarTables:
    """Compile `rules`. `tokenize` returns the tokens that the mapper emits for a terminal."""
    rule_index = {name: index for index, name in enumerate(rules)}
    shallowest = rule_analysis.find_shallowest_alternatives(rules)
    finite_rules = rule_analysis.compute_finite_depths(rules)
    first_symbol, height, recursive = [0], [], []
    symbols: list[int] = []
    for alternative in rule_analysis.iter_alternatives(rules):
        child_height, is_recursive = 0, False
        for symbol in alternative.symbols:
            if isinstance(symbol, str):
                symbols.extend(tokenize(symbol))
            else:
                symbols.append(~rule_index[symbol.name])
                child_height = max(child_height, shallowest[symbol.name][0])
                is_recursive |= symbol.name not in finite_rules
        first_symbol.append(len(symbols))
        height.append(child_height + 1)
        recursive.append(is_recursive)
    sizes = np.array([len(rule.alternatives) for rule in rules.values()])
    consumes = (sizes > 1) | (reading.consumption == "eager")
    slot = np.where(consumes, 0 if reading.genome == "standard" else np.cumsum(consumes) - 1, -1)
    return GrammarTables(
        first_alternative=np.cumulative_sum(sizes, dtype=np.uint32, include_initial=True),
        first_symbol=np.array(first_symbol, np.uint32),
        symbols=np.array(symbols, np.int32),
        rule=np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes),
        height=np.array(height, np.int32),
        recursive=np.array(recursive),
        min_height=np.array([shallowest[name][0] for name in rules], np.int32),
        slot=slot.astype(np.int32),
        width=max(1, int(slot.max()) + 1),
        is_leap=reading.genome == "leap",
        wraps=int(reading.wraps),
    )


@inline
def get_alternatives(tables: GrammarTables, rule: int) -> tuple[int, int]:
    """Return the index of the rule's first alternative, and its number of alternatives."""
    first = to_int64(tables.first_alternative[unsigned(rule)])
    return first, to_int64(tables.first_alternative[unsigned(rule + 1)]) - first


@inline
def get_symbol_range(tables: GrammarTables, index: int) -> tuple[int, int]:
    """Return the start and end, in `tables.symbols`, of the alternative at `index`."""
    start, end = tables.first_symbol[unsigned(index)], tables.first_symbol[unsigned(index + 1)]
    return to_int64(start), to_int64(end)
