"""A derivation as a tree of symbols, each with its expansion step and its span in the phenotype."""

from dataclasses import dataclass, field, replace

from gedt_lab.grammar.derivation import Derivation, Step
from gedt_lab.grammar.grammar import Grammar
from gedt_lab.grammar.mapper import COMPLETE
from gedt_lab.grammar.rule_analysis import find_shallowest_alternatives


@dataclass(eq=False)
class Symbol:
    """A node of a derivation tree."""

    text: str  # in angle brackets for a non-terminal
    terminal: bool
    parent: Symbol | None
    step: int | None = None  # the step that expands it; None if none does
    start: int = 0  # it derives phenotype[start:end]
    end: int = 0
    children: list[Symbol] = field(default_factory=list)

    @property
    def creation_step_count(self) -> int:
        """The number of steps after which this symbol exists."""
        return (self.parent.step or 0) + 1 if self.parent else 0

    def is_expanded(self, count: int) -> bool:
        """Return whether it is expanded within the first `count` steps."""
        return self.step is not None and self.step < count


def build_derivation_tree(derivation: Derivation, count: int | None = None) -> list[Symbol]:
    """Return the nodes of the derivation tree after `count` steps (default: all), in preorder."""
    steps = enumerate(derivation.steps[:count])
    stack = [Symbol(f"<{derivation.start.name}>", False, None)]
    symbols, offset = [], 0
    while stack:
        symbols.append(symbol := stack.pop())
        symbol.start = offset
        symbol.end = offset = offset + len(symbol.text) * symbol.terminal
        if not symbol.terminal and (entry := next(steps, None)):
            symbol.step, parts = entry[0], entry[1].alternative.symbols
            symbol.children = [Symbol(str(part), isinstance(part, str), symbol) for part in parts]
            stack += reversed(symbol.children)
    for symbol in reversed(symbols):
        if symbol.children:
            symbol.end = symbol.children[-1].end
    return symbols


def complete_derivation(grammar: Grammar, derivation: Derivation, limit: int) -> Derivation:
    """Complete a failed derivation with the shallowest alternatives, to show its partial result.

    It is returned unchanged if the completion would exceed `limit` steps in total.
    """
    if derivation.valid or len(derivation.steps) > limit:
        return derivation
    shallowest, steps = find_shallowest_alternatives(grammar.rules), list(derivation.steps)
    form = derivation.get_sentential_form(len(steps))
    stack = [(s.name, parent) for s, parent in reversed(form) if not isinstance(s, str)]
    while stack and len(steps) < limit:
        name, parent = stack.pop()
        rule, alternative = grammar.rules[name], shallowest[name][1]
        depth = 1 if parent is None else steps[parent].depth + 1
        stack += [(child.name, len(steps)) for child in reversed(alternative.nonterminals)]
        steps.append(Step(rule, rule.alternatives.index(alternative), None, None, 0, depth, parent))
    return derivation if stack else replace(derivation, steps=tuple(steps), status=COMPLETE)
