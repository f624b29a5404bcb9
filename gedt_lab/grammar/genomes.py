"""Single genomes for interactive use: parsing, random generation and layout conversion."""

import re
from collections.abc import Sequence

import numpy as np

from gedt_lab.errors import GrammarError
from gedt_lab.grammar.derivation import Derivation
from gedt_lab.grammar.encoder import encode_derivation
from gedt_lab.grammar.grammar import Grammar
from gedt_lab.grammar.mapper import COMPLETE, MAX_CODONS, map_genomes, pack_genomes
from gedt_lab.jit import create_random_stream

type Genome = tuple[int, ...]


def parse_genome(text: str) -> Genome:
    """Parse decimal integers, a printed list or array, or binary digits in groups of eight."""
    stripped = re.sub(r"np\.u?int\d+|array|dtype=\w+|shape=\(\d+,\)", "", text)
    words = re.findall(r"[^\s,;()\[\]]+", stripped)
    if not 0 < len(words) <= MAX_CODONS:
        raise GrammarError(f"a genome has from 1 to {MAX_CODONS:,} codons, such as 124 200 58")
    if all(re.fullmatch(r"(?:[01]{8})+", word) for word in words):
        return tuple(int(byte, 2) for byte in re.findall(".{8}", "".join(words)))
    for number, word in enumerate(words, 1):
        if not re.fullmatch(r"[0-9]{1,10}", word) or int(word) >= 2**32:
            expected = "an integer from 0 to 4,294,967,295"
            raise GrammarError(f"codon {number} is {word[:20]!r}, not {expected}")
    return tuple(map(int, words))


def get_codon_bits(genome: Sequence[int]) -> int:
    """Return the codon width: 8 bits if every codon fits, as in the lessons, or else 32."""
    return 8 if max(genome, default=0) < 256 else 32


def draw_random_genome(grammar: Grammar, bits: int = 8, random_state: int | None = None) -> Genome:
    """Draw 200 genomes, and return the first with a valid, non-trivial derivation."""
    rng = np.random.default_rng(random_state)
    genomes = rng.integers(2**bits, size=(200, 22 * grammar.tables.width))
    records, _ = map_genomes(grammar.tables, pack_genomes(list(genomes)))
    score = (records.status == COMPLETE) * np.minimum(records.codons_used + 1, 8)
    return tuple(genomes[score.argmax()].tolist())


def convert_genome_layout(grammar: Grammar, derivation: Derivation) -> Genome:
    """Move the derivation's codons to the positions that `grammar`'s genome type consumes."""
    if not derivation.valid:
        return derivation.codons
    offsets = dict(zip(grammar.rules, grammar.tables.first_alternative.tolist(), strict=False))
    alternatives = [offsets[step.rule.name] + step.choice for step in derivation.steps]
    encoded = encode_derivation(grammar.tables, alternatives, create_random_stream(0))
    genome = [codon % 2 ** get_codon_bits(derivation.codons) for codon in encoded.tolist()]
    for old, new in zip(derivation.steps, grammar.derive(encoded).steps, strict=True):
        if old.codon is not None and new.position is not None:
            genome[new.position] = old.codon
    return tuple(genome)
