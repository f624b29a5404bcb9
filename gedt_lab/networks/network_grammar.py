"""Fills a network grammar's inputs, and checks that it derives valid networks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gedt_lab.errors import GrammarError
from gedt_lab.formatting import format_truncated_list
from gedt_lab.grammar import Alternative, Grammar, Reading, quote_name
from gedt_lab.grammar.rule_analysis import generate_probe_sentences
from gedt_lab.networks.inputs import Input
from gedt_lab.networks.parser import Programs, parse_network_tokens
from gedt_lab.networks.tokenizer import FIRST_INPUT, INDEX, SYMBOLS, Lexicon, quote_input_name

NETWORK_GRAMMARS = ("genn", "genn-boolean", "genn-symbolic", "gpnn")
_PLACEHOLDER = re.compile(r"x\[\d+\]|…|\.\.\.")  # in ATHENA's <v>, it denotes all inputs


def list_input_columns(grammar: Grammar, columns: Sequence[str]) -> list[str] | None:
    """Return the columns whose inputs fill `<v>`; None if the grammar names its own inputs."""
    if "v" in grammar.data_rules:
        if unknown := format_truncated_list(sorted(set(grammar.variables or ()) - set(columns))):
            raise GrammarError(f"the grammar's variables {unknown} are not columns")
        return list(grammar.variables or columns)
    words = [str(a) for a in grammar.rules["v"].alternatives] if "v" in grammar.rules else []
    if words and all(map(_PLACEHOLDER.fullmatch, words)):
        return list(columns)
    by_word = {quote(name): name for name in columns for quote in (quote_name, quote_input_name)}
    are_columns = words and all(word in by_word for word in words)
    return list(dict.fromkeys(by_word[word] for word in words)) if are_columns else None


def fill_grammar(grammar: Grammar, inputs: Sequence[Input] | None, reading: Reading) -> Grammar:
    """Return `grammar` with `inputs` as the productions of `<v>`."""
    if tree_rules := format_truncated_list(f"<{n}>" for n in grammar.data_rules if n != "v"):
        raise GrammarError(
            f"{tree_rules} belongs in a grammar of trees. A network's inputs are <v>. "
            f"Grammars of networks: {', '.join(NETWORK_GRAMMARS)}."
        )
    names = [quote_input_name(item.name) for item in inputs or ()]
    return grammar.fill({"v": names} if names else {}, reading)


def parse_network(text: str, inputs: Sequence[Input], lexicon: Lexicon | None = None) -> Programs:
    """Parse one sentence, or raise GrammarError with the position of the syntax error."""
    tokens = (lexicon or Lexicon(item.name for item in inputs)).tokenize(text)
    if len((program := parse_network_tokens(tokens, len(inputs))).kind):
        return program
    unparsed = tokens[program.end_position[0] :][:12]
    words = [SYMBOLS[t] if t < FIRST_INPUT else inputs[t - FIRST_INPUT].name for t in unparsed]
    cause = f"syntax error at {''.join(words)!r}" if words else "unexpected end of text"
    if unparsed[:1] == [INDEX]:
        cause += f", and the inputs are x[0] to x[{len(inputs) - 1}]"
    raise GrammarError(
        f"{text[:100]!r} is not a network: {cause}. A network is a formula such as "
        "PA([0.5 * a, -2 * PM([a, b])])."
    )


def check_grammar(grammar: Grammar, inputs: Sequence[Input], lexicon: Lexicon) -> list[Programs]:
    """Parse a probe sentence for each production, and return the networks.

    Raises
    ------
    GrammarError
        At the first production that derives an invalid sentence.
    """
    if any("Concat(" in terminal for terminal in grammar.terminals):
        raise GrammarError(
            "this grammar is in the dialect of ATHENA's C++ version (W, Concat), which is not "
            "supported. Use a grammar of its Python version, or the bundled 'genn'."
        )
    token_classes, programs = {}, []
    for alternative in (a for rule in grammar.rules.values() for a in rule.alternatives):
        for terminal in (symbol for symbol in alternative.symbols if isinstance(symbol, str)):
            with _locate_errors(alternative):
                tokens = lexicon.tokenize(terminal)
            token_classes[terminal] = tuple(min(token, FIRST_INPUT) for token in tokens)
    for alternative, terminals in generate_probe_sentences(grammar.rules, token_classes.get):
        with _locate_errors(alternative):
            programs.append(parse_network(" ".join(terminals), inputs, lexicon))
    return programs


@contextmanager
def _locate_errors(alternative: Alternative) -> Iterator[None]:
    try:
        yield
    except GrammarError as error:
        raise GrammarError(error.cause, alternative.line, alternative.column) from None
