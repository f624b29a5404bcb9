"""A derivation beside gene expression, after Figure 2 of Deodhar's thesis (2009)."""

from gedt_lab.grammar import Derivation
from gedt_lab.grammar.genomes import get_codon_bits
from gedt_lab.views.markup import (
    Html,
    Output,
    render_div,
    render_muted,
    render_page,
    render_table,
    render_tag,
    truncate_text,
)

_MAX_CODONS = 3


def render_biology_table(derivation: Derivation, step_count: int | None = None) -> Html:
    """Render bits, codons, productions and program beside DNA, RNA, amino acids and protein.

    It shows the last codons read in `step_count` steps or, by default, the first ones.
    """
    reads = [step for step in derivation.steps[:step_count] if step.codon is not None]
    reads = reads[:_MAX_CODONS] if step_count is None else reads[-_MAX_CODONS:]
    bit_count = get_codon_bits(derivation.codons)
    levels = {
        ("DNA", "Bits"): [f"{step.codon:0{bit_count}b}" for step in reads],
        ("↓ transcription: RNA", "Codons"): [str(step.codon) for step in reads],
        ("↓ translation: amino acids", "Productions"): [
            f"<{step.rule.name}> → {step.alternative}" for step in reads
        ],
    }
    rows = []
    for names, texts in levels.items():
        cells = [
            render_tag("td", render_tag("code", truncate_text(text, 24)), title=text[:300])
            for text in texts + [""] * (_MAX_CODONS - len(texts))
        ]
        rows.append([names[0], render_tag("b", names[1]), *cells])
    program = derivation.text_after(len(derivation.steps[:step_count]))
    cell = render_tag("td", render_tag("code", truncate_text(program, 90)), colspan=_MAX_CODONS)
    rows.append(["↓ protein", render_tag("b", "Program"), cell])
    header = ["In a cell", render_tag("th", "In grammatical evolution", colspan=_MAX_CODONS + 1)]
    return render_div("gl-biology", render_table(header, rows))


def show_biology_parallel(derivation: Derivation, steps: int | None = None) -> Output:
    """Show a derivation beside the expression of a gene.

    Parameters
    ----------
    derivation : Derivation
    steps : int, optional
        Show the state after this many steps. By default, the first codons and the whole program.

    Returns
    -------
    Output
        It displays itself in a notebook.
    """
    note = "Both codes are degenerate: several codons select one production, or one amino acid."
    html = render_page(render_biology_table(derivation, steps), render_muted(note))
    return Output(html, "Bits, codons, productions, program: DNA, RNA, amino acids, protein")
