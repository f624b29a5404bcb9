"""Parses BNF into rules that keep their source line and column. It accepts PonyGE2's dialect."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from gedt_lab.errors import GrammarError

MAX_CHARACTERS = 5_000_000
MAX_RULES = 2_000
MAX_ALTERNATIVES = 1_000_000
MAX_RANGE_VALUES = 100_000  # from all the GE_RANGEs of a grammar
MAX_ALTERNATIVE_LENGTH = 100_000  # characters on one line


class Nonterminal(NamedTuple):
    """A reference to the rule called `name`."""

    name: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"<{self.name}>"


class Alternative(NamedTuple):
    """One production of a rule. A string among its `symbols` is a terminal."""

    symbols: tuple[str | Nonterminal, ...]
    line: int
    column: int

    @property
    def nonterminals(self) -> list[Nonterminal]:
        return [symbol for symbol in self.symbols if not isinstance(symbol, str)]

    def __str__(self) -> str:
        return "".join(map(str, self.symbols))


class Rule(NamedTuple):
    """A non-terminal's name and its alternatives."""

    name: str
    alternatives: tuple[Alternative, ...]
    line: int
    column: int


class _Token(NamedTuple):
    kind: str  # a group name in _TOKEN, or "indent" before an indented continuation line
    text: str
    line: int
    column: int


_NAME = r"<[^\s<>|=](?:[^<>|]{0,200}[^\s<>|])?>"
_HEAD = re.compile(rf"\s*+({_NAME}|[^\s<>|#:\"'`]++)\s*+::?=")
_TOKEN = re.compile(
    rf"""(?P<comment>\#.*)
       | (?P<bar>\|)
       | (?P<space>\s+)
       | (?P<nonterminal>{_NAME})
       | (?P<quoted>(?<!\w)(?:"[^"]*"|'[^']*')
           # After a letter, these are literal: 5'UTR | 3'UTR, and 5" | 6".
           | "[^"|]*" | '(?:\\\w|[^\w'|])++' | "\|" | '\|')
       | (?P<unclosed>(?<!\w)["'])
       | (?P<definition>::=)
       | (?P<name>`[^`]*`)
       | (?P<text>[\w\\]+|.)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"""\\(?:[\\'"nrt]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4})""")
# The first word of a line, and the start of a misspelled ::= after it.
_MISTYPED_HEAD = re.compile(rf"({_NAME}|<?[\w-]+>?)\s*(::|->|→)?")
_TOKEN_ERRORS = {
    "unclosed": "this {} is never closed. Close it, or enclose it in the other kind of quotes.",
    "definition": "{} must follow one <name> at the start of a line. If it is text, quote it.",
}
_PLAIN_NAME = re.compile(r"""[^\s()<>=!`"'|#]+""")
_RESERVED_WORDS = frozenset(["if", "then", "else", "and", "or", "not", "+", "-"])


def quote_name(name: str) -> str:
    """Format a column, category or class as one word of a phenotype, in backticks if needed."""
    is_plain = _PLAIN_NAME.fullmatch(name) and name not in _RESERVED_WORDS
    return name if is_plain else "`" + name.replace("`", "``") + "`"


def parse_bnf(text: str, variable_count: int) -> dict[str, Rule]:
    """Return the rules by name, in source order. The first is the start rule.

    `variable_count` is the value of `dataset_n_vars` in a GE_RANGE.
    """
    if len(text) > MAX_CHARACTERS:
        raise GrammarError(f"the grammar is longer than the limit, {MAX_CHARACTERS:,} characters")
    rules: dict[str, Rule] = {}
    capacity, range_capacity = MAX_ALTERNATIVES, max(MAX_RANGE_VALUES, variable_count)
    for head, body in _split_definitions(text):
        if previous := rules.get(head.name):
            advice = "Join the two with |, or rename one."
            raise GrammarError.from_source(
                head, f"{head} is already defined on line {previous.line}. {advice}"
            )
        if len(rules) == MAX_RULES:
            raise GrammarError.from_source(head, f"more rules than the limit, {MAX_RULES:,}")
        alternatives: list[Alternative] = []
        for tokens in _split_alternatives(body):
            source, size = tokens[0] if tokens else head, _parse_range_size(tokens, variable_count)
            capacity, range_capacity = capacity - (size or 1), range_capacity - size
            if capacity < 0 or range_capacity < 0:
                limits = f"{MAX_ALTERNATIVES:,}, of which {MAX_RANGE_VALUES:,} from GE_RANGE"
                raise GrammarError.from_source(
                    source, f"more alternatives than the limit, {limits}"
                )
            values: list[tuple] = [(str(value),) for value in range(size)]
            for symbols in values or [tuple(_parse_symbols(tokens))]:
                alternatives.append(Alternative(symbols, source.line, source.column))
        rules[head.name] = Rule(head.name, tuple(alternatives), head.line, head.column)
    if not rules:
        raise GrammarError("the grammar has no rules. Write one as <name> ::= this | that", 1, 1)
    return rules


def _split_definitions(text: str) -> list[tuple[Nonterminal, list[_Token]]]:
    """Return each rule's left-hand side, with the tokens of its right-hand side."""
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    defined = {match[1].strip("<>") for match in map(_HEAD.match, lines) if match}
    undefined = {name[1:-1] for name in re.findall(_NAME, text)} - defined
    definitions: list[tuple[Nonterminal, list[_Token]]] = []
    for index, line in enumerate(lines):
        match = _HEAD.match(line)
        tokens = _strip_spaces(list(_tokenize_line(lines, index, match.end() if match else 0)))
        if match:
            head = Nonterminal(match[1].strip("<>"), index + 1, match.start(1) + 1)
            definitions.append((head, tokens))
        elif tokens and definitions:
            _append_continuation(*definitions[-1], tokens, undefined)
        elif tokens:
            raise GrammarError.from_source(tokens[0], "a rule starts with <name> ::=")
    return definitions


def _tokenize_line(lines: list[str], index: int, start: int) -> Iterator[_Token]:
    line, alternative_start = lines[index], start
    for match in _TOKEN.finditer(line, start):
        token = _Token(str(match.lastgroup), match[0], index + 1, match.start() + 1)
        if token.kind == "comment":
            return
        alternative_start = match.end() if token.kind == "bar" else alternative_start
        if match.end() - alternative_start > MAX_ALTERNATIVE_LENGTH:
            cause = f"this alternative exceeds the limit, {MAX_ALTERNATIVE_LENGTH:,} characters"
            raise GrammarError(cause, index + 1, alternative_start + 1)
        next_line = "".join(lines[index + 1 : index + 2]) if token.kind == "unclosed" else ""
        if match.end() == len(line) and next_line.rstrip() == token.text:  # a quoted line break
            token, lines[index + 1] = token._replace(kind="quoted", text='"\n"'), ""
        if token.kind in _TOKEN_ERRORS:
            raise GrammarError.from_source(token, _TOKEN_ERRORS[token.kind].format(token.text))
        yield token


def _append_continuation(
    head: Nonterminal, body: list[_Token], tokens: list[_Token], undefined: set[str]
) -> None:
    """Append a line to a rule, unless it looks like a mistyped definition."""
    first, follows_bar = tokens[0], not body or body[-1].kind == "bar"
    is_indented = first.column > head.column
    if not is_indented and not follows_bar:
        word = _MISTYPED_HEAD.match("".join(token.text for token in tokens))
        if word and (word[2] or word[1].strip("<>") in undefined):
            advice = f"Start a rule with <name> ::=, or another alternative of {head} with |."
            cause = f"this line is neither a rule nor part of one. {advice}"
            raise GrammarError.from_source(first, cause)
    if first.kind == "bar" and follows_bar:
        tokens = tokens[1:]  # A bar on both sides of a line break counts once.
    elif first.kind != "bar" and not follows_bar:
        line_breaks = "\n" * (first.line - body[-1].line)
        body.append(first._replace(kind="indent" if is_indented else "space", text=line_breaks))
    body.extend(tokens)


def _strip_spaces(tokens: list[_Token]) -> list[_Token]:
    indices = [index for index, token in enumerate(tokens) if token.kind != "space"]
    return tokens[indices[0] : indices[-1] + 1] if indices else []


def _split_alternatives(body: list[_Token]) -> Iterator[list[_Token]]:
    bars = [index for index, token in enumerate(body) if token.kind == "bar"]
    for start, end in pairwise([-1, *bars, len(body)]):
        yield _strip_spaces(body[start + 1 : end])


def _parse_range_size(tokens: list[_Token], variable_count: int) -> int:
    """Return the n of PonyGE2's GE_RANGE:n (the alternatives 0 to n - 1), or 0 for other text."""
    if not tokens or tokens[0].text not in ("GE_RANGE", "GE_GENERATE"):
        return 0
    text = "".join(token.text for token in tokens)
    if match := re.fullmatch(r"GE_RANGE: ?(?:([1-9][0-9]{0,17})|dataset_n_vars)", text):
        return int(match[1] or variable_count)
    cause = "GE_RANGE takes a positive integer or dataset_n_vars, as in GE_RANGE:10"
    if tokens[0].text == "GE_GENERATE":
        cause = "PonyGE2's GE_GENERATE runs Python code, and is not supported. List its values."
    raise GrammarError.from_source(tokens[0], cause)


def _parse_symbols(tokens: list[_Token]) -> Iterator[str | Nonterminal]:
    """Yield the non-terminals, and the text between them as one terminal each."""
    # Indenting wraps plain text. Among quoted strings it keeps the line break, as in PonyGE2.
    if all(token.kind != "quoted" for token in tokens):
        tokens = [token._replace(text=" ") if token.kind == "indent" else token for token in tokens]
    for is_nonterminal, group in groupby(tokens, lambda token: token.kind == "nonterminal"):
        if is_nonterminal:
            yield from (Nonterminal(text[1:-1], line, column) for _, text, line, column in group)
        elif terminal := "".join(map(_decode_token, group)):
            yield terminal


def _decode_token(token: _Token) -> str:
    text = token.text[1:-1] if token.kind == "quoted" else token.text
    if token.kind == "name" or "\\" not in text:
        return text
    return _ESCAPE.sub(lambda match: match[0].encode().decode("unicode-escape"), text)
