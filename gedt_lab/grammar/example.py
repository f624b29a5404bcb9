"""Fixed genomes for teaching, of 8-bit codons as in the thesis."""

from gedt_lab.grammar.genomes import parse_genome

EXAMPLE_GENOME = parse_genome(
    "124 200 58 101 203 16 77 91 35 147 9 240 86 202 13 64 171 5 219 33 48 190"
)
EXAMPLE_NOTE = "This example genome is reconstructed."  # docs/grammars.md explains how
# Random genomes, selected so that every bundled tree grammar maps each to a small tree.
SAMPLE_GENOMES = (
    parse_genome("172 75 25 80 16 248 17 163 41 76 137 218 123 186 166 174 24 170 135 162 108 22"),
    parse_genome("248 112 151 130 11 117 97 171 103 233 231 60 153 0 8 6 242 233 186 237 231 224"),
    parse_genome("116 178 206 96 249 17 131 79 171 100 131 31 152 242 211 109 3 207 169 152 19 97"),
    parse_genome("60 72 8 47 77 106 15 195 21 120 21 141 131 210 61 249 169 236 90 1 58 121"),
)
