"""Reviews a grammar while it is being edited."""

from gedt_lab.grammar import Grammar
from gedt_lab.grammar.forecast import forecast, modulo_bias
from gedt_lab.trees.data_rules import DataTerminals
from gedt_lab.trees.grammar_review import GrammarReview, count_tests, is_tree_grammar
from gedt_lab.trees.tree_grammar import check_grammar


def review(
    grammar: Grammar, data: DataTerminals | None = None, trees: bool | None = None
) -> GrammarReview:
    """Check a grammar as the editor does, and forecast its random genomes.

    Parameters
    ----------
    grammar : Grammar
    data : DataTerminals, optional
        Training data that fills the grammar's data rules.
    trees : bool, optional
        Whether every sentence must be a valid tree. By default, it is inferred from the grammar.

    Raises
    ------
    GrammarError
        At the line of a production that derives an invalid tree.
    """
    grammar = data.fill(grammar) if data else grammar
    trees = is_tree_grammar(grammar) if trees is None else trees
    if trees:
        check_grammar(grammar, data.columns if data else None, data.classes if data else None)
    start = next(iter(grammar.rules))
    warnings = [
        (r.line, f"<{r.name}> is never reached from <{start}>.") for r in grammar.unreachable
    ]
    for bias in modulo_bias(grammar):
        message = f"Modulo bias: {bias} A search avoids this by using 32 bits."
        warnings.append((bias.rule.line, message))
    sizes = forecast(grammar, size=count_tests, unit="tests") if trees else forecast(grammar)
    return GrammarReview(grammar, trees, sizes, warnings)
