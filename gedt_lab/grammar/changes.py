"""A single mutation or crossover with given parameters, and its effect on the phenotype."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from gedt_lab import display
from gedt_lab.errors import GrammarError
from gedt_lab.grammar.derivation import Derivation
from gedt_lab.grammar.grammar import Grammar


@dataclass(frozen=True)
class GenomeChange:
    """The effect of a change to a genome.

    Attributes
    ----------
    before, after : Derivation
    edited : tuple of int
        The positions at which the genomes differ.
    shifted : tuple of int
        The positions of the codons that now expand a different node of the derivation tree.
    """

    before: Derivation
    after: Derivation
    edited: tuple[int, ...]
    shifted: tuple[int, ...]

    @property
    def kind(self) -> Literal["silent", "local", "ripple", "fatal", "rescue"]:
        """The class of the change.

        It is "silent" if the phenotype is the same, "fatal" if the genome became invalid, and
        "rescue" if it became valid. Otherwise it is "ripple" if any codon shifted, or "local".
        """
        if self.before.text == self.after.text:
            return "silent"
        if self.before.valid != self.after.valid:
            return "fatal" if self.before.valid else "rescue"
        return "ripple" if self.shifted else "local"

    def _repr_html_(self) -> str:
        return display.render_change(self)


def compare_derivations(before: Derivation, after: Derivation) -> GenomeChange:
    pairs = enumerate(zip_longest(before.codons, after.codons))
    edited = tuple(position for position, (old, new) in pairs if old != new)
    node_ids: dict[tuple, int] = {}
    old, new = _map_codons_to_nodes(before, node_ids), _map_codons_to_nodes(after, node_ids)
    shifted = {key[1] for key in old.keys() & new.keys() if old[key] != new[key]}
    return GenomeChange(before, after, edited, tuple(sorted(shifted)))


def _map_codons_to_nodes(derivation: Derivation, node_ids: dict[tuple, int]) -> dict[tuple, int]:
    """Map each consumed (wrap, position) to the id of the derivation node that it expanded.

    A node is identified by its parent, its rule and its rank among siblings with that rule, so it
    has the same id in all derivations that share `node_ids`.
    """
    step_nodes: dict[int | None, int] = {None: -1}
    sibling_counts: Counter[tuple] = Counter()
    for index, step in enumerate(derivation.steps):
        sibling_counts[key := (step_nodes[step.parent], step.rule.name)] += 1
        step_nodes[index] = node_ids.setdefault((*key, sibling_counts[key]), len(node_ids))
    steps = enumerate(derivation.steps)
    return {(s.wrap, s.position): step_nodes[index] for index, s in steps if s.codon is not None}


def mutate(grammar: Grammar, genome: Sequence[int], position: int, value: int) -> GenomeChange:
    """Set the codon at index `position` of `genome` to `value`, and classify the effect."""
    if not 0 <= position < len(genome):
        raise GrammarError(f"position must be from 0 to {len(genome) - 1}, not {position}")
    mutant = [*genome[:position], value, *genome[position + 1 :]]
    return compare_derivations(grammar.derive(genome), grammar.derive(mutant))


@dataclass(frozen=True)
class CrossoverResult:
    """Two `parents` and their `child`. `sources` has (parent index, position) for each codon."""

    parents: tuple[Derivation, Derivation]
    child: Derivation
    sources: tuple[tuple[int, int], ...]

    def _repr_html_(self) -> str:
        return display.render_crossover(self)


def cross(
    grammar: Grammar,
    first: Sequence[int],
    second: Sequence[int],
    cuts: tuple[int, int],
    chromosome: str | None = None,
) -> CrossoverResult:
    """Apply one-point crossover: concatenate a prefix of `first` and a suffix of `second`.

    Parameters
    ----------
    grammar : Grammar
    first, second : sequence of int
        The parents' genomes.
    cuts : pair of int
        The cut point in each parent: in codons, or in frames for MCGE and LEAP.
    chromosome : str, optional
        The rule whose chromosome alone is crossed, up to the length of `first`. The other
        chromosomes are copied from `first`.

    Returns
    -------
    CrossoverResult
    """
    parents, width = (grammar.derive(first), grammar.derive(second)), grammar.tables.width
    ends = [len(parent.codons) // width * width for parent in parents]
    for cut, end in zip(cuts, ends, strict=True):
        if not 0 <= cut * width <= end:
            raise GrammarError(f"this cut must be from 0 to {end // width}, not {cut}")
    prefix_end, suffix_start, slots = cuts[0] * width, cuts[1] * width, parents[0].slots
    sources = [(0, position) for position in range(ends[0])]
    suffix = [(1, position) for position in range(suffix_start, ends[1])]
    if chromosome is None:
        sources[prefix_end:] = suffix
    elif chromosome in slots:
        for offset in range(slots.index(chromosome), min(ends[0] - prefix_end, len(suffix)), width):
            sources[prefix_end + offset] = suffix[offset]
    else:
        names = ", ".join(slots) or "none, as the genome is a standard one"
        raise GrammarError(f"there is no chromosome {chromosome!r}. The chromosomes: {names}.")
    child = grammar.derive([parents[parent].codons[position] for parent, position in sources])
    return CrossoverResult(parents, child, tuple(sources))
