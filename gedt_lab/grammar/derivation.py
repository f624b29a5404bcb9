"""One genome's derivation, as objects that can be inspected step by step."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gedt_lab import display
from gedt_lab.grammar import mapper
from gedt_lab.grammar.bnf import Alternative, Nonterminal, Rule
from gedt_lab.grammar.tables import Reading

type SententialForm = list[tuple[str | Nonterminal, int | None]]


class Step(NamedTuple):
    """The expansion of one non-terminal.

    Attributes
    ----------
    rule : Rule
    choice : int
        The index of the chosen alternative in `rule`.
    codon, position : int or None
        The codon's value and its index in the genome; None if no codon was consumed.
    wrap : int
        How many times the mapper had wrapped.
    depth : int
        The depth in the derivation tree; the start symbol has depth 1.
    parent : int or None
        The index of the step that produced this non-terminal.
    """

    rule: Rule
    choice: int
    codon: int | None
    position: int | None
    wrap: int
    depth: int
    parent: int | None

    @property
    def alternative(self) -> Alternative:
        return self.rule.alternatives[self.choice]

    def __repr__(self) -> str:
        modulo = f"{self.codon} mod {len(self.rule.alternatives)} = {self.choice}"
        reason = "no codon" if self.codon is None else modulo
        return f"<{self.rule.name}> → {self.alternative}  ({reason})"


@dataclass(frozen=True, repr=False)
class Derivation:
    """The result of `Grammar.derive`.

    Attributes
    ----------
    start : Rule
    codons : tuple of int
    reading : Reading
    slots : tuple of str
        The rule of each slot in a frame; empty for a standard genome.
    steps : tuple of Step
    status : int
        `mapper.COMPLETE`, or the status code of the failure.
    """

    start: Rule
    codons: tuple[int, ...]
    reading: Reading
    slots: tuple[str, ...]
    steps: tuple[Step, ...]
    status: int

    @property
    def valid(self) -> bool:
        return self.status == mapper.COMPLETE

    @cached_property
    def text(self) -> str | None:
        """The phenotype, or None if the mapping failed."""
        return self.text_after(len(self.steps)) if self.valid else None

    @property
    def codons_used(self) -> int:
        """The number of codons consumed, counting those that wrapping consumed again."""
        return sum(step.codon is not None for step in self.steps)

    @property
    def wraps_used(self) -> int:
        return max((step.wrap for step in self.steps), default=0)

    @property
    def failure(self) -> str | None:
        """A message that explains why the mapping failed, or None."""
        return {
            mapper.OUT_OF_CODONS: f"The codons ran out with wraps={self.reading.wraps}, "
            "and non-terminals remain.",
            mapper.TOO_DEEP: f"The derivation exceeded the depth limit, {mapper.MAX_DEPTH:,}.",
            mapper.TOO_LONG: f"The derivation exceeded the size limit, {mapper.MAX_STEPS:,} steps "
            f"or {mapper.MAX_TOKENS:,} characters.",
        }.get(self.status)

    def get_sentential_form(self, count: int) -> SententialForm:
        """Return the symbols after `count` steps, each with the index of the step that produced it.

        The start symbol's step is None.
        """
        start_symbol = Nonterminal(self.start.name, self.start.line, self.start.column)
        prefix: SententialForm = []
        stack: SententialForm = [(start_symbol, None)]
        for index, step in enumerate(self.steps[:count]):
            while isinstance((entry := stack.pop())[0], str):
                prefix.append(entry)
            stack.extend((symbol, index) for symbol in reversed(step.alternative.symbols))
        return prefix + stack[::-1]

    def text_after(self, count: int) -> str:
        """Return the sentential form after `count` steps, with non-terminals in angle brackets."""
        return "".join(str(symbol) for symbol, _ in self.get_sentential_form(count))

    def to_html(self) -> str:
        """Export a self-contained page that steps through the mapping offline, with a quiz."""
        return display.render_derivation_page(self)

    def __repr__(self) -> str:
        return f"Derivation({self.text or self.failure!r}, codons_used={self.codons_used})"

    def _repr_html_(self) -> str:
        return display.render_derivation(self)
