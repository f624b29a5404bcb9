"""BNF grammars, and the mapping between genomes and phenotypes."""

from gedt_lab.grammar.bnf import Alternative, Nonterminal, Rule, quote_name
from gedt_lab.grammar.derivation import Derivation, Step
from gedt_lab.grammar.grammar import Grammar, list_bundled_grammars
from gedt_lab.grammar.tables import Reading

__all__ = [
    "Alternative",
    "Derivation",
    "Grammar",
    "Nonterminal",
    "Reading",
    "Rule",
    "Step",
    "list_bundled_grammars",
    "quote_name",
]
